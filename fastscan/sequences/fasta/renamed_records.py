"""The records of a `pyfaidx.Fasta`, which may filter and rename those of its file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import StringArray
from fastscan.sequences.fasta.source import FastaSource
from fastscan.sequences.reference import IndexedReference
from fastscan.sequences.region_source import RegionSource


class RenamedReference(IndexedReference):
    """The `records` of `reference`, under new `names`."""

    def __init__(
        self, reference: IndexedReference, records: NDArray[np.int64], names: StringArray
    ) -> None:
        super().__init__(reference.name, names, reference.lengths[records])
        self._reference = reference
        self._records = records

    def fetch_intervals(
        self, records: NDArray[np.int64], starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> NDArray[np.uint8]:
        return self._reference.fetch_intervals(self._records[records], starts, ends)

    def fetch_interval(self, record: int, start: int, end: int) -> bytes:
        return self._reference.fetch_interval(self._records.item(record), start, end)

    def prefetch_intervals(
        self,
        records: NDArray[np.int64],
        starts: NDArray[np.int64],
        ends: NDArray[np.int64] | None = None,
    ) -> None:
        self._reference.prefetch_intervals(self._records[records], starts, ends)

    def close(self) -> None:
        self._reference.close()


def open_pyfaidx_fasta(fasta: Any) -> SequenceSource:
    """Open the records that `fasta` has, under its keys. The file is read directly."""
    source = FastaSource(fasta.filename)
    entries = fasta.faidx.index
    # pyfaidx keeps only the new names, but its index file has each offset's original name.
    fai_rows = [line.split("\t") for line in Path(fasta.faidx.indexname).read_text().splitlines()]
    names_by_offset = {int(offset): name for name, _, offset, *_ in fai_rows}
    if list(entries) == list(names_by_offset.values()):
        return source
    if not entries:
        raise InputError(f"{source.name}: filt_function selects no records")
    reference = source.open_reference()
    records = reference.find_records([names_by_offset[entry.offset] for entry in entries.values()])
    if reference.get_lengths(records).tolist() != [entry.rlen for entry in entries.values()]:
        raise InputError(
            f"{source.name} does not have the records that {fasta.faidx.indexname} lists; "
            "delete that index, and open the file again"
        )
    names = StringArray.from_strings(map(str, entries))
    return RegionSource.from_records(RenamedReference(reference, records, names))
