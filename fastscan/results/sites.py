"""Binding sites as Python strings."""

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.hit_columns import write_sites


def decode_sites(
    sequence: NDArray[np.uint8],
    starts: NDArray[np.integer],
    widths: NDArray[np.int64],
    is_minus: NDArray[np.bool_],
) -> NDArray[np.object_]:
    """Return sites in the ASCII `sequence` as upper-case strings, as their strand reads them."""
    site_bytes = bytearray(int(widths.sum()) + len(widths))
    signed_widths = np.where(is_minus, -widths, widths).astype(np.int64, copy=False)
    write_sites(np.ascontiguousarray(sequence), starts.astype(np.int64), signed_widths, site_bytes)
    return np.fromiter(site_bytes.decode().split(" "), object, len(starts))
