"""A scanner keeps a genome's index between calls, and never uses that of an earlier file."""

import gc
import gzip
import multiprocessing
import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyfaidx
import pytest

from fastscan import InputError, Scanner
from fastscan.sequences import open_sequences
from fastscan.sequences.genome_cache import GenomeCache
from tests.support.scan_fixtures import UNIFORM, make_consensus_motif

SITE = "GATTACAG"
REGIONS = [("a", 0, 20)]
# The two files have the same size, but their records start at other offsets.
FIRST_CONTENT = f">a\nCC{SITE}{'C' * 10}\n>b\n{'C' * 20}\n".encode()
SECOND_CONTENT = f">b\n{'C' * 20}\n>a\nCCCCC{SITE}{'C' * 7}\n".encode()


@pytest.fixture
def scanner():
    return Scanner(make_consensus_motif(SITE), UNIFORM)


def write_old_file(path, content):
    """Write `path`, and wait until its timestamps are old enough for the cache."""
    path.write_bytes(content)
    cache = GenomeCache()
    deadline = time.monotonic() + 10
    while cache.open_genome(path) is not cache.open_genome(path):
        assert time.monotonic() < deadline, "the genome is never cached"
        time.sleep(0.01)
    return path


def scan_starts(scanner, genome):
    return scanner.scan(genome, REGIONS).start.tolist()


def count_descriptors():
    return len(list(Path("/dev/fd").iterdir()))


@pytest.mark.parametrize("encode", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("is_replaced", [False, True], ids=["overwritten", "replaced"])
def test_change_that_keeps_the_mtime_is_detected(scanner, tmp_path, encode, is_replaced):
    path = write_old_file(tmp_path / "genome.fa", encode(FIRST_CONTENT))
    status = path.stat()
    assert scan_starts(scanner, path) == [2]
    new_path = tmp_path / "new.fa" if is_replaced else path
    new_path.write_bytes(encode(SECOND_CONTENT))
    os.utime(new_path, ns=(status.st_atime_ns, status.st_mtime_ns))
    new_path.replace(path)
    time.sleep(0.03)
    assert scan_starts(scanner, path) == [5]
    path.unlink()
    with pytest.raises(FileNotFoundError):
        scan_starts(scanner, path)


def test_opened_source_rejects_a_replaced_file(scanner, tmp_path):
    path = write_old_file(tmp_path / "genome.fa", FIRST_CONTENT)
    source = open_sequences(path)
    assert scan_starts(scanner, source) == [2]
    path.rename(tmp_path / "old.fa")
    path.write_bytes(SECOND_CONTENT)
    with pytest.raises(InputError, match="changed or replaced"):
        scan_starts(scanner, source)


def test_file_within_one_timestamp_step_of_its_change_is_not_cached(tmp_path, monkeypatch):
    path = write_old_file(tmp_path / "genome.fa", FIRST_CONTENT)
    monkeypatch.setattr(time, "time_ns", lambda: path.stat().st_ctime_ns + 1_000_000)
    cache = GenomeCache()
    assert cache.open_genome(path) is not cache.open_genome(path)


def test_relative_path_survives_a_renamed_directory(scanner, tmp_path, monkeypatch):
    directory = tmp_path / "first"
    directory.mkdir()
    write_old_file(directory / "genome.fa", FIRST_CONTENT)
    monkeypatch.chdir(directory)
    assert scan_starts(scanner, "genome.fa") == [2]
    directory.rename(tmp_path / "second")
    assert scan_starts(scanner, "genome.fa") == [2]


def test_pyfaidx_objects_of_one_file_keep_their_own_names(scanner, tmp_path):
    path = write_old_file(tmp_path / "genome.fa", FIRST_CONTENT)
    with (
        pyfaidx.Fasta(path) as plain,
        pyfaidx.Fasta(path, key_function={"a": "b", "b": "a"}.get) as swapped,
    ):
        assert [scan_starts(scanner, fasta) for fasta in (plain, swapped, plain)] == [[2], [], [2]]


@pytest.mark.parametrize("encode", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_one_descriptor_is_open_until_the_scanner_is_deleted(tmp_path, encode):
    path = write_old_file(tmp_path / "genome.fa", encode(FIRST_CONTENT))
    scanner = Scanner(make_consensus_motif(SITE), UNIFORM)
    gc.collect()
    initial_count = count_descriptors()
    for _ in range(3):
        assert scan_starts(scanner, path) == [2]
    assert count_descriptors() == initial_count + 1
    del scanner
    assert count_descriptors() == initial_count


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_forks_and_copies_share_a_scanner(scanner, tmp_path):
    paths = [
        write_old_file(tmp_path / "first.fa.gz", gzip.compress(FIRST_CONTENT)),
        write_old_file(tmp_path / "second.fa", SECOND_CONTENT),
    ]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda path: scan_starts(scanner, path), paths * 20))
    assert results == [[2], [5]] * 20

    def check_first_genome():
        assert scan_starts(scanner, paths[0]) == [2]

    check_first_genome()
    process = multiprocessing.get_context("fork").Process(target=check_first_genome)
    process.start()
    process.join()
    assert process.exitcode == 0
    check_first_genome()
    assert scan_starts(pickle.loads(pickle.dumps(scanner)), paths[0]) == [2]


def test_path_follows_the_working_directory_and_its_link(scanner, tmp_path, monkeypatch):
    for name, content in [("first", FIRST_CONTENT), ("second", SECOND_CONTENT)]:
        (tmp_path / name).mkdir()
        write_old_file(tmp_path / name / "genome.fa", content)
    cases = [("first", [2]), ("second", [5]), ("first", [2])]
    for name, expected in cases:
        monkeypatch.chdir(tmp_path / name)
        assert scan_starts(scanner, "genome.fa") == expected
    link = tmp_path / "link.fa"
    for name, expected in cases:
        link.unlink(missing_ok=True)
        link.symlink_to(tmp_path / name / "genome.fa")
        assert scan_starts(scanner, link) == expected
