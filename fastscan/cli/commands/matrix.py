"""`fastscan matrix`."""

from contextlib import closing
from functools import partial

import click

from fastscan.cli.console import show_progress
from fastscan.cli.options import common
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TableOutput, make_output_options
from fastscan.cli.options.regions import LabelChoice, make_motif_label_option
from fastscan.cli.options.scanning import ScannerBuilder, ScanOptions, make_scan_options
from fastscan.cli.options.thresholds import UNREACHABLE_THRESHOLDS, ThresholdOptions
from fastscan.cli.outputs import is_stdout, register_outputs
from fastscan.errors import InputError
lazy from fastscan.analysis.matrices import find_missing_columns, iter_matrix_blocks
lazy from fastscan.parallel import map_in_order
lazy from fastscan.results.matrix_block import MatrixValue
lazy from fastscan.results.matrix_schema import MatrixSchema
lazy from fastscan.results.writers.matrix_market import get_label_paths


@click.command("matrix", short_help="Compute a sequence-by-motif matrix.")
@MOTIF_OPTIONS
@common.SEQUENCES_ARGUMENT
@click.option(
    "--value",
    type=click.Choice(["count", "best-score", "best-pvalue", "occupancy"]),
    default="count",
    show_default=True,
    help="Cell value: the number of hits that pass -p, the best site's score or p-value, or the "
    "sum of 2^score over all windows.",
)
@common.PVALUE_OPTION
@common.INCLUDE_CONSENSUS_OPTION
@common.MERGE_OVERLAPS_OPTION
@make_scan_options()
@make_output_options("matrix")
@make_motif_label_option("the columns")
def run_matrix(
    motif_options: MotifOptions,
    sequences: str,
    value: MatrixValue,
    pvalue: float | None,
    include_consensus: bool,
    merge_overlaps: bool,
    scan_options: ScanOptions,
    output: TableOutput,
    motif_label: LabelChoice,
) -> None:
    """Write a matrix with one row for each sequence or region and one column for each motif.

    All rows and columns are kept, in input order. The mtx format is Matrix Market: the labels of
    NAME.mtx are written to NAME.rows.tsv and NAME.columns.tsv. The counts of a motif that cannot
    have hits at -p are missing values, not 0.

    \b
    Examples:
      fastscan matrix motifs.jaspar genome.fa --regions peaks.bed -o counts.mtx.gz
      fastscan matrix motifs.jaspar promoters.fa --value best-score -o scores.parquet
    """
    thresholds = ThresholdOptions(pvalue, include_consensus=include_consensus)
    if value != "count":
        if thresholds != ThresholdOptions():
            option = "--include-consensus" if pvalue is None else "-p"
            raise click.UsageError(f"--value {value} takes no threshold: remove {option}")
        if merge_overlaps:
            raise click.UsageError(f"--value {value} counts no hits: remove --merge-overlaps")
        thresholds = UNREACHABLE_THRESHOLDS
    if output.format in ("mtx", "parquet") and is_stdout(output.path):
        raise InputError(f"a matrix in {output.format} format needs a file: name one with -o")
    label_paths = get_label_paths(output.path) if output.path and output.format == "mtx" else ()
    inputs = [sequences, *motif_options.motif_files, *scan_options.input_paths]
    register_outputs([output.path, *label_paths], inputs)
    builder = ScannerBuilder(motif_options, scan_options)
    with scan_options.region_options.open_sequences(sequences) as source:
        builder.check_region_lengths(source)
        if scan_options.should_fit_background:
            source = source.make_rereadable()
        scanner = builder.build_scanner(source, thresholds, merge_overlaps=merge_overlaps)
        schema = MatrixSchema(
            scanner.config.schema.get_motif_labels(motif_label),
            value,
            find_missing_columns(scanner, value),
        )
        with (
            output.open_writer() as writer,
            show_progress(source.base_count) as progress,
            closing(iter_matrix_blocks(scanner, source, value, progress)) as blocks,
        ):
            map_blocks = partial(map_in_order, items=blocks, threads=scanner.threads)
            writer.write(schema, map_blocks, threads=scanner.threads)
