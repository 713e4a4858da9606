import numpy as np
import pytest

import fastscan
from fastscan.models.kmers import enumerate_kmers
from tests.support import reference_learning
from tests.support.learning_samples import TREE, TREE_EDGES, make_sites_from_table


def test_combinations_of_a_worked_table():
    table = [[40, 10, 0, 0], [0, 0, 0, 0], [10, 40, 0, 0], [0, 0, 0, 0]]
    result = fastscan.dependencies(make_sites_from_table(table))
    combinations = result.combinations
    assert (combinations.base_i + combinations.base_j).tolist() == ["AA", "GC", "AC", "GA"]
    assert combinations.frequency == pytest.approx([0.4, 0.4, 0.1, 0.1])
    assert combinations.ratio == pytest.approx([1.6, 1.6, 0.4, 0.4])
    # In a 2x2 table, each squared adjusted residual equals chi-square, which here is 36.
    assert combinations.z_score == pytest.approx([6, 6, -6, -6])
    assert result.over_represented.tolist() == ["AA,GC"]
    assert result.under_represented.tolist() == ["GA,AC"]


def test_independent_pair_has_no_combinations():
    result = fastscan.dependencies(make_sites_from_table([[5] * 4] * 4))
    assert len(result.combinations) == 0
    assert result.over_represented.tolist() == [""]


def test_only_the_edges_of_a_tree_are_dependent():
    result = fastscan.dependencies(TREE)
    assert set(result.pairs) == TREE_EDGES
    assert result.mutual_information[(result.i == 4) & (result.j == 5)] > 0.1


@pytest.mark.parametrize(
    "options",
    [{"kind": "markov", "order": 2}, {"kind": "tree-mixture", "components": 2}, {"kind": "pssm"}],
)
def test_model_pairs_equal_the_enumeration(options):
    sites = np.random.default_rng(0).choice(4, (200, 5), p=[0.5, 0.3, 0.1, 0.1])
    sites[:150, 4] = sites[:150, 0]
    sites[50:, 2] = sites[50:, 1]
    model = fastscan.learn(sites, **options)
    kmers = enumerate_kmers(5)
    tables = reference_learning.count_base_pairs(kmers, 2 ** model.log2_prob(kmers))
    result = fastscan.dependencies(model)
    tables = tables[result.i, result.j]
    independent = tables.sum(axis=1, keepdims=True) * tables.sum(axis=2, keepdims=True)
    expected_bits = (tables * np.log2(tables / independent)).sum(axis=(1, 2))
    assert result.mutual_information == pytest.approx(expected_bits, abs=1e-9)
    assert bool(result.pairs) == (model.kind != "pssm")
