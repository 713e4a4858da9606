"""Slow reference implementations of the analyses, built on the reference scanner."""

import numpy as np

from tests.support import reference_scan

STRAND_SYMBOLS = {"both": "+-", "forward": "+", "reverse": "-"}


def group_by_cell(windows):
    """Group `windows` by sequence index and motif index, keeping their order."""
    cells = {}
    for window in windows:
        cells.setdefault((window.sequence, window.motif), []).append(window)
    return cells


def find_best_window(windows):
    """Return the first window with the highest score, or None if there are no windows."""
    return max(windows, key=lambda window: window.score, default=None)


def tabulate_windows(windows, shape, compute_value, fill_value):
    """Return a matrix of sequences by motifs, with `compute_value` of each cell's windows."""
    values = np.full(shape, fill_value, float)
    for cell, cell_windows in group_by_cell(windows).items():
        values[cell] = compute_value(cell_windows)
    return values


def score_overlapping_windows(motif, background, sequence, start, end, strands):
    """Score the windows that have a base in common with `sequence[start:end]`."""
    offset = max(start - motif.width + 1, 0)
    context = sequence[offset : end + motif.width - 1]
    windows = reference_scan.score_windows([motif], background, [context], strands)
    return [window._replace(start=window.start + offset) for window in windows]


def count_equal_bases(first, second):
    """Return the length of the longest common prefix."""
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)


def find_changed_span(genome, pos, ref, alt):
    """Apply a variant, and compare the entire haplotypes to find where the change could lie.

    Returns the edited genome, the span's start, and its end in the genome and in the edited one.
    """
    edited = genome[: pos - 1] + alt + genome[pos - 1 + len(ref) :]
    haplotypes = [genome.upper(), edited.upper()]
    prefix_length = count_equal_bases(*haplotypes)
    suffix_length = count_equal_bases(*(haplotype[::-1] for haplotype in haplotypes))
    shared_length = min(map(len, haplotypes))
    start = min(prefix_length, shared_length - suffix_length)
    following_length = min(suffix_length, shared_length - prefix_length)
    return edited, start, [len(haplotype) - following_length for haplotype in haplotypes]


def compute_best_model_score(motif, background, windows):
    """Return the highest log2 M, or sum of weights, of `windows`; NaN if there are none."""
    if not windows:
        return np.nan
    scores = np.array([window.score for window in windows])
    if motif.is_weights:
        return scores.max()
    kmers = reference_scan.encode_kmers([window.site for window in windows], motif.width)
    return (scores + reference_scan.compute_log_background(background, kmers)).max()
