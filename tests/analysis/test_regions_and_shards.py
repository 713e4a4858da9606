"""Analyses of regions and shards agree with those of the entire input."""

import numpy as np
import pandas as pd
import pytest

import fastscan
from fastscan.results.matrix_block import MATRIX_VALUES
from fastscan.sequences import open_sequences
from tests.support.scan_fixtures import IGNORE_CONSENSUS_WARNING, write_fasta

pytestmark = IGNORE_CONSENSUS_WARNING


@pytest.mark.parametrize("function_name", ["best_sites", "matrix", "position_scores"])
def test_shards_that_split_sequences_are_rejected(example_scanner, examples, function_name):
    shard = open_sequences(examples / "genome.fa").shard(1, 3)
    with pytest.raises(fastscan.InputError, match="whole=True"):
        getattr(fastscan, function_name)(example_scanner, shard)


@pytest.mark.parametrize("value", MATRIX_VALUES)
def test_shards_of_entire_sequences_give_the_unsharded_matrix(
    example_scanner, example_genome, tmp_path, value
):
    records = {
        "a": example_genome[:70_000],
        "empty": "",
        "b": example_genome[-50_000:],
        "c": example_genome[:30],
    }
    source = open_sequences(write_fasta(tmp_path / "records.fa", records))
    shards = [source.shard(index, 4, whole=True) for index in range(4)]
    matrices = [fastscan.matrix(example_scanner, shard, value) for shard in shards]
    expected = fastscan.matrix(example_scanner, source, value)
    assert [name for matrix in matrices for name in matrix.sequences] == list(records)
    values = np.vstack([matrix.values for matrix in matrices])
    np.testing.assert_array_equal(values, expected.values)


def test_region_hits_equal_the_genome_hits_within_the_regions(example_scanner, examples):
    rng = np.random.default_rng(1)
    genome_path = examples / "genome.fa"
    starts = rng.integers(0, 290_000, 150).tolist()
    regions = [("chr20_slice", start, start + int(rng.integers(0, 5000))) for start in starts]
    genome_hits = example_scanner.scan(genome_path).to_pandas()
    expected = [
        genome_hits[(genome_hits.start >= start) & (genome_hits.end <= end)]
        for _, start, end in regions
    ]
    region_hits = example_scanner.scan(genome_path, regions).to_pandas()
    assert len(region_hits) > 1000
    assert region_hits[genome_hits.columns].equals(pd.concat(expected, ignore_index=True))
    counts = fastscan.matrix(example_scanner, genome_path, regions=regions)
    assert counts.values.sum(axis=1).tolist() == [len(hits) for hits in expected]
    assert counts.sequences == [f"{name}:{start}-{end}" for name, start, end in regions]


@pytest.mark.parametrize(
    "command",
    [
        ["scan"],
        ["scan", "--best"],
        *(["matrix", "--value", value] for value in MATRIX_VALUES),
    ],
    ids=" ".join,
)
def test_disjoint_regions_equal_their_extracted_sequences(
    cli, examples, example_genome, tmp_path, command
):
    regions = {"r9000": (9000, 49_000), "r0": (0, 9000), "r70000": (70_000, 70_600)}
    bed_path = tmp_path / "regions.bed"
    bed_rows = [f"chr20_slice\t{start}\t{end}\t{name}\n" for name, (start, end) in regions.items()]
    bed_path.write_text("".join(bed_rows))
    records = {name: example_genome[start:end] for name, (start, end) in regions.items()}
    motif_path = examples / "motifs.jaspar"
    # The default background differs: it is the genome's, and its GC bins extend beyond a region.
    fastscan.Background.fit(records, gc_bins=1).write(tmp_path / "regions.bg")
    command = [*command, "-b", tmp_path / "regions.bg"]
    expected = cli(*command, motif_path, write_fasta(tmp_path / "extracted.fa", records)).rows
    rows = cli(*command, motif_path, examples / "genome.fa", "--regions", bed_path).rows
    if command[0] == "scan":  # Convert genome coordinates to offsets in the regions.
        for row in rows:
            row["sequence"] = row.pop("region")
            row["start"] = row.pop("offset")
            del row["region_strand"], row["distance"]
            region_start, _ = regions[row["sequence"]]
            row["end"] = str(int(row["end"]) - region_start)
    assert rows == expected
    assert len(expected) >= 3


def test_skipped_regions_keep_their_matrix_rows(cli, examples, tmp_path):
    bed_path = tmp_path / "regions.bed"
    bed_path.write_text("chr9\t0\t50\tinvalid\nchr20_slice\t0\t500\tvalid\n")
    inputs = examples / "motifs.jaspar", examples / "genome.fa", "--regions", bed_path
    result = cli("matrix", *inputs, "-b", "uniform", "--value", "best-score", "--skip-invalid")
    is_scored = [(row["sequence"], row["MA0139.2"] != "nan") for row in result.rows]
    assert is_scored == [("invalid", False), ("valid", True)]
