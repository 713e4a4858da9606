"""Check a command's outputs before it starts its work."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from fastscan.errors import InputError
from fastscan.io.atomic import is_replaceable, register_output
from fastscan.io.overwrites import check_output_is_not_input, is_file_output


def is_stdout(path: str | None) -> bool:
    """Return whether the value of `-o` selects standard output."""
    return path is None or path == "-"


def register_outputs(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Check `outputs`, and defer their renaming until the entire command has succeeded.

    An output must be writable, and must not name an input, an existing file in an input directory
    or another output. None stands for an option that was not given.
    """
    if "" in outputs:
        raise click.UsageError("an output's name is empty")
    if inputs.count("-") > 1:
        raise click.UsageError("only one input can come from stdin")
    targets: set[Path] = set()
    for output in outputs:
        if output is None or not is_file_output(output):
            continue
        target = Path(os.path.realpath(output))
        if target in targets:
            raise click.UsageError(f"two outputs are both named {output}")
        targets.add(target)
        try:
            check_output_is_not_input(output, inputs)
        except InputError as error:
            raise click.UsageError(str(error)) from None
        if is_replaceable(output):
            register_output(output)
