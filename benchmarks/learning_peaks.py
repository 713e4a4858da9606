"""Measure how well models learned from ChIP-seq peaks rank held-out peaks above controls.

A sequence's score is its occupancy: the sum of 2 ** score over both strands. The JASPAR matrix is
scored under a uniform background, and under the learned model's background, which is fitted to
the training peaks. The test files are used for evaluation only.
"""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import mannwhitneyu

import fastscan
from benchmarks.support import datasets, internals
from benchmarks.support.arguments import make_parser
from benchmarks.support.sequences import read_sequences
from benchmarks.support.tables import TableRow, print_table
from fastscan import Background, Motif
from fastscan.learning import validate_unaligned

ENCODE_MATRIX_IDS = {"SRF": "MA0083.3", "USF1": "MA0093.4", "YY1": "MA0095.4", "ZNF143": "MA0088.3"}
ATOH1_MATRIX_ID = "MA1467.3"
DISCOVERY_PEAK_SETS = ("JunD", "Oct4_mouse_top1000", "Sox2_mouse", "TAp73alpha")
DISCOVERY_MOTIF_COUNT = 3


class PeakSplit(NamedTuple):
    training_peaks: list[str]
    test_peaks: list[str]
    test_controls: list[str]


def read_peaks(data_directory: Path, name: str) -> list[str]:
    return read_sequences(datasets.get_peaks_path(data_directory, name))


def compute_occupancy(motif: Motif, background: Background, sequence: str) -> float:
    codes = internals.BASE_CODES[list(sequence.encode())]
    windows = sliding_window_view(codes, motif.width)
    forward_kmers = windows[windows.max(axis=1) < 4]  # Drops the windows that contain N.
    kmers = np.concatenate([forward_kmers, internals.reverse_complement(forward_kmers)])
    return np.exp2(fastscan.score(motif, background, kmers)).sum()


def compute_auroc(motif: Motif, background: Background, split: PeakSplit) -> float:
    peak_scores = [compute_occupancy(motif, background, dna) for dna in split.test_peaks]
    control_scores = [compute_occupancy(motif, background, dna) for dna in split.test_controls]
    u_statistic = mannwhitneyu(peak_scores, control_scores).statistic
    return u_statistic / len(peak_scores) / len(control_scores)


def evaluate_refinement(matrix: Motif, order: int, split: PeakSplit) -> tuple[list[float], str]:
    """Refine `matrix`. Return the three test AUROCs and a description of the selected model."""
    background = Background.fit(split.training_peaks, order)
    comparison = validate_unaligned(split.training_peaks, background, matrix)
    aurocs = [
        compute_auroc(matrix, Background.uniform(), split),
        compute_auroc(matrix, background, split),
        compute_auroc(comparison.model, background, split),
    ]
    description = internals.describe_chosen_model(comparison).replace("start", "matrix kept")
    return aurocs, description


def format_aurocs(aurocs: Iterable[float]) -> list[str]:
    return [f"{auroc:.3f}" for auroc in aurocs]


def make_refinement_rows(
    data_directory: Path, jaspar: dict[str, Motif], order: int
) -> Iterator[TableRow]:
    encode_aurocs = []
    for protein, matrix_id in ENCODE_MATRIX_IDS.items():
        split = PeakSplit(
            training_peaks=read_peaks(data_directory, f"encode-h1/{protein}_train"),
            test_peaks=read_peaks(data_directory, f"encode-h1/{protein}_test"),
            test_controls=read_peaks(data_directory, f"encode-h1/{protein}_test_shuffled"),
        )
        aurocs, description = evaluate_refinement(jaspar[matrix_id], order, split)
        encode_aurocs.append(aurocs)
        yield f"{protein}, {matrix_id}", *format_aurocs(aurocs), description
    yield "Mean of the four", *format_aurocs(np.mean(encode_aurocs, axis=0)), ""

    peaks = read_peaks(data_directory, "ATOH1_peaks")
    controls = read_peaks(data_directory, "ATOH1_background")
    split = PeakSplit(training_peaks=peaks[::2], test_peaks=peaks[1::2], test_controls=controls)
    aurocs, description = evaluate_refinement(jaspar[ATOH1_MATRIX_ID], order, split)
    yield f"ATOH1, {ATOH1_MATRIX_ID}", *format_aurocs(aurocs), description


def make_discovery_rows(
    data_directory: Path, jaspar: dict[str, Motif], order: int
) -> Iterator[TableRow]:
    for peak_set in DISCOVERY_PEAK_SETS:
        peaks = read_peaks(data_directory, peak_set)
        background = Background.fit(peaks, order)
        result = fastscan.discover_motifs(
            peaks, background, DISCOVERY_MOTIF_COUNT, known=jaspar.values()
        )
        for row, motif in enumerate(result.motifs):
            match = f"{jaspar[result.known_motif[row]].name} ({result.similarity[row]:.2f})"
            fractions = f"{result.peak_fraction[row]:.0%} ({result.control_fraction[row]:.1%})"
            yield peak_set.split("_")[0], f"`{motif.consensus}`", motif.kind, fractions, match


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--order", type=int, default=3, help="the background order (default: 3)")
    options = parser.parse_args()
    warnings.simplefilter("ignore", fastscan.FastscanWarning)
    jaspar = datasets.read_motifs_by_id(options.data_directory / datasets.JASPAR)
    print_table(
        ["Peaks, start", "Matrix, uniform", f"Matrix, order {options.order}", "Learned", "Chosen"],
        make_refinement_rows(options.data_directory, jaspar, options.order),
    )
    print()
    print_table(
        ["Peaks", "Consensus", "Family", "Peaks (shuffles) with a site", "Best match in JASPAR"],
        make_discovery_rows(options.data_directory, jaspar, options.order),
    )


if __name__ == "__main__":
    main()
