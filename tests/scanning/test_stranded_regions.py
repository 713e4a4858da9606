"""Distances from anchors, strands relative to regions, and labels."""

import numpy as np
import pandas as pd
import pytest

import fastscan

REGIONS = [
    ("c", 0, 3000, "a", "+"),
    ("c", 2000, 2500, "b", "-"),
    ("c", 40, 45, "c", "-"),
    ("c", 100, 60_000, "d", "-"),
    ("c", 9000, 9900, "e", "+"),
]
COMPLEMENTS = str.maketrans("ACGT", "TGCA")


@pytest.fixture(scope="module")
def genome():
    return {"c": "".join(np.random.default_rng(0).choice(list("ACGT"), 60_000))}


@pytest.fixture
def make_scanner(examples):
    motifs = fastscan.read_motifs(examples / "motifs.jaspar")[:6]
    return lambda **options: fastscan.Scanner(motifs, fastscan.Background.uniform(), **options)


def extract_regions(genome):
    """Return each region as its own strand reads it."""
    return {
        label: genome[name][start:end][::-1].translate(COMPLEMENTS)
        if strand == "-"
        else genome[name][start:end]
        for name, start, end, label, strand in REGIONS
    }


@pytest.mark.parametrize(("relative", "absolute"), [("sense", "forward"), ("antisense", "reverse")])
@pytest.mark.parametrize("threshold", [{"pvalue": 1e-3}, {"qvalue": 0.99}, {"corrected": 0.9}])
def test_relative_strand_equals_a_scan_of_oriented_sequences(
    genome, make_scanner, relative, absolute, threshold
):
    hits = make_scanner(strand=relative, chunk_size=7001, **threshold).scan(genome, REGIONS)
    expected = make_scanner(strand=absolute, **threshold).scan(extract_regions(genome))
    [column] = threshold
    centers = (expected.start + expected.end) // 2
    expected_rows = zip(expected.sequence, centers, expected.site, expected[column], strict=True)
    rows = zip(hits.region, hits.distance, hits.site, hits[column], strict=True)
    assert sorted(rows) == sorted(expected_rows)
    assert len(hits) > 0


@pytest.mark.parametrize(("relative", "absolute"), [("sense", "forward"), ("antisense", "reverse")])
@pytest.mark.parametrize("value", ["count", "best-score", "best-pvalue", "occupancy"])
def test_matrix_follows_the_relative_strand(genome, make_scanner, relative, absolute, value):
    matrix = fastscan.matrix(make_scanner(strand=relative), genome, value, regions=REGIONS)
    expected = fastscan.matrix(make_scanner(strand=absolute), extract_regions(genome), value)
    np.testing.assert_allclose(matrix.values, expected.values, rtol=1e-5)


def test_best_sites_are_on_the_sense_strand(genome, make_scanner):
    sites = fastscan.best_sites(make_scanner(strand="sense"), genome, REGIONS)
    assert set(sites.region) == set("abde")
    assert (sites.strand == sites.region_strand).all()


def test_records_are_their_own_sense_strand(genome, make_scanner):
    assert set(make_scanner(strand="antisense").scan([genome["c"][:9000]]).strand) == {"-"}


def test_relative_strand_requires_stranded_regions(genome, make_scanner):
    scanner = make_scanner(strand="sense")
    with pytest.raises(fastscan.InputError, match="no region has a strand"):
        scanner.scan(genome, [("c", 0, 900)])
    with pytest.warns(fastscan.FastscanWarning, match="1 regions have no strand"):
        scanner.scan(genome, [("c", 0, 900), REGIONS[0]])
    with pytest.raises(fastscan.InputError, match="expected both, forward or reverse"):
        fastscan.position_scores(scanner, ["ACGT" * 9])


@pytest.fixture
def run_on_promoters(cli, examples):
    inputs = examples / "motifs.jaspar", examples / "genome.fa", "--regions", examples / "genes.gtf"
    return lambda command, *options: cli(command, *inputs, "-b", "uniform", *options)


def test_every_format_has_the_region_columns(run_on_promoters, tmp_path):
    columns = ["region_strand", "distance", "gene_name"]
    expected = [[row[name] for name in columns] for row in run_on_promoters("scan").rows]
    assert {strand for strand, _, _ in expected} == {"+", "-"}
    assert all(-1000 < int(distance) < 0 for _, distance, _ in expected)
    for suffix, read_table in (("parquet", pd.read_parquet), ("csv", pd.read_csv)):
        run_on_promoters("scan", "-o", tmp_path / f"hits.{suffix}")
        table = read_table(tmp_path / f"hits.{suffix}")
        assert table[columns].astype(str).to_numpy().tolist() == expected
    bed_lines = run_on_promoters("scan", "--format", "bed").out.splitlines()
    assert [line.split("\t")[-3:] for line in bed_lines] == expected
    gff_lines = run_on_promoters("scan", "--format", "gff3").out.splitlines()[1:]
    assert [line.split(";")[-3:] for line in gff_lines] == [
        [f"{name}={value}" for name, value in zip(columns, row, strict=True)] for row in expected
    ]


def test_shards_keep_the_region_columns(run_on_promoters):
    shards = [run_on_promoters("scan", "--shard", f"{index}/3").out for index in (1, 2, 3)]
    assert "".join(shards) == run_on_promoters("scan").out


def test_genes_and_labels_apply_to_matrices_and_bed(run_on_promoters, tmp_path):
    gene_path = tmp_path / "genes.txt"
    gene_path.write_text("gene2\nabsent\n")
    options = "--genes", gene_path, "--motif-label", "name"
    result = run_on_promoters("matrix", *options)
    assert [row["sequence"] for row in result.rows] == ["gene2"]
    assert "CTCF" in result.rows[0]
    assert "1 of the 2 genes" in result.err
    bed_text = run_on_promoters("scan", *options, "--format", "bed").out
    rows = [line.split("\t") for line in bed_text.splitlines()]
    assert rows
    assert all(row[3] == row[6] for row in rows)
