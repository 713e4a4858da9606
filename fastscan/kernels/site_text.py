"""Copy text, and binding sites as their strand reads them, one vector at a time."""

from typing import Any

from llvmlite import ir
from numba import types

from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.jit import ReadOnlyBytes, UInt8Array, helper, intrinsic, unsigned

VECTOR_SIZE = 32
_VECTOR = ir.VectorType(ir.IntType(8), VECTOR_SIZE)
_LOWERCASE_BIT = 0x20


def _emit_vector_pointer(
    context: Any, builder: Any, signature: Any, arguments: Any, first: int
) -> Any:
    """Emit a pointer to the vector in the array `arguments[first]`, at the next argument."""
    pair_signature = types.void(*signature.args[first:])
    pointer = simd.get_element_pointer(
        context, builder, pair_signature, arguments[first:], VECTOR_SIZE
    )
    return builder.bitcast(pointer, _VECTOR.as_pointer())


@intrinsic
def copy_vector(_context: Any, target: Any, _offset: Any, source: Any, _start: Any) -> Any:
    """Copy `VECTOR_SIZE` bytes."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = builder.load(
            _emit_vector_pointer(context, builder, signature, arguments, 2), align=1
        )
        builder.store(
            vector, _emit_vector_pointer(context, builder, signature, arguments, 0), align=1
        )

    return types.void(target, types.int64, source, types.int64), generate_code


@intrinsic
def _copy_base_vector(
    _context: Any, target: Any, _offset: Any, source: Any, _start: Any, _minus_mask: Any
) -> Any:
    """Copy `VECTOR_SIZE` bases as `_normalize_base` does, reversed if all mask bits are set."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def repeat(byte: int) -> Any:
            return _VECTOR([byte] * VECTOR_SIZE)

        def shuffle(vector: Any, indices: list[int]) -> Any:
            index_type = ir.VectorType(ir.IntType(32), VECTOR_SIZE)
            return builder.shuffle_vector(vector, vector, index_type(indices))

        bases = builder.load(
            _emit_vector_pointer(context, builder, signature, arguments, 2), align=1
        )
        bases = builder.and_(bases, repeat(0xFF ^ _LOWERCASE_BIT))
        is_uracil = builder.icmp_unsigned("==", bases, repeat(ord("U")))
        bases = builder.select(is_uracil, repeat(ord("T")), bases)
        reverse = shuffle(bases, list(range(VECTOR_SIZE))[::-1])
        is_gc = builder.icmp_unsigned("!=", builder.and_(reverse, repeat(2)), repeat(0))
        flips = builder.select(is_gc, repeat(ord("C") ^ ord("G")), repeat(ord("A") ^ ord("T")))
        mask_byte = builder.trunc(arguments[4], _VECTOR.element)
        mask = builder.insert_element(repeat(0), mask_byte, ir.IntType(32)(0))
        mask = shuffle(mask, [0] * VECTOR_SIZE)
        changes = builder.and_(builder.xor(bases, builder.xor(reverse, flips)), mask)
        pointer = _emit_vector_pointer(context, builder, signature, arguments, 0)
        builder.store(builder.xor(bases, changes), pointer, align=1)

    return types.void(target, types.int64, source, types.int64, types.int64), generate_code


@helper
def _normalize_base(character: int, is_minus: bool) -> int:
    """Convert a base to upper case with T for U, and complement it if `is_minus`."""
    base = min(character & ~_LOWERCASE_BIT, ord("T"))
    if not is_minus:
        return base
    is_gc = base & 2  # Among the bases in ASCII, bit 1 is set in C and G alone.
    return base ^ (ord("C") ^ ord("G") if is_gc else ord("A") ^ ord("T"))


@helper
def try_write_site(
    output: UInt8Array, offset: int, sequence: ReadOnlyBytes, start: int, signed_width: int
) -> int:
    """Do as `write_site` if one vector within `sequence` holds the site, or else return -1."""
    width = abs(signed_width)
    # All bits are set on the minus strand. The strand is too unpredictable to branch on.
    minus_mask = signed_width >> 63
    first_index = start + ((width - VECTOR_SIZE) & minus_mask)
    if width > VECTOR_SIZE or not 0 <= first_index <= len(sequence) - VECTOR_SIZE:
        return -1
    _copy_base_vector(output, offset, sequence, first_index, minus_mask)
    return offset + width


@helper
def write_site(
    output: UInt8Array, offset: int, sequence: ReadOnlyBytes, start: int, signed_width: int
) -> int:
    """Write the site at `start` as its strand reads it, and return the offset after it."""
    if offset + VECTOR_SIZE <= len(output):
        end = try_write_site(output, offset, sequence, start, signed_width)
        if end >= 0:
            return end
    width = abs(signed_width)
    is_minus = signed_width < 0
    for index in range(width):
        character = sequence[unsigned(start + (width - 1 - index if is_minus else index))]
        output[unsigned(offset + index)] = _normalize_base(character, is_minus)
    return offset + width
