"""MOODS as a `Tool`, and as a command."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
lazy import MOODS.scan
lazy import MOODS.tools

import fastscan
from benchmarks.support.processes import Command
from benchmarks.support.timers import TimedFunction, measure_scan_time
from benchmarks.support.workload import Workload
from benchmarks.tools import matrices
from benchmarks.tools.base import Sites, Tool

MOODS_WINDOW_SIZE = 7  # The value that MOODS's own command uses.


class Moods(Tool):
    name = "MOODS"

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self._dna = workload.join_records()
        self._scanner = MOODS.scan.Scanner(MOODS_WINDOW_SIZE)
        self._scanner.set_motifs(
            matrices.make_strand_matrices(workload),
            workload.background.frequencies(1).tolist(),
            matrices.make_strand_thresholds(workload),
        )

    @staticmethod
    def supports_workload(workload: Workload) -> bool:
        return matrices.has_score_matrices(workload, max_span=3)

    def read_hits(self, dna: str) -> list[tuple[int, int, float]]:
        """Scan `dna`, and read each hit's matrix index, position and score."""
        hits_by_matrix = enumerate(self._scanner.scan(dna))
        return [(index, hit.pos, hit.score) for index, hits in hits_by_matrix for hit in hits]

    def measure_time(self) -> float:
        return measure_scan_time(lambda: self.read_hits(self._dna))

    def find_sites(self) -> Sites:
        matches = self._scanner.scan(self._dna)
        hits_by_matrix = [[(hit.pos, hit.score) for hit in hits] for hits in matches]
        return matrices.merge_strand_hits(hits_by_matrix)


def write_count_files(directory: Path, pssms: Sequence[fastscan.Motif]) -> list[Path]:
    """Write one count matrix for each motif, which is the input of MOODS's command."""
    paths = [directory / f"{motif.id}.pfm" for motif in pssms]
    for path, motif in zip(paths, pssms, strict=True):
        np.savetxt(path, 1000 * matrices.make_probability_matrix(motif), "%.3f")
    return paths


def make_moods_command(count_paths: Sequence[Path], fasta_path: Path, output_path: Path) -> Command:
    """Return MOODS's own command at p <= 1e-4, with the same thresholds for all records."""
    script_path = Path(sys.executable).with_name("moods-dna.py")
    options = ["-p", 1e-4, "--batch", "-o", output_path]
    return [sys.executable, script_path, "-m", *count_paths, "-s", fasta_path, *options]


def make_moods_threshold_function(workload: Workload) -> TimedFunction:
    """Return a function in which MOODS computes the threshold of one strand of each motif."""
    score_matrices = [
        matrices.make_score_matrix(motif, workload.background).tolist() for motif in workload.motifs
    ]
    frequencies = workload.background.frequencies(1).tolist()

    def compute_thresholds() -> list[float]:
        return [
            MOODS.tools.threshold_from_p(matrix, frequencies, workload.pvalue)
            for matrix in score_matrices
        ]

    return compute_thresholds
