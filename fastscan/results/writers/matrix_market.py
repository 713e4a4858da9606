"""Matrix Market's coordinate format, with the row and column labels in two more files."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.io.output import get_compression, open_output
from fastscan.results.matrix_block import MatrixBlock, find_nonzero_cells
from fastscan.results.matrix_schema import MatrixSchema
from fastscan.results.schema import BatchMapper, TableSchema
from fastscan.results.text_lines import IntegerField, StringField, format_lines, join_fields
from fastscan.results.writers.tsv import TSV_ESCAPER
from fastscan.sequences.chunk import StringArray

_COPY_BUFFER_SIZE = 1 << 20


class _EncodedBlock(NamedTuple):
    row_count: int
    entry_count: int
    entries: memoryview
    row_labels: memoryview


def get_label_paths(path: PathLike) -> tuple[str, str]:
    """Return the paths of the row labels and the column labels of the matrix at `path`."""
    stem = Path(path)
    if get_compression(path):
        stem = stem.with_suffix("")
    if stem.suffix.lower() == ".mtx":
        stem = stem.with_suffix("")
    return f"{stem}.rows.tsv", f"{stem}.columns.tsv"


@contextmanager
def open_writer(path: PathLike | None) -> Iterator[MatrixMarketWriter]:
    """Open `path` and its two label files."""
    if path is None or path == "-":
        raise InputError("the mtx format needs a file path, not standard output")
    row_path, column_path = get_label_paths(path)
    with (
        open_output(row_path) as row_stream,
        open_output(column_path) as column_stream,
        open_output(path) as matrix_stream,
    ):
        yield MatrixMarketWriter(matrix_stream, row_stream, column_stream)


class MatrixMarketWriter:
    """Writes the non-zero cells of a matrix whose blocks start at sequence index 0."""

    def __init__(
        self, matrix_stream: BinaryIO, row_stream: BinaryIO, column_stream: BinaryIO
    ) -> None:
        self._matrix_stream = matrix_stream
        self._row_stream = row_stream
        self._column_stream = column_stream

    def write(
        self,
        schema: TableSchema[Any],
        map_batches: BatchMapper[Any],
        *,
        threads: int = 1,
        header: bool = True,
    ) -> int:
        """Implement `TableWriter.write`. `threads` and `header` have no effect."""
        assert isinstance(schema, MatrixSchema)
        self._column_stream.write(_format_labels(StringArray.from_strings(schema.motif_ids)))
        row_count = 0
        entry_count = 0
        # The header states counts that are known only at the end, so the entries are spooled.
        with (
            tempfile.TemporaryFile() as entry_spool,
            closing(map_batches(partial(_encode_block, schema))) as blocks,
        ):
            for block in blocks:
                row_count += block.row_count
                entry_count += block.entry_count
                entry_spool.write(block.entries)
                self._row_stream.write(block.row_labels)
            number_type = "integer" if schema.value == "count" else "real"
            banner = f"%%MatrixMarket matrix coordinate {number_type} general\n"
            if schema.missing_columns:  # The format has no missing value.
                numbers = " ".join(str(column + 1) for column in schema.missing_columns)
                banner += f"% Columns whose motifs cannot have hits: {numbers}\n"
            size_line = f"{row_count} {len(schema.motif_ids)} {entry_count}\n"
            self._matrix_stream.write((banner + size_line).encode())
            entry_spool.seek(0)
            shutil.copyfileobj(entry_spool, self._matrix_stream, _COPY_BUFFER_SIZE)
        return row_count


def _encode_block(schema: MatrixSchema, block: MatrixBlock) -> _EncodedBlock:
    cell_indices = find_nonzero_cells(block.values)
    rows, columns = np.divmod(cell_indices, len(schema.motif_ids))
    fields = [
        IntegerField(block.first_sequence_index + rows + 1),  # The format's indices are 1-based.
        IntegerField(columns + 1),
        schema.make_cell_field(block.values.take(cell_indices)),
    ]
    entries = format_lines([*join_fields(" ", fields), "\n"], len(cell_indices))
    row_labels = _format_labels(block.labels)
    return _EncodedBlock(len(block.values), len(cell_indices), entries, row_labels)


def _format_labels(labels: StringArray) -> memoryview:
    """Format `labels`, one on each line."""
    label_count = len(labels.offsets) - 1
    field = StringField(TSV_ESCAPER.escape_array(labels), np.arange(label_count))
    return format_lines([field, "\n"], label_count)
