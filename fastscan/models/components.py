"""Validate the components of a motif. Callers add the motif's ID to the error messages."""

import functools

import numpy as np

from fastscan.errors import InputError, LimitError
from fastscan.models.factors import FactorSum, Scopes, get_table_starts
from fastscan.models.families import MAX_SCORE, check_factor_size

MAX_COMPONENTS = 16
_MIN_MIXTURE_WEIGHT = 1e-300


def check_mixture_weights(weights: tuple[float, ...], component_count: int) -> None:
    """Raise an error unless each of a supported number of components has a positive weight."""
    if not 1 <= component_count <= MAX_COMPONENTS:
        raise LimitError(f"it has {component_count} components, expected 1 to {MAX_COMPONENTS}")
    if len(weights) != component_count or not min(weights) > _MIN_MIXTURE_WEIGHT:
        raise InputError("it needs one positive weight for each component")


def check_component(component: FactorSum, width: int) -> None:
    """Raise an error unless `component` covers `width` positions, with scores in range."""
    _check_scopes(component.scopes, width)
    if abs(component.values).max() * len(component.scopes) <= MAX_SCORE:
        return
    table_starts = get_table_starts(component.scopes)[:-1]
    score_bound = np.maximum.reduceat(abs(component.values), table_starts).sum()
    if not score_bound <= MAX_SCORE:
        raise LimitError(f"its scores reach {score_bound:,.0f}; the limit is {MAX_SCORE:,}")


@functools.lru_cache(1024)
def get_width(scopes: Scopes) -> int:
    """Return the number of positions up to the last one in `scopes`."""
    return 1 + max((scope[-1] for scope in scopes if scope), default=-1)


@functools.lru_cache(1024)  # Many motifs of a collection have the same scopes.
def _check_scopes(scopes: Scopes, width: int) -> None:
    if {position for scope in scopes for position in scope} != set(range(width)):
        raise InputError(f"a component does not cover exactly the positions 0 to {width - 1}")
    check_factor_size(max(map(len, scopes)))
