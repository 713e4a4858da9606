"""`fastscan cluster`."""

import click

from fastscan.cli.console import log_message, show_progress
from fastscan.cli.options import common
from fastscan.cli.options.base import FiniteFloat
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput
from fastscan.cli.outputs import register_outputs
lazy from fastscan.analysis.motif_clusters import DEFAULT_MIN_SIMILARITY, cluster_motifs


@click.command("cluster", short_help="Group the motifs that describe the same site.")
@MOTIF_OPTIONS
@click.option(
    "--min-similarity",
    type=FiniteFloat(0, 1),
    metavar="S",
    help="Merge two clusters if their mean similarity is at least this.  [default: 0.75]",
)
@common.THREADS_OPTION
@TABLE_OUTPUT_OPTIONS
def run_cluster(
    motif_options: MotifOptions,
    min_similarity: float | None,
    threads: int | None,
    output: TableOutput,
) -> None:
    """Cluster MOTIFS by the similarity of `fastscan compare`, with average linkage.

    `representative` is the ID of the member that is most similar to the rest of its cluster.

    \b
    Example:
      fastscan cluster jaspar.txt -o clusters.tsv
    """
    register_outputs([output.path], motif_options.motif_files)
    motifs = motif_options.load_motifs()
    if min_similarity is None:
        min_similarity = DEFAULT_MIN_SIMILARITY
    with show_progress(len(motifs), " motifs") as progress:
        clusters = cluster_motifs(
            motifs, min_similarity=min_similarity, threads=threads, progress=progress
        )
    output.write(clusters)
    log_message(f"{len(clusters):,} motifs in {clusters.cluster.max():,} clusters")
