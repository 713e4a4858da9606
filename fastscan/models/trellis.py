"""Build the trellis of a sum of factors under a background."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import LimitError
from fastscan.kernels.runtime.float_rows import FLOAT_LANES, allocate_rows
from fastscan.kernels.tails.deficits import TrellisShape
from fastscan.kernels.trellis import BestPaths, Trellis, find_best_paths
from fastscan.models.background import Background
from fastscan.models.elimination_order import (
    MAX_EDGES,
    TrellisTopology,
    count_edges,
    make_topology,
    plan_blocks,
)
from fastscan.models.factors import FactorSum, Regrouping, Scopes

_MAX_CACHED_EDGES = 1 << 17  # Larger templates would take too much memory in the cache.


class _TrellisTemplate(NamedTuple):
    """The data that all models with the same scopes share under backgrounds of one order."""

    topology: TrellisTopology
    regrouping: Regrouping  # From the model's factors to the edges.
    background_regrouping: Regrouping  # From the factors of a window of `background_width`.
    background_width: int


class ScoreExtremes(NamedTuple):
    """The best paths through a trellis, and its highest and lowest fixed-point scores."""

    paths: BestPaths
    highest: int
    lowest: int


def _plan_blocks_with_background(scopes: Scopes, width: int, order: int) -> Scopes:
    return plan_blocks(scopes + Background.get_factor_scopes(order, width), width)


@functools.lru_cache(1024)
def count_trellis_edges(scopes: Scopes, width: int, order: int) -> int:
    """Return the number of edges of the trellis for `scopes` under a background of `order`."""
    return count_edges(_plan_blocks_with_background(scopes, width, order))


def get_trellis_context_length(scopes: Scopes, width: int, order: int) -> int:
    """Return the largest number of bases that a state stores in the trellis for `scopes`."""
    return max(map(len, _plan_blocks_with_background(scopes, width, order))) - 1


def _make_template(scopes: Scopes, width: int, order: int) -> _TrellisTemplate:
    topology = make_topology(_plan_blocks_with_background(scopes, width, order))
    background_scopes = Background.get_factor_scopes(order, width)
    background_regrouping = topology.get_regrouping(background_scopes)
    # All factors after the second equal the second, so a window with two factors has every value.
    table_size = 4 ** len(background_scopes[0])
    value_indices = np.arange(table_size * len(background_scopes) + 1, dtype=np.int32)
    value_indices[table_size:] = table_size + value_indices[table_size:] % table_size
    value_indices[-1] = table_size * min(len(background_scopes), 2)
    background_regrouping.source_indices = value_indices.take(background_regrouping.source_indices)
    regrouping = topology.get_regrouping(scopes)
    return _TrellisTemplate(topology, regrouping, background_regrouping, min(width, order + 2))


_get_cached_template = functools.lru_cache(48)(_make_template)


def _get_template(scopes: Scopes, width: int, order: int) -> _TrellisTemplate:
    edge_count = count_trellis_edges(scopes, width, order)
    if edge_count > MAX_EDGES:
        raise LimitError(
            f"its dependencies and an order-{order} background need a table of "
            f"{edge_count:,} transitions; the limit is {MAX_EDGES:,}"
        )
    if edge_count <= _MAX_CACHED_EDGES:
        return _get_cached_template(scopes, width, order)
    return _make_template(scopes, width, order)


def _compute_background_scores(
    template: _TrellisTemplate, background: Background, odds: bool
) -> NDArray[np.int32]:
    """Return each edge's fixed-point log2 probability under `background`, or 0 without `odds`."""
    if not odds:
        return np.zeros(len(template.topology.targets), np.int32)
    factors = background.get_fixed_point_factors(template.background_width)
    return template.background_regrouping.build_tables(factors.values)


def make_trellis(
    component: FactorSum, width: int, background: Background, *, odds: bool
) -> Trellis:
    """Build the trellis of a fixed-point `component`, with edge probabilities from `background`.

    With `odds`, the scores are log-odds: the background's log2 probability is subtracted.
    """
    template = _get_template(component.scopes, width, background.order)
    scores = template.regrouping.build_tables(component.values)
    scores -= _compute_background_scores(template, background, odds)
    log_probabilities = background.make_factors(template.background_width).values
    probabilities = np.exp2(template.background_regrouping.build_tables(log_probabilities))
    topology = template.topology
    return Trellis(
        topology.positions, topology.layer_starts, topology.targets, scores, probabilities
    )


def get_trellis_shape(
    scopes: Scopes,
    width: int,
    background: Background,
    chains: tuple[Background, ...],
    *,
    odds: bool,
) -> TrellisShape:
    """Return the trellis for `scopes`, with edge probabilities from each of up to eight `chains`.

    With `odds`, the scores are log-odds against `background`, which has the chains' order.
    """
    if count_trellis_edges(scopes, width, background.order) <= _MAX_CACHED_EDGES // FLOAT_LANES:
        return _get_cached_shape(scopes, width, background, chains, odds)
    return _make_shape(scopes, width, background, chains, odds)


def _make_shape(
    scopes: Scopes, width: int, background: Background, chains: tuple[Background, ...], odds: bool
) -> TrellisShape:
    template = _get_template(scopes, width, background.order)
    topology = template.topology
    tables = _get_factor_probabilities(chains, template.background_width)
    first_term, *other_terms = template.background_regrouping.source_indices
    probabilities = allocate_rows(len(topology.targets), np.float64)
    tables.take(first_term, axis=0, out=probabilities, mode="clip")
    for term in other_terms:
        probabilities *= tables.take(term, axis=0)
    return TrellisShape(
        topology.layer_starts,
        topology.targets,
        template.regrouping.source_indices,
        _compute_background_scores(template, background, odds),
        probabilities,
    )


_get_cached_shape = functools.lru_cache(48)(_make_shape)


@functools.lru_cache(16)
def _get_factor_probabilities(chains: tuple[Background, ...], width: int) -> NDArray[np.float64]:
    """Return the factors of a window of `width` as probabilities by lane, then a row of ones."""
    lane_chains = chains + chains[-1:] * (FLOAT_LANES - len(chains))
    log_tables = [np.append(chain.make_factors(width).values, 0) for chain in lane_chains]
    return np.exp2(np.column_stack(log_tables))


def find_score_extremes(trellis: Trellis) -> ScoreExtremes:
    """Run the forward and backward max-sum passes over `trellis`."""
    state_count = trellis.layer_starts.item(-1)
    paths = BestPaths(
        best_prefix_scores=np.empty(state_count, np.int64),
        best_suffix_scores=np.empty(state_count, np.int64),
        best_kmer=np.empty(len(trellis.positions), np.uint8),
    )
    score_range = find_best_paths(trellis, paths)
    highest = paths.best_suffix_scores.item(0)
    return ScoreExtremes(paths, highest, highest - score_range)


def find_best_kmer(component: FactorSum, width: int) -> NDArray[np.uint8]:
    """Return the k-mer that maximizes a fixed-point `component`.

    Ties go to the alphabetically first k-mer, with positions compared in the order of the layers.
    """
    has_independent_positions = component.scopes == Background.get_factor_scopes(0, width)
    if has_independent_positions:
        return component.values.reshape(width, 4).argmax(axis=1).astype(np.uint8)
    trellis = make_trellis(component, width, Background.uniform(), odds=False)
    return find_score_extremes(trellis).paths.best_kmer
