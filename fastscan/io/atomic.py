"""Replace output files atomically: write a partial file, and rename it only on success."""

import errno
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Self

from fastscan.io import PathLike

_FILE_DESCRIPTOR_PATH = re.compile(r"/dev/(stdout|stderr|fd/\d+)$|/proc/\w+/fd/\d+$")
_MAX_COPIED_NAME_LENGTH = 50  # Keeps a partial file's name within the file system's limit.

_partial_paths: set[Path] = set()
_current_group: ContextVar[OutputGroup | None] = ContextVar("output_group", default=None)


class OutputGroup(ExitStack):
    """A block whose registered outputs are renamed together, and only if the block succeeds.

    Attributes
    ----------
    pending_paths
        The outputs that `register_output` has added and `open_atomic` has not yet completed.
    """

    def __enter__(self) -> Self:
        self.pending_paths: set[Path] = set()
        token = _current_group.set(self)
        self.callback(_current_group.reset, token)
        return self


def register_output(path: PathLike) -> None:
    """Check that `path` can be written, and add it to the current `OutputGroup`, if any."""
    with _create_partial_file(path):
        if group := _current_group.get():
            group.pending_paths.add(Path(path))


def is_replaceable(path: PathLike) -> bool:
    """Return whether `path` is a regular file or a new one, which a rename can replace.

    Devices, pipes and descriptors that the shell opened are not. A directory is an error.
    """
    name = os.fspath(path)
    if name.endswith(os.sep) or Path(name).is_dir():
        raise IsADirectoryError(errno.EISDIR, "is a directory, expected a file", name)
    if _FILE_DESCRIPTOR_PATH.match(name):
        return False
    return Path(name).is_file() or not Path(name).exists()


@contextmanager
def open_atomic(path: PathLike) -> Iterator[Path]:
    """Yield the path of an empty partial file, which replaces `path` if the block succeeds.

    If `path` is registered in an `OutputGroup`, the rename is deferred to the end of the group.
    A `path` that is not replaceable is yielded itself.
    """
    if not is_replaceable(path):
        yield Path(path)
        return
    with ExitStack() as stack:
        partial_path = stack.enter_context(_rename_on_success(path))
        yield partial_path
        group = _current_group.get()
        if group and Path(path) in group.pending_paths:
            group.pending_paths.remove(Path(path))
            group.push(stack.pop_all())


@contextmanager
def _rename_on_success(path: PathLike) -> Iterator[Path]:
    with _create_partial_file(path) as (partial_path, target_path):
        yield partial_path
        with add_path_to_errors(path):
            partial_path.replace(target_path)


@contextmanager
def _create_partial_file(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """Create an empty file that is deleted after the block, unless it was renamed.

    Yields its path, and the path of the file to replace: `path` with symbolic links resolved.
    """
    target_path = Path(os.path.realpath(path))
    if target_path.exists() and not os.access(target_path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    partial_path = make_partial_path(target_path.with_name(Path(path).name))
    _partial_paths.add(partial_path)
    try:
        with add_path_to_errors(path):
            partial_path.touch()
        if target_path.exists():
            shutil.copymode(target_path, partial_path)
        yield partial_path, target_path
    finally:
        with suppress(OSError):
            partial_path.unlink()
        _partial_paths.discard(partial_path)


def make_partial_path(path: Path) -> Path:
    """Make a unique hidden path in the directory of `path`.

    It has the same suffix, because libraries choose a file format by the suffix.
    """
    return path.with_name(f".partial-{os.urandom(4).hex()}-{path.name[-_MAX_COPIED_NAME_LENGTH:]}")


def discard_partial_files() -> None:
    """Delete every partial file, for a process that exits without unwinding its stack."""
    for partial_path in list(_partial_paths):
        with suppress(OSError):
            partial_path.unlink()


@contextmanager
def add_path_to_errors(path: PathLike) -> Iterator[None]:
    """Report an `OSError` in the block under `path`, the name that the user gave."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
