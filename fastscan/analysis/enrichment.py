"""Find the motifs with more hits in a set of sequences than in a control, given length and GC."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.cluster_columns import make_cluster_columns
from fastscan.analysis.enrichment_statistics import compare_counts, compute_stratum_overlap
from fastscan.analysis.fragments import FragmentSet
from fastscan.analysis.gc_strata import StratifiedCounter, get_first_cells
from fastscan.analysis.matched_control import draw_genomic_control, simulate_control
from fastscan.errors import InputError, warn
from fastscan.kernels.gc_strata import PRESENCE_SUM
from fastscan.results.table import Table
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource, open_sequences
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.significance.multiple_testing import compute_qvalues

type ControlKind = Literal["given", "genomic", "simulated"]

SIGNIFICANCE_LEVEL = 0.05  # The q-value below which plots and reports call a motif.
# Real DNA without a shared function has up to this many times the hits of its simulation, or this
# many times fewer, for all but a few motifs. scripts/enrichment_checks.py measures it.
SIMULATED_NULL_FOLD = 1.5
# Stratifying sequences by GC content must retain at least this fraction of the information.
_MIN_STRATUM_OVERLAP = 0.1


class SetSummary(NamedTuple):
    """The size of one of the two sets of an `Enrichment`, without its duplicates."""

    sequence_count: int
    base_count: int
    duplicate_count: int


class Enrichment(Table):
    """The result of `enrich`: one row for each motif, from the most enriched to the most depleted.

    A sequence longer than 8,192 bases counts once for each fragment that it is split into.

    Attributes
    ----------
    motif, name : ndarray of str
        The motif's ID and name.
    fold : ndarray of float
        The Mantel-Haenszel ratio of the hit rates in the sequences and in the control.
    pvalue, qvalue : ndarray of float
        The one-sided p-value of enrichment, and its Benjamini-Hochberg q-value over all motifs.
        Neither is below 2.2e-308.
    z : ndarray of float
        The excess of weighted hits, in standard deviations.
    sites, control_sites : ndarray of int
        The number of hits in the sequences and in the control.
    expected_sites : ndarray of float
        The number of hits that the sequences would have at the control's hit rates.
    fraction, control_fraction : ndarray of float
        The fraction of the sequences, and of the control sequences, that have a hit.
    sequence_count, control_count : ndarray of int
        The number of tested sequences and control sequences, the same in every row.
    weighted_fold : ndarray of float
        `fold` with each hit of p <= 1e-4 counted four times, as the test counts it.
    log10_pvalue : ndarray of float
        The base-10 logarithm of the p-value, which has no lower limit.
    depletion_pvalue, depletion_qvalue : ndarray of float
        The same test for fewer hits than in the control.
    cluster, representative : ndarray
        The motif's cluster and the ID of its central motif, as `cluster_motifs` gives them.
    sequences, controls : int
        `sequence_count` and `control_count` as single numbers. These and the rest are not columns.
    duplicate_count : int
        The number of sequences that were dropped as duplicates within their set.
    control_kind : {"given", "genomic", "simulated"}
        Where the control came from.
    target_summary, control_summary : tuple of int
        Each set's `sequence_count`, `base_count` and `duplicate_count`.
    """

    text_formats: Mapping[str, str] = {
        "fold": ".4g",
        "pvalue": ".3e",
        "qvalue": ".3e",
        "z": "z.2f",
        "expected_sites": ".1f",
        "fraction": ".4f",
        "control_fraction": ".4f",
        "weighted_fold": ".4g",
        "log10_pvalue": "z.2f",
        "depletion_pvalue": ".3e",
        "depletion_qvalue": ".3e",
    }

    motif: NDArray[np.object_]
    name: NDArray[np.object_]
    fold: NDArray[np.float64]
    pvalue: NDArray[np.float64]
    qvalue: NDArray[np.float64]
    z: NDArray[np.float64]
    sites: NDArray[np.int64]
    control_sites: NDArray[np.int64]
    expected_sites: NDArray[np.float64]
    fraction: NDArray[np.float64]
    control_fraction: NDArray[np.float64]
    sequence_count: NDArray[np.int64]
    control_count: NDArray[np.int64]
    weighted_fold: NDArray[np.float64]
    log10_pvalue: NDArray[np.float64]
    depletion_pvalue: NDArray[np.float64]
    depletion_qvalue: NDArray[np.float64]
    cluster: NDArray[np.int64]
    representative: NDArray[np.object_]

    def __init__(
        self,
        columns: Mapping[str, NDArray[np.generic]],
        target_summary: SetSummary,
        control_summary: SetSummary,
        control_kind: ControlKind,
    ) -> None:
        super().__init__(columns)
        self.target_summary = target_summary
        self.control_summary = control_summary
        self.control_kind = control_kind
        self.sequences = target_summary.sequence_count
        self.controls = control_summary.sequence_count
        self.duplicate_count = target_summary.duplicate_count + control_summary.duplicate_count


def enrich(
    scanner: Scanner,
    sequences: SequencesLike,
    control: SequencesLike | None = None,
    *,
    regions: RegionsLike | None = None,
    control_regions: RegionsLike | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Enrichment:
    """Test each motif for more, and for fewer, hits in `sequences` than in a control.

    The test accounts for length and GC content, and counts duplicate sequences once.

    Without `control` and `control_regions`, the control for `regions` is drawn from the rest of
    the genome, matched in length, GC and CpG. The control for entire sequences is simulated.
    Real DNA differs from any simulation, so the test then asks for a fold change above 1.5.

    Parameters
    ----------
    scanner : Scanner
        The motifs and the threshold, which cannot be `corrected` or `qvalue`. Use a p-value of
        1e-3, as the command does: short and degenerate motifs have few hits at 1e-4.
    sequences, regions
        As for `Scanner.scan`.
    control : path, list, dict or array, optional
        The control sequences.
    control_regions : path, Regions or iterable of tuples, optional
        Regions of `control` or, without `control`, of `sequences`.
    seed : int
        The seed of a control that is drawn or simulated.
    progress : callable, optional
        Called with the number of bases scanned since its previous call, scaled so that the calls
        add up to the number of bases in `sequences`.

    Returns
    -------
    Enrichment

    Examples
    --------
    >>> import fastscan
    >>> background = fastscan.Background.fit("examples/genome.fa")
    >>> scanner = fastscan.Scanner("examples/motifs.jaspar", background, 1e-3)
    >>> result = fastscan.enrich(scanner, "examples/genome.fa", regions="examples/regions.bed")
    >>> result.name[0], result.control_kind
    ('CTCF', 'genomic')
    """
    check_scanner(scanner)
    if scanner.config.thresholds.has_multiple_testing:
        raise InputError("enrichment needs a threshold on single sites, not corrected or qvalue")
    config = scanner.config
    source = open_sequences(sequences).make_rereadable()
    target_set = FragmentSet(config, open_sequences(source, regions))
    control_kind: ControlKind = "given"
    if control is None and control_regions is None:
        control_source, control_kind = _make_control(config, target_set, seed)
    else:
        control_source = open_sequences(source if control is None else control, control_regions)
    control_set = FragmentSet(config, control_source.make_rereadable())

    if progress is not None:
        progress = _ScaledProgress(progress, target_set, control_set)
    null_fold = SIMULATED_NULL_FOLD if control_kind == "simulated" else 1.0
    columns = _compare_sets(scanner, (target_set, control_set), null_fold, progress)
    summaries = _summarize_set(target_set), _summarize_set(control_set)
    return Enrichment(columns, *summaries, control_kind)


def _make_control(
    config: ScanConfig, target_set: FragmentSet, seed: int
) -> tuple[SequenceSource, ControlKind]:
    if target_set.source.has_regions:
        genomic_control = draw_genomic_control(config, target_set, seed)
        if genomic_control is not None:
            return genomic_control, "genomic"
        warn(
            f"{target_set.source.name} has too little DNA outside the regions that matches them "
            "in length and GC content, so the control is simulated"
        )
    return simulate_control(config, target_set, seed), "simulated"


class _ScaledProgress:
    """Reports the scans of both sets as one pass over the target set."""

    def __init__(
        self, progress: ProgressCallback, target_set: FragmentSet, control_set: FragmentSet
    ) -> None:
        self._progress = progress
        self._reported_total = target_set.input_length
        self._scanned_total = target_set.input_length + control_set.input_length
        self._scanned_count = 0

    def __call__(self, base_count: int) -> None:
        before = self._scanned_count * self._reported_total // self._scanned_total
        self._scanned_count += base_count
        self._progress(self._scanned_count * self._reported_total // self._scanned_total - before)


def _summarize_set(fragments: FragmentSet) -> SetSummary:
    base_count = int(fragments.composition.base_counts.sum())
    return SetSummary(len(fragments), base_count, fragments.duplicate_count)


def _compare_sets(
    scanner: Scanner,
    sets: tuple[FragmentSet, FragmentSet],
    null_fold: float,
    progress: ProgressCallback | None,
) -> dict[str, NDArray[np.generic]]:
    """Scan the target and the control, test each motif, and return the result's columns."""
    config = scanner.config
    target, control = (StratifiedCounter(scanner, fragments).count(progress) for fragments in sets)
    is_stratified = compute_stratum_overlap(target, control) >= _MIN_STRATUM_OVERLAP
    if not is_stratified:
        if null_fold == 1:
            warn(
                "the sequences and the control hardly overlap in GC content, so only windows are "
                "matched by it, not their surroundings; a more similar control is a stricter test"
            )
        if config.background.gc_bin_count > 1:  # Strata can be pooled only under one cutoff.
            scanner = _remove_gc_bins(scanner)
            target, control = (StratifiedCounter(scanner, fragments).count() for fragments in sets)
    first_cells = get_first_cells(config.schema.motif_widths)
    statistics = compare_counts(
        target,
        control,
        first_cells,
        is_stratified=is_stratified,
        null_fold=null_fold,
        threads=config.thread_count,
    )
    pvalue, qvalue = _convert_log10_pvalues(statistics.log10_pvalue)
    depletion_pvalue, depletion_qvalue = _convert_log10_pvalues(statistics.log10_depletion_pvalue)
    sequence_count, control_count = map(len, sets)
    columns: dict[str, NDArray[np.generic]] = {
        "motif": config.schema.motif_ids,
        "name": config.schema.motif_names,
        "fold": statistics.fold,
        "pvalue": pvalue,
        "qvalue": qvalue,
        "z": statistics.z,
        "sites": np.add.reduceat(target.hits.sum(axis=0), first_cells),
        "control_sites": np.add.reduceat(control.hits.sum(axis=0), first_cells),
        "expected_sites": statistics.expected_hits,
        "fraction": target.fragment_sums[PRESENCE_SUM].sum(axis=0) / sequence_count,
        "control_fraction": control.fragment_sums[PRESENCE_SUM].sum(axis=0) / control_count,
        "sequence_count": np.full(len(pvalue), sequence_count),
        "control_count": np.full(len(pvalue), control_count),
        "weighted_fold": statistics.weighted_fold,
        "log10_pvalue": statistics.log10_pvalue,
        "depletion_pvalue": depletion_pvalue,
        "depletion_qvalue": depletion_qvalue,
        **make_cluster_columns(config),
    }
    # Among the motifs whose p-value rounds to 1, the most depleted come last.
    order = np.lexsort((-statistics.z, -statistics.log10_depletion_pvalue, statistics.log10_pvalue))
    return {name: values[order] for name, values in columns.items()}


def _remove_gc_bins(scanner: Scanner) -> Scanner:
    """Return a scanner with the same settings whose p-values are those of the pooled chain."""
    pooled_scanner = Scanner.__new__(Scanner)
    pooled_scanner.__setstate__(scanner.config.drop_gc_bins())
    return pooled_scanner


def _convert_log10_pvalues(
    log10_pvalues: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the p-values, raised to the smallest normal float, and their q-values."""
    pvalues = np.maximum(10.0**log10_pvalues, np.finfo(float).tiny)
    order = np.argsort(pvalues)
    qvalues = np.empty(len(pvalues))
    qvalues[order] = compute_qvalues(pvalues[order])
    return pvalues, qvalues
