"""`fastscan sample`."""

import gzip
import itertools
from collections import Counter

import numpy as np
import pytest

from fastscan import Background, Motif
from fastscan.analysis import simulation
from fastscan.models import sampling
from tests.support.commands import CONSENSUS
from tests.support.reference_pvalues import format_fasta


def parse_single_line_fasta(text):
    """Return the sequences by name, for records of one line each."""
    return {header[1:]: bases for header, bases in itertools.batched(text.split(), 2, strict=True)}


@pytest.mark.parametrize(("count", "length"), [(1, 1), (12, 60), (101, 61), (3, 1000), (300, 7)])
def test_sequences_match_the_library(cli, monkeypatch, tmp_path, count, length):
    monkeypatch.setattr(sampling, "BLOCK_BASES", 120)
    background = Background(np.arange(1, 17))
    background.write(tmp_path / "background.bg")
    result = cli("sample", tmp_path / "background.bg", "-n", count, "-l", length, "--seed", 5)
    assert result.out == format_fasta(background.sample(count, length, seed=5))


@pytest.mark.parametrize(
    ("strand", "expected_strands"), [("both", "+-"), ("forward", "+"), ("reverse", "-")]
)
def test_truth_file_locates_the_planted_sites(
    cli, monkeypatch, motif_file, tmp_path, strand, expected_strands
):
    monkeypatch.setattr(sampling, "BLOCK_BASES", 37)  # Sites span blocks of bases.
    monkeypatch.setattr(simulation, "_SITES_PER_BLOCK", 5)  # Sequences span blocks of sites.
    command = ("sample", "uniform", "-n", 50, "-l", 29)
    fasta = tmp_path / "dna.fa.gz"
    truth = tmp_path / "truth.bed"
    planting = ("--plant", motif_file, "--sites", 3, "--fraction", 0.6, "--strand", strand)
    assert cli(*command, *planting, "--truth", truth, "-o", fasta).status == 0

    expected = parse_single_line_fasta(cli(*command).out)
    rows = [line.split("\t") for line in truth.read_text().splitlines()]
    intervals = []
    strands = set()
    for name, start, end, motif_id, _score, site_strand, site in rows:
        assert site == {"long": CONSENSUS, "short": CONSENSUS[:4]}[motif_id]
        if site_strand == "-":
            site = site[::-1].translate(str.maketrans("ACGT", "TGCA"))
        expected[name] = expected[name][: int(start)] + site + expected[name][int(end) :]
        intervals.append((name, int(start), int(end)))
        strands.add(site_strand)
    assert parse_single_line_fasta(gzip.decompress(fasta.read_bytes()).decode()) == expected
    assert list(Counter(name for name, _, _ in intervals).values()) == [3] * 30
    assert strands == set(expected_strands)
    for (name, _, end), (next_name, next_start, _) in itertools.pairwise(intervals):
        assert name != next_name or end <= next_start


def test_invalid_options_leave_no_file(cli, motif_file, tmp_path):
    weight_file = tmp_path / "weights.json"
    Motif.from_weights(np.eye(4)).write(weight_file)
    text_file = motif_file.copy(tmp_path / "motifs.txt")
    for arguments, status, message in [
        (("--truth", tmp_path / "truth.bed"), 2, "needs --plant"),
        (("--plant", motif_file, "-l", 20, "--sites", 3), 1, "at least 24 bases"),
        (("--plant", weight_file), 1, "holds weights"),
        (("--plant", motif_file, "--truth", motif_file), 2, "selects json"),
        (("--plant", text_file, "--truth", text_file), 2, "also an input"),
        (("-n", 10**9, "-l", 10**9), 1, "the limit is"),
    ]:
        result = cli("sample", "uniform", *arguments, "-o", tmp_path / "dna.fa")
        assert result.status == status
        assert message in result.err
    assert sorted(tmp_path.iterdir()) == [motif_file, text_file, weight_file]
