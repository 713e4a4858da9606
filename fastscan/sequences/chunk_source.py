"""A chunk that an analysis has assembled, as an input of a scan."""

from collections.abc import Iterator
from typing import NoReturn

from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import Chunk, PendingChunk


class ChunkSource(SequenceSource):
    """Delivers `chunk` unchanged, whatever size is requested. It supports no random access."""

    def __init__(self, chunk: Chunk) -> None:
        self._chunk = chunk

    @property
    def is_shard(self) -> bool:
        return True  # It is a part of a larger input, so it may have nothing to scan.

    def iter_chunks(
        self, chunk_size: int, overlap: int, *, with_flanks: bool = False
    ) -> Iterator[PendingChunk]:
        yield lambda: self._chunk

    def open_reference(self) -> NoReturn:
        raise TypeError("a single chunk has no records to fetch from")

    def shard(self, index: int, count: int, *, whole: bool = False) -> NoReturn:
        raise TypeError("a single chunk cannot be sharded")
