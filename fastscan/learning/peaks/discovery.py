"""Find the PSSMs that are enriched in peaks, erasing the sites of each before the next search."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.motif_similarity import compare_motifs
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.peaks.composites import select_composite_sites
from fastscan.learning.peaks.em import PeakFit
from fastscan.learning.peaks.enrichment import (
    Contrast,
    SiteEnrichment,
    compute_even_odds_score,
    find_sites,
)
from fastscan.learning.peaks.information import crop_sites, find_informative_columns
from fastscan.learning.peaks.peak_set import PeakSet, mark_windows
from fastscan.learning.peaks.repeats import is_interspersed_repeat, is_simple_repeat
from fastscan.learning.peaks.scoring import PeakScorer
from fastscan.learning.peaks.seeds import fit_best_seed, refit_pssm
from fastscan.models.motif import Motif
from fastscan.sequences.pipeline import ProgressCallback

# The limits of the subsamples, in bases.
_MAX_TRAINING_LENGTH = 600_000
_MAX_HELD_OUT_LENGTH = 1_000_000
_TARGET_SHUFFLE_LENGTH = 200_000  # A smaller set is shuffled several times.
_MAX_SHUFFLES_PER_PEAK = 20
_SITE_BACKGROUND_ORDER = 2  # A higher order would absorb much of the motifs.
_REASSIGNMENT_ITERATIONS = 4
_HELD_OUT_STEP = 3  # One of this many sequences is held out.
_MAX_EXTENSION = 12  # The positions that a motif may add on each side of the best seed's PSSM.
_MAX_CONSECUTIVE_FAILURES = 2
_MAX_SKIPPED_MOTIFS = 6  # Simple repeats and variants of earlier motifs.
_MIN_VARIANT_SIMILARITY = 0.85
_MAX_INITIAL_SITE_FRACTION = 0.9


class DiscoveredPssm(NamedTuple):
    """A PSSM, the minimum score of its sites, and their enrichment in the held-out sequences."""

    pssm: Motif
    threshold: float
    enrichment: SiteEnrichment

    def make_initial_fit(self) -> PeakFit:
        """Return the PSSM with an estimate of the fraction of peaks that have a site."""
        excess_fraction = self.enrichment.peak_fraction - self.enrichment.control_fraction
        return PeakFit(self.pssm, min(excess_fraction, _MAX_INITIAL_SITE_FRACTION))


def find_enriched_pssms(
    peaks: PeakSet,
    unmasked_peaks: PeakSet,
    controls: PeakSet | None,
    max_count: int,
    seed: int,
    progress: ProgressCallback | None = None,
) -> list[DiscoveredPssm]:
    """Find up to `max_count` PSSMs that are enriched over shuffles and over any `controls`.

    The repeats of `peaks` and `controls` are masked. `unmasked_peaks` identifies their remnants.
    """
    discovered_pssms = []
    enriched_pssms = _iter_enriched_pssms(peaks, unmasked_peaks, controls, seed, max_count > 1)
    for discovered in itertools.islice(enriched_pssms, max_count):
        discovered_pssms.append(discovered)
        if progress is not None:
            progress(1)
    if len(discovered_pssms) < 2:
        return discovered_pssms
    # The first of two overlapping motifs was fitted to the sites of both, so they are reassigned.
    subsample = _fit_site_background(peaks.draw_subsample(_MAX_HELD_OUT_LENGTH, seed))
    for _ in range(_REASSIGNMENT_ITERATIONS):
        for index, (starts, is_reverse) in enumerate(_assign_sites(subsample, discovered_pssms)):
            sites = _extract_flanked_sites(
                discovered_pssms[index].pssm, starts, is_reverse, subsample
            )
            pssm = _fit_trimmed_pssm(sites, subsample) or discovered_pssms[index].pssm
            discovered_pssms[index] = discovered_pssms[index]._replace(pssm=pssm)
    return discovered_pssms


def _iter_enriched_pssms(
    peaks: PeakSet,
    unmasked_peaks: PeakSet,
    controls: PeakSet | None,
    seed: int,
    split_composites: bool,
) -> Iterator[DiscoveredPssm]:
    """Yield PSSMs that are enriched in `peaks` over their shuffles and over any `controls`.

    Each is fitted to training sequences and tested on held-out ones. Its flanks come from peaks in
    which nothing is erased, so a composite includes a half that was found before it.
    """
    training, held_out = make_contrasts(peaks, controls, seed)
    original_peaks = training.peaks
    unmasked_peaks = unmasked_peaks.draw_subsample(_MAX_TRAINING_LENGTH, seed)
    unmasked_scorer = PeakScorer(
        unmasked_peaks.replace_site_background(original_peaks.site_background)
    )
    found_pssms: list[Motif] = []
    failure_count = 0
    skipped_count = 0
    while failure_count < _MAX_CONSECUTIVE_FAILURES and skipped_count < _MAX_SKIPPED_MOTIFS:
        seed_pssm = fit_best_seed(training)
        if seed_pssm is None:
            return
        seed_threshold, _ = training.choose_threshold(seed_pssm)
        enrichment = held_out.test_enrichment(seed_pssm, seed_threshold)
        starts, is_reverse, _ = find_sites(PeakScorer(training.peaks), seed_pssm, seed_threshold)
        sites = _extract_flanked_sites(seed_pssm, starts, is_reverse, original_peaks)
        pssm = _fit_trimmed_pssm(sites, original_peaks) or seed_pssm
        is_repeat = is_simple_repeat(pssm) or _is_repeat(unmasked_scorer, seed_pssm, seed_threshold)
        if split_composites and (composite_sites := select_composite_sites(sites, seed)):
            composite = _fit_trimmed_pssm(composite_sites, original_peaks) or pssm
            composite_threshold, _ = training.choose_threshold(composite)
            composite_enrichment = held_out.test_enrichment(composite, composite_threshold)
            if composite_enrichment.is_enriched and not _is_variant(composite, found_pssms):
                seed_pssm = pssm = composite
                seed_threshold = composite_threshold
                enrichment = composite_enrichment
        erased_motifs = [(seed_pssm, seed_threshold)]
        if is_repeat or _is_variant(pssm, found_pssms):
            skipped_count += 1
        elif not enrichment.is_enriched:
            failure_count += 1
        else:
            failure_count = 0
            found_pssms.append(pssm)
            threshold, _ = training.choose_threshold(pssm)
            erased_motifs.append((pssm, threshold))
            yield DiscoveredPssm(pssm, min(threshold, compute_even_odds_score(peaks)), enrichment)
        training = training.erase_sites(erased_motifs, seed)
        held_out = held_out.erase_sites(erased_motifs, seed)


def make_contrasts(
    peaks: PeakSet, controls: PeakSet | None, seed: int
) -> tuple[Contrast, Contrast]:
    """Split `peaks` and `controls` at random. Returns the training and the held-out contrast."""
    peaks = _fit_site_background(peaks)
    contrasts = []
    for is_held_out, max_length in ((False, _MAX_TRAINING_LENGTH), (True, _MAX_HELD_OUT_LENGTH)):
        subset = _select_split(peaks, is_held_out, max_length, seed)
        copy_count = math.ceil(_TARGET_SHUFFLE_LENGTH / len(subset.bases))
        control_sets = [subset.make_shuffles(min(copy_count, _MAX_SHUFFLES_PER_PEAK), seed)]
        if controls is not None:
            control_sets.append(_select_split(controls, is_held_out, max_length, seed))
        contrasts.append(Contrast(subset, control_sets))
    return contrasts[0], contrasts[1]


def iter_exclusive_peak_sets(
    peaks: PeakSet, discovered_pssms: Sequence[DiscoveredPssm]
) -> Iterator[PeakSet]:
    """For each of `discovered_pssms`, yield `peaks` with the sites of the others masked."""
    if len(discovered_pssms) < 2:
        yield from [peaks] * len(discovered_pssms)
        return
    site_sets = _assign_sites(_fit_site_background(peaks), discovered_pssms)

    def mark_sites(index: int) -> NDArray[np.bool_]:
        starts, _ = site_sets[index]
        return mark_windows(len(peaks.bases), starts, discovered_pssms[index].pssm.width)

    is_site = functools.reduce(np.logical_or, map(mark_sites, range(len(discovered_pssms))))
    for index in range(len(discovered_pssms)):
        yield peaks.mask_bases(is_site & ~mark_sites(index))


def _assign_sites(
    peaks: PeakSet, discovered_pssms: Sequence[DiscoveredPssm]
) -> list[tuple[NDArray[np.int64], NDArray[np.bool_]]]:
    """Return the starts and strands of each PSSM's sites that no better site overlaps.

    A composite site thus belongs to the composite motif, and not to the motif of its half.
    """
    scorer = PeakScorer(peaks)
    site_sets = [find_sites(scorer, pssm, threshold) for pssm, threshold, _ in discovered_pssms]
    best_scores = np.zeros(len(peaks.bases), np.float32)  # Of the sites that cover each base.
    for (pssm, _, _), (starts, _, scores) in zip(discovered_pssms, site_sets, strict=True):
        for offset in range(pssm.width):
            best_scores[starts + offset] = np.maximum(best_scores[starts + offset], scores)
    assigned_sites = []
    for (pssm, _, _), (starts, is_reverse, scores) in zip(discovered_pssms, site_sets, strict=True):
        is_best = scores >= best_scores[starts + pssm.width // 2]
        assigned_sites.append((starts[is_best], is_reverse[is_best]))
    return assigned_sites


def _fit_site_background(peaks: PeakSet) -> PeakSet:
    return peaks.replace_site_background(peaks.fit_background(_SITE_BACKGROUND_ORDER))


def _select_split(sequences: PeakSet, is_held_out: bool, max_length: int, seed: int) -> PeakSet:
    ranks = np.random.default_rng(seed).permutation(len(sequences))
    is_selected = (ranks % _HELD_OUT_STEP == 0) == is_held_out
    return sequences.select_peaks(is_selected).draw_subsample(max_length, seed + 1)


def _extract_flanked_sites(
    pssm: Motif, starts: NDArray[np.int64], is_reverse: NDArray[np.bool_], peaks: PeakSet
) -> WeightedSites:
    flank = peaks.limit_flank(pssm.width, _MAX_EXTENSION)
    return peaks.extract_sites(starts - flank, is_reverse, pssm.width + 2 * flank)


def _fit_trimmed_pssm(sites: WeightedSites, peaks: PeakSet) -> Motif | None:
    """Fit a PSSM to the informative positions of `sites`, unless there are no sites."""
    if sites.site_count == 0:
        return None
    return refit_pssm(crop_sites(sites, find_informative_columns(sites, peaks)))


def _is_repeat(scorer: PeakScorer, pssm: Motif, threshold: float) -> bool:
    if is_simple_repeat(pssm):
        return True
    starts, is_reverse, _ = find_sites(scorer, pssm, threshold)
    return is_interspersed_repeat(scorer.peaks, starts, is_reverse, pssm.width)


def _is_variant(pssm: Motif, earlier_pssms: list[Motif]) -> bool:
    """Whether `pssm` and an earlier one each match the other. A half matches only one way."""

    def is_match(query: Motif, target: Motif) -> bool:
        matches = compare_motifs([query], [target], threads=1)
        return bool(matches.similarity[0] >= _MIN_VARIANT_SIMILARITY)

    return any(is_match(pssm, other) and is_match(other, pssm) for other in earlier_pssms)
