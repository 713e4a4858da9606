"""`fastscan convert`."""

import os
from pathlib import Path

import click

from fastscan.cli.options.backgrounds import load_background_or_uniform, make_background_option
from fastscan.cli.options.base import PROBABILITY
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.outputs import register_outputs
from fastscan.io.suffixes import MOTIF_FORMAT_NAMES, UnsupportedFormatError
lazy from fastscan.formats.writing import (
    MotifFormatName,
    assign_output_files,
    choose_motif_format,
    write_motifs,
)

type FormatChoice = MotifFormatName


@click.command("convert", short_help="Write motifs in another format.")
@MOTIF_OPTIONS
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Output file, or an existing directory for one file per motif.  [default: stdout]",
)
@click.option(
    "--format",
    "format_name",
    type=click.Choice(MOTIF_FORMAT_NAMES),
    metavar="NAME",
    help=f"One of {', '.join(MOTIF_FORMAT_NAMES)}.  [default: by the suffix of -o, or json]",
)
@click.option(
    "-p",
    "--pvalue",
    type=PROBABILITY,
    metavar="P",
    help="For homer, the p-value of each threshold.  [default: keep a motif's own, or 1e-4]",
)
@make_background_option("uniform")
def run_convert(
    motif_options: MotifOptions,
    output: str | None,
    format_name: FormatChoice | None,
    pvalue: float | None,
    background: str | None,
) -> None:
    """Write MOTIFS (files or directories) in one format.

    Counts are kept. If the format cannot hold a model's dependencies, it gets the marginals, and a
    warning says how many bits are lost. -b applies to the thresholds of homer, and to the log-odds
    of pwm and dpwm.

    \b
    Examples:
      fastscan convert motifs.jaspar -o motifs.meme
      fastscan convert model.json -o model.ihbcp
    """
    try:
        resolved_format = choose_motif_format(output, format_name)
    except UnsupportedFormatError as error:
        raise click.UsageError(str(error)) from None
    inputs = [*motif_options.motif_files, background]
    is_directory = bool(output) and output != "-" and Path(output or "").is_dir()
    register_outputs([] if is_directory else [output], inputs)
    motifs = motif_options.load_motifs()
    if is_directory:
        paths = assign_output_files(motifs, output, resolved_format)
        register_outputs([os.fspath(path) for path in paths if path], inputs)
    background_model = None if background is None else load_background_or_uniform(background)
    write_motifs(motifs, output, format_name, pvalue=pvalue, background=background_model)
