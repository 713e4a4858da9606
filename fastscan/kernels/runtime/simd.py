"""Intrinsics on vectors of bytes. Only `look_up` differs between instruction sets.

An operand is one vector or a block of several vectors, which stay in registers. An integer operand
is broadcast to every lane.

An intrinsic is a function of its arguments' Numba types. It returns its signature and a function
that generates the LLVM IR.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model
from numpy.typing import NDArray

from fastscan.kernels.runtime.cache import CHECKS_BOUNDS
from fastscan.kernels.runtime.jit import TARGET_FEATURES, TARGET_TRIPLE, intrinsic


class _InstructionSet(NamedTuple):
    lane_count: int  # Bytes in a vector.
    lookup_bases: int  # Bases in the index of a lookup table.
    shuffle_instruction: str


# In order of preference.
_INSTRUCTION_SETS = {
    "avx512vbmi": _InstructionSet(64, 3, "llvm.x86.avx512.permvar.qi.512"),
    "avx512bw": _InstructionSet(64, 2, "llvm.x86.avx512.pshuf.b.512"),
    "avx2": _InstructionSet(32, 2, "llvm.x86.avx2.pshuf.b"),
    "ssse3": _InstructionSet(16, 2, "llvm.x86.ssse3.pshuf.b.128"),
    "neon": _InstructionSet(16, 3, "llvm.aarch64.neon.tbl4.v16i8"),
    "portable": _InstructionSet(1, 4, ""),
}


def _select_backend() -> str:
    """Return the name of the best instruction set that the compilation target supports."""
    if TARGET_TRIPLE.startswith(("aarch64", "arm64")):
        return "neon"
    features = TARGET_FEATURES.split(",")
    for name in _INSTRUCTION_SETS:
        # 32-bit Arm also reports "+neon", but lacks the AArch64 shuffle instruction.
        if name != "neon" and f"+{name}" in features:
            return name
    return "portable"


BACKEND = _select_backend()
LANES, LOOKUP_BASES, _SHUFFLE_INSTRUCTION = _INSTRUCTION_SETS[BACKEND]
TABLE_SIZE = 4**LOOKUP_BASES  # Entries in a lookup table.
_VECTORS_PER_BLOCK = 8
BLOCK_LANES = _VECTORS_PER_BLOCK * LANES
SATURATED = 255  # The largest value of a lane, and the result of a true comparison.

_CACHE_LINE_BYTES = 64
_INT8 = ir.IntType(8)
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)
_VECTOR = ir.VectorType(_INT8, LANES)


def allocate_aligned[Scalar: np.generic](length: int, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Return an array of `length` zeros that starts on a cache line. Call it from Python only."""
    byte_count = length * np.dtype(dtype).itemsize
    memory = np.zeros(byte_count + _CACHE_LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE_BYTES
    return np.ndarray(length, dtype, memory, start)


class ByteVectorsType(types.Type):
    """The Numba type of `vector_count` vectors. LLVM splits those that exceed a register."""

    def __init__(self, vector_count: int, lane_count: int = LANES) -> None:
        self.vector_count = vector_count
        self.lane_count = lane_count
        super().__init__(f"bytes{lane_count}x{vector_count}")


@register_model(ByteVectorsType)
class _ByteVectorsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: ByteVectorsType) -> None:
        vector_type = ir.VectorType(_INT8, numba_type.lane_count)
        super().__init__(manager, numba_type, ir.ArrayType(vector_type, numba_type.vector_count))


def _emit_call(builder: Any, name: str, return_type: Any, arguments: list[Any]) -> Any:
    """Emit a call of the LLVM intrinsic `name`."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


def _emit_shuffle(builder: Any, left: Any, right: Any, lane_indices: list[int]) -> Any:
    """Select `lane_indices` from the concatenation of `left` and `right`."""
    mask = ir.Constant(ir.VectorType(_INT32, len(lane_indices)), lane_indices)
    return builder.shuffle_vector(left, right, mask)


def emit_broadcast(builder: Any, integer: Any, lane_count: int) -> Any:
    """Emit a vector with the lowest byte of `integer` in every lane."""
    single_lane = builder.bitcast(builder.trunc(integer, _INT8), ir.VectorType(_INT8, 1))
    return _emit_shuffle(builder, single_lane, single_lane, [0] * lane_count)


def _unpack_vectors(builder: Any, operand: Any, like: ByteVectorsType | None = None) -> list[Any]:
    """Return the vectors of `operand`. An integer or one vector is broadcast to the type `like`."""
    like = like or ByteVectorsType(1)
    if isinstance(operand.type, ir.ArrayType):
        vectors = cgutils.unpack_tuple(builder, operand)
    else:
        vectors = [emit_broadcast(builder, operand, like.lane_count)]
    return vectors * like.vector_count if len(vectors) == 1 else vectors


def get_element_pointer(
    context: Any, builder: Any, signature: Any, arguments: Any, element_count: int
) -> Any:
    """Emit the address of `array[index]`, for an intrinsic whose `arguments` start with those two.

    With bounds checks enabled, it checks all `element_count` elements from `index` on.
    """
    array_type, index_type, *_ = signature.args
    array_value, index_value, *_ = arguments
    array = context.make_array(array_type)(context, builder, array_value)
    index = context.cast(builder, index_value, index_type, types.intp)
    if CHECKS_BOUNDS:
        last_index = builder.add(index, index.type(element_count - 1))
        cgutils.do_boundscheck(context, builder, index, array.nitems)
        cgutils.do_boundscheck(context, builder, last_index, array.nitems)
    return builder.gep(array.data, [index])


def emit_load(
    context: Any, builder: Any, signature: Any, arguments: Any, vectors_type: ByteVectorsType
) -> list[Any]:
    """Emit the loads of consecutive vectors from the array and index that start `arguments`."""
    byte_count = vectors_type.vector_count * vectors_type.lane_count
    pointer = get_element_pointer(context, builder, signature, arguments, byte_count)
    pointer = builder.bitcast(pointer, ir.VectorType(_INT8, vectors_type.lane_count).as_pointer())
    indices = range(vectors_type.vector_count)
    return [builder.load(builder.gep(pointer, [_INT64(index)]), align=1) for index in indices]


def make_load_intrinsic(vector_count: int, lane_count: int = LANES) -> Any:
    """Return an intrinsic `(array, index)` that loads `vector_count` vectors from `index` on."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vectors = emit_load(context, builder, signature, arguments, signature.return_type)
        return cgutils.pack_array(builder, vectors)

    @intrinsic
    def load_vectors(_typing_context: Any, array: Any, index: Any) -> Any:
        return ByteVectorsType(vector_count, lane_count)(array, index), generate_code

    return load_vectors


load = make_load_intrinsic(1)
load_block = make_load_intrinsic(_VECTORS_PER_BLOCK)


@intrinsic
def store(_typing_context: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write one or more vectors to `array`, from `index` on."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        *_, operand = arguments
        values = _unpack_vectors(builder, operand)
        pointer = get_element_pointer(
            context, builder, signature, arguments, vector.vector_count * vector.lane_count
        )
        pointer = builder.bitcast(pointer, values[0].type.as_pointer())
        for offset, value in enumerate(values):
            builder.store(value, builder.gep(pointer, [_INT64(offset)]), align=1)

    return types.void(array, index, vector), generate_code


def _emit_scalar_lookups(builder: Any, table_pointer: Any, code_vectors: list[Any]) -> list[Any]:
    """Look up vectors of one lane with ordinary loads."""
    codes = [builder.zext(builder.bitcast(vector, _INT8), _INT64) for vector in code_vectors]
    entries = [builder.load(builder.gep(table_pointer, [code])) for code in codes]
    return [builder.bitcast(entry, _VECTOR) for entry in entries]


def _emit_shuffle_lookups(builder: Any, table_pointer: Any, code_vectors: list[Any]) -> list[Any]:
    """Look up every lane at once with the shuffle instruction."""
    table_type = ir.VectorType(_INT8, TABLE_SIZE)
    table = builder.load(builder.bitcast(table_pointer, table_type.as_pointer()), align=1)
    # A table shorter than a vector is repeated; a longer one is passed as several vectors.
    table_vectors = []
    for start in range(0, TABLE_SIZE, LANES):
        entry_indices = [(start + lane) % TABLE_SIZE for lane in range(LANES)]
        table_vectors.append(_emit_shuffle(builder, table, table, entry_indices))
    return [
        _emit_call(builder, _SHUFFLE_INSTRUCTION, _VECTOR, [*table_vectors, codes])
        for codes in code_vectors
    ]


@intrinsic
def look_up(_typing_context: Any, tables: Any, table_start: Any, codes: Any) -> Any:
    """Return `tables[table_start + code]` in every lane. Requires `codes` below TABLE_SIZE."""
    emit_lookups = _emit_scalar_lookups if BACKEND == "portable" else _emit_shuffle_lookups

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table_pointer = get_element_pointer(context, builder, signature, arguments, TABLE_SIZE)
        *_, operand = arguments
        entries = emit_lookups(builder, table_pointer, _unpack_vectors(builder, operand))
        return cgutils.pack_array(builder, entries)

    return codes(tables, table_start, codes), generate_code


def _make_binary_intrinsic(emit_operation: Callable[[Any, Any, Any], Any]) -> Any:
    """Return an intrinsic that applies `emit_operation(builder, left, right)` vector by vector."""

    def generate_code(_context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        like = signature.return_type
        lefts, rights = (_unpack_vectors(builder, operand, like) for operand in arguments)
        pairs = zip(lefts, rights, strict=True)
        return cgutils.pack_array(builder, [emit_operation(builder, *pair) for pair in pairs])

    @intrinsic
    def apply_operation(_typing_context: Any, left: Any, right: Any) -> Any:
        return_type = left if isinstance(left, ByteVectorsType) else ByteVectorsType(1)
        return return_type(left, right), generate_code

    return apply_operation


def emit_saturating_add(builder: Any, left: Any, right: Any) -> Any:
    """Emit the sum of two vectors, limited to SATURATED in each lane."""
    return _emit_call(builder, f"llvm.uadd.sat.v{left.type.count}i8", left.type, [left, right])


def _emit_comparison(operator: str, builder: Any, left: Any, right: Any) -> Any:
    return builder.sext(builder.icmp_unsigned(operator, left, right), left.type)


bit_and = _make_binary_intrinsic(ir.IRBuilder.and_)
bit_or = _make_binary_intrinsic(ir.IRBuilder.or_)
bit_xor = _make_binary_intrinsic(ir.IRBuilder.xor)
shift_left = _make_binary_intrinsic(ir.IRBuilder.shl)
shift_right = _make_binary_intrinsic(ir.IRBuilder.lshr)
add_saturating = _make_binary_intrinsic(emit_saturating_add)
# A comparison gives SATURATED in the lanes where it holds, and 0 in the others.
compare_equal = _make_binary_intrinsic(functools.partial(_emit_comparison, "=="))


@intrinsic
def reduce_minimum(_typing_context: Any, operand: Any) -> Any:
    """Return one vector with the smallest value of each lane among the vectors of `operand`."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        def emit_minimum(left: Any, right: Any) -> Any:
            return builder.select(builder.icmp_unsigned("<", left, right), left, right)

        minimum = functools.reduce(emit_minimum, _unpack_vectors(builder, *arguments))
        return cgutils.pack_array(builder, [minimum])

    return ByteVectorsType(1, operand.lane_count)(operand), generate_code


def _emit_unsaturated_mask(builder: Any, vector: Any) -> Any:
    lane_count = vector.type.count
    is_unsaturated = builder.icmp_unsigned("!=", vector, vector.type([SATURATED] * lane_count))
    return builder.zext(builder.bitcast(is_unsaturated, ir.IntType(lane_count)), _INT64)


@intrinsic
def get_unsaturated_masks(_typing_context: Any, operand: Any) -> Any:
    """Return one integer per vector of `operand`, with a bit set for each lane below SATURATED."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        vectors = _unpack_vectors(builder, *arguments)
        masks = [_emit_unsaturated_mask(builder, vector) for vector in vectors]
        return cgutils.pack_array(builder, masks)

    return types.UniTuple(types.int64, operand.vector_count)(operand), generate_code


@intrinsic
def has_unsaturated_lane(_typing_context: Any, operand: Any) -> Any:
    """Return whether any lane of `operand` is below SATURATED."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        conjunction = functools.reduce(builder.and_, _unpack_vectors(builder, *arguments))
        return cgutils.is_true(builder, _emit_unsaturated_mask(builder, conjunction))

    return types.boolean(operand), generate_code


@intrinsic
def find_lowest_set_bit(_typing_context: Any, bits: Any) -> Any:
    """Return the index of the lowest set bit. Requires that `bits` is not 0."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(*arguments, cgutils.true_bit)

    return types.int64(types.int64), generate_code


@intrinsic
def count_set_bits(_typing_context: Any, bits: Any) -> Any:
    """Return the number of set bits in `bits`."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(*arguments)

    return types.int64(types.int64), generate_code


# The operands of `llvm.prefetch`.
_PREFETCH_FOR_READ = _INT32(0)
_PREFETCH_MAX_LOCALITY = _INT32(3)
_PREFETCH_DATA_CACHE = _INT32(1)


@intrinsic
def prefetch(_typing_context: Any, array: Any, index: Any) -> Any:
    """Start loading `array[index]` into the CPU cache. `index` may be out of bounds."""

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        array_value, index_value = arguments
        data = context.make_array(array)(context, builder, array_value).data
        address = builder.bitcast(builder.gep(data, [index_value]), cgutils.voidptr_t)
        operands = [address, _PREFETCH_FOR_READ, _PREFETCH_MAX_LOCALITY, _PREFETCH_DATA_CACHE]
        _emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), operands)

    return types.void(array, types.intp), generate_code
