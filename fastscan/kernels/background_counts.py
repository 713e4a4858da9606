"""The passes over encoded DNA that fit a background with GC bins.

`codes` has the base codes 0 to 3, `MASKED_CODE` for any other character, and `SEPARATOR_CODE`
after each record. `contexts[i]` describes the context (see `kernels.gc_bins`) that is centered
between the positions `i - 1` and `i`, as an index into a flattened bin table.
"""

import numpy as np

from fastscan.kernels.gc_bins import GC_RADIUS, TABLE_ROW_LENGTH
from fastscan.kernels.runtime.jit import (
    Int64Array,
    ReadOnlyBytes,
    UInt8Array,
    UInt16Array,
    helper,
    kernel,
    signed,
    unsigned,
)

_SEPARATOR = ord("\n")

MASKED_CODE = 4
SEPARATOR_CODE = 5
FULL_WEIGHT = 128  # A power of 2, so that dividing a count by it is exact.

# What each code adds to the index of a context: a row for a base, and a column for G or C.
INDEX_INCREMENTS = np.array([1, 1, 1, 1, 0, 0]) * TABLE_ROW_LENGTH + np.array([0, 1, 1, 0, 0, 0])


@helper
def _get_increment(text: ReadOnlyBytes, increments: Int64Array, position: int) -> int:
    return increments[text[unsigned(position)]]


@kernel
def index_contexts(
    text: ReadOnlyBytes,
    translation: ReadOnlyBytes,
    increments: Int64Array,
    start: int,
    stop: int,
    codes: UInt8Array,
    contexts: UInt16Array,
    histogram: Int64Array,
) -> tuple[int, int]:
    """Fill `codes` and `contexts` in [`start`, `stop`), and count the bases and the G and C there.

    `histogram` counts the contexts that are centered between two bases. `translation` has the code
    of each character, and `increments` the entry of `INDEX_INCREMENTS` for that code. Requires that
    `text` ends with a separator, and that `histogram` is as long as a flattened bin table.
    """
    base_count = 0
    gc_count = 0
    record_start = max(start - GC_RADIUS, 0)  # More distant bases are in no context of the range.
    limit = min(stop + GC_RADIUS, len(text))
    while record_start < stop:
        end = record_start
        while end < limit and text[unsigned(end)] != _SEPARATOR:
            end += 1
        first_center = max(record_start, start)
        index = 0
        for position in range(record_start, min(first_center + GC_RADIUS, end)):
            index += _get_increment(text, increments, position)
        previous_code = MASKED_CODE
        if first_center > record_start:
            previous_code = signed(translation[text[unsigned(first_center - 1)]])
        for center in range(first_center, min(end + 1, stop)):
            code = signed(translation[text[unsigned(center)]])
            codes[unsigned(center)] = code
            contexts[unsigned(center)] = index
            histogram[unsigned(index)] += (previous_code | code) < MASKED_CODE
            previous_code = code
            base_count += code < MASKED_CODE
            gc_count += _get_increment(text, increments, center) & 1
            if center + GC_RADIUS < end:
                index += _get_increment(text, increments, center + GC_RADIUS)
            if center - GC_RADIUS >= record_start:
                index -= _get_increment(text, increments, center - GC_RADIUS)
        record_start = end + 1
    return base_count, gc_count


@kernel
def count_kmers_by_bin(
    codes: ReadOnlyBytes,
    contexts: UInt16Array,
    bin_table: ReadOnlyBytes,
    length: int,
    center_offset: int,
    counts: Int64Array,
) -> None:
    """Add `FULL_WEIGHT` for each k-mer, in the bin of the context `center_offset` into it.

    Requires `0 <= center_offset <= length`, and `4**length` counts for each bin of `bin_table`.
    """
    kmer_mask = (1 << 2 * length) - 1
    kmer = 0
    first_valid_end = length
    for end in range(1, len(codes) + 1):
        code = signed(codes[unsigned(end - 1)])
        kmer = ((kmer << 2) + (code & 3)) & kmer_mask
        if code >= MASKED_CODE:
            first_valid_end = end + length
        elif end >= first_valid_end:
            gc_bin = signed(bin_table[contexts[unsigned(end - length + center_offset)]])
            counts[unsigned(gc_bin << 2 * length | kmer)] += FULL_WEIGHT


@kernel
def apply_base_weights(
    weights: ReadOnlyBytes,
    codes: ReadOnlyBytes,
    contexts: UInt16Array,
    bin_table: ReadOnlyBytes,
    length: int,
    center_offset: int,
    counts: Int64Array,
) -> None:
    """Reduce what `count_kmers_by_bin` added for each k-mer to the lowest of its bases' `weights`.

    Few bases have a lower weight, and testing for them would make that kernel four times as slow.
    """
    first_full_weight_end = 0
    for end in range(1, len(codes) + 1):
        if weights[unsigned(end - 1)] < FULL_WEIGHT:
            first_full_weight_end = end + length
        if not length <= end < first_full_weight_end:
            continue
        kmer = 0
        max_code = 0
        weight = FULL_WEIGHT
        for position in range(end - length, end):
            code = signed(codes[unsigned(position)])
            kmer = (kmer << 2) + code
            max_code = max(max_code, code)
            weight = min(weight, signed(weights[unsigned(position)]))
        if max_code < MASKED_CODE:
            gc_bin = signed(bin_table[contexts[unsigned(end - length + center_offset)]])
            counts[unsigned(gc_bin << 2 * length | kmer)] -= FULL_WEIGHT - weight


@kernel
def lower_base_weights(
    codes: ReadOnlyBytes, length: int, kmer_weights: ReadOnlyBytes, weights: UInt8Array
) -> None:
    """Lower each base's entry of `weights` to the weight of every k-mer that contains it.

    Requires `4**length` `kmer_weights`, and that `weights` is as long as `codes`.
    """
    kmer_mask = (1 << 2 * length) - 1
    kmer = 0
    first_valid_end = length
    for end in range(1, len(codes) + 1):
        code = signed(codes[unsigned(end - 1)])
        kmer = (kmer << 2) + (code & 3)
        weight = kmer_weights[unsigned(kmer & kmer_mask)]
        if code >= MASKED_CODE:
            first_valid_end = end + length
        elif weight < FULL_WEIGHT and end >= first_valid_end:
            for position in range(end - length, end):
                weights[unsigned(position)] = min(weights[unsigned(position)], weight)
