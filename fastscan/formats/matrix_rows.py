"""Split the rows of a text matrix into fields, and parse them under a column header."""

from dataclasses import dataclass
from typing import Self

from fastscan.formats.source import MotifSource, find_base_indices
from fastscan.models.matrix_tables import POSITION_LABELS
from fastscan.sequences.delimited import split_numeric_row

_SEPARATORS = b"[]|:;'="


def split_fields(text: str) -> list[str]:
    """Split a row into fields, dropping quotes, brackets and other punctuation."""
    return split_numeric_row(text.replace('"', ""), _SEPARATORS)


@dataclass(slots=True)
class ColumnHeader:
    """A line that names the columns, such as `Pos A C G T`, and the parser of the rows below it."""

    names: list[str]
    base_columns: list[int]  # The indices in `names` of A, C, G and T.
    last_position: float | None = None  # The position number of the previous row.

    @classmethod
    def from_fields(cls, fields: list[str]) -> Self | None:
        """Return the header that `fields` form, or None if they do not name the four bases."""
        symbol_columns = [column for column, name in enumerate(fields) if len(name) == 1]
        base_indices = find_base_indices([fields[column] for column in symbol_columns])
        if base_indices is None or any(name[0].isdigit() for name in fields):
            return None
        return cls(fields, [symbol_columns[index] for index in base_indices])

    def parse_row(
        self, source: MotifSource, fields: list[str], line_number: int, motif_id: str
    ) -> list[float]:
        """Return the numbers for A, C, G and T in the next row.

        The row may start with a position number and end with a consensus base, even if the header
        does not name these columns.
        """
        column_count = len(self.names)
        if len(fields) > column_count and len(fields[-1]) == 1 and fields[-1].isalpha():
            fields = fields[:-1]
        position_field = None
        if self.names[0].lower() in POSITION_LABELS:
            position_field = fields[0]
        elif len(fields) == column_count + 1:
            position_field, *fields = fields
        if len(fields) != column_count:
            message = f"a row has {len(fields)} fields, expected {' '.join(self.names)[:40]}"
            raise source.make_error(message, line_number, motif_id)

        if position_field is not None:
            (position,) = source.parse_numbers([position_field], line_number, motif_id)
            if not position.is_integer() or self.last_position not in (None, position - 1):
                message = f"a position is numbered {position_field[:20]}, expected the next integer"
                raise source.make_error(message, line_number, motif_id)
            self.last_position = position
        base_fields = [fields[column] for column in self.base_columns]
        return source.parse_numbers(base_fields, line_number, motif_id)
