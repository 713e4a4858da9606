"""The `qvalue` threshold: Benjamini-Hochberg q-values over all of a motif's scored windows."""

import weakref
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.threshold_engine import ThresholdEngine
from fastscan.errors import InputError
from fastscan.kernels.hit_rows import PVALUE_INDEX
from fastscan.results.hit_batch import HitBatch
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.engine_cache import EngineCache
from fastscan.scanning.pipeline import FixedThresholdPlanner, map_hit_batches
from fastscan.scanning.window_counts import count_motif_windows, sum_chunk_counts
from fastscan.sequences import SequenceSource
from fastscan.significance.distribution import PVALUE_TOLERANCE_FACTOR
from fastscan.significance.multiple_testing import compute_qvalues

_MAX_BOUNDING_PASSES = 3
# Above this many hits per base, a pass that bounds the hits costs less than listing them.
_MIN_DENSITY_FOR_BOUNDING = 1.0


class QValueTable:
    """The q-value of each p-value that can pass `max_qvalue` in one input.

    The constructor reads `source` several times. It stores one count for each distinct p-value
    and no hits, so its memory does not depend on the input's size.

    A q-value is the minimum, over the p-value thresholds t at or above the window's p-value, of
    t * (all windows) / (windows with a p-value up to t). If `max_qvalue` is 1, t stops at the
    largest p-value that the other thresholds admit, so that no weaker window needs to be found.

    Attributes
    ----------
    max_pvalues
        For each motif, the largest p-value whose q-value passes, or 0 if none does.
    """

    def __init__(
        self,
        config: ScanConfig,
        source: SequenceSource,
        max_qvalue: float,
        thread_count: int,
        engine_cache: EngineCache,
    ) -> None:
        window_counts = np.maximum(count_motif_windows(config, source, thread_count), 1)
        if max_qvalue == 1:
            engine = engine_cache.counting_engine
        else:
            engine = _make_counting_engine(config, source, max_qvalue, window_counts, thread_count)
        hit_counts = _count_hits_by_pvalue(config, source, engine, thread_count)

        self._max_qvalue = max_qvalue
        self._table_starts = engine.pvalue_table_starts
        self._qvalues = np.ones(len(hit_counts))
        self.max_pvalues = np.zeros(len(window_counts))
        self._engine_qvalues = weakref.WeakKeyDictionary({engine: self._qvalues})
        counted_entries = np.flatnonzero(hit_counts)
        motif_starts = self._table_starts[:: config.background.gc_bin_count]
        motif_entries = np.split(counted_entries, counted_entries.searchsorted(motif_starts[1:-1]))
        for motif_index, window_count in enumerate(window_counts.tolist()):
            # The windows of all GC bins are ranked together.
            entries = motif_entries[motif_index]
            entries = entries[engine.pvalues[entries].argsort(kind="stable")]
            pvalues = engine.pvalues[entries].astype(np.float64)
            qvalues = compute_qvalues(pvalues, hit_counts[entries], window_count)
            self._qvalues[entries] = qvalues
            is_passing = qvalues <= max_qvalue * PVALUE_TOLERANCE_FACTOR
            self.max_pvalues[motif_index] = pvalues[is_passing].max(initial=0)

        if max_qvalue < 1:
            # That no window passes is certain only if the p-value that one needs is resolved.
            required_resolution = np.maximum(self.max_pvalues, max_qvalue / window_counts)
            config.tails.check_resolution(required_resolution)

    def add_qvalues(self, engine: ThresholdEngine, batch: HitBatch) -> HitBatch:
        """Add the column `qvalue` to a batch from `engine`, which must apply `max_pvalues`."""
        qvalues = self._get_engine_qvalues(engine).take(batch.rows[:, PVALUE_INDEX])
        batch.optional_columns["qvalue"] = np.minimum(qvalues, self._max_qvalue)
        return batch

    def _get_engine_qvalues(self, engine: ThresholdEngine) -> NDArray[np.float64]:
        """Return the q-value of each entry of `engine.pvalues`."""
        if engine not in self._engine_qvalues:
            # Each p-value table in `engine` is a prefix of its table here.
            starts = engine.pvalue_table_starts
            shifts = (self._table_starts - starts)[:-1].repeat(np.diff(starts))
            self._engine_qvalues[engine] = self._qvalues[shifts + np.arange(len(shifts))]
        return self._engine_qvalues[engine]


def make_shard_error() -> InputError:
    """Create the error for a `qvalue` threshold on a shard."""
    return InputError("qvalue depends on the entire input, so it cannot be used with shards")


def _make_counting_engine(
    config: ScanConfig,
    source: SequenceSource,
    max_qvalue: float,
    window_counts: NDArray[np.int64],
    thread_count: int,
) -> ThresholdEngine:
    """Build an engine that finds every window that can pass `max_qvalue`, and few others.

    If at most n windows have a p-value up to a threshold, then none of them with a p-value above
    `max_qvalue * n / window_count` can pass. The candidates alone give such an n, so each pass
    of it lowers the threshold for the next.
    """
    max_pvalues = np.full(len(window_counts), max_qvalue)
    engine = config.make_pvalue_engine(max_pvalues)
    for _ in range(_MAX_BOUNDING_PASSES):
        if engine.hit_density < _MIN_DENSITY_FOR_BOUNDING:
            break
        max_hit_counts = sum_chunk_counts(
            engine.count_candidates, np.ones_like(window_counts), config, source, thread_count
        )
        max_pvalues = np.minimum(max_pvalues, max_qvalue * max_hit_counts / window_counts)
        engine = config.make_pvalue_engine(max_pvalues)
    return engine


def _count_hits_by_pvalue(
    config: ScanConfig, source: SequenceSource, engine: ThresholdEngine, thread_count: int
) -> NDArray[np.int64]:
    """Count the hits of `engine` in `source` for each entry of `engine.pvalues`."""
    counts = np.zeros(len(engine.pvalues), np.int64)
    planner = FixedThresholdPlanner(engine)
    config = replace(config, merge_overlaps=False)  # Every window is a test.
    for indices in map_hit_batches(_get_pvalue_indices, config, planner, source, thread_count):
        np.add.at(counts, indices, 1)
    return counts


def _get_pvalue_indices(batch: HitBatch) -> NDArray[np.intp]:
    return batch.rows[:, PVALUE_INDEX].astype(np.intp)
