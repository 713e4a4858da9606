"""Turn the best windows of the dense engine into hits with p-values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.dense_engine import DenseEngine
from fastscan.kernels.best_hits import write_best_hits
from fastscan.kernels.hit_rows import HIT_FIELD_COUNT, MAX_RADIX_BITS
from fastscan.models.kmers import get_case_mask
from fastscan.results.hit_batch import HitBatch, HitSchema
from fastscan.results.short_hits import SequenceHits, ShortHitsFactory
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.short_scan import ShortScanner
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.short_inputs import ShortSequence

_SINGLE_SEGMENT_OFFSETS = np.zeros(1, np.int64)


class BestHitConverter:
    """Converts keys, by consecutive segments and by motif, to hits. Threads may share one."""

    def __init__(self, config: ScanConfig) -> None:
        self.schema = HitSchema(config.motifs, (), config.threads)  # No columns of thresholds.
        self._find_pvalues = config.tails.find_pvalues
        self._case_mask = get_case_mask(config.mask_lowercase)
        self._bin_table = config.background.gc_bin_table
        self._bin_count = config.background.gc_bin_count

    def make_batch(self, chunk: Chunk, keys: NDArray[np.int64]) -> HitBatch:
        """Return the hits of `keys`, whose segments are in `chunk`."""
        flanks = b"" if chunk.flanks is None else chunk.flanks.ravel()
        sequence = np.ascontiguousarray(chunk.sequence)
        segment_offsets = np.ascontiguousarray(chunk.segment_offsets, np.int64)
        rows, pvalues = self.make_rows(keys, sequence, segment_offsets, flanks)
        return HitBatch(self.schema, chunk, rows, pvalues)

    def make_rows(
        self,
        keys: NDArray[np.int64],
        sequence: Any,
        segment_offsets: NDArray[np.int64],
        flanks: Any,
    ) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """Return the hit rows in scan order, and the p-values to which they refer.

        The arguments must be contiguous. `sequence` and `flanks` are bytes or byte arrays.
        """
        cell_count = keys.size
        rows = np.empty((cell_count, HIT_FIELD_COUNT), np.int32)
        tail_indices = np.empty(cell_count, np.int64)
        scores = np.empty(cell_count, np.int64)
        motif_widths = self.schema.motif_widths
        row_count = write_best_hits.entry_point(
            keys,
            sequence,
            segment_offsets,
            flanks,
            self._case_mask,
            self._bin_table,
            self._bin_count,
            motif_widths,
            rows,
            tail_indices,
            scores,
            np.empty(2 * len(motif_widths), np.int64),
            np.empty(1 << MAX_RADIX_BITS, np.int32),
        )
        if row_count < cell_count:
            rows = rows[:row_count]
        return rows, self._find_pvalues(tail_indices, scores)


class ShortBestSiteScanner(ShortScanner):
    """A `ShortScanner` whose hits are the best sites."""

    def __init__(
        self, engine: DenseEngine, converter: BestHitConverter, config: ScanConfig
    ) -> None:
        super().__init__(ShortHitsFactory(converter.schema), config)
        self._find_keys = engine.find_best_keys_in_bytes
        self._make_rows = converter.make_rows

    def scan_sequence(self, sequence: ShortSequence, index: int) -> SequenceHits | None:
        _, characters, flanks, _ = sequence
        keys = self._find_keys(characters)
        if keys is None:
            return None
        rows, pvalues = self._make_rows(keys, characters, _SINGLE_SEGMENT_OFFSETS, flanks or b"")
        return rows.tobytes(), pvalues, sequence, index
