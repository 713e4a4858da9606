"""`Scanner.scan` on a long sequence, against the fastest peer."""

from collections.abc import Iterator

from benchmarks.support import datasets, internals
from benchmarks.support.inputs import Inputs
from benchmarks.support.machine import list_supported_backends
from benchmarks.support.rows import Row, SpeedupRow
from benchmarks.support.workload import Workload
from benchmarks.tools.fastscan_tool import Fastscan, measure_time_on_backend
from benchmarks.tools.selection import measure_fastest_peer


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    jaspar = inputs.reachable_jaspar
    label = f"{len(jaspar.motifs)} JASPAR motifs"
    yield from measure_workload(inputs, label, jaspar, min_speedup=40, min_avx2_speedup=40)
    dinucleotides = Workload(inputs.read_motifs(datasets.DINUCLEOTIDE_MODELS), inputs.records)
    label = f"{len(dinucleotides.motifs)} dinucleotide models"
    yield from measure_workload(inputs, label, dinucleotides, min_speedup=80, min_avx2_speedup=35)
    label = "One motif (CTCF)"
    yield from measure_workload(inputs, label, inputs.ctcf, min_speedup=3, min_avx2_speedup=3)


def measure_workload(
    inputs: Inputs, label: str, workload: Workload, min_speedup: float, min_avx2_speedup: float
) -> Iterator[Row]:
    """Yield the row of the CPU's own backend and, if that is a wider one, the row of AVX2."""
    baseline = measure_fastest_peer(workload) if inputs.runs_peers else None
    yield SpeedupRow(label, Fastscan(workload).measure_time(), baseline, min_speedup)
    if internals.BACKEND != "avx2" and "avx2" in list_supported_backends():
        seconds = measure_time_on_backend("avx2", workload)
        yield SpeedupRow(f"{label}, AVX2 only", seconds, baseline, min_avx2_speedup)
