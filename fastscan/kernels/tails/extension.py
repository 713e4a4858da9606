"""Extend the tails of many models with the same scopes, each by a fixed sequence of steps.

As the steps are fixed, the entries do not depend on what was requested. The first steps list the
best k-mers exactly. Each later step at most doubles the covered deficit: with cells if they pass
their checks, and otherwise with pooled lists, which are slower but accurate for any tail.
"""

import math
import sys
from typing import NamedTuple

from fastscan.kernels.runtime import float_rows as rows
from fastscan.kernels.runtime.float_rows import FLOAT_LANES
from fastscan.kernels.runtime.jit import (
    Float32Array2D,
    Float64Array,
    Float64Array2D,
    Int32Array,
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    helper,
    kernel,
    unsigned,
)
from fastscan.kernels.tails.cells import Cells, append_cell_entries, compute_totals, estimate_error
from fastscan.kernels.tails.deficits import (
    CELLS_TOO_SMALL,
    ENTRIES_TOO_SMALL,
    INFINITY,
    LISTS_TOO_SMALL,
    Deficits,
    Entries,
    TrellisShape,
    approximate_log,
    find_deficits,
)
from fastscan.kernels.tails.lists import TOO_MANY_ATOMS, Prefixes, Suffixes, build_lists
from fastscan.kernels.tails.pairs import (
    Buckets,
    SortedPairs,
    append_pair_entries,
    fill_buckets,
    make_bucket_grid,
    sort_high_mass_pairs,
)

# The columns of `Tails.progress`. All are 0 for a tail without entries, apart from the start.
ENTRY_START = 0
ENTRY_COUNT = 1
HIGHEST_SCORE = 2
NEXT_DEFICIT = 3  # The smallest deficit that is not covered; INFINITY for a complete tail.
EXACT_DEFICIT_COUNT = 4  # Below this deficit, every distinct score has its own entry.
PAIR_COUNT = 5  # Of the last exact list; at least its target.
SCORE_GAP = 6  # The mean distance between the last listed scores.
REFINEMENT = 7  # The factor by which the last cells were narrower than usual; 0 before any.
PROGRESS_COLUMN_COUNT = 8

NO_SCORE = 1 << 40  # Above any score, and exact as a float.

# Steps aim to end just past these p-values, as most thresholds are among them.
_STAGE_PVALUES = (1e-4, 1e-3, 1e-2)
_STAGE_MARGIN = 1.02
_NO_STAGE = 1e6  # Far above any p-value.
_MIN_PAIR_COUNT = 64
_LIST_GROWTH = 6  # After cells have failed.
_MAX_LIST_EXCESS = 12  # A list with this many times the usual maximum of pairs is the last.
# Limits the memory of a pooled list: the growth of the log p-value, times the states of a layer.
_MAX_POOLED_NATS = 1200
_MAX_REFINEMENT = 16
_LATER_CELL_FRACTION = 0.6
_MAX_CELLS_PER_LAYER = 1 << 21  # Two layers take 128 MB.
_SLOPE_FRACTION = 0.8  # The slope is measured from this fraction of the covered deficit on.
_OVERLAP_FRACTION = 0.96  # Cells must reproduce the entries from this fraction on.
# A k-mer that leaves the best path n times is blurred with a variance of n / 6 square cells, and n
# grows with the logarithm of the number of k-mers in the tail.
_BLUR_PER_NAT = 0.1
_MIN_PVALUE = sys.float_info.min
_ROUNDING_FACTOR = 2.0**29 + 1  # Rounds a float64 to the 24 significant bits of a float32.
_LOG_4 = 1.386
# Statuses of cells, besides those of buffers.
_INACCURATE = -1
_TOO_ROUGH = -5  # Neither narrower cells nor a longer exact list would help.
_MAX_RECOVERABLE_ERROR = 0.5


class Settings(NamedTuple):
    """The parameters that determine the entries, with the trellis."""

    entry_growth: float  # The most by which a p-value grows within an entry with several scores.
    max_error: float  # The limit on the estimated relative error of cells.
    first_pair_count: float  # The number of k-mers that usually reaches the first stage.
    max_pair_count: int  # Beyond this, cells usually cost less than an exact list.
    cell_density: float  # Cells for each factor e of the p-value, and each cell of blur.
    is_single_precision: bool  # Whether p-values are rounded, so that a float32 can hold them.


class Tails(NamedTuple):
    """The concatenated entries of several tails, and arrays by tail."""

    progress: Int64Array2D
    scores: Int32Array
    single_pvalues: Float32Array2D  # By entry and chain. This or the next array is empty.
    double_pvalues: Float64Array2D
    min_scores: Int64Array  # The lowest score that is covered; NO_SCORE without entries.
    last_pvalues: Float64Array  # The lowest over the chains; infinite for a complete tail.


class Workspace(NamedTuple):
    """Scratch memory. Arrays by state or by edge must be long enough for the trellis."""

    deficits: Deficits
    prefixes: Prefixes
    suffixes: Suffixes
    buckets: Buckets
    pairs: SortedPairs
    cells: Cells
    entries: Entries
    scores: Int32Array  # Of `entries`.


@kernel
def extend_tails(
    shape: TrellisShape,
    values: Int32Array2D,
    settings: Settings,
    min_scores: Float64Array,
    max_pvalues: Float64Array,
    workspace: Workspace,
    tails: Tails,
) -> tuple[int, float]:
    """Extend each of `tails` to its `min_scores` and past its `max_pvalues`.

    A tail with a negative maximum is only copied. `values` has a row for each model. The arrays by
    tail are updated in place, and the entries are written to `workspace`. Returns their number, or
    the status of a buffer that is too small, and the smallest p-value.
    """
    start = 0
    min_pvalue = 1.0
    for model in range(len(values)):
        progress = tails.progress[model]
        entries = Entries(workspace.entries.deficits[start:], workspace.entries.pvalues[start:])
        if progress[ENTRY_COUNT] > len(entries.deficits):
            return ENTRIES_TOO_SMALL, 0.0
        for entry in range(progress[ENTRY_COUNT]):
            source = progress[ENTRY_START] + entry
            entries.deficits[entry] = progress[HIGHEST_SCORE] - tails.scores[unsigned(source)]
            for lane in range(FLOAT_LANES):
                entries.pvalues[entry, lane] = _get_stored_pvalue(tails, unsigned(source), lane)
        progress[ENTRY_START] = start

        max_deficit = -1
        while True:
            min_score = NO_SCORE
            pvalue = 0.0
            if progress[NEXT_DEFICIT] == INFINITY:
                min_score = -NO_SCORE
                pvalue = math.inf
                break
            if progress[ENTRY_COUNT]:
                min_score = progress[HIGHEST_SCORE] - progress[NEXT_DEFICIT] + 1
                pvalue = _get_min_pvalue(entries, progress[ENTRY_COUNT] - 1)
            is_covered = pvalue > max_pvalues[model] and min_score <= min_scores[model]
            if is_covered or max_pvalues[model] < 0:
                break
            if max_deficit < 0:
                highest_score, max_deficit = find_deficits(shape, values[model], workspace.deficits)
                progress[HIGHEST_SCORE] = highest_score
            entry_count = _take_step(
                shape, settings, max_deficit, pvalue, workspace, entries, progress
            )
            if entry_count < 0:
                return entry_count, 0.0
            progress[ENTRY_COUNT] = entry_count
        tails.min_scores[model] = min_score
        tails.last_pvalues[model] = pvalue

        if progress[ENTRY_COUNT]:
            min_pvalue = min(min_pvalue, _get_min_pvalue(entries, 0))
        for entry in range(progress[ENTRY_COUNT]):
            score = progress[HIGHEST_SCORE] - entries.deficits[entry]
            workspace.scores[unsigned(start + entry)] = score
        start += progress[ENTRY_COUNT]
    return start, min_pvalue


@helper
def _get_stored_pvalue(tails: Tails, entry: int, lane: int) -> float:
    """Return a p-value of `tails`. The lanes beyond the last chain repeat it."""
    single_pvalues = tails.single_pvalues
    if len(single_pvalues):
        return float(single_pvalues[entry, unsigned(min(lane, single_pvalues.shape[1] - 1))])
    return tails.double_pvalues[entry, unsigned(min(lane, tails.double_pvalues.shape[1] - 1))]


@helper
def _get_min_pvalue(entries: Entries, entry: int) -> float:
    pvalue = 1.0
    for lane in range(FLOAT_LANES):
        pvalue = min(pvalue, entries.pvalues[entry, lane])
    return pvalue


@helper
def _take_step(
    shape: TrellisShape,
    settings: Settings,
    max_deficit: int,
    pvalue: float,
    workspace: Workspace,
    entries: Entries,
    progress: Int64Array,
) -> int:
    """Extend a tail that ends at `pvalue` by one step. Return its entry count, or a status."""
    stage_pvalue = _NO_STAGE
    for candidate in _STAGE_PVALUES:
        if pvalue <= candidate * (1 + 1e-6):
            stage_pvalue = min(stage_pvalue, candidate * _STAGE_MARGIN)
    old_count = progress[ENTRY_COUNT]
    entry_count = _INACCURATE
    pair_count = 0  # The target of an exact list. A pooled list has none.
    deficit = progress[NEXT_DEFICIT]
    if 3 * progress[PAIR_COUNT] <= settings.max_pair_count:
        target = max(settings.first_pair_count, _MIN_PAIR_COUNT)
        deficit = max_deficit // (2 * len(shape.layer_starts))
        if progress[PAIR_COUNT]:
            growth = min(max(stage_pvalue / max(pvalue, _MIN_PVALUE), 2.0), 16.0)
            target = growth * progress[PAIR_COUNT]
            deficit = int(progress[NEXT_DEFICIT] * (1 + approximate_log(growth) / 5))
        pair_count = int(min(target, settings.max_pair_count))
    elif old_count:
        # Cells cost about the same for any range, so they aim for the first stage only.
        cell_pvalue = stage_pvalue if stage_pvalue < _STAGE_PVALUES[1] else _NO_STAGE
        slope, growth = _predict_growth(entries, old_count, deficit, cell_pvalue)
        deficit = min(max(int(growth * deficit), deficit + (max_deficit >> 10)), max_deficit)
        # A longer exact list reaches a smoother part of the tail, for less than narrow cells cost.
        can_list = progress[REFINEMENT] == 0
        can_list &= progress[PAIR_COUNT] < _MAX_LIST_EXCESS * settings.max_pair_count
        max_refinement = 2 if can_list else _MAX_REFINEMENT
        entry_count = _append_cells(
            shape, settings, deficit, slope, max_refinement, workspace, entries, progress
        )
        if entry_count == _INACCURATE and can_list:
            pair_count = int(_LIST_GROWTH * progress[PAIR_COUNT])
            deficit = int(1.25 * progress[NEXT_DEFICIT])
        elif entry_count in (_INACCURATE, _TOO_ROUGH):
            entry_count = _INACCURATE
            progress[REFINEMENT] = max(progress[REFINEMENT], 1)
            mean_layer_size = shape.layer_starts[-1] / len(shape.layer_starts)
            max_growth = 1 + _MAX_POOLED_NATS / mean_layer_size / (slope + 1)
            deficit = min(deficit, int(max_growth * progress[NEXT_DEFICIT]))
    if entry_count == _INACCURATE:
        deficit = min(deficit, max_deficit)
        entry_count = _append_list(
            shape,
            settings,
            deficit,
            max_deficit,
            pair_count,
            stage_pvalue,
            workspace,
            entries,
            progress,
        )
    if entry_count < 0:
        return entry_count
    if entry_count == len(entries.deficits):
        return ENTRIES_TOO_SMALL

    # Rounding errors must neither reverse the order of two entries, nor exceed 1.
    min_pvalues = rows.to_double(_MIN_PVALUE)
    if old_count:
        min_pvalues = rows.load(entries.pvalues, old_count - 1)
    for entry in range(old_count, entry_count):
        pvalues = rows.load(entries.pvalues, entry)
        if settings.is_single_precision:
            scaled_pvalues = rows.multiply(pvalues, _ROUNDING_FACTOR)
            pvalues = rows.subtract(scaled_pvalues, rows.subtract(scaled_pvalues, pvalues))
        min_pvalues = rows.maximum(rows.minimum(pvalues, 1.0), min_pvalues)
        rows.store(entries.pvalues, entry, min_pvalues)
    if progress[NEXT_DEFICIT] > max_deficit:
        progress[NEXT_DEFICIT] = INFINITY
        if entries.deficits[entry_count - 1] < max_deficit:
            entries.deficits[entry_count] = max_deficit
            entry_count += 1
        rows.store(entries.pvalues, entry_count - 1, 1.0)
    return entry_count


@helper
def _find_entry(entries: Entries, entry_count: int, deficit: float) -> int:
    """Return the index of the entry that holds `deficit`."""
    entry = entry_count - 1
    while entries.deficits[unsigned(entry)] > deficit:
        entry -= 1
    return entry


@helper
def _predict_growth(
    entries: Entries, entry_count: int, next_deficit: int, pvalue: float
) -> tuple[float, float]:
    """Extrapolate the last entries as powers of the deficit.

    Returns the largest exponent, and the factor of the deficit, up to 2, that reaches `pvalue`.
    """
    earlier_entry = _find_entry(entries, entry_count, _SLOPE_FRACTION * next_deficit)
    max_slope = 0.0
    growth = 1.1
    for lane in range(FLOAT_LANES):
        last_pvalue = entries.pvalues[entry_count - 1, lane]
        log_ratio = approximate_log(last_pvalue / entries.pvalues[earlier_entry, lane])
        slope = log_ratio / -approximate_log(_SLOPE_FRACTION)
        max_slope = max(max_slope, slope)
        log_growth = approximate_log(pvalue / last_pvalue) / (slope + 1e-9)
        if log_growth > 0:  # The tail flattens, so the margin exceeds that of an exponential.
            growth = max(growth, 1.03 + log_growth * (1 + log_growth))
    return max_slope, min(growth, 2.0)


@helper
def _append_cells(
    shape: TrellisShape,
    settings: Settings,
    max_deficit: int,
    slope: float,
    max_refinement: int,
    workspace: Workspace,
    entries: Entries,
    progress: Int64Array,
) -> int:
    """Append entries up to `max_deficit`; return the new number of entries, or a status."""
    layer_starts = shape.layer_starts
    width = len(layer_starts) - 2
    max_layer_size = 1
    for layer in range(width):
        max_layer_size = max(max_layer_size, layer_starts[layer + 1] - layer_starts[layer])
    entry_count = progress[ENTRY_COUNT]
    covered_deficit = progress[NEXT_DEFICIT] - 1
    first_known = _find_entry(entries, entry_count, _OVERLAP_FRACTION * covered_deficit)
    known = Entries(
        entries.deficits[first_known:entry_count], entries.pvalues[first_known:entry_count]
    )
    middle_pvalue = entries.pvalues[entry_count - 1, FLOAT_LANES // 2 - 1]
    log_kmer_count = _LOG_4 * width + approximate_log(middle_pvalue)
    blur_variance = _BLUR_PER_NAT * min(max(log_kmer_count, 6.0), _LOG_4 * width)
    lag = math.ceil(2 * math.sqrt(blur_variance + 0.5))
    usual_cell_count = settings.cell_density * (slope + 4) * math.sqrt(blur_variance + 0.5)
    if progress[REFINEMENT]:  # The tail is smoother than at the end of the exact list.
        usual_cell_count *= _LATER_CELL_FRACTION
    refinement = max(progress[REFINEMENT] // 2, 1)
    previous_error = math.inf
    while refinement <= max_refinement:
        cell_width = covered_deficit / (usual_cell_count * refinement)
        if cell_width < 1:
            break
        # The last cells lack the mass that the blur would move in from beyond them.
        cell_count = int(max_deficit / cell_width) + 4 * lag + 3
        if cell_count * max_layer_size > _MAX_CELLS_PER_LAYER:
            break
        cells = workspace.cells
        if not compute_totals(
            shape, workspace.deficits, cell_width, cell_count, known.pvalues, blur_variance, cells
        ):
            return CELLS_TOO_SMALL
        error = estimate_error(
            cells.totals,
            cell_width,
            known,
            covered_deficit,
            max_deficit,
            lag,
            progress[SCORE_GAP],
        )
        if error <= settings.max_error:
            progress[REFINEMENT] = refinement
            progress[NEXT_DEFICIT] = max_deficit + 1
            return append_cell_entries(
                cells.totals,
                cell_width,
                covered_deficit,
                max_deficit,
                settings.entry_growth,
                entries,
                entry_count,
            )
        if error > _MAX_RECOVERABLE_ERROR:
            return _TOO_ROUGH
        # The error from curvature falls quickly with the cell width, and that from ties hardly.
        max_gain = math.sqrt(math.sqrt(_MAX_REFINEMENT / refinement))
        if error > max(0.6 * previous_error, max_gain * settings.max_error):
            break
        previous_error = error
        refinement *= 2
    return _INACCURATE


@helper
def _append_list(
    shape: TrellisShape,
    settings: Settings,
    deficit: int,
    max_deficit: int,
    target_count: int,
    stage_pvalue: float,
    workspace: Workspace,
    entries: Entries,
    progress: Int64Array,
) -> int:
    """Append the entries of about `target_count` pairs, whose search starts at `deficit`.

    For a `target_count` of 0, append those of a pooled list up to `deficit`. Returns the new number
    of entries, or a status.
    """
    prefixes = workspace.prefixes
    suffixes = workspace.suffixes
    covered_deficit = progress[NEXT_DEFICIT] - 1
    base_mass = rows.to_double(0.0)
    if progress[ENTRY_COUNT]:  # A pooled list needs no detail far above the known entries' end.
        last_pvalues = rows.load(entries.pvalues, progress[ENTRY_COUNT] - 1)
        base_mass = rows.multiply(last_pvalues, 0.25 / len(shape.layer_starts))
    pooled_fraction = 0.0
    max_atom_count = target_count + shape.layer_starts[-1]
    if target_count == 0:
        pooled_fraction = settings.entry_growth / 2
        max_atom_count = INFINITY
    progress[PAIR_COUNT] = max(progress[PAIR_COUNT], target_count)
    lower_deficit = covered_deficit  # It gives too few pairs.
    upper_deficit = INFINITY  # It gives too many.
    lower_count = 0
    is_last_attempt = target_count == 0
    while True:
        pair_count, prefix_start, prefix_stop = build_lists(
            shape,
            workspace.deficits,
            deficit,
            max_atom_count,
            pooled_fraction,
            base_mass,
            prefixes,
            suffixes,
        )
        if pair_count == LISTS_TOO_SMALL:
            return LISTS_TOO_SMALL
        if is_last_attempt:
            break
        if pair_count == TOO_MANY_ATOMS or pair_count > 2 * target_count:
            upper_deficit = deficit
        elif 3 * pair_count >= 2 * target_count or deficit == max_deficit:
            break
        else:
            slope = 5.0  # The count grows about as this power of the deficit.
            if lower_count > 8 and lower_deficit > 0:
                slope = approximate_log(pair_count / lower_count)
                slope = max(slope / approximate_log(deficit / lower_deficit), 2.0)
            log_growth = min(approximate_log(target_count / pair_count) / slope, 0.6)
            lower_deficit = deficit
            lower_count = pair_count
            deficit = min(
                deficit + int(deficit * log_growth * (1 + log_growth / 2)) + 1, max_deficit
            )
        if upper_deficit - lower_deficit <= 1 + abs(lower_deficit) // 64:
            if lower_count == 0:
                return progress[ENTRY_COUNT]
            deficit = lower_deficit
            is_last_attempt = True
        elif deficit >= upper_deficit:
            deficit = (lower_deficit + upper_deficit) // 2

    grid = make_bucket_grid(covered_deficit, deficit, pair_count)
    buckets = workspace.buckets
    score_gap = fill_buckets(prefixes, prefix_start, prefix_stop, suffixes, grid, buckets)
    entry_growth = settings.entry_growth
    rank = sort_high_mass_pairs(
        prefixes, prefix_start, prefix_stop, suffixes, grid, buckets, entry_growth, workspace.pairs
    )
    if rank == LISTS_TOO_SMALL:
        return LISTS_TOO_SMALL
    if target_count:
        progress[PAIR_COUNT] = max(target_count, pair_count)
        progress[SCORE_GAP] = int(score_gap)
    if 3 * progress[PAIR_COUNT] > settings.max_pair_count:
        stage_pvalue = _NO_STAGE  # Cells follow, which gain from the longest list.
    entry_count, next_deficit, pooled_deficit = append_pair_entries(
        prefixes,
        suffixes,
        grid,
        buckets,
        workspace.pairs,
        rank,
        entry_growth,
        stage_pvalue,
        entries,
        progress[ENTRY_COUNT],
    )
    next_deficit = min(next_deficit, deficit + 1)
    if target_count and progress[EXACT_DEFICIT_COUNT] == progress[NEXT_DEFICIT]:
        progress[EXACT_DEFICIT_COUNT] = min(next_deficit, pooled_deficit)
    progress[NEXT_DEFICIT] = next_deficit
    return entry_count
