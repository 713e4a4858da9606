"""Intrinsics on rows of eight 32-bit lanes, which LLVM maps to the vectors of any CPU.

An operand is a row, a block of eight rows that stay in registers, or an integer. An integer is
broadcast to every lane, and a row to every row of a block. A lane holds an integer or the bits of
a float. Floating-point operations are never fused or reordered, so every CPU rounds identically.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from fastscan.kernels.runtime.jit import intrinsic
from fastscan.kernels.runtime.simd import get_element_pointer

ROW_LANES = 8
HALF_LANES = ROW_LANES // 2
BLOCK_ROWS = 8
BLOCK_LANES = BLOCK_ROWS * ROW_LANES
MIN_EXPONENT = -127  # `exp2` maps it to 0.

_LANE_BYTES = 4
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_INTEGER_ROW = ir.VectorType(_INT32, ROW_LANES)
_FLOAT_ROW = ir.VectorType(ir.FloatType(), ROW_LANES)
_INTEGER_HALF = ir.VectorType(_INT32, HALF_LANES)
_DOUBLE_HALF = ir.VectorType(ir.DoubleType(), HALF_LANES)
_FLOAT_MANTISSA_BITS = 23
# A polynomial for 2^x with x from 0 to 1, within 2e-7 and exact at 0. The highest degree is first.
_EXP2_COEFFICIENTS = (0.00186713, 0.009017031, 0.055799913, 0.24016444, 0.6931513, 1.0)

type _Emitter = Callable[..., Any]


class _RowsType(types.Type):
    """The Numba type of `row_count` rows."""

    def __init__(self, row_count: int) -> None:
        self.row_count = row_count
        super().__init__(f"int32x{ROW_LANES}x{row_count}")


@register_model(_RowsType)
class _RowsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _RowsType) -> None:
        super().__init__(manager, numba_type, ir.ArrayType(_INTEGER_ROW, numba_type.row_count))


def _make_constant_row(value: int) -> Any:
    return _INTEGER_ROW([value] * ROW_LANES)


def _emit_shuffle(builder: Any, vector: Any, lane_indices: list[int]) -> Any:
    mask = ir.VectorType(_INT32, len(lane_indices))(lane_indices)
    return builder.shuffle_vector(vector, vector, mask)


def _unpack_rows(builder: Any, operand: Any, row_count: int = 1) -> list[Any]:
    """Return the rows of `operand`, after broadcasting it to at least `row_count` rows."""
    if isinstance(operand.type, ir.ArrayType):
        rows = cgutils.unpack_tuple(builder, operand)
    else:
        single_lane = builder.bitcast(builder.trunc(operand, _INT32), ir.VectorType(_INT32, 1))
        rows = [_emit_shuffle(builder, single_lane, [0] * ROW_LANES)]
    return rows * row_count if len(rows) == 1 else rows


def _emit_pointers(
    context: Any, builder: Any, signature: Any, arguments: Any, vector_type: Any, count: int
) -> list[Any]:
    """Emit the addresses of `count` consecutive vectors, from the first two `arguments` on."""
    lane_bytes = 8 if vector_type == _DOUBLE_HALF else _LANE_BYTES
    element_bytes = signature.args[0].dtype.bitwidth // 8
    element_count = count * vector_type.count * lane_bytes // element_bytes
    pointer = get_element_pointer(context, builder, signature, arguments, element_count)
    pointer = builder.bitcast(pointer, vector_type.as_pointer())
    return [builder.gep(pointer, [_INT64(index)]) for index in range(count)]


def _emit_repeated_load(builder: Any, pointer: Any, vector_type: Any) -> Any:
    """Emit a row that repeats the vector at `pointer`."""
    lane_indices = [lane % vector_type.count for lane in range(ROW_LANES)]
    return _emit_shuffle(builder, builder.load(pointer, align=1), lane_indices)


def _make_load_intrinsic(vector_type: Any, row_count: int) -> Any:
    """Return an intrinsic `(array, index)` that loads each row from a vector of `vector_type`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointers = _emit_pointers(context, builder, signature, arguments, vector_type, row_count)
        rows = [_emit_repeated_load(builder, pointer, vector_type) for pointer in pointers]
        return cgutils.pack_array(builder, rows)

    @intrinsic
    def load_rows(_typing_context: Any, array: Any, _index: Any) -> Any:
        return _RowsType(row_count)(array, types.intp), generate_code

    return load_rows


load = _make_load_intrinsic(_INTEGER_ROW, 1)
load_block = _make_load_intrinsic(_INTEGER_ROW, BLOCK_ROWS)
# Each row gets the next HALF_LANES elements in both of its halves.
load_block_of_halves = _make_load_intrinsic(_INTEGER_HALF, BLOCK_ROWS)


@intrinsic
def store(_typing_context: Any, array: Any, _index: Any, operand: Any) -> Any:
    """Write the bits of `operand` to `array`, from `index` on."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows = _unpack_rows(builder, arguments[-1])
        pointers = _emit_pointers(context, builder, signature, arguments, _INTEGER_ROW, len(rows))
        for row, pointer in zip(rows, pointers, strict=True):
            builder.store(row, pointer, align=1)

    return types.void(array, types.intp, operand), generate_code


def _make_half_store_intrinsic(half: int, convert: _Emitter = lambda _builder, lanes: lanes) -> Any:
    """Return an intrinsic `(array, index, row)` that stores the `half` 0 or 1 of `row`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        (row,) = _unpack_rows(builder, arguments[-1])
        indices = [half * HALF_LANES + lane for lane in range(HALF_LANES)]
        values = convert(builder, _emit_shuffle(builder, row, indices))
        (pointer,) = _emit_pointers(context, builder, signature, arguments, values.type, 1)
        builder.store(values, pointer, align=1)

    @intrinsic
    def store_half(_typing_context: Any, array: Any, _index: Any, row: Any) -> Any:
        return types.void(array, types.intp, row), generate_code

    return store_half


store_first_half = _make_half_store_intrinsic(0)
store_second_half = _make_half_store_intrinsic(1)


def _make_gather_intrinsic(vector_type: Any) -> Any:
    """Return an intrinsic `(table, start, offsets, index, mask)` that loads a block.

    Row `r` repeats the vector of `vector_type` at `table[start + (offsets[index + r] & mask)]`.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table_value, start, *offset_arguments, mask = arguments
        offset_signature = signature.replace(args=signature.args[2:])
        offsets_pointer = get_element_pointer(
            context, builder, offset_signature, offset_arguments, BLOCK_ROWS
        )
        rows = []
        for row_index in range(BLOCK_ROWS):
            offset = builder.load(builder.gep(offsets_pointer, [_INT64(row_index)]))
            index = builder.add(builder.and_(builder.zext(offset, _INT64), mask), start)
            (pointer,) = _emit_pointers(
                context, builder, signature, (table_value, index), vector_type, 1
            )
            rows.append(_emit_repeated_load(builder, pointer, vector_type))
        return cgutils.pack_array(builder, rows)

    @intrinsic
    def gather_rows(
        _typing_context: Any, table: Any, _start: Any, offsets: Any, _index: Any, _mask: Any
    ) -> Any:
        signature = _RowsType(BLOCK_ROWS)(table, types.intp, offsets, types.intp, types.intp)
        return signature, generate_code

    return gather_rows


gather = _make_gather_intrinsic(_INTEGER_ROW)
gather_pairs = _make_gather_intrinsic(ir.VectorType(_INT32, 2))


def _get_elementwise_overload(emit_operation: _Emitter, *operand_types: Any) -> Any:
    """Return the signature and code generator that apply `emit_operation` row by row."""
    row_count = max(getattr(operand_type, "row_count", 1) for operand_type in operand_types)

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        operands = [_unpack_rows(builder, operand, row_count) for operand in arguments]
        results = [emit_operation(builder, *rows) for rows in zip(*operands, strict=True)]
        return cgutils.pack_array(builder, results)

    return _RowsType(row_count)(*operand_types), generate_code


def _make_unary_intrinsic(emit_operation: _Emitter) -> Any:
    @intrinsic
    def apply_operation(_typing_context: Any, operand: Any) -> Any:
        return _get_elementwise_overload(emit_operation, operand)

    return apply_operation


def _make_binary_intrinsic(emit_operation: _Emitter) -> Any:
    @intrinsic
    def apply_operation(_typing_context: Any, left: Any, right: Any) -> Any:
        return _get_elementwise_overload(emit_operation, left, right)

    return apply_operation


def _emit_select_greater(builder: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
    return builder.select(builder.icmp_signed(">", left, right), if_true, if_false)


def _emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    return _emit_select_greater(builder, left, right, left, right)


def _emit_float_operation(emit_operation: _Emitter, builder: Any, *rows: Any) -> Any:
    result = emit_operation(builder, *(builder.bitcast(row, _FLOAT_ROW) for row in rows))
    return builder.bitcast(result, _INTEGER_ROW)


_emit_float_add = functools.partial(_emit_float_operation, ir.IRBuilder.fadd)

broadcast = _make_unary_intrinsic(lambda _builder, row: row)
broadcast_first_half_end = _make_unary_intrinsic(
    lambda builder, row: _emit_shuffle(builder, row, [HALF_LANES - 1] * ROW_LANES)
)
# The first half gets lane 0, and the second half lane 1.
broadcast_pair_to_halves = _make_unary_intrinsic(
    lambda builder, row: _emit_shuffle(builder, row, [0] * HALF_LANES + [1] * HALF_LANES)
)
add = _make_binary_intrinsic(ir.IRBuilder.add)
subtract = _make_binary_intrinsic(ir.IRBuilder.sub)
multiply = _make_binary_intrinsic(ir.IRBuilder.mul)
bit_and = _make_binary_intrinsic(ir.IRBuilder.and_)
bit_or = _make_binary_intrinsic(ir.IRBuilder.or_)
bit_xor = _make_binary_intrinsic(ir.IRBuilder.xor)
shift_left = _make_binary_intrinsic(ir.IRBuilder.shl)
shift_right = _make_binary_intrinsic(ir.IRBuilder.lshr)
maximum = _make_binary_intrinsic(_emit_maximum)
add_floats = _make_binary_intrinsic(_emit_float_add)
multiply_floats = _make_binary_intrinsic(
    functools.partial(_emit_float_operation, ir.IRBuilder.fmul)
)


@intrinsic
def select_greater(_typing_context: Any, left: Any, right: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true` in the lanes where `left > right`, and `if_false` in the others."""
    return _get_elementwise_overload(_emit_select_greater, left, right, if_true, if_false)


def _make_reduction_intrinsics(emit_operation: _Emitter, scalar_type: Any) -> tuple[Any, Any]:
    """Return the intrinsics that reduce a block to a row, and a row to a number, pairwise."""

    def reduce_rows(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        rows = _unpack_rows(builder, *arguments)
        while len(rows) > 1:
            pairs = zip(rows[::2], rows[1::2], strict=True)
            rows = [emit_operation(builder, *pair) for pair in pairs]
        return cgutils.pack_array(builder, rows)

    def reduce_lanes(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (row,) = _unpack_rows(builder, *arguments)
        for distance in (4, 2, 1):
            partners = _emit_shuffle(builder, row, [lane ^ distance for lane in range(ROW_LANES)])
            row = emit_operation(builder, row, partners)
        first_lane = builder.extract_element(row, _INT32(0))
        return builder.bitcast(first_lane, context.get_value_type(scalar_type))

    @intrinsic
    def reduce_block(_typing_context: Any, block: Any) -> Any:
        return _RowsType(1)(block), reduce_rows

    @intrinsic
    def reduce_row(_typing_context: Any, row: Any) -> Any:
        return scalar_type(row), reduce_lanes

    return reduce_block, reduce_row


find_max_row, find_max_lane = _make_reduction_intrinsics(_emit_maximum, types.int32)
sum_float_rows, sum_float_lanes = _make_reduction_intrinsics(_emit_float_add, types.float32)


def _emit_exp2(fraction_bits: int, builder: Any, exponents: Any) -> Any:
    fraction_mask = _make_constant_row((1 << fraction_bits) - 1)
    fractions = builder.sitofp(builder.and_(exponents, fraction_mask), _FLOAT_ROW)
    # Scaling the coefficients saves dividing the fractions by 2^fraction_bits.
    degrees = reversed(range(len(_EXP2_COEFFICIENTS)))
    polynomial, *lower_coefficients = (
        _FLOAT_ROW([math.ldexp(coefficient, -fraction_bits * degree)] * ROW_LANES)
        for degree, coefficient in zip(degrees, _EXP2_COEFFICIENTS, strict=True)
    )
    for coefficient in lower_coefficients:
        polynomial = builder.fadd(builder.fmul(polynomial, fractions), coefficient)
    integer_parts = builder.ashr(exponents, _make_constant_row(fraction_bits))
    exponent_fields = builder.shl(integer_parts, _make_constant_row(_FLOAT_MANTISSA_BITS))
    return builder.add(builder.bitcast(polynomial, _INTEGER_ROW), exponent_fields)


def make_exp2_intrinsic(fraction_bits: int) -> Any:
    """Return an intrinsic that maps fixed-point values x to the bits of the floats 2^x.

    The values have `fraction_bits` fractional bits, and must lie between MIN_EXPONENT and 127.
    """
    return _make_unary_intrinsic(functools.partial(_emit_exp2, fraction_bits))


def make_float64_store_intrinsic(half: int, bias: int, unit: float) -> Any:
    """Return an intrinsic `(array, index, row)` that stores the `half` 0 or 1 of `row` as float64.

    A lane x becomes `(x - bias) * unit`, or NaN if x is negative.
    """

    def convert_lanes(builder: Any, lanes: Any) -> Any:
        values = builder.sitofp(lanes, _DOUBLE_HALF)
        is_negative = builder.fcmp_ordered("<", values, _DOUBLE_HALF(None))
        values = builder.fsub(values, _DOUBLE_HALF([float(bias)] * HALF_LANES))
        values = builder.fmul(values, _DOUBLE_HALF([unit] * HALF_LANES))
        return builder.select(is_negative, _DOUBLE_HALF([math.nan] * HALF_LANES), values)

    return _make_half_store_intrinsic(half, convert_lanes)
