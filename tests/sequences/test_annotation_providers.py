"""The feature hierarchies of annotation providers and gene finders.

The files imitate each provider's layout. Columns are type, start, end and attributes.
"""

import random
import warnings

import pytest

from fastscan import FastscanWarning, InputError, read_promoters, read_regions, select_genes

# The rows; then "label start gene_name" for each top-level feature, and for each transcript.
PROVIDERS = {
    "Ensembl GFF3": (
        """chromosome 1 900 ID=chromosome:1
        biological_region 50 60 logic_name=cpg
        ncRNA_gene 101 200 ID=gene:G1;Name=A;gene_id=G1
        lnc_RNA 111 200 ID=transcript:T1;Parent=gene:G1;Name=A-201;transcript_id=T1
        exon 111 200 Parent=transcript:T1;Name=E1
        gene 301 400 ID=gene:G2;gene_id=G2
        V_gene_segment 301 400 ID=transcript:T2;Parent=gene:G2
        CDS 311 400 ID=CDS:P2;Parent=transcript:T2""",
        "gene:G1 101 A, gene:G2 301 G2",
        "transcript:T1 111 A, transcript:T2 301 G2",
    ),
    "GENCODE GTF": (
        """gene 101 200 gene_id "G1.5"; gene_name "A"; level 2;
        transcript 101 200 gene_id "G1.5"; transcript_id "T1"; gene_name "A";
        exon 101 200 gene_id "G1.5"; transcript_id "T1"; gene_name "A";
        transcript 151 200 gene_id "G1.5"; transcript_id "T2"; gene_name "A";
        UTR 151 160 gene_id "G1.5"; transcript_id "T2"; gene_name "A";
        exon 171 200 gene_id "G1.5"; transcript_id "added";""",
        "G1.5 101 A",
        "T1 101 A, T2 151 A, added 171 A",
    ),
    "NCBI GFF3": (
        """region 1 900 ID=c:1..900
        gene 101 200 ID=gene-A;Name=A;gene=A
        primary_transcript 101 200 ID=rna-1;Parent=gene-A;gene=A
        miRNA 121 140 ID=rna-2;Parent=rna-1;gene=A
        exon 121 140 ID=exon-1;Parent=rna-2;gene=A
        pseudogene 301 400 ID=gene-B;Name=B
        exon 301 400 ID=id-B;Parent=gene-B
        gene 501 600 ID=gene-b3;Name=thrL;locus_tag=b3
        CDS 501 600 ID=cds-3;Parent=gene-b3;Name=NP_3;locus_tag=b3
        cDNA_match 701 800 ID=aln0;Target=NM_1 1 100 +""",
        "gene-A 101 A, gene-B 301 B, gene-b3 501 thrL",
        "rna-1 101 A, gene-B 301 B, gene-b3 501 thrL",
    ),
    "NCBI trans-splicing": (
        """gene 501 600 ID=gene-r;Name=rps12;part=1
        gene 101 200 ID=gene-r;Name=rps12;part=2""",
        "gene-r 501 rps12",
        "gene-r 501 rps12",
    ),
    "UCSC GTF": (
        """exon 101 120 gene_id "A"; transcript_id "NM_1";
        CDS 111 120 gene_id "A"; transcript_id "NM_1";
        exon 151 200 gene_id "A"; transcript_id "NM_2";""",
        "NM_1 101 A, NM_2 151 A",
        "NM_1 101 A, NM_2 151 A",
    ),
    "TAIR": (
        """gene 101 200 ID=AT1;Name=AT1
        mRNA 101 200 ID=AT1.1;Parent=AT1
        protein 111 190 ID=AT1.1-Protein;Derives_from=AT1.1
        CDS 111 190 Parent=AT1.1,AT1.1-Protein;
        transposable_element 301 400 ID=TE9
        transposable_element_gene 311 400 ID=AT2;Derives_from=TE9
        mRNA_TE_gene 321 400 ID=AT2.1;Parent=AT2
        exon 321 400 Parent=AT2.1""",
        "AT1 101 AT1, AT2 311 AT2",
        "AT1.1 101 AT1, AT2.1 321 AT2",
    ),
    "FlyBase GTF": (
        """gene 101 200 gene_id "FBgn1"; gene_symbol "Adh";
        mRNA 111 200 gene_id "FBgn1"; gene_symbol "Adh"; transcript_id "FBtr1";
        5UTR 111 120 gene_id "FBgn1"; gene_symbol "Adh"; transcript_id "FBtr1";
        gene 301 400 gene_id "FBgn2"; gene_symbol "p";
        pseudogene 311 400 gene_id "FBgn2"; gene_symbol "p"; transcript_id "FBtr2";
        exon 311 400 gene_id "FBgn2"; gene_symbol "p"; transcript_id "FBtr2";""",
        "FBgn1 101 Adh, FBgn2 301 p",
        "FBtr1 111 Adh, FBtr2 311 p",
    ),
    "miRBase": (
        """miRNA_primary_transcript 101 200 ID=MI1;Name=mir-1
        miRNA 121 140 ID=MIMAT1;Name=miR-1-5p;Derives_from=MI1""",
        "MI1 101 mir-1",
        "MI1 101 mir-1",
    ),
    "AUGUSTUS and BRAKER": (
        """gene 101 200 g1
        transcript 101 200 g1.t1
        CDS 111 200 transcript_id "g1.t1"; gene_id "g1";
        gene 301 400 g2
        transcript 301 400 g2.t1
        CDS 301 400 transcript_id "file_1_g2.t1"; gene_id "file_1_g2";""",
        "g1 101 g1, g2 301 g2",
        "g1.t1 101 g1, g2.t1 301 g2",
    ),
    "BRAKER without gene rows": (
        """transcript 101 200 jg1.t1
        CDS 111 200 transcript_id "jg1.t1"; gene_id "jg1";""",
        "jg1.t1 101 jg1.t1",
        "jg1.t1 101 jg1.t1",
    ),
    "SNAP": (
        """Einit 101 120 c-snap.1
        Exon 141 150 c-snap.1
        Eterm 181 200 c-snap.1
        Esngl 301 400 c-snap.2""",
        "c-snap.1 101 c-snap.1, c-snap.2 301 c-snap.2",
        "c-snap.1 101 c-snap.1, c-snap.2 301 c-snap.2",
    ),
    "JGI": (
        """exon 101 120 name "pg.1_#_4"; transcriptId 7
        CDS 111 120 name "pg.1_#_4"; proteinId 9; exonNumber 1
        start_codon 111 113 name "pg.1_#_4"
        exon 181 200 name "pg.1_#_4"; transcriptId 7""",
        "pg.1_#_4 101 pg.1_#_4",
        "pg.1_#_4 101 pg.1_#_4",
    ),
    "WormBase GFF2": (
        """Transcript 101 200 Transcript "B1.1" ; Gene "WBGene1"
        exon 101 120 Transcript "B1.1"
        coding_exon 111 120 Transcript "B1.1" ; CDS "B1"
        CDS 301 400 CDS "B2"
        coding_exon 301 320 CDS "B2"
        coding_exon 381 400 CDS "B2" ; Note "x" """,
        "B1.1 101 WBGene1, B2 301 B2",
        "B1.1 101 WBGene1, B2 301 B2",
    ),
    "GeneMark": (
        """gene 101 200 ID=gene_1;
        CDS 101 200 ID=1; Parent=gene_1; gene_type=native;
        gene 301 400 ID=gene_2;
        CDS 301 400 ID=2; Parent=gene_2; gene_type=native;""",
        "gene_1 101 gene_1, gene_2 301 gene_2",
        "gene_1 101 gene_1, gene_2 301 gene_2",
    ),
    "Prokka and Bakta": (
        """CDS 101 200 ID=P_1;Name=dnaA;gene=dnaA;locus_tag=P_1
        sig_peptide 101 130 note=predicted
        repeat_region 251 290 note=CRISPR
        tRNA 301 400 ID=P_2;locus_tag=P_2
        rRNA 501 600 Name=5S;product=5S ribosomal RNA""",
        "P_1 101 dnaA, P_2 301 P_2, 5S 501 5S",
        "P_1 101 dnaA, P_2 301 P_2, 5S 501 5S",
    ),
    "converted GenBank": (
        """gene 101 200 locus_tag=L1;gene=a
        CDS 111 200 locus_tag=L1;gene=a
        operon 301 600 ID=op1
        CDS 301 400 ID=x;Parent=op1
        CDS 501 600 ID=y;Parent=op1""",
        "L1 101 a, x 301 x, y 501 y",
        "L1 101 a, x 301 x, y 501 y",
    ),
}


def format_rows(rows, strand="+"):
    """Format `rows` as an annotation. On the minus strand they are mirrored within 1,000 bases."""
    lines = []
    for row in rows:
        feature_type, start, end, attributes = row.split(maxsplit=3)
        if strand == "-":
            start, end = 1001 - int(end), 1001 - int(start)
        lines.append(f"c\tsource\t{feature_type}\t{start}\t{end}\t.\t{strand}\t.\t{attributes}\n")
    return "".join(lines)


def describe_promoters(promoters):
    """Return the set of "label start gene_name", with starts as they were before mirroring."""
    rows = zip(
        promoters.labels, promoters.anchors, promoters.strands, promoters.gene_names, strict=True
    )
    return sorted(
        f"{label} {anchor + 1 if strand > 0 else 1000 - anchor} {gene_name}"
        for label, anchor, strand, gene_name in rows
    )


@pytest.mark.parametrize("provider", PROVIDERS)
def test_provider_gives_its_features_in_any_row_order(write_file, provider):
    text, top_level, transcripts = PROVIDERS[provider]
    rows = text.splitlines()
    rng = random.Random(0)
    for strand in "+-+-+-":
        path = write_file(format_rows(rows, strand))
        assert describe_promoters(read_promoters(path)) == sorted(top_level.split(", "))
        promoters = read_promoters(path, feature="transcript")
        assert describe_promoters(promoters) == sorted(transcripts.split(", "))
        rng.shuffle(rows)


def test_gene_feature_groups_transcripts_without_a_gene_row(write_file):
    path = write_file(format_rows(PROVIDERS["UCSC GTF"][0].splitlines()))
    assert describe_promoters(read_promoters(path, feature="gene")) == ["A 101 A"]


@pytest.mark.parametrize(("strand", "anchor"), [("+", 890), ("-", 19)])
def test_gene_in_two_rows_across_the_origin_is_one(write_file, strand, anchor):
    rows = ["region 1 900 ID=c;Is_circular=true", "gene 891 900 ID=g", "gene 1 20 ID=g"]
    content = format_rows(rows).replace("+", strand)
    assert read_promoters(write_file(content)).anchors.tolist() == [anchor]


def make_hierarchy(rng, index):
    """Make the rows of a random top-level feature `f<index>`, which may overlap others."""
    start = rng.randint(1, 500)
    span = f"{start} {start + 300 + index}"
    types = rng.choice(
        [["gene", "mRNA", "CDS"], ["gene", "CDS"], ["gene"], ["tRNA", "exon"], ["CDS"]]
    )
    rows = [f"{types[0]} {span} ID=f{index}"]
    parent = f"f{index}"
    for feature_type in types[1:]:
        rows += [f"{feature_type} {span} ID={parent}.{copy};Parent={parent}" for copy in "ab"]
        parent += ".a"
    return rows


def test_promoters_and_omissions_equal_the_top_level_features(write_file):
    rng = random.Random(0)
    for _ in range(100):
        strands = rng.choices("++--.", k=rng.randint(1, 12))
        content = "".join(
            format_rows(make_hierarchy(rng, index)).replace("+", strand)
            for index, strand in enumerate(strands)
        )
        lines = content.splitlines(keepends=True)
        if rng.random() < 0.5:
            rng.shuffle(lines)
        with warnings.catch_warnings(record=True, action="always") as caught:
            promoters = read_promoters(write_file("".join(lines)))
        expected = [f"f{index}" for index, strand in enumerate(strands) if strand != "."]
        assert sorted(promoters.labels) == sorted(expected)
        assert sum(int(str(item.message).split()[2]) for item in caught) == strands.count(".")


@pytest.fixture
def gene_annotation(write_file):
    rows = [
        "gene 101 200 ID=gene:ENSG01.4;Name=TP53;Dbxref=GeneID:7157",
        "mRNA 101 200 ID=T1;Parent=gene:ENSG01.4",
        "mRNA 151 200 ID=T2;Parent=gene:ENSG01.4",
        "gene 301 400 ID=ZK6.1;Name=dl;locus_tag=b2",
        "gene 501 600 ID=ZK6.2;Name=Dl",
    ]
    return write_file(format_rows(rows), "genes.gff3")


@pytest.mark.parametrize(
    ("gene", "expected"),
    [
        *((gene, ["T1", "T2"]) for gene in ("TP53", "Tp53", "ENSG01", "ENSG01.9", "7157")),
        *((gene, ["ZK6.1"]) for gene in ("ZK6.1", "dl", "b2")),
        ("T2", ["T2"]),
    ],
)
def test_gene_is_found_by_any_identifier(gene_annotation, gene, expected):
    assert read_promoters(gene_annotation, feature="transcript", genes=[gene]).labels == expected


@pytest.mark.parametrize(
    "content",
    [
        "TP53\n\ndl\r\nTP53\n",
        "TP53, dl\n",
        "log2FC\tsymbol\n1.5\tTP53\n2\tdl\n",
        '"","baseMean"\n"TP53",1\n"dl",2\n',
        '"","x"\n"1","TP53"\n"2","dl"\n',
    ],
)
def test_gene_list_is_read_as_tools_write_it(write_file, gene_annotation, content):
    selection = select_genes(read_promoters(gene_annotation), write_file(content))
    assert selection.selected.gene_names == ["TP53", "dl"]
    assert selection.others.labels == ["ZK6.2"]


def test_missing_genes_are_counted_and_named(gene_annotation):
    promoters = read_promoters(gene_annotation)
    with pytest.warns(FastscanWarning, match="2 of the 3 genes .*: ZK6.3, 1-Mar"):
        assert select_genes(promoters, ["ZK6.3", "dl", "1-Mar"]).missing == ["ZK6.3", "1-Mar"]
    with pytest.raises(InputError, match=r"none of the 1 genes .* such as gene:ENSG01\.4 or TP53"):
        select_genes(promoters, ["MYC"])


def test_symbols_as_labels_are_unique(gene_annotation):
    promoters = read_regions(gene_annotation, feature="transcript", region_label="name")
    assert promoters.labels == ["TP53|T1", "TP53|T2", "dl", "Dl"]


def test_public_annotation_has_every_gene_and_transcript(data_directory):
    path = data_directory / "annotation" / "human_hg19_chr20_refseq.gtf.gz"
    assert len(read_promoters(path)) == 779
    assert len(read_promoters(path, feature="transcript")) == 1825
