"""The chunk pipeline and the reducer of per-segment results."""

import operator
import threading

import numpy as np
import pytest

from fastscan.sequences import open_sequences
from fastscan.sequences.pipeline import SegmentResults, join_segments, map_chunks, run_chunk_tasks

LENGTHS = [0, 3, 95, 0, 10, 11, 2, 2, 40, 0]
STRINGS = ["A" * length for length in LENGTHS]


def measure_segments(chunk):
    return SegmentResults(chunk.segment_lengths, chunk.is_continued, chunk.first_sequence_index)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("chunk_size", [1, 10, 50, 1000])
def test_joined_results_have_one_value_per_sequence(chunk_size, threads):
    base_counts = []
    runs = map_chunks(
        measure_segments,
        open_sequences(STRINGS),
        chunk_size=chunk_size,
        overlap=4,
        threads=threads,
        progress=base_counts.append,
    )
    lengths = []
    for run in join_segments(runs, np.add):
        assert (run.context, run.is_continued) == (len(lengths), False)
        lengths += run.values.tolist()
    assert lengths == LENGTHS
    assert sum(base_counts) == sum(LENGTHS)


def test_join_merges_in_input_order_and_keeps_an_unfinished_value():
    runs = [
        SegmentResults(["a", "b"], True, 0),
        SegmentResults(["c"], True, 1),
        SegmentResults(["d", "e"], True, 2),
    ]
    assert list(join_segments(runs, operator.add)) == [(["a"], False, 0), (["bcd", "e"], True, 2)]


@pytest.mark.parametrize("threads", [1, 3])
def test_tasks_yield_several_results_in_order(threads):
    def yield_three_results(chunk):
        for step in range(3):
            yield (chunk.preceding_base_count, step), step == 2

    base_counts = []
    results = run_chunk_tasks(
        yield_three_results,
        open_sequences(["A" * 95]),
        chunk_size=10,
        overlap=0,
        threads=threads,
        progress=base_counts.append,
    )
    assert list(results) == [(start, step) for start in range(0, 95, 10) for step in range(3)]
    assert base_counts == [10] * 9 + [5]


def test_endless_tasks_are_bounded_and_stop_on_close():
    started_steps = []

    def yield_forever(chunk):
        while True:
            started_steps.append(threading.current_thread())
            yield None, False

    source = open_sequences(["A" * 1000])
    results = run_chunk_tasks(yield_forever, source, chunk_size=10, overlap=0, threads=2)
    next(results)
    results.close()
    assert 1 <= len(started_steps) < 10
    assert not any(thread.is_alive() for thread in started_steps)
