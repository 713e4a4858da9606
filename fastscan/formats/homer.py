"""HOMER's motif files. `text_matrices` reads the rows below each title line."""

import re
from typing import NamedTuple

from fastscan.models.families import DEFAULT_SITE_COUNT, apply_homer_minimum, compute_frequencies
from fastscan.models.motif import Motif
lazy from fastscan.formats.text_output import WriteOptions, format_id, format_rows
lazy from fastscan.models.approximation import infer_counts
lazy from fastscan.significance import score_distribution

# A consensus, which may be empty before a tab, a name and a threshold.
_TITLE = re.compile(
    r">(\s*(?P<consensus>[ACGTURYSWKMBDHVN]+)\s+| *\t)(?P<name>\S[^\t]*?)"
    r"(?P<threshold>\s+-?\d{1,9}\.\d+(e[-+]\d\d?)?|\t-?\d{1,9})(\s|$)",
    re.IGNORECASE,
)
_MAX_TITLE_LENGTH = 1000  # Bounds the backtracking of the pattern above.
_DEFAULT_PVALUE = 1e-4
_THRESHOLD_MARGIN = 1e-4  # HOMER sums in single precision, and a k-mer at the threshold must pass.


class HomerTitle(NamedTuple):
    """The first three fields of a title line."""

    consensus: str
    name: str
    threshold: float


def parse_homer_title(text: str) -> HomerTitle | None:
    """Parse a line that starts with `>`, or return None if it does not have HOMER's fields."""
    match = _TITLE.match(text[:_MAX_TITLE_LENGTH])
    if match is None:
        return None
    return HomerTitle(match["consensus"] or "", match["name"], float(match["threshold"]))


def format_homer(motif: Motif, options: WriteOptions) -> str:
    """Format `motif` with a threshold for the scores that HOMER computes from the rows."""
    threshold = motif.homer_threshold
    if threshold is not None and motif.counts is not None:
        frequencies = compute_frequencies(motif.counts)
    else:
        # The format has no site count, so it is read with the default one.
        counts = infer_counts(motif.marginals, DEFAULT_SITE_COUNT)
        frequencies = apply_homer_minimum(compute_frequencies(counts))
        threshold = None
    if threshold is None or options.pvalue is not None:
        weights = Motif.from_probabilities(frequencies, motif.id).as_homer_weights()
        threshold = _compute_threshold(weights, options)
    title = f">{motif.consensus}\t{format_id(motif)}\t{threshold:.6f}\n"
    return title + format_rows(frequencies.tolist())


def _compute_threshold(weights: Motif, options: WriteOptions) -> float:
    """Return the score of the p-value, or that of the consensus if no k-mer is that rare."""
    distribution = score_distribution(weights, options.background)
    threshold = distribution.threshold(
        _DEFAULT_PVALUE if options.pvalue is None else options.pvalue
    )
    lowest, highest = weights.score_range
    return min(max(threshold, lowest), highest) - _THRESHOLD_MARGIN
