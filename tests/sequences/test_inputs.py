"""`open_sequences` and `read_records`."""

import subprocess
import sys

import pytest

from fastscan import InputError
from fastscan.sequences import open_sequences, read_records
from tests.support.reference_sequences import format_fasta


def decode_records(source):
    return [(name, sequence.tobytes().decode()) for name, sequence in read_records(source)]


def test_path_that_is_not_a_file_raises(tmp_path):
    with pytest.raises(FileNotFoundError):
        open_sequences(tmp_path / "absent.fa")
    with pytest.raises(InputError, match="is a directory"):
        open_sequences(tmp_path)


@pytest.mark.parametrize("text", ["GATTACA", "acgtn" * 10_000, ">a\nACGT\n"], ids=range(3))
def test_dna_passed_as_a_path_raises(text):
    with pytest.raises(InputError, match="list or dict"):
        open_sequences(text)


def test_read_records_joins_split_records(write_file):
    records = [("a", ""), ("b", "ACGTn" * 500_000), ("c", "gT"), ("d", "")]
    assert decode_records(write_file(format_fasta(records))) == records


def test_read_records_yields_the_partial_record_of_a_shard():
    source = open_sequences({"a": "AAAAACCCC"})
    assert decode_records(source.shard(0, 2)) == [("a", "AAAAA")]
    assert decode_records(source.shard(1, 2)) == [("a", "CCCC")]


def test_import_loads_no_slow_dependency():
    code = "import fastscan.sequences, sys; print({'numba', 'pyfaidx', 'xopen'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
