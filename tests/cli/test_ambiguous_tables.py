"""Tables that resemble another format are read correctly, or refused with the cause."""

import pytest

import fastscan
from fastscan.formats.site_records import parse_site_records
from fastscan.sequences.variant_tables import VariantReader


@pytest.fixture
def write_table(tmp_path):
    def write_text(text):
        path = tmp_path / "table.txt"
        path.write_text(text)
        return path

    return write_text


@pytest.mark.parametrize(
    "text",
    [
        "585\t1\t100\t200\n586\t2\t140000\t140100\n",
        "9\t1\t1048000\t1049000\tp\n",
        "585\tchr1\t100\t200\n",
        "585\t463\t13\t6\t17\tchr1\t10000\t10468\n",
    ],
)
def test_unnamed_bin_column_is_refused(write_table, text):
    with pytest.raises(fastscan.InputError, match="UCSC's bin"):
        fastscan.read_regions(write_table(text))


def test_chromosome_that_equals_one_bin_is_read(write_table):
    regions = fastscan.read_regions(write_table("585\t1\t100\t200\n7\t1\t100\t200\n"))
    assert [region[:3] for region in regions] == [("585", 1, 100), ("7", 1, 100)]


@pytest.mark.parametrize("delimiter", ["\t", ",", " "])
@pytest.mark.parametrize("prefix", ["", "#"])
def test_numbered_labels_are_not_comments(write_table, delimiter, prefix):
    text = f"{prefix}name,chr,start,end\n#1,a,10,18\n# note\np,a,20,28\n#3,a,30,38\n"
    regions = fastscan.read_regions(write_table(text.replace(",", delimiter)))
    assert [region[3] for region in regions] == ["#1", "p", "#3"]


@pytest.mark.parametrize("delimiter", ["\t", " "])
@pytest.mark.parametrize("header", ["", "chr\tstart\tend\n"])
def test_commented_numeric_chromosome_is_counted_in_a_warning(write_table, header, delimiter):
    text = f"{header}#1\t10\t18\n2\t10\t18\n".replace("\t", delimiter)
    with pytest.warns(UserWarning, match="skipped 1 rows"):
        regions = fastscan.read_regions(write_table(text))
    assert [region[:3] for region in regions] == [("2", 10, 18)]


@pytest.mark.parametrize("delimiter", ["\t", ",", " "])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id,consensus\n#1,TGASTCA\n2,CACGTG\n", {"#1": "TGACTCA", "2": "CACGTG"}),
        ("#1,TGASTCA\nE,CACGTG\n", {"#1": "TGACTCA", "E": "CACGTG"}),
        ("id,A,C,G,T\n#1,1,1,9,1\n#1,9,1,1,1\nm,1,9,1,1\nm,1,1,1,9\n", {"#1": "GA", "m": "CT"}),
        ("pos,A,C,G,T\n#1,1,1,9,1\n#2,9,1,1,1\n#3,1,1,1,9\n", {"table": "GAT"}),
        ('A,C,G,T\n"#1",1,1,9,1\n"#2",9,1,1,1\n"#3",1,1,1,9\n', {"table": "GAT"}),
        ("A,C,G,T\n#1,1,1,9,1\n#2,9,1,1,1\n#3,1,1,1,9\n", {"table": "GAT"}),
    ],
)
def test_numbered_motif_rows_are_not_comments(write_table, delimiter, text, expected):
    motifs = fastscan.read_motifs(write_table(text.replace(",", delimiter)))
    assert {motif.id: motif.consensus for motif in motifs} == expected


@pytest.mark.parametrize(
    ("text", "consensus"),
    [
        ("pos A C G T\n#1 1 1 9 1\n2 9 1 1 1\n3 1 1 1 9\n", "AT"),
        (">m\n#9 1 1 1\n1 9 1 1\n1 1 9 1\n", "CG"),
        ("#1 TGASTCA\n2 CACGTG\n", "CACGTG"),
    ],
)
def test_commented_motif_row_is_counted_in_one_warning(write_table, text, consensus):
    with pytest.warns(UserWarning, match="skipped 1 rows") as warnings:
        [motif] = fastscan.read_motifs(write_table(text))
    assert (motif.consensus, len(warnings)) == (consensus, 1)


def test_motif_file_of_numbered_rows_alone_is_rejected_with_the_cause(write_table):
    with pytest.raises(fastscan.InputError, match="its rows start with #"):
        fastscan.read_motifs(write_table("#1 1 1 9 1\n#2 9 1 1 1\n"))


def test_numbered_prose_is_a_comment(write_table):
    assert len(fastscan.read_regions(write_table("#1. Call the peaks\na 10 18\n"))) == 1
    assert len(fastscan.read_motifs(write_table("#1. Count the sites\n>m\n1 9 1 1\n"))) == 1


@pytest.mark.parametrize("header", ["id site", "#id site", "site count"])
def test_numbered_site_rows_are_not_comments(header):
    suffix = " 1" if "count" in header else ""
    lines = [header, f"#1 GATTACAG{suffix}", f"#2 GATTACAT{suffix}"]
    assert parse_site_records("sites", enumerate(lines, 1)).texts == ["GATTACAG", "GATTACAT"]


@pytest.mark.parametrize("lines", [["#1 GATTACAG", "GATTACAT"], ["GATTACAT 2", "#1\tGATTACAG"]])
def test_numbered_site_row_without_a_header_is_counted_in_a_warning(lines):
    with pytest.warns(UserWarning, match="skipped 1 rows"):
        assert parse_site_records("sites", enumerate(lines, 1)).texts == ["GATTACAT"]


@pytest.mark.parametrize(
    "text",
    [
        "sequence,count\nGATTACAG,12\nGATTACAT,3\n",
        "id,site,count\n#1,GATTACAG,12\ns,GATTACAT,3\n",
        "     12 GATTACAG\n      3 GATTACAT\n",
    ],
)
def test_sites_with_counts_are_sites_and_not_motifs(write_table, text):
    records = parse_site_records("sites", enumerate(text.splitlines(), 1))
    assert (records.texts, records.weights) == (["GATTACAG", "GATTACAT"], [12, 3])
    with pytest.raises(fastscan.InputError, match="sites with counts"):
        fastscan.read_motifs(write_table(text))


@pytest.mark.parametrize("summit", [105, 4])
def test_manorm_table_is_one_based(write_table, summit):
    text = f"chr\tstart\tend\tsummit\tM_value\tA_value\na\t101\t120\t{summit}\t1.5\t6.1\n"
    regions = fastscan.read_regions(write_table(text))
    assert [region[:3] for region in regions] == [("a", 100, 120)]
    assert regions.anchors.tolist() == [104]


@pytest.mark.parametrize(("qualifier", "start"), [("hg38", 10), ("hg38 1-based", 11)])
def test_qualified_column_names_are_read(write_table, qualifier, start):
    text = f"Peak, Chromosome, Start ({qualifier}), End (hg38)\np, a, {start}, 18\n"
    assert list(fastscan.read_regions(write_table(text))) == [("a", 10, 18, "p")]


def test_coordinates_of_two_assemblies_are_refused(write_table):
    text = "Peak,Chr,Start (hg19),End (hg19),Start (hg38),End (hg38)\np,a,1,9,10,18\n"
    with pytest.raises(fastscan.InputError, match="expected chrom, start and end"):
        fastscan.read_regions(write_table(text))


@pytest.mark.parametrize("key", ["chr1:13:T:CA", "chr1-13-T-CA", "chr1_13_T_CA"])
def test_variant_key_is_split(write_table, key):
    [batch] = VariantReader(write_table(f"{key}\n"), skip_invalid=False).iter_batches(10)
    assert (batch.line_numbers.tolist(), batch.pos.tolist()) == ([1], [13])
    columns = batch.chrom, batch.id, batch.ref, batch.alt
    assert list(map(batch.decode_strings, columns)) == [["chr1"], [key], ["T"], ["CA"]]


@pytest.mark.parametrize(
    ("header", "is_transposed"),
    [("A C G T", False), ("[,1] [,2] [,3] [,4]", False), ("[,1] [,2] [,3] [,4] [,5]", True)],
)
def test_matrix_printed_by_r(write_table, header, is_transposed):
    counts = [["97" if base == letter else "1" for base in "ACGT"] for letter in "GATTC"]
    rows = zip(*counts, strict=True) if is_transposed else counts
    lines = [f"[{number},] {' '.join(row)}" for number, row in enumerate(rows, 1)]
    [motif] = fastscan.read_motifs(write_table("\n".join([f"     {header}", *lines])))
    assert motif.consensus == "GATTC"
