"""`merge_overlaps` and `unique`, against their definitions on the hits of a plain scan."""

import subprocess

import numpy as np
import pytest

import fastscan
from fastscan import Background, InputError, Motif, Scanner
from fastscan.engine import threshold_engine
from fastscan.sequences import open_sequences
from tests.support import generators
from tests.support.programs import require_program
from tests.support.reference_gc_bins import make_binned_background

pytestmark = pytest.mark.filterwarnings("ignore::fastscan.errors.FastscanWarning")

COLUMNS = ("sequence", "start", "end", "motif", "strand", "score", "pvalue", "site")


def list_rows(hits):
    return list(zip(*(hits[name].tolist() for name in COLUMNS), strict=True))


def get_priority(row):
    _, start, _, _, strand, score, *_ = row
    return (score, 1, -start) if strand == "+" else (score, 0, start)


def merge_rows(rows):
    """Keep the rows that no overlapping row of their motif exceeds in priority."""
    kept_rows = []
    for index, row in enumerate(rows):
        sequence, start, end, motif, *_ = row
        first = max(index - 200, 0)
        if not any(
            other[0] == sequence
            and other[3] == motif
            and other[1] < end
            and start < other[2]
            and get_priority(other) > get_priority(row)
            for other in rows[first : index + 200]
        ):
            kept_rows.append(row)
    return kept_rows


def make_case():
    rng = np.random.default_rng(0)
    motifs = [generators.make_motif(rng, "pssm", width, id=f"m{width}") for width in (3, 6, 11)]
    motifs.append(Motif.from_counts([[9, 0, 0, 0]] * 5, "poly_a"))
    records = {
        f"r{index}": generators.make_dna(rng, length) + "A" * 30 + generators.make_dna(rng, 9)
        for index, length in enumerate([300, 0, 4, 150, 700])
    }
    return motifs, records | {"short": "AAAAAAA", "empty": ""}


@pytest.mark.parametrize("chunk_size", [1, 7, 64, None])
@pytest.mark.parametrize("thresholds", [{"pvalue": 0.1}, {"corrected": 1}, {"qvalue": 0.9}])
def test_merged_hits_are_the_local_maxima(chunk_size, thresholds):
    motifs, records = make_case()
    background = make_binned_background()
    rows = list_rows(Scanner(motifs, background, **thresholds).scan(records))
    expected = merge_rows(rows)
    assert 5 < len(expected) < 0.8 * len(rows)
    scanner = Scanner(
        motifs, background, **thresholds, merge_overlaps=True, chunk_size=chunk_size, threads=2
    )
    assert list_rows(scanner.scan(records)) == expected
    assert fastscan.matrix(scanner, records).values.sum() == len(expected)


def test_merged_hit_has_the_same_distance_on_both_region_strands():
    motif = Motif.from_counts([[20, 0, 0, 0]] * 8, "poly_a")
    scanner = Scanner(motif, Background.uniform(), merge_overlaps=True)
    records = {"plus": f"CCC{'A' * 20}CCCCCCC", "minus": f"GGGGGGG{'T' * 20}GGG"}
    hits = scanner.scan(records, [("plus", 0, 30, "a", "+"), ("minus", 0, 30, "b", "-")])
    assert hits.distance.tolist() == [7, 7]


def test_merged_palindromes_are_on_plus_and_mirrored_in_the_reverse_complement():
    motif = Motif.from_counts(np.eye(4)[[1, 0, 1, 2, 3, 2]] * 20, "CACGTG")
    sequence = generators.make_dna(np.random.default_rng(0), 50_000).upper()
    reverse_complement = sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))
    scanner = Scanner(motif, Background.uniform(), 5e-3, merge_overlaps=True)
    hits = scanner.scan([sequence])
    reverse_hits = scanner.scan([reverse_complement])
    mirrored_starts = len(sequence) - reverse_hits.end[::-1]
    assert abs(hits.start - mirrored_starts).max() < motif.width  # A tie may select a neighbor.
    is_palindrome = hits.site == "CACGTG"
    assert hits.start[is_palindrome].tolist() == mirrored_starts[is_palindrome].tolist() != []
    assert set(hits.strand) == set(reverse_hits.strand) == {"+"}


def test_merged_hits_are_independent_of_shards_and_of_the_single_sequence_path():
    motifs, records = make_case()
    scanner = Scanner(motifs, Background.uniform(), 0.1, merge_overlaps=True)
    expected = list_rows(scanner.scan(records))
    source = open_sequences(records)
    shard_rows = [list_rows(scanner.scan(source.shard(index, 41))) for index in range(41)]
    assert [row for rows in shard_rows for row in rows] == expected
    assert list_rows(scanner.scan({"r0": records["r0"]})) == [
        row for row in expected if row[0] == "r0"
    ]


def test_merged_hits_are_independent_of_full_hit_buffers(monkeypatch):
    motifs, _ = make_case()
    records = [generators.make_dna(np.random.default_rng(1), 40_000)]
    options = {"pvalue": 0.5, "merge_overlaps": True}
    expected = list_rows(
        Scanner(motifs, Background.uniform(), **options, chunk_size=500).scan(records)
    )
    monkeypatch.setattr(threshold_engine, "_HITS_PER_CHUNK", 1)
    scanner = Scanner(motifs, Background.uniform(), **options, chunk_size=30_000)
    assert len(list(scanner.stream(records))) > 4
    assert list_rows(scanner.scan(records)) == expected


def test_palindrome_and_homopolymer_count_once(cli, tmp_path):
    motifs = tmp_path / "motifs.json"
    palindrome = Motif.from_counts(np.eye(4)[[2, 3, 1, 0, 1, 2, 3, 2, 0, 1]] * 20, "palindrome")
    fastscan.write_motifs([palindrome, Motif.from_counts([[20, 0, 0, 0]] * 8, "poly_a")], motifs)
    fasta = tmp_path / "dna.fa"
    fasta.write_text(f">dna\nCCGTCACGTGACCC{'A' * 50}CC\n")
    arguments = (motifs, fasta, "-b", "uniform")
    assert cli("matrix", *arguments).rows[0] == {
        "sequence": "dna",
        "palindrome": "2",
        "poly_a": "43",
    }
    merged_row = cli("matrix", *arguments, "--merge-overlaps").rows[0]
    assert merged_row == {"sequence": "dna", "palindrome": "1", "poly_a": "1"}
    assert [row["start"] for row in cli("scan", *arguments, "--merge-overlaps").rows] == ["2", "14"]


@pytest.mark.parametrize("chunk_size", [13, None])
def test_unique_hits_are_the_distinct_region_hits_in_coordinate_order(chunk_size):
    motifs, records = make_case()
    rng = np.random.default_rng(2)
    starts = rng.integers(0, 280, 60)
    names = rng.choice(["r4", "r0"], 60)
    regions = list(zip(names, starts, starts + rng.integers(0, 25, 60), strict=True))
    scanner = Scanner(motifs, make_binned_background(), 0.2, chunk_size=chunk_size)
    region_rows = list_rows(scanner.scan(records, regions))
    expected = [row for row in list_rows(scanner.scan(records)) if row in set(region_rows)]
    assert len(expected) < len(region_rows)
    hits = scanner.scan(records, regions, unique=True)
    assert list_rows(hits) == expected
    assert "region" not in hits.columns
    source = open_sequences(records, regions, unique=True)
    shard_rows = [list_rows(scanner.scan(source.shard(index, 5))) for index in range(5)]
    assert [row for rows in shard_rows for row in rows] == expected


def test_unique_rejects_thresholds_by_sequence():
    motifs, records = make_case()
    scanner = Scanner(motifs, Background.uniform(), corrected=0.5)
    with pytest.raises(InputError, match="unique"):
        scanner.scan(records, [("r0", 0, 50)], unique=True)


def test_tabix_indexes_unique_bed_output(cli, examples, tmp_path):
    name = (examples / "genome.fa").read_text().split()[0][1:]
    regions = tmp_path / "regions.bed"
    regions.write_text("".join(f"{name}\t{start}\t{start + 9000}\n" for start in (50_000, 0, 4000)))
    output = tmp_path / "hits.bed.gz"
    files = (examples / "motifs.jaspar", examples / "genome.fa")
    assert cli("scan", *files, "--regions", regions, "--unique", "-o", output).status == 0
    subprocess.run([require_program("tabix"), "-p", "bed", output], check=True)
    lines = subprocess.check_output(["tabix", output, f"{name}:4001-9000"], text=True).splitlines()
    assert len(lines) == len(set(lines)) > 5
