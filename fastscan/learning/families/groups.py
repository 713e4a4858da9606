"""Disjoint groups of dependent positions, each with a joint table: Tomovic and Oakeley's S_new."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.counts import count_base_pairs
from fastscan.learning.dirichlet import shrink_counts
from fastscan.learning.families.tree import compute_edge_gains
from fastscan.models.factors import Scope, Scopes
from fastscan.models.families import MAX_FACTOR_SIZE, add_pseudocount, check_factor_size
from fastscan.models.motif import Motif


class _GroupFit(NamedTuple):
    joint_probabilities: NDArray[np.float64]
    log_evidence: float


def fit_groups(
    sites: WeightedSites, groups: Iterable[Iterable[int]] | None, pseudocount: float
) -> Motif:
    """Fit a joint table to each of `groups`, or to learned groups if that is None.

    Positions that are in no group are independent.
    """
    marginals = add_pseudocount(sites.count_columns(), pseudocount)
    fit_group = functools.cache(functools.partial(_fit_group, sites, marginals))
    group_by_position: dict[int, Scope] = {position: (position,) for position in range(sites.width)}
    if groups is None:
        _merge_dependent_groups(sites, group_by_position, fit_group)
    else:
        for group in _validate_groups(groups, sites.width):
            group_by_position.update(dict.fromkeys(group, group))
    scopes = sorted(set(group_by_position.values()))
    return Motif.from_groups(scopes, [fit_group(scope).joint_probabilities for scope in scopes])


def _fit_group(sites: WeightedSites, marginals: NDArray[np.float64], group: Scope) -> _GroupFit:
    """Estimate the joint table of `group`, shrunk toward the product of its `marginals`."""
    counts = sites.count_combinations(group)
    independent = functools.reduce(np.multiply.outer, marginals[list(group)]).ravel()
    if len(group) == 1:
        return _GroupFit(independent, float((counts * np.log(independent)).sum()))
    joint_probabilities, log_evidence = shrink_counts(counts[None], independent[None])
    return _GroupFit(joint_probabilities, float(log_evidence))


def _merge_dependent_groups(
    sites: WeightedSites,
    group_by_position: dict[int, Scope],
    fit_group: Callable[[Scope], _GroupFit],
) -> None:
    """Merge groups in `group_by_position` along edges, strongest first, if the evidence grows."""
    gains = np.triu(compute_edge_gains(count_base_pairs(sites)))
    edge_count = np.count_nonzero(gains > 0)
    flat_indices = np.argsort(-gains, axis=None, kind="stable")[:edge_count]
    for flat_index in flat_indices.tolist():
        first_position, second_position = divmod(flat_index, sites.width)
        first_group = group_by_position[first_position]
        second_group = group_by_position[second_position]
        merged_group = tuple(sorted(first_group + second_group))
        if first_group == second_group or len(merged_group) > MAX_FACTOR_SIZE:
            continue
        log_evidence = fit_group(first_group).log_evidence + fit_group(second_group).log_evidence
        if fit_group(merged_group).log_evidence > log_evidence:
            group_by_position.update(dict.fromkeys(merged_group, merged_group))


def _validate_groups(groups: Iterable[Iterable[int]], width: int) -> Scopes:
    """Check a caller's `groups` against `width`, and return each in ascending order."""
    scopes = tuple(tuple(sorted(map(operator.index, group))) for group in groups)
    positions = [position for scope in scopes for position in scope]
    has_duplicates = len(set(positions)) < len(positions)
    if has_duplicates or not all(0 <= position < width for position in positions):
        raise InputError(
            f"groups is {[list(scope) for scope in scopes]}, "
            f"expected positions from 0 to {width - 1}, each at most once"
        )
    check_factor_size(max(map(len, scopes), default=0))
    return scopes
