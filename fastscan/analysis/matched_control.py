"""Make a control for a fragment set: regions of its genome, or else simulated sequences."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.analysis.fragments import (
    GC_STRATUM_COUNT,
    Composition,
    FragmentSet,
    measure_composition,
    split_ranges,
)
from fastscan.models.background import Background
from fastscan.scanning.config import ScanConfig
from fastscan.sequences import SequenceSource, open_sequences
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import map_chunks
from fastscan.sequences.reference import IndexedReference
from fastscan.sequences.region_source import RegionSource

# At p <= 1e-3, a megabase has 2,000 hits of each motif, whose count is then accurate to about 3%.
_SIMULATED_BASE_COUNT = 1_000_000
_MIN_SIMULATED_LENGTH = 50
_CONTROL_SEED_STREAM = 1

# The ratios are numbers of control regions for each fragment of the set.
_MIN_GENOMIC_BASE_COUNT = 1_500_000
_GENOMIC_SIZE_RATIO = 0.5  # Requested for a large set.
_SUFFICIENT_RATIO = 4  # A small set gets more, but no further round is read for them.
_MIN_QUOTA_RATIO = 1  # A shortage in other classes does not lower a class's quota below this.
_MIN_SIZE_RATIO = 0.1  # A smaller control is rejected.
_UNMATCHED_FRACTION = 0.1  # This fraction of the set may be in classes that are short of regions.

# Candidate regions tile blocks of the genome, which are read in rounds.
_BLOCK_LENGTH = 1 << 15
_BASES_PER_ROUND = 1 << 24
_MAX_ROUND_COUNT = 32
_CANDIDATE_CHUNK_SIZE = 16 * _BLOCK_LENGTH
_MIN_VALID_FRACTION = 0.5  # Of the set's own fraction of valid bases.
_MIN_ISLAND_CPG_RATIO = 0.6  # Of observed to expected CpG dinucleotides.
_LENGTH_CLASS_COUNT = 8
_CLASS_SHAPE = (_LENGTH_CLASS_COUNT, GC_STRATUM_COUNT, 2)


def simulate_control(config: ScanConfig, fragments: FragmentSet, seed: int) -> SequenceSource:
    """Sample sequences of the mean length of `fragments` from a background fitted to them."""
    background = Background.fit(
        fragments.source, mask_lowercase=config.mask_lowercase, threads=config.threads
    )
    length = max(round(fragments.lengths.mean()), _MIN_SIMULATED_LENGTH)
    # With `seed` itself, the control would repeat the bases of a set simulated with that seed.
    (control_seed,) = (
        np.random.SeedSequence([seed, _CONTROL_SEED_STREAM]).generate_state(1).tolist()
    )
    return open_sequences(background.sample(_SIMULATED_BASE_COUNT // length, length, control_seed))


class _Intervals(NamedTuple):
    """Intervals of a reference."""

    records: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]

    def select(self, rows: NDArray[np.int64]) -> _Intervals:
        return _Intervals(self.records[rows], self.starts[rows], self.ends[rows])

    def open_source(self, reference: IndexedReference) -> RegionSource:
        names = reference.names.take(self.records)
        return RegionSource(reference, self.records, self.starts, self.ends, names, labels=names)


def draw_genomic_control(
    config: ScanConfig, fragments: FragmentSet, seed: int
) -> SequenceSource | None:
    """Draw regions that match `fragments` in length, GC and CpG from the rest of their genome.

    The regions overlap neither each other nor the regions of `fragments`. Returns None if the
    genome has too few such regions.
    """
    source = fragments.source
    assert isinstance(source, RegionSource)
    generator = np.random.default_rng([seed, _CONTROL_SEED_STREAM])
    classifier = _RegionClassifier(fragments)
    class_sizes = classifier.class_sizes
    requested_ratio = max(_GENOMIC_SIZE_RATIO, _MIN_GENOMIC_BASE_COUNT / fragments.lengths.sum())
    quotas = np.ceil(requested_ratio * class_sizes)

    candidates = _Intervals(*np.empty((3, 0), np.int64))
    classes = np.empty(0, np.int64)
    ratio = 0.0
    for blocks in _iter_block_rounds(source, generator):
        new_candidates, new_classes = _read_candidates(
            config, source.reference, blocks, classifier, generator
        )
        classes = np.append(classes, new_classes)
        chosen = _choose_within_quotas(classes, quotas, generator)
        candidates = _Intervals(*np.hstack([candidates, new_candidates])).select(chosen)
        classes = classes[chosen]
        ratio = _find_supported_ratio(classes, class_sizes)
        if ratio >= min(requested_ratio, _SUFFICIENT_RATIO):
            break
    # More regions of only the common classes would unbalance the control.
    quotas = np.ceil(max(ratio, _MIN_QUOTA_RATIO) * class_sizes)
    control = candidates.select(_choose_within_quotas(classes, quotas, generator))
    if len(control.starts) < _MIN_SIZE_RATIO * len(fragments):
        return None
    genome_order = np.lexsort((control.starts, control.records))
    return control.select(genome_order).open_source(source.reference)


class _RegionClassifier:
    """Classifies regions by the length quantiles of a fragment set, by GC content and by CpG."""

    def __init__(self, fragments: FragmentSet) -> None:
        self.lengths = fragments.lengths
        valid_fraction = fragments.composition.base_counts.sum() / fragments.lengths.sum()
        self.min_valid_fraction = _MIN_VALID_FRACTION * valid_fraction
        quantiles = np.arange(1, _LENGTH_CLASS_COUNT) / _LENGTH_CLASS_COUNT
        self._length_edges = np.quantile(fragments.lengths, quantiles)
        classes = self.classify_regions(fragments.lengths, fragments.composition)
        self.class_sizes = np.bincount(classes, minlength=np.prod(_CLASS_SHAPE))

    def classify_regions(
        self, lengths: NDArray[np.int64], composition: Composition
    ) -> NDArray[np.int64]:
        expected_cpg = (composition.gc_counts / 2) ** 2 / np.maximum(composition.base_counts, 1)
        is_island = composition.cpg_counts > _MIN_ISLAND_CPG_RATIO * expected_cpg
        length_classes = self._length_edges.searchsorted(lengths)
        return np.ravel_multi_index(
            (length_classes, composition.gc_strata, is_island), _CLASS_SHAPE
        )


def _find_supported_ratio(classes: NDArray[np.int64], class_sizes: NDArray[np.int64]) -> float:
    """Return the number of candidates for each fragment that nearly all fragments have."""
    ratios = np.bincount(classes, minlength=len(class_sizes)) / np.maximum(class_sizes, 1)
    return np.quantile(ratios, _UNMATCHED_FRACTION, weights=class_sizes, method="inverted_cdf")


def _iter_block_rounds(
    source: RegionSource, generator: np.random.Generator
) -> Iterator[_Intervals]:
    """Yield disjoint random samples of the blocks outside the regions, each in genome order."""
    blocks = _split_into_blocks(_find_gaps(source))
    order = generator.permutation(len(blocks.starts))
    rounds = np.cumsum((blocks.ends - blocks.starts)[order]) // _BASES_PER_ROUND
    for round_index in np.unique(rounds)[:_MAX_ROUND_COUNT]:
        yield blocks.select(np.sort(order[rounds == round_index]))


def _find_gaps(source: RegionSource) -> _Intervals:
    """Return the intervals of the reference that none of the regions of `source` covers."""
    merged = source.merge_regions()
    lengths = source.reference.lengths
    all_records = np.arange(len(lengths))
    # A gap starts at the start of a record or the end of a region, and ends at the next of either.
    records = np.concatenate([all_records, merged.records])
    starts = np.concatenate([np.zeros_like(lengths), merged.ends])
    ends = np.concatenate([lengths, merged.starts])
    start_order = np.lexsort((starts, records))
    return _Intervals(records[start_order], starts[start_order], ends[np.lexsort((ends, records))])


def _split_into_blocks(intervals: _Intervals) -> _Intervals:
    indices, ranks = split_ranges(-((intervals.starts - intervals.ends) // _BLOCK_LENGTH))
    starts = intervals.starts[indices] + ranks * _BLOCK_LENGTH
    ends = np.minimum(starts + _BLOCK_LENGTH, intervals.ends[indices])
    return _Intervals(intervals.records[indices], starts, ends)


def _read_candidates(
    config: ScanConfig,
    reference: IndexedReference,
    blocks: _Intervals,
    classifier: _RegionClassifier,
    generator: np.random.Generator,
) -> tuple[_Intervals, NDArray[np.int64]]:
    """Tile `blocks` with regions of the classifier's lengths, and return them and their classes."""
    chunk_results = map_chunks(
        functools.partial(
            _tile_chunk, classifier, config.mask_lowercase, int(generator.integers(1 << 62))
        ),
        blocks.open_source(reference),
        chunk_size=_CANDIDATE_CHUNK_SIZE,
        overlap=0,
        threads=config.thread_count,
    )
    block_indices, starts, ends, classes = map(np.concatenate, zip(*chunk_results, strict=True))
    return _Intervals(blocks.records[block_indices], starts, ends), classes


def _tile_chunk(
    classifier: _RegionClassifier, mask_lowercase: bool, seed: int, chunk: Chunk
) -> tuple[NDArray[np.int64], ...]:
    """Return the block index, start, end and class of the candidates in a chunk of blocks."""
    generator = np.random.default_rng([seed, chunk.first_sequence_index])
    tile_count = int(chunk.core_length / classifier.lengths.mean()) + 1
    lengths = generator.choice(classifier.lengths, tile_count)
    ends = np.cumsum(lengths)
    starts = ends - lengths
    segments = chunk.segment_offsets.searchsorted(starts, "right") - 1
    rows = np.flatnonzero(ends <= chunk.segment_ends[segments])
    composition = measure_composition(chunk, starts[rows], ends[rows], mask_lowercase)
    classes = classifier.classify_regions(lengths[rows], composition)
    is_valid = composition.base_counts >= classifier.min_valid_fraction * lengths[rows]
    rows = rows[is_valid]
    shifts = (chunk.segment_coordinates - chunk.segment_offsets)[segments[rows]]
    return (
        chunk.first_sequence_index + segments[rows],
        starts[rows] + shifts,
        ends[rows] + shifts,
        classes[is_valid],
    )


def _choose_within_quotas(
    classes: NDArray[np.int64], quotas: NDArray[np.float64], generator: np.random.Generator
) -> NDArray[np.int64]:
    """Return the indices of at most `quotas[c]` random candidates of each class `c`."""
    shuffled = generator.permutation(len(classes))
    by_class = shuffled[np.argsort(classes[shuffled].astype(np.uint16), kind="stable")]
    sorted_classes, ranks = split_ranges(np.bincount(classes))
    return by_class[ranks < quotas[sorted_classes]]
