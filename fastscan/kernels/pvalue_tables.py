"""Map the score of a hit to the index of its p-value.

A motif's p-value is a step function of the score, stored as the descending scores of its steps.
A bucket index over the scores leads close to the right step, and a linear search does the rest.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from fastscan.kernels.hit_rows import MOTIF_STRAND_INDEX, PVALUE_INDEX, SCORE
from fastscan.kernels.runtime import simd
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int32Array2D,
    helper,
    intrinsic,
    kernel,
    unsigned,
)

SENTINEL_SCORE = -(2**31)  # Ends the scores of a motif. It is below the score of any hit.

# The columns of `PValueTables.motifs`.
MOTIF_MAX_SCORE = 0
MOTIF_BUCKET_SHIFT = 1  # A bucket spans 2^shift fixed-point units, counted down from the maximum.
MOTIF_FIRST_BUCKET = 2
MOTIF_LAST_BUCKET = 3
MOTIF_COLUMN_COUNT = 4


SEARCH_LENGTH = 16  # The scores that one step of the search compares.
_PREFETCH_DISTANCE = 24  # In hits.


@intrinsic
def _count_leading_scores(_typing_context: Any, scores: Any, index: Any, min_score: Any) -> Any:
    """Count the scores from `index` on, up to SEARCH_LENGTH, before one is below `min_score`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector_type = ir.VectorType(ir.IntType(32), SEARCH_LENGTH)
        pointer = simd.get_element_pointer(context, builder, signature, arguments, SEARCH_LENGTH)
        vector = builder.load(builder.bitcast(pointer, vector_type.as_pointer()), align=4)
        limit = builder.insert_element(vector_type(None), arguments[2], ir.IntType(32)(0))
        limits = builder.shuffle_vector(limit, limit, vector_type(None))
        mask = builder.bitcast(builder.icmp_signed("<", vector, limits), ir.IntType(SEARCH_LENGTH))
        return builder.zext(builder.cttz(mask, cgutils.false_bit), ir.IntType(64))

    return types.int64(scores, types.int64, types.int32), generate_code


class PValueTables(NamedTuple):
    """The scores of all motifs' p-value steps, with their bucket index."""

    motifs: Int32Array2D
    bucket_index: Int32Array  # For each bucket, the p-value index of its highest score.
    # For each motif, its descending scores and then SENTINEL_SCORE. SEARCH_LENGTH more follow.
    scores: Int32Array


@kernel
def fill_bucket_index(tables: PValueTables) -> None:
    """Set each bucket to the last index whose score is at least the bucket's highest score.

    Requires that `tables.bucket_index` is all zeros.
    """
    motifs, bucket_index, scores = tables
    index = 0
    for motif in motifs:
        max_score = np.int64(motif[MOTIF_MAX_SCORE])
        shift = motif[MOTIF_BUCKET_SHIFT]
        first_bucket = motif[MOTIF_FIRST_BUCKET]
        bucket_index[first_bucket] = index
        while scores[index] != SENTINEL_SCORE:
            # The first bucket with no higher score. A later index overwrites an earlier one there.
            bucket = first_bucket - ((scores[index] - max_score) >> shift)
            bucket_index[bucket] = index
            index += 1
        for bucket in range(first_bucket, motif[MOTIF_LAST_BUCKET]):
            bucket_index[bucket + 1] = max(bucket_index[bucket], bucket_index[bucket + 1])
        index += 1


@helper
def find_pvalue_indices(hits: Int32Array2D, hit_count: int, tables: PValueTables) -> None:
    """Set PVALUE_INDEX in `hits[:hit_count]` to the lowest step at or above the hit's score.

    Requires that the scores of each hit's motif in `tables` extend down to the hit's score.
    """
    look_up_pvalue_indices(hits, hit_count, tables, MOTIF_STRAND_INDEX)


@helper
def look_up_pvalue_indices(
    hits: Int32Array2D, hit_count: int, tables: PValueTables, table_column: int
) -> None:
    """As `find_pvalue_indices`, with twice each hit's row of `tables.motifs` in `table_column`."""
    motifs, bucket_index, scores = tables
    for row in range(hit_count):
        motif = unsigned(hits[row, table_column] >> 1)
        deficit = max(motifs[motif, MOTIF_MAX_SCORE] - hits[row, SCORE], 0)
        bucket = motifs[motif, MOTIF_FIRST_BUCKET] + (deficit >> motifs[motif, MOTIF_BUCKET_SHIFT])
        hits[row, PVALUE_INDEX] = min(bucket, motifs[motif, MOTIF_LAST_BUCKET])
        simd.prefetch(bucket_index, bucket)
    for row in range(hit_count):
        later_row = unsigned(min(row + _PREFETCH_DISTANCE, hit_count - 1))
        later_index = bucket_index[unsigned(hits[later_row, PVALUE_INDEX])]
        simd.prefetch(scores, later_index + 1)
        simd.prefetch(scores, later_index + SEARCH_LENGTH)
        index: Any = np.int64(bucket_index[unsigned(hits[row, PVALUE_INDEX])])
        step = SEARCH_LENGTH
        while step == SEARCH_LENGTH:
            step = _count_leading_scores(scores, index + 1, hits[row, SCORE])
            index += step
        hits[row, PVALUE_INDEX] = index
