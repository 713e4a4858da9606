"""Find the GC bins of all windows of a tile.

A *track* has the bin of every window of a tile, by its center `start + width // 2`: one stream for
even widths and one for odd widths. Where few windows are candidates, each one's bin is computed
without a track.

Windows of several widths share a *mask*, with a bit for each bin that occurs at BIN_MASK_SPAN
consecutive centers. If there are more bins than bits, adjacent bins share a bit.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.encode import (
    GC_BIN_STREAM_START,
    INITIAL_DEFICITS,
    STREAM_SIZE,
    Tile,
)
from fastscan.kernels.gc_bins import (
    FLANK_LENGTH,
    GC_RADIUS,
    TABLE_ROW_LENGTH,
    GcContext,
    find_segment,
)
from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.arithmetic import add_if
from fastscan.kernels.runtime.jit import (
    Int64Array,
    ReadOnlyBytes,
    UInt8Array,
    helper,
    kernel,
    signed,
    unsigned,
)
from fastscan.kernels.runtime.pinning import make_pinning_intrinsics
from fastscan.kernels.runtime.simd import LANES

BIN_MASK_BITS = 8
BIN_MASK_SPAN = 7
# The offset in `Tile.gc_bin_masks` of the masks that each cover several such spans.
WIDE_BIN_MASKS = STREAM_SIZE
_SPANS_PER_WIDE_MASK = 5

_BIN_BITS = 4
_BIN_MASK = (1 << _BIN_BITS) - 1
# The class of a character is 0 if it is not a base, 1 for A and T, and 2 for G and C. A *key* has
# the class of the character after a context of even length, above the context's index in
# `GcContext.bin_table`.
_CLASS_COUNT = 3
_KEY_CLASS_SHIFT = 14
_CONTEXT_LENGTH = 2 * GC_RADIUS


class TrackTables(NamedTuple):
    """The tables that fill a track and its masks."""

    bin_pairs: UInt8Array  # By key: the bin of an odd width above that of an even width.
    bin_bits: UInt8Array  # TABLE_SIZE entries: the mask of each bin.


def make_bin_pairs(bin_table: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return `TrackTables.bin_pairs` for a `GcContext.bin_table`."""
    bins = bin_table.ravel()
    key_count = _CONTEXT_LENGTH * (TABLE_ROW_LENGTH + 1) + 1
    pairs = np.zeros((_CLASS_COUNT, 1 << _KEY_CLASS_SHIFT), np.uint8)
    for character_class, row in enumerate(pairs):
        odd_bins = bins[_get_increment(character_class) :]
        row[:key_count] = (odd_bins[:key_count] << _BIN_BITS) | bins[:key_count]
    return pairs.ravel()


class Segments(NamedTuple):
    """The fields of a `GcContext` that describe the records of the scanned sequence."""

    offsets: Int64Array
    flanks: ReadOnlyBytes


_pin_segments, unpin_segments, SEGMENTS_BYTES = make_pinning_intrinsics(Segments)


@kernel
def pin_segments(offsets: Int64Array, flanks: ReadOnlyBytes, memory: UInt8Array) -> None:
    """Write the `Segments` to `memory`, which must be SEGMENTS_BYTES aligned bytes."""
    _pin_segments(Segments(offsets, flanks), memory)


@helper
def _get_increment(character_class: int) -> int:
    """Return what a character adds to an index in the bin table: a row if it is a base."""
    return add_if(character_class, TABLE_ROW_LENGTH - 1, character_class > 0)


@helper
def _copy_characters(source: Any, start: int, count: int, target: UInt8Array, length: int) -> int:
    """Append `count` characters to `target[:length]`, or zeros if `source` is empty."""
    for offset in range(count):
        target[unsigned(length + offset)] = source[unsigned(start + offset)] if len(source) else 0
    return length + count


@helper
def _classify_characters(characters: UInt8Array, length: int, case_mask: int) -> None:
    """Replace at least `length` characters with their classes."""
    for index in range(0, length, LANES):
        uppercase = simd.bit_and(simd.load(characters, index), case_mask)
        is_gc = simd.compare_equal(simd.bit_or(uppercase, ord("C") ^ ord("G")), ord("G"))
        is_t_or_u = simd.compare_equal(simd.bit_or(uppercase, ord("T") ^ ord("U")), ord("U"))
        is_at = simd.bit_or(simd.compare_equal(uppercase, ord("A")), is_t_or_u)
        simd.store(characters, index, simd.bit_or(simd.bit_and(is_at, 1), simd.bit_and(is_gc, 2)))


@helper
def _fill_segment_pairs(
    context: GcContext, segment: int, start: int, stop: int, bin_pairs: UInt8Array, tile: Tile
) -> None:
    """Write the pairs of bins of the segment's centers in the tile at [`start`, `stop`)."""
    offsets = context.segment_offsets
    segment_start = offsets[segment]
    segment_stop = offsets[segment + 1] - 1 if segment + 1 < len(offsets) else len(context.sequence)
    first_center = max(start, segment_start)
    center_count = min(stop, segment_stop) - first_center
    if center_count <= 0:
        return

    inner_start = max(first_center - GC_RADIUS, segment_start)
    inner_stop = min(first_center + center_count + GC_RADIUS, segment_stop)
    left_overhang = inner_start - (first_center - GC_RADIUS)
    right_overhang = first_center + center_count + GC_RADIUS - inner_stop
    right_flank_start = (2 * segment + 1) * FLANK_LENGTH
    classes = tile.streams[INITIAL_DEFICITS:]  # No filter has written them yet.
    length = _copy_characters(
        context.flanks, right_flank_start - left_overhang, left_overhang, classes, 0
    )
    length = _copy_characters(
        context.sequence, inner_start, inner_stop - inner_start, classes, length
    )
    length = _copy_characters(context.flanks, right_flank_start, right_overhang, classes, length)
    _classify_characters(classes, length, context.case_mask)

    # LLVM vectorizes all loops but the last.
    key = signed(classes[_CONTEXT_LENGTH]) << _KEY_CLASS_SHIFT
    for index in range(_CONTEXT_LENGTH):
        key += _get_increment(signed(classes[index]))
    key_changes = tile.key_changes
    for index in range(center_count):
        added_class = signed(classes[unsigned(index + _CONTEXT_LENGTH)])
        class_change = classes[unsigned(index + _CONTEXT_LENGTH + 1)] - added_class
        index_change = _get_increment(added_class) - _get_increment(signed(classes[index]))
        key_changes[index] = (class_change << _KEY_CLASS_SHIFT) + index_change
    pairs = tile.lookup_codes[GC_BIN_STREAM_START + first_center - start :]
    for index in range(center_count):
        pairs[index] = bin_pairs[np.uint16(key)]
        key += key_changes[index]


@helper
def _unite_masks(masks: UInt8Array, length: int, count: int, distance: int, target: int) -> None:
    """Write the unions of `count` masks that are `distance` apart to `masks[target:]`."""
    for center in range(0, length, LANES):
        union = simd.load(masks, center)
        for index in range(1, count):
            union = simd.bit_or(union, simd.load(masks, center + index * distance))
        simd.store(masks, target + center, union)


@helper
def fill_gc_streams(
    context: GcContext, start: int, stream_length: int, tables: TrackTables, tile: Tile
) -> None:
    """Fill the track and the masks of the tile at `start`."""
    stop = start + stream_length
    offsets = context.segment_offsets
    segment = find_segment(offsets, start)
    while segment < len(offsets) and offsets[segment] < stop:
        _fill_segment_pairs(context, segment, start, stop, tables.bin_pairs, tile)
        segment += 1

    masks = tile.gc_bin_masks
    for center in range(0, stream_length, LANES):
        pairs = simd.load(tile.lookup_codes, GC_BIN_STREAM_START + center)
        even_bins = simd.bit_and(pairs, _BIN_MASK)
        odd_bins = simd.shift_right(pairs, _BIN_BITS)
        simd.store(tile.lookup_codes, GC_BIN_STREAM_START + center, even_bins)
        simd.store(tile.lookup_codes, GC_BIN_STREAM_START + STREAM_SIZE + center, odd_bins)
        even_bits = simd.look_up(tables.bin_bits, 0, even_bins)
        odd_bits = simd.look_up(tables.bin_bits, 0, odd_bins)
        simd.store(masks, center, simd.bit_or(even_bits, odd_bits))
    _unite_masks(masks, stream_length, BIN_MASK_SPAN, 1, 0)
    _unite_masks(masks, stream_length, _SPANS_PER_WIDE_MASK, BIN_MASK_SPAN, WIDE_BIN_MASKS)
