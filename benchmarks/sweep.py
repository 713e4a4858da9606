"""Search for slow cases: vary one parameter at a time, and sort the cases by ascending speedup.

The base case is HOMER's motifs on 1 Mb of E. coli in memory, p <= 1e-4, a uniform background and
one thread. If no peer supports a case, the peers run the simpler workload that the row names.
"""

import functools
import gzip
import sys
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xopen import xopen

import fastscan
from benchmarks.support import datasets
from benchmarks.support.arguments import make_parser, parse_selection
from benchmarks.support.machine import describe_machine, list_supported_backends
from benchmarks.support.sequences import Records, read_dna, split_into_records, write_fasta
from benchmarks.support.tables import format_duration, print_header, print_row
from benchmarks.support.timers import Baseline, measure_min_time
from benchmarks.support.workload import Workload, scale_base_count
from benchmarks.tools.fastscan_tool import Fastscan, measure_time_on_backend, read_hits
from benchmarks.tools.selection import measure_fastest_peer, select_peers

# Several cases share one baseline workload.
measure_fastest_peer_cached = functools.cache(measure_fastest_peer)


class CaseResult(NamedTuple):
    label: str
    seconds: float
    baseline: Baseline

    @property
    def speedup(self) -> float:
        return self.baseline.seconds / self.seconds


class Fallback(NamedTuple):
    """The workload that the peers run if none of them supports a case."""

    description: str
    workload: Workload


def measure_case(label: str, workload: Workload, fallback: Fallback | None = None) -> CaseResult:
    """Time fastscan and the fastest peer."""
    seconds = Fastscan(workload).measure_time()
    if fallback is None or select_peers(workload):
        return CaseResult(label, seconds, measure_fastest_peer_cached(workload))
    peer = measure_fastest_peer_cached(fallback.workload)
    baseline = Baseline(f"none; {peer.name} with {fallback.description}", peer.seconds)
    return CaseResult(label, seconds, baseline)


def measure_with_background(
    label: str, workload: Workload, background: fastscan.Background
) -> CaseResult:
    """Time `workload` with `background` in place of its uniform one."""
    fitted_workload = replace(workload, background=background).drop_unreachable_motifs()
    return measure_case(label, fitted_workload, Fallback("a uniform background", workload))


def read_single_record(path: Path) -> str:
    """Read a FASTA file of one record, in the fastest way that plain Python allows."""
    with xopen(path, "rb", threads=0) as file:
        file.readline()
        return file.read().replace(b"\n", b"").decode()


@dataclass
class ParameterSweep:
    """The inputs, created on first use, and one method for each entry of `SWEEPS`."""

    data_directory: Path
    temporary_directory: Path
    scale: float

    @property
    def ecoli_path(self) -> Path:
        return self.data_directory / datasets.ECOLI

    @functools.cached_property
    def base_case(self) -> Workload:
        motifs = fastscan.read_motifs(self.data_directory / datasets.HOMER)
        return Workload(motifs, self._read_scaled_dna(1_000_000)).drop_unreachable_motifs()

    @functools.cached_property
    def one_motif_case(self) -> Workload:
        return replace(self.base_case, motifs=self.base_case.motifs[:1])

    @property
    def workloads_by_label_suffix(self) -> dict[str, Workload]:
        return {"": self.base_case, ", one motif": self.one_motif_case}

    def vary_inputs(self) -> Iterator[CaseResult]:
        yield measure_case("base case", self.base_case)
        records = self._read_scaled_dna(1_000_000, datasets.PLASMODIUM)
        plasmodium = replace(self.base_case, records=records)
        yield measure_case("P. falciparum", plasmodium)
        for order in (0, 3):
            background = fastscan.Background.fit(records, order)
            yield measure_with_background(f"P. falciparum, order {order}", plasmodium, background)
        motifs = fastscan.read_motifs(self.data_directory / datasets.HOCOMOCO)
        hocomoco = replace(self.base_case, motifs=motifs).drop_unreachable_motifs()
        yield measure_case("HOCOMOCO", hocomoco)

    def vary_family(self) -> Iterator[CaseResult]:
        workloads = {}
        for family in datasets.LEARN_OPTIONS_BY_FAMILY:
            motifs = datasets.learn_family(self.data_directory, family)
            workloads[family] = replace(self.base_case, motifs=motifs)
        fallback = Fallback("their PSSMs", workloads["PSSMs"])
        for family, workload in workloads.items():
            yield measure_case(f"8 {family}", workload, fallback)
        motifs = fastscan.read_motifs(self.data_directory / datasets.DINUCLEOTIDE_MODELS)[::10]
        label = f"{len(motifs)} dinucleotide models"
        yield measure_case(label, replace(self.base_case, motifs=motifs))

    def vary_random_model_order(self) -> Iterator[CaseResult]:
        """The prefilter's worst case: distant bases affect the score as much as adjacent ones."""
        generator = np.random.default_rng(0)
        fallback = Fallback("one PSSM", self.one_motif_case)
        for order in (2, 3, 5):
            context_shapes = [(4,) * min(position, order) for position in range(15)]
            tables = [generator.dirichlet([1] * 4, shape) for shape in context_shapes]
            workload = replace(self.base_case, motifs=[fastscan.Motif.from_markov(tables)])
            yield measure_case(f"a random model of order {order}", workload, fallback)

    def vary_background_order(self) -> Iterator[CaseResult]:
        for order in range(6):
            background = fastscan.Background.fit(self.base_case.records, order)
            for suffix, workload in self.workloads_by_label_suffix.items():
                yield measure_with_background(f"order {order}{suffix}", workload, background)

    def vary_threshold(self) -> Iterator[CaseResult]:
        motifs = fastscan.read_motifs(self.data_directory / datasets.HOMER)
        # The peers create an object for each hit, so 1 Mb would exhaust memory at this threshold.
        workload = Workload(motifs, self._read_scaled_dna(50_000), pvalue=1e-2)
        yield measure_case("p <= 1e-2, 50 kb", workload.drop_unreachable_motifs())
        for exponent in (3, 5, 6, 7):
            workload = Workload(motifs, self.base_case.records, pvalue=10.0**-exponent)
            workload = workload.drop_unreachable_motifs()
            label = f"p <= 1e-{exponent} ({len(workload.motifs)} motifs reach it)"
            yield measure_case(label, workload)

    def vary_motif_count(self) -> Iterator[CaseResult]:
        for motif_count in (1, 10, 1000):
            motifs = datasets.resize_collection(self.base_case.motifs, motif_count)
            yield measure_case(f"motifs: {motif_count:,}", replace(self.base_case, motifs=motifs))
        motifs = datasets.resize_collection(self.base_case.motifs, 10_000)
        yield measure_case(
            "motifs: 10,000, 200 kb", Workload(motifs, self._read_scaled_dna(200_000))
        )

    def vary_sequence_length(self) -> Iterator[CaseResult]:
        inputs = {
            f"{length:,} bp": read_dna(self.ecoli_path, length) for length in (200, 2000, 50_000)
        }
        inputs["the whole genome"] = self._read_scaled_dna(5_000_000)
        inputs["in records of 50 bp"] = split_into_records(self.base_case.records.values(), 50)
        for label, records in inputs.items():
            for suffix, workload in self.workloads_by_label_suffix.items():
                yield measure_case(f"{label}{suffix}", replace(workload, records=records))

    def vary_input_compression(self) -> Iterator[CaseResult]:
        """Use one motif, so that reading dominates. The peer's time includes reading the file."""
        workload = replace(self.one_motif_case, records=read_dna(self.ecoli_path))
        plain_path = write_fasta(self.temporary_directory / "plain.fa", workload.records)
        gzip_path = self.temporary_directory / "gzip.fa.gz"
        gzip_path.write_bytes(gzip.compress(plain_path.read_bytes(), compresslevel=6))
        paths = {"plain": plain_path, "gzip": gzip_path, "bgzip": self.ecoli_path}
        scanner = workload.make_scanner()
        peer = measure_fastest_peer_cached(workload)

        def scan_file(path: Path) -> object:
            return read_hits(scanner.scan(path))

        for compression, path in paths.items():
            seconds = measure_min_time(functools.partial(scan_file, path), repeats=5)
            read_seconds = measure_min_time(functools.partial(read_single_record, path), repeats=5)
            baseline = Baseline(peer.name, read_seconds + peer.seconds)
            yield CaseResult(f"the genome from a {compression} file, one motif", seconds, baseline)

    def vary_backend(self) -> Iterator[CaseResult]:
        """Restrict fastscan only: the peers use every instruction set of the CPU."""
        for backend in list_supported_backends():
            for suffix, workload in self.workloads_by_label_suffix.items():
                seconds = measure_time_on_backend(backend, workload)
                baseline = measure_fastest_peer_cached(workload)
                yield CaseResult(f"backend {backend}{suffix}", seconds, baseline)

    def _read_scaled_dna(self, base_count: int, relative_path: str = datasets.ECOLI) -> Records:
        path = self.data_directory / relative_path
        return read_dna(path, scale_base_count(base_count, self.scale))


SWEEPS = {
    "inputs": ParameterSweep.vary_inputs,
    "families": ParameterSweep.vary_family,
    "random-models": ParameterSweep.vary_random_model_order,
    "orders": ParameterSweep.vary_background_order,
    "thresholds": ParameterSweep.vary_threshold,
    "motifs": ParameterSweep.vary_motif_count,
    "lengths": ParameterSweep.vary_sequence_length,
    "files": ParameterSweep.vary_input_compression,
    "backends": ParameterSweep.vary_backend,
}


def main() -> None:
    options = parse_selection(make_parser(__doc__), SWEEPS)
    warnings.simplefilter("ignore", fastscan.FastscanWarning)
    results = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        sweep = ParameterSweep(options.data_directory, Path(temporary_directory), options.scale)
        for name in options.names:
            for result in SWEEPS[name](sweep):
                print(f"{name}: {result.label}: {result.speedup:.3g}x", file=sys.stderr)
                results.append(result)

    print(f"{describe_machine()}\n")
    print_header(["Case", "fastscan", "Fastest peer", "Peer time", "Speedup"])
    for result in sorted(results, key=lambda result: result.speedup):
        fastscan_time = format_duration(result.seconds)
        peer_time = format_duration(result.baseline.seconds)
        print_row([result.label, fastscan_time, result.baseline.name, peer_time, result.speedup])


if __name__ == "__main__":
    main()
