"""Integer idioms for kernels."""

from typing import Any

from numba import types

from fastscan.kernels.runtime.jit import helper, intrinsic


@helper
def add_if(total: int, increment: int, condition: int) -> int:
    """Return `total + increment` if `condition` is true or 1, and `total` if it is false or 0.

    It compiles to no branch. Use it in hot loops whose condition the CPU cannot predict.
    """
    return total + increment * condition


@helper
def divide_rounding_up(dividend: int, divisor: int) -> int:
    """Return the ceiling of `dividend / divisor`."""
    return -(-dividend // divisor)


@intrinsic
def select(_typing_context: Any, _condition: Any, _if_true: Any, _if_false: Any) -> Any:
    """Return the integer `if_true` if `condition` holds, and else `if_false`, without a branch.

    In a binary search, LLVM would turn `add_if` into a branch.
    """

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        result = builder.select(*arguments)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return types.int64(types.boolean, types.int64, types.int64), generate_code
