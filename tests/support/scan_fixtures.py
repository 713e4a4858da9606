"""Small inputs that the scanning and analysis tests share."""

import numpy as np
import pytest

from fastscan import Background, Motif

UNIFORM = Background.uniform()
IGNORE_CONSENSUS_WARNING = pytest.mark.filterwarnings("ignore:the consensus of")


def encode_one_hot(kmer):
    """Return an array of shape (len(kmer), 4) with a 1 for each base of `kmer`."""
    return np.eye(4)[["ACGT".index(base) for base in kmer]]


def make_consensus_motif(consensus, *labels):
    """Make a motif with 97 of 100 counts on each consensus base. `labels` are its ID and name."""
    return Motif.from_counts(96 * encode_one_hot(consensus) + 1, *labels)


def write_fasta(path, records):
    """Write `records`, a dict of sequences by name, and return `path`."""
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in records.items()))
    return path
