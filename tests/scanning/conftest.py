import pytest

import fastscan


@pytest.fixture(scope="module")
def motifs(examples):
    return fastscan.read_motifs(examples / "motifs.jaspar")


@pytest.fixture(scope="module")
def genome_path(examples, tmp_path_factory):
    """A FASTA file with one long record, which shards split, among short and empty ones."""
    path = tmp_path_factory.mktemp("genome") / "genome.fa"
    genome = (examples / "genome.fa").read_text()
    peaks = (examples / "peaks.fa").read_text()
    path.write_text(f">empty\n{genome}{peaks}>last\n")
    return path
