"""The permutation p-value of a contingency table, with G as the test statistic.

Permuting one position's bases among the sites keeps both margins and makes the table multivariate
hypergeometric. Tables are therefore enumerated or drawn directly, and the cost does not grow with
the number of sites. A set of tables is an array of shape (cell_count, table_count).
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import gammaln, xlogy

from fastscan.learning.contingency_tables import compute_g_statistic

MAX_ENUMERATED_TABLES = 30_000
_TARGET_EXCEEDANCE_COUNT = 200
_MAX_TABLES_PER_BATCH = 20_000
# Sampling is skipped if the expected number of exceedances is provably below this.
_NEGLIGIBLE_EXCEEDANCE_COUNT = 1e-3
_MIN_PVALUE = 1e-300
# Tables that tie with the observed one must count as exceedances despite rounding.
_RELATIVE_TIE_TOLERANCE = 1e-14
_ABSOLUTE_TIE_TOLERANCE = 1e-11


def compute_permutation_pvalue(
    table: NDArray[np.float64], max_permutations: int, seed: Sequence[int]
) -> float:
    """Return the fraction of permutations whose G is at least that of `table` (exceedances).

    The result is exact if the margins allow at most `MAX_ENUMERATED_TABLES` tables. Otherwise it is
    estimated from up to `max_permutations` random tables, unless an upper bound on the p-value
    shows that none of them would be an exceedance. In that case the bound is returned.
    """
    counts = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(counts.shape) < 2:
        return 1.0
    row_totals = np.sort(counts.sum(axis=1)).astype(np.int64)
    column_totals = np.sort(counts.sum(axis=0)).astype(np.int64)
    observed = xlogy(counts, counts).sum()
    threshold = observed * (1 - _RELATIVE_TIE_TOLERANCE) - _ABSOLUTE_TIE_TOLERANCE

    tables = _enumerate_tables(row_totals, column_totals)
    if tables is not None:
        return max(_compute_exact_pvalue(tables, threshold), _MIN_PVALUE)
    log_bound = compute_log_pvalue_bound(counts)
    if log_bound < math.log(_NEGLIGIBLE_EXCEEDANCE_COUNT / max_permutations):
        return max(math.exp(log_bound), _MIN_PVALUE)
    return _estimate_pvalue(row_totals, column_totals, threshold, max_permutations, seed)


def compute_log_pvalue_bound(counts: NDArray[np.float64]) -> float:
    """Return ln of an upper bound on the p-value of `counts`, which has no empty row or column.

    The bound is the number of tables times the largest probability of an exceedance. A table's
    probability is at most exp(-G / 2) divided by the multinomial probabilities of its two margins.
    """
    row_totals = np.sort(counts.sum(axis=1))
    column_totals = np.sort(counts.sum(axis=0))
    total = counts.sum()
    margins = np.concatenate([row_totals, column_totals])
    margin_terms = margins * np.log(margins / total) - gammaln(margins + 1)
    log_margin_probability = 2 * gammaln(total + 1) + margin_terms.sum()
    log_table_count = np.log(np.minimum.outer(row_totals[:-1], column_totals[:-1]) + 1).sum()
    return float(log_table_count - log_margin_probability - compute_g_statistic(counts) / 2)


def _is_exceedance(tables: NDArray[np.int64], threshold: float) -> NDArray[np.bool_]:
    """Compare each table's sum of N ln N, which increases with G for fixed margins."""
    return (tables * np.log(np.maximum(tables, 1))).sum(axis=0) >= threshold


def _compute_exact_pvalue(tables: NDArray[np.int64], threshold: float) -> float:
    log_weights = -gammaln(tables + 1).sum(axis=0)
    weights = np.exp(log_weights - log_weights.max())
    return float(weights[_is_exceedance(tables, threshold)].sum() / weights.sum())


def _estimate_pvalue(
    row_totals: NDArray[np.int64],
    column_totals: NDArray[np.int64],
    threshold: float,
    max_permutations: int,
    seed: Sequence[int],
) -> float:
    """Draw tables until `_TARGET_EXCEEDANCE_COUNT` exceedances or `max_permutations` tables.

    This is Besag and Clifford's sequential test. It is valid, and slow only for small p-values.
    """
    generator = np.random.default_rng(seed)
    table_count = 0
    exceedance_count = 0
    while table_count < max_permutations:
        batch_size = max(table_count, 2 * _TARGET_EXCEEDANCE_COUNT)
        batch_size = min(batch_size, max_permutations - table_count, _MAX_TABLES_PER_BATCH)
        tables = _draw_tables(row_totals, column_totals, batch_size, generator)
        exceedance_indices = np.flatnonzero(_is_exceedance(tables, threshold))
        missing_count = _TARGET_EXCEEDANCE_COUNT - exceedance_count
        if len(exceedance_indices) >= missing_count:
            stopping_time = table_count + exceedance_indices.item(missing_count - 1) + 1
            return _TARGET_EXCEEDANCE_COUNT / stopping_time
        table_count += batch_size
        exceedance_count += len(exceedance_indices)
    return (exceedance_count + 1) / (max_permutations + 1)


def _enumerate_tables(
    row_totals: NDArray[np.int64], column_totals: NDArray[np.int64]
) -> NDArray[np.int64] | None:
    """Return every table with these margins, or None if there are too many.

    Cells are filled one at a time, and each partial table is repeated for every feasible value.
    """
    column_count = len(column_totals)
    # The first `column_count` entries of a partial table are the remainders of the column totals,
    # which finally are the table's last row. Its last entry is the remainder of the current row's
    # total, which finally is that row's last cell.
    tables = column_totals[:, None]
    for row_total in row_totals[:-1]:
        tables = np.vstack([tables, np.full(tables.shape[1], row_total)])
        for column in range(column_count - 1):
            row_remainders = tables[-1]
            later_column_remainders = tables[column + 1 : column_count].sum(axis=0)
            min_values = np.maximum(row_remainders - later_column_remainders, 0)
            max_values = np.minimum(row_remainders, tables[column])
            value_counts = max_values - min_values + 1
            table_count = value_counts.sum()
            if table_count > MAX_ENUMERATED_TABLES:
                return None
            first_indices = value_counts.cumsum() - value_counts
            values = np.arange(table_count) - np.repeat(first_indices - min_values, value_counts)
            tables = np.repeat(np.vstack([tables, row_remainders]), value_counts, axis=1)
            tables[-2] = values  # The new cell precedes the row's remainder.
            tables[-1] -= values
            tables[column] -= values
        tables[column_count - 1] -= tables[-1]
    return tables


def _draw_tables(
    row_totals: NDArray[np.int64],
    column_totals: NDArray[np.int64],
    table_count: int,
    generator: np.random.Generator,
) -> NDArray[np.int64]:
    """Draw `table_count` tables with these margins from the permutation distribution."""
    tables = np.empty((len(row_totals), len(column_totals), table_count), np.int64)
    # The last row and the last cell of each row store the remainders of the totals.
    column_remainders = tables[-1]
    column_remainders[:] = column_totals[:, None]
    for row, row_total in zip(tables[:-1], row_totals[:-1], strict=True):
        row_remainders = row[-1]
        row_remainders[:] = row_total
        for column in range(len(column_totals) - 1):
            later_column_remainders = column_remainders[column + 1 :].sum(axis=0)
            row[column] = generator.hypergeometric(
                column_remainders[column], later_column_remainders, row_remainders
            )
            row_remainders -= row[column]
        column_remainders -= row
    return tables.reshape(-1, table_count)
