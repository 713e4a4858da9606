"""The validation and the boundary cases of thresholds."""

import numpy as np
import pytest

from fastscan import Background, FastscanWarning, InputError, Motif, Scanner
from tests.support.scan_fixtures import UNIFORM, encode_one_hot, make_consensus_motif


@pytest.mark.parametrize(
    "threshold",
    [
        {"pvalue": 0},
        {"qvalue": 2},
        {"corrected": np.nan},
        {"score": np.nan},
        {"relative_score": 80},
    ],
)
def test_thresholds_out_of_range_are_rejected(threshold):
    with pytest.raises(InputError, match="threshold is"):
        Scanner(make_consensus_motif("GATTACAG"), UNIFORM, **threshold)


def test_hits_above_the_highest_sampled_score_cause_a_warning():
    motif = Motif.from_counts(97 * encode_one_hot("GATTACAG" * 2), "long")
    scanner = Scanner(motif, UNIFORM, 1e-3, method="naive", samples=50_000)
    assert len(scanner.scan(["GATTACAGGAT" + "GGGGT"])) == 1
    with pytest.warns(FastscanWarning, match=r"upper bounds.*\(long\)"):
        assert scanner.scan([motif.consensus]).pvalue[0] > 4.0**-16


def test_pvalue_equal_to_the_threshold_passes_and_does_not_exceed_it():
    motif = Motif.from_counts(97 * encode_one_hot("CCCC"))
    (pvalue,) = Scanner(motif, Background([4, 1, 1, 4]), 1e-4).scan(["CCCC"]).pvalue
    assert 1e-4 * (1 - 1e-12) < pvalue <= 1e-4
