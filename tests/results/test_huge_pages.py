"""The allocation of long columns."""

import numpy as np
import pytest

from fastscan.results.huge_pages import allocate_array


@pytest.mark.parametrize("dtype", [np.int32, np.float64, "U1"])
def test_large_array_starts_on_a_huge_page(dtype):
    array = allocate_array(600_001, dtype)
    assert (array.shape, array.dtype) == ((600_001,), dtype)
    assert array.ctypes.data % 2**21 == 0
