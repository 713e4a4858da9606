"""Score the windows of a tile exactly, one motif at a time.

A row of scores holds the four windows of a step: on the first scanned strand in its first half,
and on the last scanned strand in its second. The four windows are the row's phases. A motif's
tables have one of three layouts:

- TETRAMERS, for a PSSM. Table `t` is indexed by the bases of the `t`-th next step, and its rows
  hold the motif shifted by each phase. The tables are expanded from those of single positions
  for each tile, which is faster than reading them from memory.
- PHASED, for other factors on nearby positions. The rows are the same, but a table is indexed by
  any runs of bases.
- UNPHASED, for factors whose shifted copies would share no tables. An entry has only the two
  strands, and each phase is scored in a pass of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from fastscan.kernels.dense_tile import BATCH_WINDOWS, KMER_LENGTH, STEP_WINDOWS, DenseTile
from fastscan.kernels.log_sum import SCORE_FRACTION_BITS, add_log_probabilities
from fastscan.kernels.runtime import vector_rows as rows
from fastscan.kernels.runtime.arithmetic import divide_rounding_up
from fastscan.kernels.runtime.jit import Float64Array, Int32Array, Int32Array2D, helper, unsigned
from fastscan.kernels.runtime.vector_rows import BLOCK_LANES, BLOCK_ROWS, ROW_LANES

TETRAMERS, PHASED, UNPHASED = range(3)
_MIN_TETRAMER_TABLES = 3
MAX_TETRAMER_TABLES = 9  # With more, the rounding errors of a product of odds could add up to 1e-5.
TETRAMER_TABLE_SIZE = 256 * ROW_LANES
_DINUCLEOTIDE_TABLE_SIZE = 16 * ROW_LANES
_BASE_TABLE_SIZE = 4 * ROW_LANES

SPAN_BATCHES = 8  # The batches whose scores are stored at once. Their steps fill a block.
SPAN_SIZE = SPAN_BATCHES * BLOCK_LANES

# The columns of `DenseTables.motifs`.
MOTIF_INDEX = 0  # In the input.
MOTIF_WIDTH = 1
MOTIF_TRANSITION_COUNT = 2  # The width minus the order if log B comes from prefix sums, or -1.
MOTIF_LAYOUT = 3
MOTIF_VALUES_START = 4
MOTIF_FIRST_LOOKUP = 5
MOTIF_END_LOOKUP = 6
# The other columns apply to TETRAMERS.
# A whole number of bits that is subtracted from the motif's `values`, so that none is positive.
MOTIF_SCORE_OFFSET = 7
MOTIF_MAX_TERM = 8  # A whole number of bits that is at least -log B of any window.
MOTIF_HAS_FACTORS = 9  # 1 if the odds of its tables are within the range of a float32, or 0.
MOTIF_COLUMN_COUNT = 10

# The columns of `DenseTables.lookups`. A lookup reads a run of consecutive bases, and the runs of
# one or more lookups form the code that indexes a table.
LOOKUP_POSITION = 0  # Of the run's first base, relative to the step.
LOOKUP_CODE_BITS = 1  # Twice the length of the run.
LOOKUP_TABLE_START = 2  # Relative to MOTIF_VALUES_START.
LOOKUP_BOUNDARY = 3  # What the run completes: one of the three values below.
LOOKUP_COLUMN_COUNT = 4
CONTINUES_CODE, ENDS_CODE, ENDS_COMPONENT = range(3)

# Offsets in `DenseBuffers.tetramer_tables` and `DenseBuffers.scores`.
FACTOR_TABLES_START = MAX_TETRAMER_TABLES * TETRAMER_TABLE_SIZE
_PAIR_START = 2 * FACTOR_TABLES_START
TETRAMER_BUFFER_SIZE = _PAIR_START + 2 * _DINUCLEOTIDE_TABLE_SIZE
SCORE_BUFFER_SIZE = 2 * SPAN_SIZE

# One row for each phase, with all bits set in its two lanes.
_PHASE_MASKS = np.tile(-np.eye(STEP_WINDOWS, dtype=np.int32), 2).ravel()

_MIN_FIXED_POINT_EXPONENT = rows.MIN_EXPONENT << SCORE_FRACTION_BITS
_exp2 = rows.make_exp2_intrinsic(SCORE_FRACTION_BITS)


class DenseTables(NamedTuple):
    """The tables of a set of motifs."""

    motifs: Int32Array2D  # In ascending order of width. A motif's row is its rank.
    lookups: Int32Array2D  # Motifs of one shape share theirs.
    values: Int32Array
    # By phase, from the last, and by the k-mer of `order + 1` bases there: a row with its share of
    # a step's `prefix_sums` and `start_terms`. Empty if no motif uses prefix sums.
    background_terms: Int32Array
    order: int
    first_strand: int
    last_strand: int
    case_mask: int  # As in `kernels.alphabet`.


class DenseBuffers(NamedTuple):
    """One thread's buffers."""

    # The current motif's tables of scores, its tables of odds, and one pair of dinucleotide tables.
    tetramer_tables: Int32Array
    value_offsets: Int32Array  # One block for each table of a component.
    scores: Int32Array  # Two spans: the result, and a later component of a mixture.
    float_lanes: Float64Array  # One row.


@helper
def count_tetramer_tables(width: int) -> int:
    """Return the number of tables that cover a motif of `width` at every phase."""
    return max((width + 2 * (STEP_WINDOWS - 1)) >> 2, _MIN_TETRAMER_TABLES)


@helper
def _get_used_size(width: int, table: int) -> int:
    """Return the size of the part of a tetramer table that is read for a motif of `width`.

    An extra table that the motif reaches with fewer than four bases is indexed by those alone,
    which keeps the tables in the L1 cache.
    """
    if table < _MIN_TETRAMER_TABLES:
        return TETRAMER_TABLE_SIZE
    base_count = min(width + STEP_WINDOWS - 1 - STEP_WINDOWS * table, STEP_WINDOWS)
    return ROW_LANES << 2 * base_count


@helper
def compute_odds(scores: Any, exponent: int) -> Any:
    """Return 2^(score - `exponent`) as the bits of floats, or 0 below the range of a float32."""
    return _exp2(
        rows.subtract(rows.maximum(scores, exponent + _MIN_FIXED_POINT_EXPONENT), exponent)
    )


@helper
def _combine(left: Any, right: Any, as_odds: bool) -> Any:
    return rows.multiply_floats(left, right) if as_odds else rows.add(left, right)


@helper
def expand_tetramer_tables(
    motif: Int32Array, values: Int32Array, as_odds: bool, tetramer_tables: Int32Array
) -> None:
    """Combine the tables of each four positions into scores, or into odds without the offset."""
    source = np.int64(motif[MOTIF_VALUES_START])
    target = FACTOR_TABLES_START if as_odds else 0
    score_offset = motif[MOTIF_SCORE_OFFSET] << SCORE_FRACTION_BITS
    for table in range(count_tetramer_tables(motif[MOTIF_WIDTH])):
        second_code_count = divide_rounding_up(
            _get_used_size(motif[MOTIF_WIDTH], table), _DINUCLEOTIDE_TABLE_SIZE
        )
        for code in range(16 + second_code_count):  # Of the first dinucleotide, then the second.
            first_base = source + (code >> 4) * 2 * _BASE_TABLE_SIZE + (code & 3) * ROW_LANES
            second_base = (
                source + ((code >> 4) * 2 + 1) * _BASE_TABLE_SIZE + (code >> 2 & 3) * ROW_LANES
            )
            row = rows.add(rows.load(values, first_base), rows.load(values, second_base))
            if as_odds:
                row = compute_odds(row, 0)
            elif code < 16:
                row = rows.add(row, score_offset)
            rows.store(tetramer_tables, _PAIR_START + code * ROW_LANES, row)
        for half in range(0, _DINUCLEOTIDE_TABLE_SIZE, BLOCK_LANES):
            first_rows = rows.load_block(tetramer_tables, _PAIR_START + half)
            for code in range(second_code_count):
                second_row = rows.load(tetramer_tables, _PAIR_START + (16 + code) * ROW_LANES)
                index = target + code * _DINUCLEOTIDE_TABLE_SIZE + half
                rows.store(tetramer_tables, index, _combine(first_rows, second_row, as_odds))
        source += STEP_WINDOWS * _BASE_TABLE_SIZE
        target += TETRAMER_TABLE_SIZE
        score_offset = 0


@helper
def apply_tetramer_tables(
    step: int,
    width: int,
    table_count: int,
    as_odds: bool,
    terms: Int32Array,
    tables: Int32Array,
    offsets: Int32Array,
) -> Any:
    """Return the batch from `step` on: the sum of `terms` and scores, or the product of odds.

    With a constant `table_count`, the compiler unrolls the loop and loads each of `offsets` once.
    """
    last_mask = _get_used_size(width, table_count - 1) - 1
    batch = rows.load_block_of_halves(terms, step * STEP_WINDOWS)
    for table in range(table_count):
        start = table * TETRAMER_TABLE_SIZE + (FACTOR_TABLES_START if as_odds else 0)
        is_partial = table == table_count - 1 and table >= _MIN_TETRAMER_TABLES
        entries = rows.gather(tables, start, offsets, step + table, last_mask if is_partial else -1)
        batch = _combine(batch, entries, as_odds)
    return batch


@helper
def _fill_value_offsets(
    position: int,
    lookup_index: int,
    values_start: int,
    entry_bits: int,
    lookups: Int32Array2D,
    kmer_codes: Int32Array,
    value_offsets: Int32Array,
) -> tuple[int, int]:
    """Locate the entries of one component for the steps of a span, shifted to start at `position`.

    An entry has 2^`entry_bits` values. Returns the number of tables, and the next lookup's index.
    """
    table_count = 0
    boundary = ENDS_CODE
    codes = rows.load_block(kmer_codes, 0)  # Only its type matters.
    while boundary != ENDS_COMPONENT:
        lookup = unsigned(lookup_index)
        run_start = position + lookups[lookup, LOOKUP_POSITION]
        code_bits = lookups[lookup, LOOKUP_CODE_BITS]
        shift = 2 * (KMER_LENGTH - (run_start & 3)) - code_bits
        kmers = rows.load_block(kmer_codes, run_start >> 2)
        run_codes = rows.bit_and(rows.shift_right(kmers, shift), (1 << code_bits) - 1)
        if boundary == CONTINUES_CODE:
            codes = rows.bit_or(rows.shift_left(codes, code_bits), run_codes)
        else:
            codes = run_codes
        boundary = lookups[lookup, LOOKUP_BOUNDARY]
        if boundary != CONTINUES_CODE:
            table_start = values_start + lookups[lookup, LOOKUP_TABLE_START]
            offsets = rows.add(rows.shift_left(codes, entry_bits), table_start)
            rows.store(value_offsets, table_count * BLOCK_LANES, offsets)
            table_count += 1
        lookup_index += 1
    return table_count, lookup_index


@helper
def _sum_phase(
    phase: int, batch: int, table_count: int, values: Int32Array, value_offsets: Int32Array
) -> Any:
    """Return the sums of a batch's UNPHASED entries in the lanes of `phase`, and 0 elsewhere."""
    offset_index = batch * BLOCK_ROWS
    sums = rows.gather_pairs(values, 0, value_offsets, offset_index, -1)
    for _ in range(1, table_count):
        offset_index += BLOCK_LANES
        sums = rows.add(sums, rows.gather_pairs(values, 0, value_offsets, offset_index, -1))
    phase_mask = rows.load(_PHASE_MASKS, phase * ROW_LANES)
    return rows.bit_and(rows.broadcast_pair_to_halves(sums), phase_mask)


@helper
def _sum_components(
    step: int,
    batch_count: int,
    motif: Int32Array,
    tables: DenseTables,
    tile: DenseTile,
    buffers: DenseBuffers,
) -> None:
    """`score_span` for a PHASED or UNPHASED motif.

    Every component includes the term, as adding to all parts of a log-sum adds to the sum.
    """
    position = step * STEP_WINDOWS
    terms = tile.window_terms
    values = tables.values
    scores = buffers.scores
    value_offsets = buffers.value_offsets
    is_phased = motif[MOTIF_LAYOUT] == PHASED
    target = 0
    first_lookup = int(motif[MOTIF_FIRST_LOOKUP])
    while first_lookup < motif[MOTIF_END_LOOKUP]:
        end_lookup = first_lookup
        for phase in range(1 if is_phased else STEP_WINDOWS):
            table_count, end_lookup = _fill_value_offsets(
                position + phase,
                first_lookup,
                motif[MOTIF_VALUES_START],
                3 if is_phased else 1,
                tables.lookups,
                tile.kmer_codes,
                value_offsets,
            )
            for batch in range(batch_count):
                index = target + batch * BLOCK_LANES
                if phase == 0:
                    sums = rows.load_block_of_halves(terms, position + batch * BATCH_WINDOWS)
                else:
                    sums = rows.load_block(scores, index)
                if is_phased:
                    for table in range(table_count):
                        offset_index = table * BLOCK_LANES + batch * BLOCK_ROWS
                        sums = rows.add(
                            sums, rows.gather(values, 0, value_offsets, offset_index, -1)
                        )
                else:
                    phase_sums = _sum_phase(phase, batch, table_count, values, value_offsets)
                    sums = rows.add(sums, phase_sums)
                rows.store(scores, index, sums)
        if target:
            for index in range(batch_count * BLOCK_LANES):
                total = np.int64(scores[unsigned(index)])
                component_score = np.int64(scores[unsigned(index + SPAN_SIZE)])
                scores[unsigned(index)] = add_log_probabilities(total, component_score)
        target = SPAN_SIZE
        first_lookup = end_lookup


@helper
def score_span(
    step: int,
    batch_count: int,
    motif: Int32Array,
    tables: DenseTables,
    tile: DenseTile,
    buffers: DenseBuffers,
) -> None:
    """Write `batch_count` batches of scores, with their terms, to the start of `buffers.scores`.

    Requires `batch_count <= SPAN_BATCHES`, the motif's `window_terms`, and its tetramer scores.
    """
    if motif[MOTIF_LAYOUT] != TETRAMERS:
        _sum_components(step, batch_count, motif, tables, tile, buffers)
        return
    for batch in range(batch_count):
        sums = apply_tetramer_tables(
            step + batch * BLOCK_ROWS,
            motif[MOTIF_WIDTH],
            count_tetramer_tables(motif[MOTIF_WIDTH]),
            False,
            tile.window_terms,
            buffers.tetramer_tables,
            tile.tetramer_offsets,
        )
        rows.store(buffers.scores, batch * BLOCK_LANES, sums)
