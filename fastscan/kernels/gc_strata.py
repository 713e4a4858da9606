"""Kernels that count the bases, windows and hits of enrichment by GC content.

`base_codes` maps each byte to 0 to 3 for a valid A, C, G or T, and else to 4.
"""

from typing import NamedTuple

import numpy as np

from fastscan.kernels.gc_bins import GcContext, get_window_bin
from fastscan.kernels.hit_rows import MOTIF_STRAND_INDEX, POSITION
from fastscan.kernels.runtime.jit import (
    Float64Array,
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes,
    UInt8Array,
    UInt8Array2D,
    UInt32Array,
    UInt64Array,
    helper,
    kernel,
    unsigned,
)

# A strong hit has at most this p-value. It has this weight in the test, and any other hit has 1.
STRONG_HIT_PVALUE = 1e-4
STRONG_HIT_WEIGHT = 4
STRONG_COUNT_SHIFT = 32  # A hit counter has all hits below this bit, and the strong ones above.

# The sums over fragments of a motif's weighted hit count O, in a fragment with L valid bases.
HIT_SUM = 0  # O
SQUARE_SUM = 1  # O * O
PRODUCT_SUM = 2  # O * L
PRESENCE_SUM = 3  # 1 if O > 0
SUM_COUNT = 4

MINHASH_KMER_LENGTH = 32  # At 2 bits for each base, a k-mer fills a 64-bit integer.
NO_MINHASH = (1 << 64) - 1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 divided by the golden ratio.
_SHORT_KMER_FLAG = np.uint64(1 << 63)
_BITS_PER_BASE = np.uint64(2)
_MAX_BASE_CODE = np.uint64(3)
_C = 1
_G = 2
_INVALID_WEIGHT = 1 << 16  # More than the G and C of any window.


class FragmentLayout(NamedTuple):
    """The fragments of a set, in order, on an axis that has one separator after each sequence."""

    starts: Int64Array
    ends: Int64Array
    base_counts: Int64Array
    strata: UInt8Array


class WindowIndex(NamedTuple):
    """The GC content of every window of a chunk, which starts at `origin` on the set's axis."""

    origin: int
    # The weight of the characters before each index: 1 for G and C, and `_INVALID_WEIGHT` if not
    # a valid base. The sums may wrap around, but their differences over a window are exact.
    prefix_sums: UInt32Array
    strata: UInt8Array2D  # By the parity of the width, and by the window's center.


class Cells(NamedTuple):
    """Counters for some widths: a window with `n` G and C has the cell `first_cells[i] + n`."""

    widths: Int64Array
    first_cells: Int64Array
    counts: Int64Array2D  # By stratum and cell.


@kernel
def count_range_bases(
    sequence: ReadOnlyBytes,
    base_codes: ReadOnlyBytes,
    starts: Int64Array,
    ends: Int64Array,
    counts: Int64Array2D,
) -> None:
    """Store each range's number of valid bases, of G and C, and of CpG in rows 0, 1 and 2."""
    for index in range(len(starts)):
        base_count = 0
        gc_count = 0
        cpg_count = 0
        follows_c = False
        for position in range(starts[index], ends[index]):
            code = base_codes[sequence[unsigned(position)]]
            base_count += int(code <= _MAX_BASE_CODE)
            gc_count += int((code == _C) | (code == _G))
            cpg_count += int(follows_c & (code == _G))
            follows_c = code == _C
        counts[0, index] = base_count
        counts[1, index] = gc_count
        counts[2, index] = cpg_count


@kernel
def fill_window_index(context: GcContext, base_codes: ReadOnlyBytes, index: WindowIndex) -> None:
    """Fill the arrays of `index` for `context.sequence`, with the context's bins as the strata.

    Requires `index.prefix_sums` to be longer than the sequence; the excess counts as invalid.
    """
    sequence = context.sequence
    total = 0
    index.prefix_sums[0] = 0
    for position in range(len(sequence)):
        code = base_codes[sequence[unsigned(position)]]
        if code > _MAX_BASE_CODE:
            total += _INVALID_WEIGHT
        else:
            total += int((code == _C) | (code == _G))
            for parity in range(2):
                index.strata[parity, unsigned(position)] = get_window_bin(context, position, parity)
        index.prefix_sums[unsigned(position + 1)] = total
    for position in range(len(sequence) + 1, len(index.prefix_sums)):
        total += _INVALID_WEIGHT
        index.prefix_sums[position] = total


@helper
def _count_window(
    index: WindowIndex, start: int, cells: Cells, width_index: int, increment: int
) -> bool:
    """Add to the counter of a window, and return True, unless it has an invalid base."""
    width = cells.widths[width_index]
    weight = index.prefix_sums[unsigned(start + width)] - index.prefix_sums[unsigned(start)]
    gc_count = np.uint32(weight)
    if gc_count >= _INVALID_WEIGHT:
        return False
    stratum = index.strata[unsigned(width & 1), unsigned(start + (width >> 1))]
    cells.counts[stratum, unsigned(cells.first_cells[width_index] + gc_count)] += increment
    return True


@kernel
def count_windows_by_gc(
    index: WindowIndex, starts: Int64Array, stops: Int64Array, cells: Cells
) -> None:
    """Count the valid windows of each width that start in each range of the chunk.

    Requires ascending widths, and an entry of `index.prefix_sums` for the end of every window.
    """
    for range_index in range(len(starts)):
        for start in range(starts[range_index], stops[range_index]):
            for width_index in range(len(cells.widths)):
                if not _count_window(index, start, cells, unsigned(width_index), 1):
                    break


@helper
def _add_fragment(
    counts: Int64Array, fragment: int, layout: FragmentLayout, fragment_sums: Int64Array2D
) -> None:
    first_row = SUM_COUNT * np.int64(layout.strata[fragment])
    base_count = layout.base_counts[fragment]
    hit_sums = fragment_sums[first_row + HIT_SUM]
    square_sums = fragment_sums[first_row + SQUARE_SUM]
    product_sums = fragment_sums[first_row + PRODUCT_SUM]
    presence_sums = fragment_sums[first_row + PRESENCE_SUM]
    for motif in range(len(counts)):
        count = np.int32(counts[motif])  # Products of 32-bit factors vectorize without AVX-512.
        hit_sums[motif] += count
        square_sums[motif] += np.int64(count) * count
        product_sums[motif] += np.int64(count) * np.int32(base_count)
        presence_sums[motif] += min(count, 1)


@kernel
def add_fragment_counts(
    counts: Int64Array, fragment: int, layout: FragmentLayout, fragment_sums: Int64Array2D
) -> None:
    """Add the complete weighted hit `counts` of `fragment`, by motif, to `fragment_sums`.

    Row `SUM_COUNT * stratum + sum_index` of `fragment_sums` has a value for each motif.
    """
    _add_fragment(counts, fragment, layout, fragment_sums)


@kernel
def count_hits_by_gc(
    rows: Int32Array2D,
    pvalues: Float64Array,
    index: WindowIndex,
    layout: FragmentLayout,
    first_fragment: int,
    last_fragment: int,
    cells: Cells,
    fragment_sums: Int64Array2D,
    edge_counts: Int64Array2D,
) -> None:
    """Add the hit `rows` of a chunk to `cells`, which has each motif's width, and `fragment_sums`.

    Other batches may have hits in the first and the last fragment, so their counts by motif go to
    rows 0 and 1 of `edge_counts` instead of `fragment_sums`. A single fragment uses row 0. Hits
    that start outside the fragments are ignored. Requires rows sorted by position, the p-value of
    each row, and `edge_counts` filled with 0.
    """
    row = 0
    for fragment in range(first_fragment, last_fragment + 1):
        counts = edge_counts[0 if fragment == first_fragment else 1]
        while row < len(rows) and rows[row, POSITION] < layout.starts[fragment] - index.origin:
            row += 1
        first_row = row
        stop = layout.ends[fragment] - index.origin
        while row < len(rows) and rows[unsigned(row), POSITION] < stop:
            motif = unsigned(rows[unsigned(row), MOTIF_STRAND_INDEX] >> 1)
            strong_count = int(pvalues[unsigned(row)] <= STRONG_HIT_PVALUE)
            increment = 1 + (strong_count << STRONG_COUNT_SHIFT)
            _count_window(index, rows[unsigned(row), POSITION], cells, motif, increment)
            counts[motif] += 1 + (STRONG_HIT_WEIGHT - 1) * strong_count
            row += 1
        if first_fragment < fragment < last_fragment and row > first_row:
            _add_fragment(counts, fragment, layout, fragment_sums)
            for motif in range(len(counts)):
                counts[motif] = 0


@kernel
def compute_minhashes(
    sequence: ReadOnlyBytes,
    base_codes: ReadOnlyBytes,
    starts: Int64Array,
    ends: Int64Array,
    minhashes: UInt64Array,
) -> None:
    """Store the smallest hash of the k-mers in each range of `sequence`.

    A k-mer and its reverse complement have the same hash. A run of valid bases that is shorter
    than `MINHASH_KMER_LENGTH` is one k-mer, whose hash is above that of every full-length k-mer.
    A range without a valid base gets `NO_MINHASH`.
    """
    first_base_shift = np.uint64(MINHASH_KMER_LENGTH - 1) * _BITS_PER_BASE
    for index in range(len(starts)):
        minhash = np.uint64(NO_MINHASH)
        position = starts[index]
        while position < ends[index]:
            forward = np.uint64(0)
            reverse = np.uint64(0)
            run_length = 0
            while position < ends[index]:
                base = np.uint64(base_codes[sequence[unsigned(position)]])
                if base > _MAX_BASE_CODE:
                    break
                forward = forward << _BITS_PER_BASE | base
                reverse = reverse >> _BITS_PER_BASE | (base ^ _MAX_BASE_CODE) << first_base_shift
                position += 1
                run_length += 1
                if run_length >= MINHASH_KMER_LENGTH:
                    minhash = min(minhash, _hash_kmer(min(forward, reverse), MINHASH_KMER_LENGTH))
            if 0 < run_length < MINHASH_KMER_LENGTH:
                reverse >>= np.uint64(MINHASH_KMER_LENGTH - run_length) * _BITS_PER_BASE
                short_hash = _hash_kmer(min(forward, reverse), run_length)
                minhash = min(minhash, short_hash | _SHORT_KMER_FLAG)
            position += 1
        minhashes[index] = minhash


@helper
def _hash_kmer(kmer: np.uint64, length: int) -> np.uint64:
    """Hash a packed k-mer to 63 bits."""
    value = (kmer + np.uint64(length)) * _HASH_MULTIPLIER
    value = (value ^ value >> np.uint64(32)) * _HASH_MULTIPLIER
    return value >> np.uint64(1)
