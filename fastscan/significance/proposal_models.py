"""The trellises that proposals tilt: one proposal model for each component of a motif.

A proposal model is exact if the component and the background fit one small trellis. Otherwise it
uses a background of a lower order and, if that is not enough, fewer of the component's factors.
The omitted terms, its residual, are approximated by terms over adjacent bases, fitted to the k-mers
that it draws. That affects only the number of draws needed for a given accuracy, since weights and
scores use the true background and model.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.sampling import accumulate_path_scores
from fastscan.kernels.trellis import Trellis
from fastscan.models.background import Background
from fastscan.models.elimination_order import make_topology, plan_blocks
from fastscan.models.factors import SCORE_SCALE, FactorSum, Regrouping
from fastscan.models.kmers import KmerArray
from fastscan.models.motif import Motif
from fastscan.models.scoring import score_fixed_point
from fastscan.models.trellis import count_trellis_edges, find_score_extremes, make_trellis
from fastscan.significance.factor_projection import (
    fit_position_chain,
    get_projection_scopes,
    project_factors,
)

# Limits on the trellis edges of all components together. Order 1 holds most of a real background's
# structure (mainly CpG), so it may use `_MAX_EDGES`; higher orders must meet both limits.
_MAX_EDGES_PER_POSITION = 16_384
_MAX_EDGES = 1 << 21


class Residual(NamedTuple):
    """The fixed-point terms that a simplified trellis omits."""

    trellis: Trellis  # Without any approximation of those terms.
    background_terms: FactorSum
    motif_terms: FactorSum | None
    is_log_odds: bool
    has_adjacent_pairs: bool  # Whether an edge determines the preceding base as well as its own.
    edge_regrouping: Regrouping  # Maps projected terms onto the edges.


class ProposalModel(NamedTuple):
    """A trellis that approximates the background's probabilities and one component's scores."""

    trellis: Trellis
    best_score: int
    residual: Residual | None = None

    @classmethod
    def from_trellis(cls, trellis: Trellis, residual: Residual | None = None) -> Self:
        """Create the model of `trellis`, finding its best score."""
        return cls(trellis, find_score_extremes(trellis).highest, residual)

    def fit_residual(self, kmers: KmerArray) -> Self:
        """Return the model whose approximation of the residual is best near `kmers`."""
        residual = self.residual
        if residual is None:
            return self
        chain = fit_position_chain(kmers, residual.has_adjacent_pairs)
        log_probabilities = project_factors(residual.background_terms, chain)
        scores = np.zeros_like(log_probabilities)
        if residual.motif_terms is not None:
            scores += project_factors(residual.motif_terms, chain)
        if residual.is_log_odds:
            scores -= log_probabilities
        edge_scores = residual.edge_regrouping.build_tables(np.rint(scores).astype(np.int32))
        edge_logs = residual.edge_regrouping.build_tables(log_probabilities / SCORE_SCALE)
        trellis = residual.trellis._replace(
            scores=residual.trellis.scores + edge_scores,
            probabilities=residual.trellis.probabilities * np.exp2(edge_logs),
        )
        return self.from_trellis(trellis, residual)

    def score_kmers(self, kmers: KmerArray) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return each k-mer's score on this trellis, and the natural log of its probability."""
        scores = np.zeros(len(kmers), np.int64)
        log_probabilities = np.zeros((2, len(kmers)))  # The second row is the kernel's workspace.
        states = np.zeros(len(kmers), np.int32)
        columns = np.ascontiguousarray(kmers.T)
        accumulate_path_scores(self.trellis, columns, states, scores, log_probabilities)
        return scores, log_probabilities[0]


def make_proposal_models(
    motif: Motif, background: Background, *, allow_large: bool = False
) -> list[ProposalModel]:
    """Build a model for each component. With `allow_large` they cost more but need fewer draws."""
    component_count = len(motif.components)
    max_edges = _MAX_EDGES // component_count
    max_high_order_edges = max_edges
    if not allow_large:
        edges_for_width = _MAX_EDGES_PER_POSITION * motif.width // component_count
        max_high_order_edges = min(edges_for_width, max_edges)
    return [
        _make_proposal_model(component, motif, background, max_high_order_edges, max_edges)
        for component in motif.fixed_point_components
    ]


def find_best_kmer(
    motif: Motif, background: Background, models: Sequence[ProposalModel], *start_kmers: KmerArray
) -> KmerArray:
    """Return the highest-scoring k-mer, as an array of one row.

    It is the global optimum for one exact model. Otherwise it is found by hill climbing from each
    model's best k-mer and from `start_kmers`.
    """
    model_optima = [find_score_extremes(model.trellis).paths.best_kmer for model in models]
    kmers = np.concatenate([model_optima, *start_kmers])
    if len(models) == 1 and models[0].residual is None:
        return kmers[:1]
    width = motif.width
    substitutions = np.zeros((1 + 3 * width, width), np.uint8)  # XOR masks; row 0 is the identity.
    substitutions[1:] = np.kron(np.eye(width), [[1], [2], [3]])
    while True:
        neighbors = np.unique(kmers, axis=0)[:, None] ^ substitutions
        scores = score_fixed_point(motif, background, neighbors.reshape(-1, width))
        scores = scores.reshape(len(neighbors), -1)
        best_substitutions = scores.argmax(axis=1)
        kmers = neighbors[np.arange(len(neighbors)), best_substitutions]
        if not best_substitutions.any():
            return kmers[[scores[:, 0].argmax()]]


def _make_proposal_model(
    component: FactorSum,
    motif: Motif,
    background: Background,
    max_high_order_edges: int,
    max_edges: int,
) -> ProposalModel:
    width = motif.width
    order = background.order
    while order > 1 and count_trellis_edges(component.scopes, width, order) > max_high_order_edges:
        order -= 1
    if order == 1 and count_trellis_edges(component.scopes, width, order) > max_edges:
        order = 0
    kept_factors = component
    dropped_factors = None
    if count_trellis_edges(component.scopes, width, order) > max_edges:
        # A tree's edges matter more than an order-1 background, so they take precedence.
        pair_scopes = tuple(scope for scope in component.scopes if len(scope) <= 2)
        reserved_order = 1 if count_trellis_edges(pair_scopes, width, 1) <= max_edges else 0
        kept_factors, dropped_factors = _drop_factors(component, width, reserved_order, max_edges)
        order = min(background.order, reserved_order)
    reduced_background = background.reduce_order(order)
    trellis = make_trellis(kept_factors, width, reduced_background, odds=not motif.is_weights)
    if order == background.order and dropped_factors is None:
        return ProposalModel.from_trellis(trellis)

    trellis_scopes = kept_factors.scopes + Background.get_factor_scopes(order, width)
    topology = make_topology(plan_blocks(trellis_scopes, width))
    full_terms = background.get_fixed_point_factors(width)
    residual = Residual(
        trellis=trellis,
        background_terms=full_terms + -reduced_background.get_fixed_point_factors(width),
        motif_terms=dropped_factors,
        is_log_odds=not motif.is_weights,
        has_adjacent_pairs=order > 0,
        edge_regrouping=topology.get_regrouping(get_projection_scopes(width, order > 0)),
    )
    model = ProposalModel.from_trellis(trellis, residual)
    if dropped_factors is None:
        return model
    # No k-mers have been drawn yet, so the dropped factors are fitted to uniform DNA.
    return model.fit_residual(np.empty((0, width), np.uint8))


def _drop_factors(
    component: FactorSum, width: int, order: int, max_edges: int
) -> tuple[FactorSum, FactorSum]:
    """Return the factors that fit in `max_edges`, small and local ones first, and the others."""
    factors = sorted(component, key=lambda factor: (factor.table.ndim, np.ptp(factor.positions)))
    small_count = sum(factor.table.ndim <= 2 for factor in factors)
    kept_count = len(factors)
    while True:
        # Try all the small factors together before dropping any of them.
        min_count = small_count if kept_count > small_count else 1
        kept_count = max(kept_count * 7 // 8, min_count, 1)
        kept = FactorSum.from_factors(factors[:kept_count])
        if kept_count == 1 or count_trellis_edges(kept.scopes, width, order) <= max_edges:
            return kept, FactorSum.from_factors(factors[kept_count:])
