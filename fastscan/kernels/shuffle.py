"""Shuffle sequences so that each keeps its dinucleotide counts."""

from fastscan.kernels.runtime.jit import (
    Float64Array,
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes,
    UInt8Array,
    helper,
    kernel,
)

SYMBOL_COUNT = 5  # The four bases, and one code for every other character.

# The linear congruential generator of POSIX's drand48.
_LCG_MODULUS = 1 << 48
_LCG_MULTIPLIER = 0x5DEECE66D
_LCG_INCREMENT = 11


@helper
def _draw_successor(transition_counts: Int64Array2D, symbol: int, uniform_draw: float) -> int:
    """Draw a symbol in proportion to row `symbol` of `transition_counts`.

    If the row is all zero, the result is the last symbol.
    """
    total = 0
    for successor in range(SYMBOL_COUNT):
        total += transition_counts[symbol, successor]
    remainder = int(uniform_draw * total)
    for successor in range(SYMBOL_COUNT - 1):
        remainder -= transition_counts[symbol, successor]
        if remainder < 0:
            return successor
    return SYMBOL_COUNT - 1


@helper
def _count_transitions(
    sequence: ReadOnlyBytes, start: int, stop: int, transition_counts: Int64Array2D
) -> int:
    """Count the dinucleotides of `sequence[start:stop]` into `transition_counts`.

    Returns a bit mask of the symbols that have a successor.
    """
    for symbol in range(SYMBOL_COUNT):
        for successor in range(SYMBOL_COUNT):
            transition_counts[symbol, successor] = 0
    symbol_mask = 0
    for index in range(start, stop - 1):
        transition_counts[sequence[index], sequence[index + 1]] += 1
        symbol_mask |= 1 << sequence[index]
    return symbol_mask


@helper
def _reserve_last_successors(
    transition_counts: Int64Array2D,
    pending_mask: int,
    uniform_draw: float,
    last_successors: Int64Array,
) -> None:
    """Draw the last outgoing edge of each symbol in `pending_mask`, and remove it from the counts.

    The edges form a random tree that is rooted at the sequence's final symbol, which must not be
    in `pending_mask`. This is Wilson's algorithm.
    """
    # The number of draws is unbounded, so `uniform_draw` only seeds a local generator.
    state = int(uniform_draw * _LCG_MODULUS)
    for first_symbol in range(SYMBOL_COUNT):
        # Walk at random until the tree is reached. Overwriting an edge erases a loop.
        symbol = first_symbol
        while pending_mask & (1 << symbol):
            state = (state * _LCG_MULTIPLIER + _LCG_INCREMENT) & (_LCG_MODULUS - 1)
            successor = _draw_successor(transition_counts, symbol, state / _LCG_MODULUS)
            last_successors[symbol] = successor
            symbol = successor
        # Add the loop-erased path to the tree.
        symbol = first_symbol
        while pending_mask & (1 << symbol):
            pending_mask &= ~(1 << symbol)
            transition_counts[symbol, last_successors[symbol]] -= 1
            symbol = last_successors[symbol]


@kernel
def shuffle_dinucleotides(
    sequence: ReadOnlyBytes,
    offsets: Int64Array,
    uniform_draws: Float64Array,
    transition_counts: Int64Array2D,
    last_successors: Int64Array,
    shuffled: UInt8Array,
) -> None:
    """Shuffle each record `sequence[offsets[i]:offsets[i + 1] - 1]` into that range of `shuffled`.

    All orders with the record's dinucleotide counts are equally likely. Each is an Eulerian path
    over the symbols: the last outgoing edges form a random tree, and the other edges are taken in
    random order.

    Requires codes below `SYMBOL_COUNT`, and one number in [0, 1) in `uniform_draws` for each
    element of `sequence`. `transition_counts`, of shape (`SYMBOL_COUNT`, `SYMBOL_COUNT`), and
    `last_successors`, of length `SYMBOL_COUNT`, are scratch buffers.
    """
    for record in range(len(offsets) - 1):
        start = offsets[record]
        stop = offsets[record + 1] - 1
        if stop == start:
            continue
        symbol_mask = _count_transitions(sequence, start, stop, transition_counts)
        pending_mask = symbol_mask & ~(1 << sequence[stop - 1])
        _reserve_last_successors(
            transition_counts, pending_mask, uniform_draws[start], last_successors
        )
        symbol = int(sequence[start])
        shuffled[start] = symbol
        for index in range(start + 1, stop):
            successor = _draw_successor(transition_counts, symbol, uniform_draws[index])
            if transition_counts[symbol, successor]:
                transition_counts[symbol, successor] -= 1
            else:
                successor = last_successors[symbol]
            shuffled[index] = successor
            symbol = successor
