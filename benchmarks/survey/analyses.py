"""Commands on regions and variants of chr20, each at two input sizes, and the other analyses."""

from collections.abc import Iterator

import numpy as np

import fastscan
from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.processes import FASTSCAN_COMMAND, Command, ResourceUsage, measure_command
from benchmarks.support.rows import Row, SlowdownRow, SpeedupRow, make_growth_rows
from benchmarks.support.timers import Baseline, measure_min_time

# The larger number of regions of 500 bp, or of SNVs, for each command.
INPUT_COUNTS = {
    "scan": 200_000,
    "matrix": 200_000,
    "scan --best": 20_000,
    "matrix --value occupancy": 20_000,
    "enrich": 20_000,
    "variants": 200_000,
}
MUTAGENESIS_LENGTH = 1000


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    for command, count in INPUT_COUNTS.items():
        count = inputs.scale_count(count)
        tenth_usage = measure_on_genome(inputs, command, max(count // 10, 2))
        usage = measure_on_genome(inputs, command, count)
        unit = "SNVs" if command == "variants" else "regions of 500 bp"
        yield from make_growth_rows(f"`{command}`, {count:,} {unit}", usage, tenth_usage)
    yield from measure_promoters(inputs)

    arguments = [inputs.jaspar_path, inputs.genome_path, "--motif", datasets.CTCF_ID]
    usage = inputs.measure_subcommand("track", *arguments, output_name="track.txt")
    yield SpeedupRow(f"`track`, CTCF, {len(inputs.genome_dna):,} bases", usage.seconds)

    scanner = inputs.all_jaspar.make_scanner()
    dna = inputs.records["0"][:MUTAGENESIS_LENGTH]
    seconds = measure_min_time(lambda: np.nanmin(fastscan.score_mutations(scanner, dna)), repeats=2)
    yield SpeedupRow(f"`score_mutations`, {len(dna):,} bases, one thread", seconds)


def measure_on_genome(inputs: Inputs, command: str, count: int) -> ResourceUsage:
    """Run `command` on `count` regions or SNVs. Its output is formatted, and then discarded."""
    arguments: Command
    if command == "variants":
        arguments = [inputs.write_snvs(count)]
    else:
        arguments = ["--regions", inputs.write_regions(count)]
    files = [inputs.jaspar_path, inputs.genome_path]
    return measure_command([*FASTSCAN_COMMAND, *command.split(), *files, *arguments])


def measure_promoters(inputs: Inputs) -> Iterator[Row]:
    """Time `positions` and the report. chr20 has too few genes, so the regions are random."""
    count = inputs.scale_count(10_000)
    region_path = inputs.write_regions(count, region_length=1000)
    arguments = [inputs.jaspar_path, inputs.genome_path, "--regions", region_path]
    case = f"{count:,} regions of 1,000 bp"
    scan_usage = inputs.measure_subcommand("scan", *arguments, "-p", 1e-3, "--include-consensus")
    positions_usage = inputs.measure_subcommand("positions", *arguments)
    baseline = Baseline("`scan -p 1e-3`", scan_usage.seconds)
    yield SlowdownRow(f"`positions`, {case}", positions_usage.seconds, baseline)

    enrich_usage = inputs.measure_subcommand("enrich", *arguments)
    report_usage = inputs.measure_subcommand("enrich", *arguments, output_name="report.html")
    baseline = Baseline("`enrich` and `positions`", enrich_usage.seconds + positions_usage.seconds)
    yield SlowdownRow(f"The report, {case}", report_usage.seconds, baseline)
