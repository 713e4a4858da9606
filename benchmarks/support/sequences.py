"""Read, split and write the DNA that the benchmarks scan."""

import sys
from collections.abc import Iterable
from pathlib import Path

from fastscan.sequences import read_records

type Records = dict[str, str]

FASTA_LINE_LENGTH = 60


def read_sequences(path: Path) -> list[str]:
    """Read every record of a FASTA file, preserving case."""
    return [sequence.tobytes().decode() for _, sequence in read_records(path)]


def read_dna(path: Path | str, max_bases: int = sys.maxsize, skip_bases: int = 0) -> Records:
    """Read up to `max_bases` bases after the first `skip_bases`, in upper case.

    The records are named "0", "1" and so on.
    """
    records: Records = {}
    for _, sequence in read_records(path):
        selected = sequence[skip_bases:][:max_bases]
        skip_bases = max(skip_bases - len(sequence), 0)
        max_bases -= len(selected)
        if len(selected) > 0:
            name = str(len(records))
            records[name] = selected.tobytes().decode().upper().replace("U", "T")
        if max_bases == 0:
            break
    return records


def split_into_records(sequences: Iterable[str], record_length: int) -> Records:
    """Concatenate `sequences` and split the result into records of `record_length` bases."""
    dna = "".join(sequences)
    starts = range(0, len(dna), record_length)
    return {f"record{start}": dna[start : start + record_length] for start in starts}


def format_fasta_record(header: str, sequence: str) -> str:
    """Format one record, in lines of `FASTA_LINE_LENGTH` bases."""
    starts = range(0, len(sequence), FASTA_LINE_LENGTH)
    lines = [sequence[start : start + FASTA_LINE_LENGTH] for start in starts]
    return "\n".join([f">{header}", *lines, ""])


def write_fasta(path: Path, records: Records) -> Path:
    """Write `records` to `path`, and return `path`."""
    with path.open("w") as file:
        for header, sequence in records.items():
            file.write(format_fasta_record(header, sequence))
    return path


def write_chr20_regions(path: Path, starts: Iterable[int], region_length: int) -> Path:
    """Write a BED file with one region of chr20 for each start, and return `path`."""
    path.write_text("".join(f"chr20\t{start}\t{start + region_length}\n" for start in starts))
    return path
