"""Score distributions under the chain of a GC bin, against enumeration and a separate program."""

import pickle

import numpy as np
import pytest

from fastscan import Background, InputError, Motif, score_distribution
from fastscan.significance.tail_collection import TailCollection
from tests.support import reference_scan
from tests.support.generators import make_motif
from tests.support.reference_gc_bins import make_binned_background
from tests.support.reference_models import FAMILIES, make_random_model
from tests.support.reference_pvalues import compute_tail_table


def make_bin_distributions(motif, background):
    return TailCollection([motif], background, "auto", None, 0, 1).distributions[0]


def compute_reference_tails(motif, background):
    """Return the distinct scores in descending order, and their p-values in each bin."""
    kmers = reference_scan.enumerate_kmers(motif.width)
    scores = reference_scan.score_kmers(motif, background, kmers)
    tails = [
        compute_tail_table(scores, 2 ** reference_scan.compute_log_background(chain, kmers))
        for chain in background.gc_chains
    ]
    return tails[0][0], [pvalues for _, pvalues in tails]


def assert_matches_enumeration(motif, background, tolerance):
    scores, expected_tails = compute_reference_tails(motif, background)
    distributions = make_bin_distributions(motif, background)
    for distribution, expected in zip(distributions, expected_tails, strict=True):
        pvalues = distribution.pvalue(scores)
        np.testing.assert_allclose(pvalues, expected, rtol=tolerance, equal_nan=False)
        assert pvalues[:3] == pytest.approx(expected[:3], rel=1e-5, abs=0)
        assert pvalues[-1] == 1
        assert (np.diff(pvalues) >= 0).all()


@pytest.mark.parametrize(
    ("family", "width", "order", "bin_count"),
    [
        ("pssm", 1, 2, 2),
        ("pssm", 4, 0, 16),
        ("pssm", 9, 3, 8),
        ("markov", 9, 1, 3),
        ("tree", 8, 2, 9),
        ("groups", 8, 1, 2),
    ],
)
def test_exact_pvalues_match_enumeration_in_every_bin(family, width, order, bin_count):
    motif, _ = make_random_model(family, width, 1)
    assert_matches_enumeration(motif, make_binned_background(order, bin_count), 0.02)


@pytest.mark.parametrize("informative_count", [0, 3, 9])
def test_large_ties_are_exact(informative_count):
    weights = np.zeros((9, 4))
    weights[:informative_count] = [2, 1, 0, 0]
    assert_matches_enumeration(Motif.from_weights(weights), make_binned_background(1, 2), 0.005)


def test_ties_beyond_the_longest_list_are_exact():
    weights = np.zeros((16, 4))
    weights[:4] = [1, 0, 0, 0]
    background = make_binned_background(0, 2)
    distribution = score_distribution(Motif.from_weights(weights), background, gc=1)
    a_frequency = background.gc_chains[1].frequencies(1)[0]
    expected = [a_frequency**4, 1 - (1 - a_frequency) ** 4, 1]
    assert distribution.pvalue([4, 1, 0]) == pytest.approx(expected)
    assert distribution.threshold(0.01) == 4


@pytest.mark.parametrize("width", [14, 24, 110])
def test_wide_motif_matches_the_single_chain_program(width):
    motif = make_motif(np.random.default_rng(width), "pssm", width)
    background = make_binned_background(1, 2)
    for gc in (0, 1):
        expected = score_distribution(motif.as_weights(background), background.get_gc_chain(gc))
        scores = [expected.threshold(pvalue) for pvalue in np.geomspace(1e-6, 0.9, 30)]
        pvalues = score_distribution(motif, background, gc=gc).pvalue(scores)
        assert pvalues == pytest.approx(expected.pvalue(scores), rel=0.025)


def test_pvalues_are_independent_of_earlier_queries_and_of_pickling():
    motif = make_motif(np.random.default_rng(0), "pssm", 13)
    background = make_binned_background(2, 4)
    distributions = make_bin_distributions(motif, background)
    first_tail = distributions[2].get_tail(pvalue=1e-5)
    distributions[0].get_tail(pvalue=0.1)
    full_tail = pickle.loads(pickle.dumps(distributions))[2].get_tail(pvalue=1)
    expected = score_distribution(motif, background, gc=0.55).get_tail(pvalue=1)
    for first, full, expected_array in zip(first_tail, full_tail, expected, strict=True):
        assert np.array_equal(full, expected_array)
        assert np.array_equal(first, full[: len(first)])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("method", ["exact", "importance", "compound", "naive"])
def test_every_estimator_uses_the_chain_of_the_bin(family, method):
    motif, _ = make_random_model(family, 7, 2)
    background = make_binned_background(2, 2)
    scores, expected_tails = compute_reference_tails(motif, background)
    for gc, expected in zip((0.2, 0.8), expected_tails, strict=True):
        indices = expected.searchsorted([0.02, 0.1, 0.4])
        distribution = score_distribution(motif, background, method, 40_000, gc=gc)
        queries = scores[indices] - 1e-4  # The reference rounds a mixture's scores differently.
        errors = abs(distribution.pvalue(queries) - expected[indices])
        assert (errors <= 0.02 * expected[indices] + 4 * distribution.stderr(queries)).all()


def test_gaussian_has_the_moments_of_the_bin():
    motif, _ = make_random_model("tree", 7, 3)
    background = make_binned_background(2, 2)
    scores, (_, pvalues) = compute_reference_tails(motif, background)
    probabilities = np.diff(pvalues, prepend=0)
    mean = scores @ probabilities
    distribution = score_distribution(motif, background, "gaussian", gc=0.9)
    assert distribution.mean == pytest.approx(mean)
    assert distribution.sd == pytest.approx(np.sqrt((scores - mean) ** 2 @ probabilities))


def test_pooled_chain_is_the_default_and_gc_is_validated():
    motif, _ = make_random_model("pssm", 6, 0)
    background = make_binned_background()
    expected = score_distribution(motif, background.pooled).pvalue(1)
    assert score_distribution(motif, background).pvalue(1) == expected
    assert score_distribution(motif, background.pooled, gc=0.9).pvalue(1) == expected
    with pytest.raises(InputError, match="gc is 60"):
        score_distribution(motif, Background.uniform(), gc=60)


def test_extreme_gc_bin_matches_its_chain_alone():
    chains = [Background(np.array([1 - gc, gc, gc, 1 - gc])) for gc in (0.04, 0.5)]
    background = Background.from_gc_bins(chains[1], chains, [0.2])
    motif = make_motif(np.random.default_rng(0), "pssm", 15)
    expected = score_distribution(motif.as_weights(background), chains[0])
    scores = [expected.threshold(pvalue) for pvalue in (1e-6, 1e-5, 1e-4)]
    pvalues = score_distribution(motif, background, gc=0).pvalue(scores)
    assert pvalues == pytest.approx(expected.pvalue(scores), rel=0.025)


def test_steep_tail_of_a_wide_motif_matches_its_chain_alone():
    chains = [Background(np.array([1 - gc, gc, gc, 1 - gc])) for gc in (0.02, 0.1)]
    background = Background.from_gc_bins(chains[1], chains, [0.05])
    motif = make_motif(np.random.default_rng(2), "pssm", 31)
    distribution = score_distribution(motif, background, gc=0)
    scores = [distribution.threshold(pvalue) for pvalue in np.geomspace(1e-30, 1e-4, 27)]
    expected = score_distribution(motif.as_weights(background), chains[0]).pvalue(scores)
    assert distribution.pvalue(scores) == pytest.approx(expected, rel=0.025, abs=0)
