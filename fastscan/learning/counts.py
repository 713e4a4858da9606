"""Weighted counts of the base pairs at every two positions of aligned sites."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.kernels.weighted_counts import DINUCLEOTIDE_COUNT, add_column_pair_counts

# A kernel call cannot be interrupted, so its work is bounded.
_MAX_OPERATIONS_PER_CALL = 20_000_000


def iter_row_batches(row_count: int, operations_per_row: int) -> Iterator[slice]:
    """Split `row_count` rows into slices that are each short enough for one kernel call."""
    batch_size = max(_MAX_OPERATIONS_PER_CALL // operations_per_row, 1)
    for start in range(0, row_count, batch_size):
        yield slice(start, start + batch_size)


def count_base_pairs(sites: WeightedSites) -> NDArray[np.float64]:
    """Return counts `[i, j, a, b]`: the weight of `sites` with base a at position i and b at j."""
    width = sites.width
    # Packing two adjacent positions into one column leaves a quarter of the pairs to count.
    dinucleotides = np.ascontiguousarray(sites.kmers[:, ::2] << 2, np.uint8)
    dinucleotides[:, : width // 2] |= sites.kmers[:, 1::2]
    column_count = dinucleotides.shape[1]
    first_columns, second_columns = np.triu_indices(column_count)
    packed_counts = np.zeros((len(first_columns), DINUCLEOTIDE_COUNT**2))
    for rows in iter_row_batches(sites.site_count, len(first_columns)):
        add_column_pair_counts(dinucleotides[rows], sites.weights[rows], packed_counts)

    # Axes a and b are the two positions of the first column, and c and d those of the second.
    # Summing out one position of each column gives the table of the other two.
    abcd = packed_counts.reshape(-1, 4, 4, 4, 4)
    counts = np.empty((2 * column_count, 2 * column_count, 4, 4))
    triple_counts = (np.einsum("pabcd->pacd", abcd), abcd.sum(axis=1))
    for first_offset, triples in enumerate(triple_counts):
        first_positions = 2 * first_columns + first_offset
        for second_offset, subscripts in enumerate(("pacd->pac", "pacd->pad")):
            second_positions = 2 * second_columns + second_offset
            tables = np.einsum(subscripts, triples)
            counts[first_positions, second_positions] = tables
            counts[second_positions, first_positions] = tables.swapaxes(1, 2)
    return counts[:width, :width]
