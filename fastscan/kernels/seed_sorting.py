"""Sort the seeds of motifs into the seed index.

The index has PARTITION_COUNT partitions, by the first bases of a code. They fit in the CPU cache,
and threads fill them independently.
"""

import numpy as np

from fastscan.kernels.candidates import ENTRY_MOTIF_STRAND_SHIFT, FLANK_BITS
from fastscan.kernels.gc_tracks import BIN_MASK_BITS
from fastscan.kernels.runtime.arithmetic import add_if
from fastscan.kernels.runtime.jit import (
    Int64Array,
    Int64Array2D,
    helper,
    kernel,
    signed,
    unsigned,
)
from fastscan.kernels.seed_enumeration import (
    MOTIF_INDEX,
    MOTIF_SEED_COUNT,
    MOTIF_SEED_OFFSET,
    MOTIF_WIDTH,
    SEED_CODE_SHIFT,
)
from fastscan.kernels.seed_index import CODES_PER_WORD, SEED_CODE_COUNT, SEED_LENGTH, SeedIndex

PARTITION_BASES = 2
PARTITION_COUNT = 4**PARTITION_BASES
_CODES_PER_PARTITION = SEED_CODE_COUNT // PARTITION_COUNT
STARTS_PER_PARTITION = _CODES_PER_PARTITION + 1  # In `SeedIndex.entry_starts`.

# The fields of a key, from the lowest bit: the mask of GC bins, the first code within the
# partition, the number of bases by which the motif is shorter than a seed, and the entry.
_BIN_MASK = (1 << BIN_MASK_BITS) - 1
_KEY_PADDING_SHIFT = BIN_MASK_BITS + 2 * (SEED_LENGTH - PARTITION_BASES)
_KEY_PADDING_MASK = 15
_KEY_ENTRY_SHIFT = 32

_FLANK_MASK = (1 << FLANK_BITS) - 1
# Reversing the flank bits exchanges the two flanks and complements their bases.
_REVERSED_BITS = np.array([int(f"{bits:08b}"[::-1], 2) for bits in range(1 << FLANK_BITS)])


@helper
def _reverse_complement(code: int, length: int) -> int:
    """Return the reverse complement of the `length` bases in `code`, which are at most 16."""
    code = ((code & 0x33333333) << 2) | ((code >> 2) & 0x33333333)
    code = ((code & 0x0F0F0F0F) << 4) | ((code >> 4) & 0x0F0F0F0F)
    code = ((code & 0x00FF00FF) << 8) | ((code >> 8) & 0x00FF00FF)
    return (~((code << 16) | (code >> 16)) & 0xFFFFFFFF) >> (32 - 2 * length)


@kernel
def partition_seeds(
    motifs: Int64Array2D,
    seeds: Int64Array,
    first_strand: int,
    end_strand: int,
    keys: Int64Array,
    key_indices: Int64Array,
    entry_counts: Int64Array,
) -> None:
    """Write a key for each of the `seeds` of `motifs` and each strand, and count their entries.

    A key goes to `keys` at its partition's element of `key_indices`, which then advances. If `keys`
    is empty, nothing is written there. Requires motifs of at least PARTITION_BASES bases.
    """
    first_seed = 0
    for motif in motifs:
        length = min(motif[MOTIF_WIDTH], SEED_LENGTH)
        padding = SEED_LENGTH - length
        for strand in range(first_strand, end_strand):
            offset = motif[MOTIF_SEED_OFFSET]
            if strand:
                offset = motif[MOTIF_WIDTH] - length - offset
            entry = ((2 * motif[MOTIF_INDEX] + strand) << ENTRY_MOTIF_STRAND_SHIFT) | (
                offset << FLANK_BITS
            )
            motif_fields = (entry << _KEY_ENTRY_SHIFT) | (padding << _KEY_PADDING_SHIFT)
            for seed in seeds[first_seed : first_seed + motif[MOTIF_SEED_COUNT]]:
                code = seed >> SEED_CODE_SHIFT
                flank_bits = (seed >> BIN_MASK_BITS) & _FLANK_MASK
                if strand:
                    flank_bits = _REVERSED_BITS[flank_bits]
                    code = _reverse_complement(code, length)
                code <<= 2 * padding
                partition = unsigned(code // _CODES_PER_PARTITION)
                if len(keys):
                    code_field = (code % _CODES_PER_PARTITION) << BIN_MASK_BITS
                    key = (
                        motif_fields
                        | (flank_bits << _KEY_ENTRY_SHIFT)
                        | code_field
                        | (seed & _BIN_MASK)
                    )
                    keys[unsigned(key_indices[partition])] = key
                key_indices[partition] += 1
                entry_counts[partition] += 1 << (2 * padding)
        first_seed += motif[MOTIF_SEED_COUNT]


@helper
def _get_codes(key: int) -> range:
    """Return the codes of a key. Any bases may follow a motif that is shorter than a seed."""
    first_code = (key >> BIN_MASK_BITS) & (_CODES_PER_PARTITION - 1)
    padding = (key >> _KEY_PADDING_SHIFT) & _KEY_PADDING_MASK
    return range(first_code, first_code + (1 << (2 * padding)))


@kernel
def fill_partition(keys: Int64Array, partition: int, first_entry: int, index: SeedIndex) -> None:
    """Write the entries of a partition's `keys` to `index`, from `first_entry` on."""
    first_seed = partition * STARTS_PER_PARTITION
    starts = index.entry_starts[first_seed : first_seed + STARTS_PER_PARTITION]
    one_entry = 1 << BIN_MASK_BITS

    # A counting sort, in which `starts` is indexed by code.
    starts[:] = 0
    for key in keys:
        for code in _get_codes(key):
            starts[unsigned(code)] = (signed(starts[unsigned(code)]) + one_entry) | (
                key & _BIN_MASK
            )
    end = first_entry * one_entry
    for code in range(STARTS_PER_PARTITION):
        count_and_mask = signed(starts[code])
        starts[code] = end + count_and_mask
        end += count_and_mask & ~_BIN_MASK
    for key in keys:
        for code in _get_codes(key):
            start = signed(starts[unsigned(code)]) - one_entry
            starts[unsigned(code)] = start
            index.entries[unsigned(start >> BIN_MASK_BITS)] = key >> _KEY_ENTRY_SHIFT
            if len(index.bin_masks):
                index.bin_masks[unsigned(start >> BIN_MASK_BITS)] = key & _BIN_MASK

    # Only the codes that are seeds keep their start.
    seed_count = 0
    directory = index.directory[partition * _CODES_PER_PARTITION // CODES_PER_WORD :]
    for word_index in range(_CODES_PER_PARTITION // CODES_PER_WORD):
        word = (first_seed + seed_count) << CODES_PER_WORD
        for bit in range(CODES_PER_WORD):
            start = starts[unsigned(word_index * CODES_PER_WORD + bit)]
            starts[unsigned(seed_count)] = start
            is_seed = (start & _BIN_MASK) != 0
            word = add_if(word, 1 << bit, is_seed)
            seed_count = add_if(seed_count, 1, is_seed)
        directory[word_index] = word
    starts[seed_count] = end
