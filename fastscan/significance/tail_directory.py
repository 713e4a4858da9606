"""A table with the addresses of many tails, which kernels search in place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.pvalue_tables import SEARCH_LENGTH, SENTINEL_SCORE
from fastscan.kernels.tails import directory as kernels
from fastscan.kernels.tails import extension
from fastscan.kernels.tails.directory import TailPrefixes
from fastscan.parallel import map_in_order
from fastscan.significance.distribution import PVALUE_TOLERANCE_FACTOR, Tail
from fastscan.significance.exact import MAX_CHAIN_COUNT, BatchState

_PLACEHOLDER_TAIL = Tail(np.zeros(1, np.int32), np.ones(MAX_CHAIN_COUNT, np.float32))
_TAILS_PER_TASK = 1 << 12
_ENTRIES_PER_TASK = 1 << 20


class JoinedTails(NamedTuple):
    """The first entries of many tails, in new arrays."""

    pvalues: NDArray[np.floating]  # Those of each tail, then a 1; float32 if all tails are.
    pvalue_starts: NDArray[np.int64]  # The offset of each tail, then the length of `pvalues`.
    scores: NDArray[np.int32]  # In tables, as in `PValueTables`.
    score_starts: NDArray[np.int64]  # The offset of each table, then the end of the last.
    table_indices: NDArray[np.int64]  # By tail. Tails that were computed together share a table.


class TailDirectory(NamedTuple):
    """The tails at one moment. It is never modified, so any number of threads may use it."""

    rows: NDArray[np.int64]  # By tail, with the columns of `kernels.tails.directory`.
    states: Sequence[BatchState]  # By batch. They keep the exact tails alive.
    estimated_tails: Sequence[Tail]  # Likewise for those of the other estimators.

    def find_prefixes(
        self, max_pvalues: NDArray[np.float64], min_scores: NDArray[np.float64], thread_count: int
    ) -> TailPrefixes:
        """Find the entries of each tail that hold the scores that pass both of its thresholds."""
        lengths, highest_scores = np.empty((2, len(self.rows)), np.int64)
        cutoffs, last_pvalues = np.empty((2, len(self.rows)))
        prefixes = TailPrefixes(lengths, cutoffs, last_pvalues, highest_scores)
        max_pvalues = max_pvalues * PVALUE_TOLERANCE_FACTOR

        def search_part(start: int) -> None:
            part_rows = self.rows[start : start + _TAILS_PER_TASK]
            part = TailPrefixes._make(array[start:] for array in prefixes)
            kernels.find_prefixes(part_rows, max_pvalues[start:], min_scores[start:], part)

        list(map_in_order(search_part, range(0, len(self.rows), _TAILS_PER_TASK), thread_count))
        return prefixes

    def join_prefixes(
        self, lengths: NDArray[np.int64], max_pvalues: NDArray[np.float64], thread_count: int
    ) -> JoinedTails:
        """Copy the first `lengths` entries of the tails, with p-values limited to `max_pvalues`."""
        is_first = np.diff(self.rows[:, kernels.SCORES_ADDRESS], prepend=0) != 0
        first_tails = np.flatnonzero(is_first)
        score_counts = np.zeros_like(lengths)
        score_counts[first_tails] = np.maximum.reduceat(lengths, first_tails) + 1
        score_starts = np.append(0, score_counts.cumsum())
        pvalue_starts = np.append(0, (lengths + 1).cumsum())

        is_single = self.rows[:, kernels.PVALUE_BYTES] == 4
        is_single &= max_pvalues.astype(np.float32) == max_pvalues
        entry_count = pvalue_starts.item(-1)
        single_pvalues = np.empty(entry_count if is_single.all() else 0, np.float32)
        double_pvalues = np.empty(entry_count - len(single_pvalues))
        scores = np.empty(score_starts.item(-1) + SEARCH_LENGTH, np.int32)
        scores[-SEARCH_LENGTH:] = SENTINEL_SCORE

        def copy_tails(tail_range: tuple[int, int]) -> None:
            start, stop = tail_range
            kernels.copy_prefixes(
                self.rows[start:stop],
                max_pvalues[start:stop],
                pvalue_starts[start:],
                score_starts[start:],
                single_pvalues,
                double_pvalues,
                scores,
            )

        starts = pvalue_starts.searchsorted(range(0, entry_count, _ENTRIES_PER_TASK)).tolist()
        tail_ranges = zip(starts, [*starts[1:], len(lengths)], strict=True)
        list(map_in_order(copy_tails, tail_ranges, thread_count))
        return JoinedTails(
            single_pvalues if len(single_pvalues) else double_pvalues,
            pvalue_starts,
            scores,
            np.append(score_starts[first_tails], score_starts[-1]),
            is_first.cumsum() - 1,
        )


def describe_tail(tail: Tail, min_score: int, unpooled_above: float) -> list[int]:
    """Return the row of a contiguous `tail`, which covers the scores from `min_score` on."""
    row = [0] * kernels.COLUMN_COUNT
    row[kernels.SCORES_ADDRESS] = tail.scores.ctypes.data
    row[kernels.PVALUES_ADDRESS] = tail.pvalues.ctypes.data
    row[kernels.PVALUE_STRIDE] = 1
    row[kernels.PVALUE_BYTES] = tail.pvalues.itemsize
    row[kernels.LENGTH] = len(tail.scores)
    row[kernels.MIN_SCORE] = min_score
    max_score = extension.NO_SCORE
    row[kernels.UNPOOLED_ABOVE] = int(min(max(unpooled_above, -max_score), max_score))
    return row


_PLACEHOLDER_ROW = describe_tail(_PLACEHOLDER_TAIL, extension.NO_SCORE, 0)


def describe_batches(states: Sequence[BatchState]) -> NDArray[np.int64]:
    """Return a row for each motif of the batches, in order: that of its first chain."""
    progress = np.concatenate([state.progress for state in states])
    batch_rows = [
        (
            state.scores.ctypes.data,
            state.pvalues.ctypes.data,
            state.pvalues.shape[1],
            state.pvalues.itemsize,
        )
        for state in states
    ]
    columns = np.repeat(batch_rows, [len(state.progress) for state in states], axis=0).T
    score_addresses, pvalue_addresses, chain_counts, item_sizes = columns
    starts = progress[:, extension.ENTRY_START]
    rows = np.empty((len(progress), kernels.COLUMN_COUNT), np.int64)
    rows[:, kernels.SCORES_ADDRESS] = score_addresses + 4 * starts
    rows[:, kernels.PVALUES_ADDRESS] = pvalue_addresses + item_sizes * chain_counts * starts
    rows[:, kernels.PVALUE_STRIDE] = chain_counts
    rows[:, kernels.PVALUE_BYTES] = item_sizes
    rows[:, kernels.LENGTH] = progress[:, extension.ENTRY_COUNT]
    rows[:, kernels.MIN_SCORE] = np.concatenate([state.min_scores for state in states])
    rows[:, kernels.UNPOOLED_ABOVE] = (
        progress[:, extension.HIGHEST_SCORE] - progress[:, extension.EXACT_DEFICIT_COUNT]
    )
    rows[progress[:, extension.ENTRY_COUNT] == 0] = _PLACEHOLDER_ROW
    return rows
