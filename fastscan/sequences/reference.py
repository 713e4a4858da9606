"""`IndexedReference`: random access to records by name and coordinate."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import format_name_list
from fastscan.sequences.chunk import StringArray

# What `find_records` returns instead of a record index.
MISSING_RECORD = -1
AMBIGUOUS_RECORD = -2


class IndexedReference(ABC):
    """Records that any thread can fetch from. `SequenceSource.open_reference` returns one.

    The implementations are `FastaReference` and `InMemoryReference`. In their methods, interval
    `i` is the 0-based, half-open range from `starts[i]` to `ends[i]` of record `records[i]`.

    Attributes
    ----------
    name
        The name of the input in messages.
    names, lengths
        Each record's name and number of bases.
    """

    def __init__(self, name: str, names: StringArray, lengths: NDArray[np.int64]) -> None:
        self.name = name
        self.names = names
        self.lengths = lengths

    @abstractmethod
    def fetch_intervals(
        self, records: NDArray[np.int64], starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> NDArray[np.uint8]:
        """Return the bases of the intervals as ASCII, separated by one `SEPARATOR`.

        Requires that every interval is empty or lies within its record.
        """

    def fetch_interval(self, record: int, start: int, end: int) -> bytes:
        """Return the bases of one interval. Requires that it is nonempty and within its record."""
        return self.fetch_intervals(*np.array([[record], [start], [end]])).tobytes()

    def prefetch_intervals(  # noqa: B027
        self,
        records: NDArray[np.int64],
        starts: NDArray[np.int64],
        ends: NDArray[np.int64] | None = None,
    ) -> None:
        """Hint that these intervals will be fetched in this order.

        Without `ends`, they are only a sample of the intervals that will be fetched.
        """

    def close(self) -> None:  # noqa: B027
        """Delete temporary files."""

    def find_records(self, names: list[str]) -> NDArray[np.int64]:
        """Return each name's record index, or `MISSING_RECORD` or `AMBIGUOUS_RECORD`.

        A name that no record has is resolved across naming conventions, such as `1` and `chr1`, if
        exactly one record fits. A caller that reports names takes them from `self.names`.
        """
        records = {name: self.find_record(name) for name in set(names)}
        return np.fromiter(map(records.__getitem__, names), np.int64, len(names))

    def find_record(self, name: str) -> int:
        """As `find_records`, for one name."""
        if name in self._records_by_name:
            return self._records_by_name[name]
        candidates = self._names_by_normalized_name.get(_normalize_chromosome_name(name), [])
        return self._records_by_name[candidates[0]] if len(candidates) == 1 else MISSING_RECORD

    def get_lengths(self, records: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return the lengths of `records`, with 0 for a missing or ambiguous record."""
        # Those two are negative, so they index the appended zeros.
        return np.append(self.lengths, [0, 0])[records]

    def describe_lookup_failure(self, name: str) -> str:
        """Explain why `find_records` has no record for `name`, with a hint."""
        if self.find_record(name) == AMBIGUOUS_RECORD:
            return f"{self.name} has more than one record named {name!r}"
        message = f"{self.name} has no record {name!r}"
        if candidates := self._names_by_normalized_name.get(_normalize_chromosome_name(name)):
            return f"{message} but has {format_name_list(candidates)}; use one of these names"
        return f"{message}; it has {format_name_list(list(self._records_by_name), max_count=3)}"

    @cached_property
    def record_names(self) -> list[str]:
        """`names`, decoded."""
        return self.names.tolist()

    @cached_property
    def _records_by_name(self) -> dict[str, int]:
        records: dict[str, int] = {}
        for record, name in enumerate(self.record_names):
            records[name] = AMBIGUOUS_RECORD if name in records else record
        return records

    @cached_property
    def _names_by_normalized_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self._records_by_name:
            names.setdefault(_normalize_chromosome_name(name), []).append(name)
        return names


def _normalize_chromosome_name(name: str) -> str:
    """Remove the differences between the chromosome names of UCSC and Ensembl."""
    name = name.lower().removeprefix("chr")
    name = name.lstrip("0") or name[:1]
    return "m" if name == "mt" else name
