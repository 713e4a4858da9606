"""`fastscan enrich`."""

import click

from fastscan.cli.console import log_message, show_progress
from fastscan.cli.options import common
from fastscan.cli.options.base import PROBABILITY
from fastscan.cli.options.controls import CONTROL_REGIONS_OPTION, open_sequence_sets
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TableOutput, make_output_options
from fastscan.cli.options.regions import RegionOptions
from fastscan.cli.options.scanning import ScannerBuilder, ScanOptions, make_scan_options
from fastscan.cli.options.thresholds import ThresholdOptions
from fastscan.cli.outputs import register_outputs
from fastscan.errors import format_name_list
lazy from fastscan.analysis.enrichment import SIMULATED_NULL_FOLD, Enrichment, enrich
lazy from fastscan.analysis.positional_enrichment import find_positional_enrichment
lazy from fastscan.plots import save_figure
lazy from fastscan.plots.enrichment import make_enrichment_figure
lazy from fastscan.report import write_report

_MAX_LISTED_GENES = 50


@click.command("enrich", short_help="Rank motifs by over-representation.")
@MOTIF_OPTIONS
@common.SEQUENCES_ARGUMENT
@click.option(
    "--control",
    metavar="FASTA",
    help="Control sequences.  [default: with --genes, the other promoters; with --regions, matched "
    "regions of SEQUENCES; otherwise simulated]",
)
@CONTROL_REGIONS_OPTION
@click.option(
    "-p",
    "--pvalue",
    type=PROBABILITY,
    metavar="P",
    default=1e-3,
    help="Maximum p-value of a hit. At the other commands' default of 1e-4, short and degenerate "
    "motifs have too few hits to rank.  [default: 1e-3]",
)
@common.INCLUDE_CONSENSUS_OPTION
@common.MERGE_OVERLAPS_OPTION
@make_scan_options()
@make_output_options("table", extra_format="html")
@common.make_plot_option("the fold changes and q-values")
def run_enrich(
    motif_options: MotifOptions,
    sequences: str,
    control: str | None,
    control_regions: str | None,
    pvalue: float,
    include_consensus: bool,
    merge_overlaps: bool,
    scan_options: ScanOptions,
    output: TableOutput,
    plot: str | None,
) -> None:
    """Rank MOTIFS by their enrichment in SEQUENCES relative to a control, and test for depletion.

    The test accounts for sequence length and GC content, and counts duplicate sequences once.
    An output named *.html is a self-contained report with logos and positional profiles.

    \b
    Examples:
      fastscan enrich motifs.jaspar genome.fa --regions peaks.bed -o report.html
      fastscan enrich motifs.jaspar genome.fa --regions genes.gtf --genes up.txt
      fastscan enrich motifs.jaspar peaks.fa --control others.fa --plot enriched.png
    """
    inputs = [sequences, control, control_regions, *motif_options.motif_files]
    register_outputs([output.path, plot], [*inputs, *scan_options.input_paths])
    builder = ScannerBuilder(motif_options, scan_options)
    region_options = scan_options.region_options
    positions = None
    with open_sequence_sets(sequences, control, control_regions, region_options) as sets:
        thresholds = ThresholdOptions(pvalue, include_consensus=include_consensus)
        scanner = builder.build_scanner(sets.target, thresholds, merge_overlaps=merge_overlaps)
        with show_progress(sets.target.base_count) as progress:
            seed = scan_options.estimator_options.seed
            enrichment = enrich(scanner, sets.target, sets.control, seed=seed, progress=progress)
        _log_sets(enrichment)
        if output.format == "html":
            with show_progress(sets.target.base_count) as progress:
                positions = find_positional_enrichment(scanner, sets.target, progress=progress)
    if plot:
        save_figure(make_enrichment_figure(enrichment), plot)
    if output.format == "html":
        report_inputs = {
            "Motifs": ", ".join(motif_options.motif_files),
            "Sequences": sequences,
            **_describe_regions(region_options, sets.missing_genes),
            **_describe_control(control, control_regions, scan_options, enrichment),
            "Background file": scan_options.background_options.background,
            "Score background": scan_options.score_background,
        }
        given_inputs = {label: value for label, value in report_inputs.items() if value}
        write_report(output.path or "-", scanner, enrichment, positions, inputs=given_inputs)
    else:
        output.write(enrichment)


def _log_sets(enrichment: Enrichment) -> None:
    message = f"compared {enrichment.sequences:,} sequences with {enrichment.controls:,} "
    if enrichment.control_kind == "simulated":
        message += (
            f"simulated ones, so only a weighted fold change beyond {SIMULATED_NULL_FOLD:g} is "
            "significant; --regions or --control gives a more sensitive test against real DNA"
        )
    elif enrichment.control_kind == "genomic":
        message += "other regions of the genome, matched in length, GC and CpG"
    else:
        message += "control sequences"
    log_message(message)
    if enrichment.duplicate_count:
        log_message(
            "sequences excluded as duplicates of an earlier one in their set: "
            f"{enrichment.duplicate_count:,}"
        )


def _describe_regions(options: RegionOptions, missing_genes: list[str]) -> dict[str, str | None]:
    """Return the report's entries for the regions, with the options that are not defaults."""
    settings = [
        f"{name.replace('_', ' ')} {value}"
        for name, value in options._asdict().items()
        if name not in ("regions", "genes") and value != options._field_defaults[name]
    ]
    missing_text = f"{len(missing_genes):,}: {format_name_list(missing_genes, _MAX_LISTED_GENES)}"
    return {
        "Regions": options.regions and ", ".join([options.regions, *settings]),
        "Genes": options.genes,
        "Genes not found": missing_text if missing_genes else None,
    }


def _describe_control(
    control: str | None, control_regions: str | None, options: ScanOptions, enrichment: Enrichment
) -> dict[str, str | None]:
    if enrichment.control_kind != "given":
        return {"Control seed": str(options.estimator_options.seed)}
    if control is None and control_regions is None:
        return {"Control": "the promoters of all other genes"}
    return {"Control": control, "Control regions": control_regions}
