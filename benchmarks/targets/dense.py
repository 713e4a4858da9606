"""Best sites, occupancy and position scores, against lightmotif.

In bulk, lightmotif only computes the scores, under a uniform background. It does not find their
maximum or sum, or a p-value. In one call for each peak, it does what a user needs for the result.
"""

import operator
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

import fastscan
from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SlowdownRow, SpeedupRow
from benchmarks.support.sequences import split_into_records
from benchmarks.support.timers import Baseline, measure_min_time
from benchmarks.tools.lightmotif_tool import Lightmotif, LightmotifTask, measure_lightmotif

RECORD_LENGTHS = {"100 bp records": 100, "500 bp records": 500, "one record": 1_000_000}
MAX_SHORT_RECORD_CELLS = 100_000_000  # Bases times motifs.
MAX_FEW_MOTIFS = 10
BUDGET_SECONDS = 0.2
MAX_REPEATS = 30

type Analysis = Callable[[fastscan.Scanner, list[str]], object]

read_site_columns = operator.attrgetter("start", "strand", "motif", "score", "pvalue")


def read_best_sites(scanner: fastscan.Scanner, sequences: list[str]) -> object:
    return read_site_columns(fastscan.best_sites(scanner, sequences))


def read_occupancy(scanner: fastscan.Scanner, sequences: list[str]) -> object:
    return fastscan.matrix(scanner, sequences, "occupancy").values


def read_position_scores(scanner: fastscan.Scanner, sequences: list[str]) -> object:
    return deque(fastscan.position_scores(scanner, sequences), maxlen=1)


ANALYSES: dict[str, Analysis] = {
    "Best sites": read_best_sites,
    "Occupancy": read_occupancy,
    "Position scores": read_position_scores,
}


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    for motifs in (inputs.ctcf.motifs, inputs.ten_motifs, inputs.all_jaspar.motifs):
        scanners = {
            "uniform": fastscan.Scanner(motifs, fastscan.Background.uniform(), threads=1),
            "default background": fastscan.Scanner(motifs, inputs.binned_background, threads=1),
        }
        yield from measure_bulk_rows(inputs, scanners)
        yield from measure_call_rows(inputs, scanners)


def measure_bulk_rows(inputs: Inputs, scanners: dict[str, fastscan.Scanner]) -> Iterator[Row]:
    motifs = scanners["uniform"].motifs
    is_collection = len(motifs) > MAX_FEW_MOTIFS
    for records_label, record_length in RECORD_LENGTHS.items():
        dna = inputs.records["0"][:1_000_000]
        background_labels = list(scanners)
        if record_length < len(dna):
            dna = dna[: MAX_SHORT_RECORD_CELLS // len(motifs)]
            background_labels.remove("uniform")  # It is the easier case, so one row suffices.
        sequences = list(split_into_records([dna], record_length).values())
        baseline = measure_baseline(inputs, "scores", motifs, sequences)
        for analysis_label, analyze in ANALYSES.items():
            if is_collection and analyze is read_position_scores:
                continue
            for background_label in background_labels:
                scanner = scanners[background_label]
                seconds = measure_prepared_time(partial(analyze, scanner, sequences))
                label = (
                    f"{analysis_label}, {describe_motifs(scanner)}, "
                    f"{len(dna) / 1e6:.1g} Mb in {records_label}, {background_label}"
                )
                yield SpeedupRow(label, seconds, baseline, min_speedup=6 if is_collection else 2)


def measure_call_rows(inputs: Inputs, scanners: dict[str, fastscan.Scanner]) -> Iterator[Row]:
    scanner = scanners["default background"]
    peaks = inputs.peaks[: 100 if len(scanner.motifs) <= MAX_FEW_MOTIFS else 10]
    cases: list[tuple[str, LightmotifTask]] = [
        ("Best sites", "best_sites"),
        ("Position scores", "score_arrays"),
    ]
    for analysis_label, task in cases:
        run_calls = partial(analyze_each, ANALYSES[analysis_label], scanner, peaks)
        seconds = measure_prepared_time(run_calls) / len(peaks)
        baseline = measure_baseline(inputs, task, scanner.motifs, peaks, call_count=len(peaks))
        label = f"{analysis_label}, one call for a 500 bp peak, {describe_motifs(scanner)}"
        yield SlowdownRow(label, seconds, baseline, 4 if len(scanner.motifs) == 1 else 1)


def analyze_each(analyze: Analysis, scanner: fastscan.Scanner, peaks: list[str]) -> None:
    for peak in peaks:
        analyze(scanner, [peak])


def describe_motifs(scanner: fastscan.Scanner) -> str:
    return "one motif" if len(scanner.motifs) == 1 else f"{len(scanner.motifs):,} motifs"


def measure_prepared_time(function: Callable[[], object]) -> float:
    """Time `function` after one call, which builds the tables and p-values that a scanner keeps."""
    function()
    return measure_min_time(function, MAX_REPEATS, budget_seconds=BUDGET_SECONDS)


def measure_baseline(
    inputs: Inputs,
    task: LightmotifTask,
    motifs: tuple[fastscan.Motif, ...],
    sequences: list[str],
    call_count: int = 1,
) -> Baseline | None:
    if not inputs.runs_peers:
        return None
    return Baseline(Lightmotif.name, measure_lightmotif(task, motifs, sequences) / call_count)
