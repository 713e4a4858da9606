"""Encode a tile of a sequence as the streams that the filters and the rescoring read.

A stream has an element for each position, counted from the start of the tile. A character that is
not a base gets the code of some base, and a clear bit in `Tile.valid_bits`.

B is a k-mer's probability under the background. Logarithms are base 2, in fixed point.
"""

from typing import Any, NamedTuple

import numpy as np

from fastscan.kernels.alphabet import VECTOR_BYTES, match_bases
from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int64Array,
    ReadOnlyBytes,
    UInt8Array,
    UInt16Array,
    UInt32Array,
    helper,
    signed,
    unsigned,
)
from fastscan.kernels.runtime.simd import LANES, LOOKUP_BASES, TABLE_SIZE

TILE_SIZE = 16384  # Windows in a full tile.
PADDING = 64  # Zeros that precede position 0, where a stream is read at earlier positions.
# The capacity of one stream, with its padding and overlap. It is not a multiple of 4 kB, which
# would map all streams to the same sets of the CPU cache.
STREAM_SIZE = TILE_SIZE + 576
# The offsets of position 0 in `Tile.streams`.
PLUS_TETRAMERS = PADDING
MINUS_TETRAMERS = PADDING + STREAM_SIZE
INITIAL_DEFICITS = 2 * STREAM_SIZE
GC_BIN_STREAM_START = (1 + LOOKUP_BASES) * STREAM_SIZE  # In `Tile.lookup_codes`.

_WORD_SHIFT = 6  # A word of `Tile.valid_bits` covers 2^6 positions.
WORD_BITS = 1 << _WORD_SHIFT


class Tile(NamedTuple):
    """The streams of one tile."""

    bases: UInt8Array  # After PADDING: the code of each base.
    valid_bits: Int64Array  # A bit for each position: whether it has a base.
    # The code of the four bases that end at each position, that of their reverse complement, and
    # the deficit with which each window enters the current filters.
    streams: UInt8Array
    # The code of the LOOKUP_BASES bases that end at each position. LOOKUP_BASES streams of single
    # bases follow, shifted left by 0, 2, ... bits, and then the GC bins of the windows of even and
    # of odd width that are centered at each position.
    lookup_codes: UInt8Array
    # The sum of the background's transition terms at all earlier positions.
    background_prefix_sums: Int32Array
    # That sum minus log B of the preceding `order` bases.
    background_start_terms: Int32Array
    # For a seed at each position: a bit for the base before it, and one for the base after it.
    flank_bits: UInt8Array
    gc_bin_masks: UInt8Array  # As `gc_tracks` defines them, or all bits set without a track.
    # Scratch memory.
    key_changes: UInt16Array
    scratch: UInt32Array  # Two streams.


class BackgroundTerms(NamedTuple):
    """A Markov background in fixed point. Both arrays are empty if no motif uses prefix sums."""

    initial_log_probs: Int32Array  # log B of a window's first `order` bases.
    transition_log_probs: Int32Array  # log B of a base, given the `order` bases before it.
    order: int


@helper
def _pack_tetramers(first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """Return the codes of the tetramers with the four vectors of bases."""
    high = simd.bit_or(simd.shift_left(first, 2), second)
    low = simd.bit_or(simd.shift_left(third, 2), fourth)
    return simd.bit_or(simd.shift_left(high, 4), low)


@helper
def encode_tile(
    sequence: ReadOnlyBytes, start: int, stream_length: int, case_mask: int, tile: Tile
) -> tuple[bool, bool]:
    """Fill `stream_length` positions of `tile` from `sequence[start:]`, which may be shorter.

    Returns whether any position has a base, and whether all have. Requires a multiple of WORD_BITS
    for `stream_length`.
    """
    bases = tile.bases
    character_count = min(stream_length, len(sequence) - start)
    for position in range(character_count):
        bases[unsigned(PADDING + position)] = sequence[unsigned(start + position)]
    for position in range(character_count, stream_length):
        bases[unsigned(PADDING + position)] = 0

    valid_union = 0
    valid_intersection = -1
    for position in range(0, stream_length, VECTOR_BYTES):
        valid_bits = match_bases(bases, PADDING + position, case_mask)
        tile.valid_bits[unsigned(position >> _WORD_SHIFT)] = valid_bits
        valid_union |= valid_bits
        valid_intersection &= valid_bits
        for index in range(PADDING + position, PADDING + position + VECTOR_BYTES, LANES):
            characters = simd.load(bases, index)
            # Bits 1 to 3 distinguish A, C, G and T or U, in uppercase and in lowercase.
            bits = simd.bit_xor(simd.shift_right(characters, 1), simd.shift_right(characters, 2))
            simd.store(bases, index, simd.bit_and(bits, 3))

    for position in range(0, stream_length, LANES):
        first = simd.load(bases, PADDING + position - 3)
        second = simd.load(bases, PADDING + position - 2)
        third = simd.load(bases, PADDING + position - 1)
        fourth = simd.load(bases, PADDING + position)
        tetramers = _pack_tetramers(first, second, third, fourth)
        reverse_complements = simd.bit_xor(_pack_tetramers(fourth, third, second, first), 0xFF)
        simd.store(tile.streams, PLUS_TETRAMERS + position, tetramers)
        simd.store(tile.streams, MINUS_TETRAMERS + position, reverse_complements)
        simd.store(tile.lookup_codes, position, simd.bit_and(tetramers, TABLE_SIZE - 1))
    return valid_union != 0, valid_intersection == -1


@helper
def get_valid_bits(valid_bits: Int64Array, position: int) -> int:
    """Return the WORD_BITS bits of `valid_bits` from `position` on."""
    word_index = position >> _WORD_SHIFT
    shift = position & (WORD_BITS - 1)
    low_bits = signed(unsigned(valid_bits[unsigned(word_index)]) >> unsigned(shift))
    high_bits = valid_bits[unsigned(word_index + 1)] << 1 << (WORD_BITS - 1 - shift)
    return low_bits | high_bits


@helper
def is_valid_window(valid_bits: Int64Array, position: int, width: int) -> bool:
    """Return whether all `width` characters from `position` on are bases."""
    invalid_bits = 0
    while width > WORD_BITS:
        invalid_bits |= ~get_valid_bits(valid_bits, position)
        position += WORD_BITS
        width -= WORD_BITS
    invalid_bits |= ~get_valid_bits(valid_bits, position) << (WORD_BITS - width)
    return invalid_bits == 0


@helper
def fill_single_base_streams(stream_length: int, tile: Tile) -> None:
    """Fill the streams from which a scattered lookup combines the bases at any positions."""
    for position in range(0, stream_length, LANES):
        bases = simd.load(tile.bases, PADDING + position)
        for digit in range(LOOKUP_BASES):
            index = (1 + digit) * STREAM_SIZE + position
            simd.store(tile.lookup_codes, index, simd.shift_left(bases, 2 * digit))


@helper
def fill_background_sums(stream_length: int, background: BackgroundTerms, tile: Tile) -> None:
    """Fill the prefix sums and start terms. They may overflow, as only differences are used."""
    tetramer_codes = tile.streams
    prefix_sums = tile.background_prefix_sums
    start_terms = tile.background_start_terms
    initial_log_probs = background.initial_log_probs
    transition_log_probs = background.transition_log_probs
    # Computing the codes in a loop of their own lets LLVM vectorize it.
    for position in range(stream_length):
        previous_tetramer = tetramer_codes[unsigned(PLUS_TETRAMERS + position - 4)]
        tetramer = tetramer_codes[unsigned(PLUS_TETRAMERS + position)]
        octamer = (signed(previous_tetramer) << 8) | tetramer
        prefix_sums[unsigned(position + 1)] = octamer & (len(transition_log_probs) - 1)
    prefix_sum = 0
    for position in range(1, stream_length + 1):
        code = np.uint32(prefix_sums[unsigned(position)])
        prefix_sum += transition_log_probs[code]
        prefix_sums[unsigned(position)] = prefix_sum
        initial_log_prob = initial_log_probs[unsigned(code & (len(initial_log_probs) - 1))]
        start_terms[unsigned(position)] = prefix_sum - initial_log_prob


@helper
def get_gc_bin_offset(width: int) -> int:
    """Return the offset from a window's position to its GC bin in `Tile.lookup_codes`."""
    return GC_BIN_STREAM_START + (width & 1) * STREAM_SIZE + (width >> 1)


@helper
def compute_log_background(position: int, width: int, order: int, tile: Tile) -> Any:
    """Return log B of the window at `position`. Requires `1 <= order <= width`."""
    prefix_sum = tile.background_prefix_sums[unsigned(position + width)]
    start_term = tile.background_start_terms[unsigned(position + order)]
    return np.int32(prefix_sum - start_term)
