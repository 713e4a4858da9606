"""Check `positions` on promoters and ChIP-seq peaks, and on the same DNA with shuffled anchors."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import fastscan
from benchmarks.support import datasets
from benchmarks.support.arguments import make_parser
from benchmarks.support.sequences import read_sequences
from benchmarks.support.tables import TableRow, print_table
from fastscan.plots import save_figure
from fastscan.plots.positions import make_positions_figure
from fastscan.sequences import SequencesLike

ANNOTATION = "annotation/human_hg19_chr20_refseq.gtf.gz"
# The peak sets that are centered on summits, and the name of each factor's motif.
FACTOR_BY_PEAK_SET = {
    "CTCF_GM12878_top500": "CTCF",
    "JunD": "JUND",
    "TAp73alpha": "TP73",
    "TFAP2_tffm_train": "TFAP2A",
    "encode-h1/SRF_train": "SRF",
    "encode-h1/USF1_train": "USF1",
    "encode-h1/YY1_train": "Yy1",
    "encode-h1/ZNF143_train": "ZNF143",
}


def make_scanner(motifs: list[fastscan.Motif], sequences: SequencesLike) -> fastscan.Scanner:
    """Build the scanner of the command's defaults."""
    background = fastscan.Background.fit(sequences)
    return fastscan.Scanner(motifs, background, 1e-3, include_consensus=True)


def format_factor_row(label: str, result: fastscan.PositionalEnrichment, name: str) -> TableRow:
    """Describe the most significant motif named `name`, and the rank of its cluster."""
    row = [motif_name.upper() for motif_name in result.name].index(name.upper())
    cluster_rank = list(dict.fromkeys(result.cluster)).index(result.cluster[row]) + 1
    window = f"{result.window_start[row]} to {result.window_end[row]}"
    return label, name, cluster_rank, window, f"{result.fold[row]:.1f}", f"{result.pvalue[row]:.0e}"


def iter_factor_rows(data_directory: Path, figure_path: str | None) -> Iterator[TableRow]:
    """Yield a row for each data set and each factor that is known to be positioned in it."""
    motifs = fastscan.read_motifs(data_directory / datasets.JASPAR)
    inputs = {"TATA promoters": (data_directory / datasets.TATA_PROMOTERS, "TBP")}
    for name, factor in FACTOR_BY_PEAK_SET.items():
        inputs[name] = datasets.get_peaks_path(data_directory, name), factor
    for label, (path, factor) in inputs.items():
        scanner = make_scanner(motifs, path)
        yield format_factor_row(label, fastscan.find_positional_enrichment(scanner, path), factor)

    genome = data_directory / datasets.CHR20
    scanner = make_scanner(motifs, genome)
    promoters = fastscan.read_promoters(data_directory / ANNOTATION, upstream=1000, downstream=200)
    subsets = {
        "all": promoters.strands != 0,
        "plus": promoters.strands > 0,
        "minus": promoters.strands < 0,
    }
    for label, is_selected in subsets.items():
        result = fastscan.find_positional_enrichment(scanner, genome, promoters.select(is_selected))
        for factor in ("SP1", "NFYA"):
            yield format_factor_row(f"chr20 promoters, {label}", result, factor)
        if label == "all" and figure_path:
            save_figure(make_positions_figure(result), figure_path)


def iter_null_rows(data_directory: Path) -> Iterator[TableRow]:
    """Yield the fraction of small p-values where the anchors carry no information."""
    motifs = fastscan.read_motifs(data_directory / datasets.JASPAR)
    generator = np.random.default_rng(0)
    paths = {
        "TATA promoters": data_directory / datasets.TATA_PROMOTERS,
        "Fly promoters": data_directory / datasets.FLY_PROMOTERS,
        "USF1 peaks": datasets.get_peaks_path(data_directory, "encode-h1/USF1_train"),
    }
    for label, path in paths.items():
        rotated = []
        for sequence in dict.fromkeys(read_sequences(path)):
            shift = generator.integers(len(sequence))
            rotated.append(sequence[shift:] + sequence[:shift])
        scanner = make_scanner(motifs, path)
        result = fastscan.find_positional_enrichment(scanner, rotated)
        yield format_null_row(f"{label}, each rotated at random", result)

    distances = np.arange(-200, 200)
    gc_profiles = {
        "a smooth GC peak": 0.35 + 0.35 * np.exp(-((distances / 40) ** 2) / 2),
        "a GC step of 80 bp": np.where(abs(distances + 0.5) < 40, 0.7, 0.35),
    }
    for label, gc_profile in gc_profiles.items():
        is_gc = generator.random((3000, len(distances))) < gc_profile
        choices = generator.integers(2, size=is_gc.shape)
        codes = np.where(is_gc, 1 + choices, 3 * choices).astype(np.uint8)
        scanner = make_scanner(motifs, codes)
        result = fastscan.find_positional_enrichment(scanner, codes)
        yield format_null_row(f"Random DNA with {label}, from 35% to 70%", result)

    genome = data_directory / datasets.CHR20
    promoters = fastscan.read_promoters(data_directory / ANNOTATION, upstream=1000, downstream=200)
    shuffled = replace(promoters, anchors=generator.integers(promoters.starts, promoters.ends))
    result = fastscan.find_positional_enrichment(make_scanner(motifs, genome), genome, shuffled)
    yield format_null_row("chr20 promoters with random anchors", result)


def format_null_row(label: str, result: fastscan.PositionalEnrichment) -> TableRow:
    return label, f"{np.mean(result.pvalue < 0.05):.1%}", int(np.sum(result.qvalue < 0.05))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--figure", metavar="FILE", help="plot the result for chr20's promoters")
    options = parser.parse_args()
    columns = ["Sequences", "Motif", "Rank of its cluster", "Window", "Fold", "p-value"]
    print_table(columns, iter_factor_rows(options.data_directory, options.figure))
    print()
    columns = ["Sequences", "Motifs with p < 0.05", "With q < 0.05"]
    print_table(columns, iter_null_rows(options.data_directory))


if __name__ == "__main__":
    main()
