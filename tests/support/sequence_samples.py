"""Sample BED, GTF, GFF3 and VCF files, with the genomes and the results that belong to them."""

import gzip

from fastscan.sequences import open_sequences
from tests.support.reference_sequences import assemble_sequences, make_sequence

REGION_GENOME = {
    "chr1": make_sequence(2000, 1),
    "chr2": make_sequence(300, 2),
    "001": make_sequence(61, 3),
}


def slice_regions(rows):
    """Return the expected result of `fetch_regions` for (name, start, end, label) `rows`."""
    return [
        (name, start, REGION_GENOME[name][start:end], label) for name, start, end, label in rows
    ]


def fetch_regions(regions, genome=REGION_GENOME, chunk_size=100):
    """Read `regions` from `genome`, as `AssembledSequence` tuples."""
    return assemble_sequences([open_sequences(genome, regions)], chunk_size, 9)


BED_ROWS = [
    ("chr2", 100, 300, "b"),
    ("chr1", 0, 1000, "a"),
    ("chr1", 950, 1200, "c"),
    ("001", 7, 7, "d"),
]
BED = "".join("\t".join(map(str, row)) + "\n" for row in BED_ROWS)
BED_DIALECTS = {
    "clean": BED,
    "gzip": gzip.compress(BED.encode()),
    "crlf and bom": "\ufeff" + BED.replace("\n", "\r\n"),
    "concatenated with boms": "\ufeff" + BED.replace("\n", "\n\ufeff"),
    "cr": BED.replace("\n", "\r"),
    "no final newline": BED[:-1],
    "blank rows": BED.replace("\n", " \t\n\n\t\t\t\n"),
    "spaces": BED.replace("\t", "  "),
    "tabs and spaces": BED.replace("\t", " \t"),
    "first tab a space": BED.replace("\t", " ", 1).replace("\n", "\t0\t+\n"),
    "last tab a space": BED.replace("\tb", " b"),
    "commas": BED.replace("\t", ",") + ",,,\n",
    "semicolons": "sep=;\n" + BED.replace("\t", ";"),
    "quotes": "".join('"' + '"\t"'.join(map(str, row)) + '"\n' for row in BED_ROWS),
    "settings": 'browser position chr1:1-9\ntrack name="x y"\n# note\n' + BED + "track\n",
    "header": "Chromosome\tStart\tEnd\tName\n" + BED,
    "header with hash": "#chrom\tchromStart\tchromEnd\n" + BED,
    "narrowPeak": BED.replace("\n", "\t0\t.\t5.1\t-1\t2.5\t0\n"),
    "bed12": BED.replace("\n", "\t0\t-\t1\t2\t255,0,0\t2\t1,1,\t0,5,\n"),
    "formatted integers": (
        BED.replace("1000", "1e+03").replace("1200", "1,200").replace("950", "950.0")
    ),
}

GENES = [
    ("chr1", 501, 900, "+"),
    ("chr1", 501, 900, "-"),
    ("chr2", 31, 90, "+"),
    ("chr2", 9, 280, "-"),
]
# With 100 bases upstream and 10 downstream.
PROMOTERS = [("chr1", 400, 510), ("chr1", 890, 1000), ("chr2", 0, 40), ("chr2", 270, 300)]


def format_annotation(*features):
    """Format one row for each of `GENES` and each of `features`.

    A feature is its type, a template of its attributes, and the bases to trim from either end.
    """
    return "".join(
        f"{name}\tsome source\t{feature_type}\t{start + left_trim}\t{end - right_trim}\t.\t"
        f"{strand}\t.\t{attributes.format(gene_index)}\n"
        for gene_index, (name, start, end, strand) in enumerate(GENES)
        for feature_type, attributes, left_trim, right_trim in features
    )


_GTF = 'gene_id "g{0}"; transcript_id "t{0}"; note "a; ID b";'
GFF3 = format_annotation(("gene", "Name=x;ID=g{}", 0, 0), ("mRNA", "ID=t{0};Parent=g{0}", 5, 5))
# The prefix of the expected labels, and the file.
ANNOTATION_DIALECTS = {
    "gtf": (
        "g",
        format_annotation(("exon", _GTF, 9, 9), ("gene", _GTF, 0, 0), ("transcript", _GTF, 5, 5)),
    ),
    "gtf with spaces": (
        "g",
        format_annotation(("gene", _GTF, 0, 0)).replace("some ", "").replace("\t", " "),
    ),
    "transcripts": ("t", format_annotation(("transcript", _GTF, 0, 0), ("exon", _GTF, 9, 9))),
    "exons": (
        "t",
        format_annotation(("exon", _GTF, 40, 0), ("CDS", _GTF, 9, 9), ("exon", _GTF, 0, 40)),
    ),
    "gff3": ("g", "##gff-version 3\nchr1\t.\tregion\t1\t2000\t.\t.\t.\tID=chr1\n" + GFF3),
    "gff3 with sequences": ("g", GFF3 + "###\n##FASTA\n>chr1\nACGT\n"),
    "gff3 with escapes": ("a;b ", format_annotation(("ncRNA_gene", "ID=a%3Bb%20{}", 0, 0))),
}

VCF_GENOME = {"chr1": "ACGTacgtRACCGGTTAAGU", "chr2": "GAT"}
VCF_HEADER = "##fileformat=VCFv4.3\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
VCF_BODY = """\
chr1 1 first A G
chr1 4 . TAC T,TACAC
chr2 1 all GAT C
chr1 9 iupac N C
chr1 9 reduced A C
chr1 20 last T TT
""".replace(" ", "\t").replace("\n", "\t.\tPASS\tNOTE=a b;X=1,2\n")
VCF = VCF_HEADER + VCF_BODY
