"""Check alleles against the genome, and reduce each to the change that it makes to a haplotype.

The *span* of a change covers every position at which it could be written: the changed bases, and
for an indel the entire repeat in which it can shift. It is the same for every VCF
representation of the change.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels import haplotypes as kernels
from fastscan.kernels.gc_bins import FLANK_LENGTH
from fastscan.sequences.allele_batches import AlleleBatch
from fastscan.sequences.chunk import Chunk, StringArray
from fastscan.sequences.reference import AMBIGUOUS_RECORD, IndexedReference
from fastscan.sequences.variant_tables import EMPTY_ALLELE, SkipLog, VariantReader

_INDEL_MARGIN = 128  # The bases fetched on each side of an indel, in search of its repeat.
_MARGIN_GROWTH_FACTOR = 8
_MAX_FETCHED_BASES = 1 << 22  # At once, unless one allele needs more.
_OUTSIDE_RECORD = -1  # A status, in addition to those of the kernel.
_SKIP_REASONS = {
    kernels.UNCHANGED: "alleles that equal REF or have only ambiguity codes",
    kernels.HARD_MASKED: "variants at bases that are N in the genome",
}


class Edits(NamedTuple):
    """Valid alleles as left-aligned edits of the genome. Every array has one entry for each allele.

    Attributes
    ----------
    alleles
        The alleles as the input gives them.
    records, coordinates
        The record index, and the 0-based start of the span.
    bases
        The genome around each span, with N beyond a record's ends, and the inserted bases.
    span_starts, inserted_starts
        Indices into `bases`.
    deleted_lengths, inserted_lengths, repeat_lengths
        The span has the deleted or the inserted bases, and then the bases of the repeat.
    """

    alleles: AlleleBatch
    records: NDArray[np.int64]
    coordinates: NDArray[np.int64]
    bases: NDArray[np.uint8]
    span_starts: NDArray[np.int64]
    inserted_starts: NDArray[np.int64]
    deleted_lengths: NDArray[np.int64]
    inserted_lengths: NDArray[np.int64]
    repeat_lengths: NDArray[np.int64]

    @property
    def span_lengths(self) -> NDArray[np.int64]:
        """The span's length on the reference and the alternative haplotype, of shape (count, 2)."""
        lengths = np.column_stack([self.deleted_lengths, self.inserted_lengths])
        return lengths + self.repeat_lengths[:, None]

    def select(self, rows: NDArray[np.intp]) -> Edits:
        """Return the edits at the ascending indices `rows`."""
        if len(rows) == len(self.records):
            return self
        alleles, records, coordinates, bases, *columns = self
        return Edits(
            alleles.select(rows),
            records[rows],
            coordinates[rows],
            bases,
            *(column[rows] for column in columns),
        )

    def make_chunk(self, flank_length: int) -> Chunk:
        """Return the spans with `flank_length` bases on each side, as the segments of a chunk.

        Segments `2 * i` and `2 * i + 1` are the reference and alternative haplotypes of edit `i`.
        """
        segment_count = 2 * len(self.records)
        buffer = np.empty(
            self.span_lengths.sum() + segment_count * (2 * flank_length + 1), np.uint8
        )
        segment_offsets = np.empty(segment_count, np.int64)
        flanks = np.empty((segment_count, 2, FLANK_LENGTH), np.uint8)
        ranges = kernels.EditRanges._make(self[-len(kernels.EditRanges._fields) :])
        kernels.assemble_haplotypes(
            self.bases, ranges, flank_length, buffer, segment_offsets, flanks.ravel()
        )
        sequence = buffer[:-1]
        sequence.flags.writeable = False
        return Chunk(
            sequence=sequence,
            core_length=len(sequence),
            first_sequence_index=0,
            segment_offsets=segment_offsets,
            segment_coordinates=np.repeat(self.coordinates - flank_length, 2),
            names=StringArray(np.empty(0, np.uint8), np.zeros(segment_count + 1, np.int64)),
            flanks=flanks,
        )


class AlleleNormalizer:
    """Converts the batches of `reader` to `Edits`. Any number of threads may use it.

    The edits hold enough of `reference` for `make_chunk(flank_length)`.
    """

    def __init__(
        self, reader: VariantReader, reference: IndexedReference, flank_length: int
    ) -> None:
        self._reader = reader
        self._reference = reference
        self._padding_length = flank_length + FLANK_LENGTH

    def iter_edits(self, alleles: AlleleBatch, skip_log: SkipLog) -> Iterator[Edits]:
        """Yield the valid `alleles` in non-empty batches, and record the others in `skip_log`."""
        packed = _pack_alleles(alleles)
        margins = np.where(packed.ref_lengths == packed.alt_lengths, 0, _INDEL_MARGIN)
        return self._iter_edits(alleles, packed, margins, skip_log)

    def _iter_edits(
        self,
        alleles: AlleleBatch,
        packed: kernels.PackedAlleles,
        margins: NDArray[np.int64],
        skip_log: SkipLog,
    ) -> Iterator[Edits]:
        """Widen `margins` to include every repeat. A batch that needs too many bases is halved."""
        while len(margins) == 1 or 2 * margins.sum() <= _MAX_FETCHED_BASES:
            edits, statuses = self._normalize_alleles(alleles, packed, margins)
            needs_wider_margin = statuses == kernels.REPEAT_EXCEEDS_MARGIN
            if needs_wider_margin.any():
                margins[needs_wider_margin] *= _MARGIN_GROWTH_FACTOR
                continue
            valid_rows = np.flatnonzero(statuses == kernels.VALID)
            if len(valid_rows) < len(statuses):
                self._record_skipped_alleles(edits, statuses, skip_log)
            if len(valid_rows):
                yield edits.select(valid_rows)
            return
        for rows in np.array_split(np.arange(len(margins)), 2):
            half = alleles.select(rows)
            yield from self._iter_edits(half, _pack_alleles(half), margins[rows], skip_log)

    def _normalize_alleles(
        self, alleles: AlleleBatch, packed: kernels.PackedAlleles, margins: NDArray[np.int64]
    ) -> tuple[Edits, NDArray[np.int64]]:
        """Return an edit and a status for each allele. Only the valid edits are meaningful."""
        chroms, chrom_indices = np.unique(alleles.chrom, return_inverse=True)
        records = self._reference.find_records(alleles.decode_strings(chroms))[chrom_indices]
        starts = alleles.pos - 1
        ends = starts + packed.ref_lengths
        is_inside = (records >= 0) & (starts >= 0) & (ends <= self._reference.get_lengths(records))
        paddings = margins + self._padding_length
        genome, offsets = _fetch_padded_intervals(
            self._reference, records, starts - paddings, ends + paddings
        )
        genome_starts = offsets + paddings
        rows = np.zeros((kernels.EDIT_FIELD_COUNT, len(records)), np.int64)
        inserted_bases = np.zeros(len(packed.data), np.uint8)
        kernels.normalize_alleles(genome, genome_starts, margins, packed, rows, inserted_bases)
        edits = Edits(
            alleles=alleles,
            records=records,
            coordinates=starts + rows[kernels.EDIT_START],
            bases=np.concatenate([genome, inserted_bases]),
            span_starts=genome_starts + rows[kernels.EDIT_START],
            inserted_starts=len(genome) + packed.alt_starts,
            deleted_lengths=rows[kernels.EDIT_DELETED_LENGTH],
            inserted_lengths=rows[kernels.EDIT_INSERTED_LENGTH],
            repeat_lengths=rows[kernels.EDIT_REPEAT_LENGTH],
        )
        return edits, np.where(is_inside, rows[kernels.EDIT_STATUS], _OUTSIDE_RECORD)

    def _record_skipped_alleles(
        self, edits: Edits, statuses: NDArray[np.int64], skip_log: SkipLog
    ) -> None:
        """Record the alleles whose status is not valid, or raise the error of the first."""
        table = self._reader.table
        line_numbers = edits.alleles.line_numbers.tolist()
        if len(rows := np.flatnonzero(edits.records == AMBIGUOUS_RECORD)):
            message = self._describe_mismatch(edits, rows[0], statuses[rows[0]])
            raise table.make_error(line_numbers[rows[0]], message)
        if len(rows := np.flatnonzero(np.isin(statuses, (_OUTSIDE_RECORD, kernels.REF_MISMATCH)))):
            message = self._describe_mismatch(edits, rows[0], statuses[rows[0]])
            self._reader.reject_rows(skip_log, line_numbers[rows[0]], message, len(rows))
        for status, reason in _SKIP_REASONS.items():
            if len(rows := np.flatnonzero(statuses == status)):
                skip_log.add_items(reason, table.format_location(line_numbers[rows[0]]), len(rows))

    def _describe_mismatch(self, edits: Edits, row: int, status: int) -> str:
        reference = self._reference
        alleles = edits.alleles
        record = edits.records[row]
        chrom, ref = alleles.decode_strings(np.array([alleles.chrom[row], alleles.ref[row]]))
        if record < 0:
            return reference.describe_lookup_failure(chrom)
        locus = f"{chrom}:{alleles.pos[row]}"
        if status == _OUTSIDE_RECORD:
            message = f"{locus} is outside the {reference.lengths[record]:,} bases of that record"
        else:
            ref = ref[:20]
            genome_bases = edits.bases[edits.span_starts[row] :][: len(ref)].tobytes().decode()
            message = f"REF at {locus} is {ref}, but it is {genome_bases.upper()}"
        return f"{message} in {reference.name}; is this the right assembly?"


def _fetch_padded_intervals(
    reference: IndexedReference,
    records: NDArray[np.int64],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Return the concatenated intervals and the offset of each. Bases that do not exist are N."""
    record_lengths = reference.get_lengths(records)
    clipped_starts = starts.clip(0, record_lengths)
    clipped_lengths = ends.clip(0, record_lengths) - clipped_starts
    rows = np.flatnonzero(clipped_lengths)
    fetched = np.empty(0, np.uint8)
    if len(rows):
        fetched_starts = clipped_starts[rows]
        reference.prefetch_intervals(records[rows], fetched_starts)
        fetched_ends = fetched_starts + clipped_lengths[rows]
        fetched = reference.fetch_intervals(records[rows], fetched_starts, fetched_ends)
    lengths = ends - starts
    offsets = lengths.cumsum() - lengths
    padded = np.full(offsets[-1] + lengths[-1], ord("N"), np.uint8)
    kernels.pad_intervals(fetched, clipped_starts - starts, clipped_lengths, offsets, padded)
    return padded, offsets


def _pack_alleles(alleles: AlleleBatch) -> kernels.PackedAlleles:
    data, offsets = alleles.strings
    indices = np.array([alleles.ref, alleles.alt])
    starts = offsets[indices]
    lengths = np.where(data[starts] == ord(EMPTY_ALLELE), 0, offsets[indices + 1] - starts)
    return kernels.PackedAlleles(data.copy(), starts[0], lengths[0], starts[1], lengths[1])
