"""The commands `learn` and `dependencies`."""

import pytest

import fastscan
from fastscan import Background
from fastscan.learning.fitting import FAMILIES
from fastscan.models.kmers import decode_kmers
from tests.support.learning_samples import (
    TREE,
    WORKED_EXAMPLES,
    make_consensus_motif,
    make_planted_peaks,
    make_sites_from_table,
)


def test_learn_suggests_unaligned_for_peaks(cli, examples):
    assert "--unaligned" in cli("learn", examples / "peaks.fa", "--kind", "pssm").err
    assert "--unaligned" not in cli("learn", examples / "sites.txt", "--kind", "pssm").err


@pytest.mark.parametrize("kind", FAMILIES)
def test_learned_model_file_can_be_scanned(cli, examples, tmp_path, kind):
    path = tmp_path / "model.json"
    assert cli("learn", examples / "sites.txt", "--kind", kind, "-o", path).status == 0
    [model] = fastscan.read_motifs(path)
    assert (model.id, model.kind) == ("sites", kind)
    hits = fastscan.Scanner([model], Background.uniform()).scan([f"AAAAA{model.consensus}AAAAA"])
    assert 5 in hits.start


def test_learn_reports_every_family(cli, examples, tmp_path):
    plot_path = tmp_path / "model.svg"
    outputs = ["-o", tmp_path / "model.json", "--report", "-", "--plot", plot_path]
    result = cli("learn", examples / "sites.txt", "--id", "M1", "--name", "CTCF", *outputs)
    assert {row["kind"] for row in result.rows} == set(FAMILIES)
    [chosen_row] = [row for row in result.rows if row["chosen"] == "True"]
    gain = float(chosen_row["gain"])
    assert chosen_row["kind"] == "tree"
    assert gain > 5 * float(chosen_row["stderr"]) > 0
    assert f"+{gain:.3f} +/- " in result.err
    assert "M1 CTCF (tree)" in plot_path.read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--order", 2], 2, "--markov-order"),
        (["--start", "x"], 2, "--unaligned"),
        (["--unaligned", "--folds", 3], 2, "aligned sites"),
        (["--motif-count", 2], 2, "--unaligned"),
        (["--unaligned", "--start", "x", "--control", "y"], 2, "--control is for discovery"),
        (["--group", "1-3"], 2, "comma"),
        (["--group", "1,99"], 1, "0 to 14"),
        (["--plot", "x.bmp"], 1, ".png"),
    ],
)
def test_learn_rejects_invalid_options_without_output(
    cli, examples, tmp_path, arguments, status, message
):
    result = cli("learn", examples / "sites.txt", "-o", tmp_path / "model.json", *arguments)
    assert result.status == status
    assert message in result.err
    assert not list(tmp_path.iterdir())


def test_learn_refines_a_start_on_regions(cli, examples, tmp_path):
    inputs = [examples / "genome.fa", "--regions", examples / "regions.bed", "--unaligned"]
    inputs += ["--start", examples / "motifs.jaspar"]
    assert "with --motif" in cli("learn", *inputs).err
    path = tmp_path / "model.json"
    options = ["--motif", "CTCF", "--kind", "pssm", "--always-refine", "--flank", 4]
    result = cli("learn", *inputs, *options, "-o", path)
    [model] = fastscan.read_motifs(path)
    assert (model.id, model.name, model.width) == ("MA0139.2_refined", "CTCF", 23)
    assert "held-out AUROC" in result.err
    assert "fitted an order-3 background" in result.err


def write_fasta(path, sequences):
    path.write_text("".join(f">{index}\n{sequence}\n" for index, sequence in enumerate(sequences)))
    return path


def test_learn_discovers_and_names_motifs(cli, examples, tmp_path):
    path = tmp_path / "models.json"
    options = ["--motif-count", 2, "--known", examples / "motifs.jaspar", "--kind", "pssm"]
    options += ["--control", examples / "promoters.fa.gz", "--report", "-", "-o", path]
    result = cli("learn", "--unaligned", examples / "peaks.fa", *options)
    assert [(motif.id, motif.name) for motif in fastscan.read_motifs(path)] == [("peaks_1", "CTCF")]
    assert [row["motif"] for row in result.rows] == ["peaks_1"]
    assert "best match is MA0139.2" in result.err


def test_learn_empties_the_output_if_nothing_is_enriched(cli, tmp_path):
    peaks = make_planted_peaks(make_consensus_motif("GATTACA"), 100, site_fraction=0)
    path = tmp_path / "models.json"
    path.write_text("an earlier result")
    peaks_path = write_fasta(tmp_path / "peaks.fa", peaks)
    result = cli("learn", "--unaligned", peaks_path, "-o", path, "--report", "-")
    assert result.status == 0
    assert "no motif is enriched" in result.err
    assert result.rows == []
    assert path.read_text() == ""


def test_dependencies_describes_a_model_file(cli, tmp_path):
    path = tmp_path / "model.json"
    TREE.write(path)
    plot_path = tmp_path / "pairs.svg"
    outputs = ["--combinations", "-", "-o", tmp_path / "pairs.tsv", "--plot", plot_path]
    rows = cli("dependencies", path, *outputs).rows
    over_represented = [row for row in rows if row["representation"] == "over"]
    assert len(over_represented) == 16
    assert all(row["base_i"] == row["base_j"] for row in over_represented)
    assert "over-represented" in plot_path.read_text()
    assert "is a model" in cli("dependencies", path, "--alpha", 0.1).err


def test_dependencies_reads_a_dinucleotide_matrix(cli, tmp_path):
    path = tmp_path / "model.dpwm"
    path.write_text(">model\n" + "3 -1 -1 -1 -1 3 -1 -1 -1 -1 3 -1 -1 -1 -1 3\n" * 5)
    rows = cli("dependencies", path).rows
    dependent_pairs = [(int(row["i"]), int(row["j"])) for row in rows if row["dependent"] == "True"]
    assert dependent_pairs == [(position, position + 1) for position in range(5)]


def test_dependencies_draws_sites_from_peaks(cli, examples):
    start = ["--start", examples / "motifs.jaspar", "--motif", "CTCF"]
    result = cli("dependencies", "--unaligned", examples / "peaks.fa", *start)
    assert any(row["dependent"] == "True" for row in result.rows)
    assert "needs --unaligned" in cli("dependencies", examples / "sites.txt", *start).err


@pytest.mark.parametrize("output_format", ["tsv", "csv", "fimo"])
def test_only_a_pssm_is_fitted_to_the_hits_of_a_scan(cli, examples, tmp_path, output_format):
    motifs = fastscan.read_motifs(examples / "model.json")
    hits = fastscan.Scanner(motifs, Background.uniform()).scan(examples / "peaks.fa")
    path = tmp_path / "hits.txt"
    hits.write(path, output_format)
    for command in ("dependencies", "learn"):
        result = cli(command, path)
        assert result.status == 1
        assert "hits of a scan" in result.err
        assert "`dependencies --unaligned`" in result.err
    assert cli("learn", path, "--kind", "pssm").status == 0
    with pytest.raises(fastscan.InputError, match="hits of a scan"):
        fastscan.dependencies(hits.to_pandas())


def test_dependencies_writes_table_and_plot(cli, examples, tmp_path):
    plot_path = tmp_path / "pairs.svg"
    rows = cli("dependencies", examples / "sites.txt", "--plot", plot_path).rows
    expected_columns = "i j mutual_information log2_bayes_factor chi2 g pvalue dependent"
    assert list(rows[0])[:8] == expected_columns.split()
    assert len(rows) == 105
    dependent_pairs = [(row["i"], row["j"]) for row in rows if row["dependent"] == "True"]
    assert dependent_pairs == [("0", "1"), ("5", "8"), ("11", "14")]
    assert "3 of 105 pairs dependent" in plot_path.read_text()


@pytest.mark.parametrize(
    ("arguments", "is_dependent"),
    [
        (["--alpha", 0.004], False),
        (["--alpha", 0.005], True),
        (["--test", "chi2", "--alpha", 0.0042], False),
        (["--test", "chi2", "--alpha", 0.005], True),
        (["--test", "g", "--alpha", 0.01], False),
        (["--test", "bayes"], True),
        (["--test", "bayes", "--bayes-factor", 0.03], False),
        (["--test", "bayes", "--prior", 100], False),
    ],
)
def test_selected_test_determines_the_dependent_column(cli, tmp_path, arguments, is_dependent):
    path = tmp_path / "sites.txt"
    path.write_text("\n".join(decode_kmers(make_sites_from_table(WORKED_EXAMPLES[0].table))))
    [row] = cli("dependencies", path, *arguments).rows
    assert row["dependent"] == str(is_dependent)


def test_dependencies_writes_only_a_header_for_width_one(cli, tmp_path):
    path = tmp_path / "sites.txt"
    path.write_text("A\nC\n")
    result = cli("dependencies", path, "--plot", tmp_path / "pairs.png")
    assert result.status == 0
    assert result.out.count("\n") == 1
