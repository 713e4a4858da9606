"""MEME's text formats: the minimal format, and the full output of MEME, STREME and DREME."""

import math
import re

from fastscan.errors import InputError
from fastscan.formats.matrix_rows import split_fields
from fastscan.formats.motif_building import MIN_UNVERIFIED_SITE_COUNT, build_motifs
from fastscan.formats.parsed_matrix import DeclaredType, ParsedMatrix
from fastscan.formats.source import (
    MotifSource,
    NoMotifsError,
    SourceLine,
    find_base_indices,
)
from fastscan.models.families import compute_frequencies
from fastscan.models.motif import Motif
lazy from fastscan.formats.text_output import format_id, format_name, format_rows
lazy from fastscan.models.approximation import get_counts, infer_counts

DEFAULT_SITE_COUNT = 20  # MEME's specification gives this to a motif without `nsites`.
MEME_PREAMBLE = """MEME version 4

ALPHABET= ACGT

strands: + -

Background letter frequencies
A 0.25 C 0.25 G 0.25 T 0.25

"""

_PROBABILITY_DIGITS = 15  # Enough to restore the counts.
_LOG_ODDS_UNITS_PER_BIT = 100
_MAX_BITS = 20
_SETTING = re.compile(r"(\w+)\s*=\s*([^\s=]+)(?!\S)")  # Such as `w= 12`.
_MATRIX_HEADER = re.compile(r"(?P<type>letter-probability|log-odds)\s+matrix", re.IGNORECASE)
# A symbol and its optional quoted name in an alphabet definition. `~` precedes its complement.
_CORE_SYMBOL = re.compile(r'(?:^|~)\s*(\S)(?=\s|$)(?:\s+"[^"]*")?')
# Text that can follow a matrix. Any other non-numeric line is a corrupted row.
_MATRIX_TERMINATOR = re.compile(r"(?!(NA|NULL|None)\b)[A-Za-z]{2}|--|\*|>", re.IGNORECASE)


def read_meme(source: MotifSource) -> list[Motif]:
    """Read the probabilities of each motif, or its log-odds if it has no probabilities."""
    lines = list(source.iter_data_lines())
    matrices: list[ParsedMatrix] = []
    index = 0
    while index < len(lines):
        line_number, text = lines[index]
        next_index = index + 1
        keyword = text.split(None, 1)[0]
        if keyword == "MOTIF" or (keyword.upper() == "MOTIF" and _is_motif_title(lines, index)):
            default_id = f"{source.default_id}_{len(matrices) + 1}"
            matrices.append(_parse_title(text, line_number, default_id))
        elif keyword.upper().startswith("ALPHABET") and not matrices:
            _check_alphabet(source, lines, index)
        elif header := _MATRIX_HEADER.match(text):
            is_log_odds = header["type"].lower() == "log-odds"
            declared_type: DeclaredType = "weights" if is_log_odds else "probabilities"
            if not matrices or matrices[-1].declared_type == declared_type:
                raise source.make_error("a matrix has no MOTIF line above it", line_number)
            current = matrices[-1]
            matrix = ParsedMatrix(
                current.id,
                current.name,
                current.line_number,
                declared_type=declared_type,
                default_site_count=DEFAULT_SITE_COUNT,
            )
            try:
                _parse_matrix(source, matrix, lines, index)
            except InputError as error:
                matrix.reject(error)
            next_index += len(matrix.rows)
            if is_log_odds:
                _convert_log_odds_to_bits(matrix)
            if current.declared_type != "probabilities":
                matrices[-1] = matrix
        elif " pos " not in text:  # MEME can list sites as FASTA, with headers like `>name pos 3`.
            source.check_single_format(text, line_number, "MEME")
        index = next_index
    return build_motifs(source, matrices)


def _convert_log_odds_to_bits(matrix: ParsedMatrix) -> None:
    """MEME writes integers, in hundredths of a bit. Small fractions are in bits already."""
    values = [value for row in matrix.rows for value in row if math.isfinite(value)]
    if all(value.is_integer() for value in values) or max(map(abs, values)) > _MAX_BITS:
        matrix.rows = [[value / _LOG_ODDS_UNITS_PER_BIT for value in row] for row in matrix.rows]


def _is_motif_title(lines: list[SourceLine], index: int) -> bool:
    """Return whether the "Motif" line at `index` names the next matrix, and is not a caption."""
    _, text = lines[index]
    if "position-specific" in text or index + 1 == len(lines):
        return False
    _, next_text = lines[index + 1]
    return bool(_MATRIX_HEADER.match(next_text))


def _parse_title(text: str, line_number: int, default_id: str) -> ParsedMatrix:
    """Return an empty matrix with the ID and name from a `MOTIF ID name` line."""
    if "=" in text:  # The full output continues with "width = 12 sites = 20 ...".
        text = re.split(r"\s\w+\s*=", text, maxsplit=1)[0]
    tokens = text.split()[1:] or [default_id]
    return ParsedMatrix(tokens[0], " ".join(tokens[1:]), line_number)


def _check_alphabet(source: MotifSource, lines: list[SourceLine], index: int) -> None:
    """Raise `NoMotifsError` unless the alphabet that starts at `index` is DNA or RNA."""
    line_number, first_text = lines[index]
    if one_line_form := re.match(r"ALPHABET\s*=(.*)", first_text, re.IGNORECASE):
        alphabet = "".join(one_line_form[1].split())
    else:
        alphabet = ""
        for _, text in lines[index + 1 :]:
            if text.upper().startswith("END"):
                break
            if "=" not in text:  # Lines with `=` define ambiguity codes.
                alphabet += "".join(_CORE_SYMBOL.findall(text))
    # MEME sorts the symbols, so the columns are ACGT regardless of the order of declaration.
    if find_base_indices(alphabet) is None:
        raise source.make_alphabet_error(alphabet, line_number)


def _parse_matrix(
    source: MotifSource, matrix: ParsedMatrix, lines: list[SourceLine], header_index: int
) -> None:
    """Fill `matrix` from the header line at `header_index` and the rows that follow it."""
    header_line_number, header_text = lines[header_index]
    settings = dict(_SETTING.findall(header_text.lower()))
    fields = [settings.get("alength", "4"), settings.get("w", "0"), settings.get("nsites", "0")]
    alphabet_size, width, site_count = source.parse_numbers(fields, header_line_number, matrix.id)
    if alphabet_size != 4:
        raise NoMotifsError(
            f"{source.format_location(header_line_number, matrix.id)}: alength is "
            f"{alphabet_size:g}, expected 4: is this a protein motif?"
        )
    matrix.site_count = site_count

    for index in range(header_index + 1, len(lines)):
        line_number, text = lines[index]
        try:
            row = list(map(float, text.split()))
        except ValueError:
            if _MATRIX_TERMINATOR.match(text):
                break
            row = source.parse_numbers(split_fields(text), line_number, matrix.id)
        if len(row) != 4:
            message = f"a row has {len(row)} numbers, expected 4"
            raise source.make_error(message, line_number, matrix.id)
        matrix.append_row(row, line_number)
    if width and len(matrix.rows) != width:
        message = f"it has {len(matrix.rows)} rows, but w= {width:g}"
        raise source.make_error(message, header_line_number, matrix.id)


def format_meme(motif: Motif) -> str:
    """Format the entry of `motif` in the minimal format, which has one integer `nsites`."""
    counts = get_counts(motif)
    totals = counts.sum(axis=1)
    site_count = round(totals[totals > 0].mean())
    has_exact_counts = site_count > 1 and (totals == site_count).all() and not (counts % 1).any()
    if site_count < MIN_UNVERIFIED_SITE_COUNT and not has_exact_counts:
        counts = infer_counts(motif.marginals)  # Such an `nsites` is read as a placeholder.
        site_count = round(counts.sum(axis=1).mean())
    return (
        f"MOTIF {format_id(motif)} {format_name(motif)}\n"
        f"letter-probability matrix: alength= 4 w= {motif.width} nsites= {site_count} E= 0\n"
        f"{format_rows(compute_frequencies(counts).tolist(), _PROBABILITY_DIGITS)}\n"
    )
