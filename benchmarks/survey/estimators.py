"""The p-value estimators under an order-3 background, and the samplers against NumPy."""

import copy
import functools
from collections.abc import Iterator

import numpy as np

import fastscan
from benchmarks.support import internals
from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SpeedupRow
from benchmarks.support.timers import Baseline, measure_min_time
from benchmarks.support.workload import scale_base_count
from tests.support.reference_models import make_random_model

METHODS: tuple[internals.Method, ...] = ("auto", "importance", "compound", "naive", "gaussian")
WIDTH = 20


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    background = inputs.order3_background
    motifs = {family: make_random_model(family, WIDTH, 0)[0] for family in internals.FAMILIES}
    for method in METHODS:
        times = {}
        for family, motif in motifs.items():
            function = functools.partial(compute_uncached_threshold, motif, background, method)
            times[family] = measure_min_time(function, repeats=2)
        label = f"A threshold by `{method}`, width {WIDTH}"
        yield SpeedupRow(f"{label}, a PSSM", times["pssm"])
        slowest_family = max(times, key=times.__getitem__)
        yield SpeedupRow(f"{label}, the slowest family ({slowest_family})", times[slowest_family])

    base_count = scale_base_count(20_000_000, inputs.scale)
    generator = np.random.default_rng(0)
    frequencies = background.frequencies(1)
    numpy_seconds = measure_min_time(lambda: generator.choice(4, base_count, p=frequencies))
    baseline = Baseline("NumPy's `choice`, order 0", numpy_seconds)
    seconds = measure_min_time(lambda: background.sample(1, base_count))
    yield SpeedupRow(f"`Background.sample`, order 3, {base_count:,} bases", seconds, baseline)
    seconds = measure_min_time(lambda: motifs["tree"].sample(base_count // WIDTH))
    yield SpeedupRow(f"`Motif.sample`, a tree, {base_count:,} bases", seconds, baseline)


def compute_uncached_threshold(
    motif: fastscan.Motif, background: fastscan.Background, method: internals.Method
) -> float:
    """Compute the distribution and threshold, as a scan does for a new model shape."""
    internals.clear_trellis_caches()
    return fastscan.score_distribution(motif, copy.deepcopy(background), method).threshold(1e-4)
