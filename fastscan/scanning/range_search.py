"""Find the next batch of hits in a range of a chunk, optionally merging the overlapping ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.threshold_engine import ThresholdEngine
from fastscan.kernels.hit_rows import POSITION
from fastscan.kernels.overlaps import NO_ROW, mark_local_maxima
from fastscan.results.hit_batch import HitBatch, HitSchema
from fastscan.scanning.hit_filters import HitFilter
from fastscan.sequences.chunk import Chunk


class RangeSearch(NamedTuple):
    """A search of the window starts of `chunk` below `stop`.

    Both methods return a batch that begins at `start`, and the start of the next batch, which is
    below `stop` if the engine's hit buffer filled up.
    """

    schema: HitSchema
    chunk: Chunk
    stop: int
    engine: ThresholdEngine
    hit_filters: Sequence[HitFilter]

    def find_hits(self, start: int) -> tuple[HitBatch, int]:
        """Find the hits that pass the filters."""
        rows, next_start = self.engine.find_hits(self.chunk.sequence, start, self.stop, self.chunk)
        return self._filter_rows(rows), next_start

    def find_merged_hits(self, start: int) -> tuple[HitBatch, int]:
        """Find the hits that pass the filters and overlap no better hit of their motif.

        That depends on the hits up to one width away. A chunk has no bases before its start, so the
        boundary within a split sequence moves one width into the overlap, which must therefore be
        three widths long.
        """
        chunk = self.chunk
        margin = self.schema.max_width - 1
        report_start = start
        if start == 0 and chunk.preceding_base_count:
            # The next segment's offset, if there is one, limits the move.
            report_start = int(chunk.segment_offsets[1:2].min(initial=margin))
        report_stop = self.stop
        if self.stop == chunk.core_length and chunk.is_continued:
            report_stop += margin

        row_arrays = []
        position = max(report_start - margin, 0)
        scan_stop = min(report_stop + margin, len(chunk.sequence))
        next_start = self.stop
        while True:
            rows, position = self.engine.find_hits(chunk.sequence, position, scan_stop, chunk)
            row_arrays.append(rows)
            if position >= scan_stop:
                break
            if report_start < position - margin < self.stop:
                next_start = report_stop = position - margin
                break

        batch = self._filter_rows(np.concatenate(row_arrays))
        positions = batch.rows[:, POSITION]
        is_reported = (positions >= report_start) & (positions < report_stop)
        return batch.select(is_reported & _find_local_maxima(batch)), next_start

    def _filter_rows(self, rows: NDArray[np.int32]) -> HitBatch:
        batch = HitBatch(self.schema, self.chunk, rows, self.engine.pvalues)
        for hit_filter in self.hit_filters:
            batch = hit_filter(batch)
        return batch


def _find_local_maxima(batch: HitBatch) -> NDArray[np.bool_]:
    widths = batch.schema.motif_widths
    is_kept = np.empty(len(batch), np.uint8)
    last_rows = np.full(len(widths), NO_ROW, np.int32)
    mark_local_maxima(batch.rows, widths, last_rows, np.empty(len(batch), np.int32), is_kept)
    return is_kept.view(bool)
