import math

import numpy as np
import pytest
from scipy import stats

import fastscan
from fastscan import InputError, LimitError
from fastscan.learning import read_sites
from fastscan.learning.dependency_tests.pairwise import apply_holm_correction
from tests.support.learning_samples import (
    WORKED_EXAMPLES,
    make_sites_from_table,
)


@pytest.mark.parametrize("example", WORKED_EXAMPLES)
def test_statistics_equal_the_worked_example(example):
    result = fastscan.dependencies(make_sites_from_table(example.table))
    tolerance = {"rel": 1e-8, "abs": 1e-8}
    assert 2 ** result.log2_bayes_factor.item() == pytest.approx(example.bayes_factor, **tolerance)
    for column in ("mutual_information", "chi2", "raw_g", "pvalue"):
        assert result[column].item() == pytest.approx(getattr(example, column), **tolerance)
    assert result.g.item() == pytest.approx(example.raw_g / example.williams_divisor, rel=1e-8)


def test_constant_columns_give_no_evidence():
    result = fastscan.dependencies(["AC"] * 20, test="bayes")
    assert result.log2_bayes_factor.item() == 0
    assert result.pvalue.item() == 1
    assert result.pairs == []


def test_asymptotic_tests_agree_with_scipy():
    table = np.random.default_rng(0).integers(1, 30, (4, 4)) * [1, 1, 1, 0]
    result = fastscan.dependencies(make_sites_from_table(table))
    pearson_test = stats.chi2_contingency(table[:, :3])
    g_test = stats.chi2_contingency(table[:, :3], lambda_="log-likelihood")
    assert result.chi2.item() == pytest.approx(pearson_test.statistic, rel=1e-9)
    assert result.chi2_pvalue.item() == pytest.approx(pearson_test.pvalue, rel=1e-9)
    assert result.raw_g.item() == pytest.approx(g_test.statistic, rel=1e-9)
    assert result.g_pvalue.item() == pytest.approx(stats.chi2.sf(result.g.item(), 6), rel=1e-9)


def test_holm_correction_scales_by_rank_and_is_monotonic():
    adjusted = apply_holm_correction(np.array([0.04, 0.01, 0.03, 0.005, 0.9]))
    assert adjusted == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


def test_planted_pairs_are_detected_with_any_thread_count(examples):
    serial = fastscan.dependencies(examples / "sites.txt", threads=1)
    parallel = fastscan.dependencies(examples / "sites.txt", threads=3)
    assert serial.pairs == [(0, 1), (5, 8), (11, 14)]
    assert serial.to_pandas().equals(parallel.to_pandas())
    assert np.array_equal(serial["dependent"], serial.pvalue <= 0.05)


def test_permutation_test_is_calibrated_where_the_bayes_factor_is_not():
    site_sets = np.random.default_rng(0).choice(4, (150, 50, 5), p=[0.85, 0.05, 0.05, 0.05])
    results = [fastscan.dependencies(kmers, threads=1) for kmers in site_sets]
    assert np.mean([result.dependent.any() for result in results]) <= 0.07
    assert np.mean([result.log2_bayes_factor.min() < math.log2(0.1) for result in results]) > 0.3


def test_real_sites_with_permuted_columns_are_independent(data_directory):
    generator = np.random.default_rng(0)
    paths = sorted((data_directory / "sites" / "jaspar-classic").glob("MA00[4-9]*"))
    site_sets = [generator.permuted(read_sites(path).kmers, axis=0) for path in paths]
    assert len(paths) > 30
    assert sum(fastscan.dependencies(kmers).dependent.any() for kmers in site_sets) <= 4


def test_integer_weights_are_equivalent_to_copies():
    sites = ["AC", "GT", "AT"]
    weights = [7, 5, 1]
    expected = fastscan.dependencies(np.repeat(sites, weights))
    assert fastscan.dependencies(sites, weights=weights).to_pandas().equals(expected.to_pandas())


@pytest.mark.parametrize(
    ("options", "error_type", "message"),
    [
        ({"test": "fisher"}, InputError, "expected one of permutation"),
        ({"alpha": 1}, InputError, "alpha"),
        ({"prior": math.nan}, InputError, "prior"),
        ({"seed": -1}, InputError, "seed"),
        ({"weights": [0.5, 1]}, InputError, "expected integers"),
        ({"permutations": 10}, InputError, "permutations is 10, expected 60 or more"),
        ({"alpha": 1e-12}, LimitError, "the limit is"),
    ],
)
def test_invalid_options_raise(options, error_type, message):
    with pytest.raises(error_type, match=message):
        fastscan.dependencies(["ACG", "ACT"], **options)
