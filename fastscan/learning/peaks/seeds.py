"""Fit a PSSM to the k-mers that are most enriched in peaks."""

from collections.abc import Iterator

import numpy as np

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.families.pssm import fit_pssm
from fastscan.learning.peaks.em import PeakFit, run_em
from fastscan.learning.peaks.enrichment import Contrast, compute_evidence
from fastscan.learning.peaks.information import MIN_MOTIF_WIDTH
from fastscan.learning.peaks.scoring import PeakScorer
from fastscan.models.kmers import KmerArray, reverse_complement, unpack_kmers
from fastscan.models.motif import Motif

_SEED_WIDTHS = (MIN_MOTIF_WIDTH, 8)
_SEEDS_PER_WIDTH = 5
_MAX_RANKED_KMERS = 500
_MAX_SIMILAR_DIFFERENCES = 2  # K-mers that differ by this many bases or fewer give the same seed.
_SEED_PSEUDOCOUNT = 0.15
_SEED_FLANK = 3
_SEED_ITERATIONS = 8
_INITIAL_FRACTION_RANGE = (0.02, 0.5)


def fit_best_seed(contrast: Contrast) -> Motif | None:
    """Run EM briefly from each seed k-mer, and return the most enriched PSSM, if there is one."""
    scorer = PeakScorer(contrast.peaks)
    pssms = []
    for seed_width in _SEED_WIDTHS:
        flank = contrast.peaks.limit_flank(seed_width, _SEED_FLANK)
        for kmer, site_fraction in _iter_seed_kmers(contrast, seed_width):
            model = Motif.from_counts(np.eye(4)[kmer], pseudocount=_SEED_PSEUDOCOUNT)
            initial_fit = PeakFit(model, site_fraction)
            pssms.append(
                run_em(scorer, initial_fit, refit_pssm, _SEED_ITERATIONS, flank=flank).model
            )
    return max(pssms, key=lambda pssm: contrast.choose_threshold(pssm)[1], default=None)


def refit_pssm(sites: WeightedSites, _previous_model: Motif | None = None) -> Motif:
    """The M-step of a PSSM with the default pseudocount."""
    return fit_pssm(sites, pseudocount=1.0)


def _iter_seed_kmers(contrast: Contrast, width: int) -> Iterator[tuple[KmerArray, float]]:
    """Yield the most enriched distinct k-mers, each with its excess fraction of the peaks."""
    peak_counts = contrast.peaks.count_peaks_per_kmer(width)
    evidence = np.full(4**width, np.inf)
    excess_counts = peak_counts
    for controls, scale in zip(contrast.control_sets, contrast.scales, strict=True):
        control_counts = controls.count_peaks_per_kmer(width)
        evidence = np.minimum(evidence, compute_evidence(peak_counts, control_counts, scale))
        excess_counts = np.minimum(excess_counts, peak_counts - control_counts * scale)
    site_fractions = np.clip(excess_counts / len(contrast.peaks), *_INITIAL_FRACTION_RANGE)
    ranked_count = min(_MAX_RANKED_KMERS, np.count_nonzero(evidence > 0))
    ranked_codes = np.argsort(-evidence, kind="stable")[:ranked_count]
    used_kmers: list[KmerArray] = []  # Each seed, on both strands.
    for code, kmer in zip(ranked_codes, unpack_kmers(ranked_codes, width), strict=True):
        if any(_is_similar(kmer, used_kmer) for used_kmer in used_kmers):
            continue
        yield kmer, float(site_fractions[code])
        used_kmers += [kmer, reverse_complement(kmer)]
        if len(used_kmers) == 2 * _SEEDS_PER_WIDTH:
            return


def _is_similar(first_kmer: KmerArray, second_kmer: KmerArray) -> bool:
    """Whether an ungapped alignment matches all but `_MAX_SIMILAR_DIFFERENCES` bases."""
    is_match = first_kmer[:, None] == second_kmer
    min_match_count = len(first_kmer) - _MAX_SIMILAR_DIFFERENCES
    shifts = range(-_MAX_SIMILAR_DIFFERENCES, _MAX_SIMILAR_DIFFERENCES + 1)
    return any(is_match.trace(shift) >= min_match_count for shift in shifts)
