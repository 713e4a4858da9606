"""The conventions of region tables: which column has which role, and where coordinates start."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from fastscan.sequences.column_names import (
    DialectMatch,
    TableDialect,
    is_default_header,
    match_dialect,
    normalize_column_name,
)
from fastscan.sequences.delimited import parse_integer, split_coordinate_row
from fastscan.sequences.tables import DATA_FRAME_NAME, DelimitedTable

_NUMBER = r"\d{1,3}(?:,\d{3}){1,4}|\d{1,15}"
# chr1:5-9, also with the separators of single-cell tools, and bedtools' name and strand.
LOCUS = re.compile(
    rf"(?:(?P<label>.*)::)?+(?P<record>\S+)[-:_](?P<start>{_NUMBER})(?:[-_]|\.\.)(?P<end>{_NUMBER})"
    r"(?:[(:](?P<strand>[-+.*])\)?)?"
)

_COLUMN_NAMES = {
    "record": "chrom chr chromosome seqnames seqname seqid sequencename contig scaffold chrname "
    "chromname sequence seq",
    "start": "start chromstart txstart peakstart regionstart startpos startposition begin from",
    "end": "end chromend txend peakend regionend endpos endposition stop to",
    "label": "name label peakid peakname id regionid regionname region peak geneid gene genename "
    "symbol",
    "strand": "strand",
    "length": "width length len size",
    "summit": "abssummit summit peaksummit summitpos summitposition",
}
_COLUMNS = {role: names.split() for role, names in _COLUMN_NAMES.items()}
_INTERVAL = ("record", "start", "end")
_STRANDED_INTERVAL = (*_INTERVAL, "strand")
_BIOMART_COLUMNS = {
    "record": ("chromosomescaffoldname", "chromosomename"),
    "start": ("transcriptstartbp", "transcriptstart", "genestartbp", "startposition"),
    "end": ("transcriptendbp", "transcriptend", "geneendbp", "endposition"),
    "label": ("transcriptstableid", "ensembltranscriptid", "genestableid", "ensemblgeneid"),
    "strand": ("strand",),
}
_LOCUS_NAMES = ("locus", "coordinates", "coords", "location", "interval", "region", "regions")

HOMER = TableDialect("HOMER", {**_COLUMNS, "label": ["homerid"]}, _INTERVAL, ["homerid"], 1)
MANORM = TableDialect("MAnorm", _COLUMNS, (*_INTERVAL, "summit"), ["mvalue"], 1)
_BED = TableDialect("BED", _COLUMNS, _INTERVAL)
_SAF = TableDialect("SAF", {**_COLUMNS, "record": ["chr"]}, _STRANDED_INTERVAL, ["geneid"], 1)
_LOCI = TableDialect(
    "chr:start-end", {"locus": (*_LOCUS_NAMES, "peak", "peaks", "name", "id")}, ["locus"]
)
_NARROW_PEAK_COLUMNS = {**_COLUMNS, "label": ["name"], "summit_offset": ["peak"]}
_ONE_BASED_COLUMNS = {
    **_COLUMNS,
    "start": ["start1based"],
    "end": ["end1based", *_COLUMNS["end"]],
}
# The first match is used. A column of lengths overrides a dialect's coordinate base.
_DIALECTS = (
    HOMER,
    MANORM,
    TableDialect("MACS", _COLUMNS, _INTERVAL, ["abssummit"], 1),
    TableDialect("GRanges", _NARROW_PEAK_COLUMNS, (*_INTERVAL, "summit_offset"), ["seqnames"], 1),
    TableDialect("GRanges or DiffBind", _COLUMNS, _INTERVAL, ["seqnames", "conc"], 1),
    TableDialect("narrowPeak", _NARROW_PEAK_COLUMNS, _INTERVAL, ["signalvalue"]),
    _SAF,
    TableDialect("FIMO", _COLUMNS, _INTERVAL, ["motifaltid", "patternname"], 1),
    TableDialect("1-based", _ONE_BASED_COLUMNS, _INTERVAL, coordinate_base=1),
    TableDialect("BioMart", _BIOMART_COLUMNS, _INTERVAL, coordinate_base=1),
    _BED,
    TableDialect(
        "positions",
        {**_COLUMNS, "start": ("tss", "pos", "position"), "end": ("tss", "pos", "position")},
        _INTERVAL,
        coordinate_base=1,
    ),
    _LOCI,
)

# HOMER's programs append their command line to the name of the ID column.
_HOMER_ID_NAME = re.compile(r"(?i)\W*(peakid$|(peakid|name)\W+cmd\b|cmd[=.])")
_NAME_QUALIFIER = re.compile(r"\([^()]*\)\s*$|\[[^\[\]]*\]\s*$")
_START_NAME = re.compile(r"(?i)start|begin|from|left")
_END_NAME = re.compile(r"(?i)end|stop|to|right")
_BED_INDICES = {"record": 0, "start": 1, "end": 2}
_SAF_INDICES = {"label": 0, "record": 1, "start": 2, "end": 3, "strand": 4}
_BED_LABEL = 3
_BED_STRAND = 5
_NARROW_PEAK_SUMMIT = 9
_STRANDS = ("+", "-", ".")
_NUMERIC_FIELD = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def is_region_header(fields: list[str]) -> bool:
    """Return whether `fields` are the column names of a region table."""
    if is_default_header(fields):
        return True
    if _has_bed_coordinates(fields):
        return False
    match = _match_header(fields)
    if match is not None and match.dialect is not _LOCI:
        return True
    # A table with an index may have `chr:start-end` there, or in a column with any name.
    has_numbers = any(map(_NUMERIC_FIELD.fullmatch, fields))
    return not has_numbers and (match is not None or not fields[0])


def fits_region_row(header: list[str], row: list[str]) -> bool:
    """Return whether `row` has coordinates in the columns where `header` names them."""
    match = _match_header(header)
    if match is None:
        return False
    fields = {role: row[index] for role, index in match.indices.items() if index < len(row)}
    if match.dialect is _LOCI:
        return LOCUS.fullmatch(fields.get("locus", "")) is not None
    return all(parse_integer(fields.get(role, "")) is not None for role in ("start", "end"))


def split_unnamed_row(line: str) -> list[str]:
    """Split a row of a file without a header. The commas in `chr1:1,000-2,000` are no delimiter."""
    if "," in line and "\t" not in line and LOCUS.fullmatch(line):
        return [line]
    return split_coordinate_row(line)


def find_header_above_loci(table: DelimitedTable) -> DelimitedTable:
    """Take a first row of unknown names as the header, if the next starts with `chr:start-end`.

    The first column becomes the index, which has no name in R's `write.table`.
    """
    names = table.first_row
    has_values = any(_NUMERIC_FIELD.fullmatch(name) or LOCUS.fullmatch(name) for name in names)
    if table.header is not None or has_values:
        return table
    leading_rows = list(itertools.islice(table.rows, 2))
    row = leading_rows[1][1] if leading_rows[1:] else []
    has_unnamed_index = len(row) == len(names) + 1
    has_named_index = len(row) == len(names) and not _has_bed_coordinates(row)
    if row and LOCUS.fullmatch(row[0]) and (has_unnamed_index or has_named_index):
        header = ["", *(names if has_unnamed_index else names[1:])]
        rows = itertools.chain(leading_rows[1:], table.rows)
        return replace(table, header=header, first_row=row, rows=rows)
    return replace(table, rows=itertools.chain(leading_rows, table.rows))


def find_region_columns(table: DelimitedTable) -> DialectMatch | None:
    """Return the role of each column by its name or, without names, by the first row's content."""
    header = table.header
    row = table.first_row
    if header is None:
        return _match_row(row)
    if match := _match_header(header):
        if match.dialect is not _LOCI:
            _add_unnamed_columns(match.indices, table)
            return match
        if LOCUS.fullmatch(row[match.indices["locus"]]):
            return match
    # Under other names, a row of integers holds counts, not a numeric chromosome and coordinates.
    has_bed_columns = _has_bed_coordinates(row[1:]) and (
        is_default_header(header) or not _NUMERIC_FIELD.fullmatch(row[1])
    )
    for index, field in enumerate(row[:2] if table.has_index else []):
        if LOCUS.fullmatch(field) and not has_bed_columns:
            return DialectMatch(_LOCI, {"locus": index})
    if not is_default_header(header) and table.name != DATA_FRAME_NAME:
        return None
    shift = int(table.has_index)
    if match := _match_row(row[shift:]):
        return match._replace(indices={role: i + shift for role, i in match.indices.items()})
    return None


def _match_header(header: Sequence[str]) -> DialectMatch | None:
    names = ["homerid" if _HOMER_ID_NAME.match(name) else name for name in header]
    match = match_dialect(names, _DIALECTS)
    shift = int(not names[0])
    if (match is None or match.dialect is _LOCI) and len(names) >= shift + len(_BED_INDICES):
        # Names such as `hg38_start` are understood in BED's order.
        start_name, end_name = names[shift + 1 : shift + 3]
        if _START_NAME.search(start_name) and _END_NAME.search(end_name):
            is_one_based = "1based" in normalize_column_name(start_name)
            names[shift : shift + 3] = "chrom", "start1based" if is_one_based else "start", "end"
            return match_dialect(names, _DIALECTS)
    if match is None or match.dialect is _LOCI:
        return _match_qualified_names(names) or match
    return match


def _match_qualified_names(header: Sequence[str]) -> DialectMatch | None:
    """Match names such as `Start (hg38)`, unless only the qualifiers distinguish coordinates."""
    names = [normalize_column_name(_NAME_QUALIFIER.sub("", name)) for name in header]
    for index, name in enumerate(names):
        if name in _COLUMNS["start"] and "1based" in normalize_column_name(header[index]):
            names[index] = "start1based"
    match = match_dialect(names, _DIALECTS)
    if match is None or any(
        names.count(names[match.indices[r]]) > 1 for r in match.dialect.required
    ):
        return None
    return match


def _add_unnamed_columns(indices: dict[str, int], table: DelimitedTable) -> None:
    """Add the columns that have no known name, but are in BED's positions or in the index."""
    row = table.first_row
    shift = int(table.has_index)
    if all(indices[role] == index + shift for role, index in _BED_INDICES.items()):
        for role, index in _find_optional_bed_columns(row[shift:]).items():
            is_named = index + shift < len(table.header or ())
            field = row[index + shift]
            is_text = field not in ("", ".") and not _NUMERIC_FIELD.fullmatch(field)
            if index + shift not in indices.values() and (is_text or not is_named):
                indices.setdefault(role, index + shift)
    if table.has_index and not _NUMERIC_FIELD.fullmatch(row[0]):
        indices.setdefault("label", 0)


def _match_row(row: list[str]) -> DialectMatch | None:
    if not _has_bed_coordinates(row):
        if row and LOCUS.fullmatch(row[0]):
            return DialectMatch(_LOCI, {"locus": 0})
        if _has_bed_coordinates(row[1:]) and row[4:5] and row[4] in _STRANDS:
            return DialectMatch(_SAF, dict(_SAF_INDICES))
    if len(row) < len(_BED_INDICES):
        return None
    # A later row may have a label that the first lacks.
    indices = {**_BED_INDICES, "label": _BED_LABEL, **_find_optional_bed_columns(row)}
    if indices.get("strand") == _BED_LABEL:
        del indices["label"]
    return DialectMatch(_BED, indices)


def _find_optional_bed_columns(row: list[str]) -> dict[str, int]:
    indices = {}
    if len(row) > _BED_STRAND and row[_BED_STRAND] in (*_STRANDS, "*", ""):
        indices["strand"] = _BED_STRAND
    else:  # Lists of TSSs often omit the name or the score.
        for index, field in enumerate(row[_BED_LABEL:_BED_STRAND], _BED_LABEL):
            if field in ("+", "-"):
                indices["strand"] = index
    if len(row) > _BED_LABEL and indices.get("strand") != _BED_LABEL:
        indices["label"] = _BED_LABEL
    statistics = row[_BED_STRAND + 1 :]
    if len(row) == _NARROW_PEAK_SUMMIT + 1 and all(map(_NUMERIC_FIELD.fullmatch, statistics)):
        indices["summit_offset"] = _NARROW_PEAK_SUMMIT
    return indices


def _has_bed_coordinates(row: list[str]) -> bool:
    return len(row) >= len(_BED_INDICES) and None not in map(parse_integer, row[1:3])
