"""Run and time lightmotif in its own interpreter, so that no communication is timed.

Reads a pickled (function name, keyword arguments) pair from stdin and prints the result as JSON.
This module and its imports must run on Python 3.13 without fastscan.
"""

import json
import math
import pickle
import sys
from collections.abc import Callable

import lightmotif
import numpy as np

from benchmarks.support.timers import measure_scan_time

type NestedMatrix = list[list[float]]


class Scanner:
    """lightmotif's two documented ways to find hits."""

    def __init__(self, dna: str, matrices: list[NestedMatrix], thresholds: list[float]) -> None:
        self._dna = dna
        pssms = [make_pssm(matrix) for matrix in matrices]
        self._queries = list(zip(pssms, thresholds, strict=True))

    def scan_for_hits(self) -> list[list[tuple[int, float]]]:
        striped = lightmotif.stripe(self._dna)
        scans = (lightmotif.scan(pssm, striped, threshold=limit) for pssm, limit in self._queries)
        return [[(hit.position, hit.score) for hit in hits] for hits in scans]

    def threshold_all_scores(self) -> list[list[tuple[int, float]]]:
        striped = lightmotif.stripe(self._dna)
        hits_by_matrix = []
        for pssm, threshold in self._queries:
            scores = pssm.calculate(striped)
            hits_by_matrix.append([(start, scores[start]) for start in scores.threshold(threshold)])
        return hits_by_matrix


def make_pssm(matrix: NestedMatrix) -> lightmotif.ScoringMatrix:
    """Convert a matrix with one row for each of A, C, G and T."""
    rows = dict(zip("ACGT", matrix, strict=True))
    rows["N"] = [-math.inf] * len(rows["A"])  # The default score of N is 0.
    return lightmotif.ScoringMatrix(rows)


def find_hits(
    dna: str, matrices: list[NestedMatrix], thresholds: list[float]
) -> list[list[tuple[int, float]]]:
    """Return each matrix's hits as (start, score) pairs."""
    return Scanner(dna, matrices, thresholds).scan_for_hits()


def measure_hit_search(dna: str, matrices: list[NestedMatrix], thresholds: list[float]) -> float:
    """Return the wall time of the faster way to find hits, in seconds."""
    scanner = Scanner(dna, matrices, thresholds)
    scan_seconds = measure_scan_time(scanner.scan_for_hits)
    threshold_seconds = measure_scan_time(scanner.threshold_all_scores)
    return min(scan_seconds, threshold_seconds)


def compute_scores(sequence: str, pssms: list[lightmotif.ScoringMatrix]) -> None:
    striped = lightmotif.stripe(sequence)
    for pssm in pssms:
        pssm.calculate(striped)


def read_score_arrays(sequence: str, pssms: list[lightmotif.ScoringMatrix]) -> list[object]:
    """Copy the scores from lightmotif's striped layout to the order of the positions."""
    striped = lightmotif.stripe(sequence)
    all_scores = (pssm.calculate(striped) for pssm in pssms)
    return [np.asarray(scores).ravel()[: len(scores)] for scores in all_scores]


def read_best_sites(
    sequence: str, pssms: list[lightmotif.ScoringMatrix]
) -> list[tuple[int, float]]:
    striped = lightmotif.stripe(sequence)
    sites = []
    for pssm in pssms:
        scores = pssm.calculate(striped)
        start = scores.argmax()
        sites.append((start, scores[start]))
    return sites


TASKS = {"scores": compute_scores, "score_arrays": read_score_arrays, "best_sites": read_best_sites}


def measure_task(task: str, sequences: list[str], matrices: list[NestedMatrix]) -> float:
    """Return the wall time of one of `TASKS` on every sequence, in seconds."""
    pssms = [make_pssm(matrix) for matrix in matrices]
    run_task = TASKS[task]

    def process_sequences() -> None:
        for sequence in sequences:
            run_task(sequence, pssms)

    return measure_scan_time(process_sequences)


FUNCTIONS: dict[str, Callable[..., object]] = {
    "find_hits": find_hits,
    "get_version": lambda: lightmotif.__version__,
    "measure_hit_search": measure_hit_search,
    "measure_task": measure_task,
}


def main() -> None:
    function_name, arguments = pickle.load(sys.stdin.buffer)
    result = FUNCTIONS[function_name](**arguments)
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
