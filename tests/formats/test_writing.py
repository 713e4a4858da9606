"""Written motif files, as fastscan, Biopython and MOODS read them."""

import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from Bio import motifs as biopython_motifs

import fastscan
from fastscan import Background, FastscanWarning, InputError, Motif, read_motifs, write_motifs
from fastscan.io.suffixes import MOTIF_FORMAT_NAMES
from tests.support.commands import start_command
from tests.support.motif_samples import COUNTS, JASPAR, SAMPLE_TEXTS
from tests.support.reference_models import FAMILIES, enumerate_kmers, make_random_model

PSSM = Motif.from_counts(COUNTS, "M1", "One two")
KMERS = enumerate_kmers(5)
RNG = np.random.default_rng(0)
CHAIN = Motif.from_markov([RNG.dirichlet([1] * 4), *RNG.dirichlet([1] * 4, (4, 4))], "M1")
UNIFORM = Background.uniform()


def write_and_read(motifs, path, **options):
    write_motifs(motifs, path, **options)
    return read_motifs(path)


def assert_equal_scores(actual, expected):
    kmers = enumerate_kmers(expected.width)
    np.testing.assert_allclose(
        fastscan.score(actual, UNIFORM, kmers), fastscan.score(expected, UNIFORM, kmers), atol=1e-4
    )


@pytest.mark.parametrize("suffix", ["json", "meme", "jaspar", "tf.gz", "pcm"])
def test_counts_and_labels_survive_a_round_trip(tmp_path, suffix):
    small_motif = Motif.from_counts([[1, 2, 0, 0], [0, 0, 3, 0]], "M2")
    originals = [PSSM, PSSM.reverse_complement(), small_motif]
    originals[1] = replace(originals[1], id="M3")
    motifs = write_and_read(originals, tmp_path / f"motifs.{suffix}")
    for motif, original in zip(motifs, originals, strict=True):
        assert (motif.id, motif.name) == (original.id, original.name)
        np.testing.assert_allclose(motif.counts, original.counts, rtol=1e-13)
        assert_equal_scores(motif, original)


@pytest.mark.parametrize("format_name", sorted(set(MOTIF_FORMAT_NAMES) - {"homer"}))
def test_pssm_keeps_its_scores_in_every_format(tmp_path, format_name):
    (motif,) = write_and_read(PSSM, tmp_path, format=format_name)
    assert_equal_scores(motif, PSSM)


@pytest.mark.parametrize("suffix", ["dpcm", "dpwm", "adm", "ihbcp"])
def test_first_order_chain_keeps_its_scores(tmp_path, suffix):
    (motif,) = write_and_read(CHAIN, tmp_path / f"motif.{suffix}")
    assert_equal_scores(motif, CHAIN)


@pytest.mark.parametrize("family", FAMILIES)
def test_bamm_holds_any_model_of_up_to_six_positions(tmp_path, family):
    model, _ = make_random_model(family, 6, seed=2)
    assert_equal_scores(*write_and_read(model, tmp_path / "motif.ihbcp"), model)


def test_pair_counts_follow_the_reverse_complement(read_content, tmp_path):
    reverse = read_content(SAMPLE_TEXTS["dpcm"])[0].reverse_complement()
    (motif,) = write_and_read(reverse, tmp_path / "motif.dpcm")
    assert motif.counts[0, 1] == reverse.reverse_complement().counts[-1, 11]  # AC and GT.


@pytest.mark.parametrize(
    ("suffix", "columns"), [("pwm", 4), ("dpwm", 4), ("dpwm", 16), ("json", 4)]
)
def test_weights_are_written_unchanged(tmp_path, suffix, columns):
    weights = np.random.default_rng(1).normal(-0.5, size=(5, columns))
    weights[1, 2] = -np.inf
    original = Motif.from_weights(weights)
    (motif,) = write_and_read(original, tmp_path / f"motif.{suffix}")
    assert motif.score_range[1] == pytest.approx(original.score_range[1])
    kmers = enumerate_kmers(original.width)
    is_allowed = original.model_score(kmers) > original.min_score - 1
    assert ((motif.model_score(kmers) > motif.min_score - 1) == is_allowed).all()
    np.testing.assert_allclose(
        motif.model_score(kmers[is_allowed]), original.model_score(kmers[is_allowed]), atol=1e-9
    )


def test_model_file_has_version_2_only_with_a_min_score(tmp_path):
    path = tmp_path / "motif.json"
    for motifs, expected_version in [(PSSM, 1), ({"E-box": "CANNTG"}, 2)]:
        write_motifs(motifs, path)
        assert json.loads(path.read_text())["version"] == expected_version


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_plain_matrix_gets_the_marginals_and_reports_the_divergence(tmp_path, family):
    model, compute_probability = make_random_model(family, 5, seed=3)
    with pytest.warns(FastscanWarning, match="marginals") as warnings:
        (motif,) = write_and_read(model, tmp_path / "motif.meme")
    np.testing.assert_allclose(motif.marginals, model.marginals)
    probabilities = np.array([compute_probability(tuple(kmer)) for kmer in KMERS])
    divergence = probabilities @ (np.log2(probabilities) - motif.log2_prob(KMERS))
    information = probabilities @ np.log2(probabilities) + 10
    reported = re.search(r"loses (\S+) of (\S+) bits", str(warnings[0].message)).groups()
    assert list(map(float, reported)) == pytest.approx([divergence, information], rel=0.03)


@pytest.mark.parametrize(
    ("suffix", "dialect"),
    [
        ("meme", "minimal"),
        ("jaspar", "jaspar"),
        ("transfac", "transfac"),
        ("pfm", "pfm"),
        ("pcm", "pfm-four-columns"),
    ],
)
def test_biopython_reads_the_counts(tmp_path, suffix, dialect):
    path = tmp_path / f"motif.{suffix}"
    PSSM.write(path)
    with path.open() as stream:
        (motif,) = biopython_motifs.parse(stream, dialect)
    assert [list(motif.counts[base]) for base in "ACGT"] == COUNTS.T.tolist()


def test_moods_reads_counts_and_chains(tmp_path):
    moods_parsers = pytest.importorskip("MOODS.parsers")
    PSSM.write(tmp_path / "motif.pfm")
    assert np.array(moods_parsers.pfm(str(tmp_path / "motif.pfm"))).tolist() == COUNTS.T.tolist()
    CHAIN.write(tmp_path / "motif.adm")
    weights = np.array(
        moods_parsers.adm_to_log_odds(str(tmp_path / "motif.adm"), [0.25] * 4, 1e-12)
    )
    scores = weights[4 * KMERS[:, :-1] + KMERS[:, 1:], np.arange(4)].sum(axis=1)
    np.testing.assert_allclose(scores / np.log(2), fastscan.score(CHAIN, UNIFORM, KMERS), atol=1e-3)


@pytest.mark.parametrize(("pvalue", "expected_count"), [(0.01, 10), (0.1, 102), (1e-4, 1)])
def test_homer_threshold_admits_the_fraction_pvalue_or_the_consensus(
    tmp_path, pvalue, expected_count
):
    path = tmp_path / "motif.motif"
    counts = np.random.default_rng(0).uniform(1, 20, (5, 4))
    write_motifs(Motif.from_counts(counts), path, pvalue=pvalue)
    with path.open() as stream:
        (motif,) = biopython_motifs.parse(stream, "pfm-four-columns")
    frequencies = np.array([motif.counts[base] for base in "ACGT"]).T
    scores = np.log(4 * frequencies)[np.arange(5), KMERS].sum(axis=1)
    assert (scores >= float(path.read_text().split()[2])).sum() == expected_count


def test_homer_file_keeps_its_threshold_and_scores(read_content, tmp_path):
    (original,) = read_content(SAMPLE_TEXTS["homer"])
    (motif,) = write_and_read(original, tmp_path / "motif.motif")
    assert (motif.id, motif.name, motif.homer_threshold) == (original.id, original.name, 6.05)
    assert_equal_scores(motif, original)


@pytest.mark.parametrize("suffix", ["meme", "jaspar", "transfac", "homer", "pcm"])
def test_labels_cannot_add_lines(tmp_path, suffix):
    original = replace(PSSM, id="a\n>b", name="c\n1 2 3 4\nMOTIF d")
    (motif,) = write_and_read(original, tmp_path / f"motif.{suffix}")
    assert (motif.id, motif.width) == ("a_>b", 5)


def test_directory_gets_one_file_per_motif(tmp_path):
    write_motifs({"../a": PSSM, "b": PSSM}, tmp_path, "pfm")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["_._a.pfm", "b.pfm"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("x.meme", {"format": "json"}, "selects meme, but the output format is json"),
        ("x.csv", {}, "selects csv, expected one of json, meme"),
        ("x", {"format": "xml"}, "format is 'xml'"),
        ("x.adm", {}, "holds one motif, but there are 2"),
        ("x.meme", {"pvalue": 0.1}, "applies only to the format homer"),
        ("x.dpwm", {}, "motif b has width 1"),
    ],
)
def test_impossible_output_raises_and_leaves_no_file(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        write_motifs({"a": PSSM, "b": Motif.from_counts(COUNTS[:1])}, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_convert_command_skips_invalid_motifs(tmp_path):
    path = tmp_path / "motifs.txt"
    path.write_text(JASPAR + ">empty\n")
    arguments = ["convert", path, "--format", "meme", "--skip-invalid"]
    stdout, stderr = start_command(*arguments, stdout=subprocess.PIPE, text=True).communicate()
    assert "MOTIF M1 One\nletter-probability matrix: alength= 4 w= 5 nsites= 200" in stdout
    assert "skipped 1 of 2" in stderr


def test_notebook_shows_the_logo():
    assert "<svg" in CHAIN._repr_svg_()


@pytest.mark.parametrize("suffix", ["jaspar", "transfac", "pcm", "json"])
def test_jaspar_collection_is_restored_exactly(data_directory, tmp_path, suffix):
    originals = read_motifs(data_directory / "motifs/JASPAR2026_CORE_vertebrates_nr.jaspar")
    motifs = write_and_read(originals, tmp_path / f"motifs.{suffix}")
    for motif, original in zip(motifs, originals, strict=True):
        assert (motif.id, motif.name) == (original.id, original.name)
        assert (motif.components[0].values == original.components[0].values).all()
