"""Benjamini-Hochberg q-values against SciPy."""

import numpy as np
import pytest
from scipy.stats import false_discovery_control

from fastscan.significance.multiple_testing import compute_qvalues

PVALUES = np.sort(np.random.default_rng(0).random(50) ** 4)


def test_qvalues_match_scipy():
    assert compute_qvalues(PVALUES) == pytest.approx(false_discovery_control(PVALUES))


def test_counts_and_omitted_tests_equal_the_expanded_list():
    counts = np.random.default_rng(1).integers(0, 4, len(PVALUES))
    expanded = np.append(PVALUES.repeat(counts), np.ones(30))
    qvalues = compute_qvalues(PVALUES, counts, len(expanded))
    assert qvalues.repeat(counts) == pytest.approx(false_discovery_control(expanded)[:-30])
