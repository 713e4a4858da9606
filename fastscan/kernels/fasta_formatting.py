"""Write base codes as FASTA."""

from fastscan.kernels.number_formatting import MAX_NUMBER_LENGTH, write_unsigned
from fastscan.kernels.runtime.jit import ReadOnlyBytes, UInt8Array, kernel, unsigned

LINE_LENGTH = 60
_BASE_CHARACTERS = int.from_bytes(b"ACGT", "little")  # Byte n is the character of base code n.


def get_fasta_capacity(base_count: int, record_length: int, prefix_length: int) -> int:
    """Return the size of the buffer that `format_fasta` needs for `base_count` bases."""
    record_count = base_count // record_length + 2  # The first and the last may be incomplete.
    # One newline ends the header, and one ends the record's last line.
    record_overhead = prefix_length + MAX_NUMBER_LENGTH + 2
    return base_count + base_count // LINE_LENGTH + record_count * record_overhead


@kernel
def format_fasta(
    bases: UInt8Array, start: int, record_length: int, prefix: ReadOnlyBytes, output: UInt8Array
) -> int:
    """Write `bases` as a slice of a FASTA file, and return the length of the text.

    Every record has `record_length` bases, and `start` is the number of bases that precede `bases`
    in the file. A header is `prefix` followed by the record's 1-based number.

    Requires base codes from 0 to 3, and an `output` of the size that `get_fasta_capacity` returns.
    """
    offset = 0
    base_index = 0
    record_index, position = divmod(start, record_length)
    while base_index < len(bases):
        if position == 0:
            for character in prefix:
                output[offset] = character
                offset += 1
            offset = write_unsigned(output, offset, unsigned(record_index + 1), 1)
            output[offset] = ord("\n")
            offset += 1
        run_length = min(
            LINE_LENGTH - position % LINE_LENGTH, record_length - position, len(bases) - base_index
        )
        for index in range(run_length):
            code = bases[unsigned(base_index + index)]
            output[unsigned(offset + index)] = _BASE_CHARACTERS >> 8 * code
        offset += run_length
        base_index += run_length
        position += run_length
        if position % LINE_LENGTH == 0 or position == record_length:
            output[offset] = ord("\n")
            offset += 1
        if position == record_length:
            record_index += 1
            position = 0
    return offset
