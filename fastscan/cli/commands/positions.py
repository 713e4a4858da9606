"""`fastscan positions`."""

import click

from fastscan.cli.console import log_message, show_progress
from fastscan.cli.options import common
from fastscan.cli.options.base import PROBABILITY
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput
from fastscan.cli.options.scanning import ScannerBuilder, ScanOptions, make_scan_options
from fastscan.cli.options.thresholds import ThresholdOptions
from fastscan.cli.outputs import register_outputs
lazy from fastscan.analysis.positional_enrichment import find_positional_enrichment
lazy from fastscan.plots import save_figure
lazy from fastscan.plots.positions import make_positions_figure

# At the 1e-4 of a scan, degenerate motifs have too few hits to locate.
_DEFAULT_PVALUE = 1e-3


@click.command("positions", short_help="Find where each motif's sites concentrate.")
@MOTIF_OPTIONS
@common.SEQUENCES_ARGUMENT
@click.option(
    "-p",
    "--pvalue",
    type=PROBABILITY,
    metavar="P",
    help="Maximum p-value of a hit. Without it, each motif's consensus is a hit too.  "
    "[default: 1e-3]",
)
@common.INCLUDE_CONSENSUS_OPTION
@common.MERGE_OVERLAPS_OPTION
@make_scan_options()
@TABLE_OUTPUT_OPTIONS
@common.make_plot_option("the site density of the top motifs")
def run_positions(
    motif_options: MotifOptions,
    sequences: str,
    pvalue: float | None,
    include_consensus: bool,
    merge_overlaps: bool,
    scan_options: ScanOptions,
    output: TableOutput,
    plot: str | None,
) -> None:
    """Rank MOTIFS by how strongly their sites concentrate at some distance from an anchor.

    With --regions, distances are from each region's anchor (a TSS or a summit) along its strand.
    Otherwise they are from each record's center. The p-value allows for the search over windows
    and for the GC profile along the sequences.

    \b
    Examples:
      fastscan positions motifs.jaspar genome.fa --regions genes.gtf --downstream 200 --plot tss.png
      fastscan positions motifs.jaspar peaks.fa -o central.tsv
    """
    inputs = [sequences, *motif_options.motif_files, *scan_options.input_paths]
    register_outputs([output.path, plot], inputs)
    thresholds = ThresholdOptions(
        pvalue or _DEFAULT_PVALUE, include_consensus=include_consensus or pvalue is None
    )
    builder = ScannerBuilder(motif_options, scan_options)
    with scan_options.region_options.open_sequences(sequences).make_rereadable() as source:
        scanner = builder.build_scanner(source, thresholds, merge_overlaps=merge_overlaps)
        with show_progress(source.base_count) as progress:
            result = find_positional_enrichment(scanner, source, progress=progress)
    if result.duplicate_count:
        log_message(
            f"sequences excluded as duplicates of an earlier one: {result.duplicate_count:,}"
        )
    if plot:
        save_figure(make_positions_figure(result), plot)
    output.write(result)
