"""The threshold scan of one sequence: encode, filter, rescore and sort, tile by tile."""

from typing import NamedTuple

from fastscan.kernels.alphabet import count_invalid_characters
from fastscan.kernels.bin_cutoffs import GcTables, select_bin_hits
from fastscan.kernels.candidates import BUFFER_FULL, CandidateSink
from fastscan.kernels.encode import (
    TILE_SIZE,
    WORD_BITS,
    BackgroundTerms,
    Tile,
    encode_tile,
    fill_background_sums,
    fill_single_base_streams,
)
from fastscan.kernels.gc_bins import GcContext
from fastscan.kernels.gc_tracks import fill_gc_streams, unpin_segments
from fastscan.kernels.hit_rows import append_sorted_hits
from fastscan.kernels.lane_groups import LaneGroupTables, append_lane_group_candidates
from fastscan.kernels.prefilter import PrefilterTables, append_prefilter_candidates
from fastscan.kernels.pvalue_tables import PValueTables, find_pvalue_indices
from fastscan.kernels.rescoring import ScoringTables, rescore_candidates
from fastscan.kernels.runtime.arithmetic import divide_rounding_up
from fastscan.kernels.runtime.jit import (
    ByteBuffer,
    Int32Array,
    Int32Array2D,
    Int64Array,
    UInt8Array,
    kernel,
)
from fastscan.kernels.runtime.pinning import make_pinning_intrinsics
from fastscan.kernels.seed_index import SeedIndex, append_seed_candidates

# A tile that was shrunk doubles again only if the buffers would hold this many times its results.
_GROWTH_HEADROOM = 3


class ScanPlan(NamedTuple):
    """The tables of all motifs of a scan. They are read-only, so threads use the same plan."""

    prefilter: PrefilterTables
    lane_groups: LaneGroupTables
    seed_index: SeedIndex
    scoring: ScoringTables
    pvalue_tables: PValueTables
    background: BackgroundTerms
    gc_tables: GcTables
    overlap: int  # The positions after a tile's last window whose codes may be read.
    case_mask: int  # `ANY_CASE`, or `UPPERCASE_ONLY` to mask lowercase bases.
    has_scattered_lookups: bool


class ScanBuffers(NamedTuple):
    """One thread's buffers. The results of a tile of one window must always fit in them."""

    tile: Tile
    candidates: Int64Array
    tile_hits: Int32Array2D  # As long as `candidates`.
    scratch: Int64Array  # For matches and sort keys. Twice as long as `tile_hits`.
    radix_counters: Int32Array
    hits: Int32Array2D  # The output. Longer than `tile_hits`.
    # If it is not empty, the scan only counts the candidates here, by motif-strand index.
    candidate_counts: Int64Array


class ScanContext(NamedTuple):
    """The arguments that stay the same over one thread's calls of `scan_sequence`."""

    plan: ScanPlan
    buffers: ScanBuffers


_pin, _unpin, SCAN_CONTEXT_BYTES = make_pinning_intrinsics(ScanContext)


@kernel
def pin_scan_context(context: ScanContext, memory: UInt8Array) -> None:
    """Write `context` to `memory`, which must be SCAN_CONTEXT_BYTES aligned bytes."""
    _pin(context, memory)


@kernel
def scan_sequence(
    sequence: ByteBuffer,
    start: int,
    stop: int,
    context_address: int,
    segments_address: int,
    should_validate: bool,
) -> tuple[int, int]:
    """Write the hits that start in [`start`, `stop`) to the context's `hits`, until it is full.

    Returns the number of hits and the position at which to resume. With `should_validate`, a
    `sequence` that has a character outside the DNA alphabet gives `(0, start)`.

    Requires `0 <= start` and `stop <= len(sequence)`, and that `context_address` is the address of
    memory written by `pin_scan_context`, whose arrays are alive and used by no other thread.
    `segments_address` is likewise that of `pin_segments`.
    """
    plan, buffers = _unpin(context_address)
    if should_validate and count_invalid_characters(sequence):
        return 0, start
    tile = buffers.tile
    tile_hits = buffers.tile_hits
    order = plan.background.order
    offsets, flanks = unpin_segments(segments_address)
    gc_context = GcContext(sequence, offsets, flanks, plan.case_mask, plan.gc_tables.bin_table)
    hit_count = 0
    max_window_count = TILE_SIZE
    while start < stop and hit_count + len(tile_hits) < len(buffers.hits):
        window_count = min(max_window_count, stop - start)
        stream_length = divide_rounding_up(window_count + plan.overlap, WORD_BITS) * WORD_BITS
        has_bases, has_only_bases = encode_tile(
            sequence, start, stream_length, plan.case_mask, tile
        )
        sink = CandidateSink(
            buffers.scratch,
            buffers.candidates,
            buffers.candidate_counts,
            tile.valid_bits,
            has_only_bases,
            tile.flank_bits,
            window_count,
        )

        count = 0
        if has_bases:
            if plan.gc_tables.uses_track:
                fill_gc_streams(gc_context, start, stream_length, plan.gc_tables.track_tables, tile)
            if plan.has_scattered_lookups:
                fill_single_base_streams(stream_length, tile)
            if len(plan.background.transition_log_probs):
                fill_background_sums(stream_length, plan.background, tile)
            count = append_prefilter_candidates(plan.prefilter, order, tile, sink, count)
            if count != BUFFER_FULL:
                count = append_lane_group_candidates(plan.lane_groups, order, tile, sink, count)
            if count != BUFFER_FULL and len(plan.seed_index.entries):
                count = append_seed_candidates(plan.seed_index, tile, sink, count)
        if count == BUFFER_FULL:
            # Retrying with a smaller tile where hits are dense keeps the buffers small.
            max_window_count = window_count // 2
            continue

        tile_hit_count = rescore_candidates(
            buffers.candidates[:count], order, plan.scoring, tile, has_only_bases, tile_hits
        )
        if tile_hit_count:
            kept_count = tile_hit_count
            if plan.gc_tables.bin_count == 1:
                find_pvalue_indices(tile_hits, tile_hit_count, plan.pvalue_tables)
            else:
                kept_count = select_bin_hits(
                    tile_hits,
                    tile_hit_count,
                    gc_context,
                    start,
                    tile,
                    plan.gc_tables,
                    plan.pvalue_tables,
                    buffers.scratch,
                )
            hit_count = append_sorted_hits(
                tile_hits,
                kept_count,
                start,
                buffers.scratch,
                buffers.radix_counters,
                buffers.hits,
                hit_count,
            )

        if _GROWTH_HEADROOM * count < len(tile_hits):
            max_window_count = min(2 * max_window_count, TILE_SIZE)
        start += window_count
    return hit_count, start
