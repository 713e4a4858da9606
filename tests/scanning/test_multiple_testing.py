"""Bonferroni's correction and q-values, against their definitions on the list of all windows."""

import collections
from typing import NamedTuple

import numpy as np
import pytest
from scipy.stats import false_discovery_control

from fastscan import Background, FastscanWarning, Hits, InputError, Motif, Scanner
from fastscan.scanning import bonferroni
from tests.support import generators, reference_scan
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM, encode_one_hot

pytestmark = IGNORE_CONSENSUS_WARNING


class ScanCase(NamedTuple):
    motifs: list[Motif]
    background: Background
    sequences: list[str]
    all_windows: Hits

    def make_scanner(self, **settings):
        return Scanner(self.motifs, self.background, **settings)

    def scan(self, **settings):
        return self.make_scanner(**settings).scan(self.sequences)


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    background = generators.make_background(rng, 2)
    shapes = [("pssm", 9), ("markov1", 10), ("pwm", 4), ("tree", 8)] + [("pssm", 7)] * 12
    motifs = [generators.make_motif(rng, *shape, str(index)) for index, shape in enumerate(shapes)]
    planted_sites = motifs[0].consensus + "T" + motifs[1].consensus * 2
    sequences = [
        generators.make_edge_case_dna(rng, length) + planted_sites
        for length in (1500, 0, 200, 30, 700)
    ]
    sequences += ["", "NNNN", motifs[3].consensus]
    reference_windows = reference_scan.score_windows(motifs, background, sequences)
    all_windows = Scanner(motifs, background, 1).scan(sequences)
    assert all_windows.score.tolist() == [window.score for window in reference_windows]
    return ScanCase(motifs, background, sequences, all_windows)


def assert_hits_equal_selection(hits, all_windows, is_selected):
    assert 0 < is_selected.sum() < len(is_selected)
    for column in ("sequence_index", "start", "motif", "strand", "score", "pvalue", "site"):
        assert hits[column].tolist() == all_windows[column][is_selected].tolist()


def compute_reference_corrected(all_windows):
    cells = list(zip(all_windows.sequence_index, all_windows.motif_index, strict=True))
    window_counts = collections.Counter(cells)
    return all_windows.pvalue * [window_counts[cell] for cell in cells]


def compute_reference_qvalues(all_windows):
    qvalues = np.empty(len(all_windows))
    for motif_index in set(all_windows.motif_index):
        is_motif_row = all_windows.motif_index == motif_index
        qvalues[is_motif_row] = false_discovery_control(all_windows.pvalue[is_motif_row])
    return qvalues


@pytest.mark.parametrize("chunk_size", [None, 50, 800])
@pytest.mark.parametrize("threshold", [0.01, 0.9])
@pytest.mark.parametrize("range_cost", [0, 1e9])
def test_corrected_hits_equal_the_reference(case, threshold, chunk_size, range_cost, monkeypatch):
    monkeypatch.setattr(bonferroni, "_RANGE_COST_IN_HITS", range_cost)
    hits = case.scan(corrected=threshold, chunk_size=chunk_size)
    expected = compute_reference_corrected(case.all_windows)
    assert_hits_equal_selection(hits, case.all_windows, expected <= threshold)
    assert hits.corrected == pytest.approx(expected[expected <= threshold])


@pytest.mark.parametrize("chunk_size", [None, 50])
@pytest.mark.parametrize("threshold", [0.01, 0.2, 0.9])
def test_qvalue_hits_equal_the_reference(case, threshold, chunk_size):
    hits = case.scan(qvalue=threshold, chunk_size=chunk_size)
    expected = compute_reference_qvalues(case.all_windows)
    assert_hits_equal_selection(hits, case.all_windows, expected <= threshold)
    np.testing.assert_allclose(hits.qvalue, expected[expected <= threshold], 1e-6, strict=True)


def test_qvalue_of_one_keeps_every_window(case):
    expected = compute_reference_qvalues(case.all_windows)
    np.testing.assert_allclose(case.scan(qvalue=1).qvalue, expected, 1e-6, strict=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"pvalue": 1e-3},
        {"pvalue": np.geomspace(1e-3, 0.1, 16)},
        {"score": 5},
        {"pvalue": 0.01, "relative_score": 0.9},
        {"corrected": 0.5},
    ],
)
def test_qvalue_column_is_the_minimum_up_to_the_largest_admitted_pvalue(case, settings):
    scanner = case.make_scanner(with_qvalues=True, **settings)
    hits = scanner.scan(case.sequences)
    plain_hits = case.scan(**settings)
    for column in ("sequence_index", "start", "motif", "strand", "pvalue"):
        assert hits[column].tolist() == plain_hits[column].tolist()

    limits = np.minimum(scanner.get_cutoffs().max_pvalue, settings.get("corrected", 1))
    exact_count = 0
    for index, pvalue, qvalue in zip(hits.motif_index, hits.pvalue, hits.qvalue, strict=True):
        pvalues = np.sort(case.all_windows.pvalue[case.all_windows.motif_index == index])
        rates = np.minimum(pvalues * len(pvalues) / pvalues.searchsorted(pvalues, "right"), 1)
        is_admitted = pvalues <= limits[index] * (1 + 1e-9)
        assert qvalue == pytest.approx(rates[(pvalues >= pvalue) & is_admitted].min())
        full_qvalue = false_discovery_control(pvalues)[pvalues.searchsorted(pvalue)]
        assert qvalue >= full_qvalue * (1 - 1e-9)
        exact_count += qvalue == pytest.approx(full_qvalue)
    assert exact_count > 0


def test_qvalue_column_keeps_the_default_threshold(case):
    assert case.scan(with_qvalues=True).start.tolist() == case.scan().start.tolist()


def test_combined_thresholds_are_independent(case):
    hits = case.scan(pvalue=1e-3, corrected=0.5, qvalue=0.6, score=8)
    all_windows = case.all_windows
    qvalues = compute_reference_qvalues(all_windows)
    is_selected = (all_windows.pvalue <= 1e-3) & (all_windows.score >= 8)
    is_selected &= (compute_reference_corrected(all_windows) <= 0.5) & (qvalues <= 0.6)
    assert_hits_equal_selection(hits, all_windows, is_selected)
    assert hits.qvalue == pytest.approx(qvalues[is_selected])
    assert hits.columns[-2:] == ("corrected", "qvalue")


def test_correction_counts_only_the_scanned_strand(case):
    expected = compute_reference_corrected(case.scan(pvalue=1, strand="reverse"))
    hits = case.scan(corrected=0.1, strand="reverse")
    assert hits.corrected == pytest.approx(expected[expected <= 0.1])


@pytest.mark.parametrize("threshold_name", ["corrected", "qvalue"])
@pytest.mark.parametrize("sequences", [[], [""], ["NNNNNNNNNNNNNNNN", "AC"]])
def test_input_without_windows_has_no_hits(case, threshold_name, sequences):
    hits = case.make_scanner(**{threshold_name: 0.5}).scan(sequences)
    assert hits[threshold_name].tolist() == []


def test_unattainable_correction_causes_a_warning():
    motif = Motif.from_counts(97 * encode_one_hot("GATTACAG"), "eight")
    with pytest.warns(FastscanWarning, match="eight"):
        Scanner(motif, UNIFORM, corrected=0.01).scan(["GATTACAG" * 100])


@pytest.mark.parametrize("threshold", [{"pvalue": 1e-7}, {"corrected": 1e-3}, {"qvalue": 1e-4}])
def test_threshold_below_the_sampling_resolution_is_rejected(case, threshold):
    settings = {"method": "naive", "samples": 200_000, **threshold}
    with pytest.raises(InputError, match="resolves p-values down to"):
        Scanner(case.motifs[1], case.background, **settings).scan(case.sequences)
