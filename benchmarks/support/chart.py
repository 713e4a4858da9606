"""The bar chart of speedups in the docs."""

from collections.abc import Sequence
from typing import NamedTuple

lazy from matplotlib.figure import Figure

FASTER_COLOR = "#0072b2"
SLOWER_COLOR = "#d55e00"


class Speedup(NamedTuple):
    """fastscan's speed on one workload, relative to a peer's."""

    label: str
    peer_name: str
    ratio: float


def plot_speedups(speedups: Sequence[Speedup], path: str) -> None:
    """Save a chart with one bar for each speedup, starting at 1 on a logarithmic axis."""
    ratios = [speedup.ratio for speedup in speedups]
    labels = [
        f"{speedup.label.replace('`', '')}\nagainst {speedup.peer_name}" for speedup in speedups
    ]
    bar_lengths = [ratio - 1 for ratio in ratios]
    colors = [FASTER_COLOR if ratio >= 1 else SLOWER_COLOR for ratio in ratios]
    ratio_labels = [f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:#.2g}x" for ratio in ratios]
    # The margins leave space for the ratio labels.
    left_limit = min(ratios) / 6 if min(ratios) < 1 else 0.9
    right_limit = max(*ratios, 10) * 3

    figure = Figure(figsize=(9, 0.9 + 0.4 * len(speedups)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(labels, bar_lengths, left=1, height=0.6, color=colors)
    axes.bar_label(bars, ratio_labels, padding=4)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xlim(left_limit, right_limit)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel("fastscan's speed over the peer's")
    axes.set_ylim(len(speedups) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=110)
