"""BaMM's `.ihbcp` (conditional) and `.ihbp` (joint) files.

Each position has one line of probabilities for each order, from 0 up.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.formats.matrix_rows import split_fields
from fastscan.formats.motif_building import build_markov_motif
from fastscan.formats.source import MotifSource
from fastscan.models.families import MAX_FACTOR_SIZE
from fastscan.models.motif import Motif
lazy from fastscan.formats.text_output import format_numbers
lazy from fastscan.models.approximation import (
    compute_conditionals,
    compute_window_joints,
    get_chain_order,
)

# BaMM's smoothing leaves its distributions far from normalized: sums of 1.9 occur.
_MIN_LINE_TOTAL = 0.5
_MAX_CONTEXT_TOTAL = 4
_DEFAULT_ORDER = 2  # BaMMmotif2's own.


class _ProbabilityLine(NamedTuple):
    line_number: int
    values: list[float]


def read_bamm(source: MotifSource) -> list[Motif]:
    """Read a Markov model. Each position uses the highest order that fits inside the motif."""
    lines = []
    for line_number, text in source.iter_data_lines():
        values = source.parse_numbers(split_fields(text), line_number, source.default_id)
        lines.append(_ProbabilityLine(line_number, values))
    order_count = _count_orders(source, lines)
    _check_line_lengths(source, lines, order_count)

    conditionals = []
    line_numbers = []
    for position in range(len(lines) // order_count):
        order = min(position, order_count - 1)
        line = lines[position * order_count + order]
        conditionals.append(_normalize_line(source, line))
        line_numbers.append(line.line_number)
    return [build_markov_motif(source, conditionals, line_numbers)]


def _count_orders(source: MotifSource, lines: list[_ProbabilityLine]) -> int:
    """Return the number of lines per position: the index of the second line of order 0."""
    for index, line in enumerate(lines[1:], 1):
        if len(line.values) == 4:
            return index
    raise source.make_error(
        "it has a single position, as a BaMM background has; pass that with `background`"
    )


def _check_line_lengths(
    source: MotifSource, lines: list[_ProbabilityLine], order_count: int
) -> None:
    for index, line in enumerate(lines):
        order = index % order_count
        expected = 4 ** (order + 1)
        if len(line.values) != expected:
            message = f"a line has {len(line.values)} numbers, expected {expected}"
            raise source.make_error(message, line.line_number, source.default_id)
    if remainder := len(lines) % order_count:
        message = f"the last position has {remainder} lines, expected {order_count}"
        raise source.make_error(message, lines[-1].line_number, source.default_id)


def _normalize_line(source: MotifSource, line: _ProbabilityLine) -> NDArray[np.float64]:
    """Normalize joint or conditional probabilities to one distribution per context."""
    rows = np.reshape(line.values, (-1, 4))
    is_in_range = rows.min() >= 0 and rows.max() <= _MAX_CONTEXT_TOTAL
    if (
        not is_in_range
        or rows.sum(axis=1).max() > _MAX_CONTEXT_TOTAL
        or rows.sum() < _MIN_LINE_TOTAL
    ):
        message = "the numbers are neither joint nor conditional probabilities"
        raise source.make_error(message, line.line_number, source.default_id)
    return rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300)


def choose_bamm_order(motif: Motif) -> int:
    """Return the lowest order that holds `motif` exactly, or the default if none does."""
    order = get_chain_order(motif)
    return max(order, 1) if order < MAX_FACTOR_SIZE else _DEFAULT_ORDER


def format_bamm(motif: Motif) -> str:
    """Format the conditional probabilities of `motif`, for each order up to the chosen one."""
    max_order = choose_bamm_order(motif)
    lines = []
    for _, joint in compute_window_joints(motif, max_order):
        for order in range(max_order + 1):
            omitted_axes = tuple(range(max(joint.ndim - order - 1, 0)))
            conditionals = compute_conditionals(joint.sum(axis=omitted_axes))
            # The first positions do not depend on the bases before the motif.
            lines.append(format_numbers(np.resize(conditionals, 4 ** (order + 1)), " "))
        lines.append("")
    return "\n".join(lines) + "\n"
