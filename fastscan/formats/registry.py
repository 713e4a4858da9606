"""The table of motif formats, and detection of a file's format from its first lines.

To add a format, write a module with a function `read_<format>(source) -> list[Motif]`, import it
lazily here, and add a row to `FILE_TYPES` above every row whose signature would also match it.
"""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from fastscan.formats.source import MotifSource, NoMotifsError, is_number
from fastscan.models.motif import Motif
lazy from fastscan.formats.adm import has_unlabeled_adm_shape, read_adm
lazy from fastscan.formats.alignace import read_alignace
lazy from fastscan.formats.aligned_sites import read_sites_motif
lazy from fastscan.formats.bamm import read_bamm
lazy from fastscan.formats.consensus import is_consensus_list, read_consensus_list
lazy from fastscan.formats.meme import read_meme
lazy from fastscan.formats.meme_xml import read_meme_xml
lazy from fastscan.formats.model_file import read_model_file
lazy from fastscan.formats.site_records import is_weighted_site_table
lazy from fastscan.formats.text_matrices import read_text_matrices
lazy from fastscan.formats.tffm import read_tffm
lazy from fastscan.formats.transfac import read_transfac
lazy from fastscan.formats.uniprobe import read_uniprobe
lazy from fastscan.formats.xml_parsing import find_root_tag
lazy from fastscan.formats.xms import read_xms
lazy from fastscan.models.matrix_tables import is_matrix_header

_FIRST_PASS_LINE_COUNT = 60
_MAX_LINE_LENGTH = 500


class FileHead(NamedTuple):
    """The beginning of a file, as signatures receive it."""

    source: MotifSource  # The unmodified lines.
    data_lines: list[str]  # The stripped lines that are neither blank nor comments. Never empty.
    text: str  # The data lines of the current pass, truncated and joined by newlines.


type FileSignature = Callable[[FileHead], bool]


class MotifFormat(NamedTuple):
    """A format that fastscan reads."""

    name: str
    signature: FileSignature
    read: Callable[[MotifSource], list[Motif]]
    motif_pattern: str = ""  # Matches at most once per motif, to count them before parsing.
    resembles_sequences: bool = False  # Such a file is skipped in a directory.


class RejectedFileType(NamedTuple):
    """A type of file that is often passed by mistake, with the error message for it."""

    message: str
    signature: FileSignature


def _make_regex_signature(*patterns: str) -> FileSignature:
    """Match any of `patterns` at the start of `FileHead.text`, ignoring case."""
    pattern = "|".join(f"(?:{alternative})" for alternative in patterns)
    compile_once = functools.cache(lambda: re.compile(pattern, re.IGNORECASE | re.MULTILINE))
    return lambda head: compile_once().match(head.text) is not None


def _make_xml_signature(*root_tags: str) -> FileSignature:
    """Match an XML document whose root element has one of the lowercase `root_tags`."""
    return lambda head: head.text.startswith("<") and find_root_tag(head.source) in root_tags


# The quantifiers are possessive, because backtracking on long repeats would take hours.
_NUMBER = r"[-+]?[\d.]++(?:e[-+]?\d++)?"
_DELIMITER = r"[ \t,;]+"
_ANY_LINES = r"(?:.*+\n)*?"
_FOUR_NUMBERS = rf"(?:{_NUMBER}{_DELIMITER}){{3}}{_NUMBER}"

_CONSENSUS_ENTRY = r"\n[^>#\n]"  # A line that is not a title or a comment.

_BACKGROUND_COMMENT = re.compile(
    r"#\s*(INCLUSive\s+Background|K\s*=\s*\d+\s+#\s*A\s*=)", re.IGNORECASE
)
_BACKGROUND_MESSAGE = "it is a background; pass it with `background`"

_NUMERIC_ROWS = (
    rf"{_ANY_LINES}\W?[ \t]*[ACGTU]\W+{_NUMBER}\W*(\d|$)",  # A row that is labeled with a base.
    rf"{_ANY_LINES}[^\w\n]*({_NUMBER}\W+){{3}}\d",  # Four numbers, in a row or in a column.
)
_has_numeric_row = _make_regex_signature(*_NUMERIC_ROWS)
_has_text_matrix = _make_regex_signature(
    *_NUMERIC_ROWS,
    rf"(>.*\n[RYSWKMBDHVN]{_DELIMITER}{_FOUR_NUMBERS}$)",  # A row that starts with its consensus.
    r"(>.*\n)*>.*(\Z|\n(A\W*|[\d.]+)$)",  # Empty motifs, so that the reader's error names them.
)


def _has_background_comment(head: FileHead) -> bool:
    first_lines = [line[:_MAX_LINE_LENGTH] for line in head.source.lines[:6]]
    return bool(_BACKGROUND_COMMENT.search("\n".join(first_lines)))


def _is_fasta_with_sites_suffix(head: FileHead) -> bool:
    return head.source.suffix == ".sites" and head.text.startswith(">")


def _is_consensus_list(head: FileHead, *, is_degenerate: bool) -> bool:
    return not _has_numeric_row(head) and is_consensus_list(
        head.source, is_degenerate=is_degenerate
    )


def _is_weighted_site_table(head: FileHead) -> bool:
    if head.text[0] == ">" or _has_numeric_row(head):
        return False
    source = head.source
    return is_weighted_site_table([source.lines[n - 1] for n, _ in source.iter_data_lines()])


def _is_table_with_row_names(head: FileHead) -> bool:
    header, *rows = [re.split(r'[\s,;"]+', line) for line in head.text.split("\n", 2)[:2]]
    return any(sum(map(is_number, row)) >= 4 for row in rows) and is_matrix_header(header)


def _is_labeled_adm(head: FileHead) -> bool:
    return head.text[0] in "0123456789." and "ADM_DI" in head.data_lines[0].upper()


def _is_unlabeled_adm(head: FileHead) -> bool:
    starts_with_number = head.text[0].isdigit()
    return (
        starts_with_number and has_unlabeled_adm_shape(head.data_lines) and _has_text_matrix(head)
    )


# The first row whose signature matches decides. A format may have several rows. Each reader is
# wrapped in a lambda, because naming it directly would import its module here.
FILE_TYPES: tuple[MotifFormat | RejectedFileType, ...] = (
    RejectedFileType(_BACKGROUND_MESSAGE, _has_background_comment),
    MotifFormat(
        "JASPAR sites", _is_fasta_with_sites_suffix, lambda source: read_sites_motif(source)
    ),
    MotifFormat(
        "fastscan JSON",
        _make_regex_signature(rf"\{{|{_ANY_LINES}\W*format\W+fastscan-motifs"),
        lambda source: read_model_file(source),
        r'"components"',
    ),
    MotifFormat(
        "MEME XML",
        _make_xml_signature("meme", "streme", "dreme"),
        lambda source: read_meme_xml(source),
        "</motif>",
    ),
    MotifFormat("TFFM", _make_xml_signature("mixture"), lambda source: read_tffm(source)),
    MotifFormat(
        "XMS", _make_xml_signature("motif", "motifset"), lambda source: read_xms(source), "</motif>"
    ),
    RejectedFileType(
        "it is XML or HTML, but not in a known motif format", lambda head: head.text[0] == "<"
    ),
    MotifFormat(
        "MEME",
        _make_regex_signature(
            rf"{_ANY_LINES}(MEME\s+version|(letter-probability|log-odds)\s+matrix)"
        ),
        lambda source: read_meme(source),
        r"\nMOTIF\s",
    ),
    RejectedFileType("it is a PostScript or PDF image", _make_regex_signature(r"%(!PS|PDF)")),
    MotifFormat(
        "AlignACE", _make_regex_signature(r"AlignACE\s"), lambda source: read_alignace(source)
    ),
    MotifFormat(
        "UniPROBE",
        _make_regex_signature(rf"{_ANY_LINES}Probability\s+matrix$"),
        lambda source: read_uniprobe(source),
    ),
    MotifFormat(
        "TRANSFAC",
        _make_regex_signature(
            rf"{_ANY_LINES}(XX$|(AC|ID|NA|DE)\s.*\n(.*+\n){{0,30}}?P[0O]\s+[ACGTU]\s)"
        ),
        lambda source: read_transfac(source),
        r"\nP[0O]\s",
    ),
    MotifFormat(
        "JASPAR sites",
        _make_regex_signature(r">(\S+)[ \t]+\S+[ \t]+\d+\n[A-Z]+\n>\1[ \t]+\S+[ \t]+\d+\n"),
        lambda source: read_sites_motif(source),
    ),
    RejectedFileType(
        "it contains sites with counts; build a motif from them with `fastscan learn`",
        _is_weighted_site_table,
    ),
    MotifFormat(
        "IUPAC strings",
        lambda head: _is_consensus_list(head, is_degenerate=True),
        lambda source: read_consensus_list(source),
        _CONSENSUS_ENTRY,
    ),
    MotifFormat(
        "k-mers",
        lambda head: _is_consensus_list(head, is_degenerate=False),
        lambda source: read_consensus_list(source),
        _CONSENSUS_ENTRY,
        resembles_sequences=True,
    ),
    RejectedFileType(
        "it contains sequences (FASTA); are the arguments swapped?",
        _make_regex_signature(r"(;.*\n)*(>.*\n)+[A-Z*-]{4,}$"),
    ),
    RejectedFileType(
        "it contains sequences (FASTQ); are the arguments swapped?",
        _make_regex_signature(r"@.*\n[A-Z]+\n\+"),
    ),
    RejectedFileType(
        _BACKGROUND_MESSAGE, _make_regex_signature(rf"([ACGTU]+{_DELIMITER}{_NUMBER}(\n|\Z)){{4}}")
    ),
    MotifFormat(
        "BaMM",
        _make_regex_signature(
            rf"{_FOUR_NUMBERS}\n({_FOUR_NUMBERS}{_DELIMITER}){{3}}{_FOUR_NUMBERS}$"
        ),
        lambda source: read_bamm(source),
    ),
    MotifFormat("ADM", _is_labeled_adm, lambda source: read_adm(source)),
    MotifFormat("ADM", _is_unlabeled_adm, lambda source: read_adm(source)),
    MotifFormat(
        "a text matrix", _has_text_matrix, lambda source: read_text_matrices(source), "\n>"
    ),
    MotifFormat("a table", _is_table_with_row_names, lambda source: read_text_matrices(source)),
)


def detect_format(source: MotifSource) -> MotifFormat:
    """Return the format of a file that begins with `source.lines`, or raise `NoMotifsError`."""
    file_type = _find_file_type(source)
    if isinstance(file_type, MotifFormat):
        return file_type
    if file_type is not None:
        message = file_type.message
    elif any(source.iter_data_lines()):
        message = "it contains no matrix in a known format"
    elif source.find_skipped_rows():
        message = "its rows start with #, as comments do; remove the #, or add a header"
    else:
        message = "it is empty"
    raise NoMotifsError(f"{source.path}: not a motif file: {message}")


def _find_file_type(source: MotifSource) -> MotifFormat | RejectedFileType | None:
    data_lines = [text for _, text in source.iter_data_lines()]
    if not data_lines:
        return None
    # A first pass over a few lines is fast, and identifies nearly every file.
    for line_count in (_FIRST_PASS_LINE_COUNT, len(data_lines)):
        text = "\n".join(line[:_MAX_LINE_LENGTH] for line in data_lines[:line_count])
        head = FileHead(source, data_lines, text)
        for file_type in FILE_TYPES:
            if file_type.signature(head):
                return file_type
    return None
