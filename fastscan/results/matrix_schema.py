"""The columns of a sequence-by-motif matrix, and their encoding as text and as Arrow data."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow

from fastscan.errors import InputError
from fastscan.kernels.text_formatting import PADDING, format_count_rows
from fastscan.results import text_lines
from fastscan.results.arrow import convert_strings, import_pyarrow
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.matrix_block import MatrixBlock, MatrixValue, get_value_dtype
from fastscan.results.schema import BatchMapper, Dialect, RowFormatter, RowGroupPart, TableSchema
from fastscan.sequences.chunk import StringArray

LABEL_COLUMN = "sequence"
ROW_GROUP_CELL_COUNT = 1 << 22  # Cells in a Parquet row group.
_PART_CELL_COUNT = 1 << 18  # Cells that one thread encodes at a time.
_LABEL_CELL_COUNT = 64  # A buffered row label takes about as much memory as this many cells.


class MatrixSchema(TableSchema[MatrixBlock]):
    """A column of row labels, then a column of `value` for each of `motif_ids`.

    `missing_columns` has the indices of the motifs whose counts are missing values, not 0.
    """

    def __init__(
        self, motif_ids: Sequence[str], value: MatrixValue, missing_columns: Sequence[int] = ()
    ) -> None:
        self.missing_columns = list(missing_columns)
        self.motif_ids = motif_ids
        self.value = value
        self.columns = (LABEL_COLUMN, *motif_ids)

    def count_rows(self, batch: MatrixBlock) -> int:
        return len(batch.values)

    def make_row_formatter(self, dialect: Dialect) -> RowFormatter[MatrixBlock]:
        if self.value == "count":
            return partial(_format_counts, dialect, self.missing_columns)
        return partial(self._format_floats, dialect)

    def make_arrow_encoder(self) -> MatrixArrowEncoder:
        return MatrixArrowEncoder(self.motif_ids, self.value, self.missing_columns)

    def make_cell_field(self, cells: NDArray[Any]) -> text_lines.Field:
        """Return the text field for a flat array of `cells`."""
        if self.value == "count":
            return text_lines.IntegerField(cells)
        return text_lines.FloatField(cells, is_scientific=self.value != "best-score")

    def _format_floats(
        self, dialect: Dialect, block: MatrixBlock, buffer_pool: BufferPool
    ) -> memoryview:
        # The kernel treats each cell as a line of two fields: a prefix and the value. The prefix
        # is the delimiter, except in the first column, where it also ends the previous row and
        # holds the label.
        prefixes = _make_cell_prefixes(
            dialect.escaper.escape_array(block.labels), dialect.delimiter
        )
        prefix_indices = np.zeros(block.values.shape, np.int64)
        prefix_indices[:, 0] = np.arange(1, len(block.values) + 1)
        fields = [
            text_lines.StringField(prefixes, prefix_indices.ravel()),
            self.make_cell_field(block.values.ravel()),
        ]
        text = text_lines.format_lines(fields, block.values.size, None, buffer_pool)
        # The last row's newline goes into the buffer's padding.
        terminated_text = memoryview(text.obj)[: len(text) + 1]
        terminated_text[-1] = ord("\n")
        return terminated_text


def _make_cell_prefixes(labels: StringArray, delimiter: str) -> StringArray:
    """Return `delimiter`, then each label with it. A newline precedes all labels but the first."""
    label_ends = labels.offsets[1:]
    separators = np.frombuffer(f"{delimiter}\n".encode() * len(label_ends), np.uint8)
    rows = np.insert(labels.data, label_ends.repeat(2), separators)
    prefix_ends = label_ends + 2 * np.arange(1, len(label_ends) + 1)
    return StringArray(np.append(separators[:1], rows[:-1]), np.append((0, 1), prefix_ends))


def _format_counts(
    dialect: Dialect, missing_columns: list[int], block: MatrixBlock, buffer_pool: BufferPool
) -> memoryview:
    labels = dialect.escaper.escape_array(block.labels)
    counts = block.values
    if missing_columns:
        counts = counts.copy()
        counts[:, missing_columns] = -1
    cell_capacity = len(dialect.delimiter) + max(len(str(counts.max())), len("nan"))
    newline_count = len(counts)
    capacity = counts.size * cell_capacity + len(labels.data) + newline_count + PADDING
    output = buffer_pool.acquire(capacity)
    length = format_count_rows(counts, labels.data, labels.offsets, ord(dialect.delimiter), output)
    return output.data[:length]


class MatrixArrowEncoder:
    """Transposes the blocks of a matrix into Arrow columns, one row group at a time."""

    def __init__(
        self, motif_ids: Sequence[str], value: MatrixValue, missing_columns: Sequence[int]
    ) -> None:
        self._missing_columns = missing_columns
        self._arrow = arrow = import_pyarrow()
        if LABEL_COLUMN in motif_ids:
            raise InputError(f"a motif's ID is {LABEL_COLUMN!r}, which names the first column")
        self._dtype = get_value_dtype(value)
        self._motif_count = len(motif_ids)
        cell_type = arrow.from_numpy_dtype(self._dtype)
        self.arrow_schema = arrow.schema(
            [(LABEL_COLUMN, arrow.string()), *((motif_id, cell_type) for motif_id in motif_ids)]
        )
        self.parquet_options: Mapping[str, object] = {
            "use_dictionary": value == "count",
            "write_statistics": False,
        }

    def iter_row_group_parts(
        self, map_batches: BatchMapper[MatrixBlock]
    ) -> Generator[RowGroupPart]:
        """Yield the parts of row groups that have about `ROW_GROUP_CELL_COUNT` cells."""
        group_size = max(ROW_GROUP_CELL_COUNT // max(self._motif_count, _LABEL_CELL_COUNT), 1)
        group_labels: list[str] = []
        blocks = []
        with closing(map_batches(_decode_block)) as decoded_blocks:
            for labels, values in decoded_blocks:
                start = 0
                while start < len(labels):
                    stop = start + group_size - len(group_labels)
                    group_labels += labels[start:stop]
                    blocks.append(values[start:stop])
                    start = stop
                    if len(group_labels) == group_size:
                        yield from self._split_row_group(group_labels, blocks)
                        group_labels = []
                        blocks = []
        if group_labels:
            yield from self._split_row_group(group_labels, blocks)

    def make_table(
        self, labels: Sequence[str], columns: NDArray[Any], first_motif: int = 0
    ) -> pyarrow.Table:
        """Build a table from `columns`, which has the shape (motif count, row count).

        Only the table whose `first_motif` is 0 has the column of `labels`.
        """
        arrays = list(columns)
        motifs = range(first_motif, first_motif + len(columns))
        for motif in filter(motifs.__contains__, self._missing_columns):
            arrays[motif - first_motif] = self._arrow.nulls(len(labels), self._arrow.int32())
        fields = [self.arrow_schema.field(1 + motif) for motif in motifs]
        if first_motif == 0:
            arrays.insert(0, convert_strings(labels))
            fields.insert(0, self.arrow_schema.field(0))
        return self._arrow.Table.from_arrays(arrays, schema=self._arrow.schema(fields))

    def _split_row_group(
        self, labels: list[str], blocks: list[NDArray[Any]]
    ) -> Generator[RowGroupPart]:
        motif_count = max(_PART_CELL_COUNT // len(labels), 1)

        def make_part(first_motif: int) -> pyarrow.Table:
            slices = [block[:, first_motif : first_motif + motif_count].T for block in blocks]
            columns = np.empty((len(slices[0]), len(labels)), self._dtype)
            return self.make_table(labels, np.concatenate(slices, axis=1, out=columns), first_motif)

        for first_motif in range(0, self._motif_count, motif_count):
            yield partial(make_part, first_motif)


def _decode_block(block: MatrixBlock) -> tuple[list[str], NDArray[Any]]:
    return block.labels.tolist(), block.values
