"""`Scanner`, the public entry point of a threshold scan."""

import functools
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Literal

import numpy as np

from fastscan.engine.motif_groups import STRANDS
from fastscan.errors import InputError, LimitError
from fastscan.formats import MotifsLike, read_motifs
from fastscan.models.background import Background
from fastscan.models.motif import Motif
from fastscan.results.hit_batch import HitBatch, HitSchema
from fastscan.results.hits import Hits
from fastscan.scanning.config import RELATIVE_STRANDS, ScanConfig, ScanStrand
from fastscan.scanning.engine_cache import EngineCache
from fastscan.scanning.excluded_motifs import warn_about_excluded_consensus
from fastscan.scanning.hit_filters import (
    HitFilter,
    UpperBoundTracker,
    add_relative_score,
    compact_batch,
    select_hits_within_regions,
)
from fastscan.scanning.input_checks import InputChecker
from fastscan.scanning.motif_thresholds import ThresholdLike, get_homer_thresholds
from fastscan.scanning.pipeline import FixedThresholdPlanner, ScanPlanner, map_hit_batches
from fastscan.scanning.short_scan import ShortScanner, ShortThresholdScanner
from fastscan.scanning.thresholds import (
    resolve_thresholds,
)
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource, open_sequences
from fastscan.sequences.genome_cache import GenomeCache
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.sequences.region_union import RegionUnion
from fastscan.sequences.short_inputs import (
    fetch_short_regions,
    get_short_sequences,
    parse_short_regions,
)
from fastscan.significance import Method, ScoreDistribution
from fastscan.significance.tail_collection import TailCollection
lazy from fastscan.scanning.multiple_testing import MultipleTestingPlanner
lazy from fastscan.scanning.threshold_tables import Cutoffs, make_cutoff_table

MAX_MOTIFS = 200_000
MAX_CHUNK_SIZE = 1 << 30


class Scanner:
    """Motifs, a background and thresholds, prepared for any number of scans.

    A hit must pass every threshold that is given. If none is given, `pvalue` is 1e-4 and
    `include_consensus` is on. A scanner is immutable, and can be pickled, forked and used from many
    threads at once.

    `pvalue`, `score` and `relative_score` take one number, or one for each motif: a sequence in
    the order of `motifs`, or a mapping from motif IDs. A motif's `score` may also be a sequence
    with one number for each GC bin of `background`.

    Parameters
    ----------
    motifs : Motif, Biopython motif, path, or an iterable of these
        The motifs to scan with, at most 200,000.
    background : Background
        The null model of the scores and p-values. If it has GC bins, a window's p-value is that
        under the chain of its bin.
    pvalue : float, sequence or mapping, optional
        The maximum p-value, for one window on one strand.
    corrected : float, optional
        The maximum Bonferroni-corrected p-value: the p-value times the number of scored windows
        in the hit's sequence.
    qvalue : float, optional
        The maximum Benjamini-Hochberg q-value, over all windows of the hit's motif in one scan.
    with_qvalues : bool
        Whether to add the column `qvalue` without a `qvalue` threshold. It is computed from the
        windows with a p-value that the thresholds admit, so it is an upper bound.
    score : float, sequence, mapping or "homer", optional
        The minimum score, in bits or in the units of a weight matrix. "homer" scores motifs from a
        HOMER file as HOMER does (see `Motif.as_homer_weights`), and applies the file's thresholds.
    relative_score : float, sequence or mapping, optional
        The minimum model score, scaled from 0 for the model's worst k-mer to 1 for its best.
    include_consensus : bool, optional
        Whether a window that scores at least as high as its motif's consensus, with a p-value of at
        most 0.01, is a hit regardless of `pvalue` and `score`. A short motif may have no other
        hits. The default is true only if no threshold is given.
    strand : {"both", "forward", "reverse", "sense", "antisense"}
        The strands to scan. The last two are relative to each region's strand.
    merge_overlaps : bool
        Whether to drop each hit that overlaps a better hit of the same motif, on either strand. Of
        equal scores + is kept, then the 5'-most, so a palindrome or a homopolymer run counts once.
    mask_lowercase : bool
        Whether lowercase bases are read as N.
    score_background : Background, optional
        The background of the scores. `background` then sets only the p-values.
    method, samples, seed
        How p-values are computed; see `score_distribution`.
    threads : int, optional
        The number of worker threads. The default is the number of CPUs available to the process.
    chunk_size : int, optional
        The number of bases in one task of a thread. The default depends on the work per base.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4, "AC_repeat")
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform(), pvalue=2e-5)
    >>> scanner.scan(["GGACACACACGG"]).start.tolist()
    [2]
    """

    __slots__ = ("_config", "_engine_cache", "_fixed_planner", "_genome_cache", "_short_scanner")

    def __init__(
        self,
        motifs: MotifsLike,
        background: Background,
        pvalue: ThresholdLike | None = None,
        *,
        corrected: float | None = None,
        qvalue: float | None = None,
        with_qvalues: bool = False,
        score: ThresholdLike | Literal["homer"] | None = None,
        relative_score: ThresholdLike | None = None,
        include_consensus: bool | None = None,
        strand: ScanStrand = "both",
        merge_overlaps: bool = False,
        mask_lowercase: bool = False,
        score_background: Background | None = None,
        method: Method = "auto",
        samples: int | None = None,
        seed: int = 0,
        threads: int | None = None,
        chunk_size: int | None = None,
    ) -> None:
        strands = [*STRANDS, *RELATIVE_STRANDS]
        if strand not in strands:
            raise InputError(f"strand is {strand!r}, expected one of {', '.join(strands)}")
        if chunk_size is not None and not 1 <= chunk_size <= MAX_CHUNK_SIZE:
            raise InputError(f"chunk_size is {chunk_size}, expected 1 to {MAX_CHUNK_SIZE:,}")
        _check_background(background, "background")
        motifs = _prepare_motifs(motifs, score_background)
        if isinstance(score, str) and score == "homer":
            if score_background is not None:
                raise InputError("HOMER's scores have a uniform background: omit score_background")
            score = get_homer_thresholds(motifs)
            motifs = tuple(motif.as_homer_weights() for motif in motifs)
        thresholds = resolve_thresholds(
            motifs,
            background.gc_bin_count,
            pvalue=pvalue,
            corrected=corrected,
            qvalue=qvalue,
            score=score,
            relative_score=relative_score,
            with_qvalues=with_qvalues,
            include_consensus=include_consensus,
        )
        tails = TailCollection(motifs, background, method, samples, seed, threads)
        tails.check_resolution(thresholds.min_probability)
        if thresholds.pvalue is not None:
            tails.extend(np.inf, np.reshape(thresholds.pvalue, (-1, 1)))
        config = ScanConfig(
            motifs=motifs,
            background=background,
            tails=tails,
            thresholds=thresholds,
            strand=strand,
            mask_lowercase=bool(mask_lowercase),
            schema=HitSchema(motifs, thresholds.optional_columns, threads),
            threads=threads,
            chunk_size=chunk_size,
            merge_overlaps=bool(merge_overlaps),
        )
        if thresholds.pvalue is not None:
            warn_about_excluded_consensus(config, thresholds.max_consensus_pvalue)
        self._build_engines(config)

    def _build_engines(self, config: ScanConfig) -> None:
        self._config = config
        # Under `corrected`, the engines depend on the input and are built as scans need them.
        self._engine_cache = EngineCache(config)
        self._fixed_planner = None
        self._genome_cache = GenomeCache()
        self._short_scanner = None
        if config.thresholds.has_multiple_testing:
            return
        engine = self._engine_cache.get_engine()
        self._fixed_planner = FixedThresholdPlanner(engine, config.chunk_size)
        has_hit_filters = config.merge_overlaps or config.has_relative_strand
        if not has_hit_filters and config.max_sampled_scores is None:
            self._short_scanner = ShortThresholdScanner(engine, config)

    def __getstate__(self) -> ScanConfig:
        # An engine's tables are specific to this CPU, and are quick to rebuild for another.
        return self._config

    def __setstate__(self, config: ScanConfig) -> None:
        self._build_engines(config)

    @property
    def motifs(self) -> tuple[Motif, ...]:
        """The motifs, in input order."""
        return self._config.motifs

    @property
    def background(self) -> Background:
        """The background of the p-values."""
        return self._config.background

    @property
    def distributions(self) -> tuple[ScoreDistribution, ...]:
        """The score distribution of each motif, under the background's pooled chain."""
        return self._config.distributions

    @property
    def threads(self) -> int:
        """The number of worker threads."""
        return self._config.thread_count

    @property
    def config(self) -> ScanConfig:
        """The validated settings. For use within fastscan."""
        return self._config

    @property
    def engines(self) -> EngineCache:
        """The engines, which are kept for later calls. For use within fastscan."""
        return self._engine_cache

    def get_cutoffs(self) -> Cutoffs:
        """Return what `pvalue`, `score` and `relative_score` require of each motif's hits.

        The thresholds `corrected` and `qvalue` depend on the input, and are not included.

        Returns
        -------
        Cutoffs
            One row for each motif: `motif`, `name`, the minimum `score` of a hit (infinite if no
            k-mer passes), the `max_pvalue` that a hit can have, and `relative_score` if it is set.
            A scanner with these scores as its thresholds finds the same hits. If the background
            has GC bins, there is instead a row for each bin, from `min_gc` up to `max_gc`, and
            those thresholds are `score.reshape(motif_count, -1)`.

        Examples
        --------
        >>> import fastscan
        >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4, "AC_repeat")
        >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform(), {"AC_repeat": 1e-4})
        >>> cutoffs = scanner.get_cutoffs()
        >>> cutoffs.score.round(1).tolist(), cutoffs.max_pvalue.tolist() == [4.0**-8]
        ([15.1], True)
        """
        return make_cutoff_table(self._config)

    def scan(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        unique: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Hits:
        """Find all hits in `sequences`.

        Parameters
        ----------
        sequences : path, list, dict or array
            A FASTA file (a str is always a path), or DNA in memory.
        regions : path, Regions or iterable of tuples, optional
            Scan only these regions: a BED file, or `(name, start, end[, label])` tuples.
        unique : bool
            With `regions`, report each genomic site once, as for `sequences.open_sequences`.
        progress : callable, optional
            Called with the number of bases scanned since its previous call.

        Returns
        -------
        Hits
            Ordered by sequence, start and motif, with + before -.

        Examples
        --------
        >>> import fastscan
        >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
        >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
        >>> hits = scanner.scan({"first": "ACACACACGG", "second": "CCGTGTGTGT"})
        >>> hits.sequence.tolist(), hits.strand.tolist()
        (['first', 'second'], ['+', '-'])
        """
        if self._short_scanner is not None and progress is None and not unique:
            hits, sequences = self.try_short_scan(self._short_scanner, sequences, regions)
            if hits is not None:
                return hits
        source = self.open_sequences(sequences, regions, unique=unique)
        batches = list(filter(len, self.map_batches(compact_batch, source, progress)))
        return Hits(self._config.schema, batches, source.region_columns)

    def stream(
        self,
        sequences: SequencesLike,
        regions: RegionsLike | None = None,
        *,
        unique: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Generator[Hits]:
        """Yield the hits of `scan` in batches, with bounded memory.

        Parameters
        ----------
        sequences, regions, unique, progress
            As for `scan`.

        Yields
        ------
        Hits
            Consecutive, nonempty batches. A scan without hits yields one empty batch.

        Examples
        --------
        >>> import fastscan
        >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
        >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
        >>> sum(len(hits) for hits in scanner.stream(["AC" * 1000]))
        997
        """
        source = self.open_sequences(sequences, regions, unique=unique)
        schema = self._config.schema
        has_hits = False
        with closing(self.map_batches(compact_batch, source, progress)) as batches:
            for batch in filter(len, batches):
                has_hits = True
                yield Hits(schema, [batch], source.region_columns)
        if not has_hits:
            yield Hits(schema, [], source.region_columns)

    def try_short_scan(
        self, short_scanner: ShortScanner, sequences: SequencesLike, regions: RegionsLike | None
    ) -> tuple[Hits | None, SequencesLike]:
        """Return the hits of a short input or None, and `sequences`, which this may have opened.

        For use within fastscan.
        """
        hits = None
        if regions is None:
            hits = short_scanner.try_scan_string(sequences)
            if hits is None:
                sequences = open_sequences(sequences)
                hits = short_scanner.try_scan(get_short_sequences(sequences))
        elif rows := parse_short_regions(regions):
            sequences = self._genome_cache.open_genome(sequences)
            short_regions = fetch_short_regions(sequences, rows, self._config.has_gc_bins)
            hits = short_scanner.try_scan(short_regions, has_regions=True)
        return hits, sequences

    def open_sequences(
        self, sequences: SequencesLike, regions: RegionsLike | None = None, *, unique: bool = False
    ) -> SequenceSource:
        """Call `sequences.open_sequences`, and keep a genome's index for the next call.

        For use within fastscan. The caller must not close the result.
        """
        if regions is not None:
            sequences = self._genome_cache.open_genome(sequences)
        return open_sequences(sequences, regions, unique=unique)

    def map_batches[Result](
        self,
        function: Callable[[HitBatch], Result],
        sequences: SequencesLike,
        progress: ProgressCallback | None = None,
        *,
        threads: int | None = None,
        with_flanks: bool = False,
    ) -> Generator[Result]:
        """Apply `function` to each batch of hits on the worker threads, and yield in order.

        For use within fastscan: the writers and the analyses are built on it. Every chunk gives at
        least one batch, which may be empty. `progress` is called with the number of bases scanned
        since its previous call. `threads` overrides the scanner's thread count. With
        `with_flanks`, each batch's chunk has its `flanks`.
        """
        config = self._config
        thread_count = threads or config.thread_count
        source = open_sequences(sequences)
        input_checker = InputChecker(config, source)
        depends_on_region = config.thresholds.corrected is not None or config.has_relative_strand
        if isinstance(source, RegionUnion) and depends_on_region:
            raise InputError(
                "unique merges the regions, so it excludes corrected p-values "
                "and the strands sense and antisense"
            )
        planner: ScanPlanner | None = self._fixed_planner
        if planner is None:
            source = source.make_rereadable()
            planner = MultipleTestingPlanner(config, source, thread_count, self._engine_cache)

        hit_filters: list[HitFilter] = [input_checker.record_batch]
        if isinstance(source, RegionUnion):
            hit_filters.append(functools.partial(select_hits_within_regions, source))
        if config.thresholds.relative_score is not None:
            hit_filters.append(functools.partial(add_relative_score, config))
        tracker = None
        if config.max_sampled_scores is not None:
            tracker = UpperBoundTracker(config.schema, config.max_sampled_scores)
            hit_filters.append(tracker.record_hits)

        yield from map_hit_batches(
            function, config, planner, source, thread_count, hit_filters, progress, with_flanks
        )
        input_checker.warn_if_no_bases()
        if tracker is not None:
            tracker.warn_about_upper_bounds()

    def __repr__(self) -> str:
        thresholds = ", ".join(
            f"{name} by motif" if isinstance(value, np.ndarray) else f"{name}={value:g}"
            for name, value in self._config.thresholds._asdict().items()
            if value is not None and name != "include_consensus"
        )
        if self._config.thresholds.include_consensus:
            thresholds += ", include_consensus=True"
        return f"<Scanner of {len(self.motifs):,} motifs, {thresholds}>"


def check_scanner(scanner: object) -> None:
    """Raise an error unless the argument `scanner` of a public function is a `Scanner`."""
    if not isinstance(scanner, Scanner):
        raise InputError(
            f"scanner is of type {type(scanner).__name__}, expected a Scanner: "
            "pass fastscan.Scanner(motifs, background)"
        )


def _prepare_motifs(motifs: MotifsLike, score_background: Background | None) -> tuple[Motif, ...]:
    """Convert `motifs` to a tuple of `Motif`, as weights against `score_background` if given."""
    motifs = tuple(read_motifs(motifs))
    if len(motifs) > MAX_MOTIFS:
        raise LimitError(f"there are {len(motifs):,} motifs; the limit is {MAX_MOTIFS:,}")
    if score_background is None:
        return motifs
    _check_background(score_background, "score_background")
    return tuple(motif.as_weights(score_background) for motif in motifs)


def _check_background(background: object, parameter_name: str) -> None:
    if not isinstance(background, Background):
        raise InputError(
            f"{parameter_name} is of type {type(background).__name__}, expected a Background: "
            "use Background.fit, .read or .uniform"
        )
