"""Matrices of sequences by motifs."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array, vstack

from fastscan.analysis.dense_scan import (
    SegmentBatch,
    map_dense_scores,
    open_entire_sequences,
)
from fastscan.analysis.pvalue_lookup import PValueLookup
from fastscan.engine.dense_engine import decode_key_scores
from fastscan.errors import LimitError
from fastscan.kernels.hit_counts import count_segment_hits
from fastscan.kernels.hit_rows import POSITION
from fastscan.results.hit_batch import HitBatch
from fastscan.results.matrix import Matrix
from fastscan.results.matrix_block import (
    MatrixBlock,
    MatrixValue,
    find_nonzero_cells,
    get_value_dtype,
)
from fastscan.scanning.config import ScanConfig
from fastscan.scanning.scanner import Scanner, check_scanner
from fastscan.sequences import RegionsLike, SequencesLike, SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.labels import LabelKind
from fastscan.sequences.pipeline import ProgressCallback, SegmentResults, join_segments


def _merge_best_pvalues(
    earlier: NDArray[np.float64], later: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Keep the p-value and score of the higher-scoring site, or on a tie the earlier one's.

    That need not be the lower p-value, as the two sites may be in different GC bins.
    """
    _, earlier_scores = earlier
    _, later_scores = later
    return np.where((later_scores > earlier_scores) | np.isnan(earlier_scores), later, earlier)


# How the rows of two segments of one sequence combine. `fmax` ignores NaN.
_MERGE_FUNCTIONS: dict[MatrixValue, Callable[[Any, Any], Any]] = {
    "count": np.add,
    "best-score": np.fmax,
    "best-pvalue": _merge_best_pvalues,
    "occupancy": np.add,
}
_MAX_COUNT_CELLS = 1 << 21  # In a block of hit counts.
_GROWTH_DIVISOR = 8  # A dense matrix grows by an extra eighth of its rows at a time.


def matrix(
    scanner: Scanner,
    sequences: SequencesLike,
    value: MatrixValue = "count",
    *,
    sparse: bool = False,
    regions: RegionsLike | None = None,
    motif_label: LabelKind = "id",
    progress: ProgressCallback | None = None,
) -> Matrix:
    """Compute one value for each sequence and motif.

    Parameters
    ----------
    scanner : Scanner
        The motifs, background and strands. Its thresholds apply only to "count".
    sequences, regions
        As for `Scanner.scan`. With `regions`, each region is one row.
    value : {"count", "best-score", "best-pvalue", "occupancy"}
        "count" is the number of hits, as 32-bit integers. "best-score" and "best-pvalue" are those
        of `best_sites`, or NaN where the motif has no window. "occupancy" is the sum of 2^score
        over the windows of the scanned strands.
    sparse : bool
        Whether to store the values as a SciPy `csr_array` rather than a NumPy array.
    motif_label : {"id", "name"}
        Whether the columns are labeled with motif IDs or with factor names. A name that recurs is
        followed by `|` and the ID.
    progress : callable, optional
        Called with the number of bases scanned since its previous call.

    Returns
    -------
    Matrix
        Its `values` have the shape (sequence_count, motif_count), both in input order.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[9, 0, 0, 0], [0, 9, 0, 0]] * 4)
    >>> scanner = fastscan.Scanner(motif, fastscan.Background.uniform())
    >>> fastscan.matrix(scanner, ["ACACACACAC", "GGGGGGGGGG"]).values.tolist()
    [[2], [0]]
    """
    check_scanner(scanner)
    motif_labels = scanner.config.schema.get_motif_labels(motif_label)
    empty_values = np.empty((0, len(scanner.motifs)), get_value_dtype(value))
    blocks = iter_matrix_blocks(
        scanner, open_entire_sequences(scanner.open_sequences(sequences, regions)), value, progress
    )
    concatenate = _concatenate_sparse if sparse else _concatenate_dense
    values, labels = concatenate(empty_values, blocks)
    return Matrix(
        values,
        labels,
        motif_labels,
        value,
        find_missing_columns(scanner, value),
    )


def find_missing_columns(scanner: Scanner, value: MatrixValue) -> list[int]:
    """Return the indices of the motifs whose counts say nothing, as they cannot have hits."""
    return np.flatnonzero(~scanner.config.can_have_hits).tolist() if value == "count" else []


def _concatenate_dense(
    values: NDArray[Any], blocks: Iterable[MatrixBlock]
) -> tuple[NDArray[Any], list[str]]:
    """Append `blocks` to the empty array `values`, and return it with the row labels."""
    motif_count = values.shape[1]
    labels: list[str] = []
    for block in blocks:
        start = len(labels)
        labels += block.labels.tolist()
        if len(labels) > len(values):  # In place: `np.concatenate` would take twice the memory.
            values.resize((len(labels) + start // _GROWTH_DIVISOR, motif_count), refcheck=False)
        values[start : len(labels)] = block.values
    values.resize((len(labels), motif_count), refcheck=False)
    return values, labels


def _concatenate_sparse(
    empty_values: NDArray[Any], blocks: Iterable[MatrixBlock]
) -> tuple[csr_array, list[str]]:
    """Return `blocks` as one sparse array with the dtype of `empty_values`, and the row labels."""
    labels: list[str] = []
    sparse_blocks = [_convert_to_csr(empty_values)]
    for block in blocks:
        labels += block.labels.tolist()
        sparse_blocks.append(_convert_to_csr(block.values))
    return vstack(sparse_blocks, "csr"), labels


def _convert_to_csr(values: NDArray[Any]) -> csr_array:
    row_count, column_count = values.shape
    cells = find_nonzero_cells(values)
    row_starts = cells.searchsorted(np.arange(row_count + 1) * column_count)
    columns = cells - (np.arange(row_count) * column_count).repeat(np.diff(row_starts))
    csr_arrays = values.take(cells), columns.astype(np.int32), row_starts.astype(np.int32)
    return csr_array(csr_arrays, values.shape)


def iter_matrix_blocks(
    scanner: Scanner,
    source: SequenceSource,
    value: MatrixValue,
    progress: ProgressCallback | None = None,
) -> Generator[MatrixBlock]:
    """Yield the rows of `matrix` in blocks of bounded size."""
    config = scanner.config
    source = source.make_labels_unique()
    if value == "count":
        runs = _iter_count_rows(scanner, source, progress)
    else:
        make_rows = functools.partial(_make_dense_rows, config, value, PValueLookup(config))
        runs = map_dense_scores(
            make_rows,
            scanner,
            source,
            progress,
            value="best-key" if value == "best-pvalue" else value,
        )
    with closing(runs):
        for rows, _, (chunk, first_segment) in join_segments(runs, _MERGE_FUNCTIONS[value]):
            cells = np.asarray(rows)
            if value == "best-pvalue":
                cells = np.ascontiguousarray(cells[:, 0])
            block = MatrixBlock.from_chunk(chunk, first_segment, cells)
            if value == "occupancy":  # Only the first row can be a sum of several segments.
                _check_finite_occupancy(config, block.values[:1])
            yield block


class _RowOrigin(NamedTuple):
    """The chunk that a run of rows belongs to, and the index of the first row's segment in it."""

    chunk: Chunk
    first_segment: int


def _make_dense_rows(
    config: ScanConfig,
    value: MatrixValue,
    pvalue_lookup: PValueLookup,
    segments: SegmentBatch,
    values: NDArray[Any],
) -> SegmentResults[_RowOrigin]:
    """Convert the `values` of `map_dense_scores` to matrix rows.

    A row of "best-pvalue" has the shape (2, motif_count): the p-values, and the scores for merging.
    """
    if value == "best-pvalue":
        pvalues = pvalue_lookup.get_key_pvalues(values, np.arange(values.shape[1]), segments.chunk)
        values = np.stack([pvalues, decode_key_scores(values)], axis=1)
    elif value == "occupancy":
        _check_finite_occupancy(config, values)
    origin = _RowOrigin(segments.chunk, segments.first_segment)
    return SegmentResults(values, segments.is_continued, origin)


def _check_finite_occupancy(config: ScanConfig, occupancy: NDArray[np.float64]) -> None:
    if occupancy.max() == np.inf:
        motif = config.motifs[occupancy.max(axis=0).argmax()]
        raise LimitError(
            f"motif {motif.id}: its occupancy exceeds the limit of 2^1023; are its weights in bits?"
        )


class _CountedBatch(NamedTuple):
    """A batch of hits, and the counts of all segments of its chunk if they are few enough."""

    hits: HitBatch
    counts: NDArray[np.int32] | None

    def get_chunk_position(self) -> tuple[int, int]:
        """Return a value that is equal only for the batches of one chunk."""
        return self.hits.chunk.first_sequence_index, self.hits.chunk.preceding_base_count

    def iter_rows(
        self, segments: range, is_continued: bool
    ) -> Iterator[SegmentResults[_RowOrigin]]:
        """Yield the rows of `segments` in runs of bounded size. `is_continued` is for the last."""
        if self.counts is None:
            blocks: Iterable[NDArray[np.int32]] = _count_hits(self.hits, segments)
        else:
            blocks = [self.counts[segments.start : segments.stop]]
        first_segment = segments.start
        for counts in blocks:
            origin = _RowOrigin(self.hits.chunk, first_segment)
            first_segment += len(counts)
            yield SegmentResults(counts, is_continued and first_segment == segments.stop, origin)


def _count_batch(hits: HitBatch) -> _CountedBatch:
    segments = range(len(hits.chunk.segment_offsets))
    if len(segments) > _get_max_count_rows(hits):
        return _CountedBatch(hits, None)
    return _CountedBatch(hits, *_count_hits(hits, segments))


def _get_max_count_rows(hits: HitBatch) -> int:
    return max(_MAX_COUNT_CELLS // len(hits.schema.motif_ids), 1)


def _count_hits(hits: HitBatch, segments: range) -> Iterator[NDArray[np.int32]]:
    """Yield the counts of `segments`, which must have all the `hits`, in blocks of bounded size."""
    rows = np.ascontiguousarray(hits.rows)
    max_row_count = _get_max_count_rows(hits)
    row = 0
    for first_segment in segments[::max_row_count]:
        row_count = min(max_row_count, segments.stop - first_segment)
        counts = np.zeros((row_count, len(hits.schema.motif_ids)), np.int32)
        row = count_segment_hits(rows, row, hits.chunk.segment_offsets[first_segment + 1 :], counts)
        yield counts


def _iter_count_rows(
    scanner: Scanner, source: SequenceSource, progress: ProgressCallback | None
) -> Generator[SegmentResults[_RowOrigin]]:
    """Yield the hit counts of every segment of `source`."""
    with closing(scanner.map_batches(_count_batch, source, progress)) as batches:
        for _, chunk_batches in itertools.groupby(batches, _CountedBatch.get_chunk_position):
            batch = next(chunk_batches)
            chunk = batch.hits.chunk
            first_segment = 0
            for next_batch in chunk_batches:  # noqa: B031 (the iterator is resumed, not reused)
                # The next batch may have more hits in the segment of this batch's last hit.
                last_position = batch.hits.rows[-1:, POSITION].max(initial=0)
                last_segment = int(chunk.segment_offsets.searchsorted(last_position, "right")) - 1
                last_segment = max(last_segment, first_segment)
                yield from batch.iter_rows(
                    range(first_segment, last_segment + 1), is_continued=True
                )
                first_segment = last_segment
                batch = next_batch
            segments = range(first_segment, len(chunk.segment_offsets))
            yield from batch.iter_rows(segments, chunk.is_continued)
