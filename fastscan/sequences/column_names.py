"""Match the column names of a table against the conventions that a reader understands."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

INDEX_COLUMN_NAMES = ("", "Unnamed: 0")
# R's V1 and X1, and polars' column_0 or column_1. pandas numbers its columns from 0.
_DEFAULT_COLUMN_NAME = re.compile(r"(V|X|column_)?(\d{1,6})")
_NAME_PUNCTUATION = re.compile(r"[\W_]+")


class TableDialect(NamedTuple):
    """One convention for the columns of a table. Names are as `normalize_column_name` gives them.

    Attributes
    ----------
    name
        The convention's name in messages.
    columns
        For each role, the names that its column may have, best first.
    required
        The roles that a header must have.
    markers
        If there are any, a header must also have one of these names.
    coordinate_base
        The coordinate of a record's first base.
    """

    name: str
    columns: Mapping[str, Sequence[str]]
    required: Sequence[str]
    markers: Sequence[str] = ()
    coordinate_base: int = 0


class DialectMatch(NamedTuple):
    """A dialect, and the column index of each of its roles that a header has."""

    dialect: TableDialect
    indices: dict[str, int]


def normalize_column_name(name: str) -> str:
    """Remove case and punctuation, in which the tools that re-save a table differ."""
    return _NAME_PUNCTUATION.sub("", name).lower()


def match_dialect(header: Sequence[str], dialects: Iterable[TableDialect]) -> DialectMatch | None:
    """Return the first of `dialects` that `header` satisfies, or None.

    Of two columns with one name, the first is used.
    """
    indices_by_name: dict[str, int] = {}
    for index, name in enumerate(header):
        indices_by_name.setdefault(normalize_column_name(name), index)
    for dialect in dialects:
        if dialect.markers and indices_by_name.keys().isdisjoint(dialect.markers):
            continue
        indices = {}
        for role, names in dialect.columns.items():
            if found_names := [name for name in names if name in indices_by_name]:
                indices[role] = indices_by_name[found_names[0]]
        if all(role in indices for role in dialect.required):
            return DialectMatch(dialect, indices)
    return None


def is_default_header(fields: Sequence[str]) -> bool:
    """Return whether `fields` are the column numbers that pandas, polars or R write as names.

    pandas' `0 1 2 3` may also be a row of numbers, which the caller must decide.
    """
    names = fields[1:] if fields and fields[0] in INDEX_COLUMN_NAMES else fields
    matches = [_DEFAULT_COLUMN_NAME.fullmatch(name) for name in names]
    numbers = [int(match[2]) for match in matches if match]
    if not matches or not matches[0] or len(numbers) < len(names):
        return False
    first_number = min(numbers[0], 1) if matches[0][1] else 0
    return numbers == list(range(first_number, first_number + len(names)))
