"""`auto` answers or refuses quickly for the widest models with distant dependencies."""

import pytest

from fastscan import FastscanWarning, LimitError, score_distribution
from tests.support.reference_gc_bins import make_binned_background
from tests.support.reference_models import make_random_model


def test_auto_bounds_its_work_for_a_random_tree_of_width_250():
    tree, _ = make_random_model("tree", 250, seed=0)
    background = make_binned_background(order=3)
    with pytest.raises(LimitError, match="limit for p-values by GC bin is 100"):
        score_distribution(tree, background, gc=0.5)
    with pytest.warns(FastscanWarning, match="after 80,000 draws"):
        assert score_distribution(tree, background).method == "importance"
