"""Score every window of a sequence with a set of motifs, regardless of any threshold."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.dense_tables import make_dense_tables
from fastscan.engine.motif_groups import STRANDS, group_motifs_by_shape
from fastscan.kernels import dense, dense_scoring
from fastscan.kernels.best_keys import KEY_SCORE_SHIFT, NO_KEY, unpack_location
from fastscan.kernels.dense_scoring import DenseBuffers, DenseTables
from fastscan.kernels.dense_tile import (
    BATCH_WINDOWS,
    SECTION_COLUMN_COUNT,
    STEP_WINDOWS,
    TILE_PADDING,
    TILE_SIZE,
    DenseTile,
)
from fastscan.kernels.runtime.simd import allocate_aligned
from fastscan.kernels.runtime.vector_rows import BLOCK_LANES, ROW_LANES
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.motif import Motif

# One kernel call takes tens of milliseconds, so that Python can handle signals between calls.
_LOOKUPS_PER_CALL = 1 << 28
_NO_INTEGERS = np.empty(0, np.int64)
_NO_FLOATS = np.empty(0, np.float64)
_ZERO_START = np.zeros(1, np.int64)
_MAX_STOP = np.array([np.iinfo(np.int64).max])


class DenseEngine:
    """The dense tables of a set of motifs. Any number of threads may use it.

    Methods take the windows to score as half-open ranges of start positions, and skip every window
    that contains an invalid base. `kernels.best_keys` defines the keys that they return.

    Parameters
    ----------
    motifs
        The motifs to score.
    background
        The background of the log-odds scores.
    strand
        A key of `STRANDS`.
    mask_lowercase
        Whether lowercase bases are invalid.
    model_only
        Whether scores omit the background term.

    Attributes
    ----------
    motif_count
        The number of motifs.
    """

    def __init__(
        self,
        motifs: Sequence[Motif],
        background: Background,
        strand: str,
        mask_lowercase: bool,
        *,
        model_only: bool = False,
    ) -> None:
        self.motif_count = len(motifs)
        groups = group_motifs_by_shape(motifs, range(self.motif_count), background)
        if model_only:
            groups = [group.drop_background() for group in groups]
        self._tables = make_dense_tables(groups, background, STRANDS[strand], mask_lowercase)
        rows = self._tables.motifs
        self._ranks = np.argsort(rows[:, dense_scoring.MOTIF_INDEX])
        lookup_counts = (
            rows[:, dense_scoring.MOTIF_END_LOOKUP] - rows[:, dense_scoring.MOTIF_FIRST_LOOKUP]
        )
        self._max_lookup_count = int(lookup_counts.max())
        # The approximate cost of one window and motif, in lookups.
        self._window_cost = dense_scoring.MAX_TETRAMER_TABLES + int(
            lookup_counts.mean() * STEP_WINDOWS
        )
        self._workspace_pool: list[_Workspace] = []

    def find_best_keys(
        self, sequence: NDArray[np.uint8], starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """Return the key of the best window by range and motif, or NO_KEY if there is none."""
        keys = np.empty((len(starts), self.motif_count), np.int64)
        self._run_kernel(dense.BEST_KEYS, sequence, starts, stops, keys=keys.ravel())
        return keys

    def find_best_scores(
        self, sequence: NDArray[np.uint8], starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Return the best score in bits by range and motif, or NaN if there is no window.

        For short ranges this is faster than `find_best_keys`, which also locates the window.
        """
        keys = np.empty((len(starts), self.motif_count), np.int64)
        self._run_kernel(dense.BEST_SCORES, sequence, starts, stops, keys=keys.ravel())
        return decode_key_scores(keys)

    def compute_occupancy(
        self, sequence: NDArray[np.uint8], starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Return the sum of 2^score by range and motif."""
        sums = np.empty((len(starts), self.motif_count))
        self._run_kernel(dense.OCCUPANCY, sequence, starts, stops, output=sums.ravel())
        return sums

    def write_position_scores(
        self, sequence: NDArray[np.uint8], stop: int, scores: NDArray[np.float64], offset: int
    ) -> None:
        """Write the scores of up to `stop` windows, in bits or NaN, to `scores[:, :, offset:]`.

        `scores` is a contiguous array by motif, strand and position.
        """
        self._run_kernel(
            dense.POSITION_SCORES,
            sequence,
            _ZERO_START,
            np.array([stop]),
            output=scores.ravel()[offset:],
            row_length=scores.shape[-1],
        )

    def compute_position_scores(
        self, sequence: NDArray[np.uint8], starts: NDArray[np.int64], stops: NDArray[np.int64]
    ) -> list[NDArray[np.float64]]:
        """Return each range's scores in bits or NaN, by motif, strand and position.

        Requires ascending, disjoint ranges within `sequence`. The arrays share one allocation.
        """
        row_count = 2 * self.motif_count
        scores = np.empty(row_count * stops.item(-1))
        self._run_kernel(dense.POSITION_SCORES, sequence, starts, stops, output=scores)
        lengths = (stops - starts).tolist()
        byte_offsets = (starts * (row_count * scores.itemsize)).tolist()
        dtype = scores.dtype
        return [
            np.ndarray((self.motif_count, 2, length), dtype, scores, byte_offset)
            for length, byte_offset in zip(lengths, byte_offsets, strict=True)
        ]

    def find_paired_best_keys(
        self,
        sequence: NDArray[np.uint8],
        starts: NDArray[np.int64],
        stops: NDArray[np.int64],
        motif_indices: NDArray[np.int64],
    ) -> NDArray[np.int64]:
        """Return the key of the best window in each range, for its entry of `motif_indices`."""
        ranks = self._ranks[motif_indices]
        # Consecutive ranges of one motif share a tile. NumPy sorts 16-bit keys in linear time.
        order = np.argsort(ranks.astype(np.uint16), kind="stable")
        starts = starts[order]
        stops = stops[order]
        ranks = ranks[order]
        sorted_keys = np.empty(len(order), np.int64)
        call_indices = (
            np.cumsum(stops - starts + BATCH_WINDOWS) * self._window_cost // _LOOKUPS_PER_CALL
        )
        call_starts = np.flatnonzero(np.diff(call_indices)) + 1
        for first, stop in pairwise([0, *call_starts.tolist(), len(order)]):
            self._run_kernel(
                dense.BEST_KEYS,
                sequence,
                starts[first:stop],
                stops[first:stop],
                paired_ranks=ranks[first:stop],
                keys=sorted_keys[first:stop],
            )
        keys = np.empty_like(sorted_keys)
        keys[order] = sorted_keys
        return keys

    def find_best_keys_in_bytes(self, sequence: bytes) -> NDArray[np.int64] | None:
        """`find_best_keys` for all of `sequence`, with the least overhead per call.

        Returns None if `sequence` has a non-DNA character, or needs more than one kernel call.
        """
        keys = np.empty((1, self.motif_count), np.int64)
        is_scored = self._score_bytes(dense.BEST_KEYS, sequence, keys.ravel(), _NO_FLOATS)
        return keys if is_scored else None

    def compute_position_scores_in_bytes(self, sequence: bytes) -> NDArray[np.float64] | None:
        """`compute_position_scores` for all of `sequence`, or None as for the method above."""
        scores = np.empty((self.motif_count, 2, len(sequence)))
        is_scored = self._score_bytes(dense.POSITION_SCORES, sequence, _NO_INTEGERS, scores.ravel())
        return scores if is_scored else None

    def _score_bytes(
        self, mode: int, sequence: bytes, keys: NDArray[np.int64], output: NDArray[np.float64]
    ) -> bool:
        if len(sequence) * self._window_cost * self.motif_count > _LOOKUPS_PER_CALL:
            return False
        workspace = self._acquire_workspace()
        is_valid = dense.score_windows.entry_point(
            mode,
            sequence,
            _ZERO_START,
            _MAX_STOP,
            _NO_INTEGERS,
            0,
            self.motif_count,
            workspace.context_address,
            keys,
            output,
            len(sequence),
            True,
        )
        self._workspace_pool.append(workspace)
        return is_valid

    def _acquire_workspace(self) -> _Workspace:
        try:
            return self._workspace_pool.pop()
        except IndexError:
            return _Workspace(self._tables, self._max_lookup_count)

    def _run_kernel(
        self,
        mode: int,
        sequence: NDArray[np.uint8],
        starts: NDArray[np.int64],
        stops: NDArray[np.int64],
        *,
        paired_ranks: NDArray[np.int64] = _NO_INTEGERS,
        keys: NDArray[np.int64] = _NO_INTEGERS,
        output: NDArray[np.float64] = _NO_FLOATS,
        row_length: int = 0,
    ) -> None:
        """Call `dense.score_windows` on runs of motifs of about `_LOOKUPS_PER_CALL`."""
        # The entry point checks no types.
        sequence = np.ascontiguousarray(sequence, np.uint8)
        starts = np.ascontiguousarray(starts, np.int64)
        stops = np.ascontiguousarray(stops, np.int64)
        rank_step = self.motif_count
        if rank_step > 1 and not len(paired_ranks):
            window_count = int((stops - starts).sum()) + BATCH_WINDOWS * (len(starts) + 1)
            rank_step = max(_LOOKUPS_PER_CALL // (window_count * self._window_cost), 1)
        workspace = self._acquire_workspace()
        for first_rank in range(0, self.motif_count, rank_step):
            dense.score_windows.entry_point(
                mode,
                sequence,
                starts,
                stops,
                paired_ranks,
                first_rank,
                min(first_rank + rank_step, self.motif_count),
                workspace.context_address,
                keys,
                output,
                row_length,
                False,
            )
        self._workspace_pool.append(workspace)


class _Workspace:
    """One thread's buffers, pinned with the tables at `context_address`."""

    def __init__(self, tables: DenseTables, max_lookup_count: int) -> None:
        position_count = TILE_SIZE + TILE_PADDING
        tile = DenseTile(
            sections=np.empty((TILE_SIZE // BATCH_WINDOWS, SECTION_COLUMN_COUNT), np.int64),
            characters=allocate_aligned(position_count, np.uint8),
            invalid_runs=np.empty((position_count // 2, 2), np.int32),
            tetramer_offsets=allocate_aligned(position_count // STEP_WINDOWS, np.int32),
            kmer_codes=allocate_aligned(position_count // STEP_WINDOWS, np.int32),
            prefix_sums=allocate_aligned(position_count, np.int32),
            start_terms=allocate_aligned(position_count, np.int32),
            window_terms=allocate_aligned(position_count, np.int32),
            window_factors=allocate_aligned(position_count, np.int32),
        )
        buffers = DenseBuffers(
            tetramer_tables=allocate_aligned(dense_scoring.TETRAMER_BUFFER_SIZE, np.int32),
            value_offsets=allocate_aligned(max_lookup_count * BLOCK_LANES, np.int32),
            scores=allocate_aligned(dense_scoring.SCORE_BUFFER_SIZE, np.int32),
            float_lanes=np.empty(ROW_LANES),
        )
        self._context = dense.DenseContext(tables, tile, buffers)
        self._memory = allocate_aligned(dense.DENSE_CONTEXT_BYTES, np.uint8)
        dense.pin_dense_context(self._context, self._memory)
        self.context_address = self._memory.ctypes.data


def decode_key_scores(keys: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the score of each key in bits, or NaN for NO_KEY."""
    scores = (keys >> KEY_SCORE_SHIFT) * (1 / SCORE_SCALE)
    scores[keys == NO_KEY] = np.nan
    return scores


def decode_key_locations(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return twice each key's position in the sequence, plus 1 on the minus strand."""
    return unpack_location(keys)
