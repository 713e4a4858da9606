"""The clusters of motifs, for the result tables that rank motifs."""

import weakref

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.motif_clusters import MAX_CLUSTERED_MOTIFS, cluster_motifs
from fastscan.errors import warn
from fastscan.scanning.config import ScanConfig

type _Columns = dict[str, NDArray[np.generic]]

_columns_by_config: weakref.WeakKeyDictionary[ScanConfig, _Columns] = weakref.WeakKeyDictionary()


def make_cluster_columns(config: ScanConfig) -> _Columns:
    """Return the columns `cluster` and `representative` of `cluster_motifs`, in motif order.

    The motifs of a scanner are clustered once, for all analyses.
    """
    if config not in _columns_by_config:
        _columns_by_config[config] = _compute_cluster_columns(config)
    return {name: values.copy() for name, values in _columns_by_config[config].items()}


def _compute_cluster_columns(config: ScanConfig) -> _Columns:
    motif_count = len(config.motifs)
    if motif_count > MAX_CLUSTERED_MOTIFS:
        warn(
            f"there are {motif_count:,} motifs and the limit for clustering is "
            f"{MAX_CLUSTERED_MOTIFS:,}, so each motif is listed as its own cluster"
        )
        return {"cluster": np.arange(1, motif_count + 1), "representative": config.schema.motif_ids}
    clusters = cluster_motifs(config.motifs, threads=config.threads)
    return {"cluster": clusters.cluster, "representative": clusters.representative}


def find_first_rows(clusters: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the first row of each cluster, in row order. In a ranking, it is the best member."""
    _, first_rows = np.unique(clusters, return_index=True)
    return np.sort(first_rows)
