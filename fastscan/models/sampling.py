"""Draw DNA from a Markov chain, a tilted trellis, or a mixture of trellises.

The samplers take arrays. `Background.sampler` and `motif.make_motif_sampler` construct them.
"""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError, LimitError
from fastscan.kernels.sampling import (
    MOMENT_COUNT,
    THRESHOLD_COUNT,
    THRESHOLD_SCALE,
    draw_chain,
    draw_paths,
    tilt_paths,
)
from fastscan.kernels.trellis import Trellis
from fastscan.models.factors import SCORE_SCALE
from fastscan.models.kmers import KmerArray

MAX_BASES = 1 << 32  # In one array. `MarkovChainSampler.iter_blocks` streams any number.

# For a fixed-point score of `b` bits, exp(BIT_SLOPE * score) equals 2 ** b.
BIT_SLOPE = math.log(2) / SCORE_SCALE

# Each block has its own generator, so changing these sizes changes the output for a given seed.
BLOCK_BASES = 1 << 18
BLOCK_KMERS = 1 << 14
TRACT_LENGTH = 1000  # A sequence is drawn in tracts of this many bases, each from one chain.

# The first key of `make_generator`, which makes different uses of one seed independent.
BACKGROUND_STREAM = 0
MOTIF_STREAM = 1
PROPOSAL_STREAM = 2
PLANTING_STREAM = 3
GC_BIN_STREAM = 100


class TiltedDistribution(NamedTuple):
    """The distribution `probability * exp(slope * score - log_total)` over a trellis's k-mers."""

    log_total: float
    mean: float  # Of the fixed-point score.
    variance: float
    cumulative_thresholds: NDArray[np.uint32]  # See `kernels.sampling`.


def check_integer(value: int, description: str, minimum: int = 0) -> None:
    """Raise `InputError`, naming `description`, unless `value` is an integer >= `minimum`."""
    if not isinstance(value, Integral) or value < minimum:
        raise InputError(f"{description} is {value!r}, expected an integer, {minimum} or more")


def make_generator(seed: int, *keys: int) -> np.random.Generator:
    """Return the random generator of `seed` for `keys`: a stream, then usually a block index."""
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=keys)))


def tilt_trellis(trellis: Trellis, slope: float) -> TiltedDistribution:
    """Tilt the edge probabilities of `trellis` by `exp(slope * score)`, for `draw_kmers`."""
    state_count = trellis.layer_starts[-1]
    moments = np.empty((state_count, MOMENT_COUNT))
    thresholds = np.empty((state_count - 1, THRESHOLD_COUNT), np.uint32)  # None for the end state.
    tilt_paths(trellis, slope, moments, thresholds)
    log_total, mean, variance = moments[0].tolist()
    return TiltedDistribution(log_total, mean, max(variance, 0.0), thresholds)


def draw_kmers(
    trellis: Trellis, distribution: TiltedDistribution, count: int, generator: np.random.Generator
) -> KmerArray:
    """Draw `count` k-mers from `distribution`, a tilt of `trellis`.

    The result is in column-major order, which is the order in which trellis kernels read it.
    """
    thresholds = distribution.cumulative_thresholds
    return _draw_random_paths(trellis.positions, trellis.targets, thresholds, count, generator)


class MarkovChainSampler:
    """Draws DNA from stationary Markov chains of one order, chosen with probabilities `weights`.

    `chains[c][i]` has chain `c`'s frequencies of the k-mers of length `i + 1`. A chain runs as an
    automaton with one state for each context of 0 to `order` bases, numbered from the shortest.
    """

    def __init__(
        self, chains: Sequence[Sequence[NDArray[np.float64]]], weights: Sequence[float] = (1.0,)
    ) -> None:
        self._weights = weights
        tables = chains[0]
        order = len(tables) - 1
        cumulative_sums = (
            np.concatenate([np.concatenate(chain) for chain in chains])
            .reshape(-1, 4)
            .cumsum(axis=1)
        )
        cumulative_probabilities = cumulative_sums[:, :-1] / cumulative_sums[:, -1:]
        self._thresholds = np.rint(cumulative_probabilities * THRESHOLD_SCALE).astype(np.uint32)

        first_state_by_length = np.cumsum([0, *(4**length for length in range(order))])
        targets = []
        for context_length, table in enumerate(tables):
            next_context_length = min(context_length + 1, order)
            next_context_codes = np.arange(len(table)) % 4**order
            targets.append(first_state_by_length[next_context_length] + next_context_codes)
        self._targets = np.concatenate(targets).astype(np.int32)

    def draw_kmers(self, count: int, width: int, generator: np.random.Generator) -> KmerArray:
        """Draw `count` k-mers from the first chain, in column-major order."""
        positions = np.arange(width)
        return _draw_random_paths(positions, self._targets, self._thresholds, count, generator)

    def iter_blocks(self, count: int, length: int, seed: int) -> Iterator[KmerArray]:
        """Yield `count` concatenated sequences of `length` bases, in blocks of `BLOCK_BASES`."""
        base_count = count * length
        state = 0
        chain = 0
        for block_index, start in enumerate(range(0, base_count, BLOCK_BASES)):
            bases = np.empty(min(BLOCK_BASES, base_count - start), np.uint8)
            generator = make_generator(seed, BACKGROUND_STREAM, block_index)
            uniform_draws = _draw_uint32(generator, len(bases))
            position = start % length
            tract_count = _count_tracts(position + len(bases), length)
            tract_count -= _count_tracts(position, length)
            generator = make_generator(seed, GC_BIN_STREAM, block_index)
            new_chains = generator.choice(len(self._weights), tract_count, p=self._weights)
            chains = np.append(chain, new_chains)
            state = draw_chain(
                self._thresholds,
                self._targets,
                chains,
                TRACT_LENGTH,
                length,
                position,
                state,
                uniform_draws,
                bases,
            )
            chain = chains[-1]
            yield bases

    def sample_sequences(self, count: int, length: int, seed: int) -> KmerArray:
        """Validate the arguments, and return the bases of `iter_blocks`, one sequence per row."""
        sequences = _allocate_sample(count, length, seed)
        all_bases = sequences.reshape(-1)
        start = 0
        for bases in self.iter_blocks(int(count), int(length), seed):
            all_bases[start : start + len(bases)] = bases
            start += len(bases)
        return sequences


def _count_tracts(base_count: int, length: int) -> int:
    """Count the tracts that start in the first `base_count` bases of sequences of `length`."""
    sequence_count, remainder = divmod(base_count, length)
    return sequence_count * math.ceil(length / TRACT_LENGTH) + math.ceil(remainder / TRACT_LENGTH)


class MixtureSampler:
    """Draws k-mers from a mixture with the given `weights` and one trellis per component.

    The scores of each trellis are log2 probabilities, and its edge probabilities are uniform.
    """

    def __init__(self, trellises: Sequence[Trellis], weights: Sequence[float]) -> None:
        self._trellises = trellises
        self._distributions = [tilt_trellis(trellis, BIT_SLOPE) for trellis in trellises]
        self._weights = np.array(weights)
        self._width = len(trellises[0].positions)

    def draw_kmers(self, count: int, generator: np.random.Generator) -> KmerArray:
        """Draw `count` k-mers: for each one a component, then a path through its trellis."""
        component_count = len(self._trellises)
        if component_count == 1:
            return draw_kmers(self._trellises[0], self._distributions[0], count, generator)
        kmers = np.empty((count, self._width), np.uint8)
        probabilities = self._weights / self._weights.sum()
        component_indices = generator.choice(component_count, count, p=probabilities)
        for index, trellis in enumerate(self._trellises):
            rows = np.flatnonzero(component_indices == index)
            kmers[rows] = draw_kmers(trellis, self._distributions[index], len(rows), generator)
        return kmers

    def sample_kmers(self, count: int, seed: int) -> KmerArray:
        """Validate the arguments, and draw `count` k-mers in blocks of `BLOCK_KMERS`."""
        kmers = _allocate_sample(count, self._width, seed)
        for block_index, start in enumerate(range(0, count, BLOCK_KMERS)):
            block = kmers[start : start + BLOCK_KMERS]
            block[:] = self.draw_kmers(len(block), make_generator(seed, MOTIF_STREAM, block_index))
        return kmers


def _allocate_sample(count: int, length: int, seed: int) -> KmerArray:
    """Validate the arguments of a `sample` method, and allocate its result."""
    check_integer(count, "the count")
    check_integer(length, "the length")
    check_integer(seed, "the seed")
    if max(int(count), 1) * max(int(length), 1) > MAX_BASES:
        raise LimitError(
            f"{count:,} sequences of {length:,} bases are too many for one array; "
            f"the limit is {MAX_BASES:,} bases"
        )
    return np.empty((count, length), np.uint8)


def _draw_random_paths(
    positions: NDArray[np.int64],
    targets: NDArray[np.int32],
    thresholds: NDArray[np.uint32],
    count: int,
    generator: np.random.Generator,
) -> KmerArray:
    kmer_columns = np.empty((len(positions), count), np.uint8)
    uniform_draws = _draw_uint32(generator, kmer_columns.size).reshape(kmer_columns.shape)
    states = np.zeros(count, np.int32)
    draw_paths(positions, targets, thresholds, uniform_draws, states, kmer_columns)
    return kmer_columns.T


def _draw_uint32(generator: np.random.Generator, count: int) -> NDArray[np.uint32]:
    """Draw `count` uniform 32-bit integers, two from each raw 64-bit output."""
    return generator.bit_generator.random_raw((count + 1) // 2).view(np.uint32)[:count]
