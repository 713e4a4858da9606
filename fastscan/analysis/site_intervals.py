"""Score known sites and the DNA between them in intervals of one length.

An interval's score is that of the best window centered in it. Every motif is thus measured on the
same items, whatever its width, orientation or alignment, and a site has no more windows than a
control interval has.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.dense_engine import DenseEngine
from fastscan.errors import InputError, LimitError
from fastscan.parallel import map_in_order
from fastscan.scanning.config import ScanConfig
from fastscan.sequences import SequenceSource, read_records
from fastscan.sequences.chunk import SEPARATOR
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.sequences.region_list import Regions

MAX_SCORE_COUNT = 1 << 28  # Intervals times motifs. Each takes 8 bytes.
_BASES_PER_TASK = 1 << 17


class SiteIntervals(NamedTuple):
    """Intervals on the concatenated records: first one for each site, then the controls."""

    sequence: NDArray[np.uint8]
    record_offsets: NDArray[np.int64]
    starts: NDArray[np.int64]
    length: int
    site_count: int

    def contains_any(self, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Return which intervals contain one of the ascending `positions` of `sequence`."""
        stop_ranks = positions.searchsorted(self.starts + self.length)
        return stop_ranks > positions.searchsorted(self.starts)


def make_site_intervals(source: SequenceSource, sites: Regions, max_width: int) -> SiteIntervals:
    """Center an interval of the median site length on each site, and tile the rest of `source`.

    Control intervals that are less than one interval length away from a site are omitted.
    """
    if not len(sites):
        raise InputError("truth has no sites, expected at least one")
    length = max(int(np.median(sites.ends - sites.starts)), 1)
    records = list(read_records(source))
    record_lengths = np.array([len(record) for _, record in records], np.int64)
    record_indices = _find_site_records(sites, [name for name, _ in records], record_lengths)

    # The padding keeps every window of an interval within the array and away from other records.
    padding = np.full(max_width + length, SEPARATOR, np.uint8)
    sequence = np.concatenate(
        [padding, *(array for _, record in records for array in (record, padding))]
    )
    record_offsets = np.cumsum(record_lengths + len(padding)) - record_lengths
    site_starts = record_offsets[record_indices] + sites.starts
    site_ends = record_offsets[record_indices] + sites.ends

    tiles = [
        np.arange(offset, offset + record_length - length + 1, length)
        for offset, record_length in zip(record_offsets, record_lengths, strict=True)
    ]
    tile_starts = np.concatenate(tiles)
    begun_site_counts = np.sort(site_starts).searchsorted(tile_starts + 2 * length)
    ended_site_counts = np.sort(site_ends).searchsorted(tile_starts - length, "right")
    control_starts = tile_starts[begun_site_counts == ended_site_counts]
    starts = np.concatenate([(site_starts + site_ends - length) // 2, control_starts])
    return SiteIntervals(sequence, record_offsets, starts, length, len(sites))


def score_intervals(
    config: ScanConfig, intervals: SiteIntervals, progress: ProgressCallback | None
) -> NDArray[np.float64]:
    """Return the best score by interval and motif, or NaN where the motif has no window."""
    shape = len(intervals.starts), len(config.motifs)
    if shape[0] * shape[1] > MAX_SCORE_COUNT:
        raise LimitError(
            f"{shape[0]:,} intervals times {shape[1]:,} motifs exceed the limit of "
            f"{MAX_SCORE_COUNT:,} scores; evaluate fewer motifs at a time"
        )
    schema = config.schema
    motif_indices = [
        np.flatnonzero(schema.motif_widths == width) for width in schema.distinct_widths
    ]
    engines = [
        DenseEngine(
            [config.motifs[index] for index in indices],
            config.background,
            config.absolute_strand,
            config.mask_lowercase,
        )
        for indices in motif_indices
    ]
    order = np.argsort(intervals.starts)
    task_indices = intervals.starts[order] // _BASES_PER_TASK
    tasks = np.split(order, np.flatnonzero(np.diff(task_indices)) + 1)
    score_task = functools.partial(_score_task, intervals, schema.distinct_widths, engines)
    scores = np.empty(shape)
    columns = np.concatenate(motif_indices)
    for rows, task_scores in zip(
        tasks, map_in_order(score_task, tasks, config.thread_count), strict=True
    ):
        scores[rows[:, None], columns] = task_scores
        if progress is not None:
            progress(len(rows) * intervals.length)
    return scores


def _score_task(
    intervals: SiteIntervals,
    widths: NDArray[np.int64],
    engines: list[DenseEngine],
    rows: NDArray[np.int64],
) -> NDArray[np.float64]:
    """Score the intervals `rows`, which are in order of position, with the engine of each width."""
    scores = []
    for width, engine in zip(widths.tolist(), engines, strict=True):
        starts = intervals.starts[rows] - width // 2
        first = starts.item(0)
        sequence = intervals.sequence[first : starts.item(-1) + intervals.length + width - 1]
        starts -= first
        scores.append(engine.find_best_scores(sequence, starts, starts + intervals.length))
    return np.hstack(scores)


def _find_site_records(
    sites: Regions, record_names: list[str], record_lengths: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Return the index of each site's record, after checking that the site lies within it."""
    indices_by_name: dict[str, list[int]] = {}
    for index, name in enumerate(record_names):
        indices_by_name.setdefault(name, []).append(index)
    record_indices = np.empty(len(sites), np.int64)
    for site_index, (name, start, end, _) in enumerate(sites):
        indices = indices_by_name.get(name, [])
        if len(indices) != 1:
            raise InputError(
                f"{sites.format_location(site_index)}: the sequences have {len(indices)} records "
                f"named {name!r}, expected 1"
            )
        if not 0 <= start < end <= record_lengths[indices[0]]:
            raise InputError(
                f"{sites.format_location(site_index)}: the site is {start}-{end}, expected a "
                f"nonempty interval within the {record_lengths[indices[0]]:,} bases of {name!r}"
            )
        record_indices[site_index] = indices[0]
    return record_indices
