import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastscan.learning import contingency_tables
from tests.support import reference_learning
from tests.support.learning_samples import WORKED_EXAMPLES

CELL_LISTS = st.lists(st.sampled_from([0, 0, 0, 1, 1, 2, 5]), min_size=16, max_size=16).filter(any)
PRIORS = st.sampled_from([Fraction(1), Fraction(1, 4), Fraction(5, 2)])


@given(CELL_LISTS, PRIORS)
def test_log_bayes_factor_equals_the_exact_reference(cells, prior):
    table = np.reshape(cells, (4, 4))
    actual = contingency_tables.compute_log_bayes_factor(table.astype(float), float(prior))
    expected = math.log(reference_learning.compute_bayes_factor(table, prior))
    assert actual == pytest.approx(expected, abs=1e-9)


def test_bayes_factor_converges_to_mutual_information_under_dependence():
    tables = np.multiply.outer([1.0, 10, 100, 1e4, 1e6], WORKED_EXAMPLES[0].table)
    total_bits = tables.sum(axis=(1, 2)) * contingency_tables.compute_mutual_information(tables)
    log2_bayes_factors = contingency_tables.compute_log_bayes_factor(tables) / math.log(2)
    relative_errors = abs(-log2_bayes_factors / total_bits - 1)
    assert relative_errors[0] > 0.5
    assert relative_errors[-1] < 1e-4
    assert np.all(np.diff(relative_errors) < 0)


@pytest.mark.parametrize("example", WORKED_EXAMPLES)
def test_williams_divisor_equals_the_worked_example(example):
    divisor = contingency_tables.compute_williams_divisor(np.array(example.table, float))
    assert divisor == pytest.approx(example.williams_divisor, rel=1e-8)
