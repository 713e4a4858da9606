"""The trellis in terms of deficits, and the types that the steps of a tail share."""

import math
from typing import NamedTuple

from fastscan.kernels.runtime.float_rows import DoubleRows
from fastscan.kernels.runtime.jit import Int32Array, Int32Array2D, Int64Array, helper, unsigned

INFINITY = 1 << 60
# These are returned in place of a count. The caller repeats the call with larger buffers.
LISTS_TOO_SMALL = -2
CELLS_TOO_SMALL = -3
ENTRIES_TOO_SMALL = -4


class TrellisShape(NamedTuple):
    """What the trellises of all models with the same scopes share; see `trellis.Trellis`."""

    layer_starts: Int64Array
    targets: Int32Array
    value_indices: Int32Array2D  # By term and edge: the model's values that sum to its score.
    background_scores: Int32Array  # By edge, subtracted from that sum.
    probabilities: DoubleRows  # By edge.


class Deficits(NamedTuple):
    """The scores of one model's trellis, relative to its best paths."""

    edge_deficits: Int64Array  # By edge: the score that the best path to the end loses by it.
    best_edges: Int64Array  # By state: the first edge of its best path to the end.
    state_deficits: Int64Array  # By state: the smallest deficit of a k-mer through it.


class Entries(NamedTuple):
    """The entries of a tail, by increasing deficit."""

    deficits: Int64Array
    pvalues: DoubleRows


@helper
def find_deficits(shape: TrellisShape, values: Int32Array, deficits: Deficits) -> tuple[int, int]:
    """Fill `deficits` for the model with `values`. Return its highest score and largest deficit.

    Requires an element of `deficits` for each edge, or for each state including the end state.
    """
    edge_deficits, best_edges, state_deficits = deficits
    targets = shape.targets
    edge_count = len(targets)
    end_state = edge_count // 4
    for edge in range(edge_count):
        edge_deficits[edge] = -shape.background_scores[edge]
    for term in range(len(shape.value_indices)):
        for edge in range(edge_count):
            edge_deficits[edge] += values[unsigned(shape.value_indices[term, edge])]

    # Temporary uses, until the forward pass.
    best_scores = state_deficits
    worst_scores = best_edges
    best_scores[end_state] = 0
    worst_scores[end_state] = 0
    for state in range(end_state - 1, -1, -1):
        best_score = -INFINITY
        worst_score = INFINITY
        for base in range(4):
            edge = unsigned(4 * state + base)
            target = unsigned(targets[edge])
            worst_score = min(worst_score, edge_deficits[edge] + worst_scores[target])
            edge_deficits[edge] += best_scores[target]
            best_score = max(best_score, edge_deficits[edge])
        for base in range(4):
            edge = unsigned(4 * state + base)
            edge_deficits[edge] = best_score - edge_deficits[edge]
        best_scores[unsigned(state)] = best_score
        worst_scores[unsigned(state)] = worst_score
    highest_score = best_scores[0]
    max_deficit = highest_score - worst_scores[0]

    for state in range(end_state + 1):
        state_deficits[state] = INFINITY
    state_deficits[0] = 0
    for state in range(end_state):
        best_key = INFINITY  # A deficit above two bits of its base.
        state_deficit = state_deficits[state]
        for base in range(4):
            edge = unsigned(4 * state + base)
            target = unsigned(targets[edge])
            deficit = edge_deficits[edge]
            state_deficits[target] = min(state_deficits[target], state_deficit + deficit)
            best_key = min(best_key, (deficit << 2) | base)
        best_edges[state] = 4 * state + (best_key & 3)
    return highest_score, max_deficit


@helper
def get_interleaved_state(layer_starts: Int64Array, layer: int, rank: int) -> int:
    """Return a layer's states in an order that reuses cached data: by their later context bases.

    In a Markov chain, four consecutive states of this order have the same targets.
    """
    start = layer_starts[layer]
    return start + (rank >> 2) + (rank & 3) * ((layer_starts[layer + 1] - start) >> 2)


@helper
def approximate_log(value: float) -> float:
    """Return the natural logarithm to within 1%, with arithmetic that is exact on every CPU."""
    mantissa, exponent = math.frexp(value * math.sqrt(0.5))
    mantissa *= math.sqrt(2.0)
    return exponent * 0.693147 + 2 * (mantissa - 1) / (mantissa + 1)
