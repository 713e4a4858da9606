"""`fastscan variants`."""

from functools import partial

import click

from fastscan.cli.console import show_progress
from fastscan.cli.options import common
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput
from fastscan.cli.options.scanning import ScannerBuilder, ScanOptions, make_scan_options
from fastscan.cli.options.thresholds import ThresholdOptions
from fastscan.cli.outputs import register_outputs
lazy from fastscan.analysis.variant_effects import EFFECT_SCHEMA, map_effects
lazy from fastscan.sequences import open_sequences
lazy from fastscan.sequences.variant_tables import VariantReader


@click.command("variants", short_help="Find the sites that variants create or disrupt.")
@MOTIF_OPTIONS
@click.argument("genome")
@click.argument("vcf")
@common.PVALUE_OPTION
@common.INCLUDE_CONSENSUS_OPTION
@make_scan_options("fitted to the genome")
@TABLE_OUTPUT_OPTIONS
def run_variants(
    motif_options: MotifOptions,
    genome: str,
    vcf: str,
    pvalue: float | None,
    include_consensus: bool,
    scan_options: ScanOptions,
    output: TableOutput,
) -> None:
    """Score both alleles of each variant in VCF where a hit of MOTIFS overlaps either allele.

    VCF may also be a table with the columns CHROM, POS, REF and ALT. `effect` is `gained`, `lost`
    or `retained`, according to the alleles that have a hit.

    `delta` is the change in the best overlapping model score (log2 probability, or sum of weights):
    a negative value means that the variant weakens the site. `pos` is 1-based, as in the VCF, and
    the site starts are 0-based. With --regions, only the variants in those regions are scored.

    \b
    Example:
      fastscan variants motifs.jaspar genome.fa calls.vcf.gz -b genome.bg -o effects.tsv
    """
    register_outputs(
        [output.path], [genome, vcf, *motif_options.motif_files, *scan_options.input_paths]
    )
    builder = ScannerBuilder(motif_options, scan_options)
    region_options = scan_options.region_options
    # An invalid file is reported before a background is fitted to the entire genome.
    reader = VariantReader(vcf, region_options.skip_invalid)
    with (
        output.open_writer() as writer,
        open_sequences(genome).make_rereadable() as records,
    ):
        source = region_options.open_sequences(records)
        thresholds = ThresholdOptions(pvalue, include_consensus=include_consensus)
        scanner = builder.build_scanner(records, thresholds)
        with show_progress(None, " alleles") as progress:
            map_batches = partial(
                map_effects, scanner=scanner, source=source, reader=reader, progress=progress
            )
            writer.write(EFFECT_SCHEMA, map_batches, threads=scanner.threads)
