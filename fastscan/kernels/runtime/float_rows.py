"""Intrinsics on rows of eight floats, which LLVM maps to the vectors of any CPU.

A row is an element of a two-dimensional array with FLOAT_LANES columns, in single or double
precision. A number is broadcast to every lane. Operations are never fused, so every CPU rounds
identically.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model
from numpy.typing import NDArray

from fastscan.kernels.runtime.jit import intrinsic
from fastscan.kernels.runtime.simd import get_element_pointer

type SingleRows = Annotated[NDArray[np.float32], numba.float32[:, ::1]]
type DoubleRows = Annotated[NDArray[np.float64], numba.float64[:, ::1]]

FLOAT_LANES = 8

_FIRST_LANE_INDICES = ir.VectorType(ir.IntType(32), FLOAT_LANES)([0] * FLOAT_LANES)


def allocate_rows[Scalar: np.floating](row_count: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Return uninitialized rows, none of which spans two cache lines. Call it from Python only."""
    row_bytes = FLOAT_LANES * np.dtype(dtype).itemsize
    memory = np.empty((row_count + 1) * row_bytes, np.uint8)
    return np.ndarray((row_count, FLOAT_LANES), dtype, memory, -memory.ctypes.data % row_bytes)


class _FloatRowType(types.Type):
    """The Numba type of a row."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}x{FLOAT_LANES}")


@register_model(_FloatRowType)
class _FloatRowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _FloatRowType) -> None:
        lane_type = manager[numba_type.dtype].get_value_type()
        super().__init__(manager, numba_type, ir.VectorType(lane_type, FLOAT_LANES))


def _emit_row(context: Any, builder: Any, operand: Any, numba_type: Any, dtype: Any) -> Any:
    """Convert a row or a number to a row of `dtype`."""
    lane_type = context.get_value_type(dtype)
    if not isinstance(numba_type, _FloatRowType):
        number = context.cast(builder, operand, numba_type, dtype)
        single_lane = builder.bitcast(number, ir.VectorType(lane_type, 1))
        return builder.shuffle_vector(single_lane, single_lane, _FIRST_LANE_INDICES)
    if numba_type.dtype == dtype:
        return operand
    convert = builder.fptrunc if dtype == types.float32 else builder.fpext
    return convert(operand, ir.VectorType(lane_type, FLOAT_LANES))


def _emit_row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, row_index, *_ = arguments
    index = builder.mul(row_index, row_index.type(FLOAT_LANES))
    pointer = get_element_pointer(context, builder, signature, (array, index), FLOAT_LANES)
    row_type = context.get_value_type(_FloatRowType(signature.args[0].dtype))
    return builder.bitcast(pointer, row_type.as_pointer())


@intrinsic
def load(_typing_context: Any, array: Any, _row_index: Any) -> Any:
    """Return `array[row_index]`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_emit_row_pointer(context, builder, signature, arguments), align=4)

    return _FloatRowType(array.dtype)(array, types.intp), generate_code


@intrinsic
def store(_typing_context: Any, array: Any, _row_index: Any, row: Any) -> Any:
    """Write `row` to `array[row_index]`, in the precision of `array`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = _emit_row(context, builder, arguments[-1], row, array.dtype)
        builder.store(value, _emit_row_pointer(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, row), generate_code


def _make_conversion_intrinsic(dtype: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_row(context, builder, arguments[0], signature.args[0], dtype)

    @intrinsic
    def convert(_typing_context: Any, operand: Any) -> Any:
        return _FloatRowType(dtype)(operand), generate_code

    return convert


def _make_binary_intrinsic(
    emit_operation: Callable[[Any, Any, Any], Any], result_type: Any = None
) -> Any:
    """Return an intrinsic on a row and a second operand, which takes the row's precision."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        left_type, right_type = signature.args
        right = _emit_row(context, builder, right, right_type, left_type.dtype)
        return emit_operation(builder, left, right)

    @intrinsic
    def apply_operation(_typing_context: Any, left: Any, right: Any) -> Any:
        return (result_type or left)(left, right), generate_code

    return apply_operation


def _emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _emit_minimum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _emit_all_at_most(builder: Any, left: Any, right: Any) -> Any:
    lane_mask = builder.bitcast(builder.fcmp_ordered("<=", left, right), ir.IntType(FLOAT_LANES))
    return builder.icmp_signed("==", lane_mask, lane_mask.type(-1))


@intrinsic
def select(_typing_context: Any, _condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return the row `if_true` if `condition` holds, and else `if_false`, without a branch."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        condition, *operands = arguments
        # LLVM would turn a selection by one boolean into a branch.
        lane_type = ir.IntType(if_true.dtype.bitwidth)
        single_lane = builder.bitcast(
            builder.sext(condition, lane_type), ir.VectorType(lane_type, 1)
        )
        mask = builder.shuffle_vector(single_lane, single_lane, _FIRST_LANE_INDICES)
        true_bits, false_bits = (builder.bitcast(operand, mask.type) for operand in operands)
        changes = builder.and_(builder.xor(true_bits, false_bits), mask)
        return builder.bitcast(builder.xor(false_bits, changes), operands[0].type)

    return if_true(types.boolean, if_true, if_false), generate_code


@intrinsic
def get_largest_lane(_typing_context: Any, row: Any) -> Any:
    """Return the largest number of `row`."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        indices = map(ir.IntType(32), range(FLOAT_LANES))
        lanes = (builder.extract_element(arguments[0], index) for index in indices)
        return functools.reduce(functools.partial(_emit_maximum, builder), lanes)

    return row.dtype(row), generate_code


to_single = _make_conversion_intrinsic(types.float32)
to_double = _make_conversion_intrinsic(types.float64)
add = _make_binary_intrinsic(ir.IRBuilder.fadd)
subtract = _make_binary_intrinsic(ir.IRBuilder.fsub)
multiply = _make_binary_intrinsic(ir.IRBuilder.fmul)
divide = _make_binary_intrinsic(ir.IRBuilder.fdiv)
maximum = _make_binary_intrinsic(_emit_maximum)
minimum = _make_binary_intrinsic(_emit_minimum)
is_at_most = _make_binary_intrinsic(_emit_all_at_most, types.boolean)  # In every lane, without NaN.
