"""`variants` as a whole command with all of JASPAR on two threads, against the first release."""

from collections.abc import Iterator

from benchmarks.support.inputs import Inputs
from benchmarks.support.release import measure_release
from benchmarks.support.rows import Row, SpeedupRow


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    snv_count = inputs.scale_count(100_000)
    arguments = ["variants", inputs.jaspar_path, inputs.genome_path, "--threads", 2]
    snv_path = inputs.write_snvs(snv_count)
    baseline = None
    if inputs.runs_peers:
        output_options = ["-o", inputs.temporary_directory / "release.tsv"]
        baseline = measure_release([*arguments, snv_path, *output_options])

    # The release has no GC bins.
    for case, options in {"one chain": ["--gc-bins", 1], "8 GC bins": []}.items():
        usage = inputs.measure_subcommand(*arguments, snv_path, *options, repeats=2)
        label = f"`variants`, {snv_count:,} SNVs, {case}"
        yield SpeedupRow(label, usage.seconds, baseline, min_speedup=2)
