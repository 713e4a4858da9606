"""`fastscan fimo`, against FIMO's published output and against a direct implementation."""

import itertools
import shlex

import numpy as np
import pytest

from tests.support.scan_fixtures import write_fasta

MOTIF_TEXT = """MEME version 4

ALPHABET= ACGT

Background letter frequencies (from a file):
A 0.4 C 0.1 G 0.2 T 0.3

MOTIF first Alt extra
letter-probability matrix: alength= 4 w= 5 nsites= 12 E= 0
0.7 0.1 0.1 0.1
0.0 0.9 0.1 0.0
0.1 0.0 0.8 0.1
0.1 0.2 0.1 0.6
0.5 0.3 0.1 0.1

MOTIF second
letter-probability matrix: alength= 4 w= 4
0.1 0.1 0.7 0.1
0.8 0.0 0.1 0.1
0.0 0.1 0.0 0.9
0.2 0.6 0.1 0.1
"""
MOTIFS = [("first", "Alt", 12, slice(9, 14)), ("second", "", 20, slice(17, 21))]
NRDB = np.array([0.281774, 0.222020, 0.228876, 0.267330])
COMPLEMENTS = str.maketrans("ACGT", "TGCA")
RNG = np.random.default_rng(0)
RECORDS = {
    name: "".join(RNG.choice(list("ACGTacgtN"), 400, p=[0.2] * 4 + [0.045] * 4 + [0.02]))
    for name in ("chr2:1001-1400(-)_gene", "plain", "mm9_chr1_51_450_+")
}
ORIGINS = [("chr2", 1001), ("plain", 1), ("mm9_chr1", 51)]


def list_reference_rows(frequencies, strands="+-", pseudocount=0.1, origins=ORIGINS):
    """Return FIMO's rows at p <= 0.02 in the order of --text, by enumerating all k-mers."""
    if strands == "+-":
        frequencies = (frequencies + frequencies[::-1]) / 2
    rows = []
    for motif_id, alternate_id, site_count, lines in MOTIFS:
        counts = site_count * np.loadtxt(MOTIF_TEXT.splitlines()[lines])
        probabilities = (counts + pseudocount * frequencies) / (site_count + pseudocount)
        log_odds = np.log2(probabilities / frequencies)
        offset = np.floor(log_odds.min())
        scale = 1000 // (log_odds.max() - offset)
        cells = np.round((log_odds - offset) * scale)
        width = len(cells)
        kmers = np.array(list(itertools.product(range(4), repeat=width)))
        sums = cells[range(width), kmers].sum(axis=1)
        masses = frequencies[kmers].prod(axis=1)
        for (name, origin), sequence in zip(origins, RECORDS.values(), strict=True):
            for start, strand in itertools.product(range(len(sequence) - width + 1), strands):
                site = sequence[start : start + width]
                if strand == "-":
                    site = site.upper().translate(COMPLEMENTS)[::-1]
                if "N" in site:
                    continue
                total = cells[range(width), ["ACGT".index(base) for base in site.upper()]].sum()
                if (pvalue := masses[sums >= total].sum()) <= 0.02:
                    location = name, origin + start, origin + start + width - 1, strand
                    score = total / scale + offset * width
                    rows.append((motif_id, alternate_id, *location, score, pvalue, site))
    return rows


def parse_rows(text):
    header, *lines = (line for line in text.splitlines() if line and not line.startswith("#"))
    assert header.split("\t")[6:] == ["score", "p-value", "q-value", "matched_sequence"]
    return [line.split("\t") for line in lines]


def assert_rows_equal(rows, expected):
    assert len(expected) > 10
    assert [(*row[:6], row[9]) for row in rows] == [
        (*map(str, row[:6]), row[8]) for row in expected
    ]
    assert [float(row[6]) for row in rows] == pytest.approx([row[6] for row in expected], abs=1e-4)
    assert [float(row[7]) for row in rows] == pytest.approx([row[7] for row in expected], rel=5e-3)


@pytest.fixture
def fimo(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "motifs.meme").write_text(MOTIF_TEXT)
    write_fasta(tmp_path / "dna.fa", RECORDS)
    return lambda *options: cli("fimo", "--thresh", "0.02", *options, "motifs.meme", "dna.fa")


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("", {"frequencies": NRDB}),
        ("-norc -bgfile --nrdb--", {"frequencies": NRDB, "strands": "+"}),
        ("--bfile --uniform-- --motif-ps 2", {"frequencies": np.full(4, 0.25), "pseudocount": 2}),
        ("--bfile --motif--", {"frequencies": np.array([0.4, 0.1, 0.2, 0.3])}),
        ("--bfile order1.bg --norc", {"frequencies": np.array([1, 2, 3, 4]) / 10, "strands": "+"}),
        ("--no-pgc", {"frequencies": NRDB, "origins": [(name, 1) for name in RECORDS]}),
    ],
)
def test_text_output_equals_the_reference(fimo, tmp_path, options, settings):
    pair_lines = [f"{first}{second} 0.0625\n" for first in "ACGT" for second in "ACGT"]
    (tmp_path / "order1.bg").write_text("A 0.1\nC 0.2\nG 0.3\nT 0.4\n" + "".join(pair_lines))
    rows = parse_rows(fimo("--text", "--max-stored-scores", "1e0", *options.split()).out)
    assert_rows_equal(rows, list_reference_rows(**settings))
    assert {row[8] for row in rows} == {""}
    assert not (tmp_path / "fimo_out").exists()


def test_max_strand_keeps_the_better_strand_of_each_window(fimo):
    all_rows = list_reference_rows(NRDB)
    windows = itertools.groupby(all_rows, lambda row: row[:5])
    expected = [max(rows, key=lambda row: row[6]) for _, rows in windows]
    assert len(expected) < len(all_rows)
    assert_rows_equal(parse_rows(fimo("--text", "--max-strand").out), expected)


def test_skip_matched_sequence_implies_text_and_motif_selects_by_id(fimo):
    rows = parse_rows(fimo("--skip-matched-sequence", "--motif", "second").out)
    expected = [(*row[:8], "") for row in list_reference_rows(NRDB) if row[0] == "second"]
    assert_rows_equal(rows, expected)


def test_rna_motifs_scan_one_strand_with_their_own_background(fimo, tmp_path):
    rna_text = MOTIF_TEXT.replace("ACGT", "ACGU").replace("T 0.3", "U 0.3")
    (tmp_path / "motifs.meme").write_text(rna_text)
    expected = list_reference_rows(np.array([0.4, 0.1, 0.2, 0.3]), "+")
    assert_rows_equal(parse_rows(fimo("--text").out), expected)


def test_output_directory_has_three_consistent_files(fimo, tmp_path):
    assert "fimo.html" in fimo().err
    directory = tmp_path / "fimo_out"
    rows = parse_rows((directory / "fimo.tsv").read_text())
    expected = list_reference_rows(NRDB)
    expected.sort(key=lambda row: (row[7], row[4] if row[5] == "-" else row[3]))
    assert_rows_equal(rows, expected)

    gff_lines = ["##gff-version 3"]
    best_lines = {}
    record_order = [name for name, _ in ORIGINS]
    pvalues = {
        tuple(row): expected_row[7] for row, expected_row in zip(rows, expected, strict=True)
    }
    by_record = sorted(rows, key=lambda row: (row[0], record_order.index(row[2])))
    for _, group in itertools.groupby(by_record, lambda row: row[:3]):
        for rank, row in enumerate(group, 1):
            motif, alias, name, start, stop, strand, score, pvalue, qvalue, site = row
            label = f"{motif}-{alias}" if alias else motif
            gff_score = "%3.3g" % (-4.342 * np.log(pvalues[tuple(row)]))
            gff_lines.append(
                f"{name}\tfimo\tnucleotide_motif\t{start}\t{stop}\t{gff_score}\t{strand}\t.\t"
                f"Name={motif}_{name}{strand};Alias={alias};ID={label}-{rank}-{name};"
                f"pvalue={pvalue};qvalue={qvalue};sequence={site};"
            )
            fields = name, int(start) - 1, stop, motif, 450, strand, score, pvalue, qvalue
            line = "\t".join(map(str, [*fields, (len(site) - 1) // 2]))
            best_lines.setdefault((motif, name), []).append((pvalues[tuple(row)], int(start), line))
    assert (directory / "fimo.gff").read_text().splitlines() == gff_lines
    narrowpeak = (directory / "best_site.narrowPeak").read_text()
    assert sorted(narrowpeak.splitlines()) == sorted(min(lines)[2] for lines in best_lines.values())
    assert fimo("--best-site").out == narrowpeak


def test_qvalue_threshold_selects_the_rows_with_that_qvalue(fimo, tmp_path):
    write_fasta(tmp_path / "dna.fa", {**RECORDS, "planted": "ACGTATTGATC" * 9})
    fimo("--thresh", "0.5", "--oc", "all")
    fimo("--thresh", "0.5", "--qv-thresh", "--oc", "passing")
    rows = parse_rows((tmp_path / "all/fimo.tsv").read_text())
    expected = [row for row in rows if float(row[8]) <= 0.5]
    assert 0 < len(expected) < len(rows)
    assert parse_rows((tmp_path / "passing/fimo.tsv").read_text()) == expected


def test_run_without_sites_writes_headers(fimo, tmp_path):
    assert fimo("--thresh", "1e-9", "--verbosity", "1") == (0, "", "")
    assert parse_rows((tmp_path / "fimo_out/fimo.tsv").read_text()) == []
    assert parse_rows(fimo("--thresh", "1e-9", "--text").out) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--psp priors.wig", "--psp is not supported"),
        ("-alpha 1", "--alpha is not supported"),
        ("--qv-thresh --text", "--qv-thresh cannot be combined"),
        ("--o .", "exists: --oc overwrites it"),
        ("--motif Alt", "no motif has the ID Alt"),
        ("--bfile dna.fa", "not a background file"),
    ],
)
def test_invalid_command_lines_are_refused_and_leave_no_output(fimo, tmp_path, options, message):
    status, _, error = fimo(*options.split())
    assert status != 0
    assert message in error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dna.fa", "motifs.meme"]


def test_invalid_motif_is_refused_unless_another_is_selected(fimo, tmp_path):
    expected = fimo("--text", "--thresh", "0.02", "--motif", "first").out
    (tmp_path / "motifs.meme").write_text(MOTIF_TEXT.replace("0.2 0.6", "0.2 nan"))
    for selection in ([], ["--motif", "second"]):
        status, output, error = fimo("--text", *selection)
        assert (status, output) == (1, "")
        assert "line 21: motif second: position 4 contains NaN" in error
    assert fimo("--text", "--thresh", "0.02", "--motif", "first").out == expected


@pytest.mark.parametrize(
    "result_name",
    ["fimo-mm9-promoters/fimo.tsv", "fimo-mexr/results.tsv", "fimo-mexr/results-norc.tsv"],
)
def test_published_command_line_gives_the_published_rows(
    cli, data_directory, tmp_path, result_name
):
    result_path = data_directory / "reference-outputs" / result_name
    expected_text = result_path.read_text()
    *options, motif_path, fasta_path = shlex.split(expected_text.splitlines()[-1])[2:]
    directory_index = 1 + next(i for i, text in enumerate(options) if text in ("-o", "--oc"))
    options[directory_index] = tmp_path / "output"
    paths = [
        next(result_path.parent.glob(path.rpartition("/")[2] + "*"))
        for path in (motif_path, fasta_path)
    ]
    assert cli("fimo", *options, *paths)[0] == 0
    rows = parse_rows((tmp_path / "output/fimo.tsv").read_text())
    expected = parse_rows(expected_text)
    # FIMO sums each strand's p-values separately, so rounding errors decide the order of some ties.
    assert [row[7] for row in rows] == [row[7] for row in expected]
    rows.sort()
    expected.sort()
    assert [row[:8] + row[9:] for row in rows] == [row[:8] + row[9:] for row in expected]
    ratios = np.array([float(row[8]) for row in rows]) / [float(row[8]) for row in expected]
    print(f"\n{len(rows)} identical rows; q-value ratios {ratios.min():.3f} to {ratios.max():.3f}")
    assert abs(ratios - 1).max() < 0.1
