"""Run one command, and convert its errors to a one-line message and an exit status."""

import errno
import signal
import sys
import warnings

import click

from fastscan.cli.console import log_message, redirect_to_devnull
from fastscan.cli.group import cli
from fastscan.errors import FastscanWarning, InputError, MissingExtraError
from fastscan.io.atomic import OutputGroup
from fastscan.io.suffixes import UnsupportedFormatError


def run(arguments: list[str]) -> int:
    """Run the command line `arguments` in this process, and return the exit status."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", FastscanWarning)
        warnings.showwarning = _log_warning  # type: ignore[assignment]
        try:
            _invoke_command(arguments)
        except click.exceptions.Exit as exit_request:
            return exit_request.exit_code
        except click.ClickException as error:
            error.show()
            return error.exit_code
        except UnsupportedFormatError as error:
            log_message(f"error: {error}")
            return click.UsageError.exit_code
        except KeyboardInterrupt:
            return get_signal_exit_status(signal.SIGINT)
        except (InputError, MissingExtraError, OSError, MemoryError) as error:
            log_message(f"error: {_describe_error(error)}")
            return 1
    return 0


def get_signal_exit_status(signal_number: int) -> int:
    """Return the exit status by which shells report termination by a signal."""
    return 128 + signal_number


def _log_warning(message: Warning | str, *_location: object) -> None:
    log_message(f"warning: {message}")


def _invoke_command(arguments: list[str]) -> None:
    """Invoke the command. Its output files are renamed together, and only if it succeeds."""
    with OutputGroup() as outputs:
        try:
            with cli.make_context("fastscan", arguments) as context:
                cli.invoke(context)
        except BrokenPipeError:
            # A consumer such as `head` may close the pipe. That is an error only if it
            # interrupted the writing of another output.
            redirect_to_devnull(sys.stdout)
            if outputs.pending_paths:
                path = min(outputs.pending_paths)
                raise OSError(f"{path} was not written: stdout was closed (broken pipe)") from None


def _describe_error(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    if error.filename:
        return f"{error.filename}: {error.strerror}"
    if error.errno in (errno.ENOSPC, errno.EFBIG):
        # Errors of output files carry a file name, so this one comes from a temporary file.
        return f"the temporary directory (TMPDIR selects another): {error.strerror}"
    return error.strerror
