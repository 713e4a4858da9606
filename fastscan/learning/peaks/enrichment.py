"""Test whether more peaks than control sequences have a site of a PSSM."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import bdtrc, xlogy

from fastscan.learning.peaks.peak_set import NON_BASE_CODE, PeakSet, mark_windows
from fastscan.learning.peaks.scoring import PeakScorer
from fastscan.models.motif import Motif

_MAX_PVALUE = 0.001
_MIN_SITE_COUNT = 5  # Fewer peaks than this may be copies of a repeat, unless they are most peaks.
_MIN_FOLD_ENRICHMENT = 2.0
# Thresholds are chosen by the evidence for more than this enrichment. Real DNA has many weak
# enrichments over its shuffles, which are highly significant in a large set.
_NULL_FOLD = 1.25
_MIN_THRESHOLD = 1.0  # In bits.
_MIN_COMPOSITE_WIDTH = 13
_MIN_HALF_SCORE = 2.0  # In bits.
_MIN_PVALUE = 1e-300


class SiteEnrichment(NamedTuple):
    """The fractions of peaks and of control sequences that have a site, and their comparison."""

    peak_count: int
    peak_fraction: float
    control_fraction: float  # Scaled to the length of the peaks.
    pvalue: float

    @property
    def is_enriched(self) -> bool:
        """Whether the difference is both significant and large."""
        is_large = self.peak_fraction >= _MIN_FOLD_ENRICHMENT * self.control_fraction
        is_frequent = self.peak_count >= _MIN_SITE_COUNT or self.peak_fraction > 0.5
        return is_large and is_frequent and self.pvalue <= _MAX_PVALUE


class Contrast:
    """Peaks and one or more sets of control sequences. A motif must be enriched over each set."""

    def __init__(self, peaks: PeakSet, control_sets: Sequence[PeakSet]) -> None:
        """The sets may differ in size. All are scored against the `site_background` of `peaks`."""
        self.peaks = peaks
        self.control_sets = [
            controls.replace_site_background(peaks.site_background) for controls in control_sets
        ]
        # The factors that convert a count in each control set to an expected count in the peaks.
        self.scales = [
            max(peaks.count_bases(), 1) / max(controls.count_bases(), 1)
            for controls in control_sets
        ]
        self._scorers = [PeakScorer(sequences) for sequences in (peaks, *self.control_sets)]

    def choose_threshold(self, pssm: Motif) -> tuple[float, float]:
        """Return the score threshold with the most evidence of enrichment, and that evidence."""
        peak_scores, *control_scores = self._compute_best_scores(pssm)
        thresholds = np.maximum(peak_scores, _MIN_THRESHOLD)
        peak_counts = _count_at_least(peak_scores, thresholds)
        evidence = np.full(len(thresholds), np.inf)
        for scores, scale in zip(control_scores, self.scales, strict=True):
            control_counts = _count_at_least(scores, thresholds)
            set_evidence = compute_evidence(peak_counts, control_counts, scale * _NULL_FOLD)
            evidence = np.minimum(evidence, set_evidence)
        threshold = thresholds[evidence.argmax()]
        # Few peaks leave a gap below their lowest site, in which those of other peaks would lie.
        lower_scores = [scores[scores < threshold] for scores in control_scores]
        next_score = np.concatenate(lower_scores).max(initial=_MIN_THRESHOLD)
        return float(threshold + next_score) / 2, float(evidence.max())

    def test_enrichment(self, pssm: Motif, threshold: float) -> SiteEnrichment:
        """Return the least significant comparison of the peaks with a control set.

        The p-value is valid if neither `pssm` nor `threshold` was chosen on these sequences.
        """
        peak_count, *control_counts = (
            np.count_nonzero(scores >= threshold) for scores in self._compute_best_scores(pssm)
        )
        results = []
        for control_count, scale in zip(control_counts, self.scales, strict=True):
            pvalue = bdtrc(peak_count - 1, peak_count + control_count, scale / (1 + scale))
            result = SiteEnrichment(
                peak_count=int(peak_count),
                peak_fraction=float(peak_count / len(self.peaks)),
                control_fraction=float(control_count * scale / len(self.peaks)),
                pvalue=max(float(pvalue), _MIN_PVALUE),
            )
            results.append(result)
        return max(results, key=lambda result: (not result.is_enriched, result.pvalue))

    def erase_sites(self, pssm_thresholds: Sequence[tuple[Motif, float]], seed: int) -> Contrast:
        """Return the same sequences with random bases in the sites of each PSSM.

        Unlike a mask, random bases leave the windows of an adjacent site valid.
        """
        generator = np.random.default_rng(seed)
        erased_sets = []
        for scorer in self._scorers:
            bases = scorer.peaks.bases.copy()
            is_erased = np.zeros(len(bases), bool)
            for pssm, threshold in pssm_thresholds:
                starts = _find_complete_sites(scorer, pssm, threshold)
                is_erased |= mark_windows(len(bases), starts, pssm.width)
            erased_count = np.count_nonzero(is_erased)
            bases[is_erased] = generator.choice(bases[bases < NON_BASE_CODE], erased_count)
            erased_sets.append(scorer.peaks.replace_bases(bases))
        return Contrast(erased_sets[0], erased_sets[1:])

    def _compute_best_scores(self, pssm: Motif) -> list[NDArray[np.float32]]:
        """Return the sorted best scores of the peaks, and then those of each control set."""
        best_scores = []
        for scorer in self._scorers:
            scores = scorer.compute_window_scores(pssm)
            maxima = np.maximum.reduceat(scores, scorer.peaks.offsets[:-1], axis=1)
            best_scores.append(np.sort(maxima.max(axis=0)))
        return best_scores


def find_sites(
    scorer: PeakScorer, pssm: Motif, threshold: float
) -> tuple[NDArray[np.int64], NDArray[np.bool_], NDArray[np.float32]]:
    """Return the start, the better strand and the score of each window that reaches `threshold`."""
    scores = scorer.compute_window_scores(pssm)
    best_scores = scores.max(axis=0)
    starts = np.flatnonzero(best_scores >= threshold)
    is_reverse = np.resize(scorer.peaks.strands, len(scores))[scores[:, starts].argmax(axis=0)]
    return starts, is_reverse, best_scores[starts]


def compute_even_odds_score(peaks: PeakSet) -> float:
    """Return the score at which a window is as likely as not to be the one site of its peak."""
    return float(np.log2(peaks.lengths.mean() * len(peaks.strands) + 1))


def compute_evidence(
    peak_counts: NDArray[np.number], control_counts: NDArray[np.number], scale: float
) -> NDArray[np.float64]:
    """Return the log-likelihood ratio of two Poisson rates over one, negated for a depletion.

    `scale` is the size of the peaks divided by that of the controls.
    """
    total_counts = np.maximum(peak_counts + control_counts, 1)
    expected_peak_counts = total_counts * scale / (1 + scale)
    peak_terms = xlogy(peak_counts, peak_counts / expected_peak_counts)
    control_terms = xlogy(control_counts, control_counts / (total_counts - expected_peak_counts))
    return np.sign(peak_counts - control_counts * scale) * (peak_terms + control_terms)


def _find_complete_sites(scorer: PeakScorer, pssm: Motif, threshold: float) -> NDArray[np.int64]:
    """Return the starts of the sites of `pssm`. In a wide motif, both halves must match.

    A site of only one factor of a composite motif is left for the discovery of its own motif.
    """
    starts, is_reverse, _ = find_sites(scorer, pssm, threshold)
    if pssm.width < _MIN_COMPOSITE_WIDTH:
        return starts
    log_odds = np.log2(4 * pssm.marginals)
    cumulative_bits = (pssm.marginals * log_odds).sum(axis=1).cumsum()
    split = np.abs(cumulative_bits - cumulative_bits[-1] / 2).argmin() + 1
    kmers = scorer.peaks.extract_sites(starts, is_reverse, pssm.width).kmers
    terms = log_odds[np.arange(pssm.width), kmers]
    half_scores = np.minimum(terms[:, :split].sum(axis=1), terms[:, split:].sum(axis=1))
    return starts[half_scores > _MIN_HALF_SCORE]


def _count_at_least(
    sorted_scores: NDArray[np.float32], thresholds: NDArray[np.float32]
) -> NDArray[np.int64]:
    return len(sorted_scores) - np.searchsorted(sorted_scores, thresholds)
