"""Models with a known structure, and sites and peaks that are generated from them."""

import itertools
from typing import NamedTuple

import numpy as np

from fastscan import Background, Motif
from fastscan.models.kmers import decode_kmers, reverse_complement

BOTH_STRANDS = (False, True)
COPY_CONDITIONAL = 0.1 + 0.6 * np.eye(4)  # A child has its parent's base with probability 0.7.
MARKOV_BACKGROUND = Background(np.random.default_rng(0).lognormal(sigma=0.8, size=256))
_CONSERVED_POSITIONS = (3, 10)


def make_tree(parent_by_position, width=12):
    """Make a tree whose children tend to copy their parents. Roots are uniform or conserved."""
    tables = []
    for position in range(width):
        if position in parent_by_position:
            tables.append(COPY_CONDITIONAL)
        elif position in _CONSERVED_POSITIONS:
            tables.append([0.997, 0.001, 0.001, 0.001])
        else:
            tables.append(np.full(4, 0.25))
    return Motif.from_tree([parent_by_position.get(position) for position in range(width)], tables)


TREE = make_tree({9: 0, 4: 9, 5: 9, 2: 1})
TREE_EDGES = {(0, 9), (4, 9), (5, 9), (1, 2)}


def encode_one_hot(bases):
    return np.eye(4)[["ACGT".index(base) for base in bases]]


def make_consensus_motif(consensus, consensus_count=12):
    """Make a PSSM with a count of 1 for each base, plus `consensus_count` for the consensus."""
    return Motif.from_counts(1 + consensus_count * encode_one_hot(consensus))


def get_dependent_scopes(component):
    return {scope for scope in component.scopes if len(scope) > 1}


def estimate_kl_divergence(true_model, model):
    """Estimate the Kullback-Leibler divergence in bits from independent sites."""
    kmers = true_model.sample(5000, seed=99)
    return (true_model.log2_prob(kmers) - model.log2_prob(kmers)).mean()


def make_planted_peaks(
    motif, peak_count, length=50, site_fraction=0.8, seed=0, strands=BOTH_STRANDS, background=None
):
    """Make random sequences, by default uniform, with a site in `site_fraction` of them."""
    generator = np.random.default_rng(seed)
    peaks = generator.integers(0, 4, (peak_count, length), np.uint8)
    if background is not None:
        peaks = background.sample(peak_count, length, seed + 1000)
    sites = motif.sample(int(peak_count * site_fraction), seed)
    for peak, site in zip(peaks, sites, strict=False):
        start = generator.integers(length - motif.width + 1)
        is_reverse = generator.choice(strands)
        peak[start : start + motif.width] = reverse_complement(site) if is_reverse else site
    return decode_kmers(generator.permutation(peaks))


def make_edge_case_peaks():
    """Make encoded peaks with non-bases, including empty, very short and long ones."""
    generator = np.random.default_rng(1)
    probabilities = [0.24, 0.24, 0.24, 0.24, 0.04]
    lengths = [0, 3, 7, 8, 2500, 0, *generator.integers(5, 60, 30)]
    return [generator.choice(5, length, p=probabilities).astype(np.uint8) for length in lengths]


def make_sites_from_table(table):
    """Make sites of width 2 whose contingency table is `table`."""
    pairs = itertools.product(range(4), repeat=2)
    return np.array([(a, b) for a, b in pairs for _ in range(table[a][b])], np.uint8)


class WorkedExample(NamedTuple):
    """A contingency table with independently calculated statistics."""

    table: list[list[int]]
    bayes_factor: float
    mutual_information: float
    chi2: float
    raw_g: float
    williams_divisor: float
    pvalue: float


WORKED_EXAMPLES = [
    WorkedExample(
        table=[[5, 1, 0, 0], [1, 4, 1, 0], [0, 1, 3, 1], [0, 0, 1, 2]],
        bayes_factor=5689958400 / 178594341211,
        mutual_information=0.901746695,
        chi2=23.9777778,
        raw_g=25.0017272,
        williams_divisor=1.24701646,
        pvalue=0.00412737,
    ),
    WorkedExample(
        table=[[8, 0, 1, 0], [0, 0, 0, 0], [1, 0, 7, 3], [0, 0, 0, 0]],
        bayes_factor=648 / 52003,
        mutual_information=0.548882426,
        chi2=12.8731762,
        raw_g=15.2182522,
        williams_divisor=1.13161008,
        pvalue=0.00147654,
    ),
    WorkedExample(
        table=[[4, 2, 2, 0], [2, 1, 1, 0], [6, 3, 3, 0], [0, 0, 0, 0]],
        bayes_factor=103723200 / 6678671,
        mutual_information=0,
        chi2=0,
        raw_g=0,
        williams_divisor=1.15625,
        pvalue=1,
    ),
]
