"""Reference implementations of scoring, p-values and scanning. They share no code with fastscan."""

import itertools
from typing import NamedTuple

import numpy as np

SCORE_SCALE = 2**16
_COMPLEMENTS = str.maketrans("ACGTUacgtu", "TGCAAtgcaa")


class Window(NamedTuple):
    """A scored window. `sequence` and `motif` are indices, and `score` is in bits."""

    sequence: int
    start: int
    motif: int
    strand: str
    site: str
    score: float

    @property
    def key(self):
        """The fields that identify the window: all except the score."""
        return self.sequence, self.start, self.motif, self.strand, self.site


def reverse_complement(sequence):
    return sequence.translate(_COMPLEMENTS)[::-1]


def encode_kmers(kmers, width):
    """Return the base codes of the strings `kmers`, one row per k-mer."""
    text = "".join(kmers)
    assert not text.strip("ACGT")
    codes = text.encode().translate(bytes.maketrans(b"ACGT", bytes(range(4))))
    return np.frombuffer(codes, np.uint8).astype(int).reshape(-1, width)


def enumerate_kmers(width):
    """Return the base codes of all k-mers of `width` bases, in lexicographic order."""
    return np.indices((4,) * width, np.uint8).reshape(width, -1).T


def round_to_fixed_point(table):
    return np.rint(table * SCORE_SCALE) / SCORE_SCALE


def compute_log_background(background, kmers, round_table=np.asarray):
    """Return the log2 background probability of the encoded `kmers`.

    It is the product of the frequencies of the substrings of `order + 1` bases, divided by that of
    the inner substrings of `order` bases. `round_table` is applied to each table of logarithms.
    """
    width = kmers.shape[1]
    size = min(background.order + 1, width)

    def get_log_frequencies(start, length):
        table = round_table(np.log2(background.frequencies(length))).reshape((4,) * length)
        return table[tuple(kmers[:, start : start + length].T)]

    starts = range(width - size + 1)
    numerator = sum(get_log_frequencies(start, size) for start in starts)
    denominator = sum(get_log_frequencies(start, size - 1) for start in starts[1:])
    return numerator - denominator


def score_kmers(motif, background, kmers):
    """Score the encoded `kmers`. As scores are defined, each table is rounded to 2^-16 bits."""
    component_scores = []
    for component, weight in zip(motif.components, motif.mixture_weights, strict=True):
        scores = 0
        for index, (positions, table) in enumerate(component):
            log_weight = np.log2(weight) if index == 0 else 0
            codes = tuple(kmers[:, list(positions)].T)
            scores = scores + round_to_fixed_point(table + log_weight)[codes]
        component_scores.append(scores)
    model_scores = np.logaddexp2.reduce(component_scores)
    if motif.is_weights:
        return model_scores
    return model_scores - compute_log_background(background, kmers, round_to_fixed_point)


def compute_tail(motif, background):
    """Return the distinct scores in descending order and their p-values, by enumeration."""
    kmers = enumerate_kmers(motif.width)
    negated_scores, score_indices = np.unique(
        -score_kmers(motif, background, kmers), return_inverse=True
    )
    probabilities = 2.0 ** compute_log_background(background, kmers)
    return -negated_scores, np.cumsum(np.bincount(score_indices, probabilities))


def compute_binned_tail(motif, background, bin_width, chain=None):
    """Return the tail of a PSSM of any width, with each term rounded to `bin_width` bits.

    K-mers are drawn from `chain`, by default the `background` of the scores.
    """
    order = background.order
    masses_by_context = {(): np.ones(1)}
    lowest_bin = 0
    for position, (_, column) in enumerate(motif.components[0]):
        size = min(position, order) + 1
        joint = background.frequencies(size).reshape((4,) * size)
        conditionals = joint / joint.sum(axis=-1, keepdims=True)
        chain_joint = (chain or background).frequencies(size).reshape((4,) * size)
        probabilities = chain_joint / chain_joint.sum(axis=-1, keepdims=True)
        bins = np.rint((column - np.log2(conditionals)) / bin_width).astype(int)
        lowest_bin += bins.min()
        bins -= bins.min()
        next_masses = {}
        for (context, masses), base in itertools.product(masses_by_context.items(), range(4)):
            kmer = (*context, base)
            next_context = kmer[max(len(kmer) - order, 0) :]
            if next_context not in next_masses:
                next_masses[next_context] = np.zeros(len(masses) + bins.max())
            shifted_bins = slice(bins[kmer], bins[kmer] + len(masses))
            next_masses[next_context][shifted_bins] += masses * probabilities[kmer]
        masses_by_context = next_masses
    masses = sum(masses_by_context.values())
    scores = (lowest_bin + np.arange(len(masses))) * bin_width
    return scores[::-1], np.cumsum(masses[::-1])


def _iter_sites(sequences, width, strands, mask_lowercase):
    """Yield the sequence index, start, strand and site of every window that has only bases."""
    for sequence_index, sequence in enumerate(sequences):
        normalized = sequence if mask_lowercase else sequence.upper()
        normalized = normalized.replace("U", "T")
        for start in range(len(normalized) - width + 1):
            kmer = normalized[start : start + width]
            if kmer.strip("ACGT"):
                continue
            for strand in strands:
                site = kmer if strand == "+" else reverse_complement(kmer)
                yield sequence_index, start, strand, site


def score_windows(motifs, background, sequences, strands="+-", mask_lowercase=False):
    """Return a `Window` for every valid window of every motif, in the order of a scan's rows."""
    windows = []
    for motif_index, motif in enumerate(motifs):
        sites = list(_iter_sites(sequences, motif.width, strands, mask_lowercase))
        kmers = encode_kmers([site for *_, site in sites], motif.width)
        scores = score_kmers(motif, background, kmers).tolist()
        for (sequence_index, start, strand, site), score in zip(sites, scores, strict=True):
            windows.append(Window(sequence_index, start, motif_index, strand, site, score))
    return sorted(windows)
