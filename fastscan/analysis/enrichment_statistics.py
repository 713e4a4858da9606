"""The statistical test of enrichment, on the stratified counts of a target and a control set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import betainc, gammaln

from fastscan.analysis.gc_strata import StratifiedCounts
from fastscan.kernels.gc_strata import HIT_SUM, PRODUCT_SUM, SQUARE_SUM, STRONG_HIT_WEIGHT
from fastscan.parallel import map_in_order

_SMALLEST_FLOAT = np.finfo(float).tiny
_MOTIFS_PER_TASK = 256
_MIN_DIRECT_TAIL = 1e-280  # A smaller binomial tail is computed as its logarithm.
# In the estimate of dispersion, a stratum with fragments of only one set has this weight, of 1/4.
_MIN_STRATUM_WEIGHT = 0.02


class EnrichmentStatistics(NamedTuple):
    """The test results, by motif."""

    fold: NDArray[np.float64]
    weighted_fold: NDArray[np.float64]
    expected_hits: NDArray[np.float64]
    z: NDArray[np.float64]
    log10_pvalue: NDArray[np.float64]
    log10_depletion_pvalue: NDArray[np.float64]


class CellCounts(NamedTuple):
    """Hits and windows, both by stratum and cell."""

    hits: NDArray[np.float64]
    windows: NDArray[np.float64]


class _Contrast(NamedTuple):
    """Each motif's sums over strata and cells, given that the two sets have the same hit rate."""

    # The numerator and the denominator of the Mantel-Haenszel rate ratio.
    target_weight: NDArray[np.float64]
    control_weight: NDArray[np.float64]
    variance: NDArray[np.float64]  # Of their difference, for independent hits.
    probability: NDArray[np.float64]  # Of the binomial with the skewness of that difference.

    @property
    def excess(self) -> NDArray[np.float64]:
        """The target's hits minus their expected number."""
        return self.target_weight - self.control_weight

    @property
    def fold(self) -> NDArray[np.float64]:
        """The rate ratio, with half a hit added to the smaller set and more to the larger."""
        pseudocount = np.maximum(self.probability, 1 - self.probability) / 2
        return (self.target_weight + pseudocount) / (self.control_weight + pseudocount)


def compare_counts(
    target: StratifiedCounts,
    control: StratifiedCounts,
    first_cells: NDArray[np.int64],
    *,
    is_stratified: bool = True,
    null_fold: float = 1.0,
    threads: int = 1,
) -> EnrichmentStatistics:
    """Test each motif for more, and for fewer, hits in `target` than in `control`.

    Under the null hypothesis, a hit in some stratum and cell falls in the target with a probability
    equal to the target's fraction of the windows there. The sum over strata and cells is
    approximated by the binomial with the same variance and skewness, after the counts are divided
    by their overdispersion. Strong hits weigh more, as bound sites are mostly strong.

    Without `is_stratified`, the strata are pooled and only the cells remain. The null hypothesis
    includes every ratio of hit rates from 1 / `null_fold` to `null_fold`.
    """
    cell_bounds = np.append(first_cells, target.hits.shape[1])

    def compare_block(first_motif: int) -> EnrichmentStatistics:
        bounds = cell_bounds[first_motif : first_motif + _MOTIFS_PER_TASK + 1]
        motifs = slice(first_motif, first_motif + _MOTIFS_PER_TASK)
        cells = slice(bounds[0], bounds[-1])
        block_sets = target.select(motifs, cells), control.select(motifs, cells)
        return _compare_block(*block_sets, bounds[:-1] - bounds[0], is_stratified, null_fold)

    blocks = map_in_order(compare_block, range(0, len(first_cells), _MOTIFS_PER_TASK), threads)
    return EnrichmentStatistics._make(map(np.concatenate, zip(*blocks, strict=True)))


def _compare_block(
    target: StratifiedCounts,
    control: StratifiedCounts,
    first_cells: NDArray[np.int64],
    is_stratified: bool,
    null_fold: float,
) -> EnrichmentStatistics:
    sets = target, control
    plain_cells = [_get_cell_counts(counts, 1, is_stratified) for counts in sets]
    target_cells, control_cells = (
        _get_cell_counts(counts, STRONG_HIT_WEIGHT, is_stratified) for counts in sets
    )
    contrast = _compute_contrast(target_cells, control_cells, first_cells)
    dispersion = np.maximum(
        _estimate_dispersion(target, control, contrast.probability),
        _compute_weight_dispersion(target, control, first_cells),
    )

    def test_excess(first: CellCounts, second: CellCounts) -> NDArray[np.float64]:
        scaled_first = first._replace(windows=first.windows * null_fold)
        null_contrast = _compute_contrast(scaled_first, second, first_cells)
        return _compute_log10_pvalue(null_contrast, dispersion)

    return EnrichmentStatistics(
        fold=_compute_contrast(plain_cells[0], plain_cells[1], first_cells).fold,
        weighted_fold=contrast.fold,
        expected_hits=_compute_expected_hits(plain_cells[0], plain_cells[1], first_cells),
        z=divide_or_zero(contrast.excess, np.sqrt(contrast.variance * dispersion)),
        log10_pvalue=test_excess(target_cells, control_cells),
        log10_depletion_pvalue=test_excess(control_cells, target_cells),
    )


def _get_cell_counts(
    counts: StratifiedCounts, strong_weight: int, is_stratified: bool
) -> CellCounts:
    hits = counts.hits + (strong_weight - 1.0) * counts.strong_hits
    windows = counts.windows.astype(float)
    if is_stratified:
        return CellCounts(hits, windows)
    return CellCounts(hits.sum(axis=0, keepdims=True), windows.sum(axis=0, keepdims=True))


def _compute_contrast(
    target: CellCounts, control: CellCounts, first_cells: NDArray[np.int64]
) -> _Contrast:
    window_fractions = divide_or_zero(target.windows, target.windows + control.windows)
    cell_variances = (target.hits + control.hits) * window_fractions * (1 - window_fractions)
    variance = _sum_by_motif(cell_variances, first_cells)
    weighted_fraction = _sum_by_motif(cell_variances * window_fractions, first_cells)
    return _Contrast(
        target_weight=_sum_by_motif((1 - window_fractions) * target.hits, first_cells),
        control_weight=_sum_by_motif(window_fractions * control.hits, first_cells),
        variance=variance,
        probability=np.where(variance > 0, divide_or_zero(weighted_fraction, variance), 0.5),
    )


def _compute_expected_hits(
    target: CellCounts, control: CellCounts, first_cells: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Apply the control's hit rates to the target's windows. Unmatched cells keep their hits."""
    expected = target.windows * divide_or_zero(control.hits, control.windows)
    return _sum_by_motif(np.where(control.windows > 0, expected, target.hits), first_cells)


def _compute_log10_pvalue(
    contrast: _Contrast, dispersion: NDArray[np.float64]
) -> NDArray[np.float64]:
    probability = contrast.probability
    trials = contrast.variance / (probability * (1 - probability)) / dispersion
    excess = contrast.excess / dispersion
    successes = np.clip(trials * probability + excess, 0, trials)
    is_testable = successes > 0
    log10_pvalue = np.zeros(len(trials))
    log10_pvalue[is_testable] = compute_log10_binomial_tail(
        successes[is_testable], trials[is_testable], probability[is_testable]
    )
    return log10_pvalue


def compute_log10_binomial_tail(
    successes: NDArray[np.float64], trials: NDArray[np.float64], probability: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return log10 P(X >= `successes`) for a binomial X, also where the probability underflows.

    The counts need not be integers. Requires 0 < `successes` <= `trials`.
    """
    tail = betainc(successes, trials - successes + 1, probability)
    log_tail = np.log(np.clip(tail, _SMALLEST_FLOAT, 1))
    # So far out, the terms of the tail decrease as a geometric series does, to within 0.1%.
    is_extreme = tail < _MIN_DIRECT_TAIL
    probability = probability[is_extreme]
    failures = (trials - successes)[is_extreme]
    successes = successes[is_extreme]
    log_first_term = gammaln(successes + failures + 1) - gammaln(successes + 1)
    log_first_term -= gammaln(failures + 1)
    log_first_term += successes * np.log(probability) + failures * np.log1p(-probability)
    term_ratio = failures * probability / ((successes + 1) * (1 - probability))
    log_tail[is_extreme] = log_first_term - np.log1p(-term_ratio)
    return log_tail / np.log(10)


def _sum_by_motif(
    values: NDArray[np.number], first_cells: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Sum `values`, indexed by stratum and cell, over all strata and each motif's cells."""
    return np.add.reduceat(values.sum(axis=0, dtype=float), first_cells)


def _compute_weight_dispersion(
    target: StratifiedCounts, control: StratifiedCounts, first_cells: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return the variance over the mean of each motif's weighted count, for independent hits."""
    hits = _sum_by_motif(target.hits + control.hits, first_cells)
    strong_hits = _sum_by_motif(target.strong_hits + control.strong_hits, first_cells)
    weight_sums = hits + (STRONG_HIT_WEIGHT - 1) * strong_hits
    square_sums = hits + (STRONG_HIT_WEIGHT**2 - 1) * strong_hits
    return divide_or_zero(square_sums, weight_sums).clip(1)


def _estimate_dispersion(
    target: StratifiedCounts, control: StratifiedCounts, target_probability: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Estimate the variance over the mean of each motif's weighted count in a fragment.

    Residuals are taken about each set's own hit rate, so that enrichment is not read as dispersion.
    """
    # Each of these is indexed by set, stratum and motif.
    sums = np.array([target.fragment_sums, control.fragment_sums], float).swapaxes(0, 1)
    hits = sums[HIT_SUM]
    bases = np.array([target.fragment_bases, control.fragment_bases])[..., None]
    base_squares = np.array([target.fragment_base_squares, control.fragment_base_squares])[
        ..., None
    ]
    target_fractions = divide_or_zero(bases[0], bases.sum(axis=0))
    weights = np.maximum(target_fractions * (1 - target_fractions), _MIN_STRATUM_WEIGHT)
    weighted_hits = (weights * hits).sum(axis=1)

    # A fragment's fitted hit rate is the product of one factor by stratum and one by set.
    stratum_rates = divide_or_zero(hits.sum(axis=0), bases.sum(axis=0))
    set_scale = divide_or_zero(weighted_hits, (weights * stratum_rates * bases).sum(axis=1))
    rates = stratum_rates * set_scale[:, None]
    squared_residuals = sums[SQUARE_SUM] - 2 * rates * sums[PRODUCT_SUM] + rates**2 * base_squares
    residual_sums = (weights * squared_residuals).sum(axis=1)

    # The largest of three averages of the sets' estimates is used. `separate` is right if the sets
    # differ in dispersion, `by_hits` if one has few hits, and `by_size` if nearly every sequence
    # of a small set has a site, which makes its counts more even than under the null hypothesis.
    target_estimate, control_estimate = divide_or_zero(residual_sums, weighted_hits)
    separate = (1 - target_probability) * target_estimate + target_probability * control_estimate
    by_hits = divide_or_zero(residual_sums.sum(axis=0), weighted_hits.sum(axis=0))
    by_size = target_probability * target_estimate + (1 - target_probability) * control_estimate
    return np.max([separate, by_hits, by_size], axis=0)


def compute_stratum_overlap(target: StratifiedCounts, control: StratifiedCounts) -> float:
    """Return the information in a comparison within strata, relative to an unstratified one."""
    target_sizes = target.windows.sum(axis=1, dtype=float)
    control_sizes = control.windows.sum(axis=1, dtype=float)
    if not target_sizes.any() or not control_sizes.any():
        return 1.0
    information = divide_or_zero(target_sizes * control_sizes, target_sizes + control_sizes).sum()
    return information * (1 / target_sizes.sum() + 1 / control_sizes.sum())


def divide_or_zero(
    numerator: NDArray[np.number], denominator: NDArray[np.number]
) -> NDArray[np.float64]:
    """Divide elementwise, with 0 where `denominator` is not positive."""
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)
