"""`fastscan compare`."""

import click

from fastscan.cli.console import show_progress
from fastscan.cli.options import common
from fastscan.cli.options.base import POSITIVE_INTEGER, FiniteFloat
from fastscan.cli.options.motifs import MotifOptions, make_motif_options
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput
from fastscan.cli.outputs import register_outputs
lazy from fastscan.analysis.motif_similarity import compare_motifs


@click.command("compare", short_help="Find the most similar motifs in a collection.")
@click.argument("query")
@make_motif_options(click.argument("motif_files", metavar="TARGETS...", nargs=-1, required=True))
@click.option(
    "--max-matches",
    type=POSITIVE_INTEGER,
    metavar="N",
    default=10,
    show_default=True,
    help="Number of rows for each query.",
)
@click.option(
    "--min-similarity",
    type=FiniteFloat(0, 1),
    metavar="S",
    default=0.0,
    help="Omit the matches below this similarity.",
)
@common.THREADS_OPTION
@TABLE_OUTPUT_OPTIONS
def run_compare(
    query: str,
    motif_options: MotifOptions,
    max_matches: int,
    min_similarity: float,
    threads: int | None,
    output: TableOutput,
) -> None:
    """List the motifs of TARGETS that are most similar to each motif of QUERY, the best first.

    `similarity` is 1 for identical motifs; from about 0.8, two motifs describe the same site.
    Dependency models are compared by their marginal probabilities. --motif selects queries.

    \b
    Example:
      fastscan compare discovered.json jaspar.txt --max-matches 3
    """
    register_outputs([output.path], [query, *motif_options.motif_files])
    queries = motif_options._replace(motif_files=(query,)).load_motifs()
    targets = motif_options._replace(motif_ids=()).load_motifs()
    with show_progress(len(queries), " motifs") as progress:
        matches = compare_motifs(
            queries,
            targets,
            max_matches=max_matches,
            min_similarity=min_similarity,
            threads=threads,
            progress=progress,
        )
    output.write(matches)
