"""The conditions for a hit, as the engine takes them, and their tables by GC bin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.factor_packing import check_table_size
from fastscan.engine.scoring_tables import make_pvalue_tables
from fastscan.kernels import bin_cutoffs
from fastscan.kernels.bin_cutoffs import GcTables
from fastscan.kernels.gc_tracks import BIN_MASK_BITS, TrackTables, make_bin_pairs
from fastscan.kernels.pvalue_tables import PValueTables
from fastscan.kernels.runtime.simd import TABLE_SIZE
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.significance.tail_directory import JoinedTails, TailDirectory

_NO_BIN_TABLE = np.empty((0, 0), np.uint8)
_NO_BIN_TABLE.flags.writeable = False


@dataclass(frozen=True, eq=False)
class ScanCutoffs:
    """The conditions for a hit. Scores are in fixed point, and cutoffs may be infinite."""

    min_scores: NDArray[np.float64]  # By motif and GC bin.
    min_model_scores: NDArray[np.float64]  # By motif, for the score without the background term.
    max_pvalues: NDArray[np.float64]  # By motif and bin: the largest of a hit, or 0 without hits.
    highest_scores: NDArray[np.int64]  # By motif and bin: those of the tails' first entries.
    directory: TailDirectory
    entry_counts: NDArray[np.int64]  # By tail: the entries that hits can have.
    thread_count: int  # For the copy of the entries.

    @cached_property
    def tails(self) -> JoinedTails:
        """A copy of the entries that hits can have, by motif and bin."""
        max_pvalues = self.max_pvalues.ravel()
        return self.directory.join_prefixes(self.entry_counts, max_pvalues, self.thread_count)


def get_bin_bits(bin_count: int) -> NDArray[np.int64]:
    """Return the index of each GC bin's bit in a mask."""
    return np.arange(bin_count) >> ((bin_count - 1) // BIN_MASK_BITS).bit_length()


def merge_bins_by_bit(min_scores: NDArray[np.int64]) -> NDArray[np.int64]:
    """Convert cutoffs by motif and GC bin to the lowest for each bit of a mask."""
    _, first_bins = np.unique(get_bin_bits(min_scores.shape[1]), return_index=True)
    return np.minimum.reduceat(min_scores, first_bins, axis=1)


def make_bin_tables(
    motifs: Sequence[Motif],
    background: Background,
    cutoffs: ScanCutoffs,
    min_scores: NDArray[np.int64],
    uses_track: bool,
) -> tuple[PValueTables, GcTables]:
    """Build the tables that lead from a hit's score and bin to its index in `cutoffs.tails`.

    `min_scores` has the finite cutoffs by motif and bin.
    """
    _, pvalue_starts, scores, score_starts, table_indices = cutoffs.tails
    track_tables = TrackTables(np.empty(0, np.uint8), np.zeros(TABLE_SIZE, np.uint8))
    if uses_track:
        track_tables = track_tables._replace(bin_pairs=make_bin_pairs(background.gc_bin_table))
        track_tables.bin_bits[: background.gc_bin_count] = 1 << get_bin_bits(
            background.gc_bin_count
        )
    if background.gc_bin_count == 1:
        no_cutoffs = np.empty((0, bin_cutoffs.CUTOFF_COLUMN_COUNT), np.int32)
        gc_tables = GcTables(
            1, _NO_BIN_TABLE, track_tables, np.empty(0, np.int32), no_cutoffs, False
        )
        return make_pvalue_tables(scores, score_starts), gc_tables

    check_table_size(pvalue_starts.item(-1))
    rows = np.empty((len(table_indices), bin_cutoffs.CUTOFF_COLUMN_COUNT), np.int32)
    rows[:, bin_cutoffs.CUTOFF_MIN_SCORE] = min_scores.ravel()
    rows[:, bin_cutoffs.CUTOFF_TABLE] = table_indices
    rows[:, bin_cutoffs.CUTOFF_INDEX_SHIFT] = pvalue_starts[:-1] - score_starts[table_indices]
    widths = np.array([motif.width for motif in motifs], np.int32)
    gc_tables = GcTables(
        background.gc_bin_count, background.gc_bin_table, track_tables, widths, rows, uses_track
    )
    return make_pvalue_tables(scores, score_starts), gc_tables
