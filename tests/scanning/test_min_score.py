"""K-mers that a motif excludes are never hits, whatever the threshold."""

import re

import numpy as np
import pytest

from fastscan import Background, Scanner
from tests.support.reference_models import enumerate_kmers


@pytest.mark.parametrize("threshold", [{"pvalue": 1}, {"score": -1000}, {"relative_score": 0}])
def test_kmers_with_infinite_weights_are_never_hits(threshold):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(5, 4))
    weights[[0, 0, 2, 4], [1, 2, 0, 3]] = -np.inf
    kmers = enumerate_kmers(5)
    scores = weights[np.arange(5), kmers].sum(axis=1)
    sequences = ["".join("ACGT"[code] for code in kmer) for kmer in kmers]
    scanner = Scanner({"M": weights}, Background.uniform(), strand="forward", **threshold)
    hits = scanner.scan(sequences)
    finite_scores = scores[np.isfinite(scores)]
    assert hits.score == pytest.approx(finite_scores, abs=1e-3)
    expected_pvalues = (scores >= finite_scores[:, None]).mean(axis=1)
    assert hits.pvalue == pytest.approx(expected_pvalues, rel=0.02)


@pytest.mark.parametrize("threshold", [{}, {"pvalue": 1e-3}, {"qvalue": 0.5}, {"corrected": 0.5}])
def test_exactly_the_kmers_that_match_a_consensus_are_hits(threshold):
    site = "TGACTCAGGACTGAC"
    kmers = [site[:index] + base + site[index + 1 :] for index in range(15) for base in "ACGT"]
    scanner = Scanner({"M": "TGASTCANNRYTGAC"}, Background.uniform(), strand="forward", **threshold)
    hits = scanner.scan(kmers)
    pattern = re.compile("TGA[CG]TCA..[AG][CT]TGAC")
    assert list(hits.site) == list(filter(pattern.fullmatch, kmers))
    assert hits.pvalue == pytest.approx(2 * 16 * 4 / 4**15)
