"""The rows of the report's table, with the numbers that the page draws logos and profiles from."""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.enrichment import SIGNIFICANCE_LEVEL, Enrichment
from fastscan.analysis.positional_enrichment import PositionalEnrichment
from fastscan.errors import InputError
from fastscan.models.motif import Motif
from fastscan.plots.enrichment import format_qvalue
from fastscan.plots.logo_data import MAX_INFORMATION_BITS, compute_information_heights

_MAX_PROFILE_POINTS = 64
_FULL_HEIGHT = 100  # Heights in a drawing are integers from 0 to this, as report.js expects.


class Profile(NamedTuple):
    """A motif's site density by position, and the window in which its sites concentrate."""

    observed: str
    expected: str
    window_start: int
    window_end: int
    fold: float
    qvalue_text: str
    is_significant: bool
    rank: int


class Row(NamedTuple):
    """One motif. Ranks order the rows also where their p-values have underflowed."""

    motif_id: str
    name: str
    cluster: int
    consensus: str
    logo: str
    direction: str  # "enriched", "depleted" or "neither".
    fold: float
    qvalue_text: str
    depletion_qvalue_text: str
    rank: int
    sites: int
    expected_sites: float
    fraction: float
    control_fraction: float
    profile: Profile | None


def make_rows(
    motifs: Sequence[Motif], enrichment: Enrichment, positions: PositionalEnrichment | None
) -> list[Row]:
    """Return one row for each row of `enrichment`, in its order."""
    motifs_by_id = {motif.id: motif for motif in motifs}
    if len(motifs_by_id) < len(motifs):
        raise InputError("the scanner's motifs have repeated IDs, expected distinct ones")
    _check_motifs_present(enrichment, "scanner", motifs_by_id)
    profiles = {}
    if positions is not None:
        profiles = dict(zip(positions.motif, _make_profiles(positions), strict=True))
        _check_motifs_present(enrichment, "positions", profiles)
    directions = np.select(
        [enrichment.qvalue < SIGNIFICANCE_LEVEL, enrichment.depletion_qvalue < SIGNIFICANCE_LEVEL],
        ["enriched", "depleted"],
        "neither",
    )
    return [
        Row(
            motif_id=motif_id,
            name=enrichment.name[row],
            cluster=enrichment.cluster.item(row),
            consensus=motifs_by_id[motif_id].consensus,
            logo=_encode_logo(motifs_by_id[motif_id]),
            direction=directions.item(row),
            fold=enrichment.fold.item(row),
            qvalue_text=format_qvalue(enrichment.qvalue.item(row)),
            depletion_qvalue_text=format_qvalue(enrichment.depletion_qvalue.item(row)),
            rank=row,
            sites=enrichment.sites.item(row),
            expected_sites=enrichment.expected_sites.item(row),
            fraction=enrichment.fraction.item(row),
            control_fraction=enrichment.control_fraction.item(row),
            profile=profiles.get(motif_id),
        )
        for row, motif_id in enumerate(enrichment.motif)
    ]


def _check_motifs_present(enrichment: Enrichment, parameter: str, ids: Container[str]) -> None:
    for motif_id in enrichment.motif:
        if motif_id not in ids:
            raise InputError(
                f"motif {motif_id} of enrichment is not in {parameter}, expected the same motifs"
            )


def _encode_logo(motif: Motif) -> str:
    """Return the heights of A, C, G and T at each position in turn."""
    return _encode_heights(compute_information_heights(motif.marginals) / MAX_INFORMATION_BITS)


def _encode_heights(fractions: NDArray[np.float64]) -> str:
    return " ".join(map(str, np.rint(_FULL_HEIGHT * fractions).astype(int).ravel().tolist()))


def _make_profiles(positions: PositionalEnrichment) -> list[Profile]:
    """Return the profile of each row of `positions`, scaled to its own maximum."""
    observed = _resample_bins(positions.observed)
    expected = _resample_bins(positions.expected)
    maxima = np.maximum(observed, expected).max(axis=1, keepdims=True)
    maxima[maxima == 0] = 1
    return [
        Profile(
            observed=_encode_heights(observed[row] / maxima[row]),
            expected=_encode_heights(expected[row] / maxima[row]),
            window_start=positions.window_start.item(row),
            window_end=positions.window_end.item(row),
            fold=positions.fold.item(row),
            qvalue_text=format_qvalue(positions.qvalue.item(row)),
            is_significant=positions.qvalue.item(row) < SIGNIFICANCE_LEVEL,
            rank=row,
        )
        for row in range(len(positions))
    ]


def _resample_bins(counts: NDArray[np.number]) -> NDArray[np.float64]:
    """Average the columns of `counts` in runs of nearly equal length."""
    bin_count = counts.shape[1]
    point_count = math.ceil(bin_count / math.ceil(bin_count / _MAX_PROFILE_POINTS))
    edges = np.arange(point_count + 1) * bin_count // point_count
    return np.add.reduceat(counts, edges[:-1], axis=1) / np.diff(edges)
