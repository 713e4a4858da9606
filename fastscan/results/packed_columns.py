"""Batches of long tables whose strings reach the text kernel without a Python object per row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow

from fastscan.results import text_lines
from fastscan.results.arrow import wrap_numbers, wrap_strings
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.column_schema import ColumnArrowEncoder, ColumnBatch
from fastscan.results.schema import Dialect, RowFormatter, TableSchema
from fastscan.results.sites import decode_sites
from fastscan.sequences.chunk import StringArray

MISSING_TEXT = "."
_SITE_SUFFIXES = StringArray.from_strings(["", MISSING_TEXT])


class LabelColumn(NamedTuple):
    """A column of strings, in which row `i` is `labels[indices[i]]`."""

    labels: StringArray
    indices: NDArray[np.integer]


# A site of width 0 is missing.
type PackedColumn = NDArray[Any] | LabelColumn | text_lines.SiteField


@dataclass(frozen=True)
class PackedBatch:
    """Consecutive rows. Indexing by a column's name unpacks that column."""

    columns: Mapping[str, PackedColumn]
    row_count: int

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self.columns[name]
        if isinstance(column, LabelColumn):
            used_indices, ranks = np.unique(column.indices, return_inverse=True)
            return np.array(column.labels.take(used_indices).tolist(), object)[ranks]
        if isinstance(column, text_lines.SiteField):
            return _decode_site_column(column)
        return column


class PackedSchema(TableSchema[PackedBatch]):
    """Columns of the given types, where `object` stands for strings.

    Attributes
    ----------
    text_formats
        Floats have 3 decimals, which are in scientific notation for a p-value.
    """

    def __init__(self, column_types: Mapping[str, type]) -> None:
        self.columns = tuple(column_types)
        self.dtypes = {name: np.dtype(dtype) for name, dtype in column_types.items()}
        self.text_formats = {
            name: "z.3e" if name.endswith("pvalue") else "z.3f"
            for name, dtype in column_types.items()
            if dtype is float
        }

    def count_rows(self, batch: PackedBatch) -> int:
        return batch.row_count

    def make_row_formatter(self, dialect: Dialect) -> RowFormatter[PackedBatch]:
        return partial(self._format_rows, dialect)

    def make_arrow_encoder(self) -> PackedArrowEncoder:
        return PackedArrowEncoder(self.dtypes)

    def _format_rows(
        self, dialect: Dialect, batch: PackedBatch, buffer_pool: BufferPool
    ) -> memoryview:
        fields: list[text_lines.Field] = []
        escaped_labels: dict[int, StringArray] = {}  # Several columns may share their labels.
        for name in self.columns:
            column = batch.columns[name]
            if isinstance(column, LabelColumn):
                if id(column.labels) not in escaped_labels:
                    escaped_labels[id(column.labels)] = dialect.escaper.escape_array(column.labels)
                labels = escaped_labels[id(column.labels)]
                fields.append(text_lines.StringField(labels, column.indices))
            elif isinstance(column, text_lines.SiteField):
                fields += _make_site_fields(column)
            elif name in self.text_formats:
                is_scientific = self.text_formats[name].endswith("e")
                fields.append(text_lines.FloatField(column, is_scientific=is_scientific))
            else:
                fields.append(text_lines.IntegerField(column))
            fields.append(dialect.delimiter)
        fields[-1] = "\n"
        return text_lines.format_lines(fields, batch.row_count, None, buffer_pool)


class PackedArrowEncoder(ColumnArrowEncoder):
    """Converts a `PackedBatch` from entire buffers, with no Python object per row."""

    def convert_column(self, batch: ColumnBatch, name: str) -> pyarrow.Array:
        assert isinstance(batch, PackedBatch)
        column = batch.columns[name]
        if isinstance(column, LabelColumn):
            strings = wrap_strings(column.labels).take(wrap_numbers(column.indices))
        elif isinstance(column, text_lines.SiteField):
            text = text_lines.format_lines(_make_site_fields(column), batch.row_count)
            lengths = np.maximum(np.abs(column.signed_widths), len(MISSING_TEXT))
            strings = wrap_strings(StringArray(np.array(text), np.append(0, lengths.cumsum())))
        else:
            return wrap_numbers(column)
        return strings.cast(self.arrow_schema.field(name).type)


def _make_site_fields(column: text_lines.SiteField) -> list[text_lines.Field]:
    is_missing = np.equal(column.signed_widths, 0).view(np.uint8)
    return [column, text_lines.StringField(_SITE_SUFFIXES, is_missing)]


def _decode_site_column(column: text_lines.SiteField) -> NDArray[np.object_]:
    signed_widths = np.asarray(column.signed_widths, np.int64)
    rows = np.flatnonzero(signed_widths)
    sites = np.full(len(signed_widths), MISSING_TEXT, object)
    sites[rows] = decode_sites(
        column.sequence, column.starts[rows], np.abs(signed_widths[rows]), signed_widths[rows] < 0
    )
    return sites
