"""The values that a logo shows: glyph heights, and the strengths of dependencies."""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.contingency_tables import compute_mutual_information
from fastscan.models.factors import FactorSum
from fastscan.models.motif import Motif

MAX_INFORMATION_BITS = 2.0
_SAMPLE_COUNT = 50_000

type PairStrengths = dict[tuple[int, int], float]


class LogoData(NamedTuple):
    """The summary of one component of a motif."""

    heights: NDArray[np.float64]  # Of shape (width, 4).
    pair_strengths: PairStrengths  # For each pair of positions that have a factor in common.


def summarize_component(motif: Motif, component_index: int) -> LogoData:
    """Compute the logo of one component of `motif`.

    For a probability model, heights are information and strengths are mutual information, both in
    bits. With dependencies, they are estimated from seeded samples. For a weight matrix, they are
    mean effects and the root mean square of interactions.
    """
    component = motif.components[component_index]
    if motif.is_weights:
        effects = _compute_mean_effects(component, motif.width)
        return LogoData(effects, _compute_interactions(component))
    pairs = {pair for scope in component.scopes for pair in itertools.combinations(scope, 2)}
    if not pairs:
        odds = np.exp2(_compute_mean_effects(component, motif.width))
        return LogoData(compute_information_heights(odds / odds.sum(axis=1, keepdims=True)), {})
    component_motif = replace(motif, components=(component,), mixture_weights=(1.0,))
    kmers = component_motif.sample(_SAMPLE_COUNT)
    sites = WeightedSites(kmers, np.full(_SAMPLE_COUNT, 1 / _SAMPLE_COUNT))
    pair_strengths = {
        pair: float(compute_mutual_information(sites.count_combinations(pair).reshape(4, 4)))
        for pair in pairs
    }
    return LogoData(compute_information_heights(sites.count_columns()), pair_strengths)


def compute_information_heights(frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
    """Divide each position's information, in bits, among its bases by their `frequencies`."""
    log2_frequencies = np.log2(np.maximum(frequencies, 1e-300))
    entropies = -(frequencies * log2_frequencies).sum(axis=1, keepdims=True)
    return frequencies * np.maximum(MAX_INFORMATION_BITS - entropies, 0)


def _compute_mean_effects(component: FactorSum, width: int) -> NDArray[np.float64]:
    """Return the effect of each base at each position on the score, averaged over all k-mers."""
    effects = np.zeros((width, 4))
    for positions, table in component:
        for axis, position in enumerate(positions):
            effects[position] += _average_other_axes(table, (axis,)) - table.mean()
    return effects


def _compute_interactions(component: FactorSum) -> PairStrengths:
    """Return the root mean square of each pair's effect that is not additive."""
    pair_tables: dict[tuple[int, int], NDArray[np.float64]] = {}
    for positions, table in component:
        for first_axis, second_axis in itertools.combinations(range(len(positions)), 2):
            pair = (positions[first_axis], positions[second_axis])
            pair_table = _average_other_axes(table, (first_axis, second_axis))
            pair_tables[pair] = pair_table + pair_tables.get(pair, 0)
    return {
        pair: float((table - table.mean(axis=0) - table.mean(axis=1, keepdims=True)).std())
        for pair, table in pair_tables.items()
    }


def _average_other_axes(
    table: NDArray[np.float64], kept_axes: tuple[int, ...]
) -> NDArray[np.float64]:
    return table.mean(axis=tuple(axis for axis in range(table.ndim) if axis not in kept_axes))
