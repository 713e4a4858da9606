"""Align one motif with many, at every offset and on both strands.

A motif is a matrix with a row for each position: the four base probabilities, and the row's
specificity, which is its Euclidean distance from the uniform distribution.
"""

from typing import NamedTuple

import numpy as np

from fastscan.kernels.runtime.jit import Float32Array, Float32Array2D, Int64Array, helper, kernel

SPECIFICITY = 4
PROFILE_FIELD_COUNT = 5
# Rows of the `alignments` of `_align_motif`. The last two are its workspace.
SIMILARITY, OFFSET, STRAND, _AGREEMENT, _ALIGNED_SPECIFICITY, ALIGNMENT_FIELD_COUNT = range(6)
# The cost of a target's positions beyond the query's ends, relative to the query's beyond the
# target's. It is small, as a query is often the core of a longer known motif.
_TARGET_OVERHANG_WEIGHT = np.float32(1 / 8)
_MIN_DENOMINATOR = np.float32(1e-6)  # Two uniform motifs have the similarity 0.


class PackedTargets(NamedTuple):
    """Motifs in order of decreasing width, laid out with one target in each SIMD lane."""

    values: Float32Array2D  # By `PROFILE_FIELD_COUNT * position + field` and target.
    specificities: Float32Array  # By target: the sum over its positions.
    counts: Int64Array  # By position: the number of targets that are wider than it.


@helper
def _add_position(
    query_row: Float32Array,
    strand: int,
    targets: PackedTargets,
    position: int,
    alignments: Float32Array2D,
) -> None:
    """Add the agreement between one position of the query and `position` of every target."""
    a = query_row[3 * strand]
    c = query_row[1 + strand]
    g = query_row[2 - strand]
    t = query_row[3 - 3 * strand]
    query_specificity = query_row[SPECIFICITY]
    first_row = PROFILE_FIELD_COUNT * position
    values_a = targets.values[first_row]
    values_c = targets.values[first_row + 1]
    values_g = targets.values[first_row + 2]
    values_t = targets.values[first_row + 3]
    specificities = targets.values[first_row + SPECIFICITY]
    agreements = alignments[_AGREEMENT]
    aligned_specificities = alignments[_ALIGNED_SPECIFICITY]
    for target in range(targets.counts[position]):
        error_a = a - values_a[target]
        error_c = c - values_c[target]
        error_g = g - values_g[target]
        error_t = t - values_t[target]
        squares = (error_a * error_a + error_t * error_t) + (error_c * error_c + error_g * error_g)
        agreements[target] += query_specificity + specificities[target] - np.sqrt(squares)
        aligned_specificities[target] += specificities[target]


@helper
def _align_motif(query: Float32Array2D, targets: PackedTargets, alignments: Float32Array2D) -> None:
    """Find for each target the offset and strand with the highest similarity to `query`.

    The offset is the target's position that faces position 0 of `query`, or of its reverse
    complement for strand 1. Ties go to strand 0, and then to the lowest offset.

    Requires that `alignments` is zeroed, with a row for each field and a column for each target.
    """
    width = len(query)
    max_target_width = len(targets.counts)
    query_specificity = _MIN_DENOMINATOR
    for position in range(width):
        query_specificity += query[position, SPECIFICITY]
    similarities = alignments[SIMILARITY]
    offsets = alignments[OFFSET]
    strands = alignments[STRAND]
    agreements = alignments[_AGREEMENT]
    aligned_specificities = alignments[_ALIGNED_SPECIFICITY]
    for strand in range(2):
        for offset in range(1 - width, max_target_width):
            first_position = max(offset, 0)
            overlapping_count = targets.counts[first_position]
            for target in range(overlapping_count):
                agreements[target] = 0
                aligned_specificities[target] = 0
            for position in range(first_position, min(offset + width, max_target_width)):
                row = position - offset if strand == 0 else width - 1 - (position - offset)
                _add_position(query[row], strand, targets, position, alignments)
            for target in range(overlapping_count):
                aligned = aligned_specificities[target]
                overhang = _TARGET_OVERHANG_WEIGHT * (targets.specificities[target] - aligned)
                similarity = agreements[target] / (query_specificity + aligned + overhang)
                if similarity > similarities[target]:
                    similarities[target] = similarity
                    offsets[target] = offset
                    strands[target] = strand


@kernel
def align_motifs(
    profiles: Float32Array2D, starts: Int64Array, targets: PackedTargets, alignments: Float32Array2D
) -> None:
    """Do as `_align_motif` for each query `profiles[starts[i]:starts[i + 1]]`.

    `alignments` has the rows of each query in turn.
    """
    for query in range(len(starts) - 1):
        query_alignments = alignments[query * ALIGNMENT_FIELD_COUNT :]
        _align_motif(profiles[starts[query] : starts[query + 1]], targets, query_alignments)
