"""Count the hits and windows of a fragment set, stratified by GC content.

Counts are stratified twice:

- by stratum: the GC content of the 100 bases around the window. The strata subdivide the
  background's GC bins, so all windows of a stratum have the same score cutoff;
- by cell: the motif, and the number of G and C in the window itself. A motif of width w has
  w + 1 consecutive cells.

All counts are integers, so they do not depend on how the input is divided among threads.
"""

import itertools
import operator
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.fragments import GC_STRATUM_COUNT, FragmentSet, split_ranges
from fastscan.kernels.gc_strata import (
    STRONG_COUNT_SHIFT,
    SUM_COUNT,
    Cells,
    FragmentLayout,
    WindowIndex,
    add_fragment_counts,
    count_hits_by_gc,
    count_windows_by_gc,
    fill_window_index,
)
from fastscan.kernels.hit_rows import POSITION
from fastscan.models.gc_bins import make_bin_table, make_gc_context
from fastscan.models.kmers import get_base_code_table
from fastscan.results.hit_batch import HitBatch
from fastscan.scanning.scanner import Scanner
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import ProgressCallback


class StratifiedCounts(NamedTuple):
    """All that the test needs to know of one set."""

    hits: NDArray[np.int64]  # By stratum and cell.
    strong_hits: NDArray[np.int64]  # Likewise. They are among `hits`.
    windows: NDArray[np.int64]  # Likewise, on one strand.
    # The rest are stratified by the GC content of entire fragments.
    fragment_sums: NDArray[np.int64]  # By the sums of `kernels.gc_strata`, stratum and motif.
    fragment_bases: NDArray[np.float64]  # The sum of the fragments' valid base counts.
    fragment_base_squares: NDArray[np.float64]  # The sum of their squares.

    def select(self, motifs: slice, cells: slice) -> StratifiedCounts:
        """Return the counts of consecutive `motifs`, which have these `cells`."""
        return self._replace(
            hits=self.hits[:, cells],
            strong_hits=self.strong_hits[:, cells],
            windows=self.windows[:, cells],
            fragment_sums=self.fragment_sums[..., motifs],
        )


def get_first_cells(widths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the index of the first cell for each of `widths`."""
    cell_counts = widths + 1
    return np.cumsum(cell_counts) - cell_counts


class _ThreadCounts(NamedTuple):
    """The counts that one thread adds to."""

    hits: Cells
    windows: Cells  # Motifs of one width have the same windows, which are counted once.
    fragment_sums: NDArray[np.int64]


class StratifiedCounter:
    """Counts one fragment set in one scan."""

    def __init__(self, scanner: Scanner, fragments: FragmentSet) -> None:
        self._scanner = scanner
        self._config = scanner.config
        self._fragments = fragments
        composition = fragments.composition
        self._layout = FragmentLayout(
            fragments.starts,
            fragments.starts + fragments.lengths,
            composition.base_counts,
            composition.gc_strata,
        )
        background = scanner.background
        regular_edges = np.arange(1, GC_STRATUM_COUNT) / GC_STRATUM_COUNT
        edges = np.union1d(regular_edges, background.gc_edges)
        self._stratum_table = make_bin_table(tuple(edges), background.gc_content)
        self._stratum_count = len(edges) + 1
        self._counts_by_thread: dict[int, _ThreadCounts] = {}
        self._counted_origins: set[int] = set()

    def count(self, progress: ProgressCallback | None = None) -> StratifiedCounts:
        """Scan the set. Call this only once."""
        layout = self._layout
        totals = self._get_thread_counts()
        batches = self._scanner.map_batches(
            self._count_batch, self._fragments.source, progress, with_flanks=True
        )
        edge_counts = itertools.chain.from_iterable(batches)
        for fragment, group in itertools.groupby(edge_counts, operator.itemgetter(0)):
            counts = np.add.reduce([counts for _, counts in group])
            add_fragment_counts(counts, fragment, layout, totals.fragment_sums)

        hits = totals.hits.counts
        windows = totals.windows.counts
        fragment_sums = totals.fragment_sums
        for other in self._counts_by_thread.values():
            if other is not totals:
                hits += other.hits.counts
                windows += other.windows.counts
                fragment_sums += other.fragment_sums
        schema = self._config.schema
        motif_indices, gc_counts = split_ranges(schema.motif_widths + 1)
        width_cells = totals.windows.first_cells[schema.width_index[motif_indices]] + gc_counts
        strong_hits, hits = np.divmod(hits, 1 << STRONG_COUNT_SHIFT)
        return StratifiedCounts(
            hits,
            strong_hits,
            windows.take(width_cells, axis=1),
            fragment_sums.reshape(GC_STRATUM_COUNT, SUM_COUNT, -1).swapaxes(0, 1),
            np.bincount(layout.strata, layout.base_counts, GC_STRATUM_COUNT),
            np.bincount(layout.strata, layout.base_counts**2, GC_STRATUM_COUNT),
        )

    def _get_thread_counts(self) -> _ThreadCounts:
        thread_id = threading.get_ident()
        if thread_id not in self._counts_by_thread:
            schema = self._config.schema
            self._counts_by_thread[thread_id] = _ThreadCounts(
                self._allocate_cells(schema.motif_widths),
                self._allocate_cells(schema.distinct_widths),
                np.zeros((GC_STRATUM_COUNT * SUM_COUNT, len(schema.motif_widths)), np.int64),
            )
        return self._counts_by_thread[thread_id]

    def _allocate_cells(self, widths: NDArray[np.int64]) -> Cells:
        counts = np.zeros((self._stratum_count, (widths + 1).sum()), np.int64)
        return Cells(widths, get_first_cells(widths), counts)

    def _count_batch(self, batch: HitBatch) -> list[tuple[int, NDArray[np.int64]]]:
        """Count `batch`, and return the index and hit counts of its first and last fragment."""
        counts = self._get_thread_counts()
        index = self._index_windows(batch.chunk)
        # A chunk has at least one batch, and its batches are never processed concurrently.
        if index.origin not in self._counted_origins:
            self._counted_origins.add(index.origin)
            self._count_windows(index, batch.chunk.core_length, counts.windows)
        if not len(batch):
            return []
        hit_range = [index.origin + batch.rows.item(row, POSITION) for row in (0, -1)]
        # Each is the last fragment that starts at or before the hit, which may be in a duplicate.
        first, last = (self._layout.starts.searchsorted(hit_range, "right") - 1).tolist()
        edge_counts = np.zeros((2, len(counts.hits.widths)), np.int64)
        rows = np.ascontiguousarray(batch.rows)
        count_hits_by_gc(
            rows,
            batch.pvalue,
            index,
            self._layout,
            first,
            last,
            counts.hits,
            counts.fragment_sums,
            edge_counts,
        )
        return [(first, edge_counts[0]), (last, edge_counts[1])]

    def _index_windows(self, chunk: Chunk) -> WindowIndex:
        length = len(chunk.sequence)
        index = WindowIndex(
            self._fragments.get_chunk_origin(chunk),
            prefix_sums=np.empty(length + self._config.schema.max_width, np.uint32),
            strata=np.empty((2, length), np.uint8),
        )
        mask_lowercase = self._config.mask_lowercase
        context = make_gc_context(self._stratum_table, chunk, mask_lowercase)
        fill_window_index(context, get_base_code_table(mask_lowercase), index)
        return index

    def _count_windows(self, index: WindowIndex, core_length: int, cells: Cells) -> None:
        layout = self._layout
        first_fragment = layout.ends.searchsorted(index.origin, "right")
        rows = slice(first_fragment, layout.starts.searchsorted(index.origin + core_length))
        starts = np.maximum(layout.starts[rows] - index.origin, 0)
        stops = np.minimum(layout.ends[rows] - index.origin, core_length)
        count_windows_by_gc(index, starts, stops, cells)
