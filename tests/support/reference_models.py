"""Random models of every family, each with an independent, slow probability function."""

import itertools
import math

import numpy as np

from fastscan import Background, Motif

SINGLE_COMPONENT_FAMILIES = ("pssm", "markov", "tree", "groups")
MIXTURE_FAMILIES = ("pssm-mixture", "tree-mixture")
FAMILIES = SINGLE_COMPONENT_FAMILIES + MIXTURE_FAMILIES


def enumerate_kmers(width):
    """Return all k-mers of `width` bases in alphabetical order, one per row."""
    return np.array(list(itertools.product(range(4), repeat=width)), np.uint8)


def make_random_background(order, gamma_shape):
    """Return a background of `order`. A smaller `gamma_shape` makes it more skewed."""
    return Background(np.random.default_rng(order).gamma(gamma_shape, size=4 ** (order + 1)))


def make_random_model(family, width, seed):
    """Return a motif, and a function from a k-mer (a tuple of base codes) to its probability."""
    rng = np.random.default_rng([seed, width])
    match family:
        case "pssm":
            return _make_pssm(rng, width)
        case "markov":
            return _make_markov_model(rng, width)
        case "tree":
            return _make_tree_model(rng, width)
        case "groups":
            return _make_group_model(rng, width)
        case "pssm-mixture" | "tree-mixture":
            return _make_mixture(rng, family.removesuffix("-mixture"), width, seed)
    raise ValueError(f"family is {family!r}, expected one of {FAMILIES}")


def _draw_distributions(rng, *shape):
    table = rng.gamma(0.5, size=shape) + 1e-3
    return table / table.sum(axis=-1, keepdims=True)


def _make_pssm(rng, width):
    counts = rng.integers(1, 50, (width, 4)).tolist()

    def compute_probability(kmer):
        return math.prod(
            (row[base] + 0.25) / (sum(row) + 1) for row, base in zip(counts, kmer, strict=True)
        )

    return Motif.from_counts(counts), compute_probability


def _make_markov_model(rng, width):
    orders = [int(rng.integers(min(position, 5) + 1)) for position in range(width)]
    tables = [_draw_distributions(rng, *[4] * (order + 1)) for order in orders]

    def compute_probability(kmer):
        return math.prod(
            tables[position][kmer[position - order : position + 1]]
            for position, order in enumerate(orders)
        )

    return Motif.from_markov(tables), compute_probability


def _make_tree_model(rng, width):
    positions = rng.permutation(width).tolist()
    parents = [None] * width
    for index, child in enumerate(positions[1:], 1):
        if rng.random() < 0.85:
            parents[child] = positions[rng.integers(index)]
    shapes = [(4,) if parent is None else (4, 4) for parent in parents]
    tables = [_draw_distributions(rng, *shape) for shape in shapes]

    def compute_probability(kmer):
        probability = 1.0
        for parent, table, base in zip(parents, tables, kmer, strict=True):
            probability *= table[base] if parent is None else table[kmer[parent], base]
        return probability

    return Motif.from_tree(parents, tables), compute_probability


def _make_group_model(rng, width):
    positions = rng.permutation(width).tolist()
    groups = [positions[start : start + 3] for start in range(0, width, 3)]
    tables = [
        _draw_distributions(rng, 4 ** len(group)).reshape([4] * len(group)) for group in groups
    ]

    def compute_probability(kmer):
        return math.prod(
            table[tuple(kmer[position] for position in group)]
            for group, table in zip(groups, tables, strict=True)
        )

    return Motif.from_groups(groups, tables), compute_probability


def _make_mixture(rng, component_family, width, seed):
    models = [make_random_model(component_family, width, 3 * seed + index) for index in range(3)]
    rng.permutation(width)  # Seeded expectations depend on this position in the random stream.
    weights = _draw_distributions(rng, 3)

    def compute_probability(kmer):
        return sum(
            weight * compute_component_probability(kmer)
            for weight, (_, compute_component_probability) in zip(weights, models, strict=True)
        )

    return Motif.from_mixture([motif for motif, _ in models], weights), compute_probability


def compute_background_probability(frequencies, kmer):
    """Return the probability of `kmer`, given a dict of the frequencies of the longest k-mers.

    K-mers are tuples of base codes.
    """
    length = len(next(iter(frequencies)))

    def get_prefix_frequency(prefix):
        suffixes = itertools.product(range(4), repeat=length - len(prefix))
        return sum(frequencies[prefix + suffix] for suffix in suffixes)

    probability = get_prefix_frequency(kmer[: length - 1])
    for end in range(length, len(kmer) + 1):
        window = kmer[end - length : end]
        probability *= frequencies[window] / get_prefix_frequency(window[:-1])
    return probability
