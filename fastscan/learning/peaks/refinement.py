"""Refine an initial motif on peaks into a model of any family."""

import functools
from dataclasses import dataclass

import numpy as np

from fastscan.errors import InputError
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.fitting import PSSM, Candidate, FitConfig, fit_candidate
from fastscan.learning.peaks.em import PeakFit, compute_off_target_fraction, run_em
from fastscan.learning.peaks.enrichment import compute_even_odds_score, find_sites
from fastscan.learning.peaks.information import (
    DEFAULT_MIN_COLUMN_BITS,
    compute_excess_dependence,
    crop_sites,
    find_informative_columns,
)
from fastscan.learning.peaks.peak_set import PeakSet, mark_windows
from fastscan.learning.peaks.scoring import PeakScorer
from fastscan.models.families import MAX_WIDTH
from fastscan.models.motif import Motif

START = Candidate("start")  # The initial motif itself, unchanged.

_ALIGNMENT_CANDIDATE = Candidate("markov", 2)
_SITE_BACKGROUND_ORDER = 3
_MAX_BACKGROUND_LENGTH = 1_000_000  # In bases.
_CORE_ITERATIONS = 3
_PSSM_ITERATIONS = 25
_FAMILY_ITERATIONS = 8
_MAX_EXTENSION = 10  # The positions that are examined on each side of the initial motif.
_FLANK_WITH_GROUPS = 4  # The caller's groups need positions that are known in advance.
_MAX_DIVERGENCE = 0.5  # The largest allowed increase of the fraction of off-target sites.
_MAX_RESTART_SITES = 4000  # A mixture is initialized on a subsample of the sites.


@dataclass(frozen=True, kw_only=True)
class RefinementConfig:
    """The options that determine a refined model.

    Without `flank` and `width`, the model covers the informative positions.
    """

    fit_config: FitConfig
    initial_fit: PeakFit
    flank: int | None = None
    width: int | None = None
    min_column_bits: float = DEFAULT_MIN_COLUMN_BITS
    allow_divergence: bool = False
    is_discovered: bool = False  # Whether the initial motif was fitted to these peaks.

    @property
    def fixed_flank(self) -> int | None:
        """The positions to add on each side, or None if the data determines them."""
        if self.width is not None:
            return None
        if self.flank is None and self.fit_config.groups is not None:
            return _FLANK_WITH_GROUPS
        return self.flank


def fit_site_background(peaks: PeakSet, motif: Motif) -> PeakSet:
    """Return `peaks` with a `site_background` that is fitted to the DNA outside the sites.

    EM gives a model whatever that background lacks, such as runs of A, and takes from the model
    whatever the background has of the sites.
    """
    subsample = peaks.draw_subsample(_MAX_BACKGROUND_LENGTH, seed=0)
    subsample = subsample.replace_site_background(subsample.fit_background(1))
    starts, _, _ = find_sites(PeakScorer(subsample), motif, compute_even_odds_score(subsample))
    is_site = mark_windows(len(subsample.bases), starts, motif.width)
    site_background = subsample.mask_bases(is_site).fit_background(_SITE_BACKGROUND_ORDER)
    return peaks.replace_site_background(site_background)


class MotifRefiner:
    """Fits candidates to one set of peaks. All start from one PSSM, and have its positions.

    `has_diverged` is true if that PSSM converged on another motif than the initial one, and was
    discarded. Every candidate is then the caller's start itself, as it is if that has no sites.
    """

    def __init__(self, peaks: PeakSet, config: RefinementConfig) -> None:
        self.has_diverged = False
        self.scorer = PeakScorer(peaks)
        self._config = config
        self.pssm_fit = self._fit_pssm()

    @property
    def keeps_start(self) -> bool:
        """Whether every candidate is the caller's start."""
        return self.pssm_fit is self._config.initial_fit and not self._config.is_discovered

    def fit_model(self, candidate: Candidate) -> Motif:
        """Fit `candidate` to the peaks by EM."""
        if candidate == START:
            return self._config.initial_fit.model
        if candidate == PSSM or self.keeps_start:
            return self.pssm_fit.model
        return self._run_family_em(candidate).model

    def fit_to_shared_sites(self, candidate: Candidate) -> Motif:
        """Approximate `fit_model` with one fit to sites that are the same for all families."""
        if candidate in (START, PSSM) or self.keeps_start:
            return self.fit_model(candidate)
        if self._shared_sites.site_count == 0:
            return self.pssm_fit.model
        return self._fit_candidate(candidate, self._shared_sites)

    def has_dependencies(self) -> bool:
        """Whether two positions of the PSSM's sites depend on each other more than in any DNA."""
        sites = self.scorer.compute_posteriors(*self.pssm_fit).sites
        return (
            sites.site_count > 0
            and compute_excess_dependence(sites, self.scorer.peaks).any().item()
        )

    @functools.cached_property
    def _shared_sites(self) -> WeightedSites:
        return self.scorer.compute_posteriors(*self._run_family_em(_ALIGNMENT_CANDIDATE)).sites

    def _run_family_em(self, candidate: Candidate) -> PeakFit:
        fit_family = functools.partial(self._fit_candidate, candidate)
        return run_em(
            self.scorer, self.pssm_fit, fit_family, _FAMILY_ITERATIONS, stop_on_drift=True
        )

    def _fit_candidate(
        self, candidate: Candidate, sites: WeightedSites, previous_model: Motif | None = None
    ) -> Motif:
        fit_config = self._config.fit_config
        step = sites.site_count // _MAX_RESTART_SITES + 1
        if candidate.kind.endswith("mixture") and previous_model is None and step > 1:
            subsample = sites.select_rows(np.arange(sites.site_count) % step == 0)
            previous_model = fit_candidate(fit_config, candidate, subsample)
        background = self.scorer.peaks.background
        return fit_candidate(fit_config, candidate, sites, previous_model, background)

    def _fit_pssm(self) -> PeakFit:
        """Align the sites of the initial motif, choose the positions, and run EM on those."""
        config = self._config
        refit = functools.partial(self._fit_candidate, PSSM)
        core_fit = run_em(self.scorer, config.initial_fit, refit, _CORE_ITERATIONS)
        flank = self._choose_flank()
        sites = self.scorer.compute_posteriors(*core_fit, flank).sites
        if sites.weights.sum() < 1:
            if config.width is not None:
                raise InputError(f"the peaks are too short for a motif of width {config.width}")
            return config.initial_fit
        columns = slice(0, sites.width)
        if config.fixed_flank is None:
            columns = find_informative_columns(
                sites, self.scorer.peaks, config.width, config.min_column_bits
            )
        widened_fit = PeakFit(refit(crop_sites(sites, columns)), core_fit.site_fraction)
        fit = run_em(self.scorer, widened_fit, refit, _PSSM_ITERATIONS)
        if not config.allow_divergence:
            divergence = self._compute_divergence(fit, start_offset=flank - columns.start)
            self.has_diverged = divergence > _MAX_DIVERGENCE
        if not self.has_diverged:
            return fit
        return widened_fit if config.is_discovered else config.initial_fit

    def _choose_flank(self) -> int:
        """Return the number of positions to examine on each side of the initial motif."""
        config = self._config
        initial_width = config.initial_fit.model.width
        flank = _MAX_EXTENSION if config.fixed_flank is None else config.fixed_flank
        min_flank = max((config.width or 0) - initial_width + 1, 0) // 2
        flank = min(flank + min_flank, (MAX_WIDTH - initial_width) // 2)
        return max(self.scorer.peaks.limit_flank(initial_width, flank), min_flank)

    def _compute_divergence(self, fit: PeakFit, start_offset: int) -> float:
        """Return the increase, from the initial fit to `fit`, of the fraction of off-target sites.

        The initial motif begins at the position `start_offset` of the model of `fit`.
        """
        motif = self._config.initial_fit.model
        peaks = self.scorer.peaks
        flank = max(-start_offset, start_offset + motif.width - fit.model.width, 0)
        sites = self.scorer.compute_posteriors(*fit, flank).sites
        core_start = flank + start_offset
        core_sites = crop_sites(sites, slice(core_start, core_start + motif.width))
        initial_sites = self.scorer.compute_posteriors(*self._config.initial_fit).sites
        initial_fraction = compute_off_target_fraction(motif, peaks, initial_sites)
        return compute_off_target_fraction(motif, peaks, core_sites) - initial_fraction
