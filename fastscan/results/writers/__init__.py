"""The output formats, and the choice among them.

To add a format, write a module in this package, and add it to `OUTPUT_FORMATS`, to the name types
and to the table in `io.suffixes`.

A text format needs only a `make_encoder` function, as in `tsv`: `text` runs the encoder on worker
threads and compresses the result. The imports are lazy, because `fastscan --help` reads this table.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.io.output import get_compression
from fastscan.io.suffixes import UnsupportedFormatError, check_suffix, detect_suffix_format
lazy from fastscan.results.arrow import import_pyarrow
lazy from fastscan.results.schema import TableWriter
lazy from fastscan.results.writers import (
    bed,
    bedgraph,
    csv,
    fimo,
    gff3,
    matrix_market,
    parquet,
    tsv,
)
lazy from fastscan.results.writers.text import open_text_writer

type TableKind = Literal["hits", "matrix", "track", "table"]
type HitFormat = Literal["tsv", "csv", "bed", "gff3", "fimo", "parquet"]
type TrackFormat = Literal["bedgraph", "tsv", "csv", "parquet"]
type FormatName = HitFormat | TrackFormat | Literal["mtx"]
type WriterOpener = Callable[[PathLike | None], AbstractContextManager[TableWriter]]


class OutputFormat(NamedTuple):
    """A file format for tables."""

    name: FormatName
    kinds: tuple[TableKind, ...]  # The tables that it can hold.
    open_writer: WriterOpener


_ALL_KINDS: tuple[TableKind, ...] = ("hits", "matrix", "track", "table")
_DEFAULT_FORMAT = "tsv"

# The lambdas defer the import of each format's module until it is used.
OUTPUT_FORMATS = (
    OutputFormat("tsv", _ALL_KINDS, lambda path: open_text_writer(path, tsv.make_encoder)),
    OutputFormat("csv", _ALL_KINDS, lambda path: open_text_writer(path, csv.make_encoder)),
    OutputFormat("bed", ("hits",), lambda path: open_text_writer(path, bed.make_encoder)),
    OutputFormat("gff3", ("hits",), lambda path: open_text_writer(path, gff3.make_encoder)),
    OutputFormat("fimo", ("hits",), lambda path: open_text_writer(path, fimo.make_encoder)),
    OutputFormat(
        "bedgraph", ("track",), lambda path: open_text_writer(path, bedgraph.make_encoder)
    ),
    OutputFormat("parquet", _ALL_KINDS, lambda path: parquet.open_writer(path)),
    OutputFormat("mtx", ("matrix",), lambda path: matrix_market.open_writer(path)),
)


def get_format_names(kind: TableKind) -> list[FormatName]:
    """Return the names of the formats that can hold a table of this `kind`."""
    return [output_format.name for output_format in OUTPUT_FORMATS if kind in output_format.kinds]


def choose_format(path: PathLike | None, format: str | None, kind: TableKind) -> OutputFormat:
    """Return the format named by `format`, or else by the suffix of `path`, or else TSV.

    Raises an error if that format cannot be written, so that a caller can check before its work.
    """
    name = format
    if name is None:
        name = detect_suffix_format(path) or _DEFAULT_FORMAT
    for output_format in OUTPUT_FORMATS:
        if output_format.name == name and kind in output_format.kinds:
            break
    else:
        format_description = (
            f"the suffix of {path} selects {name}" if format is None else f"format is {name!r}"
        )
        expected_names = ", ".join(get_format_names(kind))
        raise UnsupportedFormatError(f"{format_description}, expected one of {expected_names}")
    check_suffix(path, name)
    if name == "parquet":
        if get_compression(path):
            raise InputError(f"{path}: Parquet is compressed already, so remove the last suffix")
        import_pyarrow("pyarrow.parquet")
    return output_format


def open_writer(
    path: PathLike | None, format: str | None = None, *, kind: TableKind = "hits"
) -> AbstractContextManager[TableWriter]:
    """Open `path`, or standard output for None or "-", for a table of this `kind`.

    An invalid format or path raises an error on opening, before any row is computed.
    """
    return choose_format(path, format, kind).open_writer(path)
