"""Validate the parameters of each model family and convert them to a sum of factors.

Error messages do not name the motif: callers add it with `add_error_context`. A `description`
parameter is the plural noun phrase that messages use for the values, such as "counts".
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError, LimitError
from fastscan.models.factors import Factor, FactorSum, Scope, Scopes
from fastscan.models.kmers import infer_kmer_length

MAX_WIDTH = 250
MAX_FACTOR_SIZE = 6
MAX_SCORE = 8000  # With the background term added, a fixed-point score still fits in 32 bits.
MAX_MAGNITUDE = 1e100  # Sums of smaller numbers cannot overflow.
DEFAULT_SITE_COUNT = 200
SUM_TOLERANCE = 0.05  # Printed probabilities are rounded, but never by more than this in total.
HOMER_MIN_FREQUENCY = 0.001
_FORBIDDEN_SCORE_GAP = 16  # Between the allowed k-mers and those with a weight of -inf.
_NO_PARENT = -1


def check_width(width: int) -> None:
    """Raise an error unless `width` is between 1 and `MAX_WIDTH`."""
    if width < 1:
        raise InputError("it has no positions, expected at least 1")
    if width > MAX_WIDTH:
        raise LimitError(f"it is {width:,} positions wide; the limit is {MAX_WIDTH}")


def check_factor_size(position_count: int) -> None:
    """Raise `LimitError` if a factor spans more than `MAX_FACTOR_SIZE` positions."""
    if position_count > MAX_FACTOR_SIZE:
        raise LimitError(
            f"a table spans {position_count} positions; the limit is {MAX_FACTOR_SIZE} "
            f"(Markov order {MAX_FACTOR_SIZE - 1})"
        )


def check_pseudocount(pseudocount: float) -> None:
    """Raise `InputError` unless `pseudocount` is finite and not negative."""
    if not 0 <= pseudocount < MAX_MAGNITUDE:
        raise InputError(f"the pseudocount is {pseudocount}, expected 0 or more")


def as_float_array(values: ArrayLike, description: str) -> NDArray[np.float64]:
    """Copy `values` into an array of finite floats."""
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{description} are not a regular array of numbers") from error
    if not (abs(array) < MAX_MAGNITUDE).all():
        raise InputError(f"{description} contain NaN, infinity or a number too large to sum")
    return array


def add_pseudocount(counts: NDArray[np.float64], pseudocount: float) -> NDArray[np.float64]:
    """Convert rows of `counts` to probabilities, dividing `pseudocount` evenly over each row.

    A row of zeros becomes uniform.
    """
    check_pseudocount(pseudocount)
    smoothed_counts = counts + pseudocount / counts.shape[-1]
    if pseudocount == 0:
        smoothed_counts[~counts.any(axis=-1)] = 1
    if not smoothed_counts.min() > 0:
        raise InputError("it has a count of 0, which needs a pseudocount above 0")
    return smoothed_counts / smoothed_counts.sum(axis=-1, keepdims=True)


def normalize_rows(rows: NDArray[np.float64], description: str) -> NDArray[np.float64]:
    """Scale each row to sum to 1. Its sum must already be within `SUM_TOLERANCE` of 1."""
    if rows.min() < 0:
        raise InputError(f"{description} contain a negative number")
    totals = rows.sum(axis=-1, keepdims=True)
    worst_total = totals.flat[abs(totals - 1).argmax()]
    if abs(worst_total - 1) > SUM_TOLERANCE:
        raise InputError(f"{description} sum to {worst_total:.4g}, expected 1")
    return rows / totals


def check_counts_shape(counts: NDArray[np.float64], width: int) -> None:
    """Raise `InputError` unless `counts` has a row for each position or each adjacent pair."""
    if counts.shape not in ((width, 4), (width - 1, 16)):
        raise InputError(
            f"counts have shape {counts.shape}, expected ({width}, 4) or ({width - 1}, 16)"
        )


def reverse_complement_counts(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the `counts` of bases or of adjacent pairs on the opposite strand."""
    if counts.shape[1] == 4:
        return np.flip(counts).copy()
    return np.flip(counts.reshape(-1, 4, 4)).transpose(0, 2, 1).reshape(-1, 16)


def compute_frequencies(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale each row of `counts` to sum to 1. A row of zeros becomes uniform."""
    filled_counts = np.where(counts.any(axis=1, keepdims=True), counts, 1.0)
    return filled_counts / filled_counts.sum(axis=1, keepdims=True)


def make_homer_factors(counts: NDArray[np.float64]) -> FactorSum:
    """Return the natural-log odds of the frequencies of `counts` over a uniform background."""
    frequencies = compute_frequencies(counts)
    return make_adjacent_factors(np.log(4 * apply_homer_minimum(frequencies)))


def apply_homer_minimum(frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
    """Raise `frequencies` to `HOMER_MIN_FREQUENCY`, at the expense of the others in their row."""
    is_low = frequencies < HOMER_MIN_FREQUENCY
    other_totals = np.where(is_low, 0, frequencies).sum(axis=1, keepdims=True)
    scale_factors = (1 - HOMER_MIN_FREQUENCY * is_low.sum(axis=1, keepdims=True)) / other_totals
    return np.where(is_low, HOMER_MIN_FREQUENCY, frequencies * scale_factors)


def replace_infinite_weights(
    weights: NDArray[np.float64],
) -> tuple[NDArray[np.float64], float | None]:
    """Replace each `-inf` with a finite penalty, and return the result with `Motif.min_score`."""
    is_forbidden = weights == -np.inf
    if not is_forbidden.any():
        return weights, None
    is_empty_row = is_forbidden.all(axis=1)
    if is_empty_row.any():
        raise InputError(f"position {is_empty_row.argmax() + 1} has only weights of -inf")
    row_maxima = weights.max(axis=1, keepdims=True)
    finite_weights = np.where(is_forbidden, row_maxima, weights)
    allowed_span = np.ptp(finite_weights, axis=1).sum()
    # If the score limit caps the penalty, the lowest of the allowed scores are excluded too.
    remaining_score = MAX_SCORE - 1 - abs(finite_weights).max(axis=1).sum()
    max_penalty = max(remaining_score / is_forbidden.any(axis=1).sum(), _FORBIDDEN_SCORE_GAP)
    penalty = min(allowed_span + _FORBIDDEN_SCORE_GAP, max_penalty)
    min_score = row_maxima.sum() - penalty + _FORBIDDEN_SCORE_GAP
    return finite_weights - penalty * is_forbidden, float(min_score)


def make_pssm_factors(matrix: NDArray[np.float64], pseudocount: float) -> FactorSum:
    """Return the log2 probabilities of independent positions, from counts of shape (width, 4)."""
    if matrix.min() < 0:
        raise InputError(f"position {matrix.min(axis=1).argmin() + 1} has a negative count")
    if not matrix.any():
        raise InputError("it has only zero counts")
    return make_adjacent_factors(np.log2(add_pseudocount(matrix, pseudocount)))


def make_adjacent_factors(rows: NDArray[np.float64]) -> FactorSum:
    """Return one factor per row: over one position (4 columns) or two adjacent ones (16)."""
    return FactorSum(_get_adjacent_scopes(*rows.shape), rows.ravel())


@functools.lru_cache(512)
def _get_adjacent_scopes(row_count: int, column_count: int) -> Scopes:
    if column_count == 4:
        return tuple((position,) for position in range(row_count))
    return tuple(itertools.pairwise(range(row_count + 1)))


def make_markov_factors(conditionals: Sequence[ArrayLike]) -> FactorSum:
    """Return the factors of a Markov model. The size of each table determines its order."""
    check_width(len(conditionals))
    factors = []
    for position, table in enumerate(conditionals):
        table_size = as_float_array(table, f"the probabilities of position {position}").size
        table_order = max(infer_kmer_length(table_size) - 1, 0)
        first_position = max(position - table_order, 0)
        scope = tuple(range(first_position, position + 1))
        factors.append(_make_log_probability_factor(scope, table, outcome_count=4))
    return FactorSum.from_factors(factors)


def make_tree_factors(
    parents: Sequence[int | None], conditionals: Sequence[ArrayLike]
) -> FactorSum:
    """Return the factors of a forest, in which each position depends on at most one parent."""
    width = len(parents)
    check_width(width)
    if len(conditionals) != width:
        raise InputError(f"it has {len(conditionals)} tables, expected {width}, one per position")
    parent_positions = _as_positions(
        [_NO_PARENT if parent is None else parent for parent in parents], "the parents"
    )
    _check_forest(parent_positions)
    factors = []
    for child, (parent, table) in enumerate(zip(parent_positions, conditionals, strict=True)):
        scope = (child,) if parent == _NO_PARENT else (parent, child)
        factors.append(_make_log_probability_factor(scope, table, outcome_count=4))
    return FactorSum.from_factors(factors)


def _check_forest(parents: tuple[int, ...]) -> None:
    """Raise `InputError` unless every position reaches a root by following `parents`."""
    width = len(parents)
    if not all(_NO_PARENT <= parent < width for parent in parents):
        raise InputError(
            f"the parents are {list(parents)}, expected positions below {width}, or None"
        )
    for position in range(width):
        ancestor = position
        for _ in range(width):
            ancestor = parents[ancestor]
            if ancestor == _NO_PARENT:
                break
        else:
            raise InputError(f"the parents of position {position} form a cycle")


def make_group_factors(groups: Sequence[Sequence[int]], joints: Sequence[ArrayLike]) -> FactorSum:
    """Return the factors of disjoint `groups` of positions, each with a joint distribution."""
    scopes = [_as_positions(group, "the positions of a group") for group in groups]
    positions = sorted(position for scope in scopes for position in scope)
    check_width(len(positions))
    if positions != list(range(len(positions))) or not all(scopes):
        raise InputError(f"the groups are {scopes}, expected each position from 0 up exactly once")
    if len(joints) != len(scopes):
        raise InputError(f"it has {len(joints)} tables, expected {len(scopes)}, one per group")
    return FactorSum.from_factors(
        _make_log_probability_factor(scope, table, outcome_count=4 ** len(scope))
        for scope, table in zip(scopes, joints, strict=True)
    )


def _as_positions(values: Sequence[int], description: str) -> Scope:
    array = as_float_array(values, description)
    if array.ndim != 1 or (array % 1).any():
        raise InputError(f"{description} are not a list of integers")
    return tuple(map(int, array.tolist()))


def _make_log_probability_factor(
    scope: Scope, probabilities: ArrayLike, *, outcome_count: int
) -> Factor:
    """Validate a table in which every `outcome_count` consecutive entries form a distribution."""
    check_factor_size(len(scope))
    description = f"the probabilities over positions {list(scope)}"
    table = as_float_array(probabilities, description)
    if table.size != 4 ** len(scope):
        raise InputError(f"{description} have {table.size} values, expected {4 ** len(scope)}")
    table = normalize_rows(table.reshape(-1, outcome_count), description)
    if not table.min() > 0:
        raise InputError(f"{description} contain a 0, which has no logarithm: add a pseudocount")
    return Factor(scope, np.log2(table))
