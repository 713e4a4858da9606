"""Slow reference implementations of the statistics that learning computes."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np


def count_base_pairs(kmers, weights):
    """Return counts `[i, j, a, b]` of base a at position i together with base b at position j."""
    width = kmers.shape[1]
    counts = np.zeros((width, width, 4, 4))
    for kmer, weight in zip(kmers, weights, strict=True):
        for i, j in itertools.product(range(width), repeat=2):
            counts[i, j, kmer[i], kmer[j]] += weight
    return counts


def compute_bayes_factor(table, prior):
    """Return P(first) P(second) / P(both) as a fraction: Tomovic and Oakeley's formula 14."""
    table = np.array(table)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    row_count, column_count = table.shape
    row_evidence = _compute_evidence(table.sum(axis=1), prior * column_count)
    column_evidence = _compute_evidence(table.sum(axis=0), prior * row_count)
    return row_evidence * column_evidence / _compute_evidence(table.ravel(), prior)


def _compute_evidence(counts, prior):
    """Return the Dirichlet-multinomial probability of a sequence of draws with `counts`."""
    counts = counts.tolist()
    numerator = math.prod(_compute_rising_factorial(prior, count) for count in counts)
    return Fraction(numerator) / _compute_rising_factorial(prior * len(counts), sum(counts))


def _compute_rising_factorial(start, count):
    return math.prod(start + step for step in range(count))


def compute_g_statistic(first_bases, second_bases):
    row_totals = Counter(first_bases)
    column_totals = Counter(second_bases)
    statistic = 0
    for (first, second), count in Counter(zip(first_bases, second_bases, strict=True)).items():
        expected = row_totals[first] * column_totals[second] / len(first_bases)
        statistic += 2 * count * math.log(count / expected)
    return statistic


def compute_permutation_pvalue(first_bases, second_bases, permutations):
    """Return the fraction of `permutations` of `second_bases` with at least the observed G."""
    threshold = compute_g_statistic(first_bases, second_bases) - 1e-9
    return np.mean([compute_g_statistic(first_bases, bases) >= threshold for bases in permutations])


def list_windows(peak, width, strands):
    """Return the k-mers of `peak` that contain only bases, on each of `strands`."""
    kmers = []
    for start in range(len(peak) - width + 1):
        kmer = peak[start : start + width].tolist()
        if max(kmer) < 4:
            for is_reverse in strands:
                kmers.append([3 - code for code in reversed(kmer)] if is_reverse else kmer)
    return kmers


def compute_odds(motif, background, kmers):
    kmers = np.array(kmers)
    scores = motif.model_score(kmers)
    if not motif.is_weights:
        scores = scores - background.log2_prob(kmers)
    return 2**scores


def count_dinucleotides(sequence):
    return Counter(itertools.pairwise(sequence))
