"""Fit a pooled chain, and one chain for each bin of local GC content, to DNA.

K-mers that are enriched as a bound motif would be are given a low weight.
Otherwise the chains would absorb the motif of a peak set, and its sites would not be significant.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.background_counts import (
    FULL_WEIGHT,
    INDEX_INCREMENTS,
    MASKED_CODE,
    SEPARATOR_CODE,
    apply_base_weights,
    count_kmers_by_bin,
    index_contexts,
    lower_base_weights,
)
from fastscan.models.gc_bins import (
    DEFAULT_GC_BIN_COUNT,
    GC_SCALE,
    BackgroundTables,
    compute_context_gc,
    make_bin_table,
)
from fastscan.models.kmers import BASE_CODES, enumerate_kmers, infer_kmer_length
from fastscan.models.markov_chain import (
    FrequencyTable,
    average_strands,
    fit_frequencies,
)
from fastscan.parallel import map_in_order
from fastscan.sequences.base import SequenceSource
from fastscan.sequences.chunk import SEPARATOR
from fastscan.sequences.pipeline import ProgressCallback
from fastscan.sequences.subsample import read_subsample

_MAX_BLOCK_COUNT = 2048  # 8.4 million bases.
_BASES_PER_TASK = 1 << 19
_CONTEXT_COUNT = compute_context_gc(0).size

# The bins divide the range between these quantiles of the local GC content evenly.
_RANGE_QUANTILES = (0.002, 0.998)
_MIN_BIN_WIDTH = 0.01
_BIN_PRIOR_COUNT = 2400  # The weight of a bin's prior is this count times 2 ** max(order, 1).
_TILT_SLOPES = np.linspace(-4, 4, 161)

_ENRICHED_KMER_LENGTH = 6
_MIN_Z_SCORE = 5
_MIN_VARIANT_FOLD = 1.5
_MIN_SEED_FOLD = 2
_MIN_SEED_FOLD_OVER_ORDER_3 = 1.25
# A k-mer's excess frequency times the log of its fold. Genomic repeats such as Alu stay below this.
_MIN_SEED_DIVERGENCE = 5e-4
# Of an enriched k-mer's expected count. With 1, a motif's weaker variants would still distort the
# fit. With 0, its sites would seem far rarer than they are in the genome.
_RETAINED_FRACTION = 0.6


class _EncodedSample:
    """DNA as the `codes`, `weights` and `contexts` of `kernels.background_counts`."""

    def __init__(self, text: bytes, mask_lowercase: bool, thread_count: int = 1) -> None:
        self._thread_count = thread_count
        translation = BASE_CODES.copy()
        translation[SEPARATOR] = SEPARATOR_CODE
        if mask_lowercase:
            translation[list(b"acgtu")] = MASKED_CODE
        characters = np.frombuffer(text, np.uint8)
        increments = INDEX_INCREMENTS[translation]
        self.codes = np.empty(len(text), np.uint8)
        self.weights = np.full(len(text), FULL_WEIGHT, np.uint8)
        self._contexts = np.empty(len(text), np.uint16)

        def encode_part(start: int) -> tuple[NDArray[np.int64], int, int]:
            histogram = np.zeros(_CONTEXT_COUNT, np.int64)
            stop = min(start + _BASES_PER_TASK, len(text))
            outputs = self.codes, self._contexts, histogram
            counts = index_contexts(characters, translation, increments, start, stop, *outputs)
            return histogram, *counts

        parts = map_in_order(encode_part, self._get_part_starts(), thread_count)
        histograms, part_base_counts, part_gc_counts = zip(*parts, strict=True)
        self._histogram = np.sum(histograms, axis=0)
        gc_count = sum(part_gc_counts)
        at_count = sum(part_base_counts) - gc_count
        base_counts = np.array([at_count, gc_count, gc_count, at_count]) / 2
        self.gc_content = 2 * float(fit_frequencies(base_counts, shrink=True)[1])
        self._context_gc = compute_context_gc(self.gc_content).ravel()

    def _get_part_starts(self) -> range:
        return range(0, max(len(self.codes), 1), _BASES_PER_TASK)

    def choose_edges(self, bin_count: int) -> NDArray[np.float64]:
        """Return the `bin_count + 1` edges of equally wide bins, the outer ones included."""
        low = high = self.gc_content
        if self._histogram.any():
            cumulative_counts = np.bincount(self._context_gc, self._histogram).cumsum()
            ranks = np.multiply(_RANGE_QUANTILES, cumulative_counts[-1])
            low, high = cumulative_counts.searchsorted(ranks) / GC_SCALE
        span = max(high - low, bin_count * _MIN_BIN_WIDTH)
        low = np.clip((low + high - span) / 2, 0, 1 - span)
        return np.rint(np.linspace(low, low + span, bin_count + 1) * GC_SCALE) / GC_SCALE

    def count_kmers(self, length: int, edges: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the forward strand's k-mer counts, indexed by GC bin and k-mer code."""
        bin_table = make_bin_table(tuple(edges[1:-1]), self.gc_content).ravel()
        # A k-mer of odd length is shared by the two contexts beside its central base.
        center_offsets = {length // 2, (length + 1) // 2}

        def count_part(start: int) -> NDArray[np.int64]:
            part = slice(start, start + _BASES_PER_TASK + length - 1)
            arrays = self.codes[part], self._contexts[part.start :]
            counts = np.zeros((len(edges) - 1, 4**length), np.int64)
            weights = self.weights[part]
            for offset in center_offsets:
                arguments = *arrays, bin_table, length, offset, counts.ravel()
                count_kmers_by_bin(*arguments)
                if weights.min(initial=FULL_WEIGHT) < FULL_WEIGHT:
                    apply_base_weights(weights, *arguments)
            return counts

        starts = self._get_part_starts()
        counts = functools.reduce(np.add, map_in_order(count_part, starts, self._thread_count))
        return counts / (FULL_WEIGHT * len(center_offsets))


def fit_background_tables(
    source: SequenceSource,
    order: int,
    bin_count: int,
    mask_lowercase: bool,
    thread_count: int,
    progress: ProgressCallback | None = None,
) -> BackgroundTables:
    """Fit chains of `order` to an even subsample of `source`."""
    sample = _EncodedSample(
        read_subsample(source, _MAX_BLOCK_COUNT, thread_count, progress),
        mask_lowercase,
        thread_count,
    )
    # The weights do not depend on `bin_count`, so neither does the pooled chain.
    default_edges = sample.choose_edges(DEFAULT_GC_BIN_COUNT)
    kmer_weights = compute_kmer_weights(sample.count_kmers(_ENRICHED_KMER_LENGTH, default_edges))
    if kmer_weights.min() < FULL_WEIGHT:
        lower_base_weights(sample.codes, _ENRICHED_KMER_LENGTH, kmer_weights, sample.weights)

    edges = sample.choose_edges(bin_count)
    counts = sample.count_kmers(order + 1, edges)
    pooled = fit_frequencies(counts.sum(axis=0), shrink=True)
    if bin_count == 1:
        return BackgroundTables(pooled)
    priors = _tilt_to_gc_contents(pooled, (edges[:-1] + edges[1:]) / 2)
    prior_weight = _BIN_PRIOR_COUNT * 2 ** max(order, 1)
    chains = [fit_frequencies(table) for table in counts + prior_weight * priors]
    weights = counts.sum(axis=1) + (0 if counts.any() else 1)
    return BackgroundTables(pooled, chains, edges[1:-1].tolist(), weights.tolist())


def compute_kmer_weights(counts: NDArray[np.float64]) -> NDArray[np.uint8]:
    """Return weights that remove the excess of enriched k-mers, from the `counts` by bin.

    A *seed* is far more frequent than the dinucleotides of each bin predict, and an order-3 chain
    does not explain it either. Its neighbors need less enrichment, as they are variants of the
    same motif. Simple repeats are part of the background, and are never reduced.
    """
    bin_counts = [average_strands(row) for row in counts]
    observed = np.sum(bin_counts, axis=0)
    expected = np.sum([_predict_counts(row, order=1) for row in bin_counts], axis=0)
    order_3_expected = np.sum([_predict_counts(row, order=3) for row in bin_counts], axis=0)
    excess = observed - expected
    is_candidate = observed > _MIN_VARIANT_FOLD * expected
    is_candidate &= excess > _MIN_Z_SCORE * np.sqrt(expected + 1)
    is_candidate &= ~_flag_simple_repeats()
    is_seed = is_candidate & (observed > _MIN_SEED_FOLD * expected)
    is_seed &= observed > _MIN_SEED_FOLD_OVER_ORDER_3 * order_3_expected
    is_seed &= (
        excess * np.log((observed + 1) / (expected + 1)) > _MIN_SEED_DIVERGENCE * observed.sum()
    )
    is_enriched = is_candidate & _flag_neighbors(is_seed)
    weights = np.where(is_enriched, _RETAINED_FRACTION * expected / np.maximum(observed, 1), 1)
    # Rounding errors must not separate a k-mer from its reverse complement.
    return np.rint(FULL_WEIGHT * average_strands(weights)).astype(np.uint8)


def _flag_neighbors(is_seed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Flag the k-mers that differ from a seed by at most one base, or by a shift of one."""
    seeds = is_seed.reshape((4,) * _ENRICHED_KMER_LENGTH)
    is_neighbor = seeds.any(axis=0)[..., None] | seeds.any(axis=-1)[None]
    for position in range(_ENRICHED_KMER_LENGTH):
        is_neighbor |= seeds.any(axis=position, keepdims=True)
    return np.ravel(is_neighbor)


def _predict_counts(counts: NDArray[np.float64], order: int) -> NDArray[np.float64]:
    """Return the k-mer counts that a chain of `order`, fitted to `counts`, predicts."""
    table_size = 4 ** (order + 1)
    offsets = range(_ENRICHED_KMER_LENGTH - order)
    table = np.ones(table_size)
    for offset in offsets:
        table += counts.reshape(4**offset, table_size, -1).sum(axis=(0, 2))
    table /= table.sum()
    rows = table.reshape(-1, 4)
    transitions = rows / rows.sum(axis=1, keepdims=True)
    while len(table) < len(counts):
        table = (table.reshape(-1, len(transitions), 1) * transitions).ravel()
    return table * counts.sum()


@functools.cache
def _flag_simple_repeats() -> NDArray[np.bool_]:
    """Flag the k-mers with a period of 2 or 3, and those that are one or two homopolymer runs."""
    kmers = enumerate_kmers(_ENRICHED_KMER_LENGTH)
    is_repeat = np.count_nonzero(np.diff(kmers), axis=1) <= 1
    for period in (2, 3):
        is_repeat |= (kmers[:, period:] == kmers[:, :-period]).all(axis=1)
    return is_repeat


def _tilt_to_gc_contents(
    table: FrequencyTable, gc_contents: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Reweight the k-mers of `table` by their G and C, to give one table for each GC content."""
    length = infer_kmer_length(len(table))
    gc_counts = np.isin(enumerate_kmers(length), (1, 2)).sum(axis=1)
    possible_counts = np.arange(length + 1)
    masses = np.bincount(gc_counts, table) * np.exp(np.outer(_TILT_SLOPES, possible_counts))
    tilted_contents = (masses * possible_counts).sum(axis=1) / (length * masses.sum(axis=1))
    slopes = np.interp(gc_contents, tilted_contents, _TILT_SLOPES)
    tables = table * np.exp(np.outer(slopes, gc_counts))
    return tables / tables.sum(axis=1, keepdims=True)
