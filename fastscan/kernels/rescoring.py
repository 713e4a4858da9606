"""Score the candidate windows of a tile exactly, and keep those that reach their cutoffs.

A score is a sum of table entries. A lookup reads a run of up to four consecutive bases, and the
runs of one or more lookups form the code that indexes a table. Both strands use the same tables:
the minus strand reads the reverse complement.
"""

from typing import NamedTuple

from fastscan.kernels.candidates import unpack_label
from fastscan.kernels.encode import Tile, compute_log_background, is_valid_window
from fastscan.kernels.hit_rows import MODEL_SCORE, MOTIF_STRAND_INDEX, POSITION, SCORE
from fastscan.kernels.log_sum import add_log_probabilities
from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.arithmetic import add_if
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int32Array2D,
    Int64Array,
    UInt32Array,
    helper,
    unsigned,
)

MAX_RUN_LENGTH = 4  # The bases in a tetramer code.

# The fields of a record in `ScoringTables.records`, which fills one cache line.
RECORD_FIRST_LOOKUP = 0
RECORD_END_LOOKUP = 1
RECORD_WIDTH = 2
RECORD_USES_PREFIX_SUMS = 3  # 1 if log B comes from prefix sums, and else 0.
RECORD_MIN_SCORE = 4
RECORD_MIN_MODEL_SCORE = 5
# The first few lookups are stored inline if each has a table of its own. Most motifs need no
# others, and so avoid a loop whose trip count the CPU cannot predict.
INLINE_LOOKUP_COUNT = 4
RECORD_INLINE_RUNS = 8  # For each: its offset above INLINE_OFFSET_SHIFT bits of code mask.
RECORD_INLINE_TABLE_STARTS = RECORD_INLINE_RUNS + INLINE_LOOKUP_COUNT
RECORD_SIZE = RECORD_INLINE_TABLE_STARTS + INLINE_LOOKUP_COUNT
INLINE_OFFSET_SHIFT = 2 * MAX_RUN_LENGTH

# The columns of `ScoringTables.lookups`.
LOOKUP_OFFSET = 0  # From the window's position to the run's code in `Tile.streams`.
LOOKUP_CODE_BITS = 1  # Twice the length of the run.
LOOKUP_TABLE_START = 2  # In `values`, or NO_TABLE if the code continues in the next lookup.
LOOKUP_ENDS_COMPONENT = 3  # 1 or 0. Lookups after the last component add up to -log B.
LOOKUP_COLUMN_COUNT = 4
NO_TABLE = -1

_BATCH_LENGTH = 64  # In candidates, whose values must stay in the L1 cache.
_NO_SCORE = -(1 << 40)


class ScoringTables(NamedTuple):
    """The lookups and tables that give the exact score of every motif on every strand."""

    records: Int32Array  # RECORD_SIZE fields for each motif-strand index.
    lookups: Int32Array2D
    values: Int32Array  # One zero, which unused inline lookups read, and then the tables.


@helper
def _add_lookups(
    partial_sum: int, position: int, first: int, end: int, tables: ScoringTables, tile: Tile
) -> tuple[int, int]:
    """Continue a sum with the lookups in [`first`, `end`). Return the model score and the score."""
    _, lookups, values = tables
    model_score = _NO_SCORE
    code = 0
    for lookup_index in range(first, end):
        lookup = unsigned(lookup_index)
        code_bits = lookups[lookup, LOOKUP_CODE_BITS]
        table_start = lookups[lookup, LOOKUP_TABLE_START]
        tetramer = tile.streams[unsigned(position + lookups[lookup, LOOKUP_OFFSET])]
        code = (code << code_bits) | (tetramer & ~(-1 << code_bits))
        if table_start != NO_TABLE:
            partial_sum += values[unsigned(table_start + code)]
            code = 0
        if lookups[lookup, LOOKUP_ENDS_COMPONENT]:
            if model_score == _NO_SCORE:
                model_score = partial_sum
            else:
                model_score = add_log_probabilities(model_score, partial_sum)
            partial_sum = 0
    return model_score, model_score + partial_sum


@helper
def _prefetch_values(
    candidates: Int64Array, tables: ScoringTables, tile: Tile, value_indices: UInt32Array
) -> None:
    """Write the indices of the values of the inline lookups, and start loading these values."""
    for index in range(len(candidates)):
        motif_strand_index, position = unpack_label(candidates[index])
        record = motif_strand_index * RECORD_SIZE
        for slot in range(INLINE_LOOKUP_COUNT):
            run = tables.records[unsigned(record + RECORD_INLINE_RUNS + slot)]
            tetramer = tile.streams[unsigned(position + (run >> INLINE_OFFSET_SHIFT))]
            table_start = tables.records[unsigned(record + RECORD_INLINE_TABLE_STARTS + slot)]
            value_index = table_start + (tetramer & run)
            simd.prefetch(tables.values, value_index)
            value_indices[unsigned(INLINE_LOOKUP_COUNT * index + slot)] = value_index


@helper
def _append_hits(
    candidates: Int64Array,
    order: int,
    tables: ScoringTables,
    tile: Tile,
    has_only_bases: bool,
    tile_hits: Int32Array2D,
    hit_count: int,
) -> int:
    """Finish the scores that `_prefetch_values` began, and return the new `hit_count`."""
    records, _, values = tables
    for index in range(len(candidates)):
        inline_sum = 0
        for slot in range(INLINE_LOOKUP_COUNT):
            inline_sum += values[tile.scratch[unsigned(INLINE_LOOKUP_COUNT * index + slot)]]
        motif_strand_index, position = unpack_label(candidates[index])
        record = motif_strand_index * RECORD_SIZE
        first_lookup = records[unsigned(record + RECORD_FIRST_LOOKUP)]
        end_lookup = records[unsigned(record + RECORD_END_LOOKUP)]
        width = records[unsigned(record + RECORD_WIDTH)]
        model_score = score = inline_sum
        if first_lookup < end_lookup:
            model_score, score = _add_lookups(
                score, position, first_lookup, end_lookup, tables, tile
            )
        if records[unsigned(record + RECORD_USES_PREFIX_SUMS)]:
            score -= compute_log_background(position, width, order, tile)

        # The row is always written, and kept only if the window is a hit.
        row = unsigned(hit_count)
        tile_hits[row, POSITION] = position
        tile_hits[row, MOTIF_STRAND_INDEX] = motif_strand_index
        tile_hits[row, SCORE] = score
        tile_hits[row, MODEL_SCORE] = model_score
        passes_score = score >= records[unsigned(record + RECORD_MIN_SCORE)]
        passes_model_score = model_score >= records[unsigned(record + RECORD_MIN_MODEL_SCORE)]
        is_valid = has_only_bases or is_valid_window(tile.valid_bits, position, width)
        hit_count = add_if(hit_count, 1, passes_score & passes_model_score & is_valid)
    return hit_count


@helper
def rescore_candidates(
    candidates: Int64Array,
    order: int,
    tables: ScoringTables,
    tile: Tile,
    has_only_bases: bool,
    tile_hits: Int32Array2D,
) -> int:
    """Write the hits among `candidates` to `tile_hits`, unsorted, and return their number.

    Positions are relative to the tile, and PVALUE_INDEX is not set. Requires a row of `tile_hits`
    for each candidate.
    """
    hit_count = 0
    for start in range(0, len(candidates), _BATCH_LENGTH):
        batch = candidates[start : start + _BATCH_LENGTH]
        _prefetch_values(batch, tables, tile, tile.scratch)
        hit_count = _append_hits(batch, order, tables, tile, has_only_bases, tile_hits, hit_count)
    return hit_count
