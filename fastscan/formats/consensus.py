"""Lists of IUPAC consensus strings: FASTA, one string per line, or a table with their names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastscan.errors import InputError, add_error_context
from fastscan.formats.iupac import BASES_BY_CODE
from fastscan.formats.source import InvalidMotif, MotifSource, SourceLine, is_number
from fastscan.models.families import check_width
from fastscan.models.kmers import BASES
from fastscan.models.motif import Motif
from fastscan.sequences.column_names import TableDialect, match_dialect
from fastscan.sequences.tables import parse_table

# A code, or alternatives such as [AG] or (A/G).
_POSITION = re.compile(r"[ACGTURYSWKMBDHVN]|\[[ACGTU/]++\]|\([ACGTU](?:/[ACGTU])++\)", re.I | re.A)
_CONSENSUS = re.compile(rf"(?:{_POSITION.pattern})++", re.IGNORECASE | re.ASCII)
_PLAIN_SEQUENCE = re.compile(r"[ACGTUN]*", re.IGNORECASE)
_SEQUENCE_NAME = re.compile(r"chr|\S+:\d+-\d+", re.IGNORECASE)
_DIALECT = TableDialect(
    "consensus strings",
    {
        "consensus": ("consensus", "iupac", "pattern", "sequence", "seq", "kmer", "motif"),
        "id": ("id", "motifid", "motif", "name", "motifname", "tf", "factor"),
        "name": ("name", "motifname", "tf", "factor"),
    },
    required=("consensus",),
)
# Longer strings are sequences to scan, which were passed as motifs by mistake.
_MAX_PLAIN_LENGTH = 25
_MAX_DEGENERATE_LENGTH = 100
_MIN_LENGTH = 3
_MAX_UNNAMED_COLUMN_COUNT = 3


class _Entry(NamedTuple):
    line_number: int
    id: str
    name: str
    consensus: str


def is_consensus_list(source: MotifSource, *, is_degenerate: bool) -> bool:
    """Return whether most entries are consensus strings, with or without ambiguity codes."""
    try:
        entries = list(_parse_entries(source))
    except InputError:
        return False
    strings = [entry.consensus for entry in entries if _CONSENSUS.fullmatch(entry.consensus)]
    if 2 * len(strings) <= len(entries) or max(map(len, strings)) < _MIN_LENGTH:
        return False
    if is_degenerate == all(map(_PLAIN_SEQUENCE.fullmatch, strings)):
        return False
    if is_degenerate:
        return max(map(len, strings)) <= _MAX_DEGENERATE_LENGTH
    lengths = [
        len(string.strip("Nn")) - string.strip("Nn").upper().count("N") for string in strings
    ]
    has_sequence_names = all(_SEQUENCE_NAME.match(entry.id) for entry in entries)
    is_short = (
        max(lengths) <= _MAX_PLAIN_LENGTH and max(map(len, strings)) <= _MAX_DEGENERATE_LENGTH
    )
    return is_short and not has_sequence_names


def read_consensus_list(source: MotifSource) -> list[Motif]:
    """Read each string as a motif whose hits are the k-mers that match it."""
    motifs = []
    for line_number, entry_id, name, consensus in _parse_entries(source):
        motif_id = entry_id or consensus
        try:
            with add_error_context(source.format_location(line_number, motif_id)):
                motifs.append(make_consensus_motif(consensus, motif_id, name))
        except InputError as error:
            source.invalid_motifs.append(InvalidMotif(motif_id, name, error))
    return motifs


def is_consensus(text: str) -> bool:
    """Return whether `text` is a consensus string."""
    return bool(_CONSENSUS.fullmatch(text))


def make_consensus_motif(consensus: str, motif_id: str, name: str = "") -> Motif:
    """Return the log-odds of a uniform choice among the k-mers that match `consensus`."""
    if not is_consensus(consensus):
        raise InputError(f"the consensus is {consensus[:40]!r}, expected IUPAC nucleotide codes")
    positions = _POSITION.findall(consensus.upper())
    check_width(len(positions))
    base_sets = ["".join(BASES_BY_CODE.get(code, "") for code in codes) for codes in positions]
    is_allowed = np.array([[base in base_set for base in BASES] for base_set in base_sets])
    if not is_allowed.any(axis=1).all():
        raise InputError(f"the consensus {consensus[:40]!r} has a position without a base")
    log_odds = np.log2(len(BASES) / is_allowed.sum(axis=1, keepdims=True))
    motif = Motif.from_weights(np.where(is_allowed, log_odds, -np.inf), motif_id, name)
    return replace(motif, kind="consensus")


def _parse_entries(source: MotifSource) -> Iterable[_Entry]:
    lines = list(source.iter_data_lines())
    if lines[0][1][0] == ">":
        return _parse_fasta(lines)
    return _parse_table(source)


def _parse_fasta(lines: list[SourceLine]) -> Iterator[_Entry]:
    title_indices = [index for index, (_, text) in enumerate(lines) if text[0] == ">"]
    for start, end in zip(title_indices, [*title_indices[1:], len(lines)], strict=True):
        line_number, title = lines[start]
        motif_id, *name_tokens = title[1:].split() or [""]
        consensus = "".join(text for _, text in lines[start + 1 : end])
        yield _Entry(line_number, motif_id, " ".join(name_tokens), consensus)


def _parse_table(source: MotifSource) -> Iterator[_Entry]:
    table = parse_table(
        source.path,
        ((number, source.lines[number - 1]) for number, _ in source.iter_data_lines()),
        lambda fields: (
            match_dialect(fields, [_DIALECT]) is not None and not any(map(is_consensus, fields))
        ),
        has_numbered_rows=True,
    )
    rows = list(table.rows)
    if table.header and (match := match_dialect(table.header, [_DIALECT])):
        indices = match.indices
        if indices.get("id") == indices["consensus"] and "name" in indices:
            indices["id"] = indices["name"]  # The column `motif` holds the strings, not IDs.
        columns = [indices.get(role) for role in ("id", "name", "consensus")]
    else:
        columns = _find_unnamed_columns(source, [fields for _, fields in rows])
    column_count = len(table.header or table.first_row)
    for line_number, fields in rows:
        if any(fields[column_count:]):
            message = f"a row has {len(fields)} fields, expected {column_count}"
            raise source.make_error(message, line_number)
        padded_fields = fields + [""] * column_count
        motif_id, name, consensus = (
            "" if column is None else padded_fields[column] for column in columns
        )
        yield _Entry(line_number, "_".join(motif_id.split()), name, consensus)


def _find_unnamed_columns(source: MotifSource, rows: list[list[str]]) -> list[int | None]:
    """Return the indices of the ID, the name and the consensus, in a table without a header."""
    columns = [column for column, field in enumerate(rows[0] if rows else []) if field]
    if not 0 < len(columns) <= _MAX_UNNAMED_COLUMN_COUNT:
        raise source.make_error("it has no column of consensus strings")

    def count_codes(column: int) -> int:
        fields = [row[column] for row in rows if column < len(row)]
        return sum(map(len, filter(is_consensus, fields)))

    # A name such as GATA is a valid string too, so the column with the most codes is chosen.
    consensus_column = max(reversed(columns), key=count_codes)
    columns.remove(consensus_column)
    if any(column > consensus_column and is_number(rows[0][column]) for column in columns):
        raise source.make_error("it has k-mers with numbers, not named consensus strings")
    id_column, name_column, *_ = (*columns, None, None)
    return [id_column, name_column, consensus_column]
