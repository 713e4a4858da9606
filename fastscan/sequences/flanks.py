"""Make `Chunk.flanks`: the bases of each segment's record that precede and follow the segment."""

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.flanks import split_flanks
from fastscan.kernels.gc_bins import FLANK_LENGTH
from fastscan.sequences.reference import IndexedReference

_PADDING = ord("N")


def make_outer_flanks(
    segment_count: int, preceding_bases: NDArray[np.uint8], following_bases: NDArray[np.uint8]
) -> NDArray[np.uint8] | None:
    """Return the flanks of a chunk whose records are complete, except at its two ends."""
    left_flank = preceding_bases[-FLANK_LENGTH:]
    right_flank = following_bases[:FLANK_LENGTH]
    if len(left_flank) == len(right_flank) == 0:
        return None
    flanks = _allocate_flanks(segment_count)
    flanks[0, 0, FLANK_LENGTH - len(left_flank) :] = left_flank
    flanks[-1, 1, : len(right_flank)] = right_flank
    return flanks


def fetch_with_flanks(
    reference: IndexedReference,
    records: NDArray[np.int64],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
    """Return `reference.fetch_intervals(records, starts, ends)` and the intervals' flanks."""
    lengths = ends - starts
    # The record of an empty interval need not exist.
    nonempty = np.flatnonzero(lengths)
    left_lengths = np.zeros_like(lengths)
    left_lengths[nonempty] = np.minimum(starts[nonempty], FLANK_LENGTH)
    right_lengths = np.zeros_like(lengths)
    following_counts = reference.lengths[records[nonempty]] - ends[nonempty]
    right_lengths[nonempty] = np.minimum(following_counts, FLANK_LENGTH)

    extended = reference.fetch_intervals(records, starts - left_lengths, ends + right_lengths)
    sequence_length = int(lengths.sum()) + len(lengths) - 1
    if len(extended) == sequence_length:
        return extended, None
    if len(lengths) == 1:  # A view avoids copying a part of a long record.
        start = int(left_lengths[0])
        end = start + sequence_length
        return extended[start:end], make_outer_flanks(1, extended[:start], extended[end:])
    sequence = np.empty(sequence_length, np.uint8)
    flanks = _allocate_flanks(len(lengths))
    split_flanks(extended, left_lengths, lengths, right_lengths, sequence, flanks.ravel())
    return sequence, flanks


def _allocate_flanks(segment_count: int) -> NDArray[np.uint8]:
    return np.full((segment_count, 2, FLANK_LENGTH), _PADDING, np.uint8)
