"""Fixtures of the result tests."""

import pytest

import fastscan


@pytest.fixture(scope="module")
def motifs(examples):
    return fastscan.read_motifs(examples / "motifs.jaspar")


@pytest.fixture(scope="module")
def hits(motifs, examples):
    """Hits in several batches."""
    scanner = fastscan.Scanner(motifs, fastscan.Background.uniform(), 1e-3, chunk_size=20_000)
    return scanner.scan(examples / "genome.fa")
