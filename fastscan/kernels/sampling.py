"""Draw DNA from a Markov chain, or from a trellis that is tilted toward high scores.

Each state has a row of `thresholds`: the cumulative probabilities of A, C and G, scaled to 32-bit
integers. A uniform 32-bit draw selects the base whose code is the number of thresholds at or below
it. `targets[4 * state + base]` is the next state.
"""

import math

from fastscan.kernels.runtime.jit import (
    Float64Array2D,
    Int32Array,
    Int64Array,
    ReadOnlyBytes2D,
    UInt8Array,
    UInt8Array2D,
    UInt32Array,
    UInt32Array2D,
    helper,
    kernel,
    unsigned,
)
from fastscan.kernels.trellis import Trellis

THRESHOLD_COUNT = 3
THRESHOLD_SCALE = float(2**32 - 1)

# The columns of `moments` in `tilt_paths`.
LOG_TOTAL = 0
MEAN = 1
VARIANCE = 2
MOMENT_COUNT = 3

# The rows of `probabilities` in `accumulate_path_scores`.
LOG_PROBABILITY = 0
PARTIAL_PRODUCT = 1

_LAYERS_PER_PRODUCT = 16  # A product of this many edge probabilities cannot underflow.


@helper
def _select_base(thresholds: UInt32Array2D, state: int, uniform_draw: int) -> int:
    # Summing the comparisons avoids branches, which random draws would make unpredictable.
    row = unsigned(state)
    base = int(uniform_draw >= thresholds[row, 0])
    base += int(uniform_draw >= thresholds[row, 1])
    base += int(uniform_draw >= thresholds[row, 2])
    return base


@helper
def _to_threshold(cumulative_probability: float) -> int:
    return int(cumulative_probability * THRESHOLD_SCALE + 0.5)


@kernel
def draw_chain(
    thresholds: UInt32Array2D,
    targets: Int32Array,
    chains: Int64Array,
    tract_length: int,
    length: int,
    position: int,
    state: int,
    uniform_draws: UInt32Array,
    bases: UInt8Array,
) -> int:
    """Fill `bases` with concatenated sequences of `length` bases, and return the last state.

    The first sequence resumes at `position` in `state`, with the chain `chains[0]`, and the others
    start in state 0. At each multiple of `tract_length` in a sequence, the next of `chains` takes
    over. `thresholds` has the rows of one chain after another. Preconditions: `position < length`,
    `chains` has an entry for every tract, and `uniform_draws` is as long as `bases`.
    """
    state_count = len(targets) // 4
    tract = 0
    start = 0
    while start < len(bases):
        if position == 0:
            state = 0
        tract_offset = position % tract_length
        if tract_offset == 0:
            tract += 1
        first_row = chains[tract] * state_count
        base_count = min(tract_length - tract_offset, length - position, len(bases) - start)
        for index in range(start, start + base_count):
            base = _select_base(thresholds, first_row + state, uniform_draws[unsigned(index)])
            bases[unsigned(index)] = base
            state = targets[unsigned(4 * state + base)]
        start += base_count
        position = (position + base_count) % length
    return state


@kernel
def tilt_paths(
    trellis: Trellis, slope: float, moments: Float64Array2D, thresholds: UInt32Array2D
) -> None:
    """Compute `thresholds` that draw paths in proportion to `probability * exp(slope * score)`.

    A state's row of `moments` describes the paths from it to the end: the natural log of their
    total weight, and the mean and variance of their tilted score. Logs prevent underflow for any
    width and slope. Preconditions: `moments` has a row for every state, and `thresholds` for every
    state except the end state.
    """
    targets = trellis.targets
    scores = trellis.scores
    end_state = len(targets) // 4
    moments[end_state, LOG_TOTAL] = 0.0
    moments[end_state, MEAN] = 0.0
    moments[end_state, VARIANCE] = 0.0
    for state in range(end_state - 1, -1, -1):
        # Weights and scores are taken relative to the dominant edge, for numerical stability.
        max_exponent = -math.inf
        center = 0.0
        for edge in range(4 * state, 4 * state + 4):
            target = unsigned(targets[unsigned(edge)])
            score = scores[unsigned(edge)]
            exponent = slope * score + moments[target, LOG_TOTAL]
            if exponent > max_exponent:
                max_exponent = exponent
                center = score + moments[target, MEAN]

        # The running total shifts through these variables, so that each one ends as the cumulative
        # weight up to its base.
        cumulative_a = cumulative_c = cumulative_g = total = 0.0
        deviation_sum = square_sum = 0.0
        for edge in range(4 * state, 4 * state + 4):
            target = unsigned(targets[unsigned(edge)])
            score = scores[unsigned(edge)]
            weight = trellis.probabilities[unsigned(edge)]
            weight *= math.exp(slope * score + moments[target, LOG_TOTAL] - max_exponent)
            cumulative_a = cumulative_c
            cumulative_c = cumulative_g
            cumulative_g = total
            total += weight
            deviation = score + moments[target, MEAN] - center
            deviation_sum += weight * deviation
            square_sum += weight * (deviation * deviation + moments[target, VARIANCE])

        row = unsigned(state)
        inverse_total = 1 / total
        mean_deviation = deviation_sum * inverse_total
        moments[row, LOG_TOTAL] = max_exponent + math.log(total)
        moments[row, MEAN] = center + mean_deviation
        moments[row, VARIANCE] = square_sum * inverse_total - mean_deviation**2
        thresholds[row, 0] = _to_threshold(cumulative_a * inverse_total)
        thresholds[row, 1] = _to_threshold(cumulative_c * inverse_total)
        thresholds[row, 2] = _to_threshold(cumulative_g * inverse_total)


@kernel
def draw_paths(
    positions: Int64Array,
    targets: Int32Array,
    thresholds: UInt32Array2D,
    uniform_draws: UInt32Array2D,
    states: Int32Array,
    kmer_columns: UInt8Array2D,
) -> None:
    """Draw one k-mer into each column of `kmer_columns`, assigning `positions` in order.

    Preconditions: `states` has one 0 per k-mer, and `uniform_draws` and `kmer_columns` have the
    shape (len(positions), len(states)).
    """
    for layer in range(len(positions)):
        position = unsigned(positions[layer])
        # The k-mers are the inner loop, so that no load depends on the previous one.
        for column in range(len(states)):
            base = _select_base(thresholds, states[column], uniform_draws[layer, column])
            kmer_columns[position, column] = base
            states[column] = targets[unsigned(4 * states[column] + base)]


@kernel
def accumulate_path_scores(
    trellis: Trellis,
    kmer_columns: ReadOnlyBytes2D,
    states: Int32Array,
    scores: Int64Array,
    probabilities: Float64Array2D,
) -> None:
    """Follow each column of `kmer_columns` through `trellis`, and write its score to `scores`.

    The natural log of its probability goes to row `LOG_PROBABILITY` of `probabilities`; row
    `PARTIAL_PRODUCT` is scratch space. Preconditions: `states`, `scores` and `probabilities` are
    zero-filled, with one entry (or column) per k-mer.
    """
    width = len(trellis.positions)
    for layer in range(width):
        position = unsigned(trellis.positions[layer])
        if layer % _LAYERS_PER_PRODUCT == 0:
            for column in range(len(states)):
                probabilities[PARTIAL_PRODUCT, column] = 1.0
        for column in range(len(states)):
            edge = unsigned(4 * states[column] + kmer_columns[position, column])
            scores[column] += trellis.scores[edge]
            probabilities[PARTIAL_PRODUCT, column] *= trellis.probabilities[edge]
            states[column] = trellis.targets[edge]
        if (layer + 1) % _LAYERS_PER_PRODUCT == 0 or layer == width - 1:
            for column in range(len(states)):
                log_product = math.log(probabilities[PARTIAL_PRODUCT, column])
                probabilities[LOG_PROBABILITY, column] += log_product
