"""Aligned sites with a weight for each."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.models.kmers import KmerArray


class WeightedSites(NamedTuple):
    """Aligned sites, of which row `i` counts as `weights[i]` observations.

    Attributes
    ----------
    kmers : ndarray of uint8, shape (site_count, width)
        The sites, with the codes 0 to 3 for A, C, G and T.
    weights : ndarray of float64, shape (site_count,)
        The weight of each site.
    """

    kmers: KmerArray
    weights: NDArray[np.float64]

    @classmethod
    def concatenate(cls, site_sets: Iterable[WeightedSites]) -> WeightedSites:
        """Join one or more `site_sets` of equal width, in order."""
        kmer_arrays, weight_arrays = zip(*site_sets, strict=True)
        return cls(np.concatenate(kmer_arrays), np.concatenate(weight_arrays))

    @property
    def site_count(self) -> int:
        """The number of rows, regardless of their weights."""
        return len(self.kmers)

    @property
    def width(self) -> int:
        """The number of positions of each site."""
        return self.kmers.shape[1]

    @property
    def has_integer_weights(self) -> bool:
        """Whether every weight is an integer, and can be interpreted as a number of copies."""
        return not (self.weights % 1).any()

    def select_rows(self, mask: NDArray[np.bool_]) -> WeightedSites:
        """Return the sites for which `mask` is true."""
        return WeightedSites(self.kmers[mask], self.weights[mask])

    def merge_duplicates(self) -> WeightedSites:
        """Return each distinct k-mer once, in alphabetical order, with the sum of its weights."""
        rows = self.kmers.view(f"V{self.width}").ravel()
        _, first_indices, inverse = np.unique(rows, return_index=True, return_inverse=True)
        weights = np.bincount(inverse, self.weights).astype(np.float64)
        return WeightedSites(self.kmers[first_indices], weights)

    def count_combinations(self, positions: Sequence[int]) -> NDArray[np.float64]:
        """Sum the weights by the bases at up to 8 `positions`.

        The result has `4 ** len(positions)` entries, in the alphabetical order of those bases.
        """
        codes = np.zeros(self.site_count, np.uint16)
        for position in positions:
            codes <<= 2
            codes |= self.kmers[:, position]
        return np.bincount(codes, self.weights, 4 ** len(positions)).astype(np.float64)

    def count_columns(self) -> NDArray[np.float64]:
        """Return the weighted count matrix, of shape (width, 4)."""
        return np.array([self.count_combinations([position]) for position in range(self.width)])
