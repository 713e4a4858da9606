"""Group the motifs that describe the same site."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
lazy from scipy.cluster.hierarchy import fcluster, linkage

from fastscan.analysis.motif_similarity import check_similarity, iter_alignments
from fastscan.errors import LimitError
from fastscan.formats import MotifsLike, read_motifs
from fastscan.kernels.motif_distances import subtract_similarities, sum_cluster_distances
from fastscan.models.motif import Motif
from fastscan.results.table import Table
from fastscan.sequences.pipeline import ProgressCallback

DEFAULT_MIN_SIMILARITY = 0.75
MAX_CLUSTERED_MOTIFS = 20_000  # Memory grows with the square of this: 8 bytes for each.


class MotifClusters(Table):
    """The result of `cluster_motifs`: one row for each motif, in input order.

    Attributes
    ----------
    motif, name : ndarray of str
        The motif's ID and name.
    cluster : ndarray of int
        The motif's cluster, numbered from 1 in the order of their first members.
    representative, representative_name : ndarray of str
        The ID and name of the member with the highest mean similarity to that cluster.
    """

    motif: NDArray[np.object_]
    name: NDArray[np.object_]
    cluster: NDArray[np.int64]
    representative: NDArray[np.object_]
    representative_name: NDArray[np.object_]


def cluster_motifs(
    motifs: MotifsLike,
    *,
    min_similarity: float = DEFAULT_MIN_SIMILARITY,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> MotifClusters:
    """Cluster motifs by average linkage on the similarity of `compare_motifs`.

    The similarity of a pair is the mean of its values with either motif as the query.

    Parameters
    ----------
    motifs
        At most 20,000 motifs of any family, or the files that hold them.
    min_similarity : float
        Two clusters merge if the mean similarity between their members is at least this.
    threads : int, optional
        The number of worker threads. The default is the number of usable CPUs.
    progress : callable, optional
        Called with the number of motifs compared since its previous call.

    Examples
    --------
    >>> import fastscan
    >>> clusters = fastscan.cluster_motifs(["examples/model.json", "examples/motifs.jaspar"])
    >>> clusters.name[clusters.cluster == 1].tolist()
    ['CTCF (made up)', 'CTCF']
    """
    check_similarity(min_similarity)
    motif_list = read_motifs(motifs)
    motif_count = len(motif_list)
    if motif_count > MAX_CLUSTERED_MOTIFS:
        raise LimitError(
            f"there are {motif_count:,} motifs; the limit for clustering is "
            f"{MAX_CLUSTERED_MOTIFS:,}"
        )
    clusters = np.ones(motif_count, np.int64)
    representatives = np.arange(motif_count)
    if motif_count > 1:
        distances = _compute_distances(motif_list, threads, progress)
        labels = fcluster(linkage(distances, "average"), 1 - min_similarity, "distance")
        _, first_members, label_indices = np.unique(labels, return_index=True, return_inverse=True)
        clusters += first_members.argsort().argsort()[label_indices]
        representatives = _find_medoids(clusters, distances)[clusters - 1]
    ids = np.array([motif.id for motif in motif_list], object)
    names = np.array([motif.name for motif in motif_list], object)
    return MotifClusters(
        {
            "motif": ids,
            "name": names,
            "cluster": clusters,
            "representative": ids[representatives],
            "representative_name": names[representatives],
        }
    )


def _compute_distances(
    motifs: Sequence[Motif], threads: int | None, progress: ProgressCallback | None
) -> NDArray[np.float64]:
    """Return 1 minus each pair's mean of two similarities, in SciPy's condensed layout."""
    motif_count = len(motifs)
    distances = np.ones(motif_count * (motif_count - 1) // 2)
    for alignments in iter_alignments(motifs, motifs, threads, progress):
        subtract_similarities(alignments.similarity, alignments.first_query, distances)
    return np.maximum(distances, 0, out=distances)


def _find_medoids(clusters: NDArray[np.int64], distances: NDArray[np.float64]) -> NDArray[np.int64]:
    """Return each cluster's member with the lowest total distance to the others, or the first."""
    totals = np.empty(len(clusters))
    sum_cluster_distances(distances, clusters, totals)
    order = np.lexsort((totals, clusters))
    return order[np.flatnonzero(np.diff(clusters[order], prepend=0))]
