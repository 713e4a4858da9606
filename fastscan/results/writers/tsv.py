"""Tab-separated values: every column, under a header line."""

from typing import Any

from fastscan.io.output import quote_tsv_field
from fastscan.results.escaping import Escaper
from fastscan.results.schema import Dialect, TableSchema
from fastscan.results.writers.text import TextEncoder, make_delimited_encoder

TSV_ESCAPER = Escaper(r'[\t\r\n"]', quote_tsv_field)


def make_encoder(schema: TableSchema[Any]) -> TextEncoder:
    """Prepare TSV output for any table."""
    return make_delimited_encoder(schema, Dialect("\t", TSV_ESCAPER))
