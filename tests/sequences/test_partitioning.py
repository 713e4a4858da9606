"""Shards of every kind of source."""

import gzip
import pickle
import random

import pytest

from fastscan import InputError
from fastscan.sequences import open_sequences
from tests.support.reference_sequences import (
    assemble_sequences,
    compress_bgzf,
    format_fasta,
    make_sequence,
)

LENGTHS = [700, 60, 1234, 9, 120]
RECORDS = [
    ("empty1", ""),
    *((f"chr{seed}", make_sequence(length, seed)) for seed, length in enumerate(LENGTHS)),
    ("empty2", ""),
    ("empty3", ""),
]
FASTA = format_fasta(RECORDS)
FILES = {
    "uncompressed": FASTA,
    "bgzip": compress_bgzf(FASTA),
    "gzip": gzip.compress(FASTA),
    "ragged": FASTA.replace(b"AC", b"A\nC"),
}
REGIONS = [
    ("chr2", 100, 1200, "a"),
    ("chr0", 5, 5, "b"),
    ("chr0", 0, 700, "c"),
    ("chr2", 0, 150, "d"),
]


@pytest.mark.usefixtures("index_small_files")
@pytest.mark.parametrize("regions", [None, REGIONS])
@pytest.mark.parametrize("storage", [*FILES, "memory"])
def test_shards_partition_the_input(write_file, storage, regions):
    sequences = dict(RECORDS) if storage == "memory" else write_file(FILES[storage])
    open_sequences(sequences).open_reference()  # Saves an index, if the input can have one.
    source = open_sequences(sequences, regions)
    expected = assemble_sequences([source], 200, 9)
    for count in (1, 2, 3, 7, 40):
        shards = [pickle.loads(pickle.dumps(source.shard(index, count))) for index in range(count)]
        assert assemble_sequences(shards, 200, 9) == expected
        assert sum(shard.base_count for shard in shards) == source.base_count
        assert all(abs(shard.base_count - source.base_count / count) <= 9 for shard in shards)
        shards = [source.shard(index, count, whole=True) for index in range(count)]
        assert assemble_sequences(shards, 200, 9) == expected
        for shard in shards:
            for pending_chunk in shard.iter_chunks(10**4, 9):
                assert not pending_chunk().is_continued


def test_nested_shards_partition_short_sequences():
    rng = random.Random(0)
    for _ in range(300):
        strings = [make_sequence(rng.choice([0, 0, 1, 2, 3, 11])) for _ in range(rng.randrange(6))]
        source = open_sequences(strings)
        count = rng.randint(1, 20)
        whole = rng.random() < 0.3
        shards = [source.shard(index, count, whole=whole) for index in range(count)]
        nested_shards = [shard.shard(index, 3) for shard in shards for index in range(3)]
        for partition in (shards, nested_shards):
            assert [sequence.bases for sequence in assemble_sequences(partition, 4, 2)] == strings


def test_shard_index_out_of_range_raises():
    with pytest.raises(InputError, match="no shard 2 of 2"):
        open_sequences(["ACGT"]).shard(2, 2)
