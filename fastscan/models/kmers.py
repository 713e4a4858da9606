"""K-mers as arrays: one row per k-mer, with the base codes 0 to 3 for A, C, G and T.

The code of a k-mer is the base-4 number whose digits are its base codes, with the first base as
the most significant digit. Tables that are indexed by it are in alphabetical order.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
lazy from fastscan.kernels.alphabet import ANY_CASE, UPPERCASE_ONLY

type KmerArray = NDArray[np.uint8]
type KmersLike = NDArray[np.integer] | Sequence[str] | str

BASES = "ACGT"
INVALID_BASE_CODE = 4

# The base code of each byte value. U is read as T.
BASE_CODES = np.full(256, INVALID_BASE_CODE, np.uint8)
BASE_CODES[list(b"ACGTU")] = [0, 1, 2, 3, 3]
_UPPERCASE_BASE_CODES = BASE_CODES.copy()
BASE_CODES[list(b"acgtu")] = [0, 1, 2, 3, 3]


def get_base_code_table(mask_lowercase: bool) -> NDArray[np.uint8]:
    """Return the table that maps a byte to 0 to 3 if it is a valid base, and else to 4."""
    return _UPPERCASE_BASE_CODES if mask_lowercase else BASE_CODES


def get_case_mask(mask_lowercase: bool) -> int:
    """Return the mask with which `kernels.alphabet` recognizes the valid bases."""
    return UPPERCASE_ONLY if mask_lowercase else ANY_CASE


def as_kmers(kmers: KmersLike, width: int | None = None) -> KmerArray:
    """Validate `kmers` and convert them to a contiguous array of shape (count, width).

    `kmers` is an integer array, a sequence of equally long strings, or one string. If `width` is
    given, any other length raises `InputError`.
    """
    if isinstance(kmers, str):
        kmers = [kmers]
    if len(kmers) == 0:
        return np.empty((0, width or 0), np.uint8)
    array: NDArray[np.integer]
    if isinstance(kmers[0], str):
        array = _encode_strings([str(kmer) for kmer in kmers])
    else:
        array = _as_base_code_array(kmers)
    if width is not None and array.shape[1] != width:
        raise InputError(f"the k-mers have {array.shape[1]} bases, expected {width}")
    return np.ascontiguousarray(array, np.uint8)


def _encode_strings(kmers: list[str]) -> KmerArray:
    lengths = {len(kmer) for kmer in kmers}
    if len(lengths) > 1:
        raise InputError(
            f"the k-mers have {min(lengths)} to {max(lengths)} bases, expected one length"
        )
    ascii_bytes = np.frombuffer("".join(kmers).encode("ascii", "replace"), np.uint8)
    base_codes = BASE_CODES[ascii_bytes].reshape(len(kmers), -1)
    invalid_rows = np.flatnonzero((base_codes == INVALID_BASE_CODE).any(axis=1))
    if len(invalid_rows):
        invalid_kmer = kmers[invalid_rows[0]]
        raise InputError(f"the k-mer {invalid_kmer!r} has a character other than A, C, G, T or U")
    return base_codes


def _as_base_code_array(kmers: KmersLike) -> NDArray[np.integer]:
    try:
        array = np.atleast_2d(kmers)
    except ValueError:
        raise InputError("the k-mers differ in length, expected one length") from None
    if array.ndim != 2 or array.dtype.kind not in "iu":
        raise InputError(
            f"the k-mers are a {array.ndim}-dimensional array of {array.dtype}, "
            "expected integers of shape (count, width) or strings"
        )
    if array.size and not 0 <= array.min() <= array.max() <= 3:
        raise InputError("the k-mers contain a base code outside 0 to 3 (A, C, G and T)")
    return array


def decode_kmers(kmers: KmerArray) -> list[str]:
    """Convert each row of `kmers` to an uppercase string."""
    ascii_bytes = np.frombuffer(BASES.encode(), np.uint8)[kmers]
    return [row.tobytes().decode() for row in ascii_bytes]


def enumerate_kmers(width: int) -> KmerArray:
    """Return all k-mers of `width` bases in alphabetical order: row `i` has the code `i`."""
    return unpack_kmers(np.arange(4**width), width)


def unpack_kmers(codes: NDArray[np.integer], width: int) -> KmerArray:
    """Return the k-mers of `width` bases that have the given `codes`."""
    bit_offsets = 2 * np.arange(width - 1, -1, -1)
    return ((codes[:, None] >> bit_offsets) & 3).astype(np.uint8)


def infer_kmer_length(table_size: int) -> int:
    """Return `k` for a table of `4 ** k` entries. The caller checks for a power of 4."""
    return table_size.bit_length() // 2


def reverse_complement(kmers: KmerArray) -> KmerArray:
    """Return the reverse complement of each k-mer."""
    return np.ascontiguousarray(3 - kmers[..., ::-1], np.uint8)
