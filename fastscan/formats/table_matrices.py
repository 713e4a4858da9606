"""Matrices that are one table with a header, as pandas, polars, R and NumPy write or hold them."""

import re

from fastscan.errors import InputError
from fastscan.formats.blocks import TextBlock, resembles_row
from fastscan.formats.layouts import orient_unlabeled_block
from fastscan.formats.matrix_rows import split_fields
from fastscan.formats.misread_checks import check_no_ambiguous_gap, check_no_index_position
from fastscan.formats.parsed_matrix import ParsedMatrix
from fastscan.formats.source import MotifSource, SourceLine, is_number
from fastscan.models.matrix_tables import convert_table, find_base_columns, is_matrix_header
from fastscan.sequences.numbered_rows import NUMBERED_ROW
from fastscan.sequences.tables import DelimitedTable, parse_table

_PLAIN_ROW = re.compile(r"(?:[\d.e-]++[\t ,;]++){3,}+[\d.e-]++")  # The commonest form of a row.
_MIN_NUMBERS_PER_ROW = 4
_MAX_HEADER_LENGTH = 10_000


def parse_table_matrices(source: MotifSource, lines: list[SourceLine]) -> list[ParsedMatrix] | None:
    """Parse a file that is a header followed by rows only, or return None for any other file."""
    (header_number, header_text), *row_lines = lines
    if len(header_text) > _MAX_HEADER_LENGTH or not row_lines:
        return None
    if not all(_is_table_row(text) for _, text in row_lines):
        return None
    has_numeric_header = _is_numeric_header(header_text, row_lines)
    first_fields = split_fields(header_text.replace(",", " "))
    first_row_fields = split_fields(row_lines[0][1].replace(",", " "))
    if len(first_row_fields) > len(first_fields) + 1:
        return None  # It is a title.

    def is_header(fields: list[str]) -> bool:
        return is_matrix_header(fields) or (has_numeric_header and all(map(is_number, fields)))

    # The lines are unstripped, because a leading tab is the name of an index column. Comments
    # that give the order of the bases are left to the reader of blocks.
    raw_lines = [(line_number, source.lines[line_number - 1]) for line_number, _ in lines]
    table = parse_table(source.path, raw_lines, is_header, has_numbered_rows=True)
    if table.header is None:
        return None
    matrices = convert_matrix_table(source, table)
    for matrix in matrices:
        matrix.line_number = header_number
    if table.header and not find_base_columns(table.header) and matrices[0].error is None:
        check_no_ambiguous_gap(source, matrices[0])
        if not table.has_index and not any(text[0] in '"ACGTUacgtu' for _, text in row_lines):
            check_no_index_position(source, matrices[0])
    return matrices


def _is_table_row(text: str) -> bool:
    if _PLAIN_ROW.fullmatch(text):
        return True
    if text.lstrip('"').startswith("#") and not NUMBERED_ROW.match(text):  # Such as #DIV/0!
        return False
    fields = split_fields(text.replace(",", " "))
    if len(fields) == 2 and is_number(fields[1]):  # One position, in a column.
        return fields[0] in "ACGTUacgtu0123456789"
    if is_matrix_header(fields) and not is_number(fields[-1]):
        return False
    return resembles_row(fields) or sum(map(is_number, fields)) >= _MIN_NUMBERS_PER_ROW


def _is_numeric_header(text: str, row_lines: list[SourceLine]) -> bool:
    """Return whether `text` is pandas' column numbers, from 0, and cannot be a row."""
    fields = split_fields(text)
    if sorted(fields) != sorted(map(str, range(len(fields)))):
        return False
    if len(fields) != 4:
        return len(row_lines) == 4 or len(fields) == 16
    # Among integers, or as the first of four rows, it may be counts.
    return len(row_lines) != 3 and all("." in text for _, text in row_lines)


def convert_matrix_table(source: MotifSource, table: DelimitedTable) -> list[ParsedMatrix]:
    """Return the matrices of `table`, with one row per position."""
    matrices = []
    for table_matrix in convert_table(table):
        matrix = ParsedMatrix(table_matrix.id or source.default_id)
        matrices.append(matrix)
        block = TextBlock(
            rows=table_matrix.rows,
            row_line_numbers=table_matrix.row_numbers if source.lines else [],
            layout=table_matrix.layout,
        )
        try:
            orient_unlabeled_block(source, block, matrix, source.options.layout)
        except InputError as error:
            matrix.reject(error)
    return matrices
