"""The schema of a table whose batches hold one NumPy array for each column."""

import re
from collections.abc import Generator, Mapping
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow

from fastscan.results.arrow import convert_strings, import_pyarrow
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.schema import BatchMapper, Dialect, RowFormatter, RowGroupPart, TableSchema
lazy from fastscan.results import text_lines
lazy from fastscan.sequences.chunk import StringArray

DEFAULT_FLOAT_FORMAT = ".6g"
# The format specifications that the text kernel implements.
_KERNEL_FLOAT_FORMAT = re.compile(r"z\.(?P<decimals>\d)(?P<notation>[ef])")


class ColumnBatch(Protocol):
    """Consecutive rows, indexed by column name."""

    def __getitem__(self, column: str, /) -> NDArray[Any]: ...


class ColumnSchema(TableSchema[ColumnBatch]):
    """Columns with the given `dtypes`, where dtype `object` stands for strings.

    `text_formats` holds Python format specifications by column name. The text kernel is used if it
    implements all of them, which suits long tables. Python's `format` is used otherwise.
    """

    def __init__(self, dtypes: Mapping[str, np.dtype], text_formats: Mapping[str, str]) -> None:
        self.columns = tuple(dtypes)
        self._dtypes = dtypes
        self._text_formats = {}
        for name, dtype in dtypes.items():
            default_format = DEFAULT_FLOAT_FORMAT if dtype.kind == "f" else ""
            self._text_formats[name] = text_formats.get(name, default_format)

    def count_rows(self, batch: ColumnBatch) -> int:
        return len(batch[self.columns[0]])

    def make_row_formatter(self, dialect: Dialect) -> RowFormatter[ColumnBatch]:
        if all(map(self._has_kernel_format, self.columns)):
            return partial(self._format_with_kernel, dialect)
        return partial(self._format_with_python, dialect)

    def make_arrow_encoder(self) -> ColumnArrowEncoder:
        return ColumnArrowEncoder(self._dtypes)

    def _has_kernel_format(self, name: str) -> bool:
        dtype = self._dtypes[name]
        if dtype.kind == "f":
            return _KERNEL_FLOAT_FORMAT.fullmatch(self._text_formats[name]) is not None
        return (dtype.kind == "i" or _is_string_dtype(dtype)) and not self._text_formats[name]

    def _format_with_kernel(
        self, dialect: Dialect, batch: ColumnBatch, buffer_pool: BufferPool
    ) -> memoryview:
        fields = [self._make_field(name, batch[name], dialect) for name in self.columns]
        line = [*text_lines.join_fields(dialect.delimiter, fields), "\n"]
        return text_lines.format_lines(line, self.count_rows(batch), None, buffer_pool)

    def _make_field(self, name: str, values: NDArray[Any], dialect: Dialect) -> text_lines.Field:
        if _is_string_dtype(values.dtype):
            strings = dialect.escaper.escape_array(StringArray.from_strings(values.tolist()))
            return text_lines.StringField(strings, np.arange(len(values)))
        if match := _KERNEL_FLOAT_FORMAT.fullmatch(self._text_formats[name]):
            return text_lines.FloatField(values, int(match["decimals"]), match["notation"] == "e")
        return text_lines.IntegerField(values)

    def _format_with_python(
        self, dialect: Dialect, batch: ColumnBatch, _buffer_pool: BufferPool
    ) -> memoryview:
        columns = []
        for name in self.columns:
            values = batch[name].tolist()
            if _is_string_dtype(self._dtypes[name]):
                columns.append([dialect.escaper.escape(value) for value in values])
            else:
                columns.append([format(value, self._text_formats[name]) for value in values])
        text = "".join(dialect.delimiter.join(row) + "\n" for row in zip(*columns, strict=True))
        return memoryview(text.encode(errors="surrogateescape"))


class ColumnArrowEncoder:
    """Converts each batch to an Arrow table, which becomes one Parquet row group."""

    def __init__(self, dtypes: Mapping[str, np.dtype]) -> None:
        self._arrow = arrow = import_pyarrow()
        self.parquet_options: Mapping[str, object] = {}
        self.arrow_schema = arrow.schema(
            (name, arrow.string() if _is_string_dtype(dtype) else arrow.from_numpy_dtype(dtype))
            for name, dtype in dtypes.items()
        )

    def encode_batch(self, batch: ColumnBatch) -> pyarrow.Table:
        """Convert `batch`. Thread-safe."""
        arrays = [self.convert_column(batch, name) for name in self.arrow_schema.names]
        return self._arrow.Table.from_arrays(arrays, schema=self.arrow_schema)

    def convert_column(self, batch: ColumnBatch, name: str) -> pyarrow.Array | NDArray[Any]:
        """Return the column `name` in a form that pyarrow accepts."""
        values = batch[name]
        return convert_strings(values) if _is_string_dtype(values.dtype) else values

    def iter_row_group_parts(
        self, map_batches: BatchMapper[ColumnBatch]
    ) -> Generator[RowGroupPart]:
        return map_batches(lambda batch: partial(self.encode_batch, batch))


def _is_string_dtype(dtype: np.dtype) -> bool:
    return dtype.kind in "OU"
