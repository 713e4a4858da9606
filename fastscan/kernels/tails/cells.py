"""Continue a tail where it is smooth, by a dynamic program over *cells*: equal score intervals.

An edge splits its mass between the two nearest cells. That preserves each k-mer's mean deficit but
blurs the tail, so the result is checked before it is used.
"""

import math
from typing import Any, NamedTuple

from fastscan.kernels.runtime import float_rows as rows
from fastscan.kernels.runtime.float_rows import FLOAT_LANES, DoubleRows, SingleRows
from fastscan.kernels.runtime.jit import Int64Array, helper, unsigned
from fastscan.kernels.tails.deficits import (
    ENTRIES_TOO_SMALL,
    Deficits,
    Entries,
    TrellisShape,
    get_interleaved_state,
)

_MAX_GROWTH = 1e3
# The ratio of the error to the third difference of the log p-value, tuned on JASPAR motifs.
_ERROR_PER_PEAK = 0.3


class Cells(NamedTuple):
    """Scratch memory. Consecutive layers alternate between the halves of `masses`."""

    masses: SingleRows
    starts: Int64Array  # By state.
    sizes: Int64Array
    totals: DoubleRows  # The cumulative mass of each cell, which holds at its upper boundary.


@helper
def compute_totals(
    shape: TrellisShape,
    deficits: Deficits,
    cell_width: float,
    cell_count: int,
    pvalues: DoubleRows,
    blur_variance: float,
    cells: Cells,
) -> bool:
    """Fill `cells.totals` for `cell_count` deficits: 0, `cell_width`, and so on.

    The last row of `pvalues` gives their order of magnitude. A blur with `blur_variance`, in
    square cells, is removed. Returns False if `cells` is too small.
    """
    layer_starts = shape.layer_starts
    targets = shape.targets
    masses, starts, sizes, totals = cells
    width = len(layer_starts) - 2
    layer_capacity = len(masses) // 2
    cells_per_unit = 1 / cell_width
    if cell_count > len(totals):
        return False

    # Each layer scales the masses by a root of the p-value, to keep them in the range of a float32.
    for lane in range(FLOAT_LANES):
        _, exponent = math.frexp(pvalues[-1, lane])
        totals[0, lane] = (1 + -exponent % width / width) * (1 << (-exponent // width + 1)) / 2
    layer_scale = rows.load(totals, 0)
    unit = rows.to_double(1.0)

    start = width % 2 * layer_capacity
    starts[layer_starts[width]] = start
    sizes[layer_starts[width]] = 1
    rows.store(masses, start, 1.0)
    for layer in range(width - 1, -1, -1):
        unit = rows.divide(unit, layer_scale)
        start = layer % 2 * layer_capacity
        max_start = start + layer_capacity - cell_count - 1
        for rank in range(layer_starts[layer + 1] - layer_starts[layer]):
            state = get_interleaved_state(layer_starts, layer, rank)
            if start > max_start:
                return False
            max_size = cell_count - int(deficits.state_deficits[unsigned(state)] * cells_per_unit)
            best_edge = deficits.best_edges[unsigned(state)]
            target = unsigned(targets[unsigned(best_edge)])
            size = max(min(sizes[target], max_size), 0)
            source = starts[target]
            weight = rows.multiply(rows.load(shape.probabilities, best_edge), layer_scale)
            for index in range(size):
                mass = rows.multiply(rows.load(masses, source + index), weight)
                rows.store(masses, start + index, mass)

            for base_difference in range(1, 4):
                edge = best_edge ^ base_difference
                target = unsigned(targets[unsigned(edge)])
                exact_shift = deficits.edge_deficits[unsigned(edge)] * cells_per_unit
                shift = int(exact_shift)
                length = min(sizes[target], max_size - shift)
                if length <= 0:
                    continue
                for index in range(size, shift + length + 1):
                    rows.store(masses, start + index, 0.0)
                size = min(max(size, shift + length + 1), max_size)
                weight = rows.multiply(rows.load(shape.probabilities, edge), layer_scale)
                _add_split_masses(
                    masses, starts[target], start + shift, length, weight, exact_shift - shift
                )
            starts[unsigned(state)] = start
            sizes[unsigned(state)] = size
            start += size

    total = mass = rows.to_double(0.0)
    for cell in range(cell_count):
        total = rows.add(total, mass)
        previous_mass = mass
        mass = rows.multiply(unit, 0.0)
        if cell < sizes[0]:
            mass = rows.multiply(unit, rows.load(masses, cell))
        # A blur adds half of its variance times the second derivative.
        blur = rows.multiply(rows.subtract(mass, previous_mass), blur_variance / 2)
        rows.store(totals, max(cell - 1, 0), rows.subtract(total, blur))
    return True


@helper
def _add_split_masses(
    masses: SingleRows, source: int, target: int, length: int, weight: Any, fraction: float
) -> None:
    """Add `length` cells times `weight` to those from `target + fraction` on."""
    lower_weight = rows.to_single(rows.multiply(weight, 1 - fraction))
    upper_weight = rows.to_single(rows.multiply(weight, fraction))
    carry = rows.to_single(0.0)
    for index in range(length):
        mass = rows.load(masses, source + index)
        increment = rows.add(carry, rows.multiply(mass, lower_weight))
        rows.store(masses, target + index, rows.add(rows.load(masses, target + index), increment))
        carry = rows.multiply(mass, upper_weight)
    rows.store(masses, target + length, rows.add(rows.load(masses, target + length), carry))


@helper
def _interpolate_total(totals: DoubleRows, position: float) -> Any:
    """Return the cumulative mass at the deficit of `position` cell widths."""
    position = max(position - 0.5, 0.0)
    cell = int(position)
    total = rows.load(totals, cell)
    increment = rows.subtract(rows.load(totals, cell + 1), total)
    return rows.add(total, rows.multiply(increment, position - cell))


@helper
def _compute_excess(left: Any, right: Any) -> Any:
    """Return the relative difference of two rows."""
    excess = rows.subtract(rows.divide(left, right), 1.0)
    return rows.maximum(rows.multiply(excess, -1.0), excess)


@helper
def estimate_error(
    totals: DoubleRows,
    cell_width: float,
    known: Entries,
    covered_deficit: int,
    max_deficit: int,
    lag: int,
    score_gap: float,
) -> float:
    """Estimate the largest relative error of `totals` from `covered_deficit` to `max_deficit`.

    It is measured on the `known` entries, which end at `covered_deficit`. Further on, the blur,
    which extends over `lag` cells, turns a tie into a peak of the slope. Ties that are denser than
    that are as large as the growth within `score_gap`. Requires `2 * lag + 1` cells beyond
    `max_deficit`.
    """
    cells_per_unit = 1 / cell_width
    errors = rows.to_double(0.0)
    stop = covered_deficit + 1
    for entry in range(len(known.deficits) - 1, -1, -1):
        pvalues = rows.load(known.pvalues, entry)
        for deficit in (known.deficits[entry], stop - 1):
            total = _interpolate_total(totals, deficit * cells_per_unit)
            errors = rows.maximum(errors, _compute_excess(total, pvalues))
        stop = known.deficits[entry]

    gap_fraction = score_gap * cells_per_unit / lag
    first_cell = max(int(covered_deficit * cells_per_unit) - lag, lag)
    for cell in range(first_cell, int(max_deficit * cells_per_unit) + 1):
        lower_total = rows.load(totals, cell)
        upper_total = rows.load(totals, cell + lag)
        growth = rows.divide(upper_total, lower_total)
        growth_before = rows.divide(lower_total, rows.load(totals, cell - lag))
        growth_after = rows.divide(rows.load(totals, cell + 2 * lag), upper_total)
        if not rows.is_at_most(rows.add(growth_before, growth_after), _MAX_GROWTH):
            return math.inf  # Masses may have overflowed.
        expected_square = rows.multiply(growth_before, growth_after)
        peak = _compute_excess(rows.multiply(growth, growth), expected_square)
        errors = rows.maximum(errors, rows.multiply(peak, _ERROR_PER_PEAK))
        errors = rows.maximum(errors, rows.multiply(rows.subtract(growth, 1.0), gap_fraction))
    return rows.get_largest_lane(errors)


@helper
def append_cell_entries(
    totals: DoubleRows,
    cell_width: float,
    covered_deficit: int,
    max_deficit: int,
    entry_growth: float,
    entries: Entries,
    entry_count: int,
) -> int:
    """Append the entries beyond `covered_deficit` up to `max_deficit` to `entry_count` entries.

    The p-values grow by at most `entry_growth` within one. Returns the new count or
    ENTRIES_TOO_SMALL.
    """
    cells_per_unit = 1 / cell_width
    start = covered_deficit + 1
    step = int(cell_width / 8) + 1
    first_total = _interpolate_total(totals, (start - 0.5) * cells_per_unit)
    while start <= max_deficit:
        if entry_count == len(entries.deficits):
            return ENTRIES_TOO_SMALL
        max_total = rows.multiply(first_total, 1 + entry_growth)
        step += (step >> 6) + 1
        while True:
            step = min(step, max_deficit + 1 - start)
            last_total = _interpolate_total(totals, (start + step - 0.5) * cells_per_unit)
            if step == 1 or rows.is_at_most(last_total, max_total):
                break
            step -= (step >> 3) + 1
        entries.deficits[unsigned(entry_count)] = start
        pvalues = rows.multiply(rows.add(first_total, last_total), 0.5)
        rows.store(entries.pvalues, entry_count, pvalues)
        first_total = last_total
        entry_count += 1
        start += step
        if rows.is_at_most(rows.multiply(last_total, 1 + entry_growth / 4), max_total):
            step += step >> 3
    return entry_count
