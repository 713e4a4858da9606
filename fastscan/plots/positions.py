"""The density of each motif's sites by distance from the anchor."""

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from fastscan.analysis.positional_enrichment import PositionalEnrichment
from fastscan.plots import style
from fastscan.plots.figures import create_figure

_MAX_PANEL_COUNT = 9
_COLUMN_COUNT = 3
_MAX_POINT_COUNT = 100
_MIN_POINT_COUNT = 25


def make_positions_figure(result: PositionalEnrichment) -> Figure:
    """Plot the site density of the most significant motif in each of the first few clusters."""
    rows = np.sort(np.unique(result.cluster, return_index=True)[1])[:_MAX_PANEL_COUNT].tolist()
    column_count = min(len(rows), _COLUMN_COUNT)
    row_count = -(-len(rows) // column_count)
    figure = create_figure(max(3.7 * column_count, 6), 2.5 * row_count + 1)
    for index, row in enumerate(rows, 1):
        _draw_profile(figure.add_subplot(row_count, column_count, index), result, row)
    figure.supxlabel("distance from the anchor to the site's center (bp)", fontsize="medium")
    figure.supylabel("sites per kb per sequence", fontsize="medium")
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside upper center", ncols=3, frameon=False, fontsize="small"
    )
    return figure


def _draw_profile(axes: Axes, result: PositionalEnrichment, row: int) -> None:
    """Draw one row, with bins merged to about a third of the length of its window."""
    bin_count = len(result.bin_edges) - 1
    window = result.window_start[row], result.window_end[row]
    window_bin_count = int(np.diff(result.bin_edges.searchsorted(window))[0])
    step = max(
        min(window_bin_count // 3, bin_count // _MIN_POINT_COUNT), bin_count // _MAX_POINT_COUNT, 1
    )
    first_bins = np.arange(0, max(bin_count - step + 1, 1), step)
    edges = np.append(result.bin_edges[first_bins], result.bin_edges[-1])
    kilobases = np.diff(edges) * result.sequence_count / 1000
    observed = np.add.reduceat(result.observed[row], first_bins) / kilobases
    expected = np.add.reduceat(result.expected[row], first_bins) / kilobases
    axes.axvspan(*window, color=style.ORANGE, alpha=0.3, linewidth=0, label="best window")
    axes.stairs(observed, edges, baseline=None, color=style.BLUE, label="observed")
    axes.stairs(expected, edges, baseline=None, color=style.GRAY, label="expected from GC content")
    name = style.format_motif_tick_label(result.motif[row], result.name[row])
    summary = (
        f"{window[0]} to {window[1]}: {result.fold[row]:.1f}-fold, q = {result.qvalue[row]:.1g}"
    )
    axes.set_title(f"{name}\n{summary}", fontsize="small")
    axes.set_ylim(bottom=0)
    axes.tick_params(labelsize="small")
    style.hide_top_and_right_spines(axes)
