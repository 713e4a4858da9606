"""Explain each dependency by the base combinations that are over- or under-represented."""

import numpy as np
from numpy.typing import NDArray

from fastscan.models.kmers import BASES
from fastscan.results.table import Table

_MIN_Z_SCORE = 2.0
_MIN_RELATIVE_DIFFERENCE = 0.25  # Of the largest difference from independence in the pair.


class BaseCombinations(Table):
    """A table with one row for each combination of bases at each dependent pair of positions.

    The rows of a pair run from the most over-represented to the most under-represented. Bases that
    never occur at a position have no rows.

    Attributes
    ----------
    i, j : ndarray of int64
        The two positions, counted from 0.
    base_i, base_j : ndarray of str
        The bases at these positions.
    frequency, expected_frequency : ndarray of float64
        The fraction of sites that have both bases, and the fraction under independence.
    ratio : ndarray of float64
        `frequency / expected_frequency`.
    representation : ndarray of str
        "over" or "under" if the difference is at least a quarter of the pair's largest, and for
        sites at least 2 standard errors. Otherwise "neutral".
    z_score : ndarray of float64
        The difference in standard errors (the adjusted residual). Not for a model.

    Examples
    --------
    >>> import fastscan
    >>> combinations = fastscan.dependencies("examples/sites.txt").combinations
    >>> combinations.representation[0], round(combinations.ratio.item(0), 1) > 1
    ('over', True)
    """

    i: NDArray[np.int64]
    j: NDArray[np.int64]
    base_i: NDArray[np.object_]
    base_j: NDArray[np.object_]
    frequency: NDArray[np.float64]
    expected_frequency: NDArray[np.float64]
    ratio: NDArray[np.float64]
    representation: NDArray[np.object_]
    z_score: NDArray[np.float64]


def tabulate_combinations(
    pairs: NDArray[np.int64], tables: NDArray[np.float64], site_count: float | None
) -> BaseCombinations:
    """Compare the 4x4 table of each of `pairs` with independence.

    `pairs` has the shape (pair_count, 2). `site_count` is None for the probabilities of a model.
    """
    frequencies = tables / tables.sum(axis=(1, 2), keepdims=True)
    row_frequencies = frequencies.sum(axis=2, keepdims=True)
    column_frequencies = frequencies.sum(axis=1, keepdims=True)
    expected = row_frequencies * column_frequencies
    differences = frequencies - expected
    max_differences = abs(differences).max(axis=(1, 2), keepdims=True)
    is_notable = abs(differences) > _MIN_RELATIVE_DIFFERENCE * max_differences
    z_scores = np.zeros_like(differences)
    if site_count is not None:
        variances = expected * (1 - row_frequencies) * (1 - column_frequencies) / site_count
        np.divide(differences, np.sqrt(variances.clip(min=0)), out=z_scores, where=variances > 0)
        is_notable &= abs(z_scores) >= _MIN_Z_SCORE
    representation = np.where(is_notable, np.where(differences > 0, "over", "under"), "neutral")

    unsorted_cells = np.nonzero(expected > 0)
    row_order = np.lexsort((-differences[unsorted_cells], unsorted_cells[0]))
    cells = tuple(indices[row_order] for indices in unsorted_cells)
    pair_indices, first_bases, second_bases = cells
    base_names = np.array(list(BASES), object)
    columns: dict[str, NDArray[np.generic]] = {
        "i": pairs[pair_indices, 0],
        "j": pairs[pair_indices, 1],
        "base_i": base_names[first_bases],
        "base_j": base_names[second_bases],
        "frequency": frequencies[cells],
        "expected_frequency": expected[cells],
        "ratio": frequencies[cells] / expected[cells],
        "representation": representation[cells].astype(object),
    }
    if site_count is not None:
        columns["z_score"] = z_scores[cells]
    return BaseCombinations(columns)


def list_combinations(
    combinations: BaseCombinations, pairs: NDArray[np.int64], representation: str
) -> NDArray[np.object_]:
    """Return each pair's combinations with `representation`, strongest first, as in "AC,GT"."""
    rows = np.flatnonzero(combinations.representation == representation)
    if representation == "under":
        rows = rows[::-1]
    names_by_pair: dict[tuple[int, int], list[str]] = {}
    for row in rows.tolist():
        pair = (combinations.i.item(row), combinations.j.item(row))
        names_by_pair.setdefault(pair, []).append(
            combinations.base_i[row] + combinations.base_j[row]
        )
    return np.array([",".join(names_by_pair.get((i, j), [])) for i, j in pairs.tolist()], object)
