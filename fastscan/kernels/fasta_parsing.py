"""Extract the bases from the bytes of a FASTA file: sequentially, or by an index."""

from fastscan.kernels.alphabet import IS_VALID_CHARACTER, copy_valid_characters
from fastscan.kernels.runtime.jit import (
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes,
    UInt8Array,
    helper,
    kernel,
    unsigned,
)

MAX_NAME_LENGTH = 10_000

# The fields of the state that `parse_fasta` keeps between calls.
MODE = 0  # One of the modes below.
LINE_NUMBER = 1
AFTER_LAST_CR = 2  # The file offset after the last CR. An LF there starts no further line.
SEQUENCE_LENGTH = 3  # The bytes used in `sequence`.
SEGMENT_COUNT = 4  # The rows used in `segments`.
NAMES_LENGTH = 5  # The bytes used in `names`.
RUN_START = 6  # The file offsets of the record's last run of bases. RUN_END is 0 before the first.
RUN_END = 7
IS_RAGGED = 8  # 1 once a record has a line layout that a .fai index cannot describe.
IS_AT_INVALID_BYTE = 9  # 1 if the last call stopped at a byte that it cannot parse.
STATE_FIELD_COUNT = 10

# The modes. Those from BEFORE_NAME on are inside a header or comment line.
AT_LINE_START = 0
IN_SEQUENCE = 1
BEFORE_NAME = 2
IN_NAME = 3
SKIPPING_LINE = 4

# The columns of `segments`. The last three are those of a .fai index, and are 0 until known.
SEQUENCE_OFFSET = 0
NAME_OFFSET = 1
FILE_OFFSET = 2
LINE_BASES = 3
LINE_BYTES = 4
SEGMENT_COLUMN_COUNT = 5

# The columns of the `intervals` of `copy_intervals`.
INTERVAL_OFFSET = 0  # The index in `content` of the first base.
INTERVAL_LENGTH = 1
INTERVAL_FIRST_LINE_BASES = 2  # The bases from the first base to the end of its line.
INTERVAL_LINE_BASES = 3
INTERVAL_LINE_BYTES = 4
INTERVAL_COLUMN_COUNT = 5

_NUL = 0
_LF = ord("\n")
_CR = ord("\r")
_TAB = ord("\t")
_SPACE = ord(" ")
_HEADER_MARKER = ord(">")
_COMMENT_MARKER = ord(";")


@helper
def _update_line_layout(
    segments: Int64Array2D, segment_index: int, line_bases: int, line_bytes: int
) -> bool:
    """Register a line that is not its record's last. Return whether it matches the first line."""
    if segments[segment_index, LINE_BASES] == 0:
        segments[segment_index, LINE_BASES] = line_bases
        segments[segment_index, LINE_BYTES] = line_bytes
    has_same_bases = segments[segment_index, LINE_BASES] == line_bases
    has_same_bytes = segments[segment_index, LINE_BYTES] == line_bytes
    return has_same_bases & has_same_bytes


@kernel
def parse_fasta(
    block: ReadOnlyBytes,
    index: int,
    block_offset: int,
    capacity: int,
    sequence: UInt8Array,
    names: UInt8Array,
    segments: Int64Array2D,
    state: Int64Array,
) -> int:
    """Parse `block` from `index`, and return the index of the first byte that was not parsed.

    `block_offset` is the file offset of `block[0]`. Bases are appended to `sequence`, with an LF
    between records; each header appends its name to `names` and a row to `segments`. Parsing stops
    at the end of `block`, before a base or header that does not fit in these buffers (`sequence`
    takes `capacity` bytes), or at an invalid byte, which sets `state[IS_AT_INVALID_BYTE]`.

    Requires `len(sequence) > capacity`, and a `state` that describes the buffers' contents.
    """
    # The state is copied to local variables, so that it stays in registers.
    mode = state[MODE]
    line_number = state[LINE_NUMBER]
    sequence_length = state[SEQUENCE_LENGTH]
    segment_count = state[SEGMENT_COUNT]
    names_length = state[NAMES_LENGTH]
    run_start = state[RUN_START]
    run_end = state[RUN_END]
    state[IS_AT_INVALID_BYTE] = 0
    while index < len(block):
        byte = block[unsigned(index)]
        file_offset = block_offset + index
        if byte == _LF:
            if file_offset != state[AFTER_LAST_CR]:
                line_number += 1
            mode = AT_LINE_START
        elif byte == _CR:
            line_number += 1
            state[AFTER_LAST_CR] = file_offset + 1
            mode = AT_LINE_START
        elif mode >= BEFORE_NAME:
            name_length = names_length - segments[max(segment_count - 1, 0), NAME_OFFSET]
            if byte == _NUL or name_length > MAX_NAME_LENGTH:
                state[IS_AT_INVALID_BYTE] = 1
                break
            if byte <= _SPACE:
                if mode == IN_NAME:
                    mode = SKIPPING_LINE
            elif mode != SKIPPING_LINE:
                # One byte beyond the limit is copied, so that the test above detects it.
                stop = min(len(block), index + MAX_NAME_LENGTH + 1 - name_length)
                while index < stop and block[unsigned(index)] > _SPACE:
                    names[unsigned(names_length)] = block[unsigned(index)]
                    names_length += 1
                    index += 1
                mode = IN_NAME
                continue
        elif segment_count > 0 and IS_VALID_CHARACTER[byte]:
            if sequence_length >= capacity:
                break
            segment_index = segment_count - 1
            if file_offset != run_end:  # A new run of bases, which normally is a new line.
                if run_end == 0:
                    segments[segment_index, FILE_OFFSET] = file_offset
                elif not _update_line_layout(
                    segments, segment_index, run_end - run_start, file_offset - run_start
                ):
                    state[IS_RAGGED] = 1
                run_start = file_offset
            copied_count = copy_valid_characters(block, index, sequence, sequence_length)
            copied_count = min(copied_count, capacity - sequence_length)
            sequence_length += copied_count
            index += copied_count
            run_end = file_offset + copied_count
            if 0 < segments[segment_index, LINE_BASES] < run_end - run_start:
                state[IS_RAGGED] = 1
            mode = IN_SEQUENCE
            continue
        elif byte == _HEADER_MARKER and mode == AT_LINE_START:
            can_hold_name = names_length + MAX_NAME_LENGTH < len(names)
            if sequence_length >= capacity or segment_count == len(segments) or not can_hold_name:
                break
            if segment_count > 0:
                sequence[sequence_length] = _LF
                sequence_length += 1
            segments[segment_count, SEQUENCE_OFFSET] = sequence_length
            segments[segment_count, NAME_OFFSET] = names_length
            segments[segment_count, FILE_OFFSET] = 0
            segments[segment_count, LINE_BASES] = 0
            segments[segment_count, LINE_BYTES] = 0
            segment_count += 1
            run_end = 0
            mode = BEFORE_NAME
        elif byte == _COMMENT_MARKER:
            if segment_count > 0:
                state[IS_RAGGED] = 1
            mode = SKIPPING_LINE
        elif (byte == _SPACE) | (byte == _TAB):
            state[IS_RAGGED] = 1
        else:
            state[IS_AT_INVALID_BYTE] = 1
            break
        index += 1
    state[MODE] = mode
    state[LINE_NUMBER] = line_number
    state[SEQUENCE_LENGTH] = sequence_length
    state[SEGMENT_COUNT] = segment_count
    state[NAMES_LENGTH] = names_length
    state[RUN_START] = run_start
    state[RUN_END] = run_end
    return index


@kernel
def copy_intervals(content: ReadOnlyBytes, intervals: Int64Array2D, sequence: UInt8Array) -> bool:
    """Copy `intervals` of `content` to `sequence` without line endings, with an LF after each.

    Returns False if a byte is not the base or the line ending that the line layout implies.
    Requires that every interval lies within `content`, and that `sequence` can hold the result.
    """
    sequence_length = 0
    for interval_index in range(len(intervals)):
        index = intervals[interval_index, INTERVAL_OFFSET]
        interval_end = sequence_length + intervals[interval_index, INTERVAL_LENGTH]
        bases_left_in_line = intervals[interval_index, INTERVAL_FIRST_LINE_BASES]
        line_bases = intervals[interval_index, INTERVAL_LINE_BASES]
        line_ending_length = intervals[interval_index, INTERVAL_LINE_BYTES] - line_bases
        while sequence_length < interval_end:
            if bases_left_in_line == 0:
                bases_left_in_line = line_bases
                for _ in range(line_ending_length):
                    if content[unsigned(index)] != _LF and content[unsigned(index)] != _CR:
                        return False
                    index += 1
            required_count = min(bases_left_in_line, interval_end - sequence_length)
            copied_count = copy_valid_characters(content, index, sequence, sequence_length)
            if copied_count == 0:
                return False
            # A branch instead of `min`, so that the next line does not depend on `copied_count`.
            if copied_count >= required_count:
                index += required_count
                sequence_length += required_count
                bases_left_in_line = 0
            else:
                index += copied_count
                sequence_length += copied_count
                bases_left_in_line -= copied_count
        sequence[sequence_length] = _LF
        sequence_length += 1
    return True
