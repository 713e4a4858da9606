"""A kernel that exposes the SIMD intrinsics to tests."""

from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.jit import KERNELS, Int64Array, UInt8Array, kernel
from fastscan.kernels.runtime.simd import LANES, TABLE_SIZE

# The vectors that `apply_intrinsics` writes to `vectors`, and the integers in `scalars`.
LOOKUP, SUM, IS_EQUAL, VECTOR_COUNT = range(4)
UNSATURATED_MASK, HAS_UNSATURATED_LANE, SCALAR_COUNT = range(3)


@kernel
def apply_intrinsics(
    left_bytes: UInt8Array,
    right_bytes: UInt8Array,
    table: UInt8Array,
    vectors: UInt8Array,
    scalars: Int64Array,
) -> None:
    left = simd.load(left_bytes, 0)
    right = simd.load(right_bytes, 0)
    total = simd.add_saturating(left, right)
    simd.store(vectors, LOOKUP * LANES, simd.look_up(table, 0, simd.bit_and(left, TABLE_SIZE - 1)))
    simd.store(vectors, SUM * LANES, total)
    simd.store(vectors, IS_EQUAL * LANES, simd.compare_equal(left, simd.bit_or(left, right)))
    scalars[UNSATURATED_MASK] = simd.get_unsaturated_masks(total)[0]
    scalars[HAS_UNSATURATED_LANE] = simd.has_unsaturated_lane(total)


KERNELS.remove(apply_intrinsics)  # `fastscan warmup` must not compile it.
