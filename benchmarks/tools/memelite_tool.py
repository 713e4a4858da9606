"""memelite as a `Tool`, and as a command."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numpy.typing import DTypeLike, NDArray
lazy import memelite
lazy from memelite.io import write_meme

import fastscan
from benchmarks.support.processes import Command
from benchmarks.support.timers import measure_scan_time
from benchmarks.support.workload import Workload
from benchmarks.tools import matrices
from benchmarks.tools.base import Sites, Tool


class Memelite(Tool):
    """Computes its own thresholds in every call."""

    name = "memelite"

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self._one_hot = _encode_one_hot(workload.join_records())
        self._probabilities = _make_probability_matrices(workload.motifs)
        numba.set_num_threads(1)
        self._run_fimo(self._one_hot[..., :200].copy())  # Loads the kernels.

    @staticmethod
    def supports_workload(workload: Workload) -> bool:
        is_uniform = np.allclose(workload.background.frequencies(1), 0.25)
        return is_uniform and matrices.has_score_matrices(workload, max_span=1)

    def measure_time(self) -> float:
        return measure_scan_time(lambda: self._run_fimo(self._one_hot))

    def find_sites(self) -> Sites:
        tables = self._run_fimo(self._one_hot)

        def concatenate_column(name: str, dtype: DTypeLike) -> NDArray[Any]:
            return np.concatenate([table[name].to_numpy(dtype) for table in tables])

        return Sites(
            motif_index=concatenate_column("motif_idx", int),
            is_reverse=concatenate_column("strand", str) == "-",
            start=concatenate_column("start", int),
            score=concatenate_column("score", float),
        )

    def get_threshold_tolerance(self, motif: fastscan.Motif) -> float:
        # memelite rounds each matrix entry, and the threshold, to 0.1 bit.
        return 0.05 * motif.width + 0.1

    def _run_fimo(self, one_hot: NDArray[np.int8]) -> Any:
        pvalue = self.workload.pvalue
        return memelite.fimo(self._probabilities, one_hot, eps=0, threshold=pvalue)


def make_memelite_command(motif_path: Path, fasta_path: Path, output_path: Path) -> Command:
    """Return a command that scans a FASTA file with a MEME file, and writes TSV."""
    script_path = Path(__file__).with_name("memelite_command.py")
    return [sys.executable, "-P", script_path, motif_path, fasta_path, output_path]


def write_meme_file(path: Path, pssms: Sequence[fastscan.Motif]) -> Path:
    """Write a MEME file from which memelite and fastscan read the same matrices."""
    write_meme(path, _make_probability_matrices(pssms))
    # memelite's placeholder site count of 1 would let the pseudocount flatten the matrices.
    path.write_text(path.read_text().replace("nsites= 1 ", ""))
    return path


def _make_probability_matrices(pssms: Sequence[fastscan.Motif]) -> dict[str, NDArray[np.float64]]:
    return {motif.id: matrices.make_probability_matrix(motif) for motif in pssms}


def _encode_one_hot(dna: str) -> NDArray[np.int8]:
    """Return an array of shape (1, 4, length), in which N is all zeros."""
    sequence_bytes = np.frombuffer(dna.encode(), np.uint8)
    alphabet = np.frombuffer(b"ACGT", np.uint8)
    is_base = sequence_bytes == alphabet[:, np.newaxis]
    return is_base.view(np.int8)[np.newaxis]
