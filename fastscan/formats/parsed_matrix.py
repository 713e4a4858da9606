"""The numbers of one motif as a reader parsed them, before they are interpreted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fastscan.errors import InputError
from fastscan.formats.source import MotifSource, SourceLine, check_motif_error
from fastscan.models.families import DEFAULT_SITE_COUNT
from fastscan.models.kmers import BASES

PAIR_COUNT = len(BASES) ** 2  # The columns of a dinucleotide matrix.

# What a format says that its numbers are. "frequencies" are counts or probabilities, and
# "site counts" were counted from sites by the reader.
type DeclaredType = Literal["frequencies", "probabilities", "site counts", "weights"]


@dataclass(slots=True)
class ParsedMatrix:
    """One row per position, with a number for each of 4 bases or 16 pairs in alphabetical order."""

    id: str
    name: str = ""
    line_number: int | None = None
    rows: list[Sequence[float]] = field(default_factory=list)
    row_line_numbers: list[int] = field(default_factory=list)  # Empty unless each row is a line.
    declared_type: DeclaredType | None = None
    site_count: float = 0  # The sample size behind probabilities, or 0 if the file gives none.
    default_site_count: float = DEFAULT_SITE_COUNT
    homer_threshold: float | None = None  # HOMER's rows need not sum to 1: it normalizes them.
    error: InputError | None = None  # The first defect. The matrix is invalid if it has one.

    def append_row(self, row: Sequence[float], line_number: int) -> None:
        """Add the next position, which was read from the line `line_number`."""
        self.rows.append(row)
        self.row_line_numbers.append(line_number)

    def reject(self, error: InputError) -> None:
        """Mark the matrix as invalid, or raise `error` if it concerns the entire file."""
        self.error = self.error or check_motif_error(error)

    def make_error(
        self, source: MotifSource, message: str, row_index: int | None = None
    ) -> InputError:
        """Return an error that names this matrix, at the line of `row_index` if that is known."""
        if row_index is None or not self.row_line_numbers:
            return source.make_error(message, self.line_number, self.id)
        return source.make_error(message, self.row_line_numbers[row_index], self.id)


def count_sites(
    source: MotifSource, motif_id: str, sites: Sequence[SourceLine]
) -> list[Sequence[float]]:
    """Return the base counts at each position of aligned `sites`. N counts as no base."""
    width = len(sites[0][1]) if sites else 0
    for line_number, site in sites:
        if len(site) != width:
            message = f"a site has {len(site)} bases, expected {width}"
            raise source.make_error(message, line_number, motif_id)
        if site.strip("ACGTUNacgtun"):
            raise source.make_error(f"the site {site[:30]!r} is not DNA", line_number, motif_id)
    columns = zip(*(site.upper().replace("U", "T") for _, site in sites), strict=True)
    return [[column.count(base) for base in BASES] for column in columns]


def parse_row_by_base(
    source: MotifSource, matrix: ParsedMatrix, text_by_base: Mapping[str, str]
) -> list[float]:
    """Parse one position of `matrix` from numbers that are keyed by A, C, G and T (or U)."""
    fields = []
    for base in BASES:
        text = text_by_base.get(base)
        if text is None and base == "T":
            text = text_by_base.get("U")
        if text is None:
            raise matrix.make_error(source, f"a position has no number for {base}")
        fields.append(text)
    return source.parse_numbers(fields, matrix.line_number, matrix.id)
