"""One call of a prepared scanner for each peak, with all hit columns read, against MOODS."""

import operator
from collections.abc import Iterator

import pyfaidx

import fastscan
from benchmarks.support.inputs import PEAK_LENGTH, Inputs
from benchmarks.support.rows import Row, SlowdownRow, SpeedupRow
from benchmarks.support.timers import TimedFunction
from benchmarks.support.workload import Workload
from benchmarks.tools.moods_tool import Moods

REPEATS = 15
HIT_COLUMNS = ("sequence", "start", "end", "strand", "motif", "name", "score", "pvalue", "site")
REGION_COLUMNS = ("region", "offset", "region_strand", "distance")

read_all_columns = operator.attrgetter(*HIT_COLUMNS)
read_region_hits = operator.attrgetter(*HIT_COLUMNS, *REGION_COLUMNS)


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    all_motifs = inputs.all_jaspar.motifs
    yield measure_sequence_calls(inputs, "one motif", inputs.ctcf.motifs, min_speedup=0.7)
    yield measure_sequence_calls(inputs, "10 motifs", inputs.ten_motifs, min_speedup=1.5)
    yield measure_sequence_calls(inputs, f"{len(all_motifs):,} motifs", all_motifs, min_speedup=20)
    yield measure_region_calls(inputs, "one motif", fastscan.Background.uniform())
    yield measure_region_calls(inputs, "one motif, 8 GC bins", inputs.binned_background)


def measure_sequence_calls(
    inputs: Inputs, case: str, motifs: list[fastscan.Motif], min_speedup: float
) -> Row:
    workload = Workload(motifs, {})
    scanner = workload.make_scanner()
    peaks = inputs.peaks

    def make_peer_function() -> TimedFunction:
        peer = Moods(workload)
        return lambda: [peer.read_hits(peak) for peak in peaks]

    seconds, baseline = inputs.measure_with_peer(
        lambda: [read_all_columns(scanner.scan([peak])) for peak in peaks],
        Moods.name,
        make_peer_function,
        REPEATS,
        call_count=len(peaks),
    )
    label = f"One call for a 500 bp peak, all columns read, {case}"
    return SpeedupRow(label, seconds, baseline, min_speedup)


def measure_region_calls(inputs: Inputs, case: str, background: fastscan.Background) -> Row:
    """Time calls with a FASTA path and one region. The peer's background is always uniform."""
    genome_path = inputs.write_fasta("peak_genome.fa", {"chr20": inputs.records["0"]})
    regions = [("chr20", start, start + PEAK_LENGTH) for start in inputs.peak_starts]
    scanner = Workload(inputs.ctcf.motifs, {}, background).make_scanner()

    def make_peer_function() -> TimedFunction:
        peer = Moods(Workload(inputs.ctcf.motifs, {}))
        genome = pyfaidx.Fasta(genome_path, as_raw=True)
        return lambda: [peer.read_hits(genome[name][start:end]) for name, start, end in regions]

    seconds, baseline = inputs.measure_with_peer(
        lambda: [read_region_hits(scanner.scan(genome_path, [region])) for region in regions],
        "MOODS with pyfaidx",
        make_peer_function,
        REPEATS,
        call_count=len(regions),
    )
    label = f"One call for a 500 bp region of a FASTA file, all columns read, {case}"
    return SlowdownRow(label, seconds, baseline, max_slowdown=4)
