"""Selection, iteration, concatenation and display of the rows of tables."""

import pickle

import numpy as np
import pandas as pd
import pytest

import fastscan
from fastscan import Hits, InputError, Scanner, Table
from tests.support import generators
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM

pytestmark = IGNORE_CONSENSUS_WARNING

SELECTIONS = {
    "mask": lambda count: np.arange(count) % 3 == 1,
    "slice": lambda _count: slice(2, None, 2),
    "reversed": lambda _count: slice(None, None, -1),
    "shuffled": lambda count: np.random.default_rng(0).integers(-count, count, 50),
    "repeated": lambda _count: [1, 1, 2],
    "empty": lambda _count: [],
}


@pytest.fixture(scope="module", params=["hits", "promoter hits", "matrix", "cutoffs"])
def table(request, hits, motifs, examples):
    scanner = Scanner(motifs, UNIFORM, 1e-3, with_qvalues="hits" in request.param, chunk_size=3000)
    if request.param == "promoter hits":
        return scanner.scan(examples / "genome.fa", fastscan.read_promoters(examples / "genes.gtf"))
    if request.param == "matrix":
        return fastscan.matrix(scanner, examples / "peaks.fa")
    if request.param == "cutoffs":
        return scanner.get_cutoffs()
    return hits


def list_rows(table):
    return list(zip(*(table[name].tolist() for name in table.columns), strict=True))


def read_written_lines(table, path):
    table.write(path)
    return path.read_text().splitlines()


@pytest.mark.parametrize("selection_name", SELECTIONS)
def test_selection_has_the_rows_that_numpy_selects(table, selection_name, tmp_path):
    selection = SELECTIONS[selection_name](len(table))
    indices = np.arange(len(table))[selection].tolist()
    selected = pickle.loads(pickle.dumps(table[selection]))
    assert type(selected) is type(table)
    rows = list_rows(table)
    assert list(selected) == list_rows(selected) == [rows[index] for index in indices]
    assert selected.to_arrow().to_pylist() == table.to_arrow().take(np.intp(indices)).to_pylist()
    header, *lines = read_written_lines(table, tmp_path / "all.tsv")
    expected_lines = [header, *(lines[index] for index in indices)]
    assert read_written_lines(selected, tmp_path / "selected.tsv") == expected_lines
    if isinstance(table, Hits):
        assert (
            selected[::-1].sequence_index.tolist() == table.sequence_index[indices[::-1]].tolist()
        )


def test_concatenation_reverses_a_split(table):
    joined = type(table).concatenate([table[2:], table[:0], table[:2]])
    assert list(joined) == list(table)[2:] + list(table)[:2]
    assert type(joined) is type(table)


@pytest.mark.filterwarnings("ignore::fastscan.errors.FastscanWarning")
def test_concatenated_analyses_keep_their_attributes(motifs, examples):
    def rotate_rows(table):
        return type(table).concatenate([table[2:], table[:2]])

    peaks = examples / "peaks.fa"
    scanner = Scanner(motifs, UNIFORM, 1e-3)
    positions = fastscan.find_positional_enrichment(scanner, peaks)
    assert np.array_equal(rotate_rows(positions).observed, np.roll(positions.observed, -2, 0))
    pairs = fastscan.dependencies(examples / "sites.txt")
    assert list(rotate_rows(pairs).combinations) == list(pairs.combinations) != []
    parts = [fastscan.calibrate(part, UNIFORM, peaks, 1e-3) for part in (motifs[:2], motifs[2:])]
    joined = fastscan.Calibration.concatenate(parts)
    assert joined.motifs == tuple(motifs)
    bin_counts = joined.split_by_gc_bin().observed.reshape(len(motifs), -1)
    assert bin_counts.sum(axis=1).tolist() == joined.observed.tolist()
    other_positions = fastscan.find_positional_enrichment(scanner, examples / "promoters.fa.gz")
    with pytest.raises(fastscan.InputError, match=r"tables\[1\] differs from tables\[0\] in"):
        fastscan.PositionalEnrichment.concatenate([positions, other_positions])
    assert len(Table.concatenate([positions, other_positions])) == 2 * len(motifs)


def test_concatenated_variant_batches_equal_the_complete_table(motifs, examples):
    inputs = Scanner(motifs, UNIFORM, 1e-3), examples / "genome.fa", examples / "variants.vcf"
    joined = fastscan.VariantEffects.concatenate(fastscan.stream_variants(*inputs))
    assert type(joined) is fastscan.VariantEffects
    assert len(joined) > 0
    assert joined.to_arrow().equals(fastscan.variants(*inputs).to_arrow())


def test_selected_dependencies_have_only_their_combinations(examples):
    table = fastscan.dependencies(examples / "sites.txt", test="g")
    assert len(table.pairs) > 1
    selected = table[table.dependent][1:]
    assert list(selected.combinations) == [
        row for row in table.combinations if (row.i, row.j) in table.pairs[1:]
    ]
    assert len(table[~table.dependent].combinations) == 0
    assert "mutual_information" in repr(selected)


def test_hits_of_different_scanners_are_concatenated(motifs, examples, tmp_path):
    parts = [
        Scanner(subset, UNIFORM, 1e-3).scan(examples / "peaks.fa")
        for subset in (motifs[2:], motifs[:3])
    ]
    joined = Hits.concatenate(parts)
    assert list(joined) == [*parts[0], *parts[1]]
    first, second = (read_written_lines(part, tmp_path / "part.bed") for part in parts)
    assert read_written_lines(joined, tmp_path / "joined.bed") == first + second


def test_row_is_a_named_tuple_of_python_values(hits):
    hit = pickle.loads(pickle.dumps(hits[-1]))
    assert isinstance(hit, fastscan.Hit)
    assert hit._asdict() == {name: hits[name][-1] for name in hits.columns}
    assert (type(hit.start), type(hit.strand), type(hit.score)) == (int, str, float)


def test_selection_keeps_attributes_aligned_with_rows(motifs, examples):
    paths = examples / "peaks.fa", examples / "promoters.fa.gz"
    evaluation = fastscan.evaluate_motifs(Scanner(motifs, UNIFORM), paths[0], control=paths[1])
    np.testing.assert_equal(evaluation[[2]].compute_curves(0), evaluation.compute_curves(2))
    calibration = fastscan.calibrate(motifs, UNIFORM, paths[0])[::-2]
    assert [motif.id for motif in calibration.motifs] == calibration.motif.tolist()
    bin_counts = calibration.split_by_gc_bin()["observed"].reshape(len(calibration), -1)
    assert bin_counts.sum(axis=1).tolist() == calibration.observed.tolist()


@pytest.mark.parametrize(
    ("key", "error_type"),
    [(10**9, IndexError), ([True], IndexError), (1.5, TypeError), (["start"], TypeError)],
)
def test_invalid_index_is_rejected(hits, key, error_type):
    with pytest.raises(error_type):
        hits[key]


def test_concatenation_requires_equal_columns(hits):
    with pytest.raises(
        InputError, match=r"tables\[1\] has the columns a, expected sequence, start"
    ):
        Table.concatenate([hits, Table({"a": [1]})])
    with pytest.raises(InputError, match="tables is empty"):
        Hits.concatenate([])


def test_repr_shows_the_first_and_last_rows():
    table = Table({"label": ["a", "b\n"] * 6, "value": np.arange(12) / 3})
    lines = repr(table).splitlines()
    assert lines[:4] == [
        "<Table of 12 rows>",
        "    label   value",
        " 0      a       0",
        " 1  'b\\n'  0.3333",
    ]
    assert lines[7:9] == ["...", " 7  'b\\n'   2.333"]
    assert len(lines) == 13


def test_labels_are_categorical_and_sort_as_text(hits):
    frame = hits[::-1].to_pandas()
    categorical = [name for name in frame if isinstance(frame[name].dtype, pd.CategoricalDtype)]
    assert categorical == ["sequence", "strand", "motif", "name"]
    assert frame.sort_values("name")["name"].tolist() == sorted(hits.name)


@pytest.mark.parametrize("length", [3, 40, 3000])
def test_short_scan_has_the_columns_of_the_pipeline(motifs, length):
    scanner = Scanner(motifs, UNIFORM, 0.02)
    sequence = generators.make_edge_case_dna(np.random.default_rng(0), length)
    for sequences in ([sequence], {"peak": sequence}, {7: sequence}):
        hits = scanner.scan(sequences)
        expected = Hits.concatenate(scanner.stream(sequences))
        assert bool(len(hits)) == (length > 3)
        for name in (*expected.columns, "motif_index", "sequence_index"):
            np.testing.assert_array_equal(hits[name], expected[name], strict=True)
        assert list(pickle.loads(pickle.dumps(hits))[::-1]) == list(expected)[::-1]


def test_empty_results_are_independent(motifs):
    scanner = Scanner(motifs, UNIFORM)
    first = scanner.scan(["ACG"])
    first.start += 1
    first.score = np.ones(2)
    assert len(scanner.scan(["ACG"]).score) == 0
