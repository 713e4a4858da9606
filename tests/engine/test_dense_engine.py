"""Best sites, matrices and position scores against the reference scanner.

test_backends.py runs this file on every backend.
"""

from typing import NamedTuple

import numpy as np
import pytest

import fastscan
from fastscan import Background, Motif, Scanner
from fastscan.analysis import dense_scan, position_scores
from fastscan.engine.dense_engine import DenseEngine, decode_key_locations, decode_key_scores
from tests.support import reference_analyses, reference_scan
from tests.support.generators import (
    FAMILIES,
    make_background,
    make_dna,
    make_edge_case_dna,
    make_motif,
)
from tests.support.scan_assertions import compute_pvalues, get_hit_keys, get_score_tolerances

# The background order, `strand` and `mask_lowercase`.
SCAN_SETTINGS = [
    (None, "both", False),
    (0, "forward", False),
    (1, "reverse", True),
    (2, "both", True),
    (3, "both", False),
    (5, "both", False),
]


class DenseCase(NamedTuple):
    serial_scanner: Scanner
    parallel_scanner: Scanner
    sequences: list[str]
    windows: list[reference_scan.Window]
    tolerances: np.ndarray  # By motif.

    @property
    def matrix_shape(self):
        return len(self.sequences), len(self.tolerances)


@pytest.fixture(scope="module", params=SCAN_SETTINGS, ids=str)
def case(request):
    order, strand, mask_lowercase = request.param
    rng = np.random.default_rng(order or 7)
    shapes = [(family, int(rng.integers(1, 13))) for family in FAMILIES]
    shapes += [("pssm", width) for width in (1, 6, 6, 9, 10, 12, 13, 15, 17, 18, 23, 33, 34, 70)]
    shapes += [("markov3", 10), ("markov5", 9), ("pwm", 3), ("pwm", 6)]
    motifs = [make_motif(rng, *shape, id=f"m{index}") for index, shape in enumerate(shapes)]
    sequences = [make_edge_case_dna(rng, length) for length in (0, 5, 330, 0, 64, 1, 40)]
    sequences += ["N" * 70, "ACGT" * 40, make_dna(rng, 300), "A" * 129, ""]
    background = make_background(rng, order)
    options = {
        "strand": strand,
        "mask_lowercase": mask_lowercase,
        "method": "gaussian",
        "score": np.inf,
    }
    strand_symbols = reference_analyses.STRAND_SYMBOLS[strand]
    return DenseCase(
        Scanner(motifs, background, threads=1, **options),
        Scanner(motifs, background, threads=3, **options),
        sequences,
        reference_scan.score_windows(motifs, background, sequences, strand_symbols, mask_lowercase),
        get_score_tolerances(motifs),
    )


@pytest.fixture(params=[(1 << 20, 1 << 18), (64, 100), (7, 1)], ids=str)
def batch_limits(request, monkeypatch):
    """Split the input into chunks and batches of several sizes."""
    chunk_size, max_batch_cells = request.param
    monkeypatch.setattr(dense_scan, "MAX_CHUNK_SIZE", chunk_size)
    monkeypatch.setattr(dense_scan, "MAX_BATCH_CELLS", max_batch_cells)
    monkeypatch.setattr(position_scores, "CHUNK_CELLS", 20 * chunk_size)
    monkeypatch.setattr(position_scores, "SLICE_LENGTH", chunk_size)


def assert_scores_match(scores, expected, tolerances):
    assert np.array_equal(np.isnan(scores), np.isnan(expected))
    assert not (abs(scores - expected) > tolerances).any()


@pytest.mark.usefixtures("batch_limits")
def test_best_sites_match_reference_maxima(case):
    scanner = case.parallel_scanner
    cells = reference_analyses.group_by_cell(case.windows).values()
    expected = sorted(map(reference_analyses.find_best_window, cells))
    hits = fastscan.best_sites(scanner, case.sequences)
    assert get_hit_keys(hits) == [window.key for window in expected]
    expected_scores = np.array([window.score for window in expected])
    assert_scores_match(hits.score, expected_scores, case.tolerances[hits.motif_index])

    expected_pvalues = compute_pvalues(scanner, hits.motif_index, hits.score)
    assert np.array_equal(hits.pvalue, expected_pvalues)
    expected_matrix = np.full(case.matrix_shape, np.nan)
    expected_matrix[hits.sequence_index, hits.motif_index] = expected_pvalues
    matrix = fastscan.matrix(scanner, case.sequences, "best-pvalue")
    np.testing.assert_array_equal(matrix, expected_matrix)


@pytest.mark.usefixtures("batch_limits")
def test_best_score_matrix_matches_reference_maxima(case):
    expected = reference_analyses.tabulate_windows(
        case.windows,
        case.matrix_shape,
        lambda windows: max(window.score for window in windows),
        np.nan,
    )
    scores = fastscan.matrix(case.serial_scanner, case.sequences, "best-score").values
    assert_scores_match(scores, expected, case.tolerances)


@pytest.mark.usefixtures("batch_limits")
def test_occupancy_matrix_matches_reference_sums_at_any_thread_count(case):
    expected = reference_analyses.tabulate_windows(
        case.windows,
        case.matrix_shape,
        lambda windows: sum(2**window.score for window in windows),
        0,
    )
    serial = fastscan.matrix(case.serial_scanner, case.sequences, "occupancy").values
    parallel = fastscan.matrix(case.parallel_scanner, case.sequences, "occupancy").values
    assert (abs(serial - expected) <= expected * (1e-5 + case.tolerances)).all()
    assert np.array_equal(serial, parallel)


@pytest.mark.usefixtures("batch_limits")
def test_position_scores_match_reference_windows(case):
    motif_count = len(case.tolerances)
    expected = [np.full((motif_count, 2, len(sequence)), np.nan) for sequence in case.sequences]
    for window in case.windows:
        strand_index = "+-".index(window.strand)
        expected[window.sequence][window.motif, strand_index, window.start] = window.score
    scores_by_name = dict(fastscan.position_scores(case.parallel_scanner, case.sequences))
    assert list(scores_by_name) == [str(index) for index in range(len(case.sequences))]
    for scores, expected_scores in zip(scores_by_name.values(), expected, strict=True):
        assert_scores_match(scores, expected_scores, case.tolerances[:, None, None])


def score_all_windows(motif, background, sequence):
    """Return the scores of `fastscan.score` by window and strand, with NaN at invalid windows."""
    codes = np.array(["ACGTN".index(character) for character in sequence], np.uint8)
    kmers = np.lib.stride_tricks.sliding_window_view(codes, motif.width)
    strand_kmers = [kmers & 3, 3 - kmers[:, ::-1] & 3]
    scores = np.column_stack([fastscan.score(motif, background, words) for words in strand_kmers])
    scores[(kmers == 4).any(axis=1)] = np.nan
    return scores


def assert_summaries_match(motifs, background, sequence, starts, stops):
    """Compare all results for the ranges with those of `score_all_windows`."""
    engine = DenseEngine(motifs, background, "both", mask_lowercase=False)
    characters = np.frombuffer(sequence.encode(), np.uint8)
    keys = engine.find_best_keys(characters, starts, stops)
    best_scores = engine.find_best_scores(characters, starts, stops)
    np.testing.assert_array_equal(best_scores, decode_key_scores(keys))
    occupancy = engine.compute_occupancy(characters, starts, stops)
    (scores,) = engine.compute_position_scores(characters, np.array([0]), np.array([len(sequence)]))
    for index, motif in enumerate(motifs):
        expected = score_all_windows(motif, background, sequence)
        np.testing.assert_array_equal(scores[index, :, : len(expected)].T, expected)
        for row, (start, stop) in enumerate(zip(starts, stops, strict=True)):
            range_scores = np.nan_to_num(expected[start:stop].ravel(), nan=-np.inf)
            with np.errstate(over="ignore"):
                expected_occupancy = np.exp2(range_scores).sum()
            assert occupancy[row, index] == pytest.approx(expected_occupancy, rel=5e-6, abs=1e-300)
            if range_scores.max(initial=-np.inf) == -np.inf:
                assert np.isnan(decode_key_scores(keys[row])[index])
            else:
                assert decode_key_scores(keys[row])[index] == range_scores.max()
                assert decode_key_locations(keys[row])[index] == 2 * start + range_scores.argmax()
    motif_indices = np.arange(len(starts)) * 7 % len(motifs)
    paired_keys = engine.find_paired_best_keys(characters, starts, stops, motif_indices)
    assert np.array_equal(paired_keys, keys[np.arange(len(starts)), motif_indices])


def test_results_of_ranges_that_span_sections_tiles_and_kernel_calls(monkeypatch):
    monkeypatch.setattr("fastscan.engine.dense_engine._LOOKUPS_PER_CALL", 1 << 21)
    rng = np.random.default_rng(0)
    shapes = [("pssm", 14), ("pssm", 5), ("markov1", 9), ("tree", 8)]
    motifs = [make_motif(rng, *shape, id=str(shape)) for shape in shapes]
    motifs.append(Motif.from_weights(np.zeros((8, 4)), "constant"))
    sequence = make_dna(rng, 30_000) + "N" * 5000 + "AN" * 1500 + "A" * 3000 + make_dna(rng, 9000)
    starts = np.array([0, 3, 30_000, 29_990, 36_001, 40_000, 49_999, *range(5, 900, 13)])
    lengths = [50_000, 4096, 7000, 2049, 4000, 0, 1, *range(1, 70)]
    assert_summaries_match(motifs, make_background(rng, 3), sequence, starts, starts + lengths)


@pytest.mark.parametrize("penalty", [10, 30, 31.4, 33, 370])
@pytest.mark.parametrize("reward", [0, 45])
def test_occupancy_is_accurate_beyond_the_range_of_float32(penalty, reward):
    rng = np.random.default_rng(0)
    weights = rng.uniform(0, 0.1, (21, 4)) + np.array([reward, -penalty, -penalty, -penalty])
    motifs = [Motif.from_weights(weights[:width], str(width)) for width in (4, 8, 21)]
    sequence = "C" * 100 + make_dna(rng, 200) + "A" * 100
    starts = np.arange(0, 400, 50)
    assert_summaries_match(motifs, Background.uniform(), sequence, starts, starts + 50)


@pytest.mark.parametrize("order", [0, 1])
def test_invalid_windows_are_recognized_at_the_extremes_of_the_score_range(order):
    frequencies = np.array([3e-18, 0.5, 0.5, 3e-18])
    background = Background(np.sqrt(np.outer(frequencies, frequencies)) if order else frequencies)
    motifs = [
        Motif.from_counts([[9, 1, 1, 1]] * 250, "pssm"),
        Motif.from_weights([[-31.99, 31.99, 0, 0]] * 250, "weights"),
    ]
    sequence = "A" * 300 + "N" + "A" * 100 + "C" * 300 + "N" + "C" * 260
    starts = np.arange(0, 700, 50)
    assert_summaries_match(motifs, background, sequence, starts, starts + 50)


def test_occupancy_is_independent_of_other_motifs_and_sequences_and_of_the_source(tmp_path):
    rng = np.random.default_rng(0)
    motifs = [make_motif(rng, "pssm", width, str(width)) for width in (9, 40)]
    background = make_background(rng, 2)
    records = {"short": make_dna(rng, 333), "long": make_dna(rng, dense_scan.MAX_CHUNK_SIZE + 5000)}
    path = tmp_path / "records.fa"
    path.write_text("".join(f">{name}\n{text}\n" for name, text in records.items()))
    alone = fastscan.matrix(Scanner(motifs[0], background), [records["long"]], "occupancy")
    together = fastscan.matrix(Scanner(motifs, background), path, "occupancy")
    assert alone.values.item() == together.values[1, 0]


def test_occupancy_is_bit_identical_on_every_cpu():
    """The expected values are a snapshot from AVX2, for products and for exponentials of sums."""
    weights = (np.arange(160).reshape(40, 4) ** 2 % 23 - 11) / 7
    motifs = [Motif.from_weights(weights[:width], str(width)) for width in (11, 40)]
    sequence = "".join("ACGT"[index**3 % 101 % 4] for index in range(300))
    scanner = Scanner(motifs, Background.uniform(), score=np.inf)
    (occupancy,) = fastscan.matrix(scanner, [sequence], "occupancy").values.tolist()
    assert occupancy == [133.28135681152344, 0.5010073193116114]
