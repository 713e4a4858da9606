"""The entry point of the `fastscan` program: process-wide settings and signal handling."""

import atexit
import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from types import FrameType

from fastscan.cli.runner import get_signal_exit_status, run
from fastscan.io.atomic import discard_partial_files

SHUTDOWN_TIMEOUT = 0.5  # Seconds that a command has to unwind after a signal.
_GC_ALLOCATION_THRESHOLD = 200_000


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    # NumPy's idle BLAS threads would spin on the cores that the scan needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's default allocator retains about 60 MB more, and is no faster here.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports create many objects and little garbage, so frequent collections would be wasted.
    gc.set_threshold(_GC_ALLOCATION_THRESHOLD)
    _replace_closed_streams()
    _install_signal_handlers()
    status = None

    @atexit.register  # Registered before the libraries' exit handlers, so it runs after them.
    def skip_interpreter_teardown() -> None:
        # If a flush fails, the interpreter reports that.
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
            if status is not None:
                os._exit(status)

    status = run(sys.argv[1:])
    sys.exit(status)


def _replace_closed_streams() -> None:
    """Open the null device for each standard stream that the parent process left closed."""
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY), "r")
    if sys.stdout is None:
        # The descriptor is read-only, because writing to a closed stdout must still fail.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _install_signal_handlers() -> None:
    """Unwind on a signal, so that temporary files are deleted, and force an exit if that hangs."""
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(signal_number) == signal.SIG_DFL:
            signal.signal(signal_number, _raise_system_exit)
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(write_descriptor, False)
    signal.set_wakeup_fd(write_descriptor)
    threading.Thread(
        target=_force_exit_after_signal,
        args=(read_descriptor,),
        name="fastscan-signals",
        daemon=True,
    ).start()


def _raise_system_exit(signal_number: int, _frame: FrameType | None) -> None:
    sys.exit(get_signal_exit_status(signal_number))


def _force_exit_after_signal(wakeup_descriptor: int) -> None:
    """Wait for a signal, and end the process if it is still running after `SHUTDOWN_TIMEOUT`.

    Python's handlers are delayed while LLVM compiles, and its callbacks discard their exceptions.
    """
    (signal_number,) = os.read(wakeup_descriptor, 1)
    time.sleep(SHUTDOWN_TIMEOUT)
    discard_partial_files()
    os._exit(get_signal_exit_status(signal_number))
