"""The batches of a sequence-by-motif matrix, and the kinds of value in its cells."""

from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.sequences.chunk import Chunk, StringArray

type MatrixValue = Literal["count", "best-score", "best-pvalue", "occupancy"]
MATRIX_VALUES: tuple[MatrixValue, ...] = get_args(MatrixValue.__value__)


class MatrixBlock(NamedTuple):
    """Consecutive rows of a matrix."""

    first_sequence_index: int  # The index of the first row's sequence in the input.
    labels: StringArray  # Record or region names.
    values: NDArray[Any]  # Shape (row count, motif count).

    @classmethod
    def from_chunk(cls, chunk: Chunk, first_segment: int, values: NDArray[Any]) -> Self:
        """Label `values`, whose rows belong to the segments of `chunk` from `first_segment` on."""
        labels = chunk.labels.get_slice(first_segment, first_segment + len(values))
        return cls(chunk.first_sequence_index + first_segment, labels, values)


def get_value_dtype(value: MatrixValue) -> type[np.int32] | type[np.float64]:
    """Return the dtype of the cells that hold `value`, or raise an error for an unknown `value`."""
    if value not in MATRIX_VALUES:
        raise InputError(f"value is {value!r}, expected one of {', '.join(MATRIX_VALUES)}")
    return np.int32 if value == "count" else np.float64


def find_nonzero_cells(values: NDArray[Any]) -> NDArray[np.int64]:
    """Return the flat indices of the cells that a sparse matrix stores, which include NaN."""
    return np.flatnonzero(values != 0)
