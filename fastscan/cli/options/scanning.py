"""The options of the commands that scan, and the `Scanner` that they configure."""

from typing import NamedTuple

from fastscan.cli.options import common
from fastscan.cli.options.backgrounds import (
    SCORE_BACKGROUND_OPTION,
    BackgroundOptions,
    load_background,
    make_background_options,
)
from fastscan.cli.options.base import Decorator, group_options
from fastscan.cli.options.estimators import ESTIMATOR_OPTIONS, EstimatorOptions
from fastscan.cli.options.motifs import MotifOptions
from fastscan.cli.options.regions import REGION_OPTIONS, RegionOptions
from fastscan.cli.options.thresholds import ThresholdOptions
from fastscan.errors import InputError
lazy from fastscan.models.background import Background
lazy from fastscan.scanning.input_checks import describe_narrow_regions
lazy from fastscan.scanning.scanner import Scanner
lazy from fastscan.sequences import SequenceSource


class ScanOptions(NamedTuple):
    """The settings of a scan, other than its motifs and thresholds."""

    background_options: BackgroundOptions
    score_background: str | None
    strand: common.ScanStrandChoice
    mask_lowercase: bool
    region_options: RegionOptions
    estimator_options: EstimatorOptions
    threads: int | None

    @property
    def input_paths(self) -> list[str | None]:
        """The files that these options name."""
        background = self.background_options.background
        return [background, self.score_background, *self.region_options.input_paths]

    @property
    def should_fit_background(self) -> bool:
        """Whether the background is fitted, which reads the input one more time."""
        return self.background_options.background is None


def make_scan_options(default_background: str = "fitted to the scanned bases") -> Decorator:
    """Return the group `scan_options`, with the command's default background in its help."""
    return group_options(
        "scan_options",
        ScanOptions,
        make_background_options(default_background),
        SCORE_BACKGROUND_OPTION,
        common.make_strand_option(
            "Strands to scan. sense and antisense are relative to each region.",
            "sense",
            "antisense",
        ),
        common.MASK_LOWERCASE_OPTION,
        REGION_OPTIONS,
        ESTIMATOR_OPTIONS,
        common.THREADS_OPTION,
    )


class ScannerBuilder:
    """Builds a `Scanner` in two steps, so that an invalid model fails before any DNA is read.

    The constructor loads the motifs and the score background. `build_scanner` may then read the
    entire input to fit a background.
    """

    def __init__(self, motif_options: MotifOptions, scan_options: ScanOptions) -> None:
        self._options = scan_options
        self.motifs = motif_options.load_motifs()
        self.score_background: Background | None = None
        if scan_options.score_background is not None:
            self.score_background = load_background(scan_options.score_background)

    def check_region_lengths(self, source: SequenceSource) -> None:
        """Raise an error if every region is too short for every motif. The library only warns."""
        if message := describe_narrow_regions(source, min(motif.width for motif in self.motifs)):
            raise InputError(message)

    def load_or_fit_background(self, source: SequenceSource) -> Background:
        """Load the background that `-b` names, or else fit one to `source`."""
        options = self._options
        return options.background_options.load_or_fit(
            source, mask_lowercase=options.mask_lowercase, threads=options.threads
        )

    def build_scanner(
        self, source: SequenceSource, thresholds: ThresholdOptions, *, merge_overlaps: bool = False
    ) -> Scanner:
        """Build the scanner, with a background fitted to `source` unless `-b` names one."""
        options = self._options
        threshold_table = thresholds.read_table()  # An invalid file fails before the fit.
        background = self.load_or_fit_background(source)
        if threshold_table is not None:
            thresholds = thresholds.apply_table(threshold_table, background)
        return Scanner(
            self.motifs,
            background,
            pvalue=thresholds.pvalue,
            corrected=thresholds.corrected,
            qvalue=thresholds.qvalue,
            with_qvalues=thresholds.with_qvalues,
            score=thresholds.score,
            relative_score=thresholds.relative_score,
            include_consensus=thresholds.include_consensus or None,
            strand=options.strand,
            merge_overlaps=merge_overlaps,
            mask_lowercase=options.mask_lowercase,
            score_background=self.score_background,
            method=options.estimator_options.method,
            samples=options.estimator_options.samples,
            seed=options.estimator_options.seed,
            threads=options.threads,
        )
