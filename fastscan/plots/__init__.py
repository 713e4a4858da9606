"""Figures. They require matplotlib, and use neither pyplot nor its global settings.

Each kind of figure has a module with a function `make_*_figure`, which returns a matplotlib
`Figure`. `save_figure` writes it to a file.
"""

from fastscan.plots.figures import check_plot_path, save_figure

__all__ = ["check_plot_path", "save_figure"]
