import numpy as np
import pytest

import fastscan
from fastscan.learning import cross_validate
from fastscan.learning.fitting import FAMILIES
from tests.support.learning_samples import (
    TREE,
    estimate_kl_divergence,
    make_consensus_motif,
    make_tree,
)


def test_integer_weights_are_split_among_folds_like_copies():
    sites = make_tree({2: 0}, width=3).sample(5000)
    kmers, counts = np.unique(sites, axis=0, return_counts=True)
    result = cross_validate(kmers, weights=counts).chosen
    expected = cross_validate(np.repeat(kmers, counts, axis=0)).chosen
    assert result.kind == expected.kind == "tree"
    assert result.held_out == pytest.approx(expected.held_out, rel=0.02)
    assert result.gain == pytest.approx(expected.gain, rel=0.02)
    assert result.stderr == pytest.approx(expected.stderr, rel=0.02)
    assert fastscan.learn(["AAC", "CCC", "GGC", "TTC"], weights=[500] * 4).kind != "pssm"
    assert fastscan.learn(["AA", "CC"], weights=[2, 1], folds=10).kind == "pssm"


def test_no_family_gains_on_identical_sites():
    """A gain could come only from applying less of the pseudocount than the PSSM does."""
    for result in cross_validate(["GATTAC"] * 40).candidate_results:
        assert result.gain == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("site_count", [2, 30, 1000])
def test_auto_selects_the_pssm_for_independent_positions(site_count):
    assert fastscan.learn(make_consensus_motif("GATTACAGCA").sample(site_count)).kind == "pssm"


def test_reported_gain_agrees_with_independent_sites():
    sites = TREE.sample(1000)
    comparison = cross_validate(sites)
    model = comparison.model
    assert {result.kind for result in comparison.candidate_results} == set(FAMILIES)
    assert model.kind == comparison.chosen.kind == "tree"

    pssm = fastscan.learn(sites, "pssm")
    expected_gain = estimate_kl_divergence(TREE, pssm) - estimate_kl_divergence(TREE, model)
    assert abs(comparison.chosen.gain - expected_gain) < 3 * comparison.chosen.stderr
    site_gains = model.log2_prob(sites) - pssm.log2_prob(sites)
    assert comparison.chosen.stderr == pytest.approx(site_gains.std() / 1000**0.5, rel=0.1)


def test_results_depend_on_the_seed_but_not_on_the_thread_count():
    sites = TREE.sample(300)
    serial = cross_validate(sites, "tree-mixture", threads=1, seed=0)
    parallel = cross_validate(sites, "tree-mixture", threads=3, seed=0)
    reseeded = cross_validate(sites, "tree-mixture", threads=1, seed=1)
    assert serial.candidate_results == parallel.candidate_results
    assert serial.candidate_results != reseeded.candidate_results
    model = fastscan.learn(sites, "tree-mixture")
    assert np.array_equal(serial.model.log2_prob(sites), model.log2_prob(sites))
