"""Draw k-mers from a mixture of proposals, and compute their importance weights.

With n_i draws from proposal Q_i, a k-mer x has the weight `B(x) / sum_i n_i Q_i(x)`, regardless of
the proposal that drew it. Proposal 0 is the background B itself.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.score_histograms import DRAW_INDEX_BITS, WeightedDraws
from fastscan.models.background import Background
from fastscan.models.kmers import KmerArray
from fastscan.models.motif import Motif
from fastscan.models.sampling import (
    BIT_SLOPE,
    BLOCK_KMERS,
    PROPOSAL_STREAM,
    draw_kmers,
    make_generator,
)
from fastscan.models.scoring import score_fixed_point
from fastscan.significance.proposal_models import ProposalModel
from fastscan.significance.proposal_schedules import Proposal

_MAX_LOG_RATIO = 680.0  # Keeps sums of exponentials finite, and so p-values above about 1e-300.
_TUNED_PVALUES = np.logspace(-0.5, -13, 26)
_TUNING_ITERATIONS = 12
# This fraction of the draws is allocated equally: against noise in the pilot run, and for scores
# rarer than the tuned p-values.
_EQUAL_FRACTION = 0.2
_TOP_KMER_COUNT = 4


def allocate_samples(count: int, fractions: NDArray[np.float64]) -> NDArray[np.int64]:
    """Split `count` into integers in proportion to `fractions`. The first is never 0."""
    ends = np.ceil(np.cumsum(fractions) / fractions.sum() * count - 1e-6)
    return np.asarray(np.diff(ends, prepend=0), np.int64)


class ImportanceSampler(NamedTuple):
    """A motif, a background, and the tilted proposals that are drawn from besides it."""

    motif: Motif
    background: Background
    models: list[ProposalModel]
    proposals: list[Proposal]
    seed: int

    def draw_weighted_kmers(self, counts: NDArray[np.int64]) -> tuple[WeightedDraws, KmerArray]:
        """Draw `counts[i]` k-mers from proposal `i`. Also return a few of the highest-scoring."""
        total_count = int(counts.sum())
        keys = np.arange(total_count)
        weights = np.empty(total_count)
        block_maxima = []
        for block_index, start in enumerate(range(0, total_count, BLOCK_KMERS)):
            stop = min(start + BLOCK_KMERS, total_count)
            block_ends = np.clip(counts.cumsum(), start, stop)
            block_counts = np.asarray(np.diff(block_ends, prepend=start), np.int64)
            generator = make_generator(self.seed, PROPOSAL_STREAM, block_index)
            kmers = self._draw_kmers(block_counts, generator)
            # Factors read k-mers by row: transpose them once, not once for each component.
            scores = score_fixed_point(self.motif, self.background, np.ascontiguousarray(kmers))
            keys[start:stop] -= scores << DRAW_INDEX_BITS
            ratios = self._iter_likelihood_ratios(kmers)
            weights[start:stop] = 1 / sum(map(np.multiply, counts, ratios, strict=True))
            block_maxima.append((scores.max(), block_index, kmers[scores.argmax()].copy()))
        keys.sort()
        draws = WeightedDraws(
            keys=keys,
            weights=weights,
            proposal_indices=np.repeat(np.arange(len(counts), dtype=np.uint16), counts),
            inverse_counts=np.where(counts > 1, 1 / np.maximum(counts, 1), 0),
        )
        top_kmers = np.array([kmer for _, _, kmer in sorted(block_maxima)[-_TOP_KMER_COUNT:]])
        return draws, top_kmers

    def tune_fractions(self, count: int, generator: np.random.Generator) -> NDArray[np.float64]:
        """Find from `count` pilot draws the allocation that equalizes the error along the tail."""
        proposal_count = 1 + len(self.proposals)
        equal_fractions = np.full(proposal_count, 1 / proposal_count)
        counts = allocate_samples(count, equal_fractions)
        kmers = self._draw_kmers(counts, generator)
        scores = score_fixed_point(self.motif, self.background, kmers)
        order = np.argsort(-scores, kind="stable")
        negated_scores = -scores[order]
        ratios = np.array(list(self._iter_likelihood_ratios(kmers)))[:, order]
        weights = 1 / (counts @ ratios)
        ratios *= weights
        pvalues = weights.cumsum()
        target_indices = np.minimum(pvalues.searchsorted(_TUNED_PVALUES), count - 1)
        target_stops = np.unique(
            negated_scores.searchsorted(negated_scores[target_indices], "right")
        )
        # Row t holds each k-mer's squared relative contribution to the p-value of target t.
        contributions = np.where(np.arange(count) < target_stops[:, None], weights, 0)
        contributions /= pvalues[target_stops - 1, None]
        contributions *= contributions
        fractions = equal_fractions
        # Multiplicative updates that minimize the sum of the cubed variances.
        for _ in range(_TUNING_ITERATIONS):
            density = fractions @ ratios
            variances = contributions @ (1 / density)
            updated = fractions * np.sqrt(ratios @ (variances**2 @ contributions / density**2))
            tuned_fractions = (1 - _EQUAL_FRACTION) * updated / updated.sum()
            fractions = _EQUAL_FRACTION * equal_fractions + tuned_fractions
        return fractions.round(6)  # So that the last bits of a CPU's `exp` cannot change a count.

    def _draw_kmers(self, counts: NDArray[np.int64], generator: np.random.Generator) -> KmerArray:
        width = self.motif.width
        background_count, *tilted_counts = counts.tolist()
        blocks = [self.background.sampler.draw_kmers(background_count, width, generator).T]
        for proposal, count in zip(self.proposals, tilted_counts, strict=True):
            if count:
                blocks.append(draw_kmers(proposal.model.trellis, proposal.tilt, count, generator).T)
        return np.concatenate(blocks, axis=1, out=np.empty((width, counts.sum()), np.uint8)).T

    def _iter_likelihood_ratios(self, kmers: KmerArray) -> Iterator[NDArray[np.float64]]:
        """Yield `Q(x) / B(x)` of the `kmers` for the background, then for each tilted proposal."""
        yield np.ones(len(kmers))
        if any(proposal.model.residual for proposal in self.proposals):
            background_factors = self.background.get_fixed_point_factors(self.motif.width)
            log_background = background_factors(kmers) * BIT_SLOPE
        scored_model = None
        for model, slope, tilt in self.proposals:
            if model is not scored_model:
                fixed_point_scores, log_probabilities = model.score_kmers(kmers)
                scores = fixed_point_scores.astype(np.float64)
                scored_model = model
            log_ratios = scores * slope
            log_ratios -= tilt.log_total
            if model.residual:
                log_ratios += log_probabilities - log_background
            log_ratios.clip(-_MAX_LOG_RATIO / 2, _MAX_LOG_RATIO, out=log_ratios)
            yield np.exp(log_ratios, out=log_ratios)
