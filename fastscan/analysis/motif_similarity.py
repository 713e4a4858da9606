"""The similarity of motifs, at their best relative offset and strand."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.formats import MotifsLike, read_motifs
from fastscan.kernels.motif_alignment import (
    ALIGNMENT_FIELD_COUNT,
    OFFSET,
    PROFILE_FIELD_COUNT,
    SIMILARITY,
    SPECIFICITY,
    STRAND,
    PackedTargets,
    align_motifs,
)
from fastscan.models.marginals import normalize_log2_rows
from fastscan.models.motif import Motif
from fastscan.models.sampling import check_integer
from fastscan.parallel import map_in_order, resolve_thread_count
from fastscan.results.hit_batch import HitSchema
from fastscan.results.table import Table
from fastscan.sequences.pipeline import ProgressCallback

DEFAULT_MAX_MATCHES = 10
_SIMILARITY_DECIMALS = 5  # Rounding removes the error of float32, so identical motifs give 1.
_PAIRS_PER_TASK = 1 << 16


class MotifMatches(Table):
    """The result of `compare_motifs`: the matches of each query in input order, the best first.

    Attributes
    ----------
    query, query_name, target, target_name : ndarray of str
        The IDs and names of the two motifs.
    similarity : ndarray of float
        1 for identical motifs, and about 0.5 for unrelated ones.
    offset : ndarray of int
        The 0-based position in the query at which the target starts; negative if it starts first.
    strand : ndarray of str
        "-" if the query matches the target's reverse complement, to which `offset` then refers.
    overlap : ndarray of int
        The number of aligned positions.
    """

    text_formats = {"similarity": "z.3f"}  # noqa: RUF012
    query: NDArray[np.object_]
    query_name: NDArray[np.object_]
    target: NDArray[np.object_]
    target_name: NDArray[np.object_]
    similarity: NDArray[np.float64]
    offset: NDArray[np.int64]
    strand: NDArray[np.object_]
    overlap: NDArray[np.int64]


class Alignments(NamedTuple):
    """The best alignments of some queries with all targets. Arrays are by query and target."""

    first_query: int
    similarity: NDArray[np.float64]
    offset: NDArray[np.int64]
    is_reverse: NDArray[np.bool_]


def compare_motifs(
    queries: MotifsLike,
    targets: MotifsLike,
    *,
    max_matches: int | None = DEFAULT_MAX_MATCHES,
    min_similarity: float = 0.0,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
) -> MotifMatches:
    """Find the targets that are most similar to each query.

    The similarity is based on the Euclidean distances between base probabilities, at the best
    offset and strand. A target may extend beyond the query at little cost. Dependency models are
    compared by their marginal probabilities.

    Parameters
    ----------
    queries, targets
        Motifs of any family, or the files that hold them.
    max_matches : int or None
        The number of rows for each query. None reports every target.
    min_similarity : float
        Omit the matches below this similarity, from 0 to 1.
    threads : int, optional
        The number of worker threads. The default is the number of usable CPUs.
    progress : callable, optional
        Called with the number of queries compared since its previous call.

    Examples
    --------
    >>> import fastscan
    >>> matches = fastscan.compare_motifs("examples/model.json", "examples/motifs.jaspar")
    >>> matches.target_name[0]
    'CTCF'
    """
    if max_matches is not None:
        check_integer(max_matches, "max_matches", 1)
    check_similarity(min_similarity)
    query_motifs = read_motifs(queries)
    target_motifs = read_motifs(targets)
    blocks = []
    with closing(iter_alignments(query_motifs, target_motifs, threads, progress)) as alignments:
        for first_query, similarity, offset, is_reverse in alignments:
            ranking = np.argsort(-similarity, axis=1, kind="stable")[:, :max_matches]
            rows = np.arange(len(ranking)).repeat(ranking.shape[1])
            columns = ranking.ravel()
            is_reported = similarity[rows, columns] >= min_similarity
            cells = rows[is_reported], columns[is_reported]
            blocks.append(
                (
                    first_query + cells[0],
                    cells[1],
                    similarity[cells],
                    offset[cells],
                    is_reverse[cells],
                )
            )
    query_index, target_index, similarity, offset, is_reverse = map(
        np.concatenate, zip(*blocks, strict=True)
    )
    query_schema = HitSchema(query_motifs)
    target_schema = HitSchema(target_motifs)
    overlap_end = np.minimum(
        query_schema.motif_widths[query_index], offset + target_schema.motif_widths[target_index]
    )
    return MotifMatches(
        {
            "query": query_schema.motif_ids[query_index],
            "query_name": query_schema.motif_names[query_index],
            "target": target_schema.motif_ids[target_index],
            "target_name": target_schema.motif_names[target_index],
            "similarity": similarity,
            "offset": offset,
            "strand": np.where(is_reverse, "-", "+").astype(object),
            "overlap": overlap_end - np.maximum(offset, 0),
        }
    )


def check_similarity(min_similarity: float) -> None:
    """Raise `InputError` unless `min_similarity` is in [0, 1]."""
    if not 0 <= min_similarity <= 1:
        raise InputError(f"min_similarity is {min_similarity}, expected 0 to 1")


def iter_alignments(
    queries: Sequence[Motif],
    targets: Sequence[Motif],
    threads: int | None,
    progress: ProgressCallback | None,
) -> Generator[Alignments]:
    """Align all `queries` with all `targets`, and yield blocks of consecutive queries."""
    aligner = _Aligner(queries, targets)
    block_size = max(_PAIRS_PER_TASK // len(targets), 1)
    indices = range(len(queries))
    blocks = (indices[start : start + block_size] for start in indices[::block_size])
    results = map_in_order(aligner.align_queries, blocks, resolve_thread_count(threads))
    with closing(results):
        for alignments in results:
            if progress is not None:
                progress(len(alignments.similarity))
            yield alignments


class _Aligner:
    """The profiles of all motifs in the kernel's layout. Any number of threads may use it."""

    def __init__(self, queries: Sequence[Motif], targets: Sequence[Motif]) -> None:
        self._query_profiles, self._query_starts = profiles, starts = _stack_profiles(queries)
        if targets is not queries:
            profiles, starts = _stack_profiles(targets)
        self._target_widths = widths = np.diff(starts)
        self._target_lanes = np.argsort(np.argsort(-widths, kind="stable"))
        by_position = np.zeros((widths.max(), PROFILE_FIELD_COUNT, len(widths)), np.float32)
        positions = np.arange(len(profiles)) - starts[:-1].repeat(widths)
        by_position[positions, :, self._target_lanes.repeat(widths)] = profiles
        values = by_position.reshape(-1, len(widths))
        self._targets = PackedTargets(
            values=values,
            specificities=values[SPECIFICITY::PROFILE_FIELD_COUNT].sum(axis=0),
            counts=np.array([np.sum(widths > position) for position in range(widths.max())]),
        )

    def align_queries(self, indices: range) -> Alignments:
        """Align the queries with these consecutive `indices` with every target."""
        starts = self._query_starts[indices.start : indices.stop + 1]
        lanes = self._target_lanes
        records = np.zeros((len(indices), ALIGNMENT_FIELD_COUNT, len(lanes)), np.float32)
        align_motifs(self._query_profiles, starts, self._targets, records.reshape(-1, len(lanes)))
        similarity = records[:, SIMILARITY].take(lanes, axis=1).astype(np.float64)
        similarity = similarity.round(_SIMILARITY_DECIMALS)
        offsets = records[:, OFFSET].take(lanes, axis=1).astype(np.int64)
        is_reverse = records[:, STRAND].take(lanes, axis=1) == 1
        # The kernel reverses the query, whereas results describe the reversed target.
        query_widths = np.diff(starts)[:, None]
        offsets = np.where(is_reverse, query_widths - self._target_widths + offsets, -offsets)
        return Alignments(indices.start, similarity, offsets, is_reverse)


def _stack_profiles(motifs: Sequence[Motif]) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Return the matrices that `kernels.motif_alignment` defines, stacked, and their bounds."""
    widths = [motif.width for motif in motifs]
    position_scopes = tuple((position,) for position in range(max(widths)))
    # The marginals of all PSSMs are computed at once, which is much faster.
    is_pssm = [
        len(motif.components) == 1 and motif.components[0].scopes == position_scopes[: motif.width]
        for motif in motifs
    ]
    parts = [
        motif.components[0].values if has_log2_rows else motif.marginals.ravel()
        for motif, has_log2_rows in zip(motifs, is_pssm, strict=True)
    ]
    marginals = np.concatenate(parts).reshape(-1, 4)
    is_log2_row = np.repeat(is_pssm, widths)
    marginals[is_log2_row] = normalize_log2_rows(marginals[is_log2_row])
    specificities = np.linalg.norm(marginals - 0.25, axis=1)
    profiles = np.column_stack([marginals, specificities]).astype(np.float32, order="C")
    return profiles, np.cumsum([0, *widths])
