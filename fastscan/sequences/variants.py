"""The alleles of a variant file, validated against a genome and embedded in their flanks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.sequences.haplotypes import AlleleNormalizer, Edits
from fastscan.sequences.inputs import SequencesLike, open_sequences
from fastscan.sequences.reference import IndexedReference
from fastscan.sequences.variant_tables import EMPTY_ALLELE, VariantReader, VariantsLike


class Alleles(NamedTuple):
    """A batch of alternative alleles in file order, as columns with one row for each allele.

    Attributes
    ----------
    chrom, id, ref, alt : list of str
        The VCF's columns, with the alleles in uppercase.
    pos : ndarray of int64, shape (allele_count,)
        The position of REF, counted from 1 as in the file.
    ref_context, alt_context : list of str
        `flank` bases, the allele, and `flank` more bases, so the first base has the 0-based
        coordinate `pos - 1 - flank`. Bases from the genome keep their case, and positions beyond
        the record's ends are N.
    """

    chrom: list[str]
    pos: NDArray[np.int64]
    id: list[str]
    ref: list[str]
    alt: list[str]
    ref_context: list[str]
    alt_context: list[str]


def read_variants(
    path: VariantsLike,
    genome: SequencesLike | IndexedReference,
    flank: int,
    *,
    skip_invalid: bool = False,
    batch: int = 8192,
) -> Iterator[Alleles]:
    """Stream the alternative alleles of a VCF file or table, each with its flanking sequence.

    Alleles are as the input gives them. Those that cannot be scored, such as symbolic alleles, are
    skipped and counted in a warning.

    Parameters
    ----------
    path : path, DataFrame or iterable of tuples
        The variants, as for `fastscan.variants`.
    genome : str, path, mapping or SequenceSource
        The reference, as any input of `open_sequences`.
    flank : int
        The number of bases on each side of an allele.
    skip_invalid : bool
        If true, records that do not fit the genome are skipped and counted in a warning.
        Otherwise the first such record is an error.
    batch : int
        The maximum number of VCF records in a batch.

    Yields
    ------
    Alleles
        A non-empty batch.

    Examples
    --------
    >>> import fastscan.sequences.variants
    >>> batches = fastscan.sequences.variants.read_variants(
    ...     "examples/variants.vcf", "examples/genome.fa", flank=3
    ... )
    >>> alleles = next(batches)
    >>> alleles.ref_context[0], alleles.alt_context[0]
    ('AGGCGTC', 'AGGTGTC')
    """
    reader = VariantReader(path, skip_invalid)
    if isinstance(genome, IndexedReference):
        reference = genome
    else:
        reference = open_sequences(genome).open_reference()
    normalizer = AlleleNormalizer(reader, reference, flank)
    for alleles in reader.iter_batches(batch):
        for edits in normalizer.iter_edits(alleles, reader.skip_log):
            yield _add_contexts(edits, flank)
    reader.issue_warnings()


def _add_contexts(edits: Edits, flank: int) -> Alleles:
    alleles = edits.alleles
    positions = alleles.pos
    string_columns = alleles.chrom, alleles.id, alleles.ref, alleles.alt
    chroms, variant_ids, refs, alts = map(alleles.decode_strings, string_columns)
    text = edits.bases.tobytes().decode()
    ref_starts = edits.span_starts + (positions - 1 - edits.coordinates)
    ref_contexts = []
    alt_contexts = []
    for start, ref, alt in zip(ref_starts.tolist(), refs, alts, strict=True):
        end = start + len(ref.removeprefix(EMPTY_ALLELE))
        inserted = alt.removeprefix(EMPTY_ALLELE)
        ref_contexts.append(text[start - flank : end + flank])
        alt_contexts.append(text[start - flank : start] + inserted + text[end : end + flank])
    return Alleles(chroms, positions, variant_ids, refs, alts, ref_contexts, alt_contexts)
