"""The normal approximation, from the score's mean and variance under the background."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import ndtri_exp

from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.motif import Motif
from fastscan.models.sampling import (
    BLOCK_KMERS,
    PROPOSAL_STREAM,
    make_generator,
    tilt_trellis,
)
from fastscan.models.scoring import score_fixed_point
from fastscan.significance.distribution import ScoreDistribution, Tail
from fastscan.significance.pairwise_moments import compute_pairwise_moments
from fastscan.significance.proposal_models import (
    ProposalModel,
    find_best_kmer,
    make_proposal_models,
)

DEFAULT_SAMPLES = 200_000
_MAX_SCORE = 2**31 - 2


class GaussianDistribution(ScoreDistribution):
    """A normal tail, clipped at the probability of the best k-mer. `mean` and `sd` are in bits."""

    method = "gaussian"

    def __init__(
        self, motif: Motif, background: Background, samples: int | None, seed: int
    ) -> None:
        models = make_proposal_models(motif, background)
        moments = _compute_exact_moments(motif, background, models)
        mean, variance = moments or _sample_moments(motif, background, samples, seed)
        self.mean = mean / SCORE_SCALE
        self.sd = math.sqrt(max(variance, 0)) / SCORE_SCALE
        best_kmer = find_best_kmer(motif, background, models)
        self._min_pvalue = 2 ** background.log2_prob(best_kmer).item()

    def get_tail(self, *, pvalue: float = 0.0, score: float = np.inf) -> Tail:
        z_scores, pvalues = _tabulate_normal_tail()
        start = max(int(pvalues.searchsorted(self._min_pvalue)) - 1, 0)
        scores = np.floor((self.mean + self.sd * z_scores[start:]) * SCORE_SCALE + 1e-6)
        scores = np.clip(scores, -_MAX_SCORE, _MAX_SCORE).astype(np.int32)
        is_distinct = np.diff(scores, append=-_MAX_SCORE - 1) != 0
        return Tail(scores[is_distinct], np.maximum(pvalues[start:][is_distinct], self._min_pvalue))


@functools.cache
def _tabulate_normal_tail() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return decreasing z-scores, each with the normal tail halfway to the next."""
    log_pvalues = np.concatenate(
        [
            np.arange(-690, -16, 0.02),  # Increments of 2% in the far tail,
            np.arange(-16, -0.0005, 0.001),  # and of 0.1% in the range of thresholds.
            -np.geomspace(0.0005, 1e-9, 8),
        ]
    )
    midpoint_pvalues = np.exp((log_pvalues[:-1] + log_pvalues[1:]) / 2)
    return -ndtri_exp(log_pvalues), np.append(midpoint_pvalues, 1)


def _compute_exact_moments(
    motif: Motif, background: Background, models: Sequence[ProposalModel]
) -> tuple[float, float] | None:
    """Return the fixed-point score's mean and variance; None for a mixture or too much work."""
    if len(models) > 1:
        return None
    if models[0].residual is not None:
        return compute_pairwise_moments(motif, background)
    untilted = tilt_trellis(models[0].trellis, 0.0)
    return untilted.mean, untilted.variance


def _sample_moments(
    motif: Motif, background: Background, samples: int | None, seed: int
) -> tuple[float, float]:
    scores = np.empty(samples or DEFAULT_SAMPLES, np.int32)
    for block_index, start in enumerate(range(0, len(scores), BLOCK_KMERS)):
        block = scores[start : start + BLOCK_KMERS]
        generator = make_generator(seed, PROPOSAL_STREAM, block_index)
        kmers = background.sampler.draw_kmers(len(block), motif.width, generator)
        block[:] = score_fixed_point(motif, background, kmers)
    return float(scores.mean()), float(scores.var())
