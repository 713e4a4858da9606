"""Reduce the hits on pairs of haplotypes to the best hit of each allele and motif.

Segments `2 * i` and `2 * i + 1` are the haplotypes of edit `i`. A *cell* is
`2 * (edit_index * motif_count + motif_index)`, plus 1 on the alternative haplotype.
"""

from fastscan.kernels.best_keys import NO_KEY, pack_key
from fastscan.kernels.hit_rows import MOTIF_STRAND_INDEX, POSITION, SCORE
from fastscan.kernels.runtime.jit import (
    Float64Array,
    Float64Array2D,
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    kernel,
    unsigned,
)

# The rows of the output of `select_span_hits`.
CELL, KEY, HIT_ROW, SPAN_HIT_FIELD_COUNT = range(4)
# The rows of the output of `merge_cells`. The key of the alternative haplotype follows `REF_KEY`.
EDIT_INDEX, MOTIF_INDEX, REF_KEY, ALT_KEY, PAIR_FIELD_COUNT = range(5)


@kernel
def select_span_hits(
    rows: Int32Array2D,
    span_starts: Int64Array,
    span_ends: Int64Array,
    motif_widths: Int64Array,
    last_columns: Int64Array,
    output: Int64Array2D,
) -> int:
    """Write a column of `output` for each cell's best hit that overlaps its span.

    Returns the number of columns. Requires one span for each segment, hits sorted by position, a
    column for each hit, and `last_columns` of -1 for each motif.
    """
    count = 0
    segment = 0
    for row in range(len(rows)):
        position = rows[row, POSITION]
        # A hit after a span belongs to the next, which it cannot reach across the separator.
        while position >= span_ends[unsigned(segment)]:
            segment += 1
            if segment == len(span_ends):
                return count
        motif_index = rows[row, MOTIF_STRAND_INDEX] >> 1
        if position + motif_widths[unsigned(motif_index)] <= span_starts[unsigned(segment)]:
            continue
        key = pack_key(rows[row, SCORE], 2 * position + (rows[row, MOTIF_STRAND_INDEX] & 1))
        cell = 2 * ((segment >> 1) * len(motif_widths) + motif_index) + (segment & 1)
        column = last_columns[unsigned(motif_index)]
        if column < 0 or output[CELL, unsigned(column)] != cell:
            column = count
            count += 1
            last_columns[unsigned(motif_index)] = column
        elif key < output[KEY, unsigned(column)]:
            continue
        output[CELL, unsigned(column)] = cell
        output[KEY, unsigned(column)] = key
        output[HIT_ROW, unsigned(column)] = row
    return count


@kernel
def merge_cells(
    order: Int64Array,
    cells: Int64Array,
    keys: Int64Array,
    pvalues: Float64Array,
    motif_count: int,
    pairs: Int64Array2D,
    pair_pvalues: Float64Array2D,
) -> int:
    """Write a column for each edit and motif that has a hit, and return their number.

    `order` sorts the hits by cell. A haplotype without a hit gets `NO_KEY`, and no p-value.
    """
    column = -1
    previous_pair = -1
    for hit in order:
        pair = cells[unsigned(hit)] >> 1
        if pair != previous_pair:
            previous_pair = pair
            column += 1
            pairs[EDIT_INDEX, column], pairs[MOTIF_INDEX, column] = divmod(pair, motif_count)
            pairs[REF_KEY, column] = NO_KEY
            pairs[ALT_KEY, column] = NO_KEY
        allele = cells[unsigned(hit)] & 1
        if keys[unsigned(hit)] > pairs[REF_KEY + allele, column]:
            pairs[REF_KEY + allele, column] = keys[unsigned(hit)]
            pair_pvalues[allele, column] = pvalues[unsigned(hit)]
    return column + 1
