"""Find transcription-factor binding sites in DNA, with calibrated p-values."""

# The imports are lazy, so that `fastscan --help` loads neither NumPy nor Numba.
lazy from fastscan.analysis.best_sites import best_sites
lazy from fastscan.analysis.calibration import Calibration, calibrate
lazy from fastscan.analysis.enrichment import Enrichment, enrich
lazy from fastscan.analysis.evaluation import Evaluation, evaluate_motifs
lazy from fastscan.analysis.matrices import matrix
lazy from fastscan.analysis.motif_clusters import MotifClusters, cluster_motifs
lazy from fastscan.analysis.motif_similarity import MotifMatches, compare_motifs
lazy from fastscan.analysis.mutagenesis import score_mutations
lazy from fastscan.analysis.position_scores import position_scores
lazy from fastscan.analysis.positional_enrichment import (
    PositionalEnrichment,
    find_positional_enrichment,
)
lazy from fastscan.analysis.score_tracks import (
    ScoreBlock,
    stream_position_scores,
    write_position_scores,
)
lazy from fastscan.analysis.variant_effects import VariantEffects, stream_variants, variants
lazy from fastscan.errors import FastscanWarning, InputError, LimitError
lazy from fastscan.formats import read_motifs, write_motifs
lazy from fastscan.formats.weighted_sites import WeightedSites
lazy from fastscan.learning import (
    BaseCombinations,
    DiscoveredMotifs,
    dependencies,
    discover_motifs,
    learn,
    learn_unaligned,
    sample_peak_sites,
)
lazy from fastscan.learning.dependency_tests.pairwise import Dependencies
lazy from fastscan.models.background import Background
lazy from fastscan.models.motif import Motif
lazy from fastscan.models.scoring import score
lazy from fastscan.report import write_report
lazy from fastscan.results.hits import Hits
lazy from fastscan.results.matrix import Matrix
lazy from fastscan.results.rows import Hit, Row
lazy from fastscan.results.table import Table
lazy from fastscan.scanning.dask_scan import scan_on_dask
lazy from fastscan.scanning.hit_export import arrow_reader, write_hits
lazy from fastscan.scanning.scanner import Scanner
lazy from fastscan.scanning.threshold_tables import Cutoffs
lazy from fastscan.sequences.gene_selection import GeneSelection, select_genes
lazy from fastscan.sequences.regions import Regions, read_promoters, read_regions
lazy from fastscan.significance import ScoreDistribution, score_distribution

__version__ = "0.1.0"

__all__ = [
    "Background",
    "BaseCombinations",
    "Calibration",
    "Cutoffs",
    "Dependencies",
    "DiscoveredMotifs",
    "Enrichment",
    "Evaluation",
    "FastscanWarning",
    "GeneSelection",
    "Hit",
    "Hits",
    "InputError",
    "LimitError",
    "Matrix",
    "Motif",
    "MotifClusters",
    "MotifMatches",
    "PositionalEnrichment",
    "Regions",
    "Row",
    "Scanner",
    "ScoreBlock",
    "ScoreDistribution",
    "Table",
    "VariantEffects",
    "WeightedSites",
    "arrow_reader",
    "best_sites",
    "calibrate",
    "cluster_motifs",
    "compare_motifs",
    "dependencies",
    "discover_motifs",
    "enrich",
    "evaluate_motifs",
    "find_positional_enrichment",
    "learn",
    "learn_unaligned",
    "matrix",
    "position_scores",
    "read_motifs",
    "read_promoters",
    "read_regions",
    "sample_peak_sites",
    "scan_on_dask",
    "score",
    "score_distribution",
    "score_mutations",
    "select_genes",
    "stream_position_scores",
    "stream_variants",
    "variants",
    "write_hits",
    "write_motifs",
    "write_position_scores",
    "write_report",
]
