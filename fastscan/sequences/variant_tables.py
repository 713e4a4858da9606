"""Read variants from VCF files, tables, data frames and tuples, as batches of alleles."""

import itertools
import operator
import os
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
lazy import pandas

from fastscan.errors import InputError, warn
from fastscan.io import PathLike
from fastscan.io.input import get_input_name
from fastscan.sequences.allele_batches import (
    MAX_BATCH_BASES,
    AlleleBatch,
    PlainLineBuffer,
    VcfLines,
)
from fastscan.sequences.column_names import TableDialect, is_default_header, match_dialect
from fastscan.sequences.delimited import (
    MAX_INTEGER_DIGITS,
    SKIP_INVALID_HINT,
    parse_integer,
    split_coordinate_row,
)
from fastscan.sequences.tables import (
    DelimitedTable,
    NumberedRows,
    is_data_frame,
    open_table,
    parse_table,
)

type VariantsLike = PathLike | pandas.DataFrame | Iterable[Sequence[object]]

EMPTY_ALLELE = "-"  # Only tables with a start and an end may use it.
SYMBOLIC_REASON = "symbolic or missing alleles"
INVALID_REASON = "variants that are invalid or do not fit the genome"

_ROLES = ("chrom", "pos", "id", "ref", "alt")  # In the order of VCF's columns.
_ROLES_WITHOUT_ID = ("chrom", "pos", "ref", "alt")
_INTERVAL_ROLES = ("chrom", "pos", "end", "ref", "alt")  # As in ANNOVAR's input, or BED.
_SHARED_COLUMNS = {
    "chrom": ("chrom", "chr", "chromosome", "seqnames", "seqname", "contig", "chrname"),
    "id": ("id", "rsid", "variantid", "snpid", "snp", "name"),
    "ref": ("ref", "referenceallelevcf", "refallele", "referenceallele", "reference"),
    "alt": (
        *("alt", "alternateallelevcf", "altallele", "alternateallele", "alternativeallele"),
        *("alternate", "alternative", "tumorseqallele2"),
    ),
}
_DIALECTS = (
    TableDialect(
        "position",
        {**_SHARED_COLUMNS, "pos": ("pos", "positionvcf", "position", "bp")},
        _ROLES_WITHOUT_ID,
    ),
    TableDialect(
        "interval",
        {
            **_SHARED_COLUMNS,
            "pos": ("start", "startposition", "chromstart"),
            "end": ("end", "endposition", "chromend", "stop"),
        },
        (*_ROLES_WITHOUT_ID, "end"),
    ),
)
_EXPECTED_COLUMNS = "expected the columns CHROM, POS, ID (optional), REF and ALT"

_BASES = re.compile(r"[ACGTUNRYSWKMBDHV]+")
_VARIANT_KEY = re.compile(
    r"(?P<chrom>\S+)[-:_](?P<pos>\d+)[-:_](?P<ref>[A-Za-z]+)[-:_/>](?P<alt>[A-Za-z,]+)"
)
_MISSING_VALUES = frozenset(["", "NA", "NAN"])  # As R, pandas and NumPy write them.
_SYMBOLIC_ALLELE = re.compile(
    r"""[.*]                     # No allele, or one that an overlapping deletion removes.
      | <.*>                     # A structural variant.
      | [^\[\]]*[\[\]].*         # A breakend with a mate.
      | \.[A-Z]+ | [A-Z]+\.      # A single breakend.
    """,
    re.VERBOSE,
)


class SkipLog:
    """Counts skipped alleles by reason and describes the first, for warnings at the end."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[int, str]] = {}

    def add_items(self, reason: str, first_item: str, count: int = 1) -> None:
        """Record `count` items that were skipped for `reason`."""
        previous_count, first_item = self._entries.get(reason, (0, first_item))
        self._entries[reason] = (previous_count + count, first_item)

    def add_log(self, other: SkipLog) -> None:
        """Record the items of `other`."""
        for reason, (count, first_item) in other._entries.items():
            self.add_items(reason, first_item, count)

    def issue_warnings(self) -> None:
        """Issue one warning for each reason."""
        for reason, (count, first_item) in self._entries.items():
            warn(f"skipped {count:,} {reason}; the first is {first_item}")


class VariantReader:
    """An open input of variants. Opening reads the header, and refuses one that is unknown.

    Attributes
    ----------
    table
        The input, which names locations in messages.
    skip_invalid
        Whether an invalid variant is recorded in `skip_log`, instead of raising an error.
    skip_log
        The alleles that have been skipped so far.
    """

    def __init__(self, variants: VariantsLike, skip_invalid: bool) -> None:
        self._lines = None
        if isinstance(variants, str | os.PathLike):
            self._lines = VcfLines(variants)
            name = get_input_name(variants)
            self.table = parse_table(name, self._lines, _is_header, _split_unnamed_row)
        elif is_data_frame(variants):
            self.table = open_table(variants, _is_header)
        else:
            self.table = _convert_tuples(variants)
        self.skip_invalid = skip_invalid
        self.skip_log = SkipLog()
        self._indices = self._find_column_indices()

    def iter_batches(self, max_row_count: int) -> Iterator[AlleleBatch]:
        """Yield the alleles of at most `max_row_count` rows at a time, in non-empty batches."""
        has_vcf_lines = self._has_vcf_lines()
        rows = _split_vcf_lines(self.table) if has_vcf_lines else self._select_columns()
        lines = self._lines if has_vcf_lines else None
        is_finished = False
        while not is_finished:
            buffer = PlainLineBuffer(max_row_count)
            other_rows, is_finished = _take_rows(rows, lines, buffer, max_row_count)
            batch = buffer.make_batch()
            if other_rows and (
                other := _convert_plain_rows(other_rows) or self._convert_rows(other_rows)
            ):
                batch = batch.merge(other)
            if len(batch.pos):
                yield batch

    def issue_warnings(self) -> None:
        """After the last batch, report the skipped alleles, or that there were no rows."""
        if not self.table.first_row:
            warn(f"{self.table.name} contains no variants")
        self.skip_log.issue_warnings()

    def reject_rows(self, skip_log: SkipLog, line_number: int, message: str, count: int) -> None:
        """Record `count` invalid variants, of which `message` describes the first, or raise it."""
        if not self.skip_invalid:
            raise self.table.make_error(line_number, f"{message} {SKIP_INVALID_HINT}")
        location = self.table.format_location(line_number)
        skip_log.add_items(INVALID_REASON, f"{location}: {message}", count)

    def _find_column_indices(self) -> dict[str, int]:
        table = self.table
        if table.header is not None and not is_default_header(table.header):
            if match := match_dialect(table.header, _DIALECTS):
                return match.indices
            names = " ".join(table.header)[:80]
            raise InputError(f"{table.name}: the columns are {names!r}, {_EXPECTED_COLUMNS}")
        first_index = 1 if table.has_index else 0
        has_id = len(table.first_row) - first_index != len(_ROLES_WITHOUT_ID)
        roles = _ROLES if has_id else _ROLES_WITHOUT_ID
        if not _is_vcf(table) and _is_interval_row(table.first_row[first_index:]):
            roles = _INTERVAL_ROLES
        return {role: index for index, role in enumerate(roles, first_index)}

    def _has_vcf_lines(self) -> bool:
        """Return whether each line starts with VCF's five columns."""
        has_vcf_columns = [self._indices.get(role) for role in _ROLES] == list(range(len(_ROLES)))
        return has_vcf_columns and (_is_vcf(self.table) or self.table.header is None)

    def _select_columns(self) -> NumberedRows:
        """Yield VCF's first five fields of each row, which `_convert_rows` has yet to validate."""
        indices = self._indices
        min_field_count = max(indices.values()) + 1
        get_fields = operator.itemgetter(*(indices[role] for role in _ROLES_WITHOUT_ID))
        for line_number, fields in self.table.rows:
            if len(fields) < min_field_count:
                raise _make_column_error(self.table, line_number, fields)
            chrom, pos, ref, alt = get_fields(fields)
            variant_id = fields[indices["id"]] if "id" in indices else ""
            if "end" in indices:
                pos = _find_interval_position(pos, fields[indices["end"]], ref)
            yield line_number, [chrom, pos, variant_id or ".", ref, alt]

    def _convert_rows(self, rows: list[tuple[int, list[str]]]) -> AlleleBatch | None:
        """Validate and split each of `rows`. Returns None if no allele remains."""
        alleles = []
        for line_number, fields in rows:
            chrom, position_text, variant_id, ref, alts = fields
            position = parse_integer(position_text)
            ref = ref.upper()
            if position is None and self.table.header is None:  # This may be an unknown header.
                raise _make_column_error(self.table, line_number, fields)
            if position is None:
                message = f"POS is {position_text[:40]!r}, expected one integer that fits REF"
                self.reject_rows(self.skip_log, line_number, message, 1)
                continue
            for alt in alts.upper().split(","):
                if _SYMBOLIC_ALLELE.fullmatch(alt):
                    location = self.table.format_location(line_number)
                    self.skip_log.add_items(SYMBOLIC_REASON, f"{alt[:20]!r} in {location}")
                elif message := self._describe_invalid_alleles(ref, alt):
                    self.reject_rows(self.skip_log, line_number, message, 1)
                else:
                    alleles.append((line_number, chrom, position, variant_id, ref, alt))
        if not alleles:
            return None
        line_numbers, chroms, positions, *other_columns = zip(*alleles, strict=True)
        texts = list(itertools.chain(chroms, *other_columns))
        return AlleleBatch.from_columns(line_numbers, positions, texts)

    def _describe_invalid_alleles(self, ref: str, alt: str) -> str:
        """Return why the uppercase alleles are invalid, or "" if they are valid."""
        for column, allele, other_allele in (("REF", ref, alt), ("ALT", alt, ref)):
            if allele == EMPTY_ALLELE:
                if "end" not in self._indices:
                    return f"{column} is '-', expected bases: give an indel with the base before it"
            elif not _BASES.fullmatch(allele):
                return f"{column} is {allele[:20]!r}, expected bases"
            elif allele in _MISSING_VALUES and other_allele != "N":  # N to NA is an insertion.
                return f"{column} is {allele!r}, which is a missing value, expected bases"
        return ""


class _TupleTable(DelimitedTable):
    """Variants that were given as tuples."""

    def format_location(self, row_number: int) -> str:
        return f"variant {row_number}"


def _is_header(fields: list[str]) -> bool:
    return match_dialect(fields, _DIALECTS) is not None or is_default_header(fields)


def _split_unnamed_row(line: str) -> list[str]:
    """Split a row without a header. `chr:pos:ref:alt` gives VCF's columns, with itself as ID."""
    if "\t" not in line and (match := _VARIANT_KEY.fullmatch(line)):
        return [match["chrom"], match["pos"], line, match["ref"], match["alt"]]
    return split_coordinate_row(line)


def _is_vcf(table: DelimitedTable) -> bool:
    return any(comment.startswith("##fileformat=VCF") for comment in table.comments)


def _is_interval_row(fields: list[str]) -> bool:
    """Return whether the third of the unnamed `fields` is the end of REF, rather than an ID."""
    if len(fields) < len(_INTERVAL_ROLES):
        return False
    return _find_interval_position(*fields[1:4]).isdecimal()


def _convert_tuples(variants: Iterable[Sequence[object]]) -> DelimitedTable:
    """Present tuples of VCF's columns, with or without the ID, as a table."""
    if not isinstance(variants, Iterable):
        raise InputError(
            f"the variants are of type {type(variants).__name__}, "
            "expected a file, a data frame or tuples"
        )
    rows = itertools.starmap(_convert_tuple, enumerate(variants))
    first_rows = list(itertools.islice(rows, 1))
    first_row = first_rows[0][1] if first_rows else []
    all_rows = itertools.chain(first_rows, rows)
    return _TupleTable("the input", list(_ROLES), first_row, all_rows, iter(()))


def _convert_tuple(index: int, variant: object) -> tuple[int, list[str]]:
    is_sequence = isinstance(variant, tuple | list | np.ndarray)
    fields = [str(value) for value in variant] if is_sequence else []  # type: ignore[attr-defined]
    if len(fields) == len(_ROLES_WITHOUT_ID):
        fields.insert(_ROLES.index("id"), ".")
    if len(fields) != len(_ROLES):
        raise InputError(
            f"variant {index} is {repr(variant)[:60]}, "
            "expected (chrom, pos, ref, alt) or (chrom, pos, id, ref, alt)"
        )
    return index, fields


def _split_vcf_lines(table: DelimitedTable) -> NumberedRows:
    """Split off the first five columns only. Thousands of sample columns may follow them."""
    column_count = len(_ROLES)
    for line_number, line in table.lines:
        fields = line.split("\t", column_count)
        del fields[column_count:]
        if len(fields) < column_count or not fields[1].isdecimal() or not fields[4].isalpha():
            fields = _split_unnamed_row("\t".join(fields))[:column_count]
            if len(fields) < column_count:
                raise _make_column_error(table, line_number, fields)
        yield line_number, fields


def _make_column_error(table: DelimitedTable, line_number: int, fields: list[str]) -> InputError:
    return table.make_error(line_number, f"found {' '.join(fields)[:40]!r}, {_EXPECTED_COLUMNS}")


def _find_interval_position(start_text: str, end_text: str, ref: str) -> str:
    """Return the 1-based position of `ref`, whether the start counts from 0 or from 1.

    The end is the same in both conventions. Returns both fields if they do not fit `ref`.
    """
    start = parse_integer(start_text)
    end = parse_integer(end_text)
    if start is not None and end is not None:
        if ref == EMPTY_ALLELE and abs(end - start) <= 1:
            return str(min(start, end) + 1)
        position = end - len(ref) + 1
        if position - start in (0, 1):
            return str(position)
    return f"{start_text} to {end_text}"


def _take_rows(
    rows: NumberedRows, lines: VcfLines | None, buffer: PlainLineBuffer, max_row_count: int
) -> tuple[list[tuple[int, list[str]]], bool]:
    """Take up to `max_row_count` rows, or fewer if their alleles are long.

    If `rows` come from `lines`, the plain ones go to `buffer`. Returns the others, and whether the
    input has ended.
    """
    taken_rows = []
    free_row_count = max_row_count
    free_base_count = MAX_BATCH_BASES
    for row in rows:
        taken_rows.append(row)
        line_number, (_, _, _, ref, alts) = row
        free_row_count -= 1
        free_base_count -= len(ref) + len(alts)
        # The search for a header reads ahead, and `rows` must deliver those lines first.
        if lines is not None and line_number == lines.line_number:
            lines.parse_plain_lines(buffer, free_row_count, free_base_count)
        if buffer.record_count >= free_row_count or buffer.base_count >= free_base_count:
            return taken_rows, False
    return taken_rows, True


def _convert_plain_rows(rows: list[tuple[int, list[str]]]) -> AlleleBatch | None:
    """Convert `rows` column by column if each is one valid uppercase allele, else return None."""
    line_numbers, fields = zip(*rows, strict=True)
    chroms, positions, variant_ids, refs, alts = zip(*fields, strict=True)
    alleles = refs + alts
    is_plain = (
        all(map(str.isdecimal, positions))
        and max(map(len, positions)) <= MAX_INTEGER_DIGITS
        and _BASES.fullmatch("".join(alleles)) is not None
        and _MISSING_VALUES.isdisjoint(alleles)
    )
    if not is_plain:
        return None
    texts = chroms + variant_ids + alleles
    return AlleleBatch.from_columns(line_numbers, list(map(int, positions)), texts)
