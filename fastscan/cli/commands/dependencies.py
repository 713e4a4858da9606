"""`fastscan dependencies`."""

import click

from fastscan.cli.console import log_message
from fastscan.cli.options import common
from fastscan.cli.options.base import (
    POSITIVE_FLOAT,
    POSITIVE_INTEGER,
    FiniteFloat,
    find_given_option,
)
from fastscan.cli.options.learning import PEAK_OPTIONS, PeakOptions, load_one_motif
from fastscan.cli.options.outputs import TABLE_OUTPUT_OPTIONS, TableOutput, choose_table_output
from fastscan.cli.outputs import is_stdout, register_outputs
lazy from fastscan.formats.aligned_sites import WeightedSites, get_default_id
lazy from fastscan.learning.dependency_tests.inputs import read_sites_or_model
lazy from fastscan.learning.dependency_tests.pairwise import (
    DependencyTest,
    PairCorrection,
    dependencies,
)
lazy from fastscan.learning.peak_sites import sample_peak_sites
lazy from fastscan.models.motif import Motif
lazy from fastscan.plots import save_figure
lazy from fastscan.plots.dependencies import make_dependencies_figure

_TEST_PARAMETERS = ("test", "alpha", "correction", "prior", "bayes_factor", "permutations")


@click.command("dependencies", short_help="Find and explain dependencies between positions.")
@click.argument("sites")
@click.option(
    "--test",
    type=click.Choice(["permutation", "bayes", "chi2", "g"]),
    default="permutation",
    show_default=True,
    help="The test that sets the column `dependent`. bayes and chi2 give too many false positives "
    "at conserved positions.",
)
@click.option(
    "--alpha",
    type=FiniteFloat(0, 1, min_open=True, max_open=True),
    metavar="P",
    default=0.05,
    show_default=True,
    help="Maximum corrected p-value of a dependent pair.",
)
@click.option(
    "--correction",
    type=click.Choice(["holm", "none"]),
    default="holm",
    show_default=True,
    help="Multiple-testing correction over the pairs.",
)
@click.option(
    "--prior",
    type=POSITIVE_FLOAT,
    metavar="A",
    default=1.0,
    show_default=True,
    help="Dirichlet prior of the Bayes factor, for each pair of bases.",
)
@click.option(
    "--bayes-factor",
    type=POSITIVE_FLOAT,
    metavar="BF",
    default=0.1,
    show_default=True,
    help="With --test bayes, a pair is dependent if its Bayes factor is below this value.",
)
@click.option(
    "--permutations",
    type=POSITIVE_INTEGER,
    metavar="N",
    help="Maximum number of permutations for each pair.  "
    "[default: 20,000, or more if the correction requires it]",
)
@PEAK_OPTIONS
@common.SEED_OPTION
@common.THREADS_OPTION
@TABLE_OUTPUT_OPTIONS
@click.option(
    "--combinations",
    metavar="FILE",
    help="Write the frequencies of the base combinations of each dependent pair to this file.",
)
@common.make_plot_option("the logo, a heat map of the pairs and their base combinations")
def run_dependencies(
    sites: str,
    test: DependencyTest,
    alpha: float,
    correction: PairCorrection,
    prior: float,
    bayes_factor: float,
    permutations: int | None,
    peak_options: PeakOptions,
    seed: int,
    threads: int | None,
    output: TableOutput,
    combinations: str | None,
    plot: str | None,
) -> None:
    """Test each pair of positions of binding sites for dependence, or describe those of a model.

    SITES has one site per line, or is a FASTA or JASPAR .sites file, or a model file. With
    --unaligned it has peaks, from which the sites are drawn. The output of `scan` is refused, as
    its threshold creates dependencies. The positions `i` and `j` are 0-based. `pvalue` is that of
    the permutation test, corrected over all pairs.

    \b
    Examples:
      fastscan dependencies sites.txt --plot pairs.pdf
      fastscan dependencies --unaligned peaks.fa --combinations bases.tsv
      fastscan dependencies model.json --plot pairs.pdf
    """
    peak_options.check_combination()
    if combinations == "-" and is_stdout(output.path):
        raise click.UsageError(
            "the pairs and the combinations cannot both go to stdout: add -o FILE"
        )
    combinations_output = choose_table_output(combinations)
    register_outputs([output.path, combinations, plot], [sites, *peak_options.input_paths])
    source: WeightedSites | Motif
    if peak_options.unaligned:
        source = _sample_sites(sites, peak_options, seed, threads)
    elif peak_options.motif:
        source = load_one_motif(sites, peak_options.motif)
    else:
        source = read_sites_or_model(sites, skip_invalid=peak_options.region_options.skip_invalid)
    if isinstance(source, Motif) and (flag := find_given_option(_TEST_PARAMETERS)):
        raise click.UsageError(f"{flag} is for sites, but {sites} is a model")
    if peak_options.motif and not peak_options.start and not isinstance(source, Motif):
        raise click.UsageError("--motif selects a motif from a model file or from --start")
    pairs = dependencies(
        source,
        test=test,
        alpha=alpha,
        correction=correction,
        prior=prior,
        bayes_factor=bayes_factor,
        permutations=permutations,
        seed=seed,
        threads=threads,
    )
    if plot:
        title = source.id if isinstance(source, Motif) else get_default_id(sites)
        save_figure(make_dependencies_figure(pairs, title=title), plot)
    if combinations:
        combinations_output.write(pairs.combinations)
    output.write(pairs)
    summary = f"{pairs.dependent.sum():,} of {len(pairs):,} pairs are dependent"
    if isinstance(source, Motif):
        log_message(f"{summary} in {source.id}, a {source.kind} model of width {source.width}")
    else:
        consensus = "".join("ACGT"[base] for base in pairs.base_frequencies.argmax(axis=1))
        log_message(
            f"{summary} by the {test} test, in {pairs.site_count:,.0f} sites of width "
            f"{source.width} with the consensus {consensus}"
        )


def _sample_sites(path: str, options: PeakOptions, seed: int, threads: int | None) -> WeightedSites:
    start = load_one_motif(options.start, options.motif) if options.start else None
    with options.region_options.open_sequences(path) as peaks:
        return sample_peak_sites(
            peaks,
            start,
            strand=options.strand,
            mask_lowercase=options.mask_lowercase,
            seed=seed,
            threads=threads,
        )
