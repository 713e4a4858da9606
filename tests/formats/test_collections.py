"""Invalid entries, selection, limits and the meaning of values in collections of motifs."""

import gzip
import re

import numpy as np
import pytest

from fastscan import FastscanWarning, InputError, LimitError, read_motifs
from fastscan.formats import source
from tests.support.motif_samples import (
    COUNTS,
    JASPAR,
    MEME,
    PROBABILITIES,
    SAMPLE_TEXTS,
    TRANSFAC,
    format_rows,
)


def get_ids(motifs):
    return [motif.id for motif in motifs]


@pytest.mark.parametrize("replacement", ["x", "nan", "-9", "0.5 0.5"])
@pytest.mark.parametrize("dialect", ["jaspar", "meme", "transfac", "cis-bp", "cluster-buster"])
def test_corrupted_entry_affects_no_other(read_content, dialect, replacement):
    text = SAMPLE_TEXTS[dialect]
    corrupted_text = re.sub(r"(?<=\s)(150|0\.75)\b", replacement, text)
    collection = text.replace("M1", "A1") + corrupted_text + text.replace("M1", "B1")
    with pytest.raises(InputError, match=r"line \d+: motif M1: .*skip_invalid=True.* 1 of 3"):
        read_content(collection)
    with pytest.warns(FastscanWarning, match="skipped 1 of 3"):
        motifs = read_content(collection, skip_invalid=True)
    assert get_ids(motifs) == ["A1", "B1"]
    for motif in motifs:
        np.testing.assert_allclose(motif.counts, COUNTS)
    assert get_ids(read_content(collection, select="B1")) == ["B1"]
    with pytest.raises(InputError, match="motif M1"):
        read_content(collection, select="M1", skip_invalid=True)


def test_unreadable_file_is_skipped_only_on_request(tmp_path):
    (tmp_path / "a.txt").write_text(JASPAR)
    (tmp_path / "b.txt").write_text("Pos\tA\tC\tG\tT\n")
    paths = sorted(tmp_path.iterdir())
    with pytest.raises(InputError, match=r"b\.txt.*skip_invalid=True"):
        read_motifs(paths, select="M1")
    with pytest.warns(FastscanWarning, match=r"b\.txt"):
        assert get_ids(read_motifs(paths, skip_invalid=True)) == ["M1"]


def test_selection_ignores_case_and_version_if_unambiguous(read_content):
    labels = ["MA1.1\tArnt", "MA1.2\tARNT", "MA2.3\tCTCF", "GATA1_HUMAN.H11MO"]
    text = "".join(JASPAR.replace("M1\tOne", label) for label in labels)
    for query in ("CTCF", "ctcf", "ma2.3", "MA2"):
        assert get_ids(read_content(text, select=query)) == ["MA2.3"]
    assert get_ids(read_content(text, select=["ctcf", "Arnt"])) == ["MA1.1", "MA2.3"]
    with pytest.warns(FastscanWarning, match="using its version MA2.3"):
        assert get_ids(read_content(text, select="MA2.1")) == ["MA2.3"]
    for query, message in [
        ("arnt", "ambiguous, expected one of Arnt, ARNT"),
        ("MA1", "ambiguous, expected one of MA1.1, MA1.2"),
        ("CTFC", "did you mean CTCF"),
        ("gata1", "did you mean GATA1_HUMAN"),
        ("zzz", "`fastscan show` lists them"),
    ]:
        with pytest.raises(InputError, match=message):
            read_content(text, select=query)


@pytest.mark.parametrize("text", [JASPAR, MEME, TRANSFAC, "M\tGATTRCAGGATTRCAGGATTRCAG\n"])
def test_motif_limit_is_enforced_before_the_file_is_read_in_full(read_content, monkeypatch, text):
    monkeypatch.setattr(source, "MAX_MOTIFS", 100)
    # Reading to the end would report the truncation instead.
    truncated_file = gzip.compress(text.encode() * 50_000, 1)[:-12]
    with pytest.raises(LimitError, match="the limit is 100"):
        read_content(truncated_file)


@pytest.mark.parametrize(
    ("site_count", "row", "expected_total"),
    [(1, "1 0 0 0", 20), (2, ".97 .01 .01 .01", 20), (4, ".75 .25 0 0", 4), (12, ".9 .1 0 0", 12)],
)
def test_small_site_count_is_used_only_if_the_values_confirm_it(
    read_content, site_count, row, expected_total
):
    (motif,) = read_content(f"MOTIF M\nletter-probability matrix: nsites= {site_count}\n{row}\n")
    assert motif.counts.sum() == pytest.approx(expected_total)


def test_pseudocount_does_not_outweigh_relative_values(read_content):
    affinities = format_rows((COUNTS / COUNTS.max(axis=1, keepdims=True)).T, " ", "{base} [", "]")
    for motifs in (
        read_content(f">M\n{affinities}"),
        read_content(format_rows(PROBABILITIES), values="counts"),
        read_content(format_rows(COUNTS / 2), values="probabilities"),
    ):
        np.testing.assert_allclose(motifs[0].counts, COUNTS)
    with pytest.raises(InputError, match="some positions sum to 1 and all others to about 200"):
        read_content(">M\n1 0 0 0\n" + format_rows(COUNTS))


@pytest.mark.parametrize("text", [JASPAR, TRANSFAC, SAMPLE_TEXTS["homer"]])
def test_values_option_does_not_reinterpret_declared_counts(read_content, text):
    with pytest.warns(FastscanWarning, match="`values='weights'` does not apply"):
        (motif,) = read_content(text, values="weights")
    np.testing.assert_allclose(motif.counts, COUNTS)


def test_energies_are_recognized_without_a_comment(read_content):
    energies = format_rows(0.3 - 1.2 * np.eye(4)[[2, 0, 3, 3, 0]])
    with pytest.raises(InputError, match="`values='energies'`"):
        read_content(energies)
    assert read_content(energies, values="energies")[0].consensus == "GATTA"


def test_bamm_conditionals_are_normalized(read_content):
    block = "0.25 0.25 0.25 0.25\n" + "1.0 0.5 0.3 0.1 " * 4 + "\n\n"
    assert read_content(block * 2)[0].marginals[1] == pytest.approx(np.array([10, 5, 3, 1]) / 19)


def test_homer_threshold_applies_to_natural_log_odds(read_content):
    (motif,) = read_content(">AC\tM\t1.5\n0.997 0.001 0.001 0.001\n0.1 0.5 0.2 0.2\n")
    weights = motif.as_homer_weights()
    assert weights.homer_threshold == 1.5
    assert weights.model_score(["AC", "TA"]) == pytest.approx(np.log([3.988 * 2, 0.004 * 0.4]))


@pytest.mark.parametrize(
    "text",
    [
        ">M\nTGASTCANNRYTGAC\n",
        "M,tgastcannrytgac\n",
        "TGASTCANNRYTGAC\tM\n",
        "consensus\tfamily\tname\nTGA[CG]TCANN(A/G)YTGAC\tbZIP\tM\n",
    ],
)
def test_consensus_lists_give_the_same_motif(read_content, text):
    (motif,) = read_content(text)
    assert motif.id == "M"
    expected = read_motifs({"M": "TGASTCANNRYTGAC"})[0]
    assert motif.components[0].values.tolist() == expected.components[0].values.tolist()
