"""The logo of the sites, a heat map of all pairs of positions, and their base combinations."""

import math

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import PolyCollection
lazy from matplotlib.colors import PowerNorm
lazy from matplotlib.figure import Figure, SubFigure

from fastscan.learning import Dependencies
from fastscan.learning.dependency_tests.combinations import BaseCombinations
from fastscan.models.kmers import BASES
from fastscan.plots import style
from fastscan.plots.figures import create_figure
from fastscan.plots.logo_data import compute_information_heights
from fastscan.plots.logo_glyphs import compute_figure_width, draw_logo

_MAX_TITLE_LENGTH = 30
_HORIZONTAL_MARGIN_INCHES = 0.6
_LOGO_AND_TITLE_INCHES = 1.7
_CELL_CORNERS = np.array([(-0.5, 0), (0, 0.5), (0.5, 0), (0, -0.5)])
_MAX_GRID_COUNT = 12
_GRID_INCHES = 1.8
_GRID_CAPTION_INCHES = 0.5
_GRID_COLOR_HEADROOM = 1.5  # Keeps the strongest cell light enough for black text.


def make_dependencies_figure(result: Dependencies, *, title: str = "") -> Figure:
    """Plot each pair's mutual information, and the base combinations of the dependent pairs.

    A pair's cell is where the diagonals from its two positions in the logo intersect.
    """
    width_inches = max(compute_figure_width(len(result.base_frequencies)), 3 * _GRID_INCHES)
    heat_map_inches = (width_inches - _HORIZONTAL_MARGIN_INCHES) / 2
    overview_inches = heat_map_inches + _LOGO_AND_TITLE_INCHES
    grid_count = min(len(result.pairs), _MAX_GRID_COUNT)
    column_count = int(width_inches / _GRID_INCHES)
    row_count = math.ceil(grid_count / column_count)
    grids_inches = row_count * _GRID_INCHES + _GRID_CAPTION_INCHES if row_count else 0
    figure = create_figure(width_inches, overview_inches + grids_inches)
    if row_count:
        layout = figure.add_gridspec(2, height_ratios=[overview_inches, grids_inches])
        overview = figure.add_subfigure(layout[0])
        _draw_grids(figure.add_subfigure(layout[1]), result, grid_count, (row_count, column_count))
    else:
        overview = figure.add_subfigure(figure.add_gridspec()[0])
    _draw_overview(overview, result, title, heat_map_inches)
    return figure


def _draw_overview(
    figure: SubFigure, result: Dependencies, title: str, heat_map_inches: float
) -> None:
    logo_axes, heat_map_axes = figure.subplots(2, height_ratios=[1, heat_map_inches])
    draw_logo(logo_axes, compute_information_heights(result.base_frequencies))
    source = "model" if result.site_count is None else f"{result.site_count:,.0f} sites"
    heading = f"{source}, {result.dependent.sum():,} of {len(result):,} pairs dependent (dots)"
    if title:
        heading = f"{title[:_MAX_TITLE_LENGTH]}: {heading}"
    logo_axes.set_title(style.escape_text(heading), loc="left", fontsize=9)

    width = len(result.base_frequencies)
    dot_diameter = min(24 * heat_map_inches / width, 4.5)  # In points.
    cells = _draw_heat_map(heat_map_axes, result, dot_diameter)
    heat_map_axes.set(xlim=logo_axes.get_xlim(), ylim=(-width / 2 - 0.05, 0))
    colorbar = figure.colorbar(cells, heat_map_axes.inset_axes((0, 0.05, 0.02, 0.45)))
    colorbar.ax.yaxis.set_label_position("left")
    colorbar.set_label("mutual information (bits)", fontsize=7)
    colorbar.ax.locator_params(nbins=4)
    colorbar.ax.tick_params(labelsize=7, length=2)


def _draw_grids(
    figure: SubFigure, result: Dependencies, grid_count: int, shape: tuple[int, int]
) -> None:
    """Draw the base combinations of the `grid_count` strongest dependent pairs."""
    rows = np.flatnonzero(result.dependent)
    strongest_rows = rows[np.argsort(-result.mutual_information[rows], kind="stable")][:grid_count]
    caption = (
        "Percent of sites with both bases, and in parentheses under independence.\n"
        "Red: over-represented. Blue: under-represented."
    )
    if grid_count < len(rows):
        caption += f" The strongest {grid_count} of {len(rows):,} pairs."
    figure.suptitle(caption, fontsize=8)
    combinations = result.combinations
    max_difference = abs(combinations.frequency - combinations.expected_frequency).max()
    for index, row in enumerate(strongest_rows.tolist()):
        axes = figure.add_subplot(*shape, index + 1)
        pair = (result.i.item(row), result.j.item(row))
        _draw_grid(axes, combinations, pair, _GRID_COLOR_HEADROOM * max_difference)
        axes.set_title(f"{result.mutual_information[row]:.3f} bits", fontsize=7, pad=3)


def _draw_grid(
    axes: Axes, combinations: BaseCombinations, pair: tuple[int, int], color_limit: float
) -> None:
    differences = np.zeros((4, 4))
    for row in np.flatnonzero((combinations.i == pair[0]) & (combinations.j == pair[1])):
        y = BASES.index(combinations.base_i[row])
        x = BASES.index(combinations.base_j[row])
        frequency = combinations.frequency[row]
        expected = combinations.expected_frequency[row]
        differences[y, x] = frequency - expected
        is_neutral = combinations.representation[row] == "neutral"
        label = f"{100 * frequency:.0f}\n({100 * expected:.0f})"
        color = "0.45" if is_neutral else "black"
        axes.text(x, y, label, ha="center", va="center", fontsize=6, color=color)
    axes.imshow(differences, cmap="RdBu_r", vmin=-color_limit, vmax=color_limit)
    axes.set_xticks(range(4), list(BASES))
    axes.set_yticks(range(4), list(BASES))
    axes.tick_params(labelsize=8, length=0)
    axes.set_ylabel(f"position {pair[0]}", fontsize=8, labelpad=2)
    axes.set_xlabel(f"position {pair[1]}", fontsize=8, labelpad=2)
    axes.spines[:].set_color("0.8")


def _draw_heat_map(axes: Axes, result: Dependencies, dot_diameter: float) -> PolyCollection:
    centers = np.column_stack([result.i + result.j, result.i - result.j]) / 2
    cells = PolyCollection(
        list(centers[:, None] + _CELL_CORNERS),
        array=result.mutual_information,
        cmap="Blues",
        norm=PowerNorm(gamma=0.5, vmin=0, vmax=result.mutual_information.max(initial=1e-3)),
        edgecolors="0.85",
        linewidths=0.3,
    )
    axes.add_collection(cells)
    x, y = centers[result.dependent].T
    axes.scatter(x, y, s=dot_diameter**2, color=style.VERMILION, edgecolors="white", linewidths=0.4)
    axes.set_axis_off()
    return cells
