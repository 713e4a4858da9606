import numpy as np
import pytest

import fastscan
from fastscan import Motif
from fastscan.models.kmers import decode_kmers
from tests.support.learning_samples import get_dependent_scopes, make_consensus_motif, make_tree


@pytest.mark.parametrize("seed", range(3))
def test_planted_components_are_recovered(seed):
    consensuses = ["GATTACAGCA", "CCTTGGAGTT", "GAGGACTTTG"]
    mixture_weights = [0.5, 0.3, 0.2]
    true_model = Motif.from_mixture(list(map(make_consensus_motif, consensuses)), mixture_weights)
    model = fastscan.learn(true_model.sample(1000, seed), "pssm-mixture")
    best_kmers = [component.values.reshape(-1, 4).argmax(axis=1) for component in model.components]
    assert decode_kmers(np.array(best_kmers)) == consensuses
    assert model.mixture_weights == pytest.approx(mixture_weights, abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_trees_that_differ_only_in_edges_are_separated(seed):
    trees = [
        make_tree({1: 0, 2: 1, 4: 2, 5: 4, 6: 5, 7: 6}),
        make_tree({7: 0, 8: 7, 2: 8, 9: 2, 11: 9, 5: 11}),
    ]
    true_model = Motif.from_mixture(trees, [0.6, 0.4])
    model = fastscan.learn(true_model.sample(1000, seed), "tree-mixture")
    expected_edges = list(map(get_dependent_scopes, true_model.components))
    assert list(map(get_dependent_scopes, model.components)) == expected_edges
