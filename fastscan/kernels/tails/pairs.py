"""Turn the pairs of prefixes and suffixes into entries, and sort only those pairs that matter.

The masses of all pairs are first summed in *buckets*: equal intervals of the deficit. A bucket with
a small part of the cumulative mass needs no more detail. The pairs of the others are sorted.
"""

from typing import NamedTuple

from fastscan.kernels.hit_rows import ROW_INDEX_BITS, ROW_INDEX_MASK, get_bit_length, sort_keys
from fastscan.kernels.runtime import float_rows as rows
from fastscan.kernels.runtime.arithmetic import add_if
from fastscan.kernels.runtime.float_rows import DoubleRows
from fastscan.kernels.runtime.jit import Int32Array, Int64Array, helper, unsigned
from fastscan.kernels.tails.deficits import ENTRIES_TOO_SMALL, INFINITY, LISTS_TOO_SMALL, Entries
from fastscan.kernels.tails.lists import Prefixes, Suffixes

MAX_BUCKET_BITS = 12
BUCKET_CAPACITY = (1 << MAX_BUCKET_BITS) + 1

_MAX_SPARSE_PAIR_COUNT = 1  # A bucket with no more pairs is sorted whatever its mass.
_MIN_ENTRIES_BEFORE_STOP = 64


class Buckets(NamedTuple):
    """Bucket 0 has the pairs that earlier entries cover."""

    masses: DoubleRows
    counts: Int32Array  # The number of pairs, negated if they are sorted.


class SortedPairs(NamedTuple):
    """Scratch memory for `sort_keys`."""

    keys: Int64Array  # The deficit above ROW_INDEX_BITS bits of the pair's index. Twice as long.
    prefixes: Int32Array
    suffixes: Int32Array
    radix_counters: Int32Array


class BucketGrid(NamedTuple):
    """The bucket of a deficit is `max(deficit - origin, 0) >> shift`."""

    origin: int
    shift: int
    bucket_count: int


@helper
def make_bucket_grid(covered_deficit: int, max_deficit: int, pair_count: int) -> BucketGrid:
    """Divide the deficits beyond `covered_deficit` up to `max_deficit` into buckets."""
    span = max_deficit - covered_deficit - 1
    bucket_bits = min(get_bit_length(pair_count >> 2), MAX_BUCKET_BITS)
    shift = max(get_bit_length(span) - bucket_bits, 0)
    return BucketGrid(covered_deficit + 1 - (1 << shift), shift, (span >> shift) + 2)


@helper
def fill_buckets(
    prefixes: Prefixes,
    prefix_start: int,
    prefix_stop: int,
    suffixes: Suffixes,
    grid: BucketGrid,
    buckets: Buckets,
) -> float:
    """Sum the pairs in `buckets`. Return the mean deficit between the last occupied buckets."""
    masses, counts = buckets
    origin, shift, bucket_count = grid
    for bucket in range(bucket_count):
        rows.store(masses, bucket, 0.0)
        counts[bucket] = 0
    for prefix in range(prefix_start, prefix_stop):
        offset = prefixes.deficits[unsigned(prefix)] - origin
        prefix_mass = rows.load(prefixes.masses, prefix)
        start = suffixes.starts[unsigned(prefixes.states[unsigned(prefix)])]
        for suffix in range(start, prefixes.stops[unsigned(prefix)]):
            bucket = max(offset + suffixes.deficits[unsigned(suffix)], 0) >> shift
            mass = rows.multiply(prefix_mass, rows.load(suffixes.masses, suffix))
            rows.store(masses, bucket, rows.add(rows.load(masses, bucket), mass))
            counts[unsigned(bucket)] += 1

    last_count = bucket_count // 8 + 1
    empty_count = 0
    for bucket in range(bucket_count - last_count, bucket_count):
        empty_count = add_if(empty_count, 1, counts[unsigned(bucket)] == 0)
    return (empty_count << shift) / (last_count - empty_count + 1)


@helper
def sort_high_mass_pairs(
    prefixes: Prefixes,
    prefix_start: int,
    prefix_stop: int,
    suffixes: Suffixes,
    grid: BucketGrid,
    buckets: Buckets,
    entry_growth: float,
    pairs: SortedPairs,
) -> int:
    """Sort the pairs of the buckets with more than `entry_growth` of the cumulative mass.

    Returns the offset of the sorted keys, or LISTS_TOO_SMALL.
    """
    masses, counts = buckets
    origin, shift, bucket_count = grid
    total = rows.load(masses, 0)
    last_bucket = pair_count = 0
    for bucket in range(1, bucket_count):
        mass = rows.load(masses, bucket)
        total = rows.add(total, mass)
        count = counts[unsigned(bucket)]
        fraction = entry_growth if count > _MAX_SPARSE_PAIR_COUNT else entry_growth / 2
        if not rows.is_at_most(mass, rows.multiply(total, fraction)):
            counts[unsigned(bucket)] = -count
            pair_count += count
            last_bucket = bucket
    if pair_count >= len(pairs.prefixes):
        return LISTS_TOO_SMALL

    stop_offset = (last_bucket + 1) << shift
    index = 0
    for prefix in range(prefix_start, prefix_stop):
        prefix_offset = prefixes.deficits[unsigned(prefix)] - origin
        start = suffixes.starts[unsigned(prefixes.states[unsigned(prefix)])]
        for suffix in range(start, prefixes.stops[unsigned(prefix)]):
            offset = max(prefix_offset + suffixes.deficits[unsigned(suffix)], 0)
            if offset >= stop_offset:
                break
            pairs.keys[unsigned(index)] = (offset << ROW_INDEX_BITS) | index
            pairs.prefixes[unsigned(index)] = prefix
            pairs.suffixes[unsigned(index)] = suffix
            index = add_if(index, 1, counts[unsigned(offset >> shift)] < 0)
    keys = pairs.keys[: 2 * pair_count]
    return sort_keys(keys, pair_count, get_bit_length(stop_offset), pairs.radix_counters)


@helper
def append_pair_entries(
    prefixes: Prefixes,
    suffixes: Suffixes,
    grid: BucketGrid,
    buckets: Buckets,
    pairs: SortedPairs,
    rank: int,
    entry_growth: float,
    stop_pvalue: float,
    entries: Entries,
    entry_count: int,
) -> tuple[int, int, int]:
    """Append the entries of `buckets`, whose sorted keys start at `rank`, to `entry_count` entries.

    An entry has one score, or at most `entry_growth` of the cumulative mass. It stops early once
    every chain is past `stop_pvalue`. Returns the new count or ENTRIES_TOO_SMALL, the deficit at
    which it stopped, and that of the first entry with several scores. Both may be INFINITY.
    """
    masses, counts = buckets
    origin, shift, bucket_count = grid
    total = total_before = rows.load(masses, 0)
    entry = entry_count - 1
    pooled_deficit = INFINITY
    bucket = 1
    remaining_count = counts[bucket]
    while True:
        while remaining_count == 0:
            bucket += 1
            if bucket == bucket_count:
                return entry + 1, INFINITY, pooled_deficit
            remaining_count = counts[unsigned(bucket)]
        previous_total = total
        is_one_score = remaining_count < 0
        if is_one_score:
            offset = pairs.keys[unsigned(rank)] >> ROW_INDEX_BITS
            while remaining_count < 0 and pairs.keys[unsigned(rank)] >> ROW_INDEX_BITS == offset:
                index = unsigned(pairs.keys[unsigned(rank)] & ROW_INDEX_MASK)
                prefix_mass = rows.load(prefixes.masses, pairs.prefixes[index])
                suffix_mass = rows.load(suffixes.masses, pairs.suffixes[index])
                total = rows.add(total, rows.multiply(prefix_mass, suffix_mass))
                rank += 1
                remaining_count += 1
        else:
            offset = bucket << shift
            total = rows.add(total, rows.load(masses, bucket))
            remaining_count = 0

        is_small = rows.is_at_most(rows.multiply(total, 1 - entry_growth), total_before)
        if is_small and entry >= entry_count:
            is_one_score = False
        else:
            if entry >= entry_count + _MIN_ENTRIES_BEFORE_STOP and rows.is_at_most(
                rows.to_double(stop_pvalue), total_before
            ):
                return entry + 1, origin + offset, pooled_deficit
            entry += 1
            if entry == len(entries.deficits):
                return ENTRIES_TOO_SMALL, 0, 0
            entries.deficits[unsigned(entry)] = origin + offset
            total_before = previous_total
        if is_one_score:
            rows.store(entries.pvalues, entry, total)
        else:
            pooled_deficit = min(pooled_deficit, entries.deficits[unsigned(entry)])
            rows.store(entries.pvalues, entry, rows.multiply(rows.add(total_before, total), 0.5))
