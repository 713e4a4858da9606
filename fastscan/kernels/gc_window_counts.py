"""Count windows by their width and GC bin."""

from fastscan.kernels.gc_bins import GcContext, get_window_bin
from fastscan.kernels.runtime.jit import Int64Array, Int64Array2D, UInt8Array, kernel, unsigned


@kernel
def count_windows_by_bin(
    context: GcContext,
    run_starts: Int64Array,
    run_ends: Int64Array,
    core_length: int,
    widths: Int64Array,
    center_bins: UInt8Array,
    run_counts: Int64Array,
    counts: Int64Array2D,
) -> None:
    """Add to `counts`, by width and bin, the windows in the runs that start before `core_length`.

    Requires runs that each lie within one segment, and `widths` of one parity. `center_bins`, as
    long as the sequence, and `run_counts`, with an entry for each bin, are scratch space.
    """
    parity = widths[0] & 1
    for run in range(len(run_starts)):
        run_start = run_starts[run]
        run_end = run_ends[run]
        run_counts[:] = 0
        for center in range(run_start, run_end):
            gc_bin = get_window_bin(context, center, parity)
            center_bins[unsigned(center)] = gc_bin
            run_counts[unsigned(gc_bin)] += 1
        # Every position of the run is the center of a window, except those near its ends.
        for row in range(len(widths)):
            half_width = widths[row] >> 1
            start_stop = min(run_end - widths[row] + 1, core_length)
            if start_stop <= run_start:
                continue
            for gc_bin in range(len(run_counts)):
                counts[row, gc_bin] += run_counts[gc_bin]
            for center in range(run_start, run_start + half_width):
                counts[row, center_bins[unsigned(center)]] -= 1
            for center in range(start_stop + half_width, run_end):
                counts[row, center_bins[unsigned(center)]] -= 1
