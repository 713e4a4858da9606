"""Score every window exactly, and keep the best window, the sum of the odds, or all scores."""

from typing import NamedTuple

import numpy as np

from fastscan.kernels.alphabet import count_invalid_characters
from fastscan.kernels.best_keys import KEY_SCORE_SHIFT, NO_KEY, pack_key
from fastscan.kernels.dense_reductions import (
    find_best_batch,
    find_first_location,
    find_max_score,
    sum_odds,
    sum_products,
    write_scores,
)
from fastscan.kernels.dense_scoring import (
    MOTIF_HAS_FACTORS,
    MOTIF_INDEX,
    MOTIF_LAYOUT,
    MOTIF_MAX_TERM,
    MOTIF_SCORE_OFFSET,
    MOTIF_TRANSITION_COUNT,
    MOTIF_WIDTH,
    SPAN_BATCHES,
    TETRAMERS,
    DenseBuffers,
    DenseTables,
    compute_odds,
    expand_tetramer_tables,
    score_span,
)
from fastscan.kernels.dense_tile import (
    BATCH_WINDOWS,
    SCORE_BIAS,
    SECTION_OFFSET,
    SECTION_RANGE,
    SECTION_START,
    SECTION_WINDOW_COUNT,
    DenseTile,
    encode_steps,
    fill_background_sums,
    fill_window_terms,
    find_invalid_runs,
    pack_sections,
)
from fastscan.kernels.log_sum import SCORE_FRACTION_BITS
from fastscan.kernels.runtime import vector_rows as rows
from fastscan.kernels.runtime.arithmetic import divide_rounding_up
from fastscan.kernels.runtime.jit import (
    ByteBuffer,
    Float64Array,
    Int32Array,
    Int64Array,
    UInt8Array,
    helper,
    kernel,
    unsigned,
)
from fastscan.kernels.runtime.pinning import make_pinning_intrinsics
from fastscan.kernels.runtime.vector_rows import BLOCK_ROWS, ROW_LANES

# The modes of `score_windows`.
BEST_KEYS, BEST_SCORES, OCCUPANCY, POSITION_SCORES = range(4)

# The window factors are at most 2 to this power, and the odds in the tables at most 1.
_MAX_FACTOR_EXPONENT = 100
_MAX_FACTOR_BITS = int(np.float32(2.0**_MAX_FACTOR_EXPONENT).view(np.int32))
# Products that underflow may matter in a smaller sum, which is therefore computed from the scores.
_MIN_PRODUCT_SUM = 2.0**-88
# Powers of two by biased exponent, which underflow to 0 and overflow to infinity at the ends.
_EXPONENT_BIAS = 1023
_POWERS_OF_TWO = np.array(
    [0, *np.ldexp(1.0, np.arange(1 - _EXPONENT_BIAS, _EXPONENT_BIAS)), np.inf]
)


class DenseContext(NamedTuple):
    """What `score_windows` reaches by address."""

    tables: DenseTables
    tile: DenseTile
    buffers: DenseBuffers


_pin_context, _unpin_context, DENSE_CONTEXT_BYTES = make_pinning_intrinsics(DenseContext)


@kernel
def pin_dense_context(context: DenseContext, memory: UInt8Array) -> None:
    """Write `context` to `memory`, which must have DENSE_CONTEXT_BYTES."""
    _pin_context(context, memory)


@helper
def _get_power_of_two(exponent: int) -> float:
    return _POWERS_OF_TWO[unsigned(min(max(exponent + _EXPONENT_BIAS, 0), 2 * _EXPONENT_BIAS))]


@helper
def _fill_window_factors(length: int, motif: Int32Array, tile: DenseTile) -> None:
    """Set each factor to 2^(term - MOTIF_MAX_TERM + `_MAX_FACTOR_EXPONENT`), or 0 if invalid."""
    terms = tile.window_terms
    if motif[MOTIF_TRANSITION_COUNT] < 0:
        for position in range(0, length, ROW_LANES):
            factors = rows.select_greater(rows.load(terms, position), 0, _MAX_FACTOR_BITS, 0)
            rows.store(tile.window_factors, position, factors)
        return
    exponent = SCORE_BIAS + ((motif[MOTIF_MAX_TERM] - _MAX_FACTOR_EXPONENT) << SCORE_FRACTION_BITS)
    for position in range(0, length, ROW_LANES):
        factors = compute_odds(rows.load(terms, position), exponent)
        rows.store(tile.window_factors, position, factors)


@helper
def _score_sections(
    mode: int,
    motif: Int32Array,
    section_count: int,
    is_paired: bool,
    starts: Int64Array,
    stops: Int64Array,
    row_length: int,
    context: DenseContext,
    keys: Int64Array,
    output: Float64Array,
) -> None:
    """Add the results of one motif in the tile to `keys` or `output`."""
    tables, tile, buffers = context
    tetramer_tables = buffers.tetramer_tables
    scores = buffers.scores
    motif_count = len(tables.motifs)
    width = motif[MOTIF_WIDTH]
    has_tetramers = motif[MOTIF_LAYOUT] == TETRAMERS
    uses_products = mode == OCCUPANCY and motif[MOTIF_HAS_FACTORS] == 1
    # With one strand, both halves of a row have the same scores.
    lane_weight = 0.5 if tables.first_strand == tables.last_strand else 1.0
    product_exponent = motif[MOTIF_SCORE_OFFSET] + motif[MOTIF_MAX_TERM] - _MAX_FACTOR_EXPONENT
    needs_expansion = has_tetramers
    if uses_products:
        expand_tetramer_tables(motif, tables.values, True, tetramer_tables)

    for section_index in range(section_count):
        section = tile.sections[unsigned(section_index)]
        step = section[SECTION_OFFSET] >> 2
        range_index = section[SECTION_RANGE]
        cell = unsigned(
            range_index if is_paired else range_index * motif_count + motif[MOTIF_INDEX]
        )
        first_batch = 0
        end_batch = divide_rounding_up(section[SECTION_WINDOW_COUNT], BATCH_WINDOWS)
        if uses_products:
            product_sum = sum_products(
                step, end_batch, width, tile.window_factors, tetramer_tables, tile.tetramer_offsets
            )
            if product_sum >= _MIN_PRODUCT_SUM:
                output[cell] += lane_weight * product_sum * _get_power_of_two(product_exponent)
                continue
        if needs_expansion:
            expand_tetramer_tables(motif, tables.values, False, tetramer_tables)
            needs_expansion = False
        has_max_score = has_tetramers and (
            mode == BEST_SCORES or (mode == BEST_KEYS and end_batch > 1)
        )
        max_score = 0
        if has_max_score:
            max_score, first_batch = find_best_batch(
                step, end_batch, width, tile.window_terms, tetramer_tables, tile.tetramer_offsets
            )
            if max_score < 0 or max_score - SCORE_BIAS <= keys[cell] >> KEY_SCORE_SHIFT:
                continue
            if mode == BEST_SCORES:
                keys[cell] = pack_key(max_score - SCORE_BIAS, 0)
                continue
            end_batch = first_batch + 1  # This batch is scored again, to locate its best window.

        for batch in range(first_batch, end_batch, SPAN_BATCHES):
            batch_count = min(end_batch - batch, SPAN_BATCHES)
            score_span(step + batch * BLOCK_ROWS, batch_count, motif, tables, tile, buffers)
            position = section[SECTION_START] + batch * BATCH_WINDOWS
            if mode == POSITION_SCORES:
                start = starts[range_index]
                length = row_length if row_length else stops[range_index] - start
                index = 2 * (motif_count * start + motif[MOTIF_INDEX] * length) + position - start
                remaining_count = section[SECTION_WINDOW_COUNT] - batch * BATCH_WINDOWS
                window_count = min(remaining_count, batch_count * BATCH_WINDOWS)
                write_scores(window_count, tables, buffers, output, index, index + length)
                continue
            if not has_max_score:
                max_score = find_max_score(scores, batch_count)
            if max_score < 0:
                continue
            if mode == OCCUPANCY:
                exponent = max_score & (-1 << SCORE_FRACTION_BITS)
                scale = _get_power_of_two((exponent - SCORE_BIAS) >> SCORE_FRACTION_BITS)
                output[cell] += lane_weight * sum_odds(scores, batch_count, exponent) * scale
            elif max_score - SCORE_BIAS > keys[cell] >> KEY_SCORE_SHIFT:
                location = find_first_location(scores, batch_count, max_score)
                location += 2 * position + tables.first_strand
                keys[cell] = pack_key(max_score - SCORE_BIAS, location)


@kernel
def score_windows(
    mode: int,
    sequence: ByteBuffer,
    starts: Int64Array,
    stops: Int64Array,
    paired_ranks: Int64Array,
    first_rank: int,
    end_rank: int,
    context_address: int,
    keys: Int64Array,
    output: Float64Array,
    row_length: int,
    checks_characters: bool,
) -> bool:
    """Score the windows of `sequence` that start in each range [`starts[i]`, `stops[i]`).

    The motifs are those in [`first_rank`, `end_rank`), and a cell is a range and a motif, by range.
    If `paired_ranks` is not empty, each range has only the motif of its entry, and is a cell.

    - BEST_KEYS sets `keys` to the maximum key of each cell;
    - BEST_SCORES does the same, but the keys' locations are unspecified;
    - OCCUPANCY sets `output` to the sum of 2^score of each cell;
    - POSITION_SCORES writes an array by motif, strand and window for each range, which starts at
      `output[2 * motif_count * starts[i]]`. Its rows have `row_length`, or for 0 the range's.

    The call with `first_rank` 0 initializes all cells. Returns False, with no results, if
    `checks_characters` is set and `sequence` has a character that is not DNA. Requires `starts`
    that are not negative, and the address of a pinned `DenseContext` that no other thread uses.
    """
    if checks_characters and count_invalid_characters(sequence):
        return False
    context = _unpin_context(context_address)
    tables, tile, _ = context
    if first_rank == 0:
        for cell in range(len(keys)):
            keys[cell] = NO_KEY
        for cell in range(len(output) if mode == OCCUPANCY else 0):
            output[cell] = 0
    is_paired = len(paired_ranks) > 0
    range_index = 0
    range_stop = 0 if is_paired else len(starts)
    done_count = 0
    while range_index < len(starts):
        if range_index == range_stop:  # A tile holds the ranges of one motif.
            first_rank = paired_ranks[range_index]
            end_rank = first_rank + 1
            while range_stop < len(starts) and paired_ranks[range_stop] == first_rank:
                range_stop += 1
        section_count, length, range_index, done_count = pack_sections(
            sequence,
            starts,
            stops,
            range_index,
            range_stop,
            done_count,
            tables.motifs[end_rank - 1, MOTIF_WIDTH],
            tables.case_mask,
            mode == POSITION_SCORES,
            tile,
        )
        run_count = find_invalid_runs(length, tables.case_mask, tile)
        encode_steps(length, tile)
        if len(tables.background_terms):
            fill_background_sums(length, tables.order, tables.background_terms, tile)

        width = 0
        transition_count = 0
        has_factors = False
        for rank in range(first_rank, end_rank if section_count else first_rank):
            motif = tables.motifs[rank]
            if motif[MOTIF_WIDTH] != width or motif[MOTIF_TRANSITION_COUNT] != transition_count:
                width = motif[MOTIF_WIDTH]
                transition_count = motif[MOTIF_TRANSITION_COUNT]
                fill_window_terms(length, section_count, run_count, width, transition_count, tile)
                has_factors = False
            if mode == OCCUPANCY and motif[MOTIF_HAS_FACTORS] and not has_factors:
                _fill_window_factors(length, motif, tile)
                has_factors = True
            _score_sections(
                mode,
                motif,
                section_count,
                is_paired,
                starts,
                stops,
                row_length,
                context,
                keys,
                output,
            )
    return True
