"""Validating, fetching and merging regions."""

import gzip
import random

import pyfaidx
import pytest

from fastscan import FastscanWarning, InputError, Regions, read_regions
from fastscan.sequences import open_sequences, read_records
from tests.support.reference_sequences import (
    assemble_sequences,
    compress_bgzf,
    format_fasta,
)
from tests.support.sequence_samples import (
    BED,
    BED_ROWS,
    REGION_GENOME,
    fetch_regions,
    slice_regions,
)


@pytest.mark.parametrize("compress", [None, bytes, compress_bgzf, gzip.compress])
@pytest.mark.parametrize("line_length", [1, 7, 60, 64, 5000])
def test_regions_are_fetched_in_input_order(write_file, compress, line_length):
    genome = REGION_GENOME
    if compress:
        genome = write_file(compress(format_fasta(REGION_GENOME.items(), line_length, "\r\n")))
    rng = random.Random(line_length)
    rows = list(BED_ROWS)
    for name in rng.choices(list(REGION_GENOME), k=60):
        start, end = sorted(rng.choices(range(len(REGION_GENOME[name]) + 1), k=2))
        rows.append((name, start, end, "x"))
    for chunk_size in (64, 999, 10**6):
        assert fetch_regions(rows, genome, chunk_size) == slice_regions(rows)


def test_merged_regions_contain_each_base_once():
    rows = [
        *BED_ROWS,
        ("chr1", 10, 20),
        ("chr1", 1200, 1300),
        ("chr2", 0, 50),
        ("chr1", 1990, 2000),
    ]
    merged_rows = [
        ("chr1", 0, 1200),
        ("chr1", 1200, 1300),
        ("chr1", 1990, 2000),
        ("chr2", 0, 50),
        ("chr2", 100, 300),
    ]
    expected = [REGION_GENOME[name][start:end] for name, start, end in merged_rows]
    merged_source = open_sequences(REGION_GENOME, rows).merge_regions()
    assert [sequence.bases for sequence in assemble_sequences([merged_source], 100, 9)] == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1\t0\t5", "no record '1' but has chr1, 001"),
        ("scaffold\t0\t5", "it has chr1, chr2, 001"),
        ("chr2\t300\t301", "past the end of chr2, which has 300 bases.* assembly"),
        ("chr2\t20\t10", "start 20 is after end 10"),
        ("chr2\t-5\t10", "start -5 is negative"),
    ],
)
def test_invalid_region_raises_or_is_skipped(write_file, row, message):
    path = write_file(f"# note\r\n{row}\tx\r\n{BED}{row}\tx\n", "in.bed")
    with pytest.raises(InputError, match=rf"in\.bed, line 2: .*{message}.*skip_invalid=True"):
        open_sequences(REGION_GENOME, path)
    skipped = (row.split()[0], 0, "", "x")
    for genome in (REGION_GENOME, write_file(format_fasta(REGION_GENOME.items()))):
        with pytest.warns(FastscanWarning, match="skipped 2 of 6 regions.* line 2") as warnings:
            sequences = fetch_regions(read_regions(path, skip_invalid=True), genome)
        assert sequences == [skipped, *slice_regions(BED_ROWS), skipped]
        assert len(warnings) == 1


def test_duplicate_name_raises_only_if_a_region_uses_it(write_file):
    genome = write_file(b">a\nAC\n>b\nGT\n>a\nTT\n")
    assert fetch_regions([("b", 0, 2, "x")], genome) == [("b", 0, "GT", "x")]
    with pytest.raises(InputError, match="more than one record named 'a'"):
        open_sequences(genome, Regions.from_tuples([("c", 0, 1), ("a", 0, 2)], skip_invalid=True))


def test_public_regions_match_pyfaidx(data_directory):
    genome = data_directory / "genome" / "human_GRCh37_chr20.fa.gz"
    regions = read_regions(min((data_directory / "chipseq" / "sites-bed").iterdir()))
    with pyfaidx.Fasta(genome, build_index=False, rebuild=False) as fasta:
        expected = [fasta[name][start:end].seq for name, start, end, _ in regions]
    records = read_records(genome, regions)
    assert [sequence.tobytes().decode() for _, sequence in records] == expected
