"""Learn a model from aligned sites, and choose its family and size by cross-validation."""

import functools
import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError
from fastscan.formats.aligned_sites import SitesLike, get_default_id, read_sites
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.fitting import PSSM, Candidate, FitConfig, LearnedKind, fit_candidate
from fastscan.learning.model_selection import Comparison, ModelSelector, rename_model
from fastscan.models.motif import Motif
from fastscan.parallel import map_in_order, resolve_thread_count
from fastscan.sequences.pipeline import ProgressCallback

MAX_FOLDS = 100
_MIN_GAIN_BITS = 0.005  # Per site. A gain up to this does not justify a larger model.


def learn(
    sites: SitesLike,
    kind: LearnedKind = "auto",
    *,
    weights: ArrayLike | None = None,
    order: int | None = None,
    components: int | None = None,
    groups: Iterable[Iterable[int]] | None = None,
    pseudocount: float = 1.0,
    folds: int = 5,
    id: str | None = None,
    name: str = "",
    skip_invalid: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Motif:
    """Fit a model to aligned sites.

    Cross-validation chooses whatever is not specified: the family, the Markov order and the
    number of components.

    Parameters
    ----------
    sites : path, iterable of str, mapping or ndarray
        Aligned sites in any form that `fastscan.learning.read_sites` accepts. Only a PSSM can
        be fitted to the hits of a scan, whose selection by score creates dependencies.
    kind : {"auto", "pssm", "tree", "groups", "markov", "pssm-mixture", "tree-mixture"}
        The model family. "auto" selects the first in this list whose held-out result is within
        one standard error of the best.
    weights : array_like of shape (site_count,), optional
        Site `i` counts as `weights[i]` observations.
    order : int, optional
        The order of a Markov model, from 0 to 5.
    components : int, optional
        The number of components of a mixture, from 1 to 16.
    groups : iterable of iterables of int, optional
        Disjoint groups of up to 6 positions, counted from 0. By default they are learned.
    pseudocount : float
        Added to each column of counts, a quarter to each base.
    folds : int
        The number of cross-validation folds, from 2 to 100.
    id : str, optional
        The ID of the model. The default is the file name without its suffixes, or "motif".
    name : str
        The name of the transcription factor. The default is the ID.
    skip_invalid : bool
        Skip sites of another length or with invalid characters, with a warning.
    seed : int
        The seed for the assignment of folds and the initialization of mixtures.
    threads : int, optional
        The number of threads, by default one for each CPU. It does not affect the result.
    progress : callable, optional
        Called with 1 for each fit to a fold.

    Returns
    -------
    Motif
        The selected model, fitted to all sites.

    Examples
    --------
    >>> import fastscan
    >>> model = fastscan.learn(["GATTAC", "GATTAA", "CATTAC"], kind="pssm")
    >>> model.consensus
    'GATTAC'
    """
    config = FitConfig(kind, order, components, groups, pseudocount, seed)
    weighted_sites = read_sites(
        sites, weights=weights, skip_invalid=skip_invalid, allow_hits=kind == "pssm"
    )
    candidates = [
        candidate for family in config.families for candidate in config.list_candidates(family)
    ]
    if len(candidates) == 1 or weighted_sites.site_count == 1:
        model = fit_candidate(config, candidates[0], weighted_sites)
    else:
        model = _compare_candidates(weighted_sites, config, folds, threads, progress).model
    return rename_model(model, id or get_default_id(sites), name)


def cross_validate(
    sites: SitesLike,
    kind: LearnedKind = "auto",
    *,
    weights: ArrayLike | None = None,
    order: int | None = None,
    components: int | None = None,
    groups: Iterable[Iterable[int]] | None = None,
    pseudocount: float = 1.0,
    folds: int = 5,
    id: str | None = None,
    name: str = "",
    skip_invalid: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Comparison:
    """Fit a model to aligned sites, and report each candidate's held-out gain over the PSSM.

    Parameters
    ----------
    sites, kind, weights, order, components, groups, pseudocount, folds
        As for `fastscan.learn`. At least two sites are required.
    id, name, skip_invalid, seed, threads, progress
        As for `fastscan.learn`.

    Returns
    -------
    Comparison
        The model that `fastscan.learn` returns for the same arguments, and the results.
        `held_out` is the mean log2 probability of a held-out site, so gains are in bits per site.

    Examples
    --------
    >>> import fastscan
    >>> from fastscan.learning import cross_validate
    >>> comparison = cross_validate("examples/sites.txt", kind="tree")
    >>> round(comparison.chosen.gain, 2)
    0.64
    """
    config = FitConfig(kind, order, components, groups, pseudocount, seed)
    weighted_sites = read_sites(
        sites, weights=weights, skip_invalid=skip_invalid, allow_hits=kind == "pssm"
    )
    if weighted_sites.site_count == 1:
        raise InputError("there is 1 site, expected at least 2 for cross-validation")
    comparison = _compare_candidates(weighted_sites, config, folds, threads, progress)
    model = rename_model(comparison.model, id or get_default_id(sites), name)
    return replace(comparison, model=model)


def _compare_candidates(
    sites: WeightedSites,
    config: FitConfig,
    fold_count: int,
    threads: int | None,
    progress: ProgressCallback | None,
) -> Comparison:
    """Select a candidate by cross-validation, and fit it to all `sites`."""
    thread_count = resolve_thread_count(threads)
    if not 2 <= fold_count <= MAX_FOLDS:
        raise InputError(f"folds is {fold_count}, expected 2 to {MAX_FOLDS}")
    split_sites, fold_indices = _assign_folds(sites, fold_count, config.seed)
    score_held_out = functools.partial(
        _score_held_out_sites, split_sites, fold_indices, config, thread_count, progress
    )
    copy_counts = split_sites.weights if split_sites.has_integer_weights else None
    selector = ModelSelector(PSSM, score_held_out, _MIN_GAIN_BITS, split_sites.weights, copy_counts)
    selected = selector.select_candidate(selector.evaluate_candidates(config))
    return Comparison(fit_candidate(config, selected, sites), selector.summarize_results(selected))


def _score_held_out_sites(
    sites: WeightedSites,
    fold_indices: NDArray[np.int64],
    config: FitConfig,
    thread_count: int,
    progress: ProgressCallback | None,
    candidate: Candidate,
) -> NDArray[np.float64]:
    """Return each site's log2 probability under `candidate`, fitted to the other folds."""

    def score_fold(fold: int) -> NDArray[np.float64]:
        model = fit_candidate(config, candidate, sites.select_rows(fold_indices != fold))
        return model.log2_prob(sites.kmers[fold_indices == fold])

    scores = np.empty(sites.site_count)
    nonempty_folds = range(fold_indices.max() + 1)
    for fold, fold_scores in enumerate(map_in_order(score_fold, nonempty_folds, thread_count)):
        scores[fold_indices == fold] = fold_scores
        if progress is not None:
            progress(1)
    return scores


def _assign_folds(
    sites: WeightedSites, fold_count: int, seed: int
) -> tuple[WeightedSites, NDArray[np.int64]]:
    """Assign `sites` to folds at random. Returns the sites and the fold index of each.

    An integer weight is split among the folds as that many copies would be, so a site may be
    returned in several rows. If its copies were held out together, a frequent k-mer would be
    scored by a model that was fitted without it.
    """
    generator = np.random.default_rng(seed)
    if not sites.has_integer_weights or sites.weights.max() == 1:
        return sites, generator.permutation(sites.site_count) % fold_count
    remaining_counts = sites.weights.astype(np.int64)
    folds = []
    for remaining_fold_count in range(fold_count, 0, -1):
        fold_size = math.ceil(remaining_counts.sum() / remaining_fold_count)
        counts = generator.multivariate_hypergeometric(remaining_counts, fold_size)
        folds.append(WeightedSites(sites.kmers, counts.astype(np.float64)).select_rows(counts > 0))
        remaining_counts -= counts
    fold_indices = np.repeat(np.arange(fold_count), [fold.site_count for fold in folds])
    return WeightedSites.concatenate(folds), fold_indices
