"""Split loosely formatted text into blocks of numeric rows, each with the title lines above it.

A title starts a new block. A corrupted row must therefore never be taken for a title, because that
would split one motif into two.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fastscan.errors import InputError
from fastscan.formats.homer import HomerTitle, parse_homer_title
from fastscan.formats.iupac import BASES_BY_CODE
from fastscan.formats.matrix_rows import ColumnHeader, split_fields
from fastscan.formats.source import (
    MotifSource,
    SourceLine,
    check_motif_count,
    check_motif_error,
    is_number,
)
from fastscan.models.kmers import BASES
from fastscan.models.matrix_tables import POSITION_LABELS, PositionAxis

MATRIX_COLUMN_COUNTS = (4, 16)  # One column per base, or per pair of bases.

_CODE_BY_LABEL = {
    label: code.replace("U", "T") for code in BASES_BY_CODE for label in (code, code.lower())
}
# A number in any locale, or a placeholder for a missing one.
_NUMERIC_CELL = re.compile(
    r"[-+\u2212]?[\d.,]+(e[-+]?\d+)?%?|nan|-?inf|n/?a|null|[-?]", re.IGNORECASE
)
# A title line of CIS-BP or UniPROBE.
_KEY_VALUE_TITLE = re.compile(
    r"(?P<key>Motif|TF Name|Gene|Protein)(?:: ?| )(?P<value>\S+)", re.IGNORECASE
)


@dataclass(slots=True)
class TextBlock:
    """Rows of numbers as the file has them. Under a column header, only the columns of bases."""

    titles: list[str] = field(default_factory=list)
    line_number: int = 0  # Of the block's first line.
    header: ColumnHeader | None = None
    rows: list[list[float]] = field(default_factory=list)
    row_line_numbers: list[int] = field(default_factory=list)
    row_labels: list[str] = field(default_factory=list)  # The IUPAC codes that start rows, if any.
    has_brackets: bool = False
    has_fasta_header: bool = False  # Whether the first title starts with `>`.
    layout: PositionAxis | None = None  # Set if labels that were removed gave it.
    homer_title: HomerTitle | None = None
    error: InputError | None = None  # The first line that could not be parsed.

    @property
    def has_matrix(self) -> bool:
        """Whether the block has a row, valid or not, or a column header."""
        return bool(self.rows or self.header or self.error)

    def get_id_and_name(self, default_id: str) -> tuple[str, str]:
        """Return the motif's ID and name from the titles. The name may be empty."""
        if not self.has_fasta_header:
            tokens = _find_id_and_name_tokens(self.titles)
        elif self.homer_title:
            homer_name = self.homer_title.name
            return "_".join(homer_name.split()), homer_name.partition("/")[0]
        else:
            tokens = self.titles[0].removeprefix(">").split()
        if not tokens:
            return default_id, ""
        return tokens[0], " ".join(tokens[1:])


def _find_id_and_name_tokens(titles: list[str]) -> list[str]:
    """Return the ID and name from key-value `titles`, or else the tokens of the last title."""
    value_by_key = {}
    for title in titles:
        if match := _KEY_VALUE_TITLE.match(" ".join(title.split())):
            value_by_key[match["key"].lower()] = match["value"]
    name = value_by_key.get("tf name") or value_by_key.get("gene") or value_by_key.get("protein")
    tokens = [token for token in (value_by_key.get("motif"), name) if token]
    if not tokens and titles:
        return titles[-1].split()
    return tokens


def split_blocks(source: MotifSource, lines: Iterable[SourceLine]) -> list[TextBlock]:
    """Return the blocks in `lines`, omitting those with neither a matrix nor a `>` title."""
    parser = _BlockParser(source)
    for line_number, text in lines:
        try:
            parser.parse_line(line_number, text)
        except InputError as error:
            parser.reject_line(line_number, error)
    return [block for block in parser.blocks if block.has_matrix or block.has_fasta_header]


def is_index_sequence(numbers: Sequence[float]) -> bool:
    """Return whether `numbers` are 0, 1, 2, ... or 1, 2, 3, ..."""
    first = numbers[0]
    return first in (0, 1) and list(numbers) == [first + index for index in range(len(numbers))]


class _BlockParser:
    """Adds each line to the current block, or starts a new block with it."""

    def __init__(self, source: MotifSource) -> None:
        self._source = source
        self._block = TextBlock()
        self.blocks = [self._block]

    def parse_line(self, line_number: int, text: str) -> None:
        """Process one stripped, non-empty line."""
        if text[0] == ">":
            if self._block.has_matrix or self._block.has_fasta_header:
                self._start_block()
            self._block.titles = [text]
            self._block.line_number = line_number
            self._block.has_fasta_header = True
            self._block.homer_title = parse_homer_title(text)
        elif text == "//":
            self._start_block()
        elif self._block.error and not self._starts_next_motif(line_number, text):
            self._source.check_single_format(text, line_number, "JASPAR")
            self._append_row(line_number, [])
        elif not self._continue_matrix(line_number, text) and (fields := split_fields(text)):
            if self._block.error:
                self._start_block()
            self._parse_fields(line_number, text, fields)
            if not self._block.line_number:
                self._block.line_number = line_number

    def reject_line(self, line_number: int, error: InputError) -> None:
        """Mark the current block as invalid, and keep the line as one of its rows."""
        check_motif_count(len(self.blocks) - 1, self._source.path)
        self._block.error = self._block.error or check_motif_error(error)
        self._append_row(line_number, [])

    def _continue_matrix(self, line_number: int, text: str) -> bool:
        """Add a row of one of the two commonest forms, for which no other rule needs testing."""
        block = self._block
        if not block.has_fasta_header or block.header:
            return False
        is_bracketed = text[-1] == "]" and text[0] in BASES and len(block.rows) < len(BASES)
        if is_bracketed:
            label, _, text = text[:-1].partition("[")
            if len(label.rstrip()) != 1 or len(block.rows) != len(block.row_labels):
                return False
        try:
            row = list(map(float, text.split()))
        except ValueError:
            return False
        if not row:
            return False
        if is_bracketed:
            block.row_labels.append(label[0])
            block.has_brackets = True
            block.homer_title = None
        block.rows.append(row)
        block.row_line_numbers.append(line_number)
        return True

    def _starts_next_motif(self, line_number: int, text: str) -> bool:
        """Return whether a line that is not a `>` title ends the current, invalid block."""
        if self._block.has_fasta_header:
            return False
        fields = split_fields(text)
        if any(map(is_number, fields)):
            is_after_gap = line_number > self._block.row_line_numbers[-1] + 1
            return is_after_gap and bool(self._block.row_labels) and fields[0] in ("A", "a")
        return not resembles_row(fields)

    def _parse_fields(self, line_number: int, text: str, fields: list[str]) -> None:
        label = _CODE_BY_LABEL.get(fields[0])
        if label and label not in BASES and len(fields) != 5:  # It is not a row's consensus.
            label = None
        try:
            row = list(map(float, fields[1:] if label else fields))
        except ValueError:
            row = []

        header = self._block.header
        if label and row:
            self._add_labeled_row(line_number, text, label, row)
        elif header and (row or resembles_row(fields)):
            row = header.parse_row(self._source, fields, line_number, self._get_motif_id())
            self._append_row(line_number, row)
        elif row:
            if self._is_after_matrix_gap(line_number):
                self._start_block()
            self._append_row(line_number, row)
        elif new_header := ColumnHeader.from_fields(fields):
            if self._block.has_matrix:
                self._start_block()
            self._block.header = new_header
        elif not self._is_ignored_line(text, fields):
            self._check_title(line_number, text, fields)
            if self._block.has_matrix:
                self._start_block()
            self._block.titles.append(text)

    def _start_block(self) -> None:
        check_motif_count(len(self.blocks) - 1, self._source.path)
        self._block = TextBlock()
        self.blocks.append(self._block)

    def _append_row(self, line_number: int, row: list[float]) -> None:
        self._block.rows.append(row)
        self._block.row_line_numbers.append(line_number)

    def _add_labeled_row(self, line_number: int, text: str, label: str, row: list[float]) -> None:
        if self._block.header or (len(self._block.rows) == 4 and self._has_all_bases()):
            self._start_block()
        block = self._block
        block.homer_title = None
        if not block.row_labels and len(block.rows) == 1 and is_index_sequence(block.rows[0]):
            # The previous line numbers the columns.
            block.rows.clear()
            block.row_line_numbers.clear()
        block.has_brackets = "[" in text
        if block.has_brackets and "]" not in text:
            message = f"row {label} has no closing ]: is the file truncated?"
            raise self._make_error(message, line_number)
        block.row_labels.append(label)
        block.rows.append(row)
        block.row_line_numbers.append(line_number)

    def _has_all_bases(self) -> bool:
        """Return whether the block's four rows are bases, not positions led by their consensus."""
        block = self._block
        if len(block.rows[0]) != 4 or block.has_brackets or not block.row_labels:
            return True
        return not block.has_fasta_header and sorted(block.row_labels) == list(BASES)

    def _is_after_matrix_gap(self, line_number: int) -> bool:
        """Return whether an unlabeled row is separated from a complete, untitled 4-row matrix.

        Only a gap separates such matrices: 16 or 20 consecutive rows are pairs or amino acids.
        """
        block = self._block
        if len(block.rows) != 4 or block.row_labels or block.titles:
            return False
        if len(block.rows[0]) in MATRIX_COLUMN_COUNTS:  # The rows may be positions.
            return False
        previous_line_number, last_line_number = block.row_line_numbers[-2:]
        return line_number - last_line_number > last_line_number - previous_line_number

    def _is_ignored_line(self, text: str, fields: list[str]) -> bool:
        """Return whether a line numbers the columns, or is a footnote such as `E=0.1`."""
        first_field, *other_fields = fields
        if not other_fields:
            return False
        r_column_names = [f"{first_field[0]}{index + 1}" for index in range(len(fields))]
        if fields == r_column_names and not self._block.rows:  # V1, V2, ...
            return True
        if not all(map(is_number, other_fields)):
            return False
        if text.startswith(f"{first_field}="):
            return True
        is_position_row = first_field.lower() in POSITION_LABELS
        return is_position_row and is_index_sequence(list(map(float, other_fields)))

    def _check_title(self, line_number: int, text: str, fields: list[str]) -> None:
        """Raise an error if a non-numeric line is a corrupted row or belongs to another format."""
        first_field, *other_fields = fields
        is_symbol = len(first_field) == 1 and first_field.isalpha()
        if is_symbol and other_fields and all(map(is_number, other_fields)):
            raise self._make_error(
                f"a row is labeled {first_field}, expected A, C, G, T or U: "
                "is this a protein motif?",
                line_number,
            )
        self._source.check_single_format(text, line_number, "JASPAR")
        if resembles_row(fields) or self._is_inside_matrix(line_number, first_field):
            cells = other_fields if first_field in _CODE_BY_LABEL else fields
            # This raises the more specific error if a cell is not a number.
            self._source.parse_numbers(cells, line_number, self._get_motif_id())
            raise self._make_error(f"row {first_field} has no numbers", line_number)

    def _is_inside_matrix(self, line_number: int, first_field: str) -> bool:
        """Return whether a line directly follows a row, where no title can be expected."""
        block = self._block
        if not block.rows or block.row_line_numbers[-1] != line_number - 1:
            return False
        if len(block.row_labels) == 4:
            return False
        return block.has_fasta_header or first_field[0] in "0123456789-."

    def _get_motif_id(self) -> str:
        motif_id, _ = self._block.get_id_and_name(self._source.default_id)
        return motif_id

    def _make_error(self, message: str, line_number: int) -> InputError:
        return self._source.make_error(message, line_number, self._get_motif_id())


def resembles_row(fields: list[str]) -> bool:
    """Return whether at least two of `fields`, and at least half, look like numeric cells."""
    cell_count = len([text for text in fields if _NUMERIC_CELL.fullmatch(text)])
    return cell_count >= 2 and 2 * cell_count >= len(fields)
