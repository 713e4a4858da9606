"""The enumeration, sampling and Gaussian estimators against brute force."""

import math
import pickle

import numpy as np
import pytest

from fastscan import (
    Background,
    FastscanWarning,
    InputError,
    LimitError,
    Motif,
    score,
    score_distribution,
)
from fastscan.kernels.score_histograms import WeightedDraws, compute_weighted_tail
from fastscan.models.factors import SCORE_SCALE, FactorSum
from fastscan.models.trellis import count_trellis_edges
from fastscan.significance import MAX_SAMPLES, proposal_models
from fastscan.significance.enumeration import EnumeratedDistribution
from fastscan.significance.factor_projection import fit_position_chain, project_factors
from fastscan.significance.pairwise_moments import compute_pairwise_moments
from tests.support import reference_pvalues as reference
from tests.support.reference_models import FAMILIES, make_random_model
from tests.support.reference_pvalues import make_test_background

SAMPLERS = ("naive", "compound", "importance")
KINDS = (*FAMILIES, "weights", "weights-mixture")


def make_test_motif(kind, width, seed=0):
    if kind == "weights":
        return Motif.from_weights(
            np.random.default_rng(seed).normal(0, 30, (width - 1, 16)), layout="rows"
        )
    if kind == "weights-mixture":
        return make_test_motif("tree-mixture", width, seed).as_weights(make_test_background(2))
    if kind == "pssm":  # As sharp as a real one. Weak ones have a test of their own.
        return Motif.from_counts(np.random.default_rng(seed).dirichlet([0.5] * 4, width) * 100)
    if kind == "pssm-mixture":
        components = [make_test_motif("pssm", width, seed + index) for index in range(3)]
        return Motif.from_mixture(components, [0.2, 0.3, 0.5])
    return make_random_model(kind, width, seed)[0]


def compute_brute_force_tail(motif, background):
    kmers = reference.enumerate_kmers(motif.width)
    return reference.compute_tail_table(
        score(motif, background, kmers), 2 ** background.log2_prob(kmers)
    )


def compute_relative_errors(motif, background, method, pvalues, seed_count):
    """Return, by seed and p-value, the error against enumeration and the reported error."""
    reference_distribution = EnumeratedDistribution(motif, background)
    scores = [
        threshold
        for threshold in map(reference_distribution.threshold, pvalues)
        if threshold < math.inf
    ]
    distributions = [
        score_distribution(motif, background, method, 40_822, seed) for seed in range(seed_count)
    ]
    expected = reference_distribution.pvalue(scores)
    errors = [distribution.pvalue(scores) / expected - 1 for distribution in distributions]
    return np.array(errors), np.array(
        [distribution.stderr(scores) / expected for distribution in distributions]
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("width", "order"), [(2, 3), (4, 0), (5, 5), (7, 1), (9, 3), (9, 5)])
def test_enumeration_matches_brute_force_at_every_score(kind, width, order):
    motif = make_test_motif(kind, width)
    background = make_test_background(order)
    scores, pvalues = compute_brute_force_tail(motif, background)
    distribution = EnumeratedDistribution(motif, background)
    ratios = distribution.pvalue(scores) / pvalues
    assert 1 - 1e-9 < ratios.min() <= ratios.max() < 1.005
    assert ratios[0] == pytest.approx(1)
    assert len(distribution.get_tail().scores) < 6000
    for pvalue in (1e-5, 1e-3, 0.3, 1):
        assert np.array_equal(
            scores >= distribution.threshold(pvalue), distribution.pvalue(scores) <= pvalue
        )


def test_enumeration_gives_tied_kmers_one_pvalue():
    component = Motif.from_counts(np.eye(4)[[2, 0, 3, 3, 0, 1, 0, 2]] * 96 + 1)
    motif = Motif.from_mixture([component, component], [0.5, 0.5])
    uniform = Background.uniform()
    distribution = score_distribution(motif, uniform, "exact")
    scores = score(motif, uniform, ["GATTACAG", "GATTACAT", "CATTACAG"])
    assert distribution.pvalue(scores) * 4**8 == pytest.approx([1, 25, 25])


def test_exact_covers_mixtures_to_width_12_and_rejects_wider():
    for method in ("exact", "auto"):
        assert (
            score_distribution(
                make_test_motif("tree-mixture", 12), make_test_background(3), method
            ).method
            == "exact"
        )
    with pytest.raises(LimitError, match="up to width 12"):
        score_distribution(make_test_motif("pssm-mixture", 13), make_test_background(3), "exact")
    assert (
        score_distribution(make_test_motif("pssm-mixture", 13), make_test_background(3)).method
        == "importance"
    )


def test_weighted_tail_matches_reference():
    generator = np.random.default_rng(0)
    scores = generator.integers(-300, 300, 2000)
    proposal_indices = np.repeat(np.arange(3, dtype=np.uint16), [1000, 700, 300])
    weights = generator.lognormal(size=2000) * 2.0 ** (-scores / 40)
    keys = np.sort((-scores << 32) + np.arange(2000))
    for scale in (1, 1e-250):  # The squares of the second would underflow.
        draws = WeightedDraws(
            keys, weights * scale, proposal_indices, 1 / np.bincount(proposal_indices)
        )
        entry_scores, entry_pvalues, errors = (
            np.empty(2000, np.int32),
            np.empty(2000),
            np.empty(2000),
        )
        count = compute_weighted_tail(draws, np.zeros(3), entry_scores, entry_pvalues, errors)
        assert entry_scores[0] == scores.max()
        for entry in range(count):
            first, error = reference.compute_tail_estimate(
                scores, weights, proposal_indices, entry_scores[entry]
            )
            lowest = entry_scores[entry + 1] + 1 if entry + 1 < count else scores.min()
            last, _ = reference.compute_tail_estimate(scores, weights, proposal_indices, lowest)
            assert errors[entry] == pytest.approx(error / first)
            assert entry_pvalues[entry] / scale == pytest.approx((first + last) / 2)
            assert last - first <= error / 2 + 1e-9


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("method", "pvalues", "max_error"),
    [("importance", (0.1, 1e-3, 1e-5, 1e-7), 0.05), ("compound", (1e-3, 1e-5), 0.1)],
)
def test_sampling_is_accurate(kind, method, pvalues, max_error):
    errors, reported_errors = compute_relative_errors(
        make_test_motif(kind, 12), make_test_background(3), method, pvalues, seed_count=8
    )
    assert np.sqrt(np.mean(errors**2, axis=0)).max() < max_error
    assert np.all(abs(errors) < 4.5 * reported_errors)


@pytest.mark.parametrize("kind", ["tree", "tree-mixture"])
@pytest.mark.parametrize("is_weights", [False, True])
@pytest.mark.parametrize(("order", "max_error"), [(1, 0.05), (0, 0.3)])
def test_simplified_proposals_are_unbiased(monkeypatch, kind, is_weights, order, max_error):
    """The edge limit fits only `order`, so weights that include a background drop factors."""
    motif = make_test_motif(kind, 12, seed=4)
    edges = max(count_trellis_edges(component.scopes, 12, order) for component in motif.components)
    monkeypatch.setattr(proposal_models, "_MAX_EDGES", edges * len(motif.components))
    motif = motif.as_weights(make_test_background(5)) if is_weights else motif
    models = proposal_models.make_proposal_models(motif, make_test_background(5), allow_large=True)
    assert all(proposal_model.residual for proposal_model in models)
    assert any(proposal_model.residual.motif_terms for proposal_model in models) == is_weights
    errors, reported_errors = compute_relative_errors(
        motif, make_test_background(5), "importance", (1e-2, 1e-4, 1e-6), seed_count=10
    )
    assert np.sqrt(np.mean(errors**2, axis=0)).max() < max_error
    assert np.all(abs(errors.mean(axis=0)) < 4 * np.sqrt(np.mean(reported_errors**2, axis=0) / 10))


@pytest.mark.parametrize("is_first_order", [False, True])
def test_factor_projection_equals_weighted_least_squares(is_first_order):
    kmers, generator = reference.enumerate_kmers(5), np.random.default_rng(0)
    sampled_kmers = np.repeat(
        kmers, generator.poisson(np.where(kmers[:, 1] == kmers[:, 2], 900, 100)), axis=0
    )
    position_chain = fit_position_chain(sampled_kmers, is_first_order)
    probabilities = position_chain.marginals[0, kmers[:, 0]]
    for position in range(1, 5):
        transitions = (
            position_chain.transitions[position]
            if is_first_order
            else np.tile(position_chain.marginals[position], (4, 1))
        )
        probabilities = probabilities * transitions[kmers[:, position - 1], kmers[:, position]]
    factors = FactorSum(((0, 1, 2, 3), (2, 3, 4), (1,)), generator.normal(3, 1, 256 + 64 + 4))
    scopes = tuple(
        (position - 1, position) if is_first_order and position else (position,)
        for position in range(5)
    )
    terms = project_factors(factors, position_chain)
    design = np.column_stack([FactorSum(scopes, unit)(kmers) for unit in np.eye(len(terms))])
    roots = np.sqrt(probabilities)
    best = np.linalg.lstsq(design * roots[:, None], factors(kmers) * roots, rcond=None)[0]
    assert design @ terms == pytest.approx(design @ best, abs=1e-3)


@pytest.mark.parametrize("kind", ["pssm", "pssm-mixture"])
def test_compound_reports_errors_above_ten_percent_on_weak_models(kind):
    """Its last proposal is the model, whose draws rarely reach the tail, unlike `importance`'s."""
    motif = make_random_model(kind, 12, seed=0)[0]
    errors, reported_errors = compute_relative_errors(
        motif, make_test_background(3), "compound", [1e-5], seed_count=100
    )
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(reported_errors.mean(), rel=0.2)
    assert 0.1 < reported_errors.mean() < 0.2
    errors, _ = compute_relative_errors(
        motif, make_test_background(3), "importance", [1e-5], seed_count=8
    )
    assert np.sqrt(np.mean(errors**2)) < 0.05


def test_importance_is_accurate_for_weak_component_beside_sharp_one():
    weak = Motif.from_counts(np.random.default_rng(0).integers(90, 110, (12, 4)))
    sharp = Motif.from_counts(np.eye(4)[[0, 3, 2, 2, 1, 0, 3, 3, 0, 2, 0, 1]] * 1e4)
    motif = Motif.from_mixture([weak, sharp], [0.999, 0.001])
    errors, _ = compute_relative_errors(
        motif, make_test_background(3), "importance", np.logspace(-2, -7, 6), seed_count=8
    )
    assert np.sqrt(np.mean(errors**2, axis=0)).max() < 0.05


@pytest.mark.parametrize("method", SAMPLERS)
def test_two_standard_errors_cover_the_exact_pvalue(method):
    pvalues = (0.1, 1e-2, 2e-3) if method == "naive" else (1e-2, 1e-4, 1e-6)
    errors, reported_errors = compute_relative_errors(
        make_test_motif("pssm-mixture", 11), make_test_background(3), method, pvalues, 100
    )
    assert 0.91 < np.mean(abs(errors) <= 2 * reported_errors) < 0.985


@pytest.mark.parametrize("kind", ["pssm", "markov", "tree", "groups"])
def test_importance_agrees_with_dynamic_program_in_far_tail(kind):
    motif = make_test_motif(kind, 22)
    background = make_test_background(1)
    exact = score_distribution(motif, background, "exact")
    scores = [exact.threshold(pvalue) for pvalue in (1e-3, 1e-7, 1e-12)]
    distribution = score_distribution(motif, background, "importance", 400_000)
    assert distribution.pvalue(scores) == pytest.approx(exact.pvalue(scores), rel=0.03, abs=0)


@pytest.mark.parametrize("frequencies", [[1, 1, 1, 1], [4, 1, 1, 4]])
def test_width_250_gives_the_binomial_tail(frequencies):
    motif = Motif.from_weights([[0, 1, 0, 0]] * 250)
    background = Background(frequencies)
    probability = background.frequencies(1)[1]
    terms = [
        math.comb(250, k) * probability**k * (1 - probability) ** (250 - k) for k in range(251)
    ]
    scores = [70, 80, 150, 249, 250]
    distribution = score_distribution(motif, background, "importance", 200_000)
    expected = np.array([sum(terms[count:]) for count in scores])
    assert np.all(abs(distribution.pvalue(scores) - expected) < 4 * distribution.stderr(scores))
    assert np.all(distribution.stderr(scores) < 0.15 * expected)


@pytest.mark.parametrize("method", [*SAMPLERS, "gaussian"])
@pytest.mark.parametrize("kind", ["pssm", "tree-mixture", "weights"])
@pytest.mark.parametrize(("width", "samples"), [(2, 1), (3, 20), (8, 7), (8, 20_000)])
def test_pvalues_increase_from_best_kmer_to_one(method, kind, width, samples):
    motif = make_test_motif(kind, width)
    background = make_test_background(2)
    scores, pvalues = compute_brute_force_tail(motif, background)
    distribution = score_distribution(motif, background, method, samples)
    actual = distribution.pvalue([math.inf, *scores, -math.inf])
    assert actual[0] >= pvalues[0] * (1 - 1e-9)
    assert np.all(np.diff(actual) >= 0)
    assert actual[-1] == 1
    assert np.all(np.diff(distribution.get_tail().scores.astype(int)) < 0)


@pytest.mark.parametrize("method", [*SAMPLERS, "gaussian"])
def test_a_flat_motif_has_one_pvalue(method):
    distribution = score_distribution(
        Motif.from_counts(np.ones((6, 4))), Background.uniform(), method, 50
    )
    assert distribution.pvalue(0) == 1
    assert distribution.threshold(0.5) == math.inf


def test_pvalue_above_top_draw_is_flagged_upper_bound():
    motif = make_test_motif("pssm", 9)
    background = make_test_background(1)
    scores, pvalues = compute_brute_force_tail(motif, background)
    is_covered = []
    for seed in range(100):
        distribution = score_distribution(motif, background, "naive", 1000, seed)
        first = np.flatnonzero(scores > distribution.get_tail().scores[0] / SCORE_SCALE)[-1:]
        assert distribution.is_bound(scores[first]).all()
        is_covered += list(distribution.pvalue(scores[first]) >= pvalues[first])
    assert np.mean(is_covered) > 0.88
    assert distribution.pvalue(1000) == pytest.approx(3 / 1000)
    assert not distribution.is_bound(distribution.threshold(0.05))
    assert distribution.resolution == pytest.approx(9 / 1000, rel=0.15)


def test_resolution_is_zero_when_best_kmer_is_sampled_precisely():
    distribution = score_distribution(make_test_motif("pssm-mixture", 13), make_test_background(3))
    assert distribution.resolution == 0
    assert distribution.threshold(1e-30) == math.inf


def test_auto_is_exact_for_a_wide_motif_under_order_5():
    assert (
        score_distribution(make_test_motif("pssm", 50), make_test_background(5)).method == "exact"
    )


def test_auto_reaches_its_error_bound_or_warns():
    motif = make_test_motif("tree-mixture", 20)
    distribution = score_distribution(motif, make_test_background(3))
    scores = [distribution.threshold(pvalue) for pvalue in np.logspace(-1, -11, 30)]
    assert np.all(distribution.stderr(scores) < 0.026 * distribution.pvalue(scores))
    with pytest.warns(FastscanWarning, match="standard errors of up to"):
        score_distribution(motif, make_test_background(3), samples=500)


def test_results_depend_only_on_seed_and_pickle_is_small():
    def estimate_distribution(seed):
        return score_distribution(
            make_test_motif("tree-mixture", 16), make_test_background(2), seed=seed
        )

    first, other, again = (
        estimate_distribution(1),
        estimate_distribution(2),
        estimate_distribution(1),
    )
    assert pickle.dumps(first) == pickle.dumps(again) != pickle.dumps(other)
    assert len(pickle.dumps(first)) < 80_000
    assert pickle.loads(pickle.dumps(first)).pvalue(5.0) == first.pvalue(5.0)


def compute_moments(motif, background):
    scores, pvalues = compute_brute_force_tail(motif, background)
    probabilities = np.diff(pvalues, prepend=0)
    return probabilities @ scores, math.sqrt(probabilities @ (scores - probabilities @ scores) ** 2)


@pytest.mark.parametrize("kind", ["pssm", "markov", "tree", "groups", "weights"])
@pytest.mark.parametrize("order", [0, 3])
def test_gaussian_moments_are_exact_by_trellis_and_pairwise(kind, order):
    motif = make_test_motif(kind, 8)
    background = make_test_background(order)
    mean, sd = compute_moments(motif, background)
    distribution = score_distribution(motif, background, "gaussian")
    assert (distribution.mean, distribution.sd) == pytest.approx((mean, sd), abs=1e-6)
    pairwise_moments = compute_pairwise_moments(motif, background)
    assert (
        pairwise_moments[0] / SCORE_SCALE,
        pairwise_moments[1] ** 0.5 / SCORE_SCALE,
    ) == pytest.approx((mean, sd), abs=1e-4)
    z_scores = np.array([-3, -1, 0, 1, 3])
    expected = [math.erfc(z / math.sqrt(2)) / 2 for z in z_scores]
    assert distribution.pvalue(mean + sd * z_scores) == pytest.approx(expected, rel=1e-3)


def test_gaussian_moments_of_a_mixture_are_sampled():
    motif = make_test_motif("tree-mixture", 8)
    background = make_test_background(3)
    distribution = score_distribution(motif, background, "gaussian")
    assert (distribution.mean, distribution.sd) == pytest.approx(
        compute_moments(motif, background), abs=0.05
    )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"method": "best"}, InputError, "expected one of"),
        ({"motif": [make_test_motif("pssm", 5)]}, InputError, "one Motif, found a list"),
        ({"background": "uniform"}, InputError, "one Background, found a str"),
        ({"samples": 0}, InputError, "1 or more"),
        ({"samples": 1e4}, InputError, "integer"),
        ({"seed": -1}, InputError, "seed"),
        ({"samples": MAX_SAMPLES + 1}, LimitError, "20,000,000"),
    ],
)
def test_invalid_arguments_raise(arguments, error, message):
    with pytest.raises(error, match=message):
        score_distribution(
            **{"motif": make_test_motif("pssm", 5), "background": make_test_background(0)}
            | arguments
        )
