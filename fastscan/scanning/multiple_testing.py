"""Plan a scan whose thresholds depend on the number of windows in the input."""

import functools

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.threshold_engine import ThresholdEngine
from fastscan.errors import InputError
from fastscan.scanning.bonferroni import BonferroniCorrection
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.engine_cache import EngineCache
from fastscan.scanning.hit_filters import HitFilter
from fastscan.scanning.pipeline import ScanRange
from fastscan.scanning.qvalues import QValueTable, make_shard_error
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk


class MultipleTestingPlanner:
    """The `ScanPlanner` for the thresholds `corrected` and `qvalue`, alone or together.

    The constructor makes the preliminary passes over `source`, which must be rereadable.
    `engine_cache` is shared by the scans of one scanner.
    """

    def __init__(
        self,
        config: ScanConfig,
        source: SequenceSource,
        thread_count: int,
        engine_cache: EngineCache,
    ) -> None:
        max_qvalue = config.thresholds.qvalue
        max_corrected = config.thresholds.corrected
        if max_qvalue is not None and source.is_shard:
            raise make_shard_error()
        if max_corrected is not None and source.splits_sequences:
            raise InputError("corrected p-values need entire sequences: use shard(..., whole=True)")
        self._config = config
        self._engine_cache = engine_cache
        # If q-values select the hits, the p-values that pass and their engines are for this input.
        self._max_pvalues: NDArray[np.float64] | None = None
        self._input_engines: dict[float, ThresholdEngine] = {}

        self._qvalue_table = None
        if max_qvalue is not None:
            self._qvalue_table = QValueTable(config, source, max_qvalue, thread_count, engine_cache)
            if max_qvalue < 1:
                self._max_pvalues = self._qvalue_table.max_pvalues

        self._bonferroni = None
        if max_corrected is None:
            self.chunk_size = config.chunk_size or self._get_engine(1.0).chunk_size
        else:
            self._bonferroni = BonferroniCorrection(config, source, max_corrected, thread_count)
            self.chunk_size = self._bonferroni.chunk_size

    def plan_chunk(self, chunk: Chunk) -> list[ScanRange]:
        """Return one range for each run of segments that share a p-value threshold."""
        bonferroni = self._bonferroni
        if bonferroni is None:
            return [self._make_range(chunk.core_length, 1.0, [])]
        window_counts = bonferroni.count_sequence_windows(chunk)
        segment_pvalues = bonferroni.choose_pvalue_thresholds(window_counts, chunk.core_length)
        change_indices = np.flatnonzero(segment_pvalues[1:] != segment_pvalues[:-1]) + 1
        stops = [*chunk.segment_offsets[change_indices].tolist(), chunk.core_length]
        range_pvalues = segment_pvalues[[0, *change_indices]].tolist()
        hit_filter = functools.partial(bonferroni.filter_hits, window_counts)
        return [
            self._make_range(stop, max_pvalue, [hit_filter])
            for stop, max_pvalue in zip(stops, range_pvalues, strict=True)
        ]

    def _make_range(self, stop: int, max_pvalue: float, hit_filters: list[HitFilter]) -> ScanRange:
        engine = self._get_engine(max_pvalue)
        if self._qvalue_table is not None:
            hit_filters = [*hit_filters, functools.partial(self._qvalue_table.add_qvalues, engine)]
        return ScanRange(stop, engine, hit_filters)

    def _get_engine(self, max_pvalue: float) -> ThresholdEngine:
        if self._max_pvalues is None:
            return self._engine_cache.get_engine(max_pvalue)
        # Two threads may both build an engine; their results are equivalent.
        if max_pvalue not in self._input_engines:
            max_pvalues = np.minimum(self._max_pvalues, max_pvalue)
            self._input_engines[max_pvalue] = self._config.make_threshold_engine(max_pvalues)
        return self._input_engines[max_pvalue]
