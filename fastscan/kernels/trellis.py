"""The trellis, a layered graph whose paths are the k-mers of one width, and its max-sum passes."""

from typing import NamedTuple

from fastscan.kernels.runtime.jit import (
    Float64Array,
    Int32Array,
    Int64Array,
    UInt8Array,
    kernel,
    unsigned,
)

_INFINITY = 1 << 62


class Trellis(NamedTuple):
    """States are numbered layer by layer, from the start (0) to the end (`layer_starts[-2]`).

    Edge `4 * state + base` leaves a state of layer `j` by assigning `base` to `positions[j]`.
    """

    positions: Int64Array
    layer_starts: Int64Array  # Each layer's first state, the end state, and the number of states.
    targets: Int32Array  # The state that each edge leads to.
    scores: Int32Array  # Their sum along a path is the k-mer's fixed-point score.
    probabilities: Float64Array  # Their product along a path is its background probability.


class BestPaths(NamedTuple):
    """For each state, the highest score of a path from the start, and of a path to the end."""

    best_prefix_scores: Int64Array
    best_suffix_scores: Int64Array  # Element 0 is the score of the best k-mer.
    best_kmer: UInt8Array  # Among ties, the first in the order of the layers.


@kernel
def find_best_paths(trellis: Trellis, paths: BestPaths) -> int:
    """Fill `paths`, and return the highest k-mer score minus the lowest.

    Requires one element of `paths` for each state, and one of `best_kmer` for each position.
    """
    targets = trellis.targets
    scores = trellis.scores
    prefix_scores, suffix_scores, best_kmer = paths
    end_state = len(targets) // 4

    worst_suffix_scores = prefix_scores  # A temporary use, until the forward pass.
    suffix_scores[end_state] = 0
    worst_suffix_scores[end_state] = 0
    for state in range(end_state - 1, -1, -1):
        best = -_INFINITY
        worst = _INFINITY
        for base in range(4):
            edge = unsigned(4 * state + base)
            target = unsigned(targets[edge])
            best = max(best, scores[edge] + suffix_scores[target])
            worst = min(worst, scores[edge] + worst_suffix_scores[target])
        suffix_scores[unsigned(state)] = best
        worst_suffix_scores[unsigned(state)] = worst
    score_range = suffix_scores[0] - worst_suffix_scores[0]

    prefix_scores[0] = 0
    for state in range(1, end_state + 1):
        prefix_scores[unsigned(state)] = -_INFINITY
    for edge in range(len(targets)):
        target = unsigned(targets[edge])
        prefix_scores[target] = max(prefix_scores[target], prefix_scores[edge >> 2] + scores[edge])

    state = 0
    for position in trellis.positions:
        edge = 4 * state
        while scores[edge] + suffix_scores[targets[edge]] < suffix_scores[state]:
            edge += 1
        best_kmer[position] = edge & 3
        state = targets[edge]
    return score_range
