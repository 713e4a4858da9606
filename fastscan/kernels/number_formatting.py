"""Write integers and floats as ASCII text, for use inside kernels.

Each `write_*` function writes into `output` at `offset` and returns the offset after the text.
Text is stored in 64-bit words, so `output` must extend `WORD_SIZE` bytes beyond that offset.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.jit import Int64Array, UInt8Array, helper, intrinsic, kernel, unsigned

WORD_SIZE = 8  # Bytes in a machine word.
MAX_DECIMALS = 14
MAX_NUMBER_LENGTH = 24  # An upper bound on the characters of any number.

_POWERS_OF_TEN = 10 ** np.arange(19)
# Entry n holds the four decimal digits of n, one in each byte, the leading digit lowest.
_DIGIT_TABLE = (
    (np.arange(10_000)[:, None] // _POWERS_OF_TEN[3::-1] % 10).astype(np.uint8).view("<u4").ravel()
)
_BYTE_ALIGNMENT_MASK = 0b111000  # Rounds a bit index in a word down to the start of its byte.
_ASCII_ZEROS = int.from_bytes(b"0" * WORD_SIZE)
_NAN_TEXT = int.from_bytes(b"nan", "little")
_INFINITY_TEXT = int.from_bytes(b"inf", "little")
_FRACTION_TEMPLATE = int.from_bytes(b".000", "little")
_MANTISSA_TEMPLATE = int.from_bytes(b"0.000", "little")
_MAX_SHORT_EXPONENT = 99
# Entry `exponent + _MAX_SHORT_EXPONENT` holds text such as "e-05".
_EXPONENT_TABLE = np.frombuffer(
    b"".join(
        b"e%+03d" % exponent for exponent in range(-_MAX_SHORT_EXPONENT, _MAX_SHORT_EXPONENT + 1)
    ),
    "<u4",
)
# Adding this to a small float rounds it to an integer, which the low bits of the sum then hold.
_ROUNDING_TERM = 2.0**52
_MAX_ROUNDING_ERROR = 0.499_999  # Nearer to a tie, the error of a product could decide.

_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_LOG10_OF_2_SHIFT = 18
_LOG10_OF_2 = 78913  # In fixed point, with `_LOG10_OF_2_SHIFT` fractional bits.
_MAX_FIXED_NOTATION = 1e15  # With more digits than this, fixed notation becomes scientific.

_MIN_POWER = -309
_MAX_POWER = 325 + MAX_DECIMALS
# Larger powers of ten could overflow, so the table holds them divided by `_POWER_DIVISOR`.
_MAX_UNDIVIDED_POWER = 250
_POWER_DIVISOR_BITS = 600
_POWER_DIVISOR = 2.0**_POWER_DIVISOR_BITS


def _split_power_of_ten(power: int) -> tuple[float, float]:
    """Return the float nearest to `10 ** power`, and the remainder of that rounding."""
    numerator = 10 ** max(power, 0)
    denominator = 10 ** max(-power, 0)
    if power > _MAX_UNDIVIDED_POWER:
        denominator <<= _POWER_DIVISOR_BITS
    nearest = numerator / denominator
    nearest_numerator, nearest_denominator = nearest.as_integer_ratio()
    difference = numerator * nearest_denominator - nearest_numerator * denominator
    return nearest, difference / (denominator * nearest_denominator)


# Row `power - _MIN_POWER` holds `10 ** power` as the sum of two floats.
_POWER_TABLE = np.array([_split_power_of_ten(power) for power in range(_MIN_POWER, _MAX_POWER + 1)])
_NEAREST, _REMAINDER = range(2)


@intrinsic
def store_word(_typing_context: Any, array: Any, offset: Any, word: Any) -> Any:
    """Store the eight bytes of `word`, lowest first."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = simd.get_element_pointer(context, builder, signature, arguments, WORD_SIZE)
        builder.store(arguments[2], builder.bitcast(pointer, ir.IntType(64).as_pointer()), align=1)

    return types.void(array, types.int64, types.int64), generate_code


@intrinsic
def _multiply_add(_typing_context: Any, left: Any, right: Any, term: Any) -> Any:
    """Return `left * right + term`, rounded only once."""

    def generate_code(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return left(left, right, term), generate_code


@helper
def _write_sign(output: UInt8Array, offset: int, is_negative: bool) -> int:
    """Write a minus sign if `is_negative`. The store is unconditional, to avoid a branch."""
    output[unsigned(offset)] = ord("-")
    return offset + 1 if is_negative else offset


@helper
def _write_digit_word(output: UInt8Array, offset: int, high: int, low: int, min_length: int) -> int:
    """Write the four digits of `high` and the four of `low`, without their leading zeros.

    At least the last `min_length` digits are written. Requires `min_length` from 1 to 8.
    """
    digits = np.int64(_DIGIT_TABLE[high]) | np.int64(_DIGIT_TABLE[low]) << 32
    first_required_bit = 1 << 8 * (WORD_SIZE - min_length)
    skipped_bits = simd.find_lowest_set_bit(digits | first_required_bit) & _BYTE_ALIGNMENT_MASK
    store_word(output, offset, (digits | _ASCII_ZEROS) >> skipped_bits)
    return offset + WORD_SIZE - (skipped_bits >> 3)


@helper
def write_unsigned(output: UInt8Array, offset: int, number: int, min_digits: int) -> int:
    """Write `number`, padded with zeros to `min_digits`, in groups of eight digits.

    Requires a `number` of unsigned type, and `min_digits` of at most 16.
    """
    trailing_digits = 0  # The digits that follow the current group.
    if number >= unsigned(10**16):
        trailing_digits = 16
    elif number >= unsigned(10**8) or min_digits > 8:
        trailing_digits = 8
    while True:
        group = number
        if trailing_digits:
            group_unit = unsigned(_POWERS_OF_TEN[unsigned(trailing_digits)])
            group = number // group_unit
            number -= group * group_unit
        high = group // unsigned(10_000)
        low = group - high * unsigned(10_000)
        min_length = min(max(min_digits - trailing_digits, 1), WORD_SIZE)
        offset = _write_digit_word(output, offset, high, low, min_length)
        if not trailing_digits:
            return offset
        trailing_digits -= 8
        min_digits = MAX_NUMBER_LENGTH  # Later groups keep their leading zeros.


@helper
def write_integer(output: UInt8Array, offset: int, number: int) -> int:
    """Write a signed 64-bit integer."""
    if unsigned(number) < unsigned(10_000):
        return _write_digit_word(output, offset, 0, unsigned(number), 1)
    if unsigned(number) < unsigned(10**WORD_SIZE):
        high = unsigned(number) // unsigned(10_000)
        low = unsigned(number) - high * unsigned(10_000)
        return _write_digit_word(output, offset, high, low, 1)
    offset = _write_sign(output, offset, number < 0)
    return write_unsigned(output, offset, unsigned(abs(number)), 1)


@kernel
def format_consecutive_integers(first_integer: int, data: UInt8Array, offsets: Int64Array) -> None:
    """Write `len(offsets) - 1` integers from `first_integer` as packed decimal strings.

    Requires that `data` can hold all the digits and `WORD_SIZE` more bytes.
    """
    offsets[0] = 0
    for index in range(len(offsets) - 1):
        offsets[index + 1] = write_integer(data, offsets[index], first_integer + index)


@helper
def _get_power_of_ten(power: int, column: int) -> float:
    """Return the `_NEAREST` float or the `_REMAINDER` of `10 ** power`."""
    return _POWER_TABLE[unsigned(power - _MIN_POWER), column]


@helper
def _scale_and_round(magnitude: float, power: int) -> int:
    """Round `magnitude * 10 ** power` to the nearest integer, with ties to even."""
    if power > _MAX_UNDIVIDED_POWER:
        magnitude *= _POWER_DIVISOR
    factor = _get_power_of_ten(power, _NEAREST)
    product = magnitude * factor
    nearest = np.rint(product)
    # Near a tie, the rounding error of `product` could decide, so use twice the precision.
    if abs(product - nearest) >= 0.5 - product * 3e-16:
        midpoint = np.floor(product) + 0.5
        excess = _multiply_add(magnitude, factor, -midpoint)
        excess += magnitude * _get_power_of_ten(power, _REMAINDER)
        is_tie = abs(excess) <= product * 1e-30
        nearest = np.rint(midpoint if is_tie else midpoint + math.copysign(0.25, excess))
    return int(nearest)


@helper
def _estimate_exponent(magnitude: float) -> int:
    """Return the decimal exponent of a normal float, or that exponent minus one."""
    bits = int(np.float64(magnitude).view(np.int64))
    binary_exponent = (bits >> _MANTISSA_BITS) - _EXPONENT_BIAS
    return binary_exponent * _LOG10_OF_2 >> _LOG10_OF_2_SHIFT


@helper
def _write_exponent(output: UInt8Array, offset: int, exponent: int) -> int:
    """Write an exponent of two or three digits, as in `e-05`."""
    digit_count = 3 if abs(exponent) > 99 else 2
    sign = ord("-") if exponent < 0 else ord("+")
    digits = (_DIGIT_TABLE[unsigned(abs(exponent))] | _ASCII_ZEROS) >> 8 * (4 - digit_count)
    store_word(output, offset, ord("e") | sign << 8 | digits << 16)
    return offset + 2 + digit_count


@helper
def _write_any_float(
    output: UInt8Array, offset: int, number: float, decimals: int, is_scientific: bool
) -> int:
    """Implement `write_float` for every `number` and `decimals`."""
    magnitude = abs(number)
    if not magnitude < math.inf:
        offset = _write_sign(output, offset, number < 0)
        store_word(output, offset, _INFINITY_TEXT if magnitude > 0 else _NAN_TEXT)
        return offset + 3
    unit = _POWERS_OF_TEN[unsigned(decimals)]
    if magnitude * unit >= _MAX_FIXED_NOTATION:
        is_scientific = True
    exponent = 0
    if is_scientific and magnitude >= 1e-300:
        exponent = _estimate_exponent(magnitude)
    elif is_scientific and magnitude > 0:
        # The exponent bits of a subnormal number do not give its magnitude.
        exponent = _estimate_exponent(magnitude * 1e20) - 20
    while True:
        scaled = _scale_and_round(magnitude, decimals - exponent)
        if scaled < 10 * unit or not is_scientific:
            break
        exponent += 1
    integer_digits = unsigned(scaled) // unsigned(unit)
    offset = _write_sign(output, offset, number < 0 and scaled > 0)
    offset = write_unsigned(output, offset, integer_digits, 1)
    if decimals:
        output[unsigned(offset)] = ord(".")
        fraction_digits = unsigned(scaled) - integer_digits * unsigned(unit)
        offset = write_unsigned(output, offset + 1, fraction_digits, decimals)
    return _write_exponent(output, offset, exponent) if is_scientific else offset


@helper
def _round_product(product: float, limit: float) -> int:
    """Round a `product` of at least 0 to an integer. Returns 0 from `limit` on, and near a tie."""
    total = product + _ROUNDING_TERM
    nearest = total - _ROUNDING_TERM
    if nearest < limit and abs(product - nearest) <= _MAX_ROUNDING_ERROR:
        return int(np.float64(total).view(np.int64)) & 0xFFFF_FFFF
    return 0


@helper
def try_write_fixed(output: UInt8Array, offset: int, number: float) -> int:
    """Write `number` as in -12.345, or return -1 if it needs `write_float`."""
    scaled = _round_product(abs(number) * 1e3, 1e6)
    if scaled == 0:
        return -1
    integer = unsigned(scaled) // unsigned(1000)
    fraction = unsigned(scaled) - integer * unsigned(1000)
    # The length does not depend on the table, so the next field need not wait for it.
    length = 1 + (1 if scaled >= 10_000 else 0) + (1 if scaled >= 100_000 else 0)
    # The leading zero of the fraction's four digits falls on the decimal point.
    text = np.int64(_DIGIT_TABLE[fraction] | _FRACTION_TEMPLATE) << 32
    text |= _DIGIT_TABLE[integer] | _ASCII_ZEROS >> 32
    offset = _write_sign(output, offset, number < 0)
    store_word(output, offset, text >> 8 * (4 - length))
    return offset + length + 4


@helper
def try_write_scientific(output: UInt8Array, offset: int, number: float) -> int:
    """Write `number` as in 1.234e-05, or return -1 if it needs `write_float`."""
    if not 1e-98 < number < 1e98:
        return -1
    exponent = _estimate_exponent(number)
    exponent += 1 if number >= _get_power_of_ten(exponent + 1, _NEAREST) else 0
    scaled = _round_product(number * _get_power_of_ten(3 - exponent, _NEAREST), 1e4)
    if scaled == 0:
        return -1
    digits = np.int64(_DIGIT_TABLE[unsigned(scaled)])
    store_word(output, offset, digits & 0xFF | (digits >> 8) << 16 | _MANTISSA_TEMPLATE)
    store_word(output, offset + 5, _EXPONENT_TABLE[unsigned(exponent + _MAX_SHORT_EXPONENT)])
    return offset + 9


@helper
def write_float(
    output: UInt8Array, offset: int, number: float, decimals: int, is_scientific: bool
) -> int:
    """Write `number` as Python's `format` does with "z.3f" or "z.3e", for any `decimals`.

    Fixed notation falls back to scientific notation if it would need more than 15 digits.
    Requires `decimals` from 0 to `MAX_DECIMALS`.
    """
    if decimals == 3:
        if is_scientific:
            end = try_write_scientific(output, offset, number)
        else:
            end = try_write_fixed(output, offset, number)
        if end >= 0:
            return end
    return _write_any_float(output, offset, number, decimals, is_scientific)
