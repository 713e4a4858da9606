"""Find FIMO's sites with the engine."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.fimo.inputs import load_frequencies, read_motif_file
from fastscan.analysis.fimo.matrices import CELLS_PER_WEIGHT, IntegerMatrix, ScoreTable
from fastscan.analysis.fimo.qvalues import QValueEstimator
from fastscan.analysis.fimo.sites import Sites, concatenate_sites, make_sites, select_better_strands
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.results.hit_batch import HitBatch
from fastscan.scanning.scanner import Scanner
from fastscan.sequences import SequenceSource
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.significance.distribution import PVALUE_TOLERANCE_FACTOR


class FimoSettings(NamedTuple):
    """FIMO's options that determine the sites."""

    motif_path: str
    motif_ids: tuple[str, ...]
    background: str | None
    pseudocount: float
    threshold: float
    is_qvalue_threshold: bool
    computes_qvalues: bool
    scans_both_strands: bool
    max_strand: bool
    best_site: bool
    parses_coordinates: bool
    skips_matched_sequence: bool
    threads: int | None


class FimoSearch:
    """The motifs of one FIMO run, prepared for a scan.

    Attributes
    ----------
    motif_ids, alternate_ids, widths
        By motif index.
    table
        The scores and p-values that the entries of `Sites` refer to.
    """

    def __init__(self, settings: FimoSettings) -> None:
        self._settings = settings
        motif_file = read_motif_file(settings.motif_path, settings.motif_ids)
        self._has_both_strands = settings.scans_both_strands and not motif_file.is_rna
        self._frequencies = load_frequencies(
            settings.background, motif_file, is_symmetric=self._has_both_strands
        )
        self._matrices = [
            IntegerMatrix.from_motif(motif, self._frequencies, settings.pseudocount)
            for motif in motif_file.motifs
        ]
        self.motif_ids = [motif.id for motif in motif_file.motifs]
        self.alternate_ids = motif_file.alternate_ids
        self.widths = np.array([motif.width for motif in motif_file.motifs])
        self.table = ScoreTable(self._matrices, settings.threshold)
        has_sequences = not (settings.skips_matched_sequence or settings.best_site)
        self._base_count = int(self.widths.max()) if has_sequences else 0
        self._scanner = self._make_scanner(np.ones(len(self.table.pvalues), bool))

    def map_sites[Result](
        self,
        function: Callable[[Sites], Result],
        source: SequenceSource,
        progress: ProgressCallback | None,
    ) -> Generator[Result]:
        """Yield `function` of each batch of the sites that pass the p-value, in input order."""
        return self._scanner.map_batches(
            lambda batch: function(self._make_sites(batch)), source, progress
        )

    def find_sites(
        self, source: SequenceSource, progress: ProgressCallback | None
    ) -> tuple[Sites, NDArray[np.float64] | None]:
        """Return the sites in input order, and the q-value of each table entry, if computed."""
        settings = self._settings
        scanner = self._scanner
        estimator = None
        qvalues = None
        if settings.computes_qvalues:
            source = source.make_rereadable()
            estimator = QValueEstimator(
                scanner.config, self._matrices, source, max_strand=settings.max_strand
            )
        if estimator is not None and settings.is_qvalue_threshold:
            # A first pass only counts, so that the many sites that fail are never stored.
            qvalues = estimator.compute_qvalues(self.table, self._count_entries(source))
            scanner = self._make_scanner(qvalues <= settings.threshold * PVALUE_TOLERANCE_FACTOR)

        parts = []
        hit_counts = np.zeros(len(self.table.pvalues), np.int64)
        with closing(scanner.map_batches(self._select_sites, source, progress)) as results:
            for entries, sites in results:
                np.add.at(hit_counts, entries, 1)
                parts.append(sites)
        if estimator is not None and qvalues is None:
            qvalues = estimator.compute_qvalues(self.table, hit_counts)
        return concatenate_sites(parts, self._base_count), qvalues

    def _make_scanner(self, is_passing: NDArray[np.bool_]) -> Scanner:
        """Build a scanner that finds the sites of the table entries with `is_passing`."""
        motifs = [
            Motif.from_weights(matrix.cells / CELLS_PER_WEIGHT, str(index))
            for index, matrix in enumerate(self._matrices)
        ]
        return Scanner(
            motifs,
            Background(self._frequencies),
            score=self.table.find_engine_thresholds(is_passing),
            strand="both" if self._has_both_strands else "forward",
            threads=self._settings.threads,
        )

    def _count_entries(self, source: SequenceSource) -> NDArray[np.int64]:
        hit_counts = np.zeros(len(self.table.pvalues), np.int64)
        with closing(self._scanner.map_batches(self._find_entries, source)) as results:
            for _, entries in results:
                np.add.at(hit_counts, entries, 1)
        return hit_counts

    def _find_entries(self, batch: HitBatch) -> tuple[HitBatch, NDArray[np.intp]]:
        if self._settings.max_strand:
            batch = select_better_strands(batch)
        return batch, self.table.find_entries(batch.motif_index, batch.score)

    def _make_sites(self, batch: HitBatch) -> Sites:
        return make_sites(
            *self._find_entries(batch),
            parses_coordinates=self._settings.parses_coordinates,
            base_count=self._base_count,
        )

    def _select_sites(self, batch: HitBatch) -> tuple[NDArray[np.intp], Sites]:
        """Return the entries of all hits in `batch`, and the sites that the output needs."""
        sites = self._make_sites(batch)
        if self._settings.best_site:
            return sites.entries, sites.select(sites.find_best())
        return sites.entries, sites
