"""Refuse an output that would replace an input."""

import os
from collections.abc import Iterable
from pathlib import Path

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.io.atomic import is_replaceable

_INDEX_SUFFIXES = (".fai", ".gzi")  # Reading a FASTA file may create these files beside it.


def is_file_output(output: PathLike) -> bool:
    """Return whether `output` is a regular file or a new one, unlike "-", a device or a pipe."""
    # A descriptor such as /dev/stdout is not replaceable, but may refer to a regular file.
    return output != "-" and (is_replaceable(output) or Path(output).is_file())


def check_output_is_not_input(output: PathLike, inputs: Iterable[object]) -> None:
    """Raise an error if `output` is an input, its index, or an existing file in an input directory.

    The items of `inputs` that are not paths are ignored.
    """
    if not is_file_output(output):
        return
    target = Path(os.path.realpath(output))
    names = [os.fspath(item) for item in inputs if isinstance(item, str | os.PathLike)]
    for name in filter(None, names):
        path = "/dev/stdin" if name == "-" else name
        if any(_is_overwriting(target, Path(path + suffix)) for suffix in ("", *_INDEX_SUFFIXES)):
            raise InputError(f"the output {output} is also an input")


def _is_overwriting(target: Path, input_path: Path) -> bool:
    """Return whether writing the resolved path `target` would change the input."""
    if str(target) == os.path.realpath(input_path):
        return True
    if not target.exists() or not input_path.exists():
        return False
    return target.samefile(input_path) or target.parent.samefile(input_path)
