"""Convert the thresholds that do not depend on the input to score cutoffs."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.engine.cutoffs import ScanCutoffs
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.motif import Motif
from fastscan.scanning.thresholds import MAX_CONSENSUS_PVALUE, Thresholds
from fastscan.significance.tail_collection import TailCollection

_MIN_SCORE_MARGIN = 0.01  # More than the fixed-point rounding of the widest motif.

type _BinMatrix = NDArray[np.float64]  # By motif and GC bin.


def make_cutoffs(
    motifs: Sequence[Motif],
    background: Background,
    tails: TailCollection,
    thresholds: Thresholds,
    max_pvalues: ArrayLike,
) -> ScanCutoffs:
    """Return the fixed-point cutoffs of `motifs`, whose score distributions are in `tails`.

    `max_pvalues` is an additional p-value threshold, such as one derived from `corrected`: one for
    all motifs, or one for each.
    """

    def broadcast(values: ArrayLike) -> _BinMatrix:
        array = np.asarray(values, np.float64)
        return np.full(tails.shape, array[:, None] if array.ndim == 1 else array)

    pvalues = broadcast(max_pvalues)
    if thresholds.pvalue is not None:
        pvalues = np.minimum(pvalues, broadcast(thresholds.pvalue))
    own_scores = [-math.inf if motif.min_score is None else motif.min_score for motif in motifs]
    min_scores = broadcast(own_scores) - _MIN_SCORE_MARGIN
    if thresholds.score is not None:
        min_scores = np.maximum(min_scores, broadcast(thresholds.score))
    min_scores = np.ceil(min_scores * SCORE_SCALE)

    # No hit scores below these bounds, so the p-value tables can end there.
    score_bounds = min_scores
    min_model_scores = np.full(len(motifs), -np.inf)
    if thresholds.relative_score is not None:
        relative_scores = np.full(len(motifs), thresholds.relative_score).tolist()
        min_model_scores[:] = list(
            map(_compute_min_model_score, motifs, relative_scores, strict=True)
        )
        max_background_terms = [
            0 if motif.is_weights else background.get_fixed_point_range(motif.width)[1]
            for motif in motifs
        ]
        score_bounds = np.maximum(min_scores, broadcast(min_model_scores - max_background_terms))

    if thresholds.include_consensus:
        # The consensus's score and MAX_CONSENSUS_PVALUE apply instead wherever they admit more.
        cutoffs = _apply_thresholds(tails, pvalues, min_scores, score_bounds, min_model_scores)
        consensus_scores = broadcast(tails.consensus_scores)
        is_lower = consensus_scores < cutoffs.min_scores
        is_limited = is_lower & (tails.consensus_pvalues > MAX_CONSENSUS_PVALUE)
        consensus_pvalues = np.where(is_limited, MAX_CONSENSUS_PVALUE, 1.0)
        if is_limited.any():
            bounds = np.where(is_limited, consensus_scores, np.inf)
            limited = _apply_thresholds(tails, consensus_pvalues, bounds, bounds, min_model_scores)
            is_lower &= ~is_limited | (limited.min_scores < cutoffs.min_scores)
        pvalues = np.where(is_lower, consensus_pvalues, pvalues)
        min_scores = np.where(is_lower, consensus_scores, min_scores)
        score_bounds = np.where(is_lower, consensus_scores, score_bounds)
    return _apply_thresholds(tails, pvalues, min_scores, score_bounds, min_model_scores)


def _apply_thresholds(
    tails: TailCollection,
    max_pvalues: _BinMatrix,
    min_scores: _BinMatrix,
    score_bounds: _BinMatrix,
    min_model_scores: NDArray[np.float64],
) -> ScanCutoffs:
    """Return the cutoffs of `max_pvalues` and `min_scores`, with tails down to `score_bounds`."""
    has_pvalue = max_pvalues < 1
    directory = tails.extend(
        np.where(has_pvalue, np.inf, score_bounds), np.where(has_pvalue, max_pvalues, 0)
    )
    prefixes = directory.find_prefixes(
        max_pvalues.ravel(), score_bounds.ravel(), tails.thread_count
    )
    pvalue_cutoffs = np.where(has_pvalue, prefixes.cutoffs.reshape(tails.shape), -np.inf)
    return ScanCutoffs(
        min_scores=np.maximum(min_scores, pvalue_cutoffs),
        min_model_scores=min_model_scores,
        # The last p-value can exceed the threshold by a rounding error.
        max_pvalues=np.minimum(prefixes.last_pvalues.reshape(tails.shape), max_pvalues),
        highest_scores=prefixes.highest_scores.reshape(tails.shape),
        directory=directory,
        entry_counts=prefixes.lengths,
        thread_count=tails.thread_count,
    )


def _compute_min_model_score(motif: Motif, relative_score: float) -> int:
    """Return the fixed-point model score that corresponds to `relative_score`."""
    lowest, highest = motif.score_range
    score = math.floor((lowest + relative_score * (highest - lowest)) * SCORE_SCALE)
    # Each table rounds by up to half a unit, and a k-mer exactly at the threshold must pass.
    component_count = len(motif.components)
    table_count = max(len(component.scopes) for component in motif.components)
    rounding_margin = (table_count + component_count) // 2 + component_count
    return score - rounding_margin
