"""Count the planted sites that a PSSM, a tree and a mixture find in simulated promoters.

Each model is learned from half of a factor's ChIP-seq sites. The other half, which are real sites
that no model has seen, are planted in DNA sampled from a background fitted to human promoters.
"""

from pathlib import Path

import numpy as np

import fastscan
from benchmarks.support import datasets
from benchmarks.support.arguments import make_parser
from benchmarks.support.tables import print_header, print_row
from fastscan.formats.aligned_sites import read_sites
from fastscan.learning.fitting import LearnedKind

PROMOTER_LENGTH = 500
CORRECTED_PVALUE = 0.01
KINDS: tuple[LearnedKind, ...] = ("pssm", "tree", "tree-mixture")


def evaluate_factor(sites_path: Path, background: fastscan.Background) -> fastscan.Evaluation:
    """Learn each kind from a random half of the sites, and evaluate it on the other half."""
    generator = np.random.default_rng(0)
    kmers = generator.permutation(read_sites(sites_path, skip_invalid=True).kmers)
    training_sites, test_sites = np.array_split(kmers, 2)
    models = [fastscan.learn(training_sites, kind, id=kind) for kind in KINDS]

    promoters = background.sample(len(test_sites), PROMOTER_LENGTH)
    width = kmers.shape[1]
    truth = []
    for index, site in enumerate(test_sites):
        start = int(generator.integers(PROMOTER_LENGTH - width + 1))
        is_reverse = generator.random() < 0.5
        promoters[index, start : start + width] = 3 - site[::-1] if is_reverse else site
        truth.append((str(index), start, start + width))
    scanner = fastscan.Scanner(models, background, corrected=CORRECTED_PVALUE)
    return fastscan.evaluate_motifs(scanner, promoters, truth=truth)


def main() -> None:
    data_directory = make_parser(__doc__).parse_args().data_directory
    background = fastscan.Background.fit(data_directory / datasets.HUMAN_PROMOTERS)
    columns = ["PSSM", "Tree", "Tree mixture"]
    print_header(["Factor", "Sites", *columns, "False positives", "AUPRC"])
    totals = np.zeros(1 + 2 * len(KINDS), np.int64)
    for factor, matrix_id in datasets.TRAINING_SITE_IDS.items():
        result = evaluate_factor(datasets.get_sites_path(data_directory, matrix_id), background)
        counts = np.concatenate(
            [[result.positive_count], result.true_positives, result.false_positives]
        )
        totals += counts
        print_row(
            [factor, *format_counts(counts), ", ".join(f"{area:.3f}" for area in result.auprc)]
        )
    print_row(["All", *format_counts(totals), ""])


def format_counts(counts: np.ndarray) -> list[str]:
    """Format the site count, each model's true positives, and their false positives."""
    site_count, baseline_count, *other_counts = counts[: 1 + len(KINDS)].tolist()
    cells = [f"{site_count:,}", f"{baseline_count:,}"]
    for count in other_counts:
        change = f" ({count / baseline_count - 1:+.0%})" if baseline_count else ""
        cells.append(f"{count:,}{change}")
    return [*cells, ", ".join(map(str, counts[1 + len(KINDS) :]))]


if __name__ == "__main__":
    main()
