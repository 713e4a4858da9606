"""The inputs that the groups of rows share. Each is created on first use."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import fastscan
from benchmarks.support import datasets
from benchmarks.support.processes import FASTSCAN_COMMAND, ResourceUsage, measure_command
from benchmarks.support.sequences import Records, read_dna, write_chr20_regions, write_fasta
from benchmarks.support.timers import Baseline, TimedFunction, measure_interleaved, measure_min_time
from benchmarks.support.workload import Workload, scale_base_count

PEAK_LENGTH = 500


@dataclass
class Inputs:
    """The options of a run, and the data, files and baselines that depend on them."""

    data_directory: Path
    temporary_directory: Path
    scale: float
    runs_peers: bool

    @property
    def jaspar_path(self) -> Path:
        return self.data_directory / datasets.JASPAR

    @functools.cached_property
    def records(self) -> Records:
        """Human chr20:10-14 Mb, as one record named "0"."""
        base_count = scale_base_count(4_000_000, self.scale)
        return read_dna(self.data_directory / datasets.CHR20, base_count, skip_bases=10_000_000)

    @functools.cached_property
    def all_jaspar(self) -> Workload:
        return Workload(self.read_motifs(datasets.JASPAR), self.records)

    @functools.cached_property
    def reachable_jaspar(self) -> Workload:
        return self.all_jaspar.drop_unreachable_motifs()

    @functools.cached_property
    def ctcf(self) -> Workload:
        motifs = [motif for motif in self.all_jaspar.motifs if motif.id == datasets.CTCF_ID]
        return Workload(motifs, self.records)

    @functools.cached_property
    def ten_motifs(self) -> list[fastscan.Motif]:
        """CTCF, and nine motifs at equal intervals in JASPAR."""
        motifs = self.all_jaspar.motifs
        return [*self.ctcf.motifs, *motifs[:: len(motifs) // 9 + 1]]

    @functools.cached_property
    def binned_background(self) -> fastscan.Background:
        return fastscan.Background.fit(self.records, order=3, gc_bins=8)

    @property
    def order3_background(self) -> fastscan.Background:
        return self.binned_background.pooled

    @functools.cached_property
    def peak_starts(self) -> list[int]:
        """The starts of 100 peaks in `records`, centered on CTCF sites so that each has a hit."""
        site_starts = self.ctcf.make_scanner().scan(self.records).start[:100].tolist() or [0]
        return [max(start - PEAK_LENGTH // 2, 0) for start in site_starts]

    @functools.cached_property
    def peaks(self) -> list[str]:
        return [self.records["0"][start : start + PEAK_LENGTH] for start in self.peak_starts]

    @functools.cached_property
    def genome_dna(self) -> str:
        """Human chr20 without its Ns."""
        dna = read_dna(self.data_directory / datasets.CHR20)["0"].replace("N", "")
        return dna[: scale_base_count(len(dna), self.scale)]

    @functools.cached_property
    def genome_path(self) -> Path:
        """An uncompressed FASTA file of `genome_dna`, as the record "chr20"."""
        return self.write_fasta("genome.fa", {"chr20": self.genome_dna})

    @functools.cached_property
    def short_fasta_path(self) -> Path:
        return self.write_fasta("short.fa", {"short": self.records["0"][:200]})

    def scale_count(self, count: int) -> int:
        """Apply `--scale` to a number of records, regions or variants."""
        return max(round(count * self.scale), 2)

    def read_motifs(self, relative_path: str) -> list[fastscan.Motif]:
        return fastscan.read_motifs(self.data_directory / relative_path)

    def write_fasta(self, file_name: str, records: Records) -> Path:
        return write_fasta(self.temporary_directory / file_name, records)

    def write_sequences(self, file_name: str, sequences: list[str]) -> Path:
        """Write a FASTA file of numbered records."""
        return self.write_fasta(file_name, {str(index): dna for index, dna in enumerate(sequences)})

    def write_regions(self, region_count: int, region_length: int = PEAK_LENGTH) -> Path:
        """Write a sorted BED file of random regions of `genome_path`."""
        path = self.temporary_directory / f"{region_count}x{region_length}.bed"
        starts = self._draw_positions(region_count, end_margin=region_length)
        return write_chr20_regions(path, starts, region_length)

    def write_snvs(self, snv_count: int) -> Path:
        """Write a sorted VCF file of random substitutions in `genome_path`."""
        path = self.temporary_directory / f"{snv_count}_snvs.vcf"
        with path.open("w") as file:
            for position in self._draw_positions(snv_count):
                reference = self.genome_dna[position]
                alternate = "ACGT".replace(reference, "")[position % 3]
                file.write(f"chr20\t{position + 1}\t.\t{reference}\t{alternate}\n")
        return path

    def measure_subcommand(
        self, *arguments: object, output_name: str = "output.tsv", repeats: int = 1
    ) -> ResourceUsage:
        """Run fastscan with `arguments` and a temporary output file; return the fastest run."""
        output_path = self.temporary_directory / output_name
        command = [*FASTSCAN_COMMAND, *arguments, "-o", output_path]
        return measure_command(command, repeats, output_path=output_path)

    def measure_with_peer(
        self,
        function: TimedFunction,
        peer_name: str,
        make_peer_function: Callable[[], TimedFunction],
        repeats: int,
        call_count: int = 1,
    ) -> tuple[float, Baseline | None]:
        """Time `function`, interleaved with the peer's function if peers are enabled.

        Both times are divided by `call_count`.
        """
        if not self.runs_peers:
            return measure_min_time(function, repeats) / call_count, None
        seconds, peer_seconds = measure_interleaved(function, make_peer_function(), repeats=repeats)
        return seconds / call_count, Baseline(peer_name, peer_seconds / call_count)

    def _draw_positions(self, count: int, end_margin: int = 0) -> list[int]:
        end = len(self.genome_dna) - end_margin
        return np.sort(np.random.default_rng(0).integers(end, size=count)).tolist()
