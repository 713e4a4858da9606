"""Turn the chunks of a sequence source into batches of hits."""

import functools
import math
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol

from fastscan.engine.threshold_engine import ThresholdEngine
from fastscan.parallel import Task
from fastscan.results.hit_batch import HitBatch
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.hit_filters import HitFilter, select_relative_strand
from fastscan.scanning.range_search import RangeSearch
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import ProgressCallback, run_chunk_tasks

# Both count chunks of the engine's size.
_MIN_CHUNKS_PER_THREAD = 16
_MAX_ACTIVE_CHUNKS = 64


class ScanRange(NamedTuple):
    """The window starts of a chunk from the previous range's `stop`, or from 0, up to `stop`."""

    stop: int
    engine: ThresholdEngine
    hit_filters: Sequence[HitFilter] = ()


class ScanPlanner(Protocol):
    """Decides how large the chunks are, and which engine scans which range of a chunk."""

    chunk_size: int

    def plan_chunk(self, chunk: Chunk) -> Sequence[ScanRange]:
        """Return consecutive ranges that end at `chunk.core_length`. Any thread may call this."""


class FixedThresholdPlanner:
    """The planner for thresholds that do not depend on the input: one engine scans everything."""

    def __init__(self, engine: ThresholdEngine, chunk_size: int | None = None) -> None:
        self._engine = engine
        self.chunk_size = chunk_size or engine.chunk_size

    def plan_chunk(self, chunk: Chunk) -> Sequence[ScanRange]:
        """Return one range that covers `chunk`."""
        return [ScanRange(chunk.core_length, self._engine)]


def map_hit_batches[Result](
    function: Callable[[HitBatch], Result],
    config: ScanConfig,
    planner: ScanPlanner,
    source: SequenceSource,
    thread_count: int,
    hit_filters: Sequence[HitFilter] = (),
    progress: ProgressCallback | None = None,
    with_flanks: bool = False,
) -> Generator[Result]:
    """Scan `source` as `planner` directs, and yield `function` of each batch of hits, in order.

    `function` runs on the worker threads, after the filters of the batch's range and then
    `hit_filters`. Every chunk gives at least one batch, which may be empty.
    """
    if config.has_relative_strand:
        hit_filters = [functools.partial(select_relative_strand, config), *hit_filters]
    chunk_size = planner.chunk_size
    if isinstance(planner, FixedThresholdPlanner) and config.chunk_size is None:
        chunk_size = _scale_chunk_size(chunk_size, source, thread_count)
    return run_chunk_tasks(
        functools.partial(_scan_chunk, function, config, planner, hit_filters),
        source,
        chunk_size=chunk_size,
        overlap=config.overlap,
        threads=thread_count,
        progress=progress,
        with_flanks=with_flanks or config.has_gc_bins,
    )


def _scale_chunk_size(chunk_size: int, source: SequenceSource, thread_count: int) -> int:
    """Return a size from the engine's `chunk_size` that bounds the bases in all threads' chunks.

    Each chunk costs some serial time, so a long input gets chunks of up to twice the size.
    """
    is_long = not source.is_in_memory and (
        (source.base_count or math.inf) >= _MIN_CHUNKS_PER_THREAD * thread_count * chunk_size
    )
    max_size = 2 * chunk_size if is_long else chunk_size
    return min(max_size, math.ceil(_MAX_ACTIVE_CHUNKS * chunk_size / thread_count))


def _scan_chunk[Result](
    function: Callable[[HitBatch], Result],
    config: ScanConfig,
    planner: ScanPlanner,
    hit_filters: Sequence[HitFilter],
    chunk: Chunk,
) -> Task[Result]:
    """Yield `function` of each batch of hits in `chunk`, and whether that batch is the last.

    The engine returns before the end of a range when its hit buffer is full, so a range can take
    several batches.
    """
    start = 0
    for stop, engine, range_filters in planner.plan_chunk(chunk):
        search = RangeSearch(config.schema, chunk, stop, engine, (*range_filters, *hit_filters))
        find_hits = search.find_merged_hits if config.merge_overlaps else search.find_hits
        while True:
            batch, start = find_hits(start)
            result = function(batch)
            del batch  # The task stays suspended until its result is consumed.
            if start >= chunk.core_length:
                yield result, True
                return
            yield result, False
            if start == stop:
                break
