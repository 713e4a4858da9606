"""Promoters from GTF and GFF3 files."""

import pytest

from fastscan import FastscanWarning, InputError, read_promoters, read_regions
from tests.support.reference_sequences import format_fasta
from tests.support.sequence_samples import (
    ANNOTATION_DIALECTS,
    BED,
    GFF3,
    PROMOTERS,
    REGION_GENOME,
    fetch_regions,
    slice_regions,
)

GENE_ATTRIBUTES = 'gene_id "a"; transcript_id "t";'
GENE_ROWS = [
    ("exon", 101, 120, GENE_ATTRIBUTES),
    ("gene", 101, 150, GENE_ATTRIBUTES),
    ("exon", 141, 150, GENE_ATTRIBUTES),
]
TRANSGENE_ATTRIBUTES = 'transcript_id "u"; gene_id "GFP";'
TRANSGENE_ROWS = [
    ("exon", 301, 320, TRANSGENE_ATTRIBUTES),
    ("exon", 341, 350, TRANSGENE_ATTRIBUTES),
]
# The rows, and the label, first base and last base of each expected feature.
MERGING_CASES = {
    "a name at two loci": (
        [("gene", 101, 150, "Name=a"), ("gene", 301, 350, "Name=a")],
        [("a", 101, 150), ("a", 301, 350)],
    ),
    "a transcript at two loci": (
        [
            ("transcript", 101, 150, GENE_ATTRIBUTES),
            ("transcript", 301, 350, GENE_ATTRIBUTES),
            ("transcript", 301, 350, GENE_ATTRIBUTES),
        ],
        [("t", 101, 150), ("t", 301, 350)],
    ),
    "one ID in two rows": (
        [("gene", 101, 150, "ID=a"), ("gene", 301, 350, "ID=a")],
        [("a", 101, 350)],
    ),
    "exon-only gene last": (GENE_ROWS + TRANSGENE_ROWS, [("a", 101, 150), ("GFP", 301, 350)]),
    "exon-only gene first": (TRANSGENE_ROWS + GENE_ROWS, [("GFP", 301, 350), ("a", 101, 150)]),
    "an exon with two parents": (
        [
            ("exon", 101, 110, "Parent=s"),
            ("exon", 121, 130, "Parent=t"),
            ("exon", 141, 150, "Parent=s,t"),
        ],
        [("s", 101, 150), ("t", 121, 150)],
    ),
}


@pytest.mark.parametrize("strand", ["+", "-"])
@pytest.mark.parametrize("case", MERGING_CASES)
def test_every_feature_has_one_promoter(write_file, case, strand):
    rows, features = MERGING_CASES[case]
    content = "".join(
        f"c\t.\t{feature_type}\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n"
        for feature_type, start, end, attributes in rows
    )
    if strand == "+":
        expected = [("c", start - 21, start + 4, label) for label, start, _ in features]
    else:
        expected = [("c", end - 5, end + 20, label) for label, _, end in features]
    assert list(read_promoters(write_file(content), 20, 5)) == expected


@pytest.mark.parametrize("dialect", ANNOTATION_DIALECTS)
def test_promoters_follow_the_strand_and_are_clipped(write_file, dialect):
    label_prefix, content = ANNOTATION_DIALECTS[dialect]
    path = write_file(content)
    expected = slice_regions(
        (*promoter, f"{label_prefix}{index}") for index, promoter in enumerate(PROMOTERS)
    )
    assert fetch_regions(read_promoters(path, 100, 10)) == expected
    genome = write_file(format_fasta(REGION_GENOME.items()), "genome.fa")
    regions = read_regions(path, upstream=100, downstream=10, skip_invalid=False)
    assert fetch_regions(regions, genome) == expected


def test_feature_selects_the_row_type(write_file):
    promoters = read_promoters(write_file(GFF3), 100, feature="mRNA")
    assert next(iter(promoters)) == ("chr1", 405, 505, "t0")


def test_unstranded_genes_are_skipped_with_a_warning(write_file):
    with pytest.warns(FastscanWarning, match="skipped 2 features that have no strand"):
        assert read_promoters(write_file(GFF3.replace("\t-\t", "\t.\t"))).labels == ["g0", "g2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BED, "expected GTF or GFF3"),
        ("c\t.\tregion\t1\t9\t.\t+\t.\n", "no rows of type gene"),
        (GFF3.replace("501", "901"), "line 1: expected 1 <= start <= end"),
        (GFF3.replace("+", "1"), "line 1: strand is '1'"),
        (GFF3.replace("280", "301"), "line 7: .* assembly"),
        (GFF3.replace("31\t90", "301\t390"), "line 5: .* assembly"),
    ],
    ids=range(6),
)
def test_invalid_annotation_raises(write_file, content, message):
    with pytest.raises(InputError, match=message):
        fetch_regions(read_promoters(write_file(content), 100))


def test_promoter_options_require_regions(cli, examples):
    status, _, stderr = cli(
        "scan", examples / "motifs.jaspar", examples / "genome.fa", "--upstream", 5
    )
    assert status == 2
    assert "--upstream needs --regions" in stderr


def test_feature_requires_an_annotation(write_file):
    with pytest.raises(InputError, match="expected a gene annotation"):
        read_regions(write_file(BED), feature="transcript")


def test_empty_promoters_raise(write_file):
    with pytest.raises(InputError, match="at least one base"):
        read_promoters(write_file(GFF3), 0, 0)
