"""A set of sequences as enrichment reads it: distinct fragments of bounded length."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.kernels.gc_strata import NO_MINHASH, compute_minhashes, count_range_bases
from fastscan.models.kmers import get_base_code_table
from fastscan.scanning.config import ScanConfig
from fastscan.sequences import SequenceSource
from fastscan.sequences.chunk import Chunk
from fastscan.sequences.pipeline import map_chunks

# A longer sequence is split, so that a chromosome counts as many observations.
MAX_FRAGMENT_LENGTH = 8192
GC_STRATUM_COUNT = 20
# A multiple of the fragment length, so that chunk boundaries add no splits.
_CHUNK_SIZE = 32 * MAX_FRAGMENT_LENGTH


class Composition(NamedTuple):
    """The number of valid bases, of G and C, and of CpG dinucleotides in each of some ranges."""

    base_counts: NDArray[np.int64]
    gc_counts: NDArray[np.int64]
    cpg_counts: NDArray[np.int64]

    @property
    def gc_strata(self) -> NDArray[np.uint8]:
        """Each range's GC content, in `GC_STRATUM_COUNT` equal steps."""
        strata = GC_STRATUM_COUNT * self.gc_counts // np.maximum(self.base_counts, 1)
        return np.minimum(strata, GC_STRATUM_COUNT - 1).astype(np.uint8)


def measure_composition(
    chunk: Chunk, starts: NDArray[np.int64], ends: NDArray[np.int64], mask_lowercase: bool
) -> Composition:
    """Count the bases in ranges of `chunk.sequence`."""
    counts = np.empty((len(Composition._fields), len(starts)), np.int64)
    sequence = np.ascontiguousarray(chunk.sequence)
    count_range_bases(sequence, get_base_code_table(mask_lowercase), starts, ends, counts)
    return Composition(*counts)


def split_ranges(counts: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Split range `i` into `counts[i]` parts, and return each part's range and rank within it."""
    range_indices = np.arange(len(counts)).repeat(counts)
    first_parts = np.cumsum(counts) - counts
    return range_indices, np.arange(len(range_indices)) - first_parts[range_indices]


class FragmentSet:
    """The fragments of a rereadable source, except those without a valid base and duplicates.

    Two fragments are duplicates if they have the same minhash, which is the same on both strands.

    Attributes
    ----------
    starts
        Each fragment's start on the set's axis, which has one separator after each sequence.
    lengths, composition
        Each fragment's length and base counts.
    input_length
        The total length of the source's sequences.
    duplicate_count
        The number of fragments that were dropped as duplicates of an earlier one.
    """

    def __init__(self, config: ScanConfig, source: SequenceSource) -> None:
        self.source = source
        starts, lengths, minhashes, *composition = self._read_fragments(config)
        distinct_minhashes, first_indices = np.unique(minhashes, return_index=True)
        kept = np.sort(first_indices[distinct_minhashes != NO_MINHASH])
        self.starts: NDArray[np.int64] = starts[kept]
        self.lengths: NDArray[np.int64] = lengths[kept]
        self.composition = Composition(*(counts[kept] for counts in composition))
        self.input_length = int(lengths.sum())
        self.duplicate_count = int(np.count_nonzero(minhashes != NO_MINHASH)) - len(kept)

    def __len__(self) -> int:
        return len(self.starts)

    def get_chunk_origin(self, chunk: Chunk) -> int:
        """Return the position on the set's axis of the first character of any chunk of `source`."""
        sequence_index = chunk.first_sequence_index - self._first_sequence_index
        return self._sequence_origins.item(sequence_index) + chunk.preceding_base_count

    def _read_fragments(self, config: ScanConfig) -> list[NDArray[Any]]:
        """Lay out the sequences, and return the columns of `_summarize_chunk` for all of them."""
        chunk_summaries = map_chunks(
            functools.partial(_summarize_chunk, config.mask_lowercase),
            self.source,
            chunk_size=_CHUNK_SIZE,
            overlap=0,
            threads=config.thread_count,
        )
        sequence_origins = []
        chunk_columns: list[tuple[NDArray[Any], ...]] = []
        has_bases = False
        origin = 0
        for chunk, (starts, lengths, minhashes, *composition) in chunk_summaries:
            chunk_origins = origin + chunk.segment_offsets
            chunk_origins[0] -= chunk.preceding_base_count
            if not chunk_columns:
                self._first_sequence_index = chunk.first_sequence_index
            elif chunk.preceding_base_count:  # The previous chunk has listed this sequence.
                chunk_origins = chunk_origins[1:]
            sequence_origins.append(chunk_origins)
            chunk_columns.append((origin + starts, lengths, minhashes, *composition))
            has_bases |= bool((minhashes != NO_MINHASH).any())
            origin += chunk.core_length if chunk.is_continued else chunk.core_length + 1
        if not has_bases:
            raise InputError(f"there are no bases to scan in {self.source.name}")
        self._sequence_origins = np.concatenate(sequence_origins)
        return [np.concatenate(parts) for parts in zip(*chunk_columns, strict=True)]


def _summarize_chunk(mask_lowercase: bool, chunk: Chunk) -> tuple[Chunk, tuple[NDArray[Any], ...]]:
    """Return `chunk`, and the start, length, minhash and composition of each fragment in it."""
    segments, ranks = split_ranges(-(-chunk.segment_lengths // MAX_FRAGMENT_LENGTH))
    starts = chunk.segment_offsets[segments] + ranks * MAX_FRAGMENT_LENGTH
    ends = np.minimum(starts + MAX_FRAGMENT_LENGTH, chunk.segment_ends[segments])
    minhashes = np.empty(len(starts), np.uint64)
    sequence = np.ascontiguousarray(chunk.sequence)
    compute_minhashes(sequence, get_base_code_table(mask_lowercase), starts, ends, minhashes)
    composition = measure_composition(chunk, starts, ends, mask_lowercase)
    return chunk, (starts, ends - starts, minhashes, *composition)
