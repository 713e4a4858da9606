"""Read the tails of many score distributions where they are, through a table of their addresses.

Every kernel requires that the caller keeps the tails' arrays alive.
"""

import math
from typing import Any, NamedTuple

import numba
import numpy as np

from fastscan.kernels.pvalue_tables import SENTINEL_SCORE
from fastscan.kernels.runtime.arithmetic import select
from fastscan.kernels.runtime.jit import (
    Float32Array,
    Float64Array,
    Int32Array,
    Int64Array,
    Int64Array2D,
    helper,
    intrinsic,
    kernel,
    unsigned,
)

# The columns of a table of tails. A tail that is not computed yet has a placeholder entry.
SCORES_ADDRESS = 0  # Of contiguous, descending int32 scores.
PVALUES_ADDRESS = 1  # Of as many float32 or float64 p-values.
PVALUE_STRIDE = 2  # The distance between two p-values, in elements.
PVALUE_BYTES = 3  # The size of one p-value: 4 or 8.
LENGTH = 4
MIN_SCORE = 5  # The lowest score that the tail covers.
UNPOOLED_ABOVE = 6  # Above this score, every distinct score has its own entry.
COLUMN_COUNT = 7

_BLOCK_SIZE = 64


class TailPrefixes(NamedTuple):
    """The first entries of each tail."""

    lengths: Int64Array
    cutoffs: Float64Array  # The lowest score that passes the p-value threshold.
    last_pvalues: Float64Array  # 0 for an empty prefix.
    highest_scores: Int64Array


def _make_load_intrinsic(element_type: Any) -> Any:
    """Return `load(address, index)`, which reads an element of the array at `address`."""

    def generate_load(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        address, index = arguments
        pointer = builder.inttoptr(address, context.get_value_type(element_type).as_pointer())
        return builder.load(builder.gep(pointer, [index]))

    @intrinsic
    def load(_typing_context: Any, address: Any, index: Any) -> Any:
        return element_type(numba.int64, numba.int64), generate_load

    return load


_load_score = _make_load_intrinsic(numba.int32)
_load_float32 = _make_load_intrinsic(numba.float32)
_load_float64 = _make_load_intrinsic(numba.float64)


@helper
def _get_pvalue(tails: Int64Array2D, tail: int, entry: int) -> float:
    index = entry * tails[tail, PVALUE_STRIDE]
    if tails[tail, PVALUE_BYTES] == 4:
        return np.float64(_load_float32(tails[tail, PVALUES_ADDRESS], index))
    return _load_float64(tails[tail, PVALUES_ADDRESS], index)


@helper
def _advance_entry(tails: Int64Array2D, tail: int, score: float, entry: int, step: int) -> int:
    """Return the entry up to `step` after `entry` if it is at or above `score`, else `entry`."""
    step = min(step, tails[tail, LENGTH] - 1 - entry)
    is_at_or_above = _load_score(tails[tail, SCORES_ADDRESS], entry + step) >= score
    return select(is_at_or_above, entry + step, entry)


@helper
def _get_first_step(length: int) -> int:
    """Return the first step of a binary search in `length` entries."""
    step = 1
    while 2 * step < length:
        step *= 2
    return step


@kernel
def search_tails(
    tails: Int64Array2D, tail_indices: Int64Array, scores: Int64Array, pvalues: Float64Array
) -> int:
    """Set each p-value from the last entry of its tail that is at or above its score, or the first.

    It is NaN for a score that its tail does not cover. Returns the number of those.
    """
    uncovered_count = 0
    # The binary searches of a block advance together, so that their cache misses overlap.
    entries = pvalues
    for start in range(0, len(scores), _BLOCK_SIZE):
        stop = min(start + _BLOCK_SIZE, len(scores))
        max_length = 1
        for index in range(start, stop):
            entries[unsigned(index)] = 0
            tail = unsigned(tail_indices[unsigned(index)])
            max_length = max(max_length, tails[tail, LENGTH])
        step = _get_first_step(max_length)
        while step:
            for index in range(start, stop):
                row = unsigned(index)
                tail = unsigned(tail_indices[row])
                entries[row] = _advance_entry(tails, tail, scores[row], int(entries[row]), step)
            step >>= 1
        for index in range(start, stop):
            row = unsigned(index)
            tail = unsigned(tail_indices[row])
            pvalues[row] = _get_pvalue(tails, tail, int(entries[row]))
            if scores[row] < tails[tail, MIN_SCORE]:
                pvalues[row] = math.nan
                uncovered_count += 1
    return uncovered_count


@helper
def choose_cutoff(
    entry_count: int, length: int, last_score: int, next_score: int, unpooled_above: float
) -> float:
    """Return the lowest score that maps to the first `entry_count` of a tail's `length` entries.

    `last_score` is that of the last of them, and `next_score` that of the next, if there is one.
    """
    if entry_count == 0:
        return math.inf
    if next_score > unpooled_above:
        # No k-mer scores between two entries, so the cutoff can be a score that occurs.
        return last_score
    if entry_count < length:
        return next_score + 1
    return -math.inf


@kernel
def find_prefixes(
    tails: Int64Array2D, max_pvalues: Float64Array, min_scores: Float64Array, prefixes: TailPrefixes
) -> None:
    """Find the entries of each tail with at most its `max_pvalues`, down to its `min_scores`."""
    for tail in range(len(tails)):
        length = tails[tail, LENGTH]
        passing_count = length
        if max_pvalues[tail] < 1:
            passing_count = 0
            step = 2 * _get_first_step(length)
            while step:
                count = min(passing_count + step, length)
                is_passing = _get_pvalue(tails, tail, count - 1) <= max_pvalues[tail]
                passing_count = select(is_passing, count, passing_count)
                step >>= 1
        last_entry = length - 1
        if min_scores[tail] > -math.inf:
            last_entry = 0
            step = _get_first_step(length)
            while step:
                last_entry = _advance_entry(tails, tail, min_scores[tail], last_entry, step)
                step >>= 1
        address = tails[tail, SCORES_ADDRESS]
        prefixes.cutoffs[tail] = choose_cutoff(
            passing_count,
            length,
            _load_score(address, max(passing_count - 1, 0)),
            _load_score(address, min(passing_count, length - 1)),
            tails[tail, UNPOOLED_ABOVE],
        )
        count = min(passing_count, last_entry + 1)
        prefixes.lengths[tail] = count
        prefixes.last_pvalues[tail] = _get_pvalue(tails, tail, count - 1) if count else 0.0
        prefixes.highest_scores[tail] = _load_score(address, 0)


@kernel
def copy_prefixes(
    tails: Int64Array2D,
    max_pvalues: Float64Array,
    pvalue_starts: Int64Array,
    score_starts: Int64Array,
    single_pvalues: Float32Array,
    double_pvalues: Float64Array,
    scores: Int32Array,
) -> None:
    """Copy the first entries of each tail to the ranges between consecutive starts.

    The p-values go to whichever of their arrays is not empty. They are limited to `max_pvalues`,
    and each range ends with a sentinel: 1 or SENTINEL_SCORE. A range of scores may be empty.
    """
    for tail in range(len(tails)):
        start = pvalue_starts[tail]
        count = pvalue_starts[tail + 1] - start - 1
        for entry in range(count + 1):
            pvalue = 1.0
            if entry < count:
                pvalue = min(_get_pvalue(tails, unsigned(tail), entry), max_pvalues[tail])
            if len(single_pvalues):
                single_pvalues[unsigned(start + entry)] = pvalue
            else:
                double_pvalues[unsigned(start + entry)] = pvalue
        start = score_starts[tail]
        count = score_starts[tail + 1] - start - 1
        for entry in range(count):
            scores[unsigned(start + entry)] = _load_score(tails[tail, SCORES_ADDRESS], entry)
        if count >= 0:
            scores[start + count] = SENTINEL_SCORE
