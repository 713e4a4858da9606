"""A FASTA file as a sequence source."""

from collections.abc import Iterator
from functools import partial

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import Chunk, PendingChunk
from fastscan.sequences.duplicate_names import DuplicateNameFinder, warn_of_duplicate_names
from fastscan.sequences.fasta.byte_source import ByteSource
from fastscan.sequences.fasta.index import build_index, is_index_stale, load_index
from fastscan.sequences.fasta.reader import FastaReader
from fastscan.sequences.fasta.reference import FastaReference
from fastscan.sequences.region_source import RegionSource


class FastaSource(SequenceSource):
    """A FASTA file or pipe, read through its index if it has a valid one, or else sequentially."""

    def __init__(self, path: PathLike | ByteSource) -> None:
        self._bytes = path if isinstance(path, ByteSource) else ByteSource(path)
        self._reference: FastaReference | None = None  # What `open_reference` returned.
        self._loaded_index = load_index(self._bytes)
        self._is_index_stale = False
        self._base_count: int | None = None
        self._has_checked_names = False
        if self._loaded_index:
            self._is_index_stale = is_index_stale(self._bytes)
            self._base_count = int(self._loaded_index.lengths.sum())
            self._has_checked_names = not self._is_index_stale  # A valid index has no duplicates.

    @property
    def name(self) -> str:
        return self._bytes.name

    @property
    def base_count(self) -> int | None:
        return self._base_count

    def iter_chunks(
        self, chunk_size: int, overlap: int, *, with_flanks: bool = False
    ) -> Iterator[PendingChunk]:
        # A pass over all records verifies every byte, so even a stale index cannot give wrong
        # bases. It can abort the pass, though, a risk that only parallel decompression justifies.
        index = self._loaded_index
        if index and (index.reader.is_compressed or not self._is_index_stale):
            records = RegionSource.from_records(index)
            return records.iter_chunks(chunk_size, overlap, with_flanks=with_flanks)
        return self._iter_chunks_sequentially(chunk_size, overlap, with_flanks)

    def _iter_chunks_sequentially(
        self, chunk_size: int, overlap: int, with_flanks: bool
    ) -> Iterator[PendingChunk]:
        finder = DuplicateNameFinder()
        base_count = 0
        for chunk in FastaReader(self._bytes, chunk_size, overlap, with_flanks).iter_chunks():
            base_count += chunk.base_count
            segment_count = len(chunk.segment_offsets)
            first_new_segment = 1 if chunk.preceding_base_count else 0
            if not self._has_checked_names and first_new_segment < segment_count:
                finder.add_names(chunk.names.get_slice(first_new_segment, segment_count))
            yield partial(Chunk._make, chunk)
        self._base_count = base_count
        self._check_names(finder)

    def _check_names(self, finder: DuplicateNameFinder) -> None:
        """Warn of duplicate names once, however often the file is read."""
        if not self._has_checked_names:
            self._has_checked_names = True
            warn_of_duplicate_names(self.name, finder.find_duplicates())

    def get_indexed_records(self) -> RegionSource | None:
        """Return random access to all records, or None if that would need a pass over the file."""
        index = self._reference or (None if self._is_index_stale else self._loaded_index)
        return RegionSource.from_records(index) if index else None

    def open_reference(self) -> FastaReference:
        if self._reference is None:
            if self._loaded_index and not self._is_index_stale:
                self._reference = self._loaded_index
            else:
                self._reference = build_index(self._bytes)
        return self._reference

    def shard(self, index: int, count: int, *, whole: bool = False) -> SequenceSource:
        if self._bytes.is_pipe or not self._bytes.path:
            raise InputError(f"{self.name} is a pipe, and only a file can be split into shards")
        reference = self.open_reference()
        finder = DuplicateNameFinder()
        finder.add_names(reference.names)
        self._check_names(finder)
        return RegionSource.from_records(reference).shard(index, count, whole=whole)

    def make_rereadable(self) -> SequenceSource:
        self._bytes.spool_pipe()
        return self

    def close(self) -> None:
        if self._reference:
            self._reference.close()
            self._reference = None
        self._bytes.close()
