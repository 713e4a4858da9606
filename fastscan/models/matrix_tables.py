"""Interpret the labels of a matrix that is a table: delimited text, or a data frame.

Bases and positions are identified by name, so the order of the columns does not matter.
"""

import functools
import itertools
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from fastscan.errors import InputError
from fastscan.models.kmers import BASES
from fastscan.sequences.column_names import normalize_column_name
from fastscan.sequences.tables import DelimitedTable

type PositionAxis = Literal["rows", "columns"]
type _NumberedRow = tuple[int, list[str]]

POSITION_LABELS = ("base", "p0", "po", "pos", "position")
BASE_BY_NAME = {"adenine": "A", "cytosine": "C", "guanine": "G", "thymine": "T", "uracil": "T"}

_PAIRS = [first + second for first in BASES for second in BASES]
_ID_LABELS = ("motif", "motifid", "id", "matrixid", "name", "motifname", "tf")  # Best first.
_INDEX_LABELS = ("", "index")
# Such as `A`, `A:`, `pA`, `freq_a`, `A.count` or `AC`.
_BASE_LABEL = re.compile(
    r"(?i:(?P<bare>[acgtu]{1,2})):?|[a-z]+(?P<camel>[ACGTU])"
    r"|(?i:[a-z]+[\W_](?P<last>[acgtu])\)?|(?P<first>[acgtu])[\W_]+[a-z%]+\)?)"
)
# Such as `3`, `-3`, `V3`, `pos_3` or `column_3`.
_NUMBERED_LABEL = re.compile(r"(?P<prefix>[^\d+-]{0,20})(?P<number>[-+]?\d{1,9})(\.0)?")
_MAX_LABEL_LENGTH = 40


class TableMatrix(NamedTuple):
    """The numbers of one motif, with the bases in alphabetical order."""

    id: str  # Empty if the table does not name it.
    rows: list[list[float]]
    row_numbers: list[int]  # The line of each row. Empty if the rows are the table's columns.
    layout: PositionAxis | None  # The axis of the positions in `rows`, if the labels give it.


def find_base_columns(labels: Sequence[str]) -> list[int] | None:
    """Return the indices of the `labels` for A, C, G and T, or else for AA to TT, or else None."""
    symbols = [_parse_base_label(label) for label in labels]
    for alphabet in (list(BASES), _PAIRS):
        if all(symbols.count(symbol) == 1 for symbol in alphabet):
            return [symbols.index(symbol) for symbol in alphabet]
    return None


@functools.lru_cache(256)
def _parse_base_label(label: str) -> str | None:
    if match := _BASE_LABEL.fullmatch(label[:_MAX_LABEL_LENGTH]):
        return "".join(match.groups("")).upper().replace("U", "T")
    return BASE_BY_NAME.get(label.lower())


def is_matrix_header(fields: list[str]) -> bool:
    """Return whether `fields` name the bases or number the columns, and cannot be a row."""
    if find_base_columns(fields) is not None:
        other_letters = [field for field in fields if len(field) == 1 and field.isalpha()]
        return len(other_letters) <= len(BASES) + 1  # More are amino acids.
    numbers = _number_columns(fields)
    if not numbers or len(fields) - len(numbers) > 2:
        return False
    labels = [field for index, field in enumerate(fields) if index not in numbers]
    if len(numbers) == 1:  # Unlike a title such as `GATA1 human`.
        return labels in ([""], ["base"])
    has_prefix = not fields[min(numbers)].lstrip("+-")[0].isdigit()
    return has_prefix or (bool(labels) and not any(map(_parse_base_label, labels)))


def _number_columns(header: Sequence[str]) -> dict[int, int] | None:
    """Return the number in each numbered column's name, or None unless they are consecutive."""
    matches = {
        index: match
        for index, name in enumerate(header)
        if (match := _NUMBERED_LABEL.fullmatch(name))
    }
    numbers = {index: int(match["number"]) for index, match in matches.items()}
    has_one_prefix = len({match["prefix"] for match in matches.values()}) == 1
    if has_one_prefix and _find_gap(sorted(numbers.values())) is None:
        return numbers
    return None


def _find_gap(numbers: Sequence[int]) -> int | None:
    """Return the index of the first number that does not follow its predecessor, or None."""
    for index, (previous, number) in enumerate(itertools.pairwise(numbers), 1):
        if number != previous + 1 and (previous, number) != (-1, 1):  # Biologists skip 0.
            return index
    return None


def convert_table(table: DelimitedTable) -> list[TableMatrix]:
    """Return the matrices of a `table` that has a header. An ID column separates several."""
    header = table.header or []
    rows = list(table.rows)
    if not rows:
        raise InputError(f"{table.name}: it has a header, but no positions")
    if base_columns := find_base_columns(header):
        return _convert_position_rows(table, header, rows, base_columns)
    numbers = _number_columns(header)
    if not numbers:
        raise InputError(
            f"{table.name}: the columns are named {', '.join(header)[:60]!r}, "
            "expected A, C, G and T, or consecutive position numbers"
        )
    return [_convert_numbered_columns(table, header, rows, numbers)]


def _convert_position_rows(
    table: DelimitedTable, header: list[str], rows: list[_NumberedRow], base_columns: list[int]
) -> list[TableMatrix]:
    names = list(map(normalize_column_name, header))
    id_column = _find_column(names, _ID_LABELS)
    if id_column is not None and len({fields[id_column] for _, fields in rows}) == len(rows) > 1:
        id_column = None  # It identifies the rows.
    position_column = _find_column(names, POSITION_LABELS[::-1])
    rows_by_id: dict[str, list[_NumberedRow]] = {}
    for row in rows:
        _, fields = row
        rows_by_id.setdefault("" if id_column is None else fields[id_column], []).append(row)
    matrices = []
    for motif_id, motif_rows in rows_by_id.items():
        if position_column is not None:
            motif_rows = _sort_rows(table, motif_rows, position_column)
        elif names[0] in _INDEX_LABELS and id_column is None:
            # A reversed data frame keeps its old index, so an index never reorders the rows.
            _sort_rows(table, motif_rows, 0)
        values = [_parse_cells(table, row, base_columns) for row in motif_rows]
        row_numbers = [row_number for row_number, _ in motif_rows]
        matrices.append(TableMatrix(motif_id, values, row_numbers, "rows"))
    return matrices


def _find_column(names: list[str], labels: Sequence[str]) -> int | None:
    return next((names.index(label) for label in labels if label in names), None)


def _sort_rows(table: DelimitedTable, rows: list[_NumberedRow], column: int) -> list[_NumberedRow]:
    """Sort `rows` by the numbers in `column`, if it has any. They must be consecutive."""
    if all(fields[column] == str(number) for number, (_, fields) in enumerate(rows, 1)):
        return rows
    matches = [_NUMBERED_LABEL.fullmatch(fields[column]) for _, fields in rows]
    if not any(matches):
        return rows
    numbered_rows = []
    for match, (row_number, fields) in zip(matches, rows, strict=True):
        if match is None:
            message = f"a position is numbered {fields[column][:20]!r}, expected an integer"
            raise table.make_error(row_number, message)
        numbered_rows.append((int(match["number"]), (row_number, fields)))
    numbered_rows.sort()
    gap_index = _find_gap([number for number, _ in numbered_rows])
    if gap_index is not None:
        number, (row_number, _) = numbered_rows[gap_index]
        message = f"a position is numbered {number}, expected consecutive integers, each once"
        raise table.make_error(row_number, message)
    return [row for _, row in numbered_rows]


def _convert_numbered_columns(
    table: DelimitedTable, header: list[str], rows: list[_NumberedRow], numbers: dict[int, int]
) -> TableMatrix:
    """Convert a table whose columns are positions, or bases without names."""
    value_columns = sorted(numbers, key=numbers.__getitem__)
    label_columns = [column for column in range(len(header)) if column not in numbers]
    _, first_fields = rows[0]
    if len(value_columns) > 1 and _parse_base_label(first_fields[value_columns[0]]):
        # The column of labels has a default name too.
        label_columns.append(value_columns.pop(0))
    for column in label_columns:
        is_index = normalize_column_name(header[column]) in (*_INDEX_LABELS, *POSITION_LABELS)
        if not is_index and first_fields[column][:1].isdigit():
            raise InputError(
                f"{table.name}: the column {header[column][:20]!r} has numbers, "
                "but its name is not a position number like the others"
            )
    values = [_parse_cells(table, row, value_columns) for row in rows]
    for column in label_columns:
        base_rows = find_base_columns([fields[column] for _, fields in rows])
        if base_rows and len(base_rows) == len(rows):
            position_rows = zip(*(values[index] for index in base_rows), strict=True)
            return TableMatrix("", list(map(list, position_rows)), [], "rows")
    for column in label_columns:
        if not all(_NUMBERED_LABEL.fullmatch(fields[column]) for _, fields in rows):
            labels = " ".join(fields[column][:10] for _, fields in rows[:8])
            message = f"the rows are labeled {labels!r}, expected A, C, G and T, or numbers"
            raise table.make_error(rows[0][0], message)
        _sort_rows(table, rows, column)
    has_position_names = header[value_columns[0]].lower().startswith("pos")
    layout: PositionAxis | None = "columns" if has_position_names and len(rows) == 4 else None
    return TableMatrix("", values, [row_number for row_number, _ in rows], layout)


def _parse_cells(table: DelimitedTable, row: _NumberedRow, columns: list[int]) -> list[float]:
    row_number, fields = row
    values = []
    for column in columns:
        try:
            values.append(float(fields[column]))
        except ValueError:
            raise table.make_error(row_number, describe_invalid_number(fields[column])) from None
    return values


def describe_invalid_number(field: str) -> str:
    """Return the error message for a `field` that should be a number."""
    if not field:
        return "a value is missing"
    message = f"{field[:30]!r} is not a number"
    if "," in field:
        message += ": write decimals with a point, and no thousands separator"
    return message
