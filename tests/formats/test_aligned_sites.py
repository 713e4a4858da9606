import gzip
import warnings

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given, settings
from hypothesis import strategies as st

import fastscan
from fastscan import FastscanWarning, InputError, LimitError
from fastscan.learning import read_sites
from fastscan.models.kmers import decode_kmers

SITES = ["GATTAC", "GATTAA", "CATTAC"]


@pytest.fixture
def read_content(tmp_path):
    """Return a function that reads the sites and weights of a file with the given content."""

    def write_and_read(content, **options):
        path = tmp_path / "sites.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        sites = read_sites(path, **options)
        return decode_kmers(sites.kmers), sites.weights.tolist()

    return write_and_read


@pytest.mark.parametrize(
    "content",
    [
        "GATTAC\nGATTAA\nCATTAC",
        "\ufeff# comment\r\n gattac \r\n\r\nGAUUAA\t\r\nCATTAC\r\n",
        "GATTAC\rGATTAA\rCATTAC\r",
        "\ufeffGATTAC\n\ufeffGATTAA\nCATTAC\n",
        '"GATTAC",\n"GATTAA",\n,\n"CATTAC",\n',
        gzip.compress(b"GATTAC\nGATTAA\nCATTAC\n"),
        ">a\nGAT\nTAC\n; note\n>a\nGATTAA\n\n> c d\nCATTAC\n",
        ">MA1\tX\t1\nacnGATTACtt\n>MA1\tX\t2\nGATTAAa\n>MA1\tX\t3\nCATTAC\n",
        ">1\nccGATTACtt\n>2\nccGATTAAtt\n>3\nccCATTACtt\n",
        ">1\nGATTAC\n>2\nGATTAA\n>3\nttCATTAC\n",
        ">soft\nGATtac\n>masked\ngattaa\n>sites\nCATTAC\n",
        "Site\nGATTAC\nGATTAA\nCATTAC\n",
        "sequence\tname\tsite\nchr1\ta b\tGATTAC\nchr1\t\tGATTAA\n\tc\tCATTAC\n",
        'name,seq\n"a,b",GATTAC\nc,GATTAA\nd,CATTAC\n',
    ],
)
def test_every_layout_gives_the_same_sites(read_content, content):
    assert read_content(content) == (SITES, [1, 1, 1])


@pytest.mark.parametrize(
    "content",
    [
        "GATTAC 2\nGATTAA  0.5\nTTTTTT 0\nCATTAC 1e1\n",
        "GATTAC\t2\nGATTAA 0.5\nCATTAC\t10\n",
        "weight;site\n2;GATTAC\n.5;GATTAA\n10;CATTAC\n",
        ">a weight=2\nGATTAC\n>b x weight=0.5 y\nGATTAA\n>c\tweight=10\nCATTAC\n",
    ],
)
def test_weights_are_read_from_every_layout(read_content, content):
    assert read_content(content) == (SITES, [2, 0.5, 10])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "GATTAC\nGATTAC\n\nGATT\n",
            "1 of 3 sites are not 6 bases of ACGT: line 4 has 4 bases",
        ),
        (">a\nGATTAC\n>b c\nGANTAC\n>e\n", "'b c' on line 3 has 'N', 'e' on line 5 has 0 bases"),
        (">a\nccGATTAC\n>b\ncGATTACc\n>c\ncccATTAC\n", "'c' on line 5 has 5 bases"),
        ("GATTAC\n" * 9 + "GAT-AC\n" * 8, "line 14 has '-' and 3 more"),
        ("GATTAC 1\nGATTAA -1\n", "line 2 has the weight '-1'"),
        ("GATTAC\t1,5\n", "line 1 has the weight '1,5'"),
        ("GATTAC 1\nGATTAA\n", "line 2 has 1 field"),
        ("GATTAC\nGATTAA 3\n", "line 2 has 2 fields"),
        ("GATTAC 0\n", "weight of 0"),
        ("# nothing\n", "no sites"),
        ("site\n", "no sites"),
        ("A" * 251, "the limit is 250"),
        ("GATTAC 1e300\n", "the limit"),
    ],
)
def test_errors_name_the_file_and_the_defect(read_content, content, message):
    with pytest.raises(InputError, match=rf"sites\.txt: .*{message}"):
        read_content(content)


def test_utf16_file_raises(read_content):
    with pytest.raises(InputError, match=r"sites\.txt.*UTF-16"):
        read_content("GATTAC\n".encode("utf-16"))


def test_invalid_sites_are_skipped_with_their_weights(read_content):
    content = "GATTAC\nGANTAC\nGA\nCATTAC\n"
    with pytest.warns(FastscanWarning, match="2 of 4 sites .* line 2 has 'N', line 3 has 2 bases"):
        result = read_content(content, skip_invalid=True, weights=[1, 2, 3, 4])
    assert result == (["GATTAC", "CATTAC"], [1, 4])


def test_strings_codes_and_mappings_give_the_same_sites():
    kmers = read_sites(SITES).kmers
    mapping = dict(zip("abc", SITES, strict=True))
    for source in (iter(SITES), np.array(SITES), kmers.tolist(), np.asfortranarray(kmers), mapping):
        assert decode_kmers(read_sites(source).kmers) == SITES


def test_one_hot_arrays_bytes_and_biopython_objects_give_the_same_sites():
    one_hot = np.eye(4)[read_sites(SITES).kmers]
    records = [SeqRecord(Seq(site), id=f"s{index}") for index, site in enumerate(SITES)]
    for source in (one_hot, records, map(Seq, SITES), map(str.encode, SITES)):
        assert decode_kmers(read_sites(source).kmers) == SITES


def test_invalid_sites_in_memory_raise():
    with pytest.raises(InputError, match="site 2 has 'X'"):
        read_sites(["AC", "AC", "AX"])
    with pytest.raises(InputError, match="site second has 'X'"):
        read_sites({"first": "AC", "second": "AX"})
    with pytest.raises(InputError, match="expected 3 weights"):
        read_sites(SITES, weights=[1, 2])
    with pytest.raises(InputError, match="includes -1, expected 0 or more"):
        read_sites(SITES, weights=[1, 2, -1])
    with pytest.raises(LimitError):
        read_sites(np.zeros((2, 300), int))


def test_weights_that_sum_to_one_give_a_warning():
    with pytest.warns(FastscanWarning, match="scale them to a mean of 1"):
        read_sites(["AC"] * 20, weights=[0.05] * 20)


@pytest.mark.parametrize(
    "name", ["jaspar-classic/MA0001.1.sites", "jaspar-later/MA0083.2.sites.gz"]
)
def test_jaspar_sites_give_the_published_counts(data_directory, name):
    motifs = fastscan.read_motifs(data_directory / "sites" / "matrices.jaspar")
    model = fastscan.learn(data_directory / "sites" / name, "pssm")
    [expected] = [motif for motif in motifs if motif.id == model.id]
    assert model.components[0].values == pytest.approx(expected.components[0].values)


@pytest.mark.parametrize(
    ("content", "expected_consensus"),
    [
        (">a weight=9\nttCATTACtt\n>b\nttGATTACtt\n>c\nttGATTACtt\n", "CATTAC"),
        (">soft\nGATtac\n>masked\ngattac\n>sites\nCATTAC\n", "GATTAC"),
        (">a\nGAT TAC\n;comment\n>b\nGAT\nTAC\n", "GATTAC"),
    ],
)
def test_read_motifs_and_learn_agree_on_a_sites_file(tmp_path, content, expected_consensus):
    path = tmp_path / "factor.sites"
    path.write_text(content)
    [motif] = fastscan.read_motifs(path)
    model = fastscan.learn(path, "pssm")
    assert motif.consensus == model.consensus == expected_consensus
    assert motif.components[0].values == pytest.approx(model.components[0].values)


def test_n_in_a_sites_file_adds_to_no_count_of_the_motif(tmp_path):
    path = tmp_path / "factor.sites"
    path.write_text(">a\nAN\n>b\nAC\n")
    [motif] = fastscan.read_motifs(path)
    expected = fastscan.Motif.from_counts([[2, 0, 0, 0], [0, 1, 0, 0]])
    assert motif.components[0].values == pytest.approx(expected.components[0].values)


FUZZ_TOKENS = [
    *'ACGTacgtN>#;,\t \r\n\n\n"é\0',
    "site",
    "weight",
    " weight=",
    "1",
    "1e999",
    "nan",
    "-",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(FUZZ_TOKENS), max_size=25).map("".join), st.booleans())
def test_any_text_gives_valid_sites_or_a_one_line_error(tmp_path_factory, text, skip_invalid):
    path = tmp_path_factory.getbasetemp() / "fuzzed-sites.txt"
    path.write_bytes(text.encode())
    try:
        with warnings.catch_warnings(action="ignore", category=FastscanWarning):
            kmers, weights = read_sites(path, skip_invalid=skip_invalid)
    except InputError as error:
        assert str(error).startswith(str(path))
        assert "\n" not in str(error)
    else:
        assert kmers.max() < 4
        assert len(kmers) == len(weights)
        assert weights.min() > 0
