"""Compare models by how well their scores separate bound DNA from control DNA."""

import functools
import typing
from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.matrices import matrix
from fastscan.analysis.ranking_metrics import (
    CurveAreas,
    Curves,
    compute_curves,
    compute_standard_errors,
    measure_ranking,
)
from fastscan.analysis.site_intervals import SiteIntervals, make_site_intervals, score_intervals
from fastscan.errors import InputError
from fastscan.parallel import map_in_order
from fastscan.results.table import Table
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource, open_sequences
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.sequences.regions import as_regions

RankingValue = Literal["best-score", "best-pvalue", "occupancy"]

_MOTIFS_PER_TASK = 8  # One cache line of each row of the score matrices.
_METRIC_COLUMNS = (
    "auroc",
    "auprc",
    "auroc_stderr",
    "auprc_stderr",
    "auroc_gain",
    "auprc_gain",
    "auroc_gain_stderr",
    "auprc_gain_stderr",
)


class Evaluation(Table):
    """The result of `evaluate_motifs`: one row for each motif, in input order.

    Attributes
    ----------
    motif, name : ndarray of str
        The motif's ID and name.
    auroc, auprc : ndarray of float
        The area under the ROC curve, and the average precision.
    auroc_stderr, auprc_stderr : ndarray of float
        Their standard errors.
    auroc_gain, auprc_gain : ndarray of float
        The differences from the first motif.
    auroc_gain_stderr, auprc_gain_stderr : ndarray of float
        The paired standard errors of those differences.
    true_positives, false_positives : ndarray of int
        Only with `truth`: the sites, and the control intervals, with a hit of the scanner.
    positive_count, negative_count : int
        The number of sequences or intervals in each class. These are not columns.
    """

    _row_attributes = ("_motif_indices",)
    text_formats = dict.fromkeys(_METRIC_COLUMNS, "z.6f")
    motif: NDArray[np.object_]
    name: NDArray[np.object_]
    auroc: NDArray[np.float64]
    auprc: NDArray[np.float64]
    auroc_stderr: NDArray[np.float64]
    auprc_stderr: NDArray[np.float64]
    auroc_gain: NDArray[np.float64]
    auprc_gain: NDArray[np.float64]
    auroc_gain_stderr: NDArray[np.float64]
    auprc_gain_stderr: NDArray[np.float64]
    true_positives: NDArray[np.int64]
    false_positives: NDArray[np.int64]

    def __init__(self, columns: Mapping[str, NDArray[np.generic]], scores: _ClassScores) -> None:
        super().__init__(columns)
        self._scores = scores
        self._motif_indices = np.arange(len(self))
        self.positive_count = len(scores.positives)
        self.negative_count = len(scores.negatives)

    def compute_curves(self, motif_index: int) -> Curves:
        """Return the points of the ROC and precision-recall curves of one motif.

        Returns
        -------
        Curves
            The arrays `threshold`, `false_positive_rate`, `recall` and `precision`.
        """
        (scores,) = self._scores.get_motif_scores(self._motif_indices[[motif_index]])
        return compute_curves(scores, self.positive_count)


class _ClassScores(typing.NamedTuple):
    """Scores by item and motif, higher for a better match. NaN means that there is no window."""

    positives: NDArray[np.float64]
    negatives: NDArray[np.float64]

    def get_motif_scores(self, motif_indices: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return a contiguous row for each motif, with the positives first and -inf for NaN."""
        scores = np.concatenate(
            [self.positives[:, motif_indices], self.negatives[:, motif_indices]]
        )
        return np.fmax(scores.T, -np.inf, order="C")


def evaluate_motifs(
    scanner: Scanner,
    sequences: SequencesLike,
    control: SequencesLike | None = None,
    *,
    truth: RegionsLike | None = None,
    regions: RegionsLike | None = None,
    control_regions: RegionsLike | None = None,
    value: RankingValue = "best-score",
    progress: ProgressCallback | None = None,
) -> Evaluation:
    """Measure each motif's AUROC and AUPRC, against control sequences or on known sites.

    Parameters
    ----------
    scanner : Scanner
        The motifs, background and strands. The first motif is the baseline of the gains. The
        thresholds affect only `true_positives` and `false_positives`.
    sequences, regions
        The bound sequences, as for `Scanner.scan`.
    control, control_regions
        The unbound sequences. `control_regions` alone are regions of `sequences`.
    truth : path, Regions or iterable of tuples, optional
        In place of a control: all true sites in `sequences`, as `fastscan sample --truth` writes
        them. The positives are then the sites, and the negatives are intervals of the same length
        that tile the other DNA. Each has the score of the best window centered in it.
    value : {"best-score", "best-pvalue", "occupancy"}
        What ranks the sequences, as for `matrix`. A sequence without a window ranks last.
    progress : callable, optional
        Called with the number of bases scored since its previous call.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
    >>> bound, unbound = ["ACACACAC", "ACACATTT"], ["ACACACTT", "GGGGGGGG"]
    >>> fastscan.evaluate_motifs(scanner, bound, unbound).auroc.tolist()
    [0.75]
    """
    check_scanner(scanner)
    if value not in typing.get_args(RankingValue):
        expected = ", ".join(typing.get_args(RankingValue))
        raise InputError(f"value is {value!r}, expected one of {expected}")
    if (control is None and control_regions is None) == (truth is None):
        raise InputError("expected either a control (control, control_regions) or truth")
    hit_columns = {}
    if truth is None:
        control_source = open_sequences(sequences if control is None else control, control_regions)
        scores = _ClassScores(
            _score_sequences(scanner, open_sequences(sequences, regions), value, progress),
            _score_sequences(scanner, control_source, value, progress),
        )
    else:
        source = open_sequences(sequences, regions).make_rereadable()
        if source.has_regions or value != "best-score":
            raise InputError("truth needs entire records and the value best-score")
        intervals = make_site_intervals(source, as_regions(truth), scanner.config.schema.max_width)
        interval_scores = score_intervals(scanner.config, intervals, progress)
        negatives = interval_scores[intervals.site_count :]
        has_window = ~np.isnan(negatives).all(axis=1)
        scores = _ClassScores(interval_scores[: intervals.site_count], negatives[has_window])
        hit_columns = _count_intervals_with_hits(scanner, source, intervals)
    if not len(scores.positives) or not len(scores.negatives):
        raise InputError(
            f"there are {len(scores.positives):,} positives and {len(scores.negatives):,} "
            "negatives, expected at least one of each"
        )
    schema = scanner.config.schema
    columns = {"motif": schema.motif_ids, "name": schema.motif_names}
    columns |= zip(_METRIC_COLUMNS, _measure_motifs(scores, scanner.threads).T, strict=True)
    return Evaluation({**columns, **hit_columns}, scores)


def _score_sequences(
    scanner: Scanner, source: SequenceSource, value: RankingValue, progress: ProgressCallback | None
) -> NDArray[np.float64]:
    values = np.asarray(matrix(scanner, source, value, progress=progress).values)
    if value == "best-pvalue":
        np.negative(values, out=values)
    return values


def _measure_motifs(scores: _ClassScores, threads: int) -> NDArray[np.float64]:
    """Return the metrics by motif, in the order of `_METRIC_COLUMNS`."""
    indices = np.arange(scores.positives.shape[1])
    (baseline_scores,) = scores.get_motif_scores(indices[:1])
    baseline = measure_ranking(baseline_scores, len(scores.positives))
    tasks = np.split(indices, indices[_MOTIFS_PER_TASK::_MOTIFS_PER_TASK])
    measure_task = functools.partial(_measure_task, scores, baseline)
    return np.concatenate(list(map_in_order(measure_task, tasks, threads)))


def _measure_task(
    scores: _ClassScores, baseline: CurveAreas, motif_indices: NDArray[np.int64]
) -> NDArray[np.float64]:
    rows = []
    for motif_scores in scores.get_motif_scores(motif_indices):
        areas, influences = measure_ranking(motif_scores, len(scores.positives))
        errors = compute_standard_errors(influences)
        influences -= baseline.influences
        gain_errors = compute_standard_errors(influences)
        rows.append(np.concatenate([areas, errors, areas - baseline.areas, gain_errors]))
    return np.array(rows)


def _count_intervals_with_hits(
    scanner: Scanner, source: SequenceSource, intervals: SiteIntervals
) -> dict[str, NDArray[np.int64]]:
    hits = scanner.scan(source)
    centers = intervals.record_offsets[hits.sequence_index] + (hits.start + hits.end) // 2
    centers = centers[np.argsort(hits.motif_index, kind="stable")]
    hit_counts = np.bincount(hits.motif_index, minlength=len(scanner.motifs))
    true_positives = []
    false_positives = []
    for motif_centers in np.split(centers, hit_counts.cumsum()[:-1]):
        has_hit = intervals.contains_any(motif_centers)
        true_positives.append(has_hit[: intervals.site_count].sum())
        false_positives.append(has_hit[intervals.site_count :].sum())
    return {
        "true_positives": np.array(true_positives),
        "false_positives": np.array(false_positives),
    }
