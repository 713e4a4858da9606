"""Create and save figures."""

import io
from pathlib import Path

lazy from matplotlib.figure import Figure

from fastscan.errors import InputError, import_optional
from fastscan.io import PathLike
lazy from fastscan.io.output import open_uncompressed_output

# Timestamps are omitted from the metadata, so that the same data gives the same file.
_METADATA_BY_FORMAT: dict[str, dict[str, None]] = {
    "png": {},
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
}
_DOTS_PER_INCH = 150


def create_figure(width_inches: float, height_inches: float) -> Figure:
    """Create an empty figure, or raise an error with an install hint if matplotlib is missing."""
    import_optional("matplotlib", extra="plot")
    return Figure(figsize=(width_inches, height_inches), layout="constrained")


def check_plot_path(path: PathLike) -> None:
    """Raise an error unless a figure can be saved in the format of `path`.

    Call this before a long computation, to fail early.
    """
    _get_plot_format(path)
    import_optional("matplotlib", extra="plot")


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write `figure` atomically to `path`, whose suffix must be .png, .pdf or .svg."""
    plot_format = _get_plot_format(path)
    # Render into memory, because matplotlib's PDF writer reports a failed write as a zlib error.
    buffer = io.BytesIO()
    metadata = _METADATA_BY_FORMAT[plot_format]
    figure.savefig(buffer, format=plot_format, dpi=_DOTS_PER_INCH, metadata=metadata)
    with open_uncompressed_output(path) as stream:
        stream.write(buffer.getbuffer())


def _get_plot_format(path: PathLike) -> str:
    suffix = Path(path).suffix
    plot_format = suffix.removeprefix(".").lower()
    if plot_format not in _METADATA_BY_FORMAT:
        raise InputError(f"{path}: the plot's suffix is {suffix!r}, expected .png, .pdf or .svg")
    return plot_format
