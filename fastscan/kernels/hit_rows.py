"""The columns of a hit row, and the sort that orders the hits of a tile."""

import numpy as np

from fastscan.kernels.runtime.arithmetic import add_if, divide_rounding_up
from fastscan.kernels.runtime.jit import Int32Array, Int32Array2D, Int64Array, helper, unsigned

# The columns of a hit row. Scores are in fixed point.
POSITION = 0  # The start of the window in the scanned sequence.
MOTIF_STRAND_INDEX = 1  # Twice the motif's index, plus 1 on the minus strand.
SCORE = 2
PVALUE_INDEX = 3  # The index of the score in `PValueTables.scores`.
MODEL_SCORE = 4  # The score without the background term, if any motif has a cutoff for it.
HIT_FIELD_COUNT = 5

MAX_RADIX_BITS = 13
# The fields of a sort key, from the lowest bit: the row index, the motif-strand index and the
# position. The last two are only as wide as the tile's hits require.
ROW_INDEX_BITS = 24
ROW_INDEX_MASK = (1 << ROW_INDEX_BITS) - 1


@helper
def get_bit_length(value: int) -> int:
    bit_count = 0
    while value >> bit_count:
        bit_count += 1
    return bit_count


@helper
def sort_keys(keys: Int64Array, key_count: int, sort_bits: int, counters: Int32Array) -> int:
    """Sort `keys[:key_count]` by the `sort_bits` bits above the row index.

    The passes alternate between the halves of `keys`. Returns the offset of the sorted keys.
    """
    if key_count < 2:
        return 0
    # With few keys, small digits save more on the counters than the extra passes cost.
    max_digit_bits = min(get_bit_length(key_count) + 1, MAX_RADIX_BITS)
    pass_count = divide_rounding_up(sort_bits, max_digit_bits)
    digit_bits = divide_rounding_up(sort_bits, max(pass_count, 1))
    digit_mask = ~(-1 << digit_bits)
    source = 0
    target = len(keys) // 2
    for shift in range(ROW_INDEX_BITS, ROW_INDEX_BITS + sort_bits, max(digit_bits, 1)):
        for digit in range(digit_mask + 1):
            counters[digit] = 0
        for index in range(source, source + key_count):
            counters[unsigned((keys[unsigned(index)] >> shift) & digit_mask)] += 1
        bucket_start = target
        for digit in range(digit_mask + 1):
            bucket_size = counters[digit]
            counters[digit] = bucket_start
            bucket_start += bucket_size
        for index in range(source, source + key_count):
            key = keys[unsigned(index)]
            bucket = unsigned((key >> shift) & digit_mask)
            keys[unsigned(counters[bucket])] = key
            counters[bucket] += 1
        source, target = target, source
    return source


@helper
def append_sorted_hits(
    tile_hits: Int32Array2D,
    tile_hit_count: int,
    tile_start: int,
    keys: Int64Array,
    counters: Int32Array,
    hits: Int32Array2D,
    hit_count: int,
) -> int:
    """Append the distinct `tile_hits` to `hits[:hit_count]`, by position, motif and strand.

    Adds `tile_start` to their positions, and returns the new `hit_count`. Requires scratch memory
    of `2 * tile_hit_count` `keys` and 2^MAX_RADIX_BITS `counters`.
    """
    position_union = 0
    motif_strand_union = 0
    for row in range(tile_hit_count):
        position_union |= tile_hits[row, POSITION]
        motif_strand_union |= tile_hits[row, MOTIF_STRAND_INDEX]
    motif_strand_bits = get_bit_length(motif_strand_union)
    for row in range(tile_hit_count):
        position = np.int64(tile_hits[row, POSITION])
        site_key = (position << motif_strand_bits) | tile_hits[row, MOTIF_STRAND_INDEX]
        keys[row] = (site_key << ROW_INDEX_BITS) | row

    sort_bits = get_bit_length(position_union) + motif_strand_bits
    sorted_start = sort_keys(keys, tile_hit_count, sort_bits, counters)

    previous_site_key = -1
    for index in range(sorted_start, sorted_start + tile_hit_count):
        key = keys[unsigned(index)]
        for column in range(HIT_FIELD_COUNT):
            hits[unsigned(hit_count), column] = tile_hits[unsigned(key & ROW_INDEX_MASK), column]
        hits[unsigned(hit_count), POSITION] += tile_start
        # The filters of several components of a mixture may pass the same window.
        site_key = key >> ROW_INDEX_BITS
        hit_count = add_if(hit_count, 1, site_key != previous_site_key)
        previous_site_key = site_key
    return hit_count
