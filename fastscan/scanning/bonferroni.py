"""The `corrected` threshold: Bonferroni's correction for the windows of a hit's sequence."""

import functools

import numpy as np
from numpy.typing import NDArray

from fastscan.results.hit_batch import HitBatch
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.excluded_motifs import warn_about_excluded_consensus
from fastscan.scanning.window_counts import COUNTING_CHUNK_SIZE, count_segment_windows
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import SegmentResults, join_segments, map_chunks
from fastscan.significance.distribution import PVALUE_TOLERANCE_FACTOR

# Scanning one segment apart from the rest of its chunk costs as much as this many hits.
_RANGE_COST_IN_HITS = 10_000


class BonferroniCorrection:
    """Applies `max_corrected` to the chunks of one input.

    The constructor reads `source` once, to count the windows of the sequences that span chunks.
    The scan must then use the same `chunk_size`, so that the same sequences are split.
    """

    def __init__(
        self, config: ScanConfig, source: SequenceSource, max_corrected: float, thread_count: int
    ) -> None:
        self._config = config
        self._max_corrected = max_corrected
        self.chunk_size = config.chunk_size or COUNTING_CHUNK_SIZE
        # By sequence index, the window counts of the sequences that span chunks.
        self._split_sequence_counts: dict[int, NDArray[np.int64]] = {}

        min_counts = np.full(len(config.schema.distinct_widths), np.inf)
        max_count = 1
        chunk_counts = map_chunks(
            functools.partial(_count_chunk_windows, config),
            source,
            chunk_size=self.chunk_size,
            overlap=config.overlap,
            threads=thread_count,
        )
        for values, _, chunk in join_segments(chunk_counts, np.add):
            counts = np.asarray(values)
            if chunk.preceding_base_count:
                self._split_sequence_counts[chunk.first_sequence_index] = counts[0].copy()
            nonzero_counts = np.where(counts, counts, np.inf)
            min_counts = np.minimum(min_counts, nonzero_counts.min(axis=0))
            max_count = max(max_count, int(counts.max()))

        config.tails.check_resolution(max_corrected / max_count)
        loosest_pvalues = np.where(min_counts < np.inf, max_corrected / min_counts, 1)
        warn_about_excluded_consensus(
            config,
            loosest_pvalues[config.schema.width_index],
            advice_template="only an uncorrected `pvalue={}`",
        )

    def count_sequence_windows(self, chunk: Chunk) -> NDArray[np.int64]:
        """Count the windows of each segment's entire sequence, by segment and distinct width."""
        counts = count_segment_windows(self._config, chunk)
        for segment_index in (0, len(counts) - 1):  # No other segment can be split.
            sequence_index = chunk.first_sequence_index + segment_index
            if sequence_index in self._split_sequence_counts:
                counts[segment_index] = self._split_sequence_counts[sequence_index]
        return counts

    def choose_pvalue_thresholds(
        self, window_counts: NDArray[np.int64], base_count: int
    ) -> NDArray[np.float64]:
        """Choose for each segment an uncorrected p-value threshold that loses none of its hits.

        Each distinct threshold needs an engine, so window counts are rounded down to powers of 4.
        `base_count` is the length of the chunk.
        """
        max_count = window_counts.max(initial=1)
        min_counts = np.where(window_counts, window_counts, max_count).min(axis=1)
        _, bit_lengths = np.frexp(min_counts)
        required_pvalues = self._max_corrected / 4.0 ** ((bit_lengths - 1) // 2)

        # One threshold serves most segments. Those that need a looser one are scanned separately,
        # where that costs less than the surplus hits of using it for the entire chunk.
        candidates, segment_counts = np.unique(required_pvalues, return_counts=True)
        separate_counts = len(required_pvalues) - np.cumsum(segment_counts)
        expected_hits = candidates * base_count * 2 * len(self._config.motifs)
        costs = expected_hits + separate_counts * _RANGE_COST_IN_HITS
        return np.maximum(required_pvalues, candidates[costs.argmin()])

    def filter_hits(self, window_counts: NDArray[np.int64], batch: HitBatch) -> HitBatch:
        """Add the column `corrected` to `batch`, and drop the hits that exceed the threshold."""
        width_indices = batch.schema.width_index[batch.motif_index]
        corrected = batch.pvalue * window_counts[batch.segment_index, width_indices]
        batch.optional_columns["corrected"] = np.minimum(corrected, self._max_corrected)
        return batch.select(corrected <= self._max_corrected * PVALUE_TOLERANCE_FACTOR)


def _count_chunk_windows(config: ScanConfig, chunk: Chunk) -> SegmentResults[Chunk]:
    return SegmentResults(count_segment_windows(config, chunk), chunk.is_continued, chunk)
