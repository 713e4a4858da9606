"""Count hits by segment and motif."""

from fastscan.kernels.hit_rows import MOTIF_STRAND_INDEX, POSITION
from fastscan.kernels.runtime.jit import Int32Array2D, Int64Array, kernel, unsigned


@kernel
def count_segment_hits(
    rows: Int32Array2D, row: int, next_offsets: Int64Array, counts: Int32Array2D
) -> int:
    """Add the hits from `row` on to the rows of `counts`, and return the first that is left.

    Segment `i` ends before the position `next_offsets[i]`. A segment beyond those has no end.
    """
    for segment in range(len(counts)):
        end = next_offsets[segment] if segment < len(next_offsets) else 1 << 62
        while row < len(rows) and rows[unsigned(row), POSITION] < end:
            counts[segment, unsigned(rows[unsigned(row), MOTIF_STRAND_INDEX] >> 1)] += 1
            row += 1
    return row
