"""The kernels that classify sequence characters, and those for record names."""

import os
import subprocess
import sys

import numpy as np
import pytest

from fastscan.kernels.alphabet import count_invalid_characters_kernel, hash_strings
from fastscan.sequences import open_sequences
from fastscan.sequences.chunk import StringArray
from tests.support.reference_sequences import (
    UPPERCASE_CHARACTERS,
)


def test_invalid_characters_are_counted_at_every_index():
    rng = np.random.default_rng(0)
    valid_bytes = UPPERCASE_CHARACTERS.encode()
    for length in range(200):
        for random_fraction in (0.02, 1):
            is_random = rng.random(length) < random_fraction
            sequence = np.where(is_random, rng.integers(0, 256, length), ord("A")).astype(np.uint8)
            invalid_bytes = [byte for byte in sequence.tobytes().upper() if byte not in valid_bytes]
            assert count_invalid_characters_kernel(sequence) == len(invalid_bytes)


def test_hashes_equal_the_fnv1a_test_vectors():
    strings = StringArray.from_strings(["", "a", "foobar"])
    hashes = np.empty(3, np.uint64)
    hash_strings(strings.data, strings.offsets, hashes)
    assert hashes.tolist() == [0xCBF29CE484222325, 0xAF63DC4C8601EC8C, 0x85944171F73967E8]


@pytest.mark.parametrize(("first_index", "stop_index"), [(0, 1100), (10**9 - 5, 10**9 + 5)])
def test_default_names_are_decimal_indices(first_index, stop_index):
    names = open_sequences([""]).pack_names(first_index, stop_index)
    assert names.tolist() == [str(index) for index in range(first_index, stop_index)]


VECTOR_LOAD_SCRIPT = """
import numpy as np
from fastscan.kernels.alphabet import ANY_CASE, VECTOR_BYTES, match_bases
from fastscan.kernels.runtime.jit import ReadOnlyBytes, kernel

@kernel
def match_first_vector(sequence: ReadOnlyBytes) -> int:
    return match_bases(sequence, 0, ANY_CASE)

for length in (VECTOR_BYTES, VECTOR_BYTES - 1):
    match_first_vector(np.zeros(length, np.uint8))
    print(length)
"""


def test_bounds_check_detects_a_vector_load_past_the_end():
    result = subprocess.run(
        [sys.executable, "-c", VECTOR_LOAD_SCRIPT],
        env={**os.environ, "NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )
    assert result.stdout.split() == ["64"]
    assert "IndexError" in result.stderr
