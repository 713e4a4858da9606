"""Exact p-values against enumeration, and against fine bins for wider motifs."""

import pickle

import numpy as np
import pytest

from fastscan import Background, LimitError, Motif, read_motifs, score_distribution
from tests.support import generators, reference_scan

FAMILIES = [family for family in generators.FAMILIES if "mixture" not in family]


def compute_max_error(motif, background, max_pvalue=1.0):
    scores, expected = reference_scan.compute_tail(motif, background)
    actual = score_distribution(motif, background, "exact").pvalue(scores[expected <= max_pvalue])
    assert actual[0] == pytest.approx(expected[0], rel=1e-9)
    return abs(actual / expected[expected <= max_pvalue] - 1).max()


@pytest.mark.parametrize("order", [None, 0, 1, 3, 5])
@pytest.mark.parametrize("family", FAMILIES)
def test_within_two_percent_of_enumeration_at_every_score(family, order):
    rng = np.random.default_rng([FAMILIES.index(family), order or 0])
    background = generators.make_background(rng, order)
    for width in (1, 3, 6, 8):
        assert compute_max_error(generators.make_motif(rng, family, width), background) < 0.02


@pytest.mark.parametrize("nonuniformity", [0, 0.01, 3])
@pytest.mark.parametrize(
    "rows",
    [
        [[97, 1, 1, 1]] * 9,  # Nearly all ties.
        [[900, 1, 2, 3]] * 3 + [[25, 26, 24, 23]] * 6,  # One prefix carries the tail.
        [[25, 25, 25, 25]] * 4 + [[50, 21, 13, 8], [3, 41, 7, 29]] * 2 + [[5, 5, 5, 5]],
        [[25, 25, 25, 25]] * 4 + np.random.default_rng(0).integers(1, 60, (6, 4)).tolist(),
        np.exp(np.random.default_rng(1).integers(0, 100, (10, 4)) / 30),  # Scores on a lattice.
    ],
)
def test_ties_and_skewed_motifs(rows, nonuniformity):
    background = Background(1 + nonuniformity * np.random.default_rng(0).random(256))
    for motif in (Motif.from_counts(rows), Motif.from_weights(np.log(rows))):
        assert compute_max_error(motif, background) < 0.02


@pytest.mark.parametrize(("width", "order"), [(11, 3), (12, 0)])
def test_real_motifs_under_a_real_background(examples, width, order):
    background = Background.fit(examples / "genome.fa", order)
    motif = next(motif for motif in read_motifs(examples / "motifs.jaspar") if motif.width >= width)
    rows = np.exp2(motif.components[0].values.reshape(-1, 4)[: width - 1])
    assert compute_max_error(Motif.from_probabilities(rows), background, 1e-2) < 0.02


@pytest.mark.parametrize(("width", "order"), [(18, 2), (30, 1), (60, 0)])
def test_wide_motifs_against_fine_bins(width, order):
    rng = np.random.default_rng(width)
    background = generators.make_background(rng, order)
    motif = Motif.from_counts(rng.gamma(0.7, 30, (width, 4)))
    scores, expected = reference_scan.compute_binned_tail(motif, background, 5e-4)
    # Bins round the scores of single k-mers, so they are no reference for the best ones.
    is_compared = (expected <= 1e-2) & (expected > 5000 * expected[expected > 0][0] * 100)
    actual = score_distribution(motif, background, "exact").pvalue(scores[is_compared])
    assert expected[is_compared][0] < 1e-5
    assert abs(actual / expected[is_compared] - 1).max() < 0.02


@pytest.mark.parametrize("width", [5, 9])
def test_score_threshold_and_pvalue_select_the_same_kmers(width):
    rng = np.random.default_rng(width)
    motif = generators.make_motif(rng, "markov1", width)
    background = generators.make_background(rng, 2)
    scores, expected = reference_scan.compute_tail(motif, background)
    distribution = score_distribution(motif, background)
    for pvalue in (1e-9, 1e-4, 1e-3, 0.03, 0.5, 1):
        passes = distribution.pvalue(scores) <= pvalue
        assert ((scores >= distribution.threshold(pvalue)) == passes).all()
    assert distribution.threshold(expected[3]) == scores[3]
    assert distribution.threshold(expected[0] / 2) == np.inf
    assert distribution.pvalue([np.inf, -np.inf]).tolist() == [pytest.approx(expected[0]), 1]


def test_extending_the_tail_preserves_its_entries():
    rng = np.random.default_rng(1)
    motif = generators.make_motif(rng, "pssm", 16)
    background = generators.make_background(rng, 3)
    partial_distribution, full_distribution = (
        score_distribution(motif, background) for _ in range(2)
    )
    partial_tail, full_tail = (
        partial_distribution.get_tail(pvalue=1e-5),
        full_distribution.get_tail(pvalue=1),
    )
    assert len(partial_tail.scores) < len(full_tail.scores)
    assert np.array_equal(partial_tail, np.array(full_tail)[:, : len(partial_tail.scores)])
    assert np.array_equal(
        pickle.loads(pickle.dumps(partial_distribution)).get_tail(pvalue=1), full_tail
    )
    assert (np.diff(full_tail.scores) < 0).all()
    assert (np.diff(full_tail.pvalues[full_tail.pvalues < 1]) > 0).all()
    assert (np.diff(full_tail.pvalues) >= 0).all()
    assert full_tail.pvalues[-1] == 1
    assert (
        full_tail.pvalues <= 1.02 * 2.0 ** -(full_tail.scores / reference_scan.SCORE_SCALE)
    ).all()


def test_chains_are_exact_at_width_30_under_any_order():
    rng = np.random.default_rng(2)
    motif = generators.make_motif(rng, "markov5", 30)
    background = generators.make_background(rng, 5)
    distribution = score_distribution(motif, background, "exact")
    assert distribution.pvalue(distribution.threshold(1e-4)) == pytest.approx(1e-4, rel=0.02)


def test_model_beyond_work_limit_raises():
    rng = np.random.default_rng(3)
    motif = generators.make_motif(rng, "tree", 60)
    background = generators.make_background(rng, 5)
    with pytest.raises(LimitError, match="use the method auto"):
        score_distribution(motif, background, "exact")


@pytest.mark.parametrize("seed", range(0, 40, 2))
def test_weights_on_a_coarse_lattice_plus_a_fine_one(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        width, gc = rng.choice([9, 10, 11, 14, 25]), rng.choice([0.5, 0.41, 0.2])
        weights = 100 * rng.integers(0, 3, (width, 4)) + rng.integers(0, 10, (width, 4))
        probabilities, masses = np.array([1 - gc, gc, gc, 1 - gc]) / 2, np.ones(1)
        for row in weights:
            masses = np.convolve(masses, np.bincount(row, probabilities))
        scores, expected = np.flatnonzero(masses) / 256, np.cumsum(masses[::-1])[::-1][masses > 0]
        distribution = score_distribution(
            Motif.from_weights(weights / 256), Background(probabilities), "exact"
        )
        for pvalue in (1e-4, 2e-4, 1e-2):
            passes = distribution.pvalue(scores) <= pvalue * (1 + 1e-9)
            assert ((scores >= distribution.threshold(pvalue)) == passes).all()
        assert abs(distribution.pvalue(scores) / expected - 1)[expected <= 1e-2].max() < 0.02
