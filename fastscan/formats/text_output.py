"""The options and the text formatting that the writers of motif files share."""

from collections.abc import Iterable
from typing import NamedTuple

from fastscan.models.background import Background
from fastscan.models.motif import Motif

# Far more than scores resolve, but few enough to hide the rounding error of scaled counts.
SIGNIFICANT_DIGITS = 12


class WriteOptions(NamedTuple):
    """The keywords of `write_motifs`."""

    background: Background
    pvalue: float | None


def format_numbers(
    values: Iterable[float], delimiter: str = "\t", digits: int = SIGNIFICANT_DIGITS
) -> str:
    """Format one row. An integer has no decimal point."""
    return delimiter.join([f"{value:.{digits}g}" for value in values])


def format_rows(rows: Iterable[Iterable[float]], digits: int = SIGNIFICANT_DIGITS) -> str:
    """Format one line of tab-separated numbers for each of `rows`."""
    return "".join([f"{format_numbers(row, digits=digits)}\n" for row in rows])


def format_id(motif: Motif) -> str:
    """Return the ID as one token, so that it cannot end a field or a line."""
    return "_".join(motif.id.split()) or "motif"


def format_name(motif: Motif) -> str:
    """Return the name on one line."""
    return " ".join(motif.name.split()) or format_id(motif)
