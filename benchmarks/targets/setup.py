"""`Scanner(...)` for all of JASPAR, against the time that MOODS takes to compute its thresholds."""

from collections.abc import Iterator
from dataclasses import replace

import fastscan
from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SpeedupRow
from benchmarks.support.timers import Baseline, measure_min_time
from benchmarks.support.workload import Workload
from benchmarks.tools.moods_tool import make_moods_threshold_function

REPEATS = 5


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    baseline = measure_moods_thresholds(inputs) if inputs.runs_peers else None
    label = "`Scanner(...)`, all JASPAR"
    seconds = measure_setup(inputs, inputs.order3_background)
    yield SpeedupRow(f"{label}, order 3", seconds, baseline, min_speedup=7)
    seconds = measure_setup(inputs, inputs.binned_background)
    yield SpeedupRow(f"{label}, 8 GC bins of order 3", seconds, baseline, min_speedup=5)


def measure_moods_thresholds(inputs: Inputs) -> Baseline:
    background = fastscan.Background(inputs.order3_background.frequencies(1))
    function = make_moods_threshold_function(replace(inputs.all_jaspar, background=background))
    return Baseline("MOODS thresholds, order 0", measure_min_time(function))


def measure_setup(inputs: Inputs, background: fastscan.Background) -> float:
    """Time the construction of a scanner and its first scan, which completes any deferred setup."""
    # A motif caches part of the setup, so each run gets newly read motifs.
    workloads = [
        Workload(inputs.read_motifs(datasets.JASPAR), {}, background) for _ in range(REPEATS)
    ]
    peaks = inputs.peaks[:1]
    return measure_min_time(lambda: workloads.pop().make_scanner().scan(peaks).pvalue, REPEATS)
