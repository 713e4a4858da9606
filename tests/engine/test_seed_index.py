"""Scans through the seed index. test_backends.py runs this file on every backend."""

import numpy as np
import pytest

from fastscan import Scanner
from fastscan.engine import cost_model
from fastscan.kernels.candidates import ENTRY_MOTIF_STRAND_SHIFT
from tests.support import reference_scan
from tests.support.generators import make_background, make_dna, make_edge_case_dna, make_motif
from tests.support.scan_assertions import assert_pvalue_hits_match

pytestmark = pytest.mark.filterwarnings("ignore:the consensus of", "ignore:the best hits")

ORDERS = [None, 0, 1, 2, 3, 4, 5]
CHAIN_FAMILIES = ("pssm", "pwm", "dinucleotide", "markov1", "markov2", "markov5")


def count_seeded_motifs(scanner):
    entries = scanner.config.make_threshold_engine().plan.seed_index.entries
    motif_strand_indices = entries >> ENTRY_MOTIF_STRAND_SHIFT
    return len(np.unique(motif_strand_indices // 2))


@pytest.mark.parametrize(("strand", "strand_symbols"), [("both", "+-"), ("reverse", "-")])
@pytest.mark.parametrize("order", [None, 0, 1, 3, 5])
def test_seeded_hits_match_reference(monkeypatch, order, strand, strand_symbols):
    monkeypatch.setattr(cost_model, "SEED_LOOKUP_COST", -np.inf)
    monkeypatch.setattr(cost_model, "SEED_ENTRY_COST", 1)
    rng = np.random.default_rng([7, ORDERS.index(order)])
    background = make_background(rng, order)
    motifs = [
        make_motif(rng, family, width, f"{family}-{width}")
        for family in CHAIN_FAMILIES
        for width in (rng.integers(5, 10), 10, rng.integers(11, 14))
    ]
    motifs.append(make_motif(rng, "tree", 8))
    sites = [motif.consensus for motif in motifs]
    reverse_sites = map(reference_scan.reverse_complement, sites)
    sequences = [make_edge_case_dna(rng, 1500), *sites, *reverse_sites]
    windows = reference_scan.score_windows(motifs, background, sequences, strand_symbols)
    for chunk_size in (None, 100):
        scanner = Scanner(motifs, background, 1e-3, strand=strand, chunk_size=chunk_size)
        assert_pvalue_hits_match(scanner.scan(sequences), windows, scanner, 1e-3)
    assert count_seeded_motifs(scanner) >= 10


def test_seed_index_and_prefilter_agree_on_a_long_sequence(monkeypatch):
    rng = np.random.default_rng(8)
    background = make_background(rng, 2)
    motifs = [make_motif(rng, "pssm", 9 + index, str(index)) for index in range(20)]
    sequence = "".join(make_dna(rng, 50) + motif.consensus for motif in motifs * 20)

    def scan_sequence(uses_seeds):
        monkeypatch.setattr(cost_model, "SEED_LOOKUP_COST", -np.inf if uses_seeds else np.inf)
        scanner = Scanner(motifs, background, 1e-5)
        assert (count_seeded_motifs(scanner) > 0) == uses_seeds
        hits = scanner.scan([sequence])
        return list(zip(hits.start, hits.motif, hits.score, strict=True))

    seeded_hits = scan_sequence(uses_seeds=True)
    assert len(seeded_hits) > 300
    assert seeded_hits == scan_sequence(uses_seeds=False)
