"""Distinguish data rows whose first field is like `#1` from comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fastscan.errors import warn
from fastscan.sequences.delimited import NumberedLines, split_row

NUMBERED_ROW = re.compile(r' *"?#\d')

_DELIMITED_FIRST_FIELD = re.compile(r'"?#\d[^\s,;]* *[\t,;]')
# A number or DNA after the first field, or no other field.
_DATA_AFTER_FIRST_FIELD = re.compile(
    r"\S+$|\S+\s.*?(\d|\b[ACGTUNRYSWKMBDHV]{4,}\b|\b[acgtu]{4,}\b)"
)
_RECORD_COLUMN_NAME = re.compile(r"(?i)\W*(chr|seq|contig|scaffold)")


def resembles_data_row(line: str) -> bool:
    """Return whether a stripped `line` that matches `NUMBERED_ROW` is a row rather than prose."""
    return bool(_DELIMITED_FIRST_FIELD.match(line) or _DATA_AFTER_FIRST_FIELD.match(line))


def warn_about_skipped_rows(name: str, row_count: int, first_line_number: int) -> None:
    """Report that the input `name` has `row_count` comments that resemble rows."""
    warn(
        f"{name}: skipped {row_count:,} rows that start with # and a digit as comments; "
        f"the first is line {first_line_number}; remove the # to read them"
    )


@dataclass(slots=True)
class NumberedRowFilter:
    """Classifies the comment lines of the table `name`, and counts those that resemble rows.

    In a chromosome column, or without a header, `#1` may be a commented-out row of chromosome 1.
    """

    name: str
    skipped_count: int = 0
    first_skipped_line_number: int = 0

    def accept_line(self, line_number: int, line: str, header: Sequence[str] | None) -> bool:
        """Return whether the comment `line` is a data row under `header`."""
        if header and len(header) > 1 and not _RECORD_COLUMN_NAME.match(header[0]):
            if _DELIMITED_FIRST_FIELD.match(line):
                return True
            extra_field_count = len(split_row(line, None)) - len(header)
            has_row_name = extra_field_count == 1 and resembles_data_row(line)
            if extra_field_count == 0 or has_row_name:
                return True
        if resembles_data_row(line):
            self.skipped_count += 1
            self.first_skipped_line_number = self.first_skipped_line_number or line_number
        return False

    def warn_after_lines(self, lines: NumberedLines) -> NumberedLines:
        """Yield `lines`, then report the skipped lines that resemble rows."""
        yield from lines
        if self.skipped_count:
            warn_about_skipped_rows(self.name, self.skipped_count, self.first_skipped_line_number)
