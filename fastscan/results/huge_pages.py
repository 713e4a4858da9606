"""Memory for long columns, aligned so that the system can back all of it with huge pages.

Faults on small pages would otherwise take longer than computing a column. NumPy requests
huge pages for arrays of 4 MB or more, but only their aligned part can get them.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_PAGE_BYTES = 1 << 21


def allocate_array(length: int, dtype: DTypeLike) -> NDArray[Any]:
    """Return an uninitialized array, which starts on a huge page if it can fill one."""
    dtype = np.dtype(dtype)
    byte_count = length * dtype.itemsize
    if byte_count < _PAGE_BYTES or dtype.hasobject:
        return np.empty(length, dtype)
    memory = np.empty(byte_count + 2 * _PAGE_BYTES, np.uint8)
    return np.ndarray(length, dtype, memory, -memory.ctypes.data % _PAGE_BYTES)
