"""The engines of one scanner that do not depend on the input."""

from functools import cached_property

from fastscan.engine.threshold_engine import ThresholdEngine
from fastscan.scanning.config import ScanConfig, Strand
lazy from fastscan.engine.dense_engine import DenseEngine
lazy from fastscan.scanning.best_hits import BestHitConverter, ShortBestSiteScanner


class EngineCache:
    """Builds each engine on first use. Two threads may both build one; the results are equal."""

    def __init__(self, config: ScanConfig) -> None:
        self._config = config
        self._engines: dict[float, ThresholdEngine] = {}
        self._dense_engines: dict[tuple[Strand | None, bool], DenseEngine] = {}

    def get_engine(self, max_pvalue: float = 1.0) -> ThresholdEngine:
        """Return the engine for the fixed thresholds and the additional threshold `max_pvalue`."""
        if max_pvalue not in self._engines:
            self._engines[max_pvalue] = self._config.make_threshold_engine(max_pvalue)
        return self._engines[max_pvalue]

    def get_dense_engine(
        self, strand: Strand | None = None, *, model_only: bool = False
    ) -> DenseEngine:
        """Return the engine that scores every window, on `strand` or else on the scanner's.

        With `model_only`, scores omit the background term.
        """
        key = strand, model_only
        if key not in self._dense_engines:
            config = self._config
            self._dense_engines[key] = DenseEngine(
                config.motifs,
                config.background,
                strand or config.absolute_strand,
                config.mask_lowercase,
                model_only=model_only,
            )
        return self._dense_engines[key]

    @cached_property
    def best_hit_converter(self) -> BestHitConverter:
        """The converter of the dense engine's keys to hits."""
        return BestHitConverter(self._config)

    @cached_property
    def short_best_site_scanner(self) -> ShortBestSiteScanner | None:
        """The path of `best_sites` for short inputs, or None for a relative strand."""
        if self._config.has_relative_strand:
            return None
        return ShortBestSiteScanner(self.get_dense_engine(), self.best_hit_converter, self._config)

    @cached_property
    def counting_engine(self) -> ThresholdEngine:
        """The engine that finds every window up to the largest p-value that a hit can have."""
        thresholds = self._config.thresholds
        max_pvalue = thresholds.corrected or 1.0
        # A consensus is admitted up to another p-value in each GC bin.
        varies_by_bin = thresholds.include_consensus and self._config.has_gc_bins
        if thresholds.score is None and thresholds.relative_score is None and not varies_by_bin:
            return self.get_engine(max_pvalue)
        cutoffs = self._config.make_cutoffs(max_pvalue)
        max_pvalues = cutoffs.max_pvalues.max(axis=1)
        return self._config.make_pvalue_engine(max_pvalues)
