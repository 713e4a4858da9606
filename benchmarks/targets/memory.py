"""The peak memory of streamed commands with all of JASPAR, on 2 and on 64 threads.

The second figure may exceed the first by `MAX_MB_PER_THREAD` for each further thread.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.processes import FASTSCAN_COMMAND, Command, measure_command
from benchmarks.support.rows import MemoryRow, Row
from benchmarks.support.workload import scale_base_count

MAX_MB = 400
MAX_MB_PER_THREAD = 15
MANY_THREADS = 64
DELETION_COUNT = 10


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    genome_path = inputs.data_directory / datasets.CHR20
    promoter_path = inputs.data_directory / datasets.FLY_PROMOTERS
    snv_path = inputs.write_snvs(inputs.scale_count(100_000))
    if inputs.scale < 1:
        genome_path = promoter_path = inputs.genome_path
    slice_dna = inputs.records["0"][: scale_base_count(20_000, inputs.scale)]
    slice_path = inputs.write_fasta("slice.fa", {"slice": slice_dna})
    poly_a_dna = "A" * scale_base_count(5_000_000, inputs.scale)
    poly_a_path = inputs.write_fasta("poly_a.fa", {"poly-A": poly_a_dna})
    cases: list[tuple[str, str, Command]] = [
        ("scan", "whole chr20", [genome_path]),
        ("scan", "chr20 to Parquet", [genome_path, "--format", "parquet"]),
        ("scan", "20 kb with `-p 1`", [slice_path, "-p", 1]),
        ("scan", "5 Mb of poly-A", [poly_a_path, "-b", "uniform"]),
        ("matrix", "28 Mb of promoters", [promoter_path]),
        ("variants", "100,000 SNVs", [inputs.genome_path, snv_path]),
        ("variants", "ten deletions of 100 kb", [inputs.genome_path, write_deletions(inputs)]),
    ]
    measure_command([*FASTSCAN_COMMAND, "warmup"])  # Compilation would add to the peak.
    for subcommand, case, arguments in cases:
        command = [*FASTSCAN_COMMAND, subcommand, inputs.jaspar_path, *arguments, "--threads"]
        label = f"Peak memory of `{subcommand}`, all JASPAR, {case}"
        yield MemoryRow(label, measure_command([*command, 2]).peak_mb, MAX_MB)
        max_mb = MAX_MB + (MANY_THREADS - 2) * MAX_MB_PER_THREAD
        peak_mb = measure_command([*command, MANY_THREADS]).peak_mb
        yield MemoryRow(f"The same on {MANY_THREADS} threads", peak_mb, max_mb)


def write_deletions(inputs: Inputs) -> Path:
    """Write a VCF file of evenly spaced deletions."""
    dna = inputs.genome_dna
    length = scale_base_count(100_000, inputs.scale)
    path = inputs.temporary_directory / "deletions.vcf"
    with path.open("w") as file:
        for index in range(DELETION_COUNT):
            start = index * (len(dna) // DELETION_COUNT)
            file.write(f"chr20\t{start + 1}\t.\t{dna[start : start + length + 1]}\t{dna[start]}\n")
    return path
