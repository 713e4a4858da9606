"""Decode arrays of base codes, characters and one-hot arrays to strings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError

_ALPHABET_SIZE = 4
_N_CODE = 4
_CODE_TRANSLATION = bytes.maketrans(bytes([0, 1, 2, 3, _N_CODE]), b"ACGTN")
# A one-hot position as a bit mask, in which bit `code` is set for the base with that code.
_MASK_TRANSLATION = bytes.maketrans(bytes([0b0001, 0b0010, 0b0100, 0b1000, 0]), b"ACGTN")
_PRINTABLE_ASCII = range(ord(" "), ord("~") + 1)
_POSITIONS_PER_BLOCK = 1 << 18  # Bounds the size of temporary arrays.


def is_array_like(value: object) -> bool:
    """Return whether `value` implements one of the array protocols, as tensors do."""
    return any(hasattr(value, name) for name in ("__array__", "__array_interface__", "__dlpack__"))


def convert_to_array(value: Any) -> NDArray[Any]:
    """Return the content of an object that `is_array_like`, without copying it if possible."""
    if getattr(value, "requires_grad", False):  # PyTorch exports such a tensor only when detached.
        value = value.detach()
    try:
        if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
            return np.asarray(value)
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError) as error:
        raise InputError(
            f"sequences are a {type(value).__name__} that NumPy cannot read ({error}), "
            "expected an array in CPU memory with one of NumPy's data types"
        ) from None


def is_character_array(array: NDArray[Any]) -> bool:
    """Return whether each element of `array` is one character."""
    return array.ndim > 0 and array.dtype in (np.dtype("S1"), np.dtype("U1"))


def decode_array(array: NDArray[Any]) -> list[str]:
    """Return the sequences in an array of base codes or in a one-hot array.

    Integers of shape (count, length) or (length,) are codes: 0 to 3 for ACGT, and 4 for N. Larger
    integers, and the dtypes S1 and U1, are ASCII characters.

    An array with three axes is one-hot: (count, length, 4) if the last axis has length 4, and
    otherwise (count, 4, length). Floats or booleans with two axes are one such sequence.
    """
    if is_character_array(array):
        array = array.view(f"u{array.itemsize}")
        if not array.all():  # The padding of shorter sequences, which would be taken for a code.
            raise InputError("sequences contain an empty character, expected N as padding")
    kind = array.dtype.kind
    if kind in "iu" and array.ndim in (1, 2):
        return _decode_codes(np.atleast_2d(array))
    if kind in "biuf" and array.ndim in (2, 3) and _ALPHABET_SIZE in array.shape[-2:]:
        if array.ndim == 2:
            array = array[None]
        if array.shape[2] != _ALPHABET_SIZE:
            array = array.swapaxes(1, 2)
        return _decode_one_hot(array)
    raise InputError(
        f"sequences are an array of {array.dtype} with shape {array.shape}, expected integer codes "
        "(count, length), or one-hot (count, length, 4) or (count, 4, length)"
    )


def _translate_rows(values: NDArray[np.uint8], translation: bytes | None) -> list[str]:
    row_count, length = values.shape
    text = values.tobytes().translate(translation).decode("ascii")
    return [text[row * length : (row + 1) * length] for row in range(row_count)]


def _decode_codes(codes: NDArray[np.integer]) -> list[str]:
    if codes.size and (codes.min() < 0 or codes.max() > _N_CODE):
        if codes.min() in _PRINTABLE_ASCII and codes.max() in _PRINTABLE_ASCII:
            return _translate_rows(codes.astype(np.uint8, copy=False), None)
        raise InputError(
            "sequences contain a code outside 0 to 4, which encode A, C, G, T and N, "
            "and are not all ASCII characters"
        )
    if _is_probably_one_hot(codes):
        raise InputError(
            f"an integer array of shape {codes.shape} is read as codes, but this one looks "
            "one-hot; pass array[None] for one sequence"
        )
    return _translate_rows(codes.astype(np.uint8, copy=False), _CODE_TRANSLATION)


def _is_probably_one_hot(codes: NDArray[np.integer]) -> bool:
    """Return whether two-dimensional `codes` are a one-hot sequence of more than 4 positions."""
    if _ALPHABET_SIZE not in codes.shape or codes.size <= _ALPHABET_SIZE**2 or codes.max() != 1:
        return False
    base_axis = 1 if codes.shape[1] == _ALPHABET_SIZE else 0
    return bool((codes.sum(axis=base_axis) <= 1).all())


def _decode_one_hot(array: NDArray[Any]) -> list[str]:
    """Decode an array of shape (count, length, 4). A position with all 0 or all 0.25 is N."""
    row_count, length, _ = array.shape
    masks = np.zeros((row_count, length), np.uint8)
    rows_per_block = max(1, _POSITIONS_PER_BLOCK // max(length, 1))
    for first_row in range(0, row_count, rows_per_block):
        rows = slice(first_row, first_row + rows_per_block)
        for start in range(0, length, _POSITIONS_PER_BLOCK):
            positions = slice(start, start + _POSITIONS_PER_BLOCK)
            block = array[rows, positions]
            block_masks = masks[rows, positions]
            is_one = block == 1
            for code in range(_ALPHABET_SIZE):
                block_masks += is_one[..., code].view(np.uint8) * np.uint8(1 << code)
            # If these counts are equal, every value is 0 or 1 and no position has two ones.
            one_count = np.count_nonzero(is_one)
            if not np.count_nonzero(block != 0) == one_count == np.count_nonzero(block_masks):
                _check_one_hot(block, is_one, first_row, start)
    return _translate_rows(masks, _MASK_TRANSLATION)


def _check_one_hot(
    block: NDArray[Any], is_one: NDArray[np.bool_], first_row: int, start: int
) -> None:
    """Raise an error for the first invalid position of `block`, which is at (first_row, start)."""
    is_valid = (is_one.sum(axis=2) <= 1) & (is_one | (block == 0)).all(axis=2)
    is_valid |= (block == 1 / _ALPHABET_SIZE).all(axis=2)
    if not is_valid.all():
        row, position = np.argwhere(~is_valid)[0]
        raise InputError(
            f"sequence {first_row + row}, position {start + position}: "
            f"{block[row, position].tolist()} is not one-hot, "
            "expected a single 1, or all 0 or all 0.25 for N"
        )
