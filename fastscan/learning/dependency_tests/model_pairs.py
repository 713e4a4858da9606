"""The exact joint distribution of every two positions of a model."""

import itertools

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import add_error_context
from fastscan.models.factors import FactorSum
from fastscan.models.families import MAX_SCORE
from fastscan.models.marginals import compute_base_marginals
from fastscan.models.motif import Motif

_EXCLUSION_SCORE = -4.0 * MAX_SCORE  # Gives a base the probability 0 in any model.


def compute_pair_probabilities(motif: Motif) -> NDArray[np.float64]:
    """Return probabilities `[i, j, a, b]` of base a at position i together with base b at j."""
    width = motif.width
    scopes = tuple((position,) for position in range(width))
    conditionals = np.empty((width, width, 4, 4))
    with add_error_context(f"motif {motif.id}"):
        for position, base in itertools.product(range(width), range(4)):
            scores = np.zeros((width, 4))
            scores[position, np.arange(4) != base] = _EXCLUSION_SCORE
            condition = FactorSum(scopes, scores.ravel())
            components = [component + condition for component in motif.components]
            marginals = compute_base_marginals(components, motif.mixture_weights, width)
            conditionals[position, :, base] = marginals
    return conditionals * motif.marginals[:, None, :, None]


def find_direct_pairs(motif: Motif) -> NDArray[np.bool_]:
    """Return, for each `[i, j]`, whether the model relates the two other than through a third."""
    is_direct = np.full((motif.width, motif.width), len(motif.components) > 1)
    for scope in motif.components[0].scopes:
        is_direct[np.ix_(scope, scope)] = True
    return is_direct
