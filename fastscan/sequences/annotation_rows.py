"""The rows of GTF, GFF2 and GFF3 files: their types, attributes and coordinates."""

import re
from dataclasses import dataclass
from enum import IntEnum
from urllib.parse import unquote

from fastscan.errors import InputError
from fastscan.sequences.column_names import normalize_column_name
from fastscan.sequences.delimited import parse_integer, split_coordinate_row
from fastscan.sequences.region_list import STRAND_SIGNS
from fastscan.sequences.tables import DelimitedTable

# The columns. The attributes may be missing.
_RECORD = 0
_TYPE = 2
_START = 3
_END = 4
_STRAND = 6
_ATTRIBUTES = 8
_MIN_COLUMN_COUNT = 8

BARE_ID = ""  # The key of a ninth column that is only an ID, as gene finders write it.


class Level(IntEnum):
    """The position of a feature type in the hierarchy."""

    OTHER = 0
    PART = 1  # An exon, CDS or UTR.
    TRANSCRIPT = 2
    GENE = 3


_TYPES_BY_LEVEL = {
    Level.GENE: re.compile(r"(?i)(\w+_)?(pseudo)?gene"),
    Level.TRANSCRIPT: re.compile(r"(?i)(?!.*_of_)\w*(transcript|RNA|gene_segment)"),
    # The last seven are the exon types of SNAP and geneid.
    Level.PART: re.compile(
        r"(?i)\w*exon|\w*CDS|[\w'-]*UTR[35]?|Einit|Eterm|Esngl|First|Internal|Terminal|Single"
    ),
}
_ATTRIBUTE = re.compile(
    r"""\b(\w++)(?:
        \s*+=([^;]*)                  # GFF3: key=value
      | \s++""?([^";][^"]*)"+         # GTF: key "value". A spreadsheet doubles the quotes.
      | \s++([^;\s"]+)                # GTF: key value
    )""",
    re.VERBOSE,
)


@dataclass(slots=True)
class AnnotationRow:
    """One row, with 0-based, half-open coordinates, and attributes by lowercase key."""

    record_name: str
    type: str
    start: int
    end: int
    strand: int
    line_number: int
    attributes: dict[str, str]
    is_gff3: bool

    def get_attribute(self, *keys: str) -> str:
        """Return the decoded value of the first of `keys` that has one, or else ""."""
        for key in keys:
            if value := self.attributes.get(key):
                return unquote(value) if self.is_gff3 else value
        return ""

    def get_parents(self) -> list[str]:
        """Return the IDs of the features that this one is a part or a product of."""
        parents = self.attributes.get("parent") or self.attributes.get("derives_from")
        return [unquote(parent.strip()) for parent in parents.split(",")] if parents else []


def is_annotation(table: DelimitedTable) -> bool:
    """Return whether `table` has the columns of GTF and GFF, as opposed to a region table."""
    fields = table.first_row
    if table.header is not None:
        names = [normalize_column_name(name) for name in table.header[_TYPE:_END]]
        if names[1:] != ["start"] or names[0] not in ("type", "feature", "featuretype"):
            return False
    return (
        len(fields) >= _MIN_COLUMN_COUNT
        and parse_integer(fields[_TYPE]) is None
        and parse_integer(fields[_START]) is not None
        and parse_integer(fields[_END]) is not None
    )


def get_level(feature_type: str) -> Level:
    """Return the level of `feature_type`."""
    for level, pattern in _TYPES_BY_LEVEL.items():
        if pattern.fullmatch(feature_type):
            return level
    return Level.OTHER


def parse_row(line: str, line_number: int) -> AnnotationRow | None:
    """Parse `line`, or return None for a header. An `InputError` does not name the location."""
    fields = line.split("\t")
    is_plain = len(fields) == _ATTRIBUTES + 1 and " " not in fields[_RECORD] + fields[_TYPE]
    if not (is_plain and fields[_STRAND] in STRAND_SIGNS and fields[_START].isdecimal()):
        fields = split_coordinate_row(line)
    first_base = last_base = None  # 1-based and inclusive.
    if len(fields) >= _MIN_COLUMN_COUNT:
        if fields[_START].lower() == "start":
            return None
        first_base = parse_integer(fields[_START])
        last_base = parse_integer(fields[_END].strip())
    if first_base is None or last_base is None:
        raise InputError(
            f"found {line[:60]!r}, expected GTF or GFF3: "
            "nine columns, with start and end in the fourth and fifth"
        )
    strand = STRAND_SIGNS.get(fields[_STRAND], 0)
    if not strand and fields[_STRAND] not in (".", "?", "*", ""):
        raise InputError(f"strand is {fields[_STRAND][:20]!r}, expected + or -")
    attributes, is_gff3 = _parse_attributes(" ".join(fields[_ATTRIBUTES:]))
    record_name = unquote(fields[_RECORD])
    return AnnotationRow(
        record_name,
        fields[_TYPE],
        first_base - 1,
        last_base,
        strand,
        line_number,
        attributes,
        is_gff3,
    )


def _parse_attributes(text: str) -> tuple[dict[str, str], bool]:
    """Return the values by lowercase key, and whether they are GFF3's, and so percent-encoded."""
    if text[:1] == '"':  # A spreadsheet quotes the entire column.
        text = text[1:].removesuffix('"')
    matches = _ATTRIBUTE.findall(text)
    if not matches:
        bare_id = text.strip('"; ')
        return {BARE_ID: bare_id} if bare_id != "." else {}, False
    attributes = {
        key.lower(): quoted_value or unquoted_value or gff3_value.strip()
        for key, gff3_value, quoted_value, unquoted_value in matches
    }
    return attributes, bool(matches[0][1])
