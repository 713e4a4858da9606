"""Position-specific scoring matrices: all positions are independent."""

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.models.motif import Motif


def fit_pssm(sites: WeightedSites, pseudocount: float) -> Motif:
    """Fit a PSSM to `sites`, with `pseudocount` added to each column of counts."""
    return Motif.from_counts(sites.count_columns(), pseudocount=pseudocount)
