"""Reference implementations for the p-value estimators, and a background to test them with."""

import functools

import numpy as np

from fastscan import Background


def enumerate_kmers(width):
    return np.indices([4] * width, np.uint8).reshape(width, -1).T


@functools.cache
def make_test_background(order):
    """Make a background about as nonuniform as human DNA, mainly through CpG depletion."""
    kmers = enumerate_kmers(order + 1)
    pairs = np.sum((kmers[:, :-1] == 1) & (kmers[:, 1:] == 2), axis=1)
    noise = np.random.default_rng(order).lognormal(0, 0.25, len(kmers))
    return Background(np.array([3, 2, 2, 3])[kmers].prod(axis=1) * 0.25**pairs * noise)


def compute_tail_table(scores, probabilities):
    """Return the distinct scores in descending order, and their cumulative probabilities."""
    negated_scores, indices = np.unique(-scores, return_inverse=True)
    return -negated_scores, np.cumsum(np.bincount(indices, probabilities))


def compute_tail_estimate(scores, weights, proposal_indices, threshold):
    """Return the weight at or above `threshold`, and its standard error for fixed sample counts."""
    terms = np.where(scores >= threshold, weights, 0)
    variance = 0
    for proposal in set(proposal_indices):
        proposal_terms = terms[proposal_indices == proposal]
        variance += np.var(proposal_terms) * len(proposal_terms)
    return terms.sum(), variance**0.5


def compute_chi_square_z(kmers, probabilities):
    """Return the chi-square statistic of `kmers` as a z-score; `probabilities` are alphabetical."""
    codes = kmers.astype(int) @ 4 ** np.arange(kmers.shape[1])[::-1]
    observed = np.bincount(codes, minlength=len(probabilities))
    expected = probabilities * len(kmers)
    is_rare = expected < 10
    if is_rare.any():
        observed = np.append(observed[~is_rare], observed[is_rare].sum())
        expected = np.append(expected[~is_rare], expected[is_rare].sum())
    degrees_of_freedom = len(expected) - 1
    chi_square = np.sum((observed - expected) ** 2 / expected)
    return (chi_square - degrees_of_freedom) / (2 * degrees_of_freedom) ** 0.5


def format_fasta(base_codes):
    lines = []
    for number, codes in enumerate(base_codes, 1):
        sequence = "".join("ACGT"[code] for code in codes)
        lines.append(f">seq{number}")
        lines += [sequence[start : start + 60] for start in range(0, len(sequence), 60)]
    return "".join(f"{line}\n" for line in lines)
