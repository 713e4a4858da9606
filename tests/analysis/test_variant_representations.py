"""A variant's rows depend on its haplotype alone, not on its representation or its input format."""

import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastscan
from fastscan.sequences import haplotypes
from tests.support import generators
from tests.support.reference_gc_bins import (
    find_reference_bin,
    make_binned_background,
    make_varied_dna,
)
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM, make_consensus_motif

pytestmark = IGNORE_CONSENSUS_WARNING
INPUT_COLUMNS = ["chrom", "pos", "id", "ref", "alt"]


@pytest.fixture
def run_case(cli, tmp_path):
    """Run the command on a file of `variant_cases`, in a copy that takes the FASTA index."""
    shutil.copytree(Path(__file__).with_name("variant_cases"), tmp_path, dirs_exist_ok=True)

    def run_command(name, *options):
        paths = [tmp_path / file_name for file_name in ("motif.jaspar", "genome.fa", name)]
        return cli("variants", *paths, "-b", "uniform", *options)

    return run_command


def select_fields(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_padded_snv_has_the_delta_of_the_plain_snv(run_case):
    rows = select_fields(run_case("padded.vcf").rows, "alt", "delta", "effect")
    assert rows[:2] == [("T", "-6.282", "lost"), ("TGCCG", "-6.282", "lost")]


def test_site_that_survives_in_a_repeat_is_retained(run_case):
    rows = run_case("shifted.vcf").rows
    assert select_fields(rows, "delta", "effect") == [("0.000", "retained")] * 3
    assert len(set(select_fields(rows, *(rows[0].keys() - INPUT_COLUMNS)))) == 1


def test_variant_in_hard_masked_bases_is_counted(run_case):
    result = run_case("masked-genome.vcf")
    assert select_fields(result.rows, "id") == [("snv",)]
    assert "skipped 1 variants at bases that are N in the genome" in result.err


def test_missing_alleles_are_invalid(run_case):
    assert "line 3: REF is '.', expected bases" in run_case("missing-allele.vcf").err
    result = run_case("missing-allele.vcf", "--skip-invalid")
    assert select_fields(result.rows, "id") == [("snv",)]
    assert "skipped 2 variants" in result.err


def test_table_with_named_columns_is_read(run_case):
    assert select_fields(run_case("table.tsv").rows, "pos", "delta") == [("13", "-6.282")]


def list_representations(genome, haplotype, rng):
    """Return each minimal representation of the edit from `genome` to `haplotype`, padded."""
    genome = genome.upper()
    representations = []
    for start in range(len(genome) + 1):
        for end in range(start, min(start + 10, len(genome)) + 1):
            alt_end = end + len(haplotype) - len(genome)
            is_edit = genome[:start] == haplotype[:start] and genome[end:] == haplotype[alt_end:]
            if is_edit and end > start and alt_end > start:
                representations.append(
                    ("c", start + 1, genome[start:end], haplotype[start:alt_end])
                )
    representations = [
        representations[index] for index in rng.permutation(len(representations))[:12]
    ]
    return [*representations, ("c", 1, genome, haplotype)]


@pytest.mark.parametrize("mask_lowercase", [False, True])
def test_every_representation_gives_equal_rows(monkeypatch, mask_lowercase):
    # These limits make the search for a repeat widen its margins and split its batch.
    monkeypatch.setattr(haplotypes, "_INDEL_MARGIN", 1)
    monkeypatch.setattr(haplotypes, "_MAX_FETCHED_BASES", 300)
    rng = np.random.default_rng(int(mask_lowercase))
    motifs = [generators.make_motif(rng, "pssm", width, id=f"m{width}") for width in (2, 3, 6, 9)]
    background = generators.make_background(rng, 1)
    scanner = fastscan.Scanner(motifs, background, 0.2, mask_lowercase=mask_lowercase, threads=1)
    effects = set()
    for _ in range(50):
        units = [generators.make_dna(rng, rng.integers(1, 5)) for _ in range(5)]
        genome = "".join(unit * rng.integers(1, 6) for unit in units)
        start = rng.integers(len(genome))
        end = start + rng.choice([0, 1, 2, 4])
        inserted = ["", genome[start : start + rng.integers(1, 5)], rng.choice(units)][
            rng.integers(3)
        ]
        haplotype = genome[:start] + inserted + genome[end:]
        if haplotype == genome:
            continue
        genome = "".join(base.lower() if rng.random() < 0.08 else base for base in genome)
        representations = list_representations(genome, haplotype, rng)
        variants = [
            (chrom, pos, index, *alleles)
            for index, (chrom, pos, *alleles) in enumerate(representations)
        ]
        frame = fastscan.variants(scanner, {"c": genome}, variants).to_pandas()
        rows = frame.drop(columns=INPUT_COLUMNS).astype(str).to_numpy().tolist()
        assert rows == rows[: len(rows) // len(variants)] * len(variants)
        assert frame.id.nunique() in (0, len(variants))
        effects.update(frame.effect)
    assert effects == {"gained", "lost", "retained"}


GENOME = {"chr1": "CCCCGATTACAGCCCCGATTCAGCCCCGATTTACAGCC"}
VARIANTS = [("chr1", 7, "T", "C"), ("chr1", 20, "T", "TA"), ("chr1", 29, "AT", "A")]
FRAME = pd.DataFrame(VARIANTS, columns=["Chr", "Position", "Ref", "Alt"])
VCF_LINES = "chr1\t7\t.\tT\tC\nchr1\t20\t.\tT\tTA\nchr1\t29\t.\tAT\tA\n"
INPUTS = {
    "tuples with IDs": ((chrom, pos, "x", ref, alt) for chrom, pos, ref, alt in VARIANTS),
    "pandas": FRAME[["Alt", "Position", "Chr", "Ref"]],
    "pandas with float positions": FRAME.astype({"Position": float}),
    "pandas without names": pd.DataFrame(VARIANTS),
    "polars": pl.from_pandas(FRAME),
    "csv with an index": FRAME[["Ref", "Alt", "Chr", "Position"]].to_csv(),
    "quoted, as R writes": FRAME.to_csv(sep=" ", quoting=2, index_label=False),
    "semicolons": FRAME.to_csv(sep=";", index=False),
    "no header": FRAME.to_csv(sep="\t", index=False, header=False),
    "Ensembl names": VCF_LINES.replace("chr", ""),
    "MAF": "Chromosome\tStart_Position\tEnd_Position\tReference_Allele\tTumor_Seq_Allele2\n"
    "1\t7\t7\tT\tC\n1\t20\t21\t-\tA\n1\t30\t30\tT\t-\n",
    "BED": "#chrom start end ref alt\nchr1 6 7 T C\nchr1 20 20 - A\nchr1 28 30 AT A\n",
}


@pytest.fixture(scope="module")
def scanner():
    return fastscan.Scanner(make_consensus_motif("GATTACAG"), UNIFORM, 1e-4)


@pytest.mark.parametrize("name", INPUTS)
def test_every_input_form_gives_equal_rows(scanner, tmp_path, name):
    variants = INPUTS[name]
    if isinstance(variants, str):
        variants = tmp_path / "variants.txt"
        variants.write_text(INPUTS[name])
    expected = fastscan.variants(scanner, GENOME, VARIANTS).to_pandas()
    assert expected.effect.tolist() == ["lost", "gained", "gained"]
    frame = fastscan.variants(scanner, GENOME, variants).to_pandas()
    pd.testing.assert_frame_equal(
        frame.drop(columns=INPUT_COLUMNS), expected.drop(columns=INPUT_COLUMNS)
    )


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        (("chr1", 7, "T", "C"), "variant 0 is 'chr1', expected"),
        (7, "of type int"),
        ([("chr1", 6, "T", "C")], "variant 0: REF at chr1:6 is T, but it is A"),
        ([("chr1", 7.5, "T", "C")], "POS is '7.5'"),
        ([("chr1", 7, "T", np.nan)], "missing value"),
        (FRAME.rename(columns={"Ref": "A1", "Alt": "A2"}), "the columns are 'Chr Position A1 A2'"),
        (FRAME.rename(columns={"Position": "start"}), "expected the columns"),
        (FRAME.rename(columns={"Position": "start"}).assign(end=99), "POS is '7 to 99'"),
    ],
)
def test_invalid_variants_in_memory_are_refused(scanner, variants, message):
    with pytest.raises(fastscan.InputError, match=message):
        fastscan.variants(scanner, GENOME, variants)


def test_alleles_without_a_change_are_counted(scanner):
    with pytest.warns(fastscan.FastscanWarning, match="skipped 3 alleles that equal REF"):
        assert len(fastscan.variants(scanner, GENOME, [("chr1", 7, "T", "T,N,Y")])) == 0


def test_memory_does_not_grow_with_allele_length_times_motifs(cli, tmp_path):
    genome = generators.make_dna(np.random.default_rng(0), 410_000)
    (tmp_path / "genome.fa").write_text(f">c\n{genome}\n")
    (tmp_path / "one.vcf").write_text(f"c\t1\t.\t{genome[:400_000]}\t{genome[0]}\n")
    (tmp_path / "m.jaspar").write_text(
        "".join(f">m{i}\n9 0 1\n0 9 1\n0 0 9\n1 1 1\n" for i in range(150))
    )
    arguments = ["variants", *(tmp_path / name for name in ("m.jaspar", "genome.fa", "one.vcf"))]
    arguments += ["-b", "uniform", "-p", "0.02", "--threads", "1", "-o", tmp_path / "out"]
    assert cli(*arguments).status == 0  # This run loads the kernels.
    tracemalloc.start()
    cli(*arguments)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    output_bytes = (tmp_path / "out").stat().st_size
    assert output_bytes > 150 * 400_000
    assert peak_bytes < output_bytes


@pytest.mark.parametrize("mask_lowercase", [False, True])
def test_each_site_takes_the_gc_bin_of_its_own_haplotype(mask_lowercase):
    rng = np.random.default_rng(0)
    genome = make_varied_dna(900)
    background = make_binned_background()
    motifs = [generators.make_motif(rng, "pssm", width, id=f"m{width}") for width in (5, 8)]
    scanner = fastscan.Scanner(motifs, background, 0.02, mask_lowercase=mask_lowercase)
    variants = [
        ("c", start + 1, ref, alt)
        for start in range(0, len(genome) - 60, 11)
        if set(ref := genome[start : start + rng.choice([1, 60])]) <= set("ACGT")
        for alt in {"A", "C", "GC" * 20} - {ref}
    ]
    frame = fastscan.variants(scanner, {"c": genome}, variants).to_pandas()
    distributions = dict(zip(("m5", "m8"), scanner.config.tails.distributions, strict=True))
    bin_pairs = set()
    for row in frame.dropna().itertuples():
        edited = genome[: row.pos - 1] + row.alt + genome[row.pos - 1 + len(row.ref) :]
        ref_bin = find_reference_bin(
            background, genome, row.ref_start, len(row.ref_site), mask_lowercase
        )
        alt_bin = find_reference_bin(
            background, edited, row.alt_start, len(row.alt_site), mask_lowercase
        )
        assert row.ref_pvalue == distributions[row.motif][ref_bin].pvalue(row.ref_score)
        assert row.alt_pvalue == distributions[row.motif][alt_bin].pvalue(row.alt_score)
        bin_pairs.add((ref_bin, alt_bin))
    assert len(bin_pairs) > background.gc_bin_count
