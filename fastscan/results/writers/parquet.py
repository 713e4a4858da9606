"""Parquet.

pyarrow encodes a file on one thread. So worker threads encode each row group, or each part of its
columns, as a file in memory. The output has the pages of those files, and their merged metadata.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, NamedTuple

lazy import pyarrow

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.io.output import OutputStream, open_uncompressed_output
from fastscan.parallel import map_in_order
from fastscan.results.arrow import import_pyarrow
from fastscan.results.schema import ArrowEncoder, BatchMapper, RowGroupPart, TableSchema
from fastscan.results.writers.blocks import write_blocks
from fastscan.results.writers.thrift import ThriftStruct, decode_struct, encode_struct

# Each thread holds a row group. Encoding is about half of the work of a scan.
_MAX_ENCODING_THREADS = 16

# A file is the magic bytes, the pages, the metadata, the metadata's size and the magic bytes.
_MAGIC = b"PAR1"
_SIZE_LENGTH = 4

# Field IDs in parquet.thrift, by structure.
_FILE_ROW_COUNT = 3
_FILE_ROW_GROUPS = 4
_GROUP_COLUMNS = 1
_GROUP_ROW_COUNT = 3
_GROUP_SIZES = (2, 6)  # total_byte_size, total_compressed_size
_GROUP_OFFSETS = (5,)  # file_offset
_GROUP_ORDINAL = 7
_CHUNK_OFFSETS = (2,)  # file_offset
_CHUNK_METADATA = 3
_METADATA_OFFSETS = (9, 10, 11)  # data_page_offset, index_page_offset, dictionary_page_offset


class _EncodedFile(NamedTuple):
    pages: memoryview
    metadata: ThriftStruct


@contextmanager
def open_writer(path: PathLike | None) -> Iterator[ParquetWriter]:
    """Open `path`, which may be a pipe but not a terminal."""
    with open_uncompressed_output(path) as stream:
        if stream.isatty():
            raise InputError("Parquet cannot be written to a terminal: name an output file")
        yield ParquetWriter(stream)


class ParquetWriter:
    """Writes a table as Parquet. The table's schema chooses the row groups and the encodings."""

    def __init__(self, stream: OutputStream) -> None:
        self._stream = stream

    def write(
        self,
        schema: TableSchema[Any],
        map_batches: BatchMapper[Any],
        *,
        threads: int = 1,
        header: bool = True,
    ) -> int:
        """Implement `TableWriter.write`. `header` has no effect."""
        encoder = schema.make_arrow_encoder()
        footer = _Footer(encoder)
        self._stream.write(_MAGIC)
        thread_count = min(threads, _MAX_ENCODING_THREADS)
        with (
            closing(encoder.iter_row_group_parts(map_batches)) as parts,
            closing(map_in_order(partial(_encode_part, encoder), parts, thread_count, 1)) as files,
        ):
            write_blocks(self._stream, map(footer.add_file, files), threads)
        self._stream.write(footer.encode())
        return footer.row_count


class _Footer:
    """The metadata of the output, which grows with each file whose pages are written."""

    def __init__(self, encoder: ArrowEncoder[Any]) -> None:
        self._metadata = _encode_file(encoder, encoder.arrow_schema, []).metadata
        self._column_count = len(encoder.arrow_schema)
        self._incomplete_group: ThriftStruct | None = None
        self._page_size = 0

    @property
    def row_count(self) -> int:
        return self._metadata[_FILE_ROW_COUNT]

    def add_file(self, file: _EncodedFile) -> memoryview:
        """Add the row groups of `file`, and return its pages, which must be written next."""
        for part in file.metadata[_FILE_ROW_GROUPS].elements:
            _shift_row_group(part, self._page_size)
            self._add_columns(part)
        self._page_size += len(file.pages)
        return file.pages

    def encode(self) -> bytes:
        """Return the bytes that follow the last page."""
        content = encode_struct(self._metadata)
        return content + len(content).to_bytes(_SIZE_LENGTH, "little") + _MAGIC

    def _add_columns(self, part: ThriftStruct) -> None:
        row_group = self._incomplete_group or part
        if row_group is not part:
            row_group[_GROUP_COLUMNS].elements.extend(part[_GROUP_COLUMNS].elements)
            for field_id in _GROUP_SIZES:
                row_group[field_id] += part[field_id]
        if len(row_group[_GROUP_COLUMNS].elements) < self._column_count:
            self._incomplete_group = row_group
            return
        self._incomplete_group = None
        row_group.pop(_GROUP_ORDINAL, None)  # Only encrypted files need it.
        self._metadata[_FILE_ROW_COUNT] += row_group[_GROUP_ROW_COUNT]
        self._metadata[_FILE_ROW_GROUPS].elements.append(encode_struct(row_group))


def _encode_part(encoder: ArrowEncoder[Any], make_table: RowGroupPart) -> _EncodedFile:
    table = make_table()
    return _encode_file(encoder, table.schema, [table])


def _encode_file(
    encoder: ArrowEncoder[Any], schema: pyarrow.Schema, row_groups: list[pyarrow.Table]
) -> _EncodedFile:
    sink = import_pyarrow().BufferOutputStream()
    open_file = import_pyarrow("pyarrow.parquet").ParquetWriter
    # A page index has offsets of its own.
    with open_file(sink, schema, write_page_index=False, **encoder.parquet_options) as file:
        for table in row_groups:
            file.write_table(table)
    content = memoryview(sink.getvalue())[len(_MAGIC) : -len(_MAGIC)]
    metadata_start = -_SIZE_LENGTH - int.from_bytes(content[-_SIZE_LENGTH:], "little")
    return _EncodedFile(content[:metadata_start], decode_struct(bytes(content[metadata_start:])))


def _shift_row_group(row_group: ThriftStruct, byte_count: int) -> None:
    """Add `byte_count` to every file offset in `row_group`."""
    structs: list[tuple[ThriftStruct, tuple[int, ...]]] = [(row_group, _GROUP_OFFSETS)]
    for chunk in row_group[_GROUP_COLUMNS].elements:
        structs += [(chunk, _CHUNK_OFFSETS), (chunk[_CHUNK_METADATA], _METADATA_OFFSETS)]
    for struct, field_ids in structs:
        for field_id in field_ids:
            if struct.get(field_id):  # An offset of 0 means that there is none.
                struct[field_id] += byte_count
