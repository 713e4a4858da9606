"""Scans through lane groups. test_backends.py runs this file on every backend."""

import numpy as np
import pytest

from fastscan import Scanner
from fastscan.engine import cost_model
from fastscan.kernels.lane_groups import GROUP_LOOKUP_COUNT, GROUP_STRIDE
from tests.support import reference_scan
from tests.support.generators import make_background, make_dna, make_edge_case_dna, make_motif
from tests.support.scan_assertions import assert_hits_match

pytestmark = pytest.mark.filterwarnings("ignore:the consensus of", "ignore:the best hits")

SHAPES = [
    *(("pssm", width) for width in (1, 5, 8, 9, 11, 12, 13, 16, 19, 22, 27, 32)),
    *(("dinucleotide", width) for width in (6, 7, 14, 16)),
    ("pwm", 10),
    ("markov2", 11),
    ("pssm-mixture", 10),
]


@pytest.fixture(autouse=True)
def force_lane_groups(monkeypatch):
    monkeypatch.setattr(cost_model, "LANE_GROUP_LOOKUP_COST", 0.0)
    monkeypatch.setattr(cost_model, "MAX_LANE_GROUP_HIT_PROBABILITY", 1.0)
    monkeypatch.setattr(cost_model, "SEED_LOOKUP_COST", np.inf)


@pytest.mark.parametrize(
    ("order", "uses_prefix_sums", "strides"),
    [
        (None, False, {2, 3, 4}),
        (1, False, {2, 3, 4}),
        (3, False, {1, 3, 4}),
        (3, True, {2, 3, 4}),
        (5, True, {2, 3, 4}),
    ],
)
def test_lane_group_hits_match_reference(monkeypatch, order, uses_prefix_sums, strides):
    monkeypatch.setattr(cost_model, "should_use_prefix_sums", lambda *_: uses_prefix_sums)
    rng = np.random.default_rng([9, order or 0])
    background = make_background(rng, order)
    motifs = [make_motif(rng, family, width, f"{family}-{width}") for family, width in SHAPES]
    sequences = [make_edge_case_dna(rng, 500), make_dna(rng, 33)]
    windows = reference_scan.score_windows(motifs, background, sequences)
    # Each threshold equals the score of a window, which must be a hit.
    min_scores = np.array(
        [
            sorted(window.score for window in windows if window.motif == index)[-8]
            for index in range(len(motifs))
        ]
    )
    for chunk_size in (None, 70):
        scanner = Scanner(
            motifs, background, score=min_scores, method="gaussian", chunk_size=chunk_size
        )
        hits = scanner.scan(sequences)
        assert_hits_match(hits, windows, scanner, lambda index, scores: scores >= min_scores[index])

    groups = scanner.config.make_threshold_engine().plan.lane_groups.groups
    assert set(groups[:, GROUP_STRIDE]) == strides
    if order is None:
        assert set(groups[:, GROUP_LOOKUP_COUNT]) == set(range(2, 9))


@pytest.mark.parametrize("order", [None, 3])
def test_lane_groups_and_filters_agree_on_several_tiles(monkeypatch, order):
    rng = np.random.default_rng(10)
    background = make_background(rng, order)
    motifs = [make_motif(rng, "pssm", 9 + index % 4, str(index)) for index in range(40)]
    sequence = make_dna(rng, 40_000)

    def scan_sequence(expected_lane_count):
        scanner = Scanner(motifs, background, 1e-3)
        assert (
            len(scanner.config.make_threshold_engine().plan.lane_groups.entries)
            == expected_lane_count
        )
        hits = scanner.scan([sequence])
        return list(zip(hits.start, hits.motif, hits.strand, hits.score, strict=True))

    lane_group_hits = scan_sequence(96)
    assert len(lane_group_hits) > 1000
    monkeypatch.setattr(cost_model, "LANE_GROUP_LOOKUP_COST", 1e3)
    assert lane_group_hits == scan_sequence(0)
