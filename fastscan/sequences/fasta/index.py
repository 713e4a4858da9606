"""Load, validate, build and save the .fai and .gzi indexes of a FASTA file.

pyfaidx reads an index. Indexes are built with `FastaReader` instead, which is over ten times as
fast, detects bgzip by content, and accepts files that pyfaidx rejects.
"""

import io
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
lazy from pyfaidx import Faidx

from fastscan.io import bgzf
from fastscan.io.atomic import open_atomic
from fastscan.sequences.chunk import StringArray
from fastscan.sequences.fasta.byte_source import ByteSource
from fastscan.sequences.fasta.range_readers import (
    EMPTY_GZI,
    BgzfRangeReader,
    IndexMismatchError,
    RangeReader,
    UncompressedRangeReader,
)
from fastscan.sequences.fasta.reader import FastaReader
from fastscan.sequences.fasta.reference import (
    FAI_COLUMN_COUNT,
    FAI_LENGTH,
    FAI_LINE_BASES,
    FAI_LINE_BYTES,
    FAI_OFFSET,
    FastaReference,
)

# Reading a smaller file sequentially is as fast as validating its index, and cannot be stale.
MIN_INDEXED_FILE_SIZE = 8 << 20
# The same holds for a file of many short records, whose .fai exceeds this fraction of its size.
MAX_FAI_SIZE_FRACTION = 1 / 2000

_MIN_FAI_ROW_SIZE = 10
_MAX_TOTAL_HEADER_SIZE = 1 << 25
_MAX_LINE_ENDING_LENGTH = 2
_MAX_VALIDATED_BASES = 999  # At the start of each record, when an index is loaded.
_CHUNK_SIZE = 1 << 20
_WRITE_PERMISSION_BITS = 0o222

_UNCOMPRESSED_FASTA_START = re.compile(rb"[\s>;\xef]")  # 0xEF starts a byte-order mark.
_HEADER = re.compile(
    rb"(?:\xef\xbb\xbf)?(?P<whitespace>\s*)>[ \t]*(?P<name>\S+)(?:[ \t][^\r\n]*)?[\r\n]+"
)


def load_index(source: ByteSource) -> FastaReference | None:
    """Load the index next to `source`. Returns None unless it is valid and worth using."""
    if source.is_pipe or not source.path:
        return None
    fai_path = Path(f"{source.path}.fai")
    gzi_path = Path(f"{source.path}.gzi")
    file_status = source.path.stat()
    with suppress(OSError, ValueError, OverflowError, IndexMismatchError):
        fai_status = fai_path.stat()
        if fai_status.st_mtime < file_status.st_mtime:
            return None
        if not _should_use_index(file_status.st_size, fai_status.st_size):
            return None
        gzi = gzi_path.read_bytes() if gzi_path.exists() else EMPTY_GZI
        reader = _open_range_reader(source, gzi)
        names, index_table = _read_fai(fai_path)
        reference = FastaReference(source, reader, names, index_table, build_index)
        _validate_index(reference)
        return reference
    return None


def is_index_stale(source: ByteSource) -> bool:
    """Return whether `source` changed after its index, by the ctime, which no program can set.

    An edit that keeps the size, the mtime and the offsets of the headers can still move bases.
    """
    try:
        file_ctime = Path(f"{source.path}").stat().st_ctime_ns
        fai_status = Path(f"{source.path}.fai").stat()
    except OSError:
        return True
    # Equal ctimes come from one chmod or copy of both files, unless the index was written then.
    if file_ctime == fai_status.st_mtime_ns:
        return True
    return max(file_ctime, fai_status.st_mtime_ns) > fai_status.st_ctime_ns


def build_index(source: ByteSource) -> FastaReference:
    """Index `source` by reading it. If it cannot be indexed, copy its bases to a temporary file."""
    source.spool_pipe()
    with suppress(IndexMismatchError):
        reader = _open_range_reader(source)
        names, index_table = _measure_records(source, copy=None)
        reference = FastaReference(source, reader, names, index_table, build_index)
        with suppress(OSError):
            _save_index(reference)
        return reference
    copy = ByteSource.create_temporary()
    names, index_table = _measure_records(source, copy)
    return FastaReference(source, UncompressedRangeReader(copy), names, index_table, build_index)


def _should_use_index(file_size: int, fai_size: int) -> bool:
    return file_size >= MIN_INDEXED_FILE_SIZE and fai_size <= file_size * MAX_FAI_SIZE_FRACTION


def _open_range_reader(source: ByteSource, gzi: bytes = EMPTY_GZI) -> RangeReader:
    """Open an uncompressed or bgzip file. Any other compression raises `IndexMismatchError`."""
    reader = UncompressedRangeReader(source)
    first_bytes = reader.read_ranges([(0, bgzf.HEADER_SIZE)])
    if bgzf.is_bgzf(first_bytes):
        return BgzfRangeReader(source, gzi)
    if not _UNCOMPRESSED_FASTA_START.match(first_bytes):
        raise IndexMismatchError
    return reader


def _read_fai(fai_path: Path) -> tuple[StringArray, NDArray[np.int64]]:
    """Return the record names and the index table in a .fai file."""
    # The index is also passed as the FASTA file, which pyfaidx opens but does not read here. It
    # would open the real one according to its suffix, and need Biopython for bgzip.
    with Faidx(fai_path, indexname=fai_path, build_index=False, rebuild=False) as faidx:
        rows = [(row.rlen, row.offset, row.lenc, row.lenb) for row in faidx.index.values()]
        index_table = np.array(rows, np.int64).reshape(-1, FAI_COLUMN_COUNT)
        _set_single_line_layout(index_table, index_table[:, FAI_LENGTH] == 0)
        return StringArray.from_strings(faidx.index), index_table


def _set_single_line_layout(index_table: NDArray[np.int64], is_selected: NDArray[np.bool_]) -> None:
    """Describe the selected records as one line each. `FAI_LINE_BASES`, a divisor, is never 0."""
    line_bases = np.maximum(index_table[is_selected, FAI_LENGTH], 1)
    index_table[is_selected, FAI_LINE_BASES] = line_bases
    index_table[is_selected, FAI_LINE_BYTES] = line_bases + 1


def _validate_index(reference: FastaReference) -> None:
    """Raise `IndexMismatchError` unless the file consists of exactly the indexed records."""
    index_table = reference.index_table
    line_bases = index_table[:, FAI_LINE_BASES]
    line_ending_lengths = index_table[:, FAI_LINE_BYTES] - line_bases
    if len(index_table) == 0 or index_table.min() < 0:
        raise IndexMismatchError
    if index_table.max() > reference.reader.size + _MAX_LINE_ENDING_LENGTH or line_bases.min() < 1:
        raise IndexMismatchError
    if line_ending_lengths.min() < 0 or line_ending_lengths.max() > _MAX_LINE_ENDING_LENGTH:
        raise IndexMismatchError
    _validate_headers(reference)
    # Read each record's first line and one more base, which verifies the line layout.
    records = np.arange(len(index_table))
    ends = np.minimum(reference.lengths, np.minimum(line_bases + 1, _MAX_VALIDATED_BASES))
    reference.read_intervals(records, np.zeros_like(records), ends)


def _validate_headers(reference: FastaReference) -> None:
    """Check that the gap before each record is its header, and the last gap is whitespace."""
    lengths = reference.lengths
    record_starts = reference.index_table[:, FAI_OFFSET]
    last_base_offsets = reference.get_byte_offsets(np.arange(len(lengths)), lengths - 1)
    record_stops = np.where(lengths > 0, last_base_offsets + 1, record_starts)
    gap_starts = [0, *record_stops.tolist()]
    gap_stops = [*record_starts.tolist(), reference.reader.size]
    gaps = list(zip(gap_starts, gap_stops, strict=True))
    gap_sizes = [stop - start for start, stop in gaps]
    if min(gap_sizes) < 0 or sum(gap_sizes) > _MAX_TOTAL_HEADER_SIZE:
        raise IndexMismatchError
    gap_content = io.BytesIO(reference.reader.read_ranges(gaps))
    for record, name in enumerate(reference.names.tolist()):
        header = _HEADER.fullmatch(gap_content.read(gap_sizes[record]))
        if not header or header["name"] != name.encode():
            raise IndexMismatchError
        follows_bases = record > 0 and lengths[record - 1] > 0
        if follows_bases and b"\n" not in header["whitespace"]:
            raise IndexMismatchError
    if gap_content.read().strip():
        raise IndexMismatchError


def _measure_records(
    source: ByteSource, copy: ByteSource | None
) -> tuple[StringArray, NDArray[np.int64]]:
    """Read `source`, and return its record names and index table.

    With `copy`, the bases are written to it, one line for each record, and the table describes
    `copy`. Without it, a ragged file raises `IndexMismatchError`.
    """
    reader = FastaReader(source, _CHUNK_SIZE, overlap=0)
    copy_size = 0
    name_arrays = []
    tables = []
    for chunk in reader.iter_chunks():
        table = np.zeros((len(chunk.segment_offsets), FAI_COLUMN_COUNT), np.int64)
        table[:, FAI_LENGTH] = chunk.segment_lengths
        table[0, FAI_LENGTH] += chunk.preceding_base_count
        if copy:
            table[:, FAI_OFFSET] = copy_size + chunk.segment_offsets - chunk.segment_coordinates
            copy.append_bytes(chunk.sequence.data)
            copy_size += len(chunk.sequence)
        elif reader.is_ragged:
            raise IndexMismatchError
        else:
            table[:, FAI_OFFSET:] = reader.get_line_layout(chunk)
        # A continued chunk has one segment, and a later chunk has that record's complete row.
        if not chunk.is_continued:
            name_arrays.append(chunk.names)
            tables.append(table)
    index_table = np.concatenate(tables)
    _set_single_line_layout(index_table, index_table[:, FAI_LINE_BASES] == 0)
    return StringArray.concatenate(name_arrays), index_table


def _save_index(reference: FastaReference) -> None:
    """Save the index next to the file, if the directory is writable and it would be loaded."""
    path = reference.source.path
    if not path or path.parent.is_relative_to("/dev/fd") or path.parent == Path("/dev"):
        return
    # Writing through a link would replace the index of the file that it belongs to.
    if any(Path(f"{path}{suffix}").is_symlink() for suffix in (".fai", ".gzi")):
        return
    file_size = path.stat().st_size
    record_count = len(reference.lengths)
    if not _should_use_index(file_size, _MIN_FAI_ROW_SIZE * record_count):
        return
    if not path.parent.stat().st_mode & _WRITE_PERMISSION_BITS:
        return
    names = reference.names.tolist()
    # Other tools would reject an index with duplicate names or empty records.
    if len(set(names)) < record_count or 0 in reference.lengths:
        return
    rows = zip(names, reference.index_table.tolist(), strict=True)
    fai = "".join("\t".join(map(str, [name, *row])) + "\n" for name, row in rows)
    if not _should_use_index(file_size, len(fai)):
        return
    if isinstance(reference.reader, BgzfRangeReader):
        with open_atomic(f"{path}.gzi") as partial_path:
            partial_path.write_bytes(reference.reader.format_gzi())
    with open_atomic(f"{path}.fai") as partial_path:
        partial_path.write_bytes(fai.encode(errors="surrogateescape"))
