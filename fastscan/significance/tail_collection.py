"""The tails of all motifs of a scan in all GC bins, computed on demand and in parallel."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.kernels.tails.directory import (
    COLUMN_COUNT,
    PVALUE_BYTES,
    PVALUES_ADDRESS,
    search_tails,
)
from fastscan.kernels.tails.extension import NO_SCORE
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.motif import Motif
from fastscan.models.scoring import group_by_shape, score_consensuses
from fastscan.parallel import is_worker_thread, map_in_order, resolve_thread_count
from fastscan.significance import (
    Method,
    check_estimator,
    estimate_distributions,
    uses_dynamic_program,
)
from fastscan.significance.distribution import (
    PVALUE_TOLERANCE_FACTOR,
    ScoreDistribution,
    Tail,
    check_resolution,
)
from fastscan.significance.exact import (
    MAX_CHAIN_COUNT,
    NO_PVALUE,
    BatchState,
    ExactDistribution,
    TailBatch,
    estimate_exact_seconds,
    find_uncovered,
)
from fastscan.significance.tail_directory import (
    TailDirectory,
    describe_batches,
    describe_tail,
)
from fastscan.significance.tail_workspace import TailBuffers

# A batch is one task. It should outweigh the cost of scheduling, and yet be quick to copy.
_MAX_BATCH_SIZE = 32
_ESTIMATED_SECONDS_PER_BATCH = 0.015
# A lookup extends a tail this much beyond its score, as later scores are seldom much lower.
_SCORE_MARGIN = 3 * SCORE_SCALE


class _BatchSlot(NamedTuple):
    """A batch, and the position of its tails in the collection."""

    batch: TailBatch
    motif_indices: NDArray[np.int64]
    bins: slice


class _Request(NamedTuple):
    """The extension of one batch, with thresholds by motif."""

    slot_index: int
    min_scores: NDArray[np.float64]
    max_pvalues: NDArray[np.float64]


class TailCollection:
    """The score distributions of `motifs` in each GC bin of `background`.

    The tail with index `motif_index * bin_count + bin_index` has the p-values that
    `score_distribution` gives for `method`, `samples` and `seed`. Exact tails are extended on
    demand, on `threads` threads. Any number of threads may use a collection.
    """

    def __init__(
        self,
        motifs: Sequence[Motif],
        background: Background,
        method: Method,
        samples: int | None,
        seed: int,
        threads: int | None,
    ) -> None:
        check_estimator(method, samples, seed)
        self._motifs = motifs
        self._background = background
        self._estimator = (method, samples, seed)
        self._threads = threads
        self.shape = (len(motifs), background.gc_bin_count)
        slots_by_shape = []
        estimated_indices = []
        self._groups = group_by_shape(motifs)
        for indices in self._groups:
            if uses_dynamic_program(motifs[indices[0]], background, method):
                slots_by_shape.append(list(self._make_slots(indices)))
            else:
                estimated_indices += indices
        # Wide motifs go first, as they take longest. Shapes alternate, so each is prepared once.
        slots_by_shape.sort(key=lambda slots: -motifs[slots[0].motif_indices[0]].width)
        slot_rounds = itertools.zip_longest(*slots_by_shape)
        self._slots = [slot for slots in slot_rounds for slot in slots if slot]
        # The motifs of all slots are numbered consecutively, as *members*.
        self._member_starts = np.cumsum([0, *(len(slot.motif_indices) for slot in self._slots)])
        self._members = np.full(self.shape, -1)  # By motif and GC bin.
        for slot, start in zip(self._slots, self._member_starts.tolist(), strict=False):
            members = np.arange(start, start + len(slot.motif_indices))
            self._members[slot.motif_indices, slot.bins] = members[:, None]

        def estimate(index: int) -> tuple[ScoreDistribution, ...]:
            chains = background.gc_chains
            return estimate_distributions(motifs[index], background, chains, method, samples, seed)

        estimated_indices.sort()
        estimates = map_in_order(estimate, estimated_indices, resolve_thread_count(threads))
        # By motif index, the distributions of the estimators that give a whole tail at once.
        self.estimates = dict(zip(estimated_indices, estimates, strict=True))
        self._directory: TailDirectory | None = None

    def _make_slots(self, indices: list[int]) -> Iterator[_BatchSlot]:
        """Divide the motifs of one shape, and the GC bins, into batches."""
        background = self._background
        seconds = estimate_exact_seconds(self._motifs[indices[0]], background)
        batch_size = min(int(_ESTIMATED_SECONDS_PER_BATCH / seconds) + 1, _MAX_BATCH_SIZE)
        for motif_indices in itertools.batched(indices, batch_size, strict=False):
            motifs = [self._motifs[index] for index in motif_indices]
            for start in range(0, background.gc_bin_count, MAX_CHAIN_COUNT):
                bins = slice(start, start + MAX_CHAIN_COUNT)
                batch = TailBatch(motifs, background, background.gc_chains[bins])
                yield _BatchSlot(batch, np.array(motif_indices), bins)

    def __getstate__(self) -> dict[str, Any]:
        state = self.__dict__ | {"_directory": None}  # A directory holds addresses.
        state.pop("_estimate_directory", None)
        return state

    @cached_property
    def pooled(self) -> TailCollection:
        """The collection for the pooled chain of the background."""
        if self._background.gc_bin_count == 1:
            return self
        background = self._background.pooled
        return TailCollection(self._motifs, background, *self._estimator, self._threads)

    @cached_property
    def distributions(self) -> tuple[tuple[ScoreDistribution, ...], ...]:
        """The distributions by motif and GC bin."""
        distributions: dict[int, tuple[ScoreDistribution, ...]] = defaultdict(tuple, self.estimates)
        for batch, motif_indices, bins in sorted(self._slots, key=lambda slot: slot.bins.start):
            chain_indices = range(len(self._background.gc_chains[bins]))
            for row, motif_index in enumerate(motif_indices.tolist()):
                distributions[motif_index] += tuple(
                    ExactDistribution(batch, row, chain_index) for chain_index in chain_indices
                )
        return tuple(distributions[index] for index in range(len(self._motifs)))

    def find_pvalues(
        self, tail_indices: NDArray[np.int64], scores: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Return the p-value of each fixed-point score, in the tail with its index.

        Both arrays must be contiguous, one-dimensional and of type int64: nothing checks that.
        """
        directory = self._directory or self._update_directory(self._get_states())
        pvalues = np.empty(len(scores))
        if search_tails.entry_point(directory.rows, tail_indices, scores, pvalues):
            min_scores = np.full(len(directory.rows), NO_SCORE)
            del directory  # It would keep the outgrown tails alive.
            uncovered = np.flatnonzero(np.isnan(pvalues))
            np.minimum.at(min_scores, tail_indices[uncovered], scores[uncovered] - _SCORE_MARGIN)
            min_scores = min_scores.reshape(self.shape)
            directory = self.extend(min_scores, np.where(min_scores < NO_SCORE, 0.0, NO_PVALUE))
            new_pvalues = np.empty(len(uncovered))
            search_tails(directory.rows, tail_indices[uncovered], scores[uncovered], new_pvalues)
            pvalues[uncovered] = new_pvalues
        return pvalues

    def find_bin_pvalues(self, scores: ArrayLike) -> NDArray[np.float64]:
        """Return the p-values by motif and GC bin of a fixed-point score, or one for each motif."""
        motif_count, bin_count = self.shape
        motif_scores = np.broadcast_to(np.asarray(scores, np.int64), motif_count)
        tail_indices = np.arange(motif_count * bin_count)
        return self.find_pvalues(tail_indices, motif_scores.repeat(bin_count)).reshape(self.shape)

    @cached_property
    def consensus_scores(self) -> NDArray[np.int64]:
        """The fixed-point score of each motif's consensus."""
        return score_consensuses(self._motifs, self._groups, self._background)

    @cached_property
    def consensus_pvalues(self) -> NDArray[np.float64]:
        """The p-value of each motif's consensus, by motif and GC bin."""
        return self.find_bin_pvalues(self.consensus_scores)

    @property
    def best_pvalues(self) -> NDArray[np.float64]:
        """The smallest p-value that each motif can have in any GC bin."""
        return np.asarray(self.find_bin_pvalues(NO_SCORE - 1).min(axis=1))

    def extend(self, min_scores: ArrayLike, max_pvalues: ArrayLike) -> TailDirectory:
        """Return tails that reach the fixed-point `min_scores` and extend past `max_pvalues`.

        Both must broadcast to (motif, GC bin).
        """
        states = self._get_states()
        requests = self._make_requests(states, min_scores, max_pvalues) if states else []
        buffer_pool: list[TailBuffers] = []

        def run_request(request: _Request, *, blocking: bool = False) -> bool:
            try:
                buffers = buffer_pool.pop()
            except IndexError:
                buffers = TailBuffers()
            batch = self._slots[request.slot_index].batch
            state = batch.extend(
                request.min_scores, request.max_pvalues, buffers, blocking=blocking
            )
            buffer_pool.append(buffers)
            if state is not None:
                states[request.slot_index] = state
            return state is not None

        if requests:
            self._directory = None  # Outgrown tails are freed as they are replaced.
        # Workers of a scan start no threads. They share the work by skipping each other's batches.
        is_done = list(map_in_order(run_request, requests, self.thread_count))
        for request in itertools.compress(requests, map(operator.not_, is_done)):
            run_request(request, blocking=True)
        return self._update_directory(states)

    @property
    def thread_count(self) -> int:
        """The number of threads that the calling thread may use for this collection."""
        return 1 if is_worker_thread() else resolve_thread_count(self._threads)

    def clear(self) -> None:
        """Free the exact tails. They are computed again on demand."""
        self._directory = None
        for slot in self._slots:
            slot.batch.clear()

    def _get_states(self) -> list[BatchState]:
        return [slot.batch.state for slot in self._slots]

    def _make_requests(
        self, states: list[BatchState], min_scores: ArrayLike, max_pvalues: ArrayLike
    ) -> list[_Request]:
        """Return a request for each of `states` that does not cover the thresholds of `extend`."""
        # The last element takes the thresholds of the estimated tails.
        scores = np.full(self._member_starts[-1] + 1, np.inf)
        pvalues = np.full(len(scores), NO_PVALUE)
        members = self._members.ravel()
        np.minimum.at(scores, members, np.full(self.shape, min_scores, np.float64).ravel())
        np.maximum.at(pvalues, members, np.full(self.shape, max_pvalues, np.float64).ravel())
        scores = scores[:-1].clip(min=-NO_SCORE)
        pvalues = pvalues[:-1]
        pvalues[pvalues > 0] *= PVALUE_TOLERANCE_FACTOR
        is_uncovered = find_uncovered(states, scores, pvalues)
        starts = self._member_starts
        requests = []
        for index in np.flatnonzero(np.logical_or.reduceat(is_uncovered, starts[:-1])).tolist():
            slot_members = slice(starts[index], starts[index + 1])
            requests.append(_Request(index, scores[slot_members], pvalues[slot_members]))
        return requests

    def _update_directory(self, states: list[BatchState]) -> TailDirectory:
        """Return a directory of `states`, which are by slot, and keep it for later lookups."""
        directory = self._directory
        if directory and all(map(operator.is_, states, directory.states, strict=True)):
            return directory
        directory = self._estimate_directory
        if states:
            members = self._members.ravel()
            rows = describe_batches(states).take(members, axis=0)
            chain_indices = np.tile(np.arange(self.shape[1]) % MAX_CHAIN_COUNT, self.shape[0])
            rows[:, PVALUES_ADDRESS] += chain_indices * rows[:, PVALUE_BYTES]
            rows[members < 0] = directory.rows
            directory = directory._replace(rows=rows, states=states)
        self._directory = directory
        return directory

    @cached_property
    def _estimate_directory(self) -> TailDirectory:
        """The directory of the estimated tails alone."""
        rows = []
        tails = []
        for distribution in itertools.chain.from_iterable(self.estimates.values()):
            tail = Tail._make(map(np.ascontiguousarray, distribution.get_tail()))
            rows.append(describe_tail(tail, -NO_SCORE, distribution.unpooled_above))
            tails.append(tail)
        return TailDirectory(np.array(rows, np.int64).reshape(-1, COLUMN_COUNT), [], tails)

    def check_resolution(self, pvalues: ArrayLike) -> None:
        """Raise an error if a sampled distribution has too few samples to resolve its threshold.

        `pvalues` is one threshold, or one for each motif.
        """
        thresholds = np.broadcast_to(np.asarray(pvalues), len(self._motifs))
        for index, distributions in self.estimates.items():
            distribution = max(distributions, key=operator.attrgetter("resolution"))
            check_resolution(self._motifs[index].id, distribution, thresholds.item(index))
