"""Extract the files of examples/ from the public data sets, and generate the synthetic ones."""

import gzip
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from xopen import xopen

import fastscan
from benchmarks.support import datasets, internals
from benchmarks.support.arguments import make_parser
from benchmarks.support.datasets import CTCF_ID, USF1_ID
from benchmarks.support.sequences import format_fasta_record, read_sequences, write_fasta

MOTIF_IDS = (
    *(CTCF_ID, USF1_ID, "MA0108.3", "MA0079.5", "MA0060.4", "MA0095.4", "MA0062.4", "MA0506.3"),
    *("MA0138.3", "MA0102.5", "MA0148.5", "MA0035.5", "MA0491.3", "MA0083.3", "MA0107.1"),
    *("MA0106.3", "MA0114.5", "MA0137.4", "MA0052.5", "MA0142.1"),
)
RECORD_NAME = "chr20_slice"
GENOME_LENGTH = 300_000
PROMOTER_COUNT = 200
GENE_LENGTH = 3000
EXON_LENGTH = 400
ALIGNED_SITE_COUNT = 500
PEAK_COUNT = 400
PEAK_LENGTH = 100
PEAK_MARGIN = 20
# The dependencies of the tree model: one adjacent pair and two distant pairs.
PARENT_BY_POSITION = {1: 0, 8: 5, 14: 11}
# The offset of a conserved position of each motif, where variants are placed.
VARIANT_OFFSETS = {CTCF_ID: 7, USF1_ID: 4}
COMPLEMENT_TABLE = str.maketrans("ACGT", "TGCA")


class Variant(NamedTuple):
    position: int
    reference: str
    alternate: str
    label: str


def read_raw_records(path: Path) -> list[tuple[str, str]]:
    """Return the complete header and the unparsed body of each record that starts with ">"."""
    with xopen(path) as file:
        _, *blocks = file.read().split(">")
    partitions = [block.partition("\n") for block in blocks]
    return [(header, body) for header, _, body in partitions]


def write_tsv(path: Path, header_lines: list[str], rows: Iterable[Sequence[object]]) -> None:
    data_lines = ["\t".join(map(str, row)) for row in rows]
    path.write_text("".join(f"{line}\n" for line in header_lines + data_lines))


def extract_motifs(source_path: Path, path: Path) -> None:
    blocks_by_id = {
        header.split()[0]: f">{header}\n{body}" for header, body in read_raw_records(source_path)
    }
    path.write_text("".join(blocks_by_id[motif_id] for motif_id in MOTIF_IDS))


def extract_promoters(source_path: Path, path: Path) -> None:
    all_records = read_raw_records(source_path)
    # Isoforms duplicate a promoter, but rarely at this distance in the file.
    stride = len(all_records) // PROMOTER_COUNT
    selected_records = all_records[::stride][:PROMOTER_COUNT]
    records = {header: body.replace("\n", "") for header, body in selected_records}
    distinct_count = len(set(records.values()))
    if distinct_count != PROMOTER_COUNT:
        raise ValueError(f"selected {distinct_count} distinct promoters, expected {PROMOTER_COUNT}")
    text = "".join(format_fasta_record(header, dna) for header, dna in records.items())
    path.write_bytes(gzip.compress(text.encode(), compresslevel=9, mtime=0))


def count_cpg(dna: str, bin_length: int) -> NDArray[np.int64]:
    """Count the CG dinucleotides in each bin of `bin_length` bases."""
    starts = range(0, len(dna), bin_length)
    return np.array([dna.count("CG", start, start + bin_length) for start in starts])


def extract_genome(chromosome: str, path: Path) -> str:
    """Write and return the slice without N that has the most CpG-rich kilobases."""
    bin_length = 1000
    is_cpg_rich = count_cpg(chromosome, bin_length) >= 70
    rich_bin_counts = np.convolve(is_cpg_rich, np.ones(GENOME_LENGTH // bin_length), "valid")
    for bin_index in np.argsort(-rich_bin_counts, kind="stable").tolist():
        start = bin_index * bin_length
        end = start + GENOME_LENGTH
        dna = chromosome[start:end]
        if "N" not in dna:
            write_fasta(path, {f"{RECORD_NAME} GRCh37 chr20:{start + 1}-{end}": dna})
            return dna
    raise ValueError(f"the chromosome has no {GENOME_LENGTH} consecutive bases without N")


def select_maxima(values: NDArray[Any], count: int, min_distance: int) -> list[int]:
    """Return the sorted indices of the `count` highest values.

    They are at least `min_distance` from each other and from both ends.
    """
    selected: list[int] = []
    for index in np.argsort(-values, kind="stable").tolist():
        neighbors = (0, len(values), *selected)
        if all(abs(index - neighbor) >= min_distance for neighbor in neighbors):
            selected.append(index)
        if len(selected) == count:
            break
    return sorted(selected)


def find_best_starts(motif: fastscan.Motif, dna: str, count: int) -> list[int]:
    """Return the starts of the best forward-strand sites."""
    codes = internals.BASE_CODES[list(dna.encode())]
    windows = np.ascontiguousarray(sliding_window_view(codes, motif.width))
    return select_maxima(motif.log2_prob(windows), count, min_distance=1000)


def write_regions(path: Path, dna: str, ctcf: fastscan.Motif) -> None:
    rows = []
    for number, site_start in enumerate(find_best_starts(ctcf, dna, 40), start=1):
        center = site_start + ctcf.width // 2
        rows.append((RECORD_NAME, center - 250, center + 250, f"region{number}", 0, "."))
    write_tsv(path, ["# Made up: 500 bp around strong CTCF matches"], rows)


def write_genes(path: Path, dna: str) -> None:
    """Write genes on alternating strands, each starting at the center of a CpG-rich bin."""
    bin_length = 500
    bin_indices = select_maxima(count_cpg(dna, bin_length), count=12, min_distance=14)
    rows = []
    for number, bin_index in enumerate(bin_indices, start=1):
        center = bin_index * bin_length + bin_length // 2
        # GTF coordinates are 1-based and inclusive.
        if number % 2 == 1:
            strand = "+"
            gene_start = center + 1
        else:
            strand = "-"
            gene_start = center + 1 - GENE_LENGTH
        gene_end = gene_start + GENE_LENGTH - 1
        gene_attributes = f'gene_id "gene{number}"; gene_name "MADEUP{number}";'
        transcript_attributes = f'{gene_attributes} transcript_id "gene{number}.1";'
        features = [
            ("gene", gene_start, gene_end, gene_attributes),
            ("transcript", gene_start, gene_end, transcript_attributes),
            ("exon", gene_start, gene_start + EXON_LENGTH - 1, transcript_attributes),
            ("exon", gene_end - EXON_LENGTH + 1, gene_end, transcript_attributes),
        ]
        for feature, start, end, attributes in features:
            rows.append((RECORD_NAME, "made_up", feature, start, end, ".", strand, ".", attributes))
    write_tsv(path, ["# Made up: genes that start in CpG islands"], rows)


def list_other_bases(base: str) -> list[str]:
    return [other for other in "ACGT" if other != base]


def make_site_variants(dna: str, motif: fastscan.Motif, offset: int) -> Iterator[Variant]:
    """Yield one variant in each of the motif's six best sites, at `offset` from its start."""
    variant_types = ("snv", "snv", "snv", "multiallelic", "deletion", "insertion")
    starts = find_best_starts(motif, dna, len(variant_types))
    for start, variant_type in zip(starts, variant_types, strict=True):
        position = start + offset
        base = dna[position]
        other_bases = list_other_bases(base)
        alleles_by_type = {
            "snv": (base, other_bases[0]),
            "multiallelic": (base, ",".join(other_bases[:2])),
            "deletion": (dna[position : position + 4], base),
            "insertion": (base, base + "TTA"),
        }
        reference, alternate = alleles_by_type[variant_type]
        yield Variant(position, reference, alternate, f"{motif.name}_{variant_type}")


def write_variants(
    path: Path, dna: str, motifs: dict[str, fastscan.Motif], generator: np.random.Generator
) -> None:
    variants: list[Variant] = []
    for motif_id, offset in VARIANT_OFFSETS.items():
        variants.extend(make_site_variants(dna, motifs[motif_id], offset))
    for position in generator.choice(len(dna), 28, replace=False).tolist():
        alternate = generator.choice(list_other_bases(dna[position]))
        variants.append(Variant(position, dna[position], alternate, "random"))
    header_lines = [
        "##fileformat=VCFv4.2",
        "##source=made up: not observed in anyone",
        f"##contig=<ID={RECORD_NAME},length={len(dna)}>",
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
    ]
    rows = [
        (RECORD_NAME, position + 1, f"v{number}_{label}", reference, alternate, ".", "PASS", ".")
        for number, (position, reference, alternate, label) in enumerate(sorted(variants), start=1)
    ]
    write_tsv(path, header_lines, rows)


def get_base_probabilities(pssm: fastscan.Motif, position: int) -> NDArray[np.float64]:
    consensus = pssm.consensus
    kmers = [consensus[:position] + base + consensus[position + 1 :] for base in "ACGT"]
    probabilities = np.exp2(pssm.log2_prob(kmers))
    return probabilities / probabilities.sum()


def make_conditional_table(
    parent_marginals: NDArray[np.float64], child_marginals: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return P(child | parent): 80% the comonotonic coupling of the marginals, 20% independence."""
    parent_cdf = np.cumulative_sum(parent_marginals, include_initial=True)
    child_cdf = np.cumulative_sum(child_marginals, include_initial=True)
    overlap_starts = np.maximum.outer(parent_cdf[:-1], child_cdf[:-1])
    overlap_ends = np.minimum.outer(parent_cdf[1:], child_cdf[1:])
    joint = (overlap_ends - overlap_starts).clip(0)
    return 0.8 * joint / parent_marginals[:, np.newaxis] + 0.2 * child_marginals


def make_tree_model(ctcf: fastscan.Motif) -> fastscan.Motif:
    """Add dependencies to CTCF's matrix that preserve every position's base frequencies."""
    tables = [get_base_probabilities(ctcf, position) for position in range(ctcf.width)]
    for child, parent in PARENT_BY_POSITION.items():
        tables[child] = make_conditional_table(tables[parent], tables[child])
    parents = [PARENT_BY_POSITION.get(position) for position in range(ctcf.width)]
    return fastscan.Motif.from_tree(parents, tables, id="CTCF_tree", name="CTCF (made up)")


def draw_peak_sequence(chromosome: str, generator: np.random.Generator) -> str:
    """Return a random slice of `PEAK_LENGTH` bases without N."""
    while True:
        start = int(generator.integers(len(chromosome) - PEAK_LENGTH))
        dna = chromosome[start : start + PEAK_LENGTH]
        if "N" not in dna:
            return dna


def write_peaks(
    path: Path, sites: list[str], chromosome: str, generator: np.random.Generator
) -> None:
    """Plant each site at a random offset and strand in a random slice of `chromosome`."""
    records = {}
    for number, site in enumerate(sites, start=1):
        dna = draw_peak_sequence(chromosome, generator)
        max_offset = PEAK_LENGTH - PEAK_MARGIN - len(site)
        offset = int(generator.integers(PEAK_MARGIN, max_offset + 1))
        strand = generator.choice(["+", "-"])
        oriented_site = site if strand == "+" else site[::-1].translate(COMPLEMENT_TABLE)
        header = f"peak{number} made up, site at {offset} {strand}"
        records[header] = dna[:offset] + oriented_site + dna[offset + len(site) :]
    write_fasta(path, records)


def write_examples(data_directory: Path, output_directory: Path) -> None:
    generator = np.random.default_rng(1)
    motif_path = output_directory / "motifs.jaspar"
    extract_motifs(data_directory / datasets.JASPAR, motif_path)
    motifs = datasets.read_motifs_by_id(motif_path)
    extract_promoters(data_directory / datasets.FLY_PROMOTERS, output_directory / "promoters.fa.gz")

    [chromosome] = read_sequences(data_directory / datasets.CHR20)
    dna = extract_genome(chromosome, output_directory / "genome.fa")
    write_regions(output_directory / "regions.bed", dna, motifs[CTCF_ID])
    write_genes(output_directory / "genes.gtf", dna)
    write_variants(output_directory / "variants.vcf", dna, motifs, generator)

    model = make_tree_model(motifs[CTCF_ID])
    model.write(output_directory / "model.json")
    sites = internals.decode_kmers(model.sample(ALIGNED_SITE_COUNT + PEAK_COUNT, seed=1))
    write_tsv(output_directory / "sites.txt", [], [[site] for site in sites[:ALIGNED_SITE_COUNT]])
    write_peaks(output_directory / "peaks.fa", sites[ALIGNED_SITE_COUNT:], chromosome, generator)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument(
        "--output",
        dest="output_directory",
        type=Path,
        default=datasets.EXAMPLES_DIRECTORY,
        metavar="DIRECTORY",
        help="the directory to write to (default: examples/)",
    )
    options = parser.parse_args()
    options.output_directory.mkdir(parents=True, exist_ok=True)
    write_examples(options.data_directory, options.output_directory)


if __name__ == "__main__":
    main()
