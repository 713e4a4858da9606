"""Thresholds that differ between motifs, and the cutoffs that can be read back."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

from fastscan import InputError, Motif, Scanner, read_motifs
from tests.support import generators
from tests.support.reference_gc_bins import make_binned_background
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM

pytestmark = IGNORE_CONSENSUS_WARNING

RNG = np.random.default_rng(0)
BACKGROUND = generators.make_background(RNG, 1)
SHAPES = {"a": ("pssm", 9), "b": ("markov1", 8), "c": ("pwm", 7)}
MOTIFS = [generators.make_motif(RNG, *shape, name) for name, shape in SHAPES.items()]
SEQUENCES = [generators.make_edge_case_dna(RNG, 20_000)]


def list_rows(hits):
    return sorted(zip(*(hits[column].tolist() for column in hits.columns), strict=True))


@pytest.mark.parametrize(
    ("name", "values"),
    [("pvalue", [1e-3, 0.02, 0.005]), ("score", [2, 6.5, 0]), ("relative_score", [0.9, 0.8, 0.85])],
)
def test_each_motif_has_the_hits_of_its_own_threshold(name, values):
    expected = []
    for motif, value in zip(MOTIFS, values, strict=True):
        rows = list_rows(Scanner(motif, BACKGROUND, **{name: value}).scan(SEQUENCES))
        assert rows
        expected += rows
    by_id = {"unused": 0.5, **dict(reversed(list(zip(SHAPES, values, strict=True))))}
    for threshold in (values, np.array(values), pd.Series(values), by_id, pd.Series(by_id)):
        scanner = pickle.loads(pickle.dumps(Scanner(MOTIFS, BACKGROUND, **{name: threshold})))
        assert list_rows(scanner.scan(SEQUENCES)) == sorted(expected)
    assert f"{name} by motif" in repr(scanner)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"score": [1, 2]}, r"shape \(2,\), expected one number, or one for each of the 3 motifs"),
        ({"score": {"a": 1, "b": 2}}, "score threshold is missing for c"),
        ({"score": [1, None, 2]}, "score threshold is None, expected a number"),
        ({"pvalue": "0.1"}, "pvalue threshold is '0.1', expected a number"),
        ({"pvalue": [0.1, 0, 0.1]}, "motif b: the pvalue threshold is 0"),
        ({"qvalue": [0.1] * 3}, "expected one number"),
        ({"score": "homer"}, "no HOMER threshold for a, b, c"),
    ],
)
def test_invalid_thresholds_are_rejected(settings, message):
    with pytest.raises(InputError, match=message):
        Scanner(MOTIFS, BACKGROUND, **settings)


def test_cutoffs_reproduce_the_hits():
    scanner = Scanner(MOTIFS, BACKGROUND, [1e-3, 1e-2, 1e-12])
    hits = scanner.scan(SEQUENCES)
    cutoffs = scanner.get_cutoffs()
    assert (cutoffs.score[2], cutoffs.max_pvalue[2]) == (np.inf, 0)
    assert cutoffs.max_pvalue[:2] == pytest.approx([1e-3, 1e-2], rel=0.1)
    same_hits = Scanner(MOTIFS, BACKGROUND, score=cutoffs.score).scan(SEQUENCES)
    assert list_rows(same_hits) == list_rows(hits)


def test_homer_thresholds_apply_to_natural_logarithms_against_a_uniform_background():
    motif = Motif.from_counts([[7, 1, 1, 1]] * 3)
    one_mismatch_score = 2 * np.log(0.7 / 0.25) + np.log(0.1 / 0.25)
    for margin, sites in ((-0.001, ["AAA", "AAC"]), (0.001, ["AAA"])):
        motif = dataclasses.replace(motif, homer_threshold=one_mismatch_score + margin)
        hits = Scanner(motif, BACKGROUND, score="homer").scan(["AAACC"])
        assert hits.site.tolist() == sites
        assert hits.score[0] == pytest.approx(3 * np.log(0.7 / 0.25), abs=1e-4)
    with pytest.raises(InputError):
        Scanner(motif, BACKGROUND, score="homer", score_background=UNIFORM)


def test_cutoffs_by_gc_bin_reproduce_the_hits():
    background = make_binned_background()
    scanner = Scanner(MOTIFS, background, 1e-2)
    scores = scanner.get_cutoffs().score.reshape(len(MOTIFS), -1)
    assert np.ptp(scores, axis=1).min() > 0
    same_hits = Scanner(MOTIFS, background, score=scores).scan(SEQUENCES)
    assert list_rows(same_hits) == list_rows(scanner.scan(SEQUENCES))
    with pytest.raises(InputError, match=r"or the shape \(3, 1\) by GC bin"):
        Scanner(MOTIFS, BACKGROUND, score=scores)


@pytest.mark.parametrize(
    ("file_name", "background_options", "threshold_options"),
    [
        ("cutoffs.csv", ("-b", "uniform"), ("-p", "1e-4")),
        ("cutoffs.tsv", (), ()),
        ("cutoffs.tsv", (), ("-p", "1e-3", "--relative-score", "0.9")),
    ],
)
def test_saved_cutoffs_reproduce_the_output(
    cli, examples, tmp_path, file_name, background_options, threshold_options
):
    command = "scan", examples / "motifs.jaspar", examples / "genome.fa", *background_options
    expected = cli(*command, *threshold_options, "--save-cutoffs", tmp_path / file_name)
    assert len(expected.rows) > 10
    assert cli(*command, "--thresholds", tmp_path / file_name).out == expected.out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{0}\t5\n", "the header is missing"),
        ("motif\tscore\n{0}\thigh\n", "line 2: score is 'high', expected a number"),
        ("motif,score\n{0},1\n{0},2\n", "line 3: {0} has a second score"),
        (
            "motif,score,min_gc\n{0},1,0\n{0},2,0.5\n",
            "GC bins of {0} start at 0, 0.5, expected 0, 0.",
        ),
        ("motif score\n{0} 1\n", "threshold is missing for"),
        ("motif pvalue\n{0} 0.1\n", "remove it or --pvalue"),
    ],
)
def test_invalid_threshold_files_are_rejected(cli, examples, tmp_path, text, message):
    motif_path = examples / "motifs.jaspar"
    motif_id = read_motifs(motif_path)[0].id
    path = tmp_path / "thresholds.txt"
    path.write_text(text.format(motif_id))
    result = cli("scan", motif_path, examples / "genome.fa", "-p", "1e-4", "--thresholds", path)
    assert not result.out
    assert message.format(motif_id) in result.err
