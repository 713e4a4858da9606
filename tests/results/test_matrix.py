"""The conversions and files of a `Matrix`."""

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmread
from scipy.sparse import csr_array

from fastscan import InputError
from fastscan.results import matrix as matrix_module
from fastscan.results import matrix_schema
from fastscan.results.matrix import Matrix

SEQUENCES = ["a", "b\tc", "d", "e", "f"]
MOTIFS = ["M1", "M2", "M3"]
COUNTS = np.arange(15, dtype=np.int32).reshape(5, 3) % 4 * 5


@pytest.fixture(params=["count", "best-score", "occupancy"])
def expected(request):
    """A data frame whose values are exact in every text format. `attrs` names the value."""
    values = COUNTS if request.param == "count" else COUNTS / 8
    frame = pd.DataFrame(values, pd.Index(SEQUENCES, name="sequence"), MOTIFS)
    frame.attrs["value"] = request.param
    return frame


@pytest.fixture(params=[np.asarray, csr_array], ids=["dense", "sparse"])
def matrix(request, expected):
    return Matrix(request.param(expected.to_numpy()), SEQUENCES, MOTIFS, expected.attrs["value"])


def test_conversions_preserve_the_values(matrix, expected):
    assert matrix.columns == ("sequence", *MOTIFS)
    assert matrix["sequence"].tolist() == SEQUENCES
    assert matrix["M2"].tolist() == expected["M2"].tolist()
    assert matrix.to_pandas().equals(expected)
    assert matrix.to_arrow().to_pandas().set_index("sequence").equals(expected)


def test_every_format_round_trips(matrix, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(matrix_module, "_BLOCK_CELL_COUNT", 9)  # Three rows in a block.
    monkeypatch.setattr(matrix_schema, "ROW_GROUP_CELL_COUNT", 128)  # Two rows in a row group.
    monkeypatch.setattr(matrix_schema, "_PART_CELL_COUNT", 4)  # Two columns in a part.
    for name in ("m.tsv", "m.parquet", "m.mtx"):
        matrix.write(tmp_path / name, threads=2)
    from_tsv = pd.read_table(tmp_path / "m.tsv", index_col="sequence")
    pd.testing.assert_frame_equal(from_tsv, expected, check_dtype=False, check_exact=True)
    assert pd.read_parquet(tmp_path / "m.parquet").set_index("sequence").equals(expected)
    assert np.array_equal(mmread(tmp_path / "m.mtx", spmatrix=False).toarray(), expected)
    assert pd.read_table(tmp_path / "m.rows.tsv", header=None)[0].tolist() == SEQUENCES
    assert (tmp_path / "m.columns.tsv").read_text().split() == MOTIFS


def test_matrix_market_requires_a_file():
    with pytest.raises(InputError, match="needs a file"):
        Matrix(COUNTS, SEQUENCES, MOTIFS, "count").write("-", "mtx")


def test_missing_columns_are_marked_in_every_format(tmp_path):
    counts = np.array([[3, 0, 12], [0, 0, 1]], np.int32)
    matrix = Matrix(counts, ["a", "b"], ["M1", "M2", "M3"], "count", missing_columns=[1])
    for name in ("counts.tsv", "counts.parquet", "counts.mtx"):
        matrix.write(tmp_path / name)
    assert (tmp_path / "counts.tsv").read_text().splitlines()[1:] == [
        "a\t3\tnan\t12",
        "b\t0\tnan\t1",
    ]
    for frame in (matrix.to_pandas(), pd.read_parquet(tmp_path / "counts.parquet")):
        assert frame[["M1", "M2", "M3"]].isna().sum().tolist() == [0, 2, 0]
    assert np.isnan(matrix["M2"]).all()
    assert "% Columns whose motifs cannot have hits: 2\n" in (tmp_path / "counts.mtx").read_text()
    assert mmread(tmp_path / "counts.mtx", spmatrix=False).toarray().tolist() == counts.tolist()
