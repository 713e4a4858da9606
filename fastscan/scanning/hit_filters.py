"""The steps that follow the kernel, whichever thresholds select the hits."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import format_name_list, warn
from fastscan.kernels.hit_rows import MODEL_SCORE, SCORE
from fastscan.models.factors import SCORE_SCALE
from fastscan.results.hit_batch import HitBatch, HitSchema
from fastscan.scanning.config import ScanConfig
from fastscan.sequences.region_union import RegionUnion

# Runs on a worker thread. It may add columns, and drop the rows that fail a further threshold.
type HitFilter = Callable[[HitBatch], HitBatch]


def add_relative_score(config: ScanConfig, batch: HitBatch) -> HitBatch:
    """Add the column `relative_score` to `batch`. It is 1 for a motif with a constant score."""
    lowest_scores, score_spans = config.model_score_ranges
    motif_indices = batch.motif_index
    spans = score_spans[motif_indices]
    excess = batch.rows[:, MODEL_SCORE] / SCORE_SCALE - lowest_scores[motif_indices]
    scores = np.divide(excess, spans, out=np.ones(len(batch)), where=spans >= 1 / SCORE_SCALE)
    # Fixed-point rounding can leave a hit slightly below the threshold, or above 1.
    min_scores = config.thresholds.relative_score
    if isinstance(min_scores, np.ndarray):
        min_scores = min_scores[motif_indices]
    batch.optional_columns["relative_score"] = scores.clip(min_scores, 1)
    return batch


def select_relative_strand(config: ScanConfig, batch: HitBatch) -> HitBatch:
    """Keep the sense or the antisense hits. A record or an unstranded region counts as plus."""
    is_antisense = batch.is_minus
    if batch.chunk.region_strands is not None:
        is_antisense ^= batch.region_strand < 0
    return batch.select(is_antisense == (config.strand == "antisense"))


def compact_batch(batch: HitBatch) -> HitBatch:
    """Release the sequence outside the hits of `batch`, for a batch that outlives its chunk."""
    batch.compact_sequence()
    return batch


class UpperBoundTracker:
    """Records the motifs with a hit whose p-value is only an upper bound, during one scan."""

    def __init__(self, schema: HitSchema, max_sampled_scores: NDArray[np.float64]) -> None:
        self._schema = schema
        self._max_sampled_scores = max_sampled_scores
        self._motif_indices: set[int] = set()

    def record_hits(self, batch: HitBatch) -> HitBatch:
        """Record the motifs of the hits that score above all samples, and return `batch`."""
        motif_indices = batch.motif_index
        is_upper_bound = batch.rows[:, SCORE] > self._max_sampled_scores[motif_indices]
        self._motif_indices.update(np.unique(motif_indices[is_upper_bound]).tolist())
        return batch

    def warn_about_upper_bounds(self) -> None:
        """Issue one warning that names the recorded motifs, if there are any."""
        if self._motif_indices:
            motif_ids = self._schema.motif_ids[sorted(self._motif_indices)].tolist()
            warn(
                "the best hits' p-values are upper bounds, as their scores exceed the highest "
                f"sampled score ({format_name_list(motif_ids)}); use more samples to resolve them"
            )


def select_hits_within_regions(union: RegionUnion, batch: HitBatch) -> HitBatch:
    """Drop the hits that span two of the merged regions without lying within either."""
    return batch.select(union.contains_sites(batch.sequence_index, batch.start, batch.end))
