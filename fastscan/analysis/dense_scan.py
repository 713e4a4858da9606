"""Score every window of the input, in batches of bounded size."""

from collections.abc import Callable, Generator
from contextlib import closing
from itertools import chain
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.dense_engine import DenseEngine
from fastscan.errors import InputError
from fastscan.kernels.runtime.arithmetic import divide_rounding_up
from fastscan.parallel import map_in_order
from fastscan.scanning.config import RELATIVE_STRANDS
from fastscan.scanning.input_checks import InputChecker
from fastscan.scanning.scanner import Scanner
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource, open_sequences
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import ProgressCallback, map_chunks

# A chunk has about this many bases times motifs, which take milliseconds to score. Its size is a
# power of two that depends on nothing else, so that an occupancy is always summed in one order.
_CHUNK_WORK = 1 << 25
_MIN_CHUNK_SIZE = 1 << 17
MAX_CHUNK_SIZE = 1 << 20
MAX_BATCH_CELLS = 1 << 18  # Segments times motifs.

type DenseValue = Literal["best-key", "best-score", "occupancy"]

_ENGINE_METHODS: dict[DenseValue, Callable[..., NDArray[Any]]] = {
    "best-key": DenseEngine.find_best_keys,
    "best-score": DenseEngine.find_best_scores,
    "occupancy": DenseEngine.compute_occupancy,
}


class SegmentBatch(NamedTuple):
    """Consecutive segments of a chunk. The first and the last may be incomplete sequences.

    Attributes
    ----------
    first_segment
        The index of the batch's first segment in `chunk`.
    starts, stops
        Each segment's range of window starts in `chunk.sequence`.
    is_continuation
        Whether the first segment's sequence began in an earlier batch.
    is_continued
        Whether the last segment's sequence continues in the next batch.
    """

    chunk: Chunk
    first_segment: int
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]
    is_continuation: bool
    is_continued: bool


def map_dense_scores[Result](
    function: Callable[[SegmentBatch, NDArray[Any]], Result],
    scanner: Scanner,
    source: SequenceSource,
    progress: ProgressCallback | None = None,
    *,
    value: DenseValue = "best-key",
) -> Generator[Result]:
    """Yield `function(batch, values)` for each batch of `source`, computed on the worker threads.

    `values` is indexed by segment and motif. According to `value`, it holds the key of the best
    window, its score in bits, or the sum of 2^score.
    """
    config = scanner.config
    input_checker = InputChecker(config, source)
    scorer = _BatchScorer(scanner, value)
    motif_count = len(config.motifs)
    chunk_size = max(_CHUNK_WORK >> (motif_count - 1).bit_length(), _MIN_CHUNK_SIZE)
    # A cell of occupancy takes the least time and memory.
    max_cell_count = 2 * MAX_BATCH_CELLS if value == "occupancy" else MAX_BATCH_CELLS

    def split_chunk(chunk: Chunk) -> list[SegmentBatch]:
        input_checker.record_chunk(chunk)
        return _split_chunk(chunk, max(max_cell_count // motif_count, 1))

    def process_batch(batch: SegmentBatch) -> tuple[Result, int]:
        base_count = int((batch.stops - batch.starts).sum()) if progress else 0
        return function(batch, scorer.score_batch(batch)), base_count

    # Each batch is a task of its own, as one task computes its results one after another.
    batch_lists = map_chunks(
        split_chunk,
        source,
        chunk_size=min(chunk_size, MAX_CHUNK_SIZE),
        overlap=config.overlap,
        threads=config.thread_count,
        with_flanks=config.has_gc_bins and value == "best-key",
    )
    results = map_in_order(process_batch, chain.from_iterable(batch_lists), config.thread_count)
    with closing(batch_lists), closing(results):
        for result, base_count in results:
            if progress is not None and base_count:
                progress(base_count)
            yield result
    input_checker.warn_if_no_bases()


def open_entire_sequences(
    sequences: SequencesLike, regions: RegionsLike | None = None
) -> SequenceSource:
    """Open an input for results per sequence, rejecting a shard that may split a sequence."""
    source = open_sequences(sequences, regions)
    if source.splits_sequences:
        raise InputError("results per sequence need entire sequences: use shard(..., whole=True)")
    return source


def _split_chunk(chunk: Chunk, max_segment_count: int) -> list[SegmentBatch]:
    """Split `chunk` into batches of about equal numbers of segments."""
    starts = chunk.segment_offsets
    stops = chunk.segment_ends
    batch_size = divide_rounding_up(len(starts), divide_rounding_up(len(starts), max_segment_count))
    return [
        SegmentBatch(
            chunk,
            first,
            starts[first : first + batch_size],
            stops[first : first + batch_size],
            is_continuation=first == 0 and chunk.preceding_base_count > 0,
            is_continued=first + batch_size >= len(starts) and chunk.is_continued,
        )
        for first in range(0, len(starts), batch_size)
    ]


class _BatchScorer:
    """Applies the engine of each segment's strand. Any number of threads may use it."""

    def __init__(self, scanner: Scanner, value: DenseValue) -> None:
        self._score_ranges = _ENGINE_METHODS[value]
        self._dtype = np.int64 if value == "best-key" else np.float64
        config = scanner.config
        # A relative strand needs a second engine, for the regions on the minus strand.
        plus_strand, minus_strand = RELATIVE_STRANDS.get(config.strand, (None, None))
        self._engine = scanner.engines.get_dense_engine(plus_strand)
        self._minus_region_engine = None
        if minus_strand is not None:
            self._minus_region_engine = scanner.engines.get_dense_engine(minus_strand)

    def score_batch(self, batch: SegmentBatch) -> NDArray[Any]:
        """Return the values by segment and motif."""
        sequence = batch.chunk.sequence
        if self._minus_region_engine is None or batch.chunk.region_strands is None:
            return self._score_ranges(self._engine, sequence, batch.starts, batch.stops)
        is_minus = batch.chunk.region_strands[batch.first_segment :][: len(batch.starts)] < 0
        values = np.empty((len(is_minus), self._engine.motif_count), self._dtype)
        for engine, rows in ((self._engine, ~is_minus), (self._minus_region_engine, is_minus)):
            values[rows] = self._score_ranges(
                engine, sequence, batch.starts[rows], batch.stops[rows]
            )
        return values
