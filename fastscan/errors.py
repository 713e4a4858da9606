"""The exceptions and warnings of fastscan, and helpers for their messages."""

import contextlib
import functools
import importlib
import os
import warnings
from collections.abc import Iterator, Sequence
from types import ModuleType

# A warning skips these frames: the package's own, and those that its decorators add.
_INTERNAL_FILE_PREFIXES = (
    __file__.rpartition(os.sep)[0] + os.sep,
    contextlib.__file__.removesuffix(".py"),
    functools.__file__.removesuffix(".py"),
)


class InputError(ValueError):
    """Invalid input. The message names the input, the value found and the value expected."""


class LimitError(InputError):
    """Input that exceeds a documented limit. The message states the limit."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message says what to install."""


class FastscanWarning(UserWarning):
    """A condition that affects how a correct result should be interpreted."""


def warn(message: str) -> None:
    """Issue a `FastscanWarning` at the line that called fastscan."""
    warnings.warn(message, FastscanWarning, skip_file_prefixes=_INTERNAL_FILE_PREFIXES)


@contextlib.contextmanager
def add_error_context(context: str) -> Iterator[None]:
    """Prefix the message of an `InputError` in the block with `context`, keeping its type."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{context}: {error}") from None


def format_name_list(names: Sequence[str], max_count: int = 5) -> str:
    """Join the first `max_count` names and a count of the others, for a one-line message."""
    text = ", ".join(names[:max_count])
    if len(names) > max_count:
        text += f" and {len(names) - max_count:,} more"
    return text


def import_optional(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or raise an error that names the `extra` that provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise MissingExtraError(
            f"this needs {package}: run `pip install {package}`, "
            f"or install fastscan with its [{extra}] extra"
        ) from error
