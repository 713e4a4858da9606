"""The columns of a table of hits, and their encoding as delimited text and as Arrow data."""

from collections.abc import Generator, Mapping
from contextlib import closing
from functools import partial

import numpy as np
lazy import pyarrow

from fastscan.results.arrow import import_pyarrow, wrap_numbers, wrap_strings
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.hit_batch import REGION_STRANDS, STRANDS, HitBatch, HitSchema
from fastscan.results.schema import BatchMapper, Dialect, RowFormatter, RowGroupPart, TableSchema
from fastscan.sequences.chunk import Chunk, StringArray
from fastscan.sequences.labels import LabelKind
lazy from fastscan.results import hit_fields, text_lines

BASE_COLUMNS = ("sequence", "start", "end", "strand", "motif", "name", "score", "pvalue", "site")
ROW_GROUP_SIZE = 1 << 17  # Rows in a Parquet row group.
_MAX_ROW_GROUP_BYTES = 20 << 20
# Every row repeats the names of its sequence, so a batch is split if these are long or hits dense.
_SPLIT_BATCH_BYTES = 4 << 20
_ROW_BYTES = 64  # Without those names.
_SEGMENT_BYTES = 64  # Of a chunk's offsets, coordinates and region columns.
_LABEL_COLUMNS = ("sequence", "strand", "motif", "name", "region", "region_strand", "gene_name")
_INTEGER_COLUMNS = ("start", "end", "offset", "distance")


class HitTableSchema(TableSchema[HitBatch]):
    """The table of one scan: the scanner's `hit_schema`, and the input's `region_columns`."""

    def __init__(
        self, hit_schema: HitSchema, region_columns: tuple[str, ...], motif_label: LabelKind = "id"
    ) -> None:
        self.motif_label = motif_label  # For BED's name column.
        self.hit_schema = hit_schema
        self.columns = BASE_COLUMNS + hit_schema.optional_columns + region_columns

    def count_rows(self, batch: HitBatch) -> int:
        return len(batch)

    def split_batch(self, batch: HitBatch, max_size: int) -> list[HitBatch]:
        row_size = _estimate_row_size(batch.chunk)
        if len(batch) * row_size <= max_size:
            return [batch]
        row_count = max(_SPLIT_BATCH_BYTES // row_size, 1)
        starts = range(0, len(batch), row_count)
        return [batch.select(slice(start, start + row_count)) for start in starts]

    def make_row_formatter(self, dialect: Dialect) -> RowFormatter[HitBatch]:
        template = dialect.delimiter.join(["{strand}", "{motif}", "{name}"])
        motif_field = hit_fields.make_motif_field(self.hit_schema, dialect.escaper, template)
        return partial(_format_delimited_rows, dialect, motif_field)

    def make_arrow_encoder(self) -> HitArrowEncoder:
        return HitArrowEncoder(self.hit_schema, self.columns)


def _format_delimited_rows(
    dialect: Dialect, motif_field: text_lines.Field, batch: HitBatch, buffer_pool: BufferPool
) -> memoryview:
    fields = [
        hit_fields.make_sequence_field(batch, dialect.escaper),
        hit_fields.START,
        hit_fields.END,
        motif_field,
        hit_fields.SCORE,
        *hit_fields.make_trailing_fields(batch, dialect.escaper).values(),
    ]
    line = [*text_lines.join_fields(dialect.delimiter, fields), "\n"]
    return text_lines.format_lines(line, len(batch), batch, buffer_pool)


def _estimate_row_size(chunk: Chunk) -> int:
    """Return the approximate bytes of an encoded hit in the segment with the longest names."""
    row_size = _ROW_BYTES
    for names in (chunk.names, chunk.region_names, chunk.gene_names):
        if names is not None:
            row_size += int((names.offsets[1:] - names.offsets[:-1]).max(initial=0))
    return row_size


class HitArrowEncoder:
    """Converts batches of hits to Arrow from entire buffers, with no Python object per hit."""

    def __init__(self, hit_schema: HitSchema, columns: tuple[str, ...]) -> None:
        self._arrow = arrow = import_pyarrow()
        types = dict.fromkeys((*_LABEL_COLUMNS, "site"), arrow.large_string())
        types |= dict.fromkeys(_INTEGER_COLUMNS, arrow.int64())
        self.arrow_schema = arrow.schema(
            (name, types.get(name, arrow.float64())) for name in columns
        )
        self.parquet_options: Mapping[str, object] = {
            "use_dictionary": list(_LABEL_COLUMNS),
            # Rows are sorted by these columns, so only their statistics let a reader skip groups.
            "write_statistics": ["sequence", "start", "end"],
        }
        self._strands = wrap_strings(StringArray.from_strings(STRANDS))
        self._region_strands = wrap_strings(StringArray.from_strings(REGION_STRANDS))
        self._motif_ids = wrap_strings(StringArray.from_strings(hit_schema.motif_ids))
        self._motif_names = wrap_strings(StringArray.from_strings(hit_schema.motif_names))

    def encode_batch(self, batch: HitBatch) -> pyarrow.RecordBatch:
        """Convert `batch`. Thread-safe."""
        chunk = batch.chunk
        starts = batch.start
        widths = batch.width
        segment_indices = wrap_numbers(batch.segment_index)
        motif_indices = wrap_numbers(batch.motif_index)
        site_field = text_lines.make_hit_site_field(batch)
        site_bytes = np.array(text_lines.format_lines([site_field], len(batch), batch))
        arrays = {
            "sequence": wrap_strings(chunk.names).take(segment_indices),
            "start": wrap_numbers(starts),
            "end": wrap_numbers(starts + widths),
            "strand": self._strands.take(wrap_numbers(batch.strand_index)),
            "motif": self._motif_ids.take(motif_indices),
            "name": self._motif_names.take(motif_indices),
            "score": wrap_numbers(batch.score),
            "pvalue": wrap_numbers(batch.pvalue),
            "site": wrap_strings(StringArray(site_bytes, np.append(0, widths.cumsum()))),
        }
        for name, values in batch.optional_columns.items():
            arrays[name] = wrap_numbers(values)
        if chunk.region_names is not None:
            arrays["region"] = wrap_strings(chunk.region_names).take(segment_indices)
            arrays["offset"] = wrap_numbers(batch.offset)
            strand_indices = wrap_numbers(batch.region_strand + 1)
            arrays["region_strand"] = self._region_strands.take(strand_indices)
            arrays["distance"] = wrap_numbers(batch.distance)
        if chunk.gene_names is not None:
            arrays["gene_name"] = wrap_strings(chunk.gene_names).take(segment_indices)
        ordered_arrays = [arrays[name] for name in self.arrow_schema.names]
        return self._arrow.RecordBatch.from_arrays(ordered_arrays, schema=self.arrow_schema)

    def iter_row_group_parts(self, map_batches: BatchMapper[HitBatch]) -> Generator[RowGroupPart]:
        """Yield groups of `ROW_GROUP_SIZE` rows, or fewer if the names are very long."""
        batch_slices: list[HitBatch | pyarrow.RecordBatch] = []
        row_count = 0
        byte_count = 0
        with closing(map_batches(self._prepare_batch)) as prepared_batches:
            for batch, row_size in prepared_batches:
                start = 0
                while start < len(batch):
                    max_rows_by_size = (_MAX_ROW_GROUP_BYTES - byte_count) // row_size + 1
                    count = min(ROW_GROUP_SIZE - row_count, len(batch) - start, max_rows_by_size)
                    rows = slice(start, start + count)
                    batch_slices.append(
                        batch.select(rows) if isinstance(batch, HitBatch) else batch[rows]
                    )
                    start += count
                    row_count += count
                    byte_count += count * row_size
                    if row_count == ROW_GROUP_SIZE or byte_count > _MAX_ROW_GROUP_BYTES:
                        yield partial(self._make_table, batch_slices)
                        batch_slices = []
                        row_count = byte_count = 0
        if batch_slices:
            yield partial(self._make_table, batch_slices)

    def _prepare_batch(self, batch: HitBatch) -> tuple[HitBatch | pyarrow.RecordBatch, int]:
        """Return `batch` in the form that takes less memory, and the size of an encoded row."""
        row_size = _estimate_row_size(batch.chunk)
        if len(batch) * row_size < _count_chunk_bytes(batch.chunk):
            return self.encode_batch(batch), row_size
        return batch, row_size

    def _make_table(self, batch_slices: list[HitBatch | pyarrow.RecordBatch]) -> pyarrow.Table:
        record_batches = [
            self.encode_batch(batch) if isinstance(batch, HitBatch) else batch
            for batch in batch_slices
        ]
        return self._arrow.Table.from_batches(record_batches, self.arrow_schema)


def _count_chunk_bytes(chunk: Chunk) -> int:
    """Return the approximate memory that a reference to `chunk` retains."""
    segment_size = _SEGMENT_BYTES + (0 if chunk.flanks is None else chunk.flanks[0].size)
    return len(chunk.sequence) + len(chunk.names.data) + segment_size * len(chunk.segment_offsets)
