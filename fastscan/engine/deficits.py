"""The steps from motifs to byte deficits that filters and lane groups have in common."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.motif_groups import MotifGroup, orient_to_strand
from fastscan.kernels import prefilter
from fastscan.kernels.candidates import ENTRY_MOTIF_STRAND_SHIFT
from fastscan.kernels.runtime.simd import SATURATED
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE, FactorSum

_MAX_HIT_DEFICIT = SATURATED - 1
_MAX_MARGIN = 1 << 30  # Prevents an overflow.
_LOG_SUM_ERROR = 2  # A bound for one fixed-point addition of probabilities, in fixed-point units.


class FilterSet(NamedTuple):
    """One component of a motif group on one strand, which gives one filter per motif."""

    entries: NDArray[np.int64]  # As `kernels.candidates` defines them.
    factors: FactorSum
    min_scores: NDArray[np.int64]  # By motif: the lowest cutoff of any GC bin.
    bin_margins: NDArray[np.int64]  # By GC bin and motif: the excess of the cutoff over that.


class Deficits(NamedTuple):
    """The lookups of a filter set, in fixed point."""

    # By lookup, code and motif: the score lost relative to the lookup's best code.
    tables: NDArray[np.int32]
    max_totals: NDArray[np.int64]  # By motif: the largest total deficit of a hit.

    def add_lookup(self, table: NDArray[np.int64], index: int) -> Deficits:
        """Return the deficits with a lookup inserted at `index`, whose first rows are `table`."""
        lookup = np.zeros(self.tables.shape[1:], np.int32)
        lookup[: len(table)] = np.minimum(table, _MAX_MARGIN)
        return self._replace(
            tables=np.concatenate([self.tables[:index], lookup[None], self.tables[index:]])
        )

    def quantize(self, common_unit: int) -> NDArray[np.uint8]:
        """Return the byte tables. If `common_unit` is 0, each motif gets its smallest unit."""
        units = common_unit or _choose_units(self.max_totals)
        deficits = self.tables // np.asarray(units, np.int32)
        # The first lookup also adds the unused range, so that exceeding the maximum saturates.
        # A motif whose maximum is negative can have no hit, and saturates at once.
        quantized_maxima = np.maximum(self.max_totals // units, -1).astype(np.int32)
        deficits[0] += _MAX_HIT_DEFICIT - quantized_maxima
        return np.minimum(deficits, SATURATED).astype(np.uint8)


def iter_filter_sets(
    group: MotifGroup, min_scores: NDArray[np.int64], strands: range
) -> Iterator[FilterSet]:
    """Yield a filter set for every component and strand of `group`.

    `min_scores` has a row for each motif of the scan, with one column or one for each GC bin.
    """
    bin_scores = min_scores[group.motif_indices].T
    lowest_scores = bin_scores.min(axis=0)
    # A mixture reaches a score only if a component is within log2(component_count) of that score.
    component_count = len(group.components)
    mixture_margin = math.ceil(math.log2(component_count) * SCORE_SCALE)
    mixture_margin += _LOG_SUM_ERROR * (component_count - 1)
    for component in group.merge_background().components:
        for strand_index in strands:
            yield FilterSet(
                group.get_motif_strand_indices(strand_index) << ENTRY_MOTIF_STRAND_SHIFT,
                orient_to_strand(component, group.width, strand_index),
                lowest_scores - mixture_margin,
                bin_scores - lowest_scores,
            )


def make_deficits(scores: NDArray[np.int32], min_scores: NDArray[np.int64]) -> Deficits:
    """Convert `scores`, by lookup, code and motif, whose sums must reach `min_scores`."""
    max_scores = scores.max(axis=1, keepdims=True)
    return Deficits(max_scores - scores, max_scores.sum(axis=(0, 1), dtype=np.int64) - min_scores)


def quantize_group(
    members: Iterable[Deficits], prefix_sum_width: int, background: Background
) -> tuple[list[int], list[NDArray[np.uint8]]]:
    """Return a row of a table of groups, without its end, and each member's byte tables.

    If `prefix_sum_width` is not 0, the scores also include -log B of so many bases.
    """
    row = [0] * prefilter.GROUP_COLUMN_COUNT
    unit = 0
    if prefix_sum_width:
        min_log_background, _ = background.get_fixed_point_range(prefix_sum_width)
        members = [Deficits(tables, totals - min_log_background) for tables, totals in members]
        # Filters that start from the same initial deficits must have the same unit.
        unit = max(int(_choose_units(member.max_totals).max()) for member in members)
        row[prefilter.GROUP_WIDTH] = prefix_sum_width
        row[prefilter.GROUP_MIN_LOG_BACKGROUND] = min_log_background
        row[prefilter.GROUP_DEFICIT_UNIT] = unit
    return row, [member.quantize(unit) for member in members]


def _choose_units(max_totals: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the smallest units with which the deficits of a hit fit in a byte."""
    return np.maximum(max_totals, 0) // SATURATED + 1
