"""`fastscan learn`."""

from typing import TypedDict

import click

from fastscan.cli.console import log_message, show_progress
from fastscan.cli.options import common
from fastscan.cli.options.base import find_given_option
from fastscan.cli.options.learning import (
    MODEL_OPTIONS,
    PEAK_OPTIONS,
    REFINEMENT_OPTIONS,
    KindChoice,
    ModelOptions,
    PeakOptions,
    RefinementOptions,
    load_one_motif,
)
from fastscan.cli.options.outputs import choose_table_output
from fastscan.cli.outputs import is_stdout, register_outputs
from fastscan.errors import warn
lazy from fastscan.formats import read_motifs, write_motifs
lazy from fastscan.formats.aligned_sites import WeightedSites, get_default_id, read_sites
lazy from fastscan.formats.writing import choose_motif_format
lazy from fastscan.io.output import open_output
lazy from fastscan.learning import (
    CandidateResult,
    Comparison,
    DiscoveredMotifs,
    cross_validate,
    discover_motifs,
    learn,
    validate_unaligned,
)
lazy from fastscan.learning.fitting import Candidate
lazy from fastscan.plots import save_figure
lazy from fastscan.plots.logo import make_logo_figure
lazy from fastscan.results.table import Table

_MIN_PEAK_LENGTH = 40  # Sites of this length without a conserved position are probably peaks.


class _FitArguments(TypedDict):
    """The keyword arguments that all learning functions accept, other than `id`."""

    kind: KindChoice
    order: int | None
    components: int | None
    groups: list[list[int]] | None
    pseudocount: float
    name: str
    seed: int
    threads: int | None


@click.command("learn", short_help="Fit a model to aligned sites, or discover motifs in peaks.")
@click.argument("sites")
@MODEL_OPTIONS
@click.option(
    "--folds",
    type=click.IntRange(2, 100),
    metavar="N",
    default=5,
    show_default=True,
    help="Number of cross-validation folds, for aligned sites.",
)
@PEAK_OPTIONS
@REFINEMENT_OPTIONS
@common.SEED_OPTION
@common.THREADS_OPTION
@common.OUTPUT_OPTION
@click.option(
    "--report", metavar="FILE", help="Write a table of the held-out results to this file."
)
@common.make_plot_option("the model's logo and structure")
def run_learn(
    sites: str,
    model_options: ModelOptions,
    folds: int,
    peak_options: PeakOptions,
    refinement_options: RefinementOptions,
    seed: int,
    threads: int | None,
    output: str | None,
    report: str | None,
    plot: str | None,
) -> None:
    """Fit a model to aligned sites, or with --unaligned to peaks, and write it as JSON.

    Aligned SITES are one per line, with an optional weight, or in a FASTA or JASPAR .sites file;
    --skip-invalid skips those that have a different length or invalid characters. The options from
    --start to --gc-bins apply to peaks. Each candidate's held-out gain is reported on stderr. If no
    motif is enriched in the peaks, the output is empty.

    \b
    Examples:
      fastscan learn sites.txt -o model.json
      fastscan learn --unaligned peaks.fa --start jaspar.txt --motif CTCF -o model.json
      fastscan learn --unaligned peaks.fa --motif-count 3 --known jaspar.txt -o models.json
    """
    _check_option_combination(peak_options, refinement_options)
    if report == "-" and is_stdout(output):
        raise click.UsageError("the model and the report cannot both go to stdout: add -o FILE")
    choose_motif_format(output)  # An unsupported suffix is refused before learning.
    report_output = choose_table_output(report)
    inputs = [sites, *peak_options.input_paths, refinement_options.background_options.background]
    inputs += [refinement_options.control, refinement_options.known]
    register_outputs([output, report, plot], inputs)
    fit_arguments = _FitArguments(
        kind=model_options.kind,
        order=model_options.markov_order,
        components=model_options.components,
        groups=model_options.groups,
        pseudocount=model_options.pseudocount,
        name=model_options.name,
        seed=seed,
        threads=threads,
    )
    if peak_options.unaligned:
        comparisons = _learn_from_peaks(
            sites, model_options.id, peak_options, refinement_options, fit_arguments
        )
        models = [comparison.model for comparison in comparisons]
    else:
        aligned_sites = read_sites(
            sites,
            skip_invalid=peak_options.region_options.skip_invalid,
            allow_hits=model_options.kind == "pssm",
        )
        _warn_if_sites_resemble_peaks(aligned_sites)
        model_id = model_options.id or get_default_id(sites)
        has_candidates = len(aligned_sites.kmers) > 1 and model_options.kind != "pssm"
        if report or has_candidates:
            comparisons = [cross_validate(aligned_sites, folds=folds, id=model_id, **fit_arguments)]
            models = [comparisons[0].model]
        else:
            comparisons = []
            models = [learn(aligned_sites, id=model_id, **fit_arguments)]
    if report:
        report_output.write(_make_report(comparisons))
    if not models:
        warn("no motif is enriched in the peaks, so the output is empty")
        with open_output(output or "-"):
            return
    if plot:
        save_figure(make_logo_figure(models), plot)
    for comparison in comparisons:
        _log_comparison(comparison, peak_options.unaligned)
    write_motifs(models, output or "-")
    for model in models:
        log_message(f"{model.id}: {model.kind} of width {model.width}, consensus {model.consensus}")


def _check_option_combination(peak_options: PeakOptions, options: RefinementOptions) -> None:
    """Raise an error for an option that would have no effect."""
    if peak_options.unaligned and find_given_option(["folds"]):
        raise click.UsageError("--folds is for aligned sites")
    peak_options.check_combination()
    if peak_options.motif and not peak_options.start:
        raise click.UsageError("--motif selects a motif from the file that --start names")
    if peak_options.start and options.width:
        raise click.UsageError("--start sets the width: increase it with --flank")
    if peak_options.start and (flag := find_given_option(["motif_count", "control", "known"])):
        raise click.UsageError(f"{flag} is for discovery: remove either {flag} or --start")


def _warn_if_sites_resemble_peaks(sites: WeightedSites) -> None:
    counts = sites.count_columns()
    total_weight = counts[0].sum()
    if len(counts) >= _MIN_PEAK_LENGTH and counts.max() < total_weight / 2:
        warn("no position of these long sites is conserved: if they are peaks, add --unaligned")


def _learn_from_peaks(
    path: str,
    model_id: str | None,
    peak_options: PeakOptions,
    options: RefinementOptions,
    fit_arguments: _FitArguments,
) -> list[Comparison]:
    start = load_one_motif(peak_options.start, peak_options.motif) if peak_options.start else None
    known_motifs = read_motifs(options.known) if options.known else None
    with peak_options.region_options.open_sequences(path) as source:
        peaks = source.make_rereadable()
        background = options.background_options.load_or_fit(
            peaks, mask_lowercase=peak_options.mask_lowercase, threads=fit_arguments["threads"]
        )
        if start is not None:
            comparison = validate_unaligned(
                peaks,
                background,
                start,
                flank=options.flank,
                strand=peak_options.strand,
                always_refine=options.always_refine,
                mask_lowercase=peak_options.mask_lowercase,
                id=model_id,
                **fit_arguments,
            )
            return [comparison]
        with show_progress(2 * options.motif_count, "step") as progress:
            discovered = discover_motifs(
                peaks,
                background,
                options.motif_count,
                control=options.control,
                known=known_motifs,
                flank=options.flank,
                width=options.width,
                strand=peak_options.strand,
                mask_lowercase=peak_options.mask_lowercase,
                id=model_id or get_default_id(peak_options.region_options.regions or path),
                progress=progress,
                **fit_arguments,
            )
    _log_discovered_motifs(discovered)
    return discovered.comparisons


def _make_report(comparisons: list[Comparison]) -> Table:
    """Tabulate the result of every candidate, with the ID of its model in the last column."""
    rows = [
        (*result, comparison.model.id)
        for comparison in comparisons
        for result in comparison.candidate_results
    ]
    names = (*CandidateResult._fields, "motif")
    return Table({name: [row[index] for row in rows] for index, name in enumerate(names)})


def _log_discovered_motifs(discovered: DiscoveredMotifs) -> None:
    for row, motif in enumerate(discovered.motifs):
        message = (
            f"{motif.id} is in {discovered.peak_fraction[row]:.1%} of held-out peaks and "
            f"{discovered.control_fraction[row]:.1%} of controls (p = {discovered.pvalue[row]:.1g})"
        )
        if "known_motif" in discovered.columns:
            message += (
                f"; it is named {motif.name}, and its best match is {discovered.known_motif[row]} "
                f"(similarity {discovered.similarity[row]:.2f})"
            )
        log_message(message)


def _log_comparison(comparison: Comparison, unaligned: bool) -> None:
    results = comparison.candidate_results
    measure = "AUROC against shuffled peaks" if unaligned else "log2 probability of a site"
    heading = f"held-out {measure}, and gain over the {results[0].kind} with its standard error:"
    lines = [f"{comparison.model.id}: {heading}"]
    for result in results:
        candidate = str(Candidate(result.kind, result.size))
        line = f"  {candidate:<18} {result.held_out:8.3f} {result.gain:+8.3f}"
        line += f" +/- {result.stderr:.3f}"
        if result.chosen:
            line += "  chosen"
        lines.append(line)
    log_message("\n".join(lines))
