"""The chunk pipeline: every pass over a sequence source runs through this module.

`map_chunks` and `run_chunk_tasks` fetch and process chunks in worker threads and yield the results
in input order. `join_segments` then combines the results of a sequence that spans several chunks.
"""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import NDArray

from fastscan.parallel import Task, run_in_order
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import Chunk, PendingChunk

# Called in the consumer's thread with the number of bases processed since the previous call.
type ProgressCallback = Callable[[int], object]


def map_chunks[Result](
    function: Callable[[Chunk], Result],
    source: SequenceSource,
    *,
    chunk_size: int,
    overlap: int,
    threads: int,
    progress: ProgressCallback | None = None,
    with_flanks: bool = False,
) -> Generator[Result]:
    """Yield `function(chunk)` for each chunk of `source`, in input order.

    This is `run_chunk_tasks` with one result for each chunk, and has the same parameters.
    """
    return run_chunk_tasks(
        partial(_make_single_result_task, function),
        source,
        chunk_size=chunk_size,
        overlap=overlap,
        threads=threads,
        progress=progress,
        with_flanks=with_flanks,
    )


def run_chunk_tasks[Result](
    make_task: Callable[[Chunk], Task[Result]],
    source: SequenceSource,
    *,
    chunk_size: int,
    overlap: int,
    threads: int,
    progress: ProgressCallback | None = None,
    with_flanks: bool = False,
) -> Generator[Result]:
    """Run one task for each chunk of `source`, and yield all their results in input order.

    Closing the generator stops the worker threads.

    Parameters
    ----------
    make_task
        A generator function that takes a chunk and yields one or more `(result, is_last)` pairs.
        It runs in the worker threads, at most one result ahead of the consumer, so memory is
        bounded however many results a chunk has.
    source
        The sequences to read.
    chunk_size
        The approximate number of bases in a chunk.
    overlap
        The number of bases repeated where a sequence is split: the largest window width minus 1.
    threads
        The number of worker threads. With 1, all work is done in the calling thread.
    progress
        Receives each chunk's `base_count` just before the chunk's last result is yielded.
    with_flanks
        Whether to fill `Chunk.flanks`.
    """
    pending_chunks = source.iter_chunks(chunk_size, overlap, with_flanks=with_flanks)
    tasks = (_fetch_and_process(make_task, pending_chunk) for pending_chunk in pending_chunks)
    with closing(run_in_order(tasks, threads)) as results:
        for result, completed_base_count in results:
            if progress is not None and completed_base_count:
                progress(completed_base_count)
            yield result


def _make_single_result_task[Result](
    function: Callable[[Chunk], Result], chunk: Chunk
) -> Task[Result]:
    yield function(chunk), True


def _fetch_and_process[Result](
    make_task: Callable[[Chunk], Task[Result]], pending_chunk: PendingChunk
) -> Task[tuple[Result, int]]:
    """Read a chunk and run its task. Each result is paired with the bases that it completes."""
    chunk = pending_chunk()
    for result, is_last in make_task(chunk):
        completed_base_count = chunk.base_count if is_last else 0
        yield (result, completed_base_count), is_last


class SegmentResults[Context](NamedTuple):
    """The results for a run of consecutive segments, as `join_segments` takes and yields them.

    Attributes
    ----------
    values
        A non-empty list, or an array that is indexed by its first axis, in input order.
    is_continued
        Whether `values[-1]` is incomplete: the next run's `values[0]` is for the same sequence.
    context
        Data that the consumer needs with the values, such as their labels. It is passed through.
    """

    values: list[Any] | NDArray[Any]
    is_continued: bool
    context: Context


def join_segments[Context](
    runs: Iterable[SegmentResults[Context]], merge: Callable[[Any, Any], Any]
) -> Generator[SegmentResults[Context]]:
    """Combine the values of each split sequence, so that every yielded value is complete.

    The last value of a continued run is removed from it and merged into the next run's first
    value, in place: `values[0] = merge(earlier_value, values[0])`. All other values keep their
    indices, and a run that becomes empty is dropped. If the last run is continued, as that of a
    shard can be, it is yielded unchanged.
    """
    continued_run = None
    for run in runs:
        if continued_run is not None:
            run.values[0] = merge(continued_run.values[-1], run.values[0])
            if len(continued_run.values) > 1:
                yield SegmentResults(continued_run.values[:-1], False, continued_run.context)
        if run.is_continued:
            continued_run = run
        else:
            continued_run = None
            yield run
    if continued_run is not None:
        yield continued_run
