"""Probability estimates from counts under Dirichlet priors."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import gammaln

# The prior strengths that shrinkage chooses from, in pseudo-sites for each row of a table.
_PRIOR_STRENGTHS = 2.0 ** np.arange(2, 18, 1.5)


def compute_log_evidence(
    counts: NDArray[np.float64], prior: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the log marginal likelihood of `counts`, for a Dirichlet `prior` on the last axis."""
    strength = prior.sum(axis=-1)
    cell_terms = (gammaln(counts + prior) - gammaln(prior)).sum(axis=-1)
    return cell_terms + gammaln(strength) - gammaln(strength + counts.sum(axis=-1))


def compute_posterior_mean(
    counts: NDArray[np.float64], prior: NDArray[np.float64] | float
) -> NDArray[np.float64]:
    """Return `counts + prior`, normalized to probabilities along the last axis."""
    posterior = counts + prior
    return posterior / posterior.sum(axis=-1, keepdims=True)


def shrink_counts(
    counts: NDArray[np.float64], target: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Estimate probabilities from tables of `counts`, shrunk toward the `target` probabilities.

    The last two axes are a table's rows and outcomes. Each table gets the prior strength with the
    highest marginal likelihood. Returns the posterior means, and each table's log evidence at that
    strength.
    """
    priors = np.multiply.outer(_PRIOR_STRENGTHS, target)
    log_evidence = compute_log_evidence(counts, priors).sum(axis=-1)
    strengths = _PRIOR_STRENGTHS[log_evidence.argmax(axis=0), None, None]
    return compute_posterior_mean(counts, strengths * target), log_evidence.max(axis=0)
