"""Fetch intervals from a FASTA file by the offsets in its index."""

from collections.abc import Callable
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.io import bgzf
from fastscan.kernels import fasta_parsing as parsing
from fastscan.kernels.alphabet import VECTOR_BYTES
from fastscan.sequences.chunk import StringArray
from fastscan.sequences.fasta.byte_source import ByteSource
from fastscan.sequences.fasta.range_readers import BgzfRangeReader, IndexMismatchError, RangeReader
from fastscan.sequences.reference import IndexedReference

# The columns of an index table, which are those of a .fai file after the name.
FAI_LENGTH = 0
FAI_OFFSET = 1
FAI_LINE_BASES = 2
FAI_LINE_BYTES = 3
FAI_COLUMN_COUNT = 4

_MAX_MERGED_GAP = 2048  # Reading this many unused bytes costs about as much as a system call.
# Up to this many backward seeks are taken for sorted regions with the records in another order.
_MAX_SEEKS_IF_SORTED = 30


class FastaReference(IndexedReference):
    """A FASTA file with its index. Every fetch verifies the bases and line endings that it reads.

    Parameters
    ----------
    source
        The FASTA file.
    reader
        Reads `source`, or a temporary copy of its bases if it cannot be indexed.
    names, index_table
        Each record's name, and its row of `FAI_*` columns, which describes the bytes of `reader`.
    rebuild_index
        Indexes `source` again.
    """

    def __init__(
        self,
        source: ByteSource,
        reader: RangeReader,
        names: StringArray,
        index_table: NDArray[np.int64],
        rebuild_index: Callable[[ByteSource], FastaReference],
    ) -> None:
        super().__init__(source.name, names, index_table[:, FAI_LENGTH].copy())
        self.source = source
        self.reader = reader
        self.index_table = index_table
        self._rebuild_index = rebuild_index
        self._rebuilt: FastaReference | None = None

    def fetch_intervals(
        self, records: NDArray[np.int64], starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> NDArray[np.uint8]:
        try:
            return (self._rebuilt or self).read_intervals(records, starts, ends)
        except IndexMismatchError:
            # If the file itself is invalid, this raises an error that names the line.
            rebuilt = self._rebuild_index(self.source)
        has_same_lengths = np.array_equal(rebuilt.lengths, self.lengths)
        if not has_same_lengths or rebuilt._records_by_name != self._records_by_name:
            raise InputError(
                f"{self.name} no longer has the records that its index lists; "
                f"delete {self.name}.fai and run again"
            )
        self._rebuilt = rebuilt
        return rebuilt.read_intervals(records, starts, ends)

    def fetch_interval(self, record: int, start: int, end: int) -> bytes:
        try:
            return (self._rebuilt or self)._read_interval(record, start, end)
        except IndexMismatchError:  # `fetch_intervals` rebuilds the index.
            return super().fetch_interval(record, start, end)

    def _read_interval(self, record: int, start: int, end: int) -> bytes:
        """As `read_intervals` for one interval, with the offsets computed without NumPy."""
        _, record_offset, line_bases, line_bytes = self.index_table[record].tolist()
        first_line, first_column = divmod(start, line_bases)
        last_line, last_column = divmod(end - 1, line_bases)
        byte_start = record_offset + first_line * line_bytes + first_column
        byte_stop = record_offset + last_line * line_bytes + last_column + 1
        content = self.reader.read_range(byte_start, byte_stop)
        if len(content) != byte_stop - byte_start:
            raise IndexMismatchError
        length = end - start
        interval = np.zeros((1, parsing.INTERVAL_COLUMN_COUNT), np.int64)
        interval[0, parsing.INTERVAL_LENGTH] = length
        interval[0, parsing.INTERVAL_FIRST_LINE_BASES] = line_bases - first_column
        interval[0, parsing.INTERVAL_LINE_BASES] = line_bases
        interval[0, parsing.INTERVAL_LINE_BYTES] = line_bytes
        sequence = np.empty(length + VECTOR_BYTES, np.uint8)
        characters = np.frombuffer(content, np.uint8)
        if not parsing.copy_intervals.entry_point(characters, interval, sequence):
            raise IndexMismatchError
        return sequence.tobytes()[:length]

    def get_byte_offsets(
        self, records: NDArray[np.int64], coordinates: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Return the offset in the content of the base at each record's coordinate."""
        rows = self.index_table[records]
        line_indices, column_indices = np.divmod(coordinates, rows[:, FAI_LINE_BASES])
        line_offsets: NDArray[np.int64] = line_indices * rows[:, FAI_LINE_BYTES]
        return rows[:, FAI_OFFSET] + line_offsets + column_indices

    def read_intervals(
        self, records: NDArray[np.int64], starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> NDArray[np.uint8]:
        """As `fetch_intervals`, but raise `IndexMismatchError` if the index is wrong."""
        lengths = ends - starts
        line_bases = self.index_table[records, FAI_LINE_BASES]
        intervals = np.zeros((len(records), parsing.INTERVAL_COLUMN_COUNT), np.int64)
        intervals[:, parsing.INTERVAL_LENGTH] = lengths
        intervals[:, parsing.INTERVAL_FIRST_LINE_BASES] = line_bases - starts % line_bases
        intervals[:, parsing.INTERVAL_LINE_BASES] = line_bases
        intervals[:, parsing.INTERVAL_LINE_BYTES] = self.index_table[records, FAI_LINE_BYTES]
        content = b""
        nonempty = np.flatnonzero(lengths > 0)
        if len(nonempty):
            byte_starts = self.get_byte_offsets(records[nonempty], starts[nonempty])
            byte_stops = self.get_byte_offsets(records[nonempty], ends[nonempty] - 1) + 1
            content, offsets = self._read_merged_ranges(byte_starts, byte_stops)
            intervals[nonempty, parsing.INTERVAL_OFFSET] = offsets
        length_with_separators = int(lengths.sum()) + len(lengths)
        sequence = np.empty(length_with_separators + VECTOR_BYTES, np.uint8)
        if not parsing.copy_intervals(np.frombuffer(content, np.uint8), intervals, sequence):
            raise IndexMismatchError
        return sequence[: max(length_with_separators - 1, 0)]  # Without the last separator.

    def _read_merged_ranges(
        self, starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> tuple[bytes, NDArray[np.int64]]:
        """Read bytes that include the given ranges. Returns them and each range's index in them."""
        merged_starts, merged_stops = _merge_nearby_ranges(starts, stops)
        ranges = list(zip(merged_starts.tolist(), merged_stops.tolist(), strict=True))
        content = self.reader.read_ranges(ranges)
        content_stops = np.cumsum(merged_stops - merged_starts)
        if len(content) != content_stops[-1]:
            raise IndexMismatchError
        merged_indices = merged_starts.searchsorted(starts, "right") - 1
        return content, starts + (content_stops - merged_stops)[merged_indices]

    def prefetch_intervals(
        self,
        records: NDArray[np.int64],
        starts: NDArray[np.int64],
        ends: NDArray[np.int64] | None = None,
    ) -> None:
        if not isinstance(self.reader, BgzfRangeReader):
            return
        byte_starts = self.get_byte_offsets(records, starts)
        backward_seek_count = np.count_nonzero(np.diff(byte_starts) < -bgzf.MAX_BLOCK_SIZE)
        if backward_seek_count <= min(len(self.lengths), _MAX_SEEKS_IF_SORTED):
            return
        if ends is None:
            self.reader.cache_ranges([0], [self.reader.size])
        else:
            byte_stops = self.get_byte_offsets(records, ends)
            merged_starts, merged_stops = _merge_nearby_ranges(byte_starts, byte_stops)
            self.reader.cache_ranges(merged_starts.tolist(), merged_stops.tolist())

    def close(self) -> None:
        self.reader.source.close()
        self.source.close()

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if self.source.path is None:
            raise InputError(f"{self.name} is a pipe, which another process cannot read")
        if self.reader.source is not self.source:  # Every process makes its own temporary copy.
            return self._rebuild_index, (self.source,)
        return super().__reduce_ex__(protocol)


def _merge_nearby_ranges(
    starts: NDArray[np.int64], stops: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Sort one or more byte ranges, and merge those at most `_MAX_MERGED_GAP` bytes apart."""
    starts = np.sort(starts)
    stops = np.sort(stops)
    is_gap = starts[1:] > stops[:-1] + _MAX_MERGED_GAP
    return starts[np.append(True, is_gap)], stops[np.append(is_gap, True)]
