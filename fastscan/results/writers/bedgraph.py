"""bedGraph: a sequence name, a start, an end and a value, with no header."""

from typing import Any

from fastscan.results.schema import Dialect, TableSchema
from fastscan.results.writers.bed import BED_ESCAPER
from fastscan.results.writers.text import TextEncoder


def make_encoder(schema: TableSchema[Any]) -> TextEncoder:
    """Prepare bedGraph output for a track, whose columns are bedGraph's."""
    return TextEncoder("", schema.make_row_formatter(Dialect("\t", BED_ESCAPER)))
