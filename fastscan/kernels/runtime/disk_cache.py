"""Numba's disk cache, hardened against corruption and read-only directories.

The method names and parameters of the classes here are those of Numba's private base classes.
"""

import os
import pickle
import zlib
from contextlib import suppress
from typing import Any

from llvmlite import binding as llvm
from numba.core import caching, serialize

from fastscan.kernels.runtime.cache import compute_cache_key


def _make_read_only_locator(locator_class: type) -> type:
    """Derive a locator that accepts its directory, writable or not, if the kernel is in it."""

    def ensure_cache_path(self: Any) -> None:
        infix = f"_{compute_cache_key()}-{self.get_disambiguator()}."
        names = os.listdir(self.get_cache_path())  # noqa: PTH208 (`glob` takes 1 ms for each kernel)
        if not any(infix in name and name.endswith(".nbc") for name in names):
            raise FileNotFoundError(infix)

    return type(locator_class.__name__, (locator_class,), {"ensure_cache_path": ensure_cache_path})


class _ChecksummedCacheImpl(caching.CompileResultCacheImpl):
    """Stores machine code with a checksum, as corrupted code could crash or report wrong sites."""

    # A directory that has the kernel comes before any that could take it, so that what
    # `fastscan warmup` left in an image is used even if NUMBA_CACHE_DIR names an empty directory.
    _locator_classes = (
        _make_read_only_locator(caching.UserProvidedCacheLocator),
        _make_read_only_locator(caching.InTreeCacheLocator),
        _make_read_only_locator(caching.UserWideCacheLocator),
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
    )

    def reduce(self, cres: Any) -> tuple[bytes, int]:
        (name, kind, (object_code, _)), *other_fields, _ = super().reduce(cres)
        # Numba also stores the bitcode, to link it into other functions, and the helpers' Python
        # environments. A kernel needs neither, and they would more than double the time to load it.
        entry_symbol = f'@"{cres.fndesc.llvm_cpython_wrapper_name}" = global i8 0'
        library = name, kind, (object_code, llvm.parse_assembly(entry_symbol).as_bitcode())
        content = serialize.dumps((library, *other_fields, ()))
        return content, zlib.crc32(content)

    def rebuild(self, target_context: Any, payload: tuple[bytes, int]) -> Any:
        content, expected_checksum = payload
        checksum = zlib.crc32(content)
        if checksum != expected_checksum:
            raise ValueError(
                f"the cached kernel has checksum {checksum:#x}, expected {expected_checksum:#x}"
            )
        return super().rebuild(target_context, pickle.loads(content))


class KernelCache(caching.FunctionCache):
    """A disk cache in which a corrupted or unwritable file causes a compilation, not an error."""

    _impl_class = _ChecksummedCacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports all of Numba's array library, which loading does not need.
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # Unpickling a corrupted file can raise any exception.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)
