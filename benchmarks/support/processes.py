"""Run commands and worker modules in subprocesses."""

import json
import os
import pickle
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.support import launcher

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
FASTSCAN_COMMAND = (sys.executable, "-m", "fastscan")

type Command = Sequence[object]
type Environment = Mapping[str, str]


class ResourceUsage(NamedTuple):
    """The wall time, CPU time and peak resident memory of one run of a command."""

    seconds: float
    cpu_seconds: float
    peak_mb: float


def measure_command(
    command: Command,
    repeats: int = 1,
    environment: Environment | None = None,
    *,
    output_path: Path | None = None,
) -> ResourceUsage:
    """Run `command` `repeats` times, discarding stdout, and return the fastest run's usage.

    `environment` is added to this process's environment. `output_path` is deleted after each run,
    because replacing a file is slower than creating one.
    """
    launcher_command = [sys.executable, "-I", "-S", launcher.__file__, *command]
    runs = []
    for _ in range(repeats):
        runs.append(ResourceUsage(**_run_for_json(launcher_command, environment)))
        if output_path is not None:
            output_path.unlink()
    return min(runs, key=lambda usage: usage.seconds)


def call_worker(
    interpreter: Path | str, module: str, request: object, environment: Environment | None = None
) -> Any:
    """Run `module` with the pickled `request` on stdin, and return the JSON that it prints."""
    return _run_for_json([interpreter, "-m", module], environment, pickle.dumps(request))


def _run_for_json(command: Command, environment: Environment | None, stdin: bytes = b"") -> Any:
    arguments = [str(argument) for argument in command]
    process = subprocess.run(
        arguments,
        input=stdin,
        env={**os.environ, **(environment or {})},
        cwd=REPOSITORY_ROOT,
        capture_output=True,
    )
    if process.returncode != 0:
        stderr = process.stderr.decode(errors="replace")
        raise RuntimeError(
            f"{' '.join(arguments)} exited with status {process.returncode}:\n{stderr}"
        )
    return json.loads(process.stdout)
