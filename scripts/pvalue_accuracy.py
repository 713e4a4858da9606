"""Measure the error of the p-value estimators, under an order-3 background of human chr20.

supplement  repeats the experiment of Barash et al. on one tree model, and plots its figure
families    gives the error and coverage for every family, width and proposal distribution
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from numpy.typing import NDArray

import fastscan
from benchmarks.support import datasets
from benchmarks.support.arguments import make_parser
from benchmarks.support.sequences import read_sequences
from benchmarks.support.tables import print_header, print_row
from fastscan import Background, Motif, ScoreDistribution
from fastscan.learning.fitting import LearnedKind
from fastscan.models.trellis import count_trellis_edges
from fastscan.plots import save_figure
from fastscan.plots.tails import make_tails_figure
from fastscan.significance import Method, proposal_models
from fastscan.significance.enumeration import EnumeratedDistribution
from fastscan.significance.exact import estimate_exact_seconds

PVALUES = (1e-3, 1e-5, 1e-7, 1e-9, 1e-12)
PVALUE_LABELS = [f"{pvalue:.0e}" for pvalue in PVALUES]
# The weaker estimators are summarized at one p-value that they can resolve.
NAIVE_PVALUE_INDEX = PVALUES.index(1e-3)
COMPOUND_PVALUE_INDEX = PVALUES.index(1e-5)
SAMPLE_COUNT = 40_822
MAX_ENUMERATED_WIDTH = 14  # Above the limit of the method `exact`, but fast enough here.
# JASPAR's ChIP-seq sites of YY1, TFAP2A, Myc and IRF1, trimmed or extended into their flanks.
MATRIX_ID_BY_WIDTH = {10: "MA0095.2", 14: "MA0003.2", 20: "MA0147.2", 25: "MA0050.2"}
LEARN_OPTIONS_BY_FAMILY: dict[LearnedKind, dict[str, Any]] = {
    "pssm": {},
    "markov": {"order": 2},
    "tree": {},
    "groups": {},
    "pssm-mixture": {"components": 3},
    "tree-mixture": {"components": 2},
}


class Accuracy(NamedTuple):
    """Arrays with one entry for each of `PVALUES`; NaN where no score reaches that p-value."""

    rms_error: NDArray[np.float64]  # Relative to the reference.
    coverage: NDArray[np.float64]  # The fraction of runs within two standard errors.
    is_bound: NDArray[np.bool_]  # In the last run.


def read_centered_sites(path: Path, width: int) -> list[str]:
    """Return the `width` bases centered on each record's site, which is its upper-case part."""
    sites = []
    for sequence in read_sequences(path):
        match = re.search("[ACGT]+", sequence)
        if match is None:
            continue
        start = (match.start() + match.end() - width) // 2
        site = sequence[start : start + width].upper()
        if start >= 0 and len(site) == width and set(site) <= set("ACGT"):
            sites.append(site)
    return sites


def learn_model(data_directory: Path, matrix_id: str, width: int, family: LearnedKind) -> Motif:
    sites = read_centered_sites(datasets.get_sites_path(data_directory, matrix_id), width)
    return fastscan.learn(sites, family, id=matrix_id, threads=1, **LEARN_OPTIONS_BY_FAMILY[family])


def make_random_tree(width: int, seed: int, concentration: float) -> Motif:
    """Make a tree with edges of random length, whose trellis is far larger than a learned one's."""
    generator = np.random.default_rng(seed)
    positions = generator.permutation(width).tolist()
    parents: list[int | None] = [None] * width
    for index in range(1, width):
        parents[positions[index]] = positions[generator.integers(index)]
    tables = []
    for parent in parents:
        row_count = None if parent is None else 4
        probabilities = generator.dirichlet([concentration] * 4, row_count)
        tables.append(0.98 * probabilities + 0.005)
    return Motif.from_tree(parents, tables)


def make_weak_pssm(width: int, seed: int) -> Motif:
    """Make a PSSM of random counts from 1 to 49, with about 0.25 bit per column."""
    return Motif.from_counts(np.random.default_rng(seed).integers(1, 50, (width, 4)))


def make_uniform_mixture(components: list[Motif]) -> Motif:
    return Motif.from_mixture(components, [1 / len(components)] * len(components))


def generate_models(data_directory: Path, background: Background) -> Iterator[tuple[str, Motif]]:
    """Yield each model and its label. Evaluate one before advancing, as some run under a patch."""
    for family in LEARN_OPTIONS_BY_FAMILY:
        for width, matrix_id in MATRIX_ID_BY_WIDTH.items():
            yield family, learn_model(data_directory, matrix_id, width, family)

    ctcf_path = min((data_directory / datasets.DINUCLEOTIDE_MODELS).glob("CTCF_*"))
    yield "dinucleotide weights", fastscan.read_motifs(ctcf_path)[0]
    yield "weak pssm", make_weak_pssm(12, seed=0)
    yield "3 weak pssms", make_uniform_mixture([make_weak_pssm(12, seed) for seed in range(3)])

    for width, concentration in ((14, 1), (20, 0.3), (20, 1)):
        candidates = (make_random_tree(width, seed, concentration) for seed in range(1000))
        tree = next(
            tree for tree in candidates if estimate_exact_seconds(tree, background) < math.inf
        )
        # An edge limit that fits only order 1 forces the simplified proposal, on a model that has
        # an exact reference.
        edge_count = count_trellis_edges(tree.components[0].scopes, width, 1)
        with mock.patch.object(proposal_models, "_MAX_EDGES", edge_count):
            yield f"random tree ({concentration}), forced", tree

    for concentration in (1, 5, 50):
        yield f"random tree ({concentration})", make_random_tree(25, 0, concentration)
    for width, tree_count in ((14, 16), (20, 4)):
        trees = [make_random_tree(width, seed, concentration=1) for seed in range(tree_count)]
        yield f"{tree_count} random trees (1)", make_uniform_mixture(trees)


def compute_reference(motif: Motif, background: Background) -> tuple[ScoreDistribution, str]:
    """Return the most accurate distribution available, and the name of its method."""
    if motif.width <= MAX_ENUMERATED_WIDTH:
        return EnumeratedDistribution(motif, background), "enumeration"
    with suppress(fastscan.LimitError):
        return fastscan.score_distribution(motif, background, "exact"), "exact"
    distribution = fastscan.score_distribution(
        motif, background, "importance", 100 * SAMPLE_COUNT, seed=10**6
    )
    return distribution, "100x samples"


class AccuracyExperiment:
    """Compares estimators with `reference`, at its score thresholds for `PVALUES`."""

    def __init__(self, motif: Motif, background: Background, reference: ScoreDistribution) -> None:
        self.motif = motif
        self.background = background
        self.scores = np.array([reference.threshold(pvalue) for pvalue in PVALUES])
        self.expected = np.where(np.isfinite(self.scores), reference.pvalue(self.scores), np.nan)

    def measure_accuracy(
        self, method: Method, sample_count: int | None, seed_count: int
    ) -> Accuracy:
        relative_errors = []
        coverage_indicators = []
        for seed in range(seed_count):
            distribution = fastscan.score_distribution(
                self.motif, self.background, method, sample_count, seed
            )
            errors = distribution.pvalue(self.scores) - self.expected
            is_covered = abs(errors) <= 2 * distribution.stderr(self.scores)
            relative_errors.append(errors / self.expected)
            coverage_indicators.append(np.where(np.isnan(self.expected), np.nan, is_covered))
        return Accuracy(
            rms_error=np.sqrt(np.mean(np.square(relative_errors), axis=0)),
            coverage=np.mean(coverage_indicators, axis=0),
            is_bound=distribution.is_bound(self.scores),
        )


def format_percent(fraction: float, decimals: int = 1) -> str:
    return "-" if np.isnan(fraction) else f"{fraction:.{decimals}%}"


def run_supplement(
    data_directory: Path, background: Background, seed_count: int, figure_path: str
) -> None:
    motif = learn_model(data_directory, datasets.IRF1_SITES_ID, width=21, family="tree")
    save_figure(make_tails_figure([motif], background), figure_path)
    reference = fastscan.score_distribution(motif, background, "exact")
    experiment = AccuracyExperiment(motif, background, reference)

    print_header(["Method", *PVALUE_LABELS])
    sample_counts: dict[Method, int] = {
        "naive": 10**6,
        "compound": SAMPLE_COUNT,
        "importance": SAMPLE_COUNT,
    }
    for method, sample_count in sample_counts.items():
        accuracy = experiment.measure_accuracy(method, sample_count, seed_count)
        cells = [
            "bound" if is_bound else format_percent(error)
            for error, is_bound in zip(accuracy.rms_error, accuracy.is_bound, strict=True)
        ]
        print_row([f"`{method}`, {sample_count:,} samples: RMS error", *cells])

    gaussian = fastscan.score_distribution(motif, background, "gaussian")
    ratios = gaussian.pvalue(experiment.scores) / experiment.expected
    cells = [f"{ratio:,.1f}" if ratio < 100 else f"{ratio:,.0f}" for ratio in ratios]
    print_row(["`gaussian`: estimate / exact", *cells])


def describe_auto_error(
    experiment: AccuracyExperiment, reference_name: str, seed_count: int
) -> str:
    """Return the table cell for `auto`: whether it selects `exact`, and its maximum RMS error."""
    selected_method = fastscan.score_distribution(experiment.motif, experiment.background).method
    if selected_method != "exact":
        accuracy = experiment.measure_accuracy("auto", None, seed_count)
        return format_percent(np.nanmax(accuracy.rms_error))
    if reference_name == "exact":
        return "exact"
    accuracy = experiment.measure_accuracy("auto", None, seed_count=1)
    return f"exact, {format_percent(np.nanmax(accuracy.rms_error))}"


def has_simplified_proposal(motif: Motif, background: Background) -> bool:
    models = proposal_models.make_proposal_models(motif, background, allow_large=True)
    return any(model.residual is not None for model in models)


def run_families(
    data_directory: Path, background: Background, seed_count: int, label_pattern: str
) -> None:
    print_header(["Model", "Width", "Reference", *PVALUE_LABELS, "Covered", "`compound`", "`auto`"])
    coverages: dict[str, list[float]] = {"naive": [], "compound": [], "importance": []}
    for label, motif in generate_models(data_directory, background):
        if not re.search(label_pattern, label):
            continue
        reference, reference_name = compute_reference(motif, background)
        experiment = AccuracyExperiment(motif, background, reference)
        naive = experiment.measure_accuracy("naive", SAMPLE_COUNT, seed_count)
        compound = experiment.measure_accuracy("compound", SAMPLE_COUNT, seed_count)
        importance = experiment.measure_accuracy("importance", SAMPLE_COUNT, seed_count)
        coverages["naive"].append(naive.coverage[NAIVE_PVALUE_INDEX])
        coverages["compound"].append(compound.coverage[COMPOUND_PVALUE_INDEX])
        coverages["importance"].extend(importance.coverage)
        row = [
            f"{label} †" if has_simplified_proposal(motif, background) else label,
            motif.width,
            reference_name,
            *map(format_percent, importance.rms_error),
            format_percent(np.nanmean(importance.coverage), decimals=0),
            format_percent(compound.rms_error[COMPOUND_PVALUE_INDEX]),
            describe_auto_error(experiment, reference_name, seed_count),
        ]
        print_row(row)
    summaries = [f"{method} {np.nanmean(values):.1%}" for method, values in coverages.items()]
    print(f"\nWithin two standard errors: {', '.join(summaries)}")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("experiment", choices=["supplement", "families"])
    parser.add_argument("--seeds", type=int, default=100, help="runs of each estimator")
    parser.add_argument("--only", default="", metavar="REGEX", help="select models by label")
    parser.add_argument("--figure", default="supplement.png", metavar="FILE")
    options = parser.parse_args()
    background = fastscan.Background.fit(options.data_directory / datasets.CHR20)
    if options.experiment == "supplement":
        run_supplement(options.data_directory, background, options.seeds, options.figure)
    else:
        run_families(options.data_directory, background, options.seeds, options.only)


if __name__ == "__main__":
    main()
