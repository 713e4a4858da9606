"""The kernel cache when it is cold, stale, corrupted, read-only or unavailable.

Each test runs subprocesses on its own copy of the package, and deletes from its cache only the
kernels that it needs to see compiled.
"""

import os
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

import pytest

from fastscan.kernels.runtime.cache import compute_cache_key
from fastscan.kernels.runtime.jit import Kernel
from tests.conftest import ROOT
from tests.support.commands import start_command

EXAMPLES = ROOT / "examples"
FIT_COMMAND = ("background", EXAMPLES / "peaks.fa")
FIT_KERNEL = "background_counts.index_contexts"  # Both commands need it, and it compiles quickly.
SCAN_COMMAND = ("scan", EXAMPLES / "motifs.jaspar", EXAMPLES / "genome.fa")

RUN_COMMAND_CODE = "from fastscan.cli import run; status = run(sys.argv[1:])"
# Prints the number of kernels that `warmup` left unloaded, wherever in the package they are.
WARMUP_CODE = """
import importlib, pkgutil, fastscan
from fastscan.cli import run
status = run(["warmup"])
for module in pkgutil.walk_packages(fastscan.__path__, "fastscan."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
print(sum(kernel._dispatcher is None for kernel in jit.KERNELS))
"""
SCRIPT_TEMPLATE = """
import os
import sys

from fastscan.kernels.runtime import jit

assert jit.__file__.startswith(os.getcwd())
status = 0
{code}
dispatchers = [kernel._dispatcher for kernel in jit.KERNELS if kernel._dispatcher]
print(sum(len(dispatcher.stats.cache_misses) for dispatcher in dispatchers), file=sys.stderr)
sys.exit(status)
"""

PROBE_KERNEL_SOURCE = """
from fastscan.kernels.runtime.jit import kernel
from fastscan.kernels.runtime.probe_helper import (
    get_constant,
)

@kernel
def read_constant() -> int:
    return get_constant()
"""
PROBE_HELPER_TEMPLATE = """
from fastscan.kernels.runtime.jit import helper

@helper
def get_constant():
    return {constant}
"""


class RunResult(NamedTuple):
    stdout: str
    compiled_count: int


def get_unprivileged_prefix():
    """Return the command prefix under which file permissions apply, also to root."""
    if os.geteuid() != 0:
        return []
    if not shutil.which("setpriv"):
        pytest.skip("as root, needs the program setpriv")
    return ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def start_process(installation, arguments=(), *, code=RUN_COMMAND_CODE, home=None):
    """Start `code` on the package in `installation`. By default, HOME does not exist."""
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment["HOME"] = str(home or installation / "missing-home")
    script = SCRIPT_TEMPLATE.format(code=code)
    return subprocess.Popen(
        [*get_unprivileged_prefix(), sys.executable, "-c", script, *map(str, arguments)],
        cwd=installation,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def wait_for_result(process):
    stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    *messages, compiled_count = stderr.splitlines()
    assert all(message.startswith(("fastscan: ", " ")) for message in messages), stderr
    return RunResult(stdout, int(compiled_count))


def run_process(installation, arguments=(), **options):
    return wait_for_result(start_process(installation, arguments, **options))


def set_writable(directory, is_writable):
    for path in (directory, *directory.rglob("*")):
        path.chmod(0o755 if is_writable else 0o555)


def get_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


def corrupt_machine_code(content):
    """Overwrite bytes of the object code in a cache file, which remains a valid pickle."""
    marker = b"\x7fELF" if b"\x7fELF" in content else b"__text"
    start = content.index(marker) + 64
    return content[:start] + bytes(200) + content[start + 200 :]


def delete_cached_kernels(installation, kernel_name=""):
    for path in installation.rglob(f"{kernel_name}*.nb[ci]"):
        path.unlink()


@pytest.fixture(scope="module")
def warm_package(tmp_path_factory):
    """A copy of the package with every kernel cached. It reuses those that the checkout has."""
    directory = tmp_path_factory.mktemp("warm")

    def list_unneeded_files(parent, names):
        """List the kernels of other builds, and the temporary files of concurrent tests."""
        pattern = rf".*\.pyc|.*{compute_cache_key()}.*\.nb[ci]"
        is_cache = parent.endswith("__pycache__")
        return [name for name in names if is_cache and not re.fullmatch(pattern, name)]

    shutil.copytree(ROOT / "fastscan", directory / "fastscan", ignore=list_unneeded_files)
    run_process(directory, ["warmup"])
    return directory / "fastscan"


@pytest.fixture
def installation(warm_package, tmp_path):
    """A directory with a copy of the package that has every kernel cached but `FIT_KERNEL`."""
    directory = tmp_path / "site"
    shutil.copytree(warm_package, directory / "fastscan")
    delete_cached_kernels(directory, FIT_KERNEL)
    yield directory
    set_writable(directory, True)


def test_read_only_installation_without_home_scans(cli, installation):
    set_writable(installation, False)
    original_times = get_modification_times(installation)
    result = run_process(installation, SCAN_COMMAND)
    assert result.stdout == cli(*SCAN_COMMAND).out
    assert result.compiled_count > 0
    assert get_modification_times(installation) == original_times


def test_read_only_installation_compiles_nothing_after_warmup(cli, installation):
    warmup = run_process(installation, code=WARMUP_CODE)
    assert warmup.stdout == "0\n"
    assert warmup.compiled_count > 0
    set_writable(installation, False)
    for command in (SCAN_COMMAND, ("sample", "uniform"), ("learn", EXAMPLES / "sites.txt")):
        assert run_process(installation, command) == RunResult(cli(*command).out, 0)
    assert run_process(installation, ["warmup"]).compiled_count == 0


def test_cache_survives_concurrent_cold_starts_and_corruption(cli, installation):
    expected = cli(*FIT_COMMAND).out
    processes = [start_process(installation, FIT_COMMAND) for _ in range(4)]
    assert [wait_for_result(process).stdout for process in processes] == [expected] * 4
    assert run_process(installation, FIT_COMMAND) == RunResult(expected, 0)

    data_path = min(installation.rglob(f"{FIT_KERNEL}*.nbc"))
    index_path = data_path.with_suffix("").with_suffix(".nbi")
    for path, corrupt_content in [
        (data_path, corrupt_machine_code),
        (data_path, lambda content: content[:999]),
        (index_path, lambda _: b"invalid"),
    ]:
        path.write_bytes(corrupt_content(path.read_bytes()))
        assert run_process(installation, FIT_COMMAND) == RunResult(expected, 1)
    assert run_process(installation, FIT_COMMAND) == RunResult(expected, 0)


def test_kernel_missing_from_read_only_installation_is_cached_in_home(installation, tmp_path):
    run_process(installation, FIT_COMMAND)
    next(installation.rglob(f"{FIT_KERNEL}*.nbc")).unlink()
    set_writable(installation, False)
    assert run_process(installation, FIT_COMMAND, home=tmp_path / "home").compiled_count == 1
    assert run_process(installation, FIT_COMMAND, home=tmp_path / "home").compiled_count == 0


def test_empty_cache_directory_does_not_hide_cached_kernels(installation, tmp_path):
    expected = run_process(installation, FIT_COMMAND).stdout
    code = f"import numba; numba.config.CACHE_DIR = {str(tmp_path)!r}; {RUN_COMMAND_CODE}"
    assert run_process(installation, FIT_COMMAND, code=code) == RunResult(expected, 0)


def test_numba_without_private_cache_classes_runs_without_a_cache(cli, installation):
    delete_cached_kernels(installation)
    code = f"import numba; del numba.core.caching.InTreeCacheLocator; {RUN_COMMAND_CODE}"
    assert run_process(installation, FIT_COMMAND, code=code).stdout == cli(*FIT_COMMAND).out
    assert not list(installation.rglob("*.nbc"))


def test_disabled_jit_is_a_one_line_error():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    process = start_command(*SCAN_COMMAND, "-b", "uniform", env=environment, text=True)
    (message,) = process.communicate()[1].splitlines()
    assert process.returncode == 1
    assert message.startswith("fastscan: error: NUMBA_DISABLE_JIT is set")


def test_warmup_fails_if_no_kernel_is_saved(cli, monkeypatch):
    monkeypatch.setattr(Kernel, "get_cache_directory", lambda _: None)
    result = cli("warmup")
    assert result.status == 1
    assert "NUMBA_CACHE_DIR" in result.err


def test_edit_to_helper_in_subpackage_recompiles_kernel(installation):
    kernels_directory = installation / "fastscan" / "kernels"
    (kernels_directory / "probe.py").write_text(PROBE_KERNEL_SOURCE)
    helper_path = kernels_directory / "runtime" / "probe_helper.py"
    code = "from fastscan.kernels.probe import read_constant; print(read_constant())"

    helper_path.write_text(PROBE_HELPER_TEMPLATE.format(constant=1))
    assert run_process(installation, code=code) == RunResult("1\n", 1)
    assert run_process(installation, code=code) == RunResult("1\n", 0)

    helper_path.write_text(PROBE_HELPER_TEMPLATE.format(constant=22))
    assert run_process(installation, code=code) == RunResult("22\n", 1)
