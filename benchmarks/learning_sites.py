"""Measure dependencies and held-out gains on the JASPAR site sets and the JunD sites.

Nested cross-validation: each gain is on sites excluded from both fitting and model selection.
"""

import csv
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import fastscan
from benchmarks.support import internals
from benchmarks.support.arguments import make_parser
from benchmarks.support.tables import TableRow, print_header, print_row
from fastscan.learning import cross_validate

FOLD_COUNT = 10
SHUFFLE_COUNT = 5

type SiteSet = NDArray[np.uint8]
type Collection = list[SiteSet]


def read_collections(data_directory: Path) -> dict[str, Collection]:
    """Read the sets whose sites are as wide as their matrix, skipping malformed records."""
    sites_directory = data_directory / "sites"
    collections: dict[str, Collection] = {"classic": [], "later": []}
    with (
        (sites_directory / "index.tsv").open() as index_file,
        warnings.catch_warnings(action="ignore", category=fastscan.FastscanWarning),
    ):
        for row in csv.DictReader(index_file, delimiter="\t"):
            if row["matrix_width"] != row["commonest_site_width"]:
                continue
            path = sites_directory / row["file"]
            collection_name = path.parent.name.removeprefix("jaspar-")
            collections[collection_name].append(internals.read_site_codes(path, skip_invalid=True))
    collections["JunD"] = [internals.read_site_codes(sites_directory / "JunD_bindingsites.block")]
    return collections


def detect_dependencies(sites: SiteSet, threads: int | None) -> dict[str, bool]:
    """Return, for each test, whether it reports at least one dependent pair."""
    corrected = fastscan.dependencies(sites, threads=threads)
    uncorrected = fastscan.dependencies(sites, test="chi2", correction="none", permutations=1)
    is_dependent_by_test = {
        "permutation": corrected.dependent,
        "Bayes factor < 0.1": corrected.log2_bayes_factor < np.log2(0.1),
        "chi-square": corrected.chi2_pvalue <= 0.05,
        "G": corrected.g_pvalue <= 0.05,
        "chi-square, uncorrected": uncorrected.dependent,
    }
    return {test: bool(is_dependent.any()) for test, is_dependent in is_dependent_by_test.items()}


def compute_detection_rates(collection: Collection, threads: int | None) -> dict[str, float]:
    """Return, for each test, the fraction of site sets in which it reports a dependency."""
    results = [detect_dependencies(sites, threads) for sites in collection]
    return {test: sum(result[test] for result in results) / len(results) for test in results[0]}


def make_size_options(family: str, size: int) -> dict[str, Any]:
    """Return the argument of `fastscan.learn` that sets the size of a model of `family`."""
    if size == 0:
        return {}
    if family == "markov":
        return {"order": size}
    return {"components": size}


def compute_gains(sites: SiteSet, threads: int | None) -> dict[str, float]:
    """Return the gain over the PSSM in bits per site, for each family and for `auto`."""
    fold_indices = np.random.default_rng(1).permutation(len(sites)) % FOLD_COUNT
    log_likelihoods = dict.fromkeys([*internals.FAMILIES, "auto"], 0.0)
    for fold_index in np.unique(fold_indices):
        training_sites = sites[fold_indices != fold_index]
        test_sites = sites[fold_indices == fold_index]
        comparison = cross_validate(training_sites, threads=threads)
        log_likelihoods["auto"] += comparison.model.log2_prob(test_sites).sum()
        for family in internals.FAMILIES:
            size = internals.get_best_size(comparison, family)
            model = fastscan.learn(training_sites, family, **make_size_options(family, size))
            log_likelihoods[family] += model.log2_prob(test_sites).sum()
    pssm_log_likelihood = log_likelihoods.pop("pssm")
    return {
        family: (log_likelihood - pssm_log_likelihood) / len(sites)
        for family, log_likelihood in log_likelihoods.items()
    }


def summarize_collection(
    collection: Collection, generator: np.random.Generator, threads: int | None
) -> dict[str, str]:
    """Return one table column, as a dict from row label to cell."""
    median_site_count = np.median([len(sites) for sites in collection])
    cells = {"Median sites in a set": f"{median_site_count:,.0f}"}

    shuffled = [generator.permuted(sites, axis=0) for sites in collection * SHUFFLE_COUNT]
    detection_rates = compute_detection_rates(collection, threads)
    false_positive_rates = compute_detection_rates(shuffled, threads)
    for test, rate in detection_rates.items():
        cells[f"Dependent by {test}"] = f"{rate:.0%} ({false_positive_rates[test]:.1%})"

    results = [compute_gains(sites, threads) for sites in collection]
    for family in results[0]:
        gains = np.array([result[family] for result in results])
        cells[f"Gain of `{family}`"] = f"{gains.mean():+.3f} ({gains.min():+.3f})"
    return cells


def make_rows(collections: dict[str, Collection], threads: int | None) -> Iterator[TableRow]:
    generator = np.random.default_rng(0)
    columns = [
        summarize_collection(collection, generator, threads) for collection in collections.values()
    ]
    for label in columns[0]:
        yield label, *(column[label] for column in columns)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    collections = read_collections(options.data_directory)
    print("In parentheses: the rate with each column shuffled, or the minimum gain of a set.\n")
    column_names = [f"{name} ({len(collection)})" for name, collection in collections.items()]
    print_header(["", *column_names])
    for row in make_rows(collections, options.threads):
        print_row(row)


if __name__ == "__main__":
    main()
