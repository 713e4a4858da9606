"""Comma-separated values, for spreadsheets: every column, under a header line."""

import re
from typing import Any

from fastscan.results.escaping import Escaper
from fastscan.results.schema import Dialect, TableSchema
from fastscan.results.writers.text import TextEncoder, make_delimited_encoder

# A sign on its own, which is a strand, is not a formula.
_FORMULA_START = re.compile(r"\s*(?:[=@]|[+-](?!\Z))|[\t\r]")
# Spreadsheets may also split cells at semicolons and tabs.
_NEEDS_QUOTES = re.compile(r'[,;\t\r\n"]')


def _escape_name(name: str) -> str:
    """Quote `name` if necessary, and prefix an apostrophe if a spreadsheet would evaluate it."""
    if _FORMULA_START.match(name):
        name = "'" + name
    if _NEEDS_QUOTES.search(name):
        return '"' + name.replace('"', '""') + '"'
    return name


_ESCAPER = Escaper(r'[,;\t\r\n"=@+-]', _escape_name)


def make_encoder(schema: TableSchema[Any]) -> TextEncoder:
    """Prepare CSV output for any table."""
    return make_delimited_encoder(schema, Dialect(",", _ESCAPER))
