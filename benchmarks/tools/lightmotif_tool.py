"""lightmotif as a `Tool`. It has no wheel for Python 3.15, so `lightmotif_worker` runs it."""

from collections.abc import Sequence
from typing import Any, Literal

import fastscan
from benchmarks.support.processes import REPOSITORY_ROOT, call_worker
from benchmarks.support.workload import Workload
from benchmarks.tools import matrices
from benchmarks.tools.base import Sites, Tool

LIGHTMOTIF_INTERPRETER = REPOSITORY_ROOT / ".venv-lightmotif" / "bin" / "python"

type LightmotifTask = Literal["scores", "score_arrays", "best_sites"]


class Lightmotif(Tool):
    name = "lightmotif"

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        self._arguments = {
            "dna": workload.join_records(),
            "matrices": matrices.make_strand_matrices(workload),
            "thresholds": matrices.make_strand_thresholds(workload),
        }

    @staticmethod
    def supports_workload(workload: Workload) -> bool:
        return matrices.has_score_matrices(workload, max_span=1)

    def measure_time(self) -> float:
        return _call_lightmotif("measure_hit_search", **self._arguments)

    def find_sites(self) -> Sites:
        return matrices.merge_strand_hits(_call_lightmotif("find_hits", **self._arguments))


def measure_lightmotif(
    task: LightmotifTask, pssms: Sequence[fastscan.Motif], sequences: list[str]
) -> float:
    """Return the time of `task` on both strands of every sequence, under a uniform background."""
    strand_matrices = matrices.make_strand_matrices(Workload(list(pssms), {}))
    return _call_lightmotif(
        "measure_task", task=task, sequences=sequences, matrices=strand_matrices
    )


def get_lightmotif_version() -> str:
    return _call_lightmotif("get_version")


def _call_lightmotif(function_name: str, **arguments: object) -> Any:
    """Call a function of the worker. `arguments` must consist of built-in types."""
    if not LIGHTMOTIF_INTERPRETER.exists():
        raise SystemExit(f"{LIGHTMOTIF_INTERPRETER} does not exist: run scripts/setup-peers")
    request = (function_name, arguments)
    return call_worker(LIGHTMOTIF_INTERPRETER, "benchmarks.tools.lightmotif_worker", request)
