"""How well scores separate positives from negatives: AUROC, AUPRC and their standard errors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.rank_statistics import AUROC, compute_curve_areas


class CurveAreas(NamedTuple):
    """The AUROC and the AUPRC (average precision) of one ranking."""

    areas: NDArray[np.float64]
    # By area and item: the item's first-order effect on the area, scaled so that the squares sum
    # to the area's variance. The differences between two rankings give a paired variance.
    influences: NDArray[np.float64]


class Curves(NamedTuple):
    """The points of the ROC and precision-recall curves, from the highest threshold down."""

    threshold: NDArray[np.float64]
    false_positive_rate: NDArray[np.float64]
    recall: NDArray[np.float64]
    precision: NDArray[np.float64]


def measure_ranking(scores: NDArray[np.float64], positive_count: int) -> CurveAreas:
    """Measure contiguous `scores` without NaN, of which the first `positive_count` are positives.

    The variance is DeLong's for the AUROC, and the infinitesimal jackknife's for the AUPRC.
    """
    influences = np.empty((2, len(scores)))
    areas = compute_curve_areas(scores, scores.argsort(), positive_count, influences)
    for class_influences in (influences[:, :positive_count], influences[:, positive_count:]):
        count = class_influences.shape[1]
        class_influences -= class_influences.mean(axis=1, keepdims=True)
        class_influences *= np.sqrt(count / (count - 1)) if count > 1 else np.nan
    return CurveAreas(np.array(areas), influences)


def compute_auroc_deviations(
    scores: NDArray[np.float64], positive_count: int
) -> tuple[float, NDArray[np.float64]]:
    """Return the AUROC of `scores`, which are as for `measure_ranking`, and each item's deviation.

    That is the fraction of the other class that the item is correctly ranked against, minus the
    AUROC: its centered DeLong component.
    """
    influences = np.empty((2, len(scores)))
    auroc, _ = compute_curve_areas(scores, scores.argsort(), positive_count, influences)
    class_sizes = [positive_count, len(scores) - positive_count]
    return auroc, influences[AUROC] * np.repeat(class_sizes, class_sizes) - auroc


def compute_standard_errors(influences: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the standard error of each area, or of each difference, from its `influences`."""
    return np.sqrt(np.einsum("ai,ai->a", influences, influences))


def compute_curves(scores: NDArray[np.float64], positive_count: int) -> Curves:
    """Return a point for each distinct score. The first `positive_count` scores are positives."""
    order = np.argsort(-scores)
    sorted_scores = scores[order]
    last_ranks = np.flatnonzero(np.append(sorted_scores[1:] != sorted_scores[:-1], True))
    true_positives = np.cumsum(order < positive_count)[last_ranks]
    false_positives = last_ranks + 1 - true_positives
    return Curves(
        threshold=sorted_scores[last_ranks],
        false_positive_rate=false_positives / (len(scores) - positive_count),
        recall=true_positives / positive_count,
        precision=true_positives / (last_ranks + 1),
    )
