"""The `Motif` class: a binding model of any family."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError, MissingExtraError, add_error_context
from fastscan.io import PathLike
from fastscan.models import families
from fastscan.models.background import Background
from fastscan.models.components import check_component, check_mixture_weights, get_width
from fastscan.models.factors import SCORE_SCALE, FactorSum
from fastscan.models.kmers import KmerArray, KmersLike, as_kmers, decode_kmers
from fastscan.models.trellis import find_best_kmer, make_trellis
lazy from fastscan.models.marginals import compute_base_marginals
lazy from fastscan.models.matrix_inputs import MatrixLike, as_position_matrix
lazy from fastscan.models.matrix_tables import PositionAxis
lazy from fastscan.models.sampling import MixtureSampler
lazy from fastscan.models.storage import MotifRecord

# isort: split
# `write` and the notebook logo delegate to higher layers, which only those calls import.
lazy from fastscan.formats.writing import MotifFormatName, write_motifs
lazy from fastscan.plots.logo import make_logo_figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Motif:
    """An immutable binding model: a mixture of components (usually one), each a sum of factors.

    Create one with `read_motifs`, `learn` or a `from_*` constructor. Bases are in the order ACGT,
    and positions count from 0.

    Attributes
    ----------
    id : str
        The identifier, which is unique within a scan.
    name : str
        The display name, usually that of the transcription factor.
    kind : str
        The model family, such as "pssm", "pwm", "markov", "tree" or "pssm-mixture".
    components : tuple of FactorSum
        The function of each mixture component, which gives log2 of a k-mer's probability.
    mixture_weights : tuple of float
        The probability of each component.
    is_weights : bool
        Whether the components give the score itself, in the units of the source. A background
        then determines only the p-values.
    counts : numpy.ndarray or None
        The counts that the model was made from, without the pseudocount. Their shape is (width, 4),
        or (width - 1, 16) for adjacent pairs. Probabilities are scaled to their number of sites.
    homer_threshold : float or None
        The detection threshold from a HOMER file. It applies to the scores of `as_homer_weights`.
    min_score : float or None
        The score below which a window is never a hit. It excludes the k-mers that have a weight of
        `-inf`, or that do not match a consensus string.

    Examples
    --------
    >>> import fastscan
    >>> motif = fastscan.Motif.from_counts([[8, 1, 1, 0], [0, 0, 9, 1]], id="M1", name="Example")
    >>> motif
    <Motif M1 (Example), pssm of width 2>
    >>> motif.consensus
    'AG'
    """

    id: str
    name: str
    kind: str
    components: tuple[FactorSum, ...]
    mixture_weights: tuple[float, ...] = (1.0,)
    is_weights: bool = False
    counts: NDArray[np.float64] | None = None
    homer_threshold: float | None = None
    min_score: float | None = None

    def __post_init__(self) -> None:
        try:  # This costs less than `add_error_context`, for collections of many motifs.
            if not (isinstance(self.id, str) and isinstance(self.name, str)):
                raise InputError(f"id is {self.id!r} and name is {self.name!r}, expected strings")
            check_mixture_weights(self.mixture_weights, len(self.components))
            families.check_width(self.width)
            for component in self.components:
                check_component(component, self.width)
                component.values.setflags(write=False)
            if self.counts is not None:
                families.check_counts_shape(self.counts, self.width)
                self.counts.setflags(write=False)
        except InputError as error:
            raise type(error)(f"motif {self.id}: {error}") from None

    @classmethod
    def from_counts(
        cls,
        counts: MatrixLike,
        id: str = "motif",
        name: str = "",
        *,
        pseudocount: float = 1.0,
        layout: PositionAxis | None = None,
    ) -> Self:
        """Create a PSSM from base counts.

        Parameters
        ----------
        counts : array_like of shape (width, 4)
            The count of each base at each position.
            A data frame, or a mapping from bases to rows, is read by its labels.
        id, name : str
            The identifier and the display name, which defaults to `id`.
        pseudocount : float, default 1
            The total added to each position, divided evenly among the four bases.
        layout : {"rows", "columns"}, optional
            The axis of the positions in an array without labels. The default is rows.

        Returns
        -------
        Motif

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Motif.from_counts([[8, 1, 1, 0], [0, 0, 9, 1]]).consensus
        'AG'
        """
        with add_error_context(f"motif {id}"):
            matrix = as_position_matrix(counts, "counts", layout)
            component = families.make_pssm_factors(matrix, pseudocount)
        return cls(id=id, name=name or id, kind="pssm", components=(component,), counts=matrix)

    @classmethod
    def from_probabilities(
        cls,
        probabilities: MatrixLike,
        id: str = "motif",
        name: str = "",
        *,
        sites: float | None = None,
        pseudocount: float = 1.0,
        layout: PositionAxis | None = None,
    ) -> Self:
        """Create a PSSM from base probabilities, which are first scaled to counts.

        Parameters
        ----------
        probabilities : array_like of shape (width, 4)
            The probability of each base at each position. Rows must sum to 1 within 0.05.
            A data frame, or a mapping from bases to rows, is read by its labels.
        id, name : str
            The identifier and the display name, which defaults to `id`.
        sites : float, optional
            The number of sites that the probabilities were estimated from. The default is 200.
        pseudocount : float, default 1
            The total added to the counts of each position.
        layout : {"rows", "columns"}, optional
            The axis of the positions in an array without labels. The default is rows.

        Returns
        -------
        Motif

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Motif.from_probabilities([[0.1, 0.7, 0.1, 0.1]], sites=50).consensus
        'C'
        """
        site_count = families.DEFAULT_SITE_COUNT if sites is None else sites
        with add_error_context(f"motif {id}"):
            if not 0 < site_count < np.inf:
                raise InputError(f"sites is {sites}, expected more than 0")
            matrix = as_position_matrix(probabilities, "probabilities", layout)
            counts = families.normalize_rows(matrix, "probabilities") * site_count
        return cls.from_counts(counts, id, name, pseudocount=pseudocount)

    @classmethod
    def from_weights(
        cls,
        weights: MatrixLike,
        id: str = "motif",
        name: str = "",
        *,
        layout: PositionAxis | None = None,
    ) -> Self:
        """Create a weight matrix, whose score is the sum of its weights in their own units.

        Parameters
        ----------
        weights : array_like of shape (width, 4) or (width - 1, 16)
            The weight of each base, or of each pair of adjacent bases (AA, AC, ..., TT).
            A data frame, or a mapping from bases to rows, is read by its labels.
            A k-mer with a weight of `-inf` is never a hit.
        id, name : str
            The identifier and the display name, which defaults to `id`.
        layout : {"rows", "columns"}, optional
            The axis of the positions in an array without labels. The default is rows, but the
            shape (4, 16) is ambiguous and has no default.

        Returns
        -------
        Motif

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Motif.from_weights([[2, -1, -1, 0], [0, 3, -2, 0]]).score_range
        (-3.0, 5.0)
        """
        with add_error_context(f"motif {id}"):
            matrix = as_position_matrix(weights, "weights", layout, is_weights=True)
            matrix, min_score = families.replace_infinite_weights(matrix)
        kind = "pwm" if matrix.shape[1] == 4 else "dinucleotide"
        component = families.make_adjacent_factors(matrix)
        return cls(
            id=id,
            name=name or id,
            kind=kind,
            components=(component,),
            is_weights=True,
            min_score=min_score,
        )

    @classmethod
    def from_markov(
        cls, conditionals: Sequence[ArrayLike], id: str = "motif", name: str = ""
    ) -> Self:
        """Create a position-specific Markov model of order up to 5.

        Parameters
        ----------
        conditionals : sequence of array_like, one per position
            `conditionals[j][x[j - k], ..., x[j - 1], x[j]]` is the probability of the base `x[j]`
            given the `k` preceding bases. The size of each table determines its `k`, which is at
            most `j`. All probabilities must be positive.
        id, name : str
            The identifier and the display name, which defaults to `id`.

        Returns
        -------
        Motif

        Examples
        --------
        >>> import fastscan
        >>> import numpy as np
        >>> same_base = 0.05 + 0.8 * np.eye(4)
        >>> fastscan.Motif.from_markov([[0.1, 0.1, 0.7, 0.1], same_base]).consensus
        'GG'
        """
        with add_error_context(f"motif {id}"):
            component = families.make_markov_factors(conditionals)
        return cls(id=id, name=name or id, kind="markov", components=(component,))

    @classmethod
    def from_tree(
        cls,
        parents: Sequence[int | None],
        conditionals: Sequence[ArrayLike],
        id: str = "motif",
        name: str = "",
    ) -> Self:
        """Create a tree or forest model, in which each position depends on at most one other.

        Parameters
        ----------
        parents : sequence of int or None, one per position
            The position that each position depends on. None or -1 marks a root.
        conditionals : sequence of array_like, one per position
            `conditionals[j][x[parents[j]], x[j]]` is the probability of the base `x[j]` given the
            base at its parent. A root's table has shape (4,). All probabilities must be positive.
        id, name : str
            The identifier and the display name, which defaults to `id`.

        Returns
        -------
        Motif

        Examples
        --------
        >>> import fastscan
        >>> import numpy as np
        >>> same_base = 0.05 + 0.8 * np.eye(4)
        >>> fastscan.Motif.from_tree([1, None], [same_base, [0.1, 0.1, 0.1, 0.7]]).consensus
        'TT'
        """
        with add_error_context(f"motif {id}"):
            component = families.make_tree_factors(parents, conditionals)
        return cls(id=id, name=name or id, kind="tree", components=(component,))

    @classmethod
    def from_groups(
        cls,
        groups: Sequence[Sequence[int]],
        joints: Sequence[ArrayLike],
        id: str = "motif",
        name: str = "",
    ) -> Self:
        """Create a model of independent groups of positions.

        Parameters
        ----------
        groups : sequence of sequences of int
            A partition of the positions into groups of up to 6.
        joints : sequence of array_like, one per group
            The joint distribution of each group's bases, with one axis of length 4 per position.
            All probabilities must be positive.
        id, name : str
            The identifier and the display name, which defaults to `id`.

        Returns
        -------
        Motif

        Examples
        --------
        >>> import fastscan
        >>> import numpy as np
        >>> equal_bases = (0.05 + 0.8 * np.eye(4)) / 4
        >>> fastscan.Motif.from_groups([[0, 2], [1]], [equal_bases, [0.25] * 4]).width
        3
        """
        with add_error_context(f"motif {id}"):
            component = families.make_group_factors(groups, joints)
        return cls(id=id, name=name or id, kind="groups", components=(component,))

    @classmethod
    def from_mixture(
        cls, motifs: Sequence[Motif], weights: ArrayLike, id: str = "motif", name: str = ""
    ) -> Self:
        """Create a mixture of probability models.

        Parameters
        ----------
        motifs : sequence of Motif
            Probability models of one width, with at most 16 components in total.
        weights : array_like of shape (len(motifs),)
            The probability of each model. They must be positive and sum to 1 within 0.05.
        id, name : str
            The identifier and the display name, which defaults to `id`.

        Returns
        -------
        Motif

        Examples
        --------
        >>> import fastscan
        >>> first = fastscan.Motif.from_counts([[9, 0, 0, 0]])
        >>> second = fastscan.Motif.from_counts([[0, 0, 0, 9]])
        >>> fastscan.Motif.from_mixture([first, second], [0.3, 0.7]).kind
        'pssm-mixture'
        """
        with add_error_context(f"motif {id}"):
            motif_weights = families.as_float_array(weights, "mixture weights")
            if not motifs or motif_weights.shape != (len(motifs),):
                raise InputError(
                    f"it has {len(motifs)} motifs and {motif_weights.size} weights, "
                    "expected at least one motif and one weight per motif"
                )
            if any(motif.is_weights for motif in motifs):
                raise InputError("a mixture needs probability models, not weight matrices")
            motif_weights = families.normalize_rows(motif_weights, "mixture weights")
        components: list[FactorSum] = []
        component_weights: list[float] = []
        for motif, motif_weight in zip(motifs, motif_weights.tolist(), strict=True):
            components += motif.components
            component_weights += [motif_weight * weight for weight in motif.mixture_weights]
        return cls(
            id=id,
            name=name or id,
            kind=_get_mixture_kind(motifs),
            components=tuple(components),
            mixture_weights=tuple(component_weights),
        )

    @cached_property
    def width(self) -> int:
        """The number of positions."""
        return get_width(self.components[0].scopes)

    @property
    def consensus(self) -> str:
        """The k-mer with the highest `model_score`.

        For a mixture, it is the best of the consensus k-mers of the components.
        """
        return decode_kmers(self.consensus_codes)[0]

    @cached_property
    def marginals(self) -> NDArray[np.float64]:
        """The probability of each base at each position, as a read-only array of shape (width, 4).

        It is exact for every family. For a weight matrix, a k-mer's probability is taken to be
        proportional to `2 ** model_score`.
        """
        with add_error_context(f"motif {self.id}"):
            marginals = compute_base_marginals(self.components, self.mixture_weights, self.width)
        marginals.setflags(write=False)
        return marginals

    @cached_property
    def score_range(self) -> tuple[float, float]:
        """The lowest and highest `model_score`.

        For a mixture, these are the bounds that result if all components reach their extremes at
        once. For any other model they are exact. The lowest is at least `min_score`.
        """
        component_ranges = []
        for component, rounded in zip(self.components, self.fixed_point_components, strict=True):
            worst_kmer = self._find_best_kmer(-rounded)
            best_kmer = self._find_best_kmer(rounded)
            component_ranges.append(component(np.array([worst_kmer, best_kmer])))
        lowest, highest = self._mix_scores(component_ranges).tolist()
        if self.min_score is not None:
            lowest = min(max(lowest, self.min_score), highest)
        return lowest, highest

    def log2_prob(self, words: KmersLike) -> NDArray[np.float64]:
        """Return the log2 probability of each k-mer. A weight matrix raises `InputError`.

        Parameters
        ----------
        words : str, sequence of str, or integer array of shape (count, width)
            The k-mers, as strings or as base codes (0 to 3 for A, C, G and T).

        Returns
        -------
        numpy.ndarray of shape (count,)

        Examples
        --------
        >>> import fastscan
        >>> motif = fastscan.Motif.from_counts([[4, 2, 1, 1]], pseudocount=0)
        >>> motif.log2_prob(["A", "T"]).tolist()
        [-1.0, -3.0]
        """
        self.require_probabilities()
        return self.model_score(words)

    def model_score(self, words: KmersLike) -> NDArray[np.float64]:
        """Score k-mers without a background.

        Parameters
        ----------
        words : str, sequence of str, or integer array of shape (count, width)
            The k-mers, as strings or as base codes (0 to 3 for A, C, G and T).

        Returns
        -------
        numpy.ndarray of shape (count,)
            The log2 probability of each k-mer. For a weight matrix, the sum of its weights.

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Motif.from_weights([[2, -1, -1, 0], [0, 3, -2, 0]]).model_score("AC").tolist()
        [5.0]
        """
        with add_error_context(f"motif {self.id}"):
            kmers = as_kmers(words, self.width)
        return self._mix_scores([component(kmers) for component in self.components])

    def relative_score(self, words: KmersLike) -> NDArray[np.float64]:
        """Return `model_score` rescaled so that `score_range` maps to the interval from 0 to 1.

        Parameters
        ----------
        words : str, sequence of str, or integer array of shape (count, width)
            The k-mers, as strings or as base codes (0 to 3 for A, C, G and T).

        Returns
        -------
        numpy.ndarray of shape (count,)
            The relative scores. They are 1 if the model gives all k-mers the same score.

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Motif.from_weights([[4, 1, 0, 0]]).relative_score(["A", "C"]).tolist()
        [1.0, 0.25]
        """
        lowest, highest = self.score_range
        scores = self.model_score(words)
        if highest - lowest < 1 / SCORE_SCALE:
            return (scores > lowest - 1).astype(np.float64)  # Only excluded k-mers are lower.
        return np.clip((scores - lowest) / (highest - lowest), 0, 1)

    def sample(self, count: int, seed: int = 0) -> KmerArray:
        """Draw random k-mers from the model. A weight matrix raises `InputError`.

        Parameters
        ----------
        count : int
            The number of k-mers.
        seed : int, default 0
            The random seed.

        Returns
        -------
        numpy.ndarray of uint8, shape (count, width)
            Base codes: 0 to 3 for A, C, G and T.

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Motif.from_counts([[8, 1, 1, 0], [0, 0, 9, 1]]).sample(100, seed=1).shape
        (100, 2)
        """
        return make_motif_sampler(self).sample_kmers(count, seed)

    def reverse_complement(self) -> Self:
        """Return the model of the opposite strand.

        Examples
        --------
        >>> import fastscan
        >>> fastscan.Motif.from_counts([[8, 1, 1, 0], [0, 0, 9, 1]]).reverse_complement().consensus
        'CT'
        """
        components = [component.reverse_complement(self.width) for component in self.components]
        counts = None if self.counts is None else families.reverse_complement_counts(self.counts)
        return replace(self, components=tuple(components), counts=counts)

    def as_weights(self, background: Background) -> Self:
        """Convert the log-odds over a background to fixed weights.

        Parameters
        ----------
        background : Background
            The background whose log2 probabilities are subtracted.

        Returns
        -------
        Motif
            A motif with `is_weights` set. A motif that already has it is returned unchanged.

        Examples
        --------
        >>> import fastscan
        >>> motif = fastscan.Motif.from_counts([[4, 2, 1, 1]], pseudocount=0)
        >>> motif.as_weights(fastscan.Background.uniform()).score_range
        (-1.0, 1.0)
        """
        if self.is_weights:
            return self
        negated_background = -background.make_factors(self.width)
        components = tuple(component + negated_background for component in self.components)
        return replace(
            self, components=components, is_weights=True, counts=None, homer_threshold=None
        )

    def as_homer_weights(self) -> Self:
        """Return the weight matrix that HOMER scores with: `ln(frequency / 0.25)` for each base.

        The frequencies are those of `counts`, without the pseudocount, or else `marginals`, and
        are at least 0.001. `homer_threshold` is kept, and is in the same units.

        Examples
        --------
        >>> import fastscan
        >>> weights = fastscan.Motif.from_counts([[4, 2, 1, 1]]).as_homer_weights()
        >>> weights.model_score(["A", "C"]).round(3).tolist()
        [0.693, 0.0]
        """
        if self.is_weights and self.homer_threshold is not None:
            return self
        counts = self.marginals
        if self.counts is not None and self.kind == "pssm":
            counts = self.counts
        component = families.make_homer_factors(counts)
        return type(self)(
            id=self.id,
            name=self.name,
            kind="pwm",
            components=(component,),
            is_weights=True,
            homer_threshold=self.homer_threshold,
        )

    def write(self, path: PathLike, format: MotifFormatName | None = None) -> None:
        """Write the motif as `write_motifs` does.

        Parameters
        ----------
        path : str or path-like
            The output file, which is replaced atomically. A `.gz` suffix compresses it, and "-"
            is stdout.
        format : str, optional
            By default the suffix of `path` selects it, or else it is JSON, which is exact.
        """
        write_motifs(self, path, format)

    def _repr_svg_(self) -> str | None:
        """Return the logo that a notebook shows, or None if matplotlib is not installed."""
        try:
            figure = make_logo_figure([self])
        except MissingExtraError:
            return None
        stream = io.StringIO()
        figure.savefig(stream, format="svg", metadata={"Date": None})
        return stream.getvalue()

    # The members below are for the other modules of fastscan.

    @cached_property
    def fixed_point_components(self) -> tuple[FactorSum, ...]:
        """Each component plus its log2 mixture weight, in fixed point, exactly as scores use it."""
        if len(self.components) == 1:
            return (self.components[0].to_fixed_point(),)
        log_weights = np.log2(self.mixture_weights)
        return tuple(
            component.add_constant(log_weight).to_fixed_point()
            for component, log_weight in zip(self.components, log_weights, strict=True)
        )

    @cached_property
    def consensus_codes(self) -> KmerArray:
        """The `consensus` as base codes, with shape (1, width)."""
        candidates = np.array(list(map(self._find_best_kmer, self.fixed_point_components)))
        if len(candidates) == 1:
            return candidates
        return candidates[[self.model_score(candidates).argmax()]]

    def require_probabilities(self) -> None:
        """Raise `InputError` if the motif is a weight matrix."""
        if self.is_weights:
            raise InputError(f"motif {self.id} holds weights, not probabilities")

    def _find_best_kmer(self, component: FactorSum) -> KmerArray:
        with add_error_context(f"motif {self.id}"):
            return find_best_kmer(component, self.width)

    def _mix_scores(self, component_scores: list[NDArray[np.float64]]) -> NDArray[np.float64]:
        """Return log2 of the weighted sum of `2 ** component_scores` over the components."""
        log_weights = np.log2(self.mixture_weights)[:, None]
        return np.logaddexp2.reduce(np.array(component_scores) + log_weights, axis=0)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for component in self.components:  # Unpickled arrays are writable.
            component.values.setflags(write=False)
        for array in (self.counts, state.get("marginals")):
            if array is not None:
                array.setflags(write=False)

    def __repr__(self) -> str:
        return f"<Motif {self.id} ({self.name}), {self.kind} of width {self.width}>"


def make_motif_sampler(motif: Motif) -> MixtureSampler:
    """Build the sampler of `motif`, which must be a probability model."""
    motif.require_probabilities()
    with add_error_context(f"motif {motif.id}"):
        trellises = [
            make_trellis(component, motif.width, Background.uniform(), odds=False)
            for component in motif.fixed_point_components
        ]
    return MixtureSampler(trellises, motif.mixture_weights)


def make_motif_record(motif: Motif) -> MotifRecord:
    """Return the data that a model file stores for `motif`."""
    return MotifRecord(
        id=motif.id,
        name=motif.name,
        kind=motif.kind,
        width=motif.width,
        components=motif.components,
        mixture_weights=motif.mixture_weights,
        is_weights=motif.is_weights,
        counts=motif.counts,
        homer_threshold=motif.homer_threshold,
        min_score=motif.min_score,
    )


def _get_mixture_kind(motifs: Sequence[Motif]) -> str:
    """Name a mixture after the family of its `motifs`. A PSSM is a special case of any family."""
    kinds = {motif.kind.removesuffix("-mixture") for motif in motifs}
    if len(kinds) > 1:
        kinds.discard("pssm")
    if len(kinds) > 1:
        return "mixture"
    return f"{kinds.pop()}-mixture"
