"""The options `-o` and `--format`, which every command that writes a table shares."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import click

from fastscan.cli.options.base import Decorator, combine_options
from fastscan.io.suffixes import check_suffix, detect_suffix_format
from fastscan.results.writers import TableKind, choose_format, get_format_names, open_writer
lazy from fastscan.results.schema import TableWriter
lazy from fastscan.results.table import Table


class TableOutput(NamedTuple):
    """The destination and format of a table. A `path` of None or "-" is stdout."""

    path: str | None
    format: str
    kind: TableKind

    def open_writer(self) -> AbstractContextManager[TableWriter]:
        """Open the output for a table that is streamed."""
        return open_writer(self.path, self.format, kind=self.kind)

    def write(self, table: Table) -> None:
        """Write all of `table`."""
        table.write(self.path or "-", choose_format(self.path, self.format, self.kind).name)


def choose_table_output(
    path: str | None, format: str | None = None, kind: TableKind = "table"
) -> TableOutput:
    """Resolve the format of `path`, and raise an error unless it can hold this `kind` of table."""
    return TableOutput(path, choose_format(path, format, kind).name, kind)


def make_output_options(kind: TableKind, extra_format: str | None = None) -> Decorator:
    """Return `-o` and `--format`, which the command receives as the `TableOutput` `output`.

    `extra_format` is one more choice, which the command writes itself.
    """
    format_names: list[str] = [*get_format_names(kind)]
    if extra_format is not None:
        format_names.append(extra_format)
    return combine_options(
        click.option(
            "-o",
            "--output",
            metavar="FILE",
            help="Output file, in the format that its suffix names. A further suffix .gz, .bz2, "
            ".xz or .zst compresses text.  [default: stdout]",
        ),
        click.option(
            "--format",
            type=click.Choice(format_names, case_sensitive=False),
            help="Output format.  [default: from the suffix of -o, otherwise tsv]",
        ),
        functools.partial(_pass_table_output, kind, extra_format),
    )


def _pass_table_output(
    kind: TableKind, extra_format: str | None, command: Callable[..., Any]
) -> Callable[..., Any]:
    @functools.wraps(command)
    def call_with_output(*, output: str | None, format: str | None, **arguments: Any) -> Any:
        if extra_format is not None and extra_format == (format or detect_suffix_format(output)):
            check_suffix(output, extra_format)
            return command(output=TableOutput(output, extra_format, kind), **arguments)
        return command(output=choose_table_output(output, format, kind), **arguments)

    return call_with_output


TABLE_OUTPUT_OPTIONS = make_output_options("table")
