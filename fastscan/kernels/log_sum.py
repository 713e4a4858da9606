"""Add probabilities that are stored as fixed-point logarithms, identically on every CPU."""

from typing import Any

import numpy as np

from fastscan.kernels.runtime.jit import helper

# A fixed-point score is an integer in units of 2^-SCORE_FRACTION_BITS bits.
SCORE_FRACTION_BITS = 16

# Interpolating between table entries that are 2^-6 bits apart errs by less than one unit.
_SPACING_BITS = 10
_SPACING = 1 << _SPACING_BITS
# From this difference on, the smaller term adds less than half a unit.
_MAX_DIFFERENCE = 18 << SCORE_FRACTION_BITS


def _make_correction_table() -> Any:
    """Tabulate log2(1 + 2^-difference) in fixed point, at every multiple of `_SPACING`."""
    scale = 1 << SCORE_FRACTION_BITS
    differences = np.arange(0, _MAX_DIFFERENCE + 2 * _SPACING, _SPACING) / scale
    return np.rint(np.logaddexp2(0, -differences) * scale).astype(np.int64)


_CORRECTIONS = _make_correction_table()


@helper
def add_log_probabilities(left: Any, right: Any) -> Any:
    """Return log2(2^left + 2^right) in fixed point, at most one bit above the larger operand.

    From Python, `left` and `right` may be integer arrays.
    """
    difference = np.minimum(np.abs(left - right), _MAX_DIFFERENCE)
    index = difference >> _SPACING_BITS
    remainder = difference & (_SPACING - 1)
    slope = _CORRECTIONS[index + 1] - _CORRECTIONS[index]
    correction = _CORRECTIONS[index] + ((slope * remainder) >> _SPACING_BITS)
    return np.maximum(left, right) + correction
