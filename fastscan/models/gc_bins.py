"""The bins of local GC content: their edges, and the bin of a window.

`kernels/gc_bins.py` defines a window's context. Its GC content is the fraction of G and C among
its bases. A context with few bases, in a short record or beside N, is completed with pseudocounts
that have the pooled chain's GC content.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError, LimitError
from fastscan.models.families import as_float_array
from fastscan.models.kmers import get_case_mask
lazy from fastscan.kernels import gc_bins as kernels
lazy from fastscan.sequences.chunk import Chunk

DEFAULT_GC_BIN_COUNT = 8
MAX_GC_BIN_COUNT = 16  # A bin index fits in 4 bits.
GC_SCALE = 10_000  # GC fractions are compared as integer multiples of 1 / GC_SCALE.

_PSEUDOCOUNTS_PER_MISSING_BASE = 2
_NO_FLANKS = np.empty(0, np.uint8)


class BackgroundTables(NamedTuple):
    """A background as plain data: the arguments of `Background.from_gc_bins`, or only `pooled`."""

    pooled: NDArray[np.float64]
    chains: Sequence[NDArray[np.float64]] = ()
    edges: Sequence[float] = ()
    weights: Sequence[float] = ()


def check_gc_bin_count(bin_count: int) -> None:
    """Raise `LimitError` unless `bin_count` is an integer from 1 to `MAX_GC_BIN_COUNT`."""
    if not isinstance(bin_count, Integral) or not 1 <= bin_count <= MAX_GC_BIN_COUNT:
        raise LimitError(f"gc_bins is {bin_count!r}, expected 1 to {MAX_GC_BIN_COUNT}")


def as_gc_edges(edges: ArrayLike, bin_count: int) -> tuple[float, ...]:
    """Validate the inner `edges` of `bin_count` bins, and round them to 1 / `GC_SCALE`."""
    values = np.rint(as_float_array(edges, "GC edges").ravel() * GC_SCALE) / GC_SCALE
    if len(values) != bin_count - 1:
        raise InputError(f"found {len(values)} GC edges, expected {bin_count - 1}")
    if not np.all(np.diff([0, *values, 1]) > 0):
        raise InputError(
            f"the GC edges are {values.tolist()}, expected increasing fractions between 0 and 1"
        )
    return tuple(values.tolist())


def as_gc_weights(weights: ArrayLike | None, bin_count: int) -> tuple[float, ...]:
    """Validate and normalize the fraction of the DNA in each bin. None gives equal ones."""
    values = np.ones(bin_count) if weights is None else as_float_array(weights, "GC weights")
    if values.shape != (bin_count,) or values.min() < 0 or values.sum() == 0:
        raise InputError(
            f"the GC weights are {values.tolist()}, "
            f"expected {bin_count} non-negative numbers with a positive sum"
        )
    # Normalized weights stay as they are, so that a round trip through a file is exact.
    is_normalized = abs(values.sum() - 1) < 1e-12
    return tuple((values if is_normalized else values / values.sum()).tolist())


def compute_context_gc(pooled_gc: float) -> NDArray[np.int64]:
    """Return the GC content of a context, times `GC_SCALE` and rounded down.

    The result is indexed by the context's number of bases and its number of G and C.
    """
    base_counts = np.arange(2 * kernels.GC_RADIUS + 2)[:, None]
    gc_counts = np.minimum(np.arange(kernels.TABLE_ROW_LENGTH), base_counts)
    # At the end of a long record, half of a context is left, which needs no pseudocounts.
    pseudocounts = _PSEUDOCOUNTS_PER_MISSING_BASE * np.maximum(kernels.GC_RADIUS - base_counts, 0)
    scaled_gc_counts = GC_SCALE * gc_counts + round(pooled_gc * GC_SCALE) * pseudocounts
    return scaled_gc_counts // (base_counts + pseudocounts)


def make_bin_table(edges: tuple[float, ...], pooled_gc: float) -> NDArray[np.uint8]:
    """Return the read-only `GcContext.bin_table`. A bin includes its lower edge."""
    scaled_edges = np.rint(np.multiply(edges, GC_SCALE))
    table = scaled_edges.searchsorted(compute_context_gc(pooled_gc), "right").astype(np.uint8)
    table.flags.writeable = False
    return table


def make_gc_context(
    bin_table: NDArray[np.uint8], chunk: Chunk, mask_lowercase: bool
) -> kernels.GcContext:
    """Return the context of the windows of `chunk`, which was read with `with_flanks=True`."""
    flanks = _NO_FLANKS if chunk.flanks is None else chunk.flanks.ravel()
    case_mask = get_case_mask(mask_lowercase)
    return kernels.GcContext(
        _as_read_only(chunk.sequence),
        chunk.segment_offsets,
        _as_read_only(flanks),
        case_mask,
        bin_table,
    )


def find_window_bins(
    context: kernels.GcContext, starts: ArrayLike, widths: ArrayLike
) -> NDArray[np.uint8]:
    """Return the GC bins of the windows at `starts` of the context's sequence.

    `starts` and `widths` are broadcast together, and the result has their shape.
    """
    start_array, width_array = np.broadcast_arrays(starts, widths)
    bins = np.empty(start_array.shape, np.uint8)
    kernels.write_window_bins(
        context,
        start_array.astype(np.int64, order="C").ravel(),
        width_array.astype(np.int64, order="C").ravel(),
        bins.ravel(),
    )
    return bins


def _as_read_only(array: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return a read-only view. Numba does not convert the arrays inside a named tuple."""
    view = array.view()
    view.flags.writeable = False
    return view
