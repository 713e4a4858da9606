"""Find where along a set of aligned sequences each motif's sites concentrate."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import betainc

from fastscan.analysis.cluster_columns import make_cluster_columns
from fastscan.analysis.dense_scan import open_entire_sequences
from fastscan.analysis.positional_profiles import PositionalProfiles, compute_positional_profiles
from fastscan.errors import InputError
from fastscan.results.table import Table
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.significance.multiple_testing import compute_qvalues

_MIN_WINDOW_LENGTH = 4  # In bases.
_MAX_WINDOW_FRACTION = 0.6  # Of all bins. The rest are the window's control.
_STEPS_PER_WINDOW = 4
# The relative error of an expected count. Without it, large sets make tiny deviations significant.
_EXPECTATION_ERROR = 0.03
_MIN_PVALUE = 1e-300
_ROWS_PER_BLOCK = 64  # Bounds the temporary arrays, which have one element per row and bin.
_MIN_FRACTION = 1e-12  # Keeps logarithms finite.


class PositionalEnrichment(Table):
    """The result of `find_positional_enrichment`: one row for each motif, most significant first.

    Attributes
    ----------
    motif, name : ndarray of str
        The motif's ID and name.
    window_start, window_end : ndarray of int
        The half-open range of distances, from the anchor to a site's center, in which the motif's
        sites are most significantly concentrated. Upstream is negative.
    fold : ndarray of float
        `sites` divided by `expected_sites`; NaN for a motif without hits.
    pvalue, qvalue : ndarray of float
        The p-value, corrected for the number of windows, and Benjamini-Hochberg over the motifs.
    sites, expected_sites, total_sites : ndarray
        The hits in the window, their number if position did not matter, and the hits anywhere.
    counted_sites : ndarray of str
        "all" hits, or only the "strong" ones with p <= 1e-4, whichever is more significant.
    cluster, representative : ndarray
        The motif's cluster and its central motif, as `cluster_motifs` gives them.
    bin_edges : ndarray of int, shape (bin_count + 1,)
        The distances that delimit the bins of the profiles. This and the rest are not columns.
    observed, expected : ndarray, shape (row_count, bin_count)
        Each row's hits by bin, and their expected number given the local GC content.
    sequence_count, duplicate_count : int
        The sequences that were counted, and those omitted as duplicates of an earlier one.
    """

    _row_attributes = ("observed", "expected")
    text_formats = {  # noqa: RUF012
        "fold": ".4g",
        "pvalue": ".3e",
        "qvalue": ".3e",
        "expected_sites": ".2f",
    }
    motif: NDArray[np.object_]
    name: NDArray[np.object_]
    window_start: NDArray[np.int64]
    window_end: NDArray[np.int64]
    fold: NDArray[np.float64]
    pvalue: NDArray[np.float64]
    qvalue: NDArray[np.float64]
    sites: NDArray[np.int64]
    expected_sites: NDArray[np.float64]
    total_sites: NDArray[np.int64]
    counted_sites: NDArray[np.object_]
    cluster: NDArray[np.int64]
    representative: NDArray[np.object_]

    def __init__(
        self,
        columns: Mapping[str, NDArray[np.generic]],
        profiles: PositionalProfiles,
        profile_rows: NDArray[np.int64],
    ) -> None:
        super().__init__(columns)
        self.bin_edges = profiles.bin_edges
        self.observed = profiles.observed[profile_rows]
        self.expected = profiles.expected[profile_rows]
        self.sequence_count = profiles.sequence_count
        self.duplicate_count = profiles.duplicate_count


class _Windows(NamedTuple):
    """One window for each profile, with what its test needs."""

    evidence: NDArray[np.float64]  # Half the deviance, minus the logarithm of `correction`.
    correction: NDArray[np.int64]  # The Bonferroni factor.
    first_bin: NDArray[np.int64]
    bin_count: NDArray[np.int64]
    observed: NDArray[np.int64]
    expected: NDArray[np.float64]
    dispersion: NDArray[np.float64]


def find_positional_enrichment(
    scanner: Scanner,
    sequences: SequencesLike,
    regions: RegionsLike | None = None,
    *,
    progress: ProgressCallback | None = None,
) -> PositionalEnrichment:
    """Find for each motif the range of distances from the anchor where its sites concentrate.

    The test allows for the GC profile along the sequences, for sites that occur in clusters, and
    for the search over windows. Duplicate sequences count once.

    Parameters
    ----------
    scanner : Scanner
        The motifs, and the thresholds that define their sites.
    sequences, regions
        As for `Scanner.scan`. Distances are measured from each region's anchor along its strand,
        or else from each record's center.
    progress : callable, optional
        Called with the number of bases scanned since its previous call.

    Examples
    --------
    >>> import fastscan
    >>> scanner = fastscan.Scanner("examples/motifs.jaspar", fastscan.Background.uniform(), 1e-3)
    >>> result = fastscan.find_positional_enrichment(scanner, "examples/peaks.fa")
    >>> result.name[0], bool(result.window_start[0] < 0 < result.window_end[0])
    ('CTCF', True)
    """
    check_scanner(scanner)
    schema = scanner.config.schema
    source = open_entire_sequences(sequences, regions).make_rereadable()
    if source.is_shard:
        raise InputError("positional enrichment spans the entire input, so it cannot take a shard")
    profiles = compute_positional_profiles(scanner, source, progress)
    windows = _find_best_windows(profiles)
    # Weak hits add power for a degenerate motif, and only noise for a specific one.
    all_evidence, strong_evidence = windows.evidence.reshape(2, -1)
    is_strong_only = strong_evidence > all_evidence
    motif_count = len(scanner.motifs)
    rows = np.arange(motif_count) + np.where(is_strong_only, motif_count, 0)
    windows = _Windows._make(values[rows] for values in windows)

    totals = profiles.observed.sum(axis=1)[rows]
    fractions = np.clip(windows.expected / np.maximum(totals, 1), _MIN_FRACTION, 1)
    successes = windows.observed / windows.dispersion
    failures = (totals - windows.observed) / windows.dispersion
    pvalues = np.where(successes > 0, betainc(successes, failures + 1, fractions), 1)
    pvalues = np.clip(2 * pvalues * windows.correction, _MIN_PVALUE, 1)
    columns = {
        "motif": schema.motif_ids,
        "name": schema.motif_names,
        "window_start": profiles.bin_edges[windows.first_bin],
        "window_end": profiles.bin_edges[windows.first_bin + windows.bin_count],
        "fold": windows.observed / np.where(windows.expected > 0, windows.expected, np.nan),
        "pvalue": pvalues,
        "qvalue": np.empty_like(pvalues),
        "sites": windows.observed,
        "expected_sites": windows.expected,
        "total_sites": totals,
        "counted_sites": np.where(is_strong_only, "strong", "all").astype(object),
        **make_cluster_columns(scanner.config),
    }
    order = np.lexsort((-windows.evidence, pvalues))
    sorted_columns = {name: values[order] for name, values in columns.items()}
    sorted_columns["qvalue"] = compute_qvalues(pvalues[order])
    return PositionalEnrichment(sorted_columns, profiles, rows[order])


def _find_best_windows(profiles: PositionalProfiles) -> _Windows:
    """Return each profile's most significant window."""
    block_windows = []
    for start in range(0, len(profiles.observed), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        block = profiles._replace(
            observed=profiles.observed[rows],
            expected=profiles.expected[rows],
            pair_counts=profiles.pair_counts[rows],
        )
        block_windows.append(_find_block_windows(block))
    return _Windows._make(map(np.concatenate, zip(*block_windows, strict=True)))


def _find_block_windows(profiles: PositionalProfiles) -> _Windows:
    """Return the most significant window of each profile in a block of rows.

    Each length gets an equal part of the significance level, which its windows then divide, so the
    many short windows do not take the power of the few long ones.
    """
    observed_sums = np.cumulative_sum(profiles.observed, axis=1, include_initial=True)
    expected_sums = np.cumulative_sum(profiles.expected, axis=1, include_initial=True)
    totals = np.maximum(observed_sums[:, -1:], 1)
    row_count, bin_count = profiles.observed.shape
    rows = np.arange(row_count)
    # A motif without an excess anywhere keeps this window, which spans all bins.
    best = _Windows(
        evidence=np.full(row_count, -np.inf),
        correction=np.ones(row_count, np.int64),
        first_bin=np.zeros(row_count, np.int64),
        bin_count=np.full(row_count, bin_count),
        observed=observed_sums[:, -1].copy(),
        expected=observed_sums[:, -1].astype(np.float64),
        dispersion=np.ones(row_count),
    )
    lengths = list(_iter_window_lengths(profiles))
    for length in lengths:
        last_start = bin_count - length
        step = max(length // _STEPS_PER_WINDOW, 1)
        starts = np.append(np.arange(0, last_start, step), last_start)
        correction = len(lengths) * len(starts)
        observed = observed_sums[:, starts + length] - observed_sums[:, starts]
        expected = expected_sums[:, starts + length] - expected_sums[:, starts]
        deviances = _compute_excess_deviances(observed, expected, totals)
        dispersions = _EXPECTATION_ERROR**2 * np.maximum(expected * (1 - expected / totals), 0)
        level = (length - 1).bit_length()
        dispersions += _estimate_dispersion(profiles, observed_sums, level)[:, None]
        deviances /= dispersions
        columns = deviances.argmax(axis=1)
        candidates = _Windows(
            evidence=deviances[rows, columns] - np.log(correction),
            correction=np.full(row_count, correction),
            first_bin=starts[columns],
            bin_count=np.full(row_count, length),
            observed=observed[rows, columns],
            expected=expected[rows, columns],
            dispersion=dispersions[rows, columns],
        )
        is_better = (candidates.evidence > best.evidence) & (deviances[rows, columns] > 0)
        for best_values, values in zip(best, candidates, strict=True):
            best_values[is_better] = values[is_better]
    return best


def _iter_window_lengths(profiles: PositionalProfiles) -> Iterator[int]:
    """Yield window lengths in bins, each about 1.5 times the previous one."""
    bin_width = int(profiles.bin_edges[1] - profiles.bin_edges[0])
    length = -(-_MIN_WINDOW_LENGTH // bin_width)
    while length <= _MAX_WINDOW_FRACTION * profiles.observed.shape[1]:
        yield length
        length += max(length // 2, 1)


def _compute_excess_deviances(
    observed: NDArray[np.int64], expected: NDArray[np.float64], totals: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return half the binomial deviance of `observed` among `totals`; 0 without an excess."""
    observed_fractions = np.clip(observed / totals, _MIN_FRACTION, 1 - _MIN_FRACTION)
    expected_fractions = np.clip(expected / totals, _MIN_FRACTION, 1 - _MIN_FRACTION)
    deviances = observed * np.log(observed_fractions / expected_fractions)
    deviances += (totals - observed) * np.log((1 - observed_fractions) / (1 - expected_fractions))
    return np.where(observed > expected, deviances, 0)


def _estimate_dispersion(
    profiles: PositionalProfiles, observed_sums: NDArray[np.int64], level: int
) -> NDArray[np.float64]:
    """Return the factor by which clustered hits inflate the variance in `2 ** level` bins.

    It is 1 plus the mean number of other hits in a hit's sequence and run of bins, beyond the
    number that independent hits would give: 2 for a palindrome, and more in tandem repeats.
    """
    run_ends = np.append(observed_sums[:, : -1 : 1 << level], observed_sums[:, -1:], axis=1)
    run_totals = np.diff(run_ends, axis=1)
    independent_pairs = (run_totals * (run_totals - 1.0)).sum(axis=1) / 2 / profiles.sequence_count
    excess_pairs = np.maximum(profiles.pair_counts[:, level] - independent_pairs, 0)
    return 1 + 2 * excess_pairs / np.maximum(observed_sums[:, -1], 1)
