"""The reader of tables with named columns."""

import pandas as pd
import polars as pl
import pytest

from fastscan import FastscanWarning, InputError
from fastscan.sequences.column_names import TableDialect, is_default_header, match_dialect
from fastscan.sequences.tables import open_table

DIALECTS = [
    TableDialect("marked", {"key": ("id",)}, ["key"], markers=["extra"], coordinate_base=1),
    TableDialect("plain", {"key": ("id", "name"), "count": ("readcount",)}, ["key", "count"]),
]
COLUMNS = {"ID": ["a b", "c"], "read count": [1, 2]}


def open_counts(source):
    return open_table(source, lambda fields: match_dialect(fields, DIALECTS) is not None)


def read_counts(source):
    table = open_counts(source)
    indices = match_dialect(table.header, DIALECTS).indices
    return [(fields[indices["key"]], fields[indices["count"]]) for _, fields in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        "ID\tread count\na b\t1\nc\t2\n",
        "read.count;id\n1;a b\n\n# a comment\n2;c\n;\n",
        "\tid\tread_count\n0\ta b\t1\n1\tc\t2\n",
        '"","id","read.count"\n"1","a b",1\n"2","c",2\n',
        '"id" "read.count"\n"1" "a b" 1\n"2" "c" 2\n',
        "# made by a tool\n# id read_count\na b\t1\nc\t2\n",
        "sep=;\nid;read count;p\na b;1;0,5\nid;read count;p\nc;2\n",
    ],
)
def test_columns_are_found_by_name(write_file, content):
    assert read_counts(write_file(content)) == [("a b", "1"), ("c", "2")]


@pytest.mark.parametrize(
    "frame", [pd.DataFrame(COLUMNS), pd.DataFrame(COLUMNS).set_index("ID"), pl.DataFrame(COLUMNS)]
)
def test_data_frames_read_like_files(frame):
    assert read_counts(frame) == [("a b", "1"), ("c", "2")]


def test_title_is_skipped_with_a_warning(write_file):
    with pytest.warns(FastscanWarning, match="line 1: skipped 'Table S1"):
        assert read_counts(write_file("Table S1,\nid,read count\nc,2\n")) == [("c", "2")]


def test_unknown_header_is_a_row(write_file):
    table = open_counts(write_file("# note\nx,y\nc,2\n"))
    assert table.header is None
    assert list(table.rows) == [(2, ["x", "y"]), (3, ["c", "2"])]


def test_row_with_extra_fields_raises(write_file):
    with pytest.raises(InputError, match="line 3: found 3 fields, expected 2"):
        read_counts(write_file("id,read count\na,1\nc,2,000\n"))


def test_first_matching_dialect_is_used():
    assert match_dialect(["id", "readcount", "Extra"], DIALECTS).dialect.name == "marked"
    assert match_dialect(["name", "readcount", "id"], DIALECTS).indices == {"key": 2, "count": 1}
    assert match_dialect(["id"], DIALECTS) is None


def test_default_headers_are_recognized():
    for header in ("0,1,2", ",0,1,2", "V1,V2", "column_0,column_1", "column_1,column_2"):
        assert is_default_header(header.split(","))
    for header in ("1,2,3", "V1,V3", "V1,end", ""):
        assert not is_default_header(header.split(","))
