"""Run the `fastscan` program in a subprocess, and make the motifs that the command tests share."""

import signal
import subprocess
import sys

import numpy as np

from fastscan import Motif
from tests.conftest import ROOT

FASTSCAN_COMMAND = [sys.executable, "-m", "fastscan"]
CONSENSUS = "GATTACAG"


def restore_sigint():
    """Undo the ignoring of SIGINT that a test run in the background inherits."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start_command(*arguments, **popen_options):
    """Start `fastscan` with `arguments`, and return the process. stderr is piped by default."""
    defaults = {"stderr": subprocess.PIPE, "preexec_fn": restore_sigint, "cwd": ROOT}
    return subprocess.Popen([*FASTSCAN_COMMAND, *map(str, arguments)], **defaults | popen_options)


def make_conserved_motifs():
    """Return the motifs "long" and "short", which match only `CONSENSUS` and its first 4 bases."""
    counts = np.eye(4)[["ACGT".index(base) for base in CONSENSUS]] * 1e6 + 1
    return [Motif.from_counts(counts, "long", r"a$\b$<c"), Motif.from_counts(counts[:4], "short")]
