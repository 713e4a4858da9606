"""A collection's tails against each motif's own distribution, in any order of requests."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastscan import score_distribution
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.scoring import score_fixed_point
from fastscan.significance import tail_workspace
from fastscan.significance.tail_collection import TailCollection
from tests.support import generators
from tests.support.reference_gc_bins import make_binned_background

SHAPES = [("pssm", 1), ("pssm", 12), ("pssm", 5), ("pssm", 12), ("markov1", 5), ("pssm", 12)]


def make_motifs():
    rng = np.random.default_rng(0)
    families = [*SHAPES, (next(name for name in generators.FAMILIES if "mixture" in name), 4)]
    return [generators.make_motif(rng, family, width) for family, width in families]


def make_collection(bin_count, threads=1):
    background = make_binned_background(2, max(bin_count, 2))
    background = background if bin_count > 1 else background.pooled
    return TailCollection(make_motifs(), background, "auto", None, 0, threads), background


def make_queries(tail_count, min_bits, seed=0):
    rng = np.random.default_rng([seed, min_bits + 100])
    scores = rng.integers(min_bits * SCORE_SCALE, 31 * SCORE_SCALE, size=300)
    return rng.integers(tail_count, size=300), scores


@pytest.mark.parametrize("bin_count", [1, 3, 9])
def test_pvalues_equal_those_of_separate_distributions(bin_count):
    collection, background = make_collection(bin_count, threads=2)
    distributions = [
        score_distribution(motif, background, gc=gc)
        for motif in make_motifs()
        for gc in (0, *background.gc_edges)
    ]
    for min_bits in (30, 10, 5, 0, -5, 0, -99, 0):
        indices, scores = make_queries(len(distributions), min_bits)
        scores[:20] = [distributions[index].get_tail().scores[-1] for index in indices[:20]]
        expected = [
            distributions[index].pvalue(score / SCORE_SCALE)
            for index, score in zip(indices, scores, strict=True)
        ]
        assert collection.find_pvalues(indices, scores).tolist() == expected


def test_concurrent_requests_pickling_and_clearing_preserve_pvalues():
    queries = [make_queries(21, min_bits) for min_bits in (12, -20, 5, 0, 8, -3, 1, 20)]
    collection, _ = make_collection(3)
    expected = [collection.find_pvalues(*query) for query in queries]
    copy = pickle.loads(pickle.dumps(collection))
    collection.clear()
    for shared in (collection, copy):
        with ThreadPoolExecutor(len(queries)) as pool:
            actual = list(pool.map(shared.find_pvalues, *zip(*queries, strict=True)))
        assert np.array_equal(actual, expected)


def test_small_buffers_grow_without_changing_pvalues(monkeypatch):
    query = make_queries(21, -30)
    expected = make_collection(3)[0].find_pvalues(*query)
    small_capacities = dict.fromkeys(tail_workspace._INITIAL_CAPACITIES, 16)
    monkeypatch.setattr(tail_workspace, "_INITIAL_CAPACITIES", small_capacities)
    assert np.array_equal(make_collection(3)[0].find_pvalues(*query), expected)


def test_consensus_scores_equal_those_of_single_motifs():
    collection, background = make_collection(3)
    expected = [
        score_fixed_point(motif, background, motif.consensus_codes).item()
        for motif in make_motifs()
    ]
    assert collection.consensus_scores.tolist() == expected


def test_tails_of_gc_bins_are_joined_in_single_precision():
    collection = TailCollection(make_motifs()[:3], make_binned_background(), "auto", None, 0, 1)
    directory = collection.extend(np.inf, 0.3)
    tail_count = len(directory.rows)
    prefixes = directory.find_prefixes(np.full(tail_count, 0.3), np.full(tail_count, -np.inf), 1)
    joined = directory.join_prefixes(prefixes.lengths, prefixes.last_pvalues, 1)
    assert joined.pvalues.dtype == np.float32
    assert joined.table_indices.max() == 2
    distributions = [member for group in collection.distributions for member in group]
    for index, distribution in enumerate(distributions):
        scores, pvalues = distribution.get_tail(pvalue=0.3)
        passing_count = (pvalues <= 0.3).sum()
        start, stop = joined.pvalue_starts[index : index + 2]
        assert joined.pvalues[start:stop].tolist() == [*pvalues[:passing_count], 1]
        score_table = joined.scores[joined.score_starts[joined.table_indices[index]] :]
        assert np.array_equal(score_table[:passing_count], scores[:passing_count])
