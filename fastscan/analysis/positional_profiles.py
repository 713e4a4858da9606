"""Each motif's observed and expected hits by distance from the sequences' anchors."""

import functools
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.gc_edges import correct_for_gc_edges
from fastscan.errors import InputError
from fastscan.kernels import positional_counts as kernels
from fastscan.kernels.gc_bins import GcContext
from fastscan.kernels.gc_strata import MINHASH_KMER_LENGTH, NO_MINHASH, compute_minhashes
from fastscan.kernels.hit_rows import POSITION
from fastscan.models.gc_bins import make_gc_context
from fastscan.models.kmers import get_base_code_table
from fastscan.results.hit_batch import HitBatch
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.scanner import Scanner
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import ProgressCallback, map_chunks

MAX_BIN_COUNT = 1024
STRONG_HIT_PVALUE = 1e-4
# Distances that fewer of the sequences reach are omitted, so a few long ones cannot widen the bins.
_MIN_COVERAGE = 0.02
_CHUNK_SIZE = 1 << 18


class PositionalProfiles(NamedTuple):
    """Hit counts by row and distance bin.

    There is a row for all hits of each motif, and then a row for the strong hits of each motif.
    """

    bin_edges: NDArray[np.int64]
    observed: NDArray[np.int64]
    expected: NDArray[np.float64]
    pair_counts: NDArray[np.int64]  # As in `kernels.positional_counts.HitCounts`.
    sequence_count: int
    duplicate_count: int


class _SequenceLayout(NamedTuple):
    """One element for each sequence of the input."""

    lengths: NDArray[np.int64]
    anchor_offsets: NDArray[np.int64]  # From the sequence's first base on the plus strand.
    directions: NDArray[np.int64]  # As in the kernels' DIRECTION.
    duplicate_count: int


def compute_positional_profiles(
    scanner: Scanner, source: SequenceSource, progress: ProgressCallback | None
) -> PositionalProfiles:
    """Read the rereadable `source` three times: for its layout, its windows and its hits."""
    config = scanner.config
    layout = _read_layout(config, source)
    bins = _choose_bins(layout)
    window_counts, base_counts = _count_windows(config, source, layout, bins)
    hit_counts = _count_hits(scanner, source, layout, bins, progress)

    # Under the null hypothesis, a motif's hits are spread evenly over the windows of each stratum.
    expected = np.empty(hit_counts.by_bin.shape)
    fitting_counts = np.zeros(window_counts.shape[1:])
    width_ranks = np.tile(config.schema.width_index, 2)
    for rank in reversed(range(len(window_counts))):
        fitting_counts += window_counts[rank]
        fractions = fitting_counts / np.maximum(fitting_counts.sum(axis=1, keepdims=True), 1)
        rows = np.flatnonzero(width_ranks == rank)
        expected[rows] = hit_counts.by_stratum[rows] @ fractions
    correct_for_gc_edges(expected, 2 * config.motifs, base_counts, bins.bin_width)
    return PositionalProfiles(
        bin_edges=bins.min_distance + bins.bin_width * np.arange(bins.bin_count + 1),
        observed=hit_counts.by_bin,
        expected=expected,
        pair_counts=hit_counts.pair_counts,
        sequence_count=int(np.count_nonzero(layout.directions)),
        duplicate_count=layout.duplicate_count,
    )


def _read_layout(config: ScanConfig, source: SequenceSource) -> _SequenceLayout:
    """Find each sequence's length, anchor and direction, and mark the duplicates as omitted."""
    summaries = map_chunks(
        functools.partial(_summarize_segments, config.mask_lowercase),
        source,
        chunk_size=_CHUNK_SIZE,
        overlap=MINHASH_KMER_LENGTH - 1,
        threads=config.thread_count,
    )
    columns = [np.concatenate(arrays) for arrays in zip(*summaries, strict=True)]
    if not columns or np.all(columns[2] == NO_MINHASH):
        raise InputError(f"there are no bases to scan in {source.name}")
    sequence_indices, segment_lengths, segment_minhashes, anchor_offsets, directions = columns
    first_segments = np.unique(sequence_indices, return_index=True)[1]
    lengths = np.add.reduceat(segment_lengths, first_segments)
    minhashes = np.minimum.reduceat(segment_minhashes, first_segments)

    has_bases = minhashes != NO_MINHASH
    is_kept = np.zeros(len(lengths), bool)
    is_kept[np.unique(minhashes, return_index=True)[1]] = True
    is_kept &= has_bases
    return _SequenceLayout(
        lengths=lengths,
        anchor_offsets=anchor_offsets[first_segments] if source.has_regions else lengths // 2,
        directions=np.where(is_kept, directions[first_segments], 0),
        duplicate_count=int(has_bases.sum() - is_kept.sum()),
    )


def _summarize_segments(mask_lowercase: bool, chunk: Chunk) -> tuple[NDArray[np.integer], ...]:
    """Return each segment's sequence index, length, minhash, anchor offset and direction."""
    segment_count = len(chunk.segment_offsets)
    starts = np.ascontiguousarray(chunk.segment_offsets)
    ends = np.append(starts[1:] - 1, len(chunk.sequence))  # With the overlap.
    minhashes = np.empty(segment_count, np.uint64)
    base_codes = get_base_code_table(mask_lowercase)
    compute_minhashes(np.ascontiguousarray(chunk.sequence), base_codes, starts, ends, minhashes)
    anchor_offsets = np.zeros(segment_count, np.int64)
    directions = np.ones(segment_count, np.int64)
    if chunk.region_starts is not None:
        assert chunk.region_anchors is not None and chunk.region_strands is not None
        anchor_offsets = chunk.region_anchors - chunk.region_starts
        directions[chunk.region_strands < 0] = -1
    sequence_indices = chunk.first_sequence_index + np.arange(segment_count)
    return sequence_indices, chunk.segment_lengths, minhashes, anchor_offsets, directions


def _choose_bins(layout: _SequenceLayout) -> kernels.DistanceBins:
    """Return bins that cover nearly all sequences, with a bin edge at distance 0."""
    lengths, anchor_offsets, directions, _ = layout
    end_distances = np.array([-anchor_offsets, lengths - 1 - anchor_offsets]) * directions
    first_distances, last_distances = np.sort(end_distances[:, directions != 0], axis=0)
    min_distance = int(np.quantile(first_distances, _MIN_COVERAGE, method="lower"))
    max_distance = int(np.quantile(last_distances, 1 - _MIN_COVERAGE, method="higher"))
    bin_width = (max_distance - min_distance) // MAX_BIN_COUNT + 1
    min_distance -= min_distance % bin_width
    return kernels.DistanceBins(
        min_distance, bin_width, (max_distance - min_distance) // bin_width + 1
    )


def _describe_chunk(
    config: ScanConfig, layout: _SequenceLayout, chunk: Chunk
) -> tuple[GcContext, NDArray[np.int64]]:
    """Return the kernels' `context` and `segments` for a chunk that was read with flanks."""
    segment_count = len(chunk.segment_offsets)
    sequences = slice(chunk.first_sequence_index, chunk.first_sequence_index + segment_count)
    sequence_starts = chunk.segment_offsets.copy()
    sequence_starts[0] -= chunk.preceding_base_count
    segments = np.empty((segment_count, kernels.SEGMENT_FIELD_COUNT), np.int64)
    segments[:, kernels.CORE_START] = chunk.segment_offsets
    segments[:, kernels.CORE_END] = chunk.segment_ends
    segments[:, kernels.SEQUENCE_START] = sequence_starts
    segments[:, kernels.SEQUENCE_END] = sequence_starts + layout.lengths[sequences]
    segments[:, kernels.ANCHOR] = sequence_starts + layout.anchor_offsets[sequences]
    segments[:, kernels.DIRECTION] = layout.directions[sequences]
    return make_gc_context(config.background.gc_bin_table, chunk, config.mask_lowercase), segments


def _count_windows(
    config: ScanConfig, source: SequenceSource, layout: _SequenceLayout, bins: kernels.DistanceBins
) -> tuple[NDArray[np.unsignedinteger], NDArray[np.int64]]:
    """Count the centers by the rank of the widest motif that fits there, stratum and bin.

    Also count by bin the A and T, and the G and C.
    """
    widths = config.schema.distinct_widths
    width_ranks = widths.searchsorted(np.arange(widths[-1] + 1), "right") - 1

    def classify_chunk(chunk: Chunk) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        cells = np.empty(chunk.core_length, np.int64)
        context, segments = _describe_chunk(config, layout, chunk)
        base_counts = np.zeros((bins.bin_count, 2), np.int64)
        count = kernels.classify_centers(context, segments, bins, width_ranks, cells, base_counts)
        return cells[:count], base_counts

    # Each sequence has at most `bin_width` centers in a bin.
    dtype = np.min_scalar_type(len(layout.lengths) * bins.bin_width)
    counts = np.zeros((len(widths), kernels.STRATUM_COUNT, bins.bin_count), dtype)
    total_base_counts = np.zeros((bins.bin_count, 2), np.int64)
    chunk_cells = map_chunks(
        classify_chunk,
        source,
        chunk_size=_CHUNK_SIZE,
        overlap=0,
        threads=config.thread_count,
        with_flanks=True,
    )
    with closing(chunk_cells):
        for cells, base_counts in chunk_cells:
            np.add.at(counts.ravel(), cells, dtype.type(1))
            total_base_counts += base_counts
    return counts, total_base_counts


def _count_hits(
    scanner: Scanner,
    source: SequenceSource,
    layout: _SequenceLayout,
    bins: kernels.DistanceBins,
    progress: ProgressCallback | None,
) -> kernels.HitCounts:
    def classify_batch(batch: HitBatch) -> tuple[NDArray[np.int32], int]:
        hits = np.empty((len(batch), kernels.HIT_FIELD_COUNT), np.int32)
        hits[:, kernels.SEGMENT] = batch.segment_index
        hits[:, kernels.START] = batch.rows[:, POSITION]
        hits[:, kernels.WIDTH] = batch.width
        hits[:, kernels.MOTIF] = batch.motif_index
        context, segments = _describe_chunk(scanner.config, layout, batch.chunk)
        kernels.classify_hits(context, segments, bins, hits)
        strong_hits = hits[batch.pvalue <= STRONG_HIT_PVALUE]
        strong_hits[:, kernels.MOTIF] += len(scanner.motifs)
        return np.concatenate([hits, strong_hits]), batch.chunk.first_sequence_index

    row_count = 2 * len(scanner.motifs)
    level_count = (bins.bin_count - 1).bit_length() + 1
    counts = kernels.HitCounts(
        by_bin=np.zeros((row_count, bins.bin_count), np.int64),
        by_stratum=np.zeros((row_count, kernels.STRATUM_COUNT), np.int64),
        pair_counts=np.zeros((row_count, level_count), np.int64),
        last_sequences=np.full(row_count, -1),
        last_bins=np.zeros(row_count, np.int64),
        run_counts=np.zeros((row_count, level_count), np.int64),
    )
    batches = scanner.map_batches(classify_batch, source, progress, with_flanks=True)
    with closing(batches):
        for hits, first_sequence_index in batches:
            kernels.accumulate_hits(hits, first_sequence_index, counts)
    return counts
