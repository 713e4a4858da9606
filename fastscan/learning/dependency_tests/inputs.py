"""Read the input of `dependencies`, which is aligned sites or a model."""

import os
from pathlib import Path

from numpy.typing import ArrayLike

from fastscan.errors import InputError
from fastscan.formats import read_motifs
from fastscan.formats.aligned_sites import SitesLike, WeightedSites, read_sites
from fastscan.models.motif import Motif


def read_sites_or_model(
    source: SitesLike, *, weights: ArrayLike | None = None, skip_invalid: bool = False
) -> WeightedSites | Motif:
    """Read `source` as aligned sites, unless it is a model file or has a dependency model."""
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if path is not None and ".json" in Path(path.name.lower()).suffixes[-2:]:
        motifs = read_motifs(path)
    else:
        try:
            return read_sites(source, weights=weights, skip_invalid=skip_invalid, allow_hits=False)
        except InputError:
            # Invalid sites can be a valid count matrix, so a matrix does not replace this error.
            motifs = _read_motifs_if_valid(path)
            if all(motif.kind in ("pssm", "pwm") for motif in motifs):
                raise
    if len(motifs) > 1:
        raise InputError(f"{path} has {len(motifs):,} motifs, expected 1: choose with `select`")
    return motifs[0]


def _read_motifs_if_valid(path: Path | None) -> list[Motif]:
    if path is None or not path.is_file():  # A pipe cannot be read again.
        return []
    try:
        return read_motifs(path)
    except InputError:
        return []
