"""The selectivity of the prefilter. test_backends.py runs this file on every backend."""

import numpy as np
import pytest

from fastscan import Scanner
from fastscan.engine import cost_model
from fastscan.sequences import open_sequences
from tests.support.generators import make_background, make_dna, make_motif

pytestmark = pytest.mark.filterwarnings("ignore:the consensus of")


def count_candidates(scanner, sequence):
    (load_chunk,) = open_sequences([sequence]).iter_chunks(1 << 20, 0)
    return scanner.config.make_threshold_engine().count_candidates(load_chunk())


@pytest.mark.parametrize("order", [None, 3])
@pytest.mark.parametrize("family", ["pssm", "dinucleotide", "tree"])
def test_most_candidates_are_hits(family, order, monkeypatch):
    monkeypatch.setattr(cost_model, "should_use_prefix_sums", lambda *_: True)
    rng = np.random.default_rng(1)
    background = make_background(rng, order)
    motifs = [make_motif(rng, family, 8, str(index)) for index in range(4)]
    sequence = make_dna(rng, 60_000)
    scanner = Scanner(motifs, background, 1e-3)
    candidate_counts = count_candidates(scanner, sequence)
    hit_counts = np.bincount(scanner.scan([sequence]).motif_index, minlength=len(motifs))
    assert (hit_counts <= candidate_counts).all()
    assert candidate_counts.sum() < 2 * hit_counts.sum()


def test_threshold_above_the_maximum_score_gives_no_candidates():
    rng = np.random.default_rng(2)
    motif = make_motif(rng, "pwm", 9)
    _, max_score = motif.score_range
    scanner = Scanner(motif, make_background(rng, None), score=max_score + 1e-3)
    assert count_candidates(scanner, motif.consensus + make_dna(rng, 5000)).tolist() == [0]
