"""Correct expected positional profiles where the GC content changes within a site's width.

Strata of local GC content cannot tell which half of a window is GC-rich. At a sharp edge of the GC
profile, such as an exon boundary, that favors the motifs with a GC-rich and an AT-rich half.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fastscan.kernels.positional_counts import NARROW_GC_RADIUS
from fastscan.models.motif import Motif

# A running median of this radius keeps edges, but not the imprint of a site at a fixed position.
_MEDIAN_RADIUS = 20


def correct_for_gc_edges(
    expected: NDArray[np.float64],
    motifs: Sequence[Motif],
    base_counts: NDArray[np.int64],
    bin_width: int,
) -> None:
    """Reweight each motif's row of `expected` in place, preserving its sum.

    A bin's weight is the likelihood ratio of the motif's pattern of G and C under the GC profile,
    against the profile's mean around the bin. `base_counts` is by bin: A and T, then G and C.
    """
    raw_profile = (base_counts[:, 1] + 1) / (base_counts.sum(axis=1) + 2)
    profile = np.median(_view_neighbors(raw_profile, _MEDIAN_RADIUS // bin_width), axis=1)
    local_means = _view_neighbors(profile, NARROW_GC_RADIUS // bin_width).mean(axis=1)
    max_radius = max(motif.width for motif in motifs) // 2
    offsets = np.arange(-max_radius, max_radius + 1)
    bin_offsets = np.rint(offsets / bin_width).astype(np.int64)
    neighbors = _view_neighbors(profile, max_radius).T[max_radius + bin_offsets]
    gc_ratios = neighbors / local_means
    at_ratios = (1 - neighbors) / (1 - local_means)
    for motif, row in zip(motifs, expected, strict=True):
        first_row = max_radius - (motif.width - 1) // 2
        rows = slice(first_row, first_row + motif.width)
        gc_probabilities = motif.marginals[:, 1:3].sum(axis=1, keepdims=True)
        weights = np.zeros(len(row))
        for pattern in (gc_probabilities, gc_probabilities[::-1]):  # The two strands.
            weights += np.prod(pattern * gc_ratios[rows] + (1 - pattern) * at_ratios[rows], axis=0)
        total = row.sum()
        if total:
            row *= weights
            row *= total / row.sum()


def _view_neighbors(values: NDArray[np.float64], radius: int) -> NDArray[np.float64]:
    """Return the `2 * radius + 1` values around each one, mirrored at the ends."""
    return sliding_window_view(np.pad(values, radius, "symmetric"), 2 * radius + 1)
