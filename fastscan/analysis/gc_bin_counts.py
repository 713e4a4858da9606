"""Count each motif's scored windows and hits in each bin of local GC content."""

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.gc_window_counts import count_windows_by_bin
from fastscan.kernels.hit_rows import POSITION
from fastscan.models.background import Background
from fastscan.models.gc_bins import find_window_bins, make_gc_context
from fastscan.results.hit_batch import HitBatch
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.scanner import Scanner
from fastscan.scanning.window_counts import COUNTING_CHUNK_SIZE, find_runs, find_valid_bases
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import ProgressCallback, map_chunks


def count_hits_by_bin(
    scanner: Scanner, binning: Background, source: SequenceSource, progress: ProgressCallback | None
) -> NDArray[np.int64]:
    """Count the hits in `source`, by motif and by the GC bins of `binning`."""
    totals = np.zeros((len(scanner.motifs), binning.gc_bin_count), np.int64)

    def count_batch(batch: HitBatch) -> NDArray[np.int64]:
        context = make_gc_context(binning.gc_bin_table, batch.chunk, scanner.config.mask_lowercase)
        bins = find_window_bins(context, batch.rows[:, POSITION], batch.width)
        cells = batch.motif_index * binning.gc_bin_count + bins
        return np.bincount(cells, minlength=totals.size).reshape(totals.shape)

    return sum(scanner.map_batches(count_batch, source, progress, with_flanks=True), totals)


def count_scored_windows_by_bin(
    config: ScanConfig, binning: Background, source: SequenceSource
) -> NDArray[np.int64]:
    """Count the windows on the scanned strands, by motif and by the GC bins of `binning`."""
    widths = config.schema.distinct_widths
    totals = np.zeros((len(widths), binning.gc_bin_count), np.int64)

    def count_chunk(chunk: Chunk) -> NDArray[np.int64]:
        context = make_gc_context(binning.gc_bin_table, chunk, config.mask_lowercase)
        runs = find_runs(find_valid_bases(chunk.sequence, config.mask_lowercase))
        scratch = np.empty(len(chunk.sequence), np.uint8), np.empty_like(totals[0])
        counts = np.zeros_like(totals)
        for parity in np.unique(widths % 2):
            rows = widths % 2 == parity
            parity_counts = counts[rows]
            count_windows_by_bin(
                context, *runs, chunk.core_length, widths[rows], *scratch, parity_counts
            )
            counts[rows] = parity_counts
        return counts

    chunk_counts = map_chunks(
        count_chunk,
        source,
        chunk_size=COUNTING_CHUNK_SIZE,
        overlap=config.overlap,
        threads=config.thread_count,
        with_flanks=True,
    )
    return sum(chunk_counts, totals)[config.schema.width_index] * config.strand_count
