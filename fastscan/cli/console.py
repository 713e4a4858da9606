"""Messages and progress bars on standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click
lazy from tqdm import tqdm

from fastscan.cli.keywords import translate_keywords

_CLEAR_LINE = "\r\x1b[K"
_PROGRESS_DELAY_SECONDS = 0.5


def log_message(message: str) -> None:
    """Write `message` to standard error. If that fails, the command continues without messages."""
    prefix = _CLEAR_LINE if sys.stderr.isatty() else ""  # Erases a progress bar.
    try:
        click.echo(f"{prefix}fastscan: {translate_keywords(message)}", err=True)
    except OSError:
        redirect_to_devnull(sys.stderr)


def redirect_to_devnull(stream: TextIO) -> None:
    """Discard the output of `stream`, so that Python does not retry a failed write on exit."""
    with Path(os.devnull).open("wb") as devnull:
        os.dup2(devnull.fileno(), stream.fileno())


@contextmanager
def show_progress(total: int | None, unit: str = "b") -> Iterator[Callable[[int], object]]:
    """Yield a function that advances a progress bar, which is shown only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _count: None
        return
    with tqdm(
        total=total, unit=unit, unit_scale=True, leave=False, delay=_PROGRESS_DELAY_SECONDS
    ) as progress_bar:
        yield progress_bar.update
