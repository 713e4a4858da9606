"""The output of AlignACE, which lists the aligned sites of each motif."""

import re

from fastscan.errors import InputError
from fastscan.formats.motif_building import build_motifs
from fastscan.formats.parsed_matrix import ParsedMatrix, count_sites
from fastscan.formats.source import MotifSource, SourceLine
from fastscan.models.motif import Motif

_TITLE = re.compile(r"Motif\s+(?P<number>\d+)", re.IGNORECASE)
_NON_SITE_PREFIXES = ("*", "MAP")  # The line that marks the active columns, and the score.


def read_alignace(source: MotifSource) -> list[Motif]:
    """Count the sites of each motif over their full width, including inactive columns."""
    matrices = []
    site_lists: list[list[SourceLine]] = []
    for line_number, text in source.iter_data_lines():
        if title := _TITLE.fullmatch(text):
            motif_id = f"{source.default_id}_{title['number']}"
            matrices.append(
                ParsedMatrix(motif_id, line_number=line_number, declared_type="site counts")
            )
            site_lists.append([])
        elif matrices and not text.upper().startswith(_NON_SITE_PREFIXES):
            site_lists[-1].append((line_number, text.split()[0]))
    for matrix, sites in zip(matrices, site_lists, strict=True):
        try:
            matrix.rows = count_sites(source, matrix.id, sites)
        except InputError as error:
            matrix.reject(error)
    return build_motifs(source, matrices)
