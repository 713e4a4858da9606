"""Make a table of k-mer frequencies define a stationary, strand-symmetric Markov chain.

A table is *symmetric* if each k-mer has the frequency of its reverse complement, and *stationary*
if each (k-1)-mer is as frequent as a prefix as it is as a suffix. It is *consistent* if it is both
and sums to 1.
"""

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import LimitError
from fastscan.models.kmers import infer_kmer_length

type FrequencyTable = NDArray[np.float64]  # 4 ** k values, indexed by k-mer code.

MAX_ORDER = 5
_MIN_FITTED_FREQUENCY = 1e-15
_PRIOR_KMER_COUNT = 1000  # The weight of the prior is this count times 2 ** max(order, 1).
_TOTAL_TOLERANCE = 1e-12
_STATIONARITY_TOLERANCE = 1e-11
_SCALING_TOLERANCE = 1e-14
_MAX_SCALING_ITERATIONS = 500


def check_order(order: int) -> None:
    """Raise `LimitError` unless the background `order` is between 0 and `MAX_ORDER`."""
    if not 0 <= order <= MAX_ORDER:
        raise LimitError(f"background order is {order}, expected 0 to {MAX_ORDER}")


def make_consistent(table: FrequencyTable) -> FrequencyTable:
    """Return a consistent table that is close to `table`.

    A consistent table is returned unchanged, so a background survives pickling and a round trip
    through a file bit for bit.
    """
    if _is_consistent(table):
        return table
    fitted_table = fit_frequencies(table)
    if _is_consistent(fitted_table):
        return fitted_table
    # The correction changes the last digits, so it is applied only where it is necessary: other
    # inputs keep giving the same background files.
    return fit_frequencies(table, correct_rounding=True)


def compute_marginals(table: FrequencyTable) -> list[FrequencyTable]:
    """Return the tables of all k-mer lengths from 0 up, ending with the symmetric `table`."""
    tables = [table]
    while len(tables[0]) > 1:
        prefix_totals = tables[0].reshape(-1, 4).sum(axis=1)
        tables.insert(0, average_strands(prefix_totals))
    return tables


def fit_frequencies(
    table: FrequencyTable, *, shrink: bool = False, correct_rounding: bool = False
) -> FrequencyTable:
    """Fit a symmetric, stationary table to `table`, one order at a time.

    With `shrink`, `table` has the counts of one strand, and each order is shrunk toward the
    prediction of the order below. `correct_rounding` is passed to `_match_marginals`.
    """
    fitted_table = np.ones(1)
    for order, observed in enumerate(compute_marginals(average_strands(table))[1:]):
        if shrink:
            both_strand_counts = 2 * observed
            prior_weight = _PRIOR_KMER_COUNT * 2 ** max(order, 1)
            observed = both_strand_counts + prior_weight * _predict_longer_kmers(fitted_table)
        if order == 0:
            fitted_table = observed / observed.sum()
        else:
            fitted_table = _match_marginals(observed, fitted_table, correct_rounding)
        fitted_table = average_strands(fitted_table)
    # Shrinkage compounds from order to order, so unseen k-mers can get negligible frequencies.
    # Mixing in the uniform chain raises them and keeps the table symmetric and stationary.
    if fitted_table.min() < _MIN_FITTED_FREQUENCY:
        uniform_weight = _MIN_FITTED_FREQUENCY * len(fitted_table)
        fitted_table = fitted_table * (1 - uniform_weight) + _MIN_FITTED_FREQUENCY
    return fitted_table


def _reverse_complement_table(table: FrequencyTable) -> FrequencyTable:
    """Return the table in which each k-mer has the value of its reverse complement."""
    complemented = table[::-1].reshape((4,) * infer_kmer_length(len(table)))
    return complemented.T.ravel()


def average_strands(table: FrequencyTable) -> FrequencyTable:
    """Give each k-mer the mean of its own value and that of its reverse complement."""
    return (table + _reverse_complement_table(table)) / 2


def _is_consistent(table: FrequencyTable) -> bool:
    prefix_totals = table.reshape(-1, 4).sum(axis=1)
    suffix_totals = table.reshape(4, -1).sum(axis=0)
    return bool(
        np.array_equal(table, _reverse_complement_table(table))
        and abs(table.sum() - 1) < _TOTAL_TOLERANCE
        and np.all(abs(prefix_totals / suffix_totals - 1) < _STATIONARITY_TOLERANCE)
    )


def _predict_longer_kmers(table: FrequencyTable) -> FrequencyTable:
    """Return the frequencies that the chain of `table` gives to k-mers with one more base."""
    if len(table) == 1:
        return np.full(4, 0.25)
    rows = table.reshape(-1, 4)
    transitions = rows / rows.sum(axis=1, keepdims=True)
    return (table.reshape(4, -1, 1) * transitions).ravel()


def _match_marginals(
    table: FrequencyTable, marginals: FrequencyTable, correct_rounding: bool
) -> FrequencyTable:
    """Adjust `table` so that its prefixes and its suffixes both have the frequencies `marginals`.

    The method is iterative proportional fitting. `correct_rounding` matters only where that does
    not converge; see `_equalize_deficits`.
    """
    # The axes are the first base, the inner bases and the last base.
    joint = table.reshape(4, -1, 4)
    prefix_targets = marginals.reshape(4, -1, 1)
    suffix_targets = marginals.reshape(1, -1, 4)
    for _ in range(_MAX_SCALING_ITERATIONS):
        joint = joint * (prefix_targets / joint.sum(axis=2, keepdims=True))
        suffix_ratios = joint.sum(axis=0, keepdims=True) / suffix_targets
        if abs(suffix_ratios - 1).max() < _SCALING_TOLERANCE:
            return joint.ravel()
        joint = joint / suffix_ratios

    # Scaling converges too slowly on nearly deterministic DNA. Scale down the prefixes that exceed
    # their targets, and give the removed mass to the prefixes and suffixes that are below theirs.
    joint = joint * np.minimum(prefix_targets / joint.sum(axis=2, keepdims=True), 1)
    prefix_deficits = np.maximum(prefix_targets - joint.sum(axis=2, keepdims=True), 0)
    suffix_deficits = np.maximum(suffix_targets - joint.sum(axis=0, keepdims=True), 0)
    if correct_rounding:
        _equalize_deficits(prefix_deficits, suffix_deficits, prefix_targets, suffix_targets)
    total_deficits = np.maximum(prefix_deficits.sum(axis=0, keepdims=True), 1e-300)
    return (joint + prefix_deficits * suffix_deficits / total_deficits).ravel()


def _equalize_deficits(
    prefix_deficits: NDArray[np.float64],
    suffix_deficits: NDArray[np.float64],
    prefix_targets: NDArray[np.float64],
    suffix_targets: NDArray[np.float64],
) -> None:
    """Make the prefix and suffix deficits of each inner k-mer have the same total, in place.

    The totals differ by the rounding errors of the most frequent k-mers, which can be a large
    relative error for a rare one. Dividing the difference in proportion to the targets gives every
    prefix and suffix the same negligible relative error.
    """
    prefix_totals = prefix_deficits.sum(axis=0, keepdims=True)
    suffix_totals = suffix_deficits.sum(axis=2, keepdims=True)
    prefix_fractions = prefix_targets / prefix_targets.sum(axis=0, keepdims=True)
    suffix_fractions = suffix_targets / suffix_targets.sum(axis=2, keepdims=True)
    prefix_deficits += np.maximum(suffix_totals - prefix_totals, 0) * prefix_fractions
    suffix_deficits += np.maximum(prefix_totals - suffix_totals, 0) * suffix_fractions
