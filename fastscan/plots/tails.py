"""The upper tail of a motif's score distribution, according to each p-value estimator."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from fastscan.errors import LimitError
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.motif import Motif
from fastscan.plots import style
from fastscan.plots.figures import create_figure
from fastscan.significance import Method, ScoreDistribution, score_distribution

# In the order of drawing.
_COLOR_BY_METHOD: dict[Method, str] = {
    "gaussian": style.GREEN,
    "naive": style.VERMILION,
    "compound": style.PURPLE,
    "importance": style.BLUE,
    "exact": "black",
}
_MAX_PVALUE = 0.1
_MIN_PVALUE = 1e-15
_PVALUE_TOLERANCE = 1e-9  # Relative.
_MAX_POINT_COUNT = 400
_MIN_UNMARKED_POINT_COUNT = 30
_RATIO_TICKS = (0.5, 0.67, 0.8, 1, 1.25, 1.5, 2)


def make_tails_figure(
    motifs: Sequence[Motif],
    background: Background,
    *,
    samples: int | None = None,
    seed: int = 0,
    gc: float | None = None,
) -> Figure:
    """Plot a row for each of `motifs`, with every method whose limits allow that motif.

    `samples`, `seed` and `gc` are passed to `score_distribution`.
    """
    figure = create_figure(10, 3.9 * len(motifs))
    rows = figure.subplots(len(motifs), 2, squeeze=False)
    for motif, (pvalue_axes, ratio_axes) in zip(motifs, rows, strict=True):
        distributions = {}
        for method in _COLOR_BY_METHOD:
            with suppress(LimitError):
                distributions[method] = score_distribution(
                    motif, background, method, samples, seed, gc=gc
                )
        _draw_motif_row(pvalue_axes, ratio_axes, motif, distributions)
    return figure


def _draw_motif_row(
    pvalue_axes: Axes,
    ratio_axes: Axes,
    motif: Motif,
    distributions: Mapping[Method, ScoreDistribution],
) -> None:
    """Draw each method's p-values by score, and their ratios to the most accurate method's."""
    reference = distributions.get("exact", distributions["importance"])
    scores = _choose_scores(reference)
    reference_pvalues = reference.pvalue(scores)
    for method, distribution in distributions.items():
        pvalues = np.where(distribution.is_bound(scores), np.nan, distribution.pvalue(scores))
        margins = 2 * distribution.stderr(scores)
        # The lower limit must stay positive on a logarithmic axis.
        curves = np.array(
            [pvalues, np.maximum(pvalues - margins, pvalues / 100), pvalues + margins]
        )
        sample_count = getattr(distribution, "samples", None)
        label = f"{method}, {sample_count:,} samples" if sample_count else method
        _draw_estimate(pvalue_axes, scores, curves, method, label)
        _draw_estimate(ratio_axes, reference_pvalues, curves / reference_pvalues, method, label)
    _label_pvalue_axes(pvalue_axes, motif, reference_pvalues)
    _label_ratio_axes(ratio_axes, reference.method)
    for axes in (pvalue_axes, ratio_axes):
        axes.grid(alpha=0.25)
        style.hide_top_and_right_spines(axes)


def _choose_scores(reference: ScoreDistribution) -> NDArray[np.float64]:
    """Return attainable scores whose p-values are evenly spaced on a logarithmic scale."""
    tail = reference.get_tail(pvalue=_MAX_PVALUE)
    min_pvalue = np.clip(tail.pvalues[0], _MIN_PVALUE, _MAX_PVALUE)
    target_pvalues = np.geomspace(_MAX_PVALUE, min_pvalue, _MAX_POINT_COUNT)
    indices = tail.pvalues.searchsorted(target_pvalues * (1 - _PVALUE_TOLERANCE))
    indices = np.minimum(indices, len(tail.scores) - 1)
    return np.unique(tail.scores[indices]) / SCORE_SCALE


def _draw_estimate(
    axes: Axes, x: NDArray[np.float64], curves: NDArray[np.float64], method: Method, label: str
) -> None:
    """Draw the rows of `curves`: an estimate, and the lower and upper limits of its error band."""
    estimate, lower, upper = curves
    color = _COLOR_BY_METHOD[method]
    marker = "." if len(x) < _MIN_UNMARKED_POINT_COUNT else ""
    [line] = axes.plot(x, estimate, label=label, color=color, linewidth=1.3, marker=marker)
    if method == "exact":
        line.set(linestyle=(0, (3, 3)), linewidth=1.0)
    axes.fill_between(x, lower, upper, color=color, alpha=0.2, linewidth=0)


def _label_pvalue_axes(axes: Axes, motif: Motif, reference_pvalues: NDArray[np.float64]) -> None:
    label = style.join_distinct_names(motif.id, motif.name)
    title = style.escape_text(f"{label}: {motif.kind}, width {motif.width}")
    axes.set_title(title, loc="left", wrap=True)
    axes.set(xlabel="score" if motif.is_weights else "score (bits)", ylabel="p-value", yscale="log")
    axes.set_ylim(reference_pvalues.min() / 3, min(reference_pvalues.max() * 3, 1.5))
    axes.legend(frameon=False, loc="lower left", fontsize="small")


def _label_ratio_axes(axes: Axes, reference_method: str) -> None:
    axes.set_title("Shaded: ±2 standard errors", loc="right", fontsize="small")
    axes.set(xscale="log", yscale="log", ylim=(0.4, 2.5))
    axes.set_xlabel(f"reference p-value ({reference_method})")
    axes.set_ylabel("estimated / reference p-value")
    axes.set_yticks(_RATIO_TICKS, [f"{tick:g}" for tick in _RATIO_TICKS])
    axes.set_yticks([], minor=True)
    axes.invert_xaxis()
