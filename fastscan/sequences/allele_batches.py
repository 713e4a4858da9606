"""Batches of alleles as packed columns, and the fast path that fills them from a VCF file."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastscan.io import PathLike
from fastscan.io.input import read_line_blocks
from fastscan.kernels import vcf_parsing
from fastscan.sequences.chunk import StringArray

MAX_BATCH_BASES = 1 << 16  # In REF and ALT. The record that reaches this is the batch's last.
_STRING_BYTES_PER_ALLELE = 32  # Reserved on average for CHROM and ID.
_STRING_COLUMN_COUNT = 4


class AlleleBatch(NamedTuple):
    """Alternative alleles in input order, as columns, with the bases in uppercase.

    `pos` is the 1-based position of the first base of `ref`, or of the base after an empty `ref`.
    `chrom`, `id`, `ref` and `alt` are indices into `strings`.
    """

    strings: StringArray
    line_numbers: NDArray[np.int64]
    pos: NDArray[np.int64]
    chrom: NDArray[np.int64]
    id: NDArray[np.int64]
    ref: NDArray[np.int64]
    alt: NDArray[np.int64]

    @classmethod
    def from_columns(
        cls, line_numbers: Sequence[int], positions: Sequence[int], texts: Sequence[str]
    ) -> Self:
        """Pack alleles whose `texts` are all CHROMs, then all IDs, all REFs and all ALTs."""
        chroms, *indices = np.arange(len(texts)).reshape(_STRING_COLUMN_COUNT, -1)
        indices_by_chrom = dict(zip(texts, chroms.tolist(), strict=False))
        chroms[:] = list(map(indices_by_chrom.__getitem__, texts[: len(chroms)]))
        numbers = np.array([line_numbers, positions], np.int64)
        return cls._make([StringArray.from_strings(texts), *numbers, chroms, *indices])

    def select(self, rows: NDArray[np.intp]) -> AlleleBatch:
        """Return the alleles at the indices `rows`."""
        strings, *columns = self
        return AlleleBatch(strings, *(column[rows] for column in columns))

    def merge(self, other: AlleleBatch) -> AlleleBatch:
        """Return the alleles of both batches, by line number."""
        first_columns = np.array(self[1:])
        other_columns = np.array(other[1:])
        other_columns[vcf_parsing.CHROM :] += len(self.strings.offsets) - 1
        strings = StringArray.concatenate([self.strings, other.strings])
        joined = AlleleBatch(strings, *np.hstack([first_columns, other_columns]))
        return joined.select(np.argsort(joined.line_numbers, kind="stable"))

    def decode_strings(self, indices: NDArray[np.int64]) -> list[str]:
        """Return the strings at `indices`, such as a column."""
        return self.strings.take(indices).tolist()


class PlainLineBuffer:
    """Collects the alleles of up to `max_record_count` plain lines."""

    def __init__(self, max_record_count: int) -> None:
        capacity = 2 * max_record_count
        self.arrays = vcf_parsing.AlleleBuffers(
            columns=np.empty((vcf_parsing.COLUMN_COUNT, capacity), np.int64),
            string_data=np.empty(MAX_BATCH_BASES + _STRING_BYTES_PER_ALLELE * capacity, np.uint8),
            string_offsets=np.zeros(_STRING_COLUMN_COUNT * capacity + 1, np.int64),
            counts=np.zeros(vcf_parsing.COUNT_FIELD_COUNT, np.int64),
        )

    @property
    def record_count(self) -> int:
        return self.arrays.counts.item(vcf_parsing.RECORD_COUNT)

    @property
    def base_count(self) -> int:
        return self.arrays.counts.item(vcf_parsing.BASE_COUNT)

    def make_batch(self) -> AlleleBatch:
        """Return the collected alleles."""
        columns, data, offsets, counts = self.arrays
        offsets = offsets[: counts[vcf_parsing.STRING_COUNT] + 1]
        strings = StringArray(data[: offsets[-1]], offsets)
        return AlleleBatch(strings, *columns[:, : counts[vcf_parsing.ALLELE_COUNT]])


class VcfLines:
    """An iterator over the numbered lines of a file, which can also parse plain lines in bulk.

    Attributes
    ----------
    line_number
        The number of the last line that was consumed in either way.
    """

    def __init__(self, path: PathLike) -> None:
        # Names that are not valid UTF-8 keep their bytes, as they do in FASTA files.
        self._blocks = read_line_blocks(path, "surrogateescape")
        self._text = b""
        self._array = np.frombuffer(self._text, np.uint8)
        self._index = 0
        self.line_number = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[int, str]:
        if not self._fill_text():
            raise StopIteration
        start = self._index
        end = self._text.index(b"\n", start)
        self._index = end + 1
        self.line_number += 1
        return self.line_number, self._text[start:end].decode(errors="surrogateescape")

    def parse_plain_lines(
        self, buffer: PlainLineBuffer, max_record_count: int, max_base_count: int
    ) -> None:
        """Move lines to `buffer`, until one is not plain or a count has reached its maximum."""
        while self._fill_text():
            self._index, self.line_number = vcf_parsing.parse_plain_lines(
                self._array,
                self._index,
                self.line_number,
                max_record_count,
                max_base_count,
                buffer.arrays,
            )
            if self._index < len(self._text):
                return

    def _fill_text(self) -> bool:
        """Read the next block if the current one is consumed. Return whether a line remains."""
        if self._index == len(self._text):
            self._text = next(self._blocks, "").encode(errors="surrogateescape")
            self._array = np.frombuffer(self._text, np.uint8)
            self._index = 0
        return self._index < len(self._text)
