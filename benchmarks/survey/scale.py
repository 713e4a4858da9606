"""`fastscan scan` on very large random inputs, against a tenth of each.

The inputs take about 1 GB in the temporary directory, and stdout is discarded.
"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import fastscan
from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.processes import FASTSCAN_COMMAND, ResourceUsage, measure_command
from benchmarks.support.rows import Row, make_growth_rows

EXAMPLE_MOTIF_PATH = datasets.EXAMPLES_DIRECTORY / "motifs.jaspar"
ALPHABET = np.frombuffer(b"ACGT", np.uint8)
LINES_PER_BLOCK = 100_000
CHROMOSOME_COUNT = 4
GENOME_LINE_LENGTH = 50


class ScanInputs(NamedTuple):
    motif_path: Path
    fasta_path: Path


class ScalingCase(NamedTuple):
    write_inputs: Callable[[Path, int], ScanInputs]
    size: int
    label_template: str


def generate_line_blocks(line_count: int, line_length: int) -> Iterator[NDArray[np.uint8]]:
    """Yield random DNA as ASCII arrays with one newline-terminated line in each row."""
    generator = np.random.default_rng(line_count)
    for first_line in range(0, line_count, LINES_PER_BLOCK):
        row_count = min(LINES_PER_BLOCK, line_count - first_line)
        codes = generator.integers(4, size=(row_count, line_length + 1), dtype=np.uint8)
        block = ALPHABET[codes]
        block[:, -1] = ord("\n")
        yield block


def write_genome(directory: Path, base_count: int) -> ScanInputs:
    path = directory / "genome.fa"
    line_count = base_count // CHROMOSOME_COUNT // GENOME_LINE_LENGTH
    with path.open("wb") as file:
        for index in range(CHROMOSOME_COUNT):
            file.write(b">chr%d\n" % index)
            # The line count is also the seed, so adding `index` makes the chromosomes differ.
            for block in generate_line_blocks(line_count + index, GENOME_LINE_LENGTH):
                file.write(block.data)
    return ScanInputs(EXAMPLE_MOTIF_PATH, path)


def write_records(directory: Path, record_count: int) -> ScanInputs:
    path = directory / "records.fa"
    lines = (*block for block in generate_line_blocks(record_count, line_length=200))
    with path.open("wb") as file:
        for index, line in enumerate(lines):
            file.write(b">record%d\n%b" % (index, line.data))
    return ScanInputs(EXAMPLE_MOTIF_PATH, path)


def write_collection(directory: Path, motif_count: int) -> ScanInputs:
    path = directory / "motifs.json"
    motifs = datasets.resize_collection(fastscan.read_motifs(EXAMPLE_MOTIF_PATH), motif_count)
    fastscan.write_motifs(motifs, path)
    return ScanInputs(path, write_genome(directory, 2_000_000).fasta_path)


CASES = [
    ScalingCase(write_genome, 10**9, "{:,} bases, 20 motifs"),
    ScalingCase(write_records, 10**6, "{:,} records of 200 bp, 20 motifs"),
    ScalingCase(write_collection, 10**4, "{:,} motifs, 2 Mb"),
]


def measure_scan(case: ScalingCase, size: int) -> ResourceUsage:
    with tempfile.TemporaryDirectory() as temporary_directory:
        inputs = case.write_inputs(Path(temporary_directory), size)
        return measure_command([*FASTSCAN_COMMAND, "scan", *inputs])


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    for case in CASES:
        size = max(inputs.scale_count(case.size), 10)
        tenth_usage = measure_scan(case, size // 10)
        usage = measure_scan(case, size)
        yield from make_growth_rows(
            f"`scan`, {case.label_template.format(size)}", usage, tenth_usage
        )
