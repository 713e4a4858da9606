"""FIMO's q-values: Benjamini-Hochberg over the reported sites, times the null fraction pi0."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.fimo.matrices import IntegerMatrix, ScoreTable
from fastscan.models.kmers import BASE_CODES
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.window_counts import COUNTING_CHUNK_SIZE, count_motif_windows
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import map_chunks
from fastscan.significance.multiple_testing import compute_qvalues

# The settings of FIMO's implementation of Storey's estimator (J. R. Stat. Soc. B 64:479, 2002).
_SAMPLE_SIZE = 10_000
_MIN_SAMPLE_SIZE = 100
_BOOTSTRAP_SIZE = 1000
_LAMBDAS = np.linspace(0.005, 0.5, 100)

_INVALID_CELL = -(1 << 21)  # Makes the sum of any window negative.
_BASE_CODES = BASE_CODES.astype(np.intp)  # `take` would convert other indices on every call.


class QValueEstimator:
    """The number of tests and the null fraction of each motif in one input, which is read twice."""

    def __init__(
        self,
        config: ScanConfig,
        matrices: Sequence[IntegerMatrix],
        source: SequenceSource,
        *,
        max_strand: bool,
    ) -> None:
        self._test_counts = count_motif_windows(config, source, config.thread_count)
        if max_strand:
            self._test_counts //= config.strand_count
        sampling_rate = _SAMPLE_SIZE / int(self._test_counts.max(initial=_SAMPLE_SIZE))
        chunk_samples = map_chunks(
            partial(_sample_windows, sampling_rate, config.schema.max_width),
            source,
            chunk_size=COUNTING_CHUNK_SIZE,
            overlap=config.overlap,
            threads=config.thread_count,
        )
        no_windows = np.empty((config.schema.max_width, 0), np.intp)
        codes = np.hstack([no_windows, *chunk_samples])
        self._null_fractions = []
        for matrix in matrices:
            sums = _score_windows(matrix, codes, config.strand_count)
            sums = sums.max(axis=0) if max_strand else sums.ravel()
            self._null_fractions.append(_estimate_null_fraction(matrix, sums[sums >= 0]))

    def compute_qvalues(
        self, table: ScoreTable, hit_counts: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Return the q-value of each entry of `table`, given the number of its sites."""
        qvalues = np.ones(len(hit_counts))
        for index, (start, stop) in enumerate(pairwise(table.motif_starts.tolist())):
            pvalues = table.pvalues[start:stop] * self._null_fractions[index]
            test_count = int(self._test_counts[index])
            qvalues[start:stop] = compute_qvalues(pvalues, hit_counts[start:stop], test_count)
        return qvalues


def _sample_windows(rate: float, width: int, chunk: Chunk) -> NDArray[np.intp]:
    """Return the base codes of a fixed random sample of windows, by position and by window."""
    rng = np.random.default_rng([chunk.first_sequence_index, chunk.preceding_base_count])
    count = rng.binomial(chunk.core_length, rate)
    starts = rng.choice(chunk.core_length, count, replace=False)
    padded_sequence = np.append(chunk.sequence, np.uint8(ord("N")))
    return _BASE_CODES[padded_sequence.take(np.arange(width)[:, None] + starts, mode="clip")]


def _score_windows(
    matrix: IntegerMatrix, codes: NDArray[np.intp], strand_count: int
) -> NDArray[np.int64]:
    """Return the sums of cells by strand and window. They are negative for invalid windows."""
    sums = np.zeros((strand_count, codes.shape[1]), np.int64)
    for strand_sums, cells in zip(sums, (matrix.cells, matrix.cells[::-1, ::-1]), strict=False):
        rows = np.column_stack([cells, np.full(len(cells), _INVALID_CELL)])
        for row, position_codes in zip(rows, codes, strict=False):
            strand_sums += row.take(position_codes)
    return sums


def _estimate_null_fraction(matrix: IntegerMatrix, sums: NDArray[np.int64]) -> float:
    """Return Storey's pi0, with the exact bootstrap error in place of FIMO's resampling."""
    if len(sums) <= _MIN_SAMPLE_SIZE:
        return 1.0
    tail_sums, tail_pvalues = matrix.compute_tail()
    max_sums = tail_sums[tail_pvalues.searchsorted(_LAMBDAS)]  # Their p-values reach each lambda.
    fractions = np.sort(sums).searchsorted(max_sums, "right") / len(sums)
    estimates = fractions[fractions > 0] / (1 - _LAMBDAS[fractions > 0])
    if not len(estimates):
        return 1.0
    fractions = fractions[fractions > 0]
    variances = estimates**2 * (1 - fractions) / (fractions * _BOOTSTRAP_SIZE)
    squared_errors = variances + (estimates - estimates.min()) ** 2
    return min(float(estimates[squared_errors.argmin()]), 1.0)
