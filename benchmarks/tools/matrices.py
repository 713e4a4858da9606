"""Convert between fastscan's motifs and the peers' score matrices, one for each strand."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

import fastscan
from benchmarks.support import internals
from benchmarks.support.workload import Workload
from benchmarks.tools.base import Sites

type NestedMatrix = list[list[float]]

_MIN_THRESHOLD = -1e4  # Replaces negative infinity.


def has_score_matrices(workload: Workload, max_span: int) -> bool:
    """Return whether every motif's score is a sum over k-mers of at most `max_span` bases."""
    if workload.background.order > 0:
        return False
    return all(
        internals.count_components(motif) == 1 and internals.get_max_factor_span(motif) <= max_span
        for motif in workload.motifs
    )


def make_score_matrix(
    motif: fastscan.Motif, background: fastscan.Background
) -> NDArray[np.float64]:
    """Return the scores, with a row for each k-mer and a column for each start position.

    k is the span of the motif's widest factor.
    """
    span = internals.get_max_factor_span(motif)
    column_count = motif.width - span + 1
    columns = np.zeros((column_count, *[4] * span))
    for positions, table in internals.get_score_factors(motif, background):
        start = min(positions[0], column_count - 1)
        shape = [4 if position in positions else 1 for position in range(start, start + span)]
        columns[start] += table.reshape(shape)
    return columns.reshape(column_count, -1).T


def make_probability_matrix(motif: fastscan.Motif) -> NDArray[np.float64]:
    """Return a PSSM's probabilities, with shape (4, width)."""
    return np.exp2(make_score_matrix(motif, fastscan.Background.uniform())) / 4


def list_both_strands(motifs: Sequence[fastscan.Motif]) -> list[fastscan.Motif]:
    """Return each motif followed by its reverse complement."""
    return [*(motif, motif.reverse_complement()) for motif in motifs]


def make_strand_matrices(workload: Workload) -> list[NestedMatrix]:
    """Return the score matrices, in the order of `list_both_strands`."""
    motifs = list_both_strands(workload.motifs)
    return [make_score_matrix(motif, workload.background).tolist() for motif in motifs]


def make_strand_thresholds(workload: Workload) -> list[float]:
    """Return the score thresholds, in the order of `list_both_strands`."""
    thresholds = np.maximum(workload.score_thresholds, _MIN_THRESHOLD)
    # Half a fixed-point unit lower, so that > and >= select the same hits.
    thresholds -= 0.5 / internals.SCORE_SCALE
    return np.repeat(thresholds, 2).tolist()


def merge_strand_hits(hits_by_matrix: Sequence[Sequence[tuple[int, float]]]) -> Sites:
    """Convert each matrix's (start, score) pairs, in the order of `list_both_strands`."""
    hit_counts = [len(hits) for hits in hits_by_matrix]
    matrix_indices = np.repeat(np.arange(len(hits_by_matrix)), hit_counts)
    motif_indices, strand_indices = np.divmod(matrix_indices, 2)
    pairs = np.array([*hits for hits in hits_by_matrix]).reshape(-1, 2)
    starts, scores = pairs.T
    return Sites(motif_indices, strand_indices == 1, starts.astype(np.int64), scores)
