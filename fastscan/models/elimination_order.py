"""The topology of a trellis: the order in which it visits positions, and what its states store.

Each layer assigns a base to one position. The layer's context is the visited positions that an
unfinished factor still needs, and its states are all k-mers over that context. Its block is the
context followed by the new position. Sets of positions are bit masks.
"""

import functools
import heapq
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.models.factors import Regrouping, Scope, Scopes, extract_subcodes

MAX_EDGES = 1 << 22
_BEAM_WIDTH = 12
_SMALL_BLOCK_SIZE = 4  # Blocks up to this size are not worth a search for a better order.


@dataclass(frozen=True, eq=False)
class TrellisTopology:
    """A trellis without scores or probabilities. `kernels.trellis.Trellis` describes the arrays.

    `blocks[j]` lists the positions whose bases identify an edge of layer `j`.
    """

    blocks: Scopes
    positions: NDArray[np.int64]
    layer_starts: NDArray[np.int64]
    targets: NDArray[np.int32]

    def get_regrouping(self, scopes: Scopes) -> Regrouping:
        """Return the mapping that adds each factor to the layer of its last visited position."""
        layer_by_position = np.argsort(self.positions).tolist()
        layer_indices = [max(layer_by_position[position] for position in scope) for scope in scopes]
        return Regrouping(scopes, self.blocks, layer_indices)


def make_topology(blocks: Scopes) -> TrellisTopology:
    """Number the states and edges of the trellis over `blocks`, a result of `plan_blocks`."""
    contexts = [block[:-1] for block in blocks]
    contexts.append(())  # The single end state.
    layer_starts = np.cumsum([0, *(4 ** len(context) for context in contexts)])
    targets = [
        next_layer_start + extract_subcodes(len(block), tuple(map(block.index, next_context)))
        for block, next_context, next_layer_start in zip(
            blocks, contexts[1:], layer_starts[1:-1].tolist(), strict=True
        )
    ]
    positions = np.array([block[-1] for block in blocks], np.int64)
    return TrellisTopology(blocks, positions, layer_starts, np.concatenate(targets))


def count_edges(blocks: Scopes) -> int:
    """Return the number of edges of the trellis over `blocks`."""
    return sum(4 ** len(block) for block in blocks)


@functools.lru_cache(1024)
def plan_blocks(scopes: Scopes, width: int) -> Scopes:
    """Return the blocks of a small trellis for `scopes`. A Markov chain runs left to right."""
    neighbor_masks = [0] * width  # For each position, the positions that share a factor with it.
    for scope in scopes:
        scope_mask = sum(1 << position for position in scope)
        for position in scope:
            neighbor_masks[position] |= scope_mask
    sequential_blocks = _make_blocks(tuple(range(width)), neighbor_masks)
    if max(map(len, sequential_blocks)) <= max(_SMALL_BLOCK_SIZE, *map(len, scopes)):
        return sequential_blocks
    reordered_blocks = _make_blocks(_search_order(neighbor_masks), neighbor_masks)
    return min(sequential_blocks, reordered_blocks, key=count_edges)


def _get_next_context(block: Scope, visited_mask: int, neighbor_masks: list[int]) -> Scope:
    """Return the positions of `block` that have an unvisited neighbor."""
    return tuple([position for position in block if neighbor_masks[position] & ~visited_mask])


def _make_blocks(order: Scope, neighbor_masks: list[int]) -> Scopes:
    blocks = []
    context: Scope = ()
    visited_mask = 0
    for position in order:
        block = (*context, position)
        blocks.append(block)
        visited_mask |= 1 << position
        context = _get_next_context(block, visited_mask, neighbor_masks)
    return tuple(blocks)


class _PartialOrder(NamedTuple):
    """An entry of the beam: the first positions of an order."""

    state_count: int
    visited_mask: int
    context: Scope
    order: Scope


def _search_order(neighbor_masks: list[int]) -> Scope:
    """Find an order of the positions that needs few states, by beam search."""
    beam = [_PartialOrder(state_count=0, visited_mask=0, context=(), order=())]
    for _ in neighbor_masks:
        beam = _extend_beam(beam, neighbor_masks)
    return beam[0].order


def _extend_beam(beam: list[_PartialOrder], neighbor_masks: list[int]) -> list[_PartialOrder]:
    """Append one position to the orders in `beam` in every way, and return the best results."""
    # Candidates sort by state count, then by the number of positions that their context waits for.
    # They are unnamed tuples because this loop dominates the search.
    candidates: dict[int, tuple[int, int, int, _PartialOrder, int]] = {}
    for parent in beam:
        parent_state_count, parent_mask, context, _order = parent
        pending_masks = [neighbor_masks[position] & ~parent_mask for position in context]
        all_pending_mask = functools.reduce(int.__or__, pending_masks, 0)
        for position, neighbor_mask in enumerate(neighbor_masks):
            visited_mask = parent_mask | (1 << position)
            if visited_mask == parent_mask or visited_mask in candidates:
                continue
            # The context loses the positions whose only unvisited neighbor is `position`.
            context_length = len(context) - pending_masks.count(1 << position)
            if neighbor_mask & ~visited_mask:
                context_length += 1
            state_count = parent_state_count + 4**context_length
            pending_count = ((all_pending_mask | neighbor_mask) & ~visited_mask).bit_count()
            candidates[visited_mask] = (state_count, pending_count, visited_mask, parent, position)

    next_beam = []
    best_candidates = heapq.nsmallest(_BEAM_WIDTH, candidates.values())
    for state_count, _, visited_mask, parent, position in best_candidates:
        context = _get_next_context((*parent.context, position), visited_mask, neighbor_masks)
        order = (*parent.order, position)
        next_beam.append(_PartialOrder(state_count, visited_mask, context, order))
    return next_beam
