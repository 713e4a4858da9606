import numpy as np
import pytest

from fastscan import Motif
from fastscan.plots.logo_data import summarize_component
from tests.support.learning_samples import TREE, TREE_EDGES


def test_glyph_heights_are_information_in_bits():
    motif = Motif.from_counts([[9, 0, 0, 0], [5, 0, 5, 0], [1, 1, 1, 1]], pseudocount=1e-9)
    heights, pair_strengths = summarize_component(motif, 0)
    assert heights == pytest.approx(np.array([[2, 0, 0, 0], [0.5, 0, 0.5, 0], [0] * 4]), abs=1e-6)
    assert pair_strengths == {}


def test_pair_strengths_are_the_mutual_information_of_edges():
    heights, pair_strengths = summarize_component(TREE, 0)
    expected_bits = 2 + 0.7 * np.log2(0.7) + 0.3 * np.log2(0.1)
    assert pair_strengths == pytest.approx(dict.fromkeys(TREE_EDGES, expected_bits), abs=0.02)
    assert heights[3, 0] > 1.9
    assert heights[9].sum() < 0.01


def test_weight_matrix_gives_mean_effects_and_interactions():
    additive_weights = np.add.outer([3.0, 1, 0, 0], [0, 0, 4, 0])
    motif = Motif.from_weights([additive_weights.ravel(), np.eye(4).ravel()])
    heights, pair_strengths = summarize_component(motif, 0)
    assert heights == pytest.approx(np.array([[2, 0, -1, -1], [-1, -1, 3, -1], [0] * 4]))
    assert pair_strengths == pytest.approx({(0, 1): 0, (1, 2): np.eye(4).std()})
