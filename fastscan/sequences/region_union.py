"""The union of overlapping regions, so that a scan reports each genomic site once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastscan.sequences.region_source import RegionSource


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RegionUnion(RegionSource):
    """Merged regions in coordinate order. Hits in them have no region columns.

    Attributes
    ----------
    record_offsets
        For each merged region of the complete input, the offset of its record on an axis that
        concatenates all records.
    original_starts, max_original_ends
        On that axis, the original regions' starts in ascending order, and the running maximum of
        their ends.
    """

    record_offsets: NDArray[np.int64]
    original_starts: NDArray[np.int64]
    max_original_ends: NDArray[np.int64]

    @classmethod
    def from_source(cls, source: RegionSource) -> Self:
        """Merge the regions of `source`, which must not be a shard."""
        merged = source.merge_regions()
        lengths = source.reference.lengths
        offsets = np.cumsum(lengths) - lengths
        starts = source.starts + offsets[source.records]
        order = np.argsort(starts)
        return cls(
            source.reference,
            merged.records,
            merged.starts,
            merged.ends,
            merged.names,
            record_offsets=offsets[merged.records],
            original_starts=starts[order],
            max_original_ends=np.maximum.accumulate((source.ends + offsets[source.records])[order]),
        )

    @property
    def has_regions(self) -> bool:
        return True

    @property
    def region_columns(self) -> tuple[str, ...]:
        return ()

    def contains_sites(
        self,
        sequence_indices: NDArray[np.int64],
        starts: NDArray[np.int64],
        ends: NDArray[np.int64],
    ) -> NDArray[np.bool_]:
        """Return which sites lie within one original region, and not only within the union."""
        offsets = self.record_offsets[sequence_indices]
        last_regions = self.original_starts.searchsorted(starts + offsets, "right") - 1
        return self.max_original_ends[last_regions] >= ends + offsets
