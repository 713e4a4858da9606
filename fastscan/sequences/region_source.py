"""Sequences that are fetched from a reference: regions, complete records, or a shard of either."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import REGION_COLUMNS, Chunk, PendingChunk, StringArray
from fastscan.sequences.flanks import fetch_with_flanks
from fastscan.sequences.labels import make_unique_labels
from fastscan.sequences.partitioning import SequenceRange, plan_chunks, plan_shard
from fastscan.sequences.reference import IndexedReference
from fastscan.sequences.region_list import Regions, make_default_label
from fastscan.sequences.region_validation import resolve_regions

_MAX_REGIONS_PER_CHUNK = 4096  # Each region may cost a system call or a bgzip block.


@dataclass(frozen=True, eq=False, repr=False)
class RegionSource(SequenceSource):
    """Intervals of a reference: sequence `i` is `starts[i]:ends[i]` of record `records[i]`.

    Attributes
    ----------
    names
        The name of each interval's record.
    labels
        Each region's label, or None if the intervals are complete records.
    first_sequence_index
        In a shard, the index of its first sequence in the complete input.
    preceding_base_count, following_base_count
        In a shard, the bases of its first and of its last sequence that belong to other shards.
    strands, anchors, gene_names
        As in `Regions`, or None if the intervals do not come from there.
    """

    reference: IndexedReference
    records: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    names: StringArray
    labels: StringArray | None = None
    first_sequence_index: int = 0
    preceding_base_count: int = 0
    following_base_count: int = 0
    is_shard: bool = False
    splits_sequences: bool = False
    strands: NDArray[np.int8] | None = None
    anchors: NDArray[np.int64] | None = None
    gene_names: StringArray | None = None

    @classmethod
    def from_records(cls, reference: IndexedReference) -> Self:
        """Select every record of `reference` in full."""
        records = np.arange(len(reference.lengths))
        return cls(reference, records, np.zeros_like(records), reference.lengths, reference.names)

    @classmethod
    def from_regions(cls, reference: IndexedReference, regions: Regions) -> Self:
        """Validate `regions` against `reference`. A skipped region becomes an empty sequence."""
        records, starts, ends = resolve_regions(reference, regions)
        # Results have each name as the genome has it, such as chr1 for 1.
        is_found = records >= 0
        records = np.where(is_found, records, 0)
        if is_found.all():
            names = reference.names.take(records)
        else:
            record_names = reference.names.tolist()
            names = StringArray.from_strings(
                record_names[records[row]] if is_found[row] else name
                for row, name in enumerate(regions.names)
            )
        gene_names = regions.gene_names
        return cls(
            reference,
            records,
            starts,
            ends,
            names,
            StringArray.from_strings(regions.labels),
            strands=regions.strands,
            anchors=regions.anchors,
            gene_names=None if gene_names is None else StringArray.from_strings(gene_names),
        )

    @property
    def name(self) -> str:
        return self.reference.name

    @property
    def base_count(self) -> int:
        total_length = int((self.ends - self.starts).sum())
        return total_length - self.preceding_base_count - self.following_base_count

    @property
    def has_regions(self) -> bool:
        return self.labels is not None

    @property
    def region_columns(self) -> tuple[str, ...]:
        if not self.has_regions:
            return ()
        return (*REGION_COLUMNS, "gene_name") if self.gene_names else REGION_COLUMNS

    def open_reference(self) -> IndexedReference:
        return self.reference

    def close(self) -> None:
        self.reference.close()

    def iter_chunks(
        self, chunk_size: int, overlap: int, *, with_flanks: bool = False
    ) -> Iterator[PendingChunk]:
        self._prefetch_regions()
        chunk_ranges = plan_chunks(
            self.ends - self.starts,
            chunk_size,
            self.preceding_base_count,
            self.following_base_count,
            max_sequence_count=_MAX_REGIONS_PER_CHUNK if self.has_regions else None,
        )
        for chunk_range in chunk_ranges:
            yield partial(self._fetch_chunk, chunk_range, overlap, with_flanks)

    def _prefetch_regions(self) -> None:
        if not self.has_regions:
            return
        is_nonempty = self.ends > self.starts
        if is_nonempty.any():
            self.reference.prefetch_intervals(
                self.records[is_nonempty], self.starts[is_nonempty], self.ends[is_nonempty]
            )

    def _fetch_chunk(self, chunk_range: SequenceRange, overlap: int, with_flanks: bool) -> Chunk:
        first_index, stop_index, preceding_base_count, following_base_count = chunk_range
        rows = slice(first_index, stop_index)
        overlap = min(overlap, following_base_count)
        starts = self.starts[rows].copy()
        starts[0] += preceding_base_count
        ends = self.ends[rows].copy()
        ends[-1] -= following_base_count - overlap
        flanks = None
        if with_flanks:
            sequence, flanks = fetch_with_flanks(self.reference, self.records[rows], starts, ends)
        else:
            sequence = self.reference.fetch_intervals(self.records[rows], starts, ends)
        lengths_with_separator = ends - starts + 1
        return Chunk(
            sequence=sequence,
            core_length=len(sequence) - overlap,
            first_sequence_index=self.first_sequence_index + first_index,
            segment_offsets=np.cumsum(lengths_with_separator) - lengths_with_separator,
            segment_coordinates=starts,
            names=self.names.get_slice(first_index, stop_index),
            region_names=self.labels.get_slice(first_index, stop_index) if self.labels else None,
            region_starts=self.starts[rows].copy() if self.labels else None,
            preceding_base_count=preceding_base_count,
            is_continued=following_base_count > 0,
            flanks=flanks,
            region_strands=_copy_rows(self.strands, rows),
            region_anchors=_copy_rows(self.anchors, rows),
            gene_names=self.gene_names and self.gene_names.get_slice(first_index, stop_index),
        )

    def make_labels_unique(self) -> RegionSource:
        if self.labels is None:
            return self
        labels = self.labels.tolist()
        if len(set(labels)) == len(labels):
            return self
        intervals = map(
            make_default_label, self.names.tolist(), self.starts, self.ends, strict=True
        )
        return replace(
            self, labels=StringArray.from_strings(make_unique_labels(labels, list(intervals)))
        )

    def merge_regions(self) -> RegionSource:
        if not self.has_regions:
            return self
        # A scan of these regions follows, and can reuse the blocks that the merged ones decompress.
        self._prefetch_regions()
        starts = self.starts.copy()
        starts[:1] += self.preceding_base_count
        ends = self.ends.copy()
        ends[-1:] -= self.following_base_count
        rows = np.flatnonzero(ends > starts)
        rows = rows[np.lexsort((starts[rows], self.records[rows]))]
        # The records are concatenated on one axis. Regions that are only adjacent stay separate,
        # because no window spans them.
        lengths = self.reference.lengths
        record_offsets = (np.cumsum(lengths) - lengths)[self.records[rows]]
        running_ends = np.maximum.accumulate(ends[rows] + record_offsets)
        is_group_start = starts[rows] + record_offsets >= np.append(0, running_ends)[:-1]
        is_group_end = np.roll(is_group_start, -1)
        first_rows = rows[is_group_start]
        names = self.names.take(first_rows)
        return RegionSource(
            self.reference,
            records=self.records[first_rows],
            starts=starts[first_rows],
            ends=(running_ends - record_offsets)[is_group_end],
            names=names,
            labels=names,
        )

    def shard(self, index: int, count: int, *, whole: bool = False) -> SequenceSource:
        if not 0 <= index < count:
            raise InputError(f"there is no shard {index} of {count}, expected 0 to {count - 1}")
        first_index, stop_index, preceding_base_count, following_base_count = plan_shard(
            self.ends - self.starts,
            self.preceding_base_count,
            self.following_base_count,
            shard_index=index,
            shard_count=count,
            can_split_sequences=not whole,
        )
        return replace(
            self,
            records=self.records[first_index:stop_index],
            starts=self.starts[first_index:stop_index],
            ends=self.ends[first_index:stop_index],
            names=self.names.get_slice(first_index, stop_index),
            labels=self.labels.get_slice(first_index, stop_index) if self.labels else None,
            first_sequence_index=self.first_sequence_index + first_index,
            preceding_base_count=preceding_base_count,
            following_base_count=following_base_count,
            is_shard=self.is_shard or count > 1,
            splits_sequences=self.splits_sequences or (count > 1 and not whole),
            strands=_copy_rows(self.strands, slice(first_index, stop_index)),
            anchors=_copy_rows(self.anchors, slice(first_index, stop_index)),
            gene_names=self.gene_names and self.gene_names.get_slice(first_index, stop_index),
        )


def _copy_rows[Value: np.generic](
    values: NDArray[Value] | None, rows: slice
) -> NDArray[Value] | None:
    return None if values is None else values[rows].copy()
