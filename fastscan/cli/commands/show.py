"""`fastscan show`."""

import click
lazy import numpy as np

from fastscan.cli.options import common
from fastscan.cli.options.backgrounds import load_background_or_uniform, make_background_option
from fastscan.cli.options.base import PROBABILITY
from fastscan.cli.options.estimators import ESTIMATOR_OPTIONS, EstimatorOptions
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput
from fastscan.cli.outputs import register_outputs
lazy from fastscan.plots import save_figure
lazy from fastscan.plots.logo import make_logo_figure
lazy from fastscan.results.table import Table
lazy from fastscan.scanning.excluded_motifs import (
    compute_median_pvalues,
    is_excluded,
)
lazy from fastscan.significance.tail_collection import TailCollection

_TEXT_FORMATS = {"best_pvalue": ".3e", "consensus_pvalue": ".3e"}


@click.command("show", short_help="List motifs, and plot their logos.")
@MOTIF_OPTIONS
@make_background_option("uniform")
@click.option(
    "-p",
    "--pvalue",
    type=PROBABILITY,
    metavar="P",
    help="Add the column `hits`, with what this threshold admits: consensus, other or none.",
)
@click.option("--excluded", is_flag=True, help="List only the motifs whose consensus -p excludes.")
@ESTIMATOR_OPTIONS
@common.THREADS_OPTION
@TABLE_OUTPUT_OPTIONS
@common.make_plot_option("the logos, with each model's dependencies,")
def run_show(
    motif_options: MotifOptions,
    background: str | None,
    pvalue: float | None,
    excluded: bool,
    estimator_options: EstimatorOptions,
    threads: int | None,
    output: TableOutput,
    plot: str | None,
) -> None:
    """List MOTIFS (files or directories), with the p-values that they can attain.

    `best_pvalue` is the p-value of the highest-scoring k-mer: a stricter threshold gives no hits.
    `consensus_pvalue` is that of the most probable k-mer, which may be common in the background.
    With GC bins, the first is the lowest of any bin, and the second is the median over the DNA.

    \b
    Examples:
      fastscan show motifs.jaspar --motif CTCF --plot ctcf.pdf
      fastscan show motifs.jaspar -b promoters.fa -p 1e-4 --excluded
    """
    if excluded and pvalue is None:
        raise click.UsageError("--excluded needs -p")
    register_outputs([output.path, plot], [*motif_options.motif_files, background])
    motifs = motif_options.load_motifs()
    if plot:
        save_figure(make_logo_figure(motifs), plot)
    background_model = load_background_or_uniform(background)
    tails = TailCollection(
        motifs,
        background_model,
        estimator_options.method,
        estimator_options.samples,
        estimator_options.seed,
        threads,
    )
    consensus_pvalues = compute_median_pvalues(tails.consensus_pvalues, background_model)
    best_pvalues = tails.best_pvalues
    columns = {
        "motif": np.array([motif.id for motif in motifs], object),
        "name": np.array([motif.name for motif in motifs], object),
        "kind": np.array([motif.kind for motif in motifs], object),
        "width": np.array([motif.width for motif in motifs]),
        "best_pvalue": best_pvalues,
        "consensus_pvalue": consensus_pvalues,
        "consensus": np.array([motif.consensus for motif in motifs], object),
    }
    if pvalue is not None:
        lacks_consensus = is_excluded(consensus_pvalues, pvalue)
        conditions = [is_excluded(best_pvalues, pvalue), lacks_consensus]
        columns["hits"] = np.select(conditions, ["none", "other"], "consensus").astype(object)
        if excluded:
            columns = {name: values[lacks_consensus] for name, values in columns.items()}
    output.write(Table(columns, _TEXT_FORMATS))
