import itertools
import math

import numpy as np
import pytest

import fastscan
from fastscan.learning.dependency_tests import permutation
from tests.support import reference_learning
from tests.support.learning_samples import (
    WORKED_EXAMPLES,
)


@pytest.mark.parametrize("seed", range(4))
def test_exact_pvalue_equals_enumerating_all_permutations(seed):
    first, second = np.random.default_rng(seed).integers(0, 4, (2, 7)).tolist()
    permutations = itertools.permutations(second)
    expected = reference_learning.compute_permutation_pvalue(first, second, permutations)
    assert fastscan.dependencies(np.array([first, second]).T).pvalue == pytest.approx(expected)


def test_sampled_pvalue_agrees_with_permuting_the_sites():
    generator = np.random.default_rng(3)
    kmers = generator.integers(0, 4, (120, 2))
    kmers[:14, 1] = kmers[:14, 0]
    first, second = kmers.T.tolist()
    permutations = (generator.permutation(second).tolist() for _ in range(4000))
    expected = reference_learning.compute_permutation_pvalue(first, second, permutations)
    pvalues = [fastscan.dependencies(kmers, seed=seed).pvalue.item() for seed in range(10)]
    assert len(set(pvalues)) > 1
    assert np.mean(pvalues) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("example", WORKED_EXAMPLES)
def test_sampled_pvalue_agrees_with_the_exact_pvalue(example, monkeypatch):
    monkeypatch.setattr(permutation, "MAX_ENUMERATED_TABLES", 0)
    pvalue = permutation.compute_permutation_pvalue(np.array(example.table, float), 10**6, [0])
    assert pvalue == pytest.approx(example.pvalue, rel=0.2)


@pytest.mark.parametrize(
    "rows", [[[40, 2], [3, 90]], [[9, 0, 0], [0, 9, 1], [1, 0, 9]], [[1, 0], [0, 900]]]
)
def test_upper_bound_is_at_least_the_exact_pvalue(rows):
    table = np.array(rows, float)
    bound = math.exp(permutation.compute_log_pvalue_bound(table))
    assert bound >= permutation.compute_permutation_pvalue(table, 1, [0])
