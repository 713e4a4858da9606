"""Read byte ranges of a file's content with `os.pread`, so that threads need no file position."""

import operator
import os
import struct
from bisect import bisect_left, bisect_right
from contextlib import suppress
from itertools import accumulate

import numpy as np

from fastscan.io import bgzf
from fastscan.kernels.file_ranges import read_file_ranges
from fastscan.sequences.fasta.byte_source import ByteSource, ScratchFile

try:
    from isal import isal_zlib as zlib
except ImportError:  # xopen depends on it only on x86-64 and Arm.
    import zlib  # type: ignore[no-redef]

type ByteRanges = list[tuple[int, int]]  # Half-open (start, stop) offsets.
type RangeReader = UncompressedRangeReader | BgzfRangeReader

# A .gzi index is a count, and that many entries: for each block but the first, its offset in the
# file and its offset in the content. All are little-endian 64-bit integers.
_GZI_COUNT_SIZE = 8
_GZI_ENTRY_SIZE = 16
EMPTY_GZI = bytes(_GZI_COUNT_SIZE)

_GZIP_SIZE_FIELD_LENGTH = 4  # A gzip member ends with its uncompressed size.
_GZIP_WBITS = 31
_MIN_KERNEL_RANGE_COUNT = 8  # Fewer ranges are read faster without creating arrays.


class IndexMismatchError(Exception):
    """A file's content is not where its index says, or cannot be described by an index."""


class UncompressedRangeReader:
    """Random access to an uncompressed file of `size` bytes."""

    is_compressed = False

    def __init__(self, source: ByteSource) -> None:
        self.source = source
        with source.open_descriptor() as descriptor:
            self.size = os.fstat(descriptor).st_size

    def read_range(self, start: int, stop: int) -> bytes:
        """As `read_ranges` for one range, with the least overhead."""
        return self.source.read_range(start, stop)

    def read_ranges(self, ranges: ByteRanges) -> bytes:
        """Read and concatenate `ranges`. The result is shorter if the file ends first."""
        with self.source.open_descriptor() as descriptor:
            if len(ranges) >= _MIN_KERNEL_RANGE_COUNT:
                starts, stops = np.array(list(zip(*ranges, strict=True)), np.int64)
                content = np.empty((stops - starts).sum(), np.uint8)
                if read_file_ranges(descriptor, starts, stops, content) == len(ranges):
                    return content.tobytes()
            # After a short read in the kernel, this raises the error or finds the end of the file.
            return b"".join([os.pread(descriptor, stop - start, start) for start, stop in ranges])


class BgzfRangeReader:
    """Random access to the `size` bytes of decompressed content of a bgzip file.

    The blocks after the last one that the index `gzi` lists are located by reading their headers.
    """

    is_compressed = True

    def __init__(self, source: ByteSource, gzi: bytes = EMPTY_GZI) -> None:
        self.source = source
        self._cache: _BlockCache | None = None
        # Each list has the start of every block, and then the end of the last block.
        self._file_offsets, self._content_offsets = _parse_gzi(gzi)
        self._append_unlisted_blocks()
        self.size = self._content_offsets[-1]

    def _append_unlisted_blocks(self) -> None:
        file_offsets = self._file_offsets
        content_offsets = self._content_offsets
        with self.source.open_descriptor() as descriptor:
            file_size = os.fstat(descriptor).st_size
            while file_offsets[-1] < file_size:
                header = os.pread(descriptor, bgzf.HEADER_SIZE, file_offsets[-1])
                block_size = bgzf.get_block_size(header)
                if not bgzf.is_bgzf(header) or block_size < len(header):
                    raise IndexMismatchError
                block_end = file_offsets[-1] + block_size
                size_field = os.pread(
                    descriptor, _GZIP_SIZE_FIELD_LENGTH, block_end - _GZIP_SIZE_FIELD_LENGTH
                )
                file_offsets.append(block_end)
                content_offsets.append(content_offsets[-1] + int.from_bytes(size_field, "little"))
        # The last block must end with the file, and must be the empty end marker.
        if file_offsets[-1] != file_size or content_offsets[-2] != content_offsets[-1]:
            raise IndexMismatchError

    def format_gzi(self) -> bytes:
        """Return the block index as `bgzip -r` writes it: without first block and end marker."""
        entries = np.array([self._file_offsets[1:-2], self._content_offsets[1:-2]], "<i8").T
        return struct.pack("<Q", len(entries)) + entries.tobytes()

    def read_range(self, start: int, stop: int) -> bytes:
        """As `read_ranges` for one range."""
        return self.read_ranges([(start, stop)])

    def read_ranges(self, ranges: ByteRanges) -> bytes:
        """Read and concatenate `ranges`. The result is shorter if the content ends first."""
        fragments = []
        cache = self._cache
        current_block_index = -1  # The block whose content is in `current_block`.
        current_block = b""
        with self.source.open_descriptor() as descriptor:
            for start, stop in ranges:
                while start < min(stop, self.size):
                    block_index = bisect_right(self._content_offsets, start) - 1
                    block_start = self._content_offsets[block_index]
                    fragment_stop = min(stop, self._content_offsets[block_index + 1])
                    fragment = None
                    if cache and block_index != current_block_index:
                        fragment = cache.read_range(block_index, start, fragment_stop)
                    if fragment is None:
                        if block_index != current_block_index:
                            current_block_index = block_index
                            current_block = self._decompress_block(descriptor, block_index)
                            if cache:
                                cache.add_block(block_index, block_start, current_block)
                        fragment = current_block[start - block_start : fragment_stop - block_start]
                    fragments.append(fragment)
                    start = fragment_stop
        return b"".join(fragments)

    def _decompress_block(self, descriptor: int, block_index: int) -> bytes:
        start, stop = self._file_offsets[block_index : block_index + 2]
        compressed = os.pread(descriptor, stop - start, start)
        try:
            block = zlib.decompress(compressed, _GZIP_WBITS, bgzf.MAX_BLOCK_SIZE)
        except zlib.error:  # type: ignore[misc]
            raise IndexMismatchError from None
        expected_size = self._content_offsets[block_index + 1] - self._content_offsets[block_index]
        if len(block) != expected_size:
            raise IndexMismatchError
        return block

    def cache_ranges(self, starts: list[int], stops: list[int]) -> None:
        """Keep these sorted, disjoint ranges of the content once they have been decompressed.

        Decompressing a block costs more than scanning a region, so it should happen only once.
        """
        if self._cache and self._cache.starts == starts and self._cache.stops == stops:
            return
        with suppress(OSError):  # Without a temporary directory, reading is only slower.
            self._cache = _BlockCache(starts, stops)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_cache": None}


def _parse_gzi(gzi: bytes) -> tuple[list[int], list[int]]:
    """Return the file offsets and content offsets of the first block and of those in `gzi`."""
    entry_count = int.from_bytes(gzi[:_GZI_COUNT_SIZE], "little")
    if len(gzi) != _GZI_COUNT_SIZE + _GZI_ENTRY_SIZE * entry_count:
        raise IndexMismatchError
    entries = np.append([0, 0], np.frombuffer(gzi, "<i8", offset=_GZI_COUNT_SIZE)).reshape(-1, 2)
    if (np.diff(entries, axis=0) < 0).any():
        raise IndexMismatchError
    file_offsets, content_offsets = entries.T.tolist()
    return file_offsets, content_offsets


class _BlockCache:
    """Selected ranges of the decompressed content, concatenated in a scratch file."""

    def __init__(self, starts: list[int], stops: list[int]) -> None:
        self.starts = starts
        self.stops = stops
        range_sizes = map(operator.sub, stops, starts, strict=True)
        self._scratch_offsets = list(accumulate(range_sizes, initial=0))
        self._scratch = ScratchFile()
        self._cached_blocks: set[int] = set()

    def add_block(self, block_index: int, block_start: int, block: bytes) -> None:
        """Store the selected ranges of `block`, whose content offset is `block_start`."""
        first_range = bisect_right(self.stops, block_start)
        stop_range = bisect_left(self.starts, block_start + len(block))
        if first_range >= stop_range or block_index in self._cached_blocks:
            return
        selected = b"".join(
            block[max(0, self.starts[index] - block_start) : self.stops[index] - block_start]
            for index in range(first_range, stop_range)
        )
        offset = self._scratch_offsets[first_range] + max(0, block_start - self.starts[first_range])
        with suppress(OSError):
            if os.pwrite(self._scratch.file.fileno(), selected, offset) == len(selected):
                self._cached_blocks.add(block_index)

    def read_range(self, block_index: int, start: int, stop: int) -> bytes | None:
        """Return a range that lies within one block, or None if it is not in the cache."""
        range_index = bisect_right(self.starts, start) - 1
        is_selected = range_index >= 0 and stop <= self.stops[range_index]
        if not is_selected or block_index not in self._cached_blocks:
            return None
        offset = self._scratch_offsets[range_index] + start - self.starts[range_index]
        return os.pread(self._scratch.file.fileno(), stop - start, offset)
