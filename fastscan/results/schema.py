"""The interface between tables and the writers of file formats."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

lazy import pyarrow

from fastscan.results.buffer_pool import BufferPool
from fastscan.results.escaping import Escaper

# Formats the rows of a non-empty batch, in a buffer from the pool if it needs one. Thread-safe.
type RowFormatter[Batch] = Callable[[Batch, BufferPool], memoryview]
# Returns consecutive columns of one row group. Any thread may call it.
type RowGroupPart = Callable[[], pyarrow.Table]


class BatchMapper[Batch](Protocol):
    """A stream of batches, such as a running scan."""

    def __call__[Result](self, function: Callable[[Batch], Result], /) -> Generator[Result]:
        """Apply `function` to every batch, on any threads, and yield the results in order."""


class Dialect(NamedTuple):
    """A delimited text format."""

    delimiter: str  # One ASCII character.
    escaper: Escaper


class ArrowEncoder[Batch](Protocol):
    """Converts the batches of one table to Arrow."""

    # These are properties because `Protocol` would evaluate an attribute's annotation, and thereby
    # import pyarrow.
    @property
    def arrow_schema(self) -> pyarrow.Schema:
        """The names and types of the columns."""

    @property
    def parquet_options(self) -> Mapping[str, object]:
        """Keyword arguments for `pyarrow.parquet.ParquetWriter`."""

    def iter_row_group_parts(self, map_batches: BatchMapper[Batch]) -> Generator[RowGroupPart]:
        """Yield all rows, in one or more parts for each Parquet row group."""


class TableSchema[Batch](ABC):
    """The columns of a table whose rows arrive in batches, and how to encode those batches."""

    columns: tuple[str, ...]

    @abstractmethod
    def count_rows(self, batch: Batch) -> int:
        """Return the number of rows in `batch`."""

    @abstractmethod
    def make_row_formatter(self, dialect: Dialect) -> RowFormatter[Batch]:
        """Return a function that formats all columns of a batch as delimited text."""

    @abstractmethod
    def make_arrow_encoder(self) -> ArrowEncoder[Batch]:
        """Return an encoder to Arrow. Requires pyarrow."""

    def split_batch(self, batch: Batch, max_size: int) -> Sequence[Batch]:
        """Return `batch` in small parts if its text may exceed `max_size` bytes."""
        return [batch]


class TableWriter(Protocol):
    """An open output in one file format."""

    def write(
        self,
        schema: TableSchema[Any],
        map_batches: BatchMapper[Any],
        *,
        threads: int = 1,
        header: bool = True,
    ) -> int:
        """Write the entire table, and return its row count.

        `threads` is for the steps that follow `map_batches`, such as writing the encoded batches.
        With `header=False`, a text format omits its header, so that files can be concatenated.
        """
