import numpy as np

import fastscan
from fastscan import Background
from fastscan.learning import read_sites
from fastscan.learning.families.markov import fit_markov
from tests.support.learning_samples import estimate_kl_divergence, make_tree


def test_order_is_recovered():
    true_model = make_tree({position: position - 2 for position in range(2, 8)}, width=8)
    sites = true_model.sample(1000)
    model = fastscan.learn(sites, "markov")
    first_order_model = fastscan.learn(sites, "markov", order=1)
    assert max(map(len, model.components[0].scopes)) == 3
    assert estimate_kl_divergence(true_model, model) < 0.3
    assert estimate_kl_divergence(true_model, first_order_model) > 0.3


def test_uninformative_positions_follow_the_background():
    background = Background(np.random.default_rng(0).random(64) + 0.2)
    sites = read_sites(background.sample(200, 8, seed=1))
    test_kmers = background.sample(5000, 8, seed=2)

    def compute_mean_score(prior_background):
        model = fit_markov(sites, order=2, pseudocount=1, background=prior_background)
        return fastscan.score(model, background, test_kmers).mean()

    assert compute_mean_score(background) > -0.15
    assert compute_mean_score(Background.uniform()) < -0.15
