"""Sums of factors: the one representation of every motif model and of the background.

A factor is a table that is indexed by the bases at a few positions, its scope.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.factor_sums import sum_factors
from fastscan.kernels.log_sum import SCORE_FRACTION_BITS
from fastscan.models.kmers import KmerArray

# Scores are fixed-point numbers: integer multiples of 1 / SCORE_SCALE. Sums and ties are therefore
# the same in any order of addition and on any CPU.
SCORE_SCALE = 1 << SCORE_FRACTION_BITS

type Scope = tuple[int, ...]
type Scopes = tuple[Scope, ...]
type FactorValues = NDArray[Any]  # Floating-point, or fixed-point integers.


class Factor(NamedTuple):
    """A table whose value for the k-mer `x` is `table[x[positions[0]], x[positions[1]], ...]`."""

    positions: Scope
    table: FactorValues


@dataclass(frozen=True, eq=False)
class FactorSum:
    """A function of a k-mer that adds one entry from the table of each factor.

    The flattened tables are concatenated in `values`, so that work that depends only on `scopes`
    is done once for all models with the same scopes. Such models can be stacked as the columns of
    a two-dimensional `values`.
    """

    scopes: Scopes
    values: FactorValues

    @classmethod
    def from_factors(cls, factors: Iterable[Factor]) -> Self:
        """Concatenate `factors`, transposing each table so that its positions ascend."""
        scopes = []
        flat_tables = []
        for positions, table in factors:
            scopes.append(tuple(sorted(map(int, positions))))
            tensor = np.reshape(table, (4,) * len(positions))
            flat_tables.append(tensor.transpose(np.argsort(positions)).ravel())
        return cls(tuple(scopes), np.concatenate(flat_tables))

    def __iter__(self) -> Iterator[Factor]:
        starts = get_table_starts(self.scopes)
        for scope, start, end in zip(self.scopes, starts[:-1], starts[1:], strict=True):
            yield Factor(scope, self.values[start:end].reshape((4,) * len(scope)))

    def __add__(self, other: FactorSum) -> FactorSum:
        return FactorSum(self.scopes + other.scopes, np.concatenate([self.values, other.values]))

    def __neg__(self) -> FactorSum:
        return FactorSum(self.scopes, -self.values)

    def __call__(self, kmers: KmerArray) -> FactorValues:
        """Return the sum for each row of `kmers`, which must cover every position in `scopes`."""
        positions, scope_sizes = _flatten_scopes(self.scopes)
        values = self.values.astype(np.float64)  # Exact for fixed-point values.
        sums = np.empty(len(kmers))
        sum_factors(np.ascontiguousarray(kmers, np.uint8), positions, scope_sizes, values, sums)
        return sums.astype(self.values.dtype, copy=False)

    def add_constant(self, constant: float) -> FactorSum:
        """Return this function plus `constant`, which is added to the first table."""
        values = self.values.copy()
        values[: 4 ** len(self.scopes[0])] += constant
        return FactorSum(self.scopes, values)

    def to_fixed_point(self) -> FactorSum:
        """Return this function with each table entry rounded to fixed point."""
        return FactorSum(self.scopes, round_to_fixed_point(self.values))

    def reverse_complement(self, width: int) -> FactorSum:
        """Return the function that applies this one to the reverse complement of a k-mer."""
        scopes, permutation = _get_reverse_complement_layout(self.scopes, width)
        return FactorSum(scopes, self.values[permutation])


def round_to_fixed_point(values: NDArray[np.float64]) -> NDArray[np.int32]:
    """Convert `values` to the nearest multiples of `1 / SCORE_SCALE`, as integers."""
    return np.rint(values * SCORE_SCALE).astype(np.int32)


@functools.lru_cache(1024)
def get_table_starts(scopes: Scopes) -> NDArray[np.int64]:
    """Return the offset of each table in `FactorSum.values`, followed by the total size."""
    return np.cumsum([0, *(4 ** len(scope) for scope in scopes)])


@functools.lru_cache(1024)
def _flatten_scopes(scopes: Scopes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the concatenated positions of `scopes`, and the size of each scope."""
    positions = [position for scope in scopes for position in scope]
    scope_sizes = [len(scope) for scope in scopes]
    return np.array(positions, np.int64), np.array(scope_sizes, np.int64)


@functools.lru_cache(256)
def _get_reverse_complement_layout(scopes: Scopes, width: int) -> tuple[Scopes, NDArray[np.int64]]:
    """Return the scopes of the reverse complement, and the source index of each of its values."""
    value_indices = FactorSum(scopes, np.arange(get_table_starts(scopes)[-1]))
    reversed_indices = FactorSum.from_factors(
        Factor(tuple(width - 1 - position for position in positions), np.flip(table))
        for positions, table in reversed(list(value_indices))
    )
    return reversed_indices.scopes, reversed_indices.values


class Regrouping:
    """A precomputed mapping that adds the factors over `scopes` into tables over `blocks`.

    `block_indices[f]` is the block that receives factor `f`, and must contain all its positions;
    None omits the factor. A block's positions may be in any order. The first one is the most
    significant digit of the table index.

    `starts` has the offset of each block's table in the result, followed by the total size.
    """

    def __init__(self, scopes: Scopes, blocks: Scopes, block_indices: Iterable[int | None]) -> None:
        self.starts = get_table_starts(blocks)
        factor_starts = get_table_starts(scopes)
        factors_by_block: list[list[int]] = [[] for _ in blocks]
        for factor_index, block_index in enumerate(block_indices):
            if block_index is not None:
                factors_by_block[block_index].append(factor_index)

        # Row `r` has the index of the r-th term of each output entry. Unused terms point just past
        # the values, where `build_tables` appends a zero.
        term_count = max(map(len, factors_by_block), default=0)
        self.source_indices = np.full((term_count, self.starts[-1]), factor_starts[-1], np.int32)
        for block, factor_indices, start in zip(
            blocks, factors_by_block, self.starts, strict=False
        ):
            for row, factor_index in enumerate(factor_indices):
                digit_indices = tuple(map(block.index, scopes[factor_index]))
                codes = extract_subcodes(len(block), digit_indices)
                end = start + len(codes)
                self.source_indices[row, start:end] = factor_starts[factor_index] + codes

    def build_tables(self, values: FactorValues) -> FactorValues:
        """Return the concatenated tables of the blocks, given the `values` of the factors."""
        padded_values = np.zeros((len(values) + 1, *values.shape[1:]), values.dtype)
        padded_values[:-1] = values
        terms = padded_values.take(self.source_indices, axis=0)
        if len(terms) == 1:
            return terms[0]
        return terms.sum(axis=0, dtype=values.dtype)


@functools.lru_cache(512)
def extract_subcodes(length: int, digit_indices: Scope) -> NDArray[np.int32]:
    """For each code of `length` base-4 digits, return the code of the digits at `digit_indices`."""
    codes = np.arange(4**length, dtype=np.int32)
    subcodes = np.zeros_like(codes)
    for digit_index in digit_indices:
        bit_offset = 2 * (length - 1 - digit_index)
        digits = (codes >> bit_offset) & 3
        subcodes = (subcodes << 2) | digits
    return subcodes
