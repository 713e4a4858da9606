"""Observed against expected hit counts."""

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from fastscan.analysis.calibration import Calibration
from fastscan.plots import style
from fastscan.plots.figures import create_figure

_OUTLIER_COUNT = 12
_MAX_LARGE_POINTS = 100
_BINS_PER_DOUBLING = 8
_MAX_TICKS_PER_SIDE = 5
_MAX_CALIBRATED_LOG2_RATIO = 1  # Within twofold of the expected count.
_MIN_OBSERVED_COUNT = 0.5  # Replaces a count of 0, which has no logarithm.


def make_calibration_figure(result: Calibration) -> Figure:
    """Plot the histogram of observed over expected hits, the largest deviations and each GC bin."""
    motif_indices = np.flatnonzero(result.is_testable)
    log2_ratios = _compute_log2_ratios(result)
    axis_limit = _choose_axis_limit(log2_ratios)

    figure = create_figure(10, 7.5)
    figure.suptitle(result.summary().partition("; by GC")[0], fontsize="medium")
    rows = figure.add_gridspec(2, 1)
    histogram_axes, outlier_axes = figure.add_subfigure(rows[0]).subplots(1, 2)
    _draw_gc_bins(figure.add_subfigure(rows[1]).subplots(), result)
    _draw_ratio_axis(histogram_axes, axis_limit)
    _draw_ratio_axis(outlier_axes, axis_limit)
    _draw_histogram(histogram_axes, log2_ratios, axis_limit)

    outliers = np.argsort(-abs(log2_ratios), kind="stable")[:_OUTLIER_COUNT]
    outliers = outliers[np.argsort(log2_ratios[outliers])]
    motifs = [result.motifs[index] for index in motif_indices[outliers].tolist()]
    labels = [style.format_motif_tick_label(motif.id, motif.name) for motif in motifs]
    _draw_outliers(outlier_axes, log2_ratios[outliers], labels)
    return figure


def _compute_log2_ratios(result: Calibration) -> NDArray[np.float64]:
    """Return the log2 of observed over expected hits, for the testable motifs."""
    observed = np.maximum(result.observed[result.is_testable], _MIN_OBSERVED_COUNT)
    return np.log2(observed / result.expected[result.is_testable])


def _choose_axis_limit(log2_ratios: NDArray[np.float64]) -> int:
    return int(abs(log2_ratios).max(initial=1) + 0.1) + 1


def _make_ratio_ticks(axis_limit: int) -> tuple[list[int], list[str]]:
    """Return log2 ratios up to `axis_limit`, and their labels as fractions."""
    tick_step = axis_limit // _MAX_TICKS_PER_SIDE + 1
    ticks = [tick for tick in range(-axis_limit, axis_limit + 1) if tick % tick_step == 0]
    return ticks, [f"{2**tick}" if tick >= 0 else f"1/{2**-tick}" for tick in ticks]


def _draw_gc_bins(axes: Axes, result: Calibration) -> None:
    """Draw a point for each motif that is testable in a GC bin, and each bin's median."""
    gc_ranges = result.format_gc_ranges()
    bin_ratios = [
        _compute_log2_ratios(result.select_gc_bin(index)) for index in range(len(gc_ranges))
    ]
    jitter_generator = np.random.default_rng(0)
    labels = []
    for index, log2_ratios in enumerate(bin_ratios):
        if len(log2_ratios) == 0:
            labels.append(f"{gc_ranges[index]}\ntoo few\nhits")
            continue
        positions = index + jitter_generator.uniform(-0.3, 0.3, len(log2_ratios))
        size = 5 if len(log2_ratios) > _MAX_LARGE_POINTS else 16
        axes.scatter(
            positions, log2_ratios, size, _choose_colors(log2_ratios), alpha=0.6, linewidths=0
        )
        axes.hlines(np.median(log2_ratios), index - 0.38, index + 0.38, "black", linewidth=2)
        fraction = np.mean(abs(log2_ratios) <= _MAX_CALIBRATED_LOG2_RATIO)
        labels.append(f"{gc_ranges[index]}\n{fraction:.0%}\nof {len(log2_ratios):,}")
    axis_limit = _choose_axis_limit(np.concatenate(bin_ratios))
    limit = _MAX_CALIBRATED_LOG2_RATIO
    axes.axhspan(-limit, limit, color=style.BLUE, alpha=0.1, linewidth=0)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(range(len(labels)), labels, size="small")
    axes.set_yticks(*_make_ratio_ticks(axis_limit))
    axes.set(
        xlim=(-0.6, len(labels) - 0.4),
        xlabel="local GC content (%), and the motifs within twofold",
        ylim=(-axis_limit, axis_limit),
        ylabel="observed / expected hits",
    )
    axes.set_title("By GC bin: a point for each motif, and the median", fontsize="small")
    style.hide_top_and_right_spines(axes)


def _draw_ratio_axis(axes: Axes, axis_limit: int) -> None:
    """Label the horizontal axis with ratios, and shade the calibrated range."""
    limit = _MAX_CALIBRATED_LOG2_RATIO
    axes.axvspan(-limit, limit, color=style.BLUE, alpha=0.1, linewidth=0)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xticks(*_make_ratio_ticks(axis_limit))
    axes.set(xlim=(-axis_limit, axis_limit), xlabel="observed / expected hits")
    style.hide_top_and_right_spines(axes)


def _choose_colors(log2_ratios: NDArray[np.float64]) -> list[str]:
    is_calibrated = abs(log2_ratios) <= _MAX_CALIBRATED_LOG2_RATIO
    return np.where(is_calibrated, style.BLUE, style.VERMILION).tolist()


def _draw_histogram(axes: Axes, log2_ratios: NDArray[np.float64], axis_limit: int) -> None:
    bin_count = 2 * axis_limit * _BINS_PER_DOUBLING
    counts, edges = np.histogram(log2_ratios, bin_count, (-axis_limit, axis_limit))
    centers = (edges[:-1] + edges[1:]) / 2
    axes.bar(centers, counts, width=1 / _BINS_PER_DOUBLING, color=_choose_colors(centers))
    axes.set(ylabel="number of motifs", ylim=(0, 1.05 * counts.max(initial=1)))
    axes.locator_params(axis="y", integer=True)


def _draw_outliers(axes: Axes, log2_ratios: NDArray[np.float64], labels: list[str]) -> None:
    rows = np.arange(_OUTLIER_COUNT - len(log2_ratios), _OUTLIER_COUNT)
    axes.barh(rows, log2_ratios, height=0.6, color=_choose_colors(log2_ratios))
    axes.set_yticks(rows, labels, size="small")
    axes.set_ylim(-0.6, _OUTLIER_COUNT - 0.4)
    axes.set_title("Largest deviations from the expected count", fontsize="small")
