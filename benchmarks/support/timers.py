"""Time function calls.

The lightmotif worker imports this module, so it must run on Python 3.13 without fastscan.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

type TimedFunction = Callable[[], object]
type Clock = Callable[[], float]


class Baseline(NamedTuple):
    """The measurement that a time of fastscan is compared with."""

    name: str
    seconds: float


def measure_min_time(
    function: TimedFunction,
    repeats: int = 3,
    *,
    budget_seconds: float = math.inf,
    clock: Clock = time.perf_counter,
) -> float:
    """Return the minimum time of `repeats` calls, in seconds.

    Stops early once the calls total `budget_seconds`. With a budget, call a `function` that may
    compile once beforehand.
    """
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget_seconds:
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def measure_interleaved(
    *functions: TimedFunction, repeats: int = 5, clock: Clock = time.perf_counter
) -> list[float]:
    """Return each function's minimum time. Calls alternate, so system load affects all equally."""
    min_times = [math.inf] * len(functions)
    for _ in range(repeats):
        for index, function in enumerate(functions):
            seconds = measure_min_time(function, repeats=1, clock=clock)
            min_times[index] = min(min_times[index], seconds)
    return min_times


def measure_scan_time(scan: TimedFunction) -> float:
    """Return the minimum time of at least three calls, or of one call if it takes over 1 s."""
    seconds = measure_min_time(scan, repeats=1000, budget_seconds=0.3)
    if 0.05 < seconds < 1:  # The budget allowed only a few calls.
        seconds = min(seconds, measure_min_time(scan, repeats=2))
    return seconds
