"""Compare expected and observed hit counts of JASPAR's motifs on real DNA, by GC content."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fastscan
from benchmarks.support import datasets
from benchmarks.support.arguments import make_parser
from benchmarks.support.tables import print_header, print_row
from fastscan.analysis.calibration import Calibration
from fastscan.plots import save_figure
from fastscan.plots.calibration import make_calibration_figure
from fastscan.sequences import read_records

SEQUENCE_FILES = {
    "Human chr20": datasets.CHR20,
    "Human promoters": datasets.HUMAN_PROMOTERS,
    "Fly promoters": datasets.FLY_PROMOTERS,
    "*P. falciparum* chr1-5": datasets.PLASMODIUM,
}
RECORD_LENGTH = 250
MIN_WIDTH = 10
# Each group's range of GC ranks, as fractions of the records.
GROUPS = {"Lowest tenth": (0, 0.1), "Middle tenth": (0.45, 0.55), "Highest tenth": (0.9, 1)}
PLOTTED_CASE = ("Human promoters", "default")


def cut_records(path: Path) -> tuple[list[bytes], list[bytes]]:
    """Cut the sequences into records without N. Returns them in input order and by GC content."""
    records = []
    for _, sequence in read_records(path):
        text = sequence.tobytes().upper()
        starts = range(0, len(text) - RECORD_LENGTH + 1, RECORD_LENGTH)
        records += [text[start : start + RECORD_LENGTH] for start in starts]
    records = [record for record in records if b"N" not in record]
    return records, sorted(records, key=lambda record: record.count(b"C") + record.count(b"G"))


def make_backgrounds(records: list[bytes]) -> Iterator[tuple[str, fastscan.Background]]:
    yield "uniform", fastscan.Background.uniform()
    yield "`--gc-bins 1`", fastscan.Background.fit(records, gc_bins=1)
    yield "`--order 0`", fastscan.Background.fit(records, order=0)
    yield "default", fastscan.Background.fit(records)


def summarize_calibration(calibration: Calibration) -> str:
    """Format the fraction of testable motifs within twofold, and their median ratio."""
    is_testable = calibration.is_testable
    fraction = calibration.is_within().sum() / is_testable.sum()
    return (
        f"{fraction:.0%} of {is_testable.sum()} ({np.median(calibration.ratio[is_testable]):.2f})"
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--figure", metavar="FILE", help="plot the human promoters' default")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", fastscan.FastscanWarning)  # Some motifs cannot reach 1e-4.
    motifs = fastscan.read_motifs(options.data_directory / datasets.JASPAR)
    motifs = [motif for motif in motifs if motif.width >= MIN_WIDTH]
    print_header(["DNA", "Background", *GROUPS])
    for sequence_label, relative_path in SEQUENCE_FILES.items():
        records, sorted_records = cut_records(options.data_directory / relative_path)
        for background_label, background in make_backgrounds(records):
            cells = []
            for low, high in GROUPS.values():
                group = sorted_records[int(low * len(records)) : int(high * len(records))]
                calibration = fastscan.calibrate(motifs, background, group, threads=options.threads)
                cells.append(summarize_calibration(calibration))
            print_row([sequence_label, background_label, *cells])
            if options.figure and (sequence_label, background_label) == PLOTTED_CASE:
                calibration = fastscan.calibrate(
                    motifs, background, records, threads=options.threads
                )
                save_figure(make_calibration_figure(calibration), options.figure)


if __name__ == "__main__":
    main()
