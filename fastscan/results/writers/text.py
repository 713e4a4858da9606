"""The writer of every line-based format.

Worker threads format and compress the batches.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

from fastscan.io import PathLike, bgzf
from fastscan.io.output import (
    OutputStream,
    compress_bytes,
    get_compression,
    open_uncompressed_output,
)
from fastscan.parallel import map_in_order
from fastscan.results.buffer_pool import BufferPool
from fastscan.results.schema import BatchMapper, Dialect, RowFormatter, TableSchema
from fastscan.results.writers.blocks import write_blocks

# Of formatted text: for one batch, and for the batches of all threads.
_MAX_BATCH_BYTES = 20 << 20
_MAX_TOTAL_BYTES = 640 << 20


class TextEncoder(NamedTuple):
    """A text format, prepared for one table."""

    header: str
    format_rows: RowFormatter[Any]


# Takes the schema of a table of one of the kinds that the format supports.
type TextEncoderFactory = Callable[[Any], TextEncoder]


def make_delimited_encoder(schema: TableSchema[Any], dialect: Dialect) -> TextEncoder:
    """Return an encoder that writes every column, under a header line of column names."""
    header = dialect.delimiter.join(map(dialect.escaper.escape, schema.columns)) + "\n"
    return TextEncoder(header, schema.make_row_formatter(dialect))


@contextmanager
def open_text_writer(
    path: PathLike | None, make_encoder: TextEncoderFactory
) -> Iterator[TextWriter]:
    """Open `path`, compressed according to its suffix, for the format of `make_encoder`."""
    compression = get_compression(path)
    with open_uncompressed_output(path) as stream:
        yield TextWriter(stream, make_encoder, compression)
        if compression == "bgzf":
            stream.write(bgzf.END_MARKER)


class TextWriter:
    """Writes a table as text. With `compression`, each batch is compressed independently."""

    def __init__(
        self, stream: OutputStream, make_encoder: TextEncoderFactory, compression: str | None
    ) -> None:
        self._stream = stream
        self._make_encoder = make_encoder
        self._compression = compression
        self._buffer_pool = BufferPool()

    def write(
        self,
        schema: TableSchema[Any],
        map_batches: BatchMapper[Any],
        *,
        threads: int = 1,
        header: bool = True,
    ) -> int:
        """Implement `TableWriter.write`."""
        encoder = self._make_encoder(schema)
        # Even an empty header is written, because a compressed file needs at least one member.
        header_bytes = encoder.header.encode(errors="surrogateescape") if header else b""
        self._stream.write(self._compress(memoryview(header_bytes)))
        encode_batch = partial(self._encode_batch, schema, encoder)
        total_row_count = 0

        def count_rows(row_count: int, block: memoryview) -> memoryview:
            nonlocal total_row_count
            total_row_count += row_count
            return block

        with closing(_map_split_batches(encode_batch, schema, map_batches, threads)) as results:
            blocks = starmap(count_rows, results)
            write_blocks(self._stream, blocks, threads, self._buffer_pool.release)
        return total_row_count

    def _encode_batch(
        self, schema: TableSchema[Any], encoder: TextEncoder, batch: object
    ) -> tuple[int, memoryview]:
        """Return the row count and the file content of `batch`. Runs on a worker thread."""
        row_count = schema.count_rows(batch)
        if row_count == 0:
            return 0, memoryview(b"")
        return row_count, self._compress(encoder.format_rows(batch, self._buffer_pool))

    def _compress(self, text: memoryview) -> memoryview:
        if self._compression is None:
            return text
        content = compress_bytes(text, self._compression)
        self._buffer_pool.release(text)
        return content


def _map_split_batches[Batch, Result](
    function: Callable[[Batch], Result],
    schema: TableSchema[Batch],
    map_batches: BatchMapper[Batch],
    threads: int,
) -> Generator[Result]:
    """Do as `map_batches(function)`, on the parts from `schema.split_batch`.

    A batch with several parts is queued unformatted, which takes far less memory.
    """
    max_size = min(_MAX_BATCH_BYTES, _MAX_TOTAL_BYTES // threads)

    def start_batch(batch: Batch) -> tuple[list[Result], Sequence[Batch]]:
        parts = schema.split_batch(batch, max_size)
        return ([function(batch)], []) if len(parts) == 1 else ([], parts)

    with closing(map_batches(start_batch)) as started_batches:
        for results, remaining_parts in started_batches:
            yield from results or map_in_order(function, remaining_parts, threads)
