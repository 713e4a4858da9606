"""Exact p-values for a narrow model of any family, from the score of every k-mer."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.score_histograms import KmerTable, ScoreHistogram, accumulate_histogram
from fastscan.models.background import Background
from fastscan.models.factors import (
    SCORE_SCALE,
    Factor,
    FactorSum,
    Scope,
    extract_subcodes,
    get_table_starts,
)
from fastscan.models.kmers import enumerate_kmers
from fastscan.models.motif import Motif
from fastscan.significance.distribution import ScoreDistribution, Tail

MAX_RELATIVE_EXCESS = 0.005  # By which a p-value may exceed the true one. None is below it.
_COARSE_BIN_BITS = 16
_SUFFIX_WIDTH = 4
_ROWS_PER_CALL = 4096


class EnumeratedDistribution(ScoreDistribution):
    """The score distribution from two passes over all k-mers.

    The first pass fills coarse bins. The second splits the bins with much mass into single scores.
    """

    method = "exact"

    def __init__(self, motif: Motif, background: Background) -> None:
        max_scores, min_scores, masses = _compute_score_intervals(motif, background)
        order = np.argsort(-max_scores)
        max_scores = max_scores[order]
        min_scores = min_scores[order]
        pvalues = np.cumsum(masses[order])

        # A run of nearly equal p-values becomes one entry.
        entry_keys = np.floor(np.log(pvalues) / np.log1p(MAX_RELATIVE_EXCESS * 0.7))
        run_ends = np.flatnonzero(np.diff(entry_keys, append=np.inf))
        run_starts = np.concatenate([[0], run_ends[:-1] + 1])
        scores = max_scores[run_starts].astype(np.int32)
        self._tail = Tail(scores, np.append(np.minimum(pvalues[run_ends[:-1]], 1), 1))
        pooled_scores = scores[scores > min_scores[run_ends]]
        self._max_pooled_score = pooled_scores.item(0) if len(pooled_scores) else -np.inf

    @property
    def unpooled_above(self) -> float:
        return self._max_pooled_score

    def get_tail(self, *, pvalue: float = 0.0, score: float = np.inf) -> Tail:
        return self._tail


def _compute_score_intervals(
    motif: Motif, background: Background
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Return the highest score, lowest score and background mass of disjoint score intervals."""
    components = motif.fixed_point_components
    if motif.is_weights:
        background_term = FactorSum(((0,),), np.zeros(4, np.int32))
    else:
        background_term = -background.get_fixed_point_factors(motif.width)
    table = _make_kmer_table([*components, background_term], motif.width, background)

    lower_bounds, upper_bounds = zip(*map(_get_value_bounds, components), strict=True)
    background_lower, background_upper = _get_value_bounds(background_term)
    min_score = min(lower_bounds) + background_lower
    max_score = max(upper_bounds) + len(components) * SCORE_SCALE + background_upper
    score_range = max_score - min_score
    shift = max(score_range.bit_length() - min(_COARSE_BIN_BITS, 2 * motif.width), 0)

    bin_count = (score_range >> shift) + 1
    coarse = ScoreHistogram(
        min_score, shift, 0, np.arange(bin_count, dtype=np.int32), np.zeros(bin_count)
    )
    row_maxima = _fill_histogram(table, np.arange(len(table.prefix_probabilities)), coarse)

    mass_at_or_above = np.cumsum(coarse.masses[::-1])[::-1]
    refined_bins = np.flatnonzero(coarse.masses > mass_at_or_above * MAX_RELATIVE_EXCESS / 4)
    bin_starts = np.full(bin_count, -1, np.int32)
    bin_starts[refined_bins] = np.arange(len(refined_bins)) << shift
    mask = (1 << shift) - 1
    fine = ScoreHistogram(min_score, shift, mask, bin_starts, np.zeros(len(refined_bins) << shift))
    min_refined_score = min_score + (refined_bins[0] << shift)
    _fill_histogram(table, np.flatnonzero(row_maxima >= min_refined_score), fine)

    coarse.masses[refined_bins] = 0
    coarse_indices = np.flatnonzero(coarse.masses)
    fine_indices = np.flatnonzero(fine.masses)
    coarse_scores = min_score + (coarse_indices << shift)
    fine_scores = min_score + (refined_bins[fine_indices >> shift] << shift) + (fine_indices & mask)
    return (
        np.concatenate([coarse_scores + mask, fine_scores]),
        np.concatenate([coarse_scores, fine_scores]),
        np.concatenate([coarse.masses[coarse_indices], fine.masses[fine_indices]]),
    )


def _fill_histogram(
    table: KmerTable, rows: NDArray[np.int64], histogram: ScoreHistogram
) -> NDArray[np.int32]:
    """Add the k-mers of `rows` to `histogram`, and return each row's highest score."""
    workspace = np.empty((2, table.suffix_scores.shape[1]), np.int32)
    row_maxima = np.empty(len(table.prefix_probabilities), np.int32)
    for start in range(0, len(rows), _ROWS_PER_CALL):
        row_block = rows[start : start + _ROWS_PER_CALL]
        accumulate_histogram(table, row_block, histogram, workspace, row_maxima)
    return row_maxima


def _get_value_bounds(factors: FactorSum) -> tuple[int, int]:
    """Return the sum of the factors' minima and the sum of their maxima."""
    starts = get_table_starts(factors.scopes)[:-1]
    lower_bound = np.minimum.reduceat(factors.values, starts).sum()
    upper_bound = np.maximum.reduceat(factors.values, starts).sum()
    return int(lower_bound), int(upper_bound)


def _make_kmer_table(terms: list[FactorSum], width: int, background: Background) -> KmerTable:
    suffix_width = min(_SUFFIX_WIDTH, width)
    prefix_width = width - suffix_width
    prefixes = np.asfortranarray(enumerate_kmers(prefix_width))
    prefix_scores = np.zeros((len(prefixes), len(terms)), np.int32)
    suffix_rows = []
    suffix_tables = []
    group_ends = []
    suffix_row_count = 0
    for term_index, term in enumerate(terms):
        prefix_factors, tables_by_scope = _split_factors(term, prefix_width, suffix_width)
        if prefix_factors:
            prefix_scores[:, term_index] = FactorSum.from_factors(prefix_factors)(prefixes)
        for prefix_scope, table in tables_by_scope.items():
            row_indices = suffix_row_count + np.arange(len(table), dtype=np.int32)
            suffix_rows.append(FactorSum((prefix_scope,), row_indices)(prefixes))
            suffix_tables.append(table)
            suffix_row_count += len(table)
        group_ends.append(len(suffix_rows))
    context_length = min(background.order, prefix_width)
    joint = _compute_kmer_probabilities(background, context_length + suffix_width)
    joint = joint.reshape(4**context_length, -1)
    return KmerTable(
        prefix_scores=prefix_scores,
        suffix_rows=np.column_stack(suffix_rows),
        group_ends=np.array(group_ends),
        suffix_scores=np.ascontiguousarray(np.concatenate(suffix_tables)),
        prefix_probabilities=_compute_kmer_probabilities(background, prefix_width),
        suffix_probabilities=joint / joint.sum(axis=1, keepdims=True),
    )


def _split_factors(
    term: FactorSum, prefix_width: int, suffix_width: int
) -> tuple[list[Factor], dict[Scope, NDArray[np.int32]]]:
    """Return the factors within the prefix, and the others summed by their prefix positions.

    Each sum is a table by the bases at those positions and by the suffix.
    """
    prefix_factors = []
    tables: dict[Scope, NDArray[np.int32]] = defaultdict(lambda: np.zeros((1, 1), np.int32))
    for positions, table in term:
        if positions[-1] < prefix_width:
            prefix_factors.append(Factor(positions, table))
            continue
        prefix_scope = tuple(position for position in positions if position < prefix_width)
        suffix_scope = tuple(position - prefix_width for position in positions[len(prefix_scope) :])
        columns = extract_subcodes(suffix_width, suffix_scope)
        by_suffix = table.reshape(4 ** len(prefix_scope), -1)[:, columns]
        tables[prefix_scope] = tables[prefix_scope] + by_suffix
    return prefix_factors, tables


def _compute_kmer_probabilities(background: Background, width: int) -> NDArray[np.float64]:
    """Return the background probability of every k-mer of `width`, in alphabetical order."""
    order = background.order
    probabilities = background.frequencies(min(width, order))
    transitions = background.frequencies(order + 1).reshape(-1, 4)
    transitions = transitions / transitions.sum(axis=1, keepdims=True)
    for _ in range(order, width):
        probabilities = (probabilities.reshape(-1, 4**order, 1) * transitions).ravel()
    return probabilities.copy()
