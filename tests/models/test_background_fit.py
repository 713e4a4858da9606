"""The fit of a background with GC bins, its files, and sampling from it."""

import gzip
import io
import re

import numpy as np
import pytest

from fastscan import Background, InputError, LimitError
from fastscan.kernels.background_counts import FULL_WEIGHT, lower_base_weights
from fastscan.models import background_fit
from fastscan.models.kmers import decode_kmers
from fastscan.sequences import open_sequences, subsample
from tests.support.reference_gc_bins import (
    find_reference_bin,
    make_binned_background,
    make_varied_dna,
)
from tests.support.reference_models import make_random_background
from tests.support.reference_sequences import count_reference_kmers

RECORDS = [make_varied_dna(length, length) for length in (3000, 0, 7, 45, 250, 1500)]


def get_tables(background):
    """Return everything that defines `background`."""
    chains = [background, *background.gc_chains]
    frequencies = [chain.frequencies(chain.order + 1).tolist() for chain in chains]
    return frequencies, background.gc_edges, background.gc_weights


def format_fasta(records):
    return "".join(f">r{index}\n{text}\n" for index, text in enumerate(records))


@pytest.mark.parametrize("mask_lowercase", [False, True])
def test_counts_by_bin_equal_the_reference(mask_lowercase, monkeypatch):
    monkeypatch.setattr(background_fit, "_BASES_PER_TASK", 97)
    sample = background_fit._EncodedSample("\n".join([*RECORDS, ""]).encode(), mask_lowercase)
    edges = sample.choose_edges(5)
    gc = sample.gc_content
    chain = Background([1 - gc, gc, gc, 1 - gc])
    background = Background.from_gc_bins(chain, [chain] * 5, edges[1:-1])
    expected = np.zeros((5, 16))
    for record in RECORDS:
        for start in range(len(record) - 1):
            gc_bin = find_reference_bin(background, record, start, 2, mask_lowercase)
            expected[gc_bin] += count_reference_kmers(
                [record[start : start + 2]], 2, mask_lowercase
            )
    assert expected.sum(axis=1).min() > 100
    assert np.array_equal(sample.count_kmers(2, edges), expected)


@pytest.mark.parametrize("task_size", [1, 49, 97])
def test_encoding_is_independent_of_the_task_size(task_size, monkeypatch):
    text = "\n".join([*RECORDS, ""]).encode()[-1500:]
    expected = vars(background_fit._EncodedSample(text, mask_lowercase=True))
    monkeypatch.setattr(background_fit, "_BASES_PER_TASK", task_size)
    np.testing.assert_equal(
        vars(background_fit._EncodedSample(text, mask_lowercase=True)), expected
    )


def test_weighted_counts_equal_the_reference():
    text = RECORDS[0].upper()
    sample = background_fit._EncodedSample(f"{text}\n".encode(), mask_lowercase=False)
    kmer_weights = np.full(64, FULL_WEIGHT, np.uint8)
    kmer_weights[[0, 0b000110]] = FULL_WEIGHT // 2, FULL_WEIGHT // 8
    lower_base_weights(sample.codes, 3, kmer_weights, sample.weights)
    weights = np.ones(len(text))
    for kmer, weight in (("AAA", 1 / 2), ("ACG", 1 / 8)):
        for match in re.finditer(f"(?={kmer})", text):
            weights[match.start() : match.start() + 3] = weight
    expected = sum(
        weights[start : start + 2].min()
        * np.array(count_reference_kmers([text[start : start + 2]], 2))
        for start in range(len(text) - 1)
    )
    assert np.array_equal(sample.count_kmers(2, sample.choose_edges(1))[0], expected)


@pytest.mark.parametrize("order", [0, 2, 3])
def test_pooled_chain_has_the_counts_of_dna_without_enriched_kmers(order):
    expected = Background.from_counts(count_reference_kmers(RECORDS, order + 1))
    for gc_bins in (1, 8):
        fitted = Background.fit(RECORDS, order, gc_bins)
        assert fitted.gc_bin_count == gc_bins
        assert get_tables(fitted.pooled) == get_tables(expected)


@pytest.mark.parametrize("order", [2, 3])
def test_fit_is_the_same_for_the_reverse_complement(order):
    complement = str.maketrans("ACGTacgt", "TGCAtgca")
    reverse = [record[::-1].translate(complement) for record in RECORDS]
    assert get_tables(Background.fit(reverse, order)) == get_tables(Background.fit(RECORDS, order))


def test_planted_sites_do_not_raise_their_probability():
    chain = make_random_background(1, gamma_shape=20)
    records = decode_kmers(chain.sample(2000, 100))
    site = "GTCACGTGAC"
    planted = [record[:45] + site + record[55:] for record in records]
    absorbed = Background.from_counts(count_reference_kmers(planted, 4))
    assert absorbed.log2_prob(site)[0] > chain.log2_prob(site)[0] + 4
    # The weights also lower the background's own occurrences, so the estimate errs downward.
    assert -3 < Background.fit(planted).log2_prob(site)[0] - chain.log2_prob(site)[0] < 0


def test_strong_dependencies_of_the_background_keep_their_weight():
    chain = make_random_background(3, gamma_shape=2)
    fitted = Background.fit(chain.sample(1, 2_000_000))
    assert abs(np.log2(fitted.frequencies(4) / chain.frequencies(4))).max() < 0.25


@pytest.mark.parametrize("records", [[""], ["N" * 300], ["A" * 5000], ["GC" * 9000], ["ACGT"]])
def test_degenerate_input_gives_valid_bins(records):
    background = Background.fit(records, gc_bins=16)
    assert background.gc_bin_count == 16
    assert sum(background.gc_weights) == pytest.approx(1)


@pytest.mark.parametrize("gc_bins", [0, 17, 2.5])
def test_invalid_bin_count_raises(gc_bins):
    with pytest.raises(LimitError, match=f"gc_bins is {gc_bins}, expected 1 to 16"):
        Background.fit(RECORDS, gc_bins=gc_bins)


@pytest.mark.parametrize(("max_block_count", "stride"), [(49, 1), (48, 2), (7, 8)])
@pytest.mark.parametrize("chunk_size", [70, 10_000])
def test_subsample_is_the_same_for_every_source(
    monkeypatch, tmp_path, chunk_size, max_block_count, stride
):
    monkeypatch.setattr(subsample, "BLOCK_LENGTH", 100)
    monkeypatch.setattr(subsample, "_CHUNK_SIZE", chunk_size)
    axis = "\n".join([*RECORDS, ""])
    blocks = [axis[start : start + 100] for start in range(0, len(axis), 100 * stride)]
    expected = (axis if stride == 1 else "\n".join(blocks)).encode().split()
    path = tmp_path / "records.fa"
    path.write_text(format_fasta(RECORDS))
    indexed = open_sequences(path)
    indexed.open_reference()
    for source in (open_sequences(RECORDS), open_sequences(path), indexed):
        for thread_count in (1, 2):
            text = subsample.read_subsample(source, max_block_count, thread_count)
            assert text.split() == expected


@pytest.mark.parametrize("order", [0, 3])
def test_file_restores_the_bins_and_is_a_meme_file_without_them(tmp_path, order):
    background = Background.fit(RECORDS, order)
    path = tmp_path / "dna.bg"
    background.write(path)
    assert get_tables(Background.read(path)) == get_tables(background)
    path.write_text(re.sub("#.*\n", "", path.read_text()))
    assert get_tables(Background.read(path)) == get_tables(background.pooled)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        ("# gc_bin 2 C.*\n", "", "incomplete: '# gc_bin 2 C' is missing"),
        ("# gc_edges.*\n", "", "'# gc_edges' is missing"),
        ("gc_edges 0.4", "gc_edges 0.9", "line 2: the GC edges are"),
        ("gc_edges 0.4", "gc_edges nan", "line 2"),
        ("gc_weights 0.25", "gc_weights", "line 3: the GC weights are"),
        (r"gc_bin 0 A \S+", "gc_bin 0 A x", "line 4: .* is not numeric"),
        (r"gc_bin 0 A \S+", "gc_bin 0 A 0", "line 4: .* expected 4 frequencies"),
        (r"gc_bin 0 A \S+", "gc_bin 0 A 0.9", "line 7: the bin's frequencies sum to"),
        ("gc_bin 1 A", "gc_bin 0 A", "line 8: 'gc_bin 0 A' is listed twice"),
        ("# order 0", "# gc_bin 4 A 1 1 1 1", "expected a bin from 0 to 3"),
    ],
)
def test_corrupt_bins_raise(tmp_path, pattern, replacement, message):
    path = tmp_path / "dna.bg"
    make_binned_background().write(path)
    path.write_text(re.sub(pattern, replacement, path.read_text()))
    with pytest.raises(InputError, match=message):
        Background.read(path)


def test_each_tract_is_sampled_from_one_bin():
    chains = [Background([9, 1, 1, 9]), Background([1, 9, 9, 1])]
    background = Background.from_gc_bins(Background.uniform(), chains, [0.5], [3, 1])
    sample = background.sample(300, 2500, seed=3)  # Three blocks, which end inside tracts.
    is_gc = np.isin(sample, (1, 2))
    contents = np.array([tract.mean(axis=1) for tract in np.split(is_gc, [1000, 2000], axis=1)])
    assert abs(abs(contents - 0.5) - 0.4).max() < 0.06
    assert np.mean(contents > 0.5) == pytest.approx(0.25, abs=0.05)
    assert np.array_equal(background.sample(120, 2500, seed=3), sample[:120])


def test_background_option_fits_to_a_fasta_file_or_pipe(cli, examples, tmp_path, monkeypatch):
    genome = examples / "genome.fa"
    saved = tmp_path / "genome.bg"
    assert cli("background", genome, "--gc-bins", "4", "--order", "2", "-o", saved).status == 0
    assert Background.read(saved).gc_bin_count == 4
    scan = ["scan", examples / "motifs.jaspar", examples / "peaks.fa", "--threads", "1"]
    expected = cli(*scan, "-b", saved).out
    assert expected.count("\n") > 100
    assert cli(*scan, "-b", genome, "--gc-bins", "4", "--order", "2").out == expected
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(genome.read_bytes())))
    )
    assert cli(*scan, "-b", "-", "--gc-bins", "4", "--order", "2").out == expected
    assert "--gc-bins applies only" in cli(*scan, "-b", saved, "--gc-bins", "4").err


def test_default_background_of_regions_is_the_genomes(cli, examples):
    scan = ["scan", examples / "motifs.jaspar", examples / "genome.fa"]
    scan += ["--regions", examples / "regions.bed", "--threads", "1"]
    result = cli(*scan)
    assert "to the genome" in result.err
    assert result.out == cli(*scan, "-b", examples / "genome.fa").out
