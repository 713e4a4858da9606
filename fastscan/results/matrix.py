"""The sequence-by-motif matrix."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
lazy import pandas
lazy import pyarrow
lazy from scipy.sparse import csr_array, vstack

from fastscan.errors import InputError, import_optional
from fastscan.results.matrix_block import MatrixBlock, MatrixValue, get_value_dtype
from fastscan.results.matrix_schema import LABEL_COLUMN, MatrixSchema
from fastscan.results.rows import Column, Row, make_row_type
from fastscan.results.table import Table, check_same_columns
from fastscan.sequences.chunk import StringArray

_BLOCK_CELL_COUNT = 1 << 18  # Cells that are encoded at a time.


class Matrix(Table):
    """One row for each sequence or region and one column for each motif, in input order.

    `fastscan.matrix` returns this table. Its columns are `sequence` and the motif IDs, as in
    `matrix["MA0139.2"]`. `numpy.asarray` converts it to a dense array.

    Attributes
    ----------
    values : numpy.ndarray or scipy.sparse.csr_array, shape (sequence_count, motif_count)
        The cells: int32 for counts, otherwise float64.
    sequences : list of str
        The record or region names.
    motifs : list of str
        The motif IDs.
    value : {"count", "best-score", "best-pvalue", "occupancy"}
        What the cells hold.
    missing_columns : list of int
        The indices of the motifs that cannot have hits at the threshold. Their counts are 0 in
        `values`, NaN in `matrix[motif_id]`, data frames and text files, and null in Arrow.

    Examples
    --------
    >>> import fastscan
    >>> motifs = fastscan.read_motifs("examples/model.json")
    >>> scanner = fastscan.Scanner(motifs, fastscan.Background.uniform())
    >>> counts = fastscan.matrix(scanner, {"a": "ACGT" * 20, "b": "N" * 80})
    >>> counts.shape, counts.sequences
    ((2, 1), ['a', 'b'])
    """

    _kind = "matrix"

    def __init__(
        self,
        values: Column | csr_array,
        sequences: list[str],
        motifs: list[str],
        value: MatrixValue,
        missing_columns: Sequence[int] = (),
    ) -> None:
        self.values = values
        self.sequences = sequences
        self.motifs = motifs
        self.value = value
        self.missing_columns = list(missing_columns)

    @classmethod
    def concatenate(cls, tables: Iterable[Matrix]) -> Matrix:
        """Join the rows of matrices that have the same motifs and the same `value`.

        Parameters
        ----------
        tables : iterable of Matrix
            At least one matrix.

        Returns
        -------
        Matrix
            It is sparse if any of `tables` is.
        """
        tables = check_same_columns(tables)
        if len({(table.value, *table.missing_columns) for table in tables}) > 1:
            raise InputError("tables differ in value or in missing_columns, expected the same")
        blocks = [table.values for table in tables]
        if all(isinstance(block, np.ndarray) for block in blocks):
            values = np.concatenate(blocks)
        else:
            values = vstack(list(map(csr_array, blocks)), format="csr")
        sequences = [name for table in tables for name in table.sequences]
        return Matrix(
            values, sequences, list(tables[0].motifs), tables[0].value, tables[0].missing_columns
        )

    def __len__(self) -> int:
        return len(self.sequences)

    def __iter__(self) -> Iterator[Row]:
        row_type = make_row_type(Row, self.columns)
        for block in self._get_batches():
            for name, values in zip(block.labels.tolist(), block.values.tolist(), strict=True):
                for column in self.missing_columns:
                    values[column] = np.nan
                yield tuple.__new__(row_type, (name, *values))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Column:
        return _as_dense_array(self.values, dtype, copy)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of sequences and the number of motifs."""
        return len(self.sequences), len(self.motifs)

    @property
    def columns(self) -> tuple[str, ...]:
        """`sequence`, followed by the motif IDs."""
        return self.table_schema.columns

    @property
    def table_schema(self) -> MatrixSchema:
        """The description of the columns that the file writers use."""
        return MatrixSchema(self.motifs, self.value, self.missing_columns)

    def to_pandas(self) -> pandas.DataFrame:
        """Convert the matrix to a dense data frame. Requires the `pandas` extra.

        Returns
        -------
        pandas.DataFrame
            Indexed by sequence, with one column for each motif.
        """
        import_optional("pandas", extra="pandas")
        index = pandas.Index(self.sequences, name=LABEL_COLUMN)
        values = np.asarray(self)
        if self.missing_columns:
            values = values.astype(np.float64)
            values[:, self.missing_columns] = np.nan
        return pandas.DataFrame(values, index, self.motifs)

    def to_arrow(self) -> pyarrow.Table:
        """Convert the matrix to a dense Arrow table. Requires the `arrow` extra.

        Returns
        -------
        pyarrow.Table
            The column `sequence`, then one column for each motif.
        """
        encoder = self.table_schema.make_arrow_encoder()
        return encoder.make_table(self.sequences, np.asarray(self).T)

    def _get_column(self, name: str) -> NDArray[Any]:
        if name == LABEL_COLUMN:
            return np.array(self.sequences, object)
        column = self.motifs.index(name)
        if column in self.missing_columns:
            return np.full(len(self), np.nan)
        return _as_dense_array(self.values[:, [column]]).ravel()

    def _get_title(self) -> str:
        return f"Matrix of {len(self.sequences):,} sequences by {len(self.motifs):,} motifs"

    def _select_rows(self, indices: NDArray[np.intp]) -> Self:
        sequences = [self.sequences[index] for index in indices.tolist()]
        return type(self)(
            self.values[indices], sequences, list(self.motifs), self.value, self.missing_columns
        )

    def _get_batches(self) -> Iterator[MatrixBlock]:
        block_size = max(_BLOCK_CELL_COUNT // len(self.motifs), 1)
        for start in range(0, len(self), block_size):
            rows = slice(start, start + block_size)
            values = _as_dense_array(self.values[rows])
            # The text kernel accepts exactly this layout.
            values = np.require(values, get_value_dtype(self.value), ["C_CONTIGUOUS", "WRITEABLE"])
            yield MatrixBlock(start, StringArray.from_strings(self.sequences[rows]), values)


def _as_dense_array(
    values: NDArray[Any] | csr_array, dtype: DTypeLike | None = None, copy: bool | None = None
) -> NDArray[Any]:
    if isinstance(values, np.ndarray):
        return np.array(values, dtype, copy=copy)
    return np.asarray(values.toarray(), dtype)
