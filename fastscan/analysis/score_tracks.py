"""The score of every position, in blocks of bounded size or as a track for a genome browser."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.io.overwrites import check_output_is_not_input
from fastscan.results.packed_columns import LabelColumn, PackedBatch, PackedSchema
from fastscan.results.schema import TableWriter
from fastscan.results.writers import TrackFormat, open_writer
from fastscan.scanning.input_checks import InputChecker
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource, open_sequences
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import ProgressCallback, map_chunks

_TRACK_SCHEMA = PackedSchema(
    {"sequence": object, "start": np.int64, "end": np.int64, "score": float}
)
_MAX_CHUNK_CELLS = 1 << 20  # Positions times motifs.
_MIN_CHUNK_SIZE = 1 << 7
_MAX_CHUNK_SIZE = 1 << 16


class ScoreBlock(NamedTuple):
    """The scores of consecutive windows of one sequence, from `stream_position_scores`.

    Attributes
    ----------
    name : str
        The record's name or the region's label.
    record : str
        The record's name.
    start : int
        The 0-based coordinate on the record at which the first window starts.
    scores : ndarray, shape (motif_count, 2, window_count)
        As for `position_scores`.

    Examples
    --------
    >>> import fastscan
    >>> scanner = fastscan.Scanner("examples/model.json", fastscan.Background.uniform())
    >>> regions = [("c", 10, 50, "peak")]
    >>> (block,) = fastscan.stream_position_scores(scanner, {"c": "A" * 99}, regions)
    >>> block.name, block.record, block.start, block.scores.shape
    ('peak', 'c', 10, (1, 2, 40))
    """

    name: str
    record: str
    start: int
    scores: NDArray[np.float64]


def stream_position_scores(
    scanner: Scanner,
    sequences: SequencesLike,
    regions: RegionsLike | None = None,
    *,
    progress: ProgressCallback | None = None,
) -> Generator[ScoreBlock]:
    """Yield the scores of `position_scores` in blocks, with bounded memory for any sequence length.

    Parameters
    ----------
    scanner, sequences, regions
        As for `position_scores`.
    progress : callable, optional
        Called with the number of bases scored since its previous call.

    Yields
    ------
    ScoreBlock
        In input order. Each sequence has one or more consecutive blocks.

    Examples
    --------
    >>> import fastscan
    >>> scanner = fastscan.Scanner("examples/model.json", fastscan.Background.uniform())
    >>> blocks = fastscan.stream_position_scores(scanner, ["ACGT" * 50_000])
    >>> sum(block.scores.shape[2] for block in blocks)
    200000
    """
    check_scanner(scanner)
    source = open_sequences(sequences, regions)
    with closing(_map_scores(_split_into_blocks, scanner, source, progress)) as block_lists:
        for blocks in block_lists:
            yield from blocks


def write_position_scores(
    scanner: Scanner,
    sequences: SequencesLike,
    path: PathLike,
    format: TrackFormat | None = None,
    *,
    regions: RegionsLike | None = None,
    progress: ProgressCallback | None = None,
) -> int:
    """Write one motif's score at every position as a track, with bounded memory.

    The columns are bedGraph's: `sequence`, `start`, `end` and `score`. Each row covers the leftmost
    base of a valid window, and has the higher score of the scanned strands.

    Parameters
    ----------
    scanner : Scanner
        A scanner of one motif. Its thresholds are ignored.
    sequences, regions
        As for `Scanner.scan`. Regions are sorted and merged, so that no position is repeated.
    path : str or path-like
        The output file, which is replaced atomically, or "-" for standard output.
    format : {"bedgraph", "tsv", "csv", "parquet"}, optional
        Defaults to the format that the suffix of `path` names, or else to "tsv".
    progress : callable, optional
        Called with the number of bases scored since its previous call.

    Returns
    -------
    int
        The number of rows.

    Examples
    --------
    >>> import fastscan
    >>> import tempfile
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     fastscan.write_position_scores(scanner, ["ACACACACAC"], f"{directory}/x.bedgraph")
    3
    """
    check_scanner(scanner)
    check_track_motif_count(len(scanner.motifs))
    with open_writer(path, format, kind="track") as writer:
        source = open_sequences(sequences, regions)
        check_output_is_not_input(path, [source.name, regions])
        return write_track(writer, scanner, source, progress)


def write_track(
    writer: TableWriter,
    scanner: Scanner,
    source: SequenceSource,
    progress: ProgressCallback | None,
) -> int:
    """Write the rows of `write_position_scores` to an open output, and return their number."""

    def map_batches[Result](function: Callable[[PackedBatch], Result]) -> Generator[Result]:
        encode_chunk = partial(_encode_track_rows, function)
        return _map_scores(encode_chunk, scanner, source.merge_regions(), progress)

    return writer.write(_TRACK_SCHEMA, map_batches, threads=scanner.threads)


def check_track_motif_count(motif_count: int) -> None:
    """Raise an error unless there is exactly one motif."""
    if motif_count != 1:
        raise InputError(f"there are {motif_count:,} motifs, expected one for a track: select one")


def _map_scores[Result](
    function: Callable[[Chunk, NDArray[np.float64]], Result],
    scanner: Scanner,
    source: SequenceSource,
    progress: ProgressCallback | None,
) -> Generator[Result]:
    """Yield `function(chunk, scores)`, with scores by motif, strand and index in the chunk."""
    config = scanner.config
    engine = scanner.engines.get_dense_engine()
    input_checker = InputChecker(config, source)

    def score_chunk(chunk: Chunk) -> Result:
        input_checker.record_chunk(chunk)
        scores = np.empty((engine.motif_count, 2, chunk.core_length))
        engine.write_position_scores(chunk.sequence, chunk.core_length, scores, 0)
        return function(chunk, scores)

    chunk_size = min(max(_MAX_CHUNK_CELLS // engine.motif_count, _MIN_CHUNK_SIZE), _MAX_CHUNK_SIZE)
    yield from map_chunks(
        score_chunk,
        source,
        chunk_size=config.chunk_size or chunk_size,
        overlap=config.overlap,
        threads=config.thread_count,
        progress=progress,
    )
    input_checker.warn_if_no_bases()


def _split_into_blocks(chunk: Chunk, scores: NDArray[np.float64]) -> list[ScoreBlock]:
    bounds = zip(chunk.segment_offsets.tolist(), chunk.segment_ends.tolist(), strict=True)
    segment_scores = [scores[:, :, start:end] for start, end in bounds]
    coordinates = chunk.segment_coordinates.tolist()
    columns = (chunk.labels.tolist(), chunk.names.tolist(), coordinates, segment_scores)
    return list(map(ScoreBlock, *columns, strict=True))


def _encode_track_rows[Result](
    encode_batch: Callable[[PackedBatch], Result], chunk: Chunk, scores: NDArray[np.float64]
) -> Result:
    best_scores = np.fmax(*scores[0])
    positions = np.flatnonzero(~np.isnan(best_scores))
    segments = chunk.segment_offsets.searchsorted(positions, "right") - 1
    starts = positions + (chunk.segment_coordinates - chunk.segment_offsets)[segments]
    batch = PackedBatch(
        {
            "sequence": LabelColumn(chunk.names, segments),
            "start": starts,
            "end": starts + 1,
            "score": best_scores[positions],
        },
        len(positions),
    )
    return encode_batch(batch)
