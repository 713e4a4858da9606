"""The dialects of region tables, with their strands and anchors."""

import csv
import io
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastscan import FastscanWarning, InputError, Regions, read_regions
from fastscan.sequences.labels import make_unique_labels
from tests.support.sequence_samples import fetch_regions

# Each file describes chr1:100-200. The values are its label, strand and anchor.
DIALECTS = {
    "chr1\t100\t200\n": ("chr1:100-200", 0, 150),
    "chr1\t100\t200\tp\t0\t-\n": ("p", -1, 199),
    "chr1\t100\t200\t+\n": ("chr1:100-200", 1, 100),
    "chr1\t100\t200\tp\t-\n": ("p", -1, 199),
    "chr1\t100\t200\tp\t0\t.\t5.1\t-1\t2e-5\t30\n": ("p", 0, 130),
    "chr1\t100\t200\tp\t0\t.\t5.1\t-1\t2.5\t-1\n": ("p", 0, 150),
    "chr1\t100\t200\tp\t0\t.\t5.1\t-1\t2.5\n": ("p", 0, 150),
    "name,end,start,chrom,signalValue,peak\np,200,100,chr1,5.1,30\n": ("p", 0, 130),
    "#\n\nchr\tstart\tend\tlength\tabs_summit\tname\nchr1\t101\t200\t100\t131\tp\n": ("p", 0, 130),
    "chr\tstart\tend\tlength\tsummit\ttags\nchr1\t101\t200\t100\t31\t9\n": ("chr1:100-200", 0, 130),
    "#\n#PeakID\tchr\tstart\tend\tstrand\tTag Count\np\tchr1\t101\t200\t+\t5\n": ("p", 1, 150),
    "PeakID (cmd=annotate a, b)\tChr\tStart\tEnd\tStrand\np\tchr1\t101\t200\t1\n": ("p", -1, 149),
    "#name (cmd = mergePeaks a b)\tchr\tstart\tend\tstrand\np\tchr1\t101\t200\t+\n": ("p", 1, 150),
    "GeneID\tChr\tStart\tEnd\tStrand\np\tchr1\t101\t200\t-\n": ("p", -1, 199),
    "p\tchr1\t101\t200\t.\n": ("p", 0, 150),
    '"Chr","Start","End","Conc"\n"chr1",101,200,5.5\n': ("chr1:100-200", 0, 150),
    '"seqnames" "start" "end" "strand"\n"p" "chr1" 101 200 "*"\n': ("p", 0, 150),
    "seqnames start end width\nchr1 100 200 100\n": ("chr1:100-200", 0, 150),
    "Chromosome,Start,End,Strand,gene_id\nchr1,100,200,+,p\n": ("p", 1, 100),
    "Gene stable ID,Chromosome/scaffold name,Gene start (bp),Gene end (bp),Strand\n"
    "p,chr1,101,200,-1\n": ("p", -1, 199),
    "hg38_chr hg38_start hg38_end enhancer\nchr1 100 200 p\n": ("p", 0, 150),
    "chr1\tcaller\tpeak\t101\t200\t.\t.\t.\tName=p\n": ("p", 0, 150),
    "# peaks called by MACS\nchr1\t100\t200\tp\n": ("p", 0, 150),
    "# sequence from hg19 to hg38\nchr1\t100\t200\tp\n": ("p", 0, 150),
    'chrom,start,end,note\nchr1,1.00E+02,200,"a\tb"\n': ("a\tb", 0, 150),
    "chr1:100-200\n": ("chr1:100-200", 0, 150),
    "chr1-100-200\t0.5\n": ("chr1-100-200", 0, 150),
    "p::chr1:100-200(-)\n": ("p", -1, 199),
    '"","baseMean"\n"chr1_100_200",5.5\n': ("chr1_100_200", 0, 150),
    "score,peak\n5.5,chr1:100-200\n": ("chr1:100-200", 0, 150),
}  # fmt: skip


@pytest.mark.parametrize("content", DIALECTS, ids=range(len(DIALECTS)))
def test_dialect_gives_coordinates_strand_and_anchor(write_file, content):
    label, strand, anchor = DIALECTS[content]
    regions = read_regions(write_file(content))
    assert list(regions) == [("chr1", 100, 200, label)]
    assert (regions.strands.tolist(), regions.anchors.tolist()) == ([strand], [anchor])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("HLA-A*01:01:1,000-2,000\n", ("HLA-A*01:01", 1000, 2000)),
        ("chrUn_KI270302v1_1:5-9\n", ("chrUn_KI270302v1_1", 5, 9)),
        ("chr1:0-500\t5\t9\n", ("chr1:0-500", 5, 9)),
        ("c\t1e+05\t1.2e+07\n", ("c", 100_000, 12_000_000)),
        ("chrom,tss,strand\nc,10,-\n", ("c", 9, 10)),
    ],
)
def test_unusual_names_and_coordinates_are_read(write_file, content, expected):
    assert [row[:3] for row in read_regions(write_file(content))] == [expected]


@pytest.mark.parametrize(
    ("anchor", "expected"),
    [
        ("auto", [(25, 33), (28, 36)]),
        ("start", [(5, 13), (47, 55)]),
        ("center", [(25, 33), (27, 35)]),
    ],
)
def test_flanks_follow_the_strand(write_file, anchor, expected):
    path = write_file("c 10 50 a 0 + 1 1 1 20\nc 10 50 b 0 - 1 1 1 20\n")
    regions = read_regions(path, anchor=anchor, upstream=5, downstream=3)
    assert [(start, end) for _, start, end, _ in regions] == expected


def test_summit_anchor_requires_summits(write_file):
    with pytest.raises(InputError, match="no column of summits"):
        read_regions(write_file("c 10 50\n"), anchor="summit")


def test_summit_outside_its_region_is_counted(write_file):
    path = write_file("chr start end summit\nc 10 50 12\nc 10 50 13\nc 10 50 90\n")
    with pytest.warns(FastscanWarning, match="ignored 1 summits .* line 4"):
        assert read_regions(path).anchors.tolist() == [12, 13, 30]


def test_flanks_do_not_hide_an_invalid_row(write_file):
    with pytest.raises(InputError, match="start 20 is after end 10"):
        fetch_regions(read_regions(write_file("chr1 20 10\n"), upstream=5))


def test_tuples_may_have_a_strand():
    rows = [("c", 1, 9, "a", "-"), ("c", 1, 9, "b", 0.5, "+"), ("c", 1, 9, "c", 7)]
    assert Regions.from_tuples(rows).strands.tolist() == [-1, 1, 0]


def test_results_have_the_genomes_record_names():
    assert [region.name for region in fetch_regions([("2", 0, 5), ("CHR2", 0, 5)])] == ["chr2"] * 2


def test_unique_labels_avoid_existing_ones():
    labels = make_unique_labels(["a", "a", "a|x", "b"], ["x", "x", "y", "z"])
    assert labels == ["a|x#2", "a|x#3", "a|x", "b"]


def make_frame(rng):
    """Make random regions, with their columns in random order."""
    prefix = rng.choice(["", "chr"])
    starts = [rng.choice([rng.randrange(10**8), 10**5, 0]) for _ in range(rng.randint(1, 5))]
    columns = {
        "chrom": [f"{prefix}{rng.randint(1, 22)}" for _ in starts],
        "start": starts,
        "end": [start + rng.randint(30, 900) for start in starts],
        "name": [f"peak {index}" for index in range(len(starts))],
        "strand": [rng.choice("+-") for _ in starts],
        "score": [rng.random() for _ in starts],
    }
    names = ["chrom", "start", "end", *rng.sample(list(columns)[3:], rng.randint(0, 3))]
    rng.shuffle(names)
    return pd.DataFrame(columns)[names]


def format_as_r(frame, rng):
    """Format `frame` as `write.table` or `write.csv` does, with row names."""
    delimiter = rng.choice(" \t,")
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([""] * (delimiter == ",") + list(frame))
    writer.writerows([str(index + 1), *row] for index, *row in frame.itertuples())
    return output.getvalue().replace(
        f"{delimiter}100000{delimiter}", f"{delimiter}1e+05{delimiter}"
    )


def format_as_numpy(frame, rng):
    """Format `frame` with `savetxt`, which writes a comment as the header."""
    delimiter = rng.choice("\t,")
    formats = ["%.18e" if name in ("start", "end") else "%s" for name in frame]
    output = io.StringIO()
    np.savetxt(output, frame.to_numpy(object), formats, delimiter, header=delimiter.join(frame))
    return output.getvalue()


WRITERS = {
    "pandas": lambda frame, rng: frame.to_csv(sep=rng.choice("\t,; "), index=rng.random() < 0.5),
    "R": format_as_r,
    "NumPy": format_as_numpy,
    "pandas frame": lambda frame, _: frame,
    "polars frame": lambda frame, _: pl.DataFrame(frame.to_dict("list")),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_named_columns_read_back_equal_in_any_order(write_file, writer):
    rng = random.Random(0)
    for _ in range(60):
        frame = make_frame(rng)
        table = WRITERS[writer](frame, rng)
        regions = read_regions(write_file(table) if isinstance(table, str) else table)
        expected = frame[["chrom", "start", "end"]].itertuples(index=False)
        assert [row[:3] for row in regions] == list(expected)
        if "name" in frame:
            assert regions.labels == frame["name"].tolist()
        if "strand" in frame:
            assert [" +-"[sign] for sign in regions.strands] == frame["strand"].tolist()


@pytest.mark.parametrize("has_index", [False, True])
def test_numbered_columns_read_back_equal(write_file, has_index):
    rows = [("1", 5, 9, "a"), ("2", 7, 30, "b")]
    assert list(read_regions(write_file(pd.DataFrame(rows).to_csv(index=has_index)))) == rows
