"""The conventions of `Scanner`."""

import numpy as np
import pytest

from fastscan import Background, FastscanWarning, InputError, Motif, Scanner, read_motifs, score
from tests.support import generators, reference_scan
from tests.support.scan_fixtures import (
    IGNORE_CONSENSUS_WARNING,
    UNIFORM,
    encode_one_hot,
    make_consensus_motif,
)

MOTIF = make_consensus_motif("GATTACAG", "M1", "Gat")
SEQUENCE = "C" * 10 + "GATTACAG" + "C" * 10
AT_RICH = Background([0.3, 0.2, 0.2, 0.3])


@pytest.mark.parametrize(("background", "pvalue"), [(UNIFORM, 4.0**-8), (AT_RICH, 1.944e-5)])
def test_consensus_hit_has_the_expected_columns(background, pvalue):
    hits = Scanner([MOTIF], background).scan({"one": SEQUENCE})
    assert {column: hits[column].tolist() for column in hits.columns} == {
        "sequence": ["one"],
        "start": [10],
        "end": [18],
        "strand": ["+"],
        "motif": ["M1"],
        "name": ["Gat"],
        "score": [pytest.approx(8 * np.log2(97.25 / 101) - np.log2(pvalue), abs=1e-3)],
        "pvalue": [pytest.approx(pvalue)],
        "site": ["GATTACAG"],
    }


@IGNORE_CONSENSUS_WARNING
def test_reverse_complement_mirrors_the_hits_exactly():
    rng = np.random.default_rng(0)
    motifs = [generators.make_motif(rng, family, 8, family) for family in generators.FAMILIES]
    scanner = Scanner(motifs, generators.make_background(rng, 3), 0.01)
    sequence = generators.make_edge_case_dna(rng, 3000)
    forward = scanner.scan([sequence])
    reverse = scanner.scan([reference_scan.reverse_complement(sequence)])

    def make_row_set(hits, starts, strand):
        columns = starts, hits.strand == strand, hits.motif, hits.score, hits.pvalue
        return set(zip(*columns, strict=True))

    assert len(forward) > 100
    mirrored_rows = make_row_set(reverse, len(sequence) - reverse.end, "-")
    assert make_row_set(forward, forward.start, "+") == mirrored_rows


@IGNORE_CONSENSUS_WARNING
def test_hits_are_independent_of_other_motifs(examples):
    motifs = read_motifs(examples / "motifs.jaspar")
    genome = examples / "genome.fa"
    background = Background.fit(genome)
    all_hits = Scanner(motifs, background).scan(genome)
    for motif in motifs[:4]:
        hits = Scanner(motif, background).scan(genome)
        is_motif_row = all_hits.motif == motif.id
        for column in ("start", "score", "pvalue"):
            assert hits[column].tolist() == all_hits[column][is_motif_row].tolist()
        assert hits.score.tolist() == score(motif, background, hits.site.tolist()).tolist()


def test_stream_yields_the_hits_of_scan_in_batches():
    scanner = Scanner(MOTIF, UNIFORM, chunk_size=100)
    batches = list(scanner.stream([SEQUENCE * 20, "", SEQUENCE]))
    assert len(batches) > 1
    assert [start for batch in batches for start in batch.start] == [*range(10, 560, 28), 10]
    assert [len(batch) for batch in scanner.stream(["ACGT"])] == [0]


def test_sparse_hits_do_not_retain_the_input():
    hits = Scanner(MOTIF, UNIFORM).scan(["C" * 100_000 + "ctgtaatc"])
    assert sum(len(batch.chunk.sequence) for batch in hits.batches) == 8
    assert hits.start.tolist() == [100_000]
    assert hits.site.tolist() == ["GATTACAG"]


def test_score_background_sets_scores_but_not_pvalues():
    hits = Scanner(MOTIF, AT_RICH, score_background=UNIFORM).scan([SEQUENCE])
    assert hits.score == pytest.approx(score(MOTIF, UNIFORM, ["GATTACAG"]), abs=1e-3)
    assert hits.pvalue == pytest.approx([1.944e-5])


def test_one_warning_names_excluded_motifs_and_a_sufficient_threshold():
    motifs = [MOTIF, make_consensus_motif("GATTAC", "six")]
    with pytest.warns(FastscanWarning, match=r"1 of 2 motifs.*six; `pvalue=0.00025` ") as warnings:
        assert Scanner(motifs, UNIFORM, 1e-4).scan([SEQUENCE]).motif.tolist() == ["M1"]
    assert len(warnings) == 1
    assert "six" in Scanner(motifs, UNIFORM, 0.00025).scan([SEQUENCE]).motif
    flat_motif = Motif.from_counts(np.ones((9, 4)), "flat")
    with pytest.warns(FastscanWarning, match=r"flat; `pvalue=1` "):
        assert len(Scanner(flat_motif, UNIFORM).scan([SEQUENCE])) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"motifs": []}, "no motifs"),
        ({"background": "uniform"}, "^background is of type str, expected a Background"),
        ({"score_background": "uniform"}, "^score_background is of type str"),
        ({"strand": "+"}, "both, forward, reverse"),
        ({"threads": 0}, "threads is 0"),
        ({"chunk_size": 0}, "chunk_size is 0"),
        ({"method": "magic"}, "expected one of auto"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        Scanner(**{"motifs": MOTIF, "background": UNIFORM, **arguments})


@pytest.mark.filterwarnings("ignore:.*ID")
def test_17000_motifs_with_the_same_seed_all_have_hits():
    palindrome = Motif.from_counts(100 * encode_one_hot("GTCACGTGAC"))
    scanner = Scanner([palindrome] * 17_000, UNIFORM, 2e-6, threads=1)
    assert len(scanner.scan(["TTGTCACGTGAC" * 2])) == 4 * 17_000
