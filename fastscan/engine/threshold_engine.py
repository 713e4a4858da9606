"""Find the windows that reach their cutoffs, for a fixed set of motifs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.cost_model import CANDIDATE_COST
from fastscan.engine.cutoffs import ScanCutoffs
from fastscan.engine.motif_groups import STRANDS
from fastscan.engine.scan_plan import make_scan_plan
from fastscan.kernels.encode import (
    GC_BIN_STREAM_START,
    STREAM_SIZE,
    TILE_SIZE,
    WORD_BITS,
    Tile,
)
from fastscan.kernels.gc_bins import FLANK_LENGTH
from fastscan.kernels.gc_tracks import SEGMENTS_BYTES, pin_segments
from fastscan.kernels.hit_rows import HIT_FIELD_COUNT, MAX_RADIX_BITS
from fastscan.kernels.lane_groups import ROWS_PER_LOOKUP
from fastscan.kernels.rescoring import RECORD_SIZE
from fastscan.kernels.runtime.lane_rows import LANES_PER_GROUP
from fastscan.kernels.runtime.simd import LANES, LOOKUP_BASES, allocate_aligned
from fastscan.kernels.scan import (
    SCAN_CONTEXT_BYTES,
    ScanBuffers,
    ScanContext,
    ScanPlan,
    pin_scan_context,
    scan_sequence,
)
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.sequences.chunk import Chunk

_HITS_PER_CHUNK = 1 << 16
_LOOKUPS_PER_CHUNK = LANES << 26  # Takes tens of milliseconds.
_MIN_CHUNK_SIZE = 1 << 5
_MAX_CHUNK_SIZE = 1 << 21
_MIN_HIT_DENSITY = 1e-9  # Prevents a division by zero.
_SINGLE_SEGMENT_OFFSETS = np.zeros(1, np.int64)
_NO_FLANKS = np.empty(0, np.uint8)


class ThresholdEngine:
    """A scan plan with a pool of workspaces. Any number of threads may use it.

    Parameters
    ----------
    motifs
        The motifs to scan for.
    background
        The background of the log-odds scores, whose GC bins select among the cutoffs.
    cutoffs
        The conditions for a hit.
    strand
        A key of `STRANDS`.
    mask_lowercase
        Whether to skip the windows that contain a lowercase base.
    thread_count
        The number of threads that build the plan.

    Attributes
    ----------
    plan
        The tables that the kernel reads.
    pvalues
        The p-values that the PVALUE_INDEX column of a hit row indexes. Those of each motif and GC
        bin are followed by one sentinel entry, which no hit refers to. They may be float32.
    pvalue_table_starts
        The offset of each motif and bin in `pvalues`, and then the length of `pvalues`.
    hit_density
        The expected number of hits per base.
    chunk_size
        The recommended number of bases per chunk, which bounds its time and its hits.
    """

    def __init__(
        self,
        motifs: Sequence[Motif],
        background: Background,
        cutoffs: ScanCutoffs,
        strand: str,
        mask_lowercase: bool,
        thread_count: int = 1,
    ) -> None:
        strands = STRANDS[strand]
        self.plan = make_scan_plan(
            motifs, background, cutoffs, strands, mask_lowercase, thread_count
        )

        self.pvalues = cutoffs.tails.pvalues
        self.pvalue_table_starts = cutoffs.tails.pvalue_starts

        hit_probabilities = cutoffs.max_pvalues
        self.hit_density = float((hit_probabilities @ background.gc_weights).sum()) * len(strands)
        self.chunk_size = _choose_chunk_size(motifs, self.plan, self.hit_density)

        # A thread pops a workspace for the duration of one kernel call. List operations are
        # atomic, and a lock or a context manager would slow down scans of short sequences.
        self._workspace_pool: list[_ThreadWorkspace] = []
        self._scan_sequence = scan_sequence.entry_point

    def find_hits(
        self, sequence: NDArray[np.uint8], start: int, stop: int, chunk: Chunk | None = None
    ) -> tuple[NDArray[np.int32], int]:
        """Scan the windows of the ASCII `sequence` that start in [`start`, `stop`).

        Returns the sorted hit rows and `next_start`, which is below `stop` if the hit buffer
        filled up. With GC bins, `sequence` must be one complete record, or that of `chunk`, which
        was read with flanks.
        """
        try:
            workspace = self._workspace_pool.pop()
        except IndexError:
            workspace = _ThreadWorkspace(self.plan)
        hit_count, next_start = workspace.scan_sequence(sequence, start, stop, chunk)
        hits = workspace.buffers.hits[:hit_count].copy()
        self._workspace_pool.append(workspace)
        return hits, next_start

    def find_hits_in_bytes(self, sequence: bytes, flanks: bytes | None = None) -> bytes | None:
        """Return the bytes of all hit rows of `sequence`, with the least overhead per call.

        `flanks` are as in `Chunk`; without them, `sequence` is a complete record.
        Returns None if the hits exceed the buffer, or if `sequence` has a non-DNA character.
        """
        try:
            workspace = self._workspace_pool.pop()
        except IndexError:
            workspace = _ThreadWorkspace(self.plan)
        segments_address = workspace.record_address
        if flanks:
            workspace.flanks_view[:] = flanks
            segments_address = workspace.region_address
        length = len(sequence)
        hit_count, next_start = self._scan_sequence(
            sequence, 0, length, workspace.context_address, segments_address, True
        )
        if next_start < length:
            hits = None
        elif hit_count:
            hits = workspace.hits_view[:hit_count].tobytes()
        else:
            hits = b""
        self._workspace_pool.append(workspace)
        return hits

    def count_candidates(self, chunk: Chunk) -> NDArray[np.int64]:
        """Return an upper bound on each motif's hits in `chunk`. It is fast at any hit density."""
        workspace = _ThreadWorkspace(self.plan, counts_candidates=True)
        workspace.scan_sequence(chunk.sequence, 0, chunk.core_length, chunk)
        return workspace.buffers.candidate_counts.reshape(-1, 2).sum(axis=1)


class _ThreadWorkspace:
    """One thread's buffers, pinned with the plan at `context_address`."""

    def __init__(self, plan: ScanPlan, *, counts_candidates: bool = False) -> None:
        # These references keep alive the memory that the kernel reaches by address.
        self._plan = plan
        self.buffers = _allocate_buffers(plan, counts_candidates)
        self._context_memory = allocate_aligned(SCAN_CONTEXT_BYTES, np.uint8)
        pin_scan_context(ScanContext(plan, self.buffers), self._context_memory)
        self.context_address = self._context_memory.ctypes.data
        self.hits_view = self.buffers.hits.data
        # The segments of the current chunk, and the one segment of a complete record.
        self._chunk_memory = allocate_aligned(SEGMENTS_BYTES, np.uint8)
        self._chunk_address = self._chunk_memory.ctypes.data
        self._record_memory = allocate_aligned(SEGMENTS_BYTES, np.uint8)
        self.record_address = self._record_memory.ctypes.data
        pin_segments(_SINGLE_SEGMENT_OFFSETS, _NO_FLANKS, self._record_memory)
        # One segment whose flanks the caller writes to `flanks_view`.
        self._region_memory = allocate_aligned(SEGMENTS_BYTES, np.uint8)
        self.region_address = self._region_memory.ctypes.data
        flanks = np.empty(2 * FLANK_LENGTH, np.uint8)
        self.flanks_view = flanks.data
        pin_segments(_SINGLE_SEGMENT_OFFSETS, flanks, self._region_memory)

    def scan_sequence(
        self, sequence: NDArray[np.uint8], start: int, stop: int, chunk: Chunk | None
    ) -> tuple[int, int]:
        """Call the kernel, and return its number of hits and the position at which to resume."""
        segments_address = self.record_address
        if chunk is not None and self._plan.gc_tables.bin_count > 1:
            flanks = _NO_FLANKS if chunk.flanks is None else chunk.flanks.ravel()
            pin_segments(chunk.segment_offsets, flanks, self._chunk_memory)
            segments_address = self._chunk_address
        sequence = np.ascontiguousarray(sequence)
        return scan_sequence.entry_point(
            sequence, start, stop, self.context_address, segments_address, False
        )


def _choose_chunk_size(motifs: Sequence[Motif], plan: ScanPlan, hit_density: float) -> int:
    """Return the number of bases at which a chunk reaches its limit of hits or of lookups."""
    lookups_per_base = len(plan.prefilter.lookup_offsets)
    lookups_per_base += (
        LANES * len(plan.lane_groups.deficits) // (ROWS_PER_LOOKUP * LANES_PER_GROUP)
    )
    for motif in motifs:
        if max(map(len, motif.components[0].scopes)) > LOOKUP_BASES:
            # At worst, the upper bound on so large a factor passes every window on both strands.
            lookups_per_base += 2 * CANDIDATE_COST * LANES
    size_by_hits = _HITS_PER_CHUNK / max(hit_density, _MIN_HIT_DENSITY)
    size_by_lookups = _LOOKUPS_PER_CHUNK / max(lookups_per_base, 1)
    chunk_size = max(int(min(size_by_hits, size_by_lookups, _MAX_CHUNK_SIZE)), _MIN_CHUNK_SIZE)
    if chunk_size > TILE_SIZE:
        chunk_size -= chunk_size % TILE_SIZE
    return chunk_size


def _allocate_buffers(plan: ScanPlan, counts_candidates: bool) -> ScanBuffers:
    tile = Tile(
        bases=allocate_aligned(STREAM_SIZE, np.uint8),
        valid_bits=allocate_aligned(STREAM_SIZE // WORD_BITS, np.int64),
        streams=allocate_aligned(3 * STREAM_SIZE, np.uint8),
        lookup_codes=allocate_aligned(GC_BIN_STREAM_START + 2 * STREAM_SIZE, np.uint8),
        background_prefix_sums=allocate_aligned(STREAM_SIZE, np.int32),
        background_start_terms=allocate_aligned(STREAM_SIZE, np.int32),
        flank_bits=allocate_aligned(STREAM_SIZE, np.uint8),
        gc_bin_masks=np.full(2 * STREAM_SIZE, 0xFF, np.uint8),
        key_changes=allocate_aligned(STREAM_SIZE, np.uint16),
        scratch=allocate_aligned(2 * STREAM_SIZE, np.uint32),
    )
    # A tile of one window must fit. It has at most one candidate for each filter, lane,
    # and seeded motif and strand, and the kernel also reserves one for each match.
    motif_strand_count = len(plan.scoring.records) // RECORD_SIZE
    filter_count = len(plan.prefilter.entries) + len(plan.lane_groups.entries)
    capacity = filter_count + 4 * motif_strand_count + 2 * TILE_SIZE
    return ScanBuffers(
        tile,
        candidates=np.empty(capacity, np.int64),
        tile_hits=np.empty((capacity, HIT_FIELD_COUNT), np.int32),
        scratch=np.empty(2 * capacity, np.int64),
        radix_counters=np.empty(1 << MAX_RADIX_BITS, np.int32),
        # Twice the expected hits of a chunk of twice the recommended size.
        hits=np.empty((capacity + 4 * _HITS_PER_CHUNK, HIT_FIELD_COUNT), np.int32),
        candidate_counts=np.zeros(motif_strand_count if counts_candidates else 0, np.int64),
    )
