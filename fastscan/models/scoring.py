"""The definition of a k-mer's score, which scans and p-values both reproduce exactly."""

import functools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import add_error_context
from fastscan.kernels.log_sum import add_log_probabilities
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE, round_to_fixed_point
from fastscan.models.kmers import KmerArray, KmersLike, as_kmers
from fastscan.models.motif import Motif


def score(motif: Motif, background: Background, words: KmersLike) -> NDArray[np.float64]:
    """Score k-mers on the forward strand, exactly as a scan does.

    Parameters
    ----------
    motif : Motif
        The motif model, `M`.
    background : Background
        The background model, `B`. It has no effect if `motif` is a weight matrix.
    words : str, sequence of str, or integer array of shape (count, motif.width)
        The k-mers, as strings or as base codes (0 to 3 for A, C, G and T).

    Returns
    -------
    numpy.ndarray of shape (count,)
        `log2 M - log2 B` of each k-mer, in bits. For a weight matrix, the sum of its weights.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[4, 2, 1, 1], [1, 1, 2, 4]], pseudocount=0)
    >>> fastscan.score(motif, fastscan.Background.uniform(), ["AT", "GA"]).tolist()
    [2.0, -2.0]
    """
    with add_error_context(f"motif {motif.id}"):
        kmers = as_kmers(words, motif.width)
    return score_fixed_point(motif, background, kmers) / SCORE_SCALE


def group_by_shape(motifs: Sequence[Motif]) -> list[list[int]]:
    """Return the indices of `motifs`, grouped by width, scopes and `is_weights`.

    Every mixture has a group of its own.
    """
    groups = defaultdict(list)
    for index, motif in enumerate(motifs):
        components = motif.components
        shape = components[0].scopes if len(components) == 1 else index
        groups[shape, motif.width, motif.is_weights].append(index)
    return list(groups.values())


def score_consensuses(
    motifs: Sequence[Motif], groups: list[list[int]], background: Background
) -> NDArray[np.int64]:
    """Return the fixed-point score of each motif's consensus, given `group_by_shape(motifs)`."""
    scores = np.empty(len(motifs), np.int64)
    for indices in groups:
        first_motif = motifs[indices[0]]
        width = first_motif.width
        first_component, *other_components = first_motif.components
        if other_components or first_component.scopes != Background.get_factor_scopes(0, width):
            for index in indices:
                motif = motifs[index]
                scores[index] = score_fixed_point(motif, background, motif.consensus_codes).item()
            continue
        values = np.array([motifs[index].components[0].values for index in indices])
        tables = round_to_fixed_point(values).reshape(-1, width, 4)
        scores[indices] = functools.reduce(np.maximum, tables.T).sum(axis=0)
        if not first_motif.is_weights:
            codes = tables.argmax(axis=2).astype(np.uint8)
            scores[indices] -= background.get_fixed_point_factors(width)(codes)
    return scores


def score_fixed_point(motif: Motif, background: Background, kmers: KmerArray) -> NDArray[np.int64]:
    """Return the fixed-point score of each row of `kmers`, which must have the motif's width."""
    component_scores = (
        component(kmers).astype(np.int64) for component in motif.fixed_point_components
    )
    model_scores = functools.reduce(add_log_probabilities, component_scores)
    if motif.is_weights:
        return model_scores
    return model_scores - background.get_fixed_point_factors(motif.width)(kmers)
