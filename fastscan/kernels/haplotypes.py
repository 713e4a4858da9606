"""Reduce alleles to the changes that they make to a haplotype, and assemble haplotypes."""

from typing import NamedTuple

import numpy as np

from fastscan.kernels.gc_bins import FLANK_LENGTH
from fastscan.kernels.runtime.jit import (
    Int64Array,
    Int64Array2D,
    ReadOnlyBytes,
    UInt8Array,
    helper,
    kernel,
    unsigned,
)

# The rows of a table of edits, which has a column for each. An edit is left-aligned, and has
# no base that both alleles share at either end.
EDIT_STATUS = 0
EDIT_START = 1  # Relative to the first base of REF.
EDIT_DELETED_LENGTH = 2
EDIT_INSERTED_LENGTH = 3
EDIT_REPEAT_LENGTH = 4  # By how many bases an indel can shift to the right.
EDIT_FIELD_COUNT = 5

# The values of EDIT_STATUS.
VALID = 0
REF_MISMATCH = 1
UNCHANGED = 2  # ALT equals REF, or replaces bases with as many ambiguity codes.
HARD_MASKED = 3  # REF names bases where the genome has only N.
REPEAT_EXCEEDS_MARGIN = 4

_LOWERCASE_BIT = 0x20
_ANY_BASE = 0b1111
# Each IUPAC code as a set of bases, with one bit for each of A, C, G and T. X is a masked base.
_BASE_SETS = np.zeros(256, np.uint8)
_BASE_SETS[list(b"ACMGRSVTWYHKDBNUX")] = [*range(1, 16), 0b1000, _ANY_BASE]
_BASE_SETS[ord("a") : ord("z") + 1] = _BASE_SETS[ord("A") : ord("Z") + 1]


class PackedAlleles(NamedTuple):
    """Allele `i` has the REF `data[ref_starts[i]:][:ref_lengths[i]]`, and likewise an ALT."""

    data: UInt8Array
    ref_starts: Int64Array
    ref_lengths: Int64Array
    alt_starts: Int64Array
    alt_lengths: Int64Array


class EditRanges(NamedTuple):
    """The last five columns of `sequences.haplotypes.Edits`."""

    span_starts: Int64Array
    inserted_starts: Int64Array
    deleted_lengths: Int64Array
    inserted_lengths: Int64Array
    repeat_lengths: Int64Array


@helper
def _is_one_base(character: int) -> bool:
    base_set = _BASE_SETS[character]
    return base_set != 0 and base_set & (base_set - 1) == 0


@helper
def _has_base(allele: UInt8Array) -> bool:
    """Return whether `allele` has a character that is not an ambiguity code."""
    has_base = False
    for character in allele:
        has_base |= _is_one_base(character)
    return has_base


@helper
def _is_same_code(first_character: int, second_character: int) -> bool:
    return _BASE_SETS[first_character] == _BASE_SETS[second_character]


@helper
def _matches_genome(ref: UInt8Array, genome: ReadOnlyBytes, start: int) -> bool:
    """Return whether `ref` equals the genome, where an ambiguity code matches N and its bases."""
    for index in range(len(ref)):
        ref_set = _BASE_SETS[ref[index]]
        character = genome[start + index]
        genome_set = _BASE_SETS[character]
        is_included = ref_set & genome_set == ref_set
        if not is_included and (ref_set != _ANY_BASE or _is_one_base(character)):
            return False
    return True


@helper
def _classify_edit(ref: UInt8Array, alt: UInt8Array, genome: ReadOnlyBytes, start: int) -> int:
    """Return the status of the trimmed alleles, whose REF starts at `genome[start]`."""
    if len(ref) == len(alt) and not _has_base(alt):
        return UNCHANGED
    for index in range(len(ref)):
        if _BASE_SETS[genome[start + index]] != _ANY_BASE:
            return VALID
    return HARD_MASKED if _has_base(ref) else VALID


@helper
def _measure_repeat(
    unit: UInt8Array, genome: ReadOnlyBytes, start: int, step: int, max_length: int
) -> int:
    """Count the bases that repeat `unit` from `genome[start]` on, in the direction of `step`."""
    unit_index = 0 if step > 0 else len(unit) - 1
    for length in range(max_length):
        character = genome[start + step * length]
        if not _is_same_code(character, unit[unit_index]):
            return length
        unit_index = (unit_index + step + len(unit)) % len(unit)
    return max_length


@helper
def _replaces_lowercase(genome: ReadOnlyBytes, start: int, length: int) -> bool:
    """Return whether any replaced base is in lowercase, or else both bases around an insertion."""
    if length == 0:
        return genome[start - 1] & genome[start] & _LOWERCASE_BIT != 0
    combined_bits = 0
    for index in range(start, start + length):
        combined_bits |= genome[index]
    return combined_bits & _LOWERCASE_BIT != 0


@kernel
def normalize_alleles(
    genome: ReadOnlyBytes,
    genome_starts: Int64Array,
    margins: Int64Array,
    alleles: PackedAlleles,
    edits: Int64Array2D,
    inserted_bases: UInt8Array,
) -> None:
    """Write each allele's column of `edits`, and its bases to `inserted_bases` at its ALT's index.

    Inserted bases take the case of the bases that they replace. Requires that REF `i` starts at
    `genome[genome_starts[i]]` with more than `margins[i]` characters on either side, that
    `edits` is zero, and that `inserted_bases` is as long as `alleles.data`.
    """
    for row in range(len(genome_starts)):
        output_start = alleles.alt_starts[row]
        ref = alleles.data[alleles.ref_starts[row] :][: alleles.ref_lengths[row]]
        alt = alleles.data[output_start:][: alleles.alt_lengths[row]]
        start = genome_starts[row]
        if not _matches_genome(ref, genome, start):
            edits[EDIT_STATUS, row] = REF_MISMATCH
            continue
        while len(ref) and len(alt) and _is_same_code(ref[-1], alt[-1]):
            ref = ref[:-1]
            alt = alt[:-1]
        while len(ref) and len(alt) and _is_same_code(ref[0], alt[0]):
            ref = ref[1:]
            alt = alt[1:]
            start += 1
        edits[EDIT_STATUS, row] = _classify_edit(ref, alt, genome, start)

        left_shift = 0
        unit = ref if len(ref) else alt
        # An indel of Ns alone is not shifted, as it would run on past the record's ends.
        if min(len(ref), len(alt)) == 0 and _has_base(unit):
            max_left_shift = margins[row] + start - genome_starts[row]
            end = start + len(ref)
            max_right_shift = margins[row] + genome_starts[row] + alleles.ref_lengths[row] - end
            left_shift = _measure_repeat(unit, genome, start - 1, -1, max_left_shift)
            right_shift = _measure_repeat(unit, genome, end, 1, max_right_shift)
            if left_shift == max_left_shift or right_shift == max_right_shift:
                edits[EDIT_STATUS, row] = REPEAT_EXCEEDS_MARGIN
            edits[EDIT_REPEAT_LENGTH, row] = left_shift + right_shift
            start -= left_shift
        edits[EDIT_START, row] = start - genome_starts[row]
        edits[EDIT_DELETED_LENGTH, row] = len(ref)
        edits[EDIT_INSERTED_LENGTH, row] = len(alt)

        case_bit = _LOWERCASE_BIT if _replaces_lowercase(genome, start, len(ref)) else 0
        for index in range(len(alt)):  # Shifting an insertion rotates its bases.
            inserted_bases[output_start + (index + left_shift) % len(alt)] = alt[index] | case_bit


@helper
def _copy_range(
    source: ReadOnlyBytes, start: int, length: int, output: UInt8Array, offset: int
) -> int:
    """Copy `length` bytes of `source` to `output`, and return the offset after them."""
    for index in range(length):
        output[unsigned(offset + index)] = source[unsigned(start + index)]
    return offset + length


@kernel
def pad_intervals(
    fetched: ReadOnlyBytes,
    left_lengths: Int64Array,
    fetched_lengths: Int64Array,
    offsets: Int64Array,
    output: UInt8Array,
) -> None:
    """Copy each nonempty interval in `fetched` to `left_lengths[i]` after its offset in `output`.

    `fetched` has one separator after each of them but the last.
    """
    start = 0
    for row in range(len(offsets)):
        if fetched_lengths[row]:
            _copy_range(
                fetched, start, fetched_lengths[row], output, offsets[row] + left_lengths[row]
            )
            start += fetched_lengths[row] + 1


@kernel
def assemble_haplotypes(
    bases: ReadOnlyBytes,
    edits: EditRanges,
    context_length: int,
    sequence: UInt8Array,
    segment_offsets: Int64Array,
    flanks: UInt8Array,
) -> None:
    """Write the reference and the alternative haplotype of each edit, with an LF after each.

    A haplotype is the span with `context_length` bases on each side. `flanks` gets the next
    `FLANK_LENGTH` bases on each side. Requires that `bases` has all of them.
    """
    offset = 0
    flank_offset = 0
    for row in range(len(edits.span_starts)):
        left_start = edits.span_starts[row] - context_length
        right_start = edits.span_starts[row] + edits.deleted_lengths[row]
        right_length = edits.repeat_lengths[row] + context_length
        for allele in range(2):
            start = edits.inserted_starts[row] if allele else edits.span_starts[row]
            length = edits.inserted_lengths[row] if allele else edits.deleted_lengths[row]
            segment_offsets[2 * row + allele] = offset
            offset = _copy_range(bases, left_start, context_length, sequence, offset)
            offset = _copy_range(bases, start, length, sequence, offset)
            offset = _copy_range(bases, right_start, right_length, sequence, offset)
            sequence[offset] = ord("\n")
            offset += 1
            for flank_start in (left_start - FLANK_LENGTH, right_start + right_length):
                flank_offset = _copy_range(bases, flank_start, FLANK_LENGTH, flanks, flank_offset)
