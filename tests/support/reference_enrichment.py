"""Enrichment's counts, computed window by window with strings."""

from collections import Counter

from tests.support.reference_scan import reverse_complement

FRAGMENT_LENGTH = 8192


def count_gc(text):
    return text.count("C") + text.count("G")


def normalize_bases(sequence, mask_lowercase):
    """Return `sequence` in upper case, with N for every character that is not a valid base."""
    text = sequence if mask_lowercase else sequence.upper()
    return "".join(base if base in "ACGT" else "N" for base in text.replace("U", "T"))


def find_distinct_fragments(records):
    """Return the record index and range of each fragment, without exact copies on either strand."""
    seen = set()
    fragments = []
    for index, record in enumerate(records):
        for start in range(0, len(record), FRAGMENT_LENGTH):
            text = record[start : start + FRAGMENT_LENGTH]
            if text.strip("N") and text not in seen:
                seen |= {text, reverse_complement(text)}
                fragments.append((index, range(start, start + len(text))))
    return fragments


def classify_window(record, start, width):
    """Return a window's stratum of 5% and its number of G and C, for a pooled GC content of 50%."""
    center = start + width // 2
    context = record[max(center - 50, 0) : center + 50 + width % 2].replace("N", "")
    pseudocount = 2 * max(50 - len(context), 0)
    stratum = 20 * (count_gc(context) + pseudocount // 2) // (len(context) + pseudocount)
    return min(stratum, 19), count_gc(record[start : start + width])


def count_windows(records, width):
    """Count the valid windows of the distinct fragments by stratum and number of G and C."""
    return Counter(
        classify_window(records[index], start, width)
        for index, starts in find_distinct_fragments(records)
        for start in starts
        if len(records[index][start : start + width].replace("N", "")) == width
    )
