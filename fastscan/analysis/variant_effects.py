"""The sites that variants create, destroy or change."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.allele_scoring import COLUMN_TYPES, AlleleScorer
from fastscan.errors import InputError
from fastscan.parallel import Task, run_in_order
from fastscan.results.packed_columns import PackedBatch, PackedSchema
from fastscan.results.table import Table
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource, open_sequences
from fastscan.sequences.allele_batches import AlleleBatch
from fastscan.sequences.haplotypes import AlleleNormalizer, Edits
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.sequences.region_source import RegionSource
from fastscan.sequences.variant_tables import SkipLog, VariantReader, VariantsLike

EFFECT_SCHEMA = PackedSchema(COLUMN_TYPES)
_MAX_BATCH_CELLS = 1 << 21  # Input rows times motifs.
_MAX_BATCH_ROWS = 1 << 13
_HITS_PER_BATCH = 1 << 16  # Expected at the spans of a batch of substitutions.
_ASSUMED_PVALUE = 2e-3  # Of a threshold on scores.


class VariantEffects(Table):
    """The table that `variants` returns and describes."""

    text_formats = EFFECT_SCHEMA.text_formats
    chrom: NDArray[np.object_]
    pos: NDArray[np.int64]
    id: NDArray[np.object_]
    ref: NDArray[np.object_]
    alt: NDArray[np.object_]
    motif: NDArray[np.object_]
    name: NDArray[np.object_]
    delta: NDArray[np.float64]
    ref_score: NDArray[np.float64]
    alt_score: NDArray[np.float64]
    ref_pvalue: NDArray[np.float64]
    alt_pvalue: NDArray[np.float64]
    ref_start: NDArray[np.int64]
    alt_start: NDArray[np.int64]
    ref_strand: NDArray[np.object_]
    alt_strand: NDArray[np.object_]
    ref_site: NDArray[np.object_]
    alt_site: NDArray[np.object_]
    effect: NDArray[np.object_]


def variants(
    scanner: Scanner,
    genome: SequencesLike,
    vcf: VariantsLike,
    *,
    regions: RegionsLike | None = None,
    skip_invalid: bool = False,
    progress: ProgressCallback | None = None,
) -> VariantEffects:
    """Score both alleles of each variant, for every motif with a hit that overlaps either.

    A variant is a change of haplotype, so its rows do not depend on how its alleles are padded or
    aligned. For an indel in a repeat, the sites that overlap any part of the repeat are compared.

    Parameters
    ----------
    scanner : Scanner
        The motifs and the threshold, which cannot be `corrected` or `qvalue`.
    genome : path, list, dict or array
        The reference sequences, as for `Scanner.scan`.
    vcf : path, DataFrame or iterable of tuples
        The variants: a VCF file, a table or data frame with named columns, or tuples
        `(chrom, pos, ref, alt)` or `(chrom, pos, id, ref, alt)`. `pos` is 1-based, and `alt` may
        list several alleles, separated by commas.
    regions : path, Regions or iterable of tuples, optional
        Keep only the variants that overlap one of these regions.
    skip_invalid : bool
        Whether records that do not match `genome` are skipped and counted in a warning, rather
        than raising an error.
    progress : callable, optional
        Called with the number of alternative alleles scored since its previous call.

    Returns
    -------
    VariantEffects
        One row for each alternative allele and motif. `chrom`, `pos` (1-based), `id`, `ref` and
        `alt` are from the input, and `motif` and `name` identify the motif. `delta` is the best
        overlapping model score (log2 M, or the sum of weights) of the alternative allele minus that
        of the reference. `ref_score`, `ref_pvalue`, `ref_start` (0-based), `ref_strand` and
        `ref_site`, and the same with `alt_`, describe each allele's best overlapping site. They are
        NaN, -1 or "." for an allele without an overlapping window. `effect` is "gained" if only
        the alternative allele has a hit, "lost" if only the reference has one, else "retained".

    Examples
    --------
    >>> import fastscan
    >>> scanner = fastscan.Scanner("examples/motifs.jaspar", fastscan.Background.uniform(), 1e-3)
    >>> effects = fastscan.variants(scanner, "examples/genome.fa", "examples/variants.vcf")
    >>> effects.columns[:8]
    ('chrom', 'pos', 'id', 'ref', 'alt', 'motif', 'name', 'delta')
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform(), 1e-4)
    >>> effects = fastscan.variants(scanner, {"probe": "GACACACACG"}, [("probe", 4, "A", "G")])
    >>> effects["effect"].tolist()
    ['lost']
    """
    check_scanner(scanner)
    tables = [
        VariantEffects({name: np.empty(0, dtype) for name, dtype in COLUMN_TYPES.items()}),
        *stream_variants(
            scanner, genome, vcf, regions=regions, skip_invalid=skip_invalid, progress=progress
        ),
    ]
    columns = {name: np.concatenate([table[name] for table in tables]) for name in COLUMN_TYPES}
    return VariantEffects(columns)


def stream_variants(
    scanner: Scanner,
    genome: SequencesLike,
    vcf: VariantsLike,
    *,
    regions: RegionsLike | None = None,
    skip_invalid: bool = False,
    progress: ProgressCallback | None = None,
) -> Generator[VariantEffects]:
    """Yield the rows of `variants` in batches, with bounded memory.

    Parameters
    ----------
    scanner, genome, vcf, regions, skip_invalid, progress
        As for `variants`.

    Yields
    ------
    VariantEffects
        Consecutive, nonempty batches of rows.

    Examples
    --------
    >>> import fastscan
    >>> scanner = fastscan.Scanner("examples/motifs.jaspar", fastscan.Background.uniform(), 1e-3)
    >>> tables = fastscan.stream_variants(scanner, "examples/genome.fa", "examples/variants.vcf")
    >>> any((table["delta"] < -5).any() for table in tables)
    True
    """
    check_scanner(scanner)
    source = open_sequences(genome, regions)
    yield from map_effects(_make_table, scanner, source, VariantReader(vcf, skip_invalid), progress)


def map_effects[Result](
    function: Callable[[PackedBatch], Result],
    scanner: Scanner,
    source: SequenceSource,
    reader: VariantReader,
    progress: ProgressCallback | None = None,
) -> Generator[Result]:
    """Apply `function` to each batch of rows on the worker threads, and yield in order."""
    config = scanner.config
    if config.thresholds.has_multiple_testing:
        raise InputError("variants need a threshold on single sites, not corrected or qvalue")
    if source.is_shard:
        raise InputError("shards of a genome would repeat each other's variants: split the VCF")
    region_filter = None
    if isinstance(source, RegionSource) and source.has_regions:
        region_filter = _RegionFilter(source)
    normalizer = AlleleNormalizer(reader, source.open_reference(), config.overlap)
    scorer = AlleleScorer(scanner)

    def score_batch(alleles: AlleleBatch) -> Task[tuple[list[Result], _BatchSummary | None]]:
        skip_log = SkipLog()
        # The last result carries the summary, so that most tasks finish in one step.
        results: list[Result] = []
        for edits in normalizer.iter_edits(alleles, skip_log):
            if region_filter is not None:
                edits = region_filter.select_edits(edits)
            for effects in scorer.iter_effects(edits):
                if results:
                    yield (results, None), False
                results = [function(effects)]
        yield (results, _BatchSummary(len(alleles.pos), skip_log)), True

    tasks = map(score_batch, reader.iter_batches(_choose_batch_size(config)))
    with closing(run_in_order(tasks, config.thread_count, extra_task_count=1)) as steps:
        for results, summary in steps:
            yield from results
            if summary is not None:
                reader.skip_log.add_log(summary.skip_log)
                if progress is not None:
                    progress(summary.allele_count)
    reader.issue_warnings()


def _choose_batch_size(config: ScanConfig) -> int:
    """Return the number of input rows in a batch, which bounds its time and its memory."""
    widths = config.schema.motif_widths
    pvalues = _ASSUMED_PVALUE if config.thresholds.pvalue is None else config.thresholds.pvalue
    hits_per_row = 4 * np.sum(pvalues * widths)  # Of two alleles, on two strands.
    size_by_hits = _HITS_PER_BATCH / max(hits_per_row, 1)
    return max(int(min(size_by_hits, _MAX_BATCH_CELLS / len(widths), _MAX_BATCH_ROWS)), 1)


class _BatchSummary(NamedTuple):
    """What a task reports with its last result."""

    allele_count: int
    skip_log: SkipLog


def _make_table(batch: PackedBatch) -> VariantEffects:
    return VariantEffects({name: batch[name] for name in COLUMN_TYPES})


class _RegionFilter:
    """Keeps the edits whose span overlaps a region of `source`."""

    def __init__(self, source: RegionSource) -> None:
        regions = source.merge_regions()
        self._reference = regions.open_reference()
        # Coordinates count through the concatenated records, so one search covers all of them.
        self._record_offsets = np.cumsum(self._reference.lengths) - self._reference.lengths
        is_nonempty = regions.ends > regions.starts
        offsets = self._record_offsets[regions.records[is_nonempty]]
        self._starts = np.sort(regions.starts[is_nonempty] + offsets)
        self._ends = np.sort(regions.ends[is_nonempty] + offsets)

    def select_edits(self, edits: Edits) -> Edits:
        """Return the `edits` that overlap a region. An insertion must have a neighbor in one."""
        record_lengths = self._reference.lengths[edits.records]
        span_lengths = edits.span_lengths[:, 0]
        margins = np.where(span_lengths == 0, 1, 0)
        offsets = self._record_offsets[edits.records]
        starts = offsets + np.maximum(edits.coordinates - margins, 0)
        ends = offsets + np.minimum(edits.coordinates + span_lengths + margins, record_lengths)
        # An overlapping region starts before the span's end, and has not ended by its start.
        started_counts = self._starts.searchsorted(ends)
        ended_counts = self._ends.searchsorted(starts, "right")
        return edits.select(np.flatnonzero(started_counts > ended_counts))
