"""Build the tables that give a candidate its exact score, and a hit its p-value."""

import functools
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.factor_packing import check_table_size, pack_factors
from fastscan.engine.motif_groups import MotifGroup
from fastscan.kernels import pvalue_tables, rescoring
from fastscan.kernels.encode import MINUS_TETRAMERS, PLUS_TETRAMERS
from fastscan.kernels.pvalue_tables import PValueTables
from fastscan.kernels.rescoring import (
    LOOKUP_CODE_BITS,
    LOOKUP_COLUMN_COUNT,
    LOOKUP_ENDS_COMPONENT,
    LOOKUP_OFFSET,
    LOOKUP_TABLE_START,
    NO_TABLE,
    RECORD_SIZE,
    ScoringTables,
)
from fastscan.kernels.runtime.simd import allocate_aligned
from fastscan.models.factors import Regrouping, Scopes

_MIN_SCORES_PER_BUCKET = 2  # On average. More buckets would not stay in the CPU cache.


def make_scoring_tables(
    groups: Iterable[MotifGroup],
    min_scores: NDArray[np.int64],
    min_model_scores: NDArray[np.int64],
    strands: range,
) -> ScoringTables:
    """Build tables that keep the windows that reach both fixed-point cutoffs of their motif."""
    record_count = 2 * len(min_scores)
    flat_records = allocate_aligned(record_count * RECORD_SIZE, np.int32)
    records = flat_records.reshape(-1, RECORD_SIZE)
    records[:, rescoring.RECORD_MIN_SCORE] = min_scores.repeat(2)
    records[:, rescoring.RECORD_MIN_MODEL_SCORE] = min_model_scores.repeat(2)

    lookup_arrays = [np.empty((0, LOOKUP_COLUMN_COUNT), np.int32)]
    value_arrays = [np.zeros(1, np.int32)]
    lookup_count = 0
    value_count = 1
    for group in groups:
        lookups, tables = _make_group_lookups(group, value_count)
        value_arrays.extend(tables)
        value_count += sum(map(len, tables))
        check_table_size(value_count)
        last_positions = lookups[0, :, LOOKUP_OFFSET].copy()
        # A code is stored at its last position in the sequence, on either strand.
        minus_positions = group.width - 1 - last_positions + rescoring.MAX_RUN_LENGTH - 1
        offsets = PLUS_TETRAMERS + last_positions, MINUS_TETRAMERS + minus_positions
        for strand_index in strands:
            lookups[:, :, LOOKUP_OFFSET] = offsets[strand_index]
            record_indices = group.get_motif_strand_indices(strand_index)
            inline_count = _count_inline_lookups(lookups[0])
            _write_inline_lookups(records, record_indices, lookups[:, :inline_count])
            remaining_count = lookups.shape[1] - inline_count
            first_lookups = lookup_count + remaining_count * np.arange(len(record_indices))
            records[record_indices, rescoring.RECORD_FIRST_LOOKUP] = first_lookups
            records[record_indices, rescoring.RECORD_END_LOOKUP] = first_lookups + remaining_count
            records[record_indices, rescoring.RECORD_WIDTH] = group.width
            records[record_indices, rescoring.RECORD_USES_PREFIX_SUMS] = group.uses_prefix_sums
            remaining_lookups = lookups[:, inline_count:].astype(np.int32)
            lookup_arrays.append(remaining_lookups.reshape(-1, LOOKUP_COLUMN_COUNT))
            lookup_count += len(lookup_arrays[-1])
    return ScoringTables(flat_records, np.concatenate(lookup_arrays), np.concatenate(value_arrays))


def _make_group_lookups(
    group: MotifGroup, first_value: int
) -> tuple[NDArray[np.int64], list[NDArray[np.int32]]]:
    """Return the lookups by motif, lookup and column, and the tables that they index.

    The lookups assume that the tables are concatenated from the offset `first_value` on. Their
    offsets are positions in the motif.
    """
    factor_sums = list(group.components)
    if group.background_factors is not None:
        factor_sums.append(group.background_factors)
    motif_count = len(group.motif_indices)
    lookup_arrays = []
    value_arrays = []
    for index, factors in enumerate(factor_sums):
        regrouping, template = _make_lookup_template(factors.scopes)
        tables = regrouping.build_tables(factors.values)
        motif_starts = first_value + len(tables) * np.arange(motif_count)
        has_table = template[:, LOOKUP_TABLE_START] != NO_TABLE
        lookups = np.tile(template, (motif_count, 1, 1))
        lookups[:, :, LOOKUP_TABLE_START] += np.where(has_table, motif_starts[:, None], 0)
        if index < len(group.components):
            lookups[:, -1, LOOKUP_ENDS_COMPONENT] = 1
        lookup_arrays.append(lookups)
        value_arrays.append(tables.T.ravel())
        first_value += tables.size
    return np.concatenate(lookup_arrays, axis=1), value_arrays


@functools.lru_cache(256)
def _make_lookup_template(scopes: Scopes) -> tuple[Regrouping, NDArray[np.int64]]:
    """Return the regrouping for `scopes`, and its lookups for tables that start at offset 0."""
    (regrouping,), runs = pack_factors((scopes,), rescoring.MAX_RUN_LENGTH)
    lookups = []
    for run in runs:
        lookup = [0] * LOOKUP_COLUMN_COUNT
        lookup[LOOKUP_OFFSET] = run.last_position
        lookup[LOOKUP_CODE_BITS] = 2 * run.length
        lookup[LOOKUP_TABLE_START] = run.table_start if run.ends_block else NO_TABLE
        lookups.append(lookup)
    return regrouping, np.array(lookups)


def _count_inline_lookups(lookups: NDArray[np.int64]) -> int:
    """Count the leading `lookups` of one motif that can be stored in its record.

    Such a lookup completes a code, and ends no component unless it is the last lookup.
    """
    leading_lookups = lookups[: rescoring.INLINE_LOOKUP_COUNT].tolist()
    for index, lookup in enumerate(leading_lookups):
        is_last = index == len(lookups) - 1
        if lookup[LOOKUP_TABLE_START] == NO_TABLE:
            return index
        if lookup[LOOKUP_ENDS_COMPONENT] and not is_last:
            return index
    return len(leading_lookups)


def _write_inline_lookups(
    records: NDArray[np.int32], record_indices: NDArray[np.int64], lookups: NDArray[np.int64]
) -> None:
    """Pack `lookups`, by motif, lookup and column, into the `records` at `record_indices`."""
    rows = record_indices[:, None]
    slots = np.arange(lookups.shape[1])
    code_masks = (1 << lookups[:, :, LOOKUP_CODE_BITS]) - 1
    runs = (lookups[:, :, LOOKUP_OFFSET] << rescoring.INLINE_OFFSET_SHIFT) | code_masks
    records[rows, rescoring.RECORD_INLINE_RUNS + slots] = runs
    records[rows, rescoring.RECORD_INLINE_TABLE_STARTS + slots] = lookups[:, :, LOOKUP_TABLE_START]


def make_pvalue_tables(scores: NDArray[np.int32], starts: NDArray[np.int64]) -> PValueTables:
    """Index `scores`, which are as in `PValueTables`. `starts` has the bounds of their tables."""
    check_table_size(len(scores))
    counts = np.diff(starts) - 1
    max_scores = np.where(counts > 0, scores[starts[:-1]], 0).astype(np.int64)
    score_ranges = np.where(counts > 0, max_scores - scores[starts[1:] - 2], 0)
    _, shifts = np.frexp(score_ranges // (counts // _MIN_SCORES_PER_BUCKET + 1))  # The bit lengths.
    bucket_counts = 1 - (-score_ranges >> shifts)  # The shift rounds the range up.
    bucket_stops = bucket_counts.cumsum()
    rows = np.empty((len(counts), pvalue_tables.MOTIF_COLUMN_COUNT), np.int32)
    rows[:, pvalue_tables.MOTIF_MAX_SCORE] = max_scores
    rows[:, pvalue_tables.MOTIF_BUCKET_SHIFT] = shifts
    rows[:, pvalue_tables.MOTIF_FIRST_BUCKET] = bucket_stops - bucket_counts
    rows[:, pvalue_tables.MOTIF_LAST_BUCKET] = bucket_stops - 1
    tables = PValueTables(rows, np.zeros(bucket_stops[-1], np.int32), scores)
    pvalue_tables.fill_bucket_index(tables)
    return tables
