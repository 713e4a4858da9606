"""Text input: decompression, decoding, and the errors for truncated and binary files."""

import bz2
import gzip
import io
import lzma
import sys
from compression import zstd

import pytest

from fastscan import InputError, LimitError
from fastscan.io.input import NotTextError, read_lines, read_text_blocks
from tests.support.reference_sequences import compress_bgzf, make_named_pipe

LINES = [f"line {number} é" for number in range(50)]
CONTENT = "\r\n".join(LINES).encode("utf-8-sig")
COMPRESSORS = {
    "uncompressed": bytes,
    "gzip": gzip.compress,
    "bgzip": compress_bgzf,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd.compress,
}


@pytest.mark.parametrize("file_name", ["in.txt", "in.gz", "in.xz"])
@pytest.mark.parametrize("compression", COMPRESSORS)
def test_content_determines_decompression(tmp_path, compression, file_name):
    (tmp_path / file_name).write_bytes(COMPRESSORS[compression](CONTENT))
    assert list(read_lines(tmp_path / file_name)) == LINES


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_pipes_and_stdin_are_decompressed(tmp_path, monkeypatch, compression):
    content = COMPRESSORS[compression](CONTENT)
    assert list(read_lines(make_named_pipe(tmp_path, content))) == LINES
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert list(read_lines("-")) == LINES
    assert not sys.stdin.closed


@pytest.mark.parametrize("compression", ["gzip", "bgzip", "bzip2", "xz", "zstd"])
def test_truncated_file_raises(tmp_path, compression):
    # For bgzip, this removes exactly the end marker.
    (tmp_path / "in").write_bytes(COMPRESSORS[compression](CONTENT)[:-28])
    with pytest.raises(InputError, match="in is truncated"):
        list(read_lines(tmp_path / "in"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\x7fELF\2\1\1\0\0", "binary"),
        (b"PK\3\4\0\xff", "binary.* spreadsheet"),
        (compress_bgzf(b"BAM\1\0\0"), "binary.* BAM"),
        ("text".encode("utf-16"), "UTF-16, expected UTF-8"),
    ],
)
def test_binary_file_raises(tmp_path, content, message):
    (tmp_path / "in").write_bytes(content)
    with pytest.raises(NotTextError, match=f"in is .*{message}"):
        list(read_lines(tmp_path / "in"))


def test_invalid_utf8_is_replaced_or_escaped(tmp_path):
    (tmp_path / "in").write_bytes(b"caf\xe9\n")
    assert list(read_lines(tmp_path / "in")) == ["caf\ufffd"]
    assert list(read_lines(tmp_path / "in", "surrogateescape")) == ["caf\udce9"]


def test_text_over_max_length_raises(tmp_path):
    (tmp_path / "in").write_text("x" * 11)
    assert list(read_text_blocks(tmp_path / "in", max_length=11)) == ["x" * 11]
    with pytest.raises(LimitError, match="over the limit of 10 bytes"):
        list(read_text_blocks(tmp_path / "in", max_length=10))
