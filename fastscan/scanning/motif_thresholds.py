"""Thresholds that differ between motifs: from sequences, mappings and HOMER's files."""

from collections.abc import Mapping, Sequence
from typing import SupportsFloat, cast

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError, format_name_list
from fastscan.models.motif import Motif

# One number for all motifs, one for each motif in order, or one for each motif ID.
# In place of a motif's number, a score threshold may have one for each GC bin.
type ThresholdLike = (
    float
    | Sequence[float | Sequence[float]]
    | NDArray[np.floating]
    | NDArray[np.integer]
    | Mapping[str, float | Sequence[float]]
)
type MotifThreshold = float | NDArray[np.float64]


def align_threshold(
    threshold: ThresholdLike, motifs: Sequence[Motif], name: str, bin_count: int | None = None
) -> MotifThreshold:
    """Convert the value of the parameter `name` to one float, or to an array by motif index.

    With `bin_count`, the array may also be by motif index and GC bin.
    """
    # A pandas Series has keys but is no Mapping. With integer labels, it counts as a sequence.
    keys = threshold.keys() if hasattr(threshold, "keys") else ()
    if isinstance(threshold, Mapping) or any(isinstance(key, str) for key in keys):
        threshold = _select_by_id(cast("Mapping[str, float]", threshold), motifs, name)
    values = np.array(threshold, object)
    for value in values.flat:
        if isinstance(value, str) or not isinstance(value, SupportsFloat):
            raise InputError(f"the {name} threshold is {value!r}, expected a number")
    if values.ndim == 0:
        return float(values.item())
    if values.shape not in ((len(motifs),), (len(motifs), bin_count)):
        bin_clause = f", or the shape {len(motifs), bin_count} by GC bin" if bin_count else ""
        raise InputError(
            f"the {name} threshold has shape {values.shape}, expected one number, or one for each "
            f"of the {len(motifs):,} motifs{bin_clause}"
        )
    return values.astype(np.float64)


def get_homer_thresholds(motifs: Sequence[Motif]) -> list[float]:
    """Return each motif's `homer_threshold`, or raise an error if one has none."""
    if missing_ids := [motif.id for motif in motifs if motif.homer_threshold is None]:
        raise InputError(
            f"the score threshold is 'homer', but there is no HOMER threshold for "
            f"{format_name_list(missing_ids)}; expected motifs from a HOMER file"
        )
    return [motif.homer_threshold for motif in motifs if motif.homer_threshold is not None]


def _select_by_id(
    thresholds: Mapping[str, float], motifs: Sequence[Motif], name: str
) -> list[float]:
    """List the threshold of each motif. Other keys are ignored, so one table can serve subsets."""
    if missing_ids := [motif.id for motif in motifs if motif.id not in thresholds]:
        raise InputError(
            f"the {name} threshold is missing for {format_name_list(missing_ids)}, "
            "expected one for each motif ID"
        )
    return [thresholds[motif.id] for motif in motifs]
