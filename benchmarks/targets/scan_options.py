"""The cost of backgrounds, model families, thresholds and short records, against a plain scan."""

import functools
from collections.abc import Iterator
from dataclasses import replace

import fastscan
from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SlowdownRow, SpeedupRow
from benchmarks.support.sequences import split_into_records
from benchmarks.support.timers import Baseline, measure_interleaved
from benchmarks.support.workload import Workload
from benchmarks.tools.fastscan_tool import Fastscan, read_hits


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    yield from measure_backgrounds(inputs)
    yield from measure_families(inputs)
    yield from measure_thresholds(inputs)
    yield measure_short_records(inputs)
    yield measure_threads(inputs)


def measure_backgrounds(inputs: Inputs) -> Iterator[Row]:
    uniform = inputs.all_jaspar
    uniform_seconds, chain_seconds, bin_seconds = measure_interleaved(
        Fastscan(uniform).read_hits,
        Fastscan(replace(uniform, background=inputs.order3_background)).read_hits,
        Fastscan(replace(uniform, background=inputs.binned_background)).read_hits,
    )
    baseline = Baseline("uniform", uniform_seconds)
    yield SlowdownRow("JASPAR, order-3 background", chain_seconds, baseline, max_slowdown=1.4)
    baseline = Baseline("one chain", chain_seconds)
    yield SlowdownRow("JASPAR, 8 GC bins of order 3", bin_seconds, baseline, max_slowdown=1.3)


def measure_families(inputs: Inputs) -> Iterator[Row]:
    scans = {}
    for family in datasets.LEARN_OPTIONS_BY_FAMILY:
        motifs = datasets.learn_family(inputs.data_directory, family)
        scans[family] = Fastscan(Workload(motifs, inputs.records)).read_hits
    times = measure_interleaved(*scans.values(), repeats=10)
    seconds_by_family = dict(zip(scans, times, strict=True))
    baseline = Baseline("their PSSMs", seconds_by_family.pop("PSSMs"))
    for family, seconds in seconds_by_family.items():
        yield SlowdownRow(f"8 {family}", seconds, baseline, max_slowdown=4)


def measure_thresholds(inputs: Inputs) -> Iterator[Row]:
    workload = inputs.all_jaspar
    records = inputs.records
    make_scanner = functools.partial(
        fastscan.Scanner, workload.motifs, workload.background, threads=1
    )
    plain_scanner = workload.make_scanner()
    score_scanner = make_scanner(score=plain_scanner.get_cutoffs().score)
    qvalue_scanner = make_scanner(pvalue=workload.pvalue, with_qvalues=True)
    if len(score_scanner.scan(records)) != len(plain_scanner.scan(records)):
        raise RuntimeError("the score thresholds give another number of hits than the p-value")

    def read_hits_with_qvalues() -> object:
        hits = qvalue_scanner.scan(records)
        return read_hits(hits), hits.qvalue

    plain_seconds, score_seconds, qvalue_seconds = measure_interleaved(
        lambda: read_hits(plain_scanner.scan(records)),
        lambda: read_hits(score_scanner.scan(records)),
        read_hits_with_qvalues,
    )
    baseline = Baseline("one p-value", plain_seconds)
    label = "JASPAR, a score threshold for each motif"
    yield SlowdownRow(label, score_seconds, baseline, max_slowdown=1.2)
    yield SlowdownRow("JASPAR, with a q-value column", qvalue_seconds, baseline, max_slowdown=3)


def measure_short_records(inputs: Inputs) -> Row:
    scanner = inputs.reachable_jaspar.make_scanner()
    unsplit_path = inputs.write_fasta("unsplit.fa", inputs.records)
    split_path = inputs.write_fasta("split.fa", split_into_records(inputs.records.values(), 200))
    unsplit_seconds, split_seconds = measure_interleaved(
        lambda: read_hits(scanner.scan(unsplit_path)), lambda: read_hits(scanner.scan(split_path))
    )
    label = "JASPAR, a FASTA file of 200 bp records"
    baseline = Baseline("one record", unsplit_seconds)
    return SlowdownRow(label, split_seconds, baseline, max_slowdown=1.2)


def measure_threads(inputs: Inputs) -> Row:
    serial_seconds, parallel_seconds = measure_interleaved(
        Fastscan(inputs.reachable_jaspar, threads=1).read_hits,
        Fastscan(inputs.reachable_jaspar, threads=2).read_hits,
        repeats=20,
    )
    baseline = Baseline("one thread", serial_seconds)
    return SpeedupRow("JASPAR, two threads", parallel_seconds, baseline, min_speedup=1.85)
