"""Trees: each position depends on at most one other, at any distance.

A forest is an array `parents` with one entry for each position. A root is its own parent.
"""

import numpy as np
from numpy.typing import NDArray

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.contingency_tables import compute_log_bayes_factor
from fastscan.learning.counts import count_base_pairs
from fastscan.learning.dirichlet import compute_posterior_mean, shrink_counts
from fastscan.models.families import add_pseudocount
from fastscan.models.motif import Motif

_EDGE_PRIOR = 0.5  # The pseudocount of each of a pair's 16 cells.
_MARGINAL_PRIOR = 1e-6  # Only keeps the logarithm of a marginal probability finite.
_MIN_LOG_EVIDENCE_GAIN = 2.0  # In nats.


def fit_tree(sites: WeightedSites, pseudocount: float) -> Motif:
    """Fit the forest with the highest Bayesian score to `sites`."""
    parents, edge_counts = find_best_forest(sites)
    marginals = add_pseudocount(edge_counts.sum(axis=-2), pseudocount)
    return make_tree_motif(parents, estimate_conditionals(parents, edge_counts, marginals))


def compute_edge_gains(pair_counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the symmetric matrix of each edge's gain in Bayesian score, with 0 for no edge.

    That score rewards any edge to a conserved position, only because two cell priors are weaker
    than the prior of a margin. An edge must therefore also have more evidence than independence
    under a prior that is centered on independence.
    """
    first, second = np.triu_indices(len(pair_counts), 1)
    scores = -compute_log_bayes_factor(pair_counts[first, second], _EDGE_PRIOR, drop_empty=False)
    is_positive = scores > 0
    first = first[is_positive]
    second = second[is_positive]

    tables = pair_counts[first, second]
    marginals = compute_posterior_mean(tables.sum(axis=1, keepdims=True), _MARGINAL_PRIOR)
    _, log_evidence = shrink_counts(tables, marginals)
    independent_log_likelihood = (tables * np.log(marginals)).sum(axis=(1, 2))
    is_supported = log_evidence - independent_log_likelihood > _MIN_LOG_EVIDENCE_GAIN

    gains = np.zeros(pair_counts.shape[:2])
    gains[first, second] = np.where(is_supported, scores[is_positive], 0)
    return gains + gains.T


def find_best_forest(sites: WeightedSites) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Find the maximum spanning forest over the edges with a positive gain, by Prim's algorithm.

    Each tree is rooted at its first position. Returns `parents`, and counts `[j, a, b]` of base b
    at position j with base a at its parent.
    """
    pair_counts = count_base_pairs(sites)
    gains = compute_edge_gains(pair_counts)
    positions = np.arange(sites.width)
    parents = positions.copy()
    best_edge_gains = np.zeros(sites.width)
    for _ in positions:
        added_position = best_edge_gains.argmax()
        best_edge_gains[added_position] = -np.inf
        gains[:, added_position] = -np.inf
        is_improved = gains[added_position] > best_edge_gains
        parents[is_improved] = added_position
        best_edge_gains[is_improved] = gains[added_position, is_improved]
    return parents, pair_counts[parents, positions]


def estimate_conditionals(
    parents: NDArray[np.int64], edge_counts: NDArray[np.float64], marginals: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return probabilities `[..., j, a, b]` of base b at position j, given base a at its parent.

    Each row is shrunk toward the position's `marginals`, and the rows of a root equal them.
    """
    conditionals = np.repeat(marginals[..., None, :], 4, axis=-2)
    has_parent = parents != np.arange(parents.shape[-1])
    if has_parent.any():
        posteriors, _ = shrink_counts(edge_counts[has_parent], marginals[has_parent][:, None])
        conditionals[has_parent] = posteriors
    return conditionals


def make_tree_motif(parents: NDArray[np.int64], conditionals: NDArray[np.float64]) -> Motif:
    """Build the motif that `parents` and the result of `estimate_conditionals` describe."""
    optional_parents: list[int | None] = []
    tables = []
    for position, parent in enumerate(parents.tolist()):
        if parent == position:
            optional_parents.append(None)
            tables.append(conditionals[position, 0])
        else:
            optional_parents.append(parent)
            tables.append(conditionals[position])
    return Motif.from_tree(optional_parents, tables)
