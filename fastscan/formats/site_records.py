"""The parser of files of aligned sites: one site per line, a table, FASTA or JASPAR's `.sites`."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fastscan.errors import InputError, add_error_context, format_name_list, warn
from fastscan.formats.source import SourceLine, is_number
from fastscan.sequences.column_names import (
    TableDialect,
    is_default_header,
    match_dialect,
    normalize_column_name,
)
from fastscan.sequences.delimited import detect_delimiter, split_row
from fastscan.sequences.numbered_rows import NUMBERED_ROW
from fastscan.sequences.tables import DATA_FRAME_NAME, DelimitedTable, parse_table

_FLANKED_SITE = re.compile(r"[^A-Z]*(?P<site>[A-Z]+)[^A-Z]*")
_HEADER_WEIGHT = re.compile(r"\sweight=(?P<weight>\S*)", re.IGNORECASE)
_COUNTED_SITE = re.compile(r" *\d+ [A-Za-z]+\s*")
_DIALECT = TableDialect(
    "sites",
    {
        "site": (
            *("site", "sites", "bindingsite", "matchedsequence", "sequence", "sequences", "seq"),
            *("kmer", "word", "oligo", "x"),  # R names a vector x.
        ),
        "weight": (
            *("weight", "weights", "count", "counts", "reads", "readcount", "readcounts", "nreads"),
            *("numreads", "n", "copies", "occurrences", "abundance", "frequency", "freq"),
        ),
    },
    required=("site",),
)
# Numeric columns that are certainly not weights.
_ANNOTATION_COLUMNS = re.compile(
    r"|.*(id|name|index|start|end|stop|pos|position|score|value|strand|distance)"
    r"|chr|chrom|sequence|motif|region|rank|length|width|corrected"
)
_HIT_COLUMNS = {"strand", "score", "pvalue"}
_MAX_QUOTED_LENGTH = 40


class SiteRecords(NamedTuple):
    """Sites as text, before their flanks are removed and their characters are checked."""

    texts: list[str]
    weights: list[float]
    format_location: Callable[[int], str]  # Identifies the record with an index, for a message.
    fasta_headers: list[str]  # Without the ">". Empty for other layouts.
    is_hit_table: bool = False  # Whether a scanner wrote the sites.


def parse_site_records(name: str, numbered_lines: Iterable[SourceLine]) -> SiteRecords:
    """Parse the `(line_number, line)` pairs of the input `name`."""
    all_lines = list(numbered_lines)
    lines = [(line_number, line) for line_number, line in all_lines if _is_data_line(line)]
    numbered_rows = [line for line in all_lines if "#" in line[1] and NUMBERED_ROW.match(line[1])]
    if not lines and not numbered_rows:
        raise InputError(f"{name}: there are no sites")
    _, first_line = (lines or numbered_rows)[0]
    if first_line.lstrip().startswith(">"):
        with add_error_context(name):
            return _parse_fasta(lines)
    is_site_list = all(line.isalpha() for _, line in lines) and not _is_header([first_line])
    if is_site_list and not numbered_rows:
        texts = [line for _, line in lines]  # The commonest layout needs no splitting.
        return SiteRecords(texts, [1.0] * len(texts), lambda index: f"line {lines[index][0]}", [])
    if is_uniq_output([line for _, line in lines]):
        lines = [(number, "\t".join(reversed(line.split()))) for number, line in lines]
    first_number, _ = min(lines[:1] + numbered_rows[:1])
    preamble = [line for line in all_lines[: first_number - 1] if line[1].startswith("#")]
    if preamble and not _is_comment_header(preamble[-1][1], first_line):
        preamble = []
    table_lines = sorted(preamble + lines + numbered_rows)
    return convert_site_table(parse_table(name, table_lines, _is_header))


def is_uniq_output(lines: list[str]) -> bool:
    """Return whether `lines` are right-aligned counts and sites, as `uniq -c` writes them."""
    return all(map(_COUNTED_SITE.fullmatch, lines)) and any(line[:2] == "  " for line in lines)


def is_weighted_site_table(lines: list[str]) -> bool:
    """Return whether the data `lines` are sites with a named weight column, or from `uniq -c`."""
    match = match_dialect(split_row(lines[0], detect_delimiter(lines[0])), [_DIALECT])
    return (match is not None and "weight" in match.indices) or is_uniq_output(lines)


def _is_header(fields: list[str]) -> bool:
    return match_dialect(fields, [_DIALECT]) is not None or is_default_header(fields)


def _is_comment_header(comment: str, first_line: str) -> bool:
    """Return whether `comment` has a field for each column, unlike `# 20 sites`."""
    delimiter = detect_delimiter(first_line.strip())
    fields = split_row(comment.lstrip("# "), delimiter)
    return len(fields) == len(split_row(first_line, delimiter)) and not any(map(is_number, fields))


def remove_flanks(texts: list[str]) -> list[str]:
    """Reduce `texts` to their upper-case runs if case marks the sites.

    It does if most records have one upper-case run and lower-case flanks occur on both sides, or if
    that reading gives more sites of equal length. Otherwise case is soft masking, or marks a
    boundary such as that of an exon, and `texts` are returned unchanged.
    """
    sites = []
    flanked_texts = []
    for text in texts:
        match = None if text.isupper() else _FLANKED_SITE.fullmatch(text)
        sites.append(match["site"] if match else text)
        if match:
            flanked_texts.append(text)
    if not flanked_texts:
        return texts
    has_left_flank = any(not text[0].isupper() for text in flanked_texts)
    has_right_flank = any(not text[-1].isupper() for text in flanked_texts)
    if has_left_flank and has_right_flank and 2 * len(flanked_texts) > len(texts):
        return sites
    return sites if _count_modal_length(sites) > _count_modal_length(texts) else texts


def _count_modal_length(texts: list[str]) -> int:
    """Count the `texts` that have the most frequent length."""
    return max(Counter(map(len, texts)).values())


def _is_data_line(line: str) -> bool:
    if line.isalpha():
        return True
    text = line.strip()
    return bool(text.strip(",;\t")) and text[0] not in "#;`"


def _parse_fasta(lines: list[SourceLine]) -> SiteRecords:
    headers = []
    header_line_numbers = []
    weights = []
    record_tokens: list[list[str]] = []
    for line_number, line in lines:
        text = line.strip()
        if text[0] == ">":
            headers.append(text[1:])
            header_line_numbers.append(line_number)
            match = "=" in text and _HEADER_WEIGHT.search(text)
            weights.append(_parse_weight(match["weight"], line_number) if match else 1.0)
            record_tokens.append([])
        else:
            record_tokens[-1] += text.split()

    def format_location(index: int) -> str:
        header = " ".join(headers[index].split())
        return f"{header[:_MAX_QUOTED_LENGTH]!r} on line {header_line_numbers[index]}"

    texts = ["".join(tokens) for tokens in record_tokens]
    return SiteRecords(texts, weights, format_location, headers)


def convert_site_table(table: DelimitedTable) -> SiteRecords:
    """Find the columns by name. Without names, they are the site and an optional weight."""
    site_index, weight_index, column_count = _find_columns(table)
    unit = "row" if table.name == DATA_FRAME_NAME else "line"
    min_field_count = max(site_index, weight_index or 0) + 1
    row_numbers = []
    texts = []
    weights = []
    for row_number, fields in table.rows:
        try:
            if len(fields) < min_field_count or any(fields[column_count:]):
                noun = "field" if len(fields) == 1 else "fields"
                raise InputError(
                    f"{unit} {row_number} has {len(fields)} {noun}, expected a site, with a weight "
                    f"on every {unit} or on none, or a header that names 'site'"
                )
            if weight_index is not None:
                weights.append(_parse_weight(fields[weight_index], row_number, unit))
        except InputError as error:
            raise InputError(f"{table.name}: {error}") from None
        row_numbers.append(row_number)
        texts.append(fields[site_index])
    return SiteRecords(
        texts,
        weights or [1.0] * len(texts),
        lambda index: f"{unit} {row_numbers[index]}",
        fasta_headers=[],
        is_hit_table=_HIT_COLUMNS.issubset(map(normalize_column_name, table.header or [])),
    )


def _find_columns(table: DelimitedTable) -> tuple[int, int | None, int]:
    """Return the indices of the site and of the weight, and the number of columns."""
    header = table.header or []
    if match := match_dialect(header, [_DIALECT]):
        if "weight" not in match.indices:
            _warn_about_unused_numbers(table, header)
        return match.indices["site"], match.indices.get("weight"), len(header)
    if header and not is_default_header(header):
        raise InputError(
            f"{table.name}: the columns are named {format_name_list(header)}, expected 'site'"
        )
    site_index = int(table.has_index)
    if sum(map(bool, table.first_row[site_index:])) > 1:
        return site_index, site_index + 1, site_index + 2
    return site_index, None, site_index + 1


def _warn_about_unused_numbers(table: DelimitedTable, header: list[str]) -> None:
    names = [
        name
        for name, field in zip(header, table.first_row, strict=False)
        if is_number(field) and not _ANNOTATION_COLUMNS.fullmatch(normalize_column_name(name))
    ]
    if names:
        warn(
            f"{table.name}: each site counts once; to weight the sites by the numbers in "
            f"{format_name_list(names)}, name that column 'weight'"
        )


def _parse_weight(text: str, line_number: int, unit: str = "line") -> float:
    try:
        weight = float(text)
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise InputError(
            f"{unit} {line_number} has the weight {text[:_MAX_QUOTED_LENGTH]!r}, "
            "expected a number of 0 or more"
        )
    return weight
