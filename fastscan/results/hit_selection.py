"""Select, reorder and join batches of hits."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.hit_rows import MOTIF_STRAND_INDEX, POSITION, PVALUE_INDEX
from fastscan.results.hit_batch import HitBatch, HitSchema
from fastscan.sequences.chunk import Chunk, StringArray

# The key in `HitBatch.optional_columns` that replaces the indices which a batch's chunk implies.
SEQUENCE_INDEX_COLUMN = "sequence_index"
_MAX_BATCH_SIZE = 1 << 16
_SEGMENT_STRINGS = ("names", "region_names", "gene_names")
_SEGMENT_ARRAYS = ("region_starts", "region_strands", "region_anchors")


class _MotifKey(NamedTuple):
    id: str
    name: str
    width: int


def get_sequence_indices(batch: HitBatch) -> NDArray[np.int64]:
    """Return the index in the input of each hit's record or region, also after a reordering."""
    indices = batch.optional_columns.get(SEQUENCE_INDEX_COLUMN)
    return batch.sequence_index if indices is None else indices.astype(np.int64)


def select_hits(batches: Sequence[HitBatch], indices: NDArray[np.intp]) -> list[HitBatch]:
    """Return the hits at `indices`, which count the hits of all `batches`."""
    if (np.diff(indices) >= 0).all():
        return list(_select_ascending(batches, indices))
    reordered = []
    for start in range(0, len(indices), _MAX_BATCH_SIZE):
        block = indices[start : start + _MAX_BATCH_SIZE]
        ascending, order = np.unique(block, return_inverse=True)
        reordered.append(_reorder_hits(list(_select_ascending(batches, ascending)), order))
    return reordered


def merge_schemas(schemas: Sequence[HitSchema]) -> tuple[HitSchema, list[NDArray[np.int32]]]:
    """Return a schema with the distinct motifs of `schemas`, and each one's motif indices in it."""
    indices: dict[_MotifKey, int] = {}
    index_maps = []
    for schema in schemas:
        keys = map(
            _MotifKey,
            schema.motif_ids,
            schema.motif_names,
            schema.motif_widths.tolist(),
            strict=True,
        )
        index_maps.append(np.array([indices.setdefault(key, len(indices)) for key in keys], "i4"))
    return HitSchema(list(indices), schemas[0].optional_columns), index_maps


def change_schema(batch: HitBatch, schema: HitSchema, index_map: NDArray[np.int32]) -> HitBatch:
    """Return `batch` under `schema`, where `index_map` gives the new index of each motif."""
    changed = batch.select(np.arange(len(batch)))  # Unlike a slice, indices copy the rows.
    changed.rows[:, MOTIF_STRAND_INDEX] = 2 * index_map[batch.motif_index] + batch.strand_index
    changed.schema = schema
    return changed


def _select_ascending(batches: Sequence[HitBatch], indices: NDArray[np.intp]) -> Iterator[HitBatch]:
    first_rows = np.cumsum([0, *map(len, batches)])
    bounds = indices.searchsorted(first_rows)
    for index in np.flatnonzero(np.diff(bounds)).tolist():
        yield batches[index].select(indices[bounds[index] : bounds[index + 1]] - first_rows[index])


def _reorder_hits(batches: Sequence[HitBatch], order: NDArray[np.intp]) -> HitBatch:
    """Return one batch with the hits of `batches` in `order`.

    A batch is sorted by position, so each hit becomes a segment of its own.
    """
    schema = batches[0].schema

    def gather[T: np.generic](arrays: list[NDArray[T]]) -> NDArray[T]:
        return np.concatenate(arrays)[order]

    site_offsets = np.arange(schema.max_width)
    sites = [
        batch.chunk.sequence.take(batch.site_starts[:, None] + site_offsets, mode="clip")
        for batch in batches
    ]
    sequence = gather(sites).ravel()
    offsets = np.arange(len(order)) * schema.max_width
    fields = {}
    for name in (*_SEGMENT_STRINGS, *_SEGMENT_ARRAYS):
        if getattr(batches[0].chunk, name) is None:
            continue
        parts = [getattr(batch.chunk, name).take(batch.segment_index) for batch in batches]
        is_text = name in _SEGMENT_STRINGS
        fields[name] = StringArray.concatenate(parts).take(order) if is_text else gather(parts)
    starts = gather([batch.start for batch in batches])
    chunk = Chunk(sequence, len(sequence), 0, offsets, starts, **fields)  # type: ignore[arg-type]

    rows = gather([batch.rows for batch in batches])
    rows[:, POSITION] = offsets
    rows[:, PVALUE_INDEX] = np.arange(len(rows))
    columns = {
        name: gather([batch.optional_columns[name] for batch in batches])
        for name in schema.optional_columns
    }
    sequence_indices = gather(list(map(get_sequence_indices, batches)))
    columns[SEQUENCE_INDEX_COLUMN] = sequence_indices.astype(np.float64)
    return HitBatch(schema, chunk, rows, gather([batch.pvalue for batch in batches]), columns)
