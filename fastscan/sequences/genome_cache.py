"""Keep a genome open between calls, for as long as its file is unchanged."""

import os
import stat
import time
import weakref
from typing import Any

from fastscan.sequences.base import SequenceSource
from fastscan.sequences.inputs import open_sequences

_SECOND_NS = 1_000_000_000
# A file's timestamps advance in steps of up to these sizes, so a second change within one step of
# the first may leave them equal. The coarse step applies where they have no fraction of a second.
_FINE_TIMESTAMP_STEP_NS = 20_000_000
_COARSE_TIMESTAMP_STEP_NS = 2 * _SECOND_NS


class GenomeCache:
    """The most recently used FASTA file, with its index. Any number of threads may use it.

    It holds at most one descriptor: of the file or, if that cannot be indexed, of a temporary copy.
    """

    def __init__(self) -> None:
        self._entry: tuple[object, SequenceSource] | None = None

    def open_genome(self, genome: Any) -> SequenceSource:
        """Return `open_sequences(genome)`, which the caller must not close."""
        key = _make_key(genome)
        entry = self._entry
        if entry is not None and entry[0] == key:
            return entry[1]
        self._entry = None  # Releases the previous file, even if this one cannot be opened.
        source = open_sequences(genome)
        if key is not None:
            self._entry = key, source
        return source


def _make_key(genome: Any) -> object | None:
    """Return a value that changes if `genome` may have other content; None if there is none."""
    if isinstance(genome, str | os.PathLike):
        path = identity = os.fspath(genome)
    elif hasattr(genome, "faidx"):  # A pyfaidx.Fasta, which may rename the records of its file.
        path = os.fspath(genome.filename)
        identity = weakref.ref(genome)
    else:
        return None
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path would double the time)
        directory = None if path.startswith(os.sep) else os.getcwd()  # noqa: PTH109
    except OSError, ValueError:  # `open_sequences` reports the error.
        return None
    # No program can set the ctime, which every write and every change of the mtime updates.
    change_time = status.st_ctime_ns
    step = _FINE_TIMESTAMP_STEP_NS if change_time % _SECOND_NS else _COARSE_TIMESTAMP_STEP_NS
    if path == "-" or not stat.S_ISREG(status.st_mode) or time.time_ns() - change_time < step:
        return None
    version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, change_time
    return identity, directory, version
