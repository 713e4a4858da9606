"""Apply the cutoff and the p-value table of each hit's GC bin."""

from typing import NamedTuple

from fastscan.kernels.encode import Tile, get_gc_bin_offset
from fastscan.kernels.gc_bins import GcContext, get_window_bin
from fastscan.kernels.gc_tracks import TrackTables
from fastscan.kernels.hit_rows import (
    HIT_FIELD_COUNT,
    MOTIF_STRAND_INDEX,
    POSITION,
    PVALUE_INDEX,
    SCORE,
)
from fastscan.kernels.pvalue_tables import PValueTables, look_up_pvalue_indices
from fastscan.kernels.runtime.arithmetic import add_if
from fastscan.kernels.runtime.jit import (
    Int32Array,
    Int32Array2D,
    Int64Array,
    ReadOnlyBytes2D,
    helper,
    unsigned,
)

# The columns of `GcTables.cutoffs`.
CUTOFF_MIN_SCORE = 0
CUTOFF_TABLE = 1  # The row of `PValueTables.motifs`, which bins with the same steps share.
CUTOFF_INDEX_SHIFT = 2  # From an index in `PValueTables.scores` to that of the bin's p-value.
CUTOFF_COLUMN_COUNT = 3


class GcTables(NamedTuple):
    """What a scan needs for a background with GC bins. The arrays are empty without bins."""

    bin_count: int
    bin_table: ReadOnlyBytes2D  # As in `GcContext`.
    track_tables: TrackTables
    widths: Int32Array  # By motif.
    cutoffs: Int32Array2D  # A row for each motif and bin.
    uses_track: bool  # If not, the candidates are those of each motif's lowest cutoff.


@helper
def select_bin_hits(
    hits: Int32Array2D,
    hit_count: int,
    context: GcContext,
    tile_start: int,
    tile: Tile,
    gc_tables: GcTables,
    pvalue_tables: PValueTables,
    index_shifts: Int64Array,
) -> int:
    """Keep the `hits[:hit_count]` that reach the cutoff of their bin, and set their PVALUE_INDEX.

    Returns their number. `index_shifts` is scratch memory with an element for each hit.
    """
    cutoffs = gc_tables.cutoffs
    # This loop's stores do not depend on its loads, so that the CPU overlaps the iterations.
    for row in range(hit_count):
        motif = hits[row, MOTIF_STRAND_INDEX] >> 1
        width = gc_tables.widths[unsigned(motif)]
        if gc_tables.uses_track:
            gc_bin = tile.lookup_codes[unsigned(hits[row, POSITION] + get_gc_bin_offset(width))]
        else:
            gc_bin = get_window_bin(context, tile_start + hits[row, POSITION], width)
        cutoff = unsigned(motif * gc_tables.bin_count + gc_bin)
        is_hit = hits[row, SCORE] >= cutoffs[cutoff, CUTOFF_MIN_SCORE]
        hits[row, PVALUE_INDEX] = add_if(-1, 1 + 2 * cutoffs[cutoff, CUTOFF_TABLE], is_hit)
        index_shifts[row] = cutoffs[cutoff, CUTOFF_INDEX_SHIFT]
    kept_count = 0
    for row in range(hit_count):
        is_hit = hits[row, PVALUE_INDEX] >= 0
        for column in range(HIT_FIELD_COUNT):
            hits[unsigned(kept_count), column] = hits[row, column]
        index_shifts[unsigned(kept_count)] = index_shifts[row]
        kept_count = add_if(kept_count, 1, is_hit)
    look_up_pvalue_indices(hits, kept_count, pvalue_tables, PVALUE_INDEX)
    for row in range(kept_count):
        hits[row, PVALUE_INDEX] += index_shifts[row]
    return kept_count
