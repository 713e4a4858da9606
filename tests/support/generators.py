"""Seeded generators of motifs, backgrounds and DNA. `rng` is a NumPy `Generator`."""

import numpy as np

from fastscan import Background, Motif

FAMILIES = (
    "pssm",
    "pwm",
    "dinucleotide",
    "markov1",
    "markov2",
    "markov5",
    "tree",
    "groups",
    "pssm-mixture",
    "tree-mixture",
)


def make_probabilities(rng, *shape):
    """Return skewed, positive probabilities that sum to 1 along the last axis of `shape`."""
    *leading_shape, outcome_count = shape
    skewed = rng.dirichlet(np.full(outcome_count, 0.4), leading_shape)
    return 0.96 * skewed + 0.04 / outcome_count


def make_motif(rng, family, width, id="motif"):
    """Return a random motif of one of the FAMILIES."""
    if family == "pssm":
        counts = [rng.multinomial(20, row) for row in make_probabilities(rng, width, 4)]
        return Motif.from_counts(counts, id)
    if family == "pwm" or (family == "dinucleotide" and width == 1):
        return Motif.from_weights(np.round(rng.normal(0, 20, (width, 4))), id)
    if family == "dinucleotide":
        return Motif.from_weights(rng.normal(0, 1, (width - 1, 16)), id, layout="rows")
    if family.startswith("markov"):
        order = int(family.removeprefix("markov"))
        shapes = [(4,) * (min(order, position) + 1) for position in range(width)]
        return Motif.from_markov([make_probabilities(rng, *shape) for shape in shapes], id)
    if family == "tree":
        return _make_tree_motif(rng, width, id)
    if family == "groups":
        return _make_groups_motif(rng, width, id)
    component_count = rng.integers(2, 5)
    component_family = family.removesuffix("-mixture")
    components = [make_motif(rng, component_family, width) for _ in range(component_count)]
    return Motif.from_mixture(components, make_probabilities(rng, component_count), id)


def _make_tree_motif(rng, width, motif_id):
    positions = rng.permutation(width)
    parents = [None] * width
    for index in range(1, width):
        if rng.random() < 0.8:
            parents[positions[index]] = positions[rng.integers(index)]
    shapes = [(4,) if parent is None else (4, 4) for parent in parents]
    return Motif.from_tree(parents, [make_probabilities(rng, *shape) for shape in shapes], motif_id)


def _make_groups_motif(rng, width, motif_id):
    boundaries = np.cumsum(rng.choice([1, 1, 2, 2, 3, 4, 6], width))
    groups = np.split(rng.permutation(width), boundaries[boundaries < width])
    tables = [make_probabilities(rng, 4 ** len(group)) for group in groups]
    return Motif.from_groups(groups, tables, motif_id)


def make_background(rng, order):
    """Return a skewed Markov background, or the uniform background if `order` is None."""
    if order is None:
        return Background.uniform()
    return Background(rng.gamma(2.0, size=4 ** (order + 1)) + 0.05)


def make_dna(rng, length):
    """Return `length` uniformly distributed uppercase bases."""
    return "".join(rng.choice(list("ACGT"), length))


def make_edge_case_dna(rng, length):
    """Return DNA with lowercase, U, tandem repeats, runs of N, ambiguity codes and gaps."""
    segment_generators = [
        lambda size: make_dna(rng, 6 * size),
        lambda size: make_dna(rng, 3 * size).lower(),
        lambda size: make_dna(rng, size).replace("T", "U"),
        lambda size: make_dna(rng, rng.integers(1, 3)) * size,
        lambda size: "N" * size,
        lambda size: str(rng.choice(list("NnRYKMSWBDHV-."))),
    ]
    sequence = ""
    while len(sequence) < length:
        make_segment = segment_generators[rng.integers(len(segment_generators))]
        sequence += make_segment(rng.integers(1, 40))
    return sequence[:length]
