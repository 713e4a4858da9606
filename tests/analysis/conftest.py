import pytest

import fastscan
from fastscan.sequences import read_records


@pytest.fixture(scope="module")
def example_scanner(examples):
    """A scanner for the 20 example PSSMs and the example dependency model."""
    motifs = fastscan.read_motifs([examples / "motifs.jaspar", examples / "model.json"])
    return fastscan.Scanner(motifs, fastscan.Background.fit(examples / "genome.fa"), threads=2)


@pytest.fixture(scope="module")
def example_genome(examples):
    """The one record of the example genome, as a string."""
    ((_, sequence),) = read_records(examples / "genome.fa")
    return sequence.tobytes().decode()
