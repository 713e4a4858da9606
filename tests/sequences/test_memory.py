"""DNA in Python containers and arrays."""

import gc
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord

from fastscan import FastscanWarning, InputError
from fastscan.sequences import open_sequences
from tests.support.reference_sequences import assemble_records, make_sequence

STRINGS = ["ACGTNA", "TTGACC"]
NUMBERED_RECORDS = [("0", "ACGTNA"), ("1", "TTGACC")]
NAMED_RECORDS = [("a", "ACGTNA"), ("b", "TTGACC")]
CODES = np.array([[0, 1, 2, 3, 4, 0], [3, 3, 2, 0, 1, 1]])
ONE_HOT = np.eye(5, 4)[CODES]


def get_records(container):
    return assemble_records(open_sequences(container))


def parse_with_biopython():
    return SeqIO.parse(io.StringIO(">a x\nACGTNA\n>b\nTTGACC\n"), "fasta")


@pytest.mark.parametrize(
    "container",
    [
        STRINGS,
        tuple(STRINGS),
        iter(STRINGS),
        [b"ACGTNA", bytearray(b"TTGACC")],
        dict(enumerate(STRINGS)),
        np.array(STRINGS),
        np.array(STRINGS, "S"),
        np.array(STRINGS, object),
        CODES,
        np.asfortranarray(CODES, np.uint8),
        list(CODES),
        ONE_HOT,
        ONE_HOT.astype(bool),
        ONE_HOT.astype(np.int8).swapaxes(1, 2),
        np.where(CODES[..., None] == 4, 0.25, ONE_HOT).astype(np.float16),
        list(ONE_HOT),
        list(ONE_HOT.astype(np.uint8).swapaxes(1, 2)),
        [Seq("ACGTNA"), MutableSeq("TTGACC")],
    ],
)
def test_containers_give_the_same_records(container):
    assert get_records(container) == NUMBERED_RECORDS


@pytest.mark.parametrize(
    "container",
    [["ACGTNA"], ONE_HOT[0], ONE_HOT[0].T, CODES[0], Seq("ACGTNA"), [SeqRecord(Seq("ACGTNA"))]],
)
def test_single_sequence_gives_one_record(container):
    assert get_records(container) == NUMBERED_RECORDS[:1]


def test_name_and_case_of_a_single_sequence_are_preserved():
    assert get_records({"größe\t1": "acgu"}) == [("größe\t1", "acgu")]


def test_empty_sequences_and_containers_are_valid():
    assert get_records([""]) == [("0", "")]
    assert get_records([]) == get_records({}) == get_records(np.empty((0, 5), int)) == []


def test_last_axis_of_a_square_one_hot_array_is_the_base():
    assert get_records(np.eye(4)[[[1, 1, 2, 0]]]) == [("0", "CCGA")]


def test_default_names_continue_across_chunks():
    records = assemble_records(open_sequences(["AC"] * 1200), chunk_size=50)
    assert [name for name, _ in records] == [str(index) for index in range(1200)]


def test_series_is_named_by_its_index():
    assert get_records(pd.Series(STRINGS, index=["a", "b"])) == NAMED_RECORDS


def test_biopython_records_are_named_by_their_ids():
    assert get_records(parse_with_biopython()) == NAMED_RECORDS
    assert get_records(list(parse_with_biopython())) == NAMED_RECORDS
    assert get_records(SeqIO.to_dict(parse_with_biopython())) == NAMED_RECORDS
    assert get_records(next(parse_with_biopython())) == NAMED_RECORDS[:1]
    with pytest.warns(FastscanWarning, match="duplicate record names"):
        assert get_records([*parse_with_biopython(), *parse_with_biopython()]) == NAMED_RECORDS * 2


def test_chunks_are_views_that_keep_a_long_string_alive():
    source = open_sequences([make_sequence(100_000)])
    first, second = (pending_chunk().sequence for pending_chunk in source.iter_chunks(50_000, 10))
    assert np.shares_memory(first, second)
    assert not first.flags.writeable
    del source, first
    gc.collect()
    # A different string is allocated first, so that it would reuse the memory if that were freed.
    _, expected = [make_sequence(100_000, seed) for seed in (1, 0)]
    assert second.tobytes().decode() == expected[50_000:]


def test_open_source_is_reused_and_picklable():
    source = open_sequences(STRINGS)
    assert open_sequences(source) is source.make_rereadable() is source.merge_regions() is source
    assert source.base_count == 12
    assert get_records(pickle.loads(pickle.dumps(source))) == NUMBERED_RECORDS


@pytest.mark.parametrize(
    ("container", "message"),
    [
        (["MKVLA"], "sequence 0, position 3: 'L' .* protein"),
        ({"a": "ACGT", "b": "AC\nGT"}, "sequence b, position 2: .* whitespace"),
        (["A" * 5000 + "é"], "position 5000"),
        (["ACGT", None], "sequence 1 is of type NoneType"),
        (["ACGT", float("nan")], "sequence 1 is of type float"),
        (["reads.fa"], "position 1: 'e'"),
        ([Seq(None, length=5)], "sequence 0"),
        (b"ACGT", "list, dict or array"),
        (7, "type int"),
        (io.StringIO(">a\nACGT\n"), "open file"),
        (np.array([[0, 5]]), "outside 0 to 4"),
        (np.array([[0, -1]]), "outside 0 to 4"),
        (ONE_HOT[0].astype(int), "looks one-hot"),
        (ONE_HOT * 0.5, "sequence 0, position 0: .* not one-hot"),
        (np.ones((1, 9, 4)), "not one-hot"),
        (np.full((1, 9, 4), np.nan), "not one-hot"),
        (np.zeros((2, 9, 5)), r"shape \(2, 9, 5\)"),
    ],
)
def test_invalid_dna_raises(container, message):
    with pytest.raises(InputError, match=message):
        get_records(container)
