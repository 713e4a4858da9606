"""The input of every reader: the lines of a file, the user's options, and error helpers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from fastscan.errors import InputError, LimitError
from fastscan.models.families import check_pseudocount
from fastscan.models.kmers import BASES
lazy from fastscan.models.matrix_tables import PositionAxis, describe_invalid_number
lazy from fastscan.sequences.numbered_rows import (
    NUMBERED_ROW,
    resembles_data_row,
    warn_about_skipped_rows,
)

type ValueType = Literal["counts", "probabilities", "weights", "energies"]
type SourceLine = tuple[int, str]  # The line number, from 1, and the stripped text.
type FormatFamily = Literal["MEME", "TRANSFAC", "JASPAR"]

MAX_MOTIFS = 200_000

_PROTEIN_ALPHABET_SIZE = 20
_COMPRESSION_SUFFIX = re.compile(r"\.(gz|bgz|bz2|xz|zst)$", re.IGNORECASE)
_FORMAT_SUFFIX = re.compile(r"\.[a-z]{2,}\d?$|\.[A-Z]{3,}$")  # But not a version, as in MA0001.1.
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|;(\s|$)|```|sep=.$")  # But not #DIV/0!
_ENERGY_TERM = re.compile(
    r"\b(?<!-)(energy|energies|kcal|kj/mol|ddg|δδg|lower is better)\b", re.IGNORECASE
)  # But not -ddG, which is negated.
_PREAMBLE_LINE_COUNT = 10
_COMMENT_FIRST_CHARACTERS = "#;`s"
_FIELD_SEPARATOR = re.compile(r"[\s,;]+")
_ID_COLUMN_NAME = re.compile(r'"?(id|name|motif|matrix|tf|factor)', re.IGNORECASE)
# Lines that only one family of formats has. Each group is named after its `FormatFamily`.
_FORMAT_MARKER = re.compile(
    r"(?P<MEME>letter-probability\s)|(?P<TRANSFAC>P[0O]\s+A\s|XX$)|(?P<JASPAR>>)", re.IGNORECASE
)


class NoMotifsError(InputError):
    """A file is not a DNA motif file at all. In a directory, such a file is skipped."""


class MixedFormatsError(InputError):
    """A file contains motifs of two formats, so that it cannot be divided into motifs."""


class InvalidMotif(NamedTuple):
    """An entry of a collection that cannot be read. `id` is None for an entire file."""

    id: str | None
    name: str
    error: InputError


@dataclass(frozen=True)
class ReadOptions:
    """The validated keywords of `read_motifs`. `value_type` is its keyword `values`."""

    pseudocount: float = 1.0
    value_type: ValueType | None = None
    layout: PositionAxis | None = None

    def __post_init__(self) -> None:
        check_pseudocount(self.pseudocount)
        if self.value_type not in (None, "counts", "probabilities", "weights", "energies"):
            raise InputError(
                f"values is {self.value_type!r}, "
                "expected counts, probabilities, weights or energies"
            )
        if self.layout not in (None, "rows", "columns"):
            raise InputError(f"layout is {self.layout!r}, expected rows or columns")


@dataclass(frozen=True)
class MotifSource:
    """One motif file, and the options to read it with.

    A reader returns the valid motifs, and appends the others to `invalid_motifs`.
    """

    path: str
    lines: list[str]
    options: ReadOptions = ReadOptions()
    invalid_motifs: list[InvalidMotif] = field(default_factory=list)

    @cached_property
    def default_id(self) -> str:
        """The ID of a motif for which the source gives none."""
        return get_file_stem(self.path) if self.lines else "motif"

    @cached_property
    def mentions_energies(self) -> bool:
        """Whether a comment or a title at the start of the file says that it has energies."""
        return any(map(_ENERGY_TERM.search, self.lines[:_PREAMBLE_LINE_COUNT]))

    @property
    def suffix(self) -> str:
        """The lowercase suffix of the file name, ignoring a compression suffix."""
        _, dot, suffix = _COMPRESSION_SUFFIX.sub("", self.path).rpartition(".")
        return "" if "/" in suffix or not dot else f".{suffix.lower()}"

    def get_numbered_id(self, index: int, motif_count: int) -> str:
        """Return the default ID of the motif at `index`, numbered if the file has several."""
        if motif_count == 1:
            return self.default_id
        return f"{self.default_id}_{index + 1}"

    def iter_data_lines(self) -> Iterator[SourceLine]:
        """Yield every line except blank lines, comments, code fences and a spreadsheet's `sep=`."""
        for line_number, line in enumerate(self.lines, 1):
            text = line.strip()
            if not text:
                continue
            is_comment = text[0] in _COMMENT_FIRST_CHARACTERS and _COMMENT.match(text)
            if not is_comment or self._is_numbered_row(text):
                yield line_number, text

    def find_skipped_rows(self) -> list[int]:
        """Return the line numbers of the comments that start like `#1` and resemble rows."""
        return [
            line_number
            for line_number, line in enumerate(self.lines, 1)
            if "#" in line
            and NUMBERED_ROW.match(text := line.strip())
            and _COMMENT.match(text)
            and resembles_data_row(text)
            and not self._is_numbered_row(text)
        ]

    def warn_about_skipped_rows(self) -> None:
        if line_numbers := self.find_skipped_rows():
            warn_about_skipped_rows(self.path, len(line_numbers), line_numbers[0])

    def _is_numbered_row(self, text: str) -> bool:
        is_candidate = text[1:2].isdigit() and resembles_data_row(text)
        return is_candidate and _count_fields(text) in self._numbered_row_lengths

    @cached_property
    def _numbered_row_lengths(self) -> tuple[int, ...]:
        """The field counts with which a line like `#1 ...` is a row of a table.

        There are none if it may be a commented-out row: if other rows start with a digit, in a
        column that is not named as one of IDs.
        """
        texts = [text for text in map(str.strip, self.lines) if text and not _COMMENT.match(text)]
        if not texts or texts[0][0] == ">" or (field_count := _count_fields(texts[-1])) < 2:
            return ()
        if any(text[0].isdigit() for text in texts) and not _ID_COLUMN_NAME.match(texts[0]):
            return ()
        # Under a header, rows may have one more field: their names.
        return (field_count,) if len(texts) > 1 else (field_count, field_count + 1)

    def format_location(self, line_number: int | None = None, motif_id: str | None = None) -> str:
        """Return the context of a message, such as `motifs.meme, line 4: motif M1`."""
        location = self.path
        if line_number:
            location += f", line {line_number}"
        if motif_id is not None:
            location += f": motif {motif_id[:80]}"
        return location

    def make_error(
        self, message: str, line_number: int | None = None, motif_id: str | None = None
    ) -> InputError:
        """Return an error with `message` that names the file, the line and the motif."""
        return InputError(f"{self.format_location(line_number, motif_id)}: {message}")

    def make_alphabet_error(self, alphabet: str, line_number: int | None = None) -> NoMotifsError:
        """Return the error for an `alphabet` that is neither DNA nor RNA."""
        description = "protein" if len(alphabet) >= _PROTEIN_ALPHABET_SIZE else "not DNA"
        return NoMotifsError(
            f"{self.format_location(line_number)}: the alphabet {alphabet[:30]!r} is "
            f"{description}, expected ACGT or ACGU"
        )

    def check_single_format(self, text: str, line_number: int, expected: FormatFamily) -> None:
        """Raise an error if `text` belongs to another format, whose motifs would be misread."""
        marker = _FORMAT_MARKER.match(text)
        if marker and marker.lastgroup != expected:
            raise MixedFormatsError(
                f"{self.format_location(line_number)}: found a {marker.lastgroup}-style motif, "
                f"expected {expected}-style motifs only: put each format in a separate file"
            )

    def parse_numbers(
        self, fields: list[str], line_number: int | None, motif_id: str | None
    ) -> list[float]:
        """Convert `fields` to floats, or raise an error that quotes the first invalid one."""
        try:
            return list(map(float, fields))
        except ValueError:
            invalid_field = next(field for field in fields if not is_number(field))
        raise self.make_error(describe_invalid_number(invalid_field), line_number, motif_id)


def _count_fields(text: str) -> int:
    return len(_FIELD_SEPARATOR.split(text))


def check_motif_count(motif_count: int, location: str) -> None:
    """Raise `LimitError` if the motifs that `location` has so far exceed `MAX_MOTIFS`."""
    if motif_count > MAX_MOTIFS:
        raise LimitError(f"{location}: there are too many motifs; the limit is {MAX_MOTIFS:,}")


def check_motif_error(error: InputError) -> InputError:
    """Return an `error` that concerns one motif, and raise one that concerns the entire file."""
    if isinstance(error, NoMotifsError | MixedFormatsError):
        raise error
    return error.with_traceback(None)


def get_file_stem(path: str) -> str:
    """Return the file name without suffixes or whitespace, or "motif" if it has no useful name."""
    if path == "-" or path.startswith(("/dev/", "/proc/")):
        return "motif"
    stem = _FORMAT_SUFFIX.sub("", _COMPRESSION_SUFFIX.sub("", Path(path).name))
    valid_unicode_stem = stem.encode(errors="replace").decode()
    return "_".join(valid_unicode_stem.split()) or "motif"


def is_number(field: str) -> bool:
    """Return whether `float` accepts `field`."""
    try:
        float(field)
    except ValueError:
        return False
    return True


def find_base_indices(alphabet: Sequence[str]) -> list[int] | None:
    """Return the indices of A, C, G and T (or U) in `alphabet`, or None for any other alphabet."""
    bases = [symbol.upper().replace("U", "T") for symbol in alphabet]
    if sorted(bases) != list(BASES):
        return None
    return [bases.index(base) for base in BASES]
