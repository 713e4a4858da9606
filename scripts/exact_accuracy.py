"""Measure the maximum relative error of the method `exact` on JASPAR motifs, for p <= 1e-2.

Up to width 13, the reference enumerates all k-mers. For wider motifs it is a dynamic program with
bins of 0.0002 bit. Those bins cannot resolve single k-mers, so that comparison starts at the
p-value of 10,000 average k-mers. GC bins are checked in the lowest and the highest bin.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import fastscan
from benchmarks.support import datasets
from benchmarks.support.arguments import make_parser
from benchmarks.support.tables import print_header, print_row
from tests.support import reference_scan

MAX_PVALUE = 1e-2
MAX_ENUMERATED_WIDTH = 13
BIN_WIDTH = 2e-4
MIN_KMER_COUNT = 10_000


class WidthGroup(NamedTuple):
    label: str
    widths: range
    motif_count: int


WIDTH_GROUPS = (
    WidthGroup("6 to 11", range(6, 12), motif_count=30),
    WidthGroup("12", range(12, 13), motif_count=6),
    WidthGroup("13", range(13, 14), motif_count=3),
    WidthGroup("14 to 33", range(14, 34), motif_count=6),
)


def enumerate_upper_tail(
    motif: fastscan.Motif, background: fastscan.Background, gc: float | None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the distinct scores of the top 2%, descending, and their p-values."""
    min_score = fastscan.score_distribution(motif, background, gc=gc).threshold(2 * MAX_PVALUE)
    chain = background.get_gc_chain(gc)
    # By position, the terms of the k-mers that end there, as a row for each context.
    score_tables = []
    probability_tables = []
    for position, (_, column) in enumerate(motif.components[0]):
        length = min(position, background.order) + 1
        joint_terms = round_scores(np.log2(background.frequencies(length))).reshape(-1, 4)
        context_terms = round_scores(np.log2(background.frequencies(length - 1)))
        score_tables.append(round_scores(column) - joint_terms + context_terms[:, None])
        joint = chain.frequencies(length).reshape(-1, 4)
        probability_tables.append(joint / joint.sum(axis=1, keepdims=True))

    # K-mers grow by one base at a time, and are dropped once they cannot reach the lowest score.
    remaining_score = sum(table.max() for table in score_tables)
    lowest_score = round_scores(min_score)
    codes = scores = np.zeros(1, np.int32)
    probabilities = np.ones(1)
    for score_table, probability_table in zip(score_tables, probability_tables, strict=True):
        contexts = codes % len(score_table)
        scores = (scores[:, None] + score_table[contexts]).ravel()
        remaining_score -= score_table.max()
        kept = np.flatnonzero(scores >= lowest_score - remaining_score)
        parents, bases = np.divmod(kept.astype(np.int32), 4)
        scores = scores[kept]
        probabilities = probabilities[parents] * probability_table[contexts[parents], bases]
        codes = 4 * contexts[parents] + bases

    masses = np.bincount(scores.max() - scores, probabilities)
    deficits = np.flatnonzero(masses)
    return (scores.max() - deficits) / reference_scan.SCORE_SCALE, masses[deficits].cumsum()


def round_scores(values: ArrayLike) -> NDArray[np.int32]:
    """Convert bits to fixed point."""
    return np.rint(np.multiply(values, reference_scan.SCORE_SCALE)).astype(np.int32)


def compute_max_error(
    motif: fastscan.Motif, background: fastscan.Background, gc: float | None
) -> float:
    if motif.width <= MAX_ENUMERATED_WIDTH:
        scores, expected = enumerate_upper_tail(motif, background, gc)
        min_pvalue = 0.0
    else:
        chain = background.get_gc_chain(gc)
        scores, expected = reference_scan.compute_binned_tail(motif, background, BIN_WIDTH, chain)
        min_pvalue = MIN_KMER_COUNT * 4.0**-motif.width
        if gc is not None:  # The same k-mers are compared, however common they are in this bin.
            min_score = fastscan.score_distribution(motif, background).threshold(min_pvalue)
            min_pvalue = expected[scores >= min_score].max(initial=0)
    is_compared = (expected >= min_pvalue) & (expected <= MAX_PVALUE)
    distribution = fastscan.score_distribution(motif, background, "exact", gc=gc)
    actual = distribution.pvalue(scores[is_compared])
    relative_errors = abs(actual / expected[is_compared] - 1)
    return relative_errors.max(initial=0)


def select_motifs(motifs: list[fastscan.Motif], group: WidthGroup) -> list[fastscan.Motif]:
    """Select evenly spaced motifs from the group's, sorted by width."""
    candidates = [motif for motif in motifs if motif.width in group.widths]
    candidates.sort(key=lambda motif: motif.width)
    indices = np.linspace(0, len(candidates) - 1, group.motif_count).astype(int)
    return [candidates[index] for index in indices]


def main() -> None:
    options = make_parser(__doc__).parse_args()
    all_motifs = fastscan.read_motifs(options.data_directory / datasets.JASPAR)
    human_background = fastscan.Background.fit(options.data_directory / datasets.CHR20, order=3)
    columns: list[tuple[fastscan.Background, list[float | None]]] = [
        (fastscan.Background.uniform(), [None]),
        (human_background, [None]),
        (human_background, [0, 1]),
    ]
    print_header(["Width", "Motifs", "Uniform", "Order 3", "Order 3, extreme GC bins"])
    for group in WIDTH_GROUPS:
        motifs = select_motifs(all_motifs, group)
        row = [group.label, group.motif_count]
        for background, gc_values in columns:
            max_error = max(
                compute_max_error(motif, background, gc) for motif in motifs for gc in gc_values
            )
            row.append(f"{max_error:.2%}")
        print_row(row)


if __name__ == "__main__":
    main()
