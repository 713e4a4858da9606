"""Public motif files, compared with Biopython, MOODS, NumPy's text reader and each other."""

from xml.etree import ElementTree

import numpy as np
import pytest
from Bio import motifs as biopython_motifs

import fastscan
from fastscan import Background, InputError, read_motifs
from tests.support.motif_samples import get_probabilities, smooth_counts

pytestmark = pytest.mark.filterwarnings("ignore::fastscan.FastscanWarning")

NEMATODES = "formats/jaspar/JASPAR2018_CORE_nematodes_non-redundant_pfms_{}.txt"
JASPAR = "motifs/JASPAR2026_CORE_vertebrates_nr.{}"
ERROR_BY_SUFFIX = {
    ".farntrans5.classic.anr.xml": "is protein",
    ".narrowPeak": "no matrix",
    ".thr": "not a motif file",
    ".hbcp": "a background",
    ".hbp": "a background",
}


def scale_rows(rows, total=200):
    return rows / rows.sum(axis=1, keepdims=True) * total


def find_expected_error(path):
    for suffix, message in ERROR_BY_SUFFIX.items():
        if path.name.endswith(suffix):
            return message
    return None


def test_every_file_is_read_or_rejected_by_name(data_directory):
    paths = [
        path
        for subdirectory in ("formats", "motifs", "dependency-models")
        for path in (data_directory / subdirectory).rglob("*")
        if path.is_file()
    ]
    assert len(paths) > 350
    for path in paths:
        if message := find_expected_error(path):
            with pytest.raises(InputError, match=f"{path.name}.*{message}"):
                read_motifs(path)
        else:
            assert read_motifs(path)


@pytest.mark.parametrize(
    ("name", "dialect"),
    [
        (JASPAR.format("jaspar"), "jaspar"),
        (NEMATODES.format("jaspar"), "jaspar"),
        (NEMATODES.format("transfac"), "transfac"),
        ("motifs/HOMER_known_vertebrates.motifs", "pfm-four-columns"),
        ("motifs/HOCOMOCOv11_core_HUMAN_mono.pcm", "pfm-four-columns"),
        ("formats/biopython/Arnt.sites", "sites"),
        ("formats/biopython/MA0056.1.transfac", "transfac"),
        ("formats/biopython/REB1.pfm", "pfm"),
        ("formats/biopython/SRF.pfm", "pfm"),
        ("formats/biopython/abdb.xms", "xms"),
        ("formats/biopython/alignace.out", "alignace"),
        ("formats/biopython/clusterbuster.pfm", "clusterbuster"),
        ("formats/biopython/fourcolumns.pfm", "pfm-four-columns"),
        ("formats/biopython/fourrows.pfm", "pfm-four-rows"),
        ("formats/biopython/meme.INO_up800.classic.oops.xml", "meme"),
        ("formats/biopython/transfac.dat", "transfac"),
        ("formats/cisbp/M00070_2.00.txt", "pfm-four-columns"),
        ("formats/cisbp/M02123_2.00.txt", "pfm-four-columns"),
        ("formats/cisbp/M03415_2.00.txt", "pfm-four-columns"),
        ("formats/homer/ctcf.motif", "pfm-four-columns"),
        ("formats/moods/MA0001.pfm", "pfm"),
        ("formats/moods/MA0002.pfm", "pfm"),
        ("formats/moods/MA0003.pfm", "pfm"),
        ("formats/universalmotif/cisbp.txt", "pfm-four-columns"),
        ("formats/universalmotif/homer.txt", "pfm-four-columns"),
        ("formats/universalmotif/jaspar.txt", "jaspar"),
        ("formats/universalmotif/transfac.txt", "transfac"),
    ],
)
def test_values_equal_biopython(data_directory, name, dialect):
    with (data_directory / name).open() as stream:
        references = biopython_motifs.parse(stream, dialect, strict=False)
    for motif, reference in zip(read_motifs(data_directory / name), references, strict=True):
        counts = np.array([reference.counts[base] for base in "ACGT"]).T
        has_probabilities = counts.sum(axis=1).max() < 1.1
        if has_probabilities:
            counts = scale_rows(counts)
        np.testing.assert_allclose(get_probabilities(motif), smooth_counts(counts), atol=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        JASPAR.format("meme"),
        NEMATODES.format("meme"),
        "formats/biopython/meme.out",
        "formats/biopython/minimal_test.meme",
        "formats/biopython/minimal_test_rna.meme",
        "formats/meme-suite/streme.txt",
        "formats/other/PEnG_ExampleMotifs.meme",
        "formats/universalmotif/dreme.txt",
        "formats/universalmotif/meme_full.txt",
        "formats/universalmotif/meme_minimal.txt",
    ],
)
def test_meme_values_equal_file_contents(data_directory, name):
    sections = (data_directory / name).read_text().split("letter-probability matrix")[1:]
    for motif, section in zip(read_motifs(data_directory / name), sections, strict=True):
        header, *lines = section.splitlines()
        site_count = float(header.split("nsites=")[1].split()[0]) if "nsites=" in header else 20
        counts = scale_rows(np.loadtxt(lines[: motif.width]), site_count)
        np.testing.assert_allclose(get_probabilities(motif), smooth_counts(counts))
        line_after_matrix = lines[motif.width] if len(lines) > motif.width else ""
        assert not line_after_matrix.strip()[:1].isdigit()


def test_streme_xml_equals_streme_text(data_directory):
    text_motifs = read_motifs(data_directory / "formats/meme-suite/streme.txt")
    xml_motifs = read_motifs(data_directory / "formats/meme-suite/streme.xml")
    for from_text, from_xml in zip(text_motifs, xml_motifs, strict=True):
        assert (from_text.id, from_text.name) == (from_xml.id, from_xml.name)
        np.testing.assert_allclose(
            get_probabilities(from_text), get_probabilities(from_xml), atol=2e-6
        )


def test_uniprobe_values_equal_file_contents(data_directory):
    path = data_directory / "formats/universalmotif/uniprobe_full.txt"
    sections = path.read_text().split("Probability matrix\n\n")[1:]
    for motif, section in zip(read_motifs(path), sections, strict=True):
        rows = np.loadtxt([line[2:] for line in section.splitlines()[:4]]).T
        np.testing.assert_allclose(get_probabilities(motif), smooth_counts(scale_rows(rows)))


def compute_hocomoco_score(path, kmer):
    """Return the model score of `kmer` from the numbers in a HOCOMOCO file."""
    title_line_count = 0 if path.suffix == ".dpcm" else 1
    rows = np.loadtxt(path, skiprows=title_line_count)
    positions = np.arange(len(rows))
    columns = kmer if rows.shape[1] == 4 else 4 * kmer[:-1] + kmer[1:]
    if path.suffix == ".dpcm":
        pair_counts = rows + 1 / 16
        context_counts = pair_counts.reshape(-1, 4, 4).sum(axis=2)[positions, kmer[:-1]]
        denominator = pair_counts[0].sum() * context_counts[1:].prod()
        return np.log2(pair_counts[positions, columns].prod() / denominator)
    if path.suffix == ".pcm":
        rows = np.log2(smooth_counts(rows))
    return rows[positions, columns].sum()


def test_hocomoco_values_equal_file_contents(data_directory):
    paths = [data_directory / "formats/universalmotif/hocomoco.txt"]
    for suffix in ("pwm", "dpwm", "di", "pcm", "dpcm"):
        paths += data_directory.glob(f"formats/*/*.{suffix}")
        paths += data_directory.glob(f"dependency-models/*/*.{suffix}")
    assert len(paths) > 300
    rng = np.random.default_rng(0)
    for path in paths:
        (motif,) = read_motifs(path)
        kmer = rng.integers(0, 4, motif.width)
        assert motif.model_score(kmer[None])[0] == pytest.approx(compute_hocomoco_score(path, kmer))
        assert motif.is_weights == (not path.suffix.endswith("pcm"))


@pytest.mark.parametrize("name", ["E2F3.adm", "HOXB13-CYMRTAAAA.adm"])
def test_adm_scores_equal_moods(data_directory, name):
    moods_parsers = pytest.importorskip("MOODS.parsers")
    path = data_directory / "dependency-models/adm" / name
    (motif,) = read_motifs(path)
    weights = np.array(moods_parsers.adm_to_log_odds(str(path), [0.25] * 4, 1e-9))
    kmers = motif.sample(200, seed=1).astype(int)
    pair_codes = 4 * kmers[:, :-1] + kmers[:, 1:]
    expected = weights[pair_codes, np.arange(motif.width - 1)].sum(axis=1)
    actual = fastscan.score(motif, Background.uniform(), kmers) * np.log(2)
    # The exceptions are k-mers with a rare base in a context that gets fastscan's pseudocount.
    assert np.mean(abs(actual - expected) < 0.03) > 0.98


def test_bamm_motif_conditionals_equal_joints(data_directory):
    conditional_path = data_directory / "dependency-models/bamm/JunD_motif_1.ihbcp"
    (motif,) = read_motifs(conditional_path)
    (joint_motif,) = read_motifs(conditional_path.with_suffix(".ihbp"))
    assert [len(scope) for scope in motif.components[0].scopes] == [1, 2] + [3] * 10
    np.testing.assert_allclose(get_probabilities(motif), get_probabilities(joint_motif), rtol=2e-3)
    last_table = np.array(conditional_path.read_text().split()[-64:], float).reshape(-1, 4)
    np.testing.assert_allclose(get_probabilities(motif)[-16:], scale_rows(last_table, 1))


def test_bamm_background_conditionals_equal_joints(data_directory):
    joint_path = data_directory / "dependency-models/bamm/JunD.hbp"
    background = Background.read(joint_path.with_suffix(".hbcp"))
    expected = Background.read(joint_path).frequencies(3)
    np.testing.assert_allclose(background.frequencies(3), expected, rtol=1e-5)
    pair_frequencies = np.loadtxt(joint_path, skiprows=3, max_rows=1)
    np.testing.assert_allclose(background.frequencies(2), pair_frequencies, rtol=0.03)


@pytest.mark.parametrize("protein", ["CTCF", "Gabpa", "Gata1", "JUND", "Klf1", "REST"])
def test_first_order_and_detailed_tffm_agree(data_directory, protein):
    paths = data_directory.glob(f"dependency-models/tffm/*_{protein}_*")
    detailed_path, first_order_path = sorted(paths)
    (first_order,) = read_motifs(first_order_path)
    (detailed,) = read_motifs(detailed_path)
    emissions = [element.text for element in ElementTree.parse(first_order_path).iter("discrete")]
    assert first_order.width == detailed.width == len(emissions) - 2
    transitions = np.loadtxt(emissions[3:], delimiter=",").reshape(-1, 4)
    np.testing.assert_allclose(get_probabilities(first_order)[1:], transitions, atol=4e-3)
    kmers = first_order.sample(2000, seed=1)
    assert np.median(abs(first_order.log2_prob(kmers) - detailed.log2_prob(kmers))) < 0.5


@pytest.mark.parametrize("name", ["Klf1_order2.bg", "yeast.nc.3.freq", "yeast.nc.6.freq"])
def test_meme_background_equals_file_contents(data_directory, name):
    path = data_directory / "backgrounds" / name
    background = Background.read(path)
    kmer_count = 4 ** (background.order + 1)
    kmers, frequencies = np.genfromtxt(path, str)[-kmer_count:].T
    # The strands of the yeast files differ by up to 6%, and are averaged.
    np.testing.assert_allclose(2 ** background.log2_prob(kmers), frequencies.astype(float), 0.03)


def test_inclusive_background_equals_file_averaged_over_strands(data_directory):
    path = data_directory / "backgrounds/human_EPD_order3.inclusive.bg"
    background = Background.read(path)
    forward = np.array(path.read_text().split("#oligo frequency")[1].split()[:64], float)
    reverse = forward[::-1].reshape(4, 4, 4).T.ravel()
    assert background.order == 3
    np.testing.assert_allclose(background.frequencies(3), (forward + reverse) / 2, atol=2e-4)


def test_collection_gives_same_motifs_in_three_formats(data_directory):
    collections = [
        read_motifs(data_directory / NEMATODES.format(dialect))
        for dialect in ("jaspar", "meme", "transfac")
    ]
    for jaspar, meme, transfac in zip(*collections, strict=True):
        assert (jaspar.id, jaspar.name) == (meme.id, meme.name) == (transfac.id, transfac.name)
        assert (jaspar.components[0].values == transfac.components[0].values).all()
        np.testing.assert_allclose(get_probabilities(jaspar), get_probabilities(meme), atol=2e-3)


def scan_tata_promoters(data_directory, dialect):
    """Return the p-value of each hit of the nematode collection, keyed by site."""
    motif_path = data_directory / NEMATODES.format(dialect)
    scanner = fastscan.Scanner(motif_path, Background.uniform(), pvalue=1e-4)
    hits = scanner.scan(data_directory / "promoters/human_EPDnew_TATA_300bp.fa.gz")
    sites = zip(hits.sequence, hits.start, hits.strand, hits.motif, strict=True)
    return dict(zip(sites, hits.pvalue, strict=True))


def test_collection_gives_same_hits_in_three_formats(data_directory):
    jaspar = scan_tata_promoters(data_directory, "jaspar")
    assert len(jaspar) > 1000
    assert jaspar == scan_tata_promoters(data_directory, "transfac")
    # The MEME file is rounded, and has one site count for all positions.
    meme = scan_tata_promoters(data_directory, "meme")
    assert all(meme[site] == pytest.approx(jaspar[site], rel=0.02) for site in jaspar.keys() & meme)
    all_pvalues = jaspar | meme
    assert all(all_pvalues[site] > 0.98e-4 for site in jaspar.keys() ^ meme.keys())
