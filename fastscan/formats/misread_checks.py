"""Reject text matrices that parse, but probably as a different motif than their author meant."""

import itertools
import math
import re

from fastscan.formats.blocks import TextBlock, is_index_sequence
from fastscan.formats.matrix_rows import split_fields
from fastscan.formats.parsed_matrix import ParsedMatrix
from fastscan.formats.source import MotifSource, SourceLine, is_number

_MIN_MOTIF_ROWS = 4  # A shorter run of rows between blank lines cannot be a separate motif.
_TOTAL_TOLERANCE = 0.02
_MAX_NUMBER_LENGTH = 24
_DECIMAL = re.compile(r"(?<![\w.])-?\d*+\.\d++")
_GROUPED_INTEGER = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def check_no_ambiguous_gap(source: MotifSource, matrix: ParsedMatrix) -> None:
    """Reject an untitled `matrix` with two runs of rows that could each be a motif."""
    # In a run of consecutive lines, the line number minus the row index is constant.
    runs = itertools.groupby(enumerate(matrix.row_line_numbers), lambda pair: pair[1] - pair[0])
    long_run_ends = []
    for _, run in runs:
        line_numbers = [line_number for _, line_number in run]
        if len(line_numbers) >= _MIN_MOTIF_ROWS:
            long_run_ends.append(line_numbers[-1])
    if len(long_run_ends) > 1:
        raise source.make_error(
            "a blank or comment line may or may not start a new motif: "
            "remove it, or put a >name line above each motif",
            long_run_ends[0] + 1,
            matrix.id,
        )


def check_no_index_position(source: MotifSource, matrix: ParsedMatrix) -> None:
    """Reject a first position that may be a data frame's numbering of its columns or rows."""
    first_row, *other_rows = matrix.rows
    is_shuffled_header = matrix.row_line_numbers and sorted(first_row) == list(
        range(len(first_row))
    )
    if other_rows and (is_shuffled_header or is_index_sequence(first_row)):
        raise matrix.make_error(
            source,
            f"position 1 contains {first_row[0]:g}, {first_row[1]:g}, ..., which looks like a "
            "numbering: remove it, name the bases, or put a >name line above the matrix",
            row_index=0,
        )


def check_no_unknown_header(source: MotifSource, block: TextBlock, matrix: ParsedMatrix) -> None:
    """Reject unlabeled rows below a title that has a field for each of their columns."""
    if not block.titles or block.titles[-1][0] == ">" or ":" in block.titles[-1]:
        return
    fields = split_fields(block.titles[-1])
    has_column_names = len(fields) >= 4 or (len(fields) == 3 and max(map(len, fields)) == 1)
    if has_column_names and len(block.rows[0]) - len(fields) in (0, 1):
        raise matrix.make_error(
            source,
            f"{block.titles[-1][:40]!r} looks like a header: name the columns A, C, G and T, "
            "or start the line with > if it is a title",
        )


def check_no_joined_row(source: MotifSource, block: TextBlock, matrix: ParsedMatrix) -> None:
    """Reject a title that ends with a row, because the line ending between them was lost."""
    fields = block.titles[0].rsplit(None, 4)[-4:]
    if len(fields) < 4 or not matrix.row_line_numbers or not all(map(is_number, fields[1:])):
        return
    # The title's last field and the row's first number have no separator.
    joined_field = fields[0][-_MAX_NUMBER_LENGTH:]
    known_total = sum(map(float, fields[1:]))
    for start in range(len(joined_field)):
        if known_total and is_number(joined_field[start:]):
            total = float(joined_field[start:]) + known_total
            if math.isclose(total, sum(matrix.rows[0]), rel_tol=_TOTAL_TOLERANCE):
                raise matrix.make_error(
                    source, "the title ends with a row of the matrix: is a line ending missing?"
                )


def check_no_thousands_separator(
    source: MotifSource, lines: list[SourceLine], matrices: list[ParsedMatrix]
) -> None:
    """Reject a file of integers, and of decimals that could all be thousands, such as 1.197."""
    if source.options.value_type is not None or matrices[0].declared_type is not None:
        return
    decimals = []
    for line_number, text in lines:
        if "." in text and text[0] != ">":
            for decimal in _DECIMAL.findall(text):
                if not _GROUPED_INTEGER.fullmatch(decimal):
                    return
                decimals.append((line_number, decimal))
    values = (value for matrix in matrices for row in matrix.rows for value in row)
    if decimals and sum(value > 0 for value in values) > len(decimals):
        line_number, decimal = decimals[0]
        raise source.make_error(
            f"{decimal} may have a thousands separator, as all other decimals may: "
            "remove it, or pass `values='counts'` if it is a decimal point",
            line_number,
        )
