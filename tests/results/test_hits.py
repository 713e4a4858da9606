"""The conversion of hits for pandas, polars, DuckDB and Arrow."""

import sys

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import fastscan
from tests.support.hit_files import get_column_lists
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING

pytestmark = IGNORE_CONSENSUS_WARNING


def test_data_frame_libraries_accept_hits(hits):
    expected = get_column_lists(hits)
    hits.to_arrow().validate(full=True)
    assert hits.to_arrow().to_pydict() == expected
    assert pa.table(hits).to_pydict() == expected
    assert hits.to_pandas().to_dict("list") == expected
    assert pl.DataFrame(hits).to_dict(as_series=False) == expected
    assert duckdb.sql("select * from hits").fetchall() == list(zip(*expected.values(), strict=True))


def test_data_frame_is_a_copy(hits):
    expected_start = hits.start[0]
    frame = hits.to_pandas()
    frame.loc[0, "start"] = -1
    assert hits.start[0] == expected_start


def test_arrow_reader_streams_the_hits(motifs, hits, examples):
    scanner = fastscan.Scanner(motifs, fastscan.Background.uniform(), 1e-3, chunk_size=7000)
    reader = fastscan.arrow_reader(scanner, examples / "genome.fa")
    assert pl.DataFrame(reader).equals(pl.DataFrame(hits))
    reader = fastscan.arrow_reader(scanner, examples / "genome.fa")
    totals = duckdb.sql("select count(*), sum(start) from reader").fetchall()
    assert totals == [(len(hits), hits.start.sum())]


def test_missing_extra_is_reported_before_any_input_is_read(
    cli, hits, examples, tmp_path, monkeypatch
):
    scanner = fastscan.Scanner({"M1": "GATTACAG"}, fastscan.Background.uniform())
    for module in ("pyarrow", "pyarrow.parquet", "distributed", "pandas"):
        monkeypatch.setitem(sys.modules, module, None)
    for call, package in [
        (hits.to_arrow, "pyarrow"),
        (hits.to_pandas, "pandas"),
        (lambda: fastscan.arrow_reader(scanner, "absent.fa"), "pyarrow"),
        (lambda: fastscan.scan_on_dask(scanner, "absent.fa", tmp_path, None), "distributed"),
    ]:
        with pytest.raises(ImportError, match=f"pip install {package}"):
            call()
    result = cli("scan", examples / "motifs.jaspar", "absent.fa", "-o", tmp_path / "a.parquet")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "pip install pyarrow" in result.err
    assert not list(tmp_path.iterdir())


def test_to_pandas_works_without_pyarrow(hits, monkeypatch):
    monkeypatch.setattr("fastscan.results.hits.find_spec", lambda _name: None)
    assert hits.to_pandas().to_dict("list") == get_column_lists(hits)


def test_long_columns_are_independent_of_the_thread_count():
    motif = fastscan.Motif.from_counts([[9, 1, 2, 0], [0, 9, 3, 1]] * 3)
    sequence = "ACGGTCA" * 20_000
    serial, parallel = (
        fastscan.Scanner(motif, fastscan.Background.uniform(), 1, threads=threads).scan([sequence])
        for threads in (1, 3)
    )
    assert len(parallel) == 2 * (len(sequence) - 5)
    for name in serial.columns:
        np.testing.assert_array_equal(parallel[name], serial[name])
