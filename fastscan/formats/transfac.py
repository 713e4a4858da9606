"""TRANSFAC: records of lines with two-letter tags, and one numbered row per position."""

import re

from fastscan.errors import InputError
from fastscan.formats.matrix_rows import ColumnHeader, split_fields
from fastscan.formats.motif_building import build_motifs
from fastscan.formats.parsed_matrix import ParsedMatrix
from fastscan.formats.source import MotifSource, SourceLine
from fastscan.models.kmers import BASES
from fastscan.models.motif import Motif
lazy from fastscan.formats.text_output import format_id, format_name, format_numbers
lazy from fastscan.models.approximation import get_counts

# A row starts with its position number. Four numbers after "NA", or after anything that is not a
# tag, are a corrupted row.
_ROW = re.compile(r"\W*O?\d|(?!(?!NA)[A-Z]{2}\s)\S+(\s+[\d.]+){4}(\s|$)", re.IGNORECASE)
_TERMINATOR = re.compile(r"//|XX\b", re.IGNORECASE)

_HEADER_TAG = "P0"
_ID_TAGS = ("AC", "ID", "NA", "DE")  # In order of preference.
_MOTIF_TAGS = ("AC", "ID", "NA", _HEADER_TAG)  # A record with one of these describes a motif.
_ONCE_PER_RECORD_TAGS = (*_ID_TAGS, _HEADER_TAG)


def read_transfac(source: MotifSource) -> list[Motif]:
    """Read a TRANSFAC file, or the variants that RSAT, STAMP and SwissRegulon write."""
    records = [record for record in _split_records(source) if any(map(_is_motif_line, record))]
    if not records:
        return []
    matrices = [
        _parse_record(source, record, source.get_numbered_id(index, len(records)))
        for index, record in enumerate(records)
    ]
    _check_not_truncated(source, matrices[-1])
    return build_motifs(source, matrices)


def _get_tag(text: str) -> str:
    """Return the first token in uppercase. Some files write P0 with the letter O."""
    if not (tokens := text.split(None, 1)):
        return ""
    return tokens[0].upper().replace("PO", _HEADER_TAG)


def _is_motif_line(line: SourceLine) -> bool:
    _, text = line
    return _get_tag(text) in _MOTIF_TAGS or bool(_ROW.match(text))


def _split_records(source: MotifSource) -> list[list[SourceLine]]:
    """Split the file at `//`, and where a tag that starts a motif repeats after a matrix."""
    records: list[list[SourceLine]] = [[]]
    record_tags: set[str] = set()
    has_rows = False
    for line_number, full_text in source.iter_data_lines():
        text = full_text.lstrip("/ ")  # Text follows `//` if files were joined without a newline.
        source.check_single_format(text, line_number, "TRANSFAC")
        is_row = bool(_ROW.match(text))
        tag = "" if is_row else _get_tag(text)
        is_repeated_tag = has_rows and tag in _ONCE_PER_RECORD_TAGS and tag in record_tags
        if full_text.startswith("//") or is_repeated_tag:
            records.append([])
            record_tags.clear()
            has_rows = False
        if is_row:
            has_rows = True
        else:
            record_tags.add(tag)
        records[-1].append((line_number, text))
    return records


def _parse_record(source: MotifSource, record: list[SourceLine], default_id: str) -> ParsedMatrix:
    # The lines are reversed so that the first occurrence of each tag takes precedence.
    tokens_by_tag = {_get_tag(text): text.split()[1:] for _, text in reversed(record)}
    first_token_by_tag = {tag: tokens[0] for tag, tokens in tokens_by_tag.items() if tokens}
    candidate_ids = (first_token_by_tag[tag] for tag in _ID_TAGS if tag in first_token_by_tag)
    motif_id = next(candidate_ids, default_id)
    name = " ".join(tokens_by_tag.get("NA", [])) or first_token_by_tag.get("ID", "")
    first_line_number, _ = next(filter(_is_motif_line, record))
    matrix = ParsedMatrix(motif_id, name, first_line_number, declared_type="frequencies")
    if site_count := re.fullmatch(r"\d{1,12}", first_token_by_tag.get("BA", "")):
        matrix.site_count = float(site_count[0])
    try:
        _parse_rows(source, record, matrix)
    except InputError as error:
        matrix.reject(error)
    return matrix


def _parse_rows(source: MotifSource, record: list[SourceLine], matrix: ParsedMatrix) -> None:
    header = ColumnHeader([_HEADER_TAG, *BASES], base_columns=[1, 2, 3, 4])
    is_other_section = False
    for line_number, text in record:
        if _ROW.match(text):
            fields = split_fields(text)
            # Another tag may have numbered rows too, such as mCross's crosslink counts under XL.
            if not is_other_section or len(fields) > len(BASES):
                row = header.parse_row(source, fields, line_number, matrix.id)
                matrix.append_row(row, line_number)
            continue
        tag = _get_tag(text)
        is_other_section = bool(matrix.rows) and tag not in ("XX", _HEADER_TAG)
        if tag == _HEADER_TAG and len(fields := split_fields(text)) > 1:
            declared_header = ColumnHeader.from_fields(fields)
            if declared_header is None:
                raise source.make_alphabet_error("".join(fields[1:]), line_number)
            header = declared_header


def _check_not_truncated(source: MotifSource, last_matrix: ParsedMatrix) -> None:
    """Check that a file that uses `XX` or `//` at all has one after its last row."""
    terminator_line_numbers = [
        line_number for line_number, text in source.iter_data_lines() if _TERMINATOR.match(text)
    ]
    if not terminator_line_numbers or not last_matrix.rows:
        return
    if terminator_line_numbers[-1] < last_matrix.row_line_numbers[-1]:
        message = "no XX or // follows this row: is the file truncated?"
        raise last_matrix.make_error(source, message, row_index=-1)


def format_transfac(motif: Motif) -> str:
    """Format the record of `motif`. The name is in both ID and NA, as programs differ in that."""
    name = format_name(motif)
    rows = [
        f"{number:02d}  {format_numbers(row, '  ')}\n"
        for number, row in enumerate(get_counts(motif).tolist(), 1)
    ]
    return (
        f"AC  {format_id(motif)}\nXX\nID  {name.replace(' ', '_')}\nXX\nNA  {name}\nXX\n"
        f"P0  A  C  G  T\n{''.join(rows)}XX\n//\n"
    )
