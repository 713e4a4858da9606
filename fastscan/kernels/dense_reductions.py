"""Reduce rows of scores to the best window or the sum of the odds, or convert them to floats."""

import numpy as np

from fastscan.kernels.dense_scoring import (
    DenseBuffers,
    DenseTables,
    apply_tetramer_tables,
    compute_odds,
    count_tetramer_tables,
)
from fastscan.kernels.dense_tile import (
    SCORE_BIAS,
    STEP_WINDOWS,
)
from fastscan.kernels.log_sum import SCORE_FRACTION_BITS
from fastscan.kernels.runtime import vector_rows as rows
from fastscan.kernels.runtime.jit import (
    Float64Array,
    Int32Array,
    helper,
    subroutine,
    unsigned,
)
from fastscan.kernels.runtime.vector_rows import BLOCK_LANES, BLOCK_ROWS, HALF_LANES, ROW_LANES

_MIN_LANE = -(1 << 31)
_LANE_LOCATIONS = np.array([0, 2, 4, 6, 1, 3, 5, 7], np.int32)  # As in `best_keys`.

_store_plus_scores = rows.make_float64_store_intrinsic(0, SCORE_BIAS, 2.0**-SCORE_FRACTION_BITS)
_store_minus_scores = rows.make_float64_store_intrinsic(1, SCORE_BIAS, 2.0**-SCORE_FRACTION_BITS)


@helper
def _reduce_to_best_batch(
    table_count: int,
    step: int,
    batch_count: int,
    width: int,
    terms: Int32Array,
    tables: Int32Array,
    offsets: Int32Array,
) -> tuple[int, int]:
    """Return the highest score of a TETRAMERS motif from `step` on, and its first batch."""
    best_scores = rows.broadcast(_MIN_LANE)
    best_batches = rows.broadcast(0)  # Negated, so that the first is the maximum.
    batches = rows.broadcast(0)
    for batch_step in range(step, step + batch_count * BLOCK_ROWS, BLOCK_ROWS):
        batch = apply_tetramer_tables(batch_step, width, table_count, False, terms, tables, offsets)
        scores = rows.find_max_row(batch)
        best_batches = rows.select_greater(scores, best_scores, batches, best_batches)
        best_scores = rows.maximum(scores, best_scores)
        batches = rows.subtract(batches, 1)
    best_score = rows.find_max_lane(best_scores)
    best_batches = rows.select_greater(best_score, best_scores, _MIN_LANE, best_batches)
    return best_score, -rows.find_max_lane(best_batches)


@subroutine
def find_best_batch(
    step: int,
    batch_count: int,
    width: int,
    terms: Int32Array,
    tables: Int32Array,
    offsets: Int32Array,
) -> tuple[int, int]:
    """Call `_reduce_to_best_batch`, with a constant for the common numbers of tables."""
    arguments = step, batch_count, width, terms, tables, offsets
    table_count = count_tetramer_tables(width)
    if table_count == 3:
        return _reduce_to_best_batch(3, *arguments)
    if table_count == 4:
        return _reduce_to_best_batch(4, *arguments)
    if table_count == 5:
        return _reduce_to_best_batch(5, *arguments)
    return _reduce_to_best_batch(table_count, *arguments)


@helper
def _reduce_to_product_sum(
    table_count: int,
    step: int,
    batch_count: int,
    width: int,
    terms: Int32Array,
    tables: Int32Array,
    offsets: Int32Array,
) -> float:
    """Return the sum of the products of a TETRAMERS motif's odds and the window factors."""
    sums = rows.broadcast(0)
    for batch_step in range(step, step + batch_count * BLOCK_ROWS, BLOCK_ROWS):
        batch = apply_tetramer_tables(batch_step, width, table_count, True, terms, tables, offsets)
        sums = rows.add_floats(sums, rows.sum_float_rows(batch))
    return rows.sum_float_lanes(sums)


@subroutine
def sum_products(
    step: int,
    batch_count: int,
    width: int,
    terms: Int32Array,
    tables: Int32Array,
    offsets: Int32Array,
) -> float:
    """Call `_reduce_to_product_sum`, with a constant for the common numbers of tables."""
    arguments = step, batch_count, width, terms, tables, offsets
    table_count = count_tetramer_tables(width)
    if table_count == 3:
        return _reduce_to_product_sum(3, *arguments)
    if table_count == 4:
        return _reduce_to_product_sum(4, *arguments)
    if table_count == 5:
        return _reduce_to_product_sum(5, *arguments)
    return _reduce_to_product_sum(table_count, *arguments)


@helper
def find_max_score(scores: Int32Array, batch_count: int) -> int:
    max_scores = rows.broadcast(_MIN_LANE)
    for index in range(0, batch_count * BLOCK_LANES, BLOCK_LANES):
        max_scores = rows.maximum(max_scores, rows.find_max_row(rows.load_block(scores, index)))
    return rows.find_max_lane(max_scores)


@helper
def find_first_location(scores: Int32Array, batch_count: int, max_score: int) -> int:
    """Return twice the first window that has `max_score`, plus 1 if only the second half has it."""
    locations = rows.subtract(0, rows.load(_LANE_LOCATIONS, 0))  # Negated, to take the maximum.
    first_locations = rows.broadcast(_MIN_LANE)
    for index in range(0, batch_count * BLOCK_LANES, ROW_LANES):
        matches = rows.select_greater(max_score, rows.load(scores, index), _MIN_LANE, locations)
        first_locations = rows.maximum(first_locations, matches)
        locations = rows.subtract(locations, ROW_LANES)
    return -rows.find_max_lane(first_locations)


@helper
def sum_odds(scores: Int32Array, batch_count: int, exponent: int) -> float:
    """Return the sum of 2^(score - `exponent`)."""
    sums = rows.broadcast(0)
    for index in range(0, batch_count * BLOCK_LANES, 2 * ROW_LANES):
        first_odds = compute_odds(rows.load(scores, index), exponent)
        second_odds = compute_odds(rows.load(scores, index + ROW_LANES), exponent)
        sums = rows.add_floats(sums, rows.add_floats(first_odds, second_odds))
    return rows.sum_float_lanes(sums)


@helper
def _write_steps(
    scores: Int32Array,
    start: int,
    stop: int,
    tables: DenseTables,
    output: Float64Array,
    plus_start: int,
    minus_start: int,
) -> None:
    """Write the steps of a span's windows in [`start`, `stop`), in bits or as NaN."""
    plus_sign = _MIN_LANE if tables.first_strand else 0  # It marks an unscanned strand as invalid.
    minus_sign = 0 if tables.last_strand else _MIN_LANE
    for window in range(start, stop, STEP_WINDOWS):
        row = rows.load(scores, 2 * window)
        _store_plus_scores(output, plus_start + window, rows.bit_or(row, plus_sign))
        _store_minus_scores(output, minus_start + window, rows.bit_or(row, minus_sign))


@helper
def write_scores(
    window_count: int,
    tables: DenseTables,
    buffers: DenseBuffers,
    output: Float64Array,
    plus_start: int,
    minus_start: int,
) -> None:
    """Write the scores of a span's `window_count` windows, and nothing past them."""
    last_step = window_count & -STEP_WINDOWS
    _write_steps(buffers.scores, 0, last_step, tables, output, plus_start, minus_start)
    if last_step < window_count:
        lanes = buffers.float_lanes
        _write_steps(
            buffers.scores,
            last_step,
            last_step + 1,
            tables,
            lanes,
            -last_step,
            HALF_LANES - last_step,
        )
        for phase in range(window_count - last_step):
            output[unsigned(plus_start + last_step + phase)] = lanes[phase]
            output[unsigned(minus_start + last_step + phase)] = lanes[HALF_LANES + phase]
