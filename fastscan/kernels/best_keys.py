"""Keys that rank windows: the largest key has the highest score, and then the lowest location.

A key is an int64 with the fixed-point score in its high half, and the bitwise complement of the
location in its low half. A location is twice the position, plus 1 on the minus strand.
"""

from typing import Any

import numpy as np

from fastscan.kernels.runtime.jit import helper

KEY_SCORE_SHIFT = 32
KEY_LOCATION_MASK = (1 << KEY_SCORE_SHIFT) - 1
NO_KEY = -(1 << 63)  # Below the key of any window.


@helper
def pack_key(score: int, location: int) -> Any:
    """Return the key of a window."""
    return (np.int64(score) << KEY_SCORE_SHIFT) | (~location & KEY_LOCATION_MASK)


@helper
def unpack_location(key: Any) -> Any:
    """Return the location of a key. From Python, `key` may be an array."""
    return ~key & KEY_LOCATION_MASK
