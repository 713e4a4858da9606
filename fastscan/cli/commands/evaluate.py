"""`fastscan evaluate`."""

import click

from fastscan.cli.console import log_message, show_progress
from fastscan.cli.options import common
from fastscan.cli.options.base import PROBABILITY
from fastscan.cli.options.controls import CONTROL_REGIONS_OPTION, open_sequence_sets
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput
from fastscan.cli.options.scanning import ScannerBuilder, ScanOptions, make_scan_options
from fastscan.cli.options.thresholds import UNREACHABLE_THRESHOLDS, ThresholdOptions
from fastscan.cli.outputs import register_outputs
lazy from fastscan.analysis.evaluation import RankingValue, evaluate_motifs
lazy from fastscan.plots import save_figure
lazy from fastscan.plots.evaluation import make_evaluation_figure
lazy from fastscan.sequences.regions import read_regions

type ValueChoice = RankingValue


@click.command("evaluate", short_help="Compare models by AUROC and AUPRC.")
@MOTIF_OPTIONS
@common.SEQUENCES_ARGUMENT
@click.option(
    "--control",
    metavar="FASTA",
    help="Unbound sequences.  [default: with --genes, the other promoters]",
)
@CONTROL_REGIONS_OPTION
@click.option(
    "--truth",
    metavar="BED",
    help="In place of a control: all true sites in SEQUENCES, as `sample --truth` writes them.",
)
@click.option(
    "--value",
    type=click.Choice(["best-score", "best-pvalue", "occupancy"]),
    default="best-score",
    show_default=True,
    help="With a control, what ranks the sequences, as for `matrix`.",
)
@click.option(
    "-p",
    "--pvalue",
    type=PROBABILITY,
    metavar="P",
    help="With --truth, the maximum p-value of the hits that are counted.  [default: as for scan]",
)
@click.option(
    "--corrected",
    type=PROBABILITY,
    metavar="P",
    help="With --truth, their maximum Bonferroni-corrected p-value.",
)
@make_scan_options()
@TABLE_OUTPUT_OPTIONS
@common.make_plot_option("the ROC and precision-recall curves")
def run_evaluate(
    motif_options: MotifOptions,
    sequences: str,
    control: str | None,
    control_regions: str | None,
    truth: str | None,
    value: ValueChoice,
    pvalue: float | None,
    corrected: float | None,
    scan_options: ScanOptions,
    output: TableOutput,
    plot: str | None,
) -> None:
    """Measure how well each of MOTIFS separates SEQUENCES from a control, or finds known sites.

    The `gain` columns are differences from the first motif, with paired standard errors: a gain of
    more than twice its error is significant. Evaluate on sequences that no model was learned from.

    \b
    Examples:
      fastscan evaluate pssm.jaspar tree.json peaks.fa --control others.fa --plot curves.png
      fastscan evaluate pssm.jaspar tree.json planted.fa --truth sites.bed --corrected 0.01
    """
    region_options = scan_options.region_options
    if bool(control or control_regions or region_options.genes) == bool(truth):
        raise click.UsageError(
            "give either a control (--control, --control-regions, --genes) or --truth"
        )
    thresholds = ThresholdOptions(pvalue=pvalue, corrected=corrected)
    if not truth:
        if thresholds != ThresholdOptions():
            raise click.UsageError("-p and --corrected need --truth")
        thresholds = UNREACHABLE_THRESHOLDS
    inputs = [sequences, control, control_regions, truth, *motif_options.motif_files]
    register_outputs([output.path, plot], [*inputs, *scan_options.input_paths])
    builder = ScannerBuilder(motif_options, scan_options)
    true_sites = read_regions(truth) if truth else None
    with open_sequence_sets(sequences, control, control_regions, region_options) as sets:
        scanner = builder.build_scanner(sets.target, thresholds)
        with show_progress(None) as progress:
            evaluation = evaluate_motifs(
                scanner, sets.target, sets.control, truth=true_sites, value=value, progress=progress
            )
    if plot:
        save_figure(make_evaluation_figure(evaluation), plot)
    output.write(evaluation)
    log_message(
        f"{evaluation.positive_count:,} positives and {evaluation.negative_count:,} negatives"
    )
