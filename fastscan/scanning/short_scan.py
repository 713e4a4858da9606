"""Scan a few short sequences or regions without the chunk pipeline, for calls in a loop."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.threshold_engine import ThresholdEngine
from fastscan.results.hits import Hits
from fastscan.results.short_hits import SequenceHits, ShortHitsFactory
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.hit_filters import add_relative_score
from fastscan.scanning.input_checks import compile_window_pattern
from fastscan.sequences.short_inputs import MAX_BASE_COUNT, ShortSequence


class ShortScanner(ABC):
    """Makes `Hits` from the rows that `scan_sequence` finds.

    The methods return None if the input needs the chunk pipeline. That includes any input with an
    invalid character or without a valid window, so that the pipeline reports the error or warning.
    """

    def __init__(self, factory: ShortHitsFactory, config: ScanConfig) -> None:
        self._make_hits = factory.make_hits
        min_width = config.schema.distinct_widths.item(0)
        self._find_window = compile_window_pattern(min_width, config.mask_lowercase).search

    @abstractmethod
    def scan_sequence(self, sequence: ShortSequence, index: int) -> SequenceHits | None:
        """Return the hits of the input's sequence at `index`."""

    def try_scan_string(self, sequences: Any) -> Hits | None:
        """Scan a list or dict of one string. Opening it as a source would double the time."""
        container_type = type(sequences)
        if container_type is list and len(sequences) == 1:
            name = "0"
            (string,) = sequences
        elif container_type is dict and len(sequences) == 1:
            ((key, string),) = sequences.items()
            name = str(key)
        else:
            return None
        if type(string) is not str or len(string) > MAX_BASE_COUNT or not string.isascii():
            return None
        characters = string.encode()
        part = self.scan_sequence((name, characters, None, None), 0)
        if part is None:
            return None
        if part[0]:
            return self._make_hits([part])
        return self._make_hits([]) if self._find_window(characters) else None

    def try_scan(
        self, sequences: list[ShortSequence] | None, has_regions: bool = False
    ) -> Hits | None:
        """Scan the result of a function in `sequences.short_inputs`."""
        if sequences is None:
            return None
        parts: list[SequenceHits] = []
        for index, sequence in enumerate(sequences):
            part = self.scan_sequence(sequence, index)
            if part is None:
                return None
            if part[0]:
                parts.append(part)
        if not parts and not any(self._find_window(sequence[1]) for sequence in sequences):
            return None
        return self._make_hits(parts, has_regions)


class ShortThresholdScanner(ShortScanner):
    """Requires a scan in which `engine` alone decides the hits."""

    def __init__(self, engine: ThresholdEngine, config: ScanConfig) -> None:
        add_columns = None
        if config.thresholds.relative_score is not None:
            add_columns = partial(add_relative_score, config)
        super().__init__(ShortHitsFactory(config.schema, add_columns), config)
        self._engine = engine
        self._find_hits = engine.find_hits_in_bytes

    @cached_property
    def _pvalues(self) -> NDArray[np.float64]:
        return self._engine.pvalues.astype(np.float64, copy=False)

    def scan_sequence(self, sequence: ShortSequence, index: int) -> SequenceHits | None:
        row_bytes = self._find_hits(sequence[1], sequence[2])
        return None if row_bytes is None else (row_bytes, self._pvalues, sequence, index)
