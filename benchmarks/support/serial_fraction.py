"""Measure the serial fraction of a function or of a fastscan command.

Serial time is all CPU time except what worker threads spend with neither the GIL nor a lock.

    python -m benchmarks.support.serial_fraction                  # Cases with a known answer.
    python -m benchmarks.support.serial_fraction scan ARGUMENTS   # A command.
"""

import hashlib
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple, Self
from unittest import mock

import fastscan
from benchmarks.support.gil_clock import GilClock
from fastscan.cli import run

PROJECTED_CORE_COUNT = 32


class CpuProfile(NamedTuple):
    """CPU seconds, by whether more cores could share them."""

    total_seconds: float
    main_seconds: float  # The measuring thread, with or without the GIL.
    gil_seconds: float  # Workers with the GIL, and threads that libraries start outside Python.
    lock_seconds: float  # Workers without the GIL that hold a lock.
    write_seconds: float  # Workers in `os.pwrite`. Not serial here, but a file system may lock.
    gil_acquisitions: float

    @property
    def serial_fraction(self) -> float:
        return (self.main_seconds + self.gil_seconds + self.lock_seconds) / self.total_seconds

    def subtract(self, earlier: CpuProfile) -> CpuProfile:
        return CpuProfile(*(now - before for now, before in zip(self, earlier, strict=True)))

    def describe(self) -> str:
        return (
            f"{self.serial_fraction:.1%} serial of {self.total_seconds:.3f} s: "
            f"main {self.main_seconds:.3f}, GIL {self.gil_seconds:.3f}, "
            f"locks {self.lock_seconds:.3f}; workers' writes {self.write_seconds:.3f}; "
            f"{self.gil_acquisitions:.0f} GIL acquisitions"
        )


class CommandProfile(NamedTuple):
    """The profiles of the three phases of a command."""

    before_setup: CpuProfile
    setup: CpuProfile  # The first `Scanner(...)`.
    after_setup: CpuProfile


def project_speedup(serial_fraction: float, core_count: int = PROJECTED_CORE_COUNT) -> float:
    """Return the speedup over one core that Amdahl's law allows."""
    return 1 / (serial_fraction + (1 - serial_fraction) / core_count)


class SerialMeter(ExitStack):
    """A block in which the entering thread can take `CpuProfile`s.

    Only locks that are created inside the block are timed, so create the scanner inside it.
    """

    def __enter__(self) -> Self:
        self.clock = self.enter_context(GilClock())
        self.main_thread_id = threading.get_ident()
        self.seconds_by_kind = {"lock": 0.0, "write": 0.0}
        self.thread_state = threading.local()
        for name in ("Lock", "RLock"):
            make_lock = partial(self._make_lock, getattr(threading, name))
            self.enter_context(mock.patch.object(threading, name, make_lock))
        self.enter_context(mock.patch.object(os, "pwrite", partial(self._time_write, os.pwrite)))
        return self

    def measure_function(self, function: Callable[[], object]) -> CpuProfile:
        """Profile one call of `function`, whose kernels should be loaded already."""
        start = self.read_profile()
        function()
        return self.read_profile().subtract(start)

    def measure_command(self, *arguments: object) -> CommandProfile:
        """Profile a fastscan command in this process. A first run includes its imports."""
        marks = [self.read_profile()]
        initialize = fastscan.Scanner.__init__

        def initialize_with_marks(*positional: Any, **keywords: Any) -> None:
            marks.append(self.read_profile())
            initialize(*positional, **keywords)
            marks.append(self.read_profile())

        with mock.patch.object(fastscan.Scanner, "__init__", initialize_with_marks):
            status = run([str(argument) for argument in arguments])
        end = self.read_profile()
        if status != 0 or len(marks) < 3:
            raise RuntimeError(f"{arguments} exited with status {status}, or made no Scanner")
        start, setup_start, setup_end = marks[:3]
        return CommandProfile(
            setup_start.subtract(start), setup_end.subtract(setup_start), end.subtract(setup_end)
        )

    def read_profile(self) -> CpuProfile:
        """Return running totals, of which only differences have a meaning."""
        total_seconds = time.process_time()
        main_seconds = time.thread_time()
        released_seconds = self.clock.get_total_seconds() - self.clock.get_thread_seconds()
        return CpuProfile(
            total_seconds,
            main_seconds,
            total_seconds - main_seconds - released_seconds,
            self.seconds_by_kind["lock"],
            self.seconds_by_kind["write"],
            self.clock.get_acquisition_count(),
        )

    def start_section(self) -> None:
        """Start to time the calling thread, unless an enclosing section does."""
        state = self.thread_state
        state.depth = getattr(state, "depth", 0) + 1
        if state.depth == 1:
            state.start_seconds = self.clock.get_thread_seconds()

    def end_section(self, kind: str) -> None:
        """Add a worker's time without the GIL since `start_section` to the total of this `kind`."""
        state = self.thread_state
        state.depth -= 1
        if state.depth == 0 and threading.get_ident() != self.main_thread_id:
            seconds = self.clock.get_thread_seconds() - state.start_seconds
            self.seconds_by_kind[kind] += seconds

    def _make_lock(self, make_plain_lock: Callable[[], Any]) -> Any:
        # The locks of futures and queues guard only Python code, which counts as serial anyway.
        package = sys._getframe(1).f_globals["__name__"].partition(".")[0]
        lock = make_plain_lock()
        return lock if package in sys.stdlib_module_names else _TimedLock(lock, self)

    def _time_write(self, write: Callable[..., int], *arguments: Any) -> int:
        self.start_section()
        try:
            return write(*arguments)
        finally:
            self.end_section("write")


class _TimedLock:
    """A lock whose holders are timed by `meter`."""

    def __init__(self, lock: Any, meter: SerialMeter) -> None:
        self._lock = lock
        self._meter = meter

    def acquire(self, *positional: Any, **keywords: Any) -> bool:
        is_acquired = self._lock.acquire(*positional, **keywords)
        if is_acquired:
            self._meter.start_section()
        return is_acquired

    def release(self, *_: object) -> None:
        self._meter.end_section("lock")
        self._lock.release()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lock, name)

    __enter__ = acquire
    __exit__ = release


def measure_known_case(
    meter: SerialMeter,
    main_fraction: float,
    gil_fraction: float,
    lock_fraction: float,
    seconds: float = 0.5,
) -> CpuProfile:
    """Profile `seconds` of work with these serial fractions. The rest hashes without the GIL."""
    task_count = 4
    lock = threading.Lock()
    hash_block = partial(hashlib.sha256, bytes(1 << 20))

    def call_repeatedly(function: Callable[[], object], fraction: float) -> None:
        deadline = time.thread_time() + fraction * seconds / task_count
        while time.thread_time() < deadline:
            function()

    def run_task(_: int) -> None:
        call_repeatedly(int, gil_fraction)
        with lock:
            call_repeatedly(hash_block, lock_fraction)
        call_repeatedly(hash_block, 1 - main_fraction - gil_fraction - lock_fraction)

    def run_tasks() -> None:
        with ThreadPoolExecutor(2) as pool:
            for _ in pool.map(run_task, range(task_count)):
                call_repeatedly(hash_block, main_fraction)

    return meter.measure_function(run_tasks)


def main() -> None:
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    with SerialMeter() as meter:
        if arguments := sys.argv[1:]:
            meter.measure_command(*arguments)  # Imports modules and loads kernels.
            for phase, profile in meter.measure_command(*arguments)._asdict().items():
                print(f"{phase}: {profile.describe()}", file=sys.stderr)
            return
        for fractions in [(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.1), (0.1, 0.2, 0.3)]:
            profile = measure_known_case(meter, *fractions)
            print(f"expected {sum(fractions):.0%}, measured {profile.describe()}")


if __name__ == "__main__":
    main()
