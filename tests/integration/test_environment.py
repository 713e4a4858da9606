"""Files that change or are linked, non-blocking pipes, trailing data and CPU quotas."""

import bz2
import gzip
import lzma
import math
import os
import subprocess
import sys
import threading
import time
from compression import zstd

import numpy as np
import pytest

import fastscan
from fastscan import parallel
from fastscan.io.input import read_lines
from fastscan.io.output import open_output
from fastscan.sequences import open_sequences, read_records
from fastscan.sequences.fasta import index
from tests.support import generators
from tests.support.scan_fixtures import UNIFORM, make_consensus_motif


@pytest.fixture
def index_small_files(monkeypatch):
    monkeypatch.setattr(index, "MIN_INDEXED_FILE_SIZE", 0)
    monkeypatch.setattr(index, "MAX_FAI_SIZE_FRACTION", 1)


@pytest.mark.usefixtures("index_small_files")
@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("is_renamed", [False, True])
def test_genome_replaced_during_a_scan_gives_its_hits_or_an_error(tmp_path, is_indexed, is_renamed):
    path = tmp_path / "genome.fa"
    path.write_text(">c\n" + ("GATTACAG" + "C" * 92 + "\n") * 20_000)
    os.utime(path, (0, 0))
    if is_indexed:
        open_sequences(path).open_reference()
        os.utime(f"{path}.fai", (1, 1))
    motif = make_consensus_motif("GATTACAG")
    batches = fastscan.Scanner(motif, UNIFORM, threads=1, chunk_size=10_000).stream(path)
    hit_count = len(next(batches))
    new_path = tmp_path / "new.fa" if is_renamed else path
    new_path.write_text(">c\n" + ("C" * 100 + "\n") * 20_000)
    new_path.replace(path)
    if is_renamed and not is_indexed:  # The open descriptor still has the first genome.
        assert hit_count + sum(map(len, batches)) == 20_000
    else:
        with pytest.raises(fastscan.InputError, match="changed or replaced"):
            list(batches)


@pytest.mark.usefixtures("index_small_files")
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_linked_index_of_another_genome_is_not_used_or_changed(tmp_path, link):
    (tmp_path / "other.fa").write_text(">c\n" + "AAAA\n" * 50)
    (tmp_path / "genome.fa").write_text(">c\n" + "GATTACAG\n" * 50)
    open_sequences(tmp_path / "other.fa").open_reference()
    other_index = (tmp_path / "other.fa.fai").read_text()
    link(tmp_path / "other.fa.fai", tmp_path / "genome.fa.fai")
    ((_, sequence),) = read_records(tmp_path / "genome.fa", [("c", 16, 24)])
    assert sequence.tobytes() == b"GATTACAG"
    assert (tmp_path / "other.fa.fai").read_text() == other_index


@pytest.mark.parametrize("is_spooled", [False, True])
def test_nonblocking_stdin_is_read_to_its_end(monkeypatch, is_spooled):
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(read_descriptor, False)

    def write_slowly():
        for part in (b">a\nGATT", b"ACAG\n>b\n", b"CC\n"):
            time.sleep(0.05)
            os.write(write_descriptor, part)
        os.close(write_descriptor)

    with os.fdopen(read_descriptor) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        writer = threading.Thread(target=write_slowly)
        writer.start()
        source = open_sequences("-")
        records = list(read_records(source.make_rereadable() if is_spooled else source))
        writer.join()
    assert [(name, bases.tobytes()) for name, bases in records] == [
        ("a", b"GATTACAG"),
        ("b", b"CC"),
    ]


def test_nonblocking_stdout_receives_all_output(monkeypatch):
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(write_descriptor, False)
    received = []
    with os.fdopen(read_descriptor, "rb") as pipe:
        reader = threading.Timer(0.05, lambda: received.append(pipe.read()))
        reader.start()
        with os.fdopen(write_descriptor, "w") as stdout, monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stdout)
            with open_output("-") as stream:
                stream.write(bytes(1 << 20))
        reader.join()
    assert received == [bytes(1 << 20)]


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd], ids=lambda codec: codec.__name__)
@pytest.mark.parametrize("read", [read_records, read_lines])
def test_text_after_a_compressed_stream_is_an_error(tmp_path, codec, read):
    first = f">a\n{generators.make_dna(np.random.default_rng(0), 99)}\n".encode()
    path = tmp_path / "input"
    path.write_bytes(codec.compress(first) + codec.compress(b">b\nGATTACAG\n"))
    assert len(list(read(path))) == (2 if read is read_records else 4)
    path.write_bytes(codec.compress(first) + b">b\nGATTACAG\n")
    with pytest.raises(fastscan.InputError, match=r"cannot be decompressed|is truncated"):
        list(read(path))


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/a/b", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "300000 100000\n"}, 3),
        ("0::/a", {"a/cpu.max": "max 100000\n"}, math.inf),
        ("0::/a", {}, math.inf),
        *(
            (
                "2:cpuset:/x\n1:cpu,cpuacct:/docker/x",
                {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": "100\n"},
                expected,
            )
            for quota, expected in (("50\n", 0.5), ("-1\n", math.inf))
        ),
    ],
)
def test_cgroup_quota_is_read(tmp_path, membership, files, expected):
    contents = {f"sys/fs/cgroup/{name}": content for name, content in files.items()}
    for name, content in (contents | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert parallel.read_cpu_quota(tmp_path) == expected


@pytest.mark.parametrize(("quota", "expected"), [(0.5, 1), (2.5, 3), (99, 64), (math.inf, 64)])
def test_quota_limits_the_default_thread_count(monkeypatch, quota, expected):
    monkeypatch.delenv("PYTHON_CPU_COUNT", raising=False)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(parallel, "read_cpu_quota", lambda: quota)
    assert parallel.resolve_thread_count(None) == expected
    assert parallel.resolve_thread_count(70) == 70


def test_python_cpu_count_overrides_the_quota():
    code = "from fastscan import parallel as p; p.read_cpu_quota = lambda: 1;"
    code += "print(p.resolve_thread_count(None))"
    environment = os.environ | {"PYTHON_CPU_COUNT": "37"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"37\n"
