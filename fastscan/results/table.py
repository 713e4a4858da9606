"""The base class of every result."""

import copy
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray
lazy import pandas
lazy import pyarrow

from fastscan.errors import InputError, format_name_list, import_optional
from fastscan.io import PathLike
from fastscan.parallel import map_in_order, resolve_thread_count
from fastscan.results.rows import (
    Cell,
    Column,
    Row,
    RowSelection,
    format_preview,
    make_row_type,
    resolve_row_indices,
)
from fastscan.results.schema import TableSchema
from fastscan.results.writers import FormatName, TableKind, open_writer
lazy from fastscan.results.column_schema import ColumnSchema

# Text columns with few distinct values, which are categorical in pandas.
CATEGORICAL_COLUMNS = frozenset(
    [
        "sequence",
        "chrom",
        "strand",
        "motif",
        "name",
        "region",
        "region_strand",
        "gene_name",
        "effect",
    ]
)
_MAX_LISTED_COLUMNS = 20
_PREVIEW_ROW_COUNT = 5  # At each end of a long table.
_ITERATION_BLOCK_SIZE = 4096


class Table[RowType: tuple[Cell, ...] = Row]:
    """Named columns of equal length.

    Each column is a NumPy array, available as `table.pvalue` or `table["pvalue"]`. A mask, a
    slice or an array of indices selects rows, as a new table of the same class. An integer gives
    one row, and iteration gives all rows, as named tuples.

    Parameters
    ----------
    columns : mapping of str to array_like, shape (row_count,)
        The columns, in output order. Strings are stored with dtype `object`.
    text_formats : mapping of str to str, optional
        Python format specifications for text output, by column name. They replace those of the
        class. Floats default to 6 significant digits.

    Examples
    --------
    >>> import fastscan
    >>> motifs = fastscan.read_motifs("examples/motifs.jaspar")
    >>> scanner = fastscan.Scanner(motifs, fastscan.Background.uniform(), 1e-3)
    >>> table = fastscan.variants(scanner, "examples/genome.fa", "examples/variants.vcf")
    >>> table.columns[:3]
    ('chrom', 'pos', 'id')
    >>> len(table["pos"]) == len(table.to_pandas())
    True
    >>> first_rows = table[table["pos"] > 0][:2]
    >>> [row.pos for row in first_rows] == table["pos"][:2].tolist()
    True
    """

    # A subclass that stores its rows differently overrides `columns`, `__len__`, `table_schema`,
    # `to_arrow`, `_get_batches` and `_select_rows`, and does not call `__init__`.
    _kind: ClassVar[TableKind] = "table"
    _row_base: ClassVar[type] = Row
    # Lists and arrays that are no columns, but have one item for each row.
    _row_attributes: ClassVar[tuple[str, ...]] = ()
    text_formats: Mapping[str, str] = {}

    def __init__(
        self,
        columns: Mapping[str, Column | Sequence[object]],
        text_formats: Mapping[str, str] | None = None,
    ) -> None:
        self._column_names = tuple(columns)
        for name, values in columns.items():
            setattr(self, name, _as_column(values))
        if text_formats is not None:
            self.text_formats = text_formats

    @classmethod
    def concatenate(cls, tables: Iterable[Self]) -> Self:
        """Join the rows of tables that have the same columns.

        Parameters
        ----------
        tables : iterable of Table
            At least one table. The attributes that describe an entire analysis, such as an
            enrichment's `control_summary`, must be equal. `Table.concatenate` omits them instead.

        Returns
        -------
        Table
            A table of the class on which this method is called.
        """
        tables = check_same_columns(tables)
        first_table = tables[0]
        row_names = (*first_table.columns, *cls._row_attributes)
        if cls is Table:
            joined = cls({name: first_table[name] for name in row_names}, first_table.text_formats)
        else:
            _check_same_analysis(cls, tables, row_names)
            joined = copy.copy(first_table)
        for name in row_names:
            parts = [table[name] if name in table else getattr(table, name) for table in tables]
            if isinstance(parts[0], np.ndarray):
                setattr(joined, name, np.concatenate(parts))
            else:
                setattr(joined, name, type(parts[0])(itertools.chain.from_iterable(parts)))
        return joined

    @property
    def columns(self) -> tuple[str, ...]:
        """The column names, in output order."""
        return self._column_names

    @property
    def table_schema(self) -> TableSchema[Any]:
        """The description of the columns that the file writers use. For use within fastscan."""
        return self._make_column_schema()

    def __len__(self) -> int:
        return len(self[self.columns[0]])

    @overload
    def __getitem__(self, key: str) -> Column: ...
    @overload
    def __getitem__(self, key: int | np.integer) -> RowType: ...
    @overload
    def __getitem__(self, key: RowSelection) -> Self: ...
    def __getitem__(self, key: str | int | np.integer | RowSelection) -> Column | RowType | Self:
        if isinstance(key, str):
            if not self._has_column(key):
                names = format_name_list(self.columns, _MAX_LISTED_COLUMNS)
                raise KeyError(f"there is no column {key!r}, expected one of {names}")
            return self._get_column(key)
        if isinstance(key, int | np.integer):
            return self._get_row(int(key))
        return self._select_rows(resolve_row_indices(key, len(self)))

    def __iter__(self) -> Iterator[RowType]:
        row_type: type[RowType] = make_row_type(self._row_base, self.columns)
        columns = list(map(self._get_column, self.columns))
        for start in range(0, len(self), _ITERATION_BLOCK_SIZE):
            block = [column[start : start + _ITERATION_BLOCK_SIZE].tolist() for column in columns]
            yield from map(row_type, *block, strict=True)

    def __contains__(self, column: object) -> bool:
        return isinstance(column, str) and self._has_column(column)

    def __repr__(self) -> str:
        rows = np.arange(min(len(self), 2 * _PREVIEW_ROW_COUNT))
        rows[_PREVIEW_ROW_COUNT:] += len(self) - len(rows)
        preview = self._select_rows(rows)
        columns = {name: preview[name] for name in self.columns[:_MAX_LISTED_COLUMNS]}
        return f"<{self._get_title()}>\n{format_preview(rows, columns)}"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def to_pandas(self) -> pandas.DataFrame:
        """Convert all columns to a data frame. Requires the `pandas` extra.

        Returns
        -------
        pandas.DataFrame
            Labels such as `sequence`, `strand` and `motif` are categorical.
        """
        import_optional("pandas", extra="pandas")
        return convert_labels(pandas.DataFrame({name: self[name] for name in self.columns}))

    def to_arrow(self) -> pyarrow.Table:
        """Convert all columns to an Arrow table. Requires the `arrow` extra.

        Returns
        -------
        pyarrow.Table
            Bytes in names that are not valid UTF-8 are replaced with backslash escapes.
        """
        return self._make_column_schema().make_arrow_encoder().encode_batch(self)

    def write(
        self, path: PathLike, format: FormatName | None = None, *, threads: int | None = None
    ) -> None:
        """Write the table to a file, which is replaced atomically.

        Parameters
        ----------
        path : str or path-like
            The output file, or "-" for standard output. A final `.gz`, `.bz2`, `.xz` or `.zst`
            compresses a text format.
        format : {"tsv", "parquet", "bed", "gff3", "fimo", "mtx"}, optional
            Defaults to the format that the suffix of `path` names, or else to "tsv". Only `Hits`
            support "bed", "gff3" and "fimo", and only a `Matrix` supports "mtx".
        threads : int, optional
            The number of threads that encode rows. Defaults to the number of usable CPUs.
        """
        thread_count = resolve_thread_count(threads)
        with open_writer(path, format, kind=self._kind) as writer:
            map_batches = partial(map_in_order, items=self._get_batches(), threads=thread_count)
            writer.write(self.table_schema, map_batches, threads=thread_count)

    def _make_column_schema(self) -> ColumnSchema:
        return ColumnSchema({name: self[name].dtype for name in self.columns}, self.text_formats)

    def _get_batches(self) -> Iterable[Any]:
        """Return all rows, as batches of the type that `table_schema` encodes."""
        return [self]

    def _has_column(self, name: str) -> bool:
        return name in self.columns

    def _get_column(self, name: str) -> Column:
        return getattr(self, name)

    def _get_row(self, index: int) -> RowType:
        return next(iter(self[[index]]))

    def _get_title(self) -> str:
        return f"{type(self).__name__} of {len(self):,} rows"

    def _select_rows(self, indices: NDArray[np.intp]) -> Self:
        table = copy.copy(self)
        for name in (*self.columns, *self._row_attributes):
            values = getattr(self, name)
            if isinstance(values, np.ndarray):
                setattr(table, name, values[indices])
            else:
                setattr(table, name, type(values)(values[index] for index in indices.tolist()))
        return table


def check_same_columns[T: Table[Any]](tables: Iterable[T]) -> list[T]:
    """List `tables`, and raise an error unless there are some, all with the same columns."""
    tables = list(tables)
    if not tables:
        raise InputError("tables is empty, expected at least one table")
    for index, table in enumerate(tables):
        if not isinstance(table, Table):
            raise InputError(f"tables[{index}] is a {type(table).__name__}, expected a table")
        if table.columns != tables[0].columns:
            found, expected = (
                format_name_list(item.columns, _MAX_LISTED_COLUMNS) for item in (table, tables[0])
            )
            raise InputError(f"tables[{index}] has the columns {found}, expected {expected}")
    return tables


def _check_same_analysis(
    table_type: type[Table[Any]], tables: Sequence[Table[Any]], row_names: Sequence[str]
) -> None:
    """Raise an error unless `tables` are of `table_type` and equal apart from `row_names`."""
    for index, table in enumerate(tables):
        if not isinstance(table, table_type):
            raise InputError(
                f"tables[{index}] is a {type(table).__name__}, expected a {table_type.__name__}"
            )
        for name, value in vars(table).items():
            if name not in row_names and not _is_equal(value, getattr(tables[0], name, None)):
                raise InputError(
                    f"tables[{index}] differs from tables[0] in {name.lstrip('_')}, expected rows "
                    "of one analysis; Table.concatenate joins the columns alone"
                )


def _is_equal(first: object, second: object) -> bool:
    if first is second:
        return True
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_is_equal, first, second, strict=True))
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return type(first) is type(second) and first == second


def convert_labels(frame: pandas.DataFrame) -> pandas.DataFrame:
    """Make the labels in `frame` categorical, with sorted categories, so that they sort as text."""
    for name in CATEGORICAL_COLUMNS.intersection(frame.columns):
        labels = frame[name].array
        if not isinstance(labels, pandas.Categorical):
            if not len(frame) or not pandas.api.types.is_numeric_dtype(labels.dtype):
                frame[name] = pandas.Categorical(labels)
        elif not labels.categories.is_monotonic_increasing:
            frame[name] = labels.reorder_categories(labels.categories.sort_values())
    return frame


def make_table_from_rows(
    rows: Sequence[NamedTuple], text_formats: Mapping[str, str] | None = None
) -> Table:
    """Return a table with one column for each field of `rows`, which must not be empty."""
    columns = {name: [getattr(row, name) for row in rows] for name in rows[0]._fields}
    return Table(columns, text_formats)


def _as_column(values: NDArray[Any] | Sequence[Any]) -> NDArray[Any]:
    if isinstance(values, np.ndarray):
        return values
    has_strings = any(isinstance(value, str) for value in values)
    return np.array(values, object if has_strings else None)
