"""Run a package of row groups, and print their rows as one Markdown table.

Each module of the package is a group. It defines `measure_rows(inputs)`, which yields its rows.
"""

import compileall
import importlib
import pkgutil
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType

import fastscan
from benchmarks.support.arguments import make_parser, parse_selection
from benchmarks.support.chart import Speedup, plot_speedups
from benchmarks.support.inputs import Inputs
from benchmarks.support.machine import describe_machine, format_versions
from benchmarks.support.processes import FASTSCAN_COMMAND, measure_command
from benchmarks.support.rows import COLUMN_NAMES, Row, SpeedupRow
from benchmarks.support.tables import print_header, print_row
from benchmarks.tools.lightmotif_tool import get_lightmotif_version
from benchmarks.tools.selection import PEER_CLASSES

UNCHARTED_GROUPS = ("dense",)  # Its dozens of rows would hide the others.


def list_groups(package: ModuleType) -> list[str]:
    """Return the names of the package's modules, in alphabetical order."""
    modules = pkgutil.iter_modules(package.__path__)
    return [module.name for module in modules if module.name != "__main__"]


def get_peer_speedups(rows: Sequence[Row]) -> list[Speedup]:
    """Return the speedups of the rows whose baseline is a peer."""
    peer_names = tuple(peer_class.name for peer_class in PEER_CLASSES)
    speedups = []
    for row in rows:
        if not isinstance(row, SpeedupRow) or row.baseline is None:
            continue
        if row.baseline.name.startswith(peer_names):
            ratio = row.baseline.seconds / row.seconds
            speedups.append(Speedup(row.label, row.baseline.name, ratio))
    return speedups


def measure_group(package: ModuleType, name: str, inputs: Inputs) -> Iterator[Row]:
    """Yield the rows of one group, and then report its duration on stderr."""
    start = time.perf_counter()
    yield from importlib.import_module(f"{package.__name__}.{name}").measure_rows(inputs)
    print(f"{name}: {time.perf_counter() - start:.0f} s", file=sys.stderr)


def run_groups(package: ModuleType, program_name: str) -> None:
    """Parse the command line and print the table. Exits with status 1 if a group failed."""
    parser = make_parser(package.__doc__)
    parser.prog = program_name
    peer_options = parser.add_mutually_exclusive_group()
    peer_options.add_argument(
        "--chart", metavar="FILE", help="plot the speedups of threshold scans"
    )
    peer_options.add_argument(
        "--no-peers", dest="runs_peers", action="store_false", help="time fastscan only"
    )
    options = parse_selection(parser, list_groups(package))
    warnings.simplefilter("ignore", fastscan.FastscanWarning)

    description = describe_machine()
    if options.runs_peers:
        versions = format_versions("memelite", "MOODS-python")
        description += f"; lightmotif {get_lightmotif_version()}, {versions}"
    print(f"{description}\n")

    # pip has done this for the peers, but not for a checkout.
    compileall.compile_dir(Path(fastscan.__file__).parent, quiet=1)
    if options.names == list_groups(package):  # No row of the full table includes a compilation.
        measure_command([*FASTSCAN_COMMAND, "warmup"])
    rows = []
    failed_names = []
    print_header(COLUMN_NAMES)
    with tempfile.TemporaryDirectory() as directory:
        inputs = Inputs(options.data_directory, Path(directory), options.scale, options.runs_peers)
        for name in options.names:
            try:
                for row in measure_group(package, name, inputs):
                    print_row(row.format_cells())
                    if name not in UNCHARTED_GROUPS:
                        rows.append(row)
            except Exception:  # The other groups take minutes, so they still run.
                traceback.print_exc()
                failed_names.append(name)

    if options.chart:
        speedups = get_peer_speedups(rows)
        if not speedups:
            parser.error("--chart requires at least one row with a speedup over a peer")
        plot_speedups(speedups, options.chart)
    if failed_names:
        sys.exit(f"These groups failed: {', '.join(failed_names)}")
