"""Find and report record names that occur more than once."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from fastscan.errors import format_name_list, warn
from fastscan.kernels.alphabet import hash_strings
from fastscan.sequences.chunk import StringArray

MAX_COMPARED_NAMES = 2_000_000
_BYTES_PER_NAME = 64  # Longer names count as several, which bounds the memory.
_MAX_NAMES_WITHOUT_HASHING = 1000  # For so few names, hashing is not worth loading a kernel.


def find_duplicate_names(names: Iterable[str]) -> list[str]:
    """Return the `names` that occur more than once, in order of first occurrence."""
    return [name for name, count in Counter(names).items() if count > 1]


def warn_of_duplicate_names(source_name: str, duplicates: list[str]) -> None:
    """Issue one warning that lists `duplicates`, unless it is empty."""
    if duplicates:
        warn(
            f"{source_name}: duplicate record names ({format_name_list(duplicates)}); "
            "all records are read"
        )


class DuplicateNameFinder:
    """Finds duplicates among the first `MAX_COMPARED_NAMES` names, with no object per name."""

    def __init__(self) -> None:
        self._name_arrays: list[StringArray] = []
        self._name_count = 0

    def add_names(self, names: StringArray) -> None:
        """Add `names`, unless the limit has been reached."""
        if self._name_count < MAX_COMPARED_NAMES:
            self._name_arrays.append(names)
            self._name_count += max(len(names.offsets) - 1, len(names.data) // _BYTES_PER_NAME)

    def find_duplicates(self) -> list[str]:
        """Return the names that were added more than once, in order of first occurrence."""
        candidates = self._name_arrays
        if self._name_count > _MAX_NAMES_WITHOUT_HASHING:
            candidates = self._select_hash_collisions()
        return find_duplicate_names(name for names in candidates for name in names.tolist())

    def _select_hash_collisions(self) -> list[StringArray]:
        """Return the names whose hash occurs more than once."""
        hash_arrays = []
        for names in self._name_arrays:
            hashes = np.empty(len(names.offsets) - 1, np.uint64)
            hash_strings(names.data, names.offsets, hashes)
            hash_arrays.append(hashes)
        sorted_hashes = np.sort(np.concatenate(hash_arrays))
        collisions = sorted_hashes[1:][sorted_hashes[1:] == sorted_hashes[:-1]]
        if len(collisions) == 0:
            return []
        candidates = []
        for names, hashes in zip(self._name_arrays, hash_arrays, strict=True):
            is_collision = collisions.take(collisions.searchsorted(hashes), mode="clip") == hashes
            candidates.append(names.take(np.flatnonzero(is_collision)))
        return candidates
