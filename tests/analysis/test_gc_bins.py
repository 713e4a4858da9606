"""Best sites, matrices and calibration under a background with GC bins."""

import numpy as np
import pytest

import fastscan
from fastscan.analysis import dense_scan, gc_bin_counts
from fastscan.analysis.gc_bin_counts import count_scored_windows_by_bin
from fastscan.models.kmers import decode_kmers
from fastscan.sequences import open_sequences
from tests.support.reference_gc_bins import (
    find_reference_bin,
    make_binned_background,
    make_varied_dna,
)
from tests.support.reference_models import make_random_model
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM, make_consensus_motif

pytestmark = IGNORE_CONSENSUS_WARNING

BACKGROUND = make_binned_background()
GC_CONTENTS = [0.35, 0.45, 0.55, 0.65]  # One in each bin.
MOTIFS = [
    fastscan.Motif.from_counts(np.random.default_rng(width).gamma(1, 9, (width, 4)), f"M{width}")
    for width in (5, 8, 13)
]
RECORDS = {f"r{seed}": make_varied_dna(seed * 37 % 700, seed) for seed in range(40)}
REGIONS = [(name, 20, len(text) - 30) for name, text in RECORDS.items() if len(text) > 60]


@pytest.mark.parametrize("regions", [None, REGIONS], ids=["records", "regions"])
@pytest.mark.parametrize("chunk_size", [8, 1 << 15])
def test_best_sites_have_the_pvalue_of_their_bin(monkeypatch, chunk_size, regions):
    monkeypatch.setattr(dense_scan, "MAX_CHUNK_SIZE", chunk_size)
    scanner = fastscan.Scanner(MOTIFS, BACKGROUND, mask_lowercase=True, threads=2)
    best = fastscan.best_sites(scanner, RECORDS, regions)
    cells = fastscan.matrix(scanner, RECORDS, "best-pvalue", regions=regions).values
    assert cells[best.sequence_index, best.motif_index].tolist() == best.pvalue.tolist()
    assert np.isfinite(cells).sum() == len(best) > 90
    for motif in MOTIFS:
        distributions = [
            fastscan.score_distribution(motif, BACKGROUND, gc=gc) for gc in GC_CONTENTS
        ]
        for row in np.flatnonzero(best.motif == motif.id):
            record = RECORDS[best.sequence[row]]
            gc_bin = find_reference_bin(BACKGROUND, record, best.start[row], motif.width, True)
            assert best.pvalue[row] == distributions[gc_bin].pvalue(best.score[row])


@pytest.mark.parametrize("chunk_size", [50, 10_000])
def test_window_counts_equal_the_reference(monkeypatch, chunk_size):
    monkeypatch.setattr(gc_bin_counts, "COUNTING_CHUNK_SIZE", chunk_size)
    regions = REGIONS[:8]
    expected = np.zeros((len(MOTIFS), 4), int)
    for row, motif in enumerate(MOTIFS):
        for name, first, end in regions:
            for start in range(first, end - motif.width + 1):
                if "N" not in RECORDS[name][start : start + motif.width]:
                    gc_bin = find_reference_bin(BACKGROUND, RECORDS[name], start, motif.width)
                    expected[row, gc_bin] += 2
    config = fastscan.Scanner(MOTIFS, BACKGROUND, threads=1).config
    counts = count_scored_windows_by_bin(config, BACKGROUND, open_sequences(RECORDS, regions))
    assert counts.tolist() == expected.tolist()


def test_calibration_by_bin_reveals_errors_that_cancel_out():
    chains = [fastscan.Background([1 - gc, gc, gc, 1 - gc]) for gc in (0.3, 0.7)]
    sequences = [text for chain in chains for text in decode_kmers(chain.sample(1, 1_000_000))]
    motif = make_consensus_motif("GCGAGCTC")
    one_chain = fastscan.calibrate(motif, UNIFORM, sequences, 1e-3)
    assert one_chain.is_within().all()
    assert one_chain.min_bin_ratio[0] < 0.3 < 2 < one_chain.max_bin_ratio[0]
    assert "0% at 0-" in one_chain.summary()
    binned = fastscan.calibrate(motif, fastscan.Background.fit(sequences), sequences, 1e-3)
    assert 0.6 < binned.min_bin_ratio[0] <= binned.max_bin_ratio[0] < 1.5


def test_sampled_dna_is_calibrated_under_its_background():
    motif = make_random_model("tree", 10, seed=1)[0]
    background = fastscan.Background.fit(list(RECORDS.values()), order=1)
    result = fastscan.calibrate(motif, background, background.sample(1000, 1000), 1e-3)
    assert result.ratio[0] == pytest.approx(1, abs=0.15)


def test_calibrate_command_writes_a_row_for_each_bin(cli, examples):
    arguments = "calibrate", examples / "model.json", examples / "genome.fa", "-p", 1e-3
    (total,) = cli(*arguments).rows
    result = cli(*arguments, "--by-gc-bin")
    assert "by GC bin: " in result.err
    assert len(result.rows) == 8
    for column in ("windows", "observed"):
        assert sum(int(row[column]) for row in result.rows) == int(total[column])


@pytest.fixture
def motif_path(tmp_path):
    """A motif that reaches 1e-4, and one whose consensus has a p-value of 1 / 4**5."""
    path = tmp_path / "motifs.jaspar"
    motifs = [
        make_consensus_motif("GATTACAG", "M1", "LONG"),
        make_consensus_motif("CACGT", "M2", "SHORT"),
    ]
    fastscan.write_motifs(motifs, path)
    return path


@pytest.mark.filterwarnings("default:the consensus of")
def test_motif_without_possible_hits_is_named_and_missing(cli, examples, motif_path):
    arguments = "matrix", motif_path, examples / "genome.fa", "-b", "uniform"
    default = cli(*arguments)
    assert int(default.rows[0]["M2"]) > 0
    assert "warning" not in default.err
    strict = cli(*arguments, "-p", 1e-4)
    assert strict.rows[0] == {**default.rows[0], "M2": "nan"}
    assert "1 cannot have hits: SHORT (M2)" in strict.err
    scanner = fastscan.Scanner(motif_path, UNIFORM, 1e-4)
    assert fastscan.matrix(scanner, ["CACGT"]).missing_columns == [1]
    assert fastscan.matrix(scanner, ["CACGT"], "best-score").missing_columns == []


def test_show_lists_the_motifs_that_a_threshold_excludes(cli, motif_path):
    rows = cli("show", motif_path, "-p", 1e-4).rows
    assert [row["hits"] for row in rows] == ["consensus", "none"]
    assert [row["motif"] for row in cli("show", motif_path, "-p", 1e-4, "--excluded").rows] == [
        "M2"
    ]
    assert "--excluded needs -p" in cli("show", motif_path, "--excluded").err
