import numpy as np
import pytest

import fastscan
from fastscan import Background, FastscanWarning, InputError, LimitError, Motif
from fastscan.learning import validate_unaligned
from fastscan.learning.fitting import FAMILIES
from tests.support.learning_samples import (
    COPY_CONDITIONAL,
    MARKOV_BACKGROUND,
    encode_one_hot,
    get_dependent_scopes,
    make_consensus_motif,
    make_planted_peaks,
)

UNIFORM = Background.uniform()
CONSENSUS = "GATTACAGCT"
MOTIF = make_consensus_motif(CONSENSUS, 40)


def consensus_contains(model, kmer):
    return kmer in model.consensus or kmer in model.reverse_complement().consensus


@pytest.mark.parametrize("kind", FAMILIES)
def test_every_family_extends_a_partial_start(kind):
    start = make_consensus_motif(CONSENSUS[2:8], 5)
    model = fastscan.learn_unaligned(make_planted_peaks(MOTIF, 200), UNIFORM, start, kind, flank=2)
    assert model.kind == kind
    assert model.consensus == CONSENSUS


def test_edge_between_flanks_is_recovered():
    core = encode_one_hot("GATTACAG")
    tables = [np.full(4, 0.25), *(0.02 + 0.92 * core), COPY_CONDITIONAL]
    true_model = Motif.from_tree([None] * 9 + [0], tables)
    start = Motif.from_weights(3 * core - 2)
    peaks = make_planted_peaks(true_model, 1000)
    model = fastscan.learn_unaligned(peaks, UNIFORM, start, "tree", flank=1)
    assert (0, 9) in get_dependent_scopes(model.components[0])
    assert model.consensus[1:9] == "GATTACAG"


def test_motif_is_discovered_without_a_start():
    peaks = make_planted_peaks(MOTIF, 300, site_fraction=0.4)
    assert consensus_contains(fastscan.learn_unaligned(peaks, UNIFORM), CONSENSUS)


@pytest.mark.parametrize(
    ("strand", "expected"), [("reverse", CONSENSUS), ("forward", "AGCTGTAATC")]
)
def test_width_and_strand_are_applied(strand, expected):
    peaks = make_planted_peaks(MOTIF, 200, strands=[True])
    model = fastscan.learn_unaligned(peaks, UNIFORM, kind="pssm", width=10, strand=strand)
    assert model.consensus == expected


def test_motif_is_discovered_in_peaks_one_base_longer_than_the_site():
    peaks = [*make_planted_peaks(MOTIF, 100, length=11), "", "ACG", "N" * 30]
    model = fastscan.learn_unaligned(peaks, UNIFORM, kind="pssm")
    assert consensus_contains(model, CONSENSUS[2:-2])


def test_start_is_kept_without_auroc_gain():
    peaks = make_planted_peaks(MOTIF, 200)
    with pytest.warns(FastscanWarning, match="no significant held-out gain, so motif is kept"):
        comparison = validate_unaligned(peaks, UNIFORM, MOTIF)
    assert comparison.model.components is MOTIF.components
    assert comparison.chosen.kind == "start"
    assert comparison.model.id == "motif"
    refined = fastscan.learn_unaligned(peaks, UNIFORM, MOTIF, "tree", flank=4, always_refine=True)
    assert (refined.id, refined.width) == ("motif_refined", 18)


def test_start_is_extended_and_trimmed_to_the_informative_positions():
    start = Motif.from_counts(np.vstack([np.ones((5, 4)), 1 + 9 * encode_one_hot(CONSENSUS[:7])]))
    model = fastscan.learn_unaligned(make_planted_peaks(MOTIF, 300), UNIFORM, start)
    assert model.consensus == CONSENSUS


def test_dependent_positions_without_a_base_preference_are_kept():
    tables = [np.full(4, 0.25), *(0.02 + 0.92 * encode_one_hot("GATTACAG")), COPY_CONDITIONAL]
    peaks = make_planted_peaks(Motif.from_tree([None] * 9 + [0], tables), 1000)
    model = fastscan.learn_unaligned(peaks, UNIFORM, kind="tree")
    assert model.width == 10
    assert get_dependent_scopes(model.components[0]) == {(0, 9)}


@pytest.mark.parametrize("flank", [None, 4])
def test_pssm_is_chosen_for_pssm_sites_in_markov_dna(flank):
    peaks = make_planted_peaks(make_consensus_motif(CONSENSUS), 1500, background=MARKOV_BACKGROUND)
    assert fastscan.learn_unaligned(peaks, MARKOV_BACKGROUND, flank=flank).kind == "pssm"


def test_dependency_model_is_chosen_for_dependent_sites():
    core = list(0.04 + 0.84 * encode_one_hot("GATTAC"))
    copy_conditional = 0.01 + 0.96 * np.eye(4)
    tables = [np.full(4, 0.25), *core, copy_conditional, copy_conditional]
    peaks = make_planted_peaks(Motif.from_tree([None] * 7 + [0, 7], tables), 1000)
    assert fastscan.learn_unaligned(peaks, UNIFORM).kind != "pssm"


def test_start_that_is_a_simple_repeat_is_refined():
    peaks = make_planted_peaks(make_consensus_motif("GA" * 9, 200), 200)
    start = make_consensus_motif("GA" * 7, 5)
    model = fastscan.learn_unaligned(peaks, UNIFORM, start, "pssm", always_refine=True)
    assert "GA" * 8 in model.consensus


def test_start_without_sites_is_kept_with_a_warning():
    with pytest.warns(FastscanWarning, match="has no site"):
        model = fastscan.learn_unaligned(["C" * 60] * 40, UNIFORM, MOTIF, always_refine=True)
    assert model.components is MOTIF.components


def test_start_is_kept_if_refinement_converges_on_another_motif():
    start = make_consensus_motif("CCGGACATAA", 20)
    peaks = make_planted_peaks(MOTIF, 400, site_fraction=1)
    with pytest.warns(FastscanWarning, match="converges on another motif"):
        model = fastscan.learn_unaligned(peaks, UNIFORM, start, "pssm")
    assert model.components is start.components


def test_drift_limit_keeps_a_second_motif_out_of_a_mixture(monkeypatch):
    second_motif = make_consensus_motif("GCCTACGGGT", 40)
    peaks = make_planted_peaks(MOTIF, 1000, site_fraction=1)
    peaks += make_planted_peaks(second_motif, 500, site_fraction=1, seed=1)

    def score_second_consensus():
        model = fastscan.learn_unaligned(
            peaks, UNIFORM, MOTIF, "pssm-mixture", components=3, flank=0, always_refine=True
        )
        return fastscan.score(model, UNIFORM, [second_motif.consensus]).item()

    score_with_limit = score_second_consensus()
    monkeypatch.setattr("fastscan.learning.peaks.em._MAX_DRIFT", 1)
    assert score_with_limit < score_second_consensus() - 5


@pytest.mark.parametrize(
    "peaks", [make_planted_peaks(MOTIF, 200, site_fraction=0), ["A" * 30] * 20, ["ACGTAC"] * 10]
)
def test_peaks_without_an_enriched_motif_raise(peaks):
    with pytest.raises(InputError, match="no motif is enriched"):
        fastscan.learn_unaligned(peaks, UNIFORM, kind="pssm")


def test_forced_refinement_on_random_peaks_gives_a_warning():
    peaks = make_planted_peaks(MOTIF, 200, site_fraction=0)
    start = make_consensus_motif("GATTAC", 5)
    with pytest.warns(FastscanWarning, match="no common motif"):
        fastscan.learn_unaligned(peaks, UNIFORM, start, "pssm", always_refine=True)


def test_motif_passed_as_background_raises():
    with pytest.raises(InputError, match="background is a Motif"):
        fastscan.learn_unaligned(["ACGT"], MOTIF)


def test_results_are_independent_of_the_thread_count(monkeypatch):
    monkeypatch.setattr("fastscan.learning.peaks.peak_set._BATCH_LENGTH", 2000)
    peaks = make_planted_peaks(MOTIF, 200)
    start = make_consensus_motif(CONSENSUS[2:8])
    serial = validate_unaligned(peaks, UNIFORM, start, always_refine=True, threads=1)
    parallel = validate_unaligned(peaks, UNIFORM, start, always_refine=True, threads=3)
    assert serial.candidate_results == parallel.candidate_results
    assert np.array_equal(serial.model.components[0].values, parallel.model.components[0].values)


@pytest.mark.parametrize(
    ("peaks", "options", "error_type", "message"),
    [
        (["ACGTACGT"] * 9, {}, InputError, "expected at least 10"),
        (["acgtacgt"] * 20, {"mask_lowercase": True}, InputError, "too few peaks: found 0"),
        (["A" * 100_001], {}, LimitError, "`regions`"),
        (["ACGT"], {"width": 251}, LimitError, "250"),
        (["ACGT"], {"start": [MOTIF]}, InputError, "one Motif"),
        (["ACGT"], {"start": MOTIF, "width": 8}, InputError, "sets the width"),
        (["ACGT"], {"strand": "+"}, InputError, "both, forward"),
    ],
)
def test_invalid_input_raises(peaks, options, error_type, message):
    with pytest.raises(error_type, match=message):
        fastscan.learn_unaligned(peaks, UNIFORM, **options)


def test_ctcf_is_discovered_in_real_peaks(data_directory):
    path = data_directory / "chipseq" / "CTCF_GM12878_top500.fa.gz"
    model = fastscan.learn_unaligned(path, Background.fit(path, 2), kind="pssm")
    assert consensus_contains(model, "CCACCAGGGGGCG")


def test_yy1_model_excludes_the_ctcf_sites_in_its_peaks(data_directory):
    path = data_directory / "chipseq" / "encode-h1" / "YY1_train.fa.gz"
    background = Background.fit(path, 2)
    start = make_consensus_motif("CAAGATGG", 50)
    model = fastscan.learn_unaligned(path, background, start, "markov", order=3, flank=4)
    sites = ["CCTCCAAGATGGCGGC", "GCCACCAGGGGGCGCC"]
    yy1_score, ctcf_score = fastscan.score(model, background, sites)
    assert yy1_score > 10
    assert ctcf_score < 5
