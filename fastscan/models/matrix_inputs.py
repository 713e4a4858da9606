"""Convert a matrix as another library holds it to an array: by its labels, if it has any."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError
from fastscan.models.families import MAX_MAGNITUDE, check_width
lazy from fastscan.models.matrix_tables import PositionAxis, convert_table, find_base_columns
lazy from fastscan.sequences.tables import is_data_frame, open_table

_AMBIGUOUS_SHAPE = (4, 16)  # 16 positions in columns, or 4 rows of adjacent pairs.


class SupportsDLPack(Protocol):
    """A tensor that implements the DLPack protocol."""

    def __dlpack__(self) -> object: ...


type MatrixLike = ArrayLike | SupportsDLPack | Mapping[str, Iterable[float]]


class LabeledArray(NamedTuple):
    """The numbers of a matrix, and the axis of its positions if its labels give that."""

    values: NDArray[np.float64]
    layout: PositionAxis | None


def is_base_mapping(value: object) -> bool:
    """Return whether `value` maps each base, or each pair of bases, to a row of numbers."""
    if not isinstance(value, Mapping) or len(value) not in (4, 16):
        return False
    has_base_keys = find_base_columns(list(map(str, value))) is not None
    first_value = next(iter(value.values()))
    is_row = isinstance(first_value, Iterable) and not isinstance(first_value, str)
    return has_base_keys and is_row and not isinstance(next(iter(first_value), None), Iterable)


def convert_matrix(matrix: Any, description: str) -> LabeledArray:
    """Copy an array, a CPU tensor, nested lists, a data frame or a mapping from bases to rows."""
    if isinstance(matrix, np.ndarray | list | tuple):
        return LabeledArray(copy_array(matrix, description), None)
    if is_data_frame(matrix):
        first_matrix, *other_matrices = convert_table(open_table(matrix, lambda _: True))
        if other_matrices:
            raise InputError(
                f"the data frame has {len(other_matrices) + 1:,} motifs, expected one: "
                "pass it to read_motifs"
            )
        return LabeledArray(np.array(first_matrix.rows), first_matrix.layout)
    if is_base_mapping(matrix):
        rows = [list(row.values() if isinstance(row, Mapping) else row) for row in matrix.values()]
        base_indices = find_base_columns(list(map(str, matrix)))
        return LabeledArray(copy_array(rows, description)[base_indices].T.copy(), "rows")
    return LabeledArray(copy_array(matrix, description), None)


def copy_array(values: Any, description: str) -> NDArray[np.float64]:
    """Copy `values` through the array protocols."""
    if hasattr(values, "detach"):  # PyTorch exports no tensor that tracks gradients.
        values = values.detach()
    try:
        if hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
            values = np.from_dlpack(values)
        return np.asarray(values).astype(np.float64, order="C")
    except (TypeError, ValueError, OverflowError, RuntimeError, BufferError) as error:
        raise InputError(
            f"{description} are not a regular array of numbers in CPU memory"
        ) from error


def as_position_matrix(
    values: MatrixLike, description: str, layout: PositionAxis | None, *, is_weights: bool = False
) -> NDArray[np.float64]:
    """Copy `values` into a matrix with one row per position.

    Labels take precedence over `layout`. Only weights may be `-inf`, or have 16 columns.
    """
    if layout not in (None, "rows", "columns"):
        raise InputError(f"layout is {layout!r}, expected rows or columns")
    matrix, labeled_layout = convert_matrix(values, description)
    layout = labeled_layout or layout
    if is_weights and layout is None and matrix.shape == _AMBIGUOUS_SHAPE:
        raise InputError(
            f'{description} have shape {matrix.shape}: pass layout="columns" for 16 positions, '
            'or layout="rows" for 4 rows of adjacent pairs'
        )
    shape = matrix.shape
    if layout == "columns":
        matrix = matrix.T.copy()
    column_counts = (4, 16) if is_weights else (4,)
    if matrix.ndim != 2 or matrix.shape[1] not in column_counts:
        template = "({}, positions)" if layout == "columns" else "(positions, {})"
        expected = " or ".join(map(template.format, column_counts))
        hint = '; pass layout="columns"' if layout is None and shape[:-1] == (4,) else ""
        raise InputError(f"{description} have shape {shape}, expected {expected}{hint}")
    is_valid = abs(matrix) < MAX_MAGNITUDE
    if is_weights:
        is_valid |= matrix == -np.inf
    if not is_valid.all():
        raise InputError(f"{description} contain NaN, infinity or a number too large to sum")
    check_width(len(matrix))
    return matrix
