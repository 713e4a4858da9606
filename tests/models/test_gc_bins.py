"""The GC bins of windows equal the reference's for every source, chunk size and shard count."""

import pickle

import numpy as np
import pytest

from fastscan import Background, InputError
from fastscan.models.gc_bins import find_window_bins, make_gc_context
from fastscan.sequences import open_sequences
from tests.support.reference_gc_bins import (
    find_reference_bin,
    make_binned_background,
    make_varied_dna,
)

BACKGROUND = make_binned_background(bin_count=8)
LENGTHS = [700, 0, 9, 30, 55, 101, 330, 12, 250]
RECORDS = {f"r{seed}": make_varied_dna(length, seed) for seed, length in enumerate(LENGTHS)}
REGIONS = [("r0", 0, 40), ("r0", 20, 320), ("r0", 5, 5), ("r6", 290, 330), ("r4", 10, 30)]


def collect_bins(sources, chunk_size, width, mask_lowercase=False):
    """Return the record, start and bin of every window."""
    rows = []
    for source in sources:
        for load_chunk in source.iter_chunks(chunk_size, width - 1, with_flanks=True):
            chunk = load_chunk()
            context = make_gc_context(BACKGROUND.gc_bin_table, chunk, mask_lowercase)
            ends = [*chunk.segment_ends[:-1], len(chunk.sequence)]
            for index, name in enumerate(chunk.names.tolist()):
                offset = chunk.segment_offsets[index]
                starts = np.arange(offset, min(ends[index] - width + 1, chunk.core_length))
                coordinates = starts - offset + chunk.segment_coordinates[index]
                bins = find_window_bins(context, starts, width)
                rows += [(name, *pair) for pair in zip(coordinates, bins, strict=True)]
    return rows


def list_expected_bins(regions, width, mask_lowercase=False):
    return [
        (name, start, find_reference_bin(BACKGROUND, RECORDS[name], start, width, mask_lowercase))
        for name, first, end in regions
        for start in range(first, end - width + 1)
    ]


@pytest.fixture(params=["memory", "file", "indexed file"])
def sequences(request, tmp_path):
    if request.param == "memory":
        return RECORDS
    path = tmp_path / "records.fa"
    path.write_text("".join(f">{name}\n{text}\n" for name, text in RECORDS.items()))
    if request.param == "indexed file":
        open_sequences(path).open_reference()
    return path


@pytest.mark.parametrize(("width", "mask_lowercase"), [(1, False), (8, True), (9, False)])
def test_bins_are_independent_of_chunk_size_and_shards(sequences, width, mask_lowercase):
    records = [(name, 0, len(text)) for name, text in RECORDS.items()]
    expected = list_expected_bins(records, width, mask_lowercase)
    assert len({row[2] for row in expected}) >= 7
    for chunk_size in (7, 64, 300, 10_000):
        source = open_sequences(sequences)
        assert collect_bins([source], chunk_size, width, mask_lowercase) == expected
    shards = [source.shard(index, 5) for index in range(5)]
    assert collect_bins(shards, 200, width, mask_lowercase) == expected


@pytest.mark.parametrize("chunk_size", [13, 10_000])
def test_context_extends_beyond_a_region(sequences, chunk_size):
    source = open_sequences(sequences, REGIONS)
    assert collect_bins([source], chunk_size, 7) == list_expected_bins(REGIONS, 7)


@pytest.mark.parametrize("width", [6, 7, 130])
def test_bins_mirror_on_the_reverse_complement(width):
    forward = make_varied_dna(900)
    reverse = forward[::-1].translate(str.maketrans("ACGTacgt", "TGCAtgca"))
    bins = []
    for text in (forward, reverse):
        (read_chunk,) = open_sequences([text]).iter_chunks(len(text), 0, with_flanks=True)
        context = make_gc_context(BACKGROUND.gc_bin_table, read_chunk(), False)
        bins.append(find_window_bins(context, np.arange(len(text) - width + 1), width).tolist())
    assert bins[0] == bins[1][::-1]


def test_short_record_is_shrunk_toward_the_pooled_content():
    pooled_bin = BACKGROUND.find_gc_bin(BACKGROUND.gc_content)
    assert BACKGROUND.gc_bin_table[0, 0] == pooled_bin
    assert BACKGROUND.gc_bin_table[6, 6] == pooled_bin + 1
    assert BACKGROUND.gc_bin_table[50, 50] == 7


def test_pickling_and_order_reduction_keep_the_bins():
    restored = pickle.loads(pickle.dumps(BACKGROUND))
    reduced = BACKGROUND.reduce_order(0)
    assert restored.gc_edges == reduced.gc_edges == BACKGROUND.gc_edges
    assert np.array_equal(
        restored.gc_chains[2].frequencies(2), BACKGROUND.gc_chains[2].frequencies(2)
    )
    assert [chain.order for chain in reduced.gc_chains] == [0] * 8


@pytest.mark.parametrize(
    ("orders", "edges", "message"),
    [
        ([1, 1], [0.4, 0.6], "found 2 GC edges, expected 1"),
        ([1, 1, 1], [0.6, 0.4], "expected increasing fractions"),
        ([1, 1], [40], "between 0 and 1"),
        ([1, 0], [0.5], "GC bin 1 has order 0, expected 1"),
    ],
)
def test_invalid_bins_are_rejected(orders, edges, message):
    chains = [BACKGROUND.pooled.reduce_order(order) for order in orders]
    with pytest.raises(InputError, match=message):
        Background.from_gc_bins(BACKGROUND.pooled, chains, edges)
