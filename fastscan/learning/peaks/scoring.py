"""Score peaks with a motif: the odds of each peak, and the posterior of each site (the E-step)."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.factor_packing import assign_blocks
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.kernels.site_posteriors import (
    INVALID_WINDOW_SCORE,
    PosteriorBuffers,
    add_block_scores,
    compute_site_posteriors,
)
from fastscan.learning.peaks.peak_set import PeakBatch, PeakSet, extract_sites
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE, FactorSum, Regrouping, Scopes
from fastscan.models.motif import Motif
from fastscan.parallel import map_in_order

_MIN_SITE_WEIGHT = 0.2  # Smaller posteriors are pooled, which bounds the number of sites.
_UNREACHABLE_SITE_WEIGHT = 2.0  # As the minimum weight, it makes the kernel skip the posteriors.
_MIN_BLOCK_SIZE = 5
_TILE_SIZE = 2048  # In windows.


class PeakPosteriors(NamedTuple):
    """The result of an E-step."""

    log_odds: NDArray[np.float64]  # For each peak: ln of the mean odds, or -inf without a window.
    sites: WeightedSites  # Weighted by their posterior probabilities.


class _BlockTables(NamedTuple):
    """A sum of factors in the form that `add_block_scores` takes."""

    blocks: NDArray[np.int64]
    tables: NDArray[np.int32]

    def add_scores(self, sequence: NDArray[np.uint8], scores: NDArray[np.int32]) -> None:
        """Add the sum for the window at each start in `sequence` to `scores`."""
        codes = np.empty(_TILE_SIZE, np.uint16)
        add_block_scores(sequence, self.blocks, self.tables, codes, scores)


class _PreparedBatch(NamedTuple):
    """A batch with the data that all motifs of one width have in common."""

    batch: PeakBatch
    initial_scores: NDArray[np.int32]  # The background's term, or `INVALID_WINDOW_SCORE`.
    window_counts: NDArray[np.float64]  # For each peak, over all strands.

    def compute_scores(self, row_tables: list[_BlockTables]) -> NDArray[np.int32]:
        """Return the fixed-point score of each window, with one row for each of `row_tables`."""
        scores = np.tile(self.initial_scores, (len(row_tables), 1))
        for tables, row_scores in zip(row_tables, scores, strict=True):
            tables.add_scores(self.batch.sequence, row_scores)
        return scores


class PeakScorer:
    """Scores one set of peaks, and caches the background terms for the most recent width."""

    def __init__(self, peaks: PeakSet) -> None:
        self.peaks = peaks
        self._cache_key: tuple[int, Background | None] | None = None
        self._prepared_batches: list[_PreparedBatch] = []

    def compute_log_odds(self, motif: Motif) -> NDArray[np.float64]:
        """Return, for each peak, ln of the mean of `2 ** score` over its windows, or -inf."""
        results = self._score_batches(
            motif,
            self.peaks.background,
            prior_log_odds=0.0,
            min_weight=_UNREACHABLE_SITE_WEIGHT,
            flank=0,
        )
        return np.concatenate([result.log_odds for result in results])

    def compute_posteriors(
        self, motif: Motif, site_fraction: float, flank: int = 0, min_weight: float | None = None
    ) -> PeakPosteriors:
        """Locate the sites of `motif`, given that `site_fraction` of the peaks contain one.

        The odds are against `peaks.site_background`. Each site includes `flank` more bases on
        each side, and is omitted if its peak lacks them. Windows with a posterior below
        `min_weight` are sampled systematically, in proportion to it, and get that weight.
        """
        results = self._score_batches(
            motif,
            self.peaks.site_background,
            prior_log_odds=float(np.log(site_fraction / (1 - site_fraction))),
            min_weight=min_weight or _MIN_SITE_WEIGHT,
            flank=flank,
        )
        log_odds, site_sets = zip(*results, strict=True)
        return PeakPosteriors(np.concatenate(log_odds), WeightedSites.concatenate(site_sets))

    def compute_window_scores(self, pssm: Motif) -> NDArray[np.float32]:
        """Return scores `[strand, start]` in bits, for every start in `peaks.bases`.

        The odds are against `peaks.site_background`. A window with a non-base scores far below
        any other.
        """
        row_tables = self._make_row_tables(pssm)

        def score_batch(prepared: _PreparedBatch) -> NDArray[np.float32]:
            return np.multiply(prepared.compute_scores(row_tables), 1 / SCORE_SCALE, dtype="f4")

        background = None if pssm.is_weights else self.peaks.site_background
        batches = self._prepare_batches(pssm.width, background)
        return np.hstack(list(map_in_order(score_batch, batches, self.peaks.thread_count)))

    def _make_row_tables(self, motif: Motif) -> list[_BlockTables]:
        """Return the tables of one row of scores for each component and strand."""
        row_tables = []
        for component in motif.fixed_point_components:
            for is_reverse in self.peaks.strands:
                factors = component.reverse_complement(motif.width) if is_reverse else component
                row_tables.append(_make_block_tables(factors))
        return row_tables

    def _score_batches(
        self,
        motif: Motif,
        background: Background,
        *,
        prior_log_odds: float,
        min_weight: float,
        flank: int,
    ) -> Iterator[PeakPosteriors]:
        score_batch = functools.partial(
            _score_batch,
            row_tables=self._make_row_tables(motif),
            is_reverse_row=np.tile(self.peaks.strands, len(motif.components)),
            site_offsets=np.arange(-flank, motif.width + flank),
            prior_log_odds=prior_log_odds,
            min_weight=min_weight,
        )
        # The entries of a weight matrix are scores already, with no background term.
        batches = self._prepare_batches(motif.width, None if motif.is_weights else background)
        return map_in_order(score_batch, batches, self.peaks.thread_count)

    def _prepare_batches(self, width: int, background: Background | None) -> list[_PreparedBatch]:
        if self._cache_key == (width, background):
            return self._prepared_batches
        background_tables = None
        if background is not None:
            background_tables = _make_block_tables(-background.get_fixed_point_factors(width))
        prepared_batches = []
        for batch in self.peaks.batches:
            is_valid = batch.find_valid_windows(width)
            scores = np.zeros(len(is_valid), np.int32)
            if background_tables is not None:
                background_tables.add_scores(batch.sequence, scores)
            scores[~is_valid] = INVALID_WINDOW_SCORE
            window_counts = batch.count_windows_per_peak(is_valid) * len(self.peaks.strands)
            prepared_batches.append(_PreparedBatch(batch, scores, window_counts))
        self._cache_key = (width, background)
        self._prepared_batches = prepared_batches
        return prepared_batches


def _score_batch(
    prepared: _PreparedBatch,
    *,
    row_tables: list[_BlockTables],
    is_reverse_row: NDArray[np.bool_],
    site_offsets: NDArray[np.int64],
    prior_log_odds: float,
    min_weight: float,
) -> PeakPosteriors:
    """Run the E-step on one batch. A site is the bases at `site_offsets` from a window's start."""
    sequence, peak_offsets = prepared.batch
    scores = prepared.compute_scores(row_tables)
    peak_count = len(prepared.window_counts)
    capacity = int(peak_count / min_weight) + 2
    output = PosteriorBuffers(
        log_odds=np.empty(peak_count),
        site_starts=np.empty(capacity, np.int64),
        site_rows=np.empty(capacity, np.int64),
        site_weights=np.empty(capacity),
    )
    site_count = compute_site_posteriors(
        scores, peak_offsets, prepared.window_counts, prior_log_odds, min_weight, output
    )
    sites = extract_sites(
        sequence,
        output.site_starts[:site_count],
        is_reverse_row[output.site_rows[:site_count]],
        output.site_weights[:site_count],
        site_offsets,
    )
    return PeakPosteriors(output.log_odds, sites)


def _make_block_tables(factors: FactorSum) -> _BlockTables:
    blocks, regrouping = _pack_scopes(factors.scopes)
    return _BlockTables(blocks, regrouping.build_tables(factors.values).reshape(len(blocks), -1))


@functools.lru_cache(64)
def _pack_scopes(scopes: Scopes) -> tuple[NDArray[np.int64], Regrouping]:
    """Pack `scopes` into few blocks of equal size, as a lookup costs more than reading a base."""
    block_size = max(_MIN_BLOCK_SIZE, *map(len, scopes))
    blocks, block_indices = assign_blocks(scopes, block_size)
    # Short blocks are padded with position 0, on which their tables do not depend.
    padded_blocks = tuple(block + (0,) * (block_size - len(block)) for block in blocks)
    return np.array(padded_blocks, np.int64), Regrouping(scopes, padded_blocks, block_indices)
