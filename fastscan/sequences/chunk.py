"""The chunk: the unit in which every sequence source delivers DNA."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

SEPARATOR = ord("\n")
# What the region fields of a chunk add to a table of hits.
REGION_COLUMNS = ("region", "offset", "region_strand", "distance")


class StringArray(NamedTuple):
    """Strings packed for kernels: string `i` is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`.

    Bytes that are not valid UTF-8 are preserved as surrogate escapes.
    """

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def from_strings(cls, strings: Iterable[str]) -> Self:
        """Encode and pack `strings`."""
        strings = list(strings)
        joined = "".join(strings)
        encoded = joined.encode(errors="surrogateescape")
        if len(strings) == 1:  # The NumPy calls below would dominate a short scan.
            return cls(np.frombuffer(encoded, np.uint8), np.array((0, len(encoded))))
        if len(encoded) == len(joined):  # Every character is one byte.
            byte_counts = map(len, strings)
        else:
            byte_counts = map(len, (string.encode(errors="surrogateescape") for string in strings))
        offsets = np.zeros(len(strings) + 1, np.int64)
        np.fromiter(byte_counts, np.int64, len(strings)).cumsum(out=offsets[1:])
        return cls(np.frombuffer(encoded, np.uint8), offsets)

    @classmethod
    def concatenate(cls, arrays: list[StringArray]) -> Self:
        """Join one or more `arrays` in order."""
        byte_counts = np.concatenate([[0], *(np.diff(array.offsets) for array in arrays)])
        return cls(np.concatenate([array.data for array in arrays]), np.cumsum(byte_counts))

    def tolist(self) -> list[str]:
        """Decode all strings."""
        encoded = self.data.tobytes()
        return [
            encoded[start:stop].decode(errors="surrogateescape")
            for start, stop in pairwise(self.offsets.tolist())
        ]

    def take(self, indices: NDArray[np.int64]) -> StringArray:
        """Copy the strings at `indices`."""
        starts = self.offsets[indices]
        byte_counts = self.offsets[indices + 1] - starts
        offsets = np.append(0, np.cumsum(byte_counts))
        byte_indices = np.repeat(starts - offsets[:-1], byte_counts) + np.arange(offsets[-1])
        return StringArray(self.data[byte_indices], offsets)

    def get_slice(self, start: int, stop: int) -> StringArray:
        """Return the strings with indices in [`start`, `stop`), without copying their data."""
        offsets = self.offsets[start : stop + 1]
        return StringArray(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])


class Chunk(NamedTuple):
    """Segments of consecutive sequences (records or regions), concatenated.

    Segment `i` belongs to the input's sequence `first_sequence_index + i`. Every sequence, even
    an empty one, has a segment in at least one chunk. Segments are separated by one `SEPARATOR`,
    so no window spans two of them. Only the first segment can continue a sequence of the previous
    chunk, and only the last can be continued by the next chunk. In that case
    `sequence[core_length:]` is the overlap: a copy of the next chunk's first bases.

    Attributes
    ----------
    sequence
        The input's characters as ASCII, without whitespace. Read-only.
    core_length
        This chunk reports the windows that start before this index of `sequence`.
    first_sequence_index
        The index in the input of the first segment's sequence.
    segment_offsets
        The index in `sequence` of each segment's first base. The first offset is 0.
    segment_coordinates
        The coordinate on its record of each segment's first base.
    names
        The name of each segment's record.
    region_names, region_starts
        The label and start coordinate of each segment's region, or None without regions.
    region_strands, region_anchors
        The strand (1, -1, or 0 for none) and anchor coordinate of each segment's region, or None.
    gene_names
        The gene of each segment's region, or None without an annotation.
    preceding_base_count
        The number of bases of the first segment's sequence that are in earlier chunks.
    is_continued
        Whether the last segment's sequence continues in the next chunk.
    flanks
        Shape (segment count, 2, `FLANK_LENGTH`): the characters of each segment's record before
        and after the segment and its overlap, padded with N. None if no segment has any, or if the
        chunk was read without `with_flanks`.
    """

    sequence: NDArray[np.uint8]
    core_length: int
    first_sequence_index: int
    segment_offsets: NDArray[np.int64]
    segment_coordinates: NDArray[np.int64]
    names: StringArray
    region_names: StringArray | None = None
    region_starts: NDArray[np.int64] | None = None
    preceding_base_count: int = 0
    is_continued: bool = False
    flanks: NDArray[np.uint8] | None = None
    region_strands: NDArray[np.int8] | None = None
    region_anchors: NDArray[np.int64] | None = None
    gene_names: StringArray | None = None

    @property
    def segment_ends(self) -> NDArray[np.int64]:
        """The index in `sequence` after each segment's last base, excluding the overlap."""
        return np.append(self.segment_offsets[1:] - 1, self.core_length)

    @property
    def segment_lengths(self) -> NDArray[np.int64]:
        """Each segment's length, excluding the overlap. A sequence's segments sum to its length."""
        return self.segment_ends - self.segment_offsets

    @property
    def base_count(self) -> int:
        """The sum of `segment_lengths`."""
        separator_count = len(self.segment_offsets) - 1
        return self.core_length - separator_count

    @property
    def labels(self) -> StringArray:
        """Each segment's region label or, without regions, its record name."""
        return self.names if self.region_names is None else self.region_names


# A function that reads a chunk. It may be called once, from any thread, in any order.
type PendingChunk = Callable[[], Chunk]
