"""`fastscan pvalues`."""

import math

import numpy as np
import pytest

import fastscan
from fastscan import Background
from fastscan.significance import METHODS
from tests.support.reference_models import make_random_model
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING


def test_scores_and_pvalues_convert_both_ways(cli, motif_file):
    command = ("pvalues", motif_file, "--motif", "long")
    result = cli(*command, "--score", 15, "--score", -500, "-p", 1e-3)
    assert "uniform" in result.err
    best, worst, threshold = result.rows
    assert float(best["pvalue"]) == pytest.approx(4**-8, rel=1e-4)
    assert (best["method"], best["stderr"], best["bound"]) == ("exact", "0", "no")
    assert float(worst["pvalue"]) == 1
    assert float(threshold["pvalue"]) == pytest.approx(25 * 4**-8, rel=1e-4)
    (round_trip,) = cli(*command, "--score", threshold["score"]).rows
    assert round_trip["pvalue"] == threshold["pvalue"]


def test_warning_names_motifs_that_cannot_attain_the_pvalue(cli, motif_file):
    result = cli("pvalues", motif_file, "-b", "uniform")
    assert [float(row["score"]) == math.inf for row in result.rows] == [False, True]
    assert "short" in result.err
    assert "long" not in result.err


def test_sampled_pvalues_match_the_library(cli, tmp_path):
    motif = make_random_model("tree-mixture", 15, seed=0)[0]
    path = tmp_path / "model.json"
    motif.write(path)
    options = ("--method", "naive", "--samples", 5000, "--seed", 7)
    typical, extreme = cli("pvalues", path, "--score", 0, "--score", 60, *options).rows
    distribution = fastscan.score_distribution(motif, Background.uniform(), "naive", 5000, 7)
    assert float(typical["pvalue"]) == pytest.approx(distribution.pvalue(0), rel=1e-4)
    assert float(typical["stderr"]) == pytest.approx(distribution.stderr(0), rel=1e-4)
    assert (typical["bound"], extreme["bound"]) == ("no", "yes")
    failure = cli("pvalues", path, "-p", 1e-5, *options)
    assert failure.status == 1
    assert "resolves p-values down to" in failure.err


def test_plot_shows_every_estimator(cli, motif_file, tmp_path):
    result = cli("pvalues", motif_file, "--samples", 2000, "--plot", tmp_path / "tails.svg")
    assert result.status == 0
    svg = (tmp_path / "tails.svg").read_text()
    assert all(method in svg for method in ("naive", "gaussian", "compound", "importance"))


def test_invalid_outputs_are_rejected(cli, motif_file, tmp_path):
    assert cli("pvalues", motif_file, "--plot", tmp_path / "tails.xyz").status == 1
    assert cli("pvalues", motif_file, "-o", motif_file).status == 2


@IGNORE_CONSENSUS_WARNING
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("score_options", [(), ("--score-background", "uniform")])
def test_thresholds_agree_with_scan(cli, tmp_path, method, score_options):
    model = tmp_path / "model.json"
    fasta = tmp_path / "dna.fa"
    background = tmp_path / "background.bg"
    make_random_model("tree-mixture", 9, seed=0)[0].write(model)
    Background(np.arange(1, 17)).write(background)
    cli("sample", background, "-n", 1, "-l", 100_000, "-o", fasta)
    options = ("-b", background, "--method", method, "--samples", 20_000, "--seed", 3)
    options += score_options

    (row,) = cli("pvalues", model, "-p", 2e-3, *options).rows
    hits = cli("scan", model, fasta, "-p", 2e-3, *options).rows
    assert len(hits) > 10
    assert hits == cli("scan", model, fasta, "--score", row["score"], *options).rows
    assert max(float(hit["pvalue"]) for hit in hits) <= float(row["pvalue"]) * 1.001

    # `naive` cannot resolve this p-value. `compound` can only where it samples the best k-mer
    # precisely, as it does with the uniform score background.
    conversion = cli("pvalues", model, "-p", 1e-9, *options)
    scan = cli("scan", model, fasta, "-p", 1e-9, *options)
    if method == "naive" or (method == "compound" and not score_options):
        assert conversion.status == scan.status == 1
        assert "resolves p-values down to" in conversion.err
        assert scan.err == conversion.err
    else:
        assert conversion.status == scan.status == 0
        (extreme_row,) = conversion.rows
        assert float(extreme_row["score"]) > float(row["score"])
        expected = [hit for hit in hits if float(hit["score"]) >= float(extreme_row["score"])]
        assert scan.rows == expected
