"""Tables as other tools export them, and options that span two inputs."""

import pytest

import fastscan

_UNIFORM = ("-b", "uniform", "--threads", "1")
_SITE = "GATTACAG"


@pytest.fixture(autouse=True)
def write_inputs(tmp_path, monkeypatch):
    """Write a motif, and a genome with its site at a:10-18, in the working directory."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "motif.txt").write_text(f"M\t{_SITE}\n")
    (tmp_path / "genome.fa").write_text(f">a\n{'C' * 10}{_SITE}{'C' * 82}\n")


@pytest.mark.parametrize(
    "text",
    [
        "#cmd=getDifferentialPeaksReplicates.pl -t x\tChr\tStart\tEnd\tStrand\np\ta\t11\t18\t+\n",
        "motif_id\tmotif_alt_id\tsequence_name\tstart\tstop\tstrand\nM\tX\ta\t11\t18\t+\n",
        "#pattern name\tsequence name\tstart\tstop\tstrand\nM\ta\t11\t18\t+\n",
        "chr\tstart (1-based)\tend\na\t11\t18\n",
        "end\tstart_1based\tchr\n18\t11\ta\n",
        "chr\thg38 start (1-based)\thg38 end\na\t11\t18\n",
        "chr\tstart (0-based)\tend (1-based)\na\t10\t18\n",
        "baseMean\tlog2FoldChange\na:10-18\t5.1\t2\n",
        '"liver" "lung" "skin"\n"a:10-18" 5 7 9\n',
        '"","liver","lung","skin"\n"a-10-18",5,7,9\n',
        "peak_id\tlogFC\na:10-18\t2\n",
    ],
)
def test_region_table_has_exact_coordinates(tmp_path, text):
    (tmp_path / "peaks.txt").write_text(text)
    assert [region[:3] for region in fastscan.read_regions("peaks.txt")] == [("a", 10, 18)]


def test_unknown_header_above_bed_rows_is_refused(tmp_path):
    (tmp_path / "peaks.txt").write_text("x\ty\tz\na:0-50\t10\t18\n")
    with pytest.raises(fastscan.InputError, match="line 1"):
        fastscan.read_regions("peaks.txt")


@pytest.mark.parametrize(
    ("text", "expected_site"),
    [
        ("a\t13\t14\tT\tC\n", "GATCACAG"),
        ("a\t14\t14\tT\tC\n", "GATCACAG"),
        ("a\t13\t7001\tT\tC\n", "GACTACAG"),
        ("##fileformat=VCFv4.2\na\t13\t14\tT\tC\n", "GACTACAG"),
    ],
)
def test_unnamed_end_column_is_not_a_variant_id(cli, tmp_path, text, expected_site):
    (tmp_path / "variants.txt").write_text(text)
    counts = [[97 if base == letter else 1 for base in "ACGT"] for letter in _SITE]
    fastscan.write_motifs([fastscan.Motif.from_counts(counts, id="M")], "motif.json")
    [row] = cli("variants", "motif.json", "genome.fa", "variants.txt", *_UNIFORM).rows
    assert expected_site in row.values()


def test_matrix_printed_by_biopython(tmp_path):
    rows = [
        f"{base}: " + " ".join("97.00" if base == letter else "1.00" for letter in _SITE)
        for base in "ACGT"
    ]
    (tmp_path / "counts.txt").write_text("\n".join(["    0 1 2 3 4 5 6 7", *rows]))
    [motif] = fastscan.read_motifs("counts.txt")
    assert motif.consensus == _SITE


def test_learn_refuses_the_suffix_before_reading_sites(cli):
    result = cli("learn", "missing.txt", "-o", "model.csv")
    assert result.status != 0
    assert "the suffix of model.csv" in result.err


@pytest.mark.parametrize("command", ["enrich", "evaluate"])
def test_feature_does_not_apply_to_a_bed_control(cli, tmp_path, command):
    (tmp_path / "genes.gff").write_text("a\tx\tgene\t29\t60\t.\t+\t.\tID=g\n")
    (tmp_path / "control.bed").write_text("a\t80\t90\n")
    arguments = [command, "motif.txt", "genome.fa", "--regions", "genes.gff", "--upstream", "28"]
    arguments += ["--control-regions", "control.bed", *_UNIFORM]
    result = cli(*arguments, "--feature", "gene")
    assert result.status == 0
    assert len(result.rows) == 1
    assert result.out == cli(*arguments).out


def test_consensus_column_named_motif_is_not_the_id(tmp_path):
    (tmp_path / "motifs.csv").write_text("tf,motif\nAP1,TGASTCA\nEbox,CACGTG\n")
    assert [motif.id for motif in fastscan.read_motifs("motifs.csv")] == ["AP1", "Ebox"]
