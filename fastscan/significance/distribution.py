"""The interface that every estimator of a score distribution implements."""

import bisect
from abc import ABC, abstractmethod
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError
from fastscan.kernels.tails.directory import choose_cutoff
from fastscan.models.factors import SCORE_SCALE

# Sums of probabilities carry rounding error; a p-value that equals a threshold must still pass.
PVALUE_TOLERANCE_FACTOR = 1 + 1e-9


class Tail(NamedTuple):
    """A table of the p-value as a step function of the fixed-point score.

    `scores` decrease and `pvalues` never do. A score has the p-value of the lowest entry at or
    above it, or of the first entry if it exceeds them all. Scores below the last entry may not be
    covered, unless that entry's p-value is 1.
    """

    scores: NDArray[np.int32]
    pvalues: NDArray[np.floating]  # The exact tails of GC bins have single precision.

    def find_indices(self, scores: ArrayLike) -> NDArray[np.intp]:
        """Return the index of the entry that holds the p-value of each fixed-point score."""
        count_at_or_above = len(self.scores) - self.scores[::-1].searchsorted(scores)
        return np.maximum(count_at_or_above - 1, 0)

    def count_passing(self, pvalue: float) -> int:
        """Count the entries whose p-value is at most `pvalue`."""
        return bisect.bisect_right(self.pvalues.data, pvalue * PVALUE_TOLERANCE_FACTOR)


class ScoreDistribution(ABC):
    """The distribution of one motif's score under one background.

    Create one with `score_distribution`.

    Attributes
    ----------
    method
        The estimator in use; never `auto`.
    """

    method: str

    @abstractmethod
    def get_tail(self, *, pvalue: float = 0.0, score: float = np.inf) -> Tail:
        """Return the p-value table, extended past `pvalue` and the fixed-point `score`.

        Extending the table never changes the entries that an earlier call returned.
        """

    @property
    def unpooled_above(self) -> float:
        """The fixed-point score above which every distinct score has its own table entry.

        For use within fastscan.
        """
        return np.inf

    @property
    def resolution(self) -> float:
        """The smallest p-value threshold that this estimate supports; 0 if it supports all."""
        return 0.0

    @overload
    def pvalue(self, scores: float) -> float: ...
    @overload
    def pvalue(self, scores: ArrayLike) -> NDArray[np.float64]: ...
    def pvalue(self, scores: ArrayLike) -> float | NDArray[np.float64]:
        """Return the probability that a background k-mer scores at least each of `scores`.

        Parameters
        ----------
        scores
            A number or an array, in bits or in a weight matrix's units.

        Returns
        -------
        float or ndarray
            P-values, with the shape of `scores`.
        """
        fixed_point_scores = ceil_to_fixed_point(scores)
        tail = self.get_tail(score=fixed_point_scores.min(initial=np.inf))
        return tail.pvalues[tail.find_indices(fixed_point_scores)].astype(np.float64, copy=False)

    @overload
    def stderr(self, scores: float) -> float: ...
    @overload
    def stderr(self, scores: ArrayLike) -> NDArray[np.float64]: ...
    def stderr(self, scores: ArrayLike) -> float | NDArray[np.float64]:
        """Return the standard error of the p-value of each of `scores`; 0 without sampling."""
        return np.zeros_like(ceil_to_fixed_point(scores))[()]

    @overload
    def is_bound(self, scores: float) -> bool: ...
    @overload
    def is_bound(self, scores: ArrayLike) -> NDArray[np.bool_]: ...
    def is_bound(self, scores: ArrayLike) -> bool | NDArray[np.bool_]:
        """Return whether the p-value of each of `scores` is only an upper bound.

        That is the case for scores beyond the highest draws of a sampling estimator.
        """
        return np.zeros(np.shape(scores), bool)[()]

    def threshold(self, pvalue: float) -> float:
        """Return the lowest score whose p-value is at most `pvalue`, or infinity if none is.

        Parameters
        ----------
        pvalue
            Above 0 and at most 1.
        """
        check_pvalue(pvalue)
        tail = self.get_tail(pvalue=pvalue)
        return self.get_cutoff(tail, tail.count_passing(pvalue)) / SCORE_SCALE

    def get_cutoff(self, tail: Tail, entry_count: int) -> float:
        """Return the lowest fixed-point score that maps to the first `entry_count` entries."""
        length = len(tail.scores)
        last_score = tail.scores.item(entry_count - 1)
        next_score = tail.scores.item(min(entry_count, length - 1))
        return choose_cutoff(entry_count, length, last_score, next_score, self.unpooled_above)


def ceil_to_fixed_point(scores: ArrayLike) -> NDArray[np.float64]:
    """Round scores up to fixed point. The result is a float array, to keep infinities."""
    fixed_point_scores = np.ceil(np.asarray(scores, np.float64) * SCORE_SCALE)
    if np.isnan(fixed_point_scores).any():
        raise InputError("a score is NaN, expected a number")
    return fixed_point_scores


def check_pvalue(pvalue: float, threshold_name: str = "p-value") -> None:
    """Raise `InputError` unless the threshold `pvalue` is in (0, 1]."""
    if not 0 < pvalue <= 1:
        raise InputError(
            f"the {threshold_name} threshold is {pvalue}, expected above 0 and at most 1"
        )


def check_resolution(motif_id: str, distribution: ScoreDistribution, pvalue: float) -> None:
    """Raise `InputError` if `distribution` has too few samples for the threshold `pvalue`."""
    if pvalue * PVALUE_TOLERANCE_FACTOR < distribution.resolution:
        raise InputError(
            f"motif {motif_id}: the method {distribution.method} resolves p-values down to "
            f"{distribution.resolution:.2g}, not {pvalue:.2g}; use more samples, another "
            "method or a looser threshold"
        )
