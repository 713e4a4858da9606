"""Measure the CPU time that each thread spends without the GIL. Requires CPython on Linux.

CPython has no hook for the GIL, but it calls `pthread_cond_signal` on one condition variable
whenever it releases the GIL, and on another whenever it acquires it. `GilClock` redirects the
interpreter's pointer to that function through a callback that reads the thread's CPU clock. A CPU
clock stops while its thread waits, so other load on the machine does not enter the result.
"""

import ctypes
import mmap
import threading
import time
from pathlib import Path
from typing import Any, Self

import numba
import numpy as np

_SLOT_COUNT = 1 << 16  # Threads are indexed by their ID modulo this.
_POINTER_SIZE = 8

# The fields of the callback's state. The GIL's own mutex protects them.
_RELEASE_CONDITION = 0
_ACQUIRE_CONDITION = 1
_ACQUISITION_COUNT = 2
_TOTAL_NANOSECONDS = 3
_TIMESPEC = 4
_RELEASE_TIMES = 6
_THREAD_NANOSECONDS = _RELEASE_TIMES + _SLOT_COUNT
_STATE_SIZE = _THREAD_NANOSECONDS + _SLOT_COUNT

_libc = ctypes.CDLL(None, use_errno=True)


class GilClock:
    """A block that accumulates the time without the GIL. Enter it with no other thread busy."""

    def __enter__(self) -> Self:
        self._state = np.zeros(_STATE_SIZE, np.int64)
        self._callback = _compile_callback(self._state.ctypes.data)
        self._original_address = ctypes.cast(_libc.pthread_cond_signal, ctypes.c_void_p).value or 0
        self._pointer = _find_interpreter_pointer(self._original_address)
        self._pointer.value = self._callback.address
        time.sleep(1e-6)  # The first two calls identify the condition variables.
        if not self._state[_ACQUIRE_CONDITION]:
            self.__exit__()
            raise RuntimeError("this interpreter's GIL does not call pthread_cond_signal")
        return self

    def __exit__(self, *_: object) -> None:
        self._pointer.value = self._original_address
        time.sleep(1e-3)  # A thread that is inside the callback returns before it is freed.

    def get_acquisition_count(self) -> int:
        """Return how often any thread has acquired the GIL."""
        return int(self._state[_ACQUISITION_COUNT])

    def get_total_seconds(self) -> float:
        """Return the CPU time of all Python threads without the GIL."""
        return self._state.item(_TOTAL_NANOSECONDS) / 1e9

    def get_thread_seconds(self) -> float:
        """Return the CPU time of the calling thread without the GIL."""
        return self._state.item(_THREAD_NANOSECONDS + threading.get_native_id() % _SLOT_COUNT) / 1e9


def _compile_callback(state_address: int) -> Any:
    """Compile a replacement for `pthread_cond_signal` that updates the state at this address."""
    integer = numba.int64
    signal_condition = numba.types.ExternalFunction("pthread_cond_signal", numba.int32(integer))
    read_clock = numba.types.ExternalFunction("clock_gettime", numba.int32(numba.int32, integer))
    get_thread_id = numba.types.ExternalFunction("gettid", numba.int32())
    clock_id = time.CLOCK_THREAD_CPUTIME_ID

    @numba.extending.intrinsic
    def cast_to_pointer(_context: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

        return numba.types.CPointer(integer)(address), generate

    def record_transition(condition: int) -> int:
        status = signal_condition(condition)
        state = cast_to_pointer(state_address)
        is_calibrating = state[_ACQUIRE_CONDITION] == 0
        if state[_RELEASE_CONDITION] == 0:
            state[_RELEASE_CONDITION] = condition
        elif is_calibrating and condition != state[_RELEASE_CONDITION]:
            state[_ACQUIRE_CONDITION] = condition
        is_release = condition == state[_RELEASE_CONDITION]
        if not is_release and condition != state[_ACQUIRE_CONDITION]:
            return status
        read_clock(clock_id, state_address + _TIMESPEC * _POINTER_SIZE)
        now = state[_TIMESPEC] * 1_000_000_000 + state[_TIMESPEC + 1]
        slot = get_thread_id() % _SLOT_COUNT
        release_time = state[_RELEASE_TIMES + slot]
        if is_release:
            state[_RELEASE_TIMES + slot] = now
            return status
        state[_ACQUISITION_COUNT] += 1
        if 0 < release_time <= now:
            state[_THREAD_NANOSECONDS + slot] += now - release_time
            state[_TOTAL_NANOSECONDS] += now - release_time
        return status

    return numba.cfunc(numba.int32(integer))(record_transition)


def _find_interpreter_pointer(function_address: int) -> ctypes.c_uint64:
    """Return the entry for a function in the interpreter's global offset table, made writable."""
    code_address = ctypes.cast(ctypes.pythonapi.PyEval_SaveThread, ctypes.c_void_p).value or 0
    mappings = []
    for line in Path("/proc/self/maps").read_text().splitlines():
        addresses, permissions, _, _, inode, *_ = line.split()
        start, stop = (int(address, 16) for address in addresses.split("-"))
        mappings.append((start, stop, permissions, inode))
    (interpreter_inode,) = (
        inode for start, stop, _, inode in mappings if start <= code_address < stop
    )
    for start, stop, permissions, inode in mappings:
        if inode != interpreter_inode or not permissions.startswith(("r--", "rw-")):
            continue
        words = np.frombuffer(ctypes.string_at(start, stop - start), np.uint64)
        for index in np.flatnonzero(words == function_address).tolist():
            address = start + index * _POINTER_SIZE
            page = ctypes.c_void_p(address - address % mmap.PAGESIZE)
            if _libc.mprotect(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE):
                raise OSError(ctypes.get_errno(), "mprotect failed on the global offset table")
            return ctypes.c_uint64.from_address(address)
    raise RuntimeError("the interpreter has no pointer to pthread_cond_signal")
