"""With --fail-on-skip, only the missing public data sets may skip a test."""

import os
import subprocess
import sys

from tests.conftest import ROOT

SKIPPING_TESTS = """
import pytest

def test_needs_data(data_directory):
    pass

def test_needs_program():
    pytest.skip("needs a program")
"""


def test_only_missing_data_may_skip(tmp_path):
    (tmp_path / "test_skips.py").write_text(SKIPPING_TESTS)
    (tmp_path / "test_import.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    options = ["-p", "tests.conftest", "--fail-on-skip", "--continue-on-collection-errors"]
    process = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT), "FASTSCAN_TEST_DATA": str(tmp_path / "missing")},
        capture_output=True,
        text=True,
    )
    assert "1 failed, 1 skipped, 1 error" in process.stdout
