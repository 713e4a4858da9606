import pytest

import fastscan


def test_pseudocount_is_divided_among_the_bases_of_weighted_counts():
    model = fastscan.learn(["AC", "AG", "TG"], "pssm", weights=[1, 2, 0.5], pseudocount=2)
    assert 2 ** model.log2_prob(["AG"]) == pytest.approx(3.5 / 5.5 * 3 / 5.5)
