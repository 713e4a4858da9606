"""Filter the windows of a tile for one motif at a time, with consecutive windows in the lanes.

A filter may pass a miss, but drops no hit. It is a list of lookups. A lookup maps a few bases of
the window to a deficit: the score lost relative to the best bases, scaled so that a hit loses at
most 254 in total, and rounded down. Deficits add with saturation, so a window that reaches 255
cannot be a hit.

A contiguous lookup reads its code with one load. A scattered lookup reads bases that are further
apart, with one load for each.
"""

from typing import NamedTuple

import numpy as np

from fastscan.kernels.candidates import (
    BUFFER_FULL,
    POSITION_LANES,
    CandidateSink,
    append_match,
    expand_matches,
    pack_label,
)
from fastscan.kernels.encode import INITIAL_DEFICITS, Tile, compute_log_background
from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int32Array2D,
    Int64Array,
    UInt8Array,
    helper,
    unsigned,
)
from fastscan.kernels.runtime.simd import BLOCK_LANES, LANES, LOOKUP_BASES, SATURATED, TABLE_SIZE

# The columns of a table of groups, whose filters or lane_groups have the same initial deficits.
GROUP_WIDTH = 0  # The number of bases whose log B gives the initial deficits.
GROUP_END = 1  # The group's members start where those of the previous group end.
GROUP_MIN_LOG_BACKGROUND = 2  # The lowest log B of any window of this width.
GROUP_DEFICIT_UNIT = 3  # Fixed-point units per deficit, or 0 if there are no initial deficits.
GROUP_COLUMN_COUNT = 4

# The columns of `PrefilterTables.filters`. Contiguous lookups precede scattered ones.
FILTER_FIRST_LOOKUP = 0
FILTER_FIRST_SCATTERED = 1
FILTER_END_LOOKUP = 2
FILTER_COLUMN_COUNT = 3

_SECTION_LENGTH = 4096  # The windows whose streams fit in the L1 cache together.
# Makes a scale slightly too low, as float32 arithmetic may round a deficit up.
_ROUNDING_MARGIN = 0.99999


class PrefilterTables(NamedTuple):
    """All filters, sorted into groups."""

    groups: Int32Array2D
    filters: Int32Array2D
    entries: Int32Array  # By filter, as `candidates` defines them.
    # For each lookup, LOOKUP_BASES offsets into `Tile.lookup_codes`. The bitwise OR of the bytes
    # there is the code of a scattered lookup. A contiguous lookup uses only the first offset.
    lookup_offsets: Int32Array2D
    deficits: UInt8Array  # TABLE_SIZE entries for each lookup.


@helper
def fill_initial_deficits(
    window_count: int, group: Int32Array, order: int, tile: Tile, offset: int
) -> bool:
    """Set each window's deficit to its log B above the minimum, if `group` has such deficits.

    They start at `INITIAL_DEFICITS + offset` in `tile.streams`.
    """
    if not group[GROUP_DEFICIT_UNIT]:
        return False
    width = group[GROUP_WIDTH]
    min_log_background = group[GROUP_MIN_LOG_BACKGROUND]
    scale = np.float32(_ROUNDING_MARGIN / group[GROUP_DEFICIT_UNIT])
    for position in range(window_count):
        excess = np.int32(compute_log_background(position, width, order, tile) - min_log_background)
        deficit = np.int32(np.float32(excess) * scale)
        tile.streams[unsigned(INITIAL_DEFICITS + offset + position)] = min(
            deficit, np.int32(SATURATED)
        )
    return True


@helper
def _find_matches(
    tables: PrefilterTables,
    filter_index: int,
    positions: range,
    has_initial_deficits: bool,
    tile: Tile,
    matches: Int64Array,
) -> int:
    """Write one filter's matches in the blocks at `positions`, and return their length."""
    _, filters, _, offsets, deficits = tables
    lookup_codes = tile.lookup_codes
    first_lookup = filters[unsigned(filter_index), FILTER_FIRST_LOOKUP]
    first_scattered = filters[unsigned(filter_index), FILTER_FIRST_SCATTERED]
    end_lookup = filters[unsigned(filter_index), FILTER_END_LOOKUP]
    length = 0
    for position in positions:
        totals = simd.load_block(tile.streams, INITIAL_DEFICITS + position)
        if not has_initial_deficits:
            totals = simd.bit_and(totals, 0)
        for lookup in range(first_lookup, first_scattered):
            codes = simd.load_block(lookup_codes, position + offsets[unsigned(lookup), 0])
            totals = simd.add_saturating(totals, simd.look_up(deficits, lookup * TABLE_SIZE, codes))
        for lookup in range(first_scattered, end_lookup):
            codes = simd.load_block(lookup_codes, position + offsets[unsigned(lookup), 0])
            for digit in range(1, LOOKUP_BASES):
                offset = offsets[unsigned(lookup), digit]
                codes = simd.bit_or(codes, simd.load_block(lookup_codes, position + offset))
            totals = simd.add_saturating(totals, simd.look_up(deficits, lookup * TABLE_SIZE, codes))
        if simd.has_unsaturated_lane(totals):
            label = pack_label(filter_index, position)
            for lane_mask in simd.get_unsaturated_masks(totals):
                length = append_match(matches, length, lane_mask, label)
                label += LANES
    return length


@helper
def append_prefilter_candidates(
    tables: PrefilterTables, order: int, tile: Tile, sink: CandidateSink, candidate_count: int
) -> int:
    """Run every filter on the tile, and return the new `candidate_count` or BUFFER_FULL.

    Requires that `tile` has the streams that the filters read.
    """
    first_filter = 0
    for group in tables.groups:
        has_deficits = fill_initial_deficits(sink.window_count, group, order, tile, 0)
        for start in range(0, sink.window_count, _SECTION_LENGTH):
            positions = range(start, min(start + _SECTION_LENGTH, sink.window_count), BLOCK_LANES)
            for index in range(first_filter, group[GROUP_END]):
                length = _find_matches(tables, index, positions, has_deficits, tile, sink.matches)
                candidate_count = expand_matches(
                    sink, length, POSITION_LANES, tables.entries, candidate_count
                )
                if candidate_count == BUFFER_FULL:
                    return BUFFER_FULL
        first_filter = group[GROUP_END]
    return candidate_count
