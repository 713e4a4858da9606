"""The fast path for a few short sequences or regions behaves as the chunk pipeline does."""

import gzip
import pickle
import textwrap

import numpy as np
import pyfaidx
import pytest

from fastscan import (
    Background,
    FastscanWarning,
    Hits,
    InputError,
    Scanner,
    best_sites,
    position_scores,
)
from tests.support.scan_fixtures import UNIFORM, make_consensus_motif

MOTIF = make_consensus_motif("GATTACAG")
SEQUENCE = "C" * 10 + "GATTACAG" + "C" * 10


@pytest.mark.parametrize(
    "sequence",
    [SEQUENCE, SEQUENCE.lower(), "ACGT", "", "NN" + SEQUENCE * 1100],
    ids=["uppercase", "lowercase", "no window", "empty", "many hits"],
)
def test_hits_equal_those_of_the_chunk_pipeline(sequence):
    scanner = Scanner(MOTIF, UNIFORM)
    sequences = {"one": sequence}
    fast_path_hits = scanner.scan(sequences)
    expected = scan_with_pipeline(scanner, sequences)
    sequences["one"] = "changed after the scan"
    for hits in (fast_path_hits, pickle.loads(pickle.dumps(fast_path_hits))):
        assert len(hits) == len(expected) == sequence.upper().count("GATTACAG")
        for column in expected.columns:
            assert hits[column].tolist() == expected[column].tolist()


@pytest.mark.parametrize("sequence", ["MEEPQSDPSV", "ACGT\nACGT", "ACGTé", "ACGT" * 40 + "1"])
def test_invalid_characters_are_rejected(sequence):
    with pytest.raises(InputError, match="sequence 0, position"):
        Scanner(MOTIF, UNIFORM).scan([sequence])


def test_hits_that_overflow_the_buffer_are_all_returned():
    motifs = [make_consensus_motif("GATTACAG", str(index)) for index in range(20)]
    assert len(Scanner(motifs, UNIFORM, 1).scan(["A" * 10_007])) == 20 * 2 * 10_000


def assert_same_hits(hits, expected):
    assert hits.columns == expected.columns
    assert len(hits) == len(expected)
    assert list(hits[1::2]) == list(expected)[1::2]
    assert list(hits[::-1]) == list(expected)[::-1]
    assert hits[:0].columns == expected.columns
    for result in (hits, hits[:], pickle.loads(pickle.dumps(hits))):
        for column in (*expected.columns, "sequence_index", "motif_index"):
            assert result[column].dtype == expected[column].dtype
            assert result[column].tolist() == expected[column].tolist()


def scan_with_pipeline(scanner, sequences, regions=None):
    return scanner.scan(sequences, regions, progress=lambda _: None)


def forbid_pipeline(monkeypatch):
    monkeypatch.setattr(Scanner, "map_batches", None)


@pytest.fixture(scope="module")
def genome():
    """Two records whose GC content changes every 40 bases."""
    generator = np.random.default_rng(0)
    weights = [[1 - gc, gc, gc, 1 - gc] for gc in generator.random(500)]
    dna = "".join(*generator.choice(list("ACGT"), 40, p=np.divide(row, 2)) for row in weights)
    return {"chr1": dna[:1000], "chr2": dna[1000:]}


@pytest.fixture(
    scope="module",
    params=[(1, None), (4, None), (1, 0.5)],
    ids=["one chain", "GC bins", "relative score"],
)
def scanner(request, genome):
    bin_count, relative_score = request.param
    background = Background.fit(genome, order=0, gc_bins=bin_count)
    return Scanner(
        [MOTIF, make_consensus_motif("CCGGA", "odd")],
        background,
        0.05,
        relative_score=relative_score,
    )


@pytest.mark.parametrize(
    "convert",
    [
        list,
        lambda strings: (string.encode() for string in strings),
        lambda strings: [(f"é{index}", string) for index, string in enumerate(strings)],
    ],
    ids=["list", "generator of bytes", "pairs"],
)
def test_a_few_sequences_bypass_the_pipeline(scanner, genome, convert, monkeypatch):
    strings = ["", genome["chr1"][:300], "NN", genome["chr2"][:200].lower()]
    expected = scan_with_pipeline(scanner, convert(strings))
    assert set(expected.sequence_index) == {1, 3}
    forbid_pipeline(monkeypatch)
    assert_same_hits(scanner.scan(convert(strings)), expected)


@pytest.mark.parametrize("container", ["dict", "path", "gzip", "pyfaidx"])
def test_a_few_regions_bypass_the_pipeline(scanner, genome, container, tmp_path, monkeypatch):
    text = "".join(f">{name}\n{textwrap.fill(dna, 70)}\n" for name, dna in genome.items())
    source = path = tmp_path / "genome.fa"
    path.write_bytes(gzip.compress(text.encode()) if container == "gzip" else text.encode())
    if container == "dict":
        source = genome
    elif container == "pyfaidx":
        source = pyfaidx.Fasta(path, key_function=str.upper)
    regions = [
        ("chr1", 0, 140),
        ("chr1", 30, 131, "label", "-"),
        ["1", np.int64(900), 1000, ".", 0, "+"],
        *(("chr2", start, start + 75) for start in range(70, 2000, 101)),
    ]
    subsets = [regions, regions[1:2]]
    expected = [scan_with_pipeline(scanner, source, subset) for subset in subsets]
    assert all(map(len, expected))
    forbid_pipeline(monkeypatch)
    for subset, expected_hits in zip(subsets, expected, strict=True):
        assert_same_hits(scanner.scan(source, subset), expected_hits)


@pytest.mark.parametrize("regions", [None, [("0", 20, 90, "label", "-")]])
def test_concatenated_results_of_a_loop_share_batches(scanner, genome, regions):
    inputs = [[genome["chr2"][start : start + 100], SEQUENCE] for start in range(0, 500, 100)]
    inputs.insert(2, ["T" * 100])
    expected_tables = [scan_with_pipeline(scanner, strings, regions) for strings in inputs]
    tables = [scanner.scan(strings, regions) for strings in inputs]
    tables[4] = expected_tables[4]
    hits = Hits.concatenate(tables)
    assert len(hits.batches) == 3
    assert_same_hits(hits, Hits.concatenate(expected_tables))


def test_row_of_a_large_result_does_not_build_its_columns():
    hits = Scanner(MOTIF, UNIFORM).scan(["GATTACAG" * 70_000])
    assert (hits[3].start, hits[-1].end) == (24, 560_000)
    assert "site" not in vars(hits)


def test_region_columns_exist_only_with_regions():
    scanner = Scanner(MOTIF, UNIFORM)
    with pytest.raises(AttributeError, match="only after a scan with regions"):
        _ = scanner.scan([SEQUENCE]).distance
    arguments = {"a": SEQUENCE}, [("a", 0, 12)]
    assert_same_hits(scanner.scan(*arguments), scan_with_pipeline(scanner, *arguments))


@pytest.mark.parametrize(
    ("region", "message"),
    [(("a", 0, 99), "clipped 1 of 1"), (("a", 0, 3), "longest region"), (("n", 0, 9), "all are N")],
)
def test_short_regions_keep_their_warnings(region, message):
    with pytest.warns(FastscanWarning, match=message):
        Scanner(MOTIF, UNIFORM).scan({"a": SEQUENCE, "n": "N" * 9}, [region])


@pytest.mark.parametrize(
    ("region", "message"),
    [(("b", 0, 9), "no record 'b'"), (("a", -1, 9), "negative"), (("a", 0.5, 9), "integers")],
)
def test_short_regions_keep_their_errors(region, message):
    with pytest.raises(InputError, match=message):
        Scanner(MOTIF, UNIFORM).scan({"a": SEQUENCE}, [region])


def test_best_sites_of_short_inputs_bypass_the_pipeline(scanner, genome, monkeypatch):
    strings = [genome["chr1"][:300], genome["chr2"][:6], "NN", genome["chr2"][:200].lower()]
    regions = [("chr1", 0, 140), ("chr2", 30, 131, "label", "-")]
    inputs = [({"one": strings[0]}, None), (strings, None), (genome, regions)]
    expected = [best_sites(scanner, *arguments, progress=lambda _: None) for arguments in inputs]
    assert list(map(len, expected)) == [2, 5, 4]
    monkeypatch.setattr("fastscan.analysis.best_sites.map_best_sites", None)
    results = [best_sites(scanner, *arguments) for arguments in inputs]
    for hits, expected_hits in zip(results, expected, strict=True):
        assert_same_hits(hits, expected_hits)
    assert_same_hits(Hits.concatenate(results[:2]), Hits.concatenate(expected[:2]))


def test_position_scores_of_a_short_sequence_bypass_the_pipeline(scanner, genome, monkeypatch):
    sequences = {"one": genome["chr1"][:150] + "N" + genome["chr2"][:150]}
    ((_, expected),) = position_scores(scanner, sequences, progress=lambda _: None)
    monkeypatch.setattr("fastscan.analysis.position_scores.map_chunks", None)
    ((name, scores),) = position_scores(scanner, sequences)
    assert name == "one"
    np.testing.assert_array_equal(scores, expected)


@pytest.mark.parametrize("analyze", [best_sites, position_scores])
def test_short_dense_calls_reject_invalid_characters(analyze):
    with pytest.raises(InputError, match="sequence 0, position 160"):
        list(analyze(Scanner(MOTIF, UNIFORM), ["ACGT" * 40 + "1"]))


@pytest.mark.parametrize("analyze", [Scanner.scan, best_sites])
@pytest.mark.parametrize("sequences", [["N" * 50], {"a": SEQUENCE.lower()}, ["NN", "acgt"]])
def test_short_masked_sequences_warn(analyze, sequences):
    with pytest.warns(FastscanWarning, match="no base is left"):
        assert len(analyze(Scanner(MOTIF, UNIFORM, mask_lowercase=True), sequences)) == 0
