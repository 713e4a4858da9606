"""Weighted counts over aligned sites, for learning."""

import math

from fastscan.kernels.runtime.jit import (
    Float64Array,
    Float64Array2D,
    Int64Array2D,
    ReadOnlyBytes2D,
    helper,
    kernel,
    unsigned,
)

DINUCLEOTIDE_COUNT = 16


@kernel
def add_column_pair_counts(
    codes: ReadOnlyBytes2D, weights: Float64Array, counts: Float64Array2D
) -> None:
    """Add each row's weight to `counts[pair, 16 * a + b]` for each pair (a, b) of its `codes`.

    Pairs of columns are numbered (0, 0), (0, 1), ..., (1, 1), (1, 2), ..., as by `np.triu_indices`.
    Requires codes below 16, one weight for each row, and one row of `counts` for each pair.
    """
    row_count, column_count = codes.shape
    for row in range(row_count):
        weight = weights[row]
        pair = 0
        for first_column in range(column_count):
            offset = DINUCLEOTIDE_COUNT * codes[row, first_column]
            for second_column in range(first_column, column_count):
                cell = offset + codes[row, unsigned(second_column)]
                counts[unsigned(pair), unsigned(cell)] += weight
                pair += 1


@helper
def _get_cell_index(kmers: ReadOnlyBytes2D, site: int, position: int, parent: int) -> int:
    """Return the flat index of `[position, parent's base, position's base]` for one site."""
    parent_base = kmers[site, unsigned(parent)]
    return unsigned(DINUCLEOTIDE_COUNT * position + 4 * parent_base + kmers[site, position])


@kernel
def run_expectation_step(
    kmers: ReadOnlyBytes2D,
    weights: Float64Array,
    parents: Int64Array2D,
    log_probabilities: Float64Array2D,
    responsibilities: Float64Array2D,
    counts: Float64Array2D,
) -> float:
    """Run the E-step for a mixture of trees. Returns the weighted log-likelihood in nats.

    `log_probabilities[k]` is component k's table of shape (width, 4, 4), flattened: the natural
    log-probability of a position's base given its parent's, with the mixture weight included.
    The kernel sets `responsibilities[k, i]` to component k's part of `weights[i]`, and adds that to
    the site's cells of `counts[k]`, which has the same layout.

    Requires base codes of 0 to 3, and positions in `parents`, where a root is its own parent.
    """
    component_count, width = parents.shape
    log_likelihood = 0.0
    for site in range(len(kmers)):
        max_log_joint = -math.inf
        for component in range(component_count):
            log_joint = 0.0
            for position in range(width):
                cell = _get_cell_index(kmers, site, position, parents[component, position])
                log_joint += log_probabilities[component, cell]
            responsibilities[component, site] = log_joint
            max_log_joint = max(max_log_joint, log_joint)
        total = 0.0
        for component in range(component_count):
            relative_joint = math.exp(responsibilities[component, site] - max_log_joint)
            responsibilities[component, site] = relative_joint
            total += relative_joint
        log_likelihood += weights[site] * (max_log_joint + math.log(total))
        for component in range(component_count):
            responsibility = responsibilities[component, site] * weights[site] / total
            responsibilities[component, site] = responsibility
            for position in range(width):
                cell = _get_cell_index(kmers, site, position, parents[component, position])
                counts[component, cell] += responsibility
    return log_likelihood
