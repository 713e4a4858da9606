"""Divide sequences of known lengths into chunks and shards.

Both lay the sequences out on one axis, where each takes one position more than it has bases: the
separator in a chunk. An empty sequence therefore belongs to a chunk and to a shard too.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class SequenceRange(NamedTuple):
    """The sequences with indices in [`first_index`, `stop_index`), trimmed at both ends.

    Attributes
    ----------
    preceding_base_count
        The bases at the start of the first sequence that belong to earlier ranges.
    following_base_count
        The bases at the end of the last sequence that belong to later ranges.
    """

    first_index: int
    stop_index: int
    preceding_base_count: int
    following_base_count: int


def plan_chunks(
    lengths: NDArray[np.int64],
    chunk_size: int,
    preceding_base_count: int = 0,
    following_base_count: int = 0,
    max_sequence_count: int | None = None,
) -> Iterator[SequenceRange]:
    """Pack sequences into chunks of `chunk_size`, and split only those that are longer than that.

    `preceding_base_count` and `following_base_count` trim the input as in a `SequenceRange`.
    No chunk has more than `max_sequence_count` sequences.
    """
    axis_stops = np.cumsum(lengths + 1)
    first_index = 0
    while first_index < len(lengths):
        length = int(lengths[first_index])
        is_last = first_index == len(lengths) - 1
        end = length - following_base_count if is_last else length
        while end - preceding_base_count > chunk_size:
            remaining_count = length - preceding_base_count - chunk_size
            yield SequenceRange(first_index, first_index + 1, preceding_base_count, remaining_count)
            preceding_base_count += chunk_size
        axis_limit = axis_stops[first_index] - length + preceding_base_count + chunk_size
        stop_index = max(first_index + 1, int(axis_stops.searchsorted(axis_limit, "right")))
        if max_sequence_count:
            stop_index = min(stop_index, first_index + max_sequence_count)
        remaining_count = following_base_count if stop_index == len(lengths) else 0
        yield SequenceRange(first_index, stop_index, preceding_base_count, remaining_count)
        first_index = stop_index
        preceding_base_count = 0


def plan_shard(
    lengths: NDArray[np.int64],
    preceding_base_count: int,
    following_base_count: int,
    *,
    shard_index: int,
    shard_count: int,
    can_split_sequences: bool,
) -> SequenceRange:
    """Return the range of one of `shard_count` shards of about equal size.

    `preceding_base_count` and `following_base_count` trim the input as in a `SequenceRange`.
    """
    axis_stops = np.cumsum(lengths + 1)
    axis_starts = axis_stops - lengths - 1
    input_start = preceding_base_count
    input_stop = int(lengths.sum()) + len(lengths)
    if following_base_count:
        input_stop -= following_base_count + 1  # The separator belongs to a later range too.

    def find_boundary(boundary_index: int) -> int:
        """Return the axis position at which shard `boundary_index` starts."""
        position = input_start + (input_stop - input_start) * boundary_index // shard_count
        index = int(axis_stops.searchsorted(position, "right"))
        if boundary_index in (0, shard_count) or index == len(lengths):
            return position
        coordinate = position - axis_starts[index]
        if coordinate == 0 or (can_split_sequences and coordinate < lengths[index]):
            return position
        if coordinate > lengths[index] // 2:  # Round to the nearer end of the sequence.
            return min(input_stop, int(axis_stops[index]))
        return max(input_start, int(axis_starts[index]))

    shard_start = find_boundary(shard_index)
    shard_stop = find_boundary(shard_index + 1)
    first_index = int(axis_stops.searchsorted(shard_start, "right"))
    stop_index = int(axis_starts.searchsorted(shard_stop))
    if shard_start >= shard_stop or first_index >= stop_index:
        return SequenceRange(first_index, first_index, 0, 0)
    last_sequence_end = int(axis_stops[stop_index - 1]) - 1
    return SequenceRange(
        first_index,
        stop_index,
        preceding_base_count=shard_start - int(axis_starts[first_index]),
        following_base_count=max(0, last_sequence_end - shard_stop),
    )
