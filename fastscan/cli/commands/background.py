"""`fastscan background`."""

import click

from fastscan.cli.console import show_progress
from fastscan.cli.options import common
from fastscan.cli.options.backgrounds import (
    DEFAULT_GC_BINS,
    DEFAULT_ORDER,
    GC_BINS_OPTION,
    ORDER_OPTION,
)
from fastscan.cli.options.regions import REGION_OPTIONS, RegionOptions
from fastscan.cli.outputs import register_outputs
from fastscan.io.suffixes import check_suffix
lazy from fastscan.models.background import Background


@click.command("background", short_help="Fit a background model and save it.")
@common.SEQUENCES_ARGUMENT
@ORDER_OPTION
@GC_BINS_OPTION
@common.MASK_LOWERCASE_OPTION
@REGION_OPTIONS
@common.THREADS_OPTION
@common.OUTPUT_OPTION
def run_background(
    sequences: str,
    order: int | None,
    gc_bins: int | None,
    mask_lowercase: bool,
    region_options: RegionOptions,
    threads: int | None,
    output: str | None,
) -> None:
    """Fit a Markov background to both strands of SEQUENCES, and write it in MEME's format.

    Pass the file to other commands with -b, so that their scores and p-values are comparable.
    The chains of the GC bins are in comment lines, which other programs skip. With --regions,
    this command fits to the regions alone.

    \b
    Example:
      fastscan background promoters.fa -o promoters.bg
    """
    check_suffix(output, "meme")
    register_outputs([output], [sequences, *region_options.input_paths])
    if order is None:
        order = DEFAULT_ORDER
    with (
        region_options.open_sequences(sequences) as source,
        show_progress(source.base_count) as progress,
    ):
        background = Background.fit(
            source,
            order,
            gc_bins or DEFAULT_GC_BINS,
            mask_lowercase=mask_lowercase,
            threads=threads,
            progress=progress,
        )
    background.write(output or "-")
