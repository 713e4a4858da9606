"""Count the windows that a scan scores: those in which every character is a valid base."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastscan.scanning.config import ScanConfig
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import map_chunks

COUNTING_CHUNK_SIZE = 1 << 18
_UPPERCASE_MASK = np.uint8(0xDF)


def count_segment_windows(config: ScanConfig, chunk: Chunk) -> NDArray[np.int64]:
    """Count the scored windows that start in the core of `chunk`, on the scanned strands.

    Returns an array indexed by segment and by `config.schema.distinct_widths`.
    """
    is_base = find_valid_bases(chunk.sequence, config.mask_lowercase)
    run_starts, run_ends = find_runs(is_base)
    run_segments = chunk.segment_offsets.searchsorted(run_starts, "right") - 1
    segment_count = len(chunk.segment_offsets)
    widths = config.schema.distinct_widths.tolist()
    counts = np.empty((segment_count, len(widths)), np.int64)
    for column, width in enumerate(widths):
        window_stops = np.minimum(run_ends - width + 1, chunk.core_length)
        run_window_counts = np.maximum(window_stops - run_starts, 0)
        counts[:, column] = np.bincount(run_segments, run_window_counts, segment_count)
    return counts * config.strand_count


def count_motif_windows(
    config: ScanConfig, source: SequenceSource, thread_count: int
) -> NDArray[np.int64]:
    """Count each motif's scored windows in `source`, on the scanned strands."""

    def count_chunk_windows(chunk: Chunk) -> NDArray[np.int64]:
        return count_segment_windows(config, chunk).sum(axis=0)

    zeros = np.zeros_like(config.schema.distinct_widths)
    counts_by_width = sum_chunk_counts(count_chunk_windows, zeros, config, source, thread_count)
    return counts_by_width[config.schema.width_index]


def sum_chunk_counts(
    count: Callable[[Chunk], NDArray[np.int64]],
    initial: NDArray[np.int64],
    config: ScanConfig,
    source: SequenceSource,
    thread_count: int,
) -> NDArray[np.int64]:
    """Return `initial` plus the sum of `count(chunk)` over the chunks of `source`."""
    chunk_counts = map_chunks(
        count,
        source,
        chunk_size=COUNTING_CHUNK_SIZE,
        overlap=config.overlap,
        threads=thread_count,
        with_flanks=config.has_gc_bins,
    )
    return sum(chunk_counts, initial)


def find_runs(mask: NDArray[np.bool_]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the start and the exclusive end of each run of True in `mask`."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[0::2].copy(), edges[1::2].copy()


def find_valid_bases(sequence: NDArray[np.uint8], mask_lowercase: bool) -> NDArray[np.bool_]:
    """Mark the characters A, C, G, T and U. Comparisons are faster here than a lookup table."""
    if not mask_lowercase:
        sequence = sequence & _UPPERCASE_MASK
    # In ASCII, A and C differ only in bit 1, and T and U only in bit 0.
    is_a_or_c = (sequence | 0b10) == ord("C")
    is_t_or_u = (sequence | 0b01) == ord("U")
    return is_a_or_c | (sequence == ord("G")) | is_t_or_u
