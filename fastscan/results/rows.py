"""The rows of a table: their types, their selection, and their display."""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

# A mask with one value for each row, a slice, or row indices in any order.
type RowSelection = slice | Sequence[int] | NDArray[np.bool_] | NDArray[np.integer]
# The types of a column and of a cell depend on the column's name, so they cannot be checked.
type Column = NDArray[Any]
type Cell = Any

_MAX_CELL_LENGTH = 24


class Row(tuple[Cell, ...]):
    """A row of a `Table`: a named tuple of Python values, with one field for each column."""

    __slots__ = ()
    if TYPE_CHECKING:

        def __getattr__(self, column: str) -> Cell: ...


class Hit(tuple[Cell, ...]):
    """A row of `Hits`: a named tuple of Python values, with one field for each of its columns."""

    __slots__ = ()
    sequence: str
    start: int
    end: int
    strand: str
    motif: str
    name: str
    score: float
    pvalue: float
    site: str
    corrected: float
    qvalue: float
    relative_score: float
    region: str
    offset: int
    region_strand: str
    distance: int
    gene_name: str


@functools.lru_cache(maxsize=64)
def make_row_type[T: tuple[Cell, ...]](base: type[T], columns: tuple[str, ...]) -> type[T]:
    """Create a named tuple that is a `base`. A column that is no identifier has only an index."""
    fields = collections.namedtuple(base.__name__, columns, rename=True)  # type: ignore[misc]
    members = {"__slots__": (), "__reduce__": lambda row: (_make_row, (base, columns, (*row,)))}
    return type(base.__name__, (fields, base), members)


def _make_row[T: tuple[Cell, ...]](
    base: type[T], columns: tuple[str, ...], values: tuple[Cell, ...]
) -> T:
    return make_row_type(base, columns)(*values)


def resolve_row_indices(selection: RowSelection, row_count: int) -> NDArray[np.intp]:
    """Convert `selection` to indices from 0 to `row_count - 1`."""
    if isinstance(selection, slice):
        return np.arange(*selection.indices(row_count))
    indices = np.asarray(selection)
    if isinstance(selection, tuple) or indices.ndim != 1:
        raise _make_index_error(selection)
    if indices.dtype == bool:
        if len(indices) != row_count:
            raise IndexError(f"the mask has {len(indices):,} values, expected {row_count:,}")
        return np.flatnonzero(indices)
    if indices.size and indices.dtype.kind not in "iu":
        raise _make_index_error(selection)
    is_outside = (indices < -row_count) | (indices >= row_count)
    if is_outside.any():
        raise IndexError(f"there is no row {indices[is_outside][0]} among {row_count:,} rows")
    indices = indices.astype(np.intp)
    return np.where(indices < 0, indices + row_count, indices)


def _make_index_error(selection: object) -> TypeError:
    return TypeError(
        f"the index is {selection!r:.60}, expected a column name, a row index, a slice, "
        "or a 1-dimensional mask or array of row indices"
    )


def format_preview(row_indices: NDArray[np.intp], columns: Mapping[str, Column]) -> str:
    """Align `columns`, which hold the rows with `row_indices`. An ellipsis marks skipped rows."""
    texts = [["", *map(str, row_indices.tolist())]]
    texts += [[name, *map(_format_cell, values.tolist())] for name, values in columns.items()]
    aligned = [[text.rjust(max(map(len, column))) for text in column] for column in texts]
    lines = ["  ".join(row) for row in zip(*aligned, strict=True)]
    for gap_index in np.flatnonzero(np.diff(row_indices) > 1)[::-1].tolist():
        lines.insert(gap_index + 2, "...")
    return "\n".join(lines)


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return format(value, ".4g")
    text = str(value)
    if not text.isprintable():
        text = repr(text)
    if len(text) > _MAX_CELL_LENGTH:
        return text[: _MAX_CELL_LENGTH - 3] + "..."
    return text
