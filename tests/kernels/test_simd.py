"""The SIMD intrinsics. test_backends.py runs this file on every backend."""

import numpy as np
import pytest

from fastscan.kernels.runtime.simd import LANES, TABLE_SIZE, allocate_aligned
from tests.support import simd_kernel


def test_intrinsics_match_numpy():
    rng = np.random.default_rng(0)
    vectors = np.empty((simd_kernel.VECTOR_COUNT, LANES), np.uint8)
    scalars = np.empty(simd_kernel.SCALAR_COUNT, np.int64)
    for min_value in [0] * 50 + [128] * 5:  # From 128 on, every sum saturates.
        left, right = rng.integers(min_value, 256, (2, LANES), np.uint8)
        table = rng.integers(0, 256, TABLE_SIZE, np.uint8)
        simd_kernel.apply_intrinsics(left, right, table, vectors.ravel(), scalars)

        expected_sums = np.minimum(left.astype(int) + right, 255)
        expected_mask = sum(1 << lane for lane in range(LANES) if expected_sums[lane] < 255)
        assert vectors[simd_kernel.LOOKUP].tolist() == table[left.astype(int) % TABLE_SIZE].tolist()
        assert vectors[simd_kernel.SUM].tolist() == expected_sums.tolist()
        assert vectors[simd_kernel.IS_EQUAL].tolist() == np.where(right & ~left, 0, 255).tolist()
        assert int(scalars[simd_kernel.UNSATURATED_MASK]) % 2**64 == expected_mask
        assert scalars[simd_kernel.HAS_UNSATURATED_LANE] == (expected_sums < 255).any()


@pytest.mark.parametrize("dtype", [np.uint8, np.int32])
@pytest.mark.parametrize("length", [1, 63, 1000])
def test_aligned_array_starts_on_a_cache_line(length, dtype):
    array = allocate_aligned(length, dtype)
    assert array.ctypes.data % 64 == 0
    assert array.dtype == dtype
    assert array.tolist() == [0] * length
