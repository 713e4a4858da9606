"""Least-squares projection of a sum of factors onto terms over single or adjacent bases."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.models.factors import FactorSum, Scopes
from fastscan.models.kmers import KmerArray


class PositionChain(NamedTuple):
    """A position-specific Markov chain of order 0 or 1: the measure of the projection."""

    marginals: NDArray[np.float64]  # By position and base.
    transitions: NDArray[np.float64] | None  # By position, preceding base and base; or order 0.


def fit_position_chain(kmers: KmerArray, is_first_order: bool) -> PositionChain:
    """Fit a chain to `kmers`, with one pseudocount in each distribution."""
    one_hot = (kmers.T[:, :, None] == np.arange(4)).astype(np.float64)
    marginals = (one_hot.sum(axis=1) + 0.25) / (len(kmers) + 1)
    if not is_first_order:
        return PositionChain(marginals, None)
    pair_counts = np.roll(one_hot, 1, axis=0).transpose(0, 2, 1) @ one_hot + marginals[:, None]
    return PositionChain(marginals, pair_counts / pair_counts.sum(axis=2, keepdims=True))


def get_projection_scopes(width: int, is_first_order: bool) -> Scopes:
    """Return the positions of the tables that `project_factors` returns."""
    if is_first_order:
        return ((0,), *((position - 1, position) for position in range(1, width)))
    return tuple((position,) for position in range(width))


def project_factors(factors: FactorSum, chain: PositionChain) -> NDArray[np.float64]:
    """Return the concatenated tables, one for each position, whose sum is closest to `factors`.

    Under a Markov chain, a position's table is its base's increment to the expected value.
    """
    marginals = chain.marginals
    terms = np.zeros((len(marginals), 4, 4))  # By position, preceding base and base.
    mean = 0.0
    for positions, table in factors:
        transitions = []
        is_conditional = []
        for position in positions[1:]:
            if chain.transitions is not None and position - 1 in positions:
                transitions.append(chain.transitions[position])
                is_conditional.append(True)
            else:
                transitions.append(np.tile(marginals[position], (4, 1)))
                is_conditional.append(False)

        # Backward pass: the factor's expected value, given each prefix of its positions.
        expected = table.ravel().astype(np.float64)
        expected_by_prefix = []
        for transition in reversed(transitions):
            expected_by_prefix.append(expected)
            expected = (expected.reshape(-1, 4, 4) * transition).sum(axis=2).ravel()

        # Forward pass: average over the earlier positions.
        prefix_probabilities = marginals[positions[0]]
        factor_mean = prefix_probabilities @ expected
        mean += factor_mean
        terms[positions[0]] += expected - factor_mean
        for index, position in enumerate(positions[1:]):
            values = expected_by_prefix.pop().reshape(-1, 4, 4)
            weights = prefix_probabilities.reshape(-1, 4, 1)
            pair_means = (weights * values).sum(axis=0) / weights.sum(axis=0)
            if not is_conditional[index]:
                pair_means = weights.sum(axis=0).T @ pair_means
            context_means = (pair_means * transitions[index]).sum(axis=1, keepdims=True)
            terms[position] += pair_means - context_means
            prefix_probabilities = (weights * transitions[index]).ravel()
    terms += mean / len(terms)  # In a single position, the mean could underflow a probability.
    if chain.transitions is None:
        return terms[:, 0].ravel()
    return np.concatenate([terms[0, -1], terms[1:].ravel()])  # Position 0 has no preceding base.
