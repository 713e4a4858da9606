"""Read peaks, and store them in batches that kernels can process."""

import copy
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError, LimitError
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.kernels.shuffle import SYMBOL_COUNT, shuffle_dinucleotides
from fastscan.models.background import Background
from fastscan.models.kmers import BASE_CODES, INVALID_BASE_CODE, enumerate_kmers, reverse_complement
from fastscan.sequences import SequencesLike, read_records

MIN_PEAK_COUNT = 10
MAX_PEAK_LENGTH = 100_000
MAX_TOTAL_PEAK_LENGTH = 200_000_000
NON_BASE_CODE = INVALID_BASE_CODE

_BATCH_LENGTH = 1 << 17  # In bases. Constant, so that results are independent of the thread count.
_PADDING_LENGTH = 256  # More than the maximum width of a motif.
_SEPARATOR = np.array([NON_BASE_CODE], np.uint8)
_KMER_CODE_BITS = 16  # Enough for 8 bases.
_KMER_CODE_MASK = (1 << _KMER_CODE_BITS) - 1

type EncodedPeak = NDArray[np.uint8]


def read_peaks(source: SequencesLike, *, mask_lowercase: bool = False) -> list[EncodedPeak]:
    """Encode each sequence of `source` as 0 to 3 for A, C, G and T, and else `NON_BASE_CODE`."""
    code_table = BASE_CODES.copy()
    if mask_lowercase:
        code_table[ord("a") :] = NON_BASE_CODE
    peaks = []
    total_length = 0
    for name, sequence_bytes in read_records(source):
        if len(sequence_bytes) > MAX_PEAK_LENGTH:
            raise LimitError(
                f"sequence {name} has {len(sequence_bytes):,} bases; the limit for a peak is "
                f"{MAX_PEAK_LENGTH:,}: use `regions` to extract peaks from a genome"
            )
        total_length += len(sequence_bytes)
        if total_length > MAX_TOTAL_PEAK_LENGTH:
            raise LimitError(f"the peaks exceed the limit of {MAX_TOTAL_PEAK_LENGTH:,} bases")
        peaks.append(code_table.take(sequence_bytes))
    if not peaks:
        raise InputError("there are no peaks")
    return peaks


class PeakBatch(NamedTuple):
    """Concatenated peaks, each followed by one separator, with padding after the last.

    Peak `i` starts at `offsets[i]`, and the padding at `offsets[-1]`.
    """

    sequence: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    def find_valid_windows(self, width: int) -> NDArray[np.bool_]:
        """Return, for each start before the padding, whether `width` bases begin there."""
        length = self.offsets[-1]
        return count_in_windows(self.sequence >= NON_BASE_CODE, width)[:length] == 0

    def encode_kmers(self, width: int) -> NDArray[np.uint32]:
        """Return the code of the k-mer of `width` at each start before the padding."""
        return encode_kmers(self.sequence, width)[: self.offsets[-1]]

    def count_windows_per_peak(self, is_valid: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Sum the result of `find_valid_windows` over each peak."""
        return np.add.reduceat(is_valid, self.offsets[:-1], dtype=np.float64)


class PeakSet:
    """Peaks, with their background and the strands on which their sites may lie.

    `bases` has the concatenated peaks, each followed by one separator. Peak `i` starts at
    `offsets[i]`, and the last offset is the length of `bases`.
    """

    def __init__(
        self,
        sequences: Sequence[EncodedPeak],
        background: Background,
        strands: Sequence[bool],
        thread_count: int,
    ) -> None:
        """`strands` contains False for the forward strand and True for the reverse strand."""
        self.background = background
        self.strands = tuple(strands)
        self.thread_count = thread_count
        self.site_background = background  # EM locates sites against it.
        self.bases = np.concatenate([array for peak in sequences for array in (peak, _SEPARATOR)])
        self.offsets = np.cumsum([0, *(len(sequence) + 1 for sequence in sequences)])
        self.batches = _make_batches(self.bases, self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sequences(self) -> list[EncodedPeak]:
        """The bases of each peak."""
        bounds = itertools.pairwise(self.offsets.tolist())
        return [self.bases[start : next_start - 1] for start, next_start in bounds]

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The length of each peak."""
        return np.diff(self.offsets) - 1

    def replace_bases(
        self, bases: NDArray[np.uint8], offsets: NDArray[np.int64] | None = None
    ) -> PeakSet:
        """Return a set with other `bases`, which by default have the same `offsets`."""
        peaks = copy.copy(self)
        peaks.bases = bases
        peaks.offsets = self.offsets if offsets is None else offsets
        peaks.batches = _make_batches(bases, peaks.offsets)
        return peaks

    def mask_bases(self, is_masked: NDArray[np.bool_]) -> PeakSet:
        """Return a set with `NON_BASE_CODE` at the elements of `bases` that `is_masked` marks."""
        return self.replace_bases(np.where(is_masked, _SEPARATOR, self.bases))

    def replace_site_background(self, site_background: Background) -> PeakSet:
        """Return the same peaks with another `site_background`."""
        peaks = copy.copy(self)
        peaks.site_background = site_background
        return peaks

    def fit_background(self, order: int) -> Background:
        """Fit one Markov chain of `order` to the peaks."""
        counts = np.zeros(4 ** (order + 1))
        for batch in self.batches:
            codes = batch.encode_kmers(order + 1)[batch.find_valid_windows(order + 1)]
            counts += np.bincount(codes, minlength=len(counts))
        return Background.from_counts(counts)

    def select_peaks(self, is_selected: NDArray[np.bool_]) -> PeakSet:
        """Return the peaks that `is_selected` marks, which must be at least one."""
        sizes = np.diff(self.offsets)
        offsets = np.concatenate([[0], np.cumsum(sizes[is_selected])])
        return self.replace_bases(self.bases[is_selected.repeat(sizes)], offsets)

    def draw_subsample(self, max_length: int, seed: int) -> PeakSet:
        """Draw random peaks, up to a total of `max_length` bases, which must fit any one peak."""
        indices = np.random.default_rng(seed).permutation(len(self))
        is_selected = np.empty(len(self), bool)
        is_selected[indices] = np.cumsum(self.lengths[indices]) <= max_length
        return self.select_peaks(is_selected)

    def make_shuffles(self, copy_count: int, seed: int) -> PeakSet:
        """Return `copy_count` consecutive copies of the set, with every peak shuffled.

        A shuffle has the dinucleotide counts of its peak.
        """
        generator = np.random.default_rng(seed)
        transition_counts = np.empty((SYMBOL_COUNT, SYMBOL_COUNT), np.int64)
        last_successors = np.zeros(SYMBOL_COUNT, np.int64)
        shuffles = []
        for sequence, offsets in self.batches * copy_count:
            shuffled = sequence[: offsets[-1]].copy()
            uniform_draws = generator.random(len(sequence))
            shuffle_dinucleotides(
                sequence, offsets, uniform_draws, transition_counts, last_successors, shuffled
            )
            shuffles.append(shuffled)
        sizes = np.tile(np.diff(self.offsets), copy_count)
        return self.replace_bases(np.concatenate(shuffles), np.concatenate([[0], sizes.cumsum()]))

    def count_bases(self) -> int:
        """Count the elements that are A, C, G or T."""
        return int(np.count_nonzero(self.bases < NON_BASE_CODE))

    def extract_sites(
        self, starts: NDArray[np.int64], is_reverse: NDArray[np.bool_], width: int
    ) -> WeightedSites:
        """Return the complete windows at `starts` in `bases`, on their strands, with weight 1."""
        return extract_sites(self.bases, starts, is_reverse, np.ones(len(starts)), np.arange(width))

    def count_peaks_per_kmer(self, width: int) -> NDArray[np.float64]:
        """Count the peaks that contain each k-mer, in alphabetical order, for a `width` up to 8."""
        digit_values = 4 ** np.arange(width)[::-1]
        reverse_codes = reverse_complement(enumerate_kmers(width)) @ digit_values
        counts = np.zeros(4**width)
        for batch in self.batches:
            is_valid = batch.find_valid_windows(width)
            codes = batch.encode_kmers(width)[is_valid]
            strand_codes = [
                reverse_codes[codes] if is_reverse else codes for is_reverse in self.strands
            ]
            peak_indices = np.repeat(np.arange(len(batch.offsets) - 1), np.diff(batch.offsets))
            distinct_codes = _deduplicate_per_peak(peak_indices[is_valid], np.array(strand_codes))
            counts += np.bincount(distinct_codes, minlength=4**width)
        return counts

    def count_peaks_with_window(self, width: int) -> int:
        """Count the peaks that have `width` consecutive bases."""
        peak_count = 0
        for batch in self.batches:
            window_counts = batch.count_windows_per_peak(batch.find_valid_windows(width))
            peak_count += int(np.count_nonzero(window_counts))
        return peak_count

    def limit_flank(self, width: int, flank: int) -> int:
        """Reduce `flank` so that a peak of median length keeps half of its windows of `width`."""
        lengths = self.lengths[self.lengths >= width]
        if len(lengths) == 0:
            return 0
        return min(flank, int(np.median(lengths) - width) // 4)


def extract_sites(
    sequence: NDArray[np.uint8],
    starts: NDArray[np.int64],
    is_reverse: NDArray[np.bool_],
    weights: NDArray[np.float64],
    site_offsets: NDArray[np.int64],
) -> WeightedSites:
    """Return the bases at `site_offsets` from each of `starts`, except sites with a non-base.

    The last element of `sequence` must be a non-base, which a site beyond either end includes.
    """
    kmers = sequence.take(starts[:, None] + site_offsets, mode="wrap")
    is_complete = kmers.max(axis=1) < NON_BASE_CODE
    is_reversed = is_complete & is_reverse
    kmers[is_reversed] = reverse_complement(kmers[is_reversed])
    return WeightedSites(kmers, weights).select_rows(is_complete)


def count_in_windows(flags: NDArray[np.bool_], width: int) -> NDArray[np.uint8]:
    """Count the set `flags` in every complete window of `width`, which is below 256."""
    counts = np.zeros(max(len(flags) - width + 1, 0), np.uint8)
    for offset in range(width):
        counts += flags[offset : offset + len(counts)].view(np.uint8)
    return counts


def encode_kmers(bases: NDArray[np.uint8], width: int) -> NDArray[np.uint32]:
    """Return the code of every complete window of `width`, up to 16. A non-base counts as A."""
    digits = bases & 3
    codes = np.zeros(max(len(bases) - width + 1, 0), np.uint32)
    for offset in range(width):
        codes <<= 2
        codes |= digits[offset : offset + len(codes)]
    return codes


def mark_windows(length: int, starts: NDArray[np.int64], width: int) -> NDArray[np.bool_]:
    """Return `length` flags, which are set in the windows of `width` that begin at `starts`."""
    is_marked = np.zeros(length, bool)
    for offset in range(width):
        is_marked[starts + offset] = True
    return is_marked


def split_offsets(offsets: NDArray[np.int64], interval_length: int) -> list[NDArray[np.int64]]:
    """Return the offsets of each group of peaks that start in one interval of `interval_length`."""
    split_indices = np.flatnonzero(np.diff(offsets[:-1] // interval_length)) + 1
    bounds = itertools.pairwise([0, *split_indices, len(offsets) - 1])
    return [offsets[start : stop + 1] for start, stop in bounds]


def _make_batches(bases: NDArray[np.uint8], offsets: NDArray[np.int64]) -> list[PeakBatch]:
    padding = _SEPARATOR.repeat(_PADDING_LENGTH)
    return [
        PeakBatch(np.concatenate([bases[group[0] : group[-1]], padding]), group - group[0])
        for group in split_offsets(offsets, _BATCH_LENGTH)
    ]


def _deduplicate_per_peak(
    peak_indices: NDArray[np.int64], kmer_codes: NDArray[np.integer]
) -> NDArray[np.int64]:
    """Return `kmer_codes[strand, window]` as a flat array with each code once for each peak."""
    keys = np.sort((peak_indices << _KMER_CODE_BITS) | kmer_codes, axis=None)
    is_first_occurrence = np.diff(keys, prepend=-1) > 0
    return keys[is_first_occurrence] & _KMER_CODE_MASK
