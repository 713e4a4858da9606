"""Regions from BED files, tuples and data frames."""

import gzip

import pandas as pd
import pytest

from fastscan import FastscanWarning, InputError, LimitError, Regions, read_regions
from fastscan.sequences import open_sequences, read_records
from fastscan.sequences.regions import as_regions
from tests.support.sequence_samples import (
    BED,
    BED_DIALECTS,
    BED_ROWS,
    REGION_GENOME,
    fetch_regions,
    slice_regions,
)


@pytest.mark.parametrize("dialect", BED_DIALECTS)
def test_bed_dialects_give_the_same_regions(write_file, monkeypatch, dialect):
    for block_size in (1, 1 << 18):
        monkeypatch.setattr("fastscan.io.input.BLOCK_SIZE", block_size)
        assert list(read_regions(write_file(BED_DIALECTS[dialect]))) == BED_ROWS


def test_missing_label_defaults_to_coordinates(write_file):
    bed = "chr1\t1\t5\nchr1\t1\t6\t.\nchr1\t1\t7\t\t0\nchr1\t1\t8\tpeak 1; é\ntrack1\t0\t1\n"
    expected = ["chr1:1-5", "chr1:1-6", "chr1:1-7", "peak 1; é", "track1:0-1"]
    assert read_regions(write_file(bed)).labels == expected
    records = read_records(REGION_GENOME, [("chr1", 1, 5), BED_ROWS[0]])
    assert [label for label, _ in records] == ["chr1:1-5", "b"]


def test_length_column_is_not_a_label(write_file):
    path = write_file("chr start end length\nc 10 18 8\n")
    assert list(read_regions(path)) == [("c", 10, 18, "c:10-18")]


def test_data_frame_and_tuples_give_the_same_regions():
    expected = slice_regions(BED_ROWS)
    assert fetch_regions(pd.DataFrame(BED_ROWS)) == expected
    assert fetch_regions(Regions.from_tuples(BED_ROWS)) == expected


def test_data_frame_columns_are_selected_by_name_or_order():
    columns = {"Name": ["x", None], "Chromosome": [1, 2], "Start": 5, "End": 9, "Score": 0.5}
    expected = [("1", 5, 9, "x"), ("2", 5, 9, "2:5-9")]
    assert list(as_regions(pd.DataFrame(columns))) == expected
    assert list(as_regions(pd.DataFrame([(1, 5, 9, "x"), (2, 5, 9, None)]))) == expected
    assert list(as_regions(pd.DataFrame([(1, 5, 9)]))) == [("1", 5, 9, "1:5-9")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("chr1\t5\n", "line 1: .* three columns"),
        ("chr1:5-9\nchr1:5\n", "line 2: .* expected chr:start-end"),
        ("chr1\tx\ty\n", "line 1: start is 'x'"),
        (BED + "chr1\t5\t1.23E+07\n", "line 5: end is '1.23E"),
        ("chr1\t1.000\t2.000\n", "start is '1.000'"),
        ("chr1\t\t5\t9\n", "start is ''"),
        ("chr1\t1\t" + "9" * 30, "end is '999"),
        (">chr1\nACGT\n", "FASTA"),
        ("a\t1.23456e+07\t1.23457e+07\n", "line 1: start .* has lost digits"),
        ("chrom start end strand\nc 1 9 +\nc 1 9 x\n", "line 3: strand is 'x'"),
        ('"1" "2" 100 128\n"2" "2" 130 140\n', "row numbers"),
        (",a,b,c\n0,chr1,5,9\n", "found the columns"),
        ("chrom start width\nc 5 20\n", "line 1: .* chrom, start and end"),
        (BED.encode("utf-16"), "UTF-16"),
        (gzip.compress(BED.encode(), mtime=0)[:-9], "truncated"),
    ],
)
def test_invalid_bed_raises(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_regions(write_file(content))


@pytest.mark.parametrize("regions", [[("chr1", 1)], [("chr1", 1.5, 3)], ("chr1", 1, 3), 5])
def test_invalid_region_tuples_raise(regions):
    with pytest.raises(InputError, match="expected"):
        open_sequences(REGION_GENOME, regions)


def test_file_without_regions_warns(write_file):
    with pytest.warns(FastscanWarning, match="no regions"):
        assert fetch_regions(write_file("# nothing\n")) == []


def test_line_over_the_limit_raises(write_file, monkeypatch):
    monkeypatch.setattr("fastscan.io.input.MAX_LINE_LENGTH", 10**5)
    with pytest.raises(LimitError, match="line 5: the line is over the limit of 100,000"):
        read_regions(write_file(BED + "x" * 10**6))


def test_public_narrowpeak_file_is_read(data_directory):
    assert len(read_regions(data_directory / "formats" / "other" / "CTCF_chr22.narrowPeak")) == 730
