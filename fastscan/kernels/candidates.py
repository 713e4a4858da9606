"""Collect the windows that the filters and the seed index pass on to rescoring.

They report *matches*, each of which covers several candidates with two int64 fields: a lane mask,
and a label with an index into an array of entries above the POSITION_BITS bits of a position. The
lanes are consecutive positions or consecutive entries. An *entry* has, from the lowest bit:

- FLANK_BITS bits for the bases before and after a seed with which the window cannot be a hit;
- the distance from the window's start to the position, up to MAX_ENTRY_OFFSET;
- the motif-strand index.

A *candidate* has a motif-strand index above the POSITION_BITS bits of the window's start.
"""

from typing import NamedTuple

from fastscan.kernels.encode import get_valid_bits
from fastscan.kernels.runtime.arithmetic import add_if
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int64Array,
    UInt8Array,
    helper,
    signed,
    unsigned,
)
from fastscan.kernels.runtime.simd import count_set_bits, find_lowest_set_bit

_LANE_MASK_FIELD, _LABEL_FIELD, MATCH_FIELD_COUNT = range(3)
POSITION_BITS = 16
POSITION_MASK = (1 << POSITION_BITS) - 1
FLANK_BITS = 8
MAX_ENTRY_OFFSET = 15
ENTRY_MOTIF_STRAND_SHIFT = FLANK_BITS + MAX_ENTRY_OFFSET.bit_length()

# The amount by which each lane adds to the label.
POSITION_LANES = 1
ENTRY_LANES = 1 << POSITION_BITS

# Returned instead of a count when the results of a tile do not fit in their buffer.
BUFFER_FULL = -1


class CandidateSink(NamedTuple):
    """The destination of one tile's matches."""

    matches: Int64Array  # Scratch memory, with capacity for a match at every position of a stream.
    candidates: Int64Array
    # If it is not empty, candidates are only counted here, by motif-strand index.
    counts: Int64Array
    valid_bits: Int64Array
    has_only_bases: bool
    flank_bits: UInt8Array
    window_count: int


@helper
def pack_label(index: int, position: int) -> int:
    """Return a match's label or a candidate. Adding to the result adds to its position."""
    return (signed(index) << POSITION_BITS) + position


@helper
def unpack_label(label: int) -> tuple[int, int]:
    """Return the index and the position of a match's label or of a candidate."""
    return label >> POSITION_BITS, label & POSITION_MASK


@helper
def append_match(matches: Int64Array, length: int, lane_mask: int, label: int) -> int:
    """Append a match to `matches[:length]` unless it has no lanes, and return the new length."""
    matches[unsigned(length + _LANE_MASK_FIELD)] = lane_mask
    matches[unsigned(length + _LABEL_FIELD)] = label
    return add_if(length, MATCH_FIELD_COUNT, lane_mask != 0)


@helper
def _read_match(matches: Int64Array, offset: int) -> tuple[int, int]:
    return matches[unsigned(offset + _LANE_MASK_FIELD)], matches[unsigned(offset + _LABEL_FIELD)]


@helper
def _drop_invalid_lanes(
    sink: CandidateSink, length: int, lane_step: int, entries: Int32Array
) -> int:
    """Clear the lanes at positions without a base, and return the new length of the matches.

    If the sink only counts, this consumes the matches whose lanes are positions.
    """
    kept_length = 0
    for offset in range(0, length, MATCH_FIELD_COUNT):
        lane_mask, label = _read_match(sink.matches, offset)
        entry_index, position = unpack_label(label)
        valid_bits = get_valid_bits(sink.valid_bits, position)
        if lane_step == ENTRY_LANES:
            lane_mask &= -(valid_bits & 1)
        else:
            window_count = min(max(sink.window_count - position, 0), 64)
            lane_mask &= valid_bits & (~(-2 << (window_count - 1)) if window_count else 0)
            if len(sink.counts):
                sink.counts[entries[entry_index] >> ENTRY_MOTIF_STRAND_SHIFT] += count_set_bits(
                    lane_mask
                )
                lane_mask = 0
        kept_length = append_match(sink.matches, kept_length, lane_mask, label)
    return kept_length


@helper
def expand_matches(
    sink: CandidateSink, length: int, lane_step: int, entries: Int32Array, candidate_count: int
) -> int:
    """Append the candidates of `sink.matches[:length]` to `sink.candidates[:candidate_count]`.

    Returns their new number, or BUFFER_FULL. `lane_step` is POSITION_LANES or ENTRY_LANES.
    """
    matches = sink.matches
    candidates = sink.candidates
    if len(sink.counts) or not sink.has_only_bases:
        length = _drop_invalid_lanes(sink, length, lane_step, entries)
    # Each round takes one lane of every match. A loop over a match's lanes would be mispredicted.
    while length:
        if candidate_count + length // MATCH_FIELD_COUNT > len(candidates):
            return BUFFER_FULL
        round_start = candidate_count
        kept_length = 0
        for offset in range(0, length, MATCH_FIELD_COUNT):
            lane_mask, label = _read_match(matches, offset)
            lane_label = label + lane_step * find_lowest_set_bit(lane_mask)
            kept_length = append_match(matches, kept_length, lane_mask & (lane_mask - 1), label)
            entry_index, position = unpack_label(lane_label)
            entry = entries[unsigned(entry_index)]
            start = position - ((entry >> FLANK_BITS) & MAX_ENTRY_OFFSET)
            candidates[unsigned(candidate_count)] = pack_label(
                entry >> ENTRY_MOTIF_STRAND_SHIFT, start
            )
            is_in_tile = unsigned(start) < unsigned(sink.window_count)
            is_allowed = (entry & sink.flank_bits[unsigned(position)]) == 0
            candidate_count = add_if(candidate_count, 1, is_in_tile & is_allowed)
        length = kept_length
        if len(sink.counts):
            for index in range(round_start, candidate_count):
                sink.counts[unsigned(candidates[unsigned(index)] >> POSITION_BITS)] += 1
            candidate_count = round_start
    return candidate_count
