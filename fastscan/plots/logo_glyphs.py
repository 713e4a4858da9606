"""Draw the stacked glyphs of one sequence logo.

This replaces logomaker, which would load pyplot, with its global state, and pandas.
"""

import functools

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import PathCollection
lazy from matplotlib.font_manager import FontProperties
lazy from matplotlib.path import Path
lazy from matplotlib.textpath import TextPath
lazy from matplotlib.transforms import Affine2D, BboxTransformFrom

from fastscan.models.kmers import BASES
from fastscan.plots import style
from fastscan.plots.logo_data import MAX_INFORMATION_BITS

_BASE_COLORS = (style.GREEN, style.BLUE, style.ORANGE, style.VERMILION)
_GLYPH_WIDTH = 0.92  # In positions.
_NEGATIVE_GLYPH_ALPHA = 0.4
_MAX_FULLY_LABELED_WIDTH = 99
_SPARSE_TICK_STEP = 5


def compute_figure_width(position_count: int) -> float:
    """Return the width in inches of a figure with a logo of `position_count` positions."""
    return min(max(1.0 + 0.3 * position_count, 5.0), 30.0)


def get_position_limits(position_count: int) -> tuple[float, float]:
    """Return the limits of the x-axis for a logo of `position_count` positions."""
    return -0.6, position_count - 0.4


def draw_logo(axes: Axes, heights: NDArray[np.float64], *, is_weights: bool = False) -> None:
    """Stack glyphs with `heights` of shape (width, 4). Negative heights extend below the axis.

    The unit is bits, unless `is_weights`.
    """
    axes.add_collection(_make_glyph_collection(heights), autolim=False)
    bottom = float(heights.clip(max=0).sum(axis=1).min())
    if is_weights:
        top = float(heights.clip(min=0).sum(axis=1).max()) or 1.0
        y_ticks = [bottom, 0, top]
    else:
        top = MAX_INFORMATION_BITS
        y_ticks = [0, 1, 2]
    width = len(heights)
    x_limits = get_position_limits(width)
    tick_step = 1 if width <= _MAX_FULLY_LABELED_WIDTH else _SPARSE_TICK_STEP
    axes.set(xlim=x_limits, ylim=(bottom, top))
    axes.set_xticks(range(0, width, tick_step))
    axes.set_yticks(y_ticks)
    axes.yaxis.set_major_formatter("{x:.2g}")
    axes.set_ylabel("weight" if is_weights else "bits", fontsize=8)
    axes.tick_params(labelsize=7, length=2)
    style.hide_top_and_right_spines(axes)
    axes.spines["left"].set_bounds(bottom, top)
    axes.spines["bottom"].set_bounds(*x_limits)


def _make_glyph_collection(heights: NDArray[np.float64]) -> PathCollection:
    """Stack each position's glyphs outward from the axis, in ascending order of size."""
    glyphs = _load_glyphs()
    paths = []
    colors = []
    for position, base_heights in enumerate(heights):
        stack_top = 0.0
        stack_bottom = 0.0
        for base in np.argsort(abs(base_heights)).tolist():
            height = base_heights[base]
            if height > 0:
                glyph_bottom = stack_top
                stack_top += height
                alpha = 1.0
            else:
                stack_bottom += height
                glyph_bottom = stack_bottom
                alpha = _NEGATIVE_GLYPH_ALPHA
            transform = Affine2D().scale(_GLYPH_WIDTH, abs(height))
            transform = transform.translate(position - _GLYPH_WIDTH / 2, glyph_bottom)
            paths.append(transform.transform_path(glyphs[base]))
            colors.append((_BASE_COLORS[base], alpha))
    return PathCollection(paths, facecolors=colors, linewidths=0)


@functools.cache
def _load_glyphs() -> list[Path]:
    """Return the outlines of A, C, G and T, each scaled to the unit square."""
    font = FontProperties(family="DejaVu Sans", weight="bold")  # Bundled with matplotlib.
    paths = [TextPath((0, 0), base, size=1, prop=font) for base in BASES]
    return [BboxTransformFrom(path.get_extents()).transform_path(path) for path in paths]
