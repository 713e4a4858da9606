"""Tell the user when an input cannot give what the settings of a scan ask for."""

import functools
import re

import numpy as np

from fastscan.errors import InputError, warn
from fastscan.results.hit_batch import HitBatch
from fastscan.scanning.config import ScanConfig
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk
lazy from fastscan.sequences.region_source import RegionSource

_UPPERCASE_BASE = re.compile(b"[ACGTU]")
_ANY_BASE = re.compile(b"[ACGTUacgtu]")


def describe_narrow_regions(source: SequenceSource, min_motif_width: int) -> str | None:
    """Return a message if every region of `source` is narrower than every motif."""
    if not source.has_regions or not isinstance(source, RegionSource) or source.is_shard:
        return None
    max_length = (source.ends - source.starts).max(initial=0)
    if not 0 < max_length < min_motif_width:
        return None
    return (
        f"the longest region has a length of {max_length} and the narrowest motif of "
        f"{min_motif_width}; take flanks around summits or TSSs with `upstream` and `downstream`"
    )


class InputChecker:
    """Checks the regions of one scan at its start, and its bases as the chunks pass."""

    def __init__(self, config: ScanConfig, source: SequenceSource) -> None:
        self._config = config
        self._source = source
        self._find_base = (_UPPERCASE_BASE if config.mask_lowercase else _ANY_BASE).search
        self._min_width = config.schema.distinct_widths.item(0)
        self._find_window = compile_window_pattern(self._min_width, config.mask_lowercase).search
        # Sequences that the caller holds, and shards, may well be too short.
        self._expects_window = not source.is_in_memory and not source.is_shard
        self._has_base = False
        self._has_characters = False
        if source.has_regions and isinstance(source, RegionSource) and not source.is_shard:
            self._check_regions(source)

    def record_chunk(self, chunk: Chunk) -> None:
        """Note whether `chunk` has a base to scan. Any thread may call this."""
        if self._expects_window and self._find_window(chunk.sequence.data):
            self._expects_window = False
        if self._has_base:
            return
        if self._find_base(chunk.sequence.data):
            self._has_base = True
        elif chunk.base_count:
            self._has_characters = True

    def record_batch(self, batch: HitBatch) -> HitBatch:
        """Call `record_chunk`, as a `HitFilter`."""
        self.record_chunk(batch.chunk)
        return batch

    def warn_if_no_bases(self) -> None:
        """Issue a warning with the cause, if the recorded chunks had no window to score."""
        if self._has_characters and not self._has_base and not self._source.is_shard:
            masked = "lowercase, and so masked, or N" if self._config.mask_lowercase else "N"
            warn(f"no base is left to scan in {self._source.name}: all are {masked}")
        elif self._expects_window:
            unit = "region" if self._source.has_regions else "record"
            warn(
                f"no site can be found in {self._source.name}: no {unit} has {self._min_width} "
                "consecutive unmasked bases, the width of the narrowest motif"
            )

    def _check_regions(self, source: RegionSource) -> None:
        if message := describe_narrow_regions(source, self._config.schema.distinct_widths[0]):
            warn(message)
            self._expects_window = False
        if not self._config.has_relative_strand or source.strands is None:
            return
        strand = self._config.strand
        unstranded_count = np.count_nonzero(source.strands == 0)
        if unstranded_count == len(source.strands) > 0:
            raise InputError(
                f"strand is {strand}, but no region has a strand; use forward or reverse"
            )
        if unstranded_count:
            warn(f"{unstranded_count:,} regions have no strand, so {strand} takes them as +")


@functools.cache
def compile_window_pattern(width: int, mask_lowercase: bool) -> re.Pattern[bytes]:
    """Return the pattern of `width` consecutive bases that a scan would score."""
    base = (_UPPERCASE_BASE if mask_lowercase else _ANY_BASE).pattern
    return re.compile(b"%s%s{%d}" % (base, base, width - 1))  # A plain first base is found faster.
