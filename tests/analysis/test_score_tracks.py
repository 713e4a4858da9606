"""Streamed position scores, tracks and saturation mutagenesis, against the reference scanner."""

import numpy as np
import pandas as pd
import pytest

import fastscan
from fastscan.analysis import mutagenesis
from tests.support import generators, reference_analyses, reference_scan
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, UNIFORM, make_consensus_motif

pytestmark = IGNORE_CONSENSUS_WARNING


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def genome(rng):
    first = generators.make_dna(rng, 90) + "N" + generators.make_dna(rng, 40).lower()
    return {"a": first, "empty": "", "b": generators.make_dna(rng, 30)}


@pytest.mark.parametrize("chunk_size", [7, None])
@pytest.mark.parametrize("regions", [None, [("b", 3, 25, "x"), ("a", 50, 120, "y")]])
def test_blocks_concatenate_to_position_scores(rng, genome, chunk_size, regions):
    motifs = [generators.make_motif(rng, "markov1", width, id=f"m{width}") for width in (3, 9)]
    scanner = fastscan.Scanner(motifs, generators.make_background(rng, 2), chunk_size=chunk_size)
    blocks = list(fastscan.stream_position_scores(scanner, genome, regions))
    locations = {name: (name, 0) for name in genome} | {"x": ("b", 3), "y": ("a", 50)}
    for name, expected in fastscan.position_scores(scanner, genome, regions):
        own_blocks = [block for block in blocks if block.name == name]
        scores = np.concatenate([block.scores for block in own_blocks], axis=2)
        np.testing.assert_array_equal(scores, expected)
        record, start = locations[name]
        for block in own_blocks:
            assert (block.record, block.start) == (record, start)
            start += block.scores.shape[2]


@pytest.mark.parametrize("strand", ["both", "reverse"])
def test_bedgraph_has_the_best_strand_of_every_window(rng, genome, tmp_path, strand):
    motif = generators.make_motif(rng, "pssm", 6)
    background = generators.make_background(rng, 1)
    scanner = fastscan.Scanner(motif, background, strand=strand, chunk_size=50)
    strands = reference_analyses.STRAND_SYMBOLS[strand]
    expected = {}
    for window in reference_scan.score_windows([motif], background, [*genome.values()], strands):
        key = ([*genome][window.sequence], window.start, window.start + 1)
        expected[key] = max(window.score, expected.get(key, -np.inf))
    row_count = fastscan.write_position_scores(scanner, genome, tmp_path / "x.bedgraph.gz")
    frame = pd.read_csv(tmp_path / "x.bedgraph.gz", sep="\t", header=None, index_col=[0, 1, 2])
    assert row_count == len(expected)
    assert frame.index.tolist() == list(expected)
    assert frame[3].tolist() == pytest.approx(list(expected.values()), abs=2e-3)


def test_track_command_writes_each_position_of_overlapping_regions_once(cli, examples, tmp_path):
    record = (examples / "genome.fa").read_text().split()[0][1:]
    (tmp_path / "regions.bed").write_text(f"{record}\t150\t300\n{record}\t100\t200\n")
    command = ["track", examples / "motifs.jaspar", examples / "genome.fa", "-b", "uniform"]
    assert "expected one for a track" in cli(*command).err
    command += ["--motif", "CTCF", "--regions", tmp_path / "regions.bed"]
    result = cli(*command)
    starts = [int(row["start"]) for row in result.rows]
    assert starts == list(range(100, starts[-1] + 1))
    assert 270 < starts[-1] < 300
    assert cli(*command, "--format", "bedgraph").out == result.out.partition("\n")[2]
    cli(*command, "-o", tmp_path / "x.parquet")
    assert pd.read_parquet(tmp_path / "x.parquet").start.tolist() == starts


@pytest.mark.parametrize(("strand", "mask_lowercase"), [("both", False), ("forward", True)])
def test_mutation_deltas_equal_reference_scans(rng, monkeypatch, strand, mask_lowercase):
    monkeypatch.setattr(mutagenesis, "_MAX_BLOCK_CELLS", 100)
    shapes = [("pssm", 1), ("pwm", 6), ("markov2", 4), ("pssm", 6)]
    motifs = [generators.make_motif(rng, *shape, id=f"m{i}") for i, shape in enumerate(shapes)]
    background = generators.make_background(rng, 1)
    sequence = generators.make_dna(rng, 14) + "NACt" + generators.make_dna(rng, 7)
    scanner = fastscan.Scanner(motifs, background, strand=strand, mask_lowercase=mask_lowercase)
    deltas = fastscan.score_mutations(scanner, sequence)
    assert deltas.shape == (4, len(sequence), 4)
    if mask_lowercase:
        sequence = sequence.replace("t", "N")

    def score_best_window(motif, text, position):
        strands = reference_analyses.STRAND_SYMBOLS[strand]
        windows = reference_analyses.score_overlapping_windows(
            motif, background, text, position, position + 1, strands
        )
        return reference_analyses.compute_best_model_score(motif, background, windows)

    for (motif_index, position, code), delta in np.ndenumerate(deltas):
        mutant = sequence[:position] + "ACGT"[code] + sequence[position + 1 :]
        old, new = (
            score_best_window(motifs[motif_index], text, position) for text in (sequence, mutant)
        )
        assert delta == pytest.approx(new - old, abs=1e-3, nan_ok=True)


def test_mutagenesis_takes_one_hot_and_empty_sequences_and_has_a_limit(monkeypatch):
    scanner = fastscan.Scanner(make_consensus_motif("GATTACAG"), UNIFORM)
    one_hot = np.eye(4)[[2, 0, 3, 3, 0, 1, 0, 2]].T
    expected = fastscan.score_mutations(scanner, "GATTACAG")
    np.testing.assert_array_equal(fastscan.score_mutations(scanner, one_hot), expected)
    assert fastscan.score_mutations(scanner, "").shape == (1, 0, 4)
    monkeypatch.setattr(mutagenesis, "MAX_MUTAGENESIS_CELLS", 7)
    with pytest.raises(fastscan.LimitError, match="the limit is 7"):
        fastscan.score_mutations(scanner, "GATTACAG")
