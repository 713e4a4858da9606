"""A run that could not have had a result says why."""

import pytest

MOTIF = """>M X
A [1 97 1 1 97 1 97 1]
C [1 1 1 1 1 97 1 1]
G [97 1 1 1 1 1 1 97]
T [1 1 97 97 1 1 1 1]
"""
COMMANDS = [
    "scan",
    "scan --best",
    "scan --qvalue 0.1",
    "matrix",
    "matrix --value occupancy",
    "track",
]


@pytest.fixture
def run_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "motif.jaspar").write_text(MOTIF)
    (tmp_path / "regions.bed").write_text("a\t10\t20\n")

    def run_on_bases(command, bases, options):
        (tmp_path / "input.fa").write_text(f">a\n{bases}\n")
        return cli(*f"{command} motif.jaspar input.fa -b uniform {options}".split())

    return run_on_bases


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("bases", "options", "cause"),
    [
        ("ccccccccccgattacagcccccccccc", "--mask-lowercase", "no base is left"),
        ("NNNNGATTNNNN", "", "no record has 8 consecutive unmasked bases"),
        ("GATTACA", "", "no record has 8 consecutive unmasked bases"),
        ("CCCCCCCCCCGATTNCAGCC", "--regions regions.bed", "no region has 8 consecutive"),
    ],
)
def test_input_without_a_window_is_explained(run_command, command, bases, options, cause):
    result = run_command(command, bases, options)
    assert result.status == 0
    assert result.err.count(cause) == 1


@pytest.mark.parametrize("command", COMMANDS)
def test_one_window_without_a_hit_needs_no_explanation(run_command, command):
    assert run_command(command, "nnnCCCCCCCCnnn", "--mask-lowercase").err == ""
