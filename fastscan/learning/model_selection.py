"""Choose among candidate models by their scores on held-out data."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.learning.fitting import PSSM, Candidate, FitConfig
from fastscan.models.motif import Motif

# The gains, in standard errors, that are required to prefer one candidate to another.
_Z_SCORE_OVER_BASELINE = 2.0
_Z_SCORE_OVER_SIMPLER_MODEL = 1.0
# With fewer observations, a standard error is too uncertain to prefer any model.
_MIN_OBSERVATION_COUNT = 10


class CandidateResult(NamedTuple):
    """The result of one candidate model on held-out data.

    Attributes
    ----------
    kind : str
        The model family, or "start" for the initial motif of `learn_unaligned`.
    size : int
        The Markov order or the number of components; 0 for other families.
    held_out : float
        For aligned sites, the mean log2 probability of a held-out site. For peaks, the AUROC of
        held-out peaks against their shuffles.
    gain : float
        `held_out` minus that of the baseline.
    stderr : float
        The standard error of `gain`.
    chosen : bool
        Whether this candidate was selected.
    """

    kind: str
    size: int
    held_out: float
    gain: float
    stderr: float
    chosen: bool


@dataclass(frozen=True)
class Comparison:
    """A learned model, and the held-out results by which it was selected.

    Attributes
    ----------
    model : Motif
        The selected candidate, fitted to all of the data.
    candidate_results : tuple of CandidateResult
        The result of every candidate that was evaluated. The first is the baseline.

    Examples
    --------
    >>> import fastscan
    >>> from fastscan.learning import cross_validate
    >>> comparison = cross_validate("examples/sites.txt", kind="tree")
    >>> [result.kind for result in comparison.candidate_results]
    ['pssm', 'tree']
    """

    model: Motif
    candidate_results: tuple[CandidateResult, ...]

    @property
    def chosen(self) -> CandidateResult:
        """The result of the selected candidate."""
        return next(result for result in self.candidate_results if result.chosen)


def rename_model(model: Motif, motif_id: str, name: str) -> Motif:
    """Return `model` with `motif_id` and `name`. An empty `name` defaults to the ID."""
    return replace(model, id=motif_id, name=name or motif_id)


class ModelSelector:
    """Compares candidates by their paired scores on the same held-out sites or peaks."""

    def __init__(
        self,
        baseline: Candidate,
        score_held_out: Callable[[Candidate], NDArray[np.float64]],
        min_gain: float,
        weights: NDArray[np.float64] | None = None,
        copy_counts: NDArray[np.float64] | None = None,
    ) -> None:
        """Evaluate `baseline` and the PSSM.

        `score_held_out` returns a candidate's score for each observation. A gain of up to
        `min_gain` is ignored, however significant. `weights` are the observations' weights in the
        mean, and `copy_counts` the numbers of independent observations that they represent. Both
        default to 1.
        """
        self._baseline = baseline
        self._score_held_out = score_held_out
        self._min_gain = min_gain
        self._scores: dict[Candidate, NDArray[np.float64]] = {}
        self._evaluate_once(baseline)
        self._evaluate_once(PSSM)
        ones = np.ones(len(self._scores[PSSM]))
        if weights is None:
            weights = ones
        self._normalized_weights = weights / weights.sum()
        self._copy_counts = ones if copy_counts is None else copy_counts

    def evaluate_candidates(self, config: FitConfig) -> list[Candidate]:
        """Evaluate the families of `config`, and return the candidates that were evaluated.

        Every Markov order is evaluated. Components are added only while each step is a gain.
        """
        for family in config.families:
            simpler = PSSM
            for candidate in config.list_candidates(family):
                self._evaluate_once(candidate)
                if family != "markov" and not self._is_significantly_better(candidate, simpler):
                    break
                simpler = candidate
        return [candidate for candidate in self._scores if candidate.kind in config.families]

    def select_candidate(self, candidates: list[Candidate]) -> Candidate:
        """Return the first of `candidates` that is within one standard error of the best.

        If the baseline is among them, only candidates that are significantly better than it are
        eligible, and it is selected unless the best candidate is eligible.
        """
        best = max(candidates, key=self.compute_mean_score)
        if self._baseline in candidates:
            candidates = [
                candidate
                for candidate in candidates
                if self._is_significantly_better(candidate, self._baseline, _Z_SCORE_OVER_BASELINE)
            ]
            if best not in candidates:
                return self._baseline
        return next(
            candidate
            for candidate in candidates
            if not self._is_significantly_better(best, candidate)
        )

    def summarize_results(self, selected: Candidate) -> tuple[CandidateResult, ...]:
        """Return the result of every evaluated candidate, with `selected` marked as chosen."""
        results = []
        for candidate in self._scores:
            gain, stderr = self._compute_gain(candidate, self._baseline)
            result = CandidateResult(
                kind=candidate.kind,
                size=candidate.size,
                held_out=self.compute_mean_score(candidate),
                gain=gain,
                stderr=stderr,
                chosen=candidate == selected,
            )
            results.append(result)
        return tuple(results)

    def compute_mean_score(self, candidate: Candidate) -> float:
        """Return the weighted mean of the held-out scores of `candidate`."""
        return self._compute_mean(self._scores[candidate])

    def compute_score_stderr(self, candidate: Candidate) -> float:
        """Return the standard error of the mean score of `candidate`."""
        return self._compute_stderr(self._scores[candidate])

    def _evaluate_once(self, candidate: Candidate) -> None:
        if candidate not in self._scores:
            self._scores[candidate] = self._score_held_out(candidate)

    def _compute_mean(self, values: NDArray[np.float64]) -> float:
        return float((self._normalized_weights * values).sum())

    def _compute_stderr(self, values: NDArray[np.float64]) -> float:
        """Return the standard error of the mean of `values`, which has one for each observation."""
        deviations = self._normalized_weights * (values - self._compute_mean(values))
        biased_variance = (deviations**2 / self._copy_counts).sum()
        count = self._copy_counts.sum()
        return float(np.sqrt(biased_variance * count / (count - 1)))

    def _compute_gain(self, candidate: Candidate, reference: Candidate) -> tuple[float, float]:
        """Return the mean gain of `candidate` over `reference`, and its standard error."""
        gain = self.compute_mean_score(candidate) - self.compute_mean_score(reference)
        return gain, self._compute_stderr(self._scores[candidate] - self._scores[reference])

    def _is_significantly_better(
        self,
        candidate: Candidate,
        reference: Candidate,
        z_score: float = _Z_SCORE_OVER_SIMPLER_MODEL,
    ) -> bool:
        if self._copy_counts.sum() < _MIN_OBSERVATION_COUNT:
            return False
        gain, stderr = self._compute_gain(candidate, reference)
        return gain > max(z_score * stderr, self._min_gain)
