"""List the best k-mers as pairs of a prefix and a suffix, which meet in one layer of the trellis.

Both lists are far shorter than that of their pairs. An *atom* is a deficit with a mass: one prefix,
or all suffixes of a state that are tied.
"""

from typing import Any, NamedTuple

from fastscan.kernels.runtime import float_rows as rows
from fastscan.kernels.runtime.arithmetic import add_if, select
from fastscan.kernels.runtime.float_rows import DoubleRows
from fastscan.kernels.runtime.jit import Int32Array, Int64Array, helper, unsigned
from fastscan.kernels.tails.deficits import (
    LISTS_TOO_SMALL,
    Deficits,
    TrellisShape,
    get_interleaved_state,
)

TOO_MANY_ATOMS = -1

_SENTINEL_DEFICIT = 1 << 50  # Terminates each list of suffixes.


class Suffixes(NamedTuple):
    """For each state, its paths to the end, by increasing deficit against the best of them.

    Consecutive layers alternate between the halves of `deficits` and `masses`.
    """

    deficits: Int64Array
    masses: DoubleRows
    starts: Int64Array  # By state.
    stops: Int64Array


class Prefixes(NamedTuple):
    """Paths from the start, with the deficits of their best k-mers. They alternate likewise."""

    deficits: Int64Array
    masses: DoubleRows
    states: Int32Array
    stops: Int32Array  # The end of the suffixes that pair with each.


@helper
def build_lists(
    shape: TrellisShape,
    deficits: Deficits,
    max_deficit: int,
    max_atom_count: int,
    pooled_fraction: float,
    base_mass: Any,
    prefixes: Prefixes,
    suffixes: Suffixes,
) -> tuple[int, int, int]:
    """List the k-mers up to `max_deficit`. Return their number of pairs, and the prefixes' range.

    The number may be TOO_MANY_ATOMS, for more than `max_atom_count` suffixes in a layer, or
    LISTS_TOO_SMALL. With a `pooled_fraction` above 0 the only prefix is the empty one, and
    suffixes are pooled into atoms with up to that fraction of their list's cumulative mass plus the
    row `base_mass`, far below which no p-value is then accurate.
    """
    layer_starts = shape.layer_starts
    suffix_layer = len(layer_starts) - 2
    suffix_capacity = len(suffixes.deficits) // 2
    suffix_start = suffix_layer % 2 * suffix_capacity
    suffixes.starts[layer_starts[suffix_layer]] = suffix_start
    suffixes.stops[layer_starts[suffix_layer]] = suffix_start + 1
    suffixes.deficits[suffix_start] = 0
    suffixes.deficits[suffix_start + 1] = _SENTINEL_DEFICIT
    rows.store(suffixes.masses, suffix_start, 1.0)
    suffix_count = max_length = 1

    prefix_layer = prefix_start = 0
    prefix_stop = 1
    prefix_capacity = len(prefixes.deficits) // 2
    prefixes.deficits[0] = 0
    prefixes.states[0] = 0
    rows.store(prefixes.masses, 0, 1.0)

    while prefix_layer < suffix_layer:
        if pooled_fraction == 0 and prefix_stop - prefix_start < suffix_count:
            if 4 * (prefix_stop - prefix_start) > prefix_capacity:
                return LISTS_TOO_SMALL, 0, 0
            prefix_layer += 1
            start = prefix_layer % 2 * prefix_capacity
            prefix_stop = _extend_prefixes(
                shape, deficits, max_deficit, prefixes, prefix_start, prefix_stop, start
            )
            prefix_start = start
            continue

        suffix_layer -= 1
        start = suffix_layer % 2 * suffix_capacity
        max_start = start + suffix_capacity - 4 * max_length - 1
        suffix_count = max_length = 0
        for rank in range(layer_starts[suffix_layer + 1] - layer_starts[suffix_layer]):
            state = get_interleaved_state(layer_starts, suffix_layer, rank)
            if start > max_start:
                return LISTS_TOO_SMALL, 0, 0
            stop = start
            remaining_deficit = max_deficit - deficits.state_deficits[unsigned(state)]
            if remaining_deficit >= 0:
                stop = _merge_suffixes(
                    shape,
                    deficits,
                    remaining_deficit,
                    pooled_fraction,
                    base_mass,
                    suffixes,
                    state,
                    start,
                )
            suffixes.deficits[unsigned(stop)] = _SENTINEL_DEFICIT
            suffixes.starts[unsigned(state)] = start
            suffixes.stops[unsigned(state)] = stop
            suffix_count += stop - start
            max_length = max(max_length, stop - start)
            if suffix_count > max_atom_count:
                return TOO_MANY_ATOMS, 0, 0
            start = stop + 1

    pair_count = 0
    for prefix in range(prefix_start, prefix_stop):
        remaining_deficit = max_deficit - prefixes.deficits[unsigned(prefix)]
        state = unsigned(prefixes.states[unsigned(prefix)])
        last = suffixes.starts[state]
        length = suffixes.stops[state] - last
        while length > 1:
            half_length = length >> 1
            is_within = suffixes.deficits[unsigned(last + half_length)] <= remaining_deficit
            last = select(is_within, last + half_length, last)
            length -= half_length
        prefixes.stops[unsigned(prefix)] = last + 1
        pair_count += last + 1 - suffixes.starts[state]
    return pair_count, prefix_start, prefix_stop


@helper
def _extend_prefixes(
    shape: TrellisShape,
    deficits: Deficits,
    max_deficit: int,
    prefixes: Prefixes,
    source_start: int,
    source_stop: int,
    start: int,
) -> int:
    """Write the extensions by one base up to `max_deficit` from index `start`; return their end."""
    stop = start
    for source in range(source_start, source_stop):
        source_deficit = prefixes.deficits[unsigned(source)]
        source_mass = rows.load(prefixes.masses, source)
        first_edge = 4 * prefixes.states[unsigned(source)]
        for base in range(4):
            edge = first_edge + base
            deficit = source_deficit + deficits.edge_deficits[unsigned(edge)]
            prefixes.deficits[unsigned(stop)] = deficit
            prefixes.states[unsigned(stop)] = shape.targets[unsigned(edge)]
            mass = rows.multiply(source_mass, rows.load(shape.probabilities, edge))
            rows.store(prefixes.masses, stop, mass)
            stop = add_if(stop, 1, deficit <= max_deficit)
    return stop


@helper
def _merge_suffixes(
    shape: TrellisShape,
    deficits: Deficits,
    max_deficit: int,
    pooled_fraction: float,
    base_mass: Any,
    suffixes: Suffixes,
    state: int,
    start: int,
) -> int:
    """Write the atoms of `state` up to `max_deficit` from index `start`; return their end."""
    atom_deficits, masses, starts, _ = suffixes
    # Variables are unrolled by base, so that they stay in registers. A key is a deficit above two
    # bits of its base.
    edge = 4 * state
    offset_a = 4 * deficits.edge_deficits[unsigned(edge)]
    offset_c = 4 * deficits.edge_deficits[unsigned(edge + 1)] + 1
    offset_g = 4 * deficits.edge_deficits[unsigned(edge + 2)] + 2
    offset_t = 4 * deficits.edge_deficits[unsigned(edge + 3)] + 3
    index_a = starts[unsigned(shape.targets[unsigned(edge)])]
    index_c = starts[unsigned(shape.targets[unsigned(edge + 1)])]
    index_g = starts[unsigned(shape.targets[unsigned(edge + 2)])]
    index_t = starts[unsigned(shape.targets[unsigned(edge + 3)])]
    total = pooled_mass = base_mass
    first_deficit = -1  # Of the current atom.
    last = start - 1
    while True:
        key_a = 4 * atom_deficits[unsigned(index_a)] + offset_a
        key_c = 4 * atom_deficits[unsigned(index_c)] + offset_c
        key_g = 4 * atom_deficits[unsigned(index_g)] + offset_g
        key_t = 4 * atom_deficits[unsigned(index_t)] + offset_t
        key = min(min(key_a, key_c), min(key_g, key_t))
        deficit = key >> 2
        if deficit > max_deficit:
            return last + 1
        # The comparisons are unpredictable, so masks take the place of branches.
        mask_a = (key_a - key - 1) >> 63
        mask_c = (key_c - key - 1) >> 63
        mask_g = (key_g - key - 1) >> 63
        mask_t = (key_t - key - 1) >> 63
        source = (index_a & mask_a) | (index_c & mask_c) | (index_g & mask_g) | (index_t & mask_t)
        index_a -= mask_a
        index_c -= mask_c
        index_g -= mask_g
        index_t -= mask_t
        probability = rows.load(shape.probabilities, edge + (key & 3))
        mass = rows.multiply(rows.load(masses, source), probability)
        pooled_mass = rows.add(pooled_mass, mass)
        is_pooled = deficit == first_deficit
        if pooled_fraction > 0:
            total = rows.add(total, mass)
            is_small = rows.is_at_most(pooled_mass, rows.multiply(total, pooled_fraction))
            is_pooled |= is_small & (last >= start)
        last = add_if(last, 1, not is_pooled)
        first_deficit = add_if(deficit, first_deficit - deficit, is_pooled)
        pooled_mass = rows.select(is_pooled, pooled_mass, mass)
        atom_deficits[unsigned(last)] = (first_deficit + deficit) >> 1
        rows.store(masses, last, pooled_mass)
