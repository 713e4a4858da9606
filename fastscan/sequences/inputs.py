"""Open any supported DNA input. The sources are imported lazily, because they load Numba."""

import operator
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.io import PathLike
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import Chunk
lazy from fastscan.sequences.containers import open_container
lazy from fastscan.sequences.fasta.renamed_records import open_pyfaidx_fasta
lazy from fastscan.sequences.fasta.source import FastaSource
lazy from fastscan.sequences.pipeline import SegmentResults, join_segments, map_chunks
lazy from fastscan.sequences.region_source import RegionSource
lazy from fastscan.sequences.region_union import RegionUnion
lazy from fastscan.sequences.regions import Regions, as_regions

type SequencesLike = SequenceSource | PathLike | Iterable[object]
type RegionsLike = Regions | PathLike | Iterable[Sequence[object]]

_RECORD_CHUNK_SIZE = 1 << 20
_DNA_OR_FASTA_TEXT = r"(?i)[ACGTUN\s]{4,}$|\s*>.*\n"


def open_sequences(
    source: SequencesLike, regions: RegionsLike | None = None, *, unique: bool = False
) -> SequenceSource:
    """Open a FASTA file, or DNA in memory, for scanning or for splitting into shards.

    Parameters
    ----------
    source : str, path, mapping, iterable, array or SequenceSource
        A `str` or a path is a FASTA file, which may be compressed; "-" is stdin. DNA in memory is
        a dict or pandas Series of sequences; an iterable of `str`, `bytes`, Biopython objects or
        `(name, sequence)` pairs; a `pyfaidx.Fasta`; integer codes or ASCII characters of shape
        (count, length); or a one-hot array of shape (count, length, 4) or (count, 4, length). A CPU
        tensor counts as an array.
    regions : str, path, Regions, DataFrame or iterable of tuples, optional
        Read only these regions: a BED file, or `(name, start, end[, label])` tuples with 0-based,
        half-open coordinates.
    unique : bool
        Merge overlapping `regions`, so that a scan reports each of their sites once, in coordinate
        order and without the region columns.

    Returns
    -------
    SequenceSource
        An input that every function that takes sequences accepts.

    Examples
    --------
    >>> import fastscan.sequences
    >>> source = fastscan.sequences.open_sequences({"a": "GATTACAG"}, regions=[("a", 1, 5)])
    >>> source.base_count
    4
    """
    # Lists and dicts skip the other type checks, whose cost is noticeable in a short scan.
    records = open_container(source) if type(source) in (dict, list) else _open_records(source)
    if regions is None:
        return records
    regions = as_regions(regions)  # Invalid regions are reported before a genome is indexed.
    region_source = RegionSource.from_regions(records.open_reference(), regions)
    return RegionUnion.from_source(region_source) if unique else region_source


def _open_records(source: Any) -> SequenceSource:
    if isinstance(source, SequenceSource):
        return source
    if hasattr(source, "faidx"):  # A pyfaidx.Fasta.
        return open_pyfaidx_fasta(source)
    if not isinstance(source, str | os.PathLike):
        return open_container(source)
    is_sequence_text = isinstance(source, str) and re.match(_DNA_OR_FASTA_TEXT, source)
    if is_sequence_text and not os.path.exists(source):  # noqa: PTH110 (a long name is no error)
        raise InputError(
            f"there is no file named {str(source)[:20]!r}: a str is a file name, "
            "so pass DNA in a list or dict, as in ['ACGT']"
        )
    return FastaSource(source)


def read_records(
    source: SequencesLike, regions: RegionsLike | None = None
) -> Iterator[tuple[str, NDArray[np.uint8]]]:
    """Read the sequences of any input, one complete sequence at a time.

    Parameters
    ----------
    source, regions
        As for `open_sequences`.

    Yields
    ------
    name : str
        The record's name, or the region's label.
    sequence : ndarray of uint8, shape (length,)
        Its characters as ASCII, in the case that the input has.

    Examples
    --------
    >>> import fastscan.sequences
    >>> for name, sequence in fastscan.sequences.read_records({"a": "GATTaca"}):
    ...     print(name, sequence.tobytes())
    a b'GATTaca'
    """
    runs = map_chunks(
        _slice_segments,
        open_sequences(source, regions),
        chunk_size=_RECORD_CHUNK_SIZE,
        overlap=0,
        threads=1,
    )
    for run in join_segments(runs, operator.iadd):
        # A continued run has lost its last value, but not its last label.
        for name, segments in zip(run.context, run.values, strict=False):
            yield name, segments[0] if len(segments) == 1 else np.concatenate(segments)


def _slice_segments(chunk: Chunk) -> SegmentResults[list[str]]:
    """Put each segment in a list of its own, so that `join_segments` collects a sequence's."""
    bounds = zip(chunk.segment_offsets.tolist(), chunk.segment_ends.tolist(), strict=True)
    segments = [[chunk.sequence[start:end]] for start, end in bounds]
    return SegmentResults(segments, chunk.is_continued, chunk.labels.tolist())
