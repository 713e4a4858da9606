"""Variant effects, against scans of the edited sequence."""

import gzip
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import fastscan
from fastscan.analysis import allele_scoring, variant_effects
from fastscan.sequences import open_sequences, read_records
from tests.support import generators, reference_analyses
from tests.support.scan_fixtures import (
    IGNORE_CONSENSUS_WARNING,
    UNIFORM,
    encode_one_hot,
    make_consensus_motif,
)

pytestmark = IGNORE_CONSENSUS_WARNING
ALLELE_NAMES = ("ref", "alt")


class Variant(NamedTuple):
    pos: int  # 1-based.
    ref: str
    alt: str


def write_vcf(directory, records):
    """Write (pos, ref, comma-separated alts) records on the chromosome `c`; return the path."""
    path = directory / "variants.vcf"
    path.write_text("".join(f"c\t{pos}\t.\t{ref}\t{alts}\n" for pos, ref, alts in records))
    return path


def split_alleles(records):
    return [Variant(pos, ref, alt) for pos, ref, alts in records for alt in alts.split(",")]


def score_reference_windows(motif, background, genome, variant, strand):
    """Return the windows that overlap the reference allele, and those for the alternative."""
    edited_genome, start, ends = reference_analyses.find_changed_span(genome, *variant)
    strands = reference_analyses.STRAND_SYMBOLS[strand]
    return [
        reference_analyses.score_overlapping_windows(
            motif, background, sequence, start, end, strands
        )
        for sequence, end in zip((genome, edited_genome), ends, strict=True)
    ]


def describe_best_site(motif, background, distribution, windows):
    """Return the expected site columns of an allele that `windows` overlap."""
    window = reference_analyses.find_best_window(windows)
    if window is None:
        return {"start": -1, "strand": ".", "site": ".", "score": np.nan, "pvalue": np.nan}
    (score,) = fastscan.score(motif, background, window.site)
    return {
        "start": window.start,
        "strand": window.strand,
        "site": window.site,
        "score": score,
        "pvalue": distribution.pvalue(score),
    }


@pytest.mark.parametrize(("order", "strand"), [(None, "both"), (1, "reverse"), (3, "both")])
def test_rows_equal_reference_scans_of_the_edited_sequence(tmp_path, monkeypatch, order, strand):
    monkeypatch.setattr(variant_effects, "_MAX_BATCH_CELLS", 200)
    monkeypatch.setattr(allele_scoring, "_MAX_BATCH_BYTES", 4000)
    rng = np.random.default_rng(order or 0)
    shapes = [(family, int(rng.integers(2, 10))) for family in generators.FAMILIES]
    shapes += [("pssm", 5)] * 9
    motifs = [generators.make_motif(rng, *shape, id=f"m{i}") for i, shape in enumerate(shapes)]
    genome = generators.make_dna(rng, 100) + "NAN" + generators.make_dna(rng, 200).lower()
    # The start and length of REF: at both ends of the genome, around the Ns, and at random.
    spans = [(0, 1), (0, 4), (302, 1), (299, 4), (99, 1), (100, 1), (101, 1), (90, 150)]
    spans += [(int(rng.integers(290)), int(rng.choice([1, 1, 2, 7]))) for _ in range(12)]
    records = []
    for start, length in spans:
        alts = generators.make_dna(rng, 1), generators.make_dna(rng, 1 + start % 19)
        ref = genome[start : start + length].upper()
        alts = [alt for alt in (*alts, ref[0], ref * 2) if alt != ref and "NN" not in alt]
        records.append((start + 1, ref, ",".join(alts)))
    background = generators.make_background(rng, order)
    scanner = fastscan.Scanner(motifs, background, 0.02, strand=strand)
    table = fastscan.variants(scanner, {"c": genome}, write_vcf(tmp_path, records))
    assert len(table) > 100

    rows = iter(table.to_pandas().to_dict("records"))
    for variant in split_alleles(records):
        for motif, distribution in zip(motifs, scanner.distributions, strict=True):
            allele_windows = score_reference_windows(motif, background, genome, variant, strand)
            sites = [
                describe_best_site(motif, background, distribution, windows)
                for windows in allele_windows
            ]
            if not any(site["pvalue"] <= 0.02 for site in sites):
                continue
            row = next(rows)
            assert (row["pos"], row["ref"], row["alt"], row["motif"]) == (*variant, motif.id)
            ref_is_hit, alt_is_hit = (site["pvalue"] <= 0.02 for site in sites)
            expected_effect = "retained" if alt_is_hit else "lost"
            assert row["effect"] == (expected_effect if ref_is_hit else "gained")
            ref_score, alt_score = (
                reference_analyses.compute_best_model_score(motif, background, windows)
                for windows in allele_windows
            )
            assert row["delta"] == pytest.approx(alt_score - ref_score, abs=1e-3, nan_ok=True)
            for allele_name, site in zip(ALLELE_NAMES, sites, strict=True):
                np.testing.assert_equal({key: row[f"{allele_name}_{key}"] for key in site}, site)
    assert next(rows, None) is None


@pytest.fixture(scope="module")
def chromosome(data_directory):
    _, sequence = next(read_records(data_directory / "genome/human_GRCh37_chr20.fa.gz"))
    return sequence.tobytes().decode()


@pytest.fixture(scope="module")
def jaspar_scanner(data_directory, chromosome):
    motif_path = data_directory / "motifs/JASPAR2026_CORE_vertebrates_nr.jaspar"
    return fastscan.Scanner(motif_path, fastscan.Background.fit([chromosome[10**7 : 11 * 10**6]]))


def find_best_overlapping_hits(scanner, chromosome, variants):
    """Scan both alleles of `variants` in their context, and keep the best hits that overlap them.

    Returns a dict from (variant index, motif index) to a dict from allele name to site columns.
    """
    flank_length = 999
    contexts = []
    span_starts = []
    span_ends = []
    for pos, ref, alt in variants:
        context = chromosome[pos - 1 - flank_length : pos + len(ref) + flank_length]
        edited, start, ends = reference_analyses.find_changed_span(
            context, flank_length + 1, ref, alt
        )
        contexts += context, edited
        span_starts += start, start
        span_ends += ends
    hits = scanner.scan(contexts)
    is_overlapping = hits.start < np.array(span_ends)[hits.sequence_index]
    is_overlapping &= hits.end > np.array(span_starts)[hits.sequence_index]

    best_hits = {}
    for row in np.flatnonzero(is_overlapping).tolist():
        variant_index, allele_index = divmod(int(hits.sequence_index[row]), 2)
        sites = best_hits.setdefault((variant_index, int(hits.motif_index[row])), {})
        allele_name = ALLELE_NAMES[allele_index]
        if allele_name not in sites or hits.score[row] > sites[allele_name]["score"]:
            sites[allele_name] = {
                "score": hits.score[row],
                "pvalue": hits.pvalue[row],
                "start": hits.start[row] + variants[variant_index].pos - 1 - flank_length,
                "strand": hits.strand[row],
            }
    return best_hits


def test_real_variants_equal_scans_of_the_edited_chromosome(
    data_directory, chromosome, jaspar_scanner, tmp_path
):
    # One test for both files: most of its time goes to the score distributions, which they share.
    for name in ("NA12878_GIAB_chr20_10Mb", "indels_chr20"):
        with gzip.open(data_directory / "variants" / f"{name}.vcf.gz", "rt") as file:
            lines = [line.rstrip("\n").split("\t") for line in file if not line.startswith("#")]
        records = [(int(pos), ref, alts) for _, pos, _, ref, alts, *_ in lines]
        variants = split_alleles(records)
        expected = find_best_overlapping_hits(jaspar_scanner, chromosome, variants)
        table = fastscan.variants(jaspar_scanner, {"c": chromosome}, write_vcf(tmp_path, records))
        assert len(table) == len(expected) > 500
        rows = table.to_pandas().to_dict("records")
        for row, (variant_index, motif_index) in zip(rows, sorted(expected), strict=True):
            assert (row["pos"], row["ref"], row["alt"]) == variants[variant_index]
            assert row["motif"] == jaspar_scanner.motifs[motif_index].id
            for allele_name in ALLELE_NAMES:
                site = expected[variant_index, motif_index].get(allele_name)
                if site is None:
                    assert row[f"{allele_name}_pvalue"] > 1e-4
                else:
                    assert {key: row[f"{allele_name}_{key}"] for key in site} == site


def test_delta_excludes_the_background_at_a_cpg(tmp_path):
    counts = 96 * encode_one_hot("GATTCAAG") + 1
    counts[5] = [60, 1, 38, 1]  # The model prefers CA, and the background makes CG rare.
    dinucleotide_counts = np.ones((4, 4))
    dinucleotide_counts[1, 2] = 0.05
    background = fastscan.Background(dinucleotide_counts)
    scanner = fastscan.Scanner([fastscan.Motif.from_counts(counts)], background)
    table = fastscan.variants(scanner, {"c": "CCGATTCAAGCC"}, write_vcf(tmp_path, [(8, "A", "G")]))
    assert table["alt_score"][0] > table["ref_score"][0] + 2
    assert table["delta"].tolist() == pytest.approx([np.log2(38.25 / 60.25)], abs=1e-4)


@pytest.mark.parametrize(("mask_lowercase", "row_count"), [(False, 1), (True, 0)])
def test_variant_at_a_masked_base_creates_no_site(tmp_path, mask_lowercase, row_count):
    motif = make_consensus_motif("GATTACAG")
    scanner = fastscan.Scanner(motif, UNIFORM, mask_lowercase=mask_lowercase)
    vcf_path = write_vcf(tmp_path, [(3, "T", "G")])
    assert len(fastscan.variants(scanner, {"c": "cctATTACAGCC"}, vcf_path)) == row_count


def test_regions_select_the_variants_that_overlap_them(tmp_path):
    records = [(pos, "A", "C") for pos in (10, 11, 20, 21)] + [
        (8, "AAAA", "CCAA"),
        (8, "AAAA", "CCAC"),
    ]
    vcf_path = write_vcf(tmp_path, records)
    genome = {"b": "A" * 50, "c": "A" * 50}
    scanner = fastscan.Scanner(make_consensus_motif("A" * 8), UNIFORM)
    regions = [("c", 10, 20), ("b", 0, 50), ("c", 12, 14), ("c", 9, 9)]
    table = fastscan.variants(scanner, genome, vcf_path, regions=regions)
    assert list(zip(table.pos, table.ref, strict=True)) == [(11, "A"), (20, "A"), (8, "AAAA")]
    empty_table = fastscan.variants(scanner, genome, vcf_path, regions=[("b", 0, 50)])
    assert empty_table.to_pandas().shape == (0, len(variant_effects.COLUMN_TYPES))


def test_genome_shard_is_rejected(examples):
    scanner = fastscan.Scanner(make_consensus_motif("GATTACAG"), UNIFORM)
    shard = open_sequences(examples / "genome.fa").shard(0, 2)
    with pytest.raises(fastscan.InputError, match="split the VCF"):
        fastscan.variants(scanner, shard, examples / "variants.vcf")


def test_multiple_testing_threshold_is_rejected(tmp_path):
    scanner = fastscan.Scanner(make_consensus_motif("GATTACAG"), UNIFORM, qvalue=0.1)
    with pytest.raises(fastscan.InputError, match="single sites"):
        fastscan.variants(scanner, {"c": "A"}, write_vcf(tmp_path, [(1, "A", "C")]))


@pytest.fixture(scope="module")
def command(examples):
    """The arguments of the `variants` command, up to the VCF file."""
    return "variants", examples / "motifs.jaspar", examples / "genome.fa"


@pytest.fixture(scope="module")
def example_table(examples):
    genome_path = examples / "genome.fa"
    scanner = fastscan.Scanner(examples / "motifs.jaspar", fastscan.Background.fit(genome_path))
    return fastscan.variants(scanner, genome_path, examples / "variants.vcf")


def test_command_writes_the_rows_of_the_function(cli, command, examples, example_table):
    rows = cli(*command, examples / "variants.vcf").rows
    assert len(example_table) >= 12
    assert tuple(rows[0]) == example_table.columns == tuple(variant_effects.COLUMN_TYPES)
    for name, dtype in variant_effects.COLUMN_TYPES.items():
        format_spec = ""
        if dtype is float:
            format_spec = ".3e" if "pvalue" in name else "z.3f"
        expected = [format(value, format_spec) for value in example_table[name]]
        assert [row[name] for row in rows] == expected


def test_command_rejects_or_skips_an_unknown_chromosome(cli, command, example_table, tmp_path):
    vcf_path = write_vcf(tmp_path, [(1, "A", "C")])
    output_path = tmp_path / "effects.tsv"
    result = cli(*command, vcf_path, "-o", output_path)
    assert result.status == 1
    assert "no record 'c'" in result.err
    assert not output_path.exists()
    result = cli(*command, vcf_path, "--skip-invalid")
    assert result.out.split() == list(example_table.columns)
    assert "skipped 1 variants" in result.err


def test_output_suffix_selects_the_format(cli, command, examples, example_table, tmp_path):
    expected = example_table.to_arrow().to_pandas()
    output_path = tmp_path / "effects.parquet"
    row_counts = {examples / "variants.vcf": len(expected), write_vcf(tmp_path, []): 0}
    for vcf_path, row_count in row_counts.items():
        assert cli(*command, vcf_path, "-o", output_path).status == 0
        pd.testing.assert_frame_equal(pd.read_parquet(output_path), expected[:row_count])
    result = cli(*command, examples / "variants.vcf", "-o", tmp_path / "effects.bed")
    assert result.status == 2
    assert "parquet" in result.err.lower()
