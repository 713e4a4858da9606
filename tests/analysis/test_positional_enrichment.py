"""`positions`: profiles against a direct count, and the test on planted and null sequences."""

from collections import Counter

import numpy as np
import pytest

import fastscan
from fastscan import Background, InputError, Motif, Scanner
from fastscan.analysis import positional_profiles
from fastscan.analysis.positional_enrichment import find_positional_enrichment
from tests.support import generators

pytestmark = pytest.mark.filterwarnings("ignore::fastscan.errors.FastscanWarning")


def make_motif(consensus):
    return Motif.from_counts(np.eye(4)[["ACGT".index(base) for base in consensus]] * 20, consensus)


def make_sequences(seed, count, gc_profile):
    rng = np.random.default_rng(seed)
    is_gc = rng.random((count, len(gc_profile))) < gc_profile
    choices = rng.integers(2, size=is_gc.shape)
    return np.where(is_gc, 1 + choices, 3 * choices).astype(np.uint8)


def find_stratum(genome, position):
    """Return the two GC levels of a position, or None if it is omitted."""
    levels = []
    for radius, level_count in ((5, 12), (50, 10)):
        context = genome[max(position - radius, 0) : position + radius + 1]
        base_count = len(context) - context.count("N")
        if radius == 5 and base_count < 11:
            return None
        levels.append((context.count("C") + context.count("G")) * level_count // (base_count + 1))
    return tuple(levels)


@pytest.mark.parametrize(("chunk_size", "threads"), [(37, 3), (1 << 18, 1)])
def test_profiles_match_direct_count(monkeypatch, tmp_path, chunk_size, threads):
    monkeypatch.setattr(positional_profiles, "_CHUNK_SIZE", chunk_size)
    monkeypatch.setattr(positional_profiles, "STRONG_HIT_PVALUE", 0)
    monkeypatch.setattr(positional_profiles, "correct_for_gc_edges", lambda *_: None)
    rng = np.random.default_rng(0)
    genome = "".join(rng.choice(list("ACGT" * 99 + "N"), 3000))
    starts = np.arange(0, 3000, 250)
    regions = list(zip(starts, starts + rng.integers(60, 250, 12), "+-" * 6, strict=True))
    bed = tmp_path / "regions.bed"
    bed.write_text(
        "".join(f"g\t{start}\t{end}\t.\t0\t{strand}\n" for start, end, strand in regions)
    )
    motifs = [generators.make_motif(rng, "pssm", width, id=f"m{width}") for width in (4, 7, 12)]
    scanner = Scanner(motifs, Background.uniform(), 0.05, threads=threads, chunk_size=chunk_size)
    result = find_positional_enrichment(scanner, {"g": genome}, bed)
    hits = scanner.scan({"g": genome}, bed)

    for motif in motifs:
        window_counts = Counter()
        hit_counts = Counter()
        hit_starts = Counter(hits.start[hits.motif == motif.id].tolist())
        for region_start, region_end, strand in regions:
            for start in range(region_start, region_end - motif.width + 1):
                if strand == "+":
                    center = start + (motif.width - 1) // 2
                    distance = center - region_start
                else:
                    center = start + motif.width // 2
                    distance = region_end - 1 - center
                if stratum := find_stratum(genome, center):
                    window_counts[stratum, distance] += 1
                    hit_counts[stratum, distance] += hit_starts[start]
        observed = np.zeros(len(result.bin_edges) - 1)
        expected = np.zeros(len(observed))
        for stratum in {stratum for stratum, _ in window_counts}:
            cells = [cell for cell in window_counts if cell[0] == stratum]
            rate = sum(map(hit_counts.get, cells)) / sum(map(window_counts.get, cells))
            for cell in cells:
                observed[cell[1]] += hit_counts[cell]
                expected[cell[1]] += rate * window_counts[cell]
        (row,) = np.flatnonzero(result.motif == motif.id)
        assert observed.sum() > 50
        assert result.observed[row].tolist() == observed.tolist()
        assert result.expected[row] == pytest.approx(expected)
        window = slice(result.window_start[row], result.window_end[row])
        assert result.sites[row] == observed[window].sum()


def test_planted_motif_is_first_at_its_distance():
    sequences = make_sequences(1, 400, np.full(300, 0.5))
    sequences[:100, 116:123] = [2, 0, 3, 3, 0, 1, 0]
    scanner = Scanner([make_motif("CCGGTAG"), make_motif("GATTACA")], Background.uniform(), 2e-3)
    result = find_positional_enrichment(scanner, sequences)
    assert result.motif.tolist() == ["GATTACA", "CCGGTAG"]
    assert result.window_start[0] <= -31 < result.window_end[0] <= result.window_start[0] + 4
    assert result.counted_sites[0] == "strong"
    assert result.qvalue[0] < 1e-30 < 0.05 < result.pvalue[1]


@pytest.mark.parametrize(
    "gc_profile",
    [np.linspace(0.3, 0.75, 400), np.repeat([0.35, 0.7, 0.35], [160, 80, 160])],
    ids=["gradient", "step"],
)
def test_gc_profile_alone_is_not_significant(examples, gc_profile):
    scanner = Scanner(examples / "motifs.jaspar", Background.uniform(), 1e-3)
    result = find_positional_enrichment(scanner, make_sequences(2, 3000, gc_profile))
    assert np.mean(result.pvalue < 0.05) <= 0.05
    assert result.pvalue.min() > 1e-4
    # Without the correction, the profile would be significant.
    assert (
        result.expected[:, 180:220].sum(axis=1) / result.expected[:, 20:60].sum(axis=1)
    ).max() > 2


def test_tandem_repeat_and_duplicates_are_not_significant():
    sequences = make_sequences(3, 500, np.full(300, 0.5))
    sequences[:2, 100:160] = [0, 1] * 30
    sequences[2, 200:208] = [2, 0, 3, 3, 0, 1, 0, 2]
    sequences[3:60] = sequences[2]
    scanner = Scanner([make_motif("ACACACAC"), make_motif("GATTACAG")], Background.uniform(), 5e-4)
    result = find_positional_enrichment(scanner, sequences)
    assert result.duplicate_count >= 57
    assert result.pvalue.min() > 0.05


def test_motif_without_hits_has_pvalue_one():
    scanner = Scanner(make_motif("GATTACAGG"), Background.uniform())
    result = find_positional_enrichment(scanner, ["ACGT" * 30, "AC", ""])
    assert (result.pvalue[0], result.total_sites[0]) == (1, 0)
    with pytest.raises(InputError, match="no bases"):
        find_positional_enrichment(scanner, ["NNNN"])


def test_command_writes_table_and_plot(cli, examples, tmp_path):
    plot = tmp_path / "positions.svg"
    first_row = cli(
        "positions", examples / "motifs.jaspar", examples / "peaks.fa", "--plot", plot
    ).rows[0]
    assert first_row["name"] == "CTCF"
    assert int(first_row["window_start"]) < 0 < int(first_row["window_end"])
    assert plot.stat().st_size


def test_tbp_is_at_the_tata_position(data_directory):
    promoters = data_directory / "promoters/human_EPDnew_TATA_300bp.fa.gz"
    motifs = fastscan.read_motifs(data_directory / "motifs/JASPAR2026_CORE_vertebrates_nr.jaspar")
    tbp = [motif for motif in motifs if motif.name == "TBP"]
    result = find_positional_enrichment(Scanner(tbp, Background.fit(promoters)), promoters)
    tss_distance = 99  # From the record's center.
    assert -35 < result.window_start[0] - tss_distance < result.window_end[0] - tss_distance < -20
    assert result.pvalue[0] < 1e-50


def test_result_does_not_depend_on_rows_per_block(monkeypatch, examples):
    scanner = fastscan.Scanner(examples / "motifs.jaspar", fastscan.Background.uniform(), 1e-3)
    expected = fastscan.find_positional_enrichment(scanner, examples / "peaks.fa")
    monkeypatch.setattr("fastscan.analysis.positional_enrichment._ROWS_PER_BLOCK", 3)
    actual = fastscan.find_positional_enrichment(scanner, examples / "peaks.fa")
    for column in ("motif", "window_start", "window_end", "pvalue", "sites", "expected_sites"):
        np.testing.assert_array_equal(getattr(actual, column), getattr(expected, column))
