"""An input that exceeds a limit raises an error that states the limit."""

import numpy as np
import pytest

import fastscan
from fastscan import Background, InputError, Motif, Scanner


@pytest.mark.filterwarnings("ignore:.*repeat an ID")
@pytest.mark.parametrize(
    "exceed_limit",
    [
        lambda _: Motif.from_counts(np.ones((100_000, 4)), "wide"),
        lambda _: Background.fit(["ACGT"], order=12),
        lambda _: fastscan.learn(["ACGT" * 8] * 9, kind="markov", order=14),
        lambda _: Motif.from_groups([range(10)], [np.full([4] * 10, 4.0**-10)]),
        lambda motif: Scanner([motif], Background.uniform(), method="naive", samples=10**14),
        lambda motif: Scanner([motif] * 200_001, Background.uniform()),
    ],
    ids=["width", "background order", "model order", "factor size", "samples", "motifs"],
)
def test_error_states_the_limit(exceed_limit):
    with pytest.raises(InputError, match=r"limit\D+\d|expected \d to \d"):
        exceed_limit(Motif.from_counts(np.eye(4), "M"))
