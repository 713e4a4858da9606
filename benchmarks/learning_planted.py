"""Count false dependencies and discovered motifs on JASPAR sites planted in fragments of chr20."""

import warnings
from collections.abc import Iterator

import numpy as np

import fastscan
from benchmarks.support import datasets, internals
from benchmarks.support.arguments import make_parser
from benchmarks.support.sequences import read_sequences
from benchmarks.support.tables import TableRow, print_table
from fastscan import Background, Motif

FACTOR_NAMES = [
    *("CTCF", "GATA1", "USF1", "REST", "FOXA1", "NRF1", "SPI1", "CEBPA", "TEAD4", "SRF"),
    *("YY1", "MAX", "KLF4", "SOX2", "ELK1", "JUND", "ESR1", "TP53", "IRF1", "RUNX1"),
]
FRAGMENT_COUNT = 1500
FRAGMENT_LENGTH = 100
SINGLE_SITE_FRACTION = 0.7
TRIPLE_SITE_FRACTIONS = (0.4, 0.3, 0.2)
DISCOVERY_SET_COUNT = 6
MIN_SIMILARITY = 0.85


def make_peaks(genome: str, site_fractions: dict[Motif, float], seed: int) -> list[str]:
    """Draw fragments of `genome`, and plant each motif in its fraction of them."""
    generator = np.random.default_rng(seed)
    fragment_indices = generator.choice(
        len(genome) // FRAGMENT_LENGTH, FRAGMENT_COUNT, replace=False
    )
    peaks = [
        genome[start : start + FRAGMENT_LENGTH] for start in fragment_indices * FRAGMENT_LENGTH
    ]
    for motif, fraction in site_fractions.items():
        sites = motif.sample(int(fraction * FRAGMENT_COUNT), seed)
        sites[::2] = internals.reverse_complement(sites[::2])
        indices = generator.permutation(FRAGMENT_COUNT)
        for index, site in zip(indices, internals.decode_kmers(sites), strict=False):
            start = generator.integers(FRAGMENT_LENGTH - motif.width + 1)
            peaks[index] = peaks[index][:start] + site + peaks[index][start + motif.width :]
    return peaks


def make_dependency_rows(genome: str, motifs: list[Motif]) -> Iterator[TableRow]:
    pssm_count = 0
    dependent_count = 0
    for seed, motif in enumerate(motifs):
        peaks = make_peaks(genome, {motif: SINGLE_SITE_FRACTION}, seed)
        model = fastscan.learn_unaligned(peaks, Background.fit(peaks), threads=1)
        pssm_count += model.kind == "pssm"
        sites = fastscan.sample_peak_sites(peaks, motif, threads=1)
        dependent_count += bool(fastscan.dependencies(sites, threads=1).pairs)
    yield "Sets in which `learn` selects the PSSM", f"{pssm_count} of {len(motifs)}"
    yield "Sets in which `dependencies` finds a pair", f"{dependent_count} of {len(motifs)}"


def make_discovery_rows(genome: str, motifs: list[Motif], has_control: bool) -> Iterator[TableRow]:
    def discover(site_fractions: dict[Motif, float], seed: int) -> list[Motif]:
        peaks = make_peaks(genome, site_fractions, seed)
        control = make_peaks(genome, {}, seed + 1000) if has_control else None
        background = Background.fit(peaks)
        result = fastscan.discover_motifs(peaks, background, 3, "pssm", control=control, threads=1)
        return result.motifs

    found_count = 0
    false_count = 0
    for seed in range(DISCOVERY_SET_COUNT):
        planted = motifs[3 * seed : 3 * seed + 3]
        found = discover(dict(zip(planted, TRIPLE_SITE_FRACTIONS, strict=True)), 100 + seed)
        if found:
            matches = fastscan.compare_motifs(found, planted, min_similarity=MIN_SIMILARITY)
            found_count += len(set(matches.target))
        false_count += len(discover({}, 200 + seed))
    label = "with `--control`" if has_control else "without a control"
    yield f"Planted motifs discovered, {label}", f"{found_count} of {3 * DISCOVERY_SET_COUNT}"
    yield f"Motifs in {DISCOVERY_SET_COUNT} sets with none planted, {label}", str(false_count)


def main() -> None:
    options = make_parser(__doc__).parse_args()
    warnings.simplefilter("ignore", fastscan.FastscanWarning)
    [chromosome] = read_sequences(options.data_directory / datasets.CHR20)
    genome = chromosome.replace("N", "")
    jaspar = fastscan.read_motifs(options.data_directory / datasets.JASPAR)
    motifs_by_name = {motif.name.upper(): motif for motif in jaspar}
    motifs = [motifs_by_name[name] for name in FACTOR_NAMES]
    rows = [
        *make_dependency_rows(genome, motifs),
        *make_discovery_rows(genome, motifs, has_control=True),
        *make_discovery_rows(genome, motifs, has_control=False),
    ]
    print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
