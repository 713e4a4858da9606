"""The readers of the individual formats, and the inference of value types and layouts."""

import bz2
import gzip

import numpy as np
import pytest

from fastscan import InputError
from tests.support.motif_samples import (
    COUNTS,
    JASPAR,
    MARKOV_SAMPLES,
    MATRIX_SAMPLES,
    MEME,
    SAMPLE_TEXTS,
    TRANSFAC,
    WIDTH,
    format_rows,
    get_probabilities,
    smooth_counts,
)
from tests.support.reference_models import enumerate_kmers
from tests.support.reference_sequences import compress_bgzf


def assert_has_counts(motifs, counts, pseudocount=1):
    """Assert that `motifs` is one PSSM, and that it was derived from `counts`."""
    (motif,) = motifs
    np.testing.assert_allclose(get_probabilities(motif), smooth_counts(counts, pseudocount))


@pytest.mark.parametrize("dialect", MATRIX_SAMPLES)
def test_every_dialect_gives_the_same_matrix(read_content, dialect):
    sample = MATRIX_SAMPLES[dialect]
    (motif,) = read_content(sample.text)
    assert (motif.id, motif.name, motif.kind) == (sample.id, sample.name, "pssm")
    assert_has_counts([motif], COUNTS)
    assert_has_counts(read_content(sample.text, pseudocount=8), COUNTS, pseudocount=8)


@pytest.mark.parametrize("dialect", MARKOV_SAMPLES)
def test_markov_dialects_give_reference_probabilities(read_content, dialect):
    sample = MARKOV_SAMPLES[dialect]
    (motif,) = read_content(sample.text)
    assert (motif.kind, motif.width) == ("markov", WIDTH)
    kmers = enumerate_kmers(WIDTH)
    expected = [sample.compute_probability(kmer) for kmer in kmers.tolist()]
    np.testing.assert_allclose(np.exp2(motif.log2_prob(kmers)), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        (">M\n0.5 90.25 0 1\n30 2 1.5 0\n", [[0.5, 90.25, 0, 1], [30, 2, 1.5, 0]]),
        (">M\n1.5 2.5 0 1\n3 2 0 0\n", [[1.5, 2.5, 0, 1], [3, 2, 0, 0]]),
        (">M\nA [.5 2]\nC [1.5 0]\nG [0 0]\nT [0 7.5]\n", [[0.5, 1.5, 0, 0], [2, 0, 0, 7.5]]),
        (">M\n1 0 0 0\n0 1 0 0\n0 3 2 0\n", [[1, 0, 0, 0], [0, 1, 0, 0], [0, 3, 2, 0]]),
        (">M\n0.333 0.333 0.333 0\n1 0 0 0\n", [[200 / 3] * 3 + [0], [200, 0, 0, 0]]),
        (">M\nA [1]\nC [2]\nG [3]\nT [4]\n", [[1, 2, 3, 4]]),
        ("1 2 3 4\n", [[1, 2, 3, 4]]),
        ("1 2 3 5\n\n5 6 7 8\n9 1 2 3\n", [[1, 2, 3, 5], [5, 6, 7, 8], [9, 1, 2, 3]]),
        (
            "MOTIF M\nletter-probability matrix: w= 1 nsites= 1000.0 E= 4.8e-803\n.5 .5 0 0\n",
            [[500, 500, 0, 0]],
        ),
        ("MOTIF M\nletter-probability matrix: nsites= E= 0\n.5 .5 0 0\n", [[10, 10, 0, 0]]),
        ("ID M\nBA 10 sites\nP0 A C G T\n01 .5 .5 0 0\n//\n", [[5, 5, 0, 0]]),
    ],
)
def test_edge_case_values_give_expected_counts(read_content, text, counts):
    assert_has_counts(read_content(text), counts)


def test_weights_are_read_unchanged(read_content):
    weights = np.array([[1.25, -2, -0.5, 0], [0, 0, 0, 0], [-7, 1.5, -3, -1]])
    meme_header = "MEME version 4\nMOTIF M\nlog-odds matrix: alength= 4 w= 3\n"
    for text in (format_rows(weights), format_rows(weights.T), meme_header + format_rows(weights)):
        (motif,) = read_content(text)
        assert motif.is_weights
        assert motif.components[0].values.tolist() == weights.ravel().tolist()
    pair_weights = np.arange(-20, 28).reshape(3, 16) * np.resize([1, -1], 16)
    (motif,) = read_content(">D\n" + format_rows(pair_weights))
    expected = pair_weights[0, 1] + pair_weights[1, 6] + pair_weights[2, 11]
    assert motif.model_score("ACGT")[0] == expected


def test_values_option_resolves_ambiguous_numbers(read_content):
    rows = [[0.5, 1.25, 0.1, 2], [3.5, 0, 4, 0.25]]
    with pytest.raises(InputError, match=r"line 1: motif motifs: .*`values='counts'` or"):
        read_content(format_rows(rows))
    assert_has_counts(read_content(format_rows(rows), values="counts"), rows)
    assert read_content(format_rows(rows), values="weights")[0].score_range == (0.1, 6)
    assert read_content(format_rows(COUNTS), values="weights")[0].is_weights
    assert not read_content(MEME, values="weights")[0].is_weights


def test_layout_of_4x4_matrix_is_inferred_from_totals(read_content):
    counts = np.array([[90, 4, 3, 3], [80, 10, 5, 5], [1, 1, 97, 1], [70, 10, 10, 10]])
    assert_has_counts(read_content(format_rows(counts)), counts)
    assert_has_counts(read_content(format_rows(counts.T)), counts)


def test_ambiguous_layout_comes_from_option_or_other_matrices(read_content):
    ambiguous = format_rows(np.eye(4)[[1, 2, 0, 3]] * 96 + 1)
    with pytest.raises(InputError, match=r"4x4 matrix .* `layout='rows'` or `layout='columns'`"):
        read_content(ambiguous)
    assert read_content(ambiguous, layout="rows")[0].consensus == "CGAT"
    assert read_content(ambiguous, layout="columns")[0].consensus == "GACT"
    assert read_content(f">a\n{ambiguous}>b\n{format_rows(COUNTS)}")[0].consensus == "CGAT"
    assert read_content(f">a\n{ambiguous}>b\n{format_rows(COUNTS.T)}")[0].consensus == "GACT"
    assert read_content(format_rows(COUNTS), layout="columns")[0].width == 5


def test_layout_of_4x16_matrix_depends_on_totals_and_suffix(read_content):
    counts = (np.eye(4)[np.arange(16) % 4] * 96 + 1).T
    assert read_content(format_rows(counts))[0].consensus == "ACGT" * 4
    assert read_content(format_rows(counts), "a.dpcm")[0].width == 5
    weights = counts - 5
    with pytest.raises(InputError, match="4x16 matrix"):
        read_content(format_rows(weights))
    assert read_content(format_rows(weights), "a.dpwm")[0].kind == "dinucleotide"
    assert read_content(format_rows(weights), layout="columns")[0].kind == "pwm"


@pytest.mark.parametrize("width", [1, 2, 3, 5, 15, 17, 20, 200])
def test_unambiguous_widths_are_read_in_both_layouts(read_content, width):
    counts = np.resize(COUNTS, (width, 4))
    for title in ("", "M\n", ">M\n"):
        for rows in (counts, counts.T):
            assert_has_counts(read_content(title + format_rows(rows)), counts)


def test_untitled_matrices_get_numbered_ids(read_content):
    for text in (format_rows(COUNTS.T) + "\n", JASPAR.partition("\n")[2]):
        assert [motif.id for motif in read_content(text * 2)] == ["motifs_1", "motifs_2"]


def test_zero_count_requires_pseudocount(read_content):
    with pytest.raises(InputError, match=r"motif M1: position 1 contains a 0, .*pseudocount"):
        read_content(JASPAR, pseudocount=0)
    (motif,) = read_content("1 2 3 4", pseudocount=0)
    assert get_probabilities(motif)[0] == pytest.approx([0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (">M\n1 2 3 4\n1 2 3\n1 2 3 4\n", "line 3: motif M: a row has 3 numbers, expected 4"),
        (">M\nA [1 2]\nC [1]\nG [1 2]\nT [1 2]\n", "line 3: motif M: a row has 1 numbers"),
        (">M\nA [1 2]\nC [1 2]\nG [1 2]\n", "line 1: motif M: it has 3 rows, labeled A C G"),
        (">M\nA [1 2]\nC [1 2]\nC [1 2]\nT [1 2]\n", "motif M: .*labeled A C C T"),
        (">M\nA [ ]\nC [ ]\nG [ ]\nT [ ]\n", "line 1: motif M: it has no positions"),
        (JASPAR[:-4], "line 5: motif M1: row T has no closing"),
        (format_rows(COUNTS.T) * 5, "line 1: .*20 rows of 5 numbers"),
        (">M\n" + format_rows(np.resize(COUNTS, (16, 4)).T[:3]), "motif M: .*is a row missing"),
        (">M\n>N\n1 2 3 4\n", "line 1: motif M: it has no positions"),
        (">N\n1 2 3 4\n>M\n", "line 3: motif M: it has no positions"),
        (">M\n1 2 3 4\n1 nan 3 4\n", "line 3: motif M: position 2 contains NaN"),
        (">M\n0 0 0 0\n0 0 0 0\n", "line 2: motif M: position 1 contains only zeros"),
        (">M\n1 2 3 4\n1 -2 3 4\n1 2 3 4\n", "line 3: motif M: .*negative.*`values='weights'`"),
        (">M\n.5 .5 0 0\n.5 .9 0 0\n1 0 0 0\n", "line 3: motif M: position 2 sums to 1.4"),
        (">M\n1 2 3 4\nl 2 3 4\n1 2 3 4\n", "line 3: motif M: a row is labeled l"),
        (">M\n1 2 3 4\nnoise\n1 2 3 4\n", "line 3: motif M: 'noise' is not a number"),
        ("M\n1 2 3 4\nNA NA NA NA\n1 2 3 4\n", "line 3: motif M: 'NA' is not a number"),
        ("M\n1 2 3 4\n#DIV/0! 2 3 4\n", "line 3: motif M: '#DIV/0!' is not a number"),
        (">M\n0,5 0,5\n0,5 0,5\n0,0 0,0\n0,0 0,0\n", "line 2: motif M: '0,5' .*with a point"),
        (">M\nA 1 2\nC 1 2\nD 1 2\nE 1 2\n", "line 4: motif M: .*protein"),
        (">M\n1 2 3\n1 2 3\n", "line 1: motif M: it has 2 rows of 3 numbers"),
        (
            format_rows(COUNTS) + "\n" + format_rows(COUNTS),
            "line 6: .*may or may not start a new motif",
        ),
        ("Pos A C G T\n1 1 2 3 4\n3 1 2 3 4\n", "line 3: .*numbered 3"),
        ("Pos A C G T\n1 1 2 3\n2 1 2 3\n", "line 2: a value is missing"),
        (MEME.replace("w= 5", "w= 6"), "line 9: motif M1: it has 5 rows, but w= 6"),
        (MEME.replace("0.0 ", "", 1), "line 10: motif M1: a row has 3 numbers, expected 4"),
        (MEME.replace("w= 5", "").replace("\n0.9", "\nO.9"), "line 10: motif M1: 'O.9' is not"),
        (MEME.replace("nsites= 200", "nsites= -1"), "line 8: motif M1: it has -1 sites"),
        (MEME.replace("= ACGT", "= ACDEFGHIKLMNPQRSTVWY"), "line 3: .*is protein"),
        (MEME.replace("alength= 4", "alength= 20"), "line 9: motif M1: .*protein"),
        (MEME + "MOTIF M2\n", "line 16: motif M2: it has no positions"),
        (MEME + JASPAR, "line 16: found a JASPAR-style motif, expected MEME"),
        (JASPAR * 20 + MEME, "line 10\\d: "),
        (TRANSFAC + JASPAR, "line 15: found a JASPAR-style motif, expected TRANSFAC"),
        (JASPAR * 20 + TRANSFAC, "line 102: found a TRANSFAC-style motif, expected JASPAR"),
        (TRANSFAC.replace("\n05", "\nxx5"), "line 12: motif M1: 'xx5' is not a number"),
        (TRANSFAC + "AC M2\nXX\n//\n", "line 15: motif M2: it has no positions"),
        (SAMPLE_TEXTS["meme xml"][:-30], "line \\d+: the XML is malformed"),
        (SAMPLE_TEXTS["streme xml"].replace(" G=", " X=", 1), "motif M1: .*no number for G"),
        (SAMPLE_TEXTS["streme xml"].replace('"200"', '"nan"'), "motif M1: .*nan sites"),
        (
            SAMPLE_TEXTS["sites"] + ">M1 One 9\nACG\n",
            "motif M1: 1 of 201 sites .* on line 401 has 3 bases",
        ),
        (SAMPLE_TEXTS["adm"].replace("ADM_DI\tAC", "ADM_DI\tCA"), "line 2: .*expected ADM_DI AC"),
        (SAMPLE_TEXTS["adm"].rsplit("\n", 2)[0], "19 rows, expected 20"),
        (SAMPLE_TEXTS["ihbcp"].rstrip().rsplit("\n", 1)[0], "last position has 2 lines"),
        (SAMPLE_TEXTS["tffm"].replace('target="4"', 'target="1"'), "do not have the topology"),
        ("", "it is empty"),
        (">chr1\nACGTACGT\n", "sequences \\(FASTA\\); are the arguments swapped"),
        ("@read\nACGT\n+\nIIII\n", "FASTQ"),
        ("A 0.3\nC 0.2\nG 0.2\nT 0.3\n", "a background"),
        ("chr1\t10\t20\tpeak\t5\t+\n", "no matrix"),
        ("<html></html>", "not in a known motif format"),
        (JASPAR.encode("utf-16"), "UTF-16"),
        (compress_bgzf(JASPAR.encode())[:-28], "lacks bgzip's end marker"),
        (gzip.compress(JASPAR.encode())[:-12], "is truncated"),
        (bz2.compress(JASPAR.encode())[:20] + bytes(50), "cannot be decompressed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_file_raises_one_line_error_with_location(read_content, content, message):
    with pytest.raises(InputError, match=message) as exception_info:
        read_content(content)
    assert "motifs.txt" in str(exception_info.value)
    assert "\n" not in str(exception_info.value)
