"""Build the prefilter's byte tables from motif groups and their score thresholds."""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.deficits import iter_filter_sets, make_deficits, quantize_group
from fastscan.engine.factor_packing import assign_blocks, is_compact
from fastscan.engine.motif_groups import MotifGroup
from fastscan.kernels import prefilter
from fastscan.kernels.encode import STREAM_SIZE, get_gc_bin_offset
from fastscan.kernels.prefilter import PrefilterTables
from fastscan.kernels.runtime.simd import LOOKUP_BASES, TABLE_SIZE, allocate_aligned
from fastscan.models.background import Background
from fastscan.models.factors import FactorSum, Regrouping, Scopes, get_table_starts


class _FilterLayout(NamedTuple):
    """The lookups of a filter for one set of scopes."""

    regrouping: Regrouping
    lookup_offsets: NDArray[np.int32]  # One row per lookup, with the scattered lookups last.
    contiguous_count: int

    def add_bin_lookup(self, width: int) -> _FilterLayout:
        """Return the layout with a first lookup of the GC bin of a window of `width`."""
        offsets = np.zeros((1, LOOKUP_BASES), np.int32)
        offsets[0, 0] = get_gc_bin_offset(width)
        offsets = np.concatenate([offsets, self.lookup_offsets])
        return _FilterLayout(self.regrouping, offsets, self.contiguous_count + 1)


def make_prefilter_tables(
    groups: Iterable[MotifGroup],
    min_scores: NDArray[np.int64],
    strands: range,
    background: Background,
) -> PrefilterTables:
    """Build filters that pass every window whose score reaches its entry of `min_scores`.

    `min_scores` has a row for each motif, with one column, or with one for each GC bin.
    """
    group_rows = []
    filters = [np.empty((0, prefilter.FILTER_COLUMN_COUNT), np.int32)]
    entry_arrays = [np.empty(0, np.int64)]
    lookup_offsets = [np.empty((0, LOOKUP_BASES), np.int32)]
    deficit_tables = [np.empty(0, np.uint8)]
    lookup_count = 0
    groups = sorted(groups, key=_get_prefix_sum_width)
    for prefix_sum_width, width_groups in itertools.groupby(groups, _get_prefix_sum_width):
        members = []
        for group in width_groups:
            bounds = tuple(map(_make_upper_bound, group.merge_background().components))
            bounded_group = group._replace(components=bounds, background_factors=None)
            for filter_set in iter_filter_sets(bounded_group, min_scores, strands):
                motif_count = len(filter_set.entries)
                layout = _make_filter_layout(filter_set.factors.scopes)
                scores = layout.regrouping.build_tables(filter_set.factors.values)
                scores = scores.reshape(-1, TABLE_SIZE, motif_count)
                deficits = make_deficits(scores, filter_set.min_scores)
                if filter_set.bin_margins.any():
                    layout = layout.add_bin_lookup(group.width)
                    deficits = deficits.add_lookup(filter_set.bin_margins, 0)
                members.append(deficits)
                entry_arrays.append(filter_set.entries)
                filters.append(_make_filter_rows(layout, motif_count, lookup_count))
                lookup_offsets.append(np.tile(layout.lookup_offsets, (motif_count, 1)))
                lookup_count += len(lookup_offsets[-1])
        row, byte_tables = quantize_group(members, prefix_sum_width, background)
        row[prefilter.GROUP_END] = sum(map(len, entry_arrays))
        group_rows.append(row)
        deficit_tables += [table.transpose(2, 0, 1).ravel() for table in byte_tables]
    return PrefilterTables(
        np.array(group_rows, np.int32).reshape(-1, prefilter.GROUP_COLUMN_COUNT),
        np.concatenate(filters),
        np.concatenate(entry_arrays, dtype=np.int32),
        np.concatenate(lookup_offsets),
        np.concatenate(deficit_tables, out=allocate_aligned(lookup_count * TABLE_SIZE, np.uint8)),
    )


def _get_prefix_sum_width(group: MotifGroup) -> int:
    return group.width if group.uses_prefix_sums else 0


def _make_filter_rows(
    layout: _FilterLayout, motif_count: int, first_lookup: int
) -> NDArray[np.int32]:
    """Return the rows of `PrefilterTables.filters`, with lookups from `first_lookup` on."""
    lookups_per_filter = len(layout.lookup_offsets)
    first_lookups = first_lookup + lookups_per_filter * np.arange(motif_count)
    rows = np.empty((motif_count, prefilter.FILTER_COLUMN_COUNT), np.int32)
    rows[:, prefilter.FILTER_FIRST_LOOKUP] = first_lookups
    rows[:, prefilter.FILTER_FIRST_SCATTERED] = first_lookups + layout.contiguous_count
    rows[:, prefilter.FILTER_END_LOOKUP] = first_lookups + lookups_per_filter
    return rows


def _make_upper_bound(factors: FactorSum) -> FactorSum:
    """Return factors that fit in a lookup, and whose sum is never below that of `factors`."""
    if max(map(len, factors.scopes)) <= LOOKUP_BASES:
        return factors
    scopes = []
    tables = []
    motif_count = factors.values.shape[1]
    table_starts = get_table_starts(factors.scopes)[:-1].tolist()
    for scope, table_start in zip(factors.scopes, table_starts, strict=True):
        size = min(len(scope), LOOKUP_BASES)
        residuals = factors.values[table_start : table_start + 4 ** len(scope)]
        # Each run of positions takes the maximum residual over all other positions. The last run
        # goes first, as a Markov model's factor depends mainly on its last position.
        for start in range(len(scope) - size, -1, -1):
            residuals = residuals.reshape(4**start, 4**size, -1, motif_count)
            maxima = residuals.max(axis=(0, 2), keepdims=True)
            residuals = residuals - maxima
            scopes.append(scope[start : start + size])
            tables.append(maxima.reshape(-1, motif_count))
    return FactorSum(tuple(scopes), np.concatenate(tables))


@functools.lru_cache(256)
def _make_filter_layout(scopes: Scopes) -> _FilterLayout:
    """Pack the factors into lookups of exactly LOOKUP_BASES positions."""
    blocks, block_indices = assign_blocks(scopes, LOOKUP_BASES)
    is_scattered = [not is_compact(block, LOOKUP_BASES) for block in blocks]
    block_order = sorted(range(len(blocks)), key=is_scattered.__getitem__)
    lookup_positions = []
    offsets = np.zeros((len(blocks), LOOKUP_BASES), np.int32)
    for lookup, block_index in enumerate(block_order):
        block = blocks[block_index]
        # Negative positions pad the code with digits on which the table does not depend.
        if is_scattered[block_index]:
            positions = (*range(len(block) - LOOKUP_BASES, 0), *block)
            stream_starts = np.arange(LOOKUP_BASES, 0, -1) * STREAM_SIZE
            offsets[lookup] = stream_starts + np.maximum(positions, 0)
        else:
            positions = tuple(range(block[-1] + 1 - LOOKUP_BASES, block[-1] + 1))
            offsets[lookup, 0] = block[-1]
        lookup_positions.append(positions)
    lookup_indices = [block_order.index(block_index) for block_index in block_indices]
    regrouping = Regrouping(scopes, tuple(lookup_positions), lookup_indices)
    return _FilterLayout(regrouping, offsets, is_scattered.count(False))
