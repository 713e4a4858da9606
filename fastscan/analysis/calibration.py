"""Compare observed with expected hit counts, to check that p-values hold on some DNA."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.gc_bin_counts import count_hits_by_bin, count_scored_windows_by_bin
from fastscan.formats import MotifsLike
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.results.table import Table
from fastscan.scanning.config import ScanStrand
from fastscan.scanning.scanner import Scanner
from fastscan.scanning.thresholds import Thresholds
from fastscan.sequences import RegionsLike, SequencesLike, open_sequences
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.significance import Method

# With fewer expected hits, sampling noise alone too often changes a count twofold.
MIN_EXPECTED_HITS = 20


class Calibration(Table):
    """The result of `calibrate`: a table with one row for each motif, in input order.

    Attributes
    ----------
    motif, name : ndarray of str
        The motif's ID and name.
    windows : ndarray of int
        The number of scored windows on the scanned strands.
    pvalue : ndarray of float
        The largest p-value that passes the threshold, or 0 if no k-mer passes. With GC bins, it
        is the mean over the windows.
    expected : ndarray of float
        `windows` times `pvalue`: the mean number of hits in DNA drawn from the background.
    observed : ndarray of int
        The number of hits.
    ratio : ndarray of float
        `observed` divided by `expected`, or NaN where `expected` is 0.
    min_bin_ratio, max_bin_ratio : ndarray of float
        The extremes of `ratio` among the GC bins with at least 20 expected hits, or NaN.
    gc_edges : tuple of float
        The GC fractions between the bins. This is not a column.
    motifs : tuple of Motif
        The motifs themselves. This is not a column.
    """

    _row_attributes = ("motifs", "_bin_windows", "_bin_pvalues", "_bin_observed")
    motif: NDArray[np.object_]
    name: NDArray[np.object_]
    windows: NDArray[np.int64]
    pvalue: NDArray[np.float64]
    expected: NDArray[np.float64]
    observed: NDArray[np.int64]
    ratio: NDArray[np.float64]
    min_bin_ratio: NDArray[np.float64]
    max_bin_ratio: NDArray[np.float64]

    def __init__(
        self,
        motifs: tuple[Motif, ...],
        gc_edges: tuple[float, ...],
        windows: NDArray[np.int64],
        pvalues: NDArray[np.float64],
        observed: NDArray[np.int64],
    ) -> None:
        """Summarize `windows`, `pvalues` and `observed`, which are indexed by motif and GC bin."""
        expected = windows * pvalues
        bin_ratios = _divide(observed, np.where(expected >= MIN_EXPECTED_HITS, expected, 0))
        total_windows = windows.sum(axis=1)
        total_expected = expected.sum(axis=1)
        is_one_pvalue = (total_windows == 0) | (np.ptp(pvalues, axis=1) == 0)
        mean_pvalues = _divide(total_expected, total_windows)
        super().__init__(
            {
                "motif": [motif.id for motif in motifs],
                "name": [motif.name for motif in motifs],
                "windows": total_windows,
                "pvalue": np.where(is_one_pvalue, pvalues.max(axis=1), mean_pvalues),
                "expected": total_expected,
                "observed": observed.sum(axis=1),
                "ratio": _divide(observed.sum(axis=1), total_expected),
                "min_bin_ratio": np.fmin.reduce(bin_ratios, axis=1),
                "max_bin_ratio": np.fmax.reduce(bin_ratios, axis=1),
            }
        )
        self.motifs = motifs
        self.gc_edges = gc_edges
        self._bin_windows = windows
        self._bin_pvalues = pvalues
        self._bin_observed = observed

    @property
    def is_testable(self) -> NDArray[np.bool_]:
        """Which motifs expect at least 20 hits, enough for their `ratio` to be meaningful."""
        return self.expected >= MIN_EXPECTED_HITS

    def is_within(self, fold: float = 2.0) -> NDArray[np.bool_]:
        """Return which motifs are testable and have a `ratio` between 1 / `fold` and `fold`."""
        return self.is_testable & (self.ratio <= fold) & (self.ratio * fold >= 1)

    def select_gc_bin(self, index: int) -> Calibration:
        """Return the result for only the windows in the GC bin `index`, counted from 0."""
        column = np.s_[:, index : index + 1]
        return Calibration(
            self.motifs,
            (),
            self._bin_windows[column],
            self._bin_pvalues[column],
            self._bin_observed[column],
        )

    def split_by_gc_bin(self) -> Table:
        """Return a table with one row for each motif and GC bin.

        After `motif` and `name`, the columns `min_gc` and `max_gc` give the bin's range. The
        others are `windows`, `pvalue`, `expected`, `observed` and `ratio`.
        """
        edges = [0.0, *self.gc_edges, 1.0]
        bins = [self.select_gc_bin(index) for index in range(len(edges) - 1)]
        columns: dict[str, Any] = {
            "motif": self.motif.repeat(len(bins)),
            "name": self.name.repeat(len(bins)),
            "min_gc": np.tile(edges[:-1], len(self)),
            "max_gc": np.tile(edges[1:], len(self)),
        }
        for name in ("windows", "pvalue", "expected", "observed", "ratio"):
            columns[name] = np.column_stack([result[name] for result in bins]).ravel()
        return Table(columns)

    def format_gc_ranges(self) -> list[str]:
        """Return each GC bin's range in percent, such as "32-40"."""
        edges = [0, *self.gc_edges, 1]
        return [f"{100 * low:.0f}-{100 * high:.0f}" for low, high in pairwise(edges)]

    def summary(self) -> str:
        """Return one line that says how many testable motifs are within twofold, also by GC bin."""
        testable_count = self.is_testable.sum()
        if not testable_count:
            return f"no motif expects {MIN_EXPECTED_HITS} hits; use more DNA or a higher `pvalue`"
        calibrated_count = self.is_within().sum()
        summary = (
            f"{calibrated_count:,} of the {testable_count:,} motifs that expect "
            f"{MIN_EXPECTED_HITS} hits or more are within twofold "
            f"({calibrated_count / testable_count:.0%})"
        )
        bin_summaries = []
        for index, gc_range in enumerate(self.format_gc_ranges()):
            result = self.select_gc_bin(index)
            if self.gc_edges and result.is_testable.any():
                fraction = result.is_within().sum() / result.is_testable.sum()
                bin_summaries.append(f"{fraction:.0%} at {gc_range}% GC")
        return f"{summary}; by GC bin: {', '.join(bin_summaries)}" if bin_summaries else summary


def _divide(dividend: NDArray[np.number], divisor: NDArray[np.number]) -> NDArray[np.float64]:
    """Divide, with NaN where `divisor` is 0."""
    return dividend / np.where(divisor > 0, divisor, np.nan)


def calibrate(
    motifs: MotifsLike,
    background: Background,
    sequences: SequencesLike,
    pvalue: float | None = None,
    *,
    regions: RegionsLike | None = None,
    strand: ScanStrand = "both",
    mask_lowercase: bool = False,
    score_background: Background | None = None,
    method: Method = "auto",
    samples: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Calibration:
    """Scan, and compare each motif's hit count with the count that its p-value predicts.

    The counts are also kept by GC bin, because errors in GC-poor and GC-rich DNA can cancel out.
    The bins are those of `background` or, if it has none, those of a fit to `sequences`.

    Parameters
    ----------
    motifs, background, strand, mask_lowercase, score_background, method, samples, seed, threads
        As for `Scanner`.
    sequences, regions
        As for `Scanner.scan`.
    pvalue : float, optional
        The p-value threshold, by default 1e-4.
    progress : callable, optional
        Called with the number of bases scanned since its previous call.

    Returns
    -------
    Calibration

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> uniform = fastscan.Background.uniform()
    >>> result = fastscan.calibrate(motif, uniform, ["GGACACACACGG"])
    >>> result.windows.tolist(), result.observed.tolist()
    ([10], [1])
    """
    scanner = Scanner(
        motifs,
        background,
        pvalue,
        include_consensus=False,
        strand=strand,
        mask_lowercase=mask_lowercase,
        score_background=score_background,
        method=method,
        samples=samples,
        seed=seed,
        threads=threads,
    )
    config = scanner.config
    source = open_sequences(sequences, regions).make_rereadable()
    binning = background
    if not config.has_gc_bins:  # Only the edges of this fit are used.
        binning = Background.fit(source, order=0, mask_lowercase=mask_lowercase, threads=threads)
    observed = count_hits_by_bin(scanner, binning, source, progress)
    windows = count_scored_windows_by_bin(config, binning, source)
    pvalue_config = replace(config, thresholds=Thresholds())
    cutoffs = pvalue_config.make_cutoffs(config.thresholds.min_probability)
    pvalues = np.broadcast_to(cutoffs.max_pvalues, windows.shape)
    return Calibration(config.motifs, binning.gc_edges, windows, pvalues, observed)
