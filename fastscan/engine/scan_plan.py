"""Compile motifs and their cutoffs into the tables of a threshold scan."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.engine import cost_model
from fastscan.engine.cutoffs import ScanCutoffs, make_bin_tables
from fastscan.engine.lane_groups import make_lane_group_tables
from fastscan.engine.motif_groups import (
    MotifGroup,
    filter_groups,
    group_motifs_by_shape,
    make_background_terms,
)
from fastscan.engine.prefilter import make_prefilter_tables
from fastscan.engine.scoring_tables import make_scoring_tables
from fastscan.engine.seed_index import make_seed_index
from fastscan.kernels.lane_groups import LaneGroupTables
from fastscan.kernels.prefilter import FILTER_END_LOOKUP, FILTER_FIRST_SCATTERED, PrefilterTables
from fastscan.kernels.scan import ScanPlan
from fastscan.kernels.seed_index import SEED_LENGTH, SeedIndex
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.kmers import get_case_mask
from fastscan.models.motif import Motif
from fastscan.parallel import map_in_order

# Infinite cutoffs are clamped to this range, which fits in 32 bits.
_MAX_CUTOFF = 2**31 - 1
_MIN_CUTOFF = -_MAX_CUTOFF
_MIN_MOTIFS_FOR_THREADS = 100  # With fewer, starting the threads takes longer than the work.
_TYPICAL_SURPRISAL_PER_BASE = 2 * SCORE_SCALE  # -log B of one base, in fixed point.


def make_scan_plan(
    motifs: Sequence[Motif],
    background: Background,
    cutoffs: ScanCutoffs,
    strands: range,
    mask_lowercase: bool,
    thread_count: int,
) -> ScanPlan:
    """Build the plan that finds the hits of `motifs` that pass `cutoffs`."""
    bin_limits = cutoffs.min_scores
    model_limits = cutoffs.min_model_scores
    bin_min_scores = np.clip(bin_limits, _MIN_CUTOFF, _MAX_CUTOFF).astype(np.int64)
    min_model_scores = np.clip(model_limits, _MIN_CUTOFF, _MAX_CUTOFF).astype(np.int64)
    min_scores = bin_min_scores.min(axis=1)
    if len(motifs) < _MIN_MOTIFS_FOR_THREADS:
        thread_count = 1

    hit_probabilities = cutoffs.max_pvalues
    uses_track = background.gc_bin_count > 1 and cost_model.should_use_gc_track(
        hit_probabilities * len(strands),
        bin_min_scores - min_scores[:, None],
        background.gc_weights,
    )
    candidate_scores = bin_min_scores if uses_track else min_scores[:, None]

    # A motif with an infinite cutoff has no hits, and needs no tables.
    is_active = np.maximum(bin_limits.min(axis=1), model_limits) < math.inf
    active_indices = np.flatnonzero(is_active).tolist()
    mean_probabilities = hit_probabilities @ background.gc_weights
    filters = _iter_log_odds_filters(motifs, mean_probabilities, active_indices, strands)
    allow_prefix_sums = cost_model.should_use_prefix_sums(background, filters)
    groups = group_motifs_by_shape(
        motifs, active_indices, background, allow_prefix_sums=allow_prefix_sums
    )

    # A motif is filtered by the cutoff that is stricter for a window of typical log B.
    has_model_cutoff = min_model_scores > _MIN_CUTOFF
    is_model_cutoff_stricter = min_model_scores + _estimate_surprisals(motifs) > min_scores
    filters_by_model = has_model_cutoff & is_model_cutoff_stricter
    filter_cutoffs = np.where(
        filters_by_model[:, None], min_model_scores[:, None], candidate_scores
    )
    has_dense_hits = mean_probabilities > cost_model.MAX_LANE_GROUP_HIT_PROBABILITY

    # Merging the background saves lookups, but leaves no separate model score.
    scoring_groups = groups
    if not has_model_cutoff.any():
        scoring_groups = [group.merge_background() for group in groups]

    builders: list[Callable[[], Any]] = [
        lambda: _make_filters(
            groups,
            filter_cutoffs,
            filters_by_model,
            has_dense_hits,
            strands,
            background,
            thread_count,
        ),
        lambda: make_bin_tables(motifs, background, cutoffs, bin_min_scores, uses_track),
        lambda: make_scoring_tables(scoring_groups, min_scores, min_model_scores, strands),
    ]
    filter_tables, bin_tables, scoring_tables = map_in_order(operator.call, builders, thread_count)
    prefilter, lane_groups, seed_index = filter_tables
    pvalue_tables, gc_tables = bin_tables
    first_scattered = prefilter.filters[:, FILTER_FIRST_SCATTERED]
    has_scattered_lookups = (first_scattered < prefilter.filters[:, FILTER_END_LOOKUP]).any()
    return ScanPlan(
        prefilter,
        lane_groups,
        seed_index,
        scoring_tables,
        pvalue_tables,
        make_background_terms(background, groups),
        gc_tables,
        overlap=max((group.width for group in groups), default=1) + SEED_LENGTH,
        case_mask=get_case_mask(mask_lowercase),
        has_scattered_lookups=bool(has_scattered_lookups),
    )


def _make_filters(
    groups: list[MotifGroup],
    min_scores: NDArray[np.int64],
    filters_by_model: NDArray[np.bool_],
    has_dense_hits: NDArray[np.bool_],
    strands: range,
    background: Background,
    thread_count: int,
) -> tuple[PrefilterTables, LaneGroupTables, SeedIndex]:
    """Assign each motif to the seed index, a lane group or a filter. The arrays are by motif."""
    seed_index, unseeded_groups = make_seed_index(
        filter_groups(groups, ~filters_by_model), background, min_scores, strands, thread_count
    )
    model_groups = [group.drop_background() for group in filter_groups(groups, filters_by_model)]
    groups = model_groups + unseeded_groups
    lane_groups, remaining_motif_groups = make_lane_group_tables(
        filter_groups(groups, ~has_dense_hits), min_scores, strands, background, thread_count
    )
    groups = remaining_motif_groups + filter_groups(groups, has_dense_hits)
    return make_prefilter_tables(groups, min_scores, strands, background), lane_groups, seed_index


def _iter_log_odds_filters(
    motifs: Sequence[Motif],
    hit_probabilities: NDArray[np.float64],
    motif_indices: Sequence[int],
    strands: range,
) -> Iterator[tuple[int, float]]:
    """Yield the width and hit probability of every filter whose score includes -log B."""
    for index in motif_indices:
        motif = motifs[index]
        if motif.is_weights:
            continue
        for _ in range(len(strands) * len(motif.components)):
            yield motif.width, hit_probabilities.item(index)


def _estimate_surprisals(motifs: Sequence[Motif]) -> NDArray[np.int64]:
    """Return each motif's typical difference between the score and the model score."""
    widths = [0 if motif.is_weights else motif.width for motif in motifs]
    return np.array(widths, np.int64) * _TYPICAL_SURPRISAL_PER_BASE
