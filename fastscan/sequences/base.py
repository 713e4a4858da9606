"""`SequenceSource`: the interface of every DNA input."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from fastscan.sequences.chunk import PendingChunk
from fastscan.sequences.reference import IndexedReference


class SequenceSource(ABC):
    """Records, or regions of records, that are read in chunks. `open_sequences` returns one.

    The implementations are `FastaSource` for files and pipes, `InMemorySource` for strings and
    arrays, and `RegionSource` for regions and shards of either. A source is a context manager that
    calls `close`.
    """

    @property
    def name(self) -> str:
        """The name of the input in messages."""
        return "the sequences"

    @property
    def base_count(self) -> int | None:
        """The total length of the sequences, or None if it is unknown before they are read."""
        return None

    @property
    def has_regions(self) -> bool:
        """Whether the sequences are regions, whose chunks have region names and starts."""
        return False

    @property
    def region_columns(self) -> tuple[str, ...]:
        """The columns that the regions add to a table of hits."""
        return ()

    @property
    def is_in_memory(self) -> bool:
        """Whether these are entire sequences that the caller holds in memory."""
        return False

    @property
    def is_shard(self) -> bool:
        """Whether this is one of several shards of an input."""
        return False

    @property
    def splits_sequences(self) -> bool:
        """Whether this is a shard that may start or end inside a sequence."""
        return False

    @abstractmethod
    def iter_chunks(
        self, chunk_size: int, overlap: int, *, with_flanks: bool = False
    ) -> Iterator[PendingChunk]:
        """Yield the input, in order, as chunks of about `chunk_size` bases.

        A longer sequence is split, and `overlap` bases after each split are in both chunks.
        `with_flanks` fills `Chunk.flanks`, which the GC bins of windows depend on.
        """

    @abstractmethod
    def open_reference(self) -> IndexedReference:
        """Return random access to the complete records. A file is indexed if necessary."""

    @abstractmethod
    def shard(self, index: int, count: int, *, whole: bool = False) -> SequenceSource:
        """Return one of `count` contiguous shards with about the same number of bases.

        Every window belongs to exactly one shard, and sequences keep their indices.

        Parameters
        ----------
        index : int
            The shard to return, from 0 to `count - 1`.
        count : int
            The number of shards.
        whole : bool
            Split the input only between sequences.

        Returns
        -------
        SequenceSource
            The shard, which can be pickled.

        Examples
        --------
        >>> import fastscan.sequences
        >>> source = fastscan.sequences.open_sequences(["ACGTACGT", "GATTACAG"])
        >>> [source.shard(index, 2).base_count for index in range(2)]
        [8, 8]
        """

    def make_rereadable(self) -> SequenceSource:
        """Return a source that can be read repeatedly. A pipe is copied to a temporary file."""
        return self

    def make_labels_unique(self) -> SequenceSource:
        """Return a source in which a region label that recurs is followed by its coordinates."""
        return self

    def merge_regions(self) -> SequenceSource:
        """Return a source in which overlapping regions are merged, so each base occurs once."""
        return self

    def close(self) -> None:  # noqa: B027
        """Delete temporary files now, instead of when this object is garbage-collected."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()
