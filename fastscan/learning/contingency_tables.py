"""Statistics of contingency tables of the bases at two positions.

Each function takes counts of shape (..., 4, 4) and returns one value for each table.
"""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import gammaln

_CELL_AXES = (-2, -1)


def compute_log_bayes_factor(
    tables: NDArray[np.float64], prior: float = 1.0, *, drop_empty: bool = True
) -> NDArray[np.float64]:
    """Return ln of the Bayes factor of independence over dependence.

    This is formula 15 of Tomovic and Oakeley's supplement, with the pseudocount `prior` in each
    cell. With `drop_empty`, bases that never occur at a position are omitted from its table.
    """
    row_totals = tables.sum(axis=-1)
    column_totals = tables.sum(axis=-2)
    if drop_empty:
        row_count, column_count = _count_nonempty_margins(tables)
    else:
        row_count = column_count = np.array(4)
    row_terms = _compute_log_rising_factorial(column_count[..., None] * prior, row_totals)
    column_terms = _compute_log_rising_factorial(row_count[..., None] * prior, column_totals)
    cell_terms = _compute_log_rising_factorial(prior, tables)
    total_prior = row_count * column_count * prior
    total_term = _compute_log_rising_factorial(total_prior, row_totals.sum(axis=-1))
    margin_terms = row_terms.sum(axis=-1) + column_terms.sum(axis=-1)
    return margin_terms - cell_terms.sum(axis=_CELL_AXES) - total_term


def compute_g_statistic(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the likelihood-ratio statistic G: 2n times the mutual information in nats."""
    expected = _compute_expected_counts(tables)
    ratios = np.divide(tables, expected, out=np.ones_like(tables), where=tables > 0)
    return np.maximum(2 * (tables * np.log(ratios)).sum(axis=_CELL_AXES), 0)


def compute_mutual_information(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the mutual information in bits."""
    return compute_g_statistic(tables) / (2 * np.log(2) * tables.sum(axis=_CELL_AXES))


def compute_chi_square(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return Pearson's chi-square statistic."""
    expected = _compute_expected_counts(tables)
    divisors = np.where(expected > 0, expected, 1)
    return ((tables - expected) ** 2 / divisors).sum(axis=_CELL_AXES)


def count_degrees_of_freedom(tables: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return the degrees of freedom over the bases that occur, but at least 1.

    A table without any has statistics of 0, for which 1 degree of freedom gives a p-value of 1.
    """
    row_count, column_count = _count_nonempty_margins(tables)
    return np.maximum((row_count - 1) * (column_count - 1), 1)


def compute_williams_divisor(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the divisor of G in Williams' correction."""
    total = tables.sum(axis=_CELL_AXES)
    row_term = total * _sum_nonzero_reciprocals(tables.sum(axis=-1)) - 1
    column_term = total * _sum_nonzero_reciprocals(tables.sum(axis=-2)) - 1
    return 1 + row_term * column_term / (6 * total * count_degrees_of_freedom(tables))


def _compute_log_rising_factorial(
    start: NDArray[np.floating] | float, counts: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return ln(start (start + 1) ... (start + counts - 1)), which is 0 for a count of 0."""
    return gammaln(counts + start) - gammaln(start)


def _sum_nonzero_reciprocals(totals: NDArray[np.float64]) -> NDArray[np.float64]:
    return (1 / np.where(totals > 0, totals, np.inf)).sum(axis=-1)


def _count_nonempty_margins(
    tables: NDArray[np.float64],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the numbers of rows and of columns whose total is not 0."""
    return tables.any(axis=-1).sum(axis=-1), tables.any(axis=-2).sum(axis=-1)


def _compute_expected_counts(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    row_totals = tables.sum(axis=-1, keepdims=True)
    column_totals = tables.sum(axis=-2, keepdims=True)
    return row_totals * column_totals / row_totals.sum(axis=-2, keepdims=True)
