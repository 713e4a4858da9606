"""Expectation-maximization over the position and strand of each peak's site, for any family."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.peaks.peak_set import PeakSet
from fastscan.learning.peaks.scoring import PeakScorer
from fastscan.models.motif import Motif
from fastscan.models.scoring import score

_CONVERGENCE_TOLERANCE = 2e-3  # In nats per site and iteration.
_MAX_DRIFT = 0.02
_MIN_SITE_FRACTION = 0.01
_MAX_SITE_FRACTION = 0.99

# Fits a model to sites. The second argument is the function's previous result, or at first None.
type MaximizationStep = Callable[[WeightedSites, Motif | None], Motif]


class PeakFit(NamedTuple):
    """A model, and the fraction of the peaks that contain a site of it."""

    model: Motif
    site_fraction: float = 0.5


def run_em(
    scorer: PeakScorer,
    initial_fit: PeakFit,
    fit_model: MaximizationStep,
    max_iterations: int,
    *,
    flank: int = 0,
    stop_on_drift: bool = False,
) -> PeakFit:
    """Alternate site posteriors with `fit_model`. Returns `initial_fit` itself if it has no sites.

    The first new model is `flank` positions wider on each side. A flexible family can gain
    likelihood by absorbing the sites of another transcription factor that is frequent in the
    peaks. `stop_on_drift` therefore ends the run before the fraction of sites that the initial
    model scores below 0 has grown by more than `_MAX_DRIFT`.
    """
    fit = initial_fit
    previous_fit = initial_fit
    previous_log_likelihood = -np.inf
    max_off_target_fraction = 1.0
    for iteration in range(max_iterations):
        is_first = iteration == 0
        log_odds, sites = scorer.compute_posteriors(
            fit.model, fit.site_fraction, flank if is_first else 0
        )
        if sites.weights.sum() < 1:
            break
        if stop_on_drift:
            fraction = compute_off_target_fraction(initial_fit.model, scorer.peaks, sites)
            if fraction > max_off_target_fraction:
                # Undo the last iteration, unless only the initial model would remain.
                return fit if previous_fit is initial_fit else previous_fit
            max_off_target_fraction = min(max_off_target_fraction, fraction + _MAX_DRIFT)

        log_joint_with_site = log_odds[np.isfinite(log_odds)] + np.log(fit.site_fraction)
        log_likelihoods = np.logaddexp(log_joint_with_site, np.log1p(-fit.site_fraction))
        log_likelihood = log_likelihoods.mean()
        # The likelihood of the initial model is not comparable with the next: it may have another
        # width, or be a weight matrix.
        gain = log_likelihood - previous_log_likelihood
        if iteration > 1 and gain < _CONVERGENCE_TOLERANCE * fit.site_fraction:
            break
        previous_log_likelihood = log_likelihood

        mean_posterior = np.exp(log_joint_with_site - log_likelihoods).mean()
        site_fraction = float(np.clip(mean_posterior, _MIN_SITE_FRACTION, _MAX_SITE_FRACTION))
        previous_fit = fit
        fit = PeakFit(fit_model(sites, None if is_first else fit.model), site_fraction)
    return fit


def compute_off_target_fraction(model: Motif, peaks: PeakSet, sites: WeightedSites) -> float:
    """Return the weighted fraction of `sites` that `model` scores below 0, as background."""
    is_off_target = score(model, peaks.site_background, sites.kmers) < 0
    return float(sites.weights[is_off_target].sum() / max(sites.weights.sum(), 1))
