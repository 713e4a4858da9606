"""fastscan as a `Tool`. Run as a module, this is the worker of `measure_time_on_backend`."""

import json
import operator
import pickle
import sys

import numpy as np

from benchmarks.support import internals
from benchmarks.support.machine import BACKEND_ENVIRONMENTS
from benchmarks.support.processes import call_worker
from benchmarks.support.timers import measure_scan_time
from benchmarks.support.workload import Workload
from benchmarks.tools.base import Sites, Tool

# The peers' hits have these columns, except for the p-value.
read_hits = operator.attrgetter("motif_index", "strand", "start", "score", "pvalue")


class Fastscan(Tool):
    name = "fastscan"

    def __init__(self, workload: Workload, threads: int = 1) -> None:
        super().__init__(workload)
        self._scanner = workload.make_scanner(threads)
        self.read_hits()  # Loads the kernels.

    def read_hits(self) -> object:
        """Scan, and read each hit's motif, strand, start, score and p-value."""
        return read_hits(self._scanner.scan(self.workload.records))

    def measure_time(self) -> float:
        return measure_scan_time(self.read_hits)

    def find_sites(self) -> Sites:
        hits = self._scanner.scan(self.workload.records)
        lengths_with_separator = [len(sequence) + 1 for sequence in self.workload.records.values()]
        record_offsets = np.cumsum([0, *lengths_with_separator])
        starts = record_offsets[hits.sequence_index] + hits.start
        return Sites(hits.motif_index.astype(np.int64), hits.strand == "-", starts, hits.score)


def measure_time_on_backend(backend: str, workload: Workload) -> float:
    """Time fastscan in a subprocess in which Numba is restricted to the features of `backend`."""
    environment = BACKEND_ENVIRONMENTS[backend]
    return call_worker(sys.executable, __name__, (backend, workload), environment)


def main() -> None:
    expected_backend, workload = pickle.load(sys.stdin.buffer)
    if expected_backend != internals.BACKEND:
        sys.exit(f"the backend is {internals.BACKEND}, expected {expected_backend}")
    json.dump(Fastscan(workload).measure_time(), sys.stdout)


if __name__ == "__main__":
    main()
