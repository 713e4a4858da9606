"""Reading motif collections, against Biopython's time to parse them and compute log-odds."""

import functools
from collections.abc import Iterator
from pathlib import Path

import Bio.motifs

import fastscan
from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.rows import Row, SpeedupRow
from benchmarks.support.timers import Baseline, measure_min_time


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    directory = inputs.data_directory
    model_path = inputs.temporary_directory / "jaspar.json"
    fastscan.write_motifs(inputs.all_jaspar.motifs, model_path)
    # The last value is Biopython's name of the format, if it can read it.
    cases = [
        ("JASPAR", inputs.jaspar_path, "jaspar"),
        ("JASPAR as MEME", directory / datasets.JASPAR_MEME, "minimal"),
        ("HOMER", directory / datasets.HOMER, "pfm-four-columns"),
        ("HOCOMOCO", directory / datasets.HOCOMOCO, "pfm-four-columns"),
        ("a directory of dinucleotide models", directory / datasets.DINUCLEOTIDE_MODELS, None),
        ("JASPAR as a model file", model_path, None),
    ]
    for name, path, biopython_format in cases:
        seconds = measure_min_time(functools.partial(fastscan.read_motifs, path))
        baseline = None
        if biopython_format:
            function = functools.partial(compute_biopython_log_odds, path, biopython_format)
            baseline = Baseline("Biopython", measure_min_time(function))
        yield SpeedupRow(f"`read_motifs`, {name}", seconds, baseline)


def compute_biopython_log_odds(path: Path, file_format: str) -> list[object]:
    with path.open() as file:
        motifs = Bio.motifs.parse(file, file_format)
    return [motif.counts.normalize(0.25).log_odds() for motif in motifs]
