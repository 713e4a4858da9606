"""Extract aligned sites from peaks, in a way that creates no dependencies between positions."""

from fastscan.errors import InputError
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.fitting import FitConfig
from fastscan.learning.peaks.discovery import find_enriched_pssms, make_contrasts
from fastscan.learning.peaks.em import PeakFit
from fastscan.learning.peaks.inputs import PeakStrand, check_motif_options, load_peaks
from fastscan.learning.peaks.peak_set import PeakSet
from fastscan.learning.peaks.refinement import MotifRefiner, RefinementConfig, fit_site_background
from fastscan.learning.peaks.repeats import is_simple_repeat, mask_repeats
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.sequences import SequencesLike
from fastscan.sequences.pipeline import ProgressCallback


def sample_peak_sites(
    peaks: SequencesLike,
    start: Motif | None = None,
    *,
    strand: PeakStrand = "both",
    mask_lowercase: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> WeightedSites:
    """Draw at most one site from each peak, for `fastscan.dependencies`.

    A score threshold makes positions dependent, as a hit with one mismatch must match elsewhere.
    Here a PSSM is fitted to the peaks, and each window is drawn with its posterior probability of
    being the site. If the positions of the true sites are independent, so are those of the result.

    Parameters
    ----------
    peaks, start, strand, mask_lowercase, seed, threads
        As for `fastscan.learn_unaligned`. The motif must be enriched in the peaks.
    progress : callable, optional
        Called with 1 for each of two steps: finding or testing the motif, and drawing the sites.

    Returns
    -------
    WeightedSites
        The informative positions of the sites, each site with weight 1.

    Examples
    --------
    >>> import fastscan
    >>> sites = fastscan.sample_peak_sites("examples/peaks.fa")
    >>> len(fastscan.dependencies(sites).pairs) > 0
    True
    """
    fit_config = FitConfig("pssm", seed=seed)
    check_motif_options(start, None, None)
    peak_set = load_peaks(
        peaks,
        Background.uniform(),
        min_width=None if start is None else start.width,
        strand=strand,
        mask_lowercase=mask_lowercase,
        threads=threads,
    )
    if start is None:
        initial_fit, peak_set = _discover_motif(peak_set, seed)
    else:
        if not is_simple_repeat(start):
            peak_set = mask_repeats(peak_set)
        _check_enrichment(peak_set, start, seed)
        initial_fit = PeakFit(start)
    if progress is not None:
        progress(1)
    config = RefinementConfig(
        fit_config=fit_config, initial_fit=initial_fit, is_discovered=start is None
    )
    refiner = MotifRefiner(fit_site_background(peak_set, initial_fit.model), config)
    if refiner.keeps_start:
        raise InputError(f"no PSSM that resembles {initial_fit.model.id} fits the peaks")
    sites = refiner.scorer.compute_posteriors(*refiner.pssm_fit, min_weight=1.0).sites
    if progress is not None:
        progress(1)
    return sites


def _discover_motif(unmasked_peaks: PeakSet, seed: int) -> tuple[PeakFit, PeakSet]:
    """Return the most enriched motif, and the peaks with their repeats masked."""
    peaks = mask_repeats(unmasked_peaks)
    discovered_pssms = find_enriched_pssms(peaks, unmasked_peaks, None, 1, seed)
    if not discovered_pssms:
        raise InputError("no motif is enriched in the peaks over their shuffles")
    return discovered_pssms[0].make_initial_fit(), peaks


def _check_enrichment(peaks: PeakSet, start: Motif, seed: int) -> None:
    training, held_out = make_contrasts(peaks, None, seed)
    threshold, _ = training.choose_threshold(start)
    enrichment = held_out.test_enrichment(start, threshold)
    if not enrichment.is_enriched:
        raise InputError(
            f"{start.id} has a site in {enrichment.peak_fraction:.1%} of the peaks and in "
            f"{enrichment.control_fraction:.1%} of their shuffles, expected an enrichment"
        )
