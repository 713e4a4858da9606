"""Sequences as other libraries hold them: pairs, ASCII arrays, tensors and pyfaidx objects."""

import pickle

import numpy as np
import pyfaidx
import pytest

from fastscan import InputError
from fastscan.sequences import open_sequences, read_records

STRINGS = ["GATTaca", "CCNGGTT"]
ASCII = np.array([list(string.encode()) for string in STRINGS], np.uint8)
ONE_HOT = np.eye(5, 4, dtype=np.float32)[[[2, 0, 3, 3, 0, 1, 0], [1, 1, 4, 2, 2, 3, 3]]]


class ArrayTensor:
    """Stands in for a PyTorch tensor, which refuses export on a GPU or with a gradient."""

    def __init__(self, array, requires_grad=False, device="cpu"):
        self._array = array
        self.requires_grad = requires_grad
        self._device = device

    def detach(self):
        return ArrayTensor(self._array, device=self._device)

    def __array__(self, dtype=None, copy=None):
        if self._device != "cpu":
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        if self.requires_grad:
            raise RuntimeError("can't call numpy() on a tensor that requires grad")
        return self._array


class DlpackTensor:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class InterfaceTensor:
    def __init__(self, array):
        self._array = array
        self.__array_interface__ = array.__array_interface__


def read_strings(sequences, regions=None):
    return [(name, bases.tobytes().decode()) for name, bases in read_records(sequences, regions)]


@pytest.mark.parametrize(
    "pairs",
    [
        zip("ab", STRINGS, strict=True),
        [["a", STRINGS[0]], ["b", STRINGS[1].encode()]],
        ((b"a", ASCII[0]), (b"b", ASCII[1].view("S1"))),
    ],
)
def test_pairs_are_names_and_sequences(pairs):
    assert read_strings(pairs) == list(zip("ab", STRINGS, strict=True))


def test_tuple_of_two_strings_is_two_sequences():
    assert read_strings(tuple(STRINGS)) == list(zip("01", STRINGS, strict=True))


@pytest.mark.parametrize(
    "array", [ASCII, ASCII.astype(np.int64), ASCII.view("S1"), ASCII.view("S1").astype("U1")]
)
def test_ascii_arrays_keep_their_characters(array):
    expected = list(zip("01", STRINGS, strict=True))
    assert read_strings(array) == read_strings(list(array)) == expected
    assert read_strings(np.asfortranarray(array)) == expected
    assert read_strings(array[0]) == expected[:1]


@pytest.mark.parametrize(
    "make_tensor",
    [ArrayTensor, lambda array: ArrayTensor(array, True), DlpackTensor, InterfaceTensor],
)
def test_tensors_are_read_as_arrays(make_tensor):
    expected = [("0", "GATTACA"), ("1", "CCNGGTT")]
    assert read_strings(make_tensor(ONE_HOT.swapaxes(1, 2))) == expected
    assert read_strings([make_tensor(row) for row in ONE_HOT]) == expected


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        (ArrayTensor(ONE_HOT, device="cuda"), "expected an array in CPU memory"),
        (np.array([[65, 67, 0]], np.uint8), "not all ASCII"),
        (np.array([[b"A", b""]]), "empty character"),
        (np.frombuffer(b"AC!T", np.uint8), "position 2"),
        ([("a", "ACGT"), "ACGT"], "of type tuple"),
    ],
)
def test_ambiguous_input_is_refused(sequences, message):
    with pytest.raises(InputError, match=message):
        read_strings(sequences)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"filt_function": lambda name: name != "x|a"},
        {"key_function": lambda name: name[2:]},
        {"key_function": {"x|a": "x|b", "x|b": "x|a", "x|c": "x|c"}.get},
        {"split_char": "|", "duplicate_action": "drop"},
        {"read_long_names": True},
    ],
)
def test_pyfaidx_fasta_gives_its_records_under_its_names(tmp_path, options):
    path = tmp_path / "genome.fa"
    path.write_text(">x|a first\nGATT\nACA\n>x|b\nCCGG\n>x|c\nTTTT\nA\n")
    with pyfaidx.Fasta(path, **options) as fasta:
        expected = [(name, str(fasta[name])) for name in fasta.keys()]  # noqa: SIM118
        assert read_strings(fasta) == expected
        assert read_strings(pickle.loads(pickle.dumps(open_sequences(fasta)))) == expected
        name, sequence = expected[0]
        assert read_strings(fasta, [(name, 1, 3, "r")]) == [("r", sequence[1:3])]
