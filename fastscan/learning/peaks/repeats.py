"""Find repeats, whose sites are not independent evidence for a motif or for a dependency."""

import numpy as np
from numpy.typing import NDArray

from fastscan.learning.peaks.peak_set import (
    MIN_PEAK_COUNT,
    NON_BASE_CODE,
    PeakSet,
    count_in_windows,
    encode_kmers,
    mark_windows,
    split_offsets,
)
from fastscan.models.kmers import reverse_complement
from fastscan.models.motif import Motif

_MAX_PERIOD = 6
# A tandem repeat has this many of that many consecutive bases equal to the base one period later.
_MIN_TANDEM_MATCHES = 11
_TANDEM_WINDOW = 12

# Two segments are homologous if their central anchors are equal and their flanks are similar.
_ANCHOR_WIDTH = 12
_FLANK_WIDTH = 2 * _ANCHOR_WIDTH
_SEGMENT_WIDTH = _ANCHOR_WIDTH + 2 * _FLANK_WIDTH
_MAX_FLANK_MISMATCHES = 17  # Of 48 bases. Unrelated flanks have about 35.
_MAX_DUPLICATE_MISMATCHES = 2
_ANCHOR_FIRST_BASE = 1  # Only anchors that start with C are compared, which suffices.
_BLOCK_LENGTH = 1 << 22  # Homologous segments are found within blocks of this many bases.
_INDEX_BITS = 32
_LOW_BIT_OF_EACH_BASE = 0x555555

_MAX_COMPARED_SITES = 500
_SITE_FLANK_GAP = 10  # A wide motif may extend this far beyond the positions of its seed.
_SITE_FLANK_WIDTH = 40
_RANDOM_IDENTITY = 0.27
_MIN_HOMOLOGY_Z_SCORE = 5.0
_MIN_DUPLICATE_IDENTITY = 0.97

_MAX_MOTIF_PERIOD = 4
_MIN_MOTIF_PERIODICITY = 0.88
_MIN_POLY_A_CORRELATION = 0.8


def mask_repeats(peaks: PeakSet) -> PeakSet:
    """Mask tandem repeats and homologous segments, such as Alu elements.

    Of nearly identical segments, as in overlapping peaks, the first is kept. Peaks that lose
    most of their bases are omitted, unless too few would remain.
    """
    masks = []
    for offsets in split_offsets(peaks.offsets, _BLOCK_LENGTH):
        bases = peaks.bases[offsets[0] : offsets[-1]]
        masks.append(_find_tandem_repeats(bases) | _find_homologous_copies(bases))
    is_masked = np.concatenate(masks)
    masked_peaks = peaks.mask_bases(is_masked)
    is_kept = 2 * np.add.reduceat(is_masked, peaks.offsets[:-1], dtype=np.int32) <= peaks.lengths
    if np.count_nonzero(is_kept) < MIN_PEAK_COUNT:
        return masked_peaks
    return masked_peaks.select_peaks(is_kept)


def is_simple_repeat(motif: Motif) -> bool:
    """Whether the base preferences of `motif` have a period of up to 4, as in poly-A or (GA)n."""
    preferences = motif.marginals - 0.25
    total = (preferences**2).sum()
    # Interrupted runs of A are frequent in every genome, whereas runs of C include the GC box.
    poly_a_covariance = preferences[:, [0, 3]].sum(axis=0).max()
    if poly_a_covariance > _MIN_POLY_A_CORRELATION * np.sqrt(0.75 * motif.width * total):
        return True
    for period in range(1, min(_MAX_MOTIF_PERIOD, motif.width // 3) + 1):
        covariance = (preferences[period:] * preferences[:-period]).sum()
        if covariance > _MIN_MOTIF_PERIODICITY * total * (1 - period / motif.width):
            return True
    return False


def is_interspersed_repeat(
    peaks: PeakSet, starts: NDArray[np.int64], is_reverse: NDArray[np.bool_], width: int
) -> bool:
    """Whether most of the sites of `width` at `starts` have the distant flanks of another of them.

    Nearly identical flanks do not count, as overlapping peaks have them.
    """
    step = len(starts) // _MAX_COMPARED_SITES + 1
    distances = _SITE_FLANK_GAP + np.arange(_SITE_FLANK_WIDTH)
    offsets = np.concatenate([-1 - distances[::-1], width + distances])
    indices = starts[::step, None] + offsets
    # Bases of other peaks count as non-bases.
    peak_indices = np.searchsorted(peaks.offsets, starts[::step, None], "right") - 1
    indices = indices.clip(peaks.offsets[peak_indices] - 1, peaks.offsets[peak_indices + 1] - 1)
    flanks = np.eye(NON_BASE_CODE + 1, 4, dtype=np.float32)[peaks.bases[indices]]
    flanks[is_reverse[::step]] = flanks[is_reverse[::step], ::-1, ::-1]
    is_base = flanks.sum(axis=2)
    one_hot_rows = flanks.reshape(len(flanks), 4 * len(offsets))
    match_counts = one_hot_rows @ one_hot_rows.T
    overlaps = is_base @ is_base.T
    deviations = np.sqrt(overlaps * _RANDOM_IDENTITY * (1 - _RANDOM_IDENTITY))
    is_homologous = match_counts > overlaps * _RANDOM_IDENTITY + _MIN_HOMOLOGY_Z_SCORE * deviations
    is_homologous &= match_counts < overlaps * _MIN_DUPLICATE_IDENTITY
    return bool(2 * is_homologous.any(axis=1).sum() > len(flanks))


def _find_tandem_repeats(bases: NDArray[np.uint8]) -> NDArray[np.bool_]:
    is_repeat = np.zeros(len(bases), bool)
    is_base = bases < NON_BASE_CODE
    for period in range(1, _MAX_PERIOD + 1):
        is_match = (bases[period:] == bases[:-period]) & is_base[period:]
        starts = np.flatnonzero(count_in_windows(is_match, _TANDEM_WINDOW) >= _MIN_TANDEM_MATCHES)
        is_repeat |= mark_windows(len(bases), starts, _TANDEM_WINDOW + period)
    return is_repeat


def _find_homologous_copies(bases: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Compare each segment with the previous one that has its anchor, on either strand."""
    is_complete = count_in_windows(bases >= NON_BASE_CODE, _SEGMENT_WIDTH) == 0
    keys = []
    kmer_codes = []  # For each strand, the codes of the five 12-mers of each segment.
    starts = []
    for is_reverse in (False, True):
        strand_bases = reverse_complement(bases) if is_reverse else bases
        is_anchor = strand_bases[_FLANK_WIDTH:][: len(is_complete)] == _ANCHOR_FIRST_BASE
        indices = np.flatnonzero(is_anchor & (is_complete[::-1] if is_reverse else is_complete))
        codes = encode_kmers(strand_bases, _ANCHOR_WIDTH)
        kmer_codes.append(codes[indices[:, None] + np.arange(0, _SEGMENT_WIDTH, _ANCHOR_WIDTH)])
        starts.append(len(is_complete) - 1 - indices if is_reverse else indices)
        anchors = codes[indices + _FLANK_WIDTH].astype(np.int64)
        keys.append(anchors << _INDEX_BITS | starts[-1])
    all_keys = np.concatenate(keys)
    order = np.argsort(all_keys)
    has_same_anchor = np.diff(all_keys[order] >> _INDEX_BITS) == 0
    earlier = order[:-1][has_same_anchor]
    later = order[1:][has_same_anchor]
    all_kmer_codes = np.concatenate(kmer_codes)
    differences = all_kmer_codes[earlier] ^ all_kmer_codes[later]
    mismatch_bits = (differences | differences >> 1) & _LOW_BIT_OF_EACH_BASE
    mismatch_counts = np.bitwise_count(mismatch_bits).sum(axis=1)
    is_homologous = mismatch_counts <= _MAX_FLANK_MISMATCHES
    is_diverged = is_homologous & (mismatch_counts > _MAX_DUPLICATE_MISMATCHES)
    copies = np.concatenate([later[is_homologous], earlier[is_diverged]])
    return mark_windows(len(bases), np.concatenate(starts)[copies], _SEGMENT_WIDTH)
