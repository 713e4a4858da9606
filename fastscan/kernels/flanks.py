"""Separate the segments of a chunk from the flanks that were fetched with them."""

from fastscan.kernels.gc_bins import FLANK_LENGTH
from fastscan.kernels.runtime.jit import (
    Int64Array,
    ReadOnlyBytes,
    UInt8Array,
    helper,
    kernel,
    unsigned,
)


@helper
def _copy_bytes(
    source: ReadOnlyBytes, source_start: int, target: UInt8Array, target_start: int, length: int
) -> None:
    for offset in range(length):
        target[unsigned(target_start + offset)] = source[unsigned(source_start + offset)]


@kernel
def split_flanks(
    extended: ReadOnlyBytes,
    left_lengths: Int64Array,
    segment_lengths: Int64Array,
    right_lengths: Int64Array,
    sequence: UInt8Array,
    flanks: UInt8Array,
) -> None:
    """Copy the segments and separators of `extended` to `sequence`, and the rest to `flanks`.

    `extended` has each segment between its two flanks, and a separator between segments. Requires
    flank lengths of at most `FLANK_LENGTH`, and `2 * FLANK_LENGTH` bytes of `flanks` per segment.
    """
    source = 0
    target = 0
    for segment in range(len(segment_lengths)):
        if segment:
            sequence[unsigned(target)] = extended[unsigned(source)]
            source += 1
            target += 1
        right_flank_start = (2 * segment + 1) * FLANK_LENGTH
        left_length = left_lengths[segment]
        _copy_bytes(extended, source, flanks, right_flank_start - left_length, left_length)
        source += left_length
        _copy_bytes(extended, source, sequence, target, segment_lengths[segment])
        source += segment_lengths[segment]
        target += segment_lengths[segment]
        _copy_bytes(extended, source, flanks, right_flank_start, right_lengths[segment])
        source += right_lengths[segment]
