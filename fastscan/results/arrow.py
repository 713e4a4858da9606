"""Build Arrow arrays. pyarrow is optional, so it is imported on first use."""

from collections.abc import Iterable
from types import ModuleType

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow

from fastscan.errors import import_optional
lazy from fastscan.sequences.chunk import StringArray

_MAX_ASCII = 127


def import_pyarrow(module: str = "pyarrow") -> ModuleType:
    """Import pyarrow or one of its modules, or raise an error that says what to install."""
    return import_optional(module, extra="arrow")


def wrap_numbers(values: NDArray[np.number]) -> pyarrow.Array:
    """Wrap the buffer of `values` as an Arrow array. `pyarrow.array` would import pandas."""
    buffers = [None, pyarrow.py_buffer(np.ascontiguousarray(values))]
    return pyarrow.Array.from_buffers(pyarrow.from_numpy_dtype(values.dtype), len(values), buffers)


def wrap_strings(strings: StringArray) -> pyarrow.Array:
    """Wrap the buffers of `strings` as an Arrow `large_string` array."""
    if strings.data.max(initial=0) > _MAX_ASCII:
        strings = StringArray.from_strings(map(_escape_invalid_utf8, strings.tolist()))
    return pyarrow.LargeStringArray.from_buffers(
        len(strings.offsets) - 1,
        pyarrow.py_buffer(strings.offsets),
        pyarrow.py_buffer(strings.data),
    )


def convert_strings(strings: Iterable[str]) -> pyarrow.Array:
    """Copy Python strings into an Arrow `string` array."""
    arrow = import_pyarrow()
    return arrow.array([_escape_invalid_utf8(string) for string in strings], arrow.string())


def _escape_invalid_utf8(string: str) -> str:
    """Replace undecodable bytes with backslash escapes, because Arrow requires valid UTF-8."""
    return string.encode(errors="surrogateescape").decode(errors="backslashreplace")
