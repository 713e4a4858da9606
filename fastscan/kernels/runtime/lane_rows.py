"""Intrinsics on rows of LANES_PER_GROUP bytes, for filters that have one motif in each lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.jit import intrinsic

LANES_PER_GROUP = 32  # On every CPU. With wider rows, the tables would exceed the L1 cache.
STEP_COUNT = 8

_INT64 = ir.IntType(64)


def _emit_opaque_copy(builder: Any, integer: Any) -> Any:
    """Hide a value's origin from LLVM, which would keep every step's address, and spill them."""
    return builder.asm(ir.FunctionType(_INT64, [_INT64]), "", "=r,0", [integer], side_effect=False)


def make_stepping_intrinsic(lookup_count: int, addend_offset: int | None) -> Any:
    """Return the intrinsic `(stream, index, stride, table, sums)`, which takes STEP_COUNT steps.

    A step reads a code from `stream`, and then advances `index` by `stride`. `table` has
    `lookup_count` rows for each code. The first starts a sum, and each of the others is added, with
    saturation, to the sum that started so many steps earlier. Unless `addend_offset` is None, a
    step also adds `stream[index + addend_offset]` to all lanes of the sum that it completes.

    The intrinsic returns the completed sums, and the `lookup_count - 1` unfinished `sums`.
    """
    rows_type = simd.ByteVectorsType(lookup_count, LANES_PER_GROUP)

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stream, index, stride, table, sums = arguments
        table_signature = rows_type(signature.args[3], types.int64)

        def emit_stream_load(index: Any) -> Any:
            pointer = simd.get_element_pointer(context, builder, signature, (stream, index), 1)
            return builder.zext(builder.load(pointer), _INT64)

        partial_sums = cgutils.unpack_tuple(builder, sums)
        totals = []
        for _ in range(STEP_COUNT):
            row_start = builder.mul(emit_stream_load(index), _INT64(lookup_count * LANES_PER_GROUP))
            first_row, *rows = simd.emit_load(
                context, builder, table_signature, (table, row_start), rows_type
            )
            pairs = zip(partial_sums, rows, strict=True)
            *continued_sums, total = (simd.emit_saturating_add(builder, *pair) for pair in pairs)
            partial_sums = [first_row, *continued_sums]
            if addend_offset is not None:
                addend = emit_stream_load(builder.add(index, _INT64(addend_offset)))
                addends = simd.emit_broadcast(builder, addend, LANES_PER_GROUP)
                total = simd.emit_saturating_add(builder, total, addends)
            totals.append(total)
            index = _emit_opaque_copy(builder, builder.add(index, stride))
        results = [cgutils.pack_array(builder, totals), cgutils.pack_array(builder, partial_sums)]
        return context.make_tuple(builder, signature.return_type, results)

    @intrinsic
    def take_steps(_: Any, stream: Any, index: Any, stride: Any, table: Any, sums: Any) -> Any:
        totals_type = simd.ByteVectorsType(STEP_COUNT, LANES_PER_GROUP)
        return_type = types.BaseTuple.from_types([totals_type, sums])
        return return_type(stream, types.int64, types.int64, table, sums), generate_code

    return take_steps
