"""Delimited text tables: delimiter detection, row splitting and integer fields.

Tables are accepted as scripts, editors and spreadsheets save them, whatever their format's
specification requires.
"""

import csv
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal

# None stands for any run of whitespace, as in `str.split`.
type Delimiter = Literal["\t", ",", ";"] | None
type NumberedLines = Iterator[tuple[int, str]]

DELIMITERS: tuple[Delimiter, ...] = ("\t", ",", ";", None)
MAX_INTEGER_DIGITS = 15
MAX_COORDINATE = 10**MAX_INTEGER_DIGITS  # Sums of coordinates then fit in 64 bits.
SKIP_INVALID_HINT = "(`skip_invalid=True` skips such rows)"

_MIN_COORDINATE_COLUMNS = 3
_MAX_PREAMBLE_LINE_COUNT = 1000
_LINE_PADDING = " \t\ufeff"  # U+FEFF can start a line where files were concatenated.

# A comment, a genome browser's settings, a spreadsheet's `sep=` line, or a row of empty fields.
_NON_DATA_LINE = re.compile(r'"?(#|(track|browser)(\s+\D|$))|sep=.$|[\s,;"]*$')
_NON_DATA_FIRST_CHARACTERS = '#"tbs,;'
# A space next to a coordinate, where one of the first three tabs should be.
_MIXED_WHITESPACE = re.compile(r"\S+ +\d+\s|\S+\t(\d+\t)?\d+ +\S")
_FIRST_FIELD_AND_DELIMITER = re.compile(r"[^\s,;]* *[,;]")
_FORMATTED_INTEGER = re.compile(
    r"""[-+]?(
        \d{1,15}(\.00?)?                 # 10.0
      | \d{1,3}(,\d{3}){1,4}             # 1,000
      | \d(\.(?P<decimals>\d{1,30}))?[eE]\+(?P<exponent>0\d|1[0-4])   # 1e+05
    )""",
    re.VERBOSE,
)


def detect_delimiter(line: str) -> Delimiter:
    """Return the first of tab, comma and semicolon that occurs in `line`, or else None."""
    for delimiter in ("\t", ",", ";"):
        if delimiter in line:
            return delimiter
    return None


def split_row(line: str, delimiter: Delimiter) -> list[str]:
    """Split `line` into fields, without surrounding whitespace or double quotes.

    A quoted field may contain `delimiter`. A line that lacks `delimiter` is split at whitespace.
    """
    if delimiter is not None and delimiter not in line:
        delimiter = None
    if '"' not in line:
        fields = line.split(delimiter)
        return [field.strip() for field in fields] if delimiter and " " in line else fields
    if len(line) >= csv.field_size_limit():
        return _strip_fields(line.split(delimiter))
    if delimiter is None:
        line = line.replace("\t", " ").strip()
    fields = next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
    return [field.strip() for field in fields]


def split_coordinate_row(line: str) -> list[str]:
    """Split a row of a BED, GTF, GFF3 or VCF file. The delimiter is detected for each row.

    Later columns of these formats may contain spaces, commas, semicolons and quotes, so only the
    first columns decide the delimiter, and quotes do not protect a tab.
    """
    line = line.lstrip("\t")
    fields = line.split("\t")
    if len(fields) >= _MIN_COORDINATE_COLUMNS:
        if " " not in line and '"' not in line:
            return fields
        if not _MIXED_WHITESPACE.match(line):
            return _strip_fields(fields)
    prefix = _FIRST_FIELD_AND_DELIMITER.match(line)
    if prefix is None and not line.startswith('"'):
        return _strip_fields(line.split())
    return split_row(line, detect_delimiter(prefix[0]) if prefix else None)


def split_numeric_row(line: str, separators: bytes = b";") -> list[str]:
    """Split a row of numbers at whitespace and at the ASCII characters in `separators`.

    Commas are delimiters only if nothing else is: `1,2,3` and `1, 2, 3` have three fields, but
    `0,5 0,5` has two, so that decimal commas can be reported. No field is empty.
    """
    fields = line.encode().translate(_make_space_table(separators)).decode().split()
    if "," not in line:
        return fields
    # In `1, 2, 3` the last field is the only one without a trailing comma.
    max_unterminated_count = 1 if ", " in line else 0
    unterminated_fields = [field for field in fields[1:] if not field.endswith(",")]
    if len(unterminated_fields) <= max_unterminated_count:
        return " ".join(fields).replace(",", " ").split()
    return fields


@functools.cache
def _make_space_table(characters: bytes) -> bytes:
    """Make the `bytes.translate` table that replaces `characters` with spaces."""
    return bytes.maketrans(characters, b" " * len(characters))


def _strip_fields(fields: list[str]) -> list[str]:
    fields = [field.strip() for field in fields]
    return [field[1:-1] if field[:1] == '"' == field[-1:] else field for field in fields]


def select_data_lines(
    lines: Iterable[tuple[int, str]],
    comments: list[str],
    is_data_row: Callable[[int, str], bool],
) -> NumberedLines:
    """Yield the data lines, stripped except for a leading tab, which is an empty field.

    Comments and genome browser settings are skipped, unless `is_data_row(line_number, line)` is
    true. The last comments before the first data line are appended to `comments`. Reading stops at
    GFF3's `##FASTA` section.
    """
    is_preamble = True
    for line_number, raw_line in lines:
        line = raw_line.strip(_LINE_PADDING)
        if not line:
            continue
        if line[0] not in _NON_DATA_FIRST_CHARACTERS or not _NON_DATA_LINE.match(line):
            is_preamble = False
            yield line_number, raw_line.rstrip() if raw_line[0] == "\t" else line
        elif is_data_row(line_number, line):
            is_preamble = False
            yield line_number, line
        elif line.upper() == "##FASTA":
            return
        elif is_preamble and "#" in line[:2]:
            comments.append(line)
            del comments[:-_MAX_PREAMBLE_LINE_COUNT]


def parse_integer(field: str) -> int | None:
    """Parse an integer, also as pandas (`10.0`), R (`1e+05`) and browsers (`1,000`) write it.

    Returns None for any other `field`. That includes a spreadsheet's `1.23E+07` and awk's
    `1.23456e+07`, which have lost digits, and `1.000`, which may mean 1 or 1000.
    """
    if field.isdecimal() and len(field) <= MAX_INTEGER_DIGITS:
        return int(field)
    match = _FORMATTED_INTEGER.fullmatch(field)
    if match is None:
        return None
    if match["exponent"]:
        # NumPy writes every digit. R uses an exponent only where that is exact and shorter.
        exponent = int(match["exponent"])
        has_all_digits = len(match["decimals"] or "") >= exponent
        is_from_r = "e" in field and (len(field) <= exponent or not match["decimals"])
        if not (has_all_digits or is_from_r):
            return None
    number = float(field.replace(",", ""))
    return int(number) if number.is_integer() else None
