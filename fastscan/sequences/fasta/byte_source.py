"""The bytes of a file or a pipe, read sequentially or by offset."""

import io
import operator
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.io.input import check_input_path, get_input_name, open_raw_input, read_byte_blocks


class ScratchFile:
    """A temporary file that is closed with this object.

    It has no name in the file system, so not even a killed process leaves it behind.
    """

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.close = weakref.finalize(self, self.file.close)


class _OpenFile:
    """A read-only descriptor that is closed with this object, so never while a thread uses it."""

    def __init__(self, path: Path) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)


_get_file_version = operator.attrgetter("st_ino", "st_size", "st_mtime_ns")


class ByteSource:
    """A file, a pipe or stdin ("-"). A file is open only while it is read, or by `read_range`.

    Attributes
    ----------
    name
        The name for messages.
    path
        The absolute path, or None for stdin and for content in a scratch file.
    is_pipe
        Whether the content can be read only once, and not by offset.
    """

    def __init__(self, path: PathLike) -> None:
        check_input_path(path)
        self.name = get_input_name(path)
        self.path = None if path == "-" else Path(path).absolute()
        self.is_pipe = self.path is None or not self.path.is_file()
        self._scratch: ScratchFile | None = None
        self._open_file: _OpenFile | None = None
        self._is_consumed = False
        self._host = os.uname().nodename
        self._version = _get_file_version(self.path.stat()) if self.path else None

    @classmethod
    def create_temporary(cls) -> Self:
        """Create an empty source in a scratch file, to be filled with `append_bytes`."""
        source = cls("-")
        source.name = "a temporary file"
        source.is_pipe = False
        source._scratch = ScratchFile()
        return source

    def append_bytes(self, content: memoryview) -> None:
        """Append `content` to a source that `create_temporary` made."""
        assert self._scratch
        self._scratch.file.write(content)
        self._scratch.file.flush()

    def spool_pipe(self) -> None:
        """If this is a pipe, copy it to a scratch file, which is read from then on."""
        if not self.is_pipe:
            return
        scratch = ScratchFile()
        with self._open_pipe() as pipe:
            shutil.copyfileobj(pipe, scratch.file)
        scratch.file.flush()
        self._scratch = scratch
        self.path = None
        self.is_pipe = False

    @contextmanager
    def open_descriptor(self) -> Iterator[int]:
        """Yield a file descriptor for `os.pread`. The source must not be a pipe.

        Raises an error if the file has changed, as one result must not mix two genomes.
        """
        if self._scratch:
            yield self._scratch.file.fileno()
        elif self.path:
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                self._check_version(os.fstat(descriptor))
                yield descriptor
                self._check_version(os.fstat(descriptor))
            finally:
                os.close(descriptor)
        else:
            raise InputError(f"{self.name} was closed, and its temporary copy was deleted")

    def read_range(self, start: int, stop: int) -> bytes:
        """Read a short range, and keep the file open: opening it would take most of the time.

        Raises an error if `path` no longer names the unchanged file.
        """
        if self._scratch or not self.path:
            with self.open_descriptor() as descriptor:
                return os.pread(descriptor, stop - start, start)
        file = self._open_file = self._open_file or _OpenFile(self.path)
        content = os.pread(file.descriptor, stop - start, start)
        self._check_version(self.path.stat())
        return content

    def iter_blocks(self) -> Iterator[bytes]:
        """Yield the decompressed content from its start."""
        if self.is_pipe:
            with self._open_pipe() as pipe:
                yield from read_byte_blocks(lambda buffer, _: pipe.readinto(buffer), self.name)
        else:
            with self.open_descriptor() as descriptor:
                yield from read_byte_blocks(
                    lambda buffer, offset: os.preadv(descriptor, [buffer], offset), self.name
                )

    def close(self) -> None:
        """Delete the scratch file, if there is one. The source is then like a consumed pipe."""
        self._open_file = None
        if self._scratch:
            self._scratch.close()
            self._scratch = None
            self.is_pipe = True
            self._is_consumed = True

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_open_file": None}

    def _check_version(self, status: os.stat_result) -> None:
        if _get_file_version(status) == self._version:
            return
        assert self._version is not None
        _, size, _ = self._version
        # Another host may have its own copy of the file, under the same path.
        if os.uname().nodename == self._host or status.st_size != size:
            raise InputError(f"{self.name} was changed or replaced after it was opened")

    @contextmanager
    def _open_pipe(self) -> Iterator[io.BufferedReader]:
        if self._is_consumed:
            raise InputError(f"{self.name} is a pipe, which can be read only once")
        self._is_consumed = True
        with open_raw_input(self.path or "-") as pipe:
            yield pipe
