"""Pack ranges of windows into a tile, and compute the streams that all motifs share.

A range is split into sections of at most SECTION_WINDOWS windows, and the bases of each section
are copied to an aligned slot of the tile. A result therefore does not depend on where its range
lies in the sequence, or on the other ranges. A step is four consecutive positions of the tile.

B is a k-mer's probability under the background. Logarithms are base 2, in fixed point.
"""

from typing import NamedTuple

import numpy as np

from fastscan.kernels.alphabet import VECTOR_BYTES, match_bases
from fastscan.kernels.log_sum import SCORE_FRACTION_BITS
from fastscan.kernels.runtime import vector_rows as rows
from fastscan.kernels.runtime.arithmetic import divide_rounding_up
from fastscan.kernels.runtime.jit import (
    ByteBuffer,
    Int32Array,
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    UInt8Array,
    helper,
    unsigned,
)
from fastscan.kernels.runtime.simd import find_lowest_set_bit
from fastscan.kernels.runtime.vector_rows import BLOCK_ROWS, HALF_LANES, ROW_LANES

STEP_WINDOWS = HALF_LANES
BATCH_WINDOWS = BLOCK_ROWS * STEP_WINDOWS  # The windows whose scores fill a block of rows.
SECTION_WINDOWS = 2048
TILE_SIZE = 36_864
TILE_PADDING = 1024  # Loads reach this far past the end of a tile.
KMER_LENGTH = 3 * STEP_WINDOWS

# A window's term is -log B plus SCORE_BIAS, or INVALID_TERM. Scores lie between -8,000 and 23,000
# bits, so a score that includes its term is negative exactly if the window is invalid.
SCORE_BIAS = 8448 << SCORE_FRACTION_BITS
INVALID_TERM = -24_000 << SCORE_FRACTION_BITS

# The columns of `DenseTile.sections`.
SECTION_OFFSET = 0  # In the tile.
SECTION_START = 1  # In the sequence.
SECTION_WINDOW_COUNT = 2
SECTION_RANGE = 3  # The index of its range.
SECTION_COLUMN_COUNT = 4

_BASE_MASKS = 0x03030303
# Multiplying by these moves the base codes in the four bytes of a lane to its highest byte.
_FIRST_BASE_HIGHEST = 0x40100401
_FIRST_BASE_LOWEST = 0x01041040


class DenseTile(NamedTuple):
    """One thread's tile. The streams by position or by step include TILE_PADDING."""

    sections: Int64Array2D
    characters: UInt8Array
    invalid_runs: Int32Array2D  # The start and end of each run of invalid characters.
    tetramer_offsets: Int32Array  # By step: ROW_LANES times the code of its reversed bases.
    kmer_codes: Int32Array  # By step: the code of the KMER_LENGTH bases from its start on.
    # The sum of the transition terms of the k-mers that start before each position, modulo 2^32.
    prefix_sums: Int32Array
    # That sum, minus log B of the `order` bases from the position on, plus SCORE_BIAS.
    start_terms: Int32Array
    window_terms: Int32Array  # For the current width.
    window_factors: Int32Array  # The bits of floats that are proportional to 2^term.


@helper
def _copy_characters(
    sequence: ByteBuffer, start: int, characters: UInt8Array, offset: int, length: int
) -> None:
    """Copy `length` characters, a multiple of BATCH_WINDOWS, with zeros past the sequence's end."""
    available_count = len(sequence) - start
    for index in range(0, length, BATCH_WINDOWS):
        if index + BATCH_WINDOWS <= available_count:
            rows.store(characters, offset + index, rows.load(sequence, start + index))
        else:
            rows.store(characters, offset + index, 0)
            for position in range(index, available_count):
                characters[unsigned(offset + position)] = sequence[unsigned(start + position)]


@helper
def _has_base(characters: UInt8Array, offset: int, length: int, case_mask: int) -> bool:
    """Return False only if the `length` characters from `offset` on have no valid base."""
    for index in range(offset, offset + length, VECTOR_BYTES):
        if match_bases(characters, index, case_mask):
            return True
    return False


@helper
def pack_sections(
    sequence: ByteBuffer,
    starts: Int64Array,
    stops: Int64Array,
    range_index: int,
    range_stop: int,
    done_count: int,
    max_width: int,
    case_mask: int,
    keeps_invalid_sections: bool,
    tile: DenseTile,
) -> tuple[int, int, int, int]:
    """Fill `tile` from the ranges in [`range_index`, `range_stop`), until it is full.

    The first `done_count` windows of the first range are skipped. Returns the number of sections,
    the tile's length, and the `range_index` and `done_count` for the next tile.
    """
    sections = tile.sections
    section_count = 0
    length = 0
    while range_index < range_stop:
        start = starts[range_index] + done_count
        window_count = min(min(stops[range_index], len(sequence)) - start, SECTION_WINDOWS)
        if window_count <= 0:
            range_index += 1
            done_count = 0
            continue
        slot_size = BATCH_WINDOWS * divide_rounding_up(window_count + max_width - 1, BATCH_WINDOWS)
        if length + slot_size > TILE_SIZE:
            break
        done_count += window_count
        _copy_characters(sequence, start, tile.characters, length, slot_size)
        if keeps_invalid_sections or _has_base(tile.characters, length, window_count, case_mask):
            sections[section_count, SECTION_OFFSET] = length
            sections[section_count, SECTION_START] = start
            sections[section_count, SECTION_WINDOW_COUNT] = window_count
            sections[section_count, SECTION_RANGE] = range_index
            section_count += 1
            length += slot_size
    return section_count, length, range_index, done_count


@helper
def find_invalid_runs(length: int, case_mask: int, tile: DenseTile) -> int:
    """Fill `invalid_runs` and return their number. A run may be split, or lie in the padding."""
    run_count = 0
    for index in range(0, length, VECTOR_BYTES):
        mask = np.uint64(~match_bases(tile.characters, index, case_mask))
        while mask:
            first_bit = find_lowest_set_bit(mask)
            # The carry clears the lowest run of set bits, and sets the bit above it.
            carried_mask = mask + (np.uint64(1) << np.uint64(first_bit))
            end_bit = find_lowest_set_bit(carried_mask) if carried_mask else VECTOR_BYTES
            tile.invalid_runs[unsigned(run_count), 0] = index + first_bit
            tile.invalid_runs[unsigned(run_count), 1] = index + end_bit
            run_count += 1
            mask &= carried_mask
    return run_count


@helper
def encode_steps(length: int, tile: DenseTile) -> None:
    """Fill `tetramer_offsets` and `kmer_codes`. An invalid character gets the code of some base."""
    kmer_codes = tile.kmer_codes
    step_count = length // STEP_WINDOWS
    for step in range(0, step_count, ROW_LANES):
        characters = rows.load(tile.characters, step * STEP_WINDOWS)
        # Bits 1 to 3 distinguish A, C, G and T or U, in uppercase and in lowercase.
        bits = rows.bit_xor(rows.shift_right(characters, 1), rows.shift_right(characters, 2))
        bases = rows.bit_and(bits, _BASE_MASKS)
        reversed_codes = rows.shift_right(rows.multiply(bases, _FIRST_BASE_LOWEST), 24)
        rows.store(tile.tetramer_offsets, step, rows.multiply(reversed_codes, ROW_LANES))
        rows.store(
            kmer_codes, step, rows.shift_right(rows.multiply(bases, _FIRST_BASE_HIGHEST), 24)
        )
    for step in range(0, step_count, ROW_LANES):
        codes = rows.load(kmer_codes, step)
        for later_step in range(step + 1, step + KMER_LENGTH // STEP_WINDOWS):
            # The mask drops what an earlier tile left past the end.
            tetramers = rows.bit_and(rows.load(kmer_codes, later_step), 0xFF)
            codes = rows.bit_or(rows.shift_left(codes, 8), tetramers)
        rows.store(kmer_codes, step, codes)


@helper
def fill_background_sums(
    length: int, order: int, background_terms: Int32Array, tile: DenseTile
) -> None:
    """Fill `prefix_sums` and `start_terms`, given `DenseTables.background_terms`."""
    table_size = len(background_terms) // STEP_WINDOWS
    offset_mask = table_size - ROW_LANES
    earlier_sum = rows.broadcast(0)
    for step in range(length // STEP_WINDOWS):
        codes = np.int64(tile.kmer_codes[unsigned(step)]) >> 2 * (
            KMER_LENGTH - STEP_WINDOWS - order
        )
        offsets = codes * ROW_LANES
        row = rows.load(background_terms, offsets & offset_mask)
        for table in range(1, STEP_WINDOWS):
            offset = (offsets >> 2 * table) & offset_mask
            row = rows.add(row, rows.load(background_terms, table * table_size + offset))
        sums = rows.add(row, earlier_sum)
        rows.store_first_half(tile.prefix_sums, STEP_WINDOWS * step + 1, sums)
        rows.store_second_half(tile.start_terms, STEP_WINDOWS * step, sums)
        earlier_sum = rows.add(earlier_sum, rows.broadcast_first_half_end(row))


@helper
def _invalidate_windows(terms: Int32Array, start: int, stop: int) -> None:
    for position in range(start, stop):
        terms[unsigned(position)] = INVALID_TERM


@helper
def fill_window_terms(
    length: int,
    section_count: int,
    run_count: int,
    width: int,
    transition_count: int,
    tile: DenseTile,
) -> None:
    """Fill `window_terms` for windows of `width` bases.

    A term includes -log B if `transition_count`, the width minus the order, is not negative.
    """
    terms = tile.window_terms
    if transition_count < 0:
        for position in range(0, length, ROW_LANES):
            rows.store(terms, position, SCORE_BIAS)
    else:
        for position in range(0, length, ROW_LANES):
            end_sums = rows.load(tile.prefix_sums, position + transition_count)
            rows.store(
                terms, position, rows.subtract(rows.load(tile.start_terms, position), end_sums)
            )
    previous_end = 0
    for run in range(run_count):
        end = tile.invalid_runs[unsigned(run), 1]
        start = tile.invalid_runs[unsigned(run), 0] - width + 1
        _invalidate_windows(terms, max(start, previous_end), end)
        previous_end = end
    for section in range(section_count):
        end = tile.sections[section, SECTION_OFFSET] + tile.sections[section, SECTION_WINDOW_COUNT]
        _invalidate_windows(terms, end, BATCH_WINDOWS * divide_rounding_up(end, BATCH_WINDOWS))
