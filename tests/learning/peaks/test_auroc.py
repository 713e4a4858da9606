import pytest
from scipy import stats

from fastscan import Background
from fastscan.learning.peaks.auroc import AurocEvaluator
from fastscan.learning.peaks.peak_set import PeakSet
from fastscan.learning.peaks.scoring import PeakScorer
from tests.support.learning_samples import BOTH_STRANDS, make_consensus_motif, make_edge_case_peaks


def test_mean_component_equals_the_normalized_mann_whitney_statistic():
    motif = make_consensus_motif("GATTACAGCT", 40)
    peaks = PeakSet(make_edge_case_peaks(), Background.uniform(), BOTH_STRANDS, thread_count=1)
    shuffles = peaks.make_shuffles(3, seed=0)
    peak_scores = PeakScorer(peaks).compute_log_odds(motif)
    control_scores = PeakScorer(shuffles).compute_log_odds(motif)
    statistic = stats.mannwhitneyu(peak_scores, control_scores).statistic
    auroc = AurocEvaluator(peaks, shuffles).compute_components(motif).mean()
    assert auroc == pytest.approx(statistic / len(peaks) / len(shuffles))
