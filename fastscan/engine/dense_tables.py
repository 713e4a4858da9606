"""Choose each motif's layout for the dense kernel, and build its tables.

B is a k-mer's probability under the background. Logarithms are base 2, in fixed point.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.engine.factor_packing import (
    EXACT_BLOCK_SIZE,
    check_table_size,
    is_compact,
    pack_factors,
)
from fastscan.engine.motif_groups import MotifGroup, orient_to_strand
from fastscan.kernels import dense_scoring
from fastscan.kernels.dense_scoring import (
    MAX_TETRAMER_TABLES,
    PHASED,
    TETRAMERS,
    UNPHASED,
    DenseTables,
    count_tetramer_tables,
)
from fastscan.kernels.dense_tile import SCORE_BIAS, STEP_WINDOWS
from fastscan.kernels.runtime.arithmetic import divide_rounding_up
from fastscan.kernels.runtime.simd import allocate_aligned
from fastscan.kernels.runtime.vector_rows import MIN_EXPONENT, ROW_LANES
from fastscan.models.background import Background
from fastscan.models.factors import SCORE_SCALE, FactorSum, Regrouping, Scopes
from fastscan.models.kmers import get_case_mask

# The PHASED tables of a factor that spans more positions would exceed the CPU's L2 cache.
_MAX_PHASED_SPAN = 5
# Within this many bits of 0, the scale of a sum of products is a normal float64.
_MAX_SCALE_EXPONENT = 800


class _GroupTables(NamedTuple):
    """The tables of a motif group."""

    motifs: NDArray[np.int32]  # Without the starts of the values and lookups.
    lookups: NDArray[np.int64]
    values: NDArray[np.int32]  # By motif.


def make_dense_tables(
    groups: Sequence[MotifGroup], background: Background, strands: range, mask_lowercase: bool
) -> DenseTables:
    """Build the tables of `groups`, which are in ascending order of width."""
    background_terms = np.empty(0, np.int32)
    if any(group.uses_prefix_sums for group in groups):
        background_terms = _make_background_terms(background)

    row_strands = (strands[0], strands[-1])
    all_tables = []
    lookup_count = 0
    value_count = 0
    for group in groups:
        tables = _make_group_tables(group.merge_background(), row_strands, background)
        check_table_size(value_count + tables.values.size)
        motifs = tables.motifs
        values_starts = value_count + tables.values.shape[1] * np.arange(len(motifs))
        motifs[:, dense_scoring.MOTIF_VALUES_START] = values_starts
        motifs[:, dense_scoring.MOTIF_FIRST_LOOKUP] = lookup_count
        lookup_count += len(tables.lookups)
        motifs[:, dense_scoring.MOTIF_END_LOOKUP] = lookup_count
        value_count += tables.values.size
        all_tables.append(tables)

    values = allocate_aligned(value_count, np.int32)
    np.concatenate([tables.values.ravel() for tables in all_tables], out=values)
    return DenseTables(
        motifs=np.concatenate([tables.motifs for tables in all_tables]),
        lookups=np.concatenate([tables.lookups for tables in all_tables]).astype(np.int32),
        values=values,
        background_terms=background_terms,
        order=background.order,
        first_strand=strands[0],
        last_strand=strands[-1],
        case_mask=get_case_mask(mask_lowercase),
    )


def _make_background_terms(background: Background) -> NDArray[np.int32]:
    """Return `DenseTables.background_terms`."""
    initial_log_probs, transition_log_probs = background.get_fixed_point_terms()
    terms = allocate_aligned(STEP_WINDOWS * len(transition_log_probs) * ROW_LANES, np.int32)
    for phase, table in enumerate(terms.reshape(STEP_WINDOWS, -1, 2, STEP_WINDOWS)[::-1]):
        prefix_sums = table[:, 0]  # They are stored one position later, after the transition.
        prefix_sums[:, phase:] = transition_log_probs[:, None]
        start_terms = table[:, 1]
        start_terms[:, phase] = SCORE_BIAS - initial_log_probs.repeat(4)
        start_terms[:, phase + 1 :] = transition_log_probs[:, None]
    return terms


def _make_group_tables(
    group: MotifGroup, strands: tuple[int, int], background: Background
) -> _GroupTables:
    layout = _choose_layout(group)
    motifs = np.zeros((len(group.motif_indices), dense_scoring.MOTIF_COLUMN_COUNT), np.int32)
    motifs[:, dense_scoring.MOTIF_INDEX] = group.motif_indices
    motifs[:, dense_scoring.MOTIF_WIDTH] = group.width
    transition_count = group.width - background.order if group.uses_prefix_sums else -1
    motifs[:, dense_scoring.MOTIF_TRANSITION_COUNT] = transition_count
    motifs[:, dense_scoring.MOTIF_LAYOUT] = layout
    components = [
        [orient_to_strand(component, group.width, strand) for strand in strands]
        for component in group.components
    ]
    if layout != TETRAMERS:
        phase_count = STEP_WINDOWS if layout == PHASED else 1
        block_size = EXACT_BLOCK_SIZE
        if layout == PHASED and group.max_factor_span == block_size:
            block_size += 1  # Two factors then share a block, which halves the lookups.
        return _GroupTables(motifs, *_make_lookup_tables(components, phase_count, block_size))

    weights = [_sum_by_position(factors, group.width) for factors in components[0]]
    score_offsets = -(-weights[0].max(axis=2).sum(axis=1) // SCORE_SCALE)
    max_term = 0
    if group.uses_prefix_sums:
        initial_log_probs, transition_log_probs = background.get_fixed_point_terms()
        min_log_prob = int(initial_log_probs.min())
        min_log_prob += transition_count * int(transition_log_probs.min())
        max_term = divide_rounding_up(-min_log_prob, SCORE_SCALE)
    # The first table also loses up to one bit to the rounding of the offset.
    max_table_spans = np.sort(np.ptp(weights[0], axis=2))[:, -STEP_WINDOWS:].sum(axis=1)
    has_factors = max_table_spans < (-MIN_EXPONENT - 2) * SCORE_SCALE
    has_factors &= abs(score_offsets + max_term) < _MAX_SCALE_EXPONENT
    motifs[:, dense_scoring.MOTIF_SCORE_OFFSET] = score_offsets
    motifs[:, dense_scoring.MOTIF_MAX_TERM] = max_term
    motifs[:, dense_scoring.MOTIF_HAS_FACTORS] = has_factors
    no_lookups = np.empty((0, dense_scoring.LOOKUP_COLUMN_COUNT), np.int64)
    return _GroupTables(motifs, no_lookups, _make_position_tables(weights, score_offsets))


def _choose_layout(group: MotifGroup) -> int:
    scopes = [scope for component in group.components for scope in component.scopes]
    is_pssm = len(group.components) == 1 and all(len(scope) == 1 for scope in scopes)
    if is_pssm and count_tetramer_tables(group.width) <= MAX_TETRAMER_TABLES:
        return TETRAMERS
    return PHASED if all(is_compact(scope, _MAX_PHASED_SPAN) for scope in scopes) else UNPHASED


def _sum_by_position(factors: FactorSum, width: int) -> NDArray[np.int32]:
    """Return the weights by motif, position and base, given factors on single positions."""
    weights = np.zeros((width, 4, factors.values.shape[1]), np.int32)
    for (position,), table in zip(
        factors.scopes, factors.values.reshape(-1, *weights.shape[1:]), strict=True
    ):
        weights[position] += table
    return weights.transpose(2, 0, 1)


def _make_position_tables(
    strand_weights: list[NDArray[np.int32]], score_offsets: NDArray[np.int64]
) -> NDArray[np.int32]:
    """Return each motif's rows by position and base. They add up to its scores minus its offset."""
    motif_count, width, _ = strand_weights[0].shape
    position_count = STEP_WINDOWS * count_tetramer_tables(width)
    tables = np.zeros((motif_count, position_count, 4, 2, STEP_WINDOWS), np.int32)
    for strand, weights in enumerate(strand_weights):
        max_weights = weights.max(axis=2, keepdims=True)
        deficits = weights - max_weights
        for phase in range(STEP_WINDOWS):
            tables[:, phase : phase + width, :, strand, phase] = deficits
    remainders = max_weights.sum(axis=(1, 2)) - score_offsets * SCORE_SCALE
    tables[:, 0] += remainders[:, None, None, None]
    return tables.reshape(motif_count, -1)


def _make_lookup_tables(
    components: list[list[FactorSum]], phase_count: int, block_size: int
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Return the lookups and each motif's values, given the factors by component and strand."""
    lookup_arrays = []
    value_arrays = []
    value_count = 0
    for strand_factors in components:
        scope_sets = tuple(factors.scopes for factors in strand_factors)
        regroupings, template = _make_lookup_template(scope_sets, phase_count, block_size)
        lane_values = [factors.values for factors in strand_factors for _ in range(phase_count)]
        lane_tables = [
            regrouping.build_tables(values).T
            for regrouping, values in zip(regroupings, lane_values, strict=True)
        ]
        values = np.stack(lane_tables, axis=-1).reshape(len(lane_tables[0]), -1)
        lookups = template.copy()
        lookups[:, dense_scoring.LOOKUP_TABLE_START] += value_count
        lookup_arrays.append(lookups)
        value_arrays.append(values)
        value_count += values.shape[1]
    return np.concatenate(lookup_arrays), np.hstack(value_arrays)


@functools.lru_cache(32)
def _make_lookup_template(
    scope_sets: tuple[Scopes, ...], phase_count: int, block_size: int
) -> tuple[list[Regrouping], NDArray[np.int64]]:
    """Return a regrouping for each strand and phase, and the lookups that serve all of them."""
    lane_scopes = tuple(
        tuple(tuple(position + phase for position in scope) for scope in scopes)
        for scopes in scope_sets
        for phase in range(phase_count)
    )
    regroupings, runs = pack_factors(lane_scopes, block_size=block_size)
    lookups = []
    for run in runs:
        boundary = dense_scoring.ENDS_CODE if run.ends_block else dense_scoring.CONTINUES_CODE
        lookup = [0] * dense_scoring.LOOKUP_COLUMN_COUNT
        lookup[dense_scoring.LOOKUP_POSITION] = run.last_position - run.length + 1
        lookup[dense_scoring.LOOKUP_CODE_BITS] = 2 * run.length
        lookup[dense_scoring.LOOKUP_TABLE_START] = run.table_start * len(lane_scopes)
        lookup[dense_scoring.LOOKUP_BOUNDARY] = boundary
        lookups.append(lookup)
    lookups[-1][dense_scoring.LOOKUP_BOUNDARY] = dense_scoring.ENDS_COMPONENT
    return regroupings, np.array(lookups)
