"""Find candidates by looking up every k-mer in an index: the filter for large collections.

A seed is a k-mer that a hit of a motif can contain at a fixed offset. A specific motif has few
seeds, so one lookup per position replaces hundreds of filters.
"""

from typing import NamedTuple

import numpy as np

from fastscan.kernels.candidates import (
    BUFFER_FULL,
    ENTRY_LANES,
    MATCH_FIELD_COUNT,
    CandidateSink,
    append_match,
    expand_matches,
    pack_label,
)
from fastscan.kernels.encode import PADDING, PLUS_TETRAMERS, STREAM_SIZE, Tile
from fastscan.kernels.gc_tracks import BIN_MASK_BITS, BIN_MASK_SPAN
from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.arithmetic import add_if
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int64Array,
    UInt8Array,
    UInt32Array,
    helper,
    signed,
    unsigned,
)
from fastscan.kernels.runtime.simd import LANES, TABLE_SIZE

SEED_LENGTH = 10
SEED_CODE_COUNT = 4**SEED_LENGTH
# With GC bins, the center of a window must be within these offsets from its seed's first base.
MIN_CENTER_OFFSET = 2
MAX_CENTER_OFFSET = MIN_CENTER_OFFSET + BIN_MASK_SPAN - 1

# A directory word covers 2^5 consecutive codes. Its low half has a bit for each code that is a
# seed, and its high half the number of seeds before the first of these codes.
DIRECTORY_INDEX_SHIFT = 5
CODES_PER_WORD = 1 << DIRECTORY_INDEX_SHIFT

ENTRIES_PER_MATCH = 32
_PREFETCH_DISTANCE = 32  # In seeds.

_SINGLE_BITS = np.resize(1 << np.arange(8, dtype=np.uint8), TABLE_SIZE)

_load_masks = simd.make_load_intrinsic(1, ENTRIES_PER_MATCH)


class SeedIndex(NamedTuple):
    """The entries of all seeds, sorted by the seed's code.

    An entry's mask has the GC bins in which its seed can be part of a hit.
    """

    # Maps a code to its seed number. Unlike a start for every code, it fits in a core's cache.
    directory: Int64Array
    # By seed number: the index of the first entry, above the union of the entries' masks. The next
    # element always has the end of these entries, so not every number is a seed's.
    entry_starts: UInt32Array
    entries: Int32Array  # As `candidates` defines them.
    bin_masks: UInt8Array  # By entry, and ENTRIES_PER_MATCH more. It is empty without a track.
    max_offset: int  # Of the entries.


@helper
def _fill_flank_bits(position_count: int, tile: Tile) -> None:
    """Fill `tile.flank_bits`, with the bits of the base after a seed above those of the other."""
    for position in range(0, position_count, LANES):
        previous_bases = simd.load(tile.bases, PADDING + position - 1)
        next_bases = simd.bit_or(simd.load(tile.bases, PADDING + position + SEED_LENGTH), 4)
        bits = simd.bit_or(
            simd.look_up(_SINGLE_BITS, 0, previous_bases), simd.look_up(_SINGLE_BITS, 0, next_bases)
        )
        simd.store(tile.flank_bits, position, bits)


@helper
def _find_seeds(
    position_count: int,
    directory: Int64Array,
    tile: Tile,
    seed_numbers: UInt32Array,
    positions: UInt32Array,
) -> int:
    """Write the number and the position of each seed in the tile, and return their count."""
    codes = seed_numbers
    for position in range(position_count):
        high = signed(tile.streams[unsigned(PLUS_TETRAMERS + position + 3)])
        middle = signed(tile.streams[unsigned(PLUS_TETRAMERS + position + 7)])
        low = tile.streams[unsigned(PLUS_TETRAMERS + position + 9)]
        codes[unsigned(position)] = (high << 12) | (middle << 4) | low

    seed_count = 0
    for position in range(position_count):
        code = signed(codes[unsigned(position)])
        word = directory[unsigned(code >> DIRECTORY_INDEX_SHIFT)]
        bit = code & (CODES_PER_WORD - 1)
        lower_count = simd.count_set_bits(word & ~(-1 << bit))
        seed_numbers[unsigned(seed_count)] = (word >> CODES_PER_WORD) + lower_count
        positions[unsigned(seed_count)] = position
        seed_count = add_if(seed_count, 1, (word >> bit) & 1)
    return seed_count


@helper
def _drop_other_bins(
    seed_count: int,
    entry_starts: UInt32Array,
    tile: Tile,
    seed_numbers: UInt32Array,
    positions: UInt32Array,
) -> int:
    """Keep the seeds that have an entry for a GC bin at their position, and return their count."""
    kept_count = 0
    for seed in range(seed_count):
        simd.prefetch(entry_starts, seed_numbers[unsigned(seed + _PREFETCH_DISTANCE)])
        seed_number = seed_numbers[seed]
        position = positions[seed]
        seed_numbers[unsigned(kept_count)] = seed_number
        positions[unsigned(kept_count)] = position
        bin_mask = tile.gc_bin_masks[unsigned(position + MIN_CENTER_OFFSET)]
        kept_count = add_if(kept_count, 1, (entry_starts[seed_number] & bin_mask) != 0)
    return kept_count


@helper
def append_seed_candidates(
    seed_index: SeedIndex,
    tile: Tile,
    sink: CandidateSink,
    candidate_count: int,
) -> int:
    """Add the windows that contain a seed, and return the new `candidate_count` or BUFFER_FULL.

    The passes are separate and short, so that their cache misses overlap.
    """
    entry_starts = seed_index.entry_starts
    has_bins = len(seed_index.bin_masks) > 0
    seed_numbers = tile.scratch[:STREAM_SIZE]
    positions = tile.scratch[STREAM_SIZE:]
    position_count = sink.window_count + seed_index.max_offset
    _fill_flank_bits(position_count, tile)
    seed_count = _find_seeds(position_count, seed_index.directory, tile, seed_numbers, positions)

    if has_bins:
        seed_count = _drop_other_bins(seed_count, entry_starts, tile, seed_numbers, positions)

    matches = sink.matches
    length = 0
    for seed in range(seed_count):
        later_seed = unsigned(min(seed + _PREFETCH_DISTANCE, seed_count - 1))
        if has_bins:
            later_entry = entry_starts[seed_numbers[later_seed]] >> BIN_MASK_BITS
            simd.prefetch(seed_index.bin_masks, later_entry)
        else:
            simd.prefetch(entry_starts, seed_numbers[later_seed])
        position = signed(positions[unsigned(seed)])
        seed_number = signed(seed_numbers[unsigned(seed)])
        entry = signed(entry_starts[unsigned(seed_number)]) >> BIN_MASK_BITS
        end_entry = signed(entry_starts[unsigned(seed_number + 1)]) >> BIN_MASK_BITS
        while True:
            lane_mask = ~(-1 << min(end_entry - entry, ENTRIES_PER_MATCH))
            if has_bins:
                bin_mask = tile.gc_bin_masks[unsigned(position + MIN_CENTER_OFFSET)]
                shared_bins = simd.bit_and(_load_masks(seed_index.bin_masks, entry), bin_mask)
                lane_mask &= simd.get_unsaturated_masks(simd.compare_equal(shared_bins, 0))[0]
            if length + MATCH_FIELD_COUNT > len(matches):
                return BUFFER_FULL
            simd.prefetch(seed_index.entries, add_if(0, entry, lane_mask != 0))
            length = append_match(matches, length, lane_mask, pack_label(entry, position))
            entry += ENTRIES_PER_MATCH
            if entry >= end_entry:
                break
    return expand_matches(sink, length, ENTRY_LANES, seed_index.entries, candidate_count)
