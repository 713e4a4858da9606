"""The motifs that are enriched or depleted in a set of sequences."""

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from fastscan.analysis.cluster_columns import find_first_rows
from fastscan.analysis.enrichment import SIGNIFICANCE_LEVEL, Enrichment
from fastscan.plots import style
from fastscan.plots.figures import create_figure

_MAX_BAR_COUNT = 15
_MAX_DEPLETED_BAR_COUNT = 4
_MIN_SHOWN_QVALUE = 1e-280  # Smaller values may have underflowed.


def make_enrichment_figure(result: Enrichment) -> Figure:
    """Plot every motif's q-value against its fold change, and the top clusters' best motifs."""
    is_enriched = result.qvalue < SIGNIFICANCE_LEVEL
    is_depleted = result.depletion_qvalue < SIGNIFICANCE_LEVEL
    colors = np.select([is_enriched, is_depleted], [style.VERMILION, style.BLUE], style.GRAY)
    qvalues = np.minimum(result.qvalue, result.depletion_qvalue)
    figure = create_figure(11, 4.6)
    figure.suptitle(
        f"{is_enriched.sum():,} of {len(result):,} motifs are enriched and {is_depleted.sum():,} "
        f"depleted at q < {SIGNIFICANCE_LEVEL}",
        fontsize="medium",
    )
    volcano_axes, bar_axes = figure.subplots(1, 2)
    _draw_volcano_plot(volcano_axes, result, qvalues, colors)
    _draw_bars(bar_axes, result, _select_bar_rows(result, is_depleted), qvalues, colors)
    return figure


def format_qvalue(qvalue: float, prefix: str = "") -> str:
    """Return `prefix` and two significant digits, or a bound if the value may have underflowed."""
    if qvalue < _MIN_SHOWN_QVALUE:
        return f"< {_MIN_SHOWN_QVALUE:.0e}"
    return f"{prefix}{qvalue:.1e}" if qvalue < 0.001 else f"{prefix}{qvalue:.2g}"


def _select_bar_rows(result: Enrichment, is_depleted: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return the best row of each of the most enriched clusters, then of the most depleted."""
    last_rows = len(result) - 1 - find_first_rows(result.cluster[::-1])
    depleted_rows = last_rows[is_depleted[last_rows]][:_MAX_DEPLETED_BAR_COUNT]
    first_rows = find_first_rows(result.cluster)
    enriched_rows = first_rows[~is_depleted[first_rows]][: _MAX_BAR_COUNT - len(depleted_rows)]
    return np.concatenate([enriched_rows, depleted_rows[::-1]])


def _draw_volcano_plot(
    axes: Axes, result: Enrichment, qvalues: NDArray[np.float64], colors: NDArray[np.str_]
) -> None:
    axes.scatter(np.log2(result.fold), -np.log10(qvalues), s=12, c=colors, linewidths=0)
    axes.axhline(-np.log10(SIGNIFICANCE_LEVEL), color="black", linewidth=0.8, linestyle=":")
    axes.set(xlabel="log2 fold change", ylabel="-log10 q-value")
    style.hide_top_and_right_spines(axes)


def _draw_bars(
    axes: Axes,
    result: Enrichment,
    rows: NDArray[np.int64],
    qvalues: NDArray[np.float64],
    colors: NDArray[np.str_],
) -> None:
    log2_folds = np.log2(result.fold[rows])
    cluster_sizes = np.bincount(result.cluster)[result.cluster]
    labels = []
    for index, row in enumerate(rows):
        label = style.format_motif_tick_label(result.motif[row], result.name[row])
        labels.append(f"{label} (+{cluster_sizes[row] - 1})" if cluster_sizes[row] > 1 else label)
        annotation = f"  q {format_qvalue(qvalues[row], prefix='= ')}"
        axes.text(max(log2_folds[index], 0), index, annotation, va="center", size="x-small")
    axes.barh(range(len(rows)), log2_folds, height=0.65, color=colors[rows])
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), labels, size="small")
    axes.set(xlabel="log2 fold change", ylim=(_MAX_BAR_COUNT - 0.4, -0.6))
    left = min(log2_folds.min(), 0)
    right = max(log2_folds.max(), 0.1)
    axes.set_xlim(1.1 * left, right + 0.3 * (right - left))
    axes.set_title("Best motif of each cluster (+ its other members)", fontsize="small")
    style.hide_top_and_right_spines(axes)
