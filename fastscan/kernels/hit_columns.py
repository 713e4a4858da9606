"""Expand the hit rows of a short sequence to columns, in a single call."""

from typing import Annotated, Any

import numba

from fastscan.kernels.hit_rows import (
    HIT_FIELD_COUNT,
    MOTIF_STRAND_INDEX,
    POSITION,
    PVALUE_INDEX,
    SCORE,
)
from fastscan.kernels.runtime.jit import (
    ByteBuffer,
    Float64Array,
    Float64Array2D,
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes,
    helper,
    kernel,
    unsigned,
)
from fastscan.kernels.site_text import write_site

type ByteArray = Annotated[Any, numba.types.ByteArray(numba.uint8, 1, "C")]

# The rows of `integers`. Without a region, it ends before `OFFSET_ROW`.
START_ROW = 0
END_ROW = 1
MOTIF_STRAND_ROW = 2
OFFSET_ROW = 3
DISTANCE_ROW = 4
REGION_STRAND_ROW = 5  # The strand plus 1.
INTEGER_ROW_COUNT = 6

_SPACE = ord(" ")


@helper
def _read_field(row_bytes: ByteBuffer, row: int, field: int) -> int:
    """Read a little-endian int32. Bytes are much cheaper to pass to a kernel than a new array."""
    offset = 4 * (row * HIT_FIELD_COUNT + field)
    value = 0
    for index in range(4):
        value |= row_bytes[unsigned(offset + index)] << (8 * index)
    return (value ^ (1 << 31)) - (1 << 31)


@helper
def _append_site(
    sites: ByteArray, length: int, sequence: ByteBuffer, start: int, signed_width: int
) -> int:
    """Write a site and a space to `sites[length:]`, and return the new length."""
    length = write_site(sites, length, sequence, start, signed_width)
    sites[unsigned(length)] = _SPACE
    return length + 1


@kernel
def write_sites(
    sequence: ReadOnlyBytes, starts: Int64Array, signed_widths: Int64Array, sites: ByteArray
) -> None:
    """Write each site and a space to `sites`.

    A width is negative on the minus strand. Requires that the sites consist of bases, and that
    `sites` can hold them.
    """
    length = 0
    for row in range(len(starts)):
        length = _append_site(sites, length, sequence, starts[row], signed_widths[row])


@kernel
def expand_hit_rows(
    row_bytes: ByteBuffer,
    sequence: ByteBuffer,
    region_start: int,
    region_anchor: int,
    region_strand: int,
    motif_widths: Int64Array,
    pvalues: Float64Array,
    score_unit: float,
    integers: Int64Array2D,
    floats: Float64Array2D,
    hit_count: int,
    sites: ByteArray,
    sites_length: int,
) -> tuple[int, int]:
    """Append the hits in `row_bytes` to columns, and return the new `hit_count` and `sites_length`.

    `floats` gets the rows score and p-value, and `sites` is filled as by `write_sites`. Without a
    region, the three `region_` arguments are 0.
    """
    row_count = len(row_bytes) // (4 * HIT_FIELD_COUNT)
    # In a loop of their own, the cache misses of these reads overlap.
    for row in range(row_count):
        floats[1, hit_count + row] = pvalues[_read_field(row_bytes, row, PVALUE_INDEX)]
    for row in range(row_count):
        position = _read_field(row_bytes, row, POSITION)
        motif_strand_index = _read_field(row_bytes, row, MOTIF_STRAND_INDEX)
        width = motif_widths[motif_strand_index >> 1]
        start = region_start + position
        integers[START_ROW, hit_count] = start
        integers[END_ROW, hit_count] = start + width
        integers[MOTIF_STRAND_ROW, hit_count] = motif_strand_index
        if len(integers) == INTEGER_ROW_COUNT:
            integers[OFFSET_ROW, hit_count] = position
            integers[REGION_STRAND_ROW, hit_count] = region_strand + 1
            # As in `HitBatch.distance`.
            upstream_distance = start - region_anchor
            if region_strand < 0:
                upstream_distance = 1 - upstream_distance - width
            integers[DISTANCE_ROW, hit_count] = upstream_distance + (width >> 1)
        floats[0, hit_count] = _read_field(row_bytes, row, SCORE) * score_unit
        signed_width = -width if motif_strand_index & 1 else width
        sites_length = _append_site(sites, sites_length, sequence, position, signed_width)
        hit_count += 1
    return hit_count, sites_length
