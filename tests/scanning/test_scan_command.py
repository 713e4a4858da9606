"""The conventions of a scan, through the `scan` and `show` commands."""

import re

import pytest

from tests.support.scan_fixtures import encode_one_hot, write_fasta


@pytest.fixture
def motif_path(tmp_path):
    counts = 96 * encode_one_hot("GATTACAG") + 1
    rows = "".join(
        f"{base} {' '.join(map(str, row))}\n" for base, row in zip("ACGT", counts.T, strict=True)
    )
    path = tmp_path / "motif.jaspar"
    path.write_text(f">M1 Gat\n{rows}")
    return path


@pytest.fixture
def fasta_path(tmp_path):
    records = {"one with a description": "C" * 10 + "GATTACAG" + "C" * 10}
    return write_fasta(tmp_path / "sequences.fa", records)


def test_scan_writes_a_header_and_one_row_for_each_hit(cli, motif_path, fasta_path):
    assert cli("scan", motif_path, fasta_path, "-b", "uniform") == (
        0,
        "sequence\tstart\tend\tstrand\tmotif\tname\tscore\tpvalue\tsite\n"
        "one\t10\t18\t+\tM1\tGat\t15.563\t1.526e-05\tGATTACAG\n",
        "",
    )


def test_default_background_equals_that_of_the_background_command(cli, examples, tmp_path):
    fasta_path = examples / "promoters.fa.gz"
    command = "scan", examples / "motifs.jaspar", fasta_path
    result = cli(*command)
    assert re.match(r"fastscan: fitted an order-3 background.* -b\n", result.err)
    assert cli("background", fasta_path, "-o", tmp_path / "saved").status == 0
    assert cli(*command, "-b", tmp_path / "saved").out == result.out
    assert cli(*command, "--order", 1).out != result.out


@pytest.mark.parametrize(
    ("option", "threshold", "column", "expected"),
    [
        ("--corrected", 0.01, "corrected", 42 * 4.0**-8),
        ("--qvalue", 0.01, "qvalue", 42 * 4.0**-8),
        ("--relative-score", 0.99, "relative_score", 1),
        ("--score", 15, "score", 15.563),
    ],
)
def test_threshold_has_a_column_and_keeps_the_pvalue(
    cli, motif_path, fasta_path, option, threshold, column, expected
):
    (row,) = cli("scan", motif_path, fasta_path, "-b", "uniform", option, threshold).rows
    assert float(row[column]) == pytest.approx(expected, rel=1e-3)
    assert row["pvalue"] == "1.526e-05"


def test_scan_without_hits_writes_a_header(cli, motif_path, fasta_path):
    assert cli("scan", motif_path, fasta_path, "--strand", "reverse").out.count("\n") == 1


def test_show_lists_the_consensus_and_its_pvalue(cli, motif_path):
    result = cli("show", motif_path)
    assert "uniform" in result.err
    assert [list(row.values()) for row in result.rows] == [
        ["M1", "Gat", "pssm", "8", "1.526e-05", "1.526e-05", "GATTACAG"]
    ]


def test_invalid_input_gives_one_error_line_and_no_file(cli, motif_path, fasta_path, tmp_path):
    inputs = motif_path, fasta_path
    for arguments in (inputs[::-1], (motif_path, "missing.fa"), (*inputs, "--motif", "M2")):
        result = cli("scan", *arguments, "-b", "uniform", "-o", tmp_path / "hits.tsv")
        assert result.status == 1
        assert result.err.count("\n") == 1
        assert sorted(tmp_path.iterdir()) == sorted(inputs)
    assert cli("scan", *inputs, "-p", "2").status == 2
    assert cli("scan", *inputs, "-b", "uniform", "--order", 2).status == 2
