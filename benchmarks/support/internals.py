"""Every use that the benchmarks make of names outside fastscan's documented API.

To benchmark another version of fastscan, only this module has to be adapted.
"""

from collections.abc import Buffer, Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import fastscan
from fastscan.formats.aligned_sites import read_sites
from fastscan.kernels.runtime.jit import TARGET_FEATURES
from fastscan.kernels.runtime.simd import BACKEND
from fastscan.learning import Comparison
from fastscan.learning.fitting import FAMILIES, Candidate
from fastscan.models import elimination_order, trellis
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.kmers import BASE_CODES, decode_kmers, reverse_complement
from fastscan.results import text_lines
from fastscan.sequences import open_sequences
from fastscan.significance import Method

__all__ = [
    "BACKEND",
    "BASE_CODES",
    "FAMILIES",
    "SCORE_SCALE",
    "TARGET_FEATURES",
    "Method",
    "decode_kmers",
    "reverse_complement",
]


def get_max_factor_span(motif: fastscan.Motif) -> int:
    """Return the largest number of adjacent positions that one factor of `motif` spans."""
    scopes = [*component.scopes for component in motif.components]
    return max(scope[-1] - scope[0] + 1 for scope in scopes)


def count_components(motif: fastscan.Motif) -> int:
    """Return the number of mixture components, which is 1 for other families."""
    return len(motif.components)


def get_pssm_values(motif: fastscan.Motif) -> NDArray[np.float64]:
    """Return a PSSM's log2 probabilities, with shape (width, 4)."""
    return motif.components[0].values.reshape(-1, 4)


def get_score_factors(
    motif: fastscan.Motif, background: fastscan.Background
) -> list[tuple[tuple[int, ...], NDArray[np.float64]]]:
    """Return the positions and scores of the first component's factors, rounded as in a scan."""
    factors = motif.as_weights(background).fixed_point_components[0]
    return [(positions, table / SCORE_SCALE) for positions, table in factors]


def clear_trellis_caches() -> None:
    """Clear the trellis layouts that are cached for each model shape."""
    elimination_order.plan_blocks.cache_clear()
    trellis.count_trellis_edges.cache_clear()


def build_fasta_index(path: Path) -> None:
    """Write a FASTA file's index, unless it has one."""
    open_sequences(path).open_reference()


def read_site_codes(path: Path, *, skip_invalid: bool = False) -> NDArray[np.uint8]:
    """Read aligned sites as base codes, with shape (site count, width)."""
    return read_sites(path, skip_invalid=skip_invalid).kmers


def get_best_size(comparison: Comparison, family: str) -> int:
    """Return the Markov order or component count with the highest gain; 0 for other families."""
    results = [result for result in comparison.candidate_results if result.kind == family]
    return max(results, key=lambda result: result.gain).size


def describe_chosen_model(comparison: Comparison) -> str:
    """Return the family and size of the selected model, such as "markov of order 2"."""
    return str(Candidate(comparison.chosen.kind, comparison.chosen.size))


def make_number_formatter(fractions: NDArray[np.float64], notation: str) -> Callable[[], Buffer]:
    """Return a function that formats `fractions` as coordinates, scores or p-values, one a line."""
    fields: dict[str, text_lines.Field] = {
        "integer": text_lines.IntegerField((fractions * 1e8).astype(np.int64)),
        "fixed": text_lines.FloatField(fractions * 20),
        "scientific": text_lines.FloatField(fractions * 1e-4, is_scientific=True),
    }
    return lambda: text_lines.format_lines([fields[notation], "\n"], len(fractions))
