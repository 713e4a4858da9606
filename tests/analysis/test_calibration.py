"""Observed against expected hit counts."""

import numpy as np
import pytest

import fastscan
from fastscan import Background, FastscanWarning
from fastscan.models.kmers import decode_kmers
from tests.support.reference_models import FAMILIES, make_random_model
from tests.support.reference_pvalues import make_test_background
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM, make_consensus_motif

# Matplotlib would parse this name as invalid math text.
MOTIF = make_consensus_motif("GATTACAG", "M1", r"a$\b$")


@IGNORE_CONSENSUS_WARNING
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("width", "method"), [(10, "auto"), (18, "auto"), (18, "importance")])
def test_hit_rate_in_sampled_dna_equals_the_pvalue(family, width, method):
    motif = make_random_model(family, width, seed=1)[0]
    background = make_test_background(3)
    sequences = decode_kmers(background.sample(4, 2_000_000, seed=width))
    result = fastscan.calibrate([motif], background, sequences, 2e-4, method=method)
    assert result.windows[0] == 2 * 4 * (2_000_000 - width + 1)
    assert 1.9e-4 < result.pvalue[0] <= 2e-4
    # A count of 3,200 hits has a relative standard error of 1.8%, as a sampled p-value has.
    assert result.ratio[0] == pytest.approx(1, abs=0.08)


def test_mismatched_background_is_reported():
    sequences = decode_kmers(Background([1, 4, 4, 1]).sample(1, 1_000_000))
    result = fastscan.calibrate([MOTIF], UNIFORM, sequences, 1e-3)
    assert result.ratio[0] < 0.4
    assert result.summary().startswith("0 of the 1 motifs")


def test_expected_hits_use_the_attained_pvalue_and_the_scored_windows():
    sequences = ["CCGATTACAGCC", "ACGTACGTNACGTACG", "gattacag"]
    result = fastscan.calibrate([MOTIF], UNIFORM, sequences, pvalue=None)
    assert (result.windows[0], result.observed[0]) == (14, 2)
    assert result.expected[0] == pytest.approx(14 * 4**-8)
    result = fastscan.calibrate([MOTIF], UNIFORM, sequences, strand="forward", mask_lowercase=True)
    assert (result.windows[0], result.observed[0]) == (6, 1)
    with pytest.warns(FastscanWarning):
        result = fastscan.calibrate([MOTIF], UNIFORM, sequences, 1e-6)
    assert result.expected[0] == result.observed[0] == 0
    assert np.isnan(result.ratio[0])


def test_command_counts_the_hits_of_scan(cli, examples, tmp_path):
    inputs = examples / "motifs.jaspar", examples / "genome.fa"
    options = "--regions", examples / "regions.bed", "-p", 1e-3, "--order", 1
    result = cli("calibrate", *inputs, *options, "--plot", tmp_path / "plot.png")
    hit_motifs = [row["motif"] for row in cli("scan", *inputs, *options).rows]
    assert len(result.rows) == 20
    assert "within twofold" in result.err
    assert all(int(row["observed"]) == hit_motifs.count(row["motif"]) for row in result.rows)
    assert int(result.rows[0]["windows"]) == 40 * 2 * (500 - 15 + 1)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("length", "summary"), [(4, "no motif expects"), (50_000, "1 of the 1")])
def test_plot_accepts_any_motif_name_and_input_length(cli, tmp_path, length, summary):
    motif_path = tmp_path / "motif.json"
    fasta_path = tmp_path / "sample.fa"
    MOTIF.write(motif_path)
    cli("sample", "uniform", "-n", 1, "-l", length, "-o", fasta_path)
    options = "-b", "uniform", "-p", 1e-3, "--plot", tmp_path / "plot.pdf"
    result = cli("calibrate", motif_path, fasta_path, *options)
    assert result.status == 0
    assert summary in result.err
    warnings = [line for line in result.err.splitlines() if "warning" in line]
    assert len(warnings) == (1 if length < MOTIF.width else 0)
    assert all("no site can be found" in warning for warning in warnings)


@pytest.mark.parametrize("option", ["-o", "--plot"])
def test_missing_output_directory_fails_before_any_work(cli, examples, tmp_path, option):
    paths = {"-o": tmp_path / "table.tsv", "--plot": tmp_path / "plot.png"}
    paths[option] = tmp_path / "missing" / paths[option].name
    inputs = examples / "model.json", examples / "genome.fa"
    result = cli("calibrate", *inputs, "-o", paths["-o"], "--plot", paths["--plot"])
    assert result.status == 1
    assert result.err == f"fastscan: error: {paths[option]}: No such file or directory\n"
    assert not list(tmp_path.iterdir())
