"""Fixtures that all tests share, and the rule that an unexpected skip fails CI."""

import csv
import io
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from fastscan.cli import run

ROOT = Path(__file__).resolve().parent.parent
_MISSING_DATA_REASON = "needs the public data sets"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        """The table on stdout, as one dict per row."""
        return list(csv.DictReader(io.StringIO(self.out), delimiter="\t"))


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="fail a test that skips for any reason other than the missing public data sets",
    )


def pytest_collection_modifyitems(items):
    """Start the longest tests first, so that the other workers can balance the load around them."""
    items.sort(key=lambda item: item.path.name != "test_backends.py")


def fail_unexpected_skip(report, config):
    if report.skipped and config.getoption("--fail-on-skip"):
        reason = str(report.longrepr)
        if _MISSING_DATA_REASON not in reason:
            report.outcome = "failed"
            report.longrepr = f"unexpected skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_unexpected_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_unexpected_skip((yield), collector.config)


@pytest.fixture(scope="session")
def data_directory():
    """The directory of public data sets, which is not part of the project."""
    path = Path(os.environ.get("FASTSCAN_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not path.is_dir():
        pytest.skip(f"{_MISSING_DATA_REASON} in {path}")
    return path


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture
def cli(capfd):
    """Run a command in this process: `cli("scan", motifs, fasta)`."""

    def run_command(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return CommandResult(status, *capfd.readouterr())

    return run_command
