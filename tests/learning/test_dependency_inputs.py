"""`dependencies` reads the same model files in Python as on the command line."""

import pytest

import fastscan


def test_function_reads_a_model_file(examples):
    assert fastscan.dependencies(examples / "model.json").pairs == [(0, 1), (5, 8), (11, 14)]


def test_function_rejects_a_file_of_several_models(examples, tmp_path):
    path = tmp_path / "models.json"
    fastscan.write_motifs(fastscan.read_motifs(examples / "motifs.jaspar"), path)
    with pytest.raises(fastscan.InputError, match="20 motifs, expected 1"):
        fastscan.dependencies(path)


def test_motif_option_selects_from_a_file_of_matrices(cli, examples):
    result = cli("dependencies", examples / "motifs.jaspar", "--motif", "CTCF")
    assert [row["dependent"] for row in result.rows] == ["False"] * 105
