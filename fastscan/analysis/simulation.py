"""Simulate background DNA with sites planted at known positions, in bounded memory."""

import functools
from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError, LimitError
from fastscan.io.output import quote_tsv_field
from fastscan.kernels.fasta_formatting import format_fasta, get_fasta_capacity
from fastscan.models.background import Background
from fastscan.models.kmers import KmerArray, decode_kmers, reverse_complement
from fastscan.models.motif import Motif, make_motif_sampler
from fastscan.models.sampling import PLANTING_STREAM, make_generator

MAX_BASES = 10**12
RECORD_NAME_PREFIX = "seq"
# Each block has its own random generator, so changing this value changes seeded results.
_SITES_PER_BLOCK = 1 << 13
_MINUS_STRAND_PROBABILITIES = {"forward": 0.0, "both": 0.5, "reverse": 1.0}


class PlantingConfig(NamedTuple):
    """Which sites to plant.

    Attributes
    ----------
    motifs
        Each site is sampled from one of these, chosen uniformly.
    sites
        The number of sites in a sequence that gets any. The sequence is divided into this many
        equal intervals, with one site in each.
    fraction
        The fraction of the sequences that get sites. These sequences are evenly spaced.
    strand
        "both", "forward" or "reverse".
    """

    motifs: Sequence[Motif]
    sites: int = 1
    fraction: float = 1.0
    strand: str = "both"


class _SiteBlock(NamedTuple):
    """Planted sites, by ascending position in the concatenation of all sequences."""

    starts: NDArray[np.int64]
    motif_indices: NDArray[np.int64]
    is_minus: NDArray[np.bool_]
    kmers: KmerArray  # In the motif's orientation, padded to the largest width.
    base_positions: NDArray[np.int64]  # The position of every planted base.
    base_codes: KmerArray  # The base at each of `base_positions`, on the forward strand.


def write_sample(
    background: Background,
    count: int,
    length: int,
    fasta: BinaryIO,
    *,
    planting: PlantingConfig | None = None,
    truth: BinaryIO | None = None,
    seed: int = 0,
) -> Iterator[int]:
    """Write `count` sequences of `length` bases to `fasta`, and their sites as BED to `truth`.

    Yields the number of bases in each block once it is written. Outside the sites, the bases are
    those of `background.sample(count, length, seed)`.
    """
    if count * length > MAX_BASES:
        raise LimitError(f"{count * length:,} bases are too many; the limit is {MAX_BASES:,}")
    planter = None
    if planting is not None:
        planter = _SitePlanter(planting, count, length, seed, truth)
    header_prefix = np.frombuffer(f">{RECORD_NAME_PREFIX}".encode(), np.uint8)
    start = 0
    for bases in background.sequence_sampler.iter_blocks(count, length, seed):
        if planter is not None:
            planter.plant_sites(bases, start)
        buffer = np.empty(get_fasta_capacity(len(bases), length, len(header_prefix)), np.uint8)
        byte_count = format_fasta(bases, start, length, header_prefix, buffer)
        fasta.write(buffer[:byte_count].data)
        start += len(bases)
        yield len(bases)


class _SitePlanter:
    """Samples sites as consecutive blocks of bases need them, and writes them to `truth`."""

    def __init__(
        self, planting: PlantingConfig, count: int, length: int, seed: int, truth: BinaryIO | None
    ) -> None:
        self._motifs = planting.motifs
        self._length = length
        self._truth = truth
        self._site_blocks = _sample_sites(planting, count, length, seed)
        # The sampled bases that are not yet planted.
        self._pending_positions = np.empty(0, np.int64)
        self._pending_codes = np.empty(0, np.uint8)

    def plant_sites(self, bases: NDArray[np.uint8], start: int) -> None:
        """Overwrite the sites in `bases`, the next block, which begins at position `start`."""
        while True:
            count = self._pending_positions.searchsorted(start + len(bases))
            bases[self._pending_positions[:count] - start] = self._pending_codes[:count]
            self._pending_positions = self._pending_positions[count:]
            self._pending_codes = self._pending_codes[count:]
            if len(self._pending_positions):
                return
            sites = next(self._site_blocks, None)
            if sites is None:
                return
            self._pending_positions = sites.base_positions
            self._pending_codes = sites.base_codes
            if self._truth is not None:
                self._truth.write(_format_bed(sites, self._motifs, self._length))


def _check_planting(planting: PlantingConfig, length: int) -> None:
    for motif in planting.motifs:
        motif.require_probabilities()
    widest = max(planting.motifs, key=lambda motif: motif.width)
    if length // planting.sites < widest.width:
        raise InputError(
            f"planting {planting.sites:,} of motif {widest.id} takes sequences of at least "
            f"{planting.sites * widest.width:,} bases, not {length:,}"
        )


def _sample_sites(
    planting: PlantingConfig, count: int, length: int, seed: int
) -> Iterator[_SiteBlock]:
    """Yield the sites for `count` sequences of `length` bases, in blocks."""
    _check_planting(planting, length)
    motifs = planting.motifs
    widths = np.array([motif.width for motif in motifs])
    columns = np.arange(widths.max())
    get_sampler = functools.cache(lambda motif_index: make_motif_sampler(motifs[motif_index]))
    interval_length = length // planting.sites
    total_site_count = round(count * planting.fraction) * planting.sites
    for block_index, first_site in enumerate(range(0, total_site_count, _SITES_PER_BLOCK)):
        rng = make_generator(seed, PLANTING_STREAM, block_index)
        site_count = min(_SITES_PER_BLOCK, total_site_count - first_site)
        site_indices = np.arange(first_site, first_site + site_count)
        # A rank counts only the sequences that get sites.
        sequence_ranks, interval_indices = np.divmod(site_indices, planting.sites)
        sequence_spacing = count * planting.sites / total_site_count
        sequence_indices = (sequence_ranks * sequence_spacing).astype(np.int64)
        interval_starts = sequence_indices * length + interval_indices * interval_length

        motif_indices = rng.integers(len(motifs), size=site_count)
        starts = interval_starts + rng.integers(interval_length - widths[motif_indices] + 1)
        is_minus = rng.random(site_count) < _MINUS_STRAND_PROBABILITIES[planting.strand]
        kmers = np.zeros((site_count, len(columns)), np.uint8)
        forward_kmers = np.zeros_like(kmers)
        for motif_index in np.unique(motif_indices).tolist():
            rows = np.flatnonzero(motif_indices == motif_index)
            width = widths[motif_index]
            sample = get_sampler(motif_index).draw_kmers(len(rows), rng)
            kmers[rows, :width] = sample
            reversed_sample = reverse_complement(sample)
            forward_kmers[rows, :width] = np.where(is_minus[rows, None], reversed_sample, sample)

        is_in_site = columns < widths[motif_indices, None]
        base_positions = (starts[:, None] + columns)[is_in_site]
        base_codes = forward_kmers[is_in_site]
        yield _SiteBlock(starts, motif_indices, is_minus, kmers, base_positions, base_codes)


def _format_bed(sites: _SiteBlock, motifs: Sequence[Motif], length: int) -> bytes:
    """Format `sites` as BED6, with the planted k-mer in a seventh column."""
    motif_ids = [quote_tsv_field(motif.id) for motif in motifs]
    widths = [motif.width for motif in motifs]
    sequence_indices, starts = np.divmod(sites.starts, length)
    rows = zip(
        (sequence_indices + 1).tolist(),
        starts.tolist(),
        sites.motif_indices.tolist(),
        np.where(sites.is_minus, "-", "+").tolist(),
        decode_kmers(sites.kmers),
        strict=True,
    )
    lines = [
        f"{RECORD_NAME_PREFIX}{sequence_number}\t{start}\t{start + widths[motif_index]}\t"
        f"{motif_ids[motif_index]}\t0\t{strand}\t{kmer[: widths[motif_index]]}\n"
        for sequence_number, start, motif_index, strand, kmer in rows
    ]
    return "".join(lines).encode(errors="surrogateescape")
