"""Convert a table of peaks or other intervals to `Regions`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError, warn
from fastscan.sequences.column_names import TableDialect
from fastscan.sequences.delimited import MAX_INTEGER_DIGITS, parse_integer
from fastscan.sequences.region_dialects import HOMER, LOCUS, MANORM, find_region_columns
from fastscan.sequences.region_list import (
    MISSING_LABELS,
    Regions,
    find_centers,
    make_default_label,
)
from fastscan.sequences.tables import DelimitedTable
from fastscan.sequences.ucsc_bins import reject_bin_column

_MISSING_INTEGER = np.iinfo(np.int64).min // 2
_SCIENTIFIC_NUMBER = re.compile(r"\d(\.\d+)?[eE]\+?\d+")
_STRAND_SIGNS = {
    **dict.fromkeys(("+", "1", "+1", "1.0", "plus", "forward"), 1),
    **dict.fromkeys(("-", "\N{MINUS SIGN}", "-1", "-1.0", "minus", "reverse"), -1),
    **dict.fromkeys((".", "*", "?", "", "0", "na", "nan"), 0),
}
_HOMER_STRAND_SIGNS = {**_STRAND_SIGNS, "0": 1, "1": -1}
_INTEGER_ROLES = ("start", "end", "length", "summit", "summit_offset")


class RegionTable(NamedTuple):
    """Regions with their default anchors, and whether the table gives summits."""

    regions: Regions
    has_summits: bool = False


def parse_region_table(table: DelimitedTable) -> RegionTable:
    """Read the rows of `table`, in the dialect that its header or first row shows."""
    if not table.first_row:
        warn(f"{table.name} contains no regions")
        return RegionTable(Regions.from_tuples([]))
    table = reject_bin_column(table)
    match = find_region_columns(table)
    if match is None:
        raise _make_layout_error(table)
    names: list[str] = []
    labels: list[str] = []
    interned_names: dict[str, str] = {}  # One string for each record, instead of for each row.
    batches = []
    for line_numbers, columns in table.iter_column_batches(match.indices):
        if "locus" in columns:
            columns = _split_loci(table, line_numbers, columns["locus"])
        names += map(interned_names.setdefault, columns["record"], columns["record"], strict=True)
        labels += columns.get("label") or [""] * len(line_numbers)
        batches.append(_parse_numbers(table, match.dialect, line_numbers, columns))
    arrays = {role: np.concatenate([batch[role] for batch in batches]) for role in batches[0]}

    coordinate_base = _find_coordinate_base(match.dialect, arrays)
    starts = arrays["start"] - coordinate_base
    ends = arrays["end"]
    if table.header is None:
        _check_for_row_numbers(table, names, labels, starts, ends)
    if not MISSING_LABELS.isdisjoint(labels):
        labels = [
            make_default_label(name, start, end) if label in MISSING_LABELS else label
            for name, start, end, label in zip(
                names, starts.tolist(), ends.tolist(), labels, strict=True
            )
        ]
    regions = Regions(
        names,
        starts,
        ends,
        labels,
        file_name=table.name,
        line_numbers=arrays["line_number"],
        strands=arrays.get("strand", np.empty(0)).astype(np.int8),
    )
    if match.dialect is HOMER:  # HOMER centers its peaks, and calls those without a strand "+".
        return RegionTable(
            replace(regions, anchors=find_centers(starts, ends, regions.strands)), True
        )
    # Older versions of MAnorm write summits as 0-based offsets.
    offset_base = 0 if match.dialect is MANORM else coordinate_base
    return _anchor_at_summits(regions, arrays, coordinate_base, offset_base)


def _make_layout_error(table: DelimitedTable) -> InputError:
    line_number, row = next(table.rows)
    if row[0].startswith(">"):
        return table.make_error(line_number, "this looks like FASTA, expected regions as BED")
    if table.header is not None:
        return InputError(
            f"{table.name}: found the columns {' '.join(table.header)[:80]!r}, "
            "expected chrom, start and end"
        )
    return table.make_error(
        line_number,
        f"found {' '.join(row)[:40]!r}, expected chromosome, start and end in three columns, "
        "or chr:start-end",
    )


def _split_loci(
    table: DelimitedTable, line_numbers: Sequence[int], loci: Sequence[str]
) -> dict[str, Sequence[str]]:
    """Convert a column of `chr:start-end` to a column for each of its parts."""
    rows = []
    for line_number, locus in zip(line_numbers, loci, strict=True):
        match = LOCUS.fullmatch(locus)
        if match is None:
            raise table.make_error(line_number, f"found {locus[:40]!r}, expected chr:start-end")
        label, *other_parts = match.groups("")
        rows.append((label or locus, *other_parts))
    return dict(zip(LOCUS.groupindex, zip(*rows, strict=True), strict=True))


def _parse_numbers(
    table: DelimitedTable,
    dialect: TableDialect,
    line_numbers: Sequence[int],
    columns: dict[str, Sequence[str]],
) -> dict[str, NDArray[np.int64]]:
    """Convert the coordinates and strands of a batch, and raise an error for an invalid one."""
    arrays = {role: _parse_integers(columns[role]) for role in _INTEGER_ROLES if role in columns}
    arrays["line_number"] = np.array(line_numbers, np.int64)
    is_invalid = np.minimum(arrays["start"], arrays["end"]) == _MISSING_INTEGER
    if is_invalid.any():
        row = int(is_invalid.argmax())
        role = "start" if arrays["start"][row] == _MISSING_INTEGER else "end"
        raise table.make_error(line_numbers[row], _describe_coordinate(role, columns[role][row]))
    if strands := columns.get("strand"):
        if table.header is None and {"+", "-"}.isdisjoint(strands):
            strands = ["."] * len(strands)  # The sixth column may hold something else.
        known_signs = _HOMER_STRAND_SIGNS if dialect is HOMER else _STRAND_SIGNS
        signs = {}
        for strand in dict.fromkeys(strands):
            if strand.lower() not in known_signs:
                message = f"strand is {strand[:20]!r}, expected +, - or ."
                raise table.make_error(line_numbers[strands.index(strand)], message)
            signs[strand] = known_signs[strand.lower()]
        arrays["strand"] = np.fromiter(map(signs.__getitem__, strands), np.int64, len(strands))
    return arrays


def _parse_integers(fields: Sequence[str]) -> NDArray[np.int64]:
    """Parse `fields`, with `_MISSING_INTEGER` for any that is no integer."""
    digits = "".join(fields)
    is_plain = digits.isascii() and digits.isdecimal() and all(fields)
    if is_plain and max(map(len, fields)) <= MAX_INTEGER_DIGITS:
        return np.fromstring(" ".join(fields), np.int64, sep=" ")
    numbers = map(parse_integer, fields)
    return np.array([_MISSING_INTEGER if n is None else n for n in numbers], np.int64)


def _describe_coordinate(role: str, field: str) -> str:
    message = f"{role} is {field[:40]!r}, expected an integer"
    if _SCIENTIFIC_NUMBER.fullmatch(field):
        return f'{message}; this one has lost digits, so write the file again (in awk, with "%d")'
    if field.replace("_", "").isalpha():
        return f"{message}, or a header with the columns chrom, start and end"
    return message


def _find_coordinate_base(dialect: TableDialect, arrays: dict[str, NDArray[np.int64]]) -> int:
    """Return the base that a column of lengths implies, or else the dialect's."""
    if "length" in arrays and dialect.name != "positions":
        excess = arrays["length"] - (arrays["end"] - arrays["start"])
        for coordinate_base in (0, 1):
            if (excess == coordinate_base).all():
                return coordinate_base
    return dialect.coordinate_base


def _check_for_row_numbers(
    table: DelimitedTable,
    names: list[str],
    labels: list[str],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> None:
    """Refuse row numbers before numeric chromosomes, which would otherwise be read as BED."""
    if len(names) < 2 or names[0] not in ("0", "1") or starts.min() < 1:
        return
    is_numbered = all(name == str(number) for number, name in enumerate(names, int(names[0])))
    if is_numbered and (_parse_integers(labels) >= ends).all():
        raise InputError(
            f"{table.name}: the first column holds row numbers, expected chromosomes; "
            "remove it, or add a header with chrom, start and end"
        )


def _anchor_at_summits(
    regions: Regions, arrays: dict[str, NDArray[np.int64]], coordinate_base: int, offset_base: int
) -> RegionTable:
    """Use a summit column, as coordinates or as offsets, if its values lie within their regions."""
    if "summit_offset" in arrays:
        values = arrays["summit_offset"]
        candidate_summits = [regions.starts + values]
    elif "summit" in arrays:
        values = arrays["summit"]
        candidate_summits = [values - coordinate_base, regions.starts + values - offset_base]
    else:
        return RegionTable(regions)
    has_summit = values >= 0  # narrowPeak has -1 for none.
    for summits in candidate_summits:
        is_inside = has_summit & (regions.starts <= summits) & (summits <= regions.ends)
        if 2 * is_inside.sum() > has_summit.sum():
            if outside_count := int(has_summit.sum() - is_inside.sum()):
                location = regions.format_location(int((has_summit & ~is_inside).argmax()))
                warn(f"ignored {outside_count:,} summits outside their regions, as in {location}")
            anchors = np.where(is_inside, summits, regions.anchors)
            return RegionTable(replace(regions, anchors=anchors), True)
    return RegionTable(regions)
