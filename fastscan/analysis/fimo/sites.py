"""Hits with FIMO's names, coordinates and matched sequences."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.results.hit_batch import HitBatch
from fastscan.sequences.chunk import StringArray

# `chr1:100-200`, as the UCSC browser and bedtools write it, and Galaxy's `mm9_chr1_100_200`.
_UCSC_NAME = re.compile(r"(?<![^:])([^:]++):(\d{1,15})-\d")
_GALAXY_NAME = re.compile(r"(?<![^_])([^_]++_[^_]++)_(\d{1,15})_\d")
_COMPLEMENTS = np.frombuffer(bytes.maketrans(b"ACGTUacgtu", b"TGCAATGCAA"), np.uint8)


class Sites(NamedTuple):
    """One value for each site in every array. `names` are those of the records that have sites."""

    names: list[str]
    name_indices: NDArray[np.int64]
    record_indices: NDArray[np.int64]
    motif_indices: NDArray[np.int32]
    entries: NDArray[np.intp]  # Of the `ScoreTable`.
    starts: NDArray[np.int64]  # 1-based.
    strand_indices: NDArray[np.int8]
    bases: NDArray[np.uint8]  # The matched sequence in each row, padded with zeros.

    def select(self, indices: NDArray[np.integer]) -> Sites:
        """Return the sites at `indices`."""
        _, *arrays = self
        return Sites._make([self.names, *(np.asarray(array)[indices] for array in arrays)])

    def find_best(self) -> NDArray[np.intp]:
        """Return the index of the first best site of each record and motif, in ascending order."""
        order = np.lexsort((self.entries, self.record_indices))
        is_first = np.diff(self.record_indices[order], prepend=-1) != 0
        is_first |= np.diff(self.motif_indices[order], prepend=-1) != 0
        return np.sort(order[is_first])

    def get_matched_sequences(self) -> StringArray:
        """Pack `bases` as strings."""
        is_base = self.bases != 0
        return StringArray(self.bases[is_base], np.append(0, is_base.sum(axis=1).cumsum()))


def concatenate_sites(parts: Sequence[Sites], width: int) -> Sites:
    """Join `parts`, whose `bases` have `width` columns."""
    names: list[str] = []
    no_integers = np.empty(0, np.int8)
    rows: list[tuple[NDArray[np.integer], ...]] = [
        (*[no_integers] * 6, np.empty((0, width), np.uint8))
    ]
    for part in parts:
        rows.append((part.name_indices + len(names), *part[2:]))
        names += part.names
    return Sites._make([names, *map(np.concatenate, zip(*rows, strict=True))])


def select_better_strands(batch: HitBatch) -> HitBatch:
    """Of two hits of one motif in one window, keep the one with the higher score, or else +."""
    scores = batch.score
    is_pair = np.diff(batch.site_starts) == 0
    is_pair &= np.diff(batch.motif_index) == 0
    plus_rows = np.flatnonzero(is_pair)
    is_kept = np.ones(len(batch), bool)
    is_kept[np.where(scores[plus_rows] < scores[plus_rows + 1], plus_rows, plus_rows + 1)] = False
    return batch.select(is_kept)


def make_sites(
    batch: HitBatch, entries: NDArray[np.intp], *, parses_coordinates: bool, base_count: int
) -> Sites:
    """Convert `batch`, with at most `base_count` bases of each matched sequence."""
    segments = np.flatnonzero(batch.segment_hit_counts)
    names = batch.chunk.names.take(segments).tolist()
    name_indices = np.arange(len(segments)).repeat(batch.segment_hit_counts[segments])
    origins = [1] * len(names)
    if parses_coordinates:
        for index, name in enumerate(names):
            names[index], origins[index] = _parse_record_name(name)
    return Sites(
        names=names,
        name_indices=name_indices,
        record_indices=batch.sequence_index,
        motif_indices=batch.motif_index,
        entries=entries,
        starts=batch.start + np.array(origins, np.int64)[name_indices],
        strand_indices=batch.strand_index.astype(np.int8),
        bases=_gather_bases(batch, base_count),
    )


def _parse_record_name(name: str) -> tuple[str, int]:
    """Return the name to report, and the coordinate of the record's first base."""
    if match := _UCSC_NAME.search(name) or _GALAXY_NAME.search(name):
        return match[1], int(match[2])
    return name.lstrip(":").partition(":")[0], 1


def _gather_bases(batch: HitBatch, base_count: int) -> NDArray[np.uint8]:
    """Return each site's bases: as in the input on +, and complemented in upper case on -."""
    columns = np.arange(base_count, dtype=np.int32)
    widths = batch.width.astype(np.int32)[:, None]
    is_minus = batch.is_minus
    offsets = np.where(is_minus[:, None], widths - 1 - columns, columns)
    bases = batch.chunk.sequence.take(batch.site_starts[:, None] + offsets, mode="clip")
    bases[is_minus] = _COMPLEMENTS[bases[is_minus]]
    bases[columns >= widths] = 0
    return bases
