"""Test positions for dependence, and learn models from aligned sites or from peaks.

The entry points are in `aligned`, `unaligned`, `motif_discovery`, `peak_sites` and
`dependency_tests`. All ways of learning fit the models of `families` through `fitting`, and
choose among them with `model_selection`.
"""

from fastscan.formats.aligned_sites import read_sites
from fastscan.learning.aligned import cross_validate, learn
from fastscan.learning.dependency_tests.combinations import BaseCombinations
from fastscan.learning.dependency_tests.pairwise import Dependencies, dependencies
from fastscan.learning.model_selection import CandidateResult, Comparison
from fastscan.learning.motif_discovery import DiscoveredMotifs, discover_motifs
from fastscan.learning.peak_sites import sample_peak_sites
from fastscan.learning.unaligned import learn_unaligned, validate_unaligned

__all__ = [
    "BaseCombinations",
    "CandidateResult",
    "Comparison",
    "Dependencies",
    "DiscoveredMotifs",
    "cross_validate",
    "dependencies",
    "discover_motifs",
    "learn",
    "learn_unaligned",
    "read_sites",
    "sample_peak_sites",
    "validate_unaligned",
]
