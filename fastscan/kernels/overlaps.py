"""Select the best of overlapping hits."""

from fastscan.kernels.hit_rows import MOTIF_STRAND_INDEX, POSITION, SCORE
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int32Array2D,
    Int64Array,
    UInt8Array,
    kernel,
    unsigned,
)

NO_ROW = -1


@kernel
def mark_local_maxima(
    rows: Int32Array2D,
    widths: Int64Array,
    last_rows: Int32Array,
    previous_rows: Int32Array,
    is_kept: UInt8Array,
) -> None:
    """Set `is_kept` for the hits that overlap no better hit of their motif, on either strand.

    Of two hits with equal scores, a plus-strand hit is better than a minus-strand hit. On one
    strand, the hit nearer its 5' end is better, so a reverse complement gives the mirrored choice.

    Requires `rows` in the order of a scan, an element of `previous_rows` and `is_kept` for each
    row, and `NO_ROW` in `last_rows` for each motif. `previous_rows` links each motif's rows.
    """
    for row in range(len(rows)):
        motif = unsigned(rows[row, MOTIF_STRAND_INDEX] >> 1)
        score = rows[row, SCORE]
        min_position = rows[row, POSITION] - widths[motif] + 1
        other_row = last_rows[motif]
        previous_rows[row] = other_row
        last_rows[motif] = row
        is_kept[row] = True
        while other_row != NO_ROW and rows[unsigned(other_row), POSITION] >= min_position:
            other_score = rows[unsigned(other_row), SCORE]
            is_other_plus = rows[unsigned(other_row), MOTIF_STRAND_INDEX] & 1 == 0
            if other_score > score or (other_score == score and is_other_plus):
                is_kept[row] = False
            else:
                is_kept[unsigned(other_row)] = False
            other_row = previous_rows[unsigned(other_row)]
