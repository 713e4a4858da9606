"""Open output streams: files, which are replaced atomically, or stdout."""

import io
import os
import re
import select
import sys
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

lazy from xopen import xopen

from fastscan.io import PathLike, bgzf
from fastscan.io.atomic import add_path_to_errors, open_atomic

_COMPRESSION_BY_SUFFIX = {".gz": "bgzf", ".bgz": "bgzf", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
_STANDARD_DESCRIPTORS = {"/dev/stdout": 1, "/dev/stderr": 2}
_OWN_DESCRIPTOR_PATH = re.compile(r"/(?:dev|proc/self)/fd/(\d{1,9})")
_TSV_SPECIAL_CHARACTER = re.compile(r'[\t\r\n"]')


class _NamedSink(io.RawIOBase):
    """Forwards writes to an unbuffered `file`, which it never closes. Errors carry `name`."""

    def __init__(self, file: BinaryIO, name: PathLike) -> None:
        self._file = file
        self._name = name

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._file.isatty()

    def write(self, content: Buffer) -> int:
        with add_path_to_errors(self._name):
            while (byte_count := self._file.write(content)) is None:  # A non-blocking pipe is full.
                select.select([], [self._file], [])
            return byte_count


class OutputStream(io.BufferedWriter):
    """A binary output. If `is_positional`, any number of threads may write reserved ranges."""

    def __init__(self, file: BinaryIO, name: PathLike, *, is_positional: bool) -> None:
        super().__init__(_NamedSink(file, name))
        self.is_positional = is_positional
        self._file = file
        self._name = name

    def reserve_range(self, size: int) -> int:
        """Skip the next `size` bytes, and return their offset for `write_range`."""
        self.flush()
        return self._file.seek(size, os.SEEK_CUR) - size

    def write_range(self, content: memoryview, offset: int) -> None:
        """Write `content` at an `offset` from `reserve_range`. Thread-safe."""
        with add_path_to_errors(self._name):
            written_size = 0
            while written_size < len(content):
                remainder = content[written_size:]
                written_size += os.pwrite(self._file.fileno(), remainder, offset + written_size)


class _BgzfSink(io.RawIOBase):
    """Compresses each write as BGZF blocks into `stream`, which it never closes."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, content: Buffer) -> int:
        text = memoryview(content).cast("B")
        self._stream.write(bgzf.compress_blocks(text))
        return len(text)


@contextmanager
def open_output(path: PathLike | None) -> Iterator[BinaryIO]:
    """Open `path` as `open_uncompressed_output` does, and compress according to its suffix."""
    compression = get_compression(path)
    with open_uncompressed_output(path) as stream:
        if compression is None:
            yield stream
        elif compression == "bgzf":
            with io.BufferedWriter(_BgzfSink(stream), bgzf.MAX_TEXT_SIZE) as compressor:
                yield compressor
            stream.write(bgzf.END_MARKER)
        else:
            with _open_compressor(stream, compression) as xopen_stream:
                yield xopen_stream


@contextmanager
def open_uncompressed_output(path: PathLike | None) -> Iterator[OutputStream]:
    """Open a binary stream to the file `path`, through `open_atomic`. None or "-" is stdout."""
    with ExitStack() as stack:
        if path is None or path == "-":
            # Bypass the buffer of `sys.stdout`, which would retry a failed write at exit.
            sys.stdout.flush()
            raw_stdout = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
            stream = OutputStream(raw_stdout, "standard output", is_positional=False)
        else:
            partial_path = stack.enter_context(open_atomic(path))
            is_new_file = partial_path != Path(path)
            # Not "wb": on ext4, closing a truncated file blocks while its data is written out.
            descriptor = os.open(partial_path, os.O_WRONLY) if is_new_file else _open_in_place(path)
            file = stack.enter_context(io.FileIO(descriptor, "w"))
            stream = OutputStream(file, path, is_positional=is_new_file)
        try:
            yield stream
            stream.flush()
        finally:
            stream.raw.close()  # After an error, this discards what is still buffered.


def _open_in_place(path: PathLike) -> int:
    """Return a new descriptor for a device, a pipe or a descriptor's path such as /dev/stdout."""
    name = os.fspath(path)
    match = _OWN_DESCRIPTOR_PATH.fullmatch(name)
    descriptor = int(match[1]) if match else _STANDARD_DESCRIPTORS.get(name)
    if descriptor is None:
        return os.open(path, os.O_WRONLY | os.O_APPEND)
    # Reopening would not advance the original's file offset, so its next write would overwrite.
    with add_path_to_errors(path):
        return os.dup(descriptor)


def get_compression(path: PathLike | None) -> str | None:
    """Return the compression that the suffix of `path` selects, or None."""
    return _COMPRESSION_BY_SUFFIX.get(Path(path or "").suffix.lower())


def compress_bytes(content: bytes | memoryview, compression: str) -> memoryview:
    """Compress `content` independently, so that the results can be concatenated.

    A BGZF file must also end with `bgzf.END_MARKER`.
    """
    if compression == "bgzf":
        return memoryview(bgzf.compress_blocks(content))
    member = io.BytesIO()
    with _open_compressor(member, compression) as compressor:
        compressor.write(content)
    return member.getbuffer()


def _open_compressor(stream: BinaryIO, compression: str) -> BinaryIO:
    return xopen(stream, "wb", threads=0, format=compression)


def quote_tsv_field(text: str) -> str:
    """Quote `text` as CSV readers expect, if it contains a tab, a line break or a double quote."""
    if _TSV_SPECIAL_CHARACTER.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
