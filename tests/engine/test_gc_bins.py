"""Scans under a background with GC bins. test_backends.py runs this file on every backend."""

import pickle

import numpy as np
import pytest

from fastscan import Scanner, score_distribution
from fastscan.engine import cost_model
from fastscan.sequences import open_sequences
from tests.support import reference_scan
from tests.support.generators import make_dna, make_motif
from tests.support.reference_gc_bins import (
    find_reference_bin,
    make_binned_background,
    make_varied_dna,
)
from tests.support.scan_assertions import get_hit_keys
from tests.support.scan_fixtures import make_consensus_motif

pytestmark = pytest.mark.filterwarnings("ignore:the consensus of", "ignore:the best hits")

ALGORITHMS = ["window bins", "track", "lane groups", "seeds"]
MOTIF_SHAPES = [("pssm", 5), ("pssm", 12), ("pwm", 8), ("markov2", 11), ("tree", 7)]
MAX_PVALUE = 5e-3


def force_algorithm(monkeypatch, algorithm):
    monkeypatch.setattr(cost_model, "should_use_gc_track", lambda *_: algorithm != "window bins")
    monkeypatch.setattr(cost_model, "SEED_LOOKUP_COST", -np.inf if algorithm == "seeds" else np.inf)
    monkeypatch.setattr(cost_model, "SEED_ENTRY_COST", 1)
    monkeypatch.setattr(
        cost_model, "LANE_GROUP_LOOKUP_COST", 0.0 if algorithm == "lane groups" else 1e3
    )


def make_motifs():
    rng = np.random.default_rng(11)
    return [make_motif(rng, family, width, f"{family}-{width}") for family, width in MOTIF_SHAPES]


def compute_reference(motifs, background, records, mask_lowercase=False):
    """Return every window of `records`, and its p-value under the chain of its reference bin."""
    windows = reference_scan.score_windows(motifs, background, records, "+-", mask_lowercase)
    bins = np.array(
        [
            find_reference_bin(
                background, records[window.sequence], window.start, len(window.site), mask_lowercase
            )
            for window in windows[::2]
        ]
    ).repeat(2)
    motif_indices = np.array([window.motif for window in windows])
    scores = np.array([window.score for window in windows])
    pvalues = np.empty(len(windows))
    for bin_index, gc in enumerate([0, *background.gc_edges]):
        for motif_index, motif in enumerate(motifs):
            is_selected = (bins == bin_index) & (motif_indices == motif_index)
            distribution = score_distribution(motif, background, gc=gc)
            pvalues[is_selected] = distribution.pvalue(scores[is_selected])
    return windows, pvalues


def assert_hits_equal(hits, windows, pvalues, is_hit):
    assert is_hit.sum() > 10
    assert get_hit_keys(hits) == [windows[index].key for index in np.flatnonzero(is_hit)]
    assert np.array_equal(hits.pvalue, pvalues[is_hit])


@pytest.fixture(scope="module", params=[(3, 8, False), (0, 11, True)])
def case(request):
    order, bin_count, mask_lowercase = request.param
    background = make_binned_background(order, bin_count)
    lengths = [1300, 0, 5, 12, 49, 50, 51, 100, 101, 102, 230]
    records = [make_varied_dna(length, seed) for seed, length in enumerate(lengths)]
    motifs = make_motifs()
    reference = compute_reference(motifs, background, records, mask_lowercase)
    return motifs, background, mask_lowercase, records, *reference


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_hits_and_pvalues_match_reference(monkeypatch, case, algorithm):
    motifs, background, mask_lowercase, records, windows, pvalues = case
    force_algorithm(monkeypatch, algorithm)
    is_hit = pvalues <= MAX_PVALUE
    for chunk_size, threads in [(None, 1), (37, 2), (500, 1)]:
        scanner = Scanner(
            motifs,
            background,
            MAX_PVALUE,
            mask_lowercase=mask_lowercase,
            chunk_size=chunk_size,
            threads=threads,
        )
        assert_hits_equal(scanner.scan(records), windows, pvalues, is_hit)
    plan = scanner.config.make_threshold_engine().plan
    assert plan.gc_tables.uses_track == (algorithm != "window bins")
    assert (len(plan.seed_index.entries) > 0) == (algorithm == "seeds")
    assert (len(plan.lane_groups.entries) > 0) == (algorithm == "lane groups")

    # One short string bypasses the chunk pipeline.
    is_first = np.array([window.sequence == 0 for window in windows])
    hits = pickle.loads(pickle.dumps(scanner)).scan(records[:1])
    assert_hits_equal(hits, windows, pvalues, is_hit & is_first)


def test_score_threshold_gives_the_pvalues_of_the_bins(case):
    motifs, background, mask_lowercase, records, windows, pvalues = case
    hits = Scanner(motifs, background, score=1, mask_lowercase=mask_lowercase).scan(records)
    assert_hits_equal(hits, windows, pvalues, np.array([window.score >= 1 for window in windows]))


def test_qvalues_rank_the_windows_of_all_bins(case):
    motifs, background, mask_lowercase, records, windows, pvalues = case
    motif_indices = np.array([window.motif for window in windows])
    qvalues = np.empty(len(windows))
    for motif_index in range(len(motifs)):
        rows = np.flatnonzero(motif_indices == motif_index)
        rows = rows[pvalues[rows].argsort()]
        adjusted = pvalues[rows] * len(rows) / np.arange(1, len(rows) + 1)
        qvalues[rows] = np.minimum.accumulate(adjusted[::-1])[::-1]
    scanner = Scanner(motifs, background, qvalue=0.9, mask_lowercase=mask_lowercase, chunk_size=300)
    hits = scanner.scan(records)
    assert_hits_equal(hits, windows, pvalues, qvalues <= 0.9)
    assert hits.qvalue == pytest.approx(qvalues[qvalues <= 0.9])


def test_corrected_pvalues_use_the_bins(case):
    motifs, background, mask_lowercase, records, windows, pvalues = case
    pairs = [(window.sequence, window.motif) for window in windows]
    _, indices, counts = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
    scanner = Scanner(
        motifs, background, corrected=1, mask_lowercase=mask_lowercase, chunk_size=300
    )
    assert_hits_equal(scanner.scan(records), windows, pvalues, pvalues * counts[indices] <= 1)


def test_consensus_is_admitted_in_each_bin_up_to_one_percent():
    rng = np.random.default_rng(5)
    motifs = [make_motif(rng, "pssm", width, str(width)) for width in (3, 4, 5, 9)]
    background = make_binned_background(1, 4)
    records = [make_varied_dna(2500, 3)]
    windows, pvalues = compute_reference(motifs, background, records)
    consensus_scores = [
        reference_scan.score_kmers(motif, background, motif.consensus_codes).item()
        for motif in motifs
    ]
    reaches_consensus = np.array(
        [window.score >= consensus_scores[window.motif] for window in windows]
    )
    assert (reaches_consensus & (pvalues > 0.01)).any()
    is_admitted = reaches_consensus & (pvalues <= 0.01)
    hits = Scanner(motifs, background).scan(records)
    assert_hits_equal(hits, windows, pvalues, (pvalues <= 1e-4) | is_admitted)
    hits = Scanner(motifs, background, 2e-3, include_consensus=True).scan(records)
    assert_hits_equal(hits, windows, pvalues, (pvalues <= 2e-3) | is_admitted)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_strands_regions_and_shards_agree_on_a_long_record(monkeypatch, tmp_path, algorithm):
    force_algorithm(monkeypatch, algorithm)
    record = make_varied_dna(20_000, 1)
    path = tmp_path / "genome.fa"
    path.write_text(f">chr1\n{record}\n")
    motifs = [*make_motifs(), make_motif(np.random.default_rng(0), "pssm-mixture", 6, "mixture")]
    scanner = Scanner(motifs, make_binned_background(2, 5), MAX_PVALUE)

    def get_rows(hits):
        return list(zip(hits.start, hits.end, hits.motif, hits.strand, hits.pvalue, strict=True))

    rows = get_rows(scanner.scan(path))
    assert len(rows) > 500
    mirrored_rows = [
        (len(record) - end, len(record) - start, motif, "-" if strand == "+" else "+", pvalue)
        for start, end, motif, strand, pvalue in rows
    ]
    reverse_hits = scanner.scan([reference_scan.reverse_complement(record)])
    assert sorted(get_rows(reverse_hits)) == sorted(mirrored_rows)

    bounds = [(0, 30), (20, 9000), *((start, start + 90) for start in range(9000, 19_950, 110))]
    region_hits = scanner.scan(path, [("chr1", start, end) for start, end in bounds])
    expected = [row for start, end in bounds for row in rows if start <= row[0] and row[1] <= end]
    assert get_rows(region_hits) == expected

    source = open_sequences(path)
    shard_hits = [scanner.scan(source.shard(index, 37)) for index in range(37)]
    assert [row for hits in shard_hits for row in get_rows(hits)] == rows


@pytest.mark.parametrize("algorithm", ALGORITHMS[1:])
def test_bin_masks_cover_the_center_of_every_window(monkeypatch, algorithm):
    """Only the even bins have hits, so a mask of other centers drops sites at a bin's edge."""
    force_algorithm(monkeypatch, algorithm)
    rng = np.random.default_rng(3)
    background = make_binned_background(0, 8)
    sites = [make_dna(rng, width) for width in (9, 12, 17, 32, 45, 73)]
    motifs = [make_consensus_motif(site, site) for site in sites]
    record = ""
    expected = []
    for site in sites * 60:
        record += "".join(rng.choice(list(rng.choice(["AT", "GC"])), rng.integers(25)))
        expected.append((len(record), site))
        record += site
    expected = [
        (start, site)
        for start, site in expected
        if find_reference_bin(background, record, start, len(site)) % 2 == 0
    ]
    scores = [
        reference_scan.score_kmers(motif, background, motif.consensus_codes).item()
        for motif in motifs
    ]
    min_scores = np.add.outer(scores, [-0.1, 1] * 4)
    scanner = Scanner(motifs, background, score=min_scores, method="gaussian", strand="forward")
    hits = scanner.scan([record])
    assert list(zip(hits.start, hits.site, strict=True)) == expected
