"""Commands import only the libraries that they use."""

import subprocess
import sys

import pytest

from tests.conftest import ROOT

HELP_SCRIPT = """
import sys
from fastscan.cli import cli, run

commands = cli.list_commands(None)
assert "scan" in commands
for arguments in (["--help"], ["--version"], *([command, "--help"] for command in commands)):
    assert run(arguments) == 0, arguments
    assert not {"numba", "numpy"} & set(sys.modules), f"{arguments} loads NumPy or Numba"
"""

SCAN_SCRIPT = """
import sys
from fastscan.cli import run

assert run(["scan", "examples/motifs.jaspar", "examples/promoters.fa.gz"]) == 0
unused = {"Bio", "dask", "logomaker", "matplotlib", "pandas", "pyarrow", "scipy.stats", "tqdm"}
assert not unused & set(sys.modules), unused & set(sys.modules)
"""


@pytest.mark.parametrize("script", [HELP_SCRIPT, SCAN_SCRIPT], ids=["help", "scan"])
def test_commands_load_only_required_libraries(script):
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
