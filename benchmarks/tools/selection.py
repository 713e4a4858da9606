"""Select the peers that support a workload, and the fastest of them."""

from benchmarks.support.timers import Baseline
from benchmarks.support.workload import Workload
from benchmarks.tools.base import Tool
from benchmarks.tools.lightmotif_tool import Lightmotif
from benchmarks.tools.memelite_tool import Memelite
from benchmarks.tools.moods_tool import Moods

PEER_CLASSES: tuple[type[Tool], ...] = (Lightmotif, Memelite, Moods)


def select_peers(workload: Workload) -> list[type[Tool]]:
    """Return the peers that support `workload`."""
    return [peer_class for peer_class in PEER_CLASSES if peer_class.supports_workload(workload)]


def measure_fastest_peer(workload: Workload) -> Baseline:
    """Time every peer that supports `workload`, and return the fastest. Requires at least one."""
    baselines = [
        Baseline(peer_class.name, peer_class(workload).measure_time())
        for peer_class in select_peers(workload)
    ]
    return min(baselines, key=lambda baseline: baseline.seconds)
