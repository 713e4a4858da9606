import pytest

import fastscan
from tests.support.learning_samples import (
    TREE,
    TREE_EDGES,
    estimate_kl_divergence,
    get_dependent_scopes,
)


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_planted_edges_are_recovered(seed):
    model = fastscan.learn(TREE.sample(1000, seed), "tree")
    assert get_dependent_scopes(model.components[0]) == TREE_EDGES
    assert estimate_kl_divergence(TREE, model) < 0.08
