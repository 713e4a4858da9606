"""The choice of output format in every command, CSV, and BGZF."""

import csv
import gzip
import subprocess

import numpy as np
import pyarrow.parquet
import pytest

from fastscan.io import bgzf
from fastscan.io.output import open_output
from fastscan.results.table import Table
from tests.support.programs import require_program

SCAN = "examples/motifs.jaspar examples/genome.fa -b uniform --motif CTCF --threads 1"
TABLE_COMMANDS = [
    f"scan {SCAN}",
    f"matrix {SCAN} --regions examples/regions.bed",
    f"calibrate {SCAN}",
    f"variants {SCAN} examples/variants.vcf -p 0.01",
    "show examples/motifs.jaspar --motif CTCF",
]


@pytest.fixture(autouse=True)
def change_to_project_directory(examples, monkeypatch):
    monkeypatch.chdir(examples.parent)


def read_csv(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("command", TABLE_COMMANDS, ids=lambda command: command.split()[0])
def test_every_format_holds_the_same_table(cli, command, tmp_path):
    arguments = command.split()
    expected = [line.split("\t") for line in cli(*arguments).out.splitlines()]
    assert len(expected) > 1
    cli(*arguments, "-o", tmp_path / "x.csv")
    assert read_csv(tmp_path / "x.csv") == expected
    assert list(csv.reader(cli(*arguments, "--format", "csv").out.splitlines())) == expected
    cli(*arguments, "--format", "parquet", "-o", tmp_path / "x.out")
    table = pyarrow.parquet.read_table(tmp_path / "x.out")
    assert (table.column_names, len(table)) == (expected[0], len(expected) - 1)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((command, "x.xlsx") for command in TABLE_COMMANDS),
        (f"scan {SCAN}", "x.html.gz"),
        (f"scan {SCAN} --format tsv", "x.parquet"),
        (f"scan {SCAN} --format csv", "x.tsv"),
        ("sample uniform", "x.csv"),
        ("background examples/genome.fa", "x.json"),
    ],
)
def test_suffix_of_another_format_is_refused(cli, command, name, tmp_path):
    result = cli(*command.split(), "-o", tmp_path / name)
    assert result.status == 2
    assert f"the suffix of {tmp_path / name} selects" in result.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("text_format", ["z.3f", ".3g"], ids=["kernel", "python"])
def test_csv_names_cannot_become_formulas(tmp_path, text_format):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1,A2)", " =1", "\tx", '=T("a")']
    texts = ["+", "-", "a,b", 'a"b', "a\nb", "chr1:1-5", "a;b", "é", ""]
    names = formulas + texts
    table = Table({"name": names, "=x": np.full(len(names), -1.5)}, {"=x": text_format})
    table.write(tmp_path / "x.csv")
    header, *rows = read_csv(tmp_path / "x.csv")
    assert header == ["name", "'=x"]
    assert [row[0] for row in rows] == ["'" + name for name in formulas] + texts
    assert {float(row[1]) for row in rows} == {-1.5}


@pytest.mark.parametrize(
    ("name", "options"), [("x.bed.gz", "-p bed"), ("x.tsv.bgz", "-0 -s1 -b2 -e3 -S1")]
)
def test_tabix_queries_compressed_hits(cli, tmp_path, name, options):
    path = tmp_path / name
    cli("scan", *SCAN.split(), "-p", "0.02", "-o", path)
    text = gzip.decompress(path.read_bytes()).decode()
    assert len(text) > 3 * bgzf.MAX_BLOCK_SIZE
    rows = [line.split("\t") for line in text.splitlines()[1:]]
    record = rows[-1][0]
    expected = [
        row for row in rows if row[0] == record and int(row[2]) > 50000 and int(row[1]) < 60000
    ]
    indexing = subprocess.run(
        [require_program("tabix"), *options.split(), path], capture_output=True, check=True
    )
    assert indexing.stderr == b""
    found = subprocess.check_output(["tabix", path, f"{record}:50001-60000"], text=True)
    assert expected
    assert [line.split("\t") for line in found.splitlines()] == expected


@pytest.mark.parametrize("size", [0, 1, bgzf.MAX_TEXT_SIZE, 4 * bgzf.MAX_TEXT_SIZE + 1])
def test_bgzip_reads_incompressible_content(tmp_path, size):
    content = np.random.default_rng(0).bytes(size)
    with open_output(tmp_path / "x.gz") as stream:
        stream.write(content)
    process = subprocess.run(
        [require_program("bgzip"), "-dc", tmp_path / "x.gz"], capture_output=True, check=True
    )
    assert (process.stdout, process.stderr) == (content, b"")
    assert (tmp_path / "x.gz").read_bytes().endswith(bgzf.END_MARKER)
