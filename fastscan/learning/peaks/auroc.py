"""Measure how well a motif separates peaks from their shuffles."""

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.ranking_metrics import compute_auroc_deviations
from fastscan.learning.peaks.peak_set import PeakSet
from fastscan.learning.peaks.scoring import PeakScorer
from fastscan.models.motif import Motif


class AurocEvaluator:
    """Computes the AUROC of peaks against their dinucleotide shuffles, ranked by summed odds."""

    def __init__(self, peaks: PeakSet, shuffles: PeakSet) -> None:
        """`shuffles` must be a result of `peaks.make_shuffles`."""
        self._peak_scorer = PeakScorer(peaks)
        self._control_scorer = PeakScorer(shuffles)

    def compute_components(self, motif: Motif) -> NDArray[np.float64]:
        """Return one value for each peak, such that the mean is the AUROC of `motif`.

        A value sums DeLong's components of the peak and of its shuffles, so the standard error of
        the values' mean is that of the AUROC.
        """
        peak_scores = self._peak_scorer.compute_log_odds(motif)
        control_scores = self._control_scorer.compute_log_odds(motif)
        scores = np.concatenate([peak_scores, control_scores])
        auroc, deviations = compute_auroc_deviations(scores, len(peak_scores))
        peak_deviations, *shuffle_deviations = deviations.reshape(-1, len(peak_scores))
        return auroc + peak_deviations + np.mean(shuffle_deviations, axis=0)
