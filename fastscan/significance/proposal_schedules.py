"""The sequences of exponentially tilted proposals that `compound` and `importance` draw from.

A schedule omits the untilted background, which the sampler always draws from too.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.models.sampling import BIT_SLOPE, TiltedDistribution, draw_kmers, tilt_trellis
from fastscan.significance.proposal_models import ProposalModel

# The sample counts of Barash et al. (2003), from the background to the binding model.
COMPOUND_COUNTS = (9986, 7732, 5987, 4636, 3590, 2780, 2153, 1667, 1291, 1000)
# The last slope times the score's standard deviation; about that of a real motif's log-odds.
_STANDARDIZED_MODEL_SLOPE = 6.0
_MEAN_SPACING = 1.2  # Between the mean scores of consecutive proposals, in standard deviations.
_REFIT_INTERVAL = 3  # Proposals, for a model with a residual.
_REFIT_KMER_COUNT = 256


class Proposal(NamedTuple):
    """The distribution `probability * exp(slope * score - tilt.log_total)` on a model's trellis."""

    model: ProposalModel
    slope: float
    tilt: TiltedDistribution


def make_compound_schedule(
    models: list[ProposalModel], is_weights: bool
) -> tuple[list[Proposal], NDArray[np.float64]]:
    """Return proposals with equally spaced slopes up to the binding model, and their allocation.

    The allocation has a relative sample count for the background, then for each proposal.
    """
    max_slope = BIT_SLOPE
    if is_weights:  # Weights have arbitrary units, and define no binding model.
        variance = np.mean([tilt_trellis(model.trellis, 0.0).variance for model in models])
        max_slope = _STANDARDIZED_MODEL_SLOPE / max(math.sqrt(variance), 1)
    slopes = np.linspace(0, max_slope, len(COMPOUND_COUNTS))[1:].tolist()
    proposals = [_make_proposal(model, slope) for model in models for slope in slopes]
    # Components split a slope's samples by their normalizing constants, which at the last slope
    # are their mixture weights.
    log_totals = np.reshape([proposal.tilt.log_total for proposal in proposals], (len(models), -1))
    counts = np.exp(log_totals - np.logaddexp.reduce(log_totals)) * COMPOUND_COUNTS[1:]
    return proposals, np.append(COMPOUND_COUNTS[0], counts.round(6))


def make_importance_schedule(
    models: list[ProposalModel], generator: np.random.Generator
) -> list[Proposal]:
    """Return for each component overlapping proposals, until most draws have its best score.

    Under a shared slope, a sharp component would take the draws that a weak one's tail needs.
    """
    return [proposal for model in models for proposal in _make_component_schedule(model, generator)]


def _make_component_schedule(
    model: ProposalModel, generator: np.random.Generator
) -> list[Proposal]:
    proposals: list[Proposal] = []
    current = _make_proposal(model, 0.0)
    while current.model.best_score - current.tilt.mean > 0.5:
        current = _make_next_proposal(current)
        proposals.append(current)
        if model.residual and len(proposals) % _REFIT_INTERVAL == 0:
            kmers = draw_kmers(current.model.trellis, current.tilt, _REFIT_KMER_COUNT, generator)
            current = _make_proposal(model.fit_residual(kmers), current.slope)
    return proposals


def _make_next_proposal(current: Proposal) -> Proposal:
    """Return a proposal with a higher slope whose scores overlap those of `current`."""
    # A rare, very high score barely affects the variance, so the gap to it also limits the step.
    gap = current.model.best_score - current.tilt.mean
    slope_step = _MEAN_SPACING / max(math.sqrt(current.tilt.variance), gap / 30)
    while True:
        proposal = _make_proposal(current.model, current.slope + slope_step)
        divergence = slope_step * (proposal.tilt.mean - current.tilt.mean)
        if divergence <= 2 * _MEAN_SPACING**2:
            return proposal
        slope_step *= 0.6


def _make_proposal(model: ProposalModel, slope: float) -> Proposal:
    return Proposal(model, slope, tilt_trellis(model.trellis, slope))
