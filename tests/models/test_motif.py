import dataclasses
import pickle

import numpy as np
import pytest

from fastscan import Background, InputError, LimitError, Motif, score
from fastscan.models.kmers import reverse_complement
from tests.support.reference_models import (
    FAMILIES,
    MIXTURE_FAMILIES,
    SINGLE_COMPONENT_FAMILIES,
    enumerate_kmers,
    make_random_background,
    make_random_model,
)

UNIFORM = [0.25] * 4
GATTACAG_COUNTS = [[97 if base == consensus else 1 for base in "ACGT"] for consensus in "GATTACAG"]


def make_background(order):
    return make_random_background(order, gamma_shape=3)


def make_pssm(width):
    return Motif.from_counts([[1, 2, 3, 4]] * width)


@pytest.mark.parametrize("width", [1, 2, 6])
@pytest.mark.parametrize("family", FAMILIES)
def test_probabilities_equal_reference_and_sum_to_one(family, width):
    motif, compute_probability = make_random_model(family, width, seed=1)
    kmers = enumerate_kmers(width)
    probabilities = np.exp2(motif.log2_prob(kmers))
    np.testing.assert_allclose(
        probabilities, [compute_probability(tuple(kmer)) for kmer in kmers.tolist()], rtol=1e-10
    )
    assert probabilities.sum() == pytest.approx(1, abs=1e-12)
    assert (motif.width, motif.kind) == (width, family)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", SINGLE_COMPONENT_FAMILIES)
def test_range_and_consensus_equal_brute_force(family, seed):
    motif, _ = make_random_model(family, 3 + seed, seed)
    scores = motif.log2_prob(enumerate_kmers(motif.width))
    assert motif.score_range == pytest.approx((scores.min(), scores.max()), abs=1e-4)
    assert motif.log2_prob(motif.consensus)[0] == pytest.approx(scores.max(), abs=1e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", MIXTURE_FAMILIES)
def test_mixture_range_combines_component_extremes(family, seed):
    motif, _ = make_random_model(family, 6, seed)
    kmers = enumerate_kmers(6)
    component_probabilities = np.exp2([component(kmers) for component in motif.components])
    bounds = np.log2(
        [
            motif.mixture_weights @ component_probabilities.min(axis=1),
            motif.mixture_weights @ component_probabilities.max(axis=1),
        ]
    )
    assert motif.score_range == pytest.approx(bounds, abs=1e-4)
    scores = motif.log2_prob(kmers)
    assert bounds[0] <= scores.min() < scores.max() <= bounds[1]
    assert motif.log2_prob(motif.consensus)[0] >= scores.max() - np.log2(
        len(component_probabilities)
    )


@pytest.mark.parametrize("family", ["pssm", "groups"])
def test_range_of_disjoint_factors_is_sum_of_table_ranges(family):
    motif, _ = make_random_model(family, 40, seed=2)
    tables = [table for _, table in motif.components[0]]
    lowest = sum(table.min() for table in tables)
    highest = sum(table.max() for table in tables)
    assert motif.score_range == pytest.approx((lowest, highest), abs=1e-4)


def test_range_of_overlapping_factors_respects_shared_positions():
    pairs = np.zeros((2, 16))
    pairs[0, 0] = pairs[1, 15] = 1  # AA then TT: the middle base cannot be both.
    assert Motif.from_weights(pairs).score_range == (0, 1)


@pytest.mark.parametrize("family", ["tree", "groups"])
def test_no_substitution_improves_consensus_of_wide_model(family):
    motif, _ = make_random_model(family, 120, seed=3)
    consensus = motif.consensus
    mutants = [
        consensus[:position] + base + consensus[position + 1 :]
        for position in range(120)
        for base in "ACGT"
    ]
    assert motif.log2_prob(mutants).max() == pytest.approx(motif.score_range[1], abs=1e-4)


@pytest.mark.parametrize("family", SINGLE_COMPONENT_FAMILIES)
def test_relative_score_runs_from_zero_to_one(family):
    motif, _ = make_random_model(family, 5, seed=4)
    kmers = enumerate_kmers(5)
    scores = motif.log2_prob(kmers)
    expected = (scores - scores.min()) / np.ptp(scores)
    np.testing.assert_allclose(motif.relative_score(kmers), expected, atol=1e-5)
    assert motif.relative_score(motif.consensus)[0] == 1


def test_relative_score_of_uniform_motif_is_one():
    assert Motif.from_counts([[3] * 4] * 2).relative_score(["AC", "TT"]).tolist() == [1, 1]


@pytest.mark.parametrize("family", FAMILIES)
def test_reverse_complement_preserves_scores_of_opposite_strand(family):
    motif, _ = make_random_model(family, 5, seed=5)
    kmers = enumerate_kmers(5)
    background = make_background(2)
    reverse_scores = score(motif.reverse_complement(), background, reverse_complement(kmers))
    np.testing.assert_allclose(reverse_scores, score(motif, background, kmers), atol=1e-4)
    restored = motif.reverse_complement().reverse_complement()
    assert (restored.log2_prob(kmers) == motif.log2_prob(kmers)).all()


@pytest.mark.parametrize("order", [0, 2, 5])
@pytest.mark.parametrize("family", FAMILIES)
def test_score_is_log_odds_and_as_weights_preserves_it(family, order):
    motif, _ = make_random_model(family, 5, seed=6)
    kmers = enumerate_kmers(5)
    background = make_background(order)
    expected = motif.log2_prob(kmers) - background.log2_prob(kmers)
    np.testing.assert_allclose(score(motif, background, kmers), expected, atol=2e-4)
    weight_motif = motif.as_weights(background)
    np.testing.assert_allclose(score(weight_motif, make_background(1), kmers), expected, atol=2e-4)
    assert weight_motif.is_weights
    assert weight_motif.as_weights(Background.uniform()) is weight_motif
    if family in SINGLE_COMPONENT_FAMILIES:
        assert weight_motif.score_range == pytest.approx((expected.min(), expected.max()), abs=2e-4)


def test_score_equals_known_value():
    scores = score(
        Motif.from_counts(GATTACAG_COUNTS), Background.uniform(), ["GATTACAG", "gauuacag"]
    )
    assert scores == pytest.approx([8 * np.log2(97.25 / 101 * 4)] * 2, abs=1e-4)


def test_probabilities_are_scaled_by_the_site_count():
    rows = [[0.5, 0.5, 0, 0]]
    assert 2 ** Motif.from_probabilities(rows).log2_prob("G")[0] == pytest.approx(0.25 / 201)
    motif = Motif.from_probabilities(rows, sites=10, pseudocount=2)
    assert 2 ** motif.log2_prob("A")[0] == pytest.approx(5.5 / 12)


def test_weights_keep_their_units():
    motif = Motif.from_weights(np.arange(32).reshape(2, 16))
    assert (motif.width, motif.kind) == (3, "dinucleotide")
    assert score(motif, make_background(1), "CGT").tolist() == [6 + 16 + 11]
    with pytest.raises(InputError, match="weights, not probabilities"):
        motif.log2_prob("CGT")


@pytest.mark.parametrize("family", FAMILIES)
def test_pickled_motifs_are_equal_and_immutable(family):
    motif, _ = make_random_model(family, 4, seed=7)
    restored = pickle.loads(pickle.dumps(motif))
    assert (restored.log2_prob(enumerate_kmers(4)) == motif.log2_prob(enumerate_kmers(4))).all()
    assert (restored.id, restored.kind, restored.consensus) == (
        motif.id,
        motif.kind,
        motif.consensus,
    )
    for instance in (motif, restored):
        with pytest.raises(dataclasses.FrozenInstanceError):
            instance.id = "other"
        with pytest.raises(ValueError, match="read-only"):
            instance.components[0].values[0] = 0


def test_constructor_copies_input_array():
    weights = np.zeros((2, 4))
    motif = Motif.from_weights(weights)
    weights += 1
    assert motif.score_range == (0, 0)


def test_nested_mixture_is_flattened():
    inner, compute_inner_probability = make_random_model("pssm-mixture", 3, 0)
    tree, compute_tree_probability = make_random_model("tree", 3, 0)
    motif = Motif.from_mixture([inner, tree], [0.25, 0.75])
    assert (motif.kind, len(motif.components)) == ("tree-mixture", 4)
    expected = 0.25 * compute_inner_probability((0, 1, 2)) + 0.75 * compute_tree_probability(
        (0, 1, 2)
    )
    assert 2 ** motif.log2_prob("ACG")[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("constructor", "arguments", "message"),
    [
        (Motif.from_counts, ([],), "shape"),
        (Motif.from_counts, (np.ones((0, 4)),), "no positions"),
        (Motif.from_counts, (np.ones((4, 7)),), r"shape \(4, 7\), expected \(positions, 4\)"),
        (Motif.from_counts, ([[1, 2, 3, 4], [1, 2]],), "not a regular array"),
        (Motif.from_counts, ([[1, 2, 3, np.nan]],), "NaN"),
        (Motif.from_counts, ([[1e308] * 4],), "too large"),
        (Motif.from_counts, ([[1] * 4, [1, 2, -3, 4]],), "position 2 has a negative"),
        (Motif.from_counts, ([[0] * 4, [0] * 4],), "it has only zero counts"),
        (Motif.from_probabilities, ([[0.5] * 4],), "sum to 2"),
        (Motif.from_weights, (np.ones((3, 5)),), r"\(positions, 4\) or \(positions, 16\)"),
        (Motif.from_markov, ([],), "no positions"),
        (Motif.from_markov, ([[UNIFORM] * 4],), "16 values, expected 4"),
        (Motif.from_markov, ([UNIFORM, [UNIFORM] * 2],), "8 values"),
        (Motif.from_markov, ([[0.5, 0.5, 0, 0]],), "add a pseudocount"),
        (Motif.from_markov, ([[0.6, 0.6, -0.1, -0.1]],), "negative"),
        (Motif.from_tree, ([1, 0], [[UNIFORM] * 4] * 2), "cycle"),
        (Motif.from_tree, ([0], [[UNIFORM] * 4]), "cycle"),
        (Motif.from_tree, ([None, 2], [UNIFORM, [UNIFORM] * 4]), "positions below 2"),
        (Motif.from_tree, ([None, 0.5], [UNIFORM, [UNIFORM] * 4]), "list of integers"),
        (Motif.from_tree, ([None, 0], [UNIFORM]), "1 tables"),
        (Motif.from_tree, ([None, 0], [UNIFORM, UNIFORM]), "4 values, expected 16"),
        (Motif.from_groups, ([[0], [0]], [UNIFORM] * 2), "exactly once"),
        (Motif.from_groups, ([[0], [2]], [UNIFORM] * 2), "exactly once"),
        (Motif.from_groups, ([0, 1], [UNIFORM] * 2), "list of integers"),
        (Motif.from_groups, ([[0], [1]], [UNIFORM]), "one per group"),
        (Motif.from_groups, ([[0, 1]], [[UNIFORM] * 4]), "sum to 4"),
        (Motif.from_mixture, ([], []), "0 motifs"),
        (Motif.from_mixture, ([make_pssm(2), make_pssm(2)], [1]), "2 motifs and 1 weights"),
        (Motif.from_mixture, ([make_pssm(2), make_pssm(2)], [1, 1]), "sum to 2"),
        (Motif.from_mixture, ([make_pssm(2), make_pssm(2)], [1, 0]), "positive weight"),
        (Motif.from_mixture, ([make_pssm(2), make_pssm(3)], [0.5, 0.5]), "positions 0 to 1"),
        (Motif.from_mixture, ([Motif.from_weights([UNIFORM])], [1]), "not weight matrices"),
    ],
)
def test_invalid_parameters_raise_with_motif_id(constructor, arguments, message):
    with pytest.raises(InputError, match=f"^motif M1: .*{message}"):
        constructor(*arguments, id="M1")


@pytest.mark.parametrize("pseudocount", [-1, np.nan, np.inf, 0])
def test_invalid_pseudocount_raises(pseudocount):
    with pytest.raises(InputError, match="pseudocount"):
        Motif.from_counts([[0, 1, 2, 3]], pseudocount=pseudocount)


@pytest.mark.parametrize("sites", [-5, 0, np.nan])
def test_invalid_site_count_raises(sites):
    with pytest.raises(InputError, match="sites"):
        Motif.from_probabilities([UNIFORM], sites=sites)


def test_non_string_id_raises():
    with pytest.raises(InputError, match=r"id is 7 .*expected strings"):
        Motif.from_counts([UNIFORM], id=7)


def test_size_and_score_limits_are_enforced():
    assert make_pssm(250).width == 250
    with pytest.raises(LimitError, match="limit is 250"):
        make_pssm(251)
    with pytest.raises(LimitError, match="limit is 6"):
        Motif.from_markov([UNIFORM] * 6 + [np.full((4**6, 4), 0.25)])
    with pytest.raises(LimitError, match="limit is 6"):
        Motif.from_groups([range(7)], [np.full(4**7, 4.0**-7)])
    with pytest.raises(LimitError, match="1 to 16"):
        Motif.from_mixture([make_pssm(2)] * 17, [1 / 17] * 17)
    with pytest.raises(LimitError, match="limit is 8,000"):
        Motif.from_weights([[9000, 0, 0, 0]])


def test_extreme_scores_at_maximum_width_do_not_overflow():
    motif = Motif.from_counts([[1e9, 0, 0, 0]] * 250)
    background = Background.from_counts(np.eye(4096)[27] * 1e15)
    kmers = np.random.default_rng(0).integers(0, 4, (20, 250))
    expected = motif.log2_prob(kmers) - background.log2_prob(kmers)
    np.testing.assert_allclose(score(motif, background, kmers), expected, atol=0.01)
