"""`evaluate`, against direct calculations on the same scores."""

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

import fastscan
from fastscan import Background, InputError, Motif, Scanner, evaluate_motifs
from fastscan.analysis import site_intervals
from fastscan.analysis.ranking_metrics import compute_standard_errors, measure_ranking
from tests.support import generators
from tests.support.reference_similarity import compute_areas, compute_influences


def make_scanner(widths, threads=1):
    rng = np.random.default_rng(0)
    motifs = [
        generators.make_motif(rng, "tree", width, id=f"m{index}")
        for index, width in enumerate(widths)
    ]
    return Scanner(motifs, generators.make_background(rng, 1), score=1, threads=threads)


def check_metrics(evaluation, positives, negatives):
    """Compare with the reference, given the scores by item and motif."""
    positives, negatives = (np.fmax(scores, -np.inf).T for scores in (positives, negatives))
    baseline_areas = compute_areas(positives[0], negatives[0])
    baseline_influences = compute_influences(positives[0], negatives[0])
    for index, scores in enumerate(zip(positives, negatives, strict=True)):
        areas = compute_areas(*scores)
        influences = compute_influences(*scores)
        expected_columns = {
            "": areas,
            "_stderr": np.linalg.norm(influences, axis=0),
            "_gain": areas - baseline_areas,
            "_gain_stderr": np.linalg.norm(influences - baseline_influences, axis=0),
        }
        for suffix, expected in expected_columns.items():
            actual = [evaluation[area + suffix][index] for area in ("auroc", "auprc")]
            assert actual == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("value", ["best-score", "best-pvalue", "occupancy"])
def test_metrics_match_reference_with_ties_and_missing_windows(value):
    rng = np.random.default_rng(1)
    sequences = [generators.make_dna(rng, length) for length in rng.integers(1, 30, 70)]
    scanner = make_scanner([2, 3, 9, 5, 4, 6, 7, 8, 2, 3], threads=2)
    evaluation = evaluate_motifs(scanner, sequences[:30], sequences[30:], value=value)
    scores = fastscan.matrix(scanner, sequences, value).values * (-1 if "pvalue" in value else 1)
    check_metrics(evaluation, scores[:30], scores[30:])
    pair_wins = mannwhitneyu(*np.split(np.fmax(scores[:, 2], -np.inf), [30])).statistic
    assert evaluation.auroc[2] == pytest.approx(pair_wins / (30 * 40))
    curves = evaluation.compute_curves(2)
    recall = np.append(0, curves.recall)
    area = np.trapezoid(recall, np.append(0, curves.false_positive_rate))
    assert area == pytest.approx(evaluation.auroc[2])
    assert np.diff(recall) @ curves.precision == pytest.approx(evaluation.auprc[2])


def test_standard_errors_match_the_spread_of_replicates():
    rng = np.random.default_rng(2)
    means = np.repeat([1.5, 0], [200, 1000])
    results = [measure_ranking(rng.normal(means), 200) for _ in range(400)]
    spread = np.std([result.areas for result in results], axis=0)
    errors = np.mean([compute_standard_errors(result.influences) for result in results], axis=0)
    assert errors == pytest.approx(spread, rel=0.1)


def test_site_intervals_match_position_scores(monkeypatch):
    monkeypatch.setattr(site_intervals, "_BASES_PER_TASK", 50)
    rng = np.random.default_rng(3)
    records = {"a": generators.make_dna(rng, 200), "b": generators.make_dna(rng, 90) + "N" * 40}
    sites = [("b", 0, 6), ("a", 50, 56), ("a", 53, 59), ("a", 194, 200)]
    scanner = make_scanner([4, 9, 4], threads=2)
    position_scores = dict(fastscan.position_scores(scanner, records))

    def score_interval(name, start):
        best_scores = []
        for motif, scores in zip(scanner.motifs, position_scores[name], strict=True):
            first = start - motif.width // 2
            window_scores = scores[:, max(first, 0) : max(first + 6, 0)]
            best_scores.append(np.fmax.reduce(window_scores, axis=None, initial=np.nan))
        return best_scores

    controls = [
        (name, start)
        for name, record in records.items()
        for start in range(0, len(record) - 5, 6)
        if not any(site[0] == name and site[1] - 12 < start < site[2] + 6 for site in sites)
    ]
    positives = np.array([score_interval(name, start) for name, start, _ in sites])
    negatives = np.array([score_interval(*control) for control in controls])
    negatives = negatives[~np.isnan(negatives).all(axis=1)]
    evaluation = evaluate_motifs(scanner, records, truth=sites)
    assert evaluation.negative_count == len(negatives) < len(controls)
    check_metrics(evaluation, positives, negatives)
    assert evaluation.true_positives.tolist() == np.sum(positives >= 1, axis=0).tolist()
    assert evaluation.false_positives.tolist() == np.sum(negatives >= 1, axis=0).tolist()


def test_command_finds_planted_sites_with_their_model_only(cli, examples, tmp_path):
    fasta, truth, plot = (tmp_path / name for name in ("planted.fa", "truth.bed", "curves.svg"))
    model = examples / "model.json"
    cli("sample", "uniform", "-n", 300, "-l", 200, "--plant", model, "--truth", truth, "-o", fasta)
    unrelated = tmp_path / "unrelated.json"
    Motif.from_counts(np.eye(4)[[0, 3, 3, 0, 0, 3, 0, 0, 3, 0]] * 9, "$x$").write(unrelated)
    options = ("--truth", truth, "-b", "uniform", "--corrected", 0.05, "--plot", plot)
    planted, other = cli("evaluate", model, unrelated, fasta, *options).rows
    assert float(planted["auroc"]) > 0.99
    assert float(other["auroc"]) < 0.5
    assert int(planted["true_positives"]) > 250 > 10 > int(other["true_positives"])
    assert plot.stat().st_size


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either a control"),
        ({"control": ["ACGT"], "truth": [("0", 0, 4)]}, "either a control"),
        ({"control": ["ACGT"], "value": "count"}, "value is 'count'"),
        ({"truth": []}, "no sites|no regions"),
        ({"truth": [("chr1", 0, 4)]}, "0 records named 'chr1'"),
        ({"truth": [("0", 6, 10)]}, "within the 8 bases"),
        ({"truth": [("0", 2, 6)]}, "0 negatives"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    scanner = Scanner(Motif.from_counts(np.eye(4)), Background.uniform(), score=1)
    with pytest.raises(InputError, match=message):
        evaluate_motifs(scanner, ["ACGTACGT"], **arguments)
