"""`fastscan sample`."""

from contextlib import ExitStack

import click

from fastscan.cli.console import show_progress
from fastscan.cli.options import common
from fastscan.cli.options.backgrounds import load_background
from fastscan.cli.options.base import POSITIVE_INTEGER, FiniteFloat, find_given_option
from fastscan.cli.options.motifs import MotifOptions, make_motif_options
from fastscan.cli.outputs import is_stdout, register_outputs
from fastscan.io.output import open_output
from fastscan.io.suffixes import check_suffix
lazy from fastscan.analysis.simulation import PlantingConfig, write_sample

_PLANTING_PARAMETERS = (*MotifOptions._fields, "sites", "fraction", "strand", "truth")


@click.command("sample", short_help="Simulate DNA, optionally with planted sites.")
@click.argument("background", metavar="BACKGROUND")
@click.option(
    "-n",
    "--count",
    type=POSITIVE_INTEGER,
    metavar="N",
    default=100,
    show_default=True,
    help="Number of sequences.",
)
@click.option(
    "-l",
    "--length",
    type=POSITIVE_INTEGER,
    metavar="N",
    default=500,
    show_default=True,
    help="Number of bases in each sequence.",
)
@make_motif_options(
    click.option(
        "--plant",
        "motif_files",
        metavar="MOTIFS",
        multiple=True,
        help="Plant sites, each sampled from a random one of these motifs. May be repeated.",
    )
)
@click.option(
    "--sites",
    type=POSITIVE_INTEGER,
    metavar="N",
    default=1,
    show_default=True,
    help="Number of sites in each sequence that has sites.",
)
@click.option(
    "--fraction",
    type=FiniteFloat(0, 1),
    metavar="F",
    default=1.0,
    show_default=True,
    help="Fraction of the sequences that have sites.",
)
@common.make_strand_option("Strands on which to plant sites.")
@click.option("--truth", metavar="BED", help="Write the planted sites to this BED file.")
@common.SEED_OPTION
@common.OUTPUT_OPTION
def run_sample(
    background: str,
    count: int,
    length: int,
    motif_options: MotifOptions,
    sites: int,
    fraction: float,
    strand: common.StrandChoice,
    truth: str | None,
    seed: int,
    output: str | None,
) -> None:
    """Simulate DNA in FASTA format, optionally with planted sites.

    BACKGROUND is a file saved by `fastscan background`, or "uniform".

    \b
    Example:
      fastscan sample human.bg --plant ctcf.jaspar --truth sites.bed -o dna.fa
    """
    if not motif_options.motif_files and (flag := find_given_option(_PLANTING_PARAMETERS)):
        raise click.UsageError(f"{flag} needs --plant")
    if truth == "-" and is_stdout(output):
        raise click.UsageError("the sequences and --truth cannot both go to stdout")
    check_suffix(output, "fasta")
    check_suffix(truth, "bed")
    register_outputs([output, truth], [background, *motif_options.motif_files])
    background_model = load_background(background)
    planting = None
    if motif_options.motif_files:
        planting = PlantingConfig(motif_options.load_motifs(), sites, fraction, strand)
    with ExitStack() as stack:
        # Standard output is opened last, so that it is flushed before the other output counts as
        # complete. Otherwise the buffer size would decide whether a broken pipe is reported.
        truth_stream = None
        if truth and not is_stdout(truth):
            truth_stream = stack.enter_context(open_output(truth))
        fasta_stream = stack.enter_context(open_output(output))
        if truth == "-":
            truth_stream = stack.enter_context(open_output(truth))
        progress = stack.enter_context(show_progress(count * length))
        for base_count in write_sample(
            background_model,
            count,
            length,
            fasta_stream,
            planting=planting,
            truth=truth_stream,
            seed=seed,
        ):
            progress(base_count)
