"""The scan command under signals, full disks, broken pipes and other process-level conditions."""

import itertools
import os
import pty
import resource
import select
import signal
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import fastscan
from fastscan import Background, InputError, Motif, Scanner
from fastscan.results import text_lines
from tests.conftest import ROOT
from tests.support.commands import FASTSCAN_COMMAND, start_command
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING
from tests.support.waiting import TIMEOUT_SECONDS, wait_until

pytestmark = IGNORE_CONSENSUS_WARNING


@pytest.fixture
def scan_arguments(examples):
    return ["scan", examples / "motifs.jaspar", examples / "genome.fa", "-b", "uniform"]


@pytest.fixture
def existing_output(tmp_path):
    """The only file in its directory. The test must not change it."""
    (tmp_path / "outputs").mkdir()
    path = tmp_path / "outputs" / "hits.tsv"
    path.write_text("old")
    yield path
    assert path.read_text() == "old"


def is_only_file(path):
    return list(path.parent.iterdir()) == [path]


def start_stdin_scan(examples, *arguments, **popen_options):
    """Start a scan of a pipe that stays open, so that it runs until the test stops it."""
    options = ("-b", "uniform", "-p", 0.01, "--threads", 2, *arguments)
    process = start_command(
        "scan", examples / "motifs.jaspar", "-", *options, stdin=subprocess.PIPE, **popen_options
    )
    process.stdin.write(10 * (examples / "genome.fa").read_bytes().replace(b">", b">%d"))
    process.stdin.flush()
    return process


@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_signal_stops_the_scan_and_keeps_the_existing_output(
    examples, existing_output, signal_name
):
    signal_number = getattr(signal, signal_name)
    directory = existing_output.parent
    with start_stdin_scan(examples, "-o", existing_output) as process:
        wait_until(lambda: any(get_file_size(path) > 1000 for path in directory.iterdir()))
        process.send_signal(signal_number)
        status = process.wait(TIMEOUT_SECONDS)
        assert b"Traceback" not in process.stderr.read()
    if signal_name == "SIGKILL":
        assert status == -signal_number
    else:
        assert status == 128 + signal_number
        assert is_only_file(existing_output)


def get_file_size(path):
    """Return the size of `path`, or 0 if it was a temporary file that has just been deleted."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


UNRESPONSIVE_COMMAND_SCRIPT = """
import signal, time
from fastscan.cli import process
from fastscan.io.output import open_output

def run(arguments):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with open_output(arguments[0]):
        while True:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:  # A callback from the compiler discards it in the same way.
                time.sleep(1000)

process.run = run
process.main()
"""


def test_sigint_ends_a_command_that_cannot_unwind(existing_output):
    command = [sys.executable, "-c", UNRESPONSIVE_COMMAND_SCRIPT, existing_output]
    assert subprocess.run(command, cwd=ROOT, timeout=TIMEOUT_SECONDS).returncode == 130
    assert is_only_file(existing_output)


@pytest.mark.parametrize("name", ["hits.tsv", "new.bed.gz", "new.parquet"])
def test_file_size_limit_is_reported_and_leaves_no_file(scan_arguments, existing_output, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    output = existing_output.with_name(name)
    process = start_command(
        *scan_arguments, "-p", 0.01, "-o", output, preexec_fn=limit_file_size, text=True
    )
    _, stderr = process.communicate()
    assert stderr == f"fastscan: error: {output}: File too large\n"
    assert process.returncode == 1
    assert is_only_file(existing_output)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("options", [["-p", 0.01], ["--score", 1000], ["--format", "parquet"]])
def test_full_disk_on_stdout_is_reported(scan_arguments, options):
    with Path("/dev/full").open("wb") as full_device:
        process = start_command(*scan_arguments, *options, stdout=full_device, text=True)
        _, stderr = process.communicate()
    assert stderr.splitlines()[-1] == "fastscan: error: standard output: No space left on device"
    assert process.returncode == 1


def test_worker_failure_leaves_no_file_or_thread(cli, scan_arguments, existing_output, monkeypatch):
    call_indices = itertools.count()
    format_lines = text_lines.format_lines

    def fail_on_fourth_call(*arguments):
        assert threading.current_thread() is not threading.main_thread()
        if next(call_indices) == 3:
            raise MemoryError
        return format_lines(*arguments)

    monkeypatch.setattr(text_lines, "format_lines", fail_on_fourth_call)
    threads_before = threading.enumerate()
    result = cli(*scan_arguments, "-p", 0.1, "--threads", 2, "-o", existing_output)
    assert (result.status, result.err) == (1, "fastscan: error: out of memory\n")
    assert is_only_file(existing_output)
    assert threading.enumerate() == threads_before


def test_output_that_names_an_input_is_rejected(cli, examples, tmp_path):
    names = ("motifs.jaspar", "genome.fa", "regions.bed")
    # A suffix that names another format would be rejected before the inputs are compared.
    motifs, genome, regions = ((examples / name).copy(tmp_path / f"{name}.txt") for name in names)
    background = tmp_path / "uniform.txt"
    Background.uniform().write(background)
    (tmp_path / "symlink").symlink_to(genome)
    (tmp_path / "hardlink").hardlink_to(genome)
    files_before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for output in files_before:
        result = cli("scan", motifs, genome, "--regions", regions, "-b", background, "-o", output)
        assert result.status == 2
        assert "also an input" in result.err
    with genome.open() as stdin:
        _, stderr = start_command("scan", motifs, "-", "-o", genome, stdin=stdin).communicate()
        assert b"also an input" in stderr
    scanner = Scanner(fastscan.read_motifs(motifs), Background.uniform(), 1e-3)
    for output in (genome, regions, tmp_path / "symlink"):
        with pytest.raises(InputError, match="also an input"):
            fastscan.write_hits(scanner, genome, output, regions=regions)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == files_before


def test_unwritable_output_is_rejected_before_the_scan(cli, examples, tmp_path):
    for output in (tmp_path / "absent" / "hits.tsv", tmp_path, f"{tmp_path}/new/"):
        result = cli("scan", examples / "motifs.jaspar", "absent.fa", "-o", output)
        assert result.status == 1
        assert result.err.startswith(f"fastscan: error: {output}: ")
    assert not list(tmp_path.iterdir())


def test_output_preserves_symlinks_modes_and_append_redirection(cli, scan_arguments, tmp_path):
    target = tmp_path / "target.tsv"
    link = tmp_path / "link.tsv"
    target.touch(0o600)
    link.symlink_to(target)
    assert cli(*scan_arguments, "-o", link).status == 0
    content = target.read_text()
    assert content
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    with target.open("a") as stdout:
        start_command(*scan_arguments, "-o", "/dev/stdout", stdout=stdout).communicate()
    assert target.read_text() == 2 * content


@pytest.mark.parametrize(("format", "first_bytes"), [("tsv", b"sequ"), ("parquet", b"PAR1")])
def test_broken_pipe_ends_the_scan_silently(scan_arguments, format, first_bytes):
    options = ("-p", 0.1, "--format", format)
    with start_command(*scan_arguments, *options, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(4) == first_bytes
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait(TIMEOUT_SECONDS) == 0


# Runs its arguments, and prints their exit status, output line count and peak memory in MiB.
MEASUREMENT_SCRIPT = """
import resource, subprocess, sys
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as process:
    blocks = iter(lambda: process.stdout.read(1 << 20), b"")
    line_count = sum(block.count(b"\\n") for block in blocks)
peak_memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(process.returncode, line_count, peak_memory >> (20 if sys.platform == "darwin" else 10))
"""


@pytest.mark.parametrize(
    ("repeat_unit", "pvalue", "strand_count"), [("ACGGT", 1, 2), ("AAAAA", 1e-4, 1)]
)
def test_memory_is_bounded_when_every_window_is_a_hit(tmp_path, repeat_unit, pvalue, strand_count):
    motif_count = 4
    width = 8
    counts = np.tile([97, 1, 1, 1], (width, 1))
    motifs = [Motif.from_counts(counts, f"M{index}") for index in range(motif_count)]
    motif_file = tmp_path / "motifs.json"
    fasta = tmp_path / "dna.fa"
    fastscan.write_motifs(motifs, motif_file)
    options = ("-b", "uniform", "-p", str(pvalue), "--threads", "2")
    command = [*FASTSCAN_COMMAND, "scan", motif_file, fasta, *options]
    peak_memory_by_length = {}
    for length in (20, 500_000, 2_000_000):  # The first run compiles the kernels.
        fasta.write_text(f">s\n{repeat_unit * (length // len(repeat_unit))}\n")
        report = subprocess.check_output(
            [sys.executable, "-c", MEASUREMENT_SCRIPT, *command], cwd=ROOT
        )
        status, line_count, peak_memory_by_length[length] = map(int, report.split())
        assert status == 0
        assert line_count == 1 + motif_count * strand_count * (length - width + 1)
    assert peak_memory_by_length[2_000_000] < min(peak_memory_by_length[500_000] + 60, 400)


@pytest.fixture
def pseudoterminal():
    """The descriptors of a pseudoterminal: the controlling side, and the side for the process."""
    controller, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    yield controller, terminal
    os.close(controller)
    os.close(terminal)


def test_progress_bar_is_shown_on_a_terminal(examples, pseudoterminal):
    controller, terminal = pseudoterminal
    _header, _, sequence_lines = (examples / "genome.fa").read_bytes().partition(b"\n")
    terminal_output = b""
    with start_stdin_scan(examples, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while b"b/s" not in terminal_output and time.monotonic() < deadline:
            process.stdin.write(sequence_lines)
            readable, _, _ = select.select([controller], [], [], 0.05)
            if readable:
                terminal_output += os.read(controller, 4096)
    assert b"b/s" in terminal_output
    assert process.returncode == 0


def test_parquet_is_not_written_to_a_terminal(scan_arguments, pseudoterminal):
    _, terminal = pseudoterminal
    _, stderr = start_command(*scan_arguments, "--format", "parquet", stdout=terminal).communicate()
    assert b"cannot be written to a terminal" in stderr
