"""From scores to p-values: the `ScoreDistribution` interface, and a module for each estimator."""

import math
import typing
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from fastscan.errors import InputError, LimitError
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE, FactorSum
from fastscan.models.motif import Motif
from fastscan.significance.distribution import ScoreDistribution
lazy from fastscan.models.elimination_order import MAX_EDGES
lazy from fastscan.models.sampling import check_integer
lazy from fastscan.models.trellis import count_trellis_edges
lazy from fastscan.significance.enumeration import EnumeratedDistribution
lazy from fastscan.significance.exact import (
    MAX_CHAIN_COUNT,
    ExactDistribution,
    TailBatch,
    estimate_exact_seconds,
)
lazy from fastscan.significance.gaussian import GaussianDistribution
lazy from fastscan.significance.sampled import estimate_by_sampling

__all__ = ["METHODS", "Method", "ScoreDistribution", "score_distribution"]

Method = Literal["auto", "exact", "importance", "compound", "naive", "gaussian"]
METHODS: tuple[Method, ...] = typing.get_args(Method)
MAX_ENUMERATED_WIDTH = 12
MAX_SAMPLES = 20_000_000
# The time is estimated from the model's shape, never measured, so the choice is reproducible.
_MAX_AUTO_EXACT_SECONDS = 1.0
_MAX_SIMPLIFIED_BIN_WIDTH = 100


def score_distribution(
    motif: Motif,
    background: Background,
    method: Method = "auto",
    samples: int | None = None,
    seed: int = 0,
    *,
    gc: float | None = None,
) -> ScoreDistribution:
    """Compute the distribution of a motif's score over k-mers drawn from the background.

    The result depends only on the arguments.

    Parameters
    ----------
    motif
        The binding model.
    background
        The null model, which also defines the log-odds score.
    method
        The estimator. `auto` is `exact` where that takes about a second or less, and otherwise
        `importance` with enough samples for an error of 3%.
    samples
        The number of random draws, for the estimators that sample. The default depends on `method`.
    seed
        The seed of those draws.
    gc
        A GC fraction from 0 to 1. K-mers are then drawn from the chain of its GC bin, as for a
        window with that local GC content. The default is the pooled chain, which always defines
        the score. It has no effect on a background without GC bins.

    Returns
    -------
    ScoreDistribution
        Converts scores to p-values, and p-values to score thresholds.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[97, 1, 1, 1], [1, 97, 1, 1]])
    >>> distribution = fastscan.score_distribution(motif, fastscan.Background.uniform())
    >>> float(distribution.pvalue(3.0))
    0.0625
    """
    for argument, expected_type in ((motif, Motif), (background, Background)):
        if not isinstance(argument, expected_type):
            raise InputError(
                f"expected one {expected_type.__name__}, found a {type(argument).__name__}"
            )
    check_estimator(method, samples, seed)
    bin_index = 0 if gc is None else background.find_gc_bin(gc)
    if gc is None:
        background = background.pooled
    if uses_dynamic_program(motif, background, method):
        chain_index = bin_index % MAX_CHAIN_COUNT
        chains = background.gc_chains[bin_index - chain_index :][:MAX_CHAIN_COUNT]
        return ExactDistribution(TailBatch([motif], background, chains), 0, chain_index)
    chains = background.gc_chains[bin_index : bin_index + 1]
    return estimate_distributions(motif, background, chains, method, samples, seed)[0]


def estimate_distributions(
    motif: Motif,
    background: Background,
    chains: Sequence[Background],
    method: Method,
    samples: int | None,
    seed: int,
) -> tuple[ScoreDistribution, ...]:
    """Return the distribution under each of the background's `chains`, without the dynamic program.

    Each has its whole tail.
    """
    if background.gc_bin_count > 1:
        _check_bin_sampling(motif, background, method)
        motif = _fix_scores(motif, background)
    return tuple(_make_distribution(motif, chain, method, samples, seed) for chain in chains)


def _fix_scores(motif: Motif, background: Background) -> Motif:
    """Return the weight matrix whose fixed-point scores equal those of `motif` on `background`.

    `Motif.as_weights` differs by a few units, as it leaves the background's terms unrounded.
    """
    if motif.is_weights:
        return motif
    factors = background.get_fixed_point_factors(motif.width)
    background_term = FactorSum(factors.scopes, -factors.values / SCORE_SCALE)
    components = tuple(component + background_term for component in motif.components)
    return replace(motif, components=components, is_weights=True)


def _check_bin_sampling(motif: Motif, background: Background, method: Method) -> None:
    """Refuse a model for which `auto` would sample for minutes, and still be imprecise."""
    if method != "auto" or motif.width <= _MAX_SIMPLIFIED_BIN_WIDTH:
        return
    for component in motif.components:
        if count_trellis_edges(component.scopes, motif.width, background.order) > MAX_EDGES:
            raise LimitError(
                f"motif {motif.id}: this {motif.kind} model has distant dependencies and width "
                f"{motif.width}; the limit for p-values by GC bin is {_MAX_SIMPLIFIED_BIN_WIDTH}: "
                "use a background without GC bins"
            )


def uses_dynamic_program(motif: Motif, background: Background, method: Method) -> bool:
    """Return whether `method` computes the tail of `motif` in a `TailBatch`."""
    if method not in ("auto", "exact"):
        return False
    seconds = estimate_exact_seconds(motif, background)
    if method == "exact" and motif.width > MAX_ENUMERATED_WIDTH:
        return seconds < math.inf
    return seconds <= _MAX_AUTO_EXACT_SECONDS


def _make_distribution(
    motif: Motif, background: Background, method: Method, samples: int | None, seed: int
) -> ScoreDistribution:
    if method == "gaussian":
        return GaussianDistribution(motif, background, samples, seed)
    if method not in ("auto", "exact"):
        return estimate_by_sampling(motif, background, method, samples, seed, replaces_exact=False)

    if motif.width <= MAX_ENUMERATED_WIDTH:
        return EnumeratedDistribution(motif, background)
    if method == "auto":
        is_exact_feasible = estimate_exact_seconds(motif, background) < math.inf
        return estimate_by_sampling(
            motif, background, method, samples, seed, replaces_exact=is_exact_feasible
        )
    raise LimitError(
        f"motif {motif.id}: exact p-values for this {motif.kind} model of width "
        f"{motif.width} under an order-{background.order} background exceed the work "
        f"limit (any model fits up to width {MAX_ENUMERATED_WIDTH}); "
        "use the method auto or importance"
    )


def check_estimator(method: str, samples: int | None, seed: int) -> None:
    """Validate these arguments of `score_distribution`."""
    if method not in METHODS:
        raise InputError(f"method is {method!r}, expected one of {', '.join(METHODS)}")
    if seed != 0:
        check_integer(seed, "seed")
    if samples is not None:
        check_integer(samples, "samples", 1)
        if samples > MAX_SAMPLES:
            raise LimitError(f"samples is {samples:,}; the limit is {MAX_SAMPLES:,}")
