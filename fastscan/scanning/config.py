"""The settings of a scan, and the engines that are built from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.engine.cutoffs import ScanCutoffs
from fastscan.engine.threshold_engine import ThresholdEngine
from fastscan.errors import InputError
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.motif import Motif
from fastscan.parallel import resolve_thread_count
from fastscan.results.hit_batch import HitSchema
from fastscan.scanning.cutoffs import make_cutoffs
from fastscan.scanning.thresholds import Thresholds
from fastscan.significance import ScoreDistribution
from fastscan.significance.tail_collection import TailCollection

type Strand = Literal["both", "forward", "reverse"]
type ScanStrand = Strand | Literal["sense", "antisense"]

# For each strand that is relative to the region, its value on a plus and on a minus region.
RELATIVE_STRANDS: dict[str, tuple[Strand, Strand]] = {
    "sense": ("forward", "reverse"),
    "antisense": ("reverse", "forward"),
}


@dataclass(frozen=True, eq=False)
class ScanConfig:
    """The validated settings of a `Scanner`. It holds no machine-specific state, so it pickles."""

    motifs: tuple[Motif, ...]
    background: Background
    tails: TailCollection
    thresholds: Thresholds
    strand: ScanStrand
    mask_lowercase: bool
    schema: HitSchema
    # These two never change a result. None selects a value for the machine that runs the scan.
    threads: int | None
    chunk_size: int | None
    merge_overlaps: bool = False

    @property
    def thread_count(self) -> int:
        """The number of worker threads."""
        return resolve_thread_count(self.threads)

    @property
    def strand_count(self) -> int:
        """The number of scanned strands, 1 or 2."""
        return 2 if self.strand == "both" else 1

    @property
    def has_relative_strand(self) -> bool:
        """Whether the scanned strand depends on the region."""
        return self.strand in RELATIVE_STRANDS

    @property
    def absolute_strand(self) -> str:
        """`strand`, for an analysis that cannot follow the strands of regions."""
        if self.has_relative_strand:
            raise InputError(f"strand is {self.strand}, expected both, forward or reverse here")
        return self.strand

    @property
    def overlap(self) -> int:
        """The number of bases that the widest window extends past its start; more for merging."""
        window_overlap = self.schema.max_width - 1
        return 3 * window_overlap if self.merge_overlaps else window_overlap

    @property
    def has_gc_bins(self) -> bool:
        """Whether p-values depend on the local GC content, so that chunks need their flanks."""
        return self.background.gc_bin_count > 1

    @cached_property
    def distributions(self) -> tuple[ScoreDistribution, ...]:
        """The score distribution of each motif under the pooled chain."""
        return tuple(distribution for (distribution,) in self.tails.pooled.distributions)

    @cached_property
    def can_have_hits(self) -> NDArray[np.bool_]:
        """Whether any score of each motif passes `pvalue` and `score` in any GC bin."""
        cutoffs = self.make_cutoffs()
        is_reachable = cutoffs.min_scores <= cutoffs.highest_scores
        for index, distributions in self.tails.estimates.items():
            if distributions[0].method != "exact":  # Its tail may start below the highest score.
                is_reachable[index] = cutoffs.min_scores[index] < np.inf
        return np.asarray(is_reachable.any(axis=1))

    @cached_property
    def max_sampled_scores(self) -> NDArray[np.float64] | None:
        """For each motif, the fixed-point score above which p-values are only upper bounds.

        It is infinite for a motif without such a score, and None if no motif has one.
        """
        max_scores = np.full(len(self.motifs), np.inf)
        for index, distributions in self.tails.estimates.items():
            for distribution in distributions:
                if distribution.method != "exact" and distribution.is_bound(np.inf):
                    scores = distribution.get_tail().scores
                    is_bound = distribution.is_bound(scores / SCORE_SCALE)
                    max_score = scores[~is_bound].max(initial=scores[-1])
                    max_scores[index] = min(max_scores[index], max_score)
        return max_scores if max_scores.min() < np.inf else None

    @cached_property
    def model_score_ranges(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each motif's lowest model score, and the distance from there to its highest."""
        lowest, highest = np.array([motif.score_range for motif in self.motifs]).T
        return lowest, highest - lowest

    def make_cutoffs(self, max_pvalues: ArrayLike = 1.0) -> ScanCutoffs:
        """Compute the cutoffs from the thresholds that do not depend on the input.

        `max_pvalues` is an additional p-value threshold: one for all motifs, or one for each.
        """
        return make_cutoffs(self.motifs, self.background, self.tails, self.thresholds, max_pvalues)

    def drop_gc_bins(self) -> ScanConfig:
        """Return the settings with the pooled chain alone. They give the same scores."""
        return replace(self, background=self.background.pooled, tails=self.tails.pooled)

    def make_threshold_engine(self, max_pvalues: ArrayLike = 1.0) -> ThresholdEngine:
        """Build the engine that finds the windows that pass `make_cutoffs(max_pvalues)`."""
        cutoffs = self.make_cutoffs(max_pvalues)
        # `map_hit_batches` selects a relative strand among the hits of both.
        strand = "both" if self.has_relative_strand else self.strand
        return ThresholdEngine(
            self.motifs, self.background, cutoffs, strand, self.mask_lowercase, cutoffs.thread_count
        )

    def make_pvalue_engine(self, max_pvalues: ArrayLike) -> ThresholdEngine:
        """Build an engine that applies `max_pvalues` and ignores `thresholds`."""
        return replace(self, thresholds=Thresholds()).make_threshold_engine(max_pvalues)
