"""Every long function reports its progress."""

import pytest

import fastscan
from tests.support.scan_fixtures import UNIFORM, make_consensus_motif

SEQUENCES = ["GATTACAG" * 50, "ACGT" * 25]
SCANS = {
    "scan": lambda scanner, **options: scanner.scan(SEQUENCES, **options),
    "stream": lambda scanner, **options: list(scanner.stream(SEQUENCES, **options)),
    "best_sites": lambda scanner, **options: fastscan.best_sites(scanner, SEQUENCES, **options),
    "write_hits": lambda scanner, **options: fastscan.write_hits(
        scanner, SEQUENCES, "-", **options
    ),
    "arrow_reader": lambda scanner, **options: list(
        fastscan.arrow_reader(scanner, SEQUENCES, **options)
    ),
    "Background.fit": lambda _scanner, **options: fastscan.Background.fit(SEQUENCES, **options),
    "position_scores": lambda scanner, **options: list(
        fastscan.position_scores(scanner, SEQUENCES, **options)
    ),
}


@pytest.mark.parametrize("name", SCANS)
def test_scans_report_each_base_once(name):
    counts = []
    SCANS[name](fastscan.Scanner(make_consensus_motif("GATTACAG"), UNIFORM), progress=counts.append)
    assert sum(counts) == 500


def test_learning_reports_its_steps(examples):
    counts = []
    pairs = fastscan.dependencies(examples / "sites.txt", progress=counts.append)
    assert sum(counts) == len(pairs)
    counts.clear()
    motif = fastscan.learn(examples / "sites.txt", "markov", folds=2, progress=counts.append)
    assert sum(counts) >= 4
    counts.clear()
    peak_path = examples / "peaks.fa"
    fastscan.learn_unaligned(
        peak_path, UNIFORM, motif, "pssm", always_refine=True, progress=counts.append
    )
    assert counts


def test_site_sampling_reports_two_steps(examples):
    counts = []
    (motif,) = fastscan.read_motifs(examples / "motifs.jaspar", select=["MA0139.2"])
    fastscan.sample_peak_sites(examples / "peaks.fa", motif, progress=counts.append)
    assert counts == [1, 1]
