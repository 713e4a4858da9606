"""The inputs and settings of one timed scan."""

import functools
import math
from dataclasses import dataclass, field, replace
from typing import Self

import fastscan
from benchmarks.support.sequences import Records

MIN_SCALED_BASES = 200


@dataclass(frozen=True, eq=False)
class Workload:
    """A scan of both strands of in-memory `records` with `motifs`."""

    motifs: list[fastscan.Motif]
    records: Records
    background: fastscan.Background = field(default_factory=fastscan.Background.uniform)
    pvalue: float = 1e-4

    @property
    def base_count(self) -> int:
        return sum(len(sequence) for sequence in self.records.values())

    @functools.cached_property
    def score_thresholds(self) -> list[float]:
        """Each motif's minimum hit score; infinity if no k-mer reaches `pvalue`."""
        return [
            fastscan.score_distribution(motif, self.background).threshold(self.pvalue)
            for motif in self.motifs
        ]

    def drop_unreachable_motifs(self) -> Self:
        """Return a copy without the motifs that cannot reach `pvalue`, which some peers scan."""
        pairs = zip(self.motifs, self.score_thresholds, strict=True)
        return replace(self, motifs=[motif for motif, threshold in pairs if threshold < math.inf])

    def join_records(self) -> str:
        """Return all records as one string, separated by N."""
        return "N".join(self.records.values())

    def make_scanner(self, threads: int = 1) -> fastscan.Scanner:
        return fastscan.Scanner(self.motifs, self.background, pvalue=self.pvalue, threads=threads)


def scale_base_count(base_count: int, scale: float) -> int:
    """Apply `--scale` to a number of bases."""
    return max(round(base_count * scale), MIN_SCALED_BASES)
