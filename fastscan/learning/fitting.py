"""The model families that can be learned, their options, and one function that fits any of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fastscan.errors import InputError, LimitError
from fastscan.formats.weighted_sites import WeightedSites
from fastscan.learning.families.groups import fit_groups
from fastscan.learning.families.markov import fit_markov
from fastscan.learning.families.mixture import fit_mixture
from fastscan.learning.families.pssm import fit_pssm
from fastscan.learning.families.tree import fit_tree
from fastscan.models.background import Background
from fastscan.models.components import MAX_COMPONENTS
from fastscan.models.families import MAX_FACTOR_SIZE
from fastscan.models.motif import Motif

type LearnedKind = Literal[
    "auto", "pssm", "tree", "groups", "markov", "pssm-mixture", "tree-mixture"
]

# From the simplest to learn, scan and explain. Model selection resolves near ties in this order.
FAMILIES: tuple[LearnedKind, ...] = (
    "pssm",
    "tree",
    "groups",
    "markov",
    "pssm-mixture",
    "tree-mixture",
)
_COMPONENT_COUNTS = (2, 3, 4, 6, 8)
_UNIFORM_BACKGROUND = Background.uniform()


class Candidate(NamedTuple):
    """A family with its size: the Markov order, the number of components, or 0 if it has none."""

    kind: str
    size: int = 0

    def __str__(self) -> str:
        if self.kind == "markov":
            return f"markov of order {self.size}"
        if self.size:
            return f"{self.kind} of {self.size}"
        return self.kind


PSSM = Candidate("pssm")


@dataclass(frozen=True)
class FitConfig:
    """The validated options of `learn`. A size that is None is chosen on held-out data."""

    kind: LearnedKind
    order: int | None = None
    components: int | None = None
    groups: Iterable[Iterable[int]] | None = None
    pseudocount: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.kind not in ("auto", *FAMILIES):
            raise InputError(f"kind is {self.kind!r}, expected auto, {', '.join(FAMILIES)}")
        self._check_option_applies("order", self.order, "markov")
        self._check_option_applies("components", self.components, "mixture")
        self._check_option_applies("groups", self.groups, "groups")
        if self.order is not None and not 0 <= self.order < MAX_FACTOR_SIZE:
            raise LimitError(f"order is {self.order}, expected 0 to {MAX_FACTOR_SIZE - 1}")
        if self.components is not None and not 1 <= self.components <= MAX_COMPONENTS:
            raise LimitError(f"components is {self.components}, expected 1 to {MAX_COMPONENTS}")
        if not 1e-6 <= self.pseudocount <= 1e6:
            raise InputError(f"pseudocount is {self.pseudocount}, expected 1e-6 to 1e6")
        if self.seed < 0:
            raise InputError(f"seed is {self.seed}, expected 0 or more")
        if self.groups is not None:
            # The groups may be iterators, and are read once for each fit.
            object.__setattr__(self, "groups", [list(group) for group in self.groups])

    def _check_option_applies(self, parameter_name: str, value: object, family_suffix: str) -> None:
        if value is not None and self.kind != "auto" and not self.kind.endswith(family_suffix):
            raise InputError(
                f"{parameter_name} is only for {family_suffix} models, but kind is {self.kind!r}"
            )

    @property
    def families(self) -> tuple[str, ...]:
        """The families to choose from."""
        return FAMILIES if self.kind == "auto" else (self.kind,)

    def list_candidates(self, family: str) -> list[Candidate]:
        """Return the candidates of `family`, in ascending order of size."""
        sizes: Iterable[int] = (0,)
        if family == "markov":
            sizes = range(1, MAX_FACTOR_SIZE) if self.order is None else (self.order,)
        elif family.endswith("mixture"):
            sizes = _COMPONENT_COUNTS if self.components is None else (self.components,)
        return [Candidate(family, size) for size in sizes]


def fit_candidate(
    config: FitConfig,
    candidate: Candidate,
    sites: WeightedSites,
    previous_model: Motif | None = None,
    background: Background = _UNIFORM_BACKGROUND,
) -> Motif:
    """Fit `candidate` to `sites` that come from DNA with the composition of `background`.

    A mixture continues from `previous_model`, an earlier fit of the same candidate, if given.
    """
    match candidate.kind:
        case "pssm":
            return fit_pssm(sites, config.pseudocount)
        case "markov":
            return fit_markov(sites, candidate.size, config.pseudocount, background)
        case "tree":
            return fit_tree(sites, config.pseudocount)
        case "groups":
            return fit_groups(sites, config.groups, config.pseudocount)
        case "pssm-mixture" | "tree-mixture":
            return fit_mixture(
                sites,
                candidate.size,
                config.pseudocount,
                has_edges=candidate.kind == "tree-mixture",
                seed=config.seed,
                previous_model=previous_model,
            )
    raise AssertionError(f"no function fits the family {candidate.kind!r}")
