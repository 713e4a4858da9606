"""Run the commands of fastscan 0.1.0, the baseline of the rows that no peer supports."""

import compileall
import io
import subprocess
import sys
import tarfile

from benchmarks.support.processes import REPOSITORY_ROOT, Command, measure_command
from benchmarks.support.timers import Baseline

RELEASE_NAME = "fastscan 0.1.0"
RELEASE_COMMIT = "386b0589377ee4ef4a98f2c192c79d2bee0cbcec"
# The directory is kept between runs, and with it the release's compiled kernels.
RELEASE_DIRECTORY = REPOSITORY_ROOT / ".benchmarks" / RELEASE_COMMIT


def measure_release(arguments: Command) -> Baseline:
    """Time one run with `arguments`, after compiling the release's kernels if necessary."""
    if not RELEASE_DIRECTORY.exists():
        _extract_release()
    # Without -P, the package in the working directory would be imported.
    command = [sys.executable, "-P", "-m", "fastscan"]
    environment = {"PYTHONPATH": str(RELEASE_DIRECTORY)}
    measure_command([*command, "warmup"], environment=environment)
    usage = measure_command([*command, *arguments], environment=environment)
    return Baseline(RELEASE_NAME, usage.seconds)


def _extract_release() -> None:
    command = ["git", "archive", RELEASE_COMMIT, "fastscan"]
    process = subprocess.run(command, cwd=REPOSITORY_ROOT, stdout=subprocess.PIPE, check=True)
    with tarfile.open(fileobj=io.BytesIO(process.stdout)) as archive:
        archive.extractall(RELEASE_DIRECTORY)
    compileall.compile_dir(RELEASE_DIRECTORY, quiet=1)
