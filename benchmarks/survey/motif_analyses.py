"""`compare_motifs` against Tomtom, and `evaluate` against `matrix`."""

from collections.abc import Iterator

import numpy as np
lazy from memelite import tomtom

import fastscan
from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SlowdownRow, SpeedupRow
from benchmarks.support.sequences import read_sequences
from benchmarks.support.timers import Baseline

TOMTOM_MAX_PVALUE = 1e-4


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    yield measure_compare(inputs)
    yield from measure_evaluate(inputs)


def measure_compare(inputs: Inputs) -> Row:
    """Compare HOMER's motifs with JASPAR's on one thread, and count the shared best matches."""
    queries = inputs.read_motifs(datasets.HOMER)
    queries = queries[: inputs.scale_count(len(queries))]
    targets = inputs.all_jaspar.motifs
    query_matrices = [motif.marginals.T.copy() for motif in queries]
    target_matrices = [motif.marginals.T.copy() for motif in targets]

    def find_matches() -> np.ndarray:
        matches = fastscan.compare_motifs(queries, targets, max_matches=3, threads=1)
        return matches.target.reshape(len(queries), 3)

    def compute_tomtom_pvalues() -> np.ndarray:
        return tomtom(query_matrices, target_matrices, n_jobs=1)[0]

    label = "`compare_motifs`, HOMER against JASPAR, one thread"
    if inputs.runs_peers:
        pvalues = compute_tomtom_pvalues()
        best_ids = np.array([motif.id for motif in targets])[pvalues.argmin(axis=1)]
        is_matched = pvalues.min(axis=1) < TOMTOM_MAX_PVALUE
        agrees = (find_matches() == best_ids[:, None])[is_matched]
        label += (
            f" (Tomtom's match is first for {agrees[:, 0].mean():.1%} of {len(agrees)}, "
            f"and in the first three for {agrees.any(axis=1).mean():.1%})"
        )
    seconds, baseline = inputs.measure_with_peer(
        find_matches, "memelite's Tomtom", lambda: compute_tomtom_pvalues, repeats=5
    )
    return SpeedupRow(label, seconds, baseline)


def measure_evaluate(inputs: Inputs) -> Iterator[Row]:
    """Evaluate JASPAR, and one motif, against `matrix` on the peaks and controls in one file."""
    sequence_sets = []
    for name in ("ATOH1_peaks", "ATOH1_background"):
        sequences = read_sequences(datasets.get_peaks_path(inputs.data_directory, name))
        sequence_sets.append(sequences[: inputs.scale_count(len(sequences))])
    peaks, controls = sequence_sets
    peak_path = inputs.write_sequences("peaks.fa", peaks)
    control_path = inputs.write_sequences("controls.fa", controls)
    combined_path = inputs.write_sequences("both.fa", peaks + controls)
    for case, selection in [("all JASPAR", []), ("one motif", ["--motif", datasets.CTCF_ID])]:
        motif_arguments = [inputs.jaspar_path, *selection]
        usage = inputs.measure_subcommand(
            "evaluate", *motif_arguments, peak_path, "--control", control_path, repeats=2
        )
        matrix_usage = inputs.measure_subcommand(
            "matrix", *motif_arguments, combined_path, "--value", "best-score", repeats=2
        )
        label = f"`evaluate`, {case}, {len(peaks) + len(controls):,} sequences"
        yield SlowdownRow(label, usage.seconds, Baseline("`matrix`", matrix_usage.seconds))
