"""Fixtures of the command tests."""

import pytest

import fastscan
from tests.support.commands import make_conserved_motifs


@pytest.fixture
def motif_file(tmp_path):
    """A file with a conserved 8-mer, "long", and a conserved 4-mer, "short"."""
    path = tmp_path / "motifs.json"
    fastscan.write_motifs(make_conserved_motifs(), path)
    return path
