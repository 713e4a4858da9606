"""Every format of hits, read back by parsers and tools that share no code with the writers."""

import gzip
import math
import shutil
import subprocess

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xopen import xopen

import fastscan
from fastscan import Background, InputError, Motif, Scanner
from fastscan.results import hit_table_schema
from fastscan.results.writers import choose_format
from tests.support.commands import FASTSCAN_COMMAND
from tests.support.hit_files import (
    convert_to_fimo_row,
    format_hit_rows,
    get_column_lists,
    read_bed,
    read_gff3,
    read_text,
    read_tsv,
)
from tests.support.programs import require_program
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING

pytestmark = IGNORE_CONSENSUS_WARNING

UNIFORM = Background.uniform()
COUNTS = 96 * np.eye(4)[["ACGT".index(base) for base in "GATTACAG"]] + 1
RECORD = "C" * 10 + "GATTACAG" + "C" * 10
FORMATS = ("tsv", "bed", "gff3", "fimo", "parquet")
NAME_COLUMNS = ("sequence", "region", "motif", "name")
VALID_SPECIAL_NAMES = [
    *("a\tb", '"quoted"', 'in"side', "a;b=c,d&e", "100%", "%41", "$x$<y>", "#first", ">x", "001"),
    *("p::chr1:0-28(+)", "Ünï→码", "two\nlines\r", " padded ", "x" * 700, "{strand}"),
]
SPECIAL_NAMES = [*VALID_SPECIAL_NAMES, "bad\udcff"]  # The last is not valid UTF-8.


@pytest.fixture(scope="module")
def special_name_hits():
    """Hits with each special name as the record name, region name, motif ID and motif name."""
    scanner = Scanner([Motif.from_counts(COUNTS, name, name) for name in SPECIAL_NAMES], UNIFORM)
    regions = [(name, 2, 25, name) for name in SPECIAL_NAMES]
    return scanner.scan(dict.fromkeys(SPECIAL_NAMES, RECORD), regions)


def run_tool(program, *arguments):
    require_program(program)
    process = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize(
    ("settings", "sequences", "region_file"),
    [
        ({"pvalue": 1e-3, "chunk_size": 9000}, "genome.fa", None),
        ({"pvalue": 1e-5}, "promoters.fa.gz", None),  # Sparse, so the sequence is compacted.
        ({"corrected": 0.5, "qvalue": 0.9, "relative_score": 0.7}, "genome.fa", "regions.bed"),
        ({"pvalue": 1}, {"a": "", "b": "acgu" * 9, "c": "N" * 30, "d": "TTGCA" * 9}, None),
    ],
)
def test_every_format_holds_the_hits(motifs, examples, tmp_path, settings, sequences, region_file):
    if isinstance(sequences, str):
        sequences = examples / sequences
    regions = examples / region_file if region_file else None
    scanner = Scanner(motifs, UNIFORM, **settings)
    hits = scanner.scan(sequences, regions)
    expected = format_hit_rows(hits)
    assert len(expected) > 20
    for suffix in FORMATS:
        path = tmp_path / f"hits.{suffix}"
        streamed_path = tmp_path / f"streamed.{suffix}"
        hits.write(path)
        assert fastscan.write_hits(scanner, sequences, streamed_path, regions=regions) == len(hits)
        assert streamed_path.read_bytes() == path.read_bytes()
    assert read_tsv(tmp_path / "hits.tsv") == expected
    assert read_gff3(tmp_path / "hits.gff3") == expected
    assert read_tsv(tmp_path / "hits.fimo") == list(map(convert_to_fimo_row, expected))
    bed_rows = read_bed(tmp_path / "hits.bed", hits.columns)
    expected_scores = [min(round(-100 * math.log10(pvalue)), 1000) for pvalue in hits.pvalue]
    assert [int(row.pop("bed_score")) for row in bed_rows] == expected_scores
    assert bed_rows == expected
    assert pq.read_table(tmp_path / "hits.parquet").to_pydict() == get_column_lists(hits)


@pytest.mark.parametrize(
    ("format", "template"),
    [
        ("tsv", "one 10 18 + M1 Gat {score} 1.526e-05 GATTACAG"),
        ("bed", "one 10 18 M1 482 + Gat {score} 1.526e-05 GATTACAG"),
        ("fimo", "M1 Gat one 11 18 + {score} 1.526e-05  GATTACAG"),
        (
            "gff3",
            "one fastscan TF_binding_site 11 18 {score} + . "
            "Name=Gat;motif=M1;pvalue=1.526e-05;site=GATTACAG",
        ),
    ],
)
def test_known_hit_has_the_documented_line(tmp_path, format, template):
    hits = Scanner([Motif.from_counts(COUNTS, "M1", "Gat")], UNIFORM).scan({"one": RECORD})
    hits.write(tmp_path / "output", format)
    expected = template.format(score=f"{8 * math.log2(4 * 97.25 / 101):.3f}").replace(" ", "\t")
    assert read_text(tmp_path / "output").splitlines()[-1] == expected


@pytest.mark.parametrize("threshold_count", range(4))
@pytest.mark.parametrize("has_regions", [False, True])
def test_bedtools_extracts_each_site(cli, examples, tmp_path, has_regions, threshold_count):
    fasta = shutil.copy(examples / "genome.fa", tmp_path)
    bed = tmp_path / "hits.bed"
    options = ["--relative-score=0.85", "--qvalue=0.9", "--corrected=0.9"][:threshold_count]
    if has_regions:
        options += ["--regions", examples / "regions.bed"]
    assert cli("scan", examples / "motifs.jaspar", fasta, "-o", bed, *options).status == 0
    columns = list(zip(*(line.split("\t") for line in read_text(bed).splitlines()), strict=True))
    strands = columns[5]
    sites = columns[9]
    assert set(strands) == {"+", "-"}
    extracted = run_tool("bedtools", "getfasta", "-s", "-tab", "-fi", fasta, "-bed", bed)
    assert tuple(extracted.upper().split()[1::2]) == sites
    assert run_tool("bedtools", "intersect", "-s", "-u", "-a", bed, "-b", bed) == read_text(bed)


def test_genometools_validates_the_gff3(hits, special_name_hits, tmp_path):
    scanner = Scanner([Motif.from_counts(COUNTS, "M1", "")], UNIFORM, corrected=0.1)
    path = tmp_path / "hits.gff3"
    for table in (hits, special_name_hits, scanner.scan({"": RECORD}), scanner.scan(["ACG"])):
        table.write(path)
        assert "is valid" in run_tool("gt", "gff3validator", "-typecheck", "so", path)


def test_fimo_format_has_the_columns_and_coordinates_of_fimo(cli, data_directory):
    directory = data_directory / "reference-outputs" / "fimo-mexr"
    inputs = (directory / "prodoric_mx000001_meme.txt", directory / "mibig-genes.fna")
    rows = cli("scan", *inputs, "--format", "fimo", "-b", "uniform", "-p", 1e-3, "--qvalue", 1).rows
    fimo_rows = [row for row in read_tsv(directory / "results.tsv") if row["start"]]
    assert list(rows[0]) == list(fimo_rows[0])
    assert {row["strand"] for row in fimo_rows} == {"+", "-"}
    key_columns = [name for name in fimo_rows[0] if name not in ("score", "p-value", "q-value")]
    keys = {tuple(row[name] for name in key_columns) for row in rows}
    assert {tuple(row[name] for name in key_columns) for row in fimo_rows} <= keys
    assert all(float(row["p-value"]) <= float(row["q-value"]) <= 1 for row in rows)


def test_special_characters_in_names_are_escaped(special_name_hits, tmp_path):
    hits = special_name_hits
    expected = format_hit_rows(hits)
    for column in NAME_COLUMNS:
        assert {row[column] for row in expected} == set(SPECIAL_NAMES)
    for suffix in FORMATS:
        hits.write(tmp_path / f"hits.{suffix}")
    assert read_tsv(tmp_path / "hits.tsv") == expected
    assert read_tsv(tmp_path / "hits.fimo") == list(map(convert_to_fimo_row, expected))
    assert read_gff3(tmp_path / "hits.gff3") == expected
    bed_escapes = {"a\tb": "a%09b", "#first": "%23first", "two\nlines\r": "two%0Alines%0D"}
    bed_rows = read_bed(tmp_path / "hits.bed", hits.columns)
    for column in NAME_COLUMNS:
        bed_names = [bed_escapes.get(name, name) for name in hits[column]]
        assert [row[column] for row in bed_rows] == bed_names
        utf8_names = [name.replace("\udcff", "\\xff") for name in hits[column]]
        assert pl.read_parquet(tmp_path / "hits.parquet")[column].to_list() == utf8_names
        assert hits.to_pandas()[column].tolist() == utf8_names


def test_data_frame_libraries_read_quoted_names(tmp_path):
    path = tmp_path / "hits.tsv"
    scanner = Scanner([Motif.from_counts(COUNTS, "M1")], UNIFORM)
    scanner.scan(dict.fromkeys(VALID_SPECIAL_NAMES, RECORD)).write(path)
    assert pd.read_csv(path, sep="\t").sequence.tolist() == VALID_SPECIAL_NAMES
    assert pl.read_csv(path, separator="\t")["sequence"].to_list() == VALID_SPECIAL_NAMES


@pytest.mark.parametrize(
    ("suffix", "expected"), [("tsv", b"\ncaf\xe9\t10\t"), ("gff3", b"\ncaf%E9\t")]
)
def test_scan_command_preserves_invalid_utf8_in_names(cli, tmp_path, suffix, expected):
    model = tmp_path / "model.json"
    fasta = tmp_path / "dna.fa"
    output = tmp_path / f"hits.{suffix}"
    Motif.from_counts(COUNTS, "M1").write(model)
    fasta.write_bytes(b">caf\xe9\n" + RECORD.encode())
    assert cli("scan", model, fasta, "-b", "uniform", "-o", output).status == 0
    assert expected in output.read_bytes()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        *[(None, "tsv"), ("a.txt", "tsv"), ("a.gz", "tsv"), ("bed", "tsv"), ("a.bed.txt", "tsv")],
        *[("a.b.BED.GZ", "bed"), ("a.gff", "gff3"), ("a.gff3.zst", "gff3"), ("a.fimo", "fimo")],
        *[("a.parquet", "parquet"), ("a.pq", "parquet")],
    ],
)
def test_suffix_selects_the_format_unless_one_is_given(path, expected):
    assert choose_format(path, None, "hits").name == expected
    assert choose_format(path, expected, "hits").name == expected
    if expected == "tsv":
        assert choose_format(path, "fimo", "hits").name == "fimo"


def test_invalid_format_raises_and_leaves_no_file(hits, tmp_path):
    with pytest.raises(InputError, match="format is 'xls', expected one of tsv, csv, bed"):
        hits.write(tmp_path / "a", "xls")
    with pytest.raises(InputError, match="selects mtx, expected one of tsv, csv, bed"):
        hits.write(tmp_path / "a.mtx")
    with pytest.raises(InputError, match="compressed already"):
        hits.write(tmp_path / "a.parquet.gz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("suffix", "magic_number"), [("gz", "1f8b"), ("bz2", "425a"), ("xz", "fd37"), ("zst", "28b5")]
)
def test_compressed_output_decompresses_to_the_same_text(hits, tmp_path, suffix, magic_number):
    text_path = tmp_path / "hits.tsv"
    compressed_path = tmp_path / f"hits.tsv.{suffix}"
    hits.write(text_path)
    hits.write(compressed_path, threads=3)
    assert len(hits.batches) > 5
    assert compressed_path.read_bytes()[:2].hex() == magic_number
    with xopen(compressed_path, "rb", threads=0) as stream:
        assert stream.read() == text_path.read_bytes()


def test_other_tools_read_every_gzip_member(hits, tmp_path):
    path = tmp_path / "hits.tsv.gz"
    hits.write(path)
    assert gzip.decompress(path.read_bytes()).count(b"\n") == len(hits) + 1
    assert len(pd.read_csv(path, sep="\t")) == len(hits)
    assert len(pl.read_csv(path, separator="\t")) == len(hits)
    assert duckdb.sql(f"select count(*) from '{path}'").fetchall() == [(len(hits),)]


def test_no_hits_give_a_valid_empty_table(motifs, tmp_path):
    hits = Scanner(motifs, UNIFORM).scan(["ACGT"])
    for name in ("a.tsv", "a.bed.gz", "a.parquet"):
        hits.write(tmp_path / name)
    assert read_text(tmp_path / "a.tsv").split() == list(hits.columns)
    compressed_bed = (tmp_path / "a.bed.gz").read_bytes()
    assert compressed_bed
    assert gzip.decompress(compressed_bed) == b""
    for frame in (hits.to_pandas(), pl.DataFrame(hits), pd.read_parquet(tmp_path / "a.parquet")):
        assert (len(frame), tuple(frame.columns)) == (0, hits.columns)


def test_parquet_row_groups_are_independent_of_batches(hits, tmp_path, monkeypatch):
    monkeypatch.setattr(hit_table_schema, "ROW_GROUP_SIZE", 1000)
    hits.write(tmp_path / "hits.parquet")
    file = pq.ParquetFile(tmp_path / "hits.parquet")
    assert file.num_row_groups == math.ceil(len(hits) / 1000) > 3
    assert file.read() == hits.to_arrow()


def test_parquet_can_be_written_to_a_pipe(examples):
    inputs = (examples / "motifs.jaspar", examples / "genome.fa")
    command = [*FASTSCAN_COMMAND, "scan", *inputs, "--format", "parquet"]
    process = subprocess.run(command, capture_output=True, check=True)
    assert len(pq.read_table(pa.BufferReader(process.stdout))) > 100


@pytest.mark.parametrize("name", ["hits.tsv", "hits.tsv.gz", "hits.parquet"])
def test_split_batches_on_many_threads_give_the_same_rows(hits, tmp_path, monkeypatch, name):
    read_frame = pd.read_parquet if name.endswith("parquet") else pd.read_table
    hits.write(tmp_path / name, threads=1)
    expected = read_frame(tmp_path / name)
    monkeypatch.setattr("fastscan.results.writers.text._MAX_TOTAL_BYTES", 8 * 20_000)
    for limit in ("_SPLIT_BATCH_BYTES", "_MAX_ROW_GROUP_BYTES"):
        monkeypatch.setattr(hit_table_schema, limit, 20_000)
    hits.write(tmp_path / name, threads=8)
    assert read_frame(tmp_path / name).equals(expected)


def test_parquet_equals_the_output_of_one_pyarrow_writer(hits, tmp_path, monkeypatch):
    monkeypatch.setattr(hit_table_schema, "ROW_GROUP_SIZE", 200)  # A long list in the metadata.
    hits.write(tmp_path / "hits.parquet", threads=3)
    options = hits.table_schema.make_arrow_encoder().parquet_options
    pq.write_table(hits.to_arrow(), tmp_path / "expected.parquet", row_group_size=200, **options)
    metadata = pq.read_metadata(tmp_path / "hits.parquet")
    assert metadata.num_row_groups > 15
    assert metadata.to_dict() == pq.read_metadata(tmp_path / "expected.parquet").to_dict()
    assert pl.read_parquet(tmp_path / "hits.parquet").equals(pl.DataFrame(hits))
