"""Pass many arrays to a kernel as one address, as converting them takes microseconds per call."""

from typing import Any

import numba
from numba.core.registry import cpu_target

from fastscan.kernels.runtime.jit import get_numba_type, intrinsic

_FIELD_BYTES = 8
# A native array has these fields, then a shape and a stride field for each dimension.
_ARRAY_HEADER_FIELD_COUNT = 5


def make_pinning_intrinsics(tuple_class: type) -> tuple[Any, Any, int]:
    """Return `pin`, `unpin` and the native size in bytes for the named tuple `tuple_class`.

    `pin(value, memory)` writes the native form of `value` to the byte array `memory`.
    `unpin(address)` reads it back in a later kernel call, which therefore converts no arrays.
    The caller must keep the arrays and `memory` alive.
    """
    numba_type = get_numba_type(tuple_class)
    data_model = cpu_target.target_context.data_model_manager[numba_type]
    pointer_type = data_model.get_data_type().as_pointer()

    def generate_pin(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value, memory = arguments
        _, memory_type = signature.args
        data = context.make_array(memory_type)(context, builder, memory).data
        builder.store(data_model.as_data(builder, value), builder.bitcast(data, pointer_type))

    def generate_unpin(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (address,) = arguments
        return data_model.load_from_data_pointer(builder, builder.inttoptr(address, pointer_type))

    @intrinsic
    def pin(_typing_context: Any, value: Any, memory: Any) -> Any:
        return numba.void(numba_type, memory), generate_pin

    @intrinsic
    def unpin(_typing_context: Any, address: Any) -> Any:
        return numba_type(numba.int64), generate_unpin

    return pin, unpin, _compute_max_native_size(numba_type)


def _compute_max_native_size(numba_type: Any) -> int:
    """Return an upper bound on the size in bytes of a scalar, an array or a tuple of those."""
    if isinstance(numba_type, numba.types.BaseTuple):
        return sum(map(_compute_max_native_size, numba_type))
    dimension_count = getattr(numba_type, "ndim", 0)
    return _FIELD_BYTES * (_ARRAY_HEADER_FIELD_COUNT + 2 * dimension_count)
