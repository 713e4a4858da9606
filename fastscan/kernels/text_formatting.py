"""Write columns of numbers, strings and binding sites as lines of text."""

from typing import NamedTuple

import numpy as np

from fastscan.kernels.hit_rows import MOTIF_STRAND_INDEX, POSITION, SCORE
from fastscan.kernels.number_formatting import (
    try_write_fixed,
    try_write_scientific,
    write_float,
    write_integer,
    write_unsigned,
)
from fastscan.kernels.runtime.jit import (
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes,
    UInt8Array,
    helper,
    kernel,
    unsigned,
)
from fastscan.kernels.site_text import VECTOR_SIZE, copy_vector, try_write_site, write_site

# Text is copied in entire words and vectors, which reach up to this many bytes past its end.
PADDING = 64

# A line is a series of fields. These are the columns of the table that describes them.
FIELD_KIND = 0
FIELD_CELL = 1  # The index of the cell that holds the value. A float is held as its bits.
FIELD_PARAMETER = 2  # Depends on the kind.
FIELD_DELIMITER = 3  # The byte that follows the field, or `NO_DELIMITER`.
NO_DELIMITER = 0

# The kinds of field.
INTEGER = 0
FIXED = 1  # The parameter is the number of decimals.
SCIENTIFIC = 2  # The parameter is the number of decimals.
STRING = 3  # The value plus the parameter is an index into the strings.
# The value is an index into the sequence. The parameter is the cell that holds the site's width,
# which is negated on the minus strand.
SITE = 4

# The cells hold the values of the current line. The first are derived from the line's hit, if
# there is one. The others are copied from the columns.
SEGMENT_INDEX_CELL = 0
START_CELL = 1
ONE_BASED_START_CELL = 2
END_CELL = 3
MOTIF_STRAND_INDEX_CELL = 4
SCORE_CELL = 5
SIGNED_WIDTH_CELL = 6
FIRST_COLUMN_CELL = 7

_MOTIF_FIELD = 3  # In `make_hit_line_fields`.


class PackedStrings(NamedTuple):
    """String `i` is `data[offsets[i]:offsets[i + 1]]`."""

    data: UInt8Array
    offsets: Int64Array


class HitRows(NamedTuple):
    """The hits from which the first cells are derived. `rows` is empty for other tables."""

    rows: Int32Array2D  # As `kernels.hit_rows` defines them, sorted by position.
    segment_offsets: Int64Array  # The start of each segment, then a position beyond every hit.
    coordinate_shifts: Int64Array  # By segment: a coordinate minus its position in the chunk.
    motif_widths: Int64Array
    score_unit: float  # The value of one fixed-point score step.


def make_hit_line_fields(delimiter: int, segment_count: int) -> list[list[int]]:
    """Return the field table of the most common line: a hit with only the default columns."""
    return [
        [STRING, SEGMENT_INDEX_CELL, 0, delimiter],
        [INTEGER, START_CELL, 0, delimiter],
        [INTEGER, END_CELL, 0, delimiter],
        [STRING, MOTIF_STRAND_INDEX_CELL, segment_count, delimiter],
        [FIXED, SCORE_CELL, 3, delimiter],
        [SCIENTIFIC, FIRST_COLUMN_CELL, 3, delimiter],
        [SITE, FIRST_COLUMN_CELL + 1, SIGNED_WIDTH_CELL, ord("\n")],
    ]


@helper
def _write_byte(output: UInt8Array, offset: int, byte: int) -> int:
    output[unsigned(offset)] = byte
    return offset + 1


@helper
def _write_string(output: UInt8Array, offset: int, strings: PackedStrings, index: int) -> int:
    """Copy string `index` by entire vectors, and return the offset after it."""
    start = strings.offsets[unsigned(index)]
    length = strings.offsets[unsigned(index + 1)] - start
    copy_vector(output, offset, strings.data, start)
    copied_count = VECTOR_SIZE
    while copied_count < length:
        copy_vector(output, offset + copied_count, strings.data, start + copied_count)
        copied_count += VECTOR_SIZE
    return offset + length


@helper
def _fill_hit_cells(cells: Int64Array, hits: HitRows, row: int, segment: int) -> int:
    """Derive the first cells from hit `row`, and return its segment: `segment` or a later one."""
    position = hits.rows[row, POSITION]
    motif_strand_index = hits.rows[row, MOTIF_STRAND_INDEX]
    while position >= hits.segment_offsets[unsigned(segment + 1)]:
        segment += 1
    start = position + hits.coordinate_shifts[unsigned(segment)]
    width = hits.motif_widths[unsigned(motif_strand_index >> 1)]
    strand_sign = 1 - 2 * (motif_strand_index & 1)
    cells[SEGMENT_INDEX_CELL] = segment
    cells[START_CELL] = start
    cells[ONE_BASED_START_CELL] = start + 1
    cells[END_CELL] = start + width
    cells[MOTIF_STRAND_INDEX_CELL] = motif_strand_index
    cells[SCORE_CELL] = np.float64(hits.rows[row, SCORE] * hits.score_unit).view(np.int64)
    cells[SIGNED_WIDTH_CELL] = strand_sign * width
    return segment


@helper
def _write_hit_lines(
    fields: Int64Array2D,
    columns: Int64Array2D,
    hits: HitRows,
    strings: PackedStrings,
    sequence: ReadOnlyBytes,
    output: UInt8Array,
    offset: int,
    row: int,
    segment: int,
) -> tuple[int, int]:
    """Write the lines of `make_hit_line_fields` from `row` on, and return the next offset and row.

    Stops at the end of `segment`, or at a value without a fast path. The fixed order of the fields
    makes this loop about twice as fast as the one over `fields`.
    """
    delimiter = fields[0, FIELD_DELIMITER]
    first_motif_string = fields[_MOTIF_FIELD, FIELD_PARAMETER]
    segment_end = hits.segment_offsets[segment + 1]
    shift = hits.coordinate_shifts[segment]
    while row < len(hits.rows):
        hit = hits.rows[unsigned(row)]
        if hit[POSITION] >= segment_end:
            break
        start = hit[POSITION] + shift
        motif_strand_index = hit[MOTIF_STRAND_INDEX]
        width = hits.motif_widths[unsigned(motif_strand_index >> 1)]
        score = hit[SCORE] * hits.score_unit
        pvalue = np.int64(columns[0, unsigned(row)]).view(np.float64)
        site_start = columns[1, unsigned(row)]
        end = _write_string(output, offset, strings, segment)
        end = write_integer(output, _write_byte(output, end, delimiter), start)
        end = write_integer(output, _write_byte(output, end, delimiter), start + width)
        end = _write_byte(output, end, delimiter)
        end = _write_string(output, end, strings, first_motif_string + motif_strand_index)
        end = try_write_fixed(output, _write_byte(output, end, delimiter), score)
        if end < 0:
            break
        end = try_write_scientific(output, _write_byte(output, end, delimiter), pvalue)
        if end < 0:
            break
        end = _write_byte(output, end, delimiter)
        signed_width = width * (1 - 2 * (motif_strand_index & 1))
        end = try_write_site(output, end, sequence, site_start, signed_width)
        if end < 0:
            break
        offset = _write_byte(output, end, ord("\n"))
        row += 1
    return offset, row


@kernel
def format_rows(
    fields: Int64Array2D,
    is_hit_line: bool,
    columns: Int64Array2D,
    hits: HitRows,
    cells: Int64Array,
    strings: PackedStrings,
    sequence: ReadOnlyBytes,
    output: UInt8Array,
) -> int:
    """Write the `fields` of every row into `output`, and return the length of the text.

    `columns` has the shape (column count, row count). `cells` is scratch space. `is_hit_line` may
    be true if `fields` are those of `make_hit_line_fields`.

    Requires `FIRST_COLUMN_CELL + len(columns)` cells, no hits or one for each row, sites that lie
    within `sequence`, and `PADDING` bytes after both the last string and the text.
    """
    offset = 0
    segment = 0
    row = 0
    while row < columns.shape[1]:
        if len(hits.rows):
            segment = _fill_hit_cells(cells, hits, row, segment)
        for column in range(len(columns)):
            cells[FIRST_COLUMN_CELL + column] = columns[column, row]
        for field in range(len(fields)):
            kind = fields[field, FIELD_KIND]
            parameter = fields[field, FIELD_PARAMETER]
            delimiter = fields[field, FIELD_DELIMITER]
            value = cells[unsigned(fields[field, FIELD_CELL])]
            if kind == STRING:
                offset = _write_string(output, offset, strings, parameter + value)
            elif kind == INTEGER:
                offset = write_integer(output, offset, value)
            elif kind == SITE:
                offset = write_site(output, offset, sequence, value, cells[unsigned(parameter)])
            else:
                number = np.int64(value).view(np.float64)
                offset = write_float(output, offset, number, parameter, kind == SCIENTIFIC)
            output[unsigned(offset)] = delimiter
            if delimiter != NO_DELIMITER:
                offset += 1
        row += 1
        if is_hit_line:
            offset, row = _write_hit_lines(
                fields, columns, hits, strings, sequence, output, offset, row, segment
            )
    return offset


@kernel
def format_count_rows(
    counts: Int32Array2D,
    label_data: ReadOnlyBytes,
    label_offsets: Int64Array,
    delimiter: int,
    output: UInt8Array,
) -> int:
    """Write each row of `counts` after its label, and return the length of the text.

    Most counts have one digit, which this loop writes much faster than `format_rows`.
    A negative count is written as "nan". Requires `PADDING` bytes in `output` after the text.
    """
    offset = 0
    for row in range(len(counts)):
        for index in range(label_offsets[row], label_offsets[row + 1]):
            output[unsigned(offset)] = label_data[unsigned(index)]
            offset += 1
        for count in counts[row]:
            output[unsigned(offset)] = delimiter
            if 0 <= count < 10:
                output[unsigned(offset + 1)] = ord("0") + count
                offset += 2
            elif count < 0:
                output[unsigned(offset + 1)] = ord("n")
                output[unsigned(offset + 2)] = ord("a")
                output[unsigned(offset + 3)] = ord("n")
                offset += 4
            else:
                offset = write_unsigned(output, offset + 1, unsigned(count), 1)
        output[unsigned(offset)] = ord("\n")
        offset += 1
    return offset
