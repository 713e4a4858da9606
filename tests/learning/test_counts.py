import numpy as np
import pytest

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.counts import count_base_pairs
from tests.support import reference_learning


@pytest.mark.parametrize("width", [1, 2, 5, 8])
def test_pair_counts_equal_the_reference(width, monkeypatch):
    monkeypatch.setattr("fastscan.learning.counts._MAX_OPERATIONS_PER_CALL", 70)
    generator = np.random.default_rng(width)
    kmers = generator.integers(0, 4, (50, width), np.uint8)
    weights = generator.random(50)
    expected = reference_learning.count_base_pairs(kmers, weights)
    assert count_base_pairs(WeightedSites(kmers, weights)) == pytest.approx(expected)
