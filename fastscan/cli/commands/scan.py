"""`fastscan scan`."""

import re
from functools import partial
from typing import NamedTuple

import click

from fastscan.cli.console import show_progress
from fastscan.cli.options import common
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TableOutput, choose_table_output, make_output_options
from fastscan.cli.options.regions import LabelChoice, make_motif_label_option
from fastscan.cli.options.scanning import ScannerBuilder, ScanOptions, make_scan_options
from fastscan.cli.options.thresholds import (
    THRESHOLD_OPTIONS,
    UNREACHABLE_THRESHOLDS,
    ThresholdOptions,
)
from fastscan.cli.outputs import register_outputs
lazy from fastscan.analysis.best_sites import map_best_sites
lazy from fastscan.results.hit_table_schema import HitTableSchema
lazy from fastscan.results.schema import BatchMapper
lazy from fastscan.sequences.region_source import RegionSource
lazy from fastscan.sequences.region_union import RegionUnion


class Shard(NamedTuple):
    """The value of `--shard`."""

    shard_index: int  # 0-based.
    shard_count: int


def _parse_shard(_context: click.Context, _option: click.Option, text: str | None) -> Shard | None:
    if text is None:
        return None
    if match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text):
        shard_number, shard_count = map(int, match.groups())
        if 1 <= shard_number <= shard_count:
            return Shard(shard_number - 1, shard_count)
    raise click.BadParameter(f"{text} is not I/N with I from 1 to N, as in 1/8 to 8/8.")


@click.command("scan", short_help="Find binding sites.")
@MOTIF_OPTIONS
@common.SEQUENCES_ARGUMENT
@THRESHOLD_OPTIONS
@click.option(
    "--save-cutoffs",
    metavar="FILE",
    help="Also write each motif's minimum score and maximum p-value to this table.",
)
@click.option(
    "--best",
    is_flag=True,
    help="Report only the best site of each motif in each sequence, with no threshold.",
)
@common.MERGE_OVERLAPS_OPTION
@click.option(
    "--unique",
    is_flag=True,
    help="Report each genomic site once, in coordinate order, however the regions overlap. The "
    "output has no region columns.",
)
@make_scan_options()
@make_output_options("hits")
@make_motif_label_option("the rows of BED output")
@click.option(
    "--shard",
    metavar="I/N",
    callback=_parse_shard,
    help="Scan only shard I of N, from 1/N to N/N. Requires -b. Only shard 1 writes the header.",
)
def run_scan(
    motif_options: MotifOptions,
    sequences: str,
    thresholds: ThresholdOptions,
    save_cutoffs: str | None,
    best: bool,
    merge_overlaps: bool,
    unique: bool,
    scan_options: ScanOptions,
    output: TableOutput,
    motif_label: LabelChoice,
    shard: Shard | None,
) -> None:
    """Find the binding sites of MOTIFS in SEQUENCES.

    MOTIFS are files or directories. SEQUENCES is a FASTA file, which may be compressed, or - for
    stdin. A hit must pass every threshold that is given. Coordinates are 0-based and half-open,
    except in the gff3 and fimo formats, where they are 1-based and inclusive.

    \b
    Examples:
      fastscan scan motifs.jaspar promoters.fa -o hits.tsv
      fastscan scan motifs.jaspar genome.fa --regions peaks.bed -b genome.bg -p 1e-5
    """
    if shard is not None:
        _check_shard_options(scan_options, thresholds)
    if best:
        if thresholds != ThresholdOptions() or save_cutoffs is not None:
            raise click.UsageError("--best takes no threshold: remove it, and filter the output")
        if unique:
            raise click.UsageError("--best reports a site for each region, so it excludes --unique")
        thresholds = UNREACHABLE_THRESHOLDS  # Best sites use only the scanner's configuration.
    cutoff_output = None if save_cutoffs is None else choose_table_output(save_cutoffs)
    input_paths = [sequences, thresholds.threshold_file, *motif_options.motif_files]
    register_outputs([output.path, save_cutoffs], [*input_paths, *scan_options.input_paths])
    builder = ScannerBuilder(motif_options, scan_options)
    with (
        output.open_writer() as writer,
        scan_options.region_options.open_sequences(sequences) as source,
    ):
        builder.check_region_lengths(source)
        if scan_options.should_fit_background:
            source = source.make_rereadable()
        if unique and isinstance(source, RegionSource):
            source = RegionUnion.from_source(source)
        if shard is not None:
            needs_entire_sequences = best or thresholds.corrected is not None
            source = source.shard(
                shard.shard_index, shard.shard_count, whole=needs_entire_sequences
            )
        scanner = builder.build_scanner(source, thresholds, merge_overlaps=merge_overlaps)
        schema = HitTableSchema(scanner.config.schema, source.region_columns, motif_label)
        with show_progress(source.base_count) as progress:
            map_batches: BatchMapper
            if best:
                map_batches = partial(map_best_sites, scanner, sequences=source, progress=progress)
            else:
                if cutoff_output is None and not scanner.config.thresholds.has_multiple_testing:
                    scanner.config.tails.clear()  # The engine has its own copy.
                map_batches = partial(scanner.map_batches, sequences=source, progress=progress)
            # The writer runs the scan, passing its encoder as the function to apply to each batch.
            has_header = shard is None or shard.shard_index == 0
            writer.write(schema, map_batches, threads=scanner.threads, header=has_header)
        if cutoff_output is not None:
            cutoff_output.write(scanner.get_cutoffs())


def _check_shard_options(scan_options: ScanOptions, thresholds: ThresholdOptions) -> None:
    if scan_options.should_fit_background:
        raise click.UsageError(
            "--shard needs --background, so that all shards use the same model: "
            "save one with `fastscan background`"
        )
    if thresholds.qvalue is not None or thresholds.with_qvalues:
        option = "--with-qvalues" if thresholds.with_qvalues else "--qvalue"
        raise click.UsageError(
            f"{option} depends on the entire input, so it cannot be combined with --shard"
        )
