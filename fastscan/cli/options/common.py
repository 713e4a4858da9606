"""Single options that mean the same in every command."""

import click

from fastscan.cli.options.base import (
    NON_NEGATIVE_INTEGER,
    POSITIVE_INTEGER,
    PROBABILITY,
    Decorator,
)
lazy from fastscan.plots import check_plot_path
lazy from fastscan.scanning.config import ScanStrand, Strand

type StrandChoice = Strand
type ScanStrandChoice = ScanStrand

SEQUENCES_ARGUMENT = click.argument("sequences")
PVALUE_OPTION = click.option(
    "-p",
    "--pvalue",
    type=PROBABILITY,
    metavar="P",
    help="Maximum p-value of a hit.  [default: 1e-4]",
)
INCLUDE_CONSENSUS_OPTION = click.option(
    "--include-consensus",
    is_flag=True,
    help="Also admit the sites that score at least as high as their motif's consensus, up to a "
    "p-value of 0.01.  [default: only if no threshold is given]",
)
MERGE_OVERLAPS_OPTION = click.option(
    "--merge-overlaps",
    is_flag=True,
    help="Of overlapping hits of one motif, on either strand, keep only the best.",
)
MASK_LOWERCASE_OPTION = click.option(
    "--mask-lowercase", is_flag=True, help="Treat lower-case bases as N."
)
SEED_OPTION = click.option(
    "--seed",
    type=NON_NEGATIVE_INTEGER,
    metavar="N",
    default=0,
    show_default=True,
    help="Seed of the random number generator.",
)
THREADS_OPTION = click.option(
    "--threads",
    type=POSITIVE_INTEGER,
    metavar="N",
    help="Number of worker threads.  [default: the CPUs that the process may use]",
)
OUTPUT_OPTION = click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Output file. The suffix .gz, .bz2, .xz or .zst compresses it.  [default: stdout]",
)


def make_strand_option(help_text: str = "Strands to scan.", *extra_choices: str) -> Decorator:
    """Return the option `--strand`."""
    return click.option(
        "--strand",
        type=click.Choice(["both", "forward", "reverse", *extra_choices]),
        default="both",
        show_default=True,
        help=help_text,
    )


def _check_plot_option(
    _context: click.Context, _option: click.Option, path: str | None
) -> str | None:
    if path:
        check_plot_path(path)
    return path


def make_plot_option(subject: str) -> Decorator:
    """Return the option `--plot`, for a command that plots `subject`."""
    return click.option(
        "--plot",
        metavar="FILE",
        callback=_check_plot_option,
        help=f"Plot {subject} to this PNG, PDF or SVG file.",
    )
