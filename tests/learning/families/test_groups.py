import numpy as np
import pytest

import fastscan
from tests.support.learning_samples import (
    TREE,
    estimate_kl_divergence,
    get_dependent_scopes,
    make_tree,
)


@pytest.mark.parametrize("seed", range(3))
def test_planted_groups_are_recovered(seed):
    true_model = make_tree({6: 0, 11: 6, 2: 1, 8: 4})
    model = fastscan.learn(true_model.sample(1000, seed), "groups")
    assert get_dependent_scopes(model.components[0]) == {(0, 6, 11), (1, 2), (4, 8)}
    assert estimate_kl_divergence(true_model, model) < 0.12


def test_groups_respect_the_factor_size_limit():
    sites = np.repeat(np.random.default_rng(0).integers(0, 4, (2000, 1)), 9, axis=1)
    [component] = fastscan.learn(sites, "groups").components
    assert max(map(len, component.scopes)) == 6


def test_specified_groups_are_used_and_their_extremes_sum_to_the_score_range():
    model = fastscan.learn(TREE.sample(300), "groups", groups=iter([[9, 0], (3, 7, 8)]))
    [component] = model.components
    assert get_dependent_scopes(component) == {(0, 9), (3, 7, 8)}
    expected_range = np.sum([(table.min(), table.max()) for _, table in component], axis=0)
    assert model.score_range == pytest.approx(expected_range)
