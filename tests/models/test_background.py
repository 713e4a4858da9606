import pickle

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fastscan import Background, InputError, LimitError
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.kmers import reverse_complement
from tests.support.reference_models import (
    compute_background_probability,
    enumerate_kmers,
    make_random_background,
)

ORDERS = range(6)


def get_frequencies(background):
    """Return the frequencies of the longest k-mers, which define the chain."""
    return background.frequencies(background.order + 1)


def count_kmers(base_codes, length):
    windows = np.lib.stride_tricks.sliding_window_view(base_codes, length)
    return np.bincount(windows @ 4 ** np.arange(length)[::-1], minlength=4**length)


def compute_kl_divergence(expected, actual):
    return expected @ np.log2(expected / actual)


def assert_consistent(background):
    """Assert that the chain is normalized, stationary, symmetric and unchanged by pickling."""
    table = get_frequencies(background)
    assert table.min() > 0
    assert table.sum() == pytest.approx(1, abs=1e-12)
    prefix_totals = table.reshape(-1, 4).sum(axis=1)
    suffix_totals = table.reshape(4, -1).sum(axis=0)
    np.testing.assert_allclose(prefix_totals, suffix_totals, rtol=1e-10)
    kmers = np.random.default_rng(0).integers(0, 4, (200, 9)).astype(np.uint8)
    factors = background.get_fixed_point_factors(9)
    assert (factors(kmers) == factors(reverse_complement(kmers))).all()
    assert (get_frequencies(pickle.loads(pickle.dumps(background))) == table).all()


@pytest.mark.parametrize("width", [1, 3, 6, 12])
@pytest.mark.parametrize("order", ORDERS)
def test_log2_prob_equals_reference_on_both_strands(order, width):
    background = make_random_background(order, gamma_shape=1)
    longest_kmers = map(tuple, enumerate_kmers(order + 1).tolist())
    frequencies = dict(zip(longest_kmers, get_frequencies(background), strict=True))
    kmers = np.random.default_rng(1).integers(0, 4, (30, width)).astype(np.uint8)
    expected = np.log2(
        [compute_background_probability(frequencies, tuple(kmer)) for kmer in kmers.tolist()]
    )
    np.testing.assert_allclose(background.log2_prob(kmers), expected, atol=1e-9)
    np.testing.assert_allclose(background.log2_prob(reverse_complement(kmers)), expected, atol=1e-9)
    np.testing.assert_allclose(background.make_factors(width)(kmers), expected, atol=1e-9)
    fixed_point_scores = background.get_fixed_point_factors(width)(kmers)
    np.testing.assert_allclose(fixed_point_scores / SCORE_SCALE, expected, atol=2e-4)


@pytest.mark.parametrize("order", ORDERS)
def test_kmer_probability_is_independent_of_offset(order):
    background = make_random_background(order, gamma_shape=1)
    assert_consistent(background)
    window_probabilities = np.exp2(background.log2_prob(enumerate_kmers(7)))
    expected = np.exp2(background.log2_prob(enumerate_kmers(2)))
    for offset in range(6):
        pair_probabilities = window_probabilities.reshape(4**offset, 16, -1).sum(axis=(0, 2))
        np.testing.assert_allclose(pair_probabilities, expected)


def test_log2_prob_equals_known_values():
    probability = 2 ** Background([0.3, 0.2, 0.2, 0.3]).log2_prob("GATTACAG")[0]
    assert probability == pytest.approx(1.944e-5)
    assert Background.uniform().log2_prob(["ACGTA"]).tolist() == [-10]
    assert Background.uniform().log2_prob([]).shape == (0,)


def test_strands_are_averaged():
    assert get_frequencies(Background([4, 1, 3, 2])) == pytest.approx([0.3, 0.2, 0.2, 0.3])


@pytest.mark.parametrize("order", ORDERS)
def test_small_input_gives_nearly_uniform_background(order):
    base_codes = np.random.default_rng(2).choice(4, 200, p=[0.4, 0.1, 0.1, 0.4])
    table = get_frequencies(Background.from_counts(count_kmers(base_codes, order + 1)))
    assert abs(np.log2(table * len(table))).max() < 0.3 * (order + 1)
    prior = get_frequencies(Background.from_counts(np.zeros(len(table))))
    np.testing.assert_allclose(prior, 1 / len(table))


@pytest.mark.parametrize("order", ORDERS)
def test_large_input_gives_observed_frequencies(order):
    expected = get_frequencies(make_random_background(order, gamma_shape=1))
    fitted = get_frequencies(Background.from_counts(expected * 1e12))
    np.testing.assert_allclose(fitted, expected, rtol=1e-4)


def test_high_order_is_shrunk_toward_lower_order():
    base_frequencies = get_frequencies(Background([0.4, 0.1, 0.1, 0.4]))
    counts = count_kmers(np.random.default_rng(3).choice(4, 20_000, p=base_frequencies), 6)
    assert counts.min() == 0
    expected = base_frequencies[enumerate_kmers(6)].prod(axis=1)
    shrunk = get_frequencies(Background.from_counts(counts))
    unshrunk = get_frequencies(Background(counts + 0.25))
    assert compute_kl_divergence(expected, shrunk) < compute_kl_divergence(expected, unshrunk)
    assert (shrunk / expected).min() > 0.05


@pytest.mark.parametrize("count", [1e8, 3e9, 1e15])
@pytest.mark.parametrize("kmer_code", [0, 1, 27, 273])
@pytest.mark.parametrize("order", [0, 3, 5])
def test_single_repeated_kmer_gives_consistent_chain(order, kmer_code, count):
    counts = np.zeros(4 ** (order + 1))
    counts[kmer_code % len(counts)] = count
    background = Background.from_counts(counts)
    assert_consistent(background)
    if kmer_code == 0:
        assert 2 ** background.log2_prob("A" * (order + 1))[0] == pytest.approx(0.5, rel=1e-3)


@settings(max_examples=40)
@given(
    order=st.integers(0, 4),
    seed=st.integers(0, 1000),
    gamma_shape=st.sampled_from([0.02, 0.3, 5]),
    exponent=st.integers(0, 12),
)
# In these two, scaling does not converge, and rounding errors are large relative to rare k-mers.
@example(order=4, seed=7, gamma_shape=0.02, exponent=7)
@example(order=4, seed=2, gamma_shape=0.02, exponent=5)
def test_any_counts_give_a_consistent_chain(order, seed, gamma_shape, exponent):
    counts = np.rint(np.random.default_rng(seed).gamma(gamma_shape, 10**exponent, 4 ** (order + 1)))
    for background in (Background.from_counts(counts), Background(counts + 1)):
        assert_consistent(background)
        for lower_order in range(order):
            reduced = background.reduce_order(lower_order)
            assert (get_frequencies(reduced) == background.frequencies(lower_order + 1)).all()


def test_frequencies_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        get_frequencies(make_random_background(1, gamma_shape=1))[0] = 1


@pytest.mark.parametrize("constructor", [Background, Background.from_counts])
@pytest.mark.parametrize(
    "table", [[], [1], [1] * 5, [1] * 8, [1, 1, 1, -1], [1, 1, 1, np.nan], [1e308] * 4, "ACGT"]
)
def test_invalid_table_raises(constructor, table):
    with pytest.raises(InputError, match="background"):
        constructor(table)


def test_out_of_range_arguments_raise():
    with pytest.raises(InputError, match="above 1e-18"):
        Background([1, 1, 0, 1])
    for constructor in (Background, Background.from_counts):
        with pytest.raises(LimitError, match="order is 6, expected 0 to 5"):
            constructor(np.ones(4**7))
    with pytest.raises(InputError, match="length is 2, expected 0 to 1"):
        Background.uniform().frequencies(2)
    with pytest.raises(LimitError, match="order is -1"):
        Background.uniform().reduce_order(-1)
