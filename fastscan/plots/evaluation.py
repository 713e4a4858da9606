"""ROC and precision-recall curves of several models."""

import numpy as np
lazy from matplotlib.figure import Figure

from fastscan.analysis.evaluation import Evaluation
from fastscan.plots import style
from fastscan.plots.figures import create_figure

_COLORS = (style.BLUE, style.VERMILION, style.GREEN, style.ORANGE, style.PURPLE, "black")
# With more negatives than this for each positive, only small false positive rates are of interest.
_MAX_LINEAR_CLASS_RATIO = 10


def make_evaluation_figure(result: Evaluation) -> Figure:
    """Plot the curves of the first motif, and of the others with the highest AUPRC."""
    best_others = 1 + np.argsort(-result.auprc[1:], kind="stable")[: len(_COLORS) - 1]
    shown_indices = [0, *sorted(best_others.tolist())]
    figure = create_figure(10, 4.4 + 0.2 * len(shown_indices))
    title = f"{result.positive_count:,} positives and {result.negative_count:,} negatives"
    if len(shown_indices) < len(result):
        title += f"; the first and the best {len(best_others)} of {len(result):,} motifs"
    figure.suptitle(title, fontsize="medium")
    roc_axes, precision_axes = figure.subplots(1, 2)

    lines = []
    labels = []
    for index, color in zip(shown_indices, _COLORS, strict=False):
        curves = result.compute_curves(index)
        recall = np.append(0, curves.recall)
        lines += roc_axes.plot(np.append(0, curves.false_positive_rate), recall, color=color)
        precision = np.append(curves.precision[0], curves.precision)
        precision_axes.plot(recall, precision, color=color, drawstyle="steps-pre")
        name = style.format_motif_tick_label(result.motif[index], result.name[index])
        labels.append(f"{name}: AUROC {result.auroc[index]:.4f}, AUPRC {result.auprc[index]:.4f}")

    rates = np.geomspace(1 / result.negative_count, 1, 100)
    lines += roc_axes.plot(rates, rates, color=style.GRAY, linestyle=":")
    labels.append("random ranking")
    positive_fraction = result.positive_count / (result.positive_count + result.negative_count)
    precision_axes.axhline(positive_fraction, color=style.GRAY, linestyle=":")
    if result.negative_count > _MAX_LINEAR_CLASS_RATIO * result.positive_count:
        roc_axes.set(xscale="log", xlim=(rates[0], 1))
    roc_axes.set(xlabel="false positive rate", ylabel="true positive rate", ylim=(0, 1.02))
    precision_axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
    style.hide_top_and_right_spines(roc_axes)
    style.hide_top_and_right_spines(precision_axes)
    figure.legend(lines, labels, loc="outside lower center", frameon=False, fontsize="small")
    return figure
