"""Compare a peer's sites with fastscan's, and classify the differences."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

import fastscan
from benchmarks.support.workload import Workload
from benchmarks.tools.base import Sites, Tool
from benchmarks.tools.memelite_tool import Memelite
from benchmarks.tools.moods_tool import MOODS_WINDOW_SIZE, Moods

SCORE_TOLERANCE = 1e-3
UNEXPLAINED_CATEGORIES = ("missing", "extra", "different score")


def compare_sites(fastscan_sites: Sites, peer_sites: Sites, peer: Tool) -> Counter[str]:
    """Count the sites in each category; `python -m benchmarks.peers --help` defines them."""
    _, fastscan_indices, peer_indices = np.intersect1d(
        _make_site_keys(fastscan_sites, peer.workload),
        _make_site_keys(peer_sites, peer.workload),
        return_indices=True,
    )
    score_differences = abs(fastscan_sites.score[fastscan_indices] - peer_sites.score[peer_indices])
    same_count = int(np.count_nonzero(score_differences <= SCORE_TOLERANCE))
    counts = Counter({"same": same_count, "different score": len(peer_indices) - same_count})

    missing_sites = fastscan_sites.delete_rows(fastscan_indices)
    extra_sites = peer_sites.delete_rows(peer_indices)
    counts.update(_classify_unmatched_sites(missing_sites, peer, "missing"))
    counts.update(_classify_unmatched_sites(extra_sites, peer, "extra"))
    return +counts  # Unary plus drops the zero counts.


def _make_site_keys(sites: Sites, workload: Workload) -> NDArray[np.int64]:
    """Pack each site's start, motif and strand into one integer."""
    return (sites.start * len(workload.motifs) + sites.motif_index) * 2 + sites.is_reverse


def _classify_unmatched_sites(sites: Sites, peer: Tool, default_category: str) -> list[str]:
    """Return each site's known cause, or else `default_category`: "missing" or "extra"."""
    run_lengths = _count_valid_bases(peer.workload, sites.start)
    categories = []
    for motif_index in np.unique(sites.motif_index):
        motif = peer.workload.motifs[motif_index]
        is_selected = sites.motif_index == motif_index
        contains_n = run_lengths[is_selected] < motif.width

        causes = {}
        if isinstance(peer, Memelite) and default_category == "extra":
            causes["contains N"] = contains_n
        if isinstance(peer, Moods) and default_category == "missing":
            causes["near an end"] = run_lengths[is_selected] < MOODS_WINDOW_SIZE
        causes["borderline"] = _is_borderline(sites.score[is_selected], motif, peer) & ~contains_n
        categories += np.select(list(causes.values()), list(causes), default_category).tolist()
    return categories


def _count_valid_bases(workload: Workload, starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the distance from each start to the next N or record end."""
    sequence_bytes = np.frombuffer(workload.join_records().encode() + b"N", np.uint8)
    invalid_positions = np.flatnonzero(~np.isin(sequence_bytes, list(b"ACGT")))
    return invalid_positions[invalid_positions.searchsorted(starts)] - starts


def _is_borderline(
    scores: NDArray[np.float64], motif: fastscan.Motif, peer: Tool
) -> NDArray[np.bool_]:
    """Return which scores are within the peer's tolerance of the threshold."""
    distribution = fastscan.score_distribution(motif, peer.workload.background)
    tolerance = peer.get_threshold_tolerance(motif)
    can_pass = distribution.pvalue(scores + tolerance) <= peer.workload.pvalue
    can_fail = distribution.pvalue(scores - tolerance) >= peer.workload.pvalue
    return can_pass & can_fail
