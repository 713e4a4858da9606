"""The hits of a few short sequences, whose columns are built with the least overhead.

Every call and attribute assignment here is measurable, so a result is built without `__init__`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import batched, groupby
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.hit_columns import (
    DISTANCE_ROW,
    END_ROW,
    INTEGER_ROW_COUNT,
    MOTIF_STRAND_ROW,
    OFFSET_ROW,
    REGION_STRAND_ROW,
    START_ROW,
    expand_hit_rows,
)
from fastscan.kernels.hit_rows import HIT_FIELD_COUNT, POSITION, PVALUE_INDEX
from fastscan.models.factors import SCORE_SCALE
from fastscan.results.hit_batch import REGION_STRANDS, STRANDS, HitBatch, HitSchema
from fastscan.results.hit_selection import SEQUENCE_INDEX_COLUMN
from fastscan.results.hits import Hits
from fastscan.results.rows import Column
from fastscan.sequences.chunk import REGION_COLUMNS
from fastscan.sequences.short_inputs import ShortSequence, make_short_chunk

# The bytes of a sequence's hit rows, the contiguous p-values to which they refer, the sequence, and
# its index in the input.
type SequenceHits = tuple[bytes, NDArray[np.float64], ShortSequence, int]

_BYTES_PER_HIT = np.dtype(np.int32).itemsize * HIT_FIELD_COUNT
_SCORE_UNIT = 1 / SCORE_SCALE
_REGION_STRANDS = np.array(list(REGION_STRANDS))
_MAX_PARTS_PER_BATCH = 1024
_NO_REGION = (0, 0, 0, "")
_allocate_instance = object.__new__


class ShortHitsFactory:
    """Makes `Hits` from hit rows.

    `add_columns` must add the optional columns of `schema` to a batch, and keep all of its hits.
    """

    def __init__(
        self,
        schema: HitSchema,
        add_columns: Callable[[HitBatch], object] | None = None,
    ) -> None:
        self._add_columns = add_columns
        self.schema = schema
        # By motif-strand index.
        self._motif_ids = schema.motif_ids.repeat(2)
        self._motif_names = schema.motif_names.repeat(2)
        self._strands = np.tile(list(STRANDS), len(schema.motif_ids))

    def make_hits(self, parts: list[SequenceHits], has_regions: bool = False) -> Hits:
        """Return the hits in `parts`, each of which must have at least one."""
        if parts:
            hits = _allocate_instance(_DeferredRegionHits if has_regions else _DeferredHits)
            hits._scan_state = self, parts
            return hits
        empty_hits = _allocate_instance(_EmptyRegionHits if has_regions else _EmptyHits)
        empty_hits.schema = self.schema
        return empty_hits

    def make_batch(self, parts: Sequence[SequenceHits]) -> HitBatch:
        """Return the hits of one or more `parts` as one batch."""
        row_buffers, pvalue_tables, sequences, sequence_indices = zip(*parts, strict=True)
        hit_counts = [len(row_bytes) // _BYTES_PER_HIT for row_bytes in row_buffers]
        chunk = make_short_chunk(sequences)
        rows = _view_rows(b"".join(row_buffers)).copy()
        rows[:, POSITION] += chunk.segment_offsets.repeat(hit_counts)
        pvalues = pvalue_tables[0]
        if any(table is not pvalues for table in pvalue_tables):
            table_starts = np.cumsum([0, *map(len, pvalue_tables[:-1])])
            rows[:, PVALUE_INDEX] += table_starts.repeat(hit_counts)
            pvalues = np.concatenate(pvalue_tables)
        columns = {SEQUENCE_INDEX_COLUMN: np.array(sequence_indices, float).repeat(hit_counts)}
        batch = HitBatch(self.schema, chunk, rows, pvalues, columns)
        if self._add_columns is not None:
            self._add_columns(batch)
        return batch

    def expand_columns(
        self, parts: list[SequenceHits], has_regions: bool, columns: dict[str, Column]
    ) -> None:
        """Add every column to `columns`, with few NumPy calls."""
        hit_count = _count_hits(parts)
        schema = self.schema
        row_count = INTEGER_ROW_COUNT if has_regions else OFFSET_ROW
        integers = np.empty((row_count, hit_count), np.int64)
        floats = np.empty((2, hit_count))
        names = np.empty(hit_count, object)
        site_bytes = bytearray(hit_count * (schema.max_width + 1))
        labels = np.empty(hit_count, object) if has_regions else names
        first_row = 0
        sites_length = 0
        for row_bytes, pvalues, (name, characters, _, region), _ in parts:
            region_start, anchor, strand, label = region or _NO_REGION
            # Later parts overwrite their own rows. A slice costs as much as the `fill`.
            (names[first_row:] if first_row else names).fill(name)
            if region:
                (labels[first_row:] if first_row else labels).fill(label)
            first_row, sites_length = expand_hit_rows.entry_point(
                row_bytes,
                characters,
                region_start,
                anchor,
                strand,
                schema.motif_widths,
                pvalues,
                _SCORE_UNIT,
                integers,
                floats,
                first_row,
                site_bytes,
                sites_length,
            )
        motif_strand_indices = integers[MOTIF_STRAND_ROW]
        columns["sequence"] = names
        columns["start"] = integers[START_ROW]
        columns["end"] = integers[END_ROW]
        columns["strand"] = self._strands[motif_strand_indices]
        columns["motif"] = self._motif_ids[motif_strand_indices]
        columns["name"] = self._motif_names[motif_strand_indices]
        columns["score"] = floats[0]
        columns["pvalue"] = floats[1]
        sites = site_bytes.decode().split(" ", hit_count)
        columns["site"] = np.fromiter(sites, object, hit_count)
        if has_regions:
            columns["region"] = labels
            columns["offset"] = integers[OFFSET_ROW]
            columns["region_strand"] = _REGION_STRANDS[integers[REGION_STRAND_ROW]]
            columns["distance"] = integers[DISTANCE_ROW]


def _view_rows(row_bytes: bytes) -> NDArray[np.int32]:
    return np.frombuffer(row_bytes, np.int32).reshape(-1, HIT_FIELD_COUNT)


def _count_hits(parts: list[SequenceHits]) -> int:
    byte_count = 0
    for row_bytes, _, _, _ in parts:
        byte_count += len(row_bytes)
    return byte_count // _BYTES_PER_HIT


def _get_factory(table: Hits) -> ShortHitsFactory | None:
    return table._scan_state[0] if isinstance(table, _DeferredHits) else None


def _make_empty_column(dtype: str) -> Column:
    """Return an array without elements. It is a view, so it cannot be resized in place."""
    return np.empty(1, dtype)[:0]


class _ShortHits(Hits):
    """The base of the results here, which are pickled as plain `Hits`."""

    region_columns: tuple[str, ...] = ()

    @staticmethod
    def _chain_batches(tables: Sequence[Hits]) -> Iterator[HitBatch]:
        # The results of a loop are merged, because a writer has a fixed cost for each batch.
        nonempty_tables = (table for table in tables if not isinstance(table, _EmptyHits))
        for factory, group in groupby(nonempty_tables, _get_factory):
            if factory is None:
                yield from Hits._chain_batches(list(group))
                continue
            parts = [*cast("_DeferredHits", table)._scan_state[1] for table in group]
            yield from map(factory.make_batch, batched(parts, _MAX_PARTS_PER_BATCH, strict=False))

    def __reduce__(self) -> tuple[type[Hits], tuple[object, ...]]:
        return Hits, (self.schema, self.batches, self.region_columns)


class _EmptyHits(_ShortHits):
    """A result without hits. Instances share their columns, which have no elements to change."""

    batches = ()
    sequence = motif = name = site = _make_empty_column("O")
    start = end = _make_empty_column("i8")
    score = pvalue = _make_empty_column("f8")
    strand = _make_empty_column("U1")

    def __len__(self) -> int:
        return 0


class _EmptyRegionHits(_EmptyHits):
    region_columns = REGION_COLUMNS
    region = _make_empty_column("O")
    offset = distance = _make_empty_column("i8")
    region_strand = _make_empty_column("U1")


class _ExpandedColumn:
    """A column of `_DeferredHits`. Reading one stores all of them in the instance."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, hits: _DeferredHits | None, _owner: type) -> Any:
        if hits is None:
            return self
        factory, parts = hits._scan_state
        columns = hits.__dict__
        assigned_columns = columns.copy() if len(columns) > 1 else None
        factory.expand_columns(parts, type(hits) is _DeferredRegionHits, columns)
        if assigned_columns:
            columns.update(assigned_columns)
        return columns[self._name]


class _DeferredHits(_ShortHits):
    """Hits that build their columns, or their batches, only when one is read."""

    _scan_state: tuple[ShortHitsFactory, list[SequenceHits]]
    sequence = _ExpandedColumn()
    start = _ExpandedColumn()
    end = _ExpandedColumn()
    strand = _ExpandedColumn()
    motif = _ExpandedColumn()
    name = _ExpandedColumn()
    score = _ExpandedColumn()
    pvalue = _ExpandedColumn()
    site = _ExpandedColumn()

    def __len__(self) -> int:
        _, parts = self._scan_state
        return _count_hits(parts)

    @cached_property
    def schema(self) -> HitSchema:  # type: ignore[override]
        factory, _ = self._scan_state
        return factory.schema

    @cached_property
    def batches(self) -> list[HitBatch]:  # type: ignore[override]
        factory, parts = self._scan_state
        return [factory.make_batch(parts)]

    def _select_rows(self, indices: NDArray[np.intp]) -> Self:
        factory, ((row_bytes, pvalues, sequence, sequence_index), *other_parts) = self._scan_state
        if other_parts or (indices[1:] < indices[:-1]).any():  # A batch is sorted by position.
            return super()._select_rows(indices)
        row_bytes = _view_rows(row_bytes)[indices].tobytes()
        parts = [(row_bytes, pvalues, sequence, sequence_index)] if row_bytes else []
        return cast("Self", factory.make_hits(parts, bool(self.region_columns)))


class _DeferredRegionHits(_DeferredHits):
    region_columns = REGION_COLUMNS
    region = _ExpandedColumn()
    offset = _ExpandedColumn()
    region_strand = _ExpandedColumn()
    distance = _ExpandedColumn()
