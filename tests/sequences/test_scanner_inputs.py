"""Files, pipes, shards and regions as inputs of the scanner and the command line."""

import gzip
import pickle
import subprocess
import sys

import pytest

import fastscan
from fastscan.sequences import open_sequences
from tests.support.reference_sequences import compress_bgzf, format_fasta

SITE = "GATTACAG"
RECORDS = {"a": SITE + "C" * 301 + SITE + "N" + SITE, "empty": "", "b": "CTGTAATC" * 40, "c": SITE}
FASTA = format_fasta(RECORDS.items())


@pytest.fixture
def motif_path(write_file):
    lines = [">M1 site"]
    for base in "ACGT":
        counts = " ".join("97" if site_base == base else "1" for site_base in SITE)
        lines.append(f"{base} [ {counts} ]")
    return write_file("\n".join(lines), "motif.jaspar")


def get_locations(hits):
    return list(zip(hits.sequence, hits.start, hits.strand, strict=True))


@pytest.mark.parametrize("compress", [bytes, compress_bgzf, gzip.compress])
def test_shards_and_regions_give_the_hits_of_a_full_scan(write_file, motif_path, compress):
    path = write_file(compress(FASTA))
    scanner = fastscan.Scanner(fastscan.read_motifs(motif_path), fastscan.Background.uniform())
    expected = [("a", 0, "+"), ("a", 309, "+"), ("a", 318, "+")]
    expected += [("b", start, "-") for start in range(0, 320, 8)]
    expected += [("c", 0, "+")]
    assert get_locations(scanner.scan(path)) == get_locations(scanner.scan(RECORDS)) == expected
    source = open_sequences(path)
    for shard_count in (2, 23):
        locations = []
        for index in range(shard_count):
            shard = pickle.loads(pickle.dumps(source.shard(index, shard_count)))
            locations += get_locations(scanner.scan(shard))
        assert locations == expected
    region_hits = scanner.scan(open_sequences(source, [("b", 7, 24), ("a", 309, 325)]))
    assert get_locations(region_hits) == [("b", 8, "-"), ("b", 16, "-"), ("a", 309, "+")]


@pytest.mark.parametrize("stdin_name", ["-", "/dev/stdin"])
def test_pipe_is_used_for_background_and_scan(write_file, cli, motif_path, stdin_name):
    expected = cli("scan", motif_path, write_file(FASTA), "-p", 0.1)
    command = [sys.executable, "-m", "fastscan", "scan", motif_path, stdin_name, "-p", "0.1"]
    assert expected.rows
    assert subprocess.check_output(command, input=gzip.compress(FASTA)).decode() == expected.out


def test_invalid_region_fails_the_command_unless_skipped(write_file, cli, motif_path):
    bed_path = write_file("chrz\t0\t8\na\t300\t320\tpeak\n", "regions.bed")
    arguments = ["scan", motif_path, write_file(FASTA), "-b", "uniform", "--regions", bed_path]
    result = cli(*arguments)
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert "line 1" in result.err
    result = cli(*arguments, "--skip-invalid")
    rows = [(row["start"], row["region"], row["offset"]) for row in result.rows]
    assert rows == [("309", "peak", "9")]
    assert "skipped 1 of 2" in result.err
