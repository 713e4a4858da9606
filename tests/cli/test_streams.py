"""The guarantees of every command about its files, standard streams and exit status."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")

# Each command line ends with an input file, and maps to its output options other than -o.
OUTPUT_OPTIONS_BY_COMMAND = {
    "scan motifs.jaspar peaks.fa": [],
    "matrix motifs.jaspar peaks.fa": [],
    "enrich motifs.jaspar peaks.fa": ["--plot"],
    "variants motifs.jaspar genome.fa variants.vcf": [],
    "background peaks.fa": [],
    "show model.json": ["--plot"],
    "pvalues model.json": ["--plot"],
    "calibrate motifs.jaspar peaks.fa": ["--plot"],
    "sample uniform -n 2 --plant model.json": ["--truth"],
    "dependencies --permutations 9000 sites.txt": ["--plot"],
    "learn --kind pssm sites.txt": ["--plot", "--report"],
}


@pytest.fixture(autouse=True)
def working_directory(examples, tmp_path, monkeypatch):
    """Run the test in a copy of the examples."""
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def closed_pipe():
    """The write end of a pipe whose read end is closed."""
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    yield write_descriptor
    os.close(write_descriptor)


def read_all_files():
    """Return the content of each file in the working directory, except for FASTA indexes."""
    paths = (path for path in Path().iterdir() if path.is_file() and path.suffix != ".fai")
    return {path: path.read_bytes() for path in paths}


def run_subprocess(command_line, **streams):
    """Run `fastscan` through a shell, so that `command_line` may contain redirections."""
    script = f'exec "$0" -m fastscan {command_line}'
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | streams
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(["sh", "-c", script, sys.executable], env=environment, **streams)


@pytest.mark.parametrize("command", OUTPUT_OPTIONS_BY_COMMAND)
def test_failure_of_the_last_output_changes_no_file(cli, command):
    Path("plot.svg").write_text("old")
    files_before = read_all_files()
    arguments = command.split()
    for option in OUTPUT_OPTIONS_BY_COMMAND[command]:
        arguments += [option, "plot.svg" if option == "--plot" else "other.txt"]
    result = cli(*arguments, "-o", "/dev/full")
    assert result.status == 1
    assert result.err.endswith("fastscan: error: /dev/full: No space left on device\n")
    assert read_all_files() == files_before


@pytest.mark.parametrize("command", OUTPUT_OPTIONS_BY_COMMAND)
def test_invalid_output_is_rejected_before_any_input_is_read(cli, command):
    arguments = command.split()
    Path(arguments[-1]).write_bytes(b"\0")  # Reading this input would give a different error.
    for suffix in ("svg", "txt"):
        Path(f"link.{suffix}").symlink_to(arguments[-1])
        Path(f"directory.{suffix}").mkdir()
    files_before = read_all_files()
    for option in ("-o", *OUTPUT_OPTIONS_BY_COMMAND[command]):
        suffix = "svg" if option == "--plot" else "txt"
        cases = [
            (f"link.{suffix}", 2, "also an input"),
            ("", 2, "name is empty"),
            (f"directory.{suffix}", 1, f"directory.{suffix}: is a directory"),
            (f"absent/new.{suffix}", 1, f"absent/new.{suffix}: No such file"),
            (f"genome.fa/new.{suffix}", 1, f"genome.fa/new.{suffix}: Not a directory"),
        ]
        for output, status, message in cases:
            result = cli(*arguments, option, output)
            assert result.status == status
            assert message in result.err
    assert read_all_files() == files_before


@pytest.mark.parametrize(
    "command",
    [
        "show model.json -o",
        "pvalues model.json -o",
        "calibrate model.json peaks.fa -o",
        "dependencies --test g --permutations 100 sites.txt -o",
        "learn --kind pssm sites.txt --report",
    ],
)
def test_suffix_selects_the_format_of_every_table(cli, command):
    assert cli(*command.split(), "table.tsv").status == 0
    assert cli(*command.split(), "table.parquet").status == 0
    expected = pd.read_csv("table.tsv", sep="\t", keep_default_na=False, na_values="nan")
    actual = pd.read_parquet("table.parquet")
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False, rtol=1e-3)
    result = cli(*command.split(), "table.bed")
    assert result.status == 2
    assert "expected one of tsv, csv, parquet" in result.err


def test_two_outputs_may_name_the_same_device_but_not_the_same_file(cli):
    command = ("learn", "--kind", "pssm", "sites.txt")
    result = cli(*command, "-o", "x.txt", "--report", "./x.txt")
    assert result.status == 2
    assert "both named ./x.txt" in result.err
    assert cli(*command, "-o", os.devnull, "--report", os.devnull).status == 0


def test_index_path_counts_as_an_input_before_the_index_exists(cli):
    result = cli("background", "genome.fa", "-o", "genome.fa.gzi")
    assert result.status == 2
    assert "also an input" in result.err


def test_only_one_input_can_be_stdin(cli):
    result = cli("scan", "-", "-")
    assert result.status == 2
    assert "only one input" in result.err


@pytest.mark.parametrize("redirection", ["", "2>&-", "2>/dev/full"])
def test_command_succeeds_when_stderr_is_unwritable(cli, closed_pipe, redirection):
    command_line = f"scan model.json peaks.fa -o hits.tsv {redirection}"
    assert run_subprocess(command_line, stderr=closed_pipe).returncode == 0
    assert Path("hits.tsv").read_text() == cli("scan", "model.json", "peaks.fa").out


@pytest.mark.parametrize("command_line", ["background - <&-", "background peaks.fa >&-"])
def test_closed_stdin_or_stdout_gives_a_one_line_error(command_line):
    process = run_subprocess(command_line)
    assert process.returncode == 1
    assert process.stderr.count(b"\n") == 1
    assert process.stderr.startswith(b"fastscan: error: standard ")


def test_broken_pipe_keeps_completed_outputs(closed_pipe):
    process = run_subprocess("show model.json -b uniform --plot logo.svg", stdout=closed_pipe)
    assert (process.returncode, process.stderr) == (0, b"")
    assert Path("logo.svg").exists()


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ("--truth truth.bed", "truth.bed"),
        ("--truth truth.bed -n 1", "truth.bed"),  # Smaller than any output buffer.
        ("--truth truth.bed -n 10000", "truth.bed"),  # Larger than the output buffer.
        ("--truth - -o dna.fa", "dna.fa"),
    ],
)
def test_broken_pipe_reports_unwritten_outputs(closed_pipe, options, path):
    process = run_subprocess(f"sample uniform --plant model.json {options}", stdout=closed_pipe)
    assert process.returncode == 1
    assert f"{path} was not written".encode() in process.stderr
    assert not Path(path).exists()


@pytest.mark.parametrize("path", ["plot.pdf", "plot.png"])
def test_full_disk_error_names_the_plot(cli, path):
    Path(path).symlink_to("/dev/full")
    result = cli("show", "model.json", "-b", "uniform", "--plot", path)
    assert result == (1, "", f"fastscan: error: {path}: No space left on device\n")


def test_full_disk_error_names_the_temporary_directory(cli, monkeypatch):
    def open_full_device():
        return Path("/dev/full").open("r+b", buffering=0)

    monkeypatch.setattr("tempfile.TemporaryFile", open_full_device)
    result = cli("matrix", "model.json", "peaks.fa", "-b", "uniform", "-o", "counts.mtx")
    assert result.status == 1
    assert "temporary directory (TMPDIR" in result.err
