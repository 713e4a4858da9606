"""Classify and copy sequence characters 64 at a time, and kernels for record names.

LLVM lowers the vectors to the instructions that the CPU has. They are not the vectors of
`runtime.simd`, whose width varies: here a FASTA line and a 64-bit mask determine the width.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastscan.kernels.runtime.jit import (
    Int64Array,
    ReadOnlyBytes,
    UInt8Array,
    UInt64Array,
    helper,
    intrinsic,
    kernel,
    unsigned,
)
from fastscan.kernels.runtime.simd import find_lowest_set_bit, get_element_pointer

VECTOR_BYTES = 64

# Case masks: the bits of a character that are compared with an uppercase letter.
ANY_CASE = 0xDF
UPPERCASE_ONLY = 0xFF

# The IUPAC codes, X for a masked base, and the gap characters of alignments.
VALID_CHARACTERS = b"ACGTURYSWKMBDHVNXacgturyswkmbdhvnx-."
IS_VALID_CHARACTER = np.zeros(256, np.bool_)
IS_VALID_CHARACTER[list(VALID_CHARACTERS)] = True

_BYTE_VECTOR = ir.VectorType(ir.IntType(8), VECTOR_BYTES)
_FNV_OFFSET_BASIS = np.uint64(0xCBF29CE484222325)
_FNV_PRIME = np.uint64(0x100000001B3)


def _emit_vector_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit an unaligned load from the array and index that are the first two `arguments`."""
    pointer = get_element_pointer(context, builder, signature, arguments, VECTOR_BYTES)
    return builder.load(builder.bitcast(pointer, _BYTE_VECTOR.as_pointer()), align=1)


def _emit_broadcast(builder: Any, byte: Any) -> Any:
    """Emit a vector with `byte` in every lane."""
    vector = builder.insert_element(_BYTE_VECTOR(None), byte, ir.IntType(32)(0))
    zero_indices = ir.VectorType(ir.IntType(32), VECTOR_BYTES)(None)
    return builder.shuffle_vector(vector, vector, zero_indices)


def make_matcher(characters: bytes) -> Any:
    """Make the intrinsic `match(sequence, index, case_mask)`, which returns a 64-bit mask.

    Bit `i` is set if `sequence[index + i] & case_mask` is one of `characters`.
    """

    def emit_match(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, _, case_mask = arguments
        vector = _emit_vector_load(context, builder, signature, arguments)
        vector = builder.and_(vector, _emit_broadcast(builder, case_mask))
        matches = ir.VectorType(ir.IntType(1), VECTOR_BYTES)(None)
        for character in characters:
            is_equal = builder.icmp_unsigned("==", vector, _BYTE_VECTOR([character] * VECTOR_BYTES))
            matches = builder.or_(matches, is_equal)
        return builder.bitcast(matches, ir.IntType(VECTOR_BYTES))

    def match_characters(_: Any, sequence: Any, index: Any, case_mask: Any) -> Any:
        return types.int64(sequence, types.int64, types.uint8), emit_match

    return intrinsic(match_characters)


_match_common_characters = make_matcher(b"ACGTN")
match_bases = make_matcher(b"ACGTU")


@intrinsic
def _copy_vector(_: Any, source: Any, source_index: Any, target: Any, target_index: Any) -> Any:
    """Copy `VECTOR_BYTES` bytes from `source[source_index:]` to `target[target_index:]`."""

    def emit_copy(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target_signature = signature.replace(args=signature.args[2:])
        pointer = get_element_pointer(
            context, builder, target_signature, arguments[2:], VECTOR_BYTES
        )
        vector = _emit_vector_load(context, builder, signature, arguments)
        builder.store(vector, builder.bitcast(pointer, _BYTE_VECTOR.as_pointer()), align=1)

    return types.void(source, types.int64, target, types.int64), emit_copy


@helper
def copy_valid_characters(
    source: ReadOnlyBytes, source_index: int, target: UInt8Array, target_index: int
) -> int:
    """Copy a run of valid characters and return its length, which is at most `VECTOR_BYTES`.

    The length is 0 only if `source[source_index]` is invalid. Bytes of `target` after the run may
    be overwritten. Requires both indices to be within their arrays.
    """
    if source_index + VECTOR_BYTES <= len(source) and target_index + VECTOR_BYTES <= len(target):
        _copy_vector(source, source_index, target, target_index)
        uncommon_mask = ~_match_common_characters(source, source_index, ANY_CASE)
        run_length = find_lowest_set_bit(uncommon_mask) if uncommon_mask else VECTOR_BYTES
        if run_length:
            return run_length
    character = source[unsigned(source_index)]
    target[unsigned(target_index)] = character
    return 1 if IS_VALID_CHARACTER[character] else 0


@helper
def count_invalid_characters(sequence: ReadOnlyBytes) -> int:
    """Count the bytes of `sequence` that are not in `VALID_CHARACTERS`."""
    invalid_count = 0
    vector_end = len(sequence) - len(sequence) % VECTOR_BYTES
    for start in range(0, vector_end, VECTOR_BYTES):
        uncommon_mask = ~_match_common_characters(sequence, start, ANY_CASE)
        while uncommon_mask:
            index = start + find_lowest_set_bit(uncommon_mask)
            if not IS_VALID_CHARACTER[sequence[unsigned(index)]]:
                invalid_count += 1
            uncommon_mask &= uncommon_mask - 1
    for index in range(vector_end, len(sequence)):
        if not IS_VALID_CHARACTER[sequence[unsigned(index)]]:
            invalid_count += 1
    return invalid_count


@kernel
def count_invalid_characters_kernel(sequence: ReadOnlyBytes) -> int:
    """Call `count_invalid_characters`, which only kernels can call, from Python."""
    return count_invalid_characters(sequence)


@kernel
def hash_strings(data: ReadOnlyBytes, offsets: Int64Array, hashes: UInt64Array) -> None:
    """Write the FNV-1a hash of `data[offsets[i]:offsets[i + 1]]` to each `hashes[i]`.

    Requires `len(hashes) + 1` offsets, all within `data`.
    """
    for string_index in range(len(hashes)):
        hash_value = _FNV_OFFSET_BASIS
        for byte_index in range(offsets[string_index], offsets[string_index + 1]):
            hash_value = (hash_value ^ np.uint64(data[unsigned(byte_index)])) * _FNV_PRIME
        hashes[string_index] = hash_value
