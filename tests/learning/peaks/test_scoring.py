import numpy as np
import pytest

import fastscan
from fastscan import Background, Motif
from fastscan.learning.peaks.peak_set import PeakSet
from fastscan.learning.peaks.scoring import PeakScorer
from tests.support import reference_learning
from tests.support.learning_samples import BOTH_STRANDS, make_consensus_motif, make_edge_case_peaks


def make_motifs_of_several_families():
    generator = np.random.default_rng(2)
    sites = generator.choice(4, (60, 7), p=[0.5, 0.3, 0.1, 0.1])
    sites[:, 6] = sites[:, 0]
    return [
        Motif.from_weights(generator.normal(size=(6, 16))),
        make_consensus_motif("G"),
        fastscan.learn(sites, "markov", order=5),
        fastscan.learn(sites, "groups", groups=[[0, 3, 6]]),
        fastscan.learn(sites, "tree-mixture", components=2),
    ]


@pytest.mark.parametrize("strands", [BOTH_STRANDS, (False,), (True,)])
def test_odds_equal_the_reference(strands, monkeypatch):
    monkeypatch.setattr("fastscan.learning.peaks.peak_set._BATCH_LENGTH", 300)
    background = Background(np.random.default_rng(0).random(64) + 0.5)
    sequences = make_edge_case_peaks()
    scorer = PeakScorer(PeakSet(sequences, background, strands, thread_count=2))
    for motif in make_motifs_of_several_families():
        expected = np.zeros(len(sequences))
        for index, sequence in enumerate(sequences):
            if kmers := reference_learning.list_windows(sequence, motif.width, strands):
                expected[index] = reference_learning.compute_odds(motif, background, kmers).mean()
        assert np.exp(scorer.compute_log_odds(motif)) == pytest.approx(expected, rel=3e-3)


def test_posteriors_equal_the_reference(monkeypatch):
    monkeypatch.setattr("fastscan.learning.peaks.scoring._MIN_SITE_WEIGHT", 1e-4)
    motif = make_consensus_motif("GATTA", 3)
    background = Background.uniform()
    sequences = make_edge_case_peaks()
    site_fraction = 0.3
    flanked_width = motif.width + 2
    expected_counts = np.zeros((flanked_width, 4))
    for sequence in sequences:
        flanked_kmers = reference_learning.list_windows(sequence, flanked_width, BOTH_STRANDS)
        if not flanked_kmers:
            continue
        kmers = reference_learning.list_windows(sequence, motif.width, BOTH_STRANDS)
        mean_odds = reference_learning.compute_odds(motif, background, kmers).mean()
        likelihood = 1 - site_fraction + site_fraction * mean_odds
        core_kmers = np.array(flanked_kmers)[:, 1:-1]
        core_odds = reference_learning.compute_odds(motif, background, core_kmers)
        posteriors = site_fraction * core_odds / len(kmers) / likelihood
        expected_counts += np.tensordot(posteriors, np.eye(4)[flanked_kmers], 1)
    scorer = PeakScorer(PeakSet(sequences, background, BOTH_STRANDS, thread_count=1))
    sites = scorer.compute_posteriors(motif, site_fraction, flank=1).sites
    assert sites.count_columns() == pytest.approx(expected_counts, abs=0.01)
