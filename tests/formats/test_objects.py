"""Motifs as other libraries hold them."""

import numpy as np
import pytest
from Bio import motifs as biopython_motifs

from fastscan import InputError, Motif, read_motifs
from tests.support.motif_samples import COUNTS


class ArrayTensor:
    """Like a PyTorch tensor that tracks gradients, it exports its values only when detached."""

    def __init__(self, values, *, is_detached=False):
        self._values = values
        self._is_detached = is_detached

    def detach(self):
        return ArrayTensor(self._values, is_detached=True)

    def __array__(self, dtype=None):
        if not self._is_detached:
            raise RuntimeError("the tensor requires gradients")
        return self._values.astype(np.float32)


class DLPackTensor:
    def __init__(self, values):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = values.__dlpack_device__


@pytest.mark.parametrize(
    "matrix",
    [
        COUNTS,
        COUNTS.T,
        COUNTS.T.tolist(),
        list(COUNTS),
        dict(zip("TGCA", COUNTS.T[::-1], strict=True)),
        ArrayTensor(COUNTS.T),
        DLPackTensor(COUNTS),
    ],
)
def test_matrix_is_read_alone_in_a_list_and_in_a_dict(matrix):
    for argument, expected_ids in [
        (matrix, ["motif"]),
        ([matrix, matrix], ["motif_1", "motif_2"]),
        ({"x": matrix, "y": Motif.from_counts(COUNTS), "z": matrix}, ["x", "y", "z"]),
    ]:
        motifs = read_motifs(argument)
        assert [motif.id for motif in motifs] == expected_ids
        assert all(motif.counts.tolist() == COUNTS.tolist() for motif in motifs)


def test_stacked_tensor_has_one_motif_per_matrix():
    motifs = read_motifs(ArrayTensor(np.stack([COUNTS.T - 50] * 3)))
    assert [(motif.kind, motif.width) for motif in motifs] == [("pwm", 5)] * 3


def test_shape_4x16_is_never_transposed_silently():
    weights = np.random.default_rng(0).normal(size=(4, 16))
    with pytest.raises(InputError, match='layout="columns"'):
        Motif.from_weights(weights)
    with pytest.raises(InputError, match="layout='columns'"):
        read_motifs({"M": weights})
    assert Motif.from_weights(weights, layout="columns").width == 16
    assert Motif.from_weights(weights, layout="rows").width == 5
    assert read_motifs({"M": weights, "N": weights[:, :7]})[0].width == 16


def test_biopython_pssm_keeps_its_scores():
    pssm = biopython_motifs.create(["ACGTA", "ACGTT", "CCGTA"]).pssm
    (motif,) = read_motifs(pssm)
    assert motif.model_score("ACGTT")[0] == pytest.approx(pssm.calculate("ACGTT"))
    assert motif.score_range == pytest.approx((pssm.calculate("CCGTT"), pssm.max))


def test_position_without_a_finite_weight_raises():
    with pytest.raises(InputError, match="position 2 has only weights of -inf"):
        Motif.from_weights([[0, 1, 2, 3], [-np.inf] * 4])
