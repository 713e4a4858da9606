"""Group motifs of one shape, so that planning takes a few array operations per shape, not motif.

B is a k-mer's probability under the background. Logarithms are base 2, in fixed point.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.kernels.encode import BackgroundTerms
from fastscan.models.background import Background
from fastscan.models.factors import FactorSum, Scopes, round_to_fixed_point
from fastscan.models.motif import Motif

# The strand indices for each value of the `strand` option: 0 is plus, and 1 is minus.
STRANDS = {"both": range(2), "forward": range(1), "reverse": range(1, 2)}

_MAX_GROUP_SIZE = 512  # Keeps the temporary arrays of planning small.


class MotifGroup(NamedTuple):
    """Motifs of one shape. Every factor sum has one column of fixed-point values per motif.

    A score includes -log B in one of two ways: as `background_factors` where that is cheap, and
    else from prefix sums over the sequence. The score of a weight matrix has no such term.
    """

    motif_indices: NDArray[np.int64]
    width: int
    components: tuple[FactorSum, ...]
    background_factors: FactorSum | None  # They add up to -log B.
    uses_prefix_sums: bool

    @property
    def max_factor_span(self) -> int:
        """The largest number of positions from the first to the last of a factor."""
        factor_sums = self.components
        if self.background_factors is not None:
            factor_sums += (self.background_factors,)
        return max(scope[-1] - scope[0] + 1 for factors in factor_sums for scope in factors.scopes)

    def get_motif_strand_indices(self, strand_index: int) -> NDArray[np.int64]:
        """Return the index by which the kernels identify each motif on one strand."""
        return 2 * self.motif_indices + strand_index

    def merge_background(self) -> MotifGroup:
        """Return the group with `background_factors` added to every component."""
        if self.background_factors is None:
            return self
        components = tuple(component + self.background_factors for component in self.components)
        return self._replace(components=components, background_factors=None)

    def drop_background(self) -> MotifGroup:
        """Return the group whose scores are the model scores, without -log B."""
        return self._replace(background_factors=None, uses_prefix_sums=False)

    def select_motifs(self, mask: NDArray[np.bool_] | slice) -> MotifGroup:
        """Return the group of the motifs that `mask` selects among the members."""
        components = tuple(_select_columns(component, mask) for component in self.components)
        background_factors = self.background_factors
        if background_factors is not None:
            background_factors = _select_columns(background_factors, mask)
        return self._replace(
            motif_indices=self.motif_indices[mask],
            components=components,
            background_factors=background_factors,
        )


class _MotifShape(NamedTuple):
    width: int
    is_weights: bool
    component_scopes: tuple[Scopes, ...]


def group_motifs_by_shape(
    motifs: Sequence[Motif],
    motif_indices: Iterable[int],
    background: Background,
    *,
    allow_prefix_sums: bool = True,
) -> list[MotifGroup]:
    """Group the `motifs` at `motif_indices`, in ascending order of width."""
    # Ordinary tuples as keys, as they are quicker to build for every motif of a collection.
    indices_by_shape: dict[tuple[int, bool, tuple[Scopes, ...]], list[int]] = {}
    for index in motif_indices:
        motif = motifs[index]
        scopes = tuple([component.scopes for component in motif.components])
        indices_by_shape.setdefault((motif.width, motif.is_weights, scopes), []).append(index)
    groups = []
    for shape_fields, indices in sorted(indices_by_shape.items()):
        shape = _MotifShape(*shape_fields)
        for start in range(0, len(indices), _MAX_GROUP_SIZE):
            members = indices[start : start + _MAX_GROUP_SIZE]
            groups.append(_make_group(motifs, members, shape, background, allow_prefix_sums))
    return groups


def _make_group(
    motifs: Sequence[Motif],
    motif_indices: list[int],
    shape: _MotifShape,
    background: Background,
    allow_prefix_sums: bool,
) -> MotifGroup:
    components = []
    for component_index, scopes in enumerate(shape.component_scopes):
        if len(shape.component_scopes) == 1:  # Rounding all motifs at once is faster.
            columns = [motifs[index].components[0].values for index in motif_indices]
            values = round_to_fixed_point(np.array(columns))
        else:
            mixtures = (motifs[index].fixed_point_components for index in motif_indices)
            values = np.array([mixture[component_index].values for mixture in mixtures])
        components.append(FactorSum(scopes, values.T))

    background_factors = None
    uses_prefix_sums = False
    if not shape.is_weights:
        uses_prefix_sums = allow_prefix_sums and 0 < background.order <= shape.width
        if not uses_prefix_sums:
            factors = background.get_fixed_point_factors(shape.width)
            values = np.tile(-factors.values[:, None], len(motif_indices))
            background_factors = FactorSum(factors.scopes, values)
    return MotifGroup(
        np.array(motif_indices),
        shape.width,
        tuple(components),
        background_factors,
        uses_prefix_sums,
    )


def filter_groups(groups: Iterable[MotifGroup], is_selected: NDArray[np.bool_]) -> list[MotifGroup]:
    """Reduce `groups` to the motifs where `is_selected`, with one entry per motif, is true."""
    selected_groups = []
    for group in groups:
        mask = is_selected[group.motif_indices]
        if mask.any():
            selected_groups.append(group if mask.all() else group.select_motifs(mask))
    return selected_groups


def _select_columns(factors: FactorSum, mask: NDArray[np.bool_] | slice) -> FactorSum:
    return FactorSum(factors.scopes, factors.values[:, mask])


def orient_to_strand(factors: FactorSum, width: int, strand_index: int) -> FactorSum:
    """Return the factors that score a strand of a window, given the window's plus-strand bases."""
    return factors.reverse_complement(width) if strand_index else factors


def make_background_terms(background: Background, groups: Iterable[MotifGroup]) -> BackgroundTerms:
    """Return the terms of the background's prefix sums, or empty ones if no group uses them."""
    if not any(group.uses_prefix_sums for group in groups):
        no_terms = np.empty(0, np.int32)
        return BackgroundTerms(no_terms, no_terms, background.order)
    initial_log_probs, transition_log_probs = background.get_fixed_point_terms()
    return BackgroundTerms(initial_log_probs.copy(), transition_log_probs, background.order)
