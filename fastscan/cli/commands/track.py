"""`fastscan track`."""

import click

from fastscan.cli.console import show_progress
from fastscan.cli.options import common
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TableOutput, make_output_options
from fastscan.cli.options.scanning import ScannerBuilder, ScanOptions, make_scan_options
from fastscan.cli.options.thresholds import UNREACHABLE_THRESHOLDS
from fastscan.cli.outputs import register_outputs
lazy from fastscan.analysis.score_tracks import check_track_motif_count, write_track


@click.command("track", short_help="Write one motif's score at every position.")
@MOTIF_OPTIONS
@common.SEQUENCES_ARGUMENT
@make_scan_options()
@make_output_options("track")
def run_track(
    motif_options: MotifOptions, sequences: str, scan_options: ScanOptions, output: TableOutput
) -> None:
    """Write the score of one motif at every position of SEQUENCES, for example as bedGraph.

    Each row covers the leftmost base of a window, and has the higher score of the scanned strands.
    Regions are sorted and merged, so that no position is repeated.

    \b
    Example:
      fastscan track motifs.jaspar genome.fa --motif CTCF --regions peaks.bed -o ctcf.bedgraph
    """
    inputs = [sequences, *motif_options.motif_files, *scan_options.input_paths]
    register_outputs([output.path], inputs)
    builder = ScannerBuilder(motif_options, scan_options)
    check_track_motif_count(len(builder.motifs))
    with (
        output.open_writer() as writer,
        scan_options.region_options.open_sequences(sequences) as source,
    ):
        if scan_options.should_fit_background:
            source = source.make_rereadable()
        scanner = builder.build_scanner(source, UNREACHABLE_THRESHOLDS)
        with show_progress(None if source.has_regions else source.base_count) as progress:
            write_track(writer, scanner, source, progress)
