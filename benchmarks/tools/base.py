"""The interface that each scanner is adapted to."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

import fastscan
from benchmarks.support.workload import Workload


class Sites(NamedTuple):
    """Hits as columns. `start` is an offset into `Workload.join_records()`."""

    motif_index: NDArray[np.int64]
    is_reverse: NDArray[np.bool_]
    start: NDArray[np.int64]
    score: NDArray[np.float64]

    def delete_rows(self, indices: int | NDArray[np.intp]) -> Sites:
        """Return a copy without the rows at `indices`."""
        return Sites._make(np.delete(column, indices) for column in self)


class Tool(ABC):
    """A scanner prepared for one workload, on one thread. The constructor's setup is not timed."""

    name: ClassVar[str]

    def __init__(self, workload: Workload) -> None:
        self.workload = workload

    @staticmethod
    def supports_workload(workload: Workload) -> bool:
        """Return whether the tool implements the workload's models and background."""
        return True

    @abstractmethod
    def measure_time(self) -> float:
        """Return the seconds that a scan takes, from DNA in memory to hits that have been read."""

    @abstractmethod
    def find_sites(self) -> Sites:
        """Scan, and convert the hits to the common representation."""

    def get_threshold_tolerance(self, motif: fastscan.Motif) -> float:
        """Return the maximum difference between the tool's score threshold and fastscan's."""
        return 1e-3
