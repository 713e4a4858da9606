"""Alleles from VCF files."""

import gzip
import random

import pytest

from fastscan import FastscanWarning, InputError
from fastscan.sequences.variants import Alleles, read_variants
from tests.support.reference_sequences import compress_bgzf, format_fasta, make_sequence
from tests.support.sequence_samples import VCF, VCF_BODY, VCF_GENOME, VCF_HEADER

ALLELES = [
    ("chr1", 1, "first", "A", "G", "NNNACGT", "NNNGCGT"),
    ("chr1", 4, ".", "TAC", "T", "ACGTacgtR", "ACGTgtR"),
    ("chr1", 4, ".", "TAC", "TACAC", "ACGTacgtR", "ACGTACACgtR"),
    ("chr2", 1, "all", "GAT", "C", "NNNGATNNN", "NNNCNNN"),
    ("chr1", 9, "iupac", "N", "C", "cgtRACC", "cgtCACC"),
    ("chr1", 9, "reduced", "A", "C", "cgtRACC", "cgtCACC"),
    ("chr1", 20, "last", "T", "TT", "AAGUNNN", "AAGTTNNN"),
]
DIALECTS = {
    "clean": VCF,
    "no header": VCF_BODY,
    "gzip": gzip.compress(VCF.encode()),
    "bgzip": compress_bgzf(VCF.encode()),
    "bom, crlf and blank lines": "\ufeff" + VCF.replace("\n", "\r\n\r\n"),
    "spaces": VCF.replace("\t", " "),
    "tabs and spaces": VCF.replace("\t", " \t"),
    "lowercase, header without hash": VCF_HEADER.replace("#CHROM", "CHROM") + VCF_BODY.lower(),
}


@pytest.fixture
def read_alleles(write_file):
    """A function that reads a VCF's content with a flank of 3, as one `Alleles` for each row."""

    def read_rows(content, genome=VCF_GENOME, **options):
        batches = read_variants(write_file(content, "in.vcf"), genome, 3, **options)
        return [Alleles(*row) for batch in batches for row in zip(*batch, strict=True)]

    return read_rows


@pytest.mark.parametrize("dialect", DIALECTS)
def test_contexts_are_alleles_with_flanks(read_alleles, write_file, dialect):
    for genome in (VCF_GENOME, write_file(format_fasta(VCF_GENOME.items(), 7))):
        for batch in (1, 2, 100):
            assert read_alleles(DIALECTS[dialect], genome, batch=batch) == ALLELES


def test_unsorted_variants_are_fetched_from_bgzip(read_alleles, write_file):
    bases = make_sequence(300_000, alphabet="ACGT")
    genome = write_file(compress_bgzf(format_fasta([("c", bases)]), 999))
    starts = random.Random(0).sample(range(3, 299_990), 900)
    content = "".join(f"c\t{start + 1}\t.\t{bases[start]}\tAC\n" for start in starts)
    contexts = [row.ref_context for row in read_alleles(content, genome, batch=50)]
    assert contexts == [bases[start - 3 : start + 4] for start in starts]


def test_long_deletion_has_complete_contexts(read_alleles):
    bases = make_sequence(300_000, alphabet="ACGT")
    (row,) = read_alleles(f"c\t11\t.\t{bases[10:-10]}\t{bases[10]}\n", {"c": bases})
    assert row.ref_context == bases[7:-7]
    assert row.alt_context == bases[7:11] + bases[-10:-7]


@pytest.mark.parametrize("content", [VCF_HEADER, ""], ids=["header", "empty"])
def test_file_without_variants_warns(read_alleles, content):
    with pytest.warns(FastscanWarning, match="no variants"):
        assert read_alleles(content) == []


def test_symbolic_alleles_are_counted_in_one_warning(read_alleles):
    alts = ["<DEL>", "*,G,<NON_REF>", ".", "A[chr2:1[", "]chr2:1]A", ".A", "A."]
    content = VCF_HEADER + "".join(f"chr1\t1\tfirst\tA\t{alt}\n" for alt in alts)
    with pytest.warns(FastscanWarning, match="skipped 8 symbolic .* line 3") as warnings:
        assert read_alleles(content) == ALLELES[:1]
    assert len(warnings) == 1


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("chr1 2 . G T", "REF at chr1:2 is G, but it is C .* assembly"),
        ("chr1 9 . C T", "REF at chr1:9 is C, but it is R"),
        ("chr2 3 . TA T", "chr2:3 is outside the 3 bases .* assembly"),
        ("chr2 0 . G T", "chr2:0 is outside"),
        ("3 1 . A G", "no record '3'"),
    ],
)
def test_invalid_variant_raises_or_is_skipped(read_alleles, row, message):
    content = f"{VCF_HEADER}{row}\n{VCF_BODY}{row}\n"
    with pytest.raises(InputError, match=rf"in\.vcf, line 3: .*{message}"):
        read_alleles(content)
    for batch in (1, 100):
        with pytest.warns(FastscanWarning, match="skipped 2 variants .* line 3") as warnings:
            assert read_alleles(content, skip_invalid=True, batch=batch) == ALLELES
        assert len(warnings) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("chr1\t1\t5\n", "line 1: .* CHROM, POS"),
        ("chr1\tx\t.\tA\tG\n", "line 1: .* CHROM, POS"),
        ("chr1\t1\t.\tA\t-\n", "ALT is '-'.* base before"),
        ("chr1\t1\t.\tA\tG/T\n", "ALT is 'G/T'"),
        ("chr1\t1\t.\t\tG\t.\n", "REF is ''"),
        (compress_bgzf(b"BCF\2\2\0\0"), "bcftools"),
    ],
)
def test_invalid_vcf_raises(read_alleles, content, message):
    with pytest.raises(InputError, match=message):
        read_alleles(content)


@pytest.mark.parametrize(
    ("file_name", "record_count"),
    [("NA12878_GIAB_chr20_10Mb.vcf.gz", 221), ("indels_chr20.vcf.gz", 194)],
)
def test_public_variants_match_sliced_genome(data_directory, write_file, file_name, record_count):
    genome = data_directory / "genome" / "human_GRCh37_chr20.fa.gz"
    _, _, sequence_lines = gzip.decompress(genome.read_bytes()).partition(b"\n")
    bases = sequence_lines.replace(b"\n", b"").decode()
    content = gzip.decompress((data_directory / "variants" / file_name).read_bytes()).decode()
    content = content.replace("\n20\t", "\nchr20\t")
    data_lines = [line for line in content.splitlines() if not line.startswith("#")]
    assert len(data_lines) == record_count
    expected = []
    for line in data_lines:
        _, pos, _, ref, alts, *_ = line.split("\t")
        start = int(pos) - 1
        end = start + len(ref)
        for alt in alts.split(","):
            expected.append(bases[start - 20 : start] + alt + bases[end : end + 20])
    (batch,) = read_variants(write_file(content), genome, 20)
    assert batch.alt_context == expected
