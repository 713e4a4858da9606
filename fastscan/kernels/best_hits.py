"""Convert the keys of best windows to hit rows in scan order, and to p-value queries."""

from fastscan.kernels.best_keys import KEY_SCORE_SHIFT, NO_KEY, unpack_location
from fastscan.kernels.gc_bins import GcContext, get_window_bin
from fastscan.kernels.hit_rows import (
    MODEL_SCORE,
    MOTIF_STRAND_INDEX,
    POSITION,
    PVALUE_INDEX,
    ROW_INDEX_BITS,
    ROW_INDEX_MASK,
    SCORE,
    get_bit_length,
    sort_keys,
)
from fastscan.kernels.runtime.jit import (
    ByteBuffer,
    Int32Array,
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes2D,
    kernel,
    unsigned,
)

_UNUSED_SCORE = 1 << 31  # Above every score, so that no tail is extended for it.


@kernel
def write_best_hits(
    keys: Int64Array2D,
    sequence: ByteBuffer,
    segment_offsets: Int64Array,
    flanks: ByteBuffer,
    case_mask: int,
    bin_table: ReadOnlyBytes2D,
    bin_count: int,
    motif_widths: Int64Array,
    rows: Int32Array2D,
    tail_indices: Int64Array,
    scores: Int64Array,
    sort_buffer: Int64Array,
    counters: Int32Array,
) -> int:
    """Write a hit row for each of `keys`, by segment and motif, that is not NO_KEY.

    Returns the number of rows. PVALUE_INDEX refers to `tail_indices` and `scores`, which get a
    query for every key, motif by motif, so that a search stays in the tails of one motif. The
    parameters from `sequence` to `bin_table` are as in `GcContext`. Requires two elements of
    `sort_buffer` for each motif, and `counters` as for `sort_keys`.
    """
    context = GcContext(sequence, segment_offsets, flanks, case_mask, bin_table)
    segment_count, motif_count = keys.shape
    row_count = 0
    for segment in range(segment_count):
        segment_keys = keys[segment]
        first_position = len(sequence)
        last_position = 0
        for motif in range(motif_count):
            key = segment_keys[motif]
            query = unsigned(motif * segment_count + segment)
            tail_indices[query] = motif * bin_count
            scores[query] = _UNUSED_SCORE
            if key != NO_KEY:
                position = unpack_location(key) >> 1
                first_position = min(first_position, position)
                last_position = max(last_position, position)
                scores[query] = key >> KEY_SCORE_SHIFT
                if bin_count > 1:
                    tail_indices[query] += get_window_bin(context, position, motif_widths[motif])

        hit_count = 0
        for motif in range(motif_count):
            if segment_keys[motif] != NO_KEY:
                distance = (unpack_location(segment_keys[motif]) >> 1) - first_position
                sort_buffer[unsigned(hit_count)] = distance << ROW_INDEX_BITS | motif
                hit_count += 1
        sort_bits = get_bit_length(max(last_position - first_position, 0))
        sorted_start = sort_keys(sort_buffer, hit_count, sort_bits, counters)
        for index in range(sorted_start, sorted_start + hit_count):
            motif = sort_buffer[unsigned(index)] & ROW_INDEX_MASK
            key = segment_keys[unsigned(motif)]
            location = unpack_location(key)
            row = rows[unsigned(row_count)]
            row[POSITION] = location >> 1
            row[MOTIF_STRAND_INDEX] = 2 * motif + (location & 1)
            row[SCORE] = key >> KEY_SCORE_SHIFT
            row[PVALUE_INDEX] = motif * segment_count + segment
            row[MODEL_SCORE] = 0
            row_count += 1
    return row_count
