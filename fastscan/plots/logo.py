"""Sequence logos that also show a model's structure: its edges, groups and components."""

import itertools
from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.figure import Figure

from fastscan.errors import InputError, LimitError
from fastscan.models.factors import Scope, Scopes
from fastscan.models.motif import Motif
from fastscan.plots import style
from fastscan.plots.figures import create_figure
from fastscan.plots.logo_data import PairStrengths, summarize_component
from fastscan.plots.logo_glyphs import compute_figure_width, draw_logo, get_position_limits

MAX_LOGOS = 60  # A mixture has one logo for each component.

_ARC_COLOR = "#332288"
# Distinguishable with color vision deficiency.
_GROUP_COLORS = ("#332288", "#AA4499", "#44AA99", "#999933", "#555555", "#CC6677")
_LOGO_INCHES = 1.0
_STRUCTURE_INCHES = 0.6  # Above the logo, for arcs or groups.
_TEXT_INCHES = 0.6
_MAX_LABEL_LENGTH = 40
# Arcs are scaled to the longest and the strongest, but to no less than these values.
_MIN_REFERENCE_DISTANCE = 3
_MIN_REFERENCE_STRENGTH = 0.02
_MAX_ARC_Y = 0.97  # As a fraction of the axes' height.
_POINTS_PER_ARC = 40


def make_logo_figure(motifs: Sequence[Motif]) -> Figure:
    """Plot a logo for each of `motifs`, or each mixture component, with its dependencies above it.

    Probability models show information in bits. Weight matrices, whose units are unknown, show
    each base's mean effect on the score.
    """
    panels = [(motif, index) for motif in motifs for index in range(len(motif.components))]
    if not panels:
        raise InputError("there are no motifs to plot")
    if len(panels) > MAX_LOGOS:
        raise LimitError(
            f"the plot would have {len(panels):,} logos; the limit is {MAX_LOGOS}: "
            "select motifs with `select`"
        )
    panel_heights = []
    for motif, component_index in panels:
        panel_height = _LOGO_INCHES
        if _get_max_factor_size(motif, component_index) > 1:
            panel_height += _STRUCTURE_INCHES
        panel_heights.append(panel_height)
    max_width = max(motif.width for motif in motifs)
    height_inches = sum(panel_heights) + _TEXT_INCHES * len(panels)
    figure = create_figure(compute_figure_width(max_width), height_inches)
    panel_axes = figure.subplots(
        len(panels), squeeze=False, height_ratios=panel_heights, gridspec_kw={"hspace": 0.04}
    ).ravel()
    for axes, (motif, component_index) in zip(panel_axes, panels, strict=True):
        _draw_component(axes, motif, component_index)
        axes.set_xlim(get_position_limits(max_width))
    panel_axes[-1].set_xlabel("position", fontsize=8, loc="left")
    return figure


def _get_max_factor_size(motif: Motif, component_index: int) -> int:
    return max(map(len, motif.components[component_index].scopes))


def _format_title(motif: Motif, component_index: int) -> str:
    label = style.join_distinct_names(motif.id, motif.name)
    if len(label) > _MAX_LABEL_LENGTH:
        label = f"{label[: _MAX_LABEL_LENGTH - 1]}…"
    description = motif.kind
    if motif.kind == "markov":
        description = f"Markov, order {_get_max_factor_size(motif, component_index) - 1}"
    if len(motif.components) > 1:
        weight = motif.mixture_weights[component_index]
        description += f", component {component_index + 1} of {len(motif.components)}: {weight:.0%}"
    return style.escape_text(f"{label} ({description})")


def _draw_component(axes: Axes, motif: Motif, component_index: int) -> None:
    heights, pair_strengths = summarize_component(motif, component_index)
    draw_logo(axes, heights, is_weights=motif.is_weights)
    title_padding = 12 if pair_strengths else 6  # In points. The legend is below the title.
    axes.set_title(_format_title(motif, component_index), loc="left", fontsize=9, pad=title_padding)
    if not pair_strengths:
        return
    bottom, top = axes.get_ylim()
    logo_fraction = _LOGO_INCHES / (_LOGO_INCHES + _STRUCTURE_INCHES)
    axes.set_ylim(bottom, bottom + (top - bottom) / logo_fraction)
    axes.yaxis.label.set_y(logo_fraction / 2)
    if motif.kind == "groups":
        _draw_groups(axes, motif.components[component_index].scopes, min_y=logo_fraction + 0.03)
        legend = "lines: groups of dependent positions"
    else:
        _draw_arcs(axes, pair_strengths, min_y=logo_fraction + 0.02)
        quantity = "RMS interaction" if motif.is_weights else "mutual information (bits)"
        legend = f"arcs: {quantity}, maximum {max(pair_strengths.values()):.3f}"
    axes.text(0, 1, f" {legend}", transform=axes.transAxes, va="bottom", fontsize=7, color="0.35")


def _draw_arcs(axes: Axes, pair_strengths: PairStrengths, min_y: float) -> None:
    """Draw an arc for each pair, strongest last, above the fraction `min_y` of the axes' height."""
    pairs = sorted(pair_strengths, key=lambda pair: (pair_strengths[pair], pair))
    max_distance = max(_MIN_REFERENCE_DISTANCE, *(second - first for first, second in pairs))
    max_strength = max(_MIN_REFERENCE_STRENGTH, *pair_strengths.values())
    angles = np.linspace(0, np.pi, _POINTS_PER_ARC)
    lines = []
    for first, second in pairs:
        distance = second - first
        arc_height = (_MAX_ARC_Y - min_y) * (distance / max_distance) ** 0.6
        x = (first + second) / 2 + distance / 2 * np.cos(angles)
        y = min_y + arc_height * np.sin(angles)
        lines.append(np.column_stack([x, y]))
    relative_strengths = np.array([pair_strengths[pair] / max_strength for pair in pairs])
    arcs = LineCollection(
        lines,
        linewidths=0.4 + 3 * relative_strengths,
        colors=[(_ARC_COLOR, 0.3 + 0.7 * strength**0.5) for strength in relative_strengths],
        transform=axes.get_xaxis_transform(),
    )
    axes.add_collection(arcs, autolim=False)


def _draw_groups(axes: Axes, scopes: Scopes, min_y: float) -> None:
    """Connect each group's positions with a line above the fraction `min_y` of the axes' height."""
    groups = sorted(scope for scope in scopes if len(scope) > 1)
    tracks = _assign_tracks(groups)
    track_count = max(tracks) + 1
    transform = axes.get_xaxis_transform()
    for group, track, color in zip(groups, tracks, itertools.cycle(_GROUP_COLORS)):
        y = min_y + (1 - min_y) * (track + 1) / (track_count + 1)
        axes.plot(
            group,
            [y] * len(group),
            marker="o",
            markersize=4,
            linewidth=1.5,
            color=color,
            transform=transform,
        )
        axes.bar(group, y, width=0.96, alpha=0.12, zorder=0, color=color, transform=transform)


def _assign_tracks(sorted_groups: list[Scope]) -> list[int]:
    """Assign each group to the lowest track on which its range overlaps no earlier group."""
    last_position_by_track: dict[int, int] = {}
    tracks = []
    for group in sorted_groups:
        track = 0
        while last_position_by_track.get(track, -1) >= group[0]:
            track += 1
        last_position_by_track[track] = group[-1]
        tracks.append(track)
    return tracks
