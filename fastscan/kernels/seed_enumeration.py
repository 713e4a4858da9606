"""Enumerate the seeds of motifs."""

from typing import NamedTuple

from fastscan.kernels.candidates import FLANK_BITS
from fastscan.kernels.gc_tracks import BIN_MASK_BITS
from fastscan.kernels.runtime.arithmetic import add_if
from fastscan.kernels.runtime.jit import (
    Float64Array,
    Int32Array,
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    helper,
    kernel,
    signed,
    unsigned,
)
from fastscan.kernels.runtime.simd import find_lowest_set_bit
from fastscan.kernels.seed_index import SEED_CODE_COUNT, SEED_LENGTH

# The columns of a table of seeded motifs.
MOTIF_INDEX = 0
MOTIF_WIDTH = 1
MOTIF_SEED_OFFSET = 2  # On the plus strand.
MOTIF_SEED_COUNT = 3  # Or TOO_MANY_SEEDS.
MOTIF_COLUMN_COUNT = 4
TOO_MANY_SEEDS = -1

# A seed has, from the lowest bit: its mask of GC bins, the flank bits of its entry, and its code.
SEED_CODE_SHIFT = BIN_MASK_BITS + FLANK_BITS
# A prefix of a seed has the smallest deficit of any window that contains it above its code.
_CODE_MASK = SEED_CODE_COUNT - 1
_DEFICIT_SHIFT = 2 * SEED_LENGTH
_NO_SCORE = -(1 << 40)


class SeedSearch(NamedTuple):
    """Motifs of one width, as Markov chains.

    A score has a term for each position, indexed by the code of the bases that end there. A *state*
    is such a code without its last base.
    """

    model_terms: Int32Array2D  # By motif: the terms of all positions, concatenated.
    background_terms: Int32Array2D  # By position.
    min_scores: Int64Array2D  # By motif and bit of a mask.
    # By bit: the cost of an entry that has it. A motif is rejected if its entries cost too much.
    bit_costs: Float64Array
    entry_cost: float  # Of any entry.
    max_cost: float
    margin: int  # The number of positions at each end that no seed may cover.


class SeedScratch(NamedTuple):
    """The scratch memory of `enumerate_seeds`."""

    terms: Int64Array2D  # By position and code: the sum of both kinds of term.
    best_prefix_scores: Int64Array2D  # By position, and one more, and by state.
    best_suffix_scores: Int64Array2D
    cumulative_deficits: Int64Array  # By position, and one more.
    prefixes: Int64Array2D  # Two rows, of four times as many columns as a motif may have seeds.


@helper
def _find_best_paths(model_terms: Int32Array, search: SeedSearch, scratch: SeedScratch) -> None:
    """Fill the terms of one motif, and the best scores before and after each state."""
    terms, prefix_scores, suffix_scores, _, _ = scratch
    width, code_count = terms.shape
    state_mask = code_count // 4 - 1
    model_code_count = len(model_terms) // width
    background_mask = search.background_terms.shape[1] - 1
    prefix_scores[:] = _NO_SCORE
    prefix_scores[0] = 0
    for position in range(width):
        for code in range(code_count):
            model_index = position * model_code_count + (code & (model_code_count - 1))
            term = signed(model_terms[unsigned(model_index)])
            term += search.background_terms[position, unsigned(code & background_mask)]
            terms[position, code] = term
            score = prefix_scores[position, unsigned(code >> 2)] + term
            target = unsigned(code & state_mask)
            prefix_scores[position + 1, target] = max(prefix_scores[position + 1, target], score)
    suffix_scores[width] = 0
    for position in range(width - 1, -1, -1):
        for state in range(state_mask + 1):
            best_score = _NO_SCORE
            for code in range(4 * state, 4 * state + 4):
                suffix_score = suffix_scores[position + 1, unsigned(code & state_mask)]
                best_score = max(best_score, terms[position, unsigned(code)] + suffix_score)
            suffix_scores[position, state] = best_score
            # From here on a term is a deficit: the score lost against the state's best suffix.
            for code in range(4 * state, 4 * state + 4):
                suffix_score = suffix_scores[position + 1, unsigned(code & state_mask)]
                terms[position, unsigned(code)] = (
                    best_score - terms[position, unsigned(code)] - suffix_score
                )


@helper
def _choose_seed_offset(scratch: SeedScratch, max_deficit: int, length: int, margin: int) -> int:
    """Return the start of the `length` positions with the largest deficits, and so fewest seeds."""
    sums = scratch.cumulative_deficits
    width = len(scratch.terms)
    sums[0] = 0
    for position in range(width):
        total = sums[position]
        for deficit in scratch.terms[position]:
            total += min(deficit, max_deficit)
        sums[position + 1] = total
    best = margin
    for offset in range(margin, width - margin - length + 1):
        if sums[offset + length] - sums[offset] > sums[best + length] - sums[best]:
            best = offset
    return best


@helper
def _get_state_length(scratch: SeedScratch) -> int:
    return find_lowest_set_bit(scratch.best_prefix_scores.shape[1]) // 2


@helper
def _find_excluded_flanks(scratch: SeedScratch, offset: int, code: int, slack: int) -> int:
    """Return the flank bits of the bases that add more than `slack` to a seed's deficit."""
    deficits, prefix_scores, suffix_scores, _, _ = scratch
    state_length = _get_state_length(scratch)
    bits = 0
    if offset > 0:
        position = unsigned(offset + state_length - 1)
        next_position = unsigned(offset + state_length)
        state = code >> (2 * (SEED_LENGTH - state_length))
        best_score = prefix_scores[next_position, state] + suffix_scores[next_position, state]
        for base in range(4):
            edge = (base << (2 * state_length)) | state
            source = unsigned(edge >> 2)
            score = prefix_scores[position, source] + suffix_scores[position, source]
            score -= deficits[position, unsigned(edge)]
            bits = add_if(bits, 1 << base, best_score - score > slack)
    if offset + SEED_LENGTH < len(deficits):
        first_edge = (4 * code) & (deficits.shape[1] - 1)
        for base in range(4):
            deficit = deficits[unsigned(offset + SEED_LENGTH), unsigned(first_edge + base)]
            bits = add_if(bits, 1 << (4 + base), deficit > slack)
    return bits


@helper
def _list_prefixes(scratch: SeedScratch, offset: int, length: int, max_deficit: int) -> int:
    """List the seeds in the row of `scratch.prefixes` for the parity of `offset + length`.

    Returns their number, or TOO_MANY_SEEDS.
    """
    deficits, prefix_scores, suffix_scores, _, buffers = scratch
    max_count = buffers.shape[1] // 4
    code_mask = deficits.shape[1] - 1
    state_count = prefix_scores.shape[1]
    # The first prefixes are the states that follow the seed's first bases.
    first_position = offset + _get_state_length(scratch)
    count = 0
    for state in range(state_count):
        score = prefix_scores[first_position, state] + suffix_scores[first_position, state]
        deficit = suffix_scores[0, 0] - score
        buffers[first_position & 1, count] = (deficit << _DEFICIT_SHIFT) | state
        count = add_if(count, 1, deficit <= max_deficit)
        if count > max_count:
            return TOO_MANY_SEEDS

    limit = (max_deficit + 1) << _DEFICIT_SHIFT
    for position in range(first_position, offset + length):
        extended_prefixes = buffers[(position + 1) & 1]
        position_deficits = deficits[position]
        extended_count = 0
        for prefix in buffers[position & 1, :count]:
            code = 4 * (prefix & _CODE_MASK)
            first_extension = (prefix & ~_CODE_MASK) | code
            for base in range(4):
                deficit = position_deficits[unsigned((code & code_mask) + base)]
                extended = first_extension + base + (deficit << _DEFICIT_SHIFT)
                extended_prefixes[unsigned(extended_count)] = extended
                extended_count = add_if(extended_count, 1, extended < limit)
        count = extended_count
        if count > max_count:
            return TOO_MANY_SEEDS
    return count


@kernel
def enumerate_seeds(
    search: SeedSearch,
    scratch: SeedScratch,
    motifs: Int64Array2D,
    costs: Float64Array,
    seeds: Int64Array,
) -> None:
    """Concatenate the plus-strand seeds of the motifs in `seeds`.

    Sets the offset and count in `motifs`, and the motifs' `costs`. Requires states no longer than a
    seed, and that `seeds` has capacity for the most seeds that all motifs may have.
    """
    length = min(len(scratch.terms), SEED_LENGTH)
    total_count = 0
    for row in range(len(motifs)):
        _find_best_paths(search.model_terms[row], search, scratch)
        max_score = scratch.best_suffix_scores[0, 0]
        max_deficit = -1
        for min_score in search.min_scores[row]:
            max_deficit = max(max_deficit, max_score - min_score)
        offset = _choose_seed_offset(scratch, max_deficit, length, search.margin)
        count = _list_prefixes(scratch, offset, length, max_deficit)

        prefixes = scratch.prefixes[(offset + length) & 1]
        motif_seeds = seeds[total_count:]
        for index in range(count):
            code = prefixes[index] & _CODE_MASK
            slack = max_deficit - (prefixes[index] >> _DEFICIT_SHIFT)
            flank_bits = _find_excluded_flanks(scratch, offset, code, slack)
            motif_seeds[index] = (code << SEED_CODE_SHIFT) | (flank_bits << BIN_MASK_BITS)
        cost = count * search.entry_cost
        for bit in range(len(search.bit_costs)):
            limit = (max_score - search.min_scores[row, bit] + 1) << _DEFICIT_SHIFT
            bit_count = 0
            for index in range(count):
                motif_seeds[index] = add_if(motif_seeds[index], 1 << bit, prefixes[index] < limit)
                bit_count = add_if(bit_count, 1, prefixes[index] < limit)
            cost += bit_count * search.bit_costs[bit]

        if cost > search.max_cost:
            count = TOO_MANY_SEEDS
        costs[row] = cost
        motifs[row, MOTIF_SEED_OFFSET] = offset
        motifs[row, MOTIF_SEED_COUNT] = count
        total_count += max(count, 0)
