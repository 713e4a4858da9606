"""The score of every motif at every position of a sequence."""

import functools
import operator
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.dense_scan import open_entire_sequences
from fastscan.engine.dense_engine import DenseEngine
from fastscan.parallel import map_in_order
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import ProgressCallback, SegmentResults, join_segments, map_chunks
from fastscan.sequences.short_inputs import get_short_sequences

CHUNK_CELLS = 1 << 18  # Bases times motifs. The scores of a cell take 16 bytes.
SLICE_LENGTH = 1 << 16  # The windows in one task of a sequence that is longer than a chunk.


def position_scores(
    scanner: Scanner,
    sequences: SequencesLike,
    regions: RegionsLike | None = None,
    *,
    progress: ProgressCallback | None = None,
) -> Iterator[tuple[str, NDArray[np.float64]]]:
    """Score every window of every sequence, one sequence at a time.

    Parameters
    ----------
    scanner : Scanner
        The motifs, background and strands. Its thresholds are ignored.
    sequences, regions
        As for `Scanner.scan`. With `regions`, each region is one sequence.
    progress : callable, optional
        Called with the number of bases scanned since its previous call.

    Yields
    ------
    name : str
        The record's name or the region's label.
    scores : ndarray, shape (motif_count, 2, sequence_length)
        Indexed by motif, strand (0 is + and 1 is -) and window start, relative to the sequence or
        region. A window is NaN if it extends past the end, contains an N, or lies on a strand that
        is not scanned. Consecutive short sequences share one allocation of up to 4 MB, so copy
        the scores to keep only some of them.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
    >>> for name, scores in fastscan.position_scores(scanner, {"probe": "GGACACACACGG"}):
    ...     print(name, scores.shape, scores[0, 0, :5].argmax())
    probe (1, 2, 12) 2
    """
    check_scanner(scanner)
    engine = scanner.engines.get_dense_engine()
    source = open_entire_sequences(scanner.open_sequences(sequences, regions))
    short_sequences = get_short_sequences(source) if progress is None else None
    if short_sequences is not None and len(short_sequences) == 1:
        ((name, characters, _, _),) = short_sequences
        if (scores := engine.compute_position_scores_in_bytes(characters)) is not None:
            return iter([(name, scores)])
    return _iter_scores(scanner.config, engine, source, progress)


def _iter_scores(
    config: ScanConfig,
    engine: DenseEngine,
    source: SequenceSource,
    progress: ProgressCallback | None,
) -> Iterator[tuple[str, NDArray[np.float64]]]:
    runs = map_chunks(
        functools.partial(_score_chunk, engine),
        source,
        chunk_size=max(CHUNK_CELLS // engine.motif_count, 1),
        overlap=0,
        threads=config.thread_count,
        progress=progress,
    )
    with closing(runs):
        for values, _, labels in join_segments(runs, operator.iadd):
            # A continued run has lost its last value, but not its last label.
            rows = zip(labels, values, strict=False)
            if isinstance(values[0], list):
                label, segments = next(rows)
                yield label, _score_long_sequence(config, engine, np.concatenate(segments))
            yield from rows


def _score_chunk(engine: DenseEngine, chunk: Chunk) -> SegmentResults[list[str]]:
    """Return each sequence's scores or, if it is split, a list with its segment's characters."""
    starts = chunk.segment_offsets
    stops = chunk.segment_ends
    split_indices = {0} if chunk.preceding_base_count else set()
    if chunk.is_continued:
        split_indices.add(len(starts) - 1)
    scored_stops = stops.copy()
    for index in split_indices:
        scored_stops[index] = starts[index]
    values: list[Any] = engine.compute_position_scores(chunk.sequence, starts, scored_stops)
    for index in split_indices:
        values[index] = [chunk.sequence[starts[index] : stops[index]]]
    return SegmentResults(values, chunk.is_continued, chunk.labels.tolist())


def _score_long_sequence(
    config: ScanConfig, engine: DenseEngine, sequence: NDArray[np.uint8]
) -> NDArray[np.float64]:
    scores = np.empty((engine.motif_count, 2, len(sequence)))

    def score_slice(start: int) -> None:
        engine.write_position_scores(sequence[start:], SLICE_LENGTH, scores, start)

    # The threads write disjoint slices of `scores`.
    list(map_in_order(score_slice, range(0, len(sequence), SLICE_LENGTH), config.thread_count))
    return scores
