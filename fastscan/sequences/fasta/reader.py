"""Read a FASTA file sequentially into chunks."""

from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.kernels import fasta_parsing as parsing
from fastscan.kernels.alphabet import VECTOR_BYTES
from fastscan.kernels.gc_bins import FLANK_LENGTH
from fastscan.sequences.chunk import Chunk, StringArray
from fastscan.sequences.fasta.byte_source import ByteSource
from fastscan.sequences.fasta.diagnostics import make_parse_error
from fastscan.sequences.flanks import make_outer_flanks

_MAX_SEGMENTS_PER_CHUNK = 1 << 15
_NO_BASES = np.empty(0, np.uint8)
_NAME_BUFFER_SIZE = 32 * _MAX_SEGMENTS_PER_CHUNK


class FastaReader:
    """One pass over a FASTA file, which also measures the line layout that an index needs.

    `chunk_size`, `overlap` and `with_flanks` are those of `SequenceSource.iter_chunks`.
    """

    def __init__(
        self, source: ByteSource, chunk_size: int, overlap: int, with_flanks: bool = False
    ) -> None:
        self._source = source
        self._chunk_size = chunk_size
        self._overlap = overlap
        self._flank_length = FLANK_LENGTH if with_flanks else 0
        self._capacity = chunk_size + overlap + self._flank_length
        # The buffers and the state of `parse_fasta`. The padding lets it copy entire vectors.
        self._sequence = np.empty(self._capacity + VECTOR_BYTES, np.uint8)
        self._names = np.empty(_NAME_BUFFER_SIZE, np.uint8)
        self._segments = np.zeros((_MAX_SEGMENTS_PER_CHUNK, parsing.SEGMENT_COLUMN_COUNT), np.int64)
        self._state = np.zeros(parsing.STATE_FIELD_COUNT, np.int64)
        self._state[parsing.LINE_NUMBER] = 1
        self._state[parsing.AFTER_LAST_CR] = -1
        # The position in the input of the buffers' first segment.
        self._first_sequence_index = 0
        self._preceding_base_count = 0
        self._left_flank = _NO_BASES  # Valid if `_preceding_base_count` is not 0.

    @property
    def is_ragged(self) -> bool:
        """Whether a record read so far has a line layout that an index cannot describe."""
        return bool(self._state[parsing.IS_RAGGED])

    def get_line_layout(self, chunk: Chunk) -> NDArray[np.int64]:
        """Return the file offset, line bases and line bytes of each segment's record.

        `chunk` must be the chunk yielded last. Values that are not yet known are 0.
        """
        return self._segments[: len(chunk.segment_offsets), parsing.FILE_OFFSET :].copy()

    def iter_chunks(self) -> Iterator[Chunk]:
        """Parse the file and yield its chunks."""
        block_offset = 0
        with closing(self._iter_blocks()) as blocks:
            for block in blocks:
                yield from self._parse_block(block, block_offset)
                block_offset += len(block)
        segment_count = int(self._state[parsing.SEGMENT_COUNT])
        if segment_count == 0:
            raise InputError(f"{self._source.name} contains no sequences, expected FASTA records")
        yield self._make_chunk(int(self._state[parsing.SEQUENCE_LENGTH]), segment_count)

    def _iter_blocks(self) -> Generator[bytes]:
        """Yield the content in blocks that do not end inside a byte-order mark."""
        carry = b""
        for source_block in self._source.iter_blocks():
            block = carry + source_block
            carry = b""
            for bom_prefix in (BOM_UTF8[:1], BOM_UTF8[:2]):
                if block.endswith(bom_prefix):
                    carry = bom_prefix
            yield block.removesuffix(carry)
        yield carry

    def _parse_block(self, block: bytes, block_offset: int) -> Iterator[Chunk]:
        """Parse `block`, and yield a chunk whenever a buffer is full."""
        block_array = np.frombuffer(block, np.uint8)
        index = 0
        while index < len(block):
            index = parsing.parse_fasta(
                block_array,
                index,
                block_offset,
                self._capacity,
                self._sequence,
                self._names,
                self._segments,
                self._state,
            )
            if self._state[parsing.IS_AT_INVALID_BYTE]:
                index = self._skip_bom_or_raise(block, index, block_offset)
            elif index < len(block):
                yield from self._flush_chunk(is_at_header=block[index] == ord(">"))

    def _flush_chunk(self, *, is_at_header: bool) -> Iterator[Chunk]:
        """Yield one chunk from the full buffers, and then remove it from them."""
        sequence_length = int(self._state[parsing.SEQUENCE_LENGTH])
        segment_count = int(self._state[parsing.SEGMENT_COUNT])
        if is_at_header:  # Every record in the buffers is complete.
            yield self._make_chunk(sequence_length, segment_count)
            self._first_sequence_index += segment_count
            self._preceding_base_count = 0
            self._clear_buffers()
        elif segment_count > 1:  # The last record may still fit in the next chunk, unsplit.
            last_offset = int(self._segments[segment_count - 1, parsing.SEQUENCE_OFFSET])
            yield self._make_chunk(last_offset - 1, segment_count - 1)
            self._first_sequence_index += segment_count - 1
            self._preceding_base_count = 0
            self._keep_last_segment(last_offset)
        else:  # One record fills the buffer, so it is split.
            chunk = self._make_chunk(self._chunk_size + self._overlap, 1, sequence_length)
            yield chunk._replace(core_length=self._chunk_size, is_continued=True)
            if self._flank_length:
                core_end = self._sequence[: self._chunk_size][-FLANK_LENGTH:]
                self._left_flank = np.append(self._get_left_flank(), core_end)[-FLANK_LENGTH:]
            self._preceding_base_count += self._chunk_size
            self._keep_last_segment(self._chunk_size)

    def _clear_buffers(self) -> None:
        self._sequence = np.empty_like(self._sequence)  # The chunk keeps the previous buffer.
        self._state[parsing.SEQUENCE_LENGTH] = 0
        self._state[parsing.SEGMENT_COUNT] = 0
        self._state[parsing.NAMES_LENGTH] = 0

    def _keep_last_segment(self, sequence_start: int) -> None:
        """Clear the buffers, except for the last segment's bases from `sequence_start` on."""
        last_segment = self._segments[self._state[parsing.SEGMENT_COUNT] - 1]
        bases = self._sequence[sequence_start : self._state[parsing.SEQUENCE_LENGTH]]
        name = self._names[last_segment[parsing.NAME_OFFSET] : self._state[parsing.NAMES_LENGTH]]
        self._clear_buffers()
        self._sequence[: len(bases)] = bases
        self._names[: len(name)] = name
        self._segments[0] = last_segment
        self._segments[0, parsing.SEQUENCE_OFFSET] = 0
        self._segments[0, parsing.NAME_OFFSET] = 0
        self._state[parsing.SEQUENCE_LENGTH] = len(bases)
        self._state[parsing.SEGMENT_COUNT] = 1
        self._state[parsing.NAMES_LENGTH] = len(name)

    def _get_left_flank(self) -> NDArray[np.uint8]:
        return self._left_flank if self._preceding_base_count else _NO_BASES

    def _make_chunk(self, sequence_length: int, segment_count: int, flank_end: int = 0) -> Chunk:
        """Make a chunk of the first `segment_count` segments in the buffers.

        Buffered bases from `sequence_length` to `flank_end` are the last segment's right flank.
        """
        right_flank = self._sequence[sequence_length:flank_end]
        segment_coordinates = np.zeros(segment_count, np.int64)
        segment_coordinates[0] = self._preceding_base_count
        return Chunk(
            sequence=self._sequence[:sequence_length],
            core_length=sequence_length,
            first_sequence_index=self._first_sequence_index,
            segment_offsets=self._segments[:segment_count, parsing.SEQUENCE_OFFSET].copy(),
            segment_coordinates=segment_coordinates,
            names=self._copy_names(segment_count),
            preceding_base_count=self._preceding_base_count,
            flanks=make_outer_flanks(segment_count, self._get_left_flank(), right_flank),
        )

    def _copy_names(self, segment_count: int) -> StringArray:
        """Copy the first `segment_count` names. A record without one is named by its index."""
        offsets = self._segments[: segment_count + 1, parsing.NAME_OFFSET].copy()
        if segment_count == self._state[parsing.SEGMENT_COUNT]:
            offsets = np.append(offsets[:segment_count], self._state[parsing.NAMES_LENGTH])
        names = StringArray(self._names[: offsets[-1]].copy(), offsets)
        if np.count_nonzero(offsets[1:] == offsets[:-1]) == 0:
            return names
        indexed_names = enumerate(names.tolist(), self._first_sequence_index)
        return StringArray.from_strings(name or str(index) for index, name in indexed_names)

    def _skip_bom_or_raise(self, block: bytes, index: int, block_offset: int) -> int:
        """Return the index after a byte-order mark at `index`. Any other byte is an error.

        Concatenated files have such marks at the start of later lines too.
        """
        mode = int(self._state[parsing.MODE])
        if mode == parsing.AT_LINE_START and block.startswith(BOM_UTF8, index):
            if block_offset + index > 0:
                self._state[parsing.IS_RAGGED] = 1
            return index + len(BOM_UTF8)
        raise make_parse_error(
            block,
            index,
            file_name=self._source.name,
            line_number=int(self._state[parsing.LINE_NUMBER]),
            has_record=bool(self._state[parsing.SEGMENT_COUNT]),
            is_in_header=mode >= parsing.BEFORE_NAME,
        )
