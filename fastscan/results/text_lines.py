"""Format columns as lines of text, with a kernel that releases the GIL.

A line is described by a sequence of fields. `format_lines` translates the fields into the tables
of `kernels.text_formatting`.
"""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels import text_formatting
from fastscan.kernels.number_formatting import MAX_DECIMALS, MAX_NUMBER_LENGTH
from fastscan.models.factors import SCORE_SCALE
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.hit_batch import HitBatch
from fastscan.sequences.chunk import StringArray

_EMPTY_SEQUENCE = np.empty(0, np.uint8)
_EMPTY_INTEGERS = np.empty(0, np.int64)
_NO_HITS = text_formatting.HitRows(
    np.empty((0, 0), np.int32), _EMPTY_INTEGERS, _EMPTY_INTEGERS, _EMPTY_INTEGERS, 1.0
)
_STRING_PADDING = np.zeros(text_formatting.PADDING, np.uint8)
_ZERO = np.zeros(1, np.int64)
_BEYOND_ALL_POSITIONS = np.array([np.iinfo(np.int64).max])
# Up to this length, every line reserves capacity for the longest string of a field.
_MAX_RESERVED_STRING_LENGTH = 256


class HitCell(IntEnum):
    """A column that the kernel derives from the rows of a `HitBatch`, faster than NumPy would."""

    SEGMENT_INDEX = text_formatting.SEGMENT_INDEX_CELL
    START = text_formatting.START_CELL
    ONE_BASED_START = text_formatting.ONE_BASED_START_CELL
    END = text_formatting.END_CELL
    MOTIF_STRAND_INDEX = text_formatting.MOTIF_STRAND_INDEX_CELL
    SCORE = text_formatting.SCORE_CELL
    SIGNED_WIDTH = text_formatting.SIGNED_WIDTH_CELL


type FieldValues = NDArray[np.integer] | HitCell


class IntegerField(NamedTuple):
    """An integer on each line."""

    values: FieldValues


class FloatField(NamedTuple):
    """A float on each line, as in 12.345 or 1.234e-05, with no sign on zero.

    Fixed notation falls back to scientific notation if it would need more than 15 digits.
    """

    values: NDArray[np.float64] | HitCell
    decimals: int = 3
    is_scientific: bool = False


class StringField(NamedTuple):
    """One of `strings` on each line, selected by `indices`."""

    strings: StringArray
    indices: FieldValues


class SiteField(NamedTuple):
    """Bases of `sequence` in upper case, as their strand reads them.

    All sites of a line must share one `sequence`.
    """

    sequence: NDArray[np.uint8]
    starts: NDArray[np.integer]
    signed_widths: FieldValues  # Negated on the minus strand.


# A `str` is written unchanged on every line.
type Field = IntegerField | FloatField | StringField | SiteField | str


def join_fields(delimiter: str, fields: Iterable[Field]) -> list[Field]:
    """Return `fields` with `delimiter` between them."""
    joined: list[Field] = []
    for field in fields:
        joined += [field, delimiter]
    return joined[:-1]


def format_lines(
    fields: Sequence[Field],
    line_count: int,
    batch: HitBatch | None = None,
    buffer_pool: BufferPool | None = None,
) -> memoryview:
    """Format `line_count` lines, each the concatenation of `fields`. No newline is added.

    Fields that use a `HitCell` require `batch`, with one hit for each line. The result is a view
    of a buffer from `buffer_pool`, if one is given.
    """
    builder = _LineBuilder(line_count, batch)
    for field in fields:
        builder.add_field(field)
    return builder.format_text(buffer_pool)


def make_hit_site_field(batch: HitBatch) -> SiteField:
    """Return the `site` column of `batch`, for `format_lines` with the same `batch`."""
    return SiteField(batch.chunk.sequence, batch.site_starts, HitCell.SIGNED_WIDTH)


class _LineBuilder:
    """Collects the kernel's arguments field by field."""

    def __init__(self, line_count: int, batch: HitBatch | None) -> None:
        assert batch is None or len(batch) == line_count
        self._line_count = line_count
        self._batch = batch
        self._field_rows: list[list[int]] = []
        self._columns: list[NDArray[np.integer] | int] = []
        self._string_data: list[NDArray[np.uint8]] = []
        self._string_lengths = [_ZERO]  # Their cumulative sum gives the offsets.
        self._string_count = 0
        self._sequence = _EMPTY_SEQUENCE
        self._line_capacity = 0  # An upper bound on the mean length of a line.

    def add_field(self, field: Field) -> None:
        """Append `field` to the line."""
        if isinstance(field, str):
            self._add_constant(field)
        elif isinstance(field, IntegerField):
            self._add_row(text_formatting.INTEGER, field.values, 0, MAX_NUMBER_LENGTH)
        elif isinstance(field, FloatField):
            self._add_floats(field)
        elif isinstance(field, StringField):
            self._add_strings(field.strings, field.indices)
        else:
            self._add_sites(field)

    def format_text(self, buffer_pool: BufferPool | None) -> memoryview:
        """Run the kernel, and return the text."""
        columns = np.empty((len(self._columns), self._line_count), np.int64)
        for index, values in enumerate(self._columns):
            columns[index] = values
        cells = np.zeros(text_formatting.FIRST_COLUMN_CELL + len(columns), np.int64)
        strings = text_formatting.PackedStrings(
            np.concatenate([*self._string_data, _STRING_PADDING]),
            np.concatenate(self._string_lengths).cumsum(),
        )
        capacity = self._line_capacity * self._line_count + text_formatting.PADDING
        output = buffer_pool.acquire(capacity) if buffer_pool else np.empty(capacity, np.uint8)
        length = text_formatting.format_rows(
            np.array(self._field_rows),
            self._is_hit_line(),
            columns,
            _NO_HITS if self._batch is None else _make_hit_rows(self._batch),
            cells,
            strings,
            self._sequence,
            output,
        )
        return output.data[:length]

    def _is_hit_line(self) -> bool:
        """Return whether the kernel's loop for the default columns of hits applies."""
        delimiter = self._field_rows[0][text_formatting.FIELD_DELIMITER]
        if self._batch is None or delimiter == text_formatting.NO_DELIMITER:
            return False
        segment_count = len(self._batch.chunk.segment_offsets)
        return self._field_rows == text_formatting.make_hit_line_fields(delimiter, segment_count)

    def _add_constant(self, text: str) -> None:
        # One ASCII character costs least as the delimiter of the preceding field.
        if self._field_rows and len(text) == 1 and text.isascii() and text != "\0":
            previous_row = self._field_rows[-1]
            if previous_row[text_formatting.FIELD_DELIMITER] == text_formatting.NO_DELIMITER:
                previous_row[text_formatting.FIELD_DELIMITER] = ord(text)
                return
        self._add_strings(StringArray.from_strings([text]), 0)

    def _add_floats(self, field: FloatField) -> None:
        if not 0 <= field.decimals <= MAX_DECIMALS:
            raise ValueError(f"decimals is {field.decimals}, expected 0 to {MAX_DECIMALS}")
        kind = text_formatting.SCIENTIFIC if field.is_scientific else text_formatting.FIXED
        bits: FieldValues
        if isinstance(field.values, HitCell):
            bits = field.values
        else:
            bits = np.asarray(field.values, np.float64).view(np.int64)
        self._add_row(kind, bits, field.decimals, MAX_NUMBER_LENGTH)

    def _add_strings(self, strings: StringArray, indices: FieldValues | int) -> None:
        lengths = strings.offsets[1:] - strings.offsets[:-1]
        capacity = int(lengths.max(initial=0))
        if capacity > _MAX_RESERVED_STRING_LENGTH:
            # One long name must not set the capacity of every line, so use the mean length.
            used_lengths = lengths[self._resolve_indices(indices)]
            capacity = int(used_lengths.sum()) // max(used_lengths.size, 1) + 1
        self._add_row(text_formatting.STRING, indices, self._string_count, capacity)
        self._string_data.append(strings.data)
        self._string_lengths.append(lengths)
        self._string_count += len(lengths)

    def _add_sites(self, field: SiteField) -> None:
        if isinstance(field.signed_widths, HitCell):
            assert self._batch is not None
            max_width = self._batch.schema.max_width
        else:
            max_width = int(np.abs(field.signed_widths).max(initial=0))
        self._sequence = field.sequence
        width_cell = self._assign_cell(field.signed_widths)
        self._add_row(text_formatting.SITE, field.starts, width_cell, max_width)

    def _add_row(self, kind: int, values: FieldValues | int, parameter: int, capacity: int) -> None:
        """Append a row to the field table, and reserve `capacity` bytes and a delimiter."""
        cell = self._assign_cell(values)
        self._field_rows.append([kind, cell, parameter, text_formatting.NO_DELIMITER])
        self._line_capacity += capacity + 1

    def _assign_cell(self, values: FieldValues | int) -> int:
        """Return the index of the cell in which the kernel will find `values`."""
        if isinstance(values, HitCell):
            assert self._batch is not None
            return int(values)
        self._columns.append(values)
        return text_formatting.FIRST_COLUMN_CELL + len(self._columns) - 1

    def _resolve_indices(self, indices: FieldValues | int) -> NDArray[np.integer] | int:
        """Replace a `HitCell` with the indices that it stands for."""
        if not isinstance(indices, HitCell):
            return indices
        assert self._batch is not None
        if indices is HitCell.SEGMENT_INDEX:
            return self._batch.segment_index
        assert indices is HitCell.MOTIF_STRAND_INDEX
        return self._batch.motif_strand_index


def _make_hit_rows(batch: HitBatch) -> text_formatting.HitRows:
    chunk = batch.chunk
    return text_formatting.HitRows(
        rows=np.require(batch.rows, np.int32, ["C_CONTIGUOUS", "WRITEABLE"]),
        segment_offsets=np.concatenate([chunk.segment_offsets, _BEYOND_ALL_POSITIONS]),
        coordinate_shifts=chunk.segment_coordinates - chunk.segment_offsets,
        motif_widths=np.require(batch.schema.motif_widths, requirements=["WRITEABLE"]),
        score_unit=1 / SCORE_SCALE,
    )
