"""The rows of a table: a measurement and, if it has a target, whether it meets it."""

from typing import NamedTuple, Protocol

from benchmarks.support.processes import ResourceUsage
from benchmarks.support.tables import TableRow, format_duration, format_number
from benchmarks.support.timers import Baseline

COLUMN_NAMES = ("Workload", "fastscan", "Baseline", "Ratio", "Target", "Met")


class Row(Protocol):
    def format_cells(self) -> TableRow:
        """Return one cell for each of `COLUMN_NAMES`."""


class SpeedupRow(NamedTuple):
    """A time that must be `min_speedup` times shorter than the baseline's."""

    label: str
    seconds: float
    baseline: Baseline | None = None  # None if there is none, or for a peer under `--no-peers`.
    min_speedup: float | None = None

    def format_cells(self) -> TableRow:
        if self.baseline is None:
            return [self.label, format_duration(self.seconds), "", "", "", ""]
        speedup = self.baseline.seconds / self.seconds
        target_cells = ["", ""]
        if self.min_speedup is not None:
            target_cells = [f"≥ {self.min_speedup:g}x", _format_status(speedup >= self.min_speedup)]
        ratio = f"{format_number(speedup)}x the speed"
        return [self.label, *_format_times(self.seconds, self.baseline), ratio, *target_cells]


class SlowdownRow(NamedTuple):
    """A time that must be at most `max_slowdown` times the baseline's."""

    label: str
    seconds: float
    baseline: Baseline | None
    max_slowdown: float | None = None

    def format_cells(self) -> TableRow:
        if self.baseline is None:
            return SpeedupRow(self.label, self.seconds).format_cells()
        slowdown = self.seconds / self.baseline.seconds
        target_cells = ["", ""]
        if self.max_slowdown is not None:
            status = _format_status(slowdown <= self.max_slowdown)
            target_cells = [f"≤ {self.max_slowdown:g}x", status]
        ratio = f"{format_number(slowdown)}x the time"
        return [self.label, *_format_times(self.seconds, self.baseline), ratio, *target_cells]


class MemoryRow(NamedTuple):
    """A peak memory that must be at most `max_mb`."""

    label: str
    peak_mb: float
    max_mb: float | None = None

    def format_cells(self) -> TableRow:
        target_cells = ["", ""]
        if self.max_mb is not None:
            target_cells = [f"≤ {self.max_mb:g} MB", _format_status(self.peak_mb <= self.max_mb)]
        return [self.label, f"{self.peak_mb:.0f} MB", "", "", *target_cells]


class FractionRow(NamedTuple):
    """A fraction from 0 to 1, such as a serial fraction, that must be at most `max_fraction`."""

    label: str
    fraction: float
    max_fraction: float
    comment: str = ""  # The cell in the column "Ratio".

    def format_cells(self) -> TableRow:
        target = f"≤ {self.max_fraction:.0%}"
        status = _format_status(self.fraction <= self.max_fraction)
        return [self.label, f"{self.fraction:.1%}", "", self.comment, target, status]


def make_growth_rows(label: str, usage: ResourceUsage, tenth_usage: ResourceUsage) -> list[Row]:
    """Compare a command's time and memory with those for a tenth of the input."""
    baseline = Baseline("a tenth of the input", tenth_usage.seconds)
    memory_label = f"Its peak memory ({tenth_usage.peak_mb:.0f} MB for a tenth of the input)"
    return [
        SlowdownRow(label, usage.seconds, baseline, max_slowdown=12),
        MemoryRow(memory_label, usage.peak_mb),
    ]


def _format_times(seconds: float, baseline: Baseline) -> list[str]:
    return [format_duration(seconds), f"{baseline.name}: {format_duration(baseline.seconds)}"]


def _format_status(is_met: bool) -> str:
    return "yes" if is_met else "**no**"
