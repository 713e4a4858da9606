"""Exact marginal distributions of a mixture of factor sums, by the forward-backward algorithm."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import LimitError
from fastscan.models.elimination_order import (
    MAX_EDGES,
    TrellisTopology,
    count_edges,
    make_topology,
    plan_blocks,
)
from fastscan.models.factors import FactorSum, Regrouping, Scopes, extract_subcodes


class _BackwardPass(NamedTuple):
    topology: TrellisTopology
    log2_total: float
    transition_probabilities: NDArray[np.float64]  # Of each edge, given its source state.


def compute_log2_total(component: FactorSum, width: int) -> float:
    """Return log2 of the sum of `2 ** component` over all k-mers."""
    if _has_independent_positions(component, width):
        return float(np.logaddexp2.reduce(component.values.reshape(-1, 4), axis=1).sum())
    return _run_backward_pass(component, width, ()).log2_total


def compute_base_marginals(
    components: Sequence[FactorSum], weights: Sequence[float], width: int
) -> NDArray[np.float64]:
    """Return the result of `compute_marginals` for the single positions, of shape (width, 4)."""
    first_component = components[0]
    if len(components) == 1 and _has_independent_positions(first_component, width):
        probabilities = normalize_log2_rows(first_component.values.reshape(width, 4))
        return probabilities[np.argsort(np.ravel(first_component.scopes))]
    scopes = tuple((position,) for position in range(width))
    return compute_marginals(components, weights, width, scopes).values.reshape(width, 4)


def normalize_log2_rows(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return probabilities that are proportional to `2 ** rows`, and sum to 1 in each row."""
    odds = np.exp2(rows - rows.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def compute_marginals(
    components: Sequence[FactorSum], weights: Sequence[float], width: int, scopes: Scopes
) -> FactorSum:
    """Return the joint distribution of the bases in each of `scopes`, as the tables of factors.

    A k-mer's probability is proportional to `sum(weight * 2 ** component)`.
    """
    log2_masses = np.log2(weights)
    component_tables = []
    for index, component in enumerate(components):
        backward_pass = _run_backward_pass(component, width, scopes)
        log2_masses[index] += backward_pass.log2_total
        component_tables.append(_run_forward_pass(backward_pass, scopes))
    masses = np.exp2(log2_masses - np.logaddexp2.reduce(log2_masses))
    return FactorSum(scopes, masses @ np.array(component_tables))


def _has_independent_positions(component: FactorSum, width: int) -> bool:
    return len(component.values) == 4 * width and len(component.scopes) == width


@functools.lru_cache(32)
def _plan_passes(scopes: Scopes, width: int, queries: Scopes) -> tuple[TrellisTopology, Regrouping]:
    """Return a trellis for `scopes` in which each of `queries` is contained in a block."""
    blocks = plan_blocks(scopes + queries, width)
    edge_count = count_edges(blocks)
    if edge_count > MAX_EDGES:
        raise LimitError(
            f"its dependencies need {edge_count:,} transitions; the limit is {MAX_EDGES:,}"
        )
    topology = make_topology(blocks)
    return topology, topology.get_regrouping(scopes)


def _run_backward_pass(component: FactorSum, width: int, queries: Scopes) -> _BackwardPass:
    multi_position_queries = tuple(scope for scope in queries if len(scope) > 1)
    topology, regrouping = _plan_passes(component.scopes, width, multi_position_queries)
    edge_scores = regrouping.build_tables(component.values)
    suffix_totals = np.zeros(topology.layer_starts[-1])
    transition_probabilities = np.empty(len(edge_scores))
    for layer in reversed(range(width)):
        start, end = topology.layer_starts[layer : layer + 2]
        edges = slice(4 * start, 4 * end)
        edge_totals = (edge_scores[edges] + suffix_totals[topology.targets[edges]]).reshape(-1, 4)
        suffix_totals[start:end] = np.logaddexp2.reduce(edge_totals, axis=1)
        edge_totals -= suffix_totals[start:end, None]
        transition_probabilities[edges] = np.exp2(edge_totals).ravel()
    return _BackwardPass(topology, float(suffix_totals[0]), transition_probabilities)


def _run_forward_pass(backward_pass: _BackwardPass, scopes: Scopes) -> NDArray[np.float64]:
    """Return the concatenated marginal tables of `scopes`."""
    topology = backward_pass.topology
    block_probabilities = []
    state_probabilities = np.ones(1)
    for layer in range(len(topology.blocks)):
        start, end = topology.layer_starts[layer : layer + 2]
        edges = slice(4 * start, 4 * end)
        probabilities = (
            state_probabilities.repeat(4) * backward_pass.transition_probabilities[edges]
        )
        block_probabilities.append(probabilities)
        state_probabilities = np.bincount(topology.targets[edges] - end, probabilities).astype(
            float
        )

    layer_by_position = np.argsort(topology.positions)
    tables = []
    for scope in scopes:
        layer = int(layer_by_position[list(scope)].max())
        block = topology.blocks[layer]
        codes = extract_subcodes(len(block), tuple(map(block.index, scope)))
        tables.append(np.bincount(codes, block_probabilities[layer]))
    return np.concatenate(tables, dtype=np.float64)
