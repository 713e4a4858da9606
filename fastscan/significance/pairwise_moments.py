"""The exact mean and variance of the score of a component that is too large for a trellis.

A trellis state holds all open factors jointly, but a second moment needs only every pair of them.
So each k-mer prefix is described by a feature vector: the constant 1, its score so far, and a few
indicator features for each open factor. One pass propagates that vector's expected outer product.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE, Factor, FactorSum
from fastscan.models.motif import Motif

_MAX_MULTIPLICATIONS = 1e11
_CONSTANT, _SCORE, _FIRST_FACTOR_FEATURE = range(3)


class _FactorTransition(NamedTuple):
    """How one factor's features change at one position."""

    table: NDArray[np.float64]  # By feature before the position, base, and feature after it.
    is_first: bool  # Whether this is the factor's first position.
    is_last: bool


def compute_pairwise_moments(motif: Motif, background: Background) -> tuple[float, float] | None:
    """Return the mean and variance of the fixed-point score, or None beyond the work limit."""
    transitions_by_position = _list_transitions(motif.fixed_point_components[0], motif.width)
    order = background.order
    feature_counts = map(_count_input_features, transitions_by_position)
    if 4 ** (order + 2) * sum(count**3 for count in feature_counts) > _MAX_MULTIPLICATIONS:
        return None
    outer_products = np.zeros((1, 2, 2))  # By the background's context.
    outer_products[0, _CONSTANT, _CONSTANT] = 1
    for position, transitions in enumerate(transitions_by_position):
        probabilities = background.frequencies(min(position, order) + 1).reshape(-1, 4)
        probabilities = probabilities / probabilities.sum(axis=1, keepdims=True)
        matrices = _make_transition_matrices(transitions)
        by_base = matrices.transpose(0, 2, 1) @ outer_products[:, None] @ matrices
        if not motif.is_weights:
            background_scores = -np.log2(probabilities)[:, :, None] * SCORE_SCALE
            by_base[:, :, _SCORE] += background_scores * by_base[:, :, _CONSTANT]
            by_base[:, :, :, _SCORE] += background_scores * by_base[:, :, :, _CONSTANT]
        by_base *= probabilities[:, :, None, None]
        context_count = 4 ** min(position + 1, order)
        outer_products = by_base.reshape(-1, context_count, *by_base.shape[2:]).sum(axis=0)
    moments = outer_products.sum(axis=0)
    mean = moments.item(_CONSTANT, _SCORE)
    return mean, moments.item(_SCORE, _SCORE) - mean**2


def _list_transitions(component: FactorSum, width: int) -> list[list[_FactorTransition]]:
    """Return, for each position, the transitions of the factors that span it."""
    transitions: list[list[_FactorTransition]] = [[] for _ in range(width)]
    for factor in component:
        first = factor.positions[0]
        last = factor.positions[-1]
        for position in range(first, last + 1):
            if position in factor.positions:
                table = _make_factor_table(factor, factor.positions.index(position))
            else:  # The features pass through unchanged.
                feature_count = table.shape[2]
                identity = np.eye(feature_count)[:, None]
                table = np.broadcast_to(identity, (feature_count, 4, feature_count))
            transitions[position].append(
                _FactorTransition(table, is_first=position == first, is_last=position == last)
            )
    return transitions


def _make_factor_table(factor: Factor, index: int) -> NDArray[np.float64]:
    """Features encode the preceding bases up to the factor's middle, then the following bases."""
    size = len(factor.positions)
    if index == size // 2:
        return factor.table.reshape(4**index, 4, -1)
    if index < size // 2:
        return np.eye(4 ** (index + 1)).reshape(4**index, 4, -1)
    return np.eye(4 ** (size - index)).reshape(4 ** (size - index), 4, -1)


def _count_input_features(transitions: list[_FactorTransition]) -> int:
    counts = (table.shape[0] for table, is_first, _ in transitions if not is_first)
    return _FIRST_FACTOR_FEATURE + sum(counts)


def _count_output_features(transitions: list[_FactorTransition]) -> int:
    counts = (table.shape[2] for table, _, is_last in transitions if not is_last)
    return _FIRST_FACTOR_FEATURE + sum(counts)


def _make_transition_matrices(transitions: list[_FactorTransition]) -> NDArray[np.float64]:
    """Return, for each base, the matrix that advances the feature vector by one position."""
    shape = (4, _count_input_features(transitions), _count_output_features(transitions))
    matrices = np.zeros(shape)
    matrices[:, _CONSTANT, _CONSTANT] = 1
    matrices[:, _SCORE, _SCORE] = 1
    next_row = next_column = _FIRST_FACTOR_FEATURE
    for table, is_first, is_last in transitions:
        if is_first:
            rows = slice(_CONSTANT, _CONSTANT + 1)
        else:
            rows = slice(next_row, next_row + table.shape[0])
            next_row = rows.stop
        if is_last:
            columns = slice(_SCORE, _SCORE + 1)
        else:
            columns = slice(next_column, next_column + table.shape[2])
            next_column = columns.stop
        matrices[:, rows, columns] += table.transpose(1, 0, 2)
    return matrices
