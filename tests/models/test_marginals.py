"""Marginal distributions against enumeration of all k-mers."""

import numpy as np
import pytest

from fastscan import Background
from fastscan.models.marginals import compute_marginals
from tests.support.reference_models import FAMILIES, enumerate_kmers, make_random_model


def enumerate_marginal(probabilities, scope):
    tensor = probabilities.reshape([4] * 6) / probabilities.sum()
    return tensor.sum(axis=tuple(axis for axis in range(6) if axis not in scope))


@pytest.mark.parametrize("family", FAMILIES)
def test_marginals_equal_sums_over_all_kmers(family):
    motif, compute_probability = make_random_model(family, 6, seed=1)
    probabilities = np.array([compute_probability(tuple(kmer)) for kmer in enumerate_kmers(6)])
    expected = np.array([enumerate_marginal(probabilities, [position]) for position in range(6)])
    np.testing.assert_allclose(motif.marginals, expected)
    np.testing.assert_allclose(motif.reverse_complement().marginals, np.flip(expected))
    np.testing.assert_allclose(motif.as_weights(Background.uniform()).marginals, expected)
    scopes = ((0, 5), (1, 2, 3), (4,))
    for scope, table in compute_marginals(motif.components, motif.mixture_weights, 6, scopes):
        np.testing.assert_allclose(table, enumerate_marginal(probabilities, scope))
