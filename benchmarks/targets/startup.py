"""A minimal job as a whole command: one motif and 200 bp, with and without compiled kernels."""

import sys
import tempfile
from collections.abc import Iterator

from benchmarks.support.inputs import Inputs
from benchmarks.support.processes import FASTSCAN_COMMAND, Command, measure_command
from benchmarks.support.rows import Row, SlowdownRow, SpeedupRow
from benchmarks.support.timers import Baseline
from benchmarks.tools.memelite_tool import make_memelite_command, write_meme_file
from benchmarks.tools.moods_tool import make_moods_command, write_count_files

REPEATS = 6
# The minimum startup cost of any Numba program.
MINIMAL_NUMBA_PROGRAM = """
import numba, numpy

@numba.njit(cache=True)
def get_first(values):
    return values[0]

get_first(numpy.ones(1))
"""


def measure_rows(inputs: Inputs) -> Iterator[Row]:
    directory = inputs.temporary_directory
    fasta_path = inputs.short_fasta_path
    output_path = directory / "minimal.tsv"
    count_paths = write_count_files(directory, inputs.ctcf.motifs)
    command = [*FASTSCAN_COMMAND, "scan", *count_paths, fasta_path, "-o", output_path]
    seconds = measure_command(command, REPEATS).seconds
    label = "Whole command, one motif, 200 bp"
    yield SlowdownRow(label, seconds, measure_minimal_program(inputs), max_slowdown=1.5)

    baseline = None
    if inputs.runs_peers:
        moods_command = make_moods_command(count_paths, fasta_path, output_path)
        moods_usage = measure_command(moods_command, REPEATS)
        yield SpeedupRow(label, seconds, Baseline("MOODS", moods_usage.seconds))
        meme_path = write_meme_file(directory / "ctcf.meme", inputs.ctcf.motifs)
        memelite_command = make_memelite_command(meme_path, fasta_path, output_path)
        baseline = Baseline("memelite", measure_with_empty_cache(inputs, memelite_command))
    seconds = measure_with_empty_cache(inputs, command)
    yield SlowdownRow(f"{label}, first run, compiling", seconds, baseline, max_slowdown=1.5)


def measure_minimal_program(inputs: Inputs) -> Baseline:
    script_path = inputs.temporary_directory / "minimal_numba_program.py"
    script_path.write_text(MINIMAL_NUMBA_PROGRAM)
    environment = {"OPENBLAS_NUM_THREADS": "1"}  # The fastscan command sets this too.
    usage = measure_command([sys.executable, script_path], REPEATS, environment)
    return Baseline("Numba with one cached kernel", usage.seconds)


def measure_with_empty_cache(inputs: Inputs, command: Command) -> float:
    # Without the second variable, the kernels in the package's own cache would be found.
    environment = {
        "NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=inputs.temporary_directory),
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
    }
    return measure_command(command, environment=environment).seconds
