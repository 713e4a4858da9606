"""Position-specific Markov models: each position depends on the positions just before it."""

import numpy as np
from numpy.typing import NDArray

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.dirichlet import shrink_counts
from fastscan.models.background import Background
from fastscan.models.families import add_pseudocount
from fastscan.models.motif import Motif

# In nats. A conserved position gains up to 0.75 from any context, only because the longer context
# dilutes its pseudocount.
_MIN_LOG_EVIDENCE_GAIN = 1.0


def fit_markov(
    sites: WeightedSites, order: int, pseudocount: float, background: Background
) -> Motif:
    """Fit a Markov model of `order` to `sites`, with each order shrunk toward the order below.

    The prior expects one more base of context to have the effect that it has in `background`.
    Otherwise a position without binding preference would predict real DNA worse than `background`.
    """
    background_conditionals = [
        _normalize_rows(background.frequencies(length).reshape(-1, 4))
        for length in range(1, background.order + 2)
    ]
    conditionals = []
    for position in range(sites.width):
        context_length = min(order, position)
        counts = sites.count_combinations(range(position - context_length, position + 1))
        conditionals.append(
            _fit_conditional(counts, context_length, pseudocount, background_conditionals)
        )
    return Motif.from_markov(conditionals)


def _fit_conditional(
    counts: NDArray[np.float64],
    context_length: int,
    pseudocount: float,
    background_conditionals: list[NDArray[np.float64]],
) -> NDArray[np.float64]:
    """Estimate one position's conditional table from the `counts` of its base and its context."""
    table = add_pseudocount(counts.reshape(-1, 4).sum(axis=0), pseudocount)
    for order in range(1, context_length + 1):
        table = _extend_context(table)
        if order < len(background_conditionals):
            lower_order = _extend_context(background_conditionals[order - 1])
            table = _normalize_rows(table * background_conditionals[order] / lower_order)
        context_counts = counts.reshape(-1, 4**order, 4).sum(axis=0)
        is_observed = context_counts.any(axis=1)
        posterior, log_evidence = shrink_counts(context_counts[is_observed], table[is_observed])
        prior_log_likelihood = (context_counts * np.log(table)).sum()
        if log_evidence - prior_log_likelihood > _MIN_LOG_EVIDENCE_GAIN:
            table[is_observed] = posterior
    return table


def _extend_context(table: NDArray[np.float64]) -> NDArray[np.float64]:
    """Repeat the rows of `table` for each value of one more, earlier base of context."""
    return np.tile(table, (4, 1))


def _normalize_rows(table: NDArray[np.float64]) -> NDArray[np.float64]:
    return add_pseudocount(table, 0)
