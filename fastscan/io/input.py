"""Read files, pipes and stdin as bytes or text. The content determines the decompression."""

import io
import math
import os
import select
import stat
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, Literal, cast
lazy from bz2 import BZ2File
lazy from lzma import LZMAFile

lazy from xopen import xopen

from fastscan.errors import InputError, LimitError
from fastscan.io import PathLike, bgzf

# Text is measured in characters. Text over a limit in characters is over it in bytes too.
MAX_LINE_LENGTH = 1 << 28
BLOCK_SIZE = 1 << 18

_BINARY_FORMATS_BY_MAGIC = {
    "\x43\x27\x41\x1a": "a 2bit file; convert it with twoBitToFa",
    "BCF": "a BCF file; convert it with bcftools view",
    "BAM\1": "a BAM file",
    "PK\3\4": "a zip archive or a spreadsheet",
}

# `read_into(buffer, offset)` fills `buffer` with the bytes from `offset` and returns their number.
# Offsets are consecutive, so a sequential stream may ignore them.
type ReadInto = Callable[[memoryview, int], int]
type DecodeErrorHandler = Literal["replace", "surrogateescape"]


class NotTextError(InputError):
    """A file that should contain text is binary."""


def get_input_name(path: PathLike) -> str:
    """Return the name of the input `path` for use in messages."""
    return "standard input" if path == "-" else os.fspath(path)


def check_input_path(path: PathLike) -> None:
    """Raise an error if `path` does not exist or is a directory. It is not opened."""
    if path != "-" and stat.S_ISDIR(Path(path).stat().st_mode):
        raise InputError(f"{get_input_name(path)} is a directory, expected a file")


def open_raw_input(path: PathLike) -> AbstractContextManager[io.BufferedReader]:
    """Open a file, a pipe or stdin ("-") without decompression. stdin is never closed."""
    if path == "-":
        return io.BufferedReader(_BlockingStream(cast(io.BufferedReader, sys.stdin.buffer)))
    return Path(path).open("rb")


def read_byte_blocks(read_into: ReadInto, name: str) -> Generator[bytes]:
    """Yield the decompressed content of the input `name` in blocks of at most `BLOCK_SIZE`."""
    with (
        _open_checked_stream(read_into, name) as stream,
        _open_decompressed(stream) as decompressed,
    ):
        while block := decompressed.read(BLOCK_SIZE):
            yield block


def read_text_blocks(
    path: PathLike, max_length: float = math.inf, errors: DecodeErrorHandler = "replace"
) -> Generator[str]:
    """Yield a UTF-8 text file in blocks, decompressed and with every line ending as LF.

    Raises `NotTextError` at a NUL character, and `LimitError` after `max_length` characters.
    `errors` is the codec's handler for invalid UTF-8.
    """
    name = get_input_name(path)
    length = 0
    with (
        open_raw_input(path) as file,
        _open_checked_stream(lambda buffer, _: file.readinto(buffer), name) as stream,
        io.TextIOWrapper(_open_decompressed(stream), "utf-8-sig", errors) as text,
    ):
        while block := text.read(BLOCK_SIZE):
            if "\0" in block:
                raise NotTextError(f"{name} {describe_binary(block)}")
            length += len(block)
            if length > max_length:
                raise LimitError(f"{name} is over the limit of {max_length:,} bytes")
            yield block


def read_line_blocks(path: PathLike, errors: DecodeErrorHandler = "replace") -> Generator[str]:
    """Yield the text of `read_text_blocks(path)` in blocks of entire lines, each with its LF."""
    line_fragments: list[str] = []  # The current line, which may span several blocks.
    line_number = 1
    for block in read_text_blocks(path, errors=errors):
        lines, line_ending, last_fragment = block.rpartition("\n")
        if line_ending:
            yield "".join([*line_fragments, lines, line_ending])
            line_number += block.count("\n")
            line_fragments = []
        line_fragments.append(last_fragment)
        if not line_ending and len(line_fragments) * BLOCK_SIZE > MAX_LINE_LENGTH:
            raise LimitError(
                f"{get_input_name(path)}, line {line_number}: "
                f"the line is over the limit of {MAX_LINE_LENGTH:,} bytes"
            )
    if last_line := "".join(line_fragments):
        yield last_line + "\n"


def read_lines(path: PathLike, errors: DecodeErrorHandler = "replace") -> Generator[str]:
    """Yield the lines of `read_text_blocks(path)`, without their line endings."""
    for block in read_line_blocks(path, errors):
        yield from block.split("\n")[:-1]


def describe_binary(content: str) -> str:
    """Describe `content`, which contains a NUL, as a predicate that follows the file's name."""
    for magic, description in _BINARY_FORMATS_BY_MAGIC.items():
        if content.startswith(magic):
            return f"is binary, expected text: it looks like {description}"
    return "is binary or UTF-16, expected UTF-8 text"


def _open_decompressed(stream: io.BufferedReader) -> BinaryIO:
    decompressed = xopen(stream, "rb", threads=0)
    if isinstance(decompressed, BZ2File | LZMAFile):
        # These two silently drop whatever follows the last valid stream, with no public setting.
        decompressed._buffer.raw._trailing_error = ()  # type: ignore[union-attr]
    return decompressed


class _BlockingStream(io.RawIOBase):
    """Reads `file`, which it never closes, and waits for data even if `file` is non-blocking.

    The flag cannot simply be cleared, because it is shared with the process that set it.
    """

    def __init__(self, file: io.BufferedReader) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while (byte_count := self._file.readinto(buffer)) is None:
            select.select([self._file], [], [])
        return byte_count


class _UnnamedStream(io.RawIOBase):
    """A raw stream with no file name, because xopen prefers a name's suffix to the content.

    If the content is BGZF, `bgzf_tail` holds the last bytes read, for the truncation check.
    """

    def __init__(self, read_into: ReadInto) -> None:
        self._read_into = read_into
        self._offset = 0
        self.bgzf_tail = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        byte_count = self._read_into(buffer, self._offset)
        content = buffer[:byte_count]
        if self.bgzf_tail or (self._offset == 0 and bgzf.is_bgzf(content)):
            tail = self.bgzf_tail + content[-bgzf.MAX_BLOCK_SIZE :]
            self.bgzf_tail = tail[-bgzf.MAX_BLOCK_SIZE :]
        self._offset += byte_count
        return byte_count


@contextmanager
def _open_checked_stream(read_into: ReadInto, name: str) -> Iterator[io.BufferedReader]:
    """Yield a stream for xopen, and report truncated or corrupt compression as `InputError`."""
    raw_stream = _UnnamedStream(read_into)
    try:
        yield io.BufferedReader(raw_stream)
    except InputError, MemoryError:
        raise
    except EOFError as error:
        raise InputError(f"{name} is truncated: {error}") from None
    except Exception as error:  # The decompressors' errors have no other common base class.
        if isinstance(error, OSError) and error.errno:
            raise
        raise InputError(f"{name} cannot be decompressed: {error}") from None
    if bgzf.is_end_marker_missing(raw_stream.bgzf_tail):
        raise InputError(f"{name} is truncated: it lacks bgzip's end marker")
