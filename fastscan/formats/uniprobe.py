"""UniPROBE's full report, in which each motif's probability matrix follows two other matrices."""

import re

from fastscan.formats.blocks import split_blocks
from fastscan.formats.motif_building import build_motifs
from fastscan.formats.source import MotifSource, SourceLine
from fastscan.formats.text_matrices import convert_blocks
from fastscan.models.motif import Motif

_SEED_LINE = re.compile(r"\d+\s+(?P<kmer>[ACGT.]+)\s", re.IGNORECASE)


def read_uniprobe(source: MotifSource) -> list[Motif]:
    """Read each "Probability matrix". Its ID is the file name followed by its seed k-mer."""
    # Reduce the report to the titles and rows of a text matrix file.
    matrix_lines: list[SourceLine] = []
    is_probability_section = False
    for line_number, text in source.iter_data_lines():
        if seed := _SEED_LINE.match(text):
            title = f">{source.default_id}_{seed['kmer']} {source.default_id}"
            matrix_lines.append((line_number, title))
        elif "matrix" in text.lower():
            is_probability_section = text.lower().startswith("probability")
        elif is_probability_section:
            matrix_lines.append((line_number, text))
    matrices = convert_blocks(source, split_blocks(source, matrix_lines))
    if not matrices:
        raise source.make_error("its probability matrix has no rows")
    for matrix in matrices:
        matrix.declared_type = "probabilities"
    return build_motifs(source, matrices)
