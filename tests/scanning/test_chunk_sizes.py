"""The size of a scan's chunks, by input length and thread count."""

import fastscan
from tests.support.scan_fixtures import UNIFORM


def test_bases_in_all_chunks_are_bounded_at_any_thread_count(examples):
    scanner = fastscan.Scanner(examples / "motifs.jaspar", UNIFORM, 0.5)

    def measure_chunks(thread_count):
        lengths = scanner.map_batches(
            lambda batch: batch.chunk.core_length, examples / "genome.fa", threads=thread_count
        )
        return max(lengths)

    assert measure_chunks(2) == 2 * measure_chunks(64) > 3 * measure_chunks(128)
