"""Filter the windows of a tile for LANES_PER_GROUP motifs at a time, with one motif in each lane.

The deficits are those of `prefilter`, but a lookup is a plain load, indexed by four bases. The
lookups of a lane group are `stride` bases apart, so one tetramer serves each of them for another
window: the kernel steps by `stride`, and keeps the unfinished sums of those windows in registers.
"""

from collections.abc import Callable
from typing import NamedTuple

from fastscan.kernels.candidates import (
    BUFFER_FULL,
    ENTRY_LANES,
    CandidateSink,
    append_match,
    expand_matches,
    pack_label,
)
from fastscan.kernels.encode import INITIAL_DEFICITS, PLUS_TETRAMERS, Tile
from fastscan.kernels.gc_tracks import WIDE_BIN_MASKS
from fastscan.kernels.prefilter import GROUP_COLUMN_COUNT, GROUP_END, fill_initial_deficits
from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int32Array2D,
    Int64Array,
    UInt8Array,
    helper,
    signed,
    unsigned,
)
from fastscan.kernels.runtime.lane_rows import LANES_PER_GROUP, STEP_COUNT, make_stepping_intrinsic
from fastscan.kernels.runtime.variants import make_switch

LANE_GROUP_LOOKUP_BASES = 4
MIN_LOOKUP_COUNT = 2
MAX_LOOKUP_COUNT = 8  # With more, the sums would not fit in the registers.
ROWS_PER_LOOKUP = 4**LANE_GROUP_LOOKUP_BASES


_load_row = simd.make_load_intrinsic(1, LANES_PER_GROUP)

# The columns of `LaneGroupTables.groups` that follow those of every table of groups.
GROUP_LOOKUP_COUNT = GROUP_COLUMN_COUNT
GROUP_STRIDE = GROUP_COLUMN_COUNT + 1
GROUP_MIN_CENTER = GROUP_COLUMN_COUNT + 2  # Half of the smallest width.
GROUP_TABLE_SIZE = GROUP_COLUMN_COUNT + 3  # Of one lane group, in `LaneGroupTables.deficits`.
SHAPE_COLUMN_COUNT = GROUP_COLUMN_COUNT + 4


class LaneGroupTables(NamedTuple):
    """All lane groups, sorted into groups as the filters of `prefilter` are."""

    groups: Int32Array2D
    entries: Int32Array  # By lane group and lane, as `candidates` defines them.
    # For each lane group, a table by tetramer, lookup and lane, and one by GC mask and lane.
    # Without a track, the latter is empty.
    deficits: UInt8Array


class _LaneGroupRun(NamedTuple):
    """One lane group on one tile."""

    table: UInt8Array
    streams: UInt8Array  # `Tile.streams`.
    last_base: int  # From a window's position to the code of its last lookup in `streams`.
    stride: int
    has_initial_deficits: bool
    bin_table: UInt8Array
    bin_masks: UInt8Array  # By position: the bins of the windows of a block that starts there.
    window_count: int
    first_entry: int
    matches: Int64Array


def _make_match_finder(lookup_count: int) -> Callable[[_LaneGroupRun], int]:
    """Return the function that writes the matches of a lane group, and returns their length.

    The number of lookups must be a constant for the sums to stay in registers.
    """
    load_sums = simd.make_load_intrinsic(lookup_count - 1, LANES_PER_GROUP)
    take_steps = make_stepping_intrinsic(lookup_count, None)
    take_steps_with_deficits = make_stepping_intrinsic(lookup_count, INITIAL_DEFICITS)

    @helper
    def find_matches(run: _LaneGroupRun) -> int:
        table, streams, last_base, stride = run.table, run.streams, run.last_base, run.stride
        length = 0
        sums = load_sums(table, 0)
        for phase in range(stride):
            # The steps at negative positions replace the sums of the previous phase.
            position = phase - STEP_COUNT * stride
            while position < run.window_count:
                index = last_base + position
                if run.has_initial_deficits:
                    totals, sums = take_steps_with_deficits(streams, index, stride, table, sums)
                else:
                    totals, sums = take_steps(streams, index, stride, table, sums)
                margins = simd.bit_and(_load_row(table, 0), 0)
                minima = simd.reduce_minimum(totals)
                if len(run.bin_table):
                    bin_mask = run.bin_masks[unsigned(max(position, 0))]
                    margins = _load_row(run.bin_table, bin_mask * LANES_PER_GROUP)
                    minima = simd.add_saturating(minima, margins)
                if simd.has_unsaturated_lane(minima) and position >= 0:
                    label = pack_label(run.first_entry, position)
                    for mask in simd.get_unsaturated_masks(simd.add_saturating(totals, margins)):
                        length = append_match(run.matches, length, mask, label)
                        label += stride
                position += STEP_COUNT * stride
        return length

    return find_matches


_find_matches = make_switch(
    {count: _make_match_finder(count) for count in range(MIN_LOOKUP_COUNT, MAX_LOOKUP_COUNT + 1)}
)


@helper
def append_lane_group_candidates(
    tables: LaneGroupTables, order: int, tile: Tile, sink: CandidateSink, candidate_count: int
) -> int:
    """Run every lane group on the tile, and return the new `candidate_count` or BUFFER_FULL."""
    first_lane_group = 0
    table_start = 0
    for group in tables.groups:
        stride = signed(group[GROUP_STRIDE])
        min_center = group[GROUP_MIN_CENTER]
        last_base = (
            PLUS_TETRAMERS + LANE_GROUP_LOOKUP_BASES - 1 + (group[GROUP_LOOKUP_COUNT] - 1) * stride
        )
        has_initial_deficits = fill_initial_deficits(
            sink.window_count, group, order, tile, last_base
        )
        for lane_group_index in range(first_lane_group, group[GROUP_END]):
            bin_table_start = (
                table_start + group[GROUP_LOOKUP_COUNT] * ROWS_PER_LOOKUP * LANES_PER_GROUP
            )
            table_end = table_start + group[GROUP_TABLE_SIZE]
            run = _LaneGroupRun(
                tables.deficits[table_start:bin_table_start],
                tile.streams,
                last_base,
                stride,
                has_initial_deficits,
                tables.deficits[bin_table_start:table_end],
                tile.gc_bin_masks[WIDE_BIN_MASKS + min_center :],
                sink.window_count,
                lane_group_index * LANES_PER_GROUP,
                sink.matches,
            )
            length = _find_matches(group[GROUP_LOOKUP_COUNT], run)
            candidate_count = expand_matches(
                sink, length, ENTRY_LANES, tables.entries, candidate_count
            )
            if candidate_count == BUFFER_FULL:
                return BUFFER_FULL
            table_start = table_end
        first_lane_group = group[GROUP_END]
    return candidate_count
