"""The input side on one thread: FASTA files, background fits, indexing and regions."""

import functools
import gzip
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyfaidx
from Bio.SeqIO.FastaIO import SimpleFastaParser

import fastscan
from benchmarks.support import datasets, internals
from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SlowdownRow, SpeedupRow
from benchmarks.support.sequences import write_chr20_regions
from benchmarks.support.timers import Baseline, TimedFunction, measure_interleaved, measure_min_time
from benchmarks.tools.fastscan_tool import read_hits
from fastscan.sequences import open_sequences, read_records

# The short arm of chr20, which contains no N.
SHORT_ARM_START = 100_000
SHORT_ARM_END = 26_000_000
REGION_LENGTH = 500
ROWS_PER_GENE = 40


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    bgzip_path = inputs.temporary_directory / "bgzip.fa.gz"
    plain_path = inputs.temporary_directory / "plain.fa"
    shutil.copyfile(inputs.data_directory / datasets.CHR20, bgzip_path)
    plain_path.write_bytes(gzip.decompress(bgzip_path.read_bytes()))
    yield compare_times(
        "Indexing chr20",
        lambda: build_and_delete_index(internals.build_fasta_index, plain_path),
        "pyfaidx",
        lambda: build_and_delete_index(lambda path: pyfaidx.Faidx(path).close(), plain_path),
    )
    for description, path in {
        "chr20, plain": plain_path,
        "chr20, bgzip": bgzip_path,
        "fly promoters, gzip": inputs.data_directory / datasets.FLY_PROMOTERS,
    }.items():
        yield compare_times(
            f"`read_records`, {description}",
            functools.partial(count_bases, path),
            "Biopython",
            functools.partial(count_bases_with_biopython, path),
        )
    for order in (3, 5):
        fit = functools.partial(fastscan.Background.fit, [inputs.genome_dna], order, threads=1)
        yield SpeedupRow(f"`Background.fit`, chr20, order {order}", measure_min_time(fit))

    region_count = inputs.scale_count(100_000)
    starts = np.random.default_rng(0).integers(SHORT_ARM_START, SHORT_ARM_END, region_count)
    yield from measure_tables(inputs, starts.tolist())
    scanned_starts = starts[: inputs.scale_count(20_000)].tolist()
    yield from measure_regions(inputs, scanned_starts, {"plain": plain_path, "bgzip": bgzip_path})


def compare_times(
    label: str, function: TimedFunction, baseline_name: str, baseline_function: TimedFunction
) -> Row:
    seconds, baseline_seconds = measure_interleaved(function, baseline_function, repeats=3)
    return SpeedupRow(label, seconds, Baseline(baseline_name, baseline_seconds))


def build_and_delete_index(build_index: Callable[[Path], None], path: Path) -> None:
    build_index(path)
    Path(f"{path}.fai").unlink()


def count_bases(path: Path) -> int:
    return sum(len(sequence) for _, sequence in read_records(path))


def count_bases_with_biopython(path: Path) -> int:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as file:
        return sum(len(sequence) for _, sequence in SimpleFastaParser(file))


def measure_tables(inputs: Inputs, starts: list[int]) -> Iterator[Row]:
    bed_path = write_chr20_regions(inputs.temporary_directory / "table.bed", starts, REGION_LENGTH)
    gtf_path = inputs.temporary_directory / "genes.gtf"
    with gtf_path.open("w") as file:
        for index, start in enumerate(starts):
            feature_type = "exon" if index % ROWS_PER_GENE else "gene"
            attributes = f'gene_id "g{index // ROWS_PER_GENE}"; gene_name "symbol";'
            file.write(
                f"chr20\t.\t{feature_type}\t{start + 1}\t{start + 99}\t.\t+\t.\t{attributes}\n"
            )

    def count_region_bases(path: Path) -> int:
        regions = fastscan.read_regions(path)
        return int((regions.ends - regions.starts).sum())

    def split_lines(path: Path) -> list[list[str]]:
        return [line.split("\t") for line in path.read_text().splitlines()]

    for format_name, path in (("BED", bed_path), ("GTF", gtf_path)):
        yield compare_times(
            f"`read_regions`, {len(starts):,} rows of {format_name}",
            functools.partial(count_region_bases, path),
            "splitting the lines",
            functools.partial(split_lines, path),
        )


def measure_regions(inputs: Inputs, starts: list[int], genomes: dict[str, Path]) -> Iterator[Row]:
    """Scan regions with all of JASPAR, against one record with as many bases."""
    scanner = inputs.all_jaspar.make_scanner()

    def measure_scan(fasta_path: Path, bed_path: Path | None = None) -> float:
        # A new source for each run, because the scanner would keep the decompressed blocks.
        return measure_min_time(
            lambda: read_hits(scanner.scan(open_sequences(fasta_path, bed_path))), repeats=2
        )

    dna = inputs.genome_dna[: len(starts) * REGION_LENGTH]
    baseline = Baseline("one record", measure_scan(inputs.write_sequences("unsplit.fa", [dna])))
    for order, ordered_starts in {"sorted": sorted(starts), "unsorted": starts}.items():
        bed_path = inputs.temporary_directory / f"{order}.bed"
        write_chr20_regions(bed_path, ordered_starts, REGION_LENGTH)
        for compression, path in genomes.items():
            internals.build_fasta_index(path)
            label = f"`Scanner.scan`, {len(starts):,} {order} regions of 500 bp, {compression}"
            yield SlowdownRow(label, measure_scan(path, bed_path), baseline)
