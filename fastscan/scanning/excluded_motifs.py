"""Find the motifs whose consensus a p-value threshold excludes, and warn about them."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import format_name_list, warn
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.scanning.config import ScanConfig
from fastscan.significance.distribution import PVALUE_TOLERANCE_FACTOR


def compute_median_pvalues(
    bin_pvalues: NDArray[np.float64], background: Background
) -> NDArray[np.float64]:
    """Return the median of each row of p-values by GC bin, weighted by `gc_weights`."""
    order = bin_pvalues.argsort(axis=1)
    median_ranks = (np.take(background.gc_weights, order).cumsum(axis=1) < 0.5).sum(axis=1)
    rows = np.arange(len(bin_pvalues))
    return bin_pvalues[rows, order[rows, median_ranks]]


def is_excluded(pvalues: ArrayLike, max_pvalues: ArrayLike) -> NDArray[np.bool_]:
    """Return which `pvalues` fail the thresholds `max_pvalues`."""
    return np.greater(pvalues, np.multiply(max_pvalues, PVALUE_TOLERANCE_FACTOR))


def warn_about_excluded_consensus(
    config: ScanConfig, max_pvalues: ArrayLike, advice_template: str = "`pvalue={}`"
) -> None:
    """Warn about the motifs whose consensus fails `max_pvalues` in most of the DNA.

    `advice_template` is formatted with the p-value threshold that would admit all of them.
    """
    consensus_pvalues = compute_median_pvalues(config.tails.consensus_pvalues, config.background)
    indices = np.flatnonzero(is_excluded(consensus_pvalues, max_pvalues))
    if len(indices) == 0:
        return
    best_pvalues = config.tails.best_pvalues[indices]
    thresholds = np.broadcast_to(np.asarray(max_pvalues), len(config.motifs))
    is_absent = is_excluded(best_pvalues, thresholds[indices])
    bin_clause = " or in some GC bins" if config.has_gc_bins else ""
    consequences = []
    for selected, consequence in (
        (indices[is_absent], "cannot have hits"),
        (indices[~is_absent], f"can hit only other k-mers{bin_clause}"),
    ):
        if len(selected):
            labels = [_format_label(config.motifs[index]) for index in selected]
            consequences.append(f"{len(labels):,} {consequence}: {format_name_list(labels)}")
    advice = advice_template.format(_format_rounded_up(consensus_pvalues[indices].max()))
    pronoun = "it" if len(indices) == 1 else "them all"
    warn(
        f"the consensus of {len(indices):,} of {len(config.motifs):,} motifs is not a hit, as it "
        f"is too short or too common in this background; {'; '.join(consequences)}; "
        f"{advice} would admit {pronoun}, and `fastscan show --excluded` lists {pronoun}"
    )


def _format_label(motif: Motif) -> str:
    return motif.id if motif.name == motif.id else f"{motif.name} ({motif.id})"


def _format_rounded_up(pvalue: float) -> str:
    """Format `pvalue`, rounded up to two significant digits."""
    unit = 10.0 ** (math.floor(math.log10(pvalue)) - 1)
    return f"{math.ceil(pvalue / unit / PVALUE_TOLERANCE_FACTOR) * unit:.2g}"
