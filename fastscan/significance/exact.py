"""P-values without sampling, for any model whose dependencies fit in a trellis.

`kernels/tails` computes the tails, from the highest score down and only as far as requested.
"""

import functools
import math
import os
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import add_error_context
from fastscan.kernels.runtime.float_rows import FLOAT_LANES
from fastscan.kernels.tails import extension
from fastscan.kernels.tails.extension import Settings, Tails
from fastscan.models.background import Background
from fastscan.models.factors import Scopes, round_to_fixed_point
from fastscan.models.motif import Motif
from fastscan.models.trellis import (
    count_trellis_edges,
    get_trellis_context_length,
    get_trellis_shape,
)
from fastscan.significance.distribution import PVALUE_TOLERANCE_FACTOR, ScoreDistribution, Tail
from fastscan.significance.tail_workspace import TailBuffers, map_array

MAX_CHAIN_COUNT = FLOAT_LANES
NO_PVALUE = -1.0  # As the p-value of a request, it leaves a tail as it is.

_MAX_CONTEXT_LENGTH = 6
_MAX_SECONDS = 10.0
_USUAL_PVALUE = 1e-4
_MIN_FLOAT32_PVALUE = 2.0**-120
_MIN_MAPPED_ENTRIES = 4096


def estimate_exact_seconds(motif: Motif, background: Background) -> float:
    """Bound from the model's shape the time for a scan's tail; infinity beyond the limit."""
    if len(motif.components) > 1:
        return math.inf
    return _estimate_shape_seconds(motif.components[0].scopes, motif.width, background.order)


@functools.lru_cache(1024)
def _estimate_shape_seconds(scopes: Scopes, width: int, order: int) -> float:
    # This selects the estimator, so any change here changes results.
    if get_trellis_context_length(scopes, width, order) > _MAX_CONTEXT_LENGTH:
        return math.inf
    atom_count = min(2.0**width / 4, 50) if width <= 80 else 375 * width
    cell_count = int(45 * math.sqrt(width) * max(math.log(_USUAL_PVALUE * 4.0**width), 1))
    seconds = count_trellis_edges(scopes, width, order) * (3e-9 * atom_count + 1e-10 * cell_count)
    return seconds if seconds <= _MAX_SECONDS else math.inf


def _choose_settings(width: int, edge_count: int, chain_count: int) -> Settings:
    """Return the kernel's settings for a trellis of `edge_count` edges and `chain_count` chains."""
    usual_kmer_count = _USUAL_PVALUE * 4.0**width
    if chain_count == 1:
        return Settings(
            entry_growth=0.004,
            max_error=0.006,
            first_pair_count=1.5 * usual_kmer_count,
            max_pair_count=max(5 * edge_count, 4000),
            cell_density=14.0,
            is_single_precision=False,
        )
    # The best k-mers are rare under some chains, and have very unequal probabilities under others.
    return Settings(
        entry_growth=0.008,
        max_error=0.02,
        first_pair_count=8 * usual_kmer_count,
        max_pair_count=max(8 * edge_count, 12_000),
        cell_density=8.0,
        is_single_precision=True,
    )


class BatchState(NamedTuple):
    """The tails computed so far. It is replaced atomically, so that threads may share it."""

    progress: NDArray[np.int64]  # By motif, with the columns of `kernels.tails.extension`.
    scores: NDArray[np.int32]
    pvalues: NDArray[Any]  # By entry and chain; float32 if that holds them exactly, else float64.
    min_scores: NDArray[np.int64]  # By motif: the lowest score that is covered.
    last_pvalues: NDArray[np.float64]  # By motif: the lowest over the chains; infinite if complete.


def find_uncovered(
    states: Sequence[BatchState], min_scores: NDArray[np.float64], max_pvalues: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Flag the tails of `states` that do not reach `min_scores` or pass `max_pvalues`."""
    is_uncovered = np.concatenate([state.min_scores for state in states]) > min_scores
    is_uncovered |= np.concatenate([state.last_pvalues for state in states]) <= max_pvalues
    return is_uncovered & (max_pvalues != NO_PVALUE)


class TailBatch:
    """The exact tails of one-component `motifs` under up to eight `chains`.

    The motifs must have the same width, scopes and `is_weights`. Their scores are against
    `background`. A tail does not depend on the other motifs, or on earlier requests.
    """

    def __init__(
        self, motifs: Sequence[Motif], background: Background, chains: tuple[Background, ...]
    ) -> None:
        self._motifs = motifs
        self._background = background
        self._chains = chains
        self._running_events: dict[int, threading.Event] = {}  # By process ID, for forks.
        self.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return TailBatch, (self._motifs, self._background, self._chains)

    def clear(self) -> None:
        """Free the tails. They are computed again on demand."""
        self.state = _get_empty_state(len(self._motifs), len(self._chains))

    def extend(
        self,
        min_scores: NDArray[np.float64],
        max_pvalues: NDArray[np.float64],
        buffers: TailBuffers,
        *,
        blocking: bool = True,
    ) -> BatchState | None:
        """Return a state whose tails reach `min_scores` and pass `max_pvalues`, both by motif.

        One thread extends a batch at a time. Without `blocking`, another gets None at once.
        """
        while True:
            state = self.state
            if not find_uncovered([state], min_scores, max_pvalues).any():
                return state
            event = threading.Event()
            try:
                running_event = self._running_events.setdefault(os.getpid(), event)
                if running_event is event:
                    self.state = state = self._compute_state(min_scores, max_pvalues, buffers)
                    return state
            finally:
                if self._running_events.get(os.getpid()) is event:
                    del self._running_events[os.getpid()]
                    event.set()
            if not blocking:
                return None
            running_event.wait()

    def _compute_state(
        self,
        min_scores: NDArray[np.float64],
        max_pvalues: NDArray[np.float64],
        buffers: TailBuffers,
    ) -> BatchState:
        motif = self._motifs[0]
        chain_count = len(self._chains)
        with add_error_context(f"motif {motif.id}"):
            shape = get_trellis_shape(
                motif.components[0].scopes,
                motif.width,
                self._background,
                self._chains,
                odds=not motif.is_weights,
            )
        # The last column is the zero that `value_indices` has for a missing term.
        values = np.zeros((len(self._motifs), len(motif.components[0].values) + 1))
        values[:, :-1] = [member.components[0].values for member in self._motifs]
        fixed_point_values = round_to_fixed_point(values)
        settings = _choose_settings(motif.width, len(shape.targets), chain_count)

        state = self.state
        is_single = state.pvalues.itemsize == 4
        tails = Tails(
            state.progress.copy(),
            state.scores,
            state.pvalues if is_single else np.empty((0, 0), np.float32),
            np.empty((0, 0)) if is_single else state.pvalues,
            np.empty_like(state.min_scores),
            np.empty_like(state.last_pvalues),
        )
        while True:
            workspace = buffers.get_workspace(len(shape.targets))
            entry_count, min_pvalue = extension.extend_tails.entry_point(
                shape, fixed_point_values, settings, min_scores, max_pvalues, workspace, tails
            )
            if entry_count >= 0:
                break
            buffers.enlarge_buffers(entry_count)
            tails.progress[:] = state.progress
        fits_float32 = settings.is_single_precision and min_pvalue > _MIN_FLOAT32_PVALUE
        allocate = map_array if entry_count > _MIN_MAPPED_ENTRIES else np.empty
        pvalues = allocate((entry_count, chain_count), np.float32 if fits_float32 else np.float64)
        pvalues[:] = workspace.entries.pvalues[:entry_count, :chain_count]
        scores = allocate((entry_count,), np.int32)
        scores[:] = workspace.scores[:entry_count]
        return BatchState(
            tails.progress,
            scores,
            pvalues,
            tails.min_scores,
            tails.last_pvalues,
        )


@functools.lru_cache(256)
def _get_empty_state(motif_count: int, chain_count: int) -> BatchState:
    return BatchState(
        np.zeros((motif_count, extension.PROGRESS_COLUMN_COUNT), np.int64),
        np.empty(0, np.int32),
        np.empty((0, chain_count), np.float32),
        np.full(motif_count, extension.NO_SCORE),
        np.zeros(motif_count),
    )


class ExactDistribution(ScoreDistribution):
    """The score distribution of one motif of `batch` under one of its chains."""

    method = "exact"

    def __init__(self, batch: TailBatch, motif_index: int = 0, chain_index: int = 0) -> None:
        self._batch = batch
        self._motif_index = motif_index
        self._chain_index = chain_index

    @property
    def unpooled_above(self) -> float:
        progress = self._batch.state.progress[self._motif_index]
        return progress.item(extension.HIGHEST_SCORE) - progress.item(extension.EXACT_DEFICIT_COUNT)

    def get_tail(self, *, pvalue: float = 0.0, score: float = np.inf) -> Tail:
        index = self._motif_index
        pvalue *= PVALUE_TOLERANCE_FACTOR
        score = max(score, -extension.NO_SCORE)
        state: BatchState | None = self._batch.state
        while state is None or not (
            state.min_scores.item(index) <= score and state.last_pvalues.item(index) > pvalue
        ):
            max_pvalues = np.full(len(self._batch.state.progress), NO_PVALUE)
            max_pvalues[index] = pvalue
            state = self._batch.extend(np.full_like(max_pvalues, score), max_pvalues, TailBuffers())
        start = state.progress.item(index, extension.ENTRY_START)
        entries = slice(start, start + state.progress.item(index, extension.ENTRY_COUNT))
        return Tail(state.scores[entries], state.pvalues[entries, self._chain_index])
