"""Mixtures of PSSMs and of trees, by (structural) expectation-maximization with seeded restarts."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.kernels.weighted_counts import run_expectation_step
from fastscan.learning.counts import iter_row_batches
from fastscan.learning.dirichlet import compute_posterior_mean
from fastscan.learning.families.tree import estimate_conditionals, find_best_forest, make_tree_motif
from fastscan.models.families import add_pseudocount
from fastscan.models.motif import Motif

_RESTART_COUNT = 4
_STEPS_PER_ROUND = 5  # Choosing edges costs more than an EM step, so it is done once per round.
_ROUNDS_PER_RESTART = 2
_MAX_ROUNDS = 12
_CONVERGENCE_TOLERANCE = 1e-3  # In nats per site and round.
_PRIOR_STRENGTH = 16.0  # Pseudo-sites that shrink each component toward the PSSM of all sites.
_MIN_SQUARED_DISTANCE = 1e-6  # Lets a center be drawn even if every site equals an earlier one.


def fit_mixture(
    sites: WeightedSites,
    component_count: int,
    pseudocount: float,
    *,
    has_edges: bool,
    seed: int,
    previous_model: Motif | None = None,
) -> Motif:
    """Fit a mixture of trees if `has_edges`, or else of PSSMs, to `sites`.

    The best of a few short runs is continued to convergence. With `previous_model`, that mixture
    is improved by one round instead.
    """
    # The pseudocount is divided among the components. Otherwise a mixture would be better than the
    # PSSM only because of a different amount of smoothing.
    pssm = add_pseudocount(sites.count_columns(), pseudocount)
    prior = _PRIOR_STRENGTH * pssm + pseudocount / 4 / component_count
    if previous_model is None:
        restarts = _iter_restarts(sites.merge_duplicates(), component_count, prior, has_edges, seed)
        optimizer = max(restarts, key=lambda restart: restart.mean_log_likelihood)
        optimizer.run_rounds(_MAX_ROUNDS)
    else:
        responsibilities = _compute_responsibilities(previous_model, sites)
        optimizer = _MixtureOptimizer(sites, responsibilities, prior, has_edges)
        optimizer.run_rounds(1)
    return optimizer.make_motif()


class _MixtureOptimizer:
    """The state of EM from one initialization. A PSSM is treated as a tree without edges."""

    def __init__(
        self,
        sites: WeightedSites,
        responsibilities: NDArray[np.float64],
        prior: NDArray[np.float64],
        has_edges: bool,
    ) -> None:
        """Start from `responsibilities[component, site]`, with a `prior` of shape (width, 4)."""
        component_count = len(responsibilities)
        self.mean_log_likelihood = -np.inf
        self._sites = sites
        self._prior = prior
        self._has_edges = has_edges
        self._component_site_weights = responsibilities * sites.weights
        self._parents = np.tile(np.arange(sites.width), (component_count, 1))
        # The axes are: component, position, the parent's base, the position's base.
        counts_shape = (component_count, sites.width, 4, 4)
        self._edge_counts: NDArray[np.float64] = np.zeros(counts_shape)
        if not has_edges:
            # The counts of a root are summed over the parent's base, so any row can store them.
            for component, weights in enumerate(self._component_site_weights):
                column_counts = WeightedSites(sites.kmers, weights).count_columns()
                self._edge_counts[component, :, 0] = column_counts

    def run_rounds(self, max_rounds: int) -> None:
        """Alternate the choice of edges with EM steps, until convergence or for `max_rounds`."""
        for _ in range(max_rounds):
            previous_log_likelihood = self.mean_log_likelihood
            if self._has_edges:
                self._update_edges()
            for _ in range(_STEPS_PER_ROUND):
                self._run_step()
            if self.mean_log_likelihood - previous_log_likelihood < _CONVERGENCE_TOLERANCE:
                break

    def make_motif(self) -> Motif:
        """Return the mixture, with its components in descending order of weight."""
        mixture_weights, conditionals = self._estimate_parameters()
        component_order = np.argsort(-mixture_weights, kind="stable")
        components = []
        for index in component_order:
            if self._has_edges:
                components.append(make_tree_motif(self._parents[index], conditionals[index]))
            else:
                components.append(Motif.from_counts(conditionals[index, :, 0], pseudocount=0))
        return Motif.from_mixture(components, mixture_weights[component_order])

    def _update_edges(self) -> None:
        for component, weights in enumerate(self._component_site_weights):
            parents, edge_counts = find_best_forest(WeightedSites(self._sites.kmers, weights))
            self._parents[component] = parents
            self._edge_counts[component] = edge_counts

    def _estimate_parameters(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Run the M-step. Returns the mixture weights and each component's conditionals."""
        column_counts = self._edge_counts.sum(axis=-2)
        marginals = compute_posterior_mean(column_counts, self._prior)
        component_totals = column_counts[:, 0].sum(axis=-1)
        mixture_weights = add_pseudocount(component_totals, len(component_totals))
        return mixture_weights, estimate_conditionals(self._parents, self._edge_counts, marginals)

    def _run_step(self) -> None:
        """Run an M-step and then an E-step."""
        kmers, weights = self._sites
        mixture_weights, conditionals = self._estimate_parameters()
        log_conditionals = np.log(conditionals)
        # Every site uses one cell of position 0, so that table can include the mixture weight.
        log_conditionals[:, 0] += np.log(mixture_weights)[:, None, None]
        log_probabilities = log_conditionals.reshape(len(mixture_weights), -1)
        counts = np.zeros_like(log_probabilities)
        log_likelihood = 0.0
        for rows in iter_row_batches(len(kmers), 2 * self._parents.size):
            batch_weights = np.empty_like(self._component_site_weights[:, rows], order="C")
            log_likelihood += run_expectation_step(
                kmers[rows], weights[rows], self._parents, log_probabilities, batch_weights, counts
            )
            self._component_site_weights[:, rows] = batch_weights
        self._edge_counts = counts.reshape(conditionals.shape)
        self.mean_log_likelihood = log_likelihood / weights.sum()


def _iter_restarts(
    sites: WeightedSites,
    component_count: int,
    prior: NDArray[np.float64],
    has_edges: bool,
    seed: int,
) -> Iterator[_MixtureOptimizer]:
    """Yield short EM runs from random initializations."""
    generator = np.random.default_rng(seed)
    for _ in range(_RESTART_COUNT):
        responsibilities = _draw_initial_responsibilities(sites, component_count, generator)
        optimizer = _MixtureOptimizer(sites, responsibilities, prior, has_edges)
        optimizer.run_rounds(_ROUNDS_PER_RESTART)
        yield optimizer


def _draw_initial_responsibilities(
    sites: WeightedSites, component_count: int, generator: np.random.Generator
) -> NDArray[np.float64]:
    """Form soft clusters around random sites, drawn by Hamming distance as in k-means++."""
    distances = []
    draw_weights = sites.weights
    for _ in range(component_count):
        center_index = generator.choice(sites.site_count, p=draw_weights / draw_weights.sum())
        distances.append((sites.kmers != sites.kmers[center_index]).sum(axis=1))
        nearest_distances = np.min(distances, axis=0)
        draw_weights = sites.weights * (nearest_distances**2 + _MIN_SQUARED_DISTANCE)
    return _normalize_log2_columns(-np.array(distances, np.float64))


def _compute_responsibilities(mixture: Motif, sites: WeightedSites) -> NDArray[np.float64]:
    """Return the posterior probabilities `[component, site]` under `mixture`."""
    log2_probabilities = np.array([component(sites.kmers) for component in mixture.components])
    return _normalize_log2_columns(log2_probabilities + np.log2(mixture.mixture_weights)[:, None])


def _normalize_log2_columns(log2_weights: NDArray[np.float64]) -> NDArray[np.float64]:
    """Convert `log2_weights` to probabilities that sum to 1 in each column."""
    weights = np.exp2(log2_weights - log2_weights.max(axis=0))
    return weights / weights.sum(axis=0)
