"""Tables with one row of thresholds for each motif: those that users give, and the cutoffs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE
from fastscan.results.table import Table
from fastscan.scanning.config import ScanConfig
from fastscan.sequences.column_names import TableDialect, match_dialect, normalize_column_name
from fastscan.sequences.tables import open_table

THRESHOLD_COLUMNS = ("pvalue", "score", "relative_score")

_DIALECT = TableDialect(
    "thresholds",
    {name: (normalize_column_name(name),) for name in ("motif", "min_gc", *THRESHOLD_COLUMNS)},
    required=("motif",),
)
_EDGE_TOLERANCE = 1e-6  # Edges are written with 6 significant digits.


class Cutoffs(Table):
    """The table that `Scanner.get_cutoffs` returns and describes."""

    # A score that is rounded up would exclude the k-mers that are exactly at the cutoff.
    text_formats = {"score": ".17g"}  # noqa: RUF012
    motif: NDArray[np.object_]
    name: NDArray[np.object_]
    score: NDArray[np.float64]
    max_pvalue: NDArray[np.float64]
    relative_score: NDArray[np.float64]
    min_gc: NDArray[np.float64]
    max_gc: NDArray[np.float64]


class ThresholdTable(NamedTuple):
    """The thresholds of a file, by column name, motif ID and the lower edge of the GC bin.

    In a table without the column `min_gc`, that edge is 0.
    """

    name: str
    columns: dict[str, dict[str, dict[float, float]]]

    def get_thresholds(self, column: str, background: Background) -> dict[str, float | list[float]]:
        """Return each motif's threshold in `column`. A score is a list by GC bin."""
        expected_edges = [0, *background.gc_edges]
        thresholds: dict[str, float | list[float]] = {}
        for motif_id, value_by_edge in self.columns[column].items():
            edges = sorted(value_by_edge)
            values = [value_by_edge[edge] for edge in edges]
            is_matching = len(edges) == len(expected_edges) and all(
                math.isclose(edge, expected_edge, abs_tol=_EDGE_TOLERANCE)
                for edge, expected_edge in zip(edges, expected_edges, strict=True)
            )
            if edges != [0] and not is_matching:
                raise InputError(
                    f"{self.name}: the GC bins of {motif_id} start at {_format_edges(edges)}, "
                    f"expected {_format_edges(expected_edges)} as in the background; pass the "
                    "background for which the cutoffs were saved with `background`"
                )
            if column == "score":
                thresholds[motif_id] = values if is_matching else values * len(expected_edges)
            elif len(set(values)) == 1:
                thresholds[motif_id] = values[0]
            else:
                raise InputError(
                    f"{self.name}: the {column} of {motif_id} differs between GC bins, "
                    "expected that only for score"
                )
        return thresholds


def read_threshold_table(path: PathLike) -> ThresholdTable:
    """Read the column `motif`, any of `THRESHOLD_COLUMNS` and `min_gc`, and ignore the others."""
    table = open_table(path, lambda fields: "motif" in map(normalize_column_name, fields))
    match = match_dialect(table.header or [], [_DIALECT])
    if match is None or match.indices.keys().isdisjoint(THRESHOLD_COLUMNS):
        raise InputError(
            f"{table.name}: the header is {table.header or 'missing'}, expected the column motif "
            f"and at least one of {', '.join(THRESHOLD_COLUMNS)}"
        )
    number_indices = dict(match.indices)
    motif_index = number_indices.pop("motif")
    columns: dict[str, dict[str, dict[float, float]]] = {
        name: {} for name in THRESHOLD_COLUMNS if name in number_indices
    }
    for line_number, fields in table.rows:
        motif_id = fields[motif_index]
        numbers = {"min_gc": 0.0}
        for name, index in number_indices.items():
            numbers[name] = _parse_number(fields[index])
            if math.isnan(numbers[name]):
                message = f"{name} is {fields[index][:40]!r}, expected a number"
                raise table.make_error(line_number, message)
        for name, column in columns.items():
            value_by_edge = column.setdefault(motif_id, {})
            if value_by_edge.setdefault(numbers["min_gc"], numbers[name]) != numbers[name]:
                message = f"{motif_id} has a second {name}, expected one for each motif and GC bin"
                raise table.make_error(line_number, message)
    return ThresholdTable(table.name, columns)


def _format_edges(edges: Sequence[float]) -> str:
    return ", ".join(f"{edge:.6g}" for edge in edges)


def make_cutoff_table(config: ScanConfig) -> Cutoffs:
    """Tabulate the cutoffs of `Scanner.get_cutoffs`."""
    cutoffs = config.make_cutoffs()
    bin_count = config.background.gc_bin_count
    columns = {
        "motif": config.schema.motif_ids.repeat(bin_count),
        "name": config.schema.motif_names.repeat(bin_count),
        "score": cutoffs.min_scores.ravel() / SCORE_SCALE,
        "max_pvalue": cutoffs.max_pvalues.ravel(),
    }
    if config.thresholds.relative_score is not None:
        relative_scores = np.full(len(config.motifs), config.thresholds.relative_score)
        columns["relative_score"] = relative_scores.repeat(bin_count)
    if config.has_gc_bins:
        edges = [0, *config.background.gc_edges, 1]
        columns["min_gc"] = np.tile(edges[:-1], len(config.motifs))
        columns["max_gc"] = np.tile(edges[1:], len(config.motifs))
    return Cutoffs(columns)


def _parse_number(field: str) -> float:
    """Convert `field`, or return NaN if it is no number."""
    try:
        return float(field)
    except ValueError:
        return math.nan
