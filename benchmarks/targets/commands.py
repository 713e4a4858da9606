"""`fastscan scan` from files to a TSV file, against the peers' commands, at each input size.

All use JASPAR, p <= 1e-4 and their default background and thread count.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.support import datasets
from benchmarks.support.inputs import Inputs
from benchmarks.support.processes import measure_command
from benchmarks.support.rows import Row, SpeedupRow
from benchmarks.support.sequences import read_sequences
from benchmarks.support.timers import Baseline
from benchmarks.tools.memelite_tool import make_memelite_command
from benchmarks.tools.moods_tool import make_moods_command, write_count_files

# The number of fly promoters of 2 kb, and the target speedup.
MIN_SPEEDUPS_BY_PROMOTER_COUNT = {50: None, 2000: None, 6500: 20, 14_236: 15}


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    motif_path = inputs.data_directory / datasets.JASPAR_MEME
    promoters = read_sequences(inputs.data_directory / datasets.FLY_PROMOTERS)
    # The runs on the short file fill the kernel caches.
    inputs.measure_subcommand("scan", motif_path, inputs.short_fasta_path)
    if inputs.runs_peers:
        measure_memelite(inputs, inputs.short_fasta_path)

    for promoter_count, min_speedup in MIN_SPEEDUPS_BY_PROMOTER_COUNT.items():
        sequences = promoters[: inputs.scale_count(promoter_count)]
        fasta_path = inputs.write_sequences("promoters.fa", sequences)
        baselines = []
        if inputs.runs_peers:
            baselines.append(measure_memelite(inputs, fasta_path))
        if inputs.runs_peers and min_speedup is None:  # The targets name memelite.
            baselines.append(measure_moods(inputs, fasta_path))
        baseline = min(baselines, key=lambda baseline: baseline.seconds, default=None)
        usage = inputs.measure_subcommand("scan", motif_path, fasta_path, repeats=3)
        megabases = sum(map(len, sequences)) / 1e6
        label = f"Whole command, JASPAR, {megabases:.2g} Mb of fly promoters to TSV"
        yield SpeedupRow(label, usage.seconds, baseline, min_speedup)


def measure_memelite(inputs: Inputs, fasta_path: Path) -> Baseline:
    motif_path = inputs.data_directory / datasets.JASPAR_MEME
    output_path = inputs.temporary_directory / "memelite.tsv"
    command = make_memelite_command(motif_path, fasta_path, output_path)
    usage = measure_command(command, output_path=output_path)
    return Baseline("memelite with pandas", usage.seconds)


def measure_moods(inputs: Inputs, fasta_path: Path) -> Baseline:
    motif_paths = write_count_files(inputs.temporary_directory, inputs.all_jaspar.motifs)
    output_path = inputs.temporary_directory / "moods.csv"
    command = make_moods_command(motif_paths, fasta_path, output_path)
    return Baseline("MOODS", measure_command(command, output_path=output_path).seconds)
