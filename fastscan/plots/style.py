"""The colors and label formats that all figures use."""

lazy from matplotlib.axes import Axes

# Okabe and Ito's palette, whose colors are distinguishable with color vision deficiency.
BLUE = "#0072B2"
GREEN = "#009E73"
ORANGE = "#E69F00"
PURPLE = "#CC79A7"
VERMILION = "#D55E00"
GRAY = "#999999"

_MAX_TICK_LABEL_LENGTH = 36


def escape_text(text: str) -> str:
    """Make matplotlib show `text` literally. Apply this to every name from the user's input.

    Dollar signs would start mathematical text, and control characters have no glyphs.
    """
    printable_text = "".join(character if character.isprintable() else " " for character in text)
    return printable_text.replace("$", r"\$")


def join_distinct_names(first_name: str, second_name: str) -> str:
    """Join a motif's ID and name, in either order, or return one if they are equal."""
    return first_name if first_name == second_name else f"{first_name} {second_name}"


def format_motif_tick_label(motif_id: str, name: str) -> str:
    """Return the escaped and truncated label of a motif's row in a bar chart."""
    return escape_text(join_distinct_names(name, motif_id)[:_MAX_TICK_LABEL_LENGTH])


def hide_top_and_right_spines(axes: Axes) -> None:
    """Leave only the left and bottom borders of `axes`."""
    axes.spines[["top", "right"]].set_visible(False)
