"""Separate what the sites of a motif have in common from what all DNA of the peaks has."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import chdtri

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.contingency_tables import compute_g_statistic
from fastscan.learning.counts import count_base_pairs
from fastscan.learning.peaks.peak_set import PeakSet
from fastscan.models.families import add_pseudocount

MIN_MOTIF_WIDTH = 6
DEFAULT_MIN_COLUMN_BITS = 0.15
_PAIR_WEIGHT = 3  # Dependencies are tested for significance, so fewer bits suffice.
_MIN_FLANK_PAIR_BITS = 0.1  # Weaker dependencies do not make a position informative.
_MIN_PAIR_BITS = 0.01
_DEPENDENCE_ALPHA = 0.01  # Over all pairs.
_PAIR_DEGREES_OF_FREEDOM = 9
_MAX_BACKGROUND_WINDOWS = 20_000
_SCALING_ITERATIONS = 10
_OUTER_COLUMN_COUNT = 3


def find_informative_columns(
    sites: WeightedSites,
    peaks: PeakSet,
    width: int | None = None,
    min_column_bits: float = DEFAULT_MIN_COLUMN_BITS,
) -> slice:
    """Find the range of positions in which `sites` differ from the DNA around them.

    A position is informative by its base frequencies or by a dependency. The range has `width`
    positions, or if that is None any number from `MIN_MOTIF_WIDTH`.
    """
    counts = sites.count_columns()
    probabilities = add_pseudocount(counts, 1)
    composition = _estimate_composition(probabilities)
    column_bits = (probabilities * np.log2(probabilities / composition)).sum(axis=1)
    # The expected divergence from sampling error alone, with 3 degrees of freedom.
    sampling_bits = 3 / (2 * np.log(2) * counts[0].sum())
    pair_bits = compute_excess_dependence(sites, peaks).max(axis=1)
    column_bits += np.where(pair_bits >= _MIN_FLANK_PAIR_BITS, _PAIR_WEIGHT * pair_bits, 0)
    prefix_sums = np.cumsum([0, *(column_bits - min_column_bits - 2 * sampling_bits)])

    min_width = width or min(MIN_MOTIF_WIDTH, sites.width)
    max_width = width or sites.width
    ranges = [
        slice(start, start + range_width)
        for range_width in range(min_width, max_width + 1)
        for start in range(sites.width - range_width + 1)
    ]
    return max(ranges, key=lambda columns: prefix_sums[columns.stop] - prefix_sums[columns.start])


def crop_sites(sites: WeightedSites, columns: slice) -> WeightedSites:
    """Return `sites` with only the positions in `columns`."""
    return WeightedSites(np.ascontiguousarray(sites.kmers[:, columns]), sites.weights)


def compute_excess_dependence(sites: WeightedSites, peaks: PeakSet) -> NDArray[np.float64]:
    """Return the bits of dependence of each two positions that `peaks` at large do not explain.

    A pair's table is compared with independence, and with the association of bases at that
    distance anywhere in `peaks`, such as the depletion of CG. The result is the smaller divergence,
    or 0 where that is negligible or not significant.
    """
    tables = count_base_pairs(sites)
    expected = _count_background_pairs(peaks, sites.width)
    # Iterative proportional fitting gives the background's tables the margins of the sites.
    for axis in (-1, -2) * _SCALING_ITERATIONS:
        margins = np.maximum(expected.sum(axis=axis, keepdims=True), np.finfo(float).tiny)
        expected = expected / margins * tables.sum(axis=axis, keepdims=True)
    ratios = np.divide(tables, expected, out=np.ones_like(tables), where=tables > 0)
    background_g = 2 * (tables * np.log(ratios)).sum(axis=(-2, -1))
    g = np.minimum(compute_g_statistic(tables), background_g)
    np.fill_diagonal(g, 0)
    pair_count = max(sites.width * (sites.width - 1) // 2, 1)
    is_significant = g > chdtri(_PAIR_DEGREES_OF_FREEDOM, _DEPENDENCE_ALPHA / pair_count)
    bits = g / (2 * np.log(2) * sites.weights.sum())
    return np.where(is_significant & (bits > _MIN_PAIR_BITS), bits, 0)


def _estimate_composition(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the strand-symmetric base frequencies of the outermost positions."""
    outer_rows = np.vstack(
        [probabilities[:_OUTER_COLUMN_COUNT], probabilities[-_OUTER_COLUMN_COUNT:]]
    )
    frequencies = outer_rows.mean(axis=0)
    return (frequencies + frequencies[::-1]) / 2


def _count_background_pairs(peaks: PeakSet, width: int) -> NDArray[np.float64]:
    """Return positive counts `[i, j, a, b]` of base pairs in evenly spaced windows of `peaks`."""
    step = len(peaks.bases) // _MAX_BACKGROUND_WINDOWS + 1
    starts = np.arange(0, len(peaks.bases), step)
    windows = peaks.extract_sites(starts, np.resize(peaks.strands, len(starts)), width)
    return count_base_pairs(windows) + 1
