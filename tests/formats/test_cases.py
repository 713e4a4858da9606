"""Small files of kinds that were once misread or refused. Each has the site GATTACAG."""

from pathlib import Path

import numpy as np
import pytest

import fastscan
from fastscan import Background, FastscanWarning, InputError, Scanner, read_motifs

CASES = Path(__file__).parent / "cases"
MOTIFS = CASES / "motifs"


def scan_record(motifs):
    """Return the score and the p-value of the one hit, after checking its location."""
    hits = Scanner(motifs, Background.uniform(), pvalue=1e-4).scan(CASES / "record.fa")
    assert list(zip(hits.start, hits.end, hits.strand, strict=True)) == [(10, 18, "+")]
    return hits.score[0], hits.pvalue[0]


@pytest.mark.parametrize(
    ("name", "options", "motif_id", "expected_score"),
    [
        ("nsites-1.meme", {}, "pattern_0", 8 * np.log2(4 * 19.65 / 21)),
        ("contributions.meme", {"values": "weights"}, "pattern_0", 0.64),
        ("log-odds.meme", {}, "M", 14.16),
        ("mixed-totals.tf", {}, "M", 4 * np.log2(16 * 100.25 * 94.25 / 101**2)),
        ("one-bad-matrix.pfm", {"select": "good"}, "good", 8 * np.log2(4 * 194.25 / 201)),
        ("zero-position.jaspar", {"select": "M"}, "M", None),
        ("quoted-header.csv", {}, "quoted-header", None),
        ("comment-header.txt", {}, "comment-header", None),
        ("index-column.tsv", {}, "index-column", None),
        ("r-write-csv.csv", {}, "r-write-csv", None),
        ("consensus-led.txt", {}, "M_known1", 8 * np.log2(4 * 194.25 / 201)),
        ("extra-block.tf", {}, "M", None),
        ("blank-consensus.motif", {}, "myTF", 8 * np.log2(4 * (200 / 1.003 + 0.25) / 201)),
        ("energies.txt", {"values": "energies"}, "energies", 7.2),
    ],
)
def test_file_gives_the_hit(name, options, motif_id, expected_score):
    (motif,) = read_motifs(MOTIFS / name, **options)
    assert motif.id == motif_id
    score, pvalue = scan_record(motif)
    assert score == pytest.approx(expected_score or 8 * np.log2(4 * 97.25 / 101), abs=1e-3)
    assert pvalue == pytest.approx(4**-8)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("contributions.meme", "line 9: motif pattern_0: .*`values='weights'`"),
        ("one-bad-matrix.pfm", "line 13: motif odd: .*sums to 0.8.*skip_invalid=True"),
        ("thousands.csv", "line 1: 1.197 may have a thousands separator"),
        ("glued-header.motif", "line 1: .*line ending missing"),
        ("energies.txt", "`values='energies'`"),
    ],
)
def test_error_names_the_cause(name, message):
    with pytest.raises(InputError, match=message):
        read_motifs(MOTIFS / name)


def test_invalid_matrix_is_skipped_with_one_warning():
    with pytest.warns(FastscanWarning, match="skipped 1 of 2 motifs: .*motif odd") as warnings:
        motifs = read_motifs(MOTIFS / "one-bad-matrix.pfm", skip_invalid=True)
    assert len(warnings) == 1
    assert [motif.id for motif in motifs] == ["good"]


def test_empty_position_is_uniform():
    _, motif = read_motifs(MOTIFS / "zero-position.jaspar")
    assert motif.marginals[-1] == pytest.approx([0.25] * 4)


@pytest.mark.parametrize("name", ["iupac.fa", "iupac.tsv"])
def test_consensus_string_gives_the_hit(name):
    (motif,) = read_motifs(MOTIFS / name)
    assert motif.id == "M"
    assert scan_record(motif) == pytest.approx((15, 2 * 4**-8))


def test_sites_are_weighted_by_read_counts():
    assert fastscan.learn(CASES / "sites/read-counts.tsv", "pssm").consensus == "GGGG"


def test_weighted_sites_give_one_consensus():
    path = CASES / "sites/weighted.sites"
    assert fastscan.learn(path, "pssm").consensus == read_motifs(path)[0].consensus == "CATTAC"


def test_case_does_not_mark_a_site_with_one_flank():
    assert fastscan.learn(CASES / "sites/exon-intron.fa", "pssm").width == 12
