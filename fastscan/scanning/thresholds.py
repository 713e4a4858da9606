"""Convert the thresholds that a user sets to each motif's score cutoffs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fastscan.errors import InputError, add_error_context
from fastscan.models.motif import Motif
from fastscan.scanning.motif_thresholds import MotifThreshold, ThresholdLike, align_threshold
from fastscan.significance.distribution import (
    check_pvalue,
)

DEFAULT_PVALUE = 1e-4
MAX_CONSENSUS_PVALUE = 1e-2


class Thresholds(NamedTuple):
    """The thresholds of a scan, as `Scanner` defines them. A hit must pass all that are set.

    An array holds one threshold for each motif, or for `score` also one for each motif and GC bin.
    A `qvalue` of 1 only adds the column. With `include_consensus`, a score at least that of the
    consensus, with a p-value of at most `MAX_CONSENSUS_PVALUE`, overrides `pvalue` and `score`.
    """

    pvalue: MotifThreshold | None = None
    corrected: float | None = None
    qvalue: float | None = None
    score: MotifThreshold | None = None
    relative_score: MotifThreshold | None = None
    include_consensus: bool = False

    @property
    def has_multiple_testing(self) -> bool:
        """Whether a threshold depends on the number of windows in the input."""
        return self.corrected is not None or self.qvalue is not None

    @property
    def min_probability(self) -> MotifThreshold:
        """The smallest of `pvalue`, `corrected` and `qvalue`, or 1 if none of them is set."""
        pvalue = 1.0 if self.pvalue is None else self.pvalue
        return np.minimum(pvalue, min(self.corrected or 1.0, self.qvalue or 1.0))

    @property
    def max_consensus_pvalue(self) -> MotifThreshold:
        """The largest p-value with which a consensus is a hit, or 1 if there is no limit."""
        pvalue = 1.0 if self.pvalue is None else self.pvalue
        return np.maximum(pvalue, MAX_CONSENSUS_PVALUE) if self.include_consensus else pvalue

    @property
    def optional_columns(self) -> tuple[str, ...]:
        """The names of the columns that these thresholds add to the hits."""
        names = ("corrected", "qvalue", "relative_score")
        return tuple(name for name in names if getattr(self, name) is not None)

    def select_motif(self, motif_index: int) -> Thresholds:
        """Return the thresholds of one motif. Only a `score` by GC bin remains an array."""
        return Thresholds._make(
            value[motif_index] if isinstance(value, np.ndarray) else value for value in self
        )


def resolve_thresholds(
    motifs: Sequence[Motif],
    gc_bin_count: int,
    *,
    pvalue: ThresholdLike | None,
    corrected: float | None,
    qvalue: float | None,
    score: ThresholdLike | None,
    relative_score: ThresholdLike | None,
    with_qvalues: bool,
    include_consensus: bool | None,
) -> Thresholds:
    """Validate the thresholds of `Scanner`, and apply the default if none is set."""

    def align(
        value: ThresholdLike | None, name: str, bin_count: int | None = None
    ) -> MotifThreshold | None:
        return None if value is None else align_threshold(value, motifs, name, bin_count)

    thresholds = Thresholds(
        pvalue=align(pvalue, "pvalue"),
        corrected=corrected,
        qvalue=qvalue,
        score=align(score, "score", gc_bin_count),
        relative_score=align(relative_score, "relative_score"),
    )
    for name, value in (("corrected", corrected), ("qvalue", qvalue)):
        if np.ndim(value) or isinstance(value, Mapping):  # type: ignore[arg-type]
            raise InputError(f"the {name} threshold is a collection, expected one number")
    if any(isinstance(value, np.ndarray) for value in thresholds):
        for index, motif in enumerate(motifs):
            with add_error_context(f"motif {motif.id}"):
                _check_ranges(thresholds.select_motif(index))
    else:
        _check_ranges(thresholds)
    if all(value is None for value in (pvalue, corrected, qvalue, score, relative_score)):
        thresholds = Thresholds(pvalue=DEFAULT_PVALUE, include_consensus=True)
    if include_consensus and thresholds.has_multiple_testing:
        raise InputError(
            "include_consensus=True admits hits regardless of their number, so it cannot be "
            "combined with a corrected or qvalue threshold"
        )
    if include_consensus is not None:
        thresholds = thresholds._replace(include_consensus=bool(include_consensus))
    if with_qvalues and qvalue is None:
        thresholds = thresholds._replace(qvalue=1.0)
    return thresholds


def _check_ranges(thresholds: Thresholds) -> None:
    """Validate the thresholds of one motif."""
    for name in ("pvalue", "corrected", "qvalue"):
        if (value := getattr(thresholds, name)) is not None:
            check_pvalue(value, name)
    if thresholds.score is not None and np.isnan(thresholds.score).any():
        raise InputError("the score threshold is NaN, expected a number")
    relative_score = thresholds.relative_score
    if relative_score is not None and not 0 <= relative_score <= 1:
        raise InputError(f"the relative_score threshold is {relative_score}, expected 0 to 1")
