"""Select the motifs for which lane groups are faster than single filters, and build those."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine import cost_model
from fastscan.engine.cutoffs import merge_bins_by_bit
from fastscan.engine.deficits import (
    Deficits,
    FilterSet,
    iter_filter_sets,
    make_deficits,
    quantize_group,
)
from fastscan.engine.motif_groups import MotifGroup
from fastscan.kernels import lane_groups
from fastscan.kernels.lane_groups import (
    LANE_GROUP_LOOKUP_BASES,
    MAX_LOOKUP_COUNT,
    MIN_LOOKUP_COUNT,
    ROWS_PER_LOOKUP,
    SHAPE_COLUMN_COUNT,
    LaneGroupTables,
)
from fastscan.kernels.prefilter import GROUP_COLUMN_COUNT, GROUP_END
from fastscan.kernels.runtime.arithmetic import divide_rounding_up
from fastscan.kernels.runtime.lane_rows import LANES_PER_GROUP
from fastscan.kernels.runtime.simd import SATURATED, allocate_aligned
from fastscan.models.background import Background
from fastscan.models.factors import FactorSum, Regrouping, Scopes
from fastscan.parallel import map_in_order


class LaneGroupShape(NamedTuple):
    """What the motifs of a lane group must have in common."""

    lookup_count: int
    stride: int
    uses_prefix_sums: bool


def get_lane_group_shape(group: MotifGroup) -> LaneGroupShape | None:
    """Return the shape of the lane groups for `group`, or None if its factors do not fit in any."""
    # Consecutive lookups overlap, so that each factor lies within one.
    stride = LANE_GROUP_LOOKUP_BASES + 1 - group.max_factor_span
    if stride < 1:
        return None
    lookup_count = max(_get_lookup_index(group.width - 1, stride) + 1, MIN_LOOKUP_COUNT)
    if lookup_count > MAX_LOOKUP_COUNT:
        return None
    return LaneGroupShape(lookup_count, stride, group.uses_prefix_sums)


def make_lane_group_tables(
    groups: Iterable[MotifGroup],
    min_scores: NDArray[np.int64],
    strands: range,
    background: Background,
    thread_count: int,
) -> tuple[LaneGroupTables, list[MotifGroup]]:
    """Return the lane groups, and the groups of the motifs that are in none and so need filters.

    `min_scores` has a row for each motif, with one column, or with one for each GC bin.
    """
    has_bins = min_scores.shape[1] > 1
    groups_by_shape: dict[LaneGroupShape | None, list[MotifGroup]] = {}
    for group in groups:
        groups_by_shape.setdefault(get_lane_group_shape(group), []).append(group)

    remaining_groups = groups_by_shape.pop(None, [])
    selections = []
    for shape, members in groups_by_shape.items():
        assert shape is not None
        selected_groups, others = _select_groups(members, shape, len(strands), has_bins)
        remaining_groups += others
        if selected_groups:
            selections.append((selected_groups, shape))

    group_rows = []
    entry_arrays = [np.empty(0, np.int32)]
    tables = [np.empty(0, np.uint8)]
    lane_group_count = 0
    make_lane_groups = functools.partial(
        _make_lane_groups, merge_bins_by_bit(min_scores), strands, background
    )
    for row, entries, lane_group_tables in map_in_order(make_lane_groups, selections, thread_count):
        lane_group_count += len(lane_group_tables)
        row[GROUP_END] = lane_group_count
        group_rows.append(row)
        entry_arrays.append(entries)
        tables.append(lane_group_tables.ravel())
    all_tables = LaneGroupTables(
        np.array(group_rows, np.int32).reshape(-1, SHAPE_COLUMN_COUNT),
        np.concatenate(entry_arrays),
        np.concatenate(tables, out=allocate_aligned(sum(map(len, tables)), np.uint8)),
    )
    return all_tables, remaining_groups


def _select_groups(
    groups: list[MotifGroup], shape: LaneGroupShape, strand_count: int, has_bins: bool
) -> tuple[list[MotifGroup], list[MotifGroup]]:
    """Split `groups` into the motifs for lane groups and the others, each sorted by width."""
    groups = sorted(groups, key=lambda group: group.width)
    motif_counts = [len(group.motif_indices) for group in groups]
    lanes_per_motif = [strand_count * len(group.components) for group in groups]
    filter_costs = [cost_model.estimate_filter_cost(group, has_bins) for group in groups]
    # Element `n` leaves out the first `n` motifs, whose filters are the cheapest.
    lane_counts = np.repeat(lanes_per_motif, motif_counts)
    total_filter_costs = np.cumsum([0, *lane_counts * np.repeat(filter_costs, motif_counts)])
    lane_group_counts = -(np.cumsum([-lane_counts.sum(), *lane_counts]) // LANES_PER_GROUP)
    lane_group_cost = cost_model.estimate_lane_group_cost(
        shape.lookup_count, shape.uses_prefix_sums
    )
    filtered_motif_count = int((total_filter_costs + lane_group_counts * lane_group_cost).argmin())

    selected_groups = []
    remaining_motif_groups = []
    for group, motif_count in zip(groups, motif_counts, strict=True):
        keeps_filter = np.arange(motif_count) < filtered_motif_count
        filtered_motif_count -= motif_count
        if keeps_filter.any():
            remaining_motif_groups.append(group.select_motifs(keeps_filter))
        if not keeps_filter.all():
            selected_groups.append(group.select_motifs(~keeps_filter))
    return selected_groups, remaining_motif_groups


def _make_lane_groups(
    min_scores: NDArray[np.int64],
    strands: range,
    background: Background,
    selection: tuple[list[MotifGroup], LaneGroupShape],
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.uint8]]:
    """Return the row for a table of groups, the lanes' entries, and each lane group's table."""
    groups, shape = selection
    prefix_sum_width = groups[0].width if shape.uses_prefix_sums else 0
    entry_arrays = []
    members = []
    for group in groups:
        for filter_set in iter_filter_sets(group, min_scores, strands):
            factors = filter_set.factors
            if 0 < prefix_sum_width < group.width:
                positions = range(prefix_sum_width, group.width)
                factors += _bound_transitions(background, positions, shape, len(filter_set.entries))
            entry_arrays.append(filter_set.entries)
            members.append(_make_lookups(filter_set._replace(factors=factors), shape))
    group_row, byte_tables = quantize_group(members, prefix_sum_width, background)

    lane_count = sum(map(len, entry_arrays))
    lane_group_count = divide_rounding_up(lane_count, LANES_PER_GROUP)
    entries = np.zeros(lane_group_count * LANES_PER_GROUP, np.int32)
    np.concatenate(entry_arrays, out=entries[:lane_count])
    lanes = np.full((*byte_tables[0].shape[:2], len(entries)), SATURATED, np.uint8)
    np.concatenate(byte_tables, axis=2, out=lanes[..., :lane_count])
    # By lane group, code, lookup and lane.
    deficits = lanes.reshape(
        len(lanes), ROWS_PER_LOOKUP, lane_group_count, LANES_PER_GROUP
    ).transpose(2, 1, 0, 3)
    tetramer_tables = deficits[:, :, : shape.lookup_count].reshape(lane_group_count, -1)
    bin_tables = deficits[:, :, shape.lookup_count :].reshape(lane_group_count, -1)
    tables = np.hstack([tetramer_tables, bin_tables])

    row = np.empty(SHAPE_COLUMN_COUNT, np.int32)
    row[:GROUP_COLUMN_COUNT] = group_row
    row[lane_groups.GROUP_LOOKUP_COUNT] = shape.lookup_count
    row[lane_groups.GROUP_STRIDE] = shape.stride
    row[lane_groups.GROUP_MIN_CENTER] = groups[0].width // 2
    row[lane_groups.GROUP_TABLE_SIZE] = tables.shape[1]
    return row, entries, tables


def _make_lookups(filter_set: FilterSet, shape: LaneGroupShape) -> Deficits:
    """Return the deficits of the lookups of tetramers, and then of the mask of GC bins, if any."""
    factors = filter_set.factors
    scores = _make_regrouping(factors.scopes, shape).build_tables(factors.values)
    scores = scores.reshape(shape.lookup_count, ROWS_PER_LOOKUP, -1)
    deficits = make_deficits(scores, filter_set.min_scores)
    if len(filter_set.bin_margins) == 1:
        return deficits
    # A mask gets the smallest margin of its bins.
    mask_margins = np.full((1, len(filter_set.entries)), np.iinfo(np.int64).max)
    for margins in filter_set.bin_margins:
        mask_margins = np.concatenate([mask_margins, np.minimum(mask_margins, margins)])
    return deficits.add_lookup(mask_margins, shape.lookup_count)


def _bound_transitions(
    background: Background, positions: range, shape: LaneGroupShape, motif_count: int
) -> FactorSum:
    """Return an upper bound on the -log B of the bases at `positions`, given those before.

    Each factor depends only on the bases that its lookup reads.
    """
    _, transition_log_probs = background.get_fixed_point_terms()
    scopes = []
    tables = []
    for position in positions:
        lookup_start = _get_lookup_index(position, shape.stride) * shape.stride
        scope = tuple(range(max(position - background.order, lookup_start), position + 1))
        scopes.append(scope)
        tables.append(-transition_log_probs.reshape(-1, 4 ** len(scope)).min(axis=0))
    return FactorSum(tuple(scopes), np.tile(np.concatenate(tables)[:, None], motif_count))


def _get_lookup_index(position: int, stride: int) -> int:
    """Return the first lookup that reads `position`."""
    return max(divide_rounding_up(position + 1 - LANE_GROUP_LOOKUP_BASES, stride), 0)


@functools.lru_cache(256)
def _make_regrouping(scopes: Scopes, shape: LaneGroupShape) -> Regrouping:
    starts = range(0, shape.lookup_count * shape.stride, shape.stride)
    blocks = tuple(tuple(range(start, start + LANE_GROUP_LOOKUP_BASES)) for start in starts)
    lookup_indices = [_get_lookup_index(scope[-1], shape.stride) for scope in scopes]
    return Regrouping(scopes, blocks, lookup_indices)
