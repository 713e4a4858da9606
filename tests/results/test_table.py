"""The base class of the results."""

import math

import pandas as pd
import polars as pl
import pytest

from fastscan import InputError
from fastscan.results.table import Table
from tests.support.hit_files import get_column_lists, read_text


def make_table(text_formats=None):
    columns = {
        "name": ["a\tb", "é", ""],
        "count": [0, -12, 10**12],
        "value": [1 / 3, -1e-9, math.inf],
    }
    return Table(columns, text_formats)


def test_columns_are_available_as_attributes_and_items():
    table = make_table()
    assert table.columns == ("name", "count", "value")
    assert len(table) == 3
    assert table["count"] is table.count
    assert table.name.dtype == object
    with pytest.raises(KeyError, match="expected one of name, count, value"):
        table["columns"]


def test_conversions_preserve_the_values(tmp_path):
    table = make_table()
    expected = get_column_lists(table)
    table.write(tmp_path / "table.parquet")
    assert table.to_pandas().to_dict("list") == expected
    assert table.to_arrow().to_pydict() == expected
    assert pl.DataFrame(table).to_dict(as_series=False) == expected
    assert pd.read_parquet(tmp_path / "table.parquet").to_dict("list") == expected


@pytest.mark.parametrize(
    ("text_formats", "expected_values"),
    [
        (None, ["0.333333", "-1e-09", "inf"]),
        ({"value": ".3f"}, ["0.333", "-0.000", "inf"]),
        ({"value": "z.3f"}, ["0.333", "0.000", "inf"]),  # These two use the kernel.
        ({"value": "z.2e"}, ["3.33e-01", "-1.00e-09", "inf"]),
    ],
)
def test_tsv_follows_the_text_formats(tmp_path, text_formats, expected_values):
    make_table(text_formats).write(tmp_path / "table.tsv")
    template = 'name\tcount\tvalue\n"a\tb"\t0\t{}\né\t-12\t{}\n\t1000000000000\t{}\n'
    assert read_text(tmp_path / "table.tsv") == template.format(*expected_values)


def test_formats_of_hits_are_rejected(tmp_path):
    with pytest.raises(InputError, match="selects bed, expected one of tsv, csv, parquet"):
        make_table().write(tmp_path / "table.bed")
