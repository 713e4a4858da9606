"""Count windows and hits by their distance from an anchor and by their local GC content."""

from typing import NamedTuple

from fastscan.kernels.gc_bins import GC_RADIUS, GcContext, count_context_bases
from fastscan.kernels.runtime.jit import (
    Int32Array2D,
    Int64Array,
    Int64Array2D,
    helper,
    kernel,
    unsigned,
)

# A stratum combines the GC content of 101 bases with that of 11. The first is the scale of CpG
# islands and of the background's bins; the second is that of a typical site.
WIDE_GC_LEVELS = 10
NARROW_GC_LEVELS = 12
NARROW_GC_RADIUS = 5
STRATUM_COUNT = WIDE_GC_LEVELS * NARROW_GC_LEVELS

# Columns of `segments`. Positions index the chunk's sequence, and may lie outside it. DIRECTION is
# -1 for a minus-strand region, 1 for any other sequence, and 0 for one to omit.
CORE_START, CORE_END, SEQUENCE_START, SEQUENCE_END, ANCHOR, DIRECTION, SEGMENT_FIELD_COUNT = range(
    7
)
# Columns of `hits`.
SEGMENT, START, WIDTH, MOTIF, DISTANCE_BIN, STRATUM, HIT_FIELD_COUNT = range(7)
OMITTED = -1
# Among the bases in either case, only C and G have both of these bits.
_GC_BITS = 0b11


class DistanceBins(NamedTuple):
    """`bin_count` bins of `bin_width` bases, the first of which starts at `min_distance`."""

    min_distance: int
    bin_width: int
    bin_count: int


class HitCounts(NamedTuple):
    """The totals over all hits so far, by motif."""

    by_bin: Int64Array2D
    by_stratum: Int64Array2D
    # By level `k`: the pairs of hits in one sequence and one aligned run of `2 ** k` bins.
    pair_counts: Int64Array2D
    # The state of that count: the last hit's sequence and bin, and the hits in each of its runs.
    last_sequences: Int64Array
    last_bins: Int64Array
    run_counts: Int64Array2D


@helper
def _classify_position(
    context: GcContext, segments: Int64Array2D, segment: int, position: int, bins: DistanceBins
) -> tuple[int, int]:
    """Return the distance bin and the stratum; the bin is `OMITTED` near an N or a record's end."""
    direction = segments[segment, DIRECTION]
    shifted_distance = direction * (position - segments[segment, ANCHOR]) - bins.min_distance
    if direction == 0 or not 0 <= shifted_distance < bins.bin_width * bins.bin_count:
        return OMITTED, 0
    base_count, gc_count = count_context_bases(context, position, 1, NARROW_GC_RADIUS)
    if base_count <= 2 * NARROW_GC_RADIUS:
        return OMITTED, 0
    narrow_level = int(gc_count * NARROW_GC_LEVELS / (base_count + 1))
    base_count, gc_count = count_context_bases(context, position, 1, GC_RADIUS)
    wide_level = int(gc_count * WIDE_GC_LEVELS / (base_count + 1))
    return int(shifted_distance / bins.bin_width), wide_level * NARROW_GC_LEVELS + narrow_level


@kernel
def classify_centers(
    context: GcContext,
    segments: Int64Array2D,
    bins: DistanceBins,
    width_ranks: Int64Array,
    cells: Int64Array,
    base_counts: Int64Array2D,
) -> int:
    """Write a cell for each core position that can be a window's center, and return their number.

    A cell is a flat index by width rank, stratum and bin. `width_ranks[w]` is the rank of the
    widest motif up to width `w`, or `OMITTED`; its last element also serves all larger widths.
    `base_counts[bin]` receives the number of A and T, and of G and C.

    Requires an element of `cells` for each core position.
    """
    cell_count = 0
    for segment in range(len(segments)):
        for position in range(segments[segment, CORE_START], segments[segment, CORE_END]):
            distance_bin, stratum = _classify_position(context, segments, segment, position, bins)
            if distance_bin == OMITTED:
                continue
            is_gc = context.sequence[unsigned(position)] & _GC_BITS == _GC_BITS
            base_counts[distance_bin, int(is_gc)] += 1
            upstream_count = position - segments[segment, SEQUENCE_START]
            downstream_count = segments[segment, SEQUENCE_END] - 1 - position
            if segments[segment, DIRECTION] < 0:
                upstream_count, downstream_count = downstream_count, upstream_count
            # An even width is centered on the upstream one of its two central bases.
            max_width = min(2 * upstream_count + 2, 2 * downstream_count + 1)
            rank = width_ranks[unsigned(min(max_width, len(width_ranks) - 1))]
            if rank != OMITTED:
                cells[cell_count] = (rank * STRATUM_COUNT + stratum) * bins.bin_count + distance_bin
                cell_count += 1
    return cell_count


@kernel
def classify_hits(
    context: GcContext, segments: Int64Array2D, bins: DistanceBins, hits: Int32Array2D
) -> None:
    """Fill the columns DISTANCE_BIN and STRATUM of `hits`, from the columns before them."""
    for hit in range(len(hits)):
        segment = hits[hit, SEGMENT]
        width = hits[hit, WIDTH]
        center_offset = width // 2 if segments[segment, DIRECTION] < 0 else (width - 1) // 2
        center = hits[hit, START] + center_offset
        distance_bin, stratum = _classify_position(context, segments, segment, center, bins)
        hits[hit, DISTANCE_BIN] = distance_bin
        hits[hit, STRATUM] = stratum


@kernel
def accumulate_hits(hits: Int32Array2D, first_sequence_index: int, counts: HitCounts) -> None:
    """Add classified `hits` to `counts`. Requires that all hits arrive in the order of a scan."""
    for hit in range(len(hits)):
        distance_bin = hits[hit, DISTANCE_BIN]
        if distance_bin == OMITTED:
            continue
        motif = unsigned(hits[hit, MOTIF])
        counts.by_bin[motif, unsigned(distance_bin)] += 1
        counts.by_stratum[motif, unsigned(hits[hit, STRATUM])] += 1
        sequence_index = first_sequence_index + hits[hit, SEGMENT]
        # The runs at level `k` are the same if the bins differ only in their lowest `k` bits.
        differing_bits = distance_bin ^ counts.last_bins[motif]
        if sequence_index != counts.last_sequences[motif]:
            differing_bits = -1
        for level in range(counts.run_counts.shape[1]):
            earlier_count = counts.run_counts[motif, level] if differing_bits >> level == 0 else 0
            counts.pair_counts[motif, level] += earlier_count
            counts.run_counts[motif, level] = earlier_count + 1
        counts.last_sequences[motif] = sequence_index
        counts.last_bins[motif] = distance_bin
