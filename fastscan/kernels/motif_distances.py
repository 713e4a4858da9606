"""The distances between all pairs of motifs, in SciPy's condensed layout."""

from fastscan.kernels.runtime.jit import Float64Array, Float64Array2D, Int64Array, helper, kernel


@helper
def _get_pair_index(first: int, second: int, motif_count: int) -> int:
    lower = min(first, second)
    return lower * (2 * motif_count - lower - 3) // 2 + max(first, second) - 1


@kernel
def subtract_similarities(
    similarities: Float64Array2D, first_query: int, distances: Float64Array
) -> None:
    """Subtract half of each similarity, by query and target, from the distance of its pair."""
    query_count, motif_count = similarities.shape
    for row in range(query_count):
        query = first_query + row
        for target in range(motif_count):
            if target != query:
                index = _get_pair_index(query, target, motif_count)
                distances[index] -= similarities[row, target] / 2


@kernel
def sum_cluster_distances(
    distances: Float64Array, labels: Int64Array, totals: Float64Array
) -> None:
    """Write to `totals` the sum of each motif's distances to the others with the same label."""
    motif_count = len(labels)
    for motif in range(motif_count):
        totals[motif] = 0
    for first in range(motif_count):
        later_total = 0.0
        for second in range(first + 1, motif_count):
            if labels[second] == labels[first]:
                distance = distances[_get_pair_index(first, second, motif_count)]
                later_total += distance
                totals[second] += distance
        totals[first] += later_total
