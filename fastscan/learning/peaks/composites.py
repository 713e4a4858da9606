"""Recognize sites of which only some have a second motif beside them."""

import numpy as np

from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.families.mixture import fit_mixture
from fastscan.learning.families.pssm import fit_pssm

_MIN_COMPONENT_WEIGHT = 0.15
_MAX_UNINFORMATIVE_BITS = 0.25
_MIN_SECOND_MOTIF_BITS = 4.0
_MIN_GAIN_BITS = 0.3  # Of the mixture over the PSSM, for each site.
_MIN_SITE_COUNT = 50  # A mixture overfits fewer sites.


def select_composite_sites(sites: WeightedSites, seed: int) -> WeightedSites | None:
    """Return those `sites` that match a second motif which the others lack, if there are such."""
    if sites.site_count < _MIN_SITE_COUNT:
        return None
    mixture = fit_mixture(sites, 2, 1.0, has_edges=False, seed=seed)
    gains = mixture.log2_prob(sites.kmers) - fit_pssm(sites, 1.0).log2_prob(sites.kmers)
    if gains.mean() < _MIN_GAIN_BITS or min(mixture.mixture_weights) < _MIN_COMPONENT_WEIGHT:
        return None
    log_probabilities = np.array(
        [component.values.reshape(-1, 4) for component in mixture.components]
    )
    column_bits = 2 + (np.exp2(log_probabilities) * log_probabilities).sum(axis=2)
    # For each component, its information in the positions that the other one ignores.
    exclusive_bits = (column_bits * (column_bits[::-1] < _MAX_UNINFORMATIVE_BITS)).sum(axis=1)
    if exclusive_bits.max() < _MIN_SECOND_MOTIF_BITS:
        return None
    scores = np.array([component(sites.kmers) for component in mixture.fixed_point_components])
    return sites.select_rows(scores.argmax(axis=0) == exclusive_bits.argmax())
