"""Adjacent dinucleotide models (ADM) of MOODS and MODER.

A file has 16 rows of conditional probabilities and then 4 rows of marginal probabilities, with one
column per position. Each row may end with a label.
"""

import numpy as np

from fastscan.formats.matrix_rows import split_fields
from fastscan.formats.motif_building import build_markov_motif
from fastscan.formats.source import MotifSource, SourceLine
from fastscan.models.kmers import BASES
from fastscan.models.motif import Motif
lazy from fastscan.formats.text_output import format_numbers
lazy from fastscan.models.approximation import compute_conditionals, compute_window_joints

_PAIR_LABELS = [f"ADM_DI {first}{second}" for first in BASES for second in BASES]
_BASE_LABELS = [f"ADM_MONO_{base}" for base in BASES]
_PAIR_ROW_COUNT = len(_PAIR_LABELS)
_ROW_COUNT = len(_PAIR_LABELS) + len(_BASE_LABELS)


def has_unlabeled_adm_shape(lines: list[str]) -> bool:
    """Return whether `lines` are 16 numeric rows of one length, then 4 of another."""
    if len(lines) != _ROW_COUNT or not all(line[0].isdigit() for line in lines):
        return False
    pair_row_lengths = {len(line.split()) for line in lines[:_PAIR_ROW_COUNT]}
    base_row_lengths = {len(line.split()) for line in lines[_PAIR_ROW_COUNT:]}
    are_rectangular = len(pair_row_lengths) == len(base_row_lengths) == 1
    return are_rectangular and pair_row_lengths != base_row_lengths


def read_adm(source: MotifSource) -> list[Motif]:
    """Read a first-order Markov model. Only the marginals of the first position are used."""
    lines = list(source.iter_data_lines())
    if len(lines) != _ROW_COUNT:
        last_line_number, _ = lines[-1]
        message = f"it has {len(lines)} rows, expected {_ROW_COUNT}"
        raise source.make_error(message, last_line_number, source.default_id)
    pair_rows = _parse_rows(source, lines[:_PAIR_ROW_COUNT], _PAIR_LABELS)
    base_rows = _parse_rows(source, lines[_PAIR_ROW_COUNT:], _BASE_LABELS)
    first_base_probabilities = [row[0] for row in base_rows]
    return [build_markov_motif(source, [first_base_probabilities, *np.array(pair_rows).T])]


def _parse_rows(
    source: MotifSource, lines: list[SourceLine], expected_labels: list[str]
) -> list[list[float]]:
    """Parse equally long rows, checking the label of each row that has one."""
    rows: list[list[float]] = []
    for (line_number, text), expected_label in zip(lines, expected_labels, strict=True):
        numbers, label_prefix, label_suffix = text.upper().partition("ADM_")
        label = label_prefix + label_suffix
        if label and split_fields(label) != expected_label.split():
            message = f"a row is labeled {label[:30]!r}, expected {expected_label}"
            raise source.make_error(message, line_number, source.default_id)
        row = source.parse_numbers(split_fields(numbers), line_number, source.default_id)
        rows.append(row)
        if not row or len(row) != len(rows[0]):
            message = f"a row has {len(row)} numbers, expected {len(rows[0]) or 'at least 1'}"
            raise source.make_error(message, line_number, source.default_id)
    return rows


def format_adm(motif: Motif) -> str:
    """Format the first-order chain of `motif`."""
    _, *pair_joints = compute_window_joints(motif, 1)
    pair_rows = np.array([compute_conditionals(joint).ravel() for _, joint in pair_joints]).T
    rows = [*pair_rows, *motif.marginals.T]
    return "".join(
        f"{format_numbers(row)}\t{label.replace(' ', '\t')}\n"
        for row, label in zip(rows, _PAIR_LABELS + _BASE_LABELS, strict=True)
    )
