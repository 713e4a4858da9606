"""Sum the weights of k-mers by score: of sampled k-mers, or of all k-mers of one width."""

import math
from typing import NamedTuple

from fastscan.kernels.log_sum import add_log_probabilities
from fastscan.kernels.runtime.jit import (
    Float64Array,
    Float64Array2D,
    Int32Array,
    Int32Array2D,
    Int64Array,
    UInt16Array,
    kernel,
    unsigned,
)

DRAW_INDEX_BITS = 32
DRAW_INDEX_MASK = (1 << DRAW_INDEX_BITS) - 1
# Rows of the workspace of `accumulate_histogram`.
_MODEL_SCORES, _TERM_SCORES = range(2)


class WeightedDraws(NamedTuple):
    """K-mers drawn from several proposals."""

    keys: Int64Array  # `-score << DRAW_INDEX_BITS | draw_index`, sorted: the best k-mer first.
    weights: Float64Array  # By draw index.
    proposal_indices: UInt16Array  # By draw index.
    inverse_counts: Float64Array  # By proposal: 1 / its number of draws, or 0 for a single draw.


@kernel
def compute_weighted_tail(
    draws: WeightedDraws,
    proposal_totals: Float64Array,
    scores: Int32Array,
    pvalues: Float64Array,
    errors: Float64Array,
) -> int:
    """Sum the weights from the highest score down, and return the number of entries written.

    An entry holds its highest score, its p-value and that p-value's relative standard error. Scores
    share an entry while their p-values lie within half a standard error.

    Requires a zero in `proposal_totals` for each proposal, and an output element for each draw.
    """
    total = 0.0
    relative_variance = 0.0  # The variance over `total ** 2`, which cannot underflow.
    entry_start_total = 0.0
    entry_error = 0.0
    entry_count = 0
    for rank in range(len(draws.keys)):
        key = draws.keys[rank]
        draw_index = unsigned(key & DRAW_INDEX_MASK)
        weight = draws.weights[draw_index]
        proposal = draws.proposal_indices[draw_index]
        total += weight
        fraction = weight / total
        # The sample counts are fixed, so each proposal contributes sum(w ** 2) - sum(w) ** 2 / n.
        sum_increment = 2 * proposal_totals[proposal] / total + fraction
        relative_variance *= (1 - fraction) ** 2
        relative_variance += fraction * (fraction - sum_increment * draws.inverse_counts[proposal])
        proposal_totals[proposal] += weight

        negated_score = key >> DRAW_INDEX_BITS
        if rank + 1 < len(draws.keys) and draws.keys[rank + 1] >> DRAW_INDEX_BITS == negated_score:
            continue
        tolerance = min(max(entry_error / 2, 1e-4), 0.02)
        if total > entry_start_total * (1 + tolerance):
            entry_start_total = total
            entry_error = math.sqrt(max(relative_variance, 0.0))
            scores[entry_count] = -negated_score
            errors[entry_count] = entry_error
            entry_count += 1
        pvalues[entry_count - 1] = (entry_start_total + total) / 2
    return entry_count


class KmerTable(NamedTuple):
    """All k-mers of one width, with a row for each prefix and a column for each short suffix.

    The terms of the score are the motif's components, followed by the background's term. A group
    is a sum of factors that extend into the suffix and have the same prefix positions.
    """

    prefix_scores: Int32Array2D  # By row and term: the sum of the factors within the prefix.
    suffix_rows: Int32Array2D  # By row and group: the row of `suffix_scores` to add.
    group_ends: Int64Array  # By term: one past its last group.
    suffix_scores: Int32Array2D
    prefix_probabilities: Float64Array  # By row, under the background.
    suffix_probabilities: Float64Array2D  # By the prefix's last bases (the context) and column.


class ScoreHistogram(NamedTuple):
    """The mass of a score is in `masses[bin_starts[offset >> shift] + (offset & mask)]`.

    `offset` is the score minus `min_score`.
    """

    min_score: int
    shift: int
    mask: int
    bin_starts: Int32Array  # Negative for a bin to omit.
    masses: Float64Array


@kernel
def accumulate_histogram(
    table: KmerTable,
    rows: Int64Array,
    histogram: ScoreHistogram,
    workspace: Int32Array2D,
    row_maxima: Int32Array,
) -> None:
    """Add the k-mers of `rows` to `histogram`, and store each row's highest score.

    Requires that `workspace` has the shape (2, columns) and that the bins cover every score.
    """
    column_count = table.suffix_scores.shape[1]
    term_count = len(table.group_ends)
    for row in rows:
        group = 0
        for term in range(term_count):
            output = _MODEL_SCORES if term == 0 else _TERM_SCORES
            prefix_score = table.prefix_scores[row, term]
            for column in range(column_count):
                workspace[output, column] = prefix_score
            while group < table.group_ends[term]:
                suffix_row = unsigned(table.suffix_rows[row, group])
                for column in range(column_count):
                    workspace[output, column] += table.suffix_scores[suffix_row, column]
                group += 1
            if 0 < term < term_count - 1:  # A further component of a mixture.
                for column in range(column_count):
                    workspace[_MODEL_SCORES, column] = add_log_probabilities(
                        workspace[_MODEL_SCORES, column], workspace[_TERM_SCORES, column]
                    )
        max_score = histogram.min_score
        prefix_probability = table.prefix_probabilities[row]
        context = unsigned(row % len(table.suffix_probabilities))
        for column in range(column_count):
            score = workspace[_MODEL_SCORES, column] + workspace[_TERM_SCORES, column]
            max_score = max(max_score, score)
            offset = score - histogram.min_score
            bin_start = histogram.bin_starts[unsigned(offset >> histogram.shift)]
            if bin_start >= 0:
                index = unsigned(bin_start + (offset & histogram.mask))
                probability = prefix_probability * table.suffix_probabilities[context, column]
                histogram.masses[index] += probability
        row_maxima[row] = max_score
