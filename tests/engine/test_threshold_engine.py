"""Scans against the reference scanner. test_backends.py runs this file on every backend."""

from typing import NamedTuple

import numpy as np
import pytest

from fastscan import Background, Motif, Scanner
from fastscan.engine import cost_model
from tests.support import reference_scan
from tests.support.generators import (
    FAMILIES,
    make_background,
    make_dna,
    make_edge_case_dna,
    make_motif,
)
from tests.support.scan_assertions import (
    assert_hits_match,
    assert_pvalue_hits_match,
    make_pvalue_predicate,
)

pytestmark = pytest.mark.filterwarnings("ignore:the consensus of", "ignore:the best hits")

ORDERS = [None, 0, 1, 2, 3, 4, 5]


class ScanCase(NamedTuple):
    motifs: list[Motif]
    background: Background
    sequences: list[str]
    windows: list[reference_scan.Window]


@pytest.fixture(params=[True, False], ids=["prefix sums", "background factors"])
def background_method(request, monkeypatch):
    """Force each of the two ways in which a score gets its background term."""
    monkeypatch.setattr(cost_model, "should_use_prefix_sums", lambda *_: request.param)


@pytest.fixture(scope="module")
def scan_case():
    rng = np.random.default_rng(4)
    background = make_background(rng, 3)
    shapes = [("pssm", 7), ("dinucleotide", 12), ("tree", 6), ("pssm-mixture", 5)]
    motifs = [make_motif(rng, family, width, family) for family, width in shapes]
    sequences = [make_edge_case_dna(rng, length) for length in (17_000, 40, 0, 11, 600)]
    windows = reference_scan.score_windows(motifs, background, sequences)
    return ScanCase(motifs, background, sequences, windows)


@pytest.mark.usefixtures("background_method")
@pytest.mark.parametrize("order", ORDERS)
def test_every_family_matches_reference_at_every_order(order):
    rng = np.random.default_rng([1, ORDERS.index(order)])
    background = make_background(rng, order)
    motifs = [
        make_motif(rng, family, width, f"{family}-{width}")
        for family in FAMILIES
        for width in (rng.integers(1, 6), rng.integers(6, 9))
    ]
    sequences = [make_edge_case_dna(rng, length) for length in (700, 0, 3, 8, 300)]
    sequences.append("N" * 30)
    windows = reference_scan.score_windows(motifs, background, sequences)
    for pvalue in (3e-3, 0.2):
        scanner = Scanner(motifs, background, pvalue)
        hits = scanner.scan(sequences)
        assert len(hits) > 10
        assert_pvalue_hits_match(hits, windows, scanner, pvalue)


@pytest.mark.usefixtures("background_method")
@pytest.mark.parametrize("order", [None, 0, 3, 5])
@pytest.mark.parametrize("family", FAMILIES)
def test_wide_motif_matches_reference_at_a_score_threshold(family, order):
    rng = np.random.default_rng([2, ORDERS.index(order), FAMILIES.index(family)])
    background = make_background(rng, order)
    motifs = [make_motif(rng, family, rng.integers(13, 26))]
    sequences = [make_edge_case_dna(rng, 900)]
    windows = reference_scan.score_windows(motifs, background, sequences)
    # The threshold equals the score of a window, which must be a hit.
    min_score = sorted(window.score for window in windows)[-12]
    scanner = Scanner(motifs, background, score=min_score, method="naive", samples=500)
    hits = scanner.scan(sequences)
    assert_hits_match(hits, windows, scanner, lambda _, scores: scores >= min_score)


@pytest.mark.parametrize("order", [None, 1])
def test_motifs_of_maximum_width_match_reference(order):
    rng = np.random.default_rng(3)
    background = make_background(rng, order)
    motifs = [make_motif(rng, "pssm", width, str(width)) for width in (250, 1, 200, 65)]
    consensus = motifs[0].consensus
    sequences = [make_dna(rng, 900), consensus, consensus[1:]]
    scanner = Scanner(motifs, background, 0.02, method="gaussian")
    hits = scanner.scan(sequences)
    assert consensus in hits.site
    windows = reference_scan.score_windows(motifs, background, sequences)
    assert_pvalue_hits_match(hits, windows, scanner, 0.02)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("chunk_size", [None, 37, 513, 8192, 8193])
def test_hits_are_independent_of_chunk_size_and_thread_count(scan_case, chunk_size, threads):
    motifs, background, sequences, windows = scan_case
    scanner = Scanner(motifs, background, 0.01, chunk_size=chunk_size, threads=threads)
    assert_pvalue_hits_match(scanner.scan(sequences), windows, scanner, 0.01)


@pytest.mark.parametrize("chunk_size", [None, 1 << 20])
def test_pvalue_of_one_reports_every_window(scan_case, chunk_size):
    motifs, background, sequences, windows = scan_case
    scanner = Scanner(motifs, background, 1, chunk_size=chunk_size)
    hits = scanner.scan(sequences)
    assert_hits_match(hits, windows, scanner, lambda _, scores: np.ones(len(scores), bool))


@pytest.mark.parametrize(
    ("strand", "strand_symbols"), [("forward", "+"), ("reverse", "-"), ("both", "+-")]
)
def test_strand_and_lowercase_mask_match_reference(scan_case, strand, strand_symbols):
    motifs, background, (_, *sequences), _ = scan_case
    scanner = Scanner(motifs, background, 0.05, strand=strand, mask_lowercase=True, chunk_size=1)
    windows = reference_scan.score_windows(
        motifs, background, sequences, strand_symbols, mask_lowercase=True
    )
    assert_pvalue_hits_match(scanner.scan(sequences), windows, scanner, 0.05)


@pytest.mark.parametrize("order", [None, 3])
def test_collection_matches_reference_at_lengths_around_vector_sizes(order):
    rng = np.random.default_rng(5)
    background = make_background(rng, order)
    motifs = [make_motif(rng, "pssm", 5 + index % 9, str(index)) for index in range(45)]
    scanner = Scanner(motifs, background, 1e-3)
    sequence = make_dna(rng, 1030)
    all_windows = reference_scan.score_windows(motifs, background, [sequence])
    for length in (0, 4, 5, 63, 64, 65, 127, 129, 255, 257, 511, 512, 513, 524, 1030):
        windows = [window for window in all_windows if window.start + len(window.site) <= length]
        assert_pvalue_hits_match(scanner.scan([sequence[:length]]), windows, scanner, 1e-3)


def test_hits_at_one_position_can_outnumber_the_windows_of_a_tile():
    motifs = [Motif.from_counts([[9, 0, 0, 0]] * 7, str(index)) for index in range(9000)]
    hits = Scanner(motifs, Background.uniform()).scan(["A" * 30])
    assert hits.start.tolist() == np.arange(24).repeat(9000).tolist()
    assert hits.motif_index.tolist() == list(range(9000)) * 24


def compute_relative_scores(motifs, windows):
    """Return each window's model score as a fraction of its motif's range."""
    uniform = Background.uniform()
    relative_scores = np.empty(len(windows))
    for motif_index, motif in enumerate(motifs):
        indices = [index for index, window in enumerate(windows) if window.motif == motif_index]
        kmers = reference_scan.encode_kmers([windows[index].site for index in indices], motif.width)
        all_kmers = reference_scan.enumerate_kmers(motif.width)
        scores = reference_scan.score_kmers(motif, uniform, kmers)
        all_scores = reference_scan.score_kmers(motif, uniform, all_kmers)
        relative_scores[indices] = (scores - all_scores.min()) / np.ptp(all_scores)
    return relative_scores


@pytest.mark.usefixtures("background_method")
@pytest.mark.parametrize("order", [None, 0, 2, 5])
@pytest.mark.parametrize("min_relative_score", [0, 0.8, 1])
def test_relative_score_threshold_matches_reference(order, min_relative_score):
    rng = np.random.default_rng([6, ORDERS.index(order)])
    background = make_background(rng, order)
    families = [family for family in FAMILIES if "mixture" not in family]
    motifs = [make_motif(rng, family, rng.integers(2, 8), family) for family in families]
    sequences = [make_edge_case_dna(rng, 300), *(motif.consensus for motif in motifs)]
    windows = reference_scan.score_windows(motifs, background, sequences)
    relative_scores = compute_relative_scores(motifs, windows)
    passes_relative_score = relative_scores >= min_relative_score - 1e-9

    scanner = Scanner(motifs, background, relative_score=min_relative_score)
    hits = scanner.scan(sequences)
    assert_hits_match(hits, windows, scanner, lambda *_: passes_relative_score)
    expected = relative_scores[passes_relative_score]
    np.testing.assert_allclose(hits.relative_score, expected, rtol=0, atol=1e-4)

    scanner = Scanner(motifs, background, 0.05, relative_score=min_relative_score)
    passes_pvalue = make_pvalue_predicate(scanner, 0.05)

    def is_hit(motif_indices, scores):
        return passes_pvalue(motif_indices, scores) & passes_relative_score

    assert_hits_match(scanner.scan(sequences), windows, scanner, is_hit)
