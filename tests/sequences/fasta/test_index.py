"""Valid, stale and corrupted FASTA indexes, and random access through them."""

import errno
import os
import pickle
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyfaidx
import pytest

from fastscan import InputError
from fastscan.sequences import open_sequences
from fastscan.sequences.fasta import index
from fastscan.sequences.fasta.byte_source import ByteSource
from fastscan.sequences.fasta.range_readers import BgzfRangeReader
from fastscan.sequences.region_source import RegionSource
from fastscan.sequences.subsample import read_subsample
from tests.support.reference_sequences import (
    assemble_records,
    compress_bgzf,
    format_fasta,
    make_sequence,
    mutate_bytes,
    parse_fasta,
)

pytestmark = pytest.mark.usefixtures("index_small_files")

LENGTHS = [700, 60, 1234, 9, 120]
BASES = {f"chr{seed}": make_sequence(length, seed) for seed, length in enumerate(LENGTHS)}
RECORDS = list(BASES.items())
FASTA = format_fasta(RECORDS)
INNER_LINE_OFFSET = FASTA.index(b"\n", 300) + 1  # The start of a line in the middle of chr0.
COMPRESSORS = {"uncompressed": bytes, "bgzip": compress_bgzf}
OLD_MTIME = 10**9
TIMESTAMP_RESOLUTION_SECONDS = 0.02


def write_and_index(path, content):
    """Write a file with an mtime long before its index's, and index it."""
    path.write_bytes(content)
    os.utime(path, (OLD_MTIME, OLD_MTIME))
    open_sequences(path).open_reference()
    return path


def overwrite_keeping_mtime(path, content, *, touch_index=False):
    """Replace a file's content. With `touch_index`, not even the ctime reveals the change."""
    time.sleep(TIMESTAMP_RESOLUTION_SECONDS)
    path.write_bytes(content)
    os.utime(path, (OLD_MTIME, OLD_MTIME))
    if touch_index:
        time.sleep(TIMESTAMP_RESOLUTION_SECONDS)
        Path(f"{path}.fai").touch()


def replace_byte(content, offset, replacement):
    return content[:offset] + replacement + content[offset + 1 :]


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


def assert_has_records(path, records):
    """Assert that reading `path`, both completely and by regions, gives `records`."""
    assert assemble_records(open_sequences(path), 100) == records
    regions = [(name, len(bases) // 3, len(bases)) for name, bases in records]
    expected = [(name, bases[len(bases) // 3 :]) for name, bases in records]
    assert assemble_records(open_sequences(path, regions), 100) == expected


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
@pytest.mark.parametrize("compression", COMPRESSORS)
def test_indexes_are_compatible_with_pyfaidx(tmp_path, compression, line_ending):
    described_records = [(f"{name} text", bases) for name, bases in RECORDS]
    content = COMPRESSORS[compression](format_fasta(described_records, line_ending=line_ending))
    suffix = ".fa.gz" if compression == "bgzip" else ".fa"
    fastscan_path = write_and_index(tmp_path / f"fastscan{suffix}", content)
    with pyfaidx.Fasta(fastscan_path, build_index=False, rebuild=False) as fasta:
        for name, bases in RECORDS:
            assert fasta[name][3:].seq == bases[3:]
    pyfaidx_path = tmp_path / f"pyfaidx{suffix}"
    pyfaidx_path.write_bytes(content)
    with pyfaidx.Fasta(pyfaidx_path) as fasta:
        assert assemble_records(open_sequences(fasta)) == RECORDS
    for path in (fastscan_path, pyfaidx_path):
        assert open_sequences(path).base_count == sum(LENGTHS)
        assert_has_records(path, RECORDS)


def test_indexes_equal_the_published_ones(data_directory, tmp_path):
    published_path = data_directory / "genome" / "pfalciparum_chr1-5.fa.gz"
    open_sequences(shutil.copy(published_path, tmp_path / "copy")).open_reference()
    for suffix in (".fai", ".gzi"):
        expected = Path(f"{published_path}{suffix}").read_bytes()
        assert (tmp_path / f"copy{suffix}").read_bytes() == expected


EDITED_RECORDS = {
    "renamed": [("chrA", BASES["chr0"]), *RECORDS[1:]],
    "swapped": [RECORDS[2], RECORDS[1], RECORDS[0], *RECORDS[3:]],
    "bases changed": [(name, bases[::-1]) for name, bases in RECORDS],
    "a base moved": [("chr0", BASES["chr0"][1:]), *RECORDS[1:3], ("chr3", "A" * 10), RECORDS[4]],
    "appended": [*RECORDS, ("new", "ACGT")],
    "extended": [*RECORDS[:4], ("chr4", BASES["chr4"] + "A")],
    "shortened": RECORDS[:3],
}


@pytest.mark.parametrize("edit", EDITED_RECORDS)
@pytest.mark.parametrize("compression", COMPRESSORS)
def test_edit_is_detected_regardless_of_timestamps(tmp_path, compression, edit):
    compress = COMPRESSORS[compression]
    path = write_and_index(tmp_path / "genome", compress(FASTA))
    overwrite_keeping_mtime(path, compress(format_fasta(EDITED_RECORDS[edit])), touch_index=True)
    assert_has_records(path, EDITED_RECORDS[edit])


def test_moved_line_ending_is_detected_on_fetch(tmp_path):
    path = write_and_index(tmp_path / "genome", FASTA)
    offset = FASTA.index(b"\n", 400)
    edited = FASTA[:offset] + FASTA[offset + 1 : offset + 9] + b"\n" + FASTA[offset + 9 :]
    overwrite_keeping_mtime(path, edited, touch_index=True)
    assert index.load_index(ByteSource(path))
    assert_has_records(path, RECORDS)


@pytest.mark.parametrize("index_mtime", [None, 4 * 10**9])
@pytest.mark.parametrize("compression", COMPRESSORS)
def test_edit_with_same_size_and_mtime_is_detected(tmp_path, compression, index_mtime):
    compress = COMPRESSORS[compression]
    path = write_and_index(tmp_path / "genome", compress(FASTA))
    edited = replace_byte(FASTA, INNER_LINE_OFFSET, b";")  # Shifts chr0's later bases by a line.
    overwrite_keeping_mtime(path, compress(edited))
    if index_mtime:
        os.utime(f"{path}.fai", (index_mtime, index_mtime))
    records = parse_fasta(edited)
    expected = dict(records)["chr0"][500:600]
    assert expected != BASES["chr0"][500:600]
    assert assemble_records(open_sequences(path, [("chr0", 500, 600)])) == [("chr0", expected)]
    assert assemble_records(open_sequences(path)) == records


def test_index_stays_valid_after_chmod_of_both_files(tmp_path, monkeypatch):
    path = write_and_index(tmp_path / "genome", FASTA)
    time.sleep(TIMESTAMP_RESOLUTION_SECONDS)
    path.chmod(0o444)
    (tmp_path / "genome.fai").chmod(0o444)
    monkeypatch.delattr(index, "FastaReader")  # Makes a rebuild fail.
    assert_has_records(path, RECORDS)


def test_header_inside_an_indexed_record_raises(tmp_path):
    path = write_and_index(tmp_path / "genome", FASTA)
    edited = replace_byte(FASTA, INNER_LINE_OFFSET, b">")
    overwrite_keeping_mtime(path, edited, touch_index=True)
    with pytest.raises(InputError, match="no longer has the records"):
        assemble_records(open_sequences(path, [("chr0", 0, 700)]))
    assert_has_records(path, parse_fasta(edited))


@pytest.mark.parametrize(
    ("compression", "suffix"), [("uncompressed", ".fai"), ("bgzip", ".fai"), ("bgzip", ".gzi")]
)
def test_corrupted_index_does_not_change_records(tmp_path, compression, suffix):
    path = write_and_index(tmp_path / "genome", COMPRESSORS[compression](FASTA))
    index_path = tmp_path / f"genome{suffix}"
    valid_index = index_path.read_bytes()
    rng = random.Random(1)
    corrupted_indexes = [b"", valid_index[:16], valid_index * 2]
    corrupted_indexes += [mutate_bytes(valid_index, rng) for _ in range(60)]
    for _ in range(60):
        offset = rng.randrange(len(valid_index))
        flipped_byte = bytes([valid_index[offset] ^ rng.choice([1, 2, 4])])
        corrupted_indexes.append(replace_byte(valid_index, offset, flipped_byte))
    for content in corrupted_indexes:
        index_path.write_bytes(content)
        assert_has_records(path, RECORDS)


def test_bgzip_with_wrong_block_size_is_read_as_gzip(tmp_path):
    content = compress_bgzf(FASTA)
    path = write_and_index(tmp_path / "genome", content[:16] + bytes(2) + content[18:])
    assert_has_records(path, RECORDS)


def test_invalid_character_in_indexed_file_reports_its_line(tmp_path):
    path = write_and_index(tmp_path / "genome", FASTA)
    overwrite_keeping_mtime(path, replace_byte(FASTA, 200, b"E"), touch_index=True)
    with pytest.raises(InputError, match=r"line 5: 'E'"):
        assemble_records(open_sequences(path, [("chr0", 100, 300)]))


@pytest.mark.parametrize("has_stale_index", [False, True])
def test_read_only_directory_is_not_modified(tmp_path, write_file, has_stale_index):
    path = write_file(FASTA, "genome")
    if has_stale_index:
        pyfaidx.Faidx(path).close()
        os.utime(tmp_path / "genome.fai", (0, 0))
    expected_mtimes = {file: file.stat().st_mtime for file in tmp_path.iterdir()}
    tmp_path.chmod(0o555)
    try:
        assert_has_records(path, RECORDS)
    finally:
        tmp_path.chmod(0o755)
    assert {file: file.stat().st_mtime for file in tmp_path.iterdir()} == expected_mtimes


def test_full_disk_leaves_no_partial_index(tmp_path, write_file, monkeypatch):
    def write_partially(self, content):
        self.write_text("chr0\t")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write_file(FASTA, "genome")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    assert_has_records(path, RECORDS)
    assert list_file_names(tmp_path) == ["genome"]


def test_index_is_saved_only_for_large_files(tmp_path, monkeypatch):
    monkeypatch.undo()  # Restores the default size limits.
    write_and_index(tmp_path / "small", FASTA)
    write_and_index(tmp_path / "large", b">a\n" + b"ACGTACGTAC\n" * 10**6)
    assert list_file_names(tmp_path) == ["large", "large.fai", "small"]
    assert (tmp_path / "large.fai").read_text() == "a\t10000000\t3\t10\t11\n"


REINDEXING_SCRIPT = """
import os, sys
from fastscan.sequences import read_records
from fastscan.sequences.fasta import index

index.MIN_INDEXED_FILE_SIZE = 0
index.MAX_FAI_SIZE_FRACTION = 10
for _ in range(30):
    os.chmod(sys.argv[1], 0o644)  # The new ctime makes the index stale.
    ((_, sequence),) = read_records(sys.argv[1], [("chr2", 5, 999)])
    print(sequence.tobytes().decode())
"""


def test_processes_can_index_concurrently(tmp_path, write_file):
    command = [sys.executable, "-c", REINDEXING_SCRIPT, write_file(compress_bgzf(FASTA), "genome")]
    for process in [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]:
        stdout, _ = process.communicate()
        assert stdout.decode().split() == [BASES["chr2"][5:999]] * 30
    assert list_file_names(tmp_path) == ["genome", "genome.fai", "genome.gzi"]


def test_unsorted_regions_decompress_each_block_once(tmp_path, monkeypatch):
    bases = make_sequence(600_000)
    path = write_and_index(tmp_path / "genome", compress_bgzf(format_fasta([("c", bases)]), 60_000))
    rng = random.Random(0)
    starts = [rng.randrange(599_000) for _ in range(150)]
    source = open_sequences(path, [("c", start, start + 200) for start in starts])
    block_indices = []
    decompress_block = BgzfRangeReader._decompress_block

    def record_and_decompress(self, descriptor, block_index):
        block_indices.append(block_index)
        return decompress_block(self, descriptor, block_index)

    monkeypatch.setattr(BgzfRangeReader, "_decompress_block", record_and_decompress)
    expected = [("c", bases[start : start + 200]) for start in starts]
    assert b"A" in read_subsample(source.merge_regions(), max_block_count=1000, thread_count=1)
    assert assemble_records(source) == expected
    assert len(block_indices) == len(set(block_indices)) >= 10
    record_source = RegionSource.from_records(source.open_reference())  # Mostly not in the cache.
    assert assemble_records(record_source) == [("c", bases)]
    unpickled_source = pickle.loads(pickle.dumps(source))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(assemble_records, [unpickled_source] * 4)) == [expected] * 4


def test_unsorted_regions_can_span_bgzip_blocks(tmp_path):
    genome = {name: make_sequence(200_000, name) for name in "ab"}
    path = write_and_index(tmp_path / "genome", compress_bgzf(format_fasta(genome.items()), 777))
    rng = random.Random(0)
    for region_count in (30, 100, 400):
        starts = [rng.randrange(0, 195_000, 60) for _ in range(region_count)]
        regions = [
            (rng.choice("ab"), start, start + rng.choice([0, 1, 60, 700, 5000])) for start in starts
        ]
        expected = [(name, genome[name][start:end]) for name, start, end in regions]
        source = open_sequences(path, regions)
        for chunk_size in (500, 9000):
            assert assemble_records(source, chunk_size) == expected
        assert source.open_reference()._rebuilt is None  # No fetch fell back to a new index.
