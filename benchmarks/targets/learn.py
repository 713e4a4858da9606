"""`learn --unaligned` as a whole command on one thread, against the first release."""

from collections.abc import Iterator

import numpy as np

from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.processes import Command
from benchmarks.support.release import measure_release
from benchmarks.support.rows import Row, SpeedupRow
from benchmarks.support.sequences import read_sequences

MIN_PEAK_COUNT = 500


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    peak_path = datasets.get_peaks_path(inputs.data_directory, "encode-h1/USF1_train")
    all_peaks = read_sequences(peak_path)
    peak_count = max(inputs.scale_count(25_000), MIN_PEAK_COUNT)
    peaks = [all_peaks[index] for index in np.random.default_rng(0).permutation(peak_count)]
    path = inputs.write_sequences("peaks.fa", peaks)
    options_by_case: dict[str, Command] = {
        "with `--start`": ["--start", inputs.jaspar_path, "--motif", datasets.USF1_ID],
        "without `--start`": [],
    }
    for case, options in options_by_case.items():
        arguments = ["learn", "--unaligned", "--threads", 1, *options]
        baseline = None
        if inputs.runs_peers:
            baseline = measure_release([*arguments, path])
        usage = inputs.measure_subcommand(*arguments, path, output_name="model.json", repeats=2)
        label = f"`learn --unaligned`, {peak_count:,} peaks of 101 bp, {case}"
        yield SpeedupRow(label, usage.seconds, baseline, min_speedup=2)
