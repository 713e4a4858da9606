"""`best_sites` and `scan --best`."""

import pytest

import fastscan
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM, encode_one_hot

pytestmark = IGNORE_CONSENSUS_WARNING


def test_ties_prefer_the_leftmost_site_and_then_the_plus_strand():
    motifs = [fastscan.Motif.from_counts(9 * encode_one_hot(kmer), kmer) for kmer in ("AAC", "AT")]
    sequences = ["GGTTAAC", "C" * 40_000 + "AACAT" + "C" * 300_000 + "AACAT"]
    hits = fastscan.best_sites(fastscan.Scanner(motifs, UNIFORM), sequences)
    assert list(zip(hits.motif, hits.start, hits.strand, hits.site, strict=True)) == [
        ("AAC", 1, "-", "AAC"),
        ("AT", 1, "+", "GT"),
        ("AAC", 40_000, "+", "AAC"),
        ("AT", 40_003, "+", "AT"),
    ]


def test_command_and_its_shards_write_the_rows_of_the_function(cli, examples):
    motif_path = examples / "motifs.jaspar"
    fasta_path = examples / "peaks.fa"
    hits = fastscan.best_sites(fastscan.Scanner(motif_path, UNIFORM, strand="reverse"), fasta_path)
    assert len(hits) == 400 * 20

    command = "scan", motif_path, fasta_path, "--best", "-b", "uniform", "--strand", "reverse"
    result = cli(*command)
    assert result.err == ""
    assert [row["site"] for row in result.rows] == hits.site.tolist()
    assert [row["pvalue"] for row in result.rows] == [f"{pvalue:.3e}" for pvalue in hits.pvalue]
    shard_outputs = [cli(*command, "--shard", f"{number}/7").out for number in range(1, 8)]
    assert "".join(shard_outputs) == result.out


@pytest.mark.parametrize("threshold", [("-p", "0.01"), ("--score", "0")])
def test_command_rejects_a_threshold(cli, examples, threshold):
    result = cli("scan", "--best", *threshold, examples / "motifs.jaspar", examples / "peaks.fa")
    assert (result.status, result.out) == (2, "")
    assert "no threshold" in result.err
