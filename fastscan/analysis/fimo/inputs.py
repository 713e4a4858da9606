"""Read motif and background files as FIMO interprets them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError, format_name_list
from fastscan.formats.meme import DEFAULT_SITE_COUNT
from fastscan.formats.reading import MAX_FILE_SIZE
from fastscan.formats.registry import detect_format
from fastscan.formats.source import MotifSource
from fastscan.io.input import read_text_blocks
from fastscan.models.background_files import parse_background_blocks
from fastscan.models.motif import Motif

_NRDB_FREQUENCIES = np.array([0.281774, 0.222020, 0.228876, 0.267330])
_UNIFORM_FREQUENCIES = np.full(4, 0.25)
_FREQUENCY_PSEUDOCOUNT = 5e-7
_HEADER_WITHOUT_SITE_COUNT = re.compile(
    r"^([ \t]*letter-probability\s+matrix:?)(?!.*nsites\s*=)", re.IGNORECASE | re.MULTILINE
)
_TITLE_WITH_REPEATED_ID = re.compile(r"^[ \t]*MOTIF[ \t]+(\S+)[ \t]+\1(?!\S)", re.MULTILINE)
_RNA_ALPHABET = re.compile(r'^[ \t]*ALPHABET(\s*=\s*ACGU|[ \t]+"RNA")|like="rna"', re.MULTILINE)
_TEXT_BACKGROUND = re.compile(
    r"^[ \t]*Background letter frequencies.*\n(?:.*\):\s*\n)?((?:\s*[ACGTU]\s+[\d.eE+-]+){4})",
    re.MULTILINE,
)
_XML_BACKGROUND = re.compile(
    r"<background_frequencies.*?</background_frequencies>|<background [^>]*>", re.DOTALL
)
_XML_FREQUENCY = re.compile(r'\b(?:letter_id="(?:letter_)?)?([ACGTU])(?:">|=")([\d.eE+-]+)')


class MotifFile(NamedTuple):
    """The selected motifs of a file, with its text, which also holds an alphabet and background."""

    path: str
    text: str
    motifs: list[Motif]

    @property
    def is_rna(self) -> bool:
        """Whether the alphabet is RNA, which FIMO scans on one strand."""
        return _RNA_ALPHABET.search(self.text) is not None

    @property
    def alternate_ids(self) -> list[str]:
        """The second word of each motif's title, or an empty string."""
        repeated_ids = set(_TITLE_WITH_REPEATED_ID.findall(self.text))
        return [
            motif.name.split()[0] if motif.name != motif.id or motif.id in repeated_ids else ""
            for motif in self.motifs
        ]


def read_motif_file(path: str, selected_ids: Sequence[str]) -> MotifFile:
    """Read the motifs with `selected_ids`, or all if it is empty. Repeated IDs are kept."""
    text = "".join(read_text_blocks(path, MAX_FILE_SIZE))
    text = _HEADER_WITHOUT_SITE_COUNT.sub(rf"\1 nsites= {DEFAULT_SITE_COUNT} ", text)
    source = MotifSource(path, text.split("\n"))
    source.warn_about_skipped_rows()
    motifs = detect_format(source).read(source)
    for entry in source.invalid_motifs:
        if not selected_ids or entry.id in selected_ids:
            raise entry.error
    known_ids = {motif.id for motif in motifs}
    if unknown_ids := [motif_id for motif_id in selected_ids if motif_id not in known_ids]:
        raise InputError(f"{path}: no motif has the ID {format_name_list(unknown_ids)}")
    motifs = [motif for motif in motifs if not selected_ids or motif.id in selected_ids]
    if not motifs:
        raise InputError(f"{path}: it contains no motif")
    for motif in motifs:
        if motif.kind != "pssm" or motif.counts is None:
            raise InputError(
                f"{path}: motif {motif.id} is a {motif.kind}, expected a letter-probability "
                "matrix; `fastscan scan` takes every kind of motif"
            )
    return MotifFile(path, text, motifs)


def load_frequencies(
    source: str | None, motif_file: MotifFile, *, is_symmetric: bool
) -> NDArray[np.float64]:
    """Return the order-0 background that the value `source` of FIMO's `--bfile` selects."""
    if source == "--uniform--":
        frequencies = _UNIFORM_FREQUENCIES
    elif source in (None, "--nrdb--") and not motif_file.is_rna:
        frequencies = _NRDB_FREQUENCIES
    elif source is None or source in ("--nrdb--", "--motif--", "motif-file", "--query--"):
        frequencies = _find_motif_file_frequencies(motif_file)
    else:
        lines = "".join(read_text_blocks(source, MAX_FILE_SIZE)).split("\n")
        frequencies = _parse_frequencies(source, map(_blank_higher_order_line, lines))
    if is_symmetric:
        frequencies = (frequencies + frequencies[::-1]) / 2
    frequencies = frequencies / frequencies.sum() + _FREQUENCY_PSEUDOCOUNT
    return frequencies / frequencies.sum()


def _find_motif_file_frequencies(motif_file: MotifFile) -> NDArray[np.float64]:
    """Return the background in the header of a motif file, or a uniform one if it has none."""
    if match := _TEXT_BACKGROUND.search(motif_file.text):
        pairs = re.findall(r"([ACGTU])\s+([\d.eE+-]+)", match[1])
    elif match := _XML_BACKGROUND.search(motif_file.text):
        pairs = _XML_FREQUENCY.findall(match[0])
    elif "Background letter frequencies" in motif_file.text:
        raise InputError(f"{motif_file.path}: its background is not 4 letters with frequencies")
    else:
        return _UNIFORM_FREQUENCIES
    return _parse_frequencies(f"{motif_file.path} (its background)", map(" ".join, pairs))


def _blank_higher_order_line(line: str) -> str:
    """Blank a comment or the frequency of a longer k-mer, so that line numbers are preserved."""
    return "" if re.match(r"\s*(#|[ACGTUacgtu]{2,}\s)", line) else line


def _parse_frequencies(name: str, lines: Iterable[str]) -> NDArray[np.float64]:
    table = parse_background_blocks(name, "\n".join(lines), iter(())).pooled
    return table.reshape(4, -1).sum(axis=1)
