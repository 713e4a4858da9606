"""The one reader of tables with named columns: delimited text, and pandas or polars data frames.

It finds the header and the delimiter, and yields rows of text. The caller describes the headers
that it understands, usually as a list of `column_names.TableDialect`, and interprets
the fields.
"""

import functools
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastscan.errors import InputError, warn
from fastscan.io.input import get_input_name, read_lines
from fastscan.sequences.column_names import INDEX_COLUMN_NAMES
from fastscan.sequences.delimited import (
    DELIMITERS,
    Delimiter,
    NumberedLines,
    detect_delimiter,
    select_data_lines,
    split_row,
)
from fastscan.sequences.numbered_rows import NUMBERED_ROW, NumberedRowFilter

type NumberedRows = Iterator[tuple[int, list[str]]]
type ColumnBatch = tuple[Sequence[int], dict[str, Sequence[str]]]
type RowSplitter = Callable[[str], list[str]]
type RowPredicate = Callable[[list[str], list[str]], bool]
type HeaderPredicate = Callable[[list[str]], bool]

DATA_FRAME_NAME = "the data frame"

_BATCH_ROW_COUNT = 512
_MAX_TITLE_LINE_COUNT = 3


@dataclass(frozen=True, eq=False)
class DelimitedTable:
    """A table whose header has been read. Only one of `rows` and `lines` can be consumed, once.

    Attributes
    ----------
    name
        The input's name in messages.
    header
        The column names, or None. An index column is the first, and is named "".
    first_row
        The fields of the first of `rows`, or an empty list if there is none.
    rows
        Each data row's line number (in a data frame, its index from 0) and fields. A row has at
        least as many fields as the header, and a missing value is "".
    lines
        The same rows unsplit, for a format with its own splitter. A data frame's have tabs.
    comments
        The comment lines before the first row.
    get_frame_column
        For a data frame, returns the fields of a column by its index.
    """

    name: str
    header: list[str] | None
    first_row: list[str]
    rows: NumberedRows
    lines: NumberedLines
    comments: Sequence[str] = ()
    get_frame_column: Callable[[int], Sequence[str]] | None = None

    @property
    def has_index(self) -> bool:
        """Whether the first column holds the row names of pandas or R."""
        return self.header is not None and self.header[:1] == [""]

    def format_location(self, row_number: int) -> str:
        """Return the input's name and the line or row `row_number`, for use in a message."""
        return format_row_location(self.name, row_number)

    def make_error(self, row_number: int, message: str) -> InputError:
        """Make the error for the row `row_number`."""
        return InputError(f"{self.format_location(row_number)}: {message}")

    def iter_column_batches(self, indices: Mapping[str, int]) -> Iterator[ColumnBatch]:
        """Consume `rows`, and yield batches of row numbers with the columns at `indices`, by role.

        A field that a row lacks is "", and a column that a data frame lacks is omitted.
        """
        if self.get_frame_column is not None:
            frame_columns = {
                role: self.get_frame_column(index)
                for role, index in indices.items()
                if index < len(self.first_row)
            }
            yield range(len(self.get_frame_column(0))), frame_columns
            return
        column_count = max(indices.values()) + 1
        for batch in itertools.batched(self.rows, _BATCH_ROW_COUNT, strict=False):
            row_numbers, rows = zip(*batch, strict=True)
            columns = list(
                itertools.islice(itertools.zip_longest(*rows, fillvalue=""), column_count)
            )
            columns += [("",) * len(rows)] * (column_count - len(columns))
            yield row_numbers, {role: columns[index] for role, index in indices.items()}


def format_row_location(table_name: str, row_number: int) -> str:
    """Return a table's name and its line, or a data frame's row, for use in a message."""
    unit = "row" if table_name == DATA_FRAME_NAME else "line"
    return f"{table_name}, {unit} {row_number}"


def is_data_frame(value: object) -> bool:
    """Return whether `value` is a pandas or polars data frame."""
    return hasattr(value, "itertuples") or hasattr(value, "iter_rows")


def open_table(
    source: Any,
    is_header: HeaderPredicate,
    split_unnamed_row: RowSplitter | None = None,
    fits_row: RowPredicate | None = None,
) -> DelimitedTable:
    """Open a file or a data frame. The other parameters are those of `parse_table`.

    A data frame's column names are always its header.
    """
    if is_data_frame(source):
        return _convert_data_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"found a {type(source).__name__}, expected a file or a data frame")
    # Names that are not valid UTF-8 keep their bytes, as they do in FASTA files.
    lines = enumerate(read_lines(source, "surrogateescape"), 1)
    return parse_table(get_input_name(source), lines, is_header, split_unnamed_row, fits_row)


def parse_table(
    name: str,
    lines: Iterable[tuple[int, str]],
    is_header: HeaderPredicate,
    split_unnamed_row: RowSplitter | None = None,
    fits_row: RowPredicate | None = None,
    *,
    has_numbered_rows: bool = False,
) -> DelimitedTable:
    """Find the header of the numbered `lines`, which include comments and blank lines.

    The header is the first data line, the line after a title, or else the last comment before the
    data, if `is_header` accepts its fields. Any other line is a row, so the caller refuses a header
    that it does not understand. Without a header, rows are split by `split_unnamed_row`, or by
    default at the first row's delimiter. A comment may be prose, so it is a header only if
    `fits_row(header, first_row)` agrees. With `has_numbered_rows`, every line like `#1` is a row.
    """
    comments: list[str] = []
    header: list[str] | None = None
    row_filter = NumberedRowFilter(name)

    def is_data_row(line_number: int, line: str) -> bool:
        if not NUMBERED_ROW.match(line):
            return False
        if has_numbered_rows:
            return True
        names = header or _split_comment_header(comments, is_header)
        return row_filter.accept_line(line_number, line, names)

    data_lines = row_filter.warn_after_lines(select_data_lines(lines, comments, is_data_row))
    leading_lines = list(itertools.islice(data_lines, 1))
    header = _split_header(leading_lines[0][1], is_header) if leading_lines else None
    if header is None:
        header = _find_header_after_title(name, leading_lines, data_lines, is_header)
    header_line = None
    if header is not None:
        header_line = leading_lines[-1][1]
        # The header recurs where files were concatenated.
        data_lines = (line for line in data_lines if line[1] != header_line)
        leading_lines = list(itertools.islice(data_lines, 1))
    else:
        header = _split_comment_header(comments, is_header)
    first_line = leading_lines[0][1] if leading_lines else ""
    data_lines = itertools.chain(leading_lines, data_lines)
    delimiter = _choose_delimiter(first_line, len(header or ()), header_line or "")
    first_row = _remove_trailing_blanks(split_row(first_line, delimiter))
    if header and header_line is None and fits_row and not fits_row(header, first_row):
        header = None
    if header is None:
        delimiter = detect_delimiter(first_line)
        split = split_unnamed_row or (lambda line: split_row(line, delimiter))
        rows: NumberedRows = ((line_number, split(line)) for line_number, line in data_lines)
        first_row = split(first_line) if first_line else []
        return DelimitedTable(name, None, first_row, rows, data_lines, comments)
    if header[0] in INDEX_COLUMN_NAMES:
        header[0] = ""
    elif header_line is not None and len(first_row) == len(header) + 1:
        header.insert(0, "")  # R's write.table has no name for the row names.
    if first_row:
        first_row += [""] * (len(header) - len(first_row))
    rows = _split_named_rows(name, data_lines, delimiter, len(first_row))
    return DelimitedTable(name, header, first_row, rows, data_lines, comments)


def _split_header(line: str, is_header: HeaderPredicate) -> list[str] | None:
    """Return the column names in `line`, or None if it is no header with any delimiter."""
    has_punctuation = "," in line or ";" in line
    for delimiter in DELIMITERS:
        if delimiter in line if delimiter else not has_punctuation:
            fields = _remove_trailing_blanks(split_row(line, delimiter))
            if fields and is_header(fields):
                return fields
    return None


def _split_comment_header(comments: list[str], is_header: HeaderPredicate) -> list[str] | None:
    """Return the column names in the last of `comments`, or None if it is no header."""
    if not comments:
        return None
    return _split_header(comments[-1].replace("#", "", 1).lstrip(" #"), is_header)


def _find_header_after_title(
    name: str,
    leading_lines: list[tuple[int, str]],
    data_lines: NumberedLines,
    is_header: HeaderPredicate,
) -> list[str] | None:
    """Move lines from `data_lines` to `leading_lines`, up to a header that follows a title.

    A title has one cell, as in the supplementary table of a paper.
    """
    for line in itertools.islice(data_lines, _MAX_TITLE_LINE_COUNT):
        leading_lines.append(line)
        delimiter = detect_delimiter(line[1])
        previous_cells = leading_lines[-2][1].strip("\t,; ")
        if delimiter and delimiter in previous_cells and previous_cells[:1] != '"':
            return None
        if delimiter and (header := _split_header(line[1], is_header)):
            first_number, title = leading_lines[0]
            warn(f"{name}, line {first_number}: skipped {title[:40]!r}, above the header")
            return header
    return None


def _choose_delimiter(first_line: str, column_count: int, header_line: str) -> Delimiter:
    """Return the delimiter that gives the first row its columns, with or without an index."""
    header_delimiter = detect_delimiter(header_line)
    if header_delimiter and header_delimiter in first_line:
        return header_delimiter
    if "\t" not in first_line:
        for delimiter in DELIMITERS:
            is_present = delimiter is None or delimiter in first_line
            if is_present and len(split_row(first_line, delimiter)) - column_count in (0, 1):
                return delimiter
    return detect_delimiter(first_line)


def _remove_trailing_blanks(fields: list[str]) -> list[str]:
    while fields and not fields[-1]:
        fields.pop()
    return fields


def _split_named_rows(
    name: str, lines: NumberedLines, delimiter: Delimiter, column_count: int
) -> NumberedRows:
    for line_number, line in lines:
        fields = split_row(line, delimiter)
        if len(fields) != column_count:
            if any(fields[column_count:]):  # The columns may have shifted.
                raise InputError(
                    f"{name}, line {line_number}: found {len(fields)} fields, "
                    f"expected {column_count} as in the header"
                )
            fields += [""] * (column_count - len(fields))
        yield line_number, fields


def _convert_data_frame(frame: Any) -> DelimitedTable:
    header = [str(column) for column in frame.columns]
    if hasattr(frame, "index"):
        index_names = ["" if name is None else str(name) for name in frame.index.names]
        if index_names != [""] or frame.index.dtype.kind not in "iu":
            header = index_names + header
            frame = frame.reset_index(allow_duplicates=True)
    get_column = functools.cache(functools.partial(_convert_frame_column, frame))

    def iter_rows() -> NumberedRows:
        columns = map(get_column, range(len(header)))
        yield from enumerate(map(list, zip(*columns, strict=True)))

    first_rows = frame.head(1)
    first_row = [
        field for i in range(len(header)) for field in _convert_frame_column(first_rows, i)
    ]
    lines = ((row_number, "\t".join(fields)) for row_number, fields in iter_rows())
    return DelimitedTable(DATA_FRAME_NAME, header, first_row, iter_rows(), lines, (), get_column)


def _convert_frame_column(frame: Any, index: int) -> list[str]:
    if hasattr(frame, "iloc"):
        values = frame.iloc[:, index].astype(object).to_numpy(na_value=None).tolist()
    else:
        values = frame.to_series(index).to_list()
    return ["" if value is None else f"{value}" for value in values]
