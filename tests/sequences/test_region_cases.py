"""Region tables and annotations as other tools write them, through the command line."""

import shutil
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
FLANKS = ("--upstream", 10, "--downstream", 10)


@pytest.fixture
def run_case(cli, tmp_path):
    genome = shutil.copy(CASES / "genome.fa", tmp_path)

    def run_command(file_name, *options, command="scan"):
        inputs = CASES / "motif.jaspar", genome, "--regions", CASES / file_name
        return cli(command, *inputs, "-b", "uniform", *options)

    return run_command


@pytest.mark.parametrize(
    ("file_name", "options", "expected"),
    [
        ("macs.xls", (), ("a", "10", "p1")),
        ("homer.txt", (), ("a", "10", "a-1")),
        ("diffbind.csv", (), ("a", "10", "a:10-18")),
        ("strings.txt", (), ("a", "10", "a:0-28")),
        ("peaks.gff", (), ("a", "10", "p1")),
        ("row-numbers.txt", (), ("2", "110", "2:100-128")),
        ("summits.bed", FLANKS, ("a", "10", "peak_1")),
    ],
)
def test_peak_table_gives_its_hit(run_case, file_name, options, expected):
    result = run_case(f"regions/{file_name}", *options)
    assert [(row["sequence"], row["start"], row["region"]) for row in result.rows] == [expected]
    assert result.err == ""


@pytest.mark.parametrize(
    ("file_name", "message"),
    [("awk-rounded.bed", "lost digits"), ("summits.bed", "--upstream and --downstream")],
)
def test_unusable_regions_are_an_error(run_case, file_name, message):
    result = run_case(f"regions/{file_name}")
    assert (result.status, result.out) == (1, "")
    assert message in result.err


def test_overhanging_region_is_clipped_and_counted(run_case):
    result = run_case("regions/overhang.bed")
    assert [row["start"] for row in result.rows] == ["110"]
    assert "clipped 1 of 1 regions" in result.err


def test_repeated_names_give_unique_matrix_rows(run_case):
    rows = run_case("regions/repeated-names.bed", command="matrix").rows
    assert [row["sequence"] for row in rows] == ["DiffBind|a:0-28", "DiffBind|a:0-9"]


@pytest.mark.parametrize("command", [("scan",), ("matrix", "--value", "best-score")])
def test_masked_input_is_reported(cli, command):
    inputs = CASES / "motif.jaspar", CASES / "lowercase.fa"
    assert "no base is left" in cli(*command, *inputs, "-b", "uniform", "--mask-lowercase").err


@pytest.mark.parametrize(
    ("file_name", "labels", "hit_starts"),
    [
        ("prokka.gff", ["P_1", "P_2", "P_3"], ["10", "110"]),
        ("child-typed-gene.gff3", ["TE1"], ["10"]),
        ("repeated-id.gff3", ["a:abc|a:0-28", "a:abc|a:100-128"], ["10", "110"]),
        ("jgi.gff", ["model_1"], ["10"]),
        ("circular.gff3", ["g1"], ["10"]),
    ],
)
def test_annotation_gives_its_promoters(run_case, file_name, labels, hit_starts):
    arguments = f"annotation/{file_name}", "--upstream", 28
    assert [row["sequence"] for row in run_case(*arguments, command="matrix").rows] == labels
    assert [row["start"] for row in run_case(*arguments).rows] == hit_starts


def test_gene_across_the_origin_starts_after_it(run_case):
    [row] = run_case("annotation/circular.gff3", "--upstream", 28).rows
    assert (row["offset"], row["region_strand"], row["distance"]) == ("5", "-", "-9")
