"""Corrections for multiple testing."""

import numpy as np
from numpy.typing import NDArray


def compute_qvalues(
    pvalues: NDArray[np.float64],
    counts: NDArray[np.int64] | None = None,
    test_count: int | None = None,
) -> NDArray[np.float64]:
    """Compute Benjamini-Hochberg q-values for `pvalues`, which must be in ascending order.

    `counts[i]` is the number of tests with the p-value `pvalues[i]`, 1 by default. `test_count` is
    the number of all tests: above the sum of `counts` if the largest p-values are omitted.
    """
    if counts is None:
        counts = np.ones(len(pvalues), np.int64)
    if test_count is None:
        test_count = int(counts.sum())
    ranks = np.maximum(np.cumsum(counts), 1)
    adjusted = np.where(counts > 0, pvalues * test_count / ranks, np.inf)
    qvalues = np.minimum.accumulate(adjusted[::-1])[::-1]
    return np.minimum(qvalues, 1)
