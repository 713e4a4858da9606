"""The scratch memory of the kernel that extends exact tails."""

import math
import mmap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastscan.kernels.hit_rows import MAX_RADIX_BITS
from fastscan.kernels.runtime.float_rows import FLOAT_LANES
from fastscan.kernels.tails.cells import Cells
from fastscan.kernels.tails.deficits import (
    CELLS_TOO_SMALL,
    ENTRIES_TOO_SMALL,
    LISTS_TOO_SMALL,
    Deficits,
    Entries,
)
from fastscan.kernels.tails.extension import Workspace
from fastscan.kernels.tails.lists import Prefixes, Suffixes
from fastscan.kernels.tails.pairs import BUCKET_CAPACITY, Buckets, SortedPairs

_BUFFER_GROWTH = 4
# By the kernel's status. The halves of a buffer should not map to the same cache sets.
_INITIAL_CAPACITIES = {
    LISTS_TOO_SMALL: 100_000,
    CELLS_TOO_SMALL: 200_000,
    ENTRIES_TOO_SMALL: 150_000,
}


def map_array(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros in pages of their own, which take memory only from their first use until freed.

    The C library would instead keep freed memory for the thread that allocated it.
    """
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    return np.ndarray(shape, dtype, mmap.mmap(-1, byte_count, access=mmap.ACCESS_COPY))


class TailBuffers:
    """A workspace that one thread uses at a time, and that grows on demand."""

    def __init__(self) -> None:
        self._capacities = dict(_INITIAL_CAPACITIES)
        self._workspace: Workspace | None = None

    def get_workspace(self, edge_count: int) -> Workspace:
        """Return a workspace for a trellis of `edge_count` edges."""
        if self._workspace is None:
            self._workspace = self._allocate(edge_count)
        elif len(self._workspace.deficits.edge_deficits) < edge_count:
            self._workspace = self._allocate(_BUFFER_GROWTH * edge_count)
        return self._workspace

    def enlarge_buffers(self, status: int) -> None:
        """Enlarge the buffers that the kernel's negative `status` names."""
        self._capacities[status] *= _BUFFER_GROWTH
        self._workspace = None

    def _allocate(self, edge_count: int) -> Workspace:
        atom_count = self._capacities[LISTS_TOO_SMALL]
        cell_count = self._capacities[CELLS_TOO_SMALL]
        entry_count = self._capacities[ENTRIES_TOO_SMALL]
        best_edges, state_deficits, starts, stops = np.empty((4, edge_count // 4 + 1), np.int64)
        row_counts = [atom_count, atom_count, BUCKET_CAPACITY, cell_count // 4, entry_count]
        row_stops = np.cumsum(row_counts)
        prefix_masses, suffix_masses, bucket_masses, totals, pvalues, _ = np.split(
            map_array((row_stops[-1], FLOAT_LANES), np.float64), row_stops
        )
        deficits = map_array((4, atom_count), np.int64)
        states, prefix_stops, pair_prefixes, pair_suffixes = map_array((4, atom_count), np.int32)
        radix_counters = np.empty(1 << MAX_RADIX_BITS, np.int32)
        return Workspace(
            Deficits(np.empty(edge_count, np.int64), best_edges, state_deficits),
            Prefixes(deficits[0], prefix_masses, states, prefix_stops),
            Suffixes(deficits[1], suffix_masses, starts, stops),
            Buckets(bucket_masses, np.empty(BUCKET_CAPACITY, np.int32)),
            SortedPairs(deficits[2:].ravel(), pair_prefixes, pair_suffixes, radix_counters),
            # Lists and cells are never in use at once, so they share the arrays by state.
            Cells(map_array((cell_count, FLOAT_LANES), np.float32), starts, stops, totals),
            Entries(map_array((entry_count,), np.int64), pvalues),
            map_array((entry_count,), np.int32),
        )
