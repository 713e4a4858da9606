"""Error messages for input that is not FASTA."""

import re

from fastscan.errors import InputError, LimitError
from fastscan.io.input import describe_binary
from fastscan.kernels.fasta_parsing import MAX_NAME_LENGTH

_BINARY_LOOKAHEAD = 1000  # Bytes that are searched for a NUL.
_MAX_INSPECTED_LINE_LENGTH = 200
_MAX_UTF8_CHARACTER_SIZE = 4
_PROTEIN_ONLY_CHARACTERS = "EFIJLOPQZ*"

_FORMATS_BY_LINE_START = {
    rb"@": "FASTQ",
    rb"##fileformat=VCF": "a VCF file",
    rb"LOCUS ": "a GenBank file",
    rb"track|browser|##gff|(?![ACGT]:?\s)\S+\s+\d+\s+\d+(\s*$|\s+[^\d\s])": "a file for `regions`",
    rb"MEME|\*{10}|<\?xml|\{|(AC|ID|VV|P[O0]|DE)  |Pos\t|[ACGT]:?\s*[\[|]?\s*\d"
    rb"|(-?[\d.]+\s+){3}": "a motif file (motifs come first, then sequences)",
}


def describe_invalid_character(character: str) -> str:
    """Say that `character` cannot occur in a DNA sequence, with a hint if it suggests protein."""
    if character.upper() in _PROTEIN_ONLY_CHARACTERS:
        return f"{character!r} is not a DNA character; is this protein?"
    return f"{character!a} is not a DNA character"


def make_parse_error(
    block: bytes,
    index: int,
    *,
    file_name: str,
    line_number: int,
    has_record: bool,
    is_in_header: bool,
) -> InputError:
    """Make the error for `block[index]`, a byte at which the parser stopped.

    `has_record` says whether a header precedes the byte, and `is_in_header` whether the byte is in
    a header or comment line.
    """
    location = f"{file_name}, line {line_number}"
    lookahead = block[index : index + _BINARY_LOOKAHEAD]
    if b"\0" in lookahead:
        subject = f"{location}: the rest of the file" if has_record else file_name
        return InputError(f"{subject} {describe_binary(lookahead.decode('latin-1'))}")
    if is_in_header:
        return LimitError(f"{location}: a name is over the limit of {MAX_NAME_LENGTH:,} bytes")
    other_format = _detect_other_format(block, index)
    if not has_record:
        reason = f"this looks like {other_format}" if other_format else "there is no header"
        return InputError(f"{location}: expected FASTA, which starts with '>name', but {reason}")
    if block[index] == ord(">"):
        return InputError(
            f"{location}: '>' inside a line; were two files joined without a newline?"
        )
    if other_format:
        return InputError(f"{location}: expected DNA, but this looks like {other_format}")
    character = lookahead[:_MAX_UTF8_CHARACTER_SIZE].decode(errors="replace")[0]
    return InputError(f"{location}: {describe_invalid_character(character)}")


def _detect_other_format(block: bytes, index: int) -> str | None:
    """Name the file format that the line containing `block[index]` suggests, if any."""
    line_start = max(block.rfind(b"\n", 0, index), block.rfind(b"\r", 0, index)) + 1
    line = block[line_start : line_start + _MAX_INSPECTED_LINE_LENGTH].splitlines()[0].strip()
    for pattern, description in _FORMATS_BY_LINE_START.items():
        if re.match(pattern, line):
            return description
    return None
