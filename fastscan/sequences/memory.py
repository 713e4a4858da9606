"""Strings of DNA as a sequence source and as a reference."""

import ctypes
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.kernels.alphabet import (
    IS_VALID_CHARACTER,
    count_invalid_characters_kernel,
)
from fastscan.kernels.gc_bins import FLANK_LENGTH
from fastscan.kernels.number_formatting import WORD_SIZE, format_consecutive_integers
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import SEPARATOR, Chunk, PendingChunk, StringArray
from fastscan.sequences.flanks import make_outer_flanks
from fastscan.sequences.partitioning import SequenceRange, plan_chunks
from fastscan.sequences.reference import IndexedReference
lazy from fastscan.sequences.fasta.diagnostics import describe_invalid_character
lazy from fastscan.sequences.region_source import RegionSource

_SINGLE_ZERO = np.zeros(1, np.int64)
_FIRST_DEFAULT_NAME = StringArray.from_strings(["0"])
_MIN_ZERO_COPY_LENGTH = 1 << 14  # A shorter slice is faster to copy than to view.

_get_utf8_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(
    ("PyUnicode_AsUTF8", ctypes.pythonapi)
)


class InMemorySource(SequenceSource):
    """Sequences as `strings`. If `names` is None, they are named by their indices."""

    def __init__(self, strings: Sequence[str], names: Sequence[str] | None) -> None:
        self.strings = strings
        self.names = names

    @property
    def is_in_memory(self) -> bool:
        return True

    @property
    def base_count(self) -> int:
        return sum(map(len, self.strings))

    def iter_chunks(
        self, chunk_size: int, overlap: int, *, with_flanks: bool = False
    ) -> Iterator[PendingChunk]:
        if len(self.strings) == 1 and len(self.strings[0]) <= chunk_size:
            return iter((self._make_single_sequence_chunk,))
        lengths = self.compute_lengths()
        return (
            partial(self._make_chunk, chunk_range, lengths, overlap, with_flanks)
            for chunk_range in plan_chunks(lengths, chunk_size)
        )

    def open_reference(self) -> IndexedReference:
        return InMemoryReference(self)

    def shard(self, index: int, count: int, *, whole: bool = False) -> SequenceSource:
        return RegionSource.from_records(self.open_reference()).shard(index, count, whole=whole)

    def compute_lengths(self) -> NDArray[np.int64]:
        """Return the length of every sequence."""
        return np.fromiter(map(len, self.strings), np.int64, len(self.strings))

    def pack_names(self, first_index: int, stop_index: int) -> StringArray:
        """Return the names of the sequences with indices in [`first_index`, `stop_index`)."""
        if self.names is not None:
            return StringArray.from_strings(self.names[first_index:stop_index])
        name_count = stop_index - first_index
        data = np.empty(name_count * len(str(stop_index)) + WORD_SIZE, np.uint8)
        offsets = np.empty(name_count + 1, np.int64)
        format_consecutive_integers(first_index, data, offsets)
        return StringArray(data[: offsets[-1]], offsets)

    def make_character_error(self, first_index: int) -> InputError:
        """Make the error for the first invalid character in the sequences from `first_index` on."""
        for index in range(first_index, len(self.strings)):
            string = self.strings[index]
            sequence = _encode_slice(string, 0, len(string))
            if count_invalid_characters_kernel(sequence):
                position = int(IS_VALID_CHARACTER[sequence].argmin())
                message = describe_invalid_character(string[position])
                if string[position].isspace():
                    message += "; remove whitespace, as in ''.join(text.split())"
                name = self.names[index] if self.names else index
                return InputError(f"sequence {name}, position {position}: {message}")
        raise AssertionError(f"no invalid character from sequence {first_index} on")

    def _make_single_sequence_chunk(self) -> Chunk:
        """`_make_chunk` for one short sequence, where the cost of every NumPy call matters."""
        string = self.strings[0]
        sequence = _encode_slice(string, 0, len(string))
        if count_invalid_characters_kernel(sequence):
            raise self.make_character_error(0)
        names = StringArray.from_strings(self.names) if self.names else _FIRST_DEFAULT_NAME
        return Chunk(sequence, len(sequence), 0, _SINGLE_ZERO, _SINGLE_ZERO, names)

    def _make_chunk(
        self,
        chunk_range: SequenceRange,
        lengths: NDArray[np.int64],
        overlap: int,
        with_flanks: bool,
    ) -> Chunk:
        first_index, stop_index, preceding_base_count, following_base_count = chunk_range
        segment_count = stop_index - first_index
        overlap = min(overlap, following_base_count)
        segment_offsets = np.zeros(segment_count, np.int64)
        segment_coordinates = np.zeros(segment_count, np.int64)
        segment_coordinates[0] = preceding_base_count
        if segment_count == 1:
            end = int(lengths[first_index]) - following_base_count + overlap
            sequence = _encode_slice(self.strings[first_index], preceding_base_count, end)
        else:  # The last of several sequences is never split.
            strings = self.strings[first_index:stop_index]
            if preceding_base_count:
                strings = (strings[0][preceding_base_count:], *strings[1:])
            sequence = _join_and_encode(strings)
            lengths_with_separator = lengths[first_index : stop_index - 1] + 1
            segment_offsets[1:] = np.cumsum(lengths_with_separator) - preceding_base_count
        separator_count = segment_count - 1
        if count_invalid_characters_kernel(sequence) > separator_count:
            raise self.make_character_error(first_index)
        flanks = None
        if with_flanks:
            flank_start = max(preceding_base_count - FLANK_LENGTH, 0)
            end = int(lengths[stop_index - 1]) - following_base_count + overlap
            flanks = make_outer_flanks(
                segment_count,
                _encode_slice(self.strings[first_index], flank_start, preceding_base_count),
                _encode_slice(self.strings[stop_index - 1], end, end + FLANK_LENGTH),
            )
        return Chunk(
            sequence=sequence,
            core_length=len(sequence) - overlap,
            first_sequence_index=first_index,
            segment_offsets=segment_offsets,
            segment_coordinates=segment_coordinates,
            names=self.pack_names(first_index, stop_index),
            preceding_base_count=preceding_base_count,
            is_continued=following_base_count > 0,
            flanks=flanks,
        )


class InMemoryReference(IndexedReference):
    """Random access to the strings of an `InMemorySource`, by slicing."""

    def __init__(self, source: InMemorySource) -> None:
        lengths = source.compute_lengths()
        super().__init__("the genome", source.pack_names(0, len(lengths)), lengths)
        self._source = source

    def fetch_intervals(
        self, records: NDArray[np.int64], starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> NDArray[np.uint8]:
        strings = self._source.strings
        intervals = zip(records.tolist(), starts.tolist(), ends.tolist(), strict=True)
        # The record of an empty interval need not exist.
        sequence = _join_and_encode(
            [strings[record][start:end] if end > start else "" for record, start, end in intervals]
        )
        separator_count = max(len(records) - 1, 0)
        if count_invalid_characters_kernel(sequence) > separator_count:
            raise self._source.make_character_error(0)
        return sequence


def _join_and_encode(strings: Sequence[str]) -> NDArray[np.uint8]:
    joined = chr(SEPARATOR).join(strings)
    return _encode_slice(joined, 0, len(joined))


def _encode_slice(string: str, start: int, stop: int) -> NDArray[np.uint8]:
    """Return `string[start:stop]` as read-only bytes, with "?" for each non-ASCII character.

    CPython stores an ASCII string as one byte per character, so a long slice needs no copy.
    """
    if stop - start < _MIN_ZERO_COPY_LENGTH or not string.isascii():
        return np.frombuffer(string[start:stop].encode("ascii", "replace"), np.uint8)
    buffer = (ctypes.c_char * len(string)).from_address(_get_utf8_address(string))
    buffer.owner = string  # type: ignore[attr-defined]  # Keeps the string's memory allocated.
    return np.frombuffer(memoryview(buffer).toreadonly(), np.uint8)[start:stop]
