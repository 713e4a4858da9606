"""A corrupted FASTA file gives the reference parser's records or an `InputError`."""

import functools
import gzip
import random

import pytest

from fastscan.sequences import open_sequences
from tests.support.reference_sequences import (
    FUZZ_ROUND_COUNT,
    assemble_records,
    compress_bgzf,
    format_fasta,
    get_result_or_none,
    make_sequence,
    mutate_bytes,
    parse_fasta,
)

pytestmark = pytest.mark.filterwarnings("ignore::fastscan.errors.FastscanWarning")


def assemble_indexed_records(source, *chunk_options):
    return assemble_records(source.shard(0, 1), *chunk_options)


def test_mutated_fasta_matches_reference_parser(write_file, monkeypatch):
    rng = random.Random(0)
    invalid_count = 0
    for _ in range(FUZZ_ROUND_COUNT):
        records = [
            (f"r{index} x", make_sequence(rng.choice([0, 5, 70, 200]), index)) for index in range(4)
        ]
        line_length = rng.choice([5, 35, 64, 70])
        line_ending = rng.choice(["\n", "\r\n", "\r"])
        content = mutate_bytes(format_fasta(records, line_length, line_ending), rng)
        expected = parse_fasta(content)
        compress = rng.choice([bytes, bytes, compress_bgzf])
        monkeypatch.setattr("fastscan.io.input.BLOCK_SIZE", rng.choice([2, 65, 1000]))
        source = open_sequences(write_file(compress(content)))
        chunk_size = rng.randint(20, 300)
        overlap = rng.randrange(20)
        assert get_result_or_none(assemble_records, source, chunk_size, overlap) == expected, (
            content
        )
        shard = get_result_or_none(source.shard, 0, 1)
        if expected is None:
            assert shard is None, content
            invalid_count += 1
        else:
            assert assemble_records(shard, chunk_size, overlap) == expected, content
    assert 0.1 < invalid_count / FUZZ_ROUND_COUNT < 0.9


def test_mutated_compression_never_gives_wrong_records(write_file):
    rng = random.Random(0)
    # No bgzip block is short enough for a mutation to delete exactly one, which is undetectable.
    records = [("a", make_sequence(300)), ("b", make_sequence(180))]
    for _ in range(FUZZ_ROUND_COUNT):
        compress = rng.choice([functools.partial(gzip.compress, mtime=0), compress_bgzf])
        content = mutate_bytes(compress(format_fasta(records)), rng)
        path = write_file(content)
        for assemble in (assemble_records, assemble_indexed_records):
            result = get_result_or_none(assemble, open_sequences(path))
            assert result in (None, records, parse_fasta(content))
