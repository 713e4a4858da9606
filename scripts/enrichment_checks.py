"""Measure the sensitivity and the false positive rate of `enrich`.

peaks  the rank of the immunoprecipitated protein's family in ChIP-seq peaks
sites  the same in regions around ChIP-seq sites on chr20, against a genomic control
dna    the discoveries in random fragments of real DNA, without a given control
nulls  the discoveries in sets of sequences that have no enriched motif
"""

import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import fastscan
from benchmarks.support import datasets
from benchmarks.support.arguments import make_parser
from benchmarks.support.sequences import read_sequences
from benchmarks.support.tables import TableRow, print_table

DEFAULT_PVALUE = 1e-3  # The default of `fastscan enrich`.
SIGNIFICANCE_LEVEL = 0.05

# Returns the foreground sequences, and the control sequences or None.
type SetSampler = Callable[[np.random.Generator], tuple[Any, Any]]


class PeakSet(NamedTuple):
    name: str
    family_substrings: tuple[str, ...]  # A motif is in the family if its name contains one.
    control_name: str | None = None


class NullCase(NamedTuple):
    label: str
    background: fastscan.Background | None  # None: fit it to each foreground, as the command does.
    sample_sets: SetSampler


class RandomDna(NamedTuple):
    gc_content: float
    sequence_count: int
    sequence_length: int


AP1_FAMILY = ("JUN", "FOS", "BATF", "JDP2", "ATF3", "BACH", "BNC2")
PEAK_SETS = (
    PeakSet("CTCF_GM12878_top500", ("CTCF",)),
    PeakSet("JunD", AP1_FAMILY),
    PeakSet("Jun", AP1_FAMILY),
    PeakSet("TAp73alpha", ("TP53", "TP63", "TP73")),
    PeakSet("TFAP2_tffm_train", ("TFAP2",)),
    PeakSet("CEBPA_liver", ("CEBP",)),
    PeakSet("Oct4_mouse_top1000", ("POU",)),
    PeakSet("Sox2_mouse", ("SOX",)),
    PeakSet("ATOH1_peaks", ("ATOH", "NEUROD", "NEUROG", "OLIG"), "ATOH1_background"),
    PeakSet("encode-h1/SRF_test", ("SRF",), "encode-h1/SRF_test_shuffled"),
    PeakSet("encode-h1/USF1_test", ("USF",), "encode-h1/USF1_test_shuffled"),
    PeakSet("encode-h1/YY1_test", ("YY",), "encode-h1/YY1_test_shuffled"),
    PeakSet("encode-h1/ZNF143_test", ("ZNF143", "ZNF76"), "encode-h1/ZNF143_test_shuffled"),
)


SITE_SETS = (
    PeakSet("CEBPA_MA0102.3", ("CEBP",)),
    PeakSet("FOXA1_MA0148.3", ("FOX",)),
    PeakSet("NRF1_MA0506.1", ("NRF1",)),
    PeakSet("SRF_MA0083.2", ("SRF",)),
    PeakSet("USF1_MA0093.2", ("USF",)),
    PeakSet("YY1_MA0095.2", ("YY",)),
)
SITE_FLANK_LENGTH = 100
# The file, the number of fragments and their length.
DNA_SAMPLES = (
    (datasets.CHR20, 500, 200),
    (datasets.CHR20, 2000, 250),
    (datasets.CHR20, 8000, 350),
    (datasets.CHR20, 1000, 2000),
    (datasets.CHR20, 20_000, 500),
    (datasets.HUMAN_3MB, 4000, 250),
    (datasets.FLY_PROMOTERS, 4000, 250),
    (datasets.PLASMODIUM, 4000, 250),
    (datasets.ECOLI, 4000, 250),
)


def find_family_rank(motif_names: Sequence[str], peak_set: PeakSet) -> int:
    """Return the 1-based rank of the first motif of the peak set's family."""
    for rank, name in enumerate(motif_names, start=1):
        if any(substring in name.upper() for substring in peak_set.family_substrings):
            return rank
    raise ValueError(f"no motif name contains any of {peak_set.family_substrings}")


def evaluate_peak_sets(
    data_directory: Path, motifs: list[fastscan.Motif], pvalue: float, threads: int | None
) -> Iterator[TableRow]:
    for peak_set in PEAK_SETS:
        path = datasets.get_peaks_path(data_directory, peak_set.name)
        scanner = fastscan.Scanner(motifs, fastscan.Background.fit(path), pvalue, threads=threads)
        controls: dict[str, Path | None] = {"simulated": None}
        if peak_set.control_name is not None:
            controls["given"] = datasets.get_peaks_path(data_directory, peak_set.control_name)
        for control_label, control_path in controls.items():
            result = fastscan.enrich(scanner, path, control_path)
            rank = find_family_rank(list(result["name"]), peak_set)
            yield peak_set.name, control_label, result["name"][0], f"{result['fold'][0]:.1f}", rank


def evaluate_site_sets(
    data_directory: Path, motifs: list[fastscan.Motif], pvalue: float, threads: int | None
) -> Iterator[TableRow]:
    genome = data_directory / datasets.CHR20
    scanner = fastscan.Scanner(motifs, fastscan.Background.fit(genome), pvalue, threads=threads)
    for site_set in SITE_SETS:
        regions = fastscan.read_regions(
            data_directory / "chipseq" / "sites-bed" / f"{site_set.name}_hg19_chr20.bed",
            anchor="center",
            upstream=SITE_FLANK_LENGTH,
            downstream=SITE_FLANK_LENGTH,
        )
        result = fastscan.enrich(scanner, genome, regions=regions)
        rank = find_family_rank(list(result.name), site_set)
        yield site_set.name, result.control_kind, result.name[0], f"{result.fold[0]:.1f}", rank


def evaluate_dna_samples(
    data_directory: Path, motifs: list[fastscan.Motif], threads: int | None
) -> Iterator[TableRow]:
    """Count the enriched and depleted motifs in random fragments, as regions and as sequences."""

    @functools.lru_cache(maxsize=1)
    def get_genome_scanner(path: Path) -> fastscan.Scanner:
        background = fastscan.Background.fit(path)
        return fastscan.Scanner(motifs, background, DEFAULT_PVALUE, threads=threads)

    generator = np.random.default_rng(0)
    for file_name, count, length in DNA_SAMPLES:
        path = data_directory / file_name
        genome = {str(index): record for index, record in enumerate(read_sequences(path))}
        tiles = [
            (name, start, start + length)
            for name, record in genome.items()
            for start in range(0, len(record) - length + 1, length)
            if "N" not in record[start : start + length]
        ]
        regions = [tiles[index] for index in np.sort(generator.choice(len(tiles), count, False))]
        fragments = [genome[name][start:end] for name, start, end in regions]
        background = fastscan.Background.fit(fragments)
        fragment_scanner = fastscan.Scanner(motifs, background, DEFAULT_PVALUE, threads=threads)
        results = (
            fastscan.enrich(get_genome_scanner(path), genome, regions=regions),
            fastscan.enrich(fragment_scanner, fragments),
        )
        discovery_counts = [
            int((qvalues < SIGNIFICANCE_LEVEL).sum())
            for result in results
            for qvalues in (result.qvalue, result.depletion_qvalue)
        ]
        yield path.name, f"{count:,} x {length:,} bp", *discovery_counts


def crop_randomly(generator: np.random.Generator, sequence: str, length: int) -> str:
    start = generator.integers(len(sequence) - length + 1)
    return sequence[start : start + length]


def make_split_case(
    label: str,
    sequences: list[str],
    foreground_count: int,
    control_count: int,
    foreground_length: int | None = None,
) -> NullCase:
    """Split a random range of `sequences` in two, and crop the foreground if a length is given."""
    total_count = foreground_count + control_count

    def sample_sets(generator: np.random.Generator) -> tuple[list[str], list[str]]:
        # A contiguous range keeps the isoforms of a gene, which often have the same promoter.
        first_index = generator.integers(len(sequences) - total_count + 1)
        indices = first_index + generator.permutation(total_count)
        foreground = [sequences[index] for index in indices[:foreground_count]]
        control = [sequences[index] for index in indices[foreground_count:]]
        if foreground_length is not None:
            foreground = [crop_randomly(generator, dna, foreground_length) for dna in foreground]
        return foreground, control

    return NullCase(label, fastscan.Background.fit(sequences), sample_sets)


def make_gc_background(gc_content: float) -> fastscan.Background:
    return fastscan.Background([1 - gc_content, gc_content, gc_content, 1 - gc_content])


def sample_background(
    generator: np.random.Generator, background: fastscan.Background, count: int, length: int
) -> NDArray[np.uint8]:
    seed = int(generator.integers(1 << 30))
    return background.sample(count, length, seed)


def make_random_case(label: str, foreground: RandomDna, control: RandomDna) -> NullCase:
    def sample_set(generator: np.random.Generator, dna: RandomDna) -> NDArray[np.uint8]:
        background = make_gc_background(dna.gc_content)
        return sample_background(generator, background, dna.sequence_count, dna.sequence_length)

    def sample_sets(generator: np.random.Generator) -> tuple[Any, Any]:
        return sample_set(generator, foreground), sample_set(generator, control)

    return NullCase(f"Random DNA, {label}", fastscan.Background.uniform(), sample_sets)


def make_no_control_case(
    label: str, backgrounds: list[fastscan.Background], count: int, length: int
) -> NullCase:
    """Sample `count` foreground sequences from each of `backgrounds`."""

    def sample_sets(generator: np.random.Generator) -> tuple[NDArray[np.uint8], None]:
        samples = [
            sample_background(generator, background, count, length) for background in backgrounds
        ]
        return np.vstack(samples), None

    return NullCase(f"No control: {label}", None, sample_sets)


def make_null_cases(data_directory: Path) -> list[NullCase]:
    human = read_sequences(data_directory / datasets.HUMAN_PROMOTERS)
    fly = read_sequences(data_directory / datasets.FLY_PROMOTERS)
    tata = read_sequences(data_directory / datasets.TATA_PROMOTERS)
    human_background = fastscan.Background.fit(human)
    gc_backgrounds = [make_gc_background(gc_content) for gc_content in (0.3, 0.4, 0.5, 0.6, 0.7)]
    long_dna = RandomDna(gc_content=0.4, sequence_count=400, sequence_length=1000)
    short_dna = RandomDna(gc_content=0.4, sequence_count=4000, sequence_length=50)
    make_gc_dna = functools.partial(RandomDna, sequence_count=1000, sequence_length=300)
    return [
        make_split_case("Human promoters, 1,000 against 1,000", human, 1000, 1000),
        make_split_case("Human promoters, 100 against 2,000", human, 100, 2000),
        make_split_case("Human promoters, 2,000 against 100", human, 2000, 100),
        make_split_case("TATA promoters, in halves", tata, 1464, 1465),
        make_split_case("Fly promoters with isoforms, 200 against 200", fly, 200, 200),
        make_split_case(
            "Fly promoters, 200 bp against 2,000 bp", fly, 500, 200, foreground_length=200
        ),
        make_random_case("60% against 40% GC", make_gc_dna(0.6), make_gc_dna(0.4)),
        make_random_case("45% against 52% GC", make_gc_dna(0.45), make_gc_dna(0.52)),
        make_random_case("1,000 bp against 50 bp", long_dna, short_dna),
        make_random_case("50 bp against 1,000 bp", short_dna, long_dna),
        make_no_control_case("an order-3 chain of human promoters", [human_background], 1000, 300),
        make_no_control_case("random DNA of 30% to 70% GC", gc_backgrounds, 200, 300),
    ]


def evaluate_null_case(
    case: NullCase, motifs: list[fastscan.Motif], run_count: int, threads: int | None
) -> TableRow:
    @functools.lru_cache(maxsize=1)
    def get_scanner(background: fastscan.Background) -> fastscan.Scanner:
        return fastscan.Scanner(motifs, background, DEFAULT_PVALUE, threads=threads)

    generator = np.random.default_rng(0)
    results = []
    for seed in range(run_count):
        foreground, control = case.sample_sets(generator)
        background = case.background or fastscan.Background.fit(foreground)
        results.append(fastscan.enrich(get_scanner(background), foreground, control, seed=seed))
    negative_run_count = sum(result["qvalue"].min() >= SIGNIFICANCE_LEVEL for result in results)
    false_positive_rate = np.mean([result["pvalue"] < SIGNIFICANCE_LEVEL for result in results])
    return case.label, f"{negative_run_count} of {run_count}", f"{false_positive_rate:.1%}"


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", choices=["peaks", "sites", "dna", "nulls"])
    parser.add_argument("--sets", default="", help="run only the nulls whose label contains this")
    parser.add_argument(
        "--pvalue", type=float, default=DEFAULT_PVALUE, help="the hit threshold for the peaks"
    )
    parser.add_argument("--runs", type=int, default=40, help="repetitions of each null")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    warnings.simplefilter("ignore", fastscan.FastscanWarning)
    motifs = fastscan.read_motifs(options.data_directory / datasets.JASPAR)
    for name, evaluate_sets in (("peaks", evaluate_peak_sets), ("sites", evaluate_site_sets)):
        if options.only in (None, name):
            print_table(
                ["Peaks", "Control", "First motif", "Fold", "Rank of the family"],
                evaluate_sets(options.data_directory, motifs, options.pvalue, options.threads),
            )
            print()
    if options.only in (None, "dna"):
        print_table(
            ["DNA", "Fragments", "Regions: enriched", "Depleted", "FASTA: enriched", "Depleted"],
            evaluate_dna_samples(options.data_directory, motifs, options.threads),
        )
        print()
    if options.only in (None, "nulls"):
        all_cases = make_null_cases(options.data_directory)
        cases = [case for case in all_cases if options.sets in case.label]
        print_table(
            ["Sets", "Runs with nothing at q < 0.05", "P-values below 0.05"],
            (evaluate_null_case(case, motifs, options.runs, options.threads) for case in cases),
        )


if __name__ == "__main__":
    main()
