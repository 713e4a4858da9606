import numpy as np
import pytest

from fastscan import InputError, LimitError, Motif, score
from fastscan.kernels.sampling import LOG_PROBABILITY, accumulate_path_scores
from fastscan.models import sampling
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.trellis import make_trellis
from tests.support.reference_models import (
    FAMILIES,
    enumerate_kmers,
    make_random_background,
    make_random_model,
)
from tests.support.reference_pvalues import compute_chi_square_z


def make_background(order):
    return make_random_background(order, gamma_shape=2)


def assert_distributed_as(kmers, probabilities):
    assert abs(compute_chi_square_z(kmers, probabilities)) < 4


@pytest.mark.parametrize("order", range(6))
@pytest.mark.parametrize("length", [2, 7])
def test_background_samples_follow_their_probabilities(order, length):
    background = make_background(order)
    probabilities = 2 ** background.log2_prob(enumerate_kmers(length))
    assert_distributed_as(background.sample(300_000, length, seed=1), probabilities)
    kmers = background.sampler.draw_kmers(300_000, length, np.random.default_rng(0))
    assert_distributed_as(kmers, probabilities)


def test_chain_state_carries_across_blocks(monkeypatch):
    monkeypatch.setattr(sampling, "BLOCK_BASES", 7)
    background = make_background(2)
    probabilities = 2 ** background.log2_prob(enumerate_kmers(4))
    assert_distributed_as(background.sample(15_000, 4), probabilities)


def test_long_sequence_is_stationary():
    background = make_background(3)
    kmers = background.sample(1, 4_000_000).reshape(-1, 20)[:, :4]
    assert_distributed_as(kmers, background.frequencies(4))


@pytest.mark.parametrize("family", FAMILIES)
def test_motif_samples_follow_their_probabilities(family):
    motif, compute_probability = make_random_model(family, 5, seed=1)
    probabilities = [compute_probability(tuple(kmer)) for kmer in enumerate_kmers(5).tolist()]
    assert_distributed_as(motif.sample(200_000, seed=2), np.array(probabilities))


@pytest.mark.parametrize("slope_per_bit", [0, 0.6, 3])
def test_tilted_distribution_equals_enumeration(slope_per_bit):
    motif, _ = make_random_model("tree", 6, seed=2)
    background = make_background(2)
    kmers = enumerate_kmers(6)
    scores = score(motif, background, kmers)
    masses = 2 ** (background.log2_prob(kmers) + slope_per_bit * scores)
    probabilities = masses / masses.sum()
    mean = probabilities @ scores
    variance = probabilities @ (scores - mean) ** 2

    trellis = make_trellis(motif.fixed_point_components[0], motif.width, background, odds=True)
    distribution = sampling.tilt_trellis(trellis, slope_per_bit * sampling.BIT_SLOPE)
    assert distribution.log_total == pytest.approx(np.log(masses.sum()), abs=1e-9)
    assert distribution.mean / SCORE_SCALE == pytest.approx(mean)
    assert distribution.variance / SCORE_SCALE**2 == pytest.approx(variance)
    samples = sampling.draw_kmers(trellis, distribution, 200_000, np.random.default_rng(0))
    assert_distributed_as(samples, probabilities)


@pytest.mark.parametrize("width", [1, 16, 17, 250])
def test_path_accumulates_score_and_background_probability(width):
    motif, _ = make_random_model("pssm", width, seed=0)
    background = make_background(2)
    kmers = background.sample(50, width)
    states = np.zeros(len(kmers), np.int32)
    scores = np.zeros(len(kmers), np.int64)
    probabilities = np.zeros((2, len(kmers)))
    trellis = make_trellis(motif.fixed_point_components[0], motif.width, background, odds=True)
    accumulate_path_scores(trellis, np.ascontiguousarray(kmers.T), states, scores, probabilities)
    assert np.array_equal(scores / SCORE_SCALE, score(motif, background, kmers))
    assert probabilities[LOG_PROBABILITY] / np.log(2) == pytest.approx(background.log2_prob(kmers))


def test_seed_determines_background_sample():
    background = make_background(1)
    assert np.array_equal(background.sample(40, 9, seed=3), background.sample(40, 9, seed=3))
    assert not np.array_equal(background.sample(40, 9, seed=3), background.sample(40, 9, seed=4))
    assert np.array_equal(background.sample(40_000, 9)[:30_001], background.sample(30_001, 9))


def test_seed_and_block_index_determine_motif_sample():
    motif, _ = make_random_model("tree-mixture", 9, seed=0)
    assert np.array_equal(motif.sample(40, seed=3), motif.sample(40, seed=3))
    assert not np.array_equal(motif.sample(40, seed=3), motif.sample(40, seed=4))
    first_block, second_block = motif.sample(2 * sampling.BLOCK_KMERS).reshape(2, -1)
    assert not np.array_equal(first_block, second_block)


def test_empty_samples_have_requested_shape():
    motif, _ = make_random_model("pssm", 4, seed=0)
    assert make_background(1).sample(0, 5).shape == (0, 5)
    assert make_background(1).sample(5, 0).shape == (5, 0)
    assert motif.sample(0).shape == (0, 4)


def test_invalid_arguments_raise():
    background = make_background(1)
    for arguments in ((-1, 5), (5, 2.5), (5, 5, -1), (5, 5, None)):
        with pytest.raises(InputError, match="expected an integer"):
            background.sample(*arguments)
    with pytest.raises(LimitError, match="the limit is"):
        background.sample(10**9, 10**9)
    with pytest.raises(InputError, match="weights"):
        Motif.from_weights(np.ones((3, 4))).sample(1)
