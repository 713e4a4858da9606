"""Select the motifs for which a seed index is faster than their filters, and build the index."""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine import cost_model
from fastscan.engine.cutoffs import get_bin_bits, merge_bins_by_bit
from fastscan.engine.lane_groups import get_lane_group_shape
from fastscan.engine.motif_groups import MotifGroup, filter_groups
from fastscan.kernels.candidates import MAX_ENTRY_OFFSET
from fastscan.kernels.runtime.arithmetic import divide_rounding_up
from fastscan.kernels.runtime.lane_rows import LANES_PER_GROUP
from fastscan.kernels.seed_enumeration import (
    MOTIF_COLUMN_COUNT,
    MOTIF_INDEX,
    MOTIF_SEED_COUNT,
    MOTIF_SEED_OFFSET,
    MOTIF_WIDTH,
    TOO_MANY_SEEDS,
    SeedScratch,
    SeedSearch,
    enumerate_seeds,
)
from fastscan.kernels.seed_index import (
    CODES_PER_WORD,
    ENTRIES_PER_MATCH,
    MAX_CENTER_OFFSET,
    SEED_CODE_COUNT,
    SEED_LENGTH,
    SeedIndex,
)
from fastscan.kernels.seed_sorting import (
    PARTITION_COUNT,
    STARTS_PER_PARTITION,
    fill_partition,
    partition_seeds,
)
from fastscan.models.background import Background
from fastscan.models.factors import FactorSum, Regrouping, Scopes
from fastscan.parallel import map_in_order

_MAX_ENTRY_COUNT = 1 << 23  # No further group is added once the index would have more entries.
_MAX_SEED_FRACTION = 0.02  # Of all k-mers, for one motif and strand.
_MAX_MASKED_RATIO = 8  # Of a motif's seeds in any GC bin, to the most that one bin may have.
_MAX_TERM_LENGTH = 7  # Bases. The time to enumerate seeds grows fourfold with each.
_MOTIFS_PER_TASK = 64
_EMPTY_INDEX = SeedIndex(
    np.empty(0, np.int64), np.empty(0, np.uint32), np.empty(0, np.int32), np.empty(0, np.uint8), 0
)


class _Seeds(NamedTuple):
    """The seeds of some motifs, by partition of the index."""

    motifs: NDArray[np.int64]  # As `enumerate_seeds` defines them.
    keys: list[NDArray[np.int64]]
    entry_counts: NDArray[np.int64]
    saving: float  # The cost of the motifs' filters minus that of their entries.


def make_seed_index(
    groups: Sequence[MotifGroup],
    background: Background,
    min_scores: NDArray[np.int64],
    strands: range,
    thread_count: int,
) -> tuple[SeedIndex, list[MotifGroup]]:
    """Return the index, and the groups of the motifs that are not in it and so need filters.

    `min_scores` has a row for each motif, with one column, or with one for each GC bin.
    """
    has_bins = min_scores.shape[1] > 1
    eligible_groups = [group for group in groups if _is_eligible(group, background)]
    max_saving_per_strand = sum(
        _estimate_filter_cost(group, has_bins) * len(group.motif_indices)
        for group in eligible_groups
    )
    if max_saving_per_strand * len(strands) < cost_model.SEED_LOOKUP_COST:
        return _EMPTY_INDEX, list(groups)

    subgroups = (
        group.select_motifs(slice(start, start + _MOTIFS_PER_TASK))
        for group in eligible_groups
        for start in range(0, len(group.motif_indices), _MOTIFS_PER_TASK)
    )
    find_seeds = functools.partial(
        _find_seeds, background, merge_bins_by_bit(min_scores), has_bins, strands
    )
    results = []
    entry_count = 0
    for result in map_in_order(find_seeds, subgroups, thread_count):
        entry_count += int(result.entry_counts.sum())
        if entry_count > _MAX_ENTRY_COUNT:
            break
        results.append(result)
    saving = sum(result.saving for result in results) * len(strands)
    if saving < cost_model.SEED_LOOKUP_COST or not any(
        result.entry_counts.any() for result in results
    ):
        return _EMPTY_INDEX, list(groups)

    motifs = np.concatenate([result.motifs for result in results])
    needs_filter = np.ones(len(min_scores), bool)
    needs_filter[motifs[:, MOTIF_INDEX]] = False
    index = _sort_seeds(results, motifs, has_bins, thread_count)
    return index, filter_groups(groups, needs_filter)


def _sort_seeds(
    results: list[_Seeds], motifs: NDArray[np.int64], has_bins: bool, thread_count: int
) -> SeedIndex:
    """Build the index of `results`, whose concatenated table of motifs is `motifs`."""
    entry_counts = np.sum([result.entry_counts for result in results], axis=0)
    *first_entries, entry_count = np.cumsum([0, *entry_counts]).tolist()
    plus_offsets = motifs[:, MOTIF_SEED_OFFSET]
    minus_offsets = motifs[:, MOTIF_WIDTH] - SEED_LENGTH - plus_offsets
    index = SeedIndex(
        directory=np.empty(SEED_CODE_COUNT // CODES_PER_WORD, np.int64),
        entry_starts=np.empty(PARTITION_COUNT * STARTS_PER_PARTITION, np.uint32),
        entries=np.empty(entry_count, np.int32),
        bin_masks=np.empty(entry_count + ENTRIES_PER_MATCH if has_bins else 0, np.uint8),
        max_offset=int(np.maximum(plus_offsets, minus_offsets).max()),
    )

    def sort_partition(partition: int) -> None:
        keys = np.concatenate([result.keys[partition] for result in results])
        fill_partition(keys, partition, first_entries[partition], index)

    list(map_in_order(sort_partition, range(PARTITION_COUNT), thread_count))
    return index


def _is_eligible(group: MotifGroup, background: Background) -> bool:
    """Return whether the motifs are single Markov chains whose offsets fit in an entry."""
    return (
        len(group.components) == 1
        and group.width <= SEED_LENGTH + MAX_ENTRY_OFFSET
        and group.width >= max(background.order, 4)
        and group.max_factor_span <= _MAX_TERM_LENGTH
        and all(scope[-1] - scope[0] < len(scope) for scope in group.components[0].scopes)
    )


def _estimate_filter_cost(group: MotifGroup, has_bins: bool) -> float:
    """Return the cost of one motif and strand of a collection without the seed index."""
    cost = cost_model.estimate_filter_cost(group, has_bins)
    shape = get_lane_group_shape(group)
    if shape is None:
        return cost
    lane_group_cost = cost_model.estimate_lane_group_cost(
        shape.lookup_count, shape.uses_prefix_sums
    )
    return min(cost, lane_group_cost / LANES_PER_GROUP)


def _find_seeds(
    background: Background,
    min_scores: NDArray[np.int64],
    has_bins: bool,
    strands: range,
    group: MotifGroup,
) -> _Seeds:
    """Enumerate the seeds of those motifs of `group` for which they cost less than a filter."""
    width = group.width
    motif_count = len(group.motif_indices)
    model_terms = _make_terms(group.merge_background().components[0], width)
    background_terms = np.zeros((width, 1), np.int32)
    if group.uses_prefix_sums:
        background_terms = _make_terms(-background.get_fixed_point_factors(width), width)

    padded_count = 4 ** max(SEED_LENGTH - width, 0)
    filter_cost = _estimate_filter_cost(group, has_bins)
    seed_cost = cost_model.SEED_ENTRY_COST * padded_count / SEED_CODE_COUNT
    max_seed_count = min(
        filter_cost / seed_cost, _MAX_SEED_FRACTION * SEED_CODE_COUNT / padded_count
    )
    bit_weights = np.ones(1)
    margin = 0
    if has_bins:
        max_seed_count *= _MAX_MASKED_RATIO
        bit_weights = np.bincount(get_bin_bits(background.gc_bin_count), background.gc_weights)
        margin = max(divide_rounding_up(width, 2) - MAX_CENTER_OFFSET, 0)
    search = SeedSearch(
        model_terms.reshape(-1, motif_count).T.copy(),
        background_terms,
        min_scores[group.motif_indices],
        bit_costs=seed_cost * (1 - cost_model.MASKED_ENTRY_FRACTION) * bit_weights,
        entry_cost=seed_cost * cost_model.MASKED_ENTRY_FRACTION,
        max_cost=filter_cost,
        margin=margin,
    )

    code_count = max(model_terms.shape[1], background_terms.shape[1])
    scratch = SeedScratch(
        terms=np.empty((width, code_count), np.int64),
        best_prefix_scores=np.empty((width + 1, code_count // 4), np.int64),
        best_suffix_scores=np.empty((width + 1, code_count // 4), np.int64),
        cumulative_deficits=np.empty(width + 1, np.int64),
        prefixes=np.empty((2, 4 * int(max_seed_count) + 1), np.int64),
    )
    motifs = np.empty((motif_count, MOTIF_COLUMN_COUNT), np.int64)
    motifs[:, MOTIF_INDEX] = group.motif_indices
    motifs[:, MOTIF_WIDTH] = width
    costs = np.empty(motif_count)
    seeds = np.empty(motif_count * int(max_seed_count), np.int64)
    enumerate_seeds(search, scratch, motifs, costs, seeds)
    is_seeded = motifs[:, MOTIF_SEED_COUNT] != TOO_MANY_SEEDS
    saving = float((filter_cost - costs[is_seeded]).sum())
    motifs = motifs[is_seeded]
    return _Seeds(motifs, *_make_keys(motifs, seeds, strands), saving)


def _make_keys(
    motifs: NDArray[np.int64], seeds: NDArray[np.int64], strands: range
) -> tuple[list[NDArray[np.int64]], NDArray[np.int64]]:
    """Return the keys and the number of entries of each partition."""
    write_keys = functools.partial(partition_seeds, motifs, seeds, strands.start, strands.stop)
    key_counts, entry_counts = np.zeros((2, PARTITION_COUNT), np.int64)
    write_keys(np.empty(0, np.int64), key_counts, entry_counts)
    key_ends = key_counts.cumsum()
    keys = np.empty(key_ends[-1], np.int64)
    write_keys(keys, key_ends - key_counts, np.zeros_like(entry_counts))
    return [
        keys[start:end] for start, end in itertools.pairwise([0, *key_ends.tolist()])
    ], entry_counts


def _make_terms(factors: FactorSum, width: int) -> NDArray[np.int32]:
    """Return the sum of the factors that end at each position, by position, code and motif."""
    terms = _make_regrouping(factors.scopes, width).build_tables(factors.values)
    return terms.reshape(width, -1, *terms.shape[1:])


@functools.lru_cache(256)
def _make_regrouping(scopes: Scopes, width: int) -> Regrouping:
    length = max(map(len, scopes))
    # Negative positions pad the code with digits on which the table does not depend.
    blocks = tuple(tuple(range(end - length, end)) for end in range(1, width + 1))
    return Regrouping(scopes, blocks, [scope[-1] for scope in scopes])
