"""A few short sequences or regions as plain tuples, for programs that call a scanner in a loop.

One NumPy call costs as much as scanning 500 bases for a motif, so the readers here avoid them. They
return None for any other input, and for one that needs an error or a warning, which the chunk
pipeline then reports.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fastscan.kernels.gc_bins import FLANK_LENGTH
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import SEPARATOR, Chunk, StringArray
from fastscan.sequences.memory import InMemorySource
lazy from fastscan.sequences.region_list import RegionRow, find_default_anchor, parse_region_row

MAX_SEQUENCE_COUNT = 32
MAX_BASE_COUNT = 1 << 15

# The start, anchor, strand and label, as in `Regions`.
type ShortRegion = tuple[int, int, int, str]
# The record's name, the characters, one segment's `Chunk.flanks` as bytes, and the region. The
# characters are ASCII, but may be invalid.
type ShortSequence = tuple[str, bytes, bytes | None, ShortRegion | None]

_PADDING = b"N"


def get_short_sequences(source: SequenceSource) -> list[ShortSequence] | None:
    """Return the sequences of `source`, if it has a few short ones in memory."""
    if not isinstance(source, InMemorySource) or len(source.strings) > MAX_SEQUENCE_COUNT:
        return None
    strings = source.strings
    if source.base_count > MAX_BASE_COUNT or not all(map(str.isascii, strings)):
        return None
    names = source.names or map(str, range(len(strings)))
    return [(name, text.encode(), None, None) for name, text in zip(names, strings, strict=True)]


def parse_short_regions(regions: Any) -> list[RegionRow] | None:
    """Return `parse_region_row` of each row, if `regions` is a list of a few short regions."""
    if type(regions) not in (list, tuple) or len(regions) > MAX_SEQUENCE_COUNT:
        return None
    rows = []
    base_count = 0
    for row_index, row in enumerate(regions):
        if not isinstance(row, tuple | list):  # An iterator could not be read again.
            return None
        rows.append(parse_region_row(row, row_index))
        _, start, end, _, _ = rows[-1]
        base_count += end - start
        if not 0 <= start < end or base_count > MAX_BASE_COUNT:
            return None
    return rows


def fetch_short_regions(
    genome: SequenceSource, rows: Sequence[RegionRow], with_flanks: bool
) -> list[ShortSequence] | None:
    """Read the `rows` of `parse_short_regions`, if they all lie within records of `genome`."""
    reference = genome.open_reference()
    sequences: list[ShortSequence] = []
    for name, start, end, label, strand in rows:
        record = reference.find_record(name)
        if record < 0 or end > (record_length := reference.lengths.item(record)):
            return None
        flanks = None
        if with_flanks:
            left_length = min(start, FLANK_LENGTH)
            right_end = min(end + FLANK_LENGTH, record_length)
            extended = reference.fetch_interval(record, start - left_length, right_end)
            right_start = left_length + end - start
            characters = extended[left_length:right_start]
            flanks = extended[:left_length].rjust(FLANK_LENGTH, _PADDING)
            flanks += extended[right_start:].ljust(FLANK_LENGTH, _PADDING)
        else:
            characters = reference.fetch_interval(record, start, end)
        record_name = reference.record_names[record]
        region = start, find_default_anchor(start, end, strand), strand, label
        sequences.append((record_name, characters, flanks, region))
    return sequences


def make_short_chunk(sequences: Sequence[ShortSequence]) -> Chunk:
    """Return a chunk without flanks that has one segment for each of one or more `sequences`."""
    names, segments, _, regions = zip(*sequences, strict=True)
    joined = bytes([SEPARATOR]).join(segments)
    offsets = accumulate((len(segment) + 1 for segment in segments[:-1]), initial=0)
    chunk = Chunk(
        sequence=np.frombuffer(joined, np.uint8),
        core_length=len(joined),
        first_sequence_index=0,
        segment_offsets=np.array(list(offsets)),
        segment_coordinates=np.zeros(len(segments), np.int64),
        names=StringArray.from_strings(names),
    )
    if regions[0] is None:
        return chunk
    starts, anchors, strands, labels = zip(*regions, strict=True)
    return chunk._replace(
        segment_coordinates=np.array(starts),
        region_names=StringArray.from_strings(labels),
        region_starts=np.array(starts),
        region_strands=np.array(strands, np.int8),
        region_anchors=np.array(anchors),
    )
