"""Areas under ROC and precision-recall curves, with each item's influence on them."""

from fastscan.kernels.runtime.jit import (
    Float64Array,
    Float64Array2D,
    Int64Array,
    kernel,
    unsigned,
)

AUROC, AUPRC = range(2)  # The rows of `influences`.


@kernel
def compute_curve_areas(
    scores: Float64Array, order: Int64Array, positive_count: int, influences: Float64Array2D
) -> tuple[float, float]:
    """Return the AUROC and the average precision. Tied scores are one threshold.

    `influences[area, item]` receives the derivative of an area with respect to the item's weight,
    up to a constant for each class.

    Requires that the first `positive_count` items are the positives, that both classes are
    nonempty, that `order` sorts `scores` in ascending order, and that no score is NaN.
    """
    item_count = len(scores)
    negative_count = item_count - positive_count
    # The items at or above the current threshold.
    true_positives = positive_count
    false_positives = negative_count
    auroc = 0.0
    auprc = 0.0
    # The derivative of the precisions at all thresholds so far, for one more item above them.
    positive_derivative = 0.0
    negative_derivative = 0.0
    start = 0
    while start < item_count:
        score = scores[unsigned(order[unsigned(start)])]
        stop = start
        tied_positives = 0
        while stop < item_count and scores[unsigned(order[unsigned(stop)])] == score:
            if order[unsigned(stop)] < positive_count:
                tied_positives += 1
            stop += 1
        tied_negatives = stop - start - tied_positives

        inverse_count = 1 / (true_positives + false_positives)
        precision = true_positives * inverse_count
        positive_derivative += tied_positives * (1 - precision) * inverse_count
        negative_derivative -= tied_positives * precision * inverse_count
        negatives_below = negative_count - false_positives + tied_negatives / 2
        positives_above = true_positives - tied_positives / 2
        auroc += tied_positives * negatives_below
        auprc += tied_positives * precision

        for rank in range(start, stop):
            item = order[unsigned(rank)]
            is_positive = item < positive_count
            pair_count = negatives_below if is_positive else positives_above
            derivative = precision + positive_derivative if is_positive else negative_derivative
            influences[AUROC, unsigned(item)] = pair_count * (1 / (positive_count * negative_count))
            influences[AUPRC, unsigned(item)] = derivative * (1 / positive_count)
        true_positives -= tied_positives
        false_positives -= tied_negatives
        start = stop
    return auroc / (positive_count * negative_count), auprc / positive_count
