import numpy as np
import pytest

from fastscan import InputError, Motif
from fastscan.models.kmers import as_kmers, decode_kmers

MOTIF = Motif.from_counts([[1, 2, 3, 4]] * 3)


def test_kmers_are_accepted_as_strings_or_base_codes():
    assert as_kmers(["acgu", "TTTT"]).tolist() == [[0, 1, 2, 3], [3] * 4]
    assert decode_kmers(as_kmers(np.array([[3, 2]]))) == ["TG"]
    assert MOTIF.log2_prob([]).shape == (0,)


@pytest.mark.parametrize(
    ("kmers", "message"),
    [
        (["ACN"], "character other than"),
        (["ACé"], "character other than"),
        (["ACG", "AC"], "2 to 3 bases"),
        (["AC"], "2 bases, expected 3"),
        ([""], "0 bases, expected 3"),
        ([[0, 1, 2], [0, 1]], "one length"),
        (np.array([[0, 1, 4]]), "outside 0 to 3"),
        (np.array([[0, 1, 256]]), "outside 0 to 3"),
        (np.zeros((1, 3)), "float64"),
    ],
)
def test_invalid_kmers_raise(kmers, message):
    with pytest.raises(InputError, match=message):
        MOTIF.log2_prob(kmers)
