"""Read an even, reproducible subsample of an input, to fit a background.

The sequences are laid out on one axis, each followed by a separator, and the axis is cut into
blocks. The subsample has every `stride`-th block, where `stride` is the smallest power of 2 that
leaves at most `max_block_count` blocks. It depends only on the sequences: a pipe, an indexed file
and strings in memory give the same one.
"""

import numpy as np
from numpy.typing import NDArray

from fastscan.parallel import Task, run_in_order
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import SEPARATOR, Chunk
from fastscan.sequences.fasta.source import FastaSource
from fastscan.sequences.pipeline import ProgressCallback, map_chunks
from fastscan.sequences.region_source import RegionSource

BLOCK_LENGTH = 4096

_CHUNK_SIZE = 1 << 20
_INTERVALS_PER_FETCH = 128
_SEPARATOR_BYTE = bytes([SEPARATOR])


def read_subsample(
    source: SequenceSource,
    max_block_count: int,
    thread_count: int,
    progress: ProgressCallback | None = None,
) -> bytes:
    """Return the subsample of `source`, with a separator after each contiguous fragment of DNA."""
    indexed = source.get_indexed_records() if isinstance(source, FastaSource) else source
    if isinstance(indexed, RegionSource) and not indexed.is_shard:
        axis_length = indexed.base_count + len(indexed.starts)
        stride = _choose_stride(axis_length, max_block_count)
        if stride > 1:
            subsample = _fetch_blocks(indexed, stride, thread_count)
            if progress is not None:
                progress(indexed.base_count)
            return subsample
    return _stream_blocks(source, max_block_count, thread_count, progress)


def _choose_stride(axis_length: int, max_block_count: int) -> int:
    stride = 1
    while axis_length > stride * max_block_count * BLOCK_LENGTH:
        stride *= 2
    return stride


def _stream_blocks(
    source: SequenceSource,
    max_block_count: int,
    thread_count: int,
    progress: ProgressCallback | None,
) -> bytes:
    """Read all of `source`, and drop every other block whenever there are too many."""
    blocks: list[bytes] = []
    stride = 1
    axis_length = 0
    for text in map_chunks(
        _copy_axis_text,
        source,
        chunk_size=_CHUNK_SIZE,
        overlap=0,
        threads=thread_count,
        progress=progress,
    ):
        text_start = axis_length
        axis_length += len(text)
        if partial_length := text_start % (stride * BLOCK_LENGTH):
            blocks[-1] += text[: max(BLOCK_LENGTH - partial_length, 0)]
        for start in range(len(blocks) * stride * BLOCK_LENGTH, axis_length, stride * BLOCK_LENGTH):
            blocks.append(text[start - text_start : start - text_start + BLOCK_LENGTH])
        while len(blocks) > max_block_count:
            blocks = blocks[::2]
            stride *= 2
    if stride == 1:
        return b"".join([*blocks, _SEPARATOR_BYTE])
    return _SEPARATOR_BYTE.join([*blocks, b""])


def _copy_axis_text(chunk: Chunk) -> bytes:
    text = chunk.sequence.tobytes()
    return text if chunk.is_continued else text + _SEPARATOR_BYTE


def _fetch_blocks(source: RegionSource, stride: int, thread_count: int) -> bytes:
    """Read only every `stride`-th block, through the index."""
    lengths = source.ends - source.starts
    axis_stops = np.cumsum(lengths + 1)
    block_starts = np.arange(0, axis_stops[-1], stride * BLOCK_LENGTH)
    block_stops = np.minimum(block_starts + BLOCK_LENGTH, axis_stops[-1])

    # A block has one interval for each sequence that it overlaps.
    first_rows = axis_stops.searchsorted(block_starts, "right")
    row_counts = axis_stops.searchsorted(block_stops) + 1 - first_rows
    blocks = np.repeat(np.arange(len(block_starts)), row_counts)
    first_intervals = np.cumsum(row_counts) - row_counts
    rows = np.arange(len(blocks)) + (first_rows - first_intervals)[blocks]
    coordinate_shifts = source.ends[rows] + 1 - axis_stops[rows]
    starts = np.maximum(block_starts[blocks] + coordinate_shifts, source.starts[rows])
    ends = np.minimum(block_stops[blocks] + coordinate_shifts, source.ends[rows])

    def fetch_batch(first_interval: int) -> Task[NDArray[np.uint8]]:
        batch = slice(first_interval, first_interval + _INTERVALS_PER_FETCH)
        records = source.records[rows[batch]]
        yield source.reference.fetch_intervals(records, starts[batch], ends[batch]), True

    tasks = map(fetch_batch, range(0, len(rows), _INTERVALS_PER_FETCH))
    batches = [sequence.tobytes() for sequence in run_in_order(tasks, thread_count)]
    return _SEPARATOR_BYTE.join([*batches, b""])
