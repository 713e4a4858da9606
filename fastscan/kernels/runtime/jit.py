"""The decorators that set every compile option, and the array types that kernels declare.

A kernel is compiled on first use, for the one signature that its annotations declare. It runs
without the GIL and without Numba's runtime, so it cannot allocate: the caller passes the buffers.
"""

import functools
import inspect
import os
import threading
import typing
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, TypeAliasType, cast

import numba
import numpy as np
from numba.core.registry import cpu_target
from numba.extending import register_jitable
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.kernels.runtime.cache import compute_cache_key
from fastscan.kernels.runtime.helper_compiler import HelperCompiler
lazy from fastscan.kernels.runtime.disk_cache import KernelCache

# C-contiguous arrays, annotated with their Numba type.
type UInt8Array = Annotated[NDArray[np.uint8], numba.uint8[::1]]
type UInt16Array = Annotated[NDArray[np.uint16], numba.uint16[::1]]
type Int32Array = Annotated[NDArray[np.int32], numba.int32[::1]]
type UInt32Array = Annotated[NDArray[np.uint32], numba.uint32[::1]]
type Int64Array = Annotated[NDArray[np.int64], numba.int64[::1]]
type UInt64Array = Annotated[NDArray[np.uint64], numba.uint64[::1]]
type Float32Array = Annotated[NDArray[np.float32], numba.float32[::1]]
type Float64Array = Annotated[NDArray[np.float64], numba.float64[::1]]
type UInt8Array2D = Annotated[NDArray[np.uint8], numba.uint8[:, ::1]]
type Int32Array2D = Annotated[NDArray[np.int32], numba.int32[:, ::1]]
type UInt32Array2D = Annotated[NDArray[np.uint32], numba.uint32[:, ::1]]
type Int64Array2D = Annotated[NDArray[np.int64], numba.int64[:, ::1]]
type Float32Array2D = Annotated[NDArray[np.float32], numba.float32[:, ::1]]
type Float64Array2D = Annotated[NDArray[np.float64], numba.float64[:, ::1]]

# Kernels never write to these, so the caller may pass read-only arrays.
type ReadOnlyBytes = Annotated[NDArray[np.uint8], numba.uint8[::1].copy(readonly=True)]
type ReadOnlyBytes2D = Annotated[NDArray[np.uint8], numba.uint8[:, ::1].copy(readonly=True)]

# Any contiguous byte buffer. Only `Kernel.entry_point` accepts an array for it.
type ByteBuffer = Annotated[Any, numba.types.Bytes(numba.uint8, 1, "C", readonly=True)]

# Numba checks a signed index for wraparound on every access; `array[unsigned(i)]` skips that.
unsigned = cast(Callable[[Any], int], np.uint64)
# Widens an array element, whose arithmetic could otherwise overflow or become unsigned.
signed = cast(Callable[[Any], int], np.int64)

# Untyped, as an intrinsic's parameters in a kernel differ from those of its Python function.
intrinsic: Callable[[Any], Any] = numba.extending.intrinsic

TARGET_TRIPLE, _, TARGET_FEATURES = cpu_target.target_context.codegen().magic_tuple()

# Every kernel of the modules imported so far.
KERNELS: list[Kernel[*tuple[Any, ...], Any]] = []

_COMPILE_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SCALAR_TYPES = {int: numba.int64, float: numba.float64, bool: numba.boolean}

# A child forked during a compilation would inherit Numba's compiler lock, held by a thread that
# does not exist in the child. Holding this lock across a fork prevents that.
_compile_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_compile_lock.acquire,
        after_in_parent=_compile_lock.release,
        after_in_child=_compile_lock._at_fork_reinit,  # type: ignore[attr-defined]
    )


def get_numba_type(annotation: Any) -> Any:
    """Return the Numba type of a scalar type, an array alias above or a named tuple of those."""
    if annotation in _SCALAR_TYPES:
        return _SCALAR_TYPES[annotation]
    if isinstance(annotation, TypeAliasType):
        return get_numba_type(annotation.__value__)
    if typing.get_origin(annotation) is Annotated:
        (numba_type,) = annotation.__metadata__
        return numba_type
    field_types = [get_numba_type(field) for field in annotation.__annotations__.values()]
    return numba.types.BaseTuple.from_types(field_types, annotation)


class Kernel[*Arguments, Result]:
    """A function that is compiled, or loaded from the disk cache, when first called."""

    __name__: str

    def __init__(self, function: Callable[[*Arguments], Result]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._dispatcher: Any = None
        KERNELS.append(self)

    def __call__(self, *arguments: *Arguments) -> Result:
        return (self._dispatcher or self.get_dispatcher())(*arguments)

    @functools.cached_property
    def entry_point(self) -> Callable[[*Arguments], Result]:
        """The machine code, without Numba's type check, which doubles the time of a short call.

        The caller must pass exactly the declared types, with contiguous arrays.
        """
        (compile_result,) = self.get_dispatcher().overloads.values()
        return compile_result.entry_point

    def get_dispatcher(self) -> Any:
        """Return Numba's dispatcher, compiling or loading the kernel on the first call."""
        with _compile_lock:
            if self._dispatcher is None:
                self._dispatcher = _compile_function(self._function)
            return self._dispatcher

    def get_cache_directory(self) -> Path | None:
        """Compile the kernel, and return the directory that caches it, or None if saving failed."""
        cache_path = self.get_dispatcher().stats.cache_path
        if not cache_path:
            return None
        directory = Path(cache_path)
        is_saved = any(directory.glob(f"*.{self._function.__qualname__}-*.nbc"))
        return directory if is_saved else None


def _compile_function(function: Callable[..., Any]) -> Any:
    """Return a dispatcher that holds only the signature in the annotations of `function`."""
    if numba.config.DISABLE_JIT:
        raise InputError("NUMBA_DISABLE_JIT is set, but fastscan needs Numba's compiler: unset it")
    # The qualified name selects the cache file, so other sources or CPUs never use the same file.
    function.__qualname__ = f"{function.__name__}_{compute_cache_key()}"
    dispatcher = numba.njit(nogil=True, **_COMPILE_OPTIONS)(function)
    # There may be no cache directory, or Numba may have changed the private classes of its cache.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        dispatcher._cache = KernelCache(function)
    parameters = inspect.signature(function).parameters.values()
    dispatcher.compile(tuple(get_numba_type(parameter.annotation) for parameter in parameters))
    dispatcher.disable_compile()
    return dispatcher


def kernel[*Arguments, Result](
    function: Callable[[*Arguments], Result],
) -> Kernel[*Arguments, Result]:
    """Make `function` a kernel, which Python code calls with positional arguments."""
    return Kernel(function)


def helper[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """Make `function` callable from kernels, which always inline it. Python can still call it."""
    options = {"forceinline": True, "pipeline_class": HelperCompiler, **_COMPILE_OPTIONS}
    return register_jitable(**options)(function)


def subroutine[**Parameters, Result](
    function: Callable[Parameters, Result],
) -> Callable[Parameters, Result]:
    """As `helper`, but not forced inline, so that a hot loop has all registers to itself."""
    return register_jitable(**_COMPILE_OPTIONS)(function)
