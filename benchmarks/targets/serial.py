"""The serial fractions of commands with all of JASPAR, measured on two threads.

The speedups on 32 cores are projections by Amdahl's law, not measurements.
"""

import sys
from collections.abc import Iterator

from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.processes import call_worker
from benchmarks.support.rows import FractionRow, Row
from benchmarks.support.sequences import read_sequences
from benchmarks.support.serial_fraction import PROJECTED_CORE_COUNT, CpuProfile, project_speedup

MAX_FRACTION = 0.04
MAX_SETUP_FRACTION = 0.1
# As `fastscan.cli.main` sets them.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system"}


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    gzip_path = inputs.data_directory / datasets.FLY_PROMOTERS
    promoters = read_sequences(gzip_path)
    promoters = promoters[: inputs.scale_count(len(promoters))]
    all_peaks = read_sequences(datasets.get_peaks_path(inputs.data_directory, "Sox2_mouse"))
    peaks = all_peaks[: inputs.scale_count(8000)]
    snv_count = inputs.scale_count(100_000)
    # The arguments for the profiled run and for the run that precedes it.
    small_path = inputs.write_sequences("few_promoters.fa", promoters[:200])
    fasta = [inputs.write_sequences("promoters.fa", promoters)], [small_path]
    gzipped = [gzip_path if inputs.scale >= 1 else small_path], [small_path]
    peak_fasta = [inputs.write_sequences("peaks.fa", peaks)], [small_path]
    variants = tuple([inputs.genome_path, inputs.write_snvs(count)] for count in (snv_count, 100))
    size = f"{sum(map(len, promoters)) / 1e6:.2g} Mb of promoters"
    cases = [
        (f"`scan`, {size} to TSV", "scan", fasta, "tsv"),
        ("`scan`, the same from gzip to TSV", "scan", gzipped, "tsv"),
        ("`scan`, the same to .gz", "scan", fasta, "tsv.gz"),
        ("`scan`, the same to Parquet", "scan", fasta, "parquet"),
        ("`matrix`, the same", "matrix", fasta, "tsv"),
        (f"`scan --best`, {len(peaks):,} peaks", "scan --best", peak_fasta, "tsv"),
        ("`matrix --value best-score`, the same", "matrix --value best-score", peak_fasta, "tsv"),
        ("`matrix --value occupancy`, the same", "matrix --value occupancy", peak_fasta, "tsv"),
        (f"`enrich`, {len(peaks):,} peaks", "enrich", peak_fasta, "tsv"),
        (f"`variants`, {snv_count:,} SNVs", "variants", variants, "tsv"),
    ]
    request = []
    for _, subcommand, (paths, warmup_paths), suffix in cases:
        options = ["--threads", 2, "-o", inputs.temporary_directory / f"serial.{suffix}"]
        start = [*subcommand.split(), inputs.jaspar_path]
        request.append(([*start, *warmup_paths, *options], [*start, *paths, *options]))
    profiles = call_worker(sys.executable, "benchmarks.support.serial_worker", request, ENVIRONMENT)
    for (label, *_), (_, _, after_setup) in zip(cases, profiles, strict=True):
        label = f"Serial fraction after set-up: {label}"
        yield make_row(label, CpuProfile(*after_setup), MAX_FRACTION)
    _, setup, _ = profiles[0]
    yield make_row("Serial fraction of `Scanner(...)`", CpuProfile(*setup), MAX_SETUP_FRACTION)


def make_row(label: str, profile: CpuProfile, max_fraction: float) -> Row:
    fraction = profile.serial_fraction
    comment = f"projected on {PROJECTED_CORE_COUNT} cores: {project_speedup(fraction):.0f}x"
    write_fraction = profile.write_seconds / profile.total_seconds
    if write_fraction >= 0.005:  # ext4 and XFS lock a file for each write.
        speedup = project_speedup(fraction + write_fraction)
        comment += f", or {speedup:.0f}x if the file system serializes the writes"
    return FractionRow(label, fraction, max_fraction, comment)
