"""Find the GC bin of a window from the bases around its center.

A window's *context* is the `GC_RADIUS` bases on each side of its center, within its record, plus
the central base of an odd width. It is therefore the same on both strands.
"""

from typing import NamedTuple

from fastscan.kernels.alphabet import VECTOR_BYTES, make_matcher, match_bases
from fastscan.kernels.runtime.jit import (
    Int64Array,
    ReadOnlyBytes,
    ReadOnlyBytes2D,
    UInt8Array,
    helper,
    kernel,
    unsigned,
)
from fastscan.kernels.runtime.simd import count_set_bits, find_lowest_set_bit

GC_RADIUS = 50
FLANK_LENGTH = VECTOR_BYTES
TABLE_ROW_LENGTH = 128  # Of `GcContext.bin_table`.

_SEPARATOR = ord("\n")
_A, _C, _G, _T, _U = b"ACGTU"
_ALL_BITS = 0xFF

_match_gc = make_matcher(b"CG")
_match_separator = make_matcher(b"\n")


class GcContext(NamedTuple):
    """What determines the GC bins of the windows of one chunk.

    Attributes
    ----------
    sequence, segment_offsets
        Those of the chunk.
    flanks
        The chunk's flanks, flattened, or an empty array if it has none.
    case_mask
        `ANY_CASE`, or `UPPERCASE_ONLY` to treat lowercase bases as N.
    bin_table
        The bin for each number of bases in a context (rows) and of G and C among them (columns).
    """

    sequence: ReadOnlyBytes
    segment_offsets: Int64Array
    flanks: ReadOnlyBytes
    case_mask: int
    bin_table: ReadOnlyBytes2D


@helper
def _classify_characters(
    sequence: ReadOnlyBytes, start: int, length: int, case_mask: int
) -> tuple[int, int, int]:
    """Return bit masks of the bases, the G and C, and the separators among `length` characters.

    Positions outside `sequence` count as separators. Requires `length < 63`.
    """
    length_mask = (1 << length) - 1
    if start >= 0 and start + VECTOR_BYTES <= len(sequence):
        return (
            match_bases(sequence, start, case_mask) & length_mask,
            _match_gc(sequence, start, case_mask) & length_mask,
            _match_separator(sequence, start, _ALL_BITS) & length_mask,
        )
    base_bits = gc_bits = separator_bits = 0
    for offset in range(length):
        index = start + offset
        if index < 0 or index >= len(sequence) or sequence[unsigned(index)] == _SEPARATOR:
            separator_bits |= 1 << offset
            continue
        character = sequence[unsigned(index)] & case_mask
        is_gc = (character == _C) | (character == _G)
        is_base = is_gc | (character == _A) | (character == _T) | (character == _U)
        gc_bits |= int(is_gc) << offset
        base_bits |= int(is_base) << offset
    return base_bits, gc_bits, separator_bits


@helper
def find_segment(segment_offsets: Int64Array, position: int) -> int:
    """Return the index of the last segment that starts at or before `position`."""
    segment = 0
    remaining_count = len(segment_offsets)
    while remaining_count > 1:
        step = remaining_count >> 1
        segment += step if segment_offsets[unsigned(segment + step)] <= position else 0
        remaining_count -= step
    return segment


@helper
def count_context_bases(context: GcContext, start: int, width: int, radius: int) -> tuple[int, int]:
    """Count the bases, and the G and C, within `radius` of a window's center.

    Requires that the window lies within one segment, and that `radius` is at most `GC_RADIUS`.
    """
    case_mask = context.case_mask
    center = start + (width >> 1)
    right_length = radius + (width & 1)
    left_bases, left_gc, left_separators = _classify_characters(
        context.sequence, center - radius, radius, case_mask
    )
    right_bases, right_gc, right_separators = _classify_characters(
        context.sequence, center, right_length, case_mask
    )

    # The overhangs are the parts of the context that lie beyond the segment's ends.
    left_overhang = 0
    while left_separators:
        left_overhang = find_lowest_set_bit(left_separators) + 1
        left_separators &= left_separators - 1
    inner_length = find_lowest_set_bit(right_separators | 1 << right_length)
    right_overhang = right_length - inner_length
    inner_mask = (1 << inner_length) - 1
    base_count = count_set_bits(left_bases >> left_overhang)
    base_count += count_set_bits(right_bases & inner_mask)
    gc_count = count_set_bits(left_gc >> left_overhang) + count_set_bits(right_gc & inner_mask)

    if len(context.flanks) and (left_overhang or right_overhang):
        segment = find_segment(context.segment_offsets, start)
        right_flank_start = (2 * segment + 1) * FLANK_LENGTH
        left_bases, left_gc, _ = _classify_characters(
            context.flanks, right_flank_start - left_overhang, left_overhang, case_mask
        )
        right_bases, right_gc, _ = _classify_characters(
            context.flanks, right_flank_start, right_overhang, case_mask
        )
        base_count += count_set_bits(left_bases) + count_set_bits(right_bases)
        gc_count += count_set_bits(left_gc) + count_set_bits(right_gc)
    return base_count, gc_count


@helper
def get_window_bin(context: GcContext, start: int, width: int) -> int:
    """Return the GC bin of a window. Requires that it lies within one segment."""
    base_count, gc_count = count_context_bases(context, start, width, GC_RADIUS)
    return int(context.bin_table[unsigned(base_count), unsigned(gc_count)])


@kernel
def write_window_bins(
    context: GcContext, starts: Int64Array, widths: Int64Array, bins: UInt8Array
) -> None:
    """Write the GC bin of each window to `bins`. Requires three arrays of one length."""
    for index in range(len(starts)):
        bins[index] = get_window_bin(context, starts[index], widths[index])
