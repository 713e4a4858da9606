"""`fastscan calibrate`."""

import click

from fastscan.cli.console import log_message, show_progress
from fastscan.cli.options import common
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput
from fastscan.cli.options.scanning import ScannerBuilder, ScanOptions, make_scan_options
from fastscan.cli.outputs import register_outputs
lazy from fastscan.analysis.calibration import calibrate
lazy from fastscan.plots import save_figure
lazy from fastscan.plots.calibration import make_calibration_figure


@click.command("calibrate", short_help="Compare expected and observed hit counts.")
@MOTIF_OPTIONS
@common.SEQUENCES_ARGUMENT
@common.PVALUE_OPTION
@click.option("--by-gc-bin", is_flag=True, help="Write one row for each motif and GC bin.")
@make_scan_options()
@TABLE_OUTPUT_OPTIONS
@common.make_plot_option("observed over expected hits, overall and by GC bin,")
def run_calibrate(
    motif_options: MotifOptions,
    sequences: str,
    pvalue: float | None,
    by_gc_bin: bool,
    scan_options: ScanOptions,
    output: TableOutput,
    plot: str | None,
) -> None:
    """Compare each motif's hit count in SEQUENCES with the count that its p-value predicts.

    `expected` is `windows` times `pvalue`, the p-value that the motif's threshold attains. A
    `ratio` far from 1 for many motifs means that the background does not fit these sequences.
    `min_bin_ratio` and `max_bin_ratio` are its extremes among the bins of local GC content.

    \b
    Example:
      fastscan calibrate motifs.jaspar promoters.fa --plot calibration.png
    """
    inputs = [sequences, *motif_options.motif_files, *scan_options.input_paths]
    register_outputs([output.path, plot], inputs)
    builder = ScannerBuilder(motif_options, scan_options)
    with scan_options.region_options.open_sequences(sequences).make_rereadable() as source:
        background = builder.load_or_fit_background(source)
        with show_progress(source.base_count) as progress:
            calibration = calibrate(
                builder.motifs,
                background,
                source,
                pvalue,
                strand=scan_options.strand,
                mask_lowercase=scan_options.mask_lowercase,
                score_background=builder.score_background,
                method=scan_options.estimator_options.method,
                samples=scan_options.estimator_options.samples,
                seed=scan_options.estimator_options.seed,
                threads=scan_options.threads,
                progress=progress,
            )
    if plot:
        save_figure(make_calibration_figure(calibration), plot)
    output.write(calibration.split_by_gc_bin() if by_gc_bin else calibration)
    log_message(calibration.summary())
