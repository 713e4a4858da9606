"""Check regions against a reference, and account for those that do not fit it."""

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError, warn
from fastscan.sequences.delimited import SKIP_INVALID_HINT
from fastscan.sequences.reference import AMBIGUOUS_RECORD, IndexedReference
from fastscan.sequences.region_list import Regions


def resolve_regions(
    reference: IndexedReference, regions: Regions
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Return each region's record, start and end, clipped at the end of the record.

    A skipped region is empty, and its record is negative if the reference lacks it.
    """
    records = reference.find_records(regions.names)
    record_lengths = reference.get_lengths(records)
    starts = regions.starts
    is_overhanging = regions.ends > record_lengths
    is_invalid = (records < 0) | (starts < 0) | (starts > regions.ends)
    if regions.flank_origins is None:
        is_invalid |= is_overhanging & (starts >= record_lengths)
    else:
        is_invalid |= regions.flank_origins >= record_lengths
    if is_invalid.any():
        _report_invalid_regions(reference, regions, records, is_invalid)
    is_clipped = is_overhanging & ~is_invalid
    if regions.flank_origins is None and is_clipped.any():
        row = int(is_clipped.argmax())
        message = _describe_invalid_region(reference, regions, row, records[row])
        warn(f"clipped {is_clipped.sum():,} of {len(regions):,} regions; the first is {message}")
    ends = np.minimum(regions.ends, record_lengths)
    return records, np.where(is_invalid, 0, starts), np.where(is_invalid, 0, ends)


def _report_invalid_regions(
    reference: IndexedReference,
    regions: Regions,
    records: NDArray[np.int64],
    is_invalid: NDArray[np.bool_],
) -> None:
    """Raise an error for the first invalid region that cannot be skipped, or else warn of all."""
    is_fatal = records == AMBIGUOUS_RECORD if regions.skip_invalid else is_invalid
    if is_fatal.any():
        row = int(is_fatal.argmax())
        message = _describe_invalid_region(reference, regions, row, records[row])
        if records[row] != AMBIGUOUS_RECORD:
            message += f" {SKIP_INVALID_HINT}"
        raise InputError(message)
    row = int(is_invalid.argmax())
    message = _describe_invalid_region(reference, regions, row, records[row])
    warn(f"skipped {is_invalid.sum():,} of {len(is_invalid):,} regions; the first is {message}")


def _describe_invalid_region(
    reference: IndexedReference, regions: Regions, row: int, record: int
) -> str:
    location = regions.format_location(row)
    name = regions.names[row]
    start = regions.starts[row]
    end = regions.ends[row]
    if record < 0:
        return f"{location}: {reference.describe_lookup_failure(name)}"
    if start < 0:
        return f"{location}: start {start} is negative"
    if start > end:
        return f"{location}: start {start} is after end {end}"
    return (
        f"{location}: {name}:{start}-{end} is past the end of {name}, which has "
        f"{reference.lengths[record]:,} bases in {reference.name}; is this the right assembly?"
    )
