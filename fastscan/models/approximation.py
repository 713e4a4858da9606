"""Approximate a motif by a Markov chain, for the file formats that cannot hold its dependencies."""

import math

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import add_error_context
from fastscan.models.factors import Factor, FactorSum
from fastscan.models.families import DEFAULT_SITE_COUNT
from fastscan.models.marginals import compute_log2_total, compute_marginals
from fastscan.models.motif import Motif

_SAMPLE_COUNT = 200_000
_MAX_SITE_COUNT = 10**9  # Other programs store it in 32 bits.
_MIN_PROBABILITY = 1e-300


def get_chain_order(motif: Motif) -> int:
    """Return the largest distance between two positions that `motif` lets depend on each other."""
    if len(motif.components) > 1:
        return motif.width - 1
    return max(scope[-1] - scope[0] for scope in motif.components[0].scopes)


def compute_window_joints(motif: Motif, order: int) -> list[Factor]:
    """Return the joint distribution of each position and the up to `order` positions before it."""
    scopes = tuple(tuple(range(max(end - order, 0), end + 1)) for end in range(motif.width))
    with add_error_context(f"motif {motif.id}"):
        joints = compute_marginals(motif.components, motif.mixture_weights, motif.width, scopes)
    return list(FactorSum(scopes, np.maximum(joints.values, _MIN_PROBABILITY)))


def compute_conditionals(joint: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the distribution of the last axis of `joint`, given the others."""
    return joint / joint.sum(axis=-1, keepdims=True)


def fit_chain(motif: Motif, order: int) -> FactorSum:
    """Return the log2 probabilities of the chain of `order` that diverges least from `motif`."""
    return FactorSum.from_factors(
        Factor(scope, np.log2(compute_conditionals(joint)))
        for scope, joint in compute_window_joints(motif, order)
    )


def compute_lost_bits(motif: Motif, order: int) -> tuple[float, float]:
    """Return the information that `fit_chain` loses, and the information of `motif`, in bits.

    The loss is the Kullback-Leibler divergence. It is exact, except for a mixture, for which it is
    estimated from seeded samples.
    """
    chain_entropy = -sum(
        float((joint * np.log2(compute_conditionals(joint))).sum())
        for _, joint in compute_window_joints(motif, order)
    )
    if len(motif.components) == 1:
        (component,) = motif.components
        joints = compute_marginals([component], [1], motif.width, component.scopes)
        entropy = compute_log2_total(component, motif.width) - joints.values @ component.values
        lost_bits = chain_entropy - entropy
    else:
        mixture = _normalize_mixture(motif)
        kmers = mixture.sample(_SAMPLE_COUNT)
        log_ratios = mixture.log2_prob(kmers) - fit_chain(motif, order)(kmers)
        lost_bits = log_ratios.mean()
    lost_bits = max(float(lost_bits), 0)
    return lost_bits, 2 * motif.width - chain_entropy + lost_bits


def _normalize_mixture(motif: Motif) -> Motif:
    """Return the probability model that is proportional to `2 ** motif.model_score`."""
    if not motif.is_weights:
        return motif
    log2_totals = [compute_log2_total(component, motif.width) for component in motif.components]
    log2_masses = np.log2(motif.mixture_weights) + log2_totals
    components = [
        component.add_constant(-log2_total)
        for component, log2_total in zip(motif.components, log2_totals, strict=True)
    ]
    return Motif(
        id=motif.id,
        name=motif.name,
        kind=motif.kind,
        components=tuple(components),
        mixture_weights=tuple(np.exp2(log2_masses - np.logaddexp2.reduce(log2_masses))),
    )


def get_counts(motif: Motif, order: int = 0) -> NDArray[np.float64]:
    """Return the counts of the bases (`order` 0) or of the adjacent pairs (`order` 1) of `motif`.

    These are `motif.counts` if they are of that kind, or else `infer_counts` of the marginals.
    """
    if motif.counts is not None and motif.counts.shape[1] == 4 ** (order + 1):
        return motif.counts
    if order == 0:
        return infer_counts(motif.marginals)
    return infer_counts(
        np.array([joint.ravel() for _, joint in compute_window_joints(motif, 1)[1:]])
    )


def infer_counts(
    probabilities: NDArray[np.float64], site_count: float | None = None
) -> NDArray[np.float64]:
    """Return the counts of `site_count` sites that a pseudocount of 1 turns into `probabilities`.

    Negative counts are clipped. By default, `site_count` is large enough that there are none.
    """
    pseudocount = 1 / probabilities.shape[1]
    if site_count is None:
        min_site_count = pseudocount / max(probabilities.min(), _MIN_PROBABILITY) - 1
        site_count = math.ceil(min(max(min_site_count, DEFAULT_SITE_COUNT), _MAX_SITE_COUNT))
    return np.maximum(probabilities * (site_count + 1) - pseudocount, 0).round(12)
