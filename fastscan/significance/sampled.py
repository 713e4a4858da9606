"""The sampling estimators `naive`, `compound` and `importance`, and the sample size of `auto`."""

import math
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import warn
from fastscan.kernels.score_histograms import DRAW_INDEX_MASK, compute_weighted_tail
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.models.sampling import PROPOSAL_STREAM, make_generator
from fastscan.models.scoring import score_fixed_point
from fastscan.significance.distribution import ScoreDistribution, Tail, ceil_to_fixed_point
from fastscan.significance.importance_sampling import ImportanceSampler, allocate_samples
from fastscan.significance.proposal_models import find_best_kmer, make_proposal_models
from fastscan.significance.proposal_schedules import (
    make_compound_schedule,
    make_importance_schedule,
)

DEFAULT_SAMPLES = {"naive": 1_000_000, "compound": 40_822, "importance": 40_822, "auto": 80_000}
# `auto` adds samples until no p-value above AUTO_MIN_PVALUE has a larger relative standard error.
AUTO_MAX_ERROR = 0.025
AUTO_MIN_PVALUE = 1e-12
AUTO_MAX_SAMPLES = 4_000_000
# Above this width the limit falls with its square, as the cost of a draw rises.
_MAX_WIDTH_FOR_MAX_SAMPLES = 35
# The largest relative standard error at a scan's threshold: that of nine unweighted draws.
_MAX_THRESHOLD_ERROR = 1 / 3
_AUTO_MAX_THRESHOLD_ERROR = 0.1
_PILOT_SAMPLES = 3000


class SampledDistribution(ScoreDistribution):
    """A p-value table with standard errors. It keeps no draws, so its pickle is small."""

    def __init__(
        self,
        method: str,
        sampler: ImportanceSampler,
        counts: NDArray[np.int64],
        max_threshold_error: float,
    ) -> None:
        self.method = method
        self.samples = int(counts.sum())
        draws, top_kmers = sampler.draw_weighted_kmers(counts)
        scores = np.empty(self.samples, np.int32)
        pvalues, errors = np.empty((2, self.samples))
        entry_count = compute_weighted_tail(draws, np.zeros(len(counts)), scores, pvalues, errors)
        scores = scores[:entry_count].copy()
        pvalues = pvalues[:entry_count]

        # The rule of three: had the k-mers above the top draw the weight of three draws, 95% of
        # runs would have drawn one of them.
        upper_bound = 3 * draws.weights[draws.keys[:8] & DRAW_INDEX_MASK].max()
        self._upper_bound_count = int(pvalues.searchsorted(upper_bound))
        pvalues = _round_to_24_bits(np.maximum(pvalues, upper_bound))
        best_kmer = find_best_kmer(sampler.motif, sampler.background, sampler.models, top_kmers)
        min_pvalue = 2 ** sampler.background.log2_prob(best_kmer).item()
        pvalues = np.clip(pvalues, min_pvalue, 1)
        pvalues[-1] = 1
        self._tail = Tail(scores, pvalues)
        self._relative_errors = errors[:entry_count].astype(np.float16)
        self._relative_errors[: self._upper_bound_count] = 1

        imprecise_indices = np.flatnonzero(self._relative_errors > max_threshold_error)
        first_precise_index = int(imprecise_indices.max(initial=-1)) + 1
        best_score = score_fixed_point(sampler.motif, sampler.background, best_kmer)[0]
        if first_precise_index == 0 and best_score <= scores[0]:
            # The best k-mer's p-value is precise, so any smaller threshold has no hits.
            self._resolution = 0.0
        else:
            self._resolution = pvalues.item(min(first_precise_index, entry_count - 1))

    def get_tail(self, *, pvalue: float = 0.0, score: float = np.inf) -> Tail:
        return self._tail

    @property
    def resolution(self) -> float:
        return self._resolution

    @overload
    def stderr(self, scores: float) -> float: ...
    @overload
    def stderr(self, scores: ArrayLike) -> NDArray[np.float64]: ...
    def stderr(self, scores: ArrayLike) -> float | NDArray[np.float64]:
        indices = self._tail.find_indices(ceil_to_fixed_point(scores))
        return self._tail.pvalues[indices] * self._relative_errors[indices]

    @overload
    def is_bound(self, scores: float) -> bool: ...
    @overload
    def is_bound(self, scores: ArrayLike) -> NDArray[np.bool_]: ...
    def is_bound(self, scores: ArrayLike) -> bool | NDArray[np.bool_]:
        fixed_point_scores = ceil_to_fixed_point(scores)
        exceeds_all_draws = fixed_point_scores > self._tail.scores[0]
        indices = self._tail.find_indices(fixed_point_scores)
        return exceeds_all_draws | (indices < self._upper_bound_count)

    def get_max_error(self, min_pvalue: float) -> float:
        """Return the largest relative standard error of the p-values from `min_pvalue` to 1."""
        start = max(self._tail.count_passing(min_pvalue) - 1, 0)
        return float(self._relative_errors[start:].max())


def estimate_by_sampling(
    motif: Motif,
    background: Background,
    method: str,
    samples: int | None,
    seed: int,
    *,
    replaces_exact: bool,
) -> SampledDistribution:
    """Run a sampling `method`; for `auto`, run `importance` until it reaches `AUTO_MAX_ERROR`.

    `replaces_exact` means that `auto` skipped a feasible exact computation to save time. The
    default sample size is then larger, for a similar accuracy.
    """
    estimator = "importance" if method == "auto" else method
    sample_count = int(samples or DEFAULT_SAMPLES[method] * (4 if replaces_exact else 1))
    generator = make_generator(seed, PROPOSAL_STREAM)
    # `auto` compensates for a simpler proposal with more draws, which is faster.
    models = make_proposal_models(motif, background, allow_large=method == "importance")
    if estimator == "compound":
        proposals, fractions = make_compound_schedule(models, motif.is_weights)
    else:
        proposals = make_importance_schedule(models, generator) if estimator == "importance" else []
        fractions = np.ones(1 + len(proposals))
    sampler = ImportanceSampler(motif, background, models, proposals, seed)
    pilot_count = 0
    if estimator == "importance" and sample_count >= 4 * _PILOT_SAMPLES:
        pilot_count = _PILOT_SAMPLES  # Counted as samples, but excluded from the estimate.
        fractions = sampler.tune_fractions(pilot_count, generator)
    max_threshold_error = _AUTO_MAX_THRESHOLD_ERROR if method == "auto" else _MAX_THRESHOLD_ERROR
    max_sample_count = int(AUTO_MAX_SAMPLES * min(_MAX_WIDTH_FOR_MAX_SAMPLES / motif.width, 1) ** 2)
    while True:
        counts = allocate_samples(sample_count - pilot_count, fractions)
        distribution = SampledDistribution(estimator, sampler, counts, max_threshold_error)
        distribution.samples += pilot_count
        error = distribution.get_max_error(AUTO_MIN_PVALUE)
        if method != "auto" or error <= AUTO_MAX_ERROR:
            return distribution
        if samples or sample_count >= max_sample_count:
            warn(
                f"motif {motif.id}: after {sample_count:,} draws its p-values still have standard "
                f"errors of up to {error:.1%}; more samples would lower them"
            )
            return distribution
        required_count = 1.25 * sample_count * min(error / AUTO_MAX_ERROR, 3) ** 2
        sample_count = min(math.ceil(required_count), max_sample_count)


def _round_to_24_bits(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Drop the low mantissa bits, in which the `exp` of different CPUs disagrees."""
    mantissas, exponents = np.frexp(values)
    return np.ldexp(mantissas.astype(np.float32), exponents, dtype=np.float64)
