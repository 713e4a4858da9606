"""The `fastscan` command line.

`main` sets up the process and calls `run`, which invokes the click group `cli` and converts errors
to exit statuses. Each subcommand is a module in `commands`, and `options` holds what they share.
The library is imported lazily throughout, so that `--help` loads neither NumPy nor Numba.
"""

from fastscan.cli.group import cli
from fastscan.cli.process import main
from fastscan.cli.runner import run

__all__ = ["cli", "main", "run"]
