"""`Regions`: a list of labeled intervals, before they are validated against a reference."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.sequences.delimited import MAX_COORDINATE
from fastscan.sequences.tables import format_row_location

MISSING_LABELS = frozenset(("", "."))
STRAND_SIGNS = {"+": 1, "-": -1, ".": 0}

type RegionRow = tuple[str, int, int, str, int]  # The name, start, end, label and strand.


def make_default_label(name: object, start: int, end: int) -> str:
    """Make the label of a region that has none."""
    return f"{name}:{start}-{end}"


def parse_region_row(row: Sequence[Any], row_index: int) -> RegionRow:
    """Convert one row of `Regions.from_tuples`. `row_index` is for the error message."""
    try:
        name, start, end, *optional_fields = row
        start = operator.index(start)
        end = operator.index(end)
        if abs(start) > MAX_COORDINATE or abs(end) > MAX_COORDINATE:
            raise ValueError
    except TypeError, ValueError:
        raise InputError(
            f"region {row_index} is {row!r:.60}, expected (name, start, end[, label]) "
            "with integers for start and end"
        ) from None
    label = optional_fields[0] if optional_fields else None
    if label is None or str(label) in MISSING_LABELS:
        label = make_default_label(name, start, end)
    strand = 0
    if len(optional_fields) > 1:
        signs = [STRAND_SIGNS.get(str(value), 0) for value in optional_fields[1:3]]
        strand = signs[-1] or signs[0]
    return str(name), start, end, str(label), strand


def find_default_anchor(start: int, end: int, strand: int) -> int:
    """Return the default of `Regions.anchors` for one region, without the overhead of NumPy."""
    if strand == 0:
        return start + (end - start) // 2
    return start if strand > 0 else end - 1


def find_five_prime_ends(
    starts: NDArray[np.int64], ends: NDArray[np.int64], strands: NDArray[np.int8]
) -> NDArray[np.int64]:
    """Return the coordinate of each interval's first base along its strand."""
    return np.where(strands < 0, ends - 1, starts)


def find_centers(
    starts: NDArray[np.int64], ends: NDArray[np.int64], strands: NDArray[np.int8]
) -> NDArray[np.int64]:
    """Return the coordinate of each interval's middle base: of two, the downstream one."""
    half_lengths = (ends - starts) // 2
    return np.where(strands < 0, ends - 1 - half_lengths, starts + half_lengths)


@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Intervals on named records, as `read_regions` and `read_promoters` return them.

    They are validated when they are used with a genome. Iteration yields
    `(name, start, end, label)` tuples.

    Attributes
    ----------
    names : list of str
        The name of each region's record.
    starts, ends : ndarray of int64, shape (region_count,)
        0-based, half-open coordinates.
    labels : list of str
        Each region's name. In a matrix, a label that recurs is followed by its coordinates.
    skip_invalid : bool
        Whether a region that does not fit the genome is a warning instead of an error.
    file_name : str or None
        The file that the regions were read from, for messages.
    line_numbers : ndarray of int64, shape (region_count,), or None
        Each region's line in that file.
    anchors : ndarray of int64, shape (region_count,)
        The coordinate of the base from which `distance` is measured. The default is the 5' end of
        a stranded region, and the center of any other.
    strands : ndarray of int8, shape (region_count,)
        1 for plus, -1 for minus, and 0 (the default) for none.
    gene_names : list of str, or None
        With an annotation, each region's gene symbol, or else its gene ID.
    gene_aliases : list of tuples of str, or None
        With an annotation, the other identifiers by which `select_genes` finds each region.
    flank_origins : ndarray of int64, shape (region_count,), or None
        If the regions are flanks, the coordinate of the base that each surrounds. It must lie
        within the record, and the region is then clipped at the record's ends without a warning.

    Examples
    --------
    >>> import fastscan
    >>> list(fastscan.Regions.from_tuples([("chr1", 10, 20), ("chr1", 30, 45, "peak")]))
    [('chr1', 10, 20, 'chr1:10-20'), ('chr1', 30, 45, 'peak')]
    """

    names: list[str]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    labels: list[str]
    skip_invalid: bool = False
    file_name: str | None = None
    line_numbers: NDArray[np.int64] | None = None
    anchors: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    strands: NDArray[np.int8] = field(default_factory=lambda: np.empty(0, np.int8))
    gene_names: list[str] | None = None
    gene_aliases: list[tuple[str, ...]] | None = None
    flank_origins: NDArray[np.int64] | None = None

    def __post_init__(self) -> None:
        if len(self.strands) == 0:
            object.__setattr__(self, "strands", np.zeros(len(self), np.int8))
        if len(self.anchors) == 0:
            centers = find_centers(self.starts, self.ends, self.strands)
            five_prime_ends = find_five_prime_ends(self.starts, self.ends, self.strands)
            object.__setattr__(self, "anchors", np.where(self.strands, five_prime_ends, centers))

    @classmethod
    def from_tuples(
        cls, rows: Iterable[Sequence[object]], *, skip_invalid: bool = False
    ) -> Regions:
        """Make regions from tuples.

        Parameters
        ----------
        rows : iterable of tuples
            `(name, start, end[, label[, strand]])`, with 0-based, half-open coordinates. The
            default label is `name:start-end`. The strand, "+" or "-", may also follow a score, as
            in BED6.
        skip_invalid : bool
            As for `read_regions`.

        Returns
        -------
        Regions
        """
        names = []
        labels = []
        coordinates: list[int] = []
        strands = []
        for row_index, row in enumerate(rows):
            name, start, end, label, strand = parse_region_row(row, row_index)
            names.append(name)
            coordinates += start, end
            labels.append(label)
            strands.append(strand)
        starts, ends = np.array(coordinates, np.int64).reshape(-1, 2).T.copy()
        return cls(names, starts, ends, labels, skip_invalid, strands=np.array(strands, np.int8))

    def make_flanks(self, upstream: int, downstream: int) -> Regions:
        """Replace each region with the bases around its anchor, along its strand.

        Parameters
        ----------
        upstream : int
            The number of bases before the anchor.
        downstream : int
            The number of bases from the anchor on.

        Returns
        -------
        Regions
            With the same labels, strands and anchors.
        """
        if min(upstream, downstream) < 0 or not 0 < upstream + downstream <= MAX_COORDINATE:
            raise InputError(
                f"upstream is {upstream} and downstream {downstream}, "
                "expected neither to be negative and a region of at least one base"
            )
        starts = np.where(self.strands < 0, self.anchors + 1 - downstream, self.anchors - upstream)
        ends = starts + upstream + downstream
        # An invalid row keeps its coordinates, so that validation reports it.
        is_valid = (self.starts >= 0) & (self.starts <= self.ends)
        return replace(
            self,
            starts=np.where(is_valid, starts.clip(0), self.starts),
            ends=np.where(is_valid, ends, self.ends),
            flank_origins=self.anchors,
        )

    def select(self, mask: NDArray[np.bool_]) -> Regions:
        """Return some of the regions.

        Parameters
        ----------
        mask : ndarray of bool, shape (region_count,)
            Whether to keep each region.

        Returns
        -------
        Regions
        """
        selected_fields: dict[str, Any] = {}
        for name, values in vars(self).items():
            if isinstance(values, np.ndarray):
                selected_fields[name] = values[mask]
            elif isinstance(values, list):
                selected_fields[name] = list(compress(values, mask))
        return replace(self, **selected_fields)

    def format_location(self, index: int) -> str:
        """Return the file and line of region `index`, or else the index, for use in a message."""
        if self.file_name is None or self.line_numbers is None:
            return f"region {index}"
        return format_row_location(self.file_name, self.line_numbers[index])

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[tuple[str, int, int, str]]:
        return zip(self.names, self.starts.tolist(), self.ends.tolist(), self.labels, strict=True)

    def __repr__(self) -> str:
        return f"<{len(self):,} regions>"
