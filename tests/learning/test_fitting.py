import numpy as np
import pytest

import fastscan
from fastscan import InputError
from fastscan.learning.fitting import FAMILIES
from fastscan.models.kmers import enumerate_kmers
from tests.support.learning_samples import TREE, make_tree

FIXED_SIZES = {
    "markov": {"order": 2},
    "pssm-mixture": {"components": 2},
    "tree-mixture": {"components": 2},
}


@pytest.mark.parametrize("kind", FAMILIES)
@pytest.mark.parametrize("site_count", [1, 3, 200])
def test_kmer_probabilities_are_positive_and_sum_to_one(kind, site_count):
    model = fastscan.learn(make_tree({4: 0, 2: 1}, width=5).sample(site_count), kind)
    probabilities = 2 ** model.log2_prob(enumerate_kmers(5))
    assert model.kind == kind
    assert probabilities.min() > 0
    assert probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize("kind", FAMILIES)
def test_integer_weights_are_equivalent_to_copies(kind):
    kmers = TREE.sample(150)
    weights = np.arange(150) % 4
    options = FIXED_SIZES.get(kind, {})
    weighted_model = fastscan.learn(kmers, kind, weights=weights, **options)
    expected_model = fastscan.learn(np.repeat(kmers, weights, axis=0), kind, **options)
    assert weighted_model.log2_prob(kmers) == pytest.approx(expected_model.log2_prob(kmers))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "hmm"}, "expected auto, pssm"),
        ({"kind": "tree", "order": 2}, "for markov models"),
        ({"order": 6}, "0 to 5"),
        ({"components": 17}, "1 to 16"),
        ({"groups": [[0, 1], [1, 2]]}, "at most once"),
        ({"groups": [[0, 12]]}, "0 to 11"),
        ({"groups": [range(7)]}, "the limit is 6"),
        ({"pseudocount": 0}, "pseudocount"),
        ({"folds": 1}, "folds"),
    ],
)
def test_invalid_options_raise(options, message):
    with pytest.raises(InputError, match=message):
        fastscan.learn(TREE.sample(20), **options)
