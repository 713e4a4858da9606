import itertools
from collections import Counter

import numpy as np
from scipy import stats

from fastscan import Background
from fastscan.learning.peaks.peak_set import PeakSet
from tests.support import reference_learning
from tests.support.learning_samples import (
    BOTH_STRANDS,
    make_edge_case_peaks,
)


def make_peak_set(sequences):
    return PeakSet(sequences, Background.uniform(), BOTH_STRANDS, thread_count=1)


def test_peak_counts_per_kmer_equal_the_reference():
    sequences = make_edge_case_peaks()
    peak_counts = Counter()
    for sequence in sequences:
        kmers = reference_learning.list_windows(sequence, 3, BOTH_STRANDS)
        peak_counts.update(set(map(tuple, kmers)))
    expected = [peak_counts[kmer] for kmer in itertools.product(range(4), repeat=3)]
    assert make_peak_set(sequences).count_peaks_per_kmer(3).tolist() == expected


def test_shuffles_preserve_dinucleotide_counts():
    sequences = [*make_edge_case_peaks(), np.zeros(9, np.uint8), np.array([2], np.uint8)]
    shuffles = make_peak_set(sequences).make_shuffles(2, seed=0).sequences
    for sequence, shuffle in zip(sequences * 2, shuffles, strict=True):
        expected_counts = reference_learning.count_dinucleotides(sequence)
        assert reference_learning.count_dinucleotides(shuffle) == expected_counts
        assert sorted(shuffle) == sorted(sequence)
    longest_index = np.argmax(list(map(len, sequences)))
    assert (shuffles[longest_index] != sequences[longest_index]).mean() > 0.6


def test_shuffles_are_uniformly_distributed():
    sequence = (0, 1, 0, 0, 2, 1, 2, 0, 1)
    dinucleotide_counts = reference_learning.count_dinucleotides(sequence)
    permutations = {(0, *middle, 1) for middle in itertools.permutations(sequence[1:-1])}
    expected_shuffles = {
        candidate
        for candidate in permutations
        if reference_learning.count_dinucleotides(candidate) == dinucleotide_counts
    }
    shuffles = make_peak_set([np.array(sequence, np.uint8)] * 6000).make_shuffles(1, seed=0)
    shuffle_counts = Counter(tuple(shuffle.tolist()) for shuffle in shuffles.sequences)
    assert set(shuffle_counts) == expected_shuffles
    assert stats.chisquare(list(shuffle_counts.values())).pvalue > 1e-3
