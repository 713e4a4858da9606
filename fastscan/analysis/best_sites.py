"""The best site of each motif in each sequence."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.dense_scan import SegmentBatch, map_dense_scores, open_entire_sequences
from fastscan.kernels.best_keys import NO_KEY
from fastscan.kernels.hit_rows import SCORE
from fastscan.results.hit_batch import HitBatch
from fastscan.results.hits import Hits
from fastscan.scanning.best_hits import BestHitConverter
from fastscan.scanning.hit_filters import compact_batch
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike
from fastscan.sequences.pipeline import ProgressCallback, SegmentResults, join_segments

_MAX_ACCUMULATED_ROWS_PER_MOTIF = 4


def best_sites(
    scanner: Scanner,
    sequences: SequencesLike,
    regions: RegionsLike | None = None,
    *,
    progress: ProgressCallback | None = None,
) -> Hits:
    """Find the highest-scoring site of each motif in each sequence.

    Of sites with equal scores, the leftmost is chosen, and then + over -.

    Parameters
    ----------
    scanner : Scanner
        The motifs, background and strands. Its thresholds are ignored.
    sequences, regions
        As for `Scanner.scan`. With `regions`, each region is one sequence.
    progress : callable, optional
        Called with the number of bases scanned since its previous call.

    Returns
    -------
    Hits
        In the row order of a scan. A sequence without a window for a motif has no row for it.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
    >>> fastscan.best_sites(scanner, ["GGACACTCTCGG"]).site.tolist()
    ['ACACTCTC']
    """
    check_scanner(scanner)
    short_scanner = scanner.engines.short_best_site_scanner
    if short_scanner is not None and progress is None:
        hits, sequences = scanner.try_short_scan(short_scanner, sequences, regions)
        if hits is not None:
            return hits
    source = scanner.open_sequences(sequences, regions)
    batches = list(map_best_sites(scanner, compact_batch, source, progress))
    return Hits(scanner.engines.best_hit_converter.schema, batches, source.region_columns)


def map_best_sites[Result](
    scanner: Scanner,
    function: Callable[[HitBatch], Result],
    sequences: SequencesLike,
    progress: ProgressCallback | None = None,
) -> Generator[Result]:
    """Yield `function` of each batch of the rows of `best_sites`, as `Scanner.map_batches` does.

    No batch is empty.
    """
    convert_keys = partial(_convert_keys, scanner.engines.best_hit_converter, function)
    source = open_entire_sequences(sequences)
    with closing(map_dense_scores(convert_keys, scanner, source, progress)) as runs:
        nonempty_runs = (run for run in runs if run.values)
        for run in join_segments(nonempty_runs, BestSiteAccumulator.merge):
            for value in run.values:
                if isinstance(value, BestSiteAccumulator):
                    yield from map(function, value.get_best_batches())
                else:
                    yield value


def _convert_keys[Result](
    converter: BestHitConverter,
    function: Callable[[HitBatch], Result],
    segments: SegmentBatch,
    keys: NDArray[np.int64],
) -> SegmentResults[None]:
    """Return `function` of the hits of the complete sequences in `segments`, if they have any.

    A segment of a split sequence, before or after them, gives a `BestSiteAccumulator`.
    """
    make_batch = partial(converter.make_batch, segments.chunk)
    values: list[Result | BestSiteAccumulator] = []
    if segments.is_continuation:
        values.append(BestSiteAccumulator(make_batch(keys[:1])))
        keys = keys[1:]
    ends_with_split_sequence = segments.is_continued and len(keys) > 0
    complete_keys = keys[:-1] if ends_with_split_sequence else keys
    if len(complete_keys) and len(complete_batch := make_batch(complete_keys)):
        values.append(function(complete_batch))
    if ends_with_split_sequence:
        values.append(BestSiteAccumulator(make_batch(keys[-1:])))
    return SegmentResults(values, segments.is_continued, None)


class BestSiteAccumulator:
    """The best sites in consecutive segments of one sequence, starting with those in `batch`.

    The rows stay in batches, because each batch refers to the chunk that holds its sites' bases.
    """

    def __init__(self, batch: HitBatch) -> None:
        self._best_scores = np.full(len(batch.schema.motif_ids), NO_KEY)
        self._best_scores[batch.motif_index] = batch.rows[:, SCORE]
        self._batches = [batch]
        self._row_count = len(batch)

    def merge(self, later: BestSiteAccumulator) -> Self:
        """Add the sites of the segments that follow. On equal scores, the earlier site stays."""
        for batch in later._batches:
            better_sites = batch.select(batch.rows[:, SCORE] > self._best_scores[batch.motif_index])
            if len(better_sites):
                self._best_scores[better_sites.motif_index] = better_sites.rows[:, SCORE]
                self._batches.append(compact_batch(better_sites))
                self._row_count += len(better_sites)
        if self._row_count > _MAX_ACCUMULATED_ROWS_PER_MOTIF * len(self._best_scores):
            self._batches = self.get_best_batches()
            self._row_count = sum(map(len, self._batches))
        return self

    def get_best_batches(self) -> list[HitBatch]:
        """Return the best site of each motif, as nonempty batches in scan order."""
        batches = (
            batch.select(batch.rows[:, SCORE] == self._best_scores[batch.motif_index])
            for batch in self._batches
        )
        return list(filter(len, batches))
