"""Pack factors into blocks of positions, so that one table lookup scores several factors.

The prefilter, the rescoring and the dense engine all use this packing, and differ only in how they
encode it for their kernels.
"""

from collections.abc import Iterator
from typing import NamedTuple

from fastscan.errors import LimitError
from fastscan.models.factors import Regrouping, Scope, Scopes

# The positions in a block of an exact scoring table. With more, the tables exceed the CPU cache.
EXACT_BLOCK_SIZE = 4
_MAX_TABLE_ENTRIES = 2**31 - 1  # Kernels index the tables with 32-bit offsets.


class BaseRun(NamedTuple):
    """Consecutive positions of a block, whose code a kernel reads with one load."""

    last_position: int
    length: int
    table_start: int  # The offset of the block's table among the concatenated tables.
    ends_block: bool


class FactorPacking(NamedTuple):
    """The blocks for exact scoring, as the tables to build and the runs of bases to read."""

    regroupings: list[Regrouping]  # One for each set of scopes.
    runs: list[BaseRun]  # Block by block, with the most significant bases of a code first.


def pack_factors(
    scope_sets: tuple[Scopes, ...],
    max_run_length: int | None = None,
    block_size: int = EXACT_BLOCK_SIZE,
) -> FactorPacking:
    """Pack one or more factor sums, given by their `scope_sets`, into the same blocks.

    Factor sums with the same blocks, such as a motif's two strands, are scored with the same
    loads. Runs longer than `max_run_length` are split. `block_size` is as for `assign_blocks`.
    """
    all_scopes = tuple(scope for scopes in scope_sets for scope in scopes)
    blocks, block_indices = assign_blocks(all_scopes, block_size)
    regroupings = []
    start = 0
    for scopes in scope_sets:
        regroupings.append(Regrouping(scopes, blocks, block_indices[start : start + len(scopes)]))
        start += len(scopes)
    table_starts = regroupings[0].starts[:-1].tolist()
    runs: list[BaseRun] = []
    for block, table_start in zip(blocks, table_starts, strict=True):
        runs.extend(_split_into_runs(block, table_start, max_run_length))
    return FactorPacking(regroupings, runs)


def _split_into_runs(
    block: Scope, table_start: int, max_run_length: int | None
) -> Iterator[BaseRun]:
    length = 0
    for position in block:
        length += 1
        if position + 1 not in block or length == max_run_length:
            yield BaseRun(position, length, table_start, ends_block=position == block[-1])
            length = 0


def is_compact(scope: Scope, block_size: int) -> bool:
    """Return whether the ascending `scope` lies within `block_size` consecutive positions."""
    return scope[-1] - scope[0] < block_size


def assign_blocks(scopes: Scopes, block_size: int) -> tuple[Scopes, list[int]]:
    """Greedily cover the factors with few blocks of up to `block_size` positions.

    Returns the blocks, and the index of each factor's block. Adjacent positions stay together, as
    they are cheaper to read. A factor with more than `block_size` positions defines its own block.
    """

    def get_sort_key(factor: int) -> tuple[bool, bool, Scope]:
        """Order scattered factors first and single positions last, each from left to right."""
        scope = scopes[factor]
        return is_compact(scope, block_size), len(scope) == 1, scope

    unassigned = sorted(range(len(scopes)), key=get_sort_key)
    blocks: list[Scope] = []
    block_indices = [0] * len(scopes)
    while unassigned:
        first_scope = scopes[unassigned[0]]
        is_compact_block = is_compact(first_scope, block_size)
        start = first_scope[0]
        capacity = max(block_size, len(first_scope))
        positions = set(first_scope)
        remaining = []
        for factor in unassigned:
            scope = scopes[factor]
            if is_compact_block:
                fits_block = start <= scope[0] and scope[-1] < start + block_size
            else:
                fits_block = len(positions.union(scope)) <= capacity
            if fits_block:
                positions.update(scope)
                block_indices[factor] = len(blocks)
            else:
                remaining.append(factor)
        blocks.append(tuple(sorted(positions)))
        unassigned = remaining
    return tuple(blocks), block_indices


def check_table_size(entry_count: int) -> None:
    """Raise `LimitError` if a kernel cannot index a table of `entry_count` entries."""
    if entry_count > _MAX_TABLE_ENTRIES:
        raise LimitError(
            f"the motifs need at least {entry_count:,} table entries, and the limit is "
            f"{_MAX_TABLE_ENTRIES:,}; scan fewer motifs at once"
        )
