"""Approximate costs per scanned position, which select a scan plan. They never change a result.

The unit is one vector lookup, which takes about one CPU cycle.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.motif_groups import MotifGroup
from fastscan.kernels.runtime.lane_rows import LANES_PER_GROUP
from fastscan.kernels.runtime.simd import LANES, LOOKUP_BASES
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE

CANDIDATE_COST = 40  # To rescore one candidate, including its cache misses.
SEED_LOOKUP_COST = 10  # To look up one k-mer in the seed index.
SEED_ENTRY_COST = 45  # To fetch one entry of a seed, and to record and rescore its window.
MASKED_ENTRY_FRACTION = 0.06  # Of that cost, for an entry that is not for the window's GC bin.
LANE_GROUP_LOOKUP_COST = 0.8 if LANES >= LANES_PER_GROUP else 1.5  # For all lanes of a lane group.
# Above this, a match of a filter covers several candidates, and so is cheaper to count.
MAX_LANE_GROUP_HIT_PROBABILITY = 0.02
_GC_TRACK_COST = 3  # To find the GC bins of all windows.
_WINDOW_BIN_COST = 50  # To find the GC bin of one window.
_TAIL_SLOPE = 0.6  # Bits of p-value for each bit of score, near typical cutoffs.
_PREFIX_SUM_COST = 2.2
_INITIAL_DEFICIT_LOOKUPS = 3  # Their amortized cost for a filter, and its load.
_MAX_OVERESTIMATE_BITS = 40  # Prevents an overflow.


def estimate_filter_cost(group: MotifGroup, has_bins: bool) -> float:
    """Return the cost of the filter of one component and strand in a `group` of Markov chains."""
    max_factor_size = max(map(len, group.components[0].scopes))
    positions_per_lookup = max(LOOKUP_BASES + 1 - max_factor_size, 1)
    lookup_count = group.width / positions_per_lookup + 1
    if has_bins:
        lookup_count += 1
    if group.uses_prefix_sums:
        lookup_count += _INITIAL_DEFICIT_LOOKUPS
    return lookup_count / LANES


def estimate_lane_group_cost(lookup_count: int, uses_prefix_sums: bool) -> float:
    """Return the cost of one lane group with `lookup_count` lookups of tetramers."""
    if uses_prefix_sums:
        lookup_count += 1
    return LANE_GROUP_LOOKUP_COST * (lookup_count + 0.5)


def should_use_gc_track(
    hit_probabilities: NDArray[np.float64], margins: NDArray[np.int64], weights: tuple[float, ...]
) -> bool:
    """Return whether finding every window's GC bin costs less than finding each candidate's.

    The arrays are by motif and bin: the hits per position, and by how much the cutoff exceeds the
    motif's lowest. The candidates grow exponentially with that margin. `weights` is by bin.
    """
    margin_bits = np.minimum(margins * _TAIL_SLOPE / SCORE_SCALE, _MAX_OVERESTIMATE_BITS)
    max_probabilities = hit_probabilities.max(axis=1, keepdims=True)
    # A bin without hits has no cutoff to extrapolate from.
    candidates = np.where(
        hit_probabilities > 0, hit_probabilities * np.exp2(margin_bits), 4 * max_probabilities
    )
    surplus_cost = CANDIDATE_COST * (candidates - hit_probabilities)
    costs = (surplus_cost + _WINDOW_BIN_COST * candidates).sum(axis=0)
    return bool(costs @ weights > _GC_TRACK_COST + len(margins) / LANES)


def should_use_prefix_sums(background: Background, filters: Iterable[tuple[int, float]]) -> bool:
    """Return whether prefix sums of log B cost less than background factors in every filter.

    `filters` gives each filter's width and hit probability. A factor that is too large for a lookup
    is replaced by an upper bound, and each bit of overestimate about doubles the candidates.
    """
    factor_size = background.order + 1
    lookup_size = 4 ** min(factor_size, LOOKUP_BASES)
    probabilities = background.frequencies(factor_size).reshape(-1, lookup_size)
    _, transition_log_probs = background.get_fixed_point_terms()
    surprisals = -transition_log_probs.reshape(probabilities.shape) / SCORE_SCALE
    overestimates = surprisals.max(axis=0) - surprisals
    overestimate_per_base = float((probabilities * overestimates).sum())

    factor_cost = 0.0
    for width, hit_probability in filters:
        overestimate = min(overestimate_per_base * width, _MAX_OVERESTIMATE_BITS)
        factor_cost += width * (1 - 1 / LOOKUP_BASES) / LANES  # The additional lookups.
        factor_cost += CANDIDATE_COST * hit_probability * (np.exp2(overestimate) - 1)
        if factor_cost > _PREFIX_SUM_COST:
            return True
    return False
