"""Run the kernel tests in subprocesses: on every back end of this CPU, and with bounds checks."""

import json
import os
import subprocess
import sys

import pytest

from fastscan.kernels.runtime import simd
from tests.conftest import ROOT
from tests.support.backends import get_supported_backends, make_backend_environment

SIMD_TESTS = "tests/kernels/test_simd.py"
BACKEND_TESTS = [SIMD_TESTS, "tests/engine"]
BOUNDS_CHECKED_TESTS = [
    *BACKEND_TESTS,
    "tests/kernels/bounds_checked_cases.py",
    "tests/kernels/test_alphabet.py",
    "tests/kernels/test_file_ranges.py",
    "tests/kernels/test_text_formatting.py",
    "tests/models/test_background_fit.py::test_weighted_counts_equal_the_reference",
    "tests/models/test_gc_bins.py",
    "tests/results/test_rows.py::test_short_scan_has_the_columns_of_the_pipeline",
    "tests/results/test_writers.py::test_every_format_holds_the_hits",
    "tests/sequences/fasta/test_properties.py",
    "tests/significance/test_gc_distributions.py",
]


def run_tests(test_paths, variables, directory):
    """Run pytest with the environment `variables`, and return its kernel report."""
    report_path = directory / "report.json"
    command = [sys.executable, "-m", "pytest", "-qx", "--fail-on-skip"]
    command += ["-p", "no:cacheprovider", f"--basetemp={directory / 'temporary'}"]
    command += ["-p", "tests.support.kernel_report", f"--kernel-report={report_path}"]
    # The parent's options, such as those of pytest-xdist, must not apply to the subprocess.
    inherited = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    process = subprocess.run(
        [*command, *test_paths], cwd=ROOT, env=inherited | variables, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return json.loads(report_path.read_text())


def test_default_backend_is_the_best_that_the_cpu_supports():
    code = "from fastscan.kernels.runtime.simd import BACKEND; print(BACKEND)"
    environment = {name: value for name, value in os.environ.items() if "NUMBA" not in name}
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=ROOT, env=environment, text=True
    )
    assert output.strip() == get_supported_backends()[0]


@pytest.mark.parametrize("backend", get_supported_backends())
def test_kernel_tests_pass_on_backend(backend, tmp_path):
    # The suite itself runs the engine tests on the back end of this process.
    test_paths = [SIMD_TESTS] if backend == simd.BACKEND else BACKEND_TESTS
    report = run_tests(test_paths, make_backend_environment(backend), tmp_path)
    assert report["backend"] == backend


def test_every_kernel_passes_with_bounds_checks(tmp_path):
    report = run_tests(BOUNDS_CHECKED_TESTS, {"NUMBA_BOUNDSCHECK": "1"}, tmp_path)
    assert report["checks_bounds"]
    assert "fastscan.kernels.scan.scan_sequence" in report["executed"]
    assert report["not_executed"] == []
