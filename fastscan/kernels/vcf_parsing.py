"""Parse the plain lines of a VCF file, which nearly all are, into columns."""

from typing import NamedTuple

from fastscan.kernels.runtime.jit import (
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes,
    UInt8Array,
    helper,
    kernel,
    unsigned,
)

# The rows of `AlleleBuffers.columns`. From CHROM on, they are indices of strings.
LINE_NUMBER, POS, CHROM, ID, REF, ALT, COLUMN_COUNT = range(7)
# The fields of `AlleleBuffers.counts`.
ALLELE_COUNT, STRING_COUNT, RECORD_COUNT, BASE_COUNT, COUNT_FIELD_COUNT = range(5)

_MAX_POSITION_DIGITS = 15
_SEARCH_STEP = 32
_TAB = ord("\t")
_LF = ord("\n")
_COMMA = ord(",")


class AlleleBuffers(NamedTuple):
    """One column for each alternative allele, and the strings that the columns refer to."""

    columns: Int64Array2D
    string_data: UInt8Array
    string_offsets: Int64Array  # Starts with 0, and has four more entries for each column.
    counts: Int64Array


@helper
def _skip_word(text: ReadOnlyBytes, index: int) -> int:
    """Return the index of the next byte that is a quote, a space or not printable ASCII."""
    while ord(" ") < text[unsigned(index)] <= ord("~") and text[unsigned(index)] != ord('"'):
        index += 1
    return index


@helper
def _skip_bases(text: ReadOnlyBytes, index: int) -> int:
    while True:
        byte = text[unsigned(index)]
        if not (byte == ord("A")) | (byte == ord("C")) | (byte == ord("G")) | (byte == ord("T")):
            return index
        index += 1


@helper
def _add_string(buffers: AlleleBuffers, text: ReadOnlyBytes, start: int, stop: int) -> int:
    """Append `text[start:stop]` to the strings, and return its index."""
    string_index = buffers.counts[STRING_COUNT]
    offset = buffers.string_offsets[string_index]
    for index in range(stop - start):
        buffers.string_data[unsigned(offset + index)] = text[unsigned(start + index)]
    buffers.string_offsets[string_index + 1] = offset + stop - start
    buffers.counts[STRING_COUNT] += 1
    return string_index


@helper
def _add_chrom(buffers: AlleleBuffers, text: ReadOnlyBytes, start: int, stop: int) -> int:
    """As `_add_string`, but reuse the previous allele's CHROM if it is the same."""
    if buffers.counts[ALLELE_COUNT]:
        previous = buffers.columns[CHROM, buffers.counts[ALLELE_COUNT] - 1]
        offset = buffers.string_offsets[previous]
        is_same = buffers.string_offsets[previous + 1] - offset == stop - start
        for index in range(stop - start):
            is_same = is_same and buffers.string_data[offset + index] == text[start + index]
        if is_same:
            return previous
    return _add_string(buffers, text, start, stop)


@helper
def _parse_line(text: ReadOnlyBytes, start: int, line_number: int, buffers: AlleleBuffers) -> int:
    """Append the alleles of a line, and return the index after ALT, or -1 with nothing appended."""
    chrom_end = _skip_word(text, start)
    if chrom_end == start or text[start] == ord("#") or text[chrom_end] != _TAB:
        return -1
    position = 0
    position_end = chrom_end + 1
    while ord("0") <= text[unsigned(position_end)] <= ord("9"):
        position = 10 * position + text[unsigned(position_end)] - ord("0")
        position_end += 1
    if not 0 < position_end - chrom_end - 1 <= _MAX_POSITION_DIGITS or text[position_end] != _TAB:
        return -1
    id_end = _skip_word(text, position_end + 1)
    if id_end == position_end + 1 or text[id_end] != _TAB:
        return -1
    ref_end = _skip_bases(text, id_end + 1)
    if ref_end == id_end + 1 or text[ref_end] != _TAB:
        return -1
    end = ref_end
    alt_count = 0
    while alt_count == 0 or text[end] == _COMMA:
        alt_start = end + 1
        end = _skip_bases(text, alt_start)
        if end == alt_start:
            return -1
        alt_count += 1
    counts = buffers.counts
    free_size = len(buffers.string_data) - buffers.string_offsets[counts[STRING_COUNT]]
    has_space = counts[ALLELE_COUNT] + alt_count <= buffers.columns.shape[1]
    if (text[end] != _TAB and text[end] != _LF) or not has_space or end - start > free_size:
        return -1

    chrom = _add_chrom(buffers, text, start, chrom_end)
    variant_id = _add_string(buffers, text, position_end + 1, id_end)
    ref = _add_string(buffers, text, id_end + 1, ref_end)
    alt_end = ref_end
    for allele in range(counts[ALLELE_COUNT], counts[ALLELE_COUNT] + alt_count):
        alt_start = alt_end + 1
        alt_end = _skip_bases(text, alt_start)
        buffers.columns[LINE_NUMBER, allele] = line_number
        buffers.columns[POS, allele] = position
        buffers.columns[CHROM, allele] = chrom
        buffers.columns[ID, allele] = variant_id
        buffers.columns[REF, allele] = ref
        buffers.columns[ALT, allele] = _add_string(buffers, text, alt_start, alt_end)
    counts[ALLELE_COUNT] += alt_count
    counts[RECORD_COUNT] += 1
    counts[BASE_COUNT] += end - id_end - 2
    return end


@helper
def _find_line_end(text: ReadOnlyBytes, index: int) -> int:
    """Return the index of the next LF. Thousands of sample columns may precede it."""
    while index + _SEARCH_STEP <= len(text):
        has_line_end = False
        for offset in range(_SEARCH_STEP):  # The compiler turns this loop into one comparison.
            has_line_end |= text[unsigned(index + offset)] == _LF
        if has_line_end:
            break
        index += _SEARCH_STEP
    while text[unsigned(index)] != _LF:
        index += 1
    return index


@kernel
def parse_plain_lines(
    text: ReadOnlyBytes,
    index: int,
    line_number: int,
    max_record_count: int,
    max_base_count: int,
    buffers: AlleleBuffers,
) -> tuple[int, int]:
    """Parse the lines from `index` on, which follows line `line_number`, and return both, updated.

    A plain line has tabs, no quotes or spaces in its first five fields, and only A, C, G and T in
    its alleles. Parsing stops before any other line, before a line that does not fit in `buffers`,
    and once a count has reached its maximum. Requires that `text` ends with an LF.
    """
    counts = buffers.counts
    while index < len(text):
        if counts[RECORD_COUNT] >= max_record_count or counts[BASE_COUNT] >= max_base_count:
            break
        end = _parse_line(text, index, line_number + 1, buffers)
        if end < 0:
            break
        index = _find_line_end(text, end) + 1
        line_number += 1
    return index, line_number
