"""Test every pair of positions of aligned sites for dependence."""

import math
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.special import chdtrc

from fastscan.errors import InputError, LimitError
from fastscan.formats.aligned_sites import SitesLike
from fastscan.learning import contingency_tables
from fastscan.learning.counts import count_base_pairs
from fastscan.learning.dependency_tests.combinations import (
    BaseCombinations,
    list_combinations,
    tabulate_combinations,
)
from fastscan.learning.dependency_tests.inputs import read_sites_or_model
from fastscan.learning.dependency_tests.model_pairs import (
    compute_pair_probabilities,
    find_direct_pairs,
)
from fastscan.learning.dependency_tests.permutation import compute_permutation_pvalue
from fastscan.models.motif import Motif
from fastscan.parallel import map_in_order, resolve_thread_count
from fastscan.results.table import Table
from fastscan.sequences.pipeline import ProgressCallback

type DependencyTest = Literal["permutation", "bayes", "chi2", "g"]
type PairCorrection = Literal["holm", "none"]

MAX_PERMUTATIONS = 100_000_000
# By default, a pair gets this multiple of the permutations that `alpha` requires, or the minimum.
_DEFAULT_PERMUTATION_FACTOR = 5
_MIN_DEFAULT_PERMUTATIONS = 20_000
_MIN_MODEL_BITS = 0.005
_FLOAT_COLUMNS = (
    "mutual_information",
    "log2_bayes_factor",
    "chi2",
    "g",
    "pvalue",
    "chi2_pvalue",
    "g_pvalue",
    "raw_pvalue",
    "raw_g",
)


class Dependencies(Table):
    """A table with one row for each pair of positions `i < j`.

    Attributes
    ----------
    i, j : ndarray of int64
        The two positions, counted from 0.
    mutual_information : ndarray of float64
        In bits.
    log2_bayes_factor : ndarray of float64
        Of independence over dependence, so a negative value is evidence of dependence.
    chi2 : ndarray of float64
        Pearson's chi-square statistic.
    g : ndarray of float64
        The G statistic with Williams' correction.
    pvalue : ndarray of float64
        The p-value of the permutation test, corrected over all pairs.
    dependent : ndarray of bool
        The decision of the selected test.
    chi2_pvalue, g_pvalue : ndarray of float64
        The asymptotic p-values of `chi2` and `g`, corrected over all pairs.
    raw_pvalue : ndarray of float64
        `pvalue` without the correction over pairs.
    raw_g : ndarray of float64
        `g` without Williams' correction.
    over_represented, under_represented : ndarray of str
        For a dependent pair, the bases at `i` and `j` that occur together more or less often than
        under independence, strongest first, as in "AC,GT".
    base_frequencies : ndarray of float64, shape (width, 4)
        The frequency of each base at each position.
    site_count : float or None
        The number of sites, or None for a model, which has no test statistics or p-values.

    Examples
    --------
    >>> import fastscan
    >>> table = fastscan.dependencies("examples/sites.txt")
    >>> len(table), len(table[table.dependent])
    (105, 3)
    """

    text_formats = dict.fromkeys(_FLOAT_COLUMNS, ".10g")

    i: NDArray[np.int64]
    j: NDArray[np.int64]
    mutual_information: NDArray[np.float64]
    log2_bayes_factor: NDArray[np.float64]
    chi2: NDArray[np.float64]
    g: NDArray[np.float64]
    pvalue: NDArray[np.float64]
    dependent: NDArray[np.bool_]
    chi2_pvalue: NDArray[np.float64]
    g_pvalue: NDArray[np.float64]
    raw_pvalue: NDArray[np.float64]
    raw_g: NDArray[np.float64]
    over_represented: NDArray[np.object_]
    under_represented: NDArray[np.object_]

    _all_combinations: BaseCombinations  # Also of the rows that were not selected.
    base_frequencies: NDArray[np.float64]
    site_count: float | None

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The positions `(i, j)` of the dependent pairs."""
        return [(self.i.item(row), self.j.item(row)) for row in np.flatnonzero(self.dependent)]

    @property
    def combinations(self) -> BaseCombinations:
        """The frequencies of all base combinations of the dependent pairs among the rows."""
        width = len(self.base_frequencies)
        combinations = self._all_combinations
        keys = combinations.i * width + combinations.j
        return combinations[np.isin(keys, self.i * width + self.j)]

    def _get_title(self) -> str:
        return f"Dependencies: {self.dependent.sum()} of {len(self)} pairs"


def dependencies(
    sites: SitesLike | Motif,
    *,
    test: DependencyTest = "permutation",
    alpha: float = 0.05,
    correction: PairCorrection = "holm",
    prior: float = 1.0,
    bayes_factor: float = 0.1,
    permutations: int | None = None,
    weights: ArrayLike | None = None,
    skip_invalid: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> Dependencies:
    """Test each pair of positions of aligned sites for dependence, or describe those of a model.

    Parameters
    ----------
    sites : path, iterable of str, mapping, ndarray or Motif
        Aligned sites in any form that `fastscan.learning.read_sites` accepts. They must not be
        the hits of a scan, whose threshold creates dependencies: see `fastscan.sample_peak_sites`.
        For a `Motif` or a model file, nothing is tested: a pair is dependent if the model relates
        its positions directly, with a mutual information of at least 0.005 bits.
    test : {"permutation", "bayes", "chi2", "g"}
        The test that decides the column `dependent`. Only the permutation test is calibrated for
        every set of sites.
    alpha : float
        A pair is dependent if its corrected p-value is at most `alpha`. Not used by "bayes".
    correction : {"holm", "none"}
        The correction of the p-values for the number of pairs.
    prior : float
        The pseudocount of each cell of a pair's table in the Bayes factor.
    bayes_factor : float
        With `test="bayes"`, a pair is dependent if its Bayes factor is below this value.
    permutations : int, optional
        The maximum number of permutations for each pair. The default is enough to resolve `alpha`.
    weights : array_like of shape (site_count,), optional
        The number of copies of each site, as integers.
    skip_invalid : bool
        Skip sites of another length or with invalid characters, with a warning.
    seed : int
        The seed of the permutations.
    threads : int, optional
        The number of threads, by default one for each CPU. It does not affect the result.
    progress : callable, optional
        Called with 1 for each tested pair.

    Returns
    -------
    Dependencies
        The statistics of every test, with one row for each pair.

    Examples
    --------
    >>> import fastscan
    >>> fastscan.dependencies("examples/sites.txt").pairs
    [(0, 1), (5, 8), (11, 14)]
    """
    _check_options(test, alpha, correction, prior, bayes_factor, seed)
    if isinstance(sites, Motif):
        return _describe_model(sites)
    weighted_sites = read_sites_or_model(sites, weights=weights, skip_invalid=skip_invalid)
    if isinstance(weighted_sites, Motif):
        return _describe_model(weighted_sites)
    if not weighted_sites.has_integer_weights:
        raise InputError("the weights include fractions, expected integers: the tests count sites")
    first_positions, second_positions = np.triu_indices(weighted_sites.width, 1)
    tables = count_base_pairs(weighted_sites)[first_positions, second_positions]

    required_permutations = 0.0
    if test == "permutation":
        test_count = len(tables) if correction == "holm" else 1
        required_permutations = test_count / alpha
    max_permutations = _resolve_permutation_count(permutations, required_permutations)

    def compute_pair_pvalue(row: int) -> float:
        pair_seed = (seed, first_positions.item(row), second_positions.item(row))
        return compute_permutation_pvalue(tables[row], max_permutations, pair_seed)

    thread_count = resolve_thread_count(threads)
    pair_pvalues = map_in_order(compute_pair_pvalue, range(len(tables)), thread_count)
    raw_pvalues = np.empty(len(tables))
    for pair_index, pvalue in enumerate(pair_pvalues):
        raw_pvalues[pair_index] = pvalue
        if progress is not None:
            progress(1)
    chi2 = contingency_tables.compute_chi_square(tables)
    raw_g = contingency_tables.compute_g_statistic(tables)
    g = raw_g / contingency_tables.compute_williams_divisor(tables)
    log2_bayes_factors = contingency_tables.compute_log_bayes_factor(tables, prior) / math.log(2)
    degrees_of_freedom = contingency_tables.count_degrees_of_freedom(tables)
    pvalues_by_test = {
        "permutation": _correct_pvalues(raw_pvalues, correction),
        "chi2": _correct_pvalues(chdtrc(degrees_of_freedom, chi2), correction),
        "g": _correct_pvalues(chdtrc(degrees_of_freedom, g), correction),
    }
    if test == "bayes":
        is_dependent = log2_bayes_factors < np.log2(bayes_factor)
    else:
        is_dependent = pvalues_by_test[test] <= alpha
    column_counts = weighted_sites.count_columns()
    site_count = float(weighted_sites.weights.sum())
    return _make_result(
        tables,
        column_counts / site_count,
        site_count,
        {
            "log2_bayes_factor": log2_bayes_factors,
            "chi2": chi2,
            "g": g,
            "pvalue": pvalues_by_test["permutation"],
            "dependent": is_dependent,
            "chi2_pvalue": pvalues_by_test["chi2"],
            "g_pvalue": pvalues_by_test["g"],
            "raw_pvalue": raw_pvalues,
            "raw_g": raw_g,
        },
    )


def _describe_model(motif: Motif) -> Dependencies:
    pair_indices = np.triu_indices(motif.width, 1)
    tables = compute_pair_probabilities(motif)[pair_indices]
    is_dependent = contingency_tables.compute_mutual_information(tables) >= _MIN_MODEL_BITS
    is_dependent &= find_direct_pairs(motif)[pair_indices]
    return _make_result(tables, motif.marginals, None, {"dependent": is_dependent})


def _make_result(
    tables: NDArray[np.float64],
    base_frequencies: NDArray[np.float64],
    site_count: float | None,
    test_columns: dict[str, NDArray[np.generic]],
) -> Dependencies:
    """Add the positions and the explanations to `test_columns`, which include `dependent`."""
    first_positions, second_positions = np.triu_indices(len(base_frequencies), 1)
    pairs = np.column_stack([first_positions, second_positions])
    dependent_rows = np.flatnonzero(test_columns["dependent"])
    combinations = tabulate_combinations(pairs[dependent_rows], tables[dependent_rows], site_count)
    result = Dependencies(
        {
            "i": first_positions,
            "j": second_positions,
            "mutual_information": contingency_tables.compute_mutual_information(tables),
            **test_columns,
            "over_represented": list_combinations(combinations, pairs, "over"),
            "under_represented": list_combinations(combinations, pairs, "under"),
        }
    )
    result._all_combinations = combinations
    result.base_frequencies = base_frequencies
    result.site_count = site_count
    return result


def apply_holm_correction(pvalues: NDArray[np.float64]) -> NDArray[np.float64]:
    """Adjust `pvalues` to bound the family-wise error rate under any correlation of the tests."""
    ascending_order = np.argsort(pvalues)
    remaining_test_counts = np.arange(len(pvalues), 0, -1)
    scaled_pvalues = pvalues[ascending_order] * remaining_test_counts
    adjusted = np.empty_like(pvalues)
    adjusted[ascending_order] = np.maximum.accumulate(scaled_pvalues)
    return np.minimum(adjusted, 1)


def _correct_pvalues(
    pvalues: NDArray[np.float64], correction: PairCorrection
) -> NDArray[np.float64]:
    if correction == "holm":
        return apply_holm_correction(pvalues)
    return pvalues.copy()


def _check_options(
    test: str, alpha: float, correction: str, prior: float, bayes_factor: float, seed: int
) -> None:
    for parameter_name, choice, choices in (
        ("test", test, get_args(DependencyTest.__value__)),
        ("correction", correction, get_args(PairCorrection.__value__)),
    ):
        if choice not in choices:
            raise InputError(
                f"{parameter_name} is {choice!r}, expected one of {', '.join(choices)}"
            )
    if not 0 < alpha < 1:
        raise InputError(f"alpha is {alpha}, expected a number between 0 and 1")
    for parameter_name, value in (("prior", prior), ("bayes_factor", bayes_factor)):
        if not 1e-100 <= value <= 1e6:
            raise InputError(f"{parameter_name} is {value}, expected 1e-100 to 1e6")
    if seed < 0:
        raise InputError(f"seed is {seed}, expected 0 or more")


def _resolve_permutation_count(requested_count: int | None, required_count: float) -> int:
    """Return the maximum number of permutations for each pair.

    With fewer than `required_count`, no estimated p-value could be significant.
    """
    count: float
    if requested_count is None:
        count = max(_MIN_DEFAULT_PERMUTATIONS, _DEFAULT_PERMUTATION_FACTOR * required_count)
    else:
        count = requested_count
    if count > MAX_PERMUTATIONS:
        raise LimitError(
            f"the test needs {count:,.0f} permutations per pair; the limit is {MAX_PERMUTATIONS:,}"
        )
    if count < max(required_count - 1, 1):
        raise InputError(
            f"permutations is {count:,}, expected {max(required_count, 1):,.0f} or more: "
            "with fewer, no pair can be significant"
        )
    return math.ceil(count)
