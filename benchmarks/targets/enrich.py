"""`enrich` as a whole command with all of JASPAR, against `matrix` on the same peaks."""

from collections.abc import Iterator

from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SlowdownRow
from benchmarks.support.sequences import read_sequences
from benchmarks.support.timers import Baseline


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    all_peaks = read_sequences(datasets.get_peaks_path(inputs.data_directory, "Sox2_mouse"))
    peaks = all_peaks[: inputs.scale_count(8000)]
    arguments = [inputs.jaspar_path, inputs.write_sequences("peaks.fa", peaks), "--threads", 2]
    matrix_usage = inputs.measure_subcommand("matrix", *arguments, "-p", 1e-3, repeats=3)
    usage = inputs.measure_subcommand("enrich", *arguments, repeats=3)
    baseline = Baseline("`matrix -p 1e-3`", matrix_usage.seconds)
    yield SlowdownRow(f"`enrich`, {len(peaks):,} peaks", usage.seconds, baseline, max_slowdown=2)
