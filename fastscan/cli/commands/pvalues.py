"""`fastscan pvalues`."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import click

from fastscan.cli.console import show_progress
from fastscan.cli.options import common
from fastscan.cli.options.backgrounds import (
    SCORE_BACKGROUND_OPTION,
    load_background,
    load_background_or_uniform,
    make_background_option,
)
from fastscan.cli.options.base import PROBABILITY, FiniteFloat
from fastscan.cli.options.estimators import ESTIMATOR_OPTIONS, EstimatorOptions
from fastscan.cli.options.motifs import MOTIF_OPTIONS, MotifOptions
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput
from fastscan.cli.outputs import register_outputs
from fastscan.errors import format_name_list, warn
lazy from fastscan.models.background import Background
lazy from fastscan.models.motif import Motif
lazy from fastscan.parallel import map_in_order, resolve_thread_count
lazy from fastscan.plots import save_figure
lazy from fastscan.plots.tails import make_tails_figure
lazy from fastscan.results.table import make_table_from_rows
lazy from fastscan.scanning.thresholds import DEFAULT_PVALUE
lazy from fastscan.significance import score_distribution
lazy from fastscan.significance.distribution import check_resolution

MAX_PLOTTED_MOTIFS = 12
_SCORE_DECIMALS = 6


class _PValueRow(NamedTuple):
    """The answer to one query for one motif. The fields are the output columns."""

    motif: str
    name: str
    score: float
    pvalue: float
    stderr: float
    method: str
    bound: str
    asked: float


@click.command("pvalues", short_help="Convert between scores and p-values.")
@MOTIF_OPTIONS
@click.option(
    "--score",
    "scores",
    type=FiniteFloat(),
    metavar="S",
    multiple=True,
    help="Report the p-value of this score. May be repeated.",
)
@click.option(
    "-p",
    "--pvalue",
    "pvalues",
    type=PROBABILITY,
    metavar="P",
    multiple=True,
    help="Report the score threshold for this p-value. May be repeated.  [default: 1e-4]",
)
@make_background_option("uniform")
@click.option(
    "--gc",
    type=FiniteFloat(0, 1),
    metavar="FRACTION",
    help="Use the background's GC bin for this local GC content.  [default: the pooled chain]",
)
@SCORE_BACKGROUND_OPTION
@ESTIMATOR_OPTIONS
@common.THREADS_OPTION
@TABLE_OUTPUT_OPTIONS
@common.make_plot_option("every estimator's tail, with error bands,")
def run_pvalues(
    motif_options: MotifOptions,
    scores: tuple[float, ...],
    pvalues: tuple[float, ...],
    background: str | None,
    gc: float | None,
    score_background: str | None,
    estimator_options: EstimatorOptions,
    threads: int | None,
    output: TableOutput,
    plot: str | None,
) -> None:
    """Convert scores to p-values, and p-values to score thresholds.

    `asked` is the value of --score or -p, and `pvalue` is the p-value that `score` attains. `bound`
    is "yes" if the score exceeds every sampled score, so that `pvalue` is only an upper bound.

    \b
    Example:
      fastscan pvalues motifs.jaspar -b human.bg -p 1e-4 -p 1e-6 --score 12
    """
    register_outputs(
        [output.path, plot], [*motif_options.motif_files, background, score_background]
    )
    motifs = motif_options.load_motifs()
    if plot and len(motifs) > MAX_PLOTTED_MOTIFS:
        raise click.UsageError(
            f"--plot draws at most {MAX_PLOTTED_MOTIFS} motifs, not {len(motifs):,}: "
            "select motifs with --motif"
        )
    if score_background:
        score_model = load_background(score_background)
        motifs = [motif.as_weights(score_model) for motif in motifs]
    background_model = load_background_or_uniform(background)
    if gc is not None and background_model.gc_bin_count == 1:
        warn(f"--gc {gc:g} has no effect, as the background has no GC bins")
    if not pvalues and not scores:
        pvalues = (DEFAULT_PVALUE,)
    compute_rows = partial(_compute_rows, background_model, gc, estimator_options, scores, pvalues)
    rows: list[_PValueRow] = []
    with show_progress(len(motifs), " motifs") as progress:
        for motif_rows in map_in_order(compute_rows, motifs, resolve_thread_count(threads)):
            rows += motif_rows
            progress(1)
    _warn_about_unattainable_pvalues(rows)
    if plot:
        figure = make_tails_figure(
            motifs,
            background_model,
            samples=estimator_options.samples,
            seed=estimator_options.seed,
            gc=gc,
        )
        save_figure(figure, plot)
    output.write(make_table_from_rows(rows, {"score": f".{_SCORE_DECIMALS}f"}))


def _compute_rows(
    background: Background,
    gc: float | None,
    estimator: EstimatorOptions,
    query_scores: Sequence[float],
    query_pvalues: Sequence[float],
    motif: Motif,
) -> list[_PValueRow]:
    """Return a row for each of `query_scores`, and then for each of `query_pvalues`."""
    distribution = score_distribution(
        motif, background, estimator.method, estimator.samples, estimator.seed, gc=gc
    )
    check_resolution(motif.id, distribution, min(query_pvalues, default=1))
    thresholds = [_round_threshold(distribution.threshold(pvalue)) for pvalue in query_pvalues]
    scores = [*query_scores, *thresholds]
    pvalues = distribution.pvalue(scores)
    standard_errors = distribution.stderr(scores)
    is_upper_bound = distribution.is_bound(scores)
    return [
        _PValueRow(
            motif=motif.id,
            name=motif.name,
            score=scores[index],
            pvalue=pvalues[index],
            stderr=standard_errors[index],
            method=distribution.method,
            bound="yes" if is_upper_bound[index] else "no",
            asked=query,
        )
        for index, query in enumerate([*query_scores, *query_pvalues])
    ]


def _round_threshold(score: float) -> float:
    """Round `score` down to the printed precision, so that it still admits the same k-mers."""
    if math.isinf(score):
        return score
    scale = 10.0**_SCORE_DECIMALS
    return math.floor(score * scale) / scale


def _warn_about_unattainable_pvalues(rows: Sequence[_PValueRow]) -> None:
    motif_ids = list(dict.fromkeys(row.motif for row in rows if row.score == math.inf))
    if motif_ids:
        warn(
            f"no k-mer attains the requested p-value for {format_name_list(motif_ids)}: "
            "the score is inf, and the p-value is that of the best k-mer"
        )
