"""Choose the family and size of a refined model on held-out peaks."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import warn
from fastscan.learning.fitting import PSSM, Candidate
from fastscan.learning.model_selection import Comparison, ModelSelector
from fastscan.learning.peaks.auroc import AurocEvaluator
from fastscan.learning.peaks.peak_set import PeakSet
from fastscan.learning.peaks.refinement import (
    START,
    MotifRefiner,
    RefinementConfig,
    fit_site_background,
)
from fastscan.sequences.pipeline import ProgressCallback

_FOLD_COUNT = 5
_TARGET_HELD_OUT_COUNT = 3000  # The remaining folds are skipped after this many held-out peaks.
_SHUFFLES_PER_PEAK = 3
_MIN_AUROC_GAIN = 0.002  # A gain up to this does not justify a larger model.
_STRONG_COLUMN_BITS = 0.25
_WEAK_COLUMN_BITS = 0.08
_RANDOM_AUROC = 0.5
_Z_SCORE_OVER_RANDOM = 3


class _PeakFold(NamedTuple):
    refiner: MotifRefiner  # Of the training peaks.
    evaluator: AurocEvaluator  # Of the held-out peaks.


def select_model(
    peaks: PeakSet, config: RefinementConfig, progress: ProgressCallback | None = None
) -> Comparison:
    """Select a candidate by its AUROC on held-out peaks, and fit it to all `peaks`.

    The caller's start is a candidate too, unless `config.allow_divergence`.
    """
    peaks = fit_site_background(peaks, config.initial_fit.model)
    config, folds = _select_trimming(_make_splits(peaks, config.fit_config.seed), config)
    refiner = MotifRefiner(peaks, config)
    baseline = PSSM if config.is_discovered else START
    score_held_out = functools.partial(_score_held_out_peaks, folds, progress)
    selector = ModelSelector(baseline, score_held_out, _MIN_AUROC_GAIN)
    # A richer family can gain AUROC with no dependency in the sites, by modeling the background.
    if config.fit_config.kind == "auto" and not refiner.has_dependencies():
        candidates = [PSSM]
    else:
        candidates = selector.evaluate_candidates(config.fit_config)
    if config.is_discovered or config.allow_divergence:
        selected = selector.select_candidate(candidates)
    else:
        selected = selector.select_candidate([START, *candidates])

    model = refiner.fit_model(selected)
    if selected == START or refiner.keeps_start:
        selected = START
        reason = _explain_unrefined_start(refiner, folds, selector, candidates)
        warn(f"refinement has no significant held-out gain, so {model.id} is kept: {reason}")
    elif not config.is_discovered:
        _warn_if_uninformative(selector, selected)
    return Comparison(model, selector.summarize_results(selected))


def _select_trimming(
    splits: list[tuple[PeakSet, AurocEvaluator]], config: RefinementConfig
) -> tuple[RefinementConfig, list[_PeakFold]]:
    """Keep weak flanks only if they improve the PSSM, which cannot copy the background."""

    def make_folds(fold_config: RefinementConfig) -> list[_PeakFold]:
        return [
            _PeakFold(MotifRefiner(peaks, fold_config), evaluator) for peaks, evaluator in splits
        ]

    narrow_config = replace(config, min_column_bits=_STRONG_COLUMN_BITS)
    narrow_folds = make_folds(narrow_config)
    if config.fixed_flank is not None or config.width is not None:
        return narrow_config, narrow_folds
    wide_config = replace(config, min_column_bits=_WEAK_COLUMN_BITS)
    wide_folds = make_folds(wide_config)
    narrow_scores = _score_held_out_peaks(narrow_folds, None, PSSM)
    gains = _score_held_out_peaks(wide_folds, None, PSSM) - narrow_scores
    if gains.mean() > gains.std() / math.sqrt(len(gains)):
        return wide_config, wide_folds
    return narrow_config, narrow_folds


def _make_splits(peaks: PeakSet, seed: int) -> list[tuple[PeakSet, AurocEvaluator]]:
    """Split `peaks` at random into training and held-out sets."""
    fold_indices = np.random.default_rng(seed).permutation(len(peaks)) % _FOLD_COUNT
    required_fold_count = math.ceil(_TARGET_HELD_OUT_COUNT * _FOLD_COUNT / len(peaks))
    splits = []
    for fold in range(min(_FOLD_COUNT, required_fold_count)):
        training = peaks.select_peaks(fold_indices != fold)
        held_out = peaks.select_peaks(fold_indices == fold)
        shuffles = held_out.make_shuffles(_SHUFFLES_PER_PEAK, seed + fold)
        splits.append((training, AurocEvaluator(held_out, shuffles)))
    return splits


def _score_held_out_peaks(
    folds: list[_PeakFold], progress: ProgressCallback | None, candidate: Candidate
) -> NDArray[np.float64]:
    """Return each held-out peak's component of the AUROC of `candidate`."""
    components = []
    for fold in folds:
        if progress is not None:
            progress(1)
        model = fold.refiner.fit_to_shared_sites(candidate)
        components.append(fold.evaluator.compute_components(model))
    return np.concatenate(components)


def _explain_unrefined_start(
    refiner: MotifRefiner,
    folds: list[_PeakFold],
    selector: ModelSelector,
    candidates: list[Candidate],
) -> str:
    """Return the reason why `refiner`, which has all peaks, returned the start."""
    if refiner.has_diverged or any(fold.refiner.has_diverged for fold in folds):
        return "refinement converges on another motif, which learning without a start would find"
    if refiner.keeps_start:
        return "it has no site in the peaks with complete flanks"
    best = max(candidates, key=selector.compute_mean_score)
    return (
        f"its AUROC against shuffles is {selector.compute_mean_score(START):.3f}, and that of "
        f"the best refined model ({best}) is {selector.compute_mean_score(best):.3f}"
    )


def _warn_if_uninformative(selector: ModelSelector, candidate: Candidate) -> None:
    auroc = selector.compute_mean_score(candidate)
    min_gain = max(_Z_SCORE_OVER_RANDOM * selector.compute_score_stderr(candidate), _MIN_AUROC_GAIN)
    if auroc - _RANDOM_AUROC < min_gain:
        warn(
            f"the model does not separate held-out peaks from their shuffles significantly "
            f"(AUROC {auroc:.3f}): the peaks may have no common motif"
        )
