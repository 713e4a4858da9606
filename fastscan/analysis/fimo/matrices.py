"""FIMO's integer matrices, and the table of their scores and p-values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.models.motif import Motif
from fastscan.significance.distribution import PVALUE_TOLERANCE_FACTOR

_MAX_CELL = 1000
_MIN_PROBABILITY = 1e-9  # Replaces a 0, which remains only without a pseudocount.
# The engine's weights are the integers divided by this power of 2, so its sums are exact.
CELLS_PER_WEIGHT = 256
_MOTIF_KEY_SHIFT = 32


class IntegerMatrix(NamedTuple):
    """Log-odds as integers. A window's score in bits is its sum of cells / `scale` + `offset`."""

    cells: NDArray[np.int64]
    scale: float
    offset: float
    frequencies: NDArray[np.float64]

    @classmethod
    def from_motif(
        cls, motif: Motif, frequencies: NDArray[np.float64], pseudocount: float
    ) -> IntegerMatrix:
        """Distribute `pseudocount` in proportion to `frequencies`, and round the log-odds."""
        assert motif.counts is not None
        counts = motif.counts + pseudocount * frequencies
        probabilities = np.maximum(counts / counts.sum(axis=1, keepdims=True), _MIN_PROBABILITY)
        log_odds = np.log2(probabilities / frequencies)
        lowest = np.floor(log_odds.min())
        if lowest == log_odds.max():
            lowest -= 1
        scale = np.floor(_MAX_CELL / (log_odds.max() - lowest))
        cells = np.floor((log_odds - lowest) * scale + 0.5).astype(np.int64)
        return cls(cells, scale, lowest * motif.width, frequencies)

    def compute_tail(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return the sums of cells that occur, in descending order, and their p-values.

        `Background` is the same on both strands, unlike FIMO's background for one strand, and
        `ScoreDistribution` pools scores, so neither gives FIMO's p-values to the printed digit.
        """
        masses = np.ones(1)  # By the distance from the best sum.
        for deficits in (self.cells.max(axis=1, keepdims=True) - self.cells).tolist():
            extended = np.zeros(len(masses) + max(deficits))
            for deficit, frequency in zip(deficits, self.frequencies.tolist(), strict=True):
                extended[deficit : deficit + len(masses)] += frequency * masses
            masses = extended
        occurs = masses > 0
        occurs[0] = True  # The mass of a very wide motif's consensus may underflow.
        sums = self.cells.max(axis=1).sum() - np.flatnonzero(occurs)
        return sums, np.minimum(masses.cumsum()[occurs], 1)


class ScoreTable:
    """One entry for each motif and score that passes `max_pvalue`, by motif and by p-value.

    Attributes
    ----------
    motif_indices, sums, scores, pvalues
        For each entry, its motif, its sum of cells, its score in bits and its p-value.
    motif_starts
        The index of each motif's first entry, and then the number of entries.
    """

    def __init__(self, matrices: Sequence[IntegerMatrix], max_pvalue: float) -> None:
        motif_sums = []
        motif_pvalues = []
        for matrix in matrices:
            sums, pvalues = matrix.compute_tail()
            is_passing = pvalues <= max_pvalue * PVALUE_TOLERANCE_FACTOR
            motif_sums.append(sums[is_passing])
            motif_pvalues.append(pvalues[is_passing])
        entry_counts = list(map(len, motif_sums))
        self.motif_starts = np.cumsum([0, *entry_counts])
        self.motif_indices = np.arange(len(matrices)).repeat(entry_counts)
        self.sums = np.concatenate(motif_sums)
        self.pvalues = np.concatenate(motif_pvalues)
        scales = np.array([matrix.scale for matrix in matrices])
        offsets = np.array([matrix.offset for matrix in matrices])
        self.scores = self.sums / scales[self.motif_indices] + offsets[self.motif_indices]
        self._keys = (self.motif_indices << _MOTIF_KEY_SHIFT) - self.sums

    def find_entries(
        self, motif_indices: NDArray[np.integer], engine_scores: NDArray[np.float64]
    ) -> NDArray[np.intp]:
        """Return the entry of each hit of the engine."""
        sums = np.rint(engine_scores * CELLS_PER_WEIGHT).astype(np.int64)
        return self._keys.searchsorted((motif_indices.astype(np.int64) << _MOTIF_KEY_SHIFT) - sums)

    def find_engine_thresholds(self, is_passing: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Return for each motif the engine's score of the lowest entry with `is_passing`."""
        thresholds = np.full(len(self.motif_starts) - 1, np.inf)
        scores = self.sums[is_passing] / CELLS_PER_WEIGHT
        np.minimum.at(thresholds, self.motif_indices[is_passing], scores)
        return thresholds
