"""`matrix`, as a function and as a command."""

import gzip
import io

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import scipy.io

import fastscan
from fastscan.analysis import matrices
from fastscan.results import matrix_schema
from fastscan.results.matrix_block import MATRIX_VALUES
from tests.support import generators
from tests.support.scan_fixtures import (
    IGNORE_CONSENSUS_WARNING,
    UNIFORM,
    encode_one_hot,
    write_fasta,
)

pytestmark = IGNORE_CONSENSUS_WARNING


@pytest.mark.parametrize("threshold", [{"pvalue": 1}, {"pvalue": 0.01}, {"corrected": 0.9}])
@pytest.mark.parametrize(("chunk_size", "max_cells"), [(None, 1 << 18), (50, 25), (1000, 1)])
def test_counts_equal_those_of_the_hit_table(threshold, chunk_size, max_cells, monkeypatch):
    monkeypatch.setattr(matrices, "_MAX_COUNT_CELLS", max_cells)
    rng = np.random.default_rng(0)
    motifs = [generators.make_motif(rng, family, 6, family) for family in generators.FAMILIES]
    lengths = 0, 3, 200, 0, 0, 9000, 30, 51, 0
    sequences = [generators.make_edge_case_dna(rng, length) for length in lengths]
    background = generators.make_background(rng, 2)
    scanner = fastscan.Scanner(motifs, background, chunk_size=chunk_size, **threshold)
    hits = scanner.scan(sequences)
    expected = np.zeros((len(sequences), len(motifs)), int)
    np.add.at(expected, (hits.sequence_index, hits.motif_index), 1)
    assert expected.any()
    assert np.array_equal(fastscan.matrix(scanner, sequences).values, expected)

    sparse = fastscan.matrix(scanner, sequences, sparse=True)
    assert np.array_equal(sparse, expected)
    assert sparse.values.nnz == np.count_nonzero(expected)
    assert sparse.sequences == list("012345678")
    assert sparse.motifs == list(generators.FAMILIES)


def test_counts_are_summed_over_the_batches_of_a_chunk():
    motif = fastscan.Motif.from_counts(9 * encode_one_hot("A" * 8))
    sequences = ["A" * 300_000, "", "C" * 20, "A" * 200_000, "C"]
    counts = fastscan.matrix(fastscan.Scanner([motif], UNIFORM), sequences).values
    assert counts.ravel().tolist() == [299_993, 0, 0, 199_993, 0]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("value", MATRIX_VALUES)
def test_empty_input_gives_no_rows(example_scanner, value, sparse):
    assert fastscan.matrix(example_scanner, [], value, sparse=sparse).shape == (0, 21)


@pytest.mark.filterwarnings("ignore:.*ID")
def test_occupancy_is_independent_of_the_source_and_of_other_motifs(
    example_scanner, example_genome, tmp_path
):
    # A source may or may not split a record that is only slightly longer than a chunk.
    records = {str(length): example_genome[:length] for length in (3, 32_775, 262_150, 300_000)}
    expected = fastscan.matrix(example_scanner, records, "occupancy").values
    path = write_fasta(tmp_path / "records.fa", records)

    def compute_occupancy(motifs, threads):
        scanner = fastscan.Scanner(motifs, example_scanner.background, threads=threads)
        return fastscan.matrix(scanner, path, "occupancy").values

    motifs = example_scanner.motifs
    assert np.array_equal(compute_occupancy(motifs[2:3], threads=1), expected[:, 2:3])
    assert np.array_equal(compute_occupancy(motifs * 4, threads=None)[:, 21:42], expected)


def test_occupancy_that_overflows_is_rejected():
    scanner = fastscan.Scanner([fastscan.Motif.from_weights(np.eye(4) * 300)], UNIFORM, score=1)
    assert fastscan.matrix(scanner, ["ACGA"], "occupancy").values.item() == 2.0**901
    with pytest.raises(fastscan.LimitError, match="in bits"):
        fastscan.matrix(scanner, ["ACGT"], "occupancy")


def test_unknown_value_is_rejected(example_scanner):
    with pytest.raises(fastscan.InputError, match="expected one of count"):
        fastscan.matrix(example_scanner, ["ACGT"], "sum")


@pytest.mark.parametrize("value", MATRIX_VALUES)
def test_every_file_format_contains_the_matrix(
    cli, examples, example_genome, tmp_path, value, monkeypatch
):
    monkeypatch.setattr(matrix_schema, "ROW_GROUP_CELL_COUNT", 128)
    records = {
        "001": example_genome[:99_000],
        '"é': "",
        "short": example_genome[:12],
        "N": "N" * 50,
        "z": "A" * 30,
    }
    motif_path = examples / "motifs.jaspar"
    fasta_path = write_fasta(tmp_path / "records.fa", records)
    expected = fastscan.matrix(fastscan.Scanner(motif_path, UNIFORM), records, value).to_pandas()
    tolerance = {"rtol": 0, "atol": 5.1e-4} if value == "best-score" else {"rtol": 5.1e-4}
    command = "matrix", motif_path, fasta_path, "-b", "uniform", "--value", value
    for name in ("matrix.tsv.gz", "matrix.parquet", "matrix.mtx.gz"):
        assert cli(*command, "-o", tmp_path / name).status == 0

    text = cli(*command).out
    assert gzip.decompress((tmp_path / "matrix.tsv.gz").read_bytes()).decode() == text
    table = pd.read_csv(io.StringIO(text), sep="\t", dtype={"sequence": str}).set_index("sequence")
    assert list(table.index) == list(records)
    assert list(table.columns) == list(expected.columns)
    np.testing.assert_allclose(table, expected, **tolerance)

    assert pd.read_parquet(tmp_path / "matrix.parquet").set_index("sequence").equals(expected)

    matrix_market_values = scipy.io.mmread(tmp_path / "matrix.mtx.gz", spmatrix=False).toarray()
    np.testing.assert_allclose(matrix_market_values, expected, **tolerance)
    for axis, expected_labels in (("rows", expected.index), ("columns", expected.columns)):
        labels = pd.read_csv(tmp_path / f"matrix.{axis}.tsv", sep="\t", header=None, dtype=str)
        assert list(labels[0]) == list(expected_labels)


def test_parquet_row_groups_are_bounded_with_one_motif(cli, examples, tmp_path):
    fasta_path = write_fasta(tmp_path / "records.fa", dict.fromkeys(range(140_000), "A"))
    output_path = tmp_path / "matrix.parquet"
    cli("matrix", examples / "motifs.jaspar", fasta_path, "--motif", "CTCF", "-o", output_path)
    assert pq.ParquetFile(output_path).num_row_groups == 3  # Of up to 65,536 rows.


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--value", "occupancy", "-p", "0.01"], 2, "no threshold"),
        (["--format", "mtx"], 1, "needs a file"),
    ],
)
def test_incompatible_options_are_rejected(cli, examples, options, status, message):
    result = cli("matrix", *options, examples / "motifs.jaspar", examples / "peaks.fa")
    assert (result.status, result.out) == (status, "")
    assert message in result.err


@pytest.mark.parametrize("suffix", ["tsv", "mtx", "parquet"])
def test_failed_command_leaves_no_file(cli, examples, tmp_path, suffix):
    records = {"valid": "ACGT" * 500_000, "invalid": "AC!GT"}
    fasta_path = write_fasta(tmp_path / "records.fa", records)
    options = "-b", "uniform", "-o", tmp_path / f"matrix.{suffix}"
    assert cli("matrix", examples / "motifs.jaspar", fasta_path, *options).status == 1
    assert list(tmp_path.iterdir()) == [fasta_path]


@pytest.mark.parametrize("chunk_size", [2, 1 << 20])
def test_occupancy_beyond_the_float_range_is_an_error(chunk_size, monkeypatch):
    """With the small chunks, only the sum of the segments overflows."""
    monkeypatch.setattr("fastscan.analysis.dense_scan.MAX_CHUNK_SIZE", chunk_size)
    motif = fastscan.Motif.from_weights([[1021, 0, 0, 0]], "huge")
    scanner = fastscan.Scanner(motif, fastscan.Background.uniform(), score=np.inf, threads=1)
    with np.errstate(over="ignore"), pytest.raises(fastscan.LimitError, match="motif huge"):
        fastscan.matrix(scanner, ["C", "A" * 20], "occupancy")
