"""Decide what the numbers of a matrix are: counts, probabilities, weights or energies."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from fastscan.errors import InputError, warn
from fastscan.formats.parsed_matrix import PAIR_COUNT, ParsedMatrix
from fastscan.formats.source import MotifSource, ValueType

# "ratios" are proportional to probabilities, with any total. "percentages" sum to 100 or to 1.
type Interpretation = ValueType | Literal["ratios", "percentages"]

_MAX_EQUAL_TOTAL_RATIO = 1.05  # Row totals within this ratio count as equal.
_MAX_WEIGHT = 20  # No log-odds score of a single base is larger.
_MAX_RATIO_TOTAL = 4.2  # Fractions with smaller totals are not counts of sites.
_MIN_MIXED_TOTAL = 20
_MIN_ENERGY_ROWS = 4


class MatrixSummary(NamedTuple):
    """The statistics of a matrix. Fractions and totals exclude the rows of zeros."""

    negative_row_fraction: float  # Of rows that contain a negative number.
    normalized_row_fraction: float  # Of rows that sum to 1.
    percentage_row_fraction: float  # Of rows that sum to 1 or to 100.
    one_negative_row_fraction: float  # Of rows with exactly one negative number, and no 0.
    one_positive_row_fraction: float
    is_integer: bool
    maximum: float
    min_total: float
    max_total: float
    min_unnormalized_total: float  # Among the rows that do not sum to 1.

    @property
    def has_equal_totals(self) -> bool:
        """Whether all rows have about the same total."""
        return self.max_total <= _MAX_EQUAL_TOTAL_RATIO * self.min_total


def interpret_matrices(
    source: MotifSource, matrices: Sequence[ParsedMatrix], summaries: Sequence[MatrixSummary]
) -> list[Interpretation]:
    """Return the interpretation of each of `matrices`, and reject those that are ambiguous."""
    option = source.options.value_type
    contradiction_count = 0
    if option is not None:
        contradiction_count = sum(map(_contradicts_declaration, matrices, summaries, strict=True))
    is_mislabeled_file = 2 * contradiction_count > len(matrices)
    interpretations: list[Interpretation] = []
    ignores_option = False
    for matrix, summary in zip(matrices, summaries, strict=True):
        is_overridable = (
            matrix.declared_type is None or is_mislabeled_file or summary.negative_row_fraction > 0
        )
        if option is not None and is_overridable and matrix.declared_type != "weights":
            interpretations.append(_apply_option(option, summary))
            continue
        ignores_option |= matrix.declared_type == "frequencies"
        try:
            interpretations.append(_infer_interpretation(source, matrix, summary))
        except InputError as error:
            matrix.reject(error)
            interpretations.append("weights")
    if ignores_option and option in ("weights", "energies"):
        warn(f"{source.path}: `values='{option}'` does not apply, because its format has counts")
    return interpretations


def _contradicts_declaration(matrix: ParsedMatrix, summary: MatrixSummary) -> bool:
    """Return whether the numbers are unlike those that the format of `matrix` declares."""
    if matrix.declared_type == "probabilities":
        return summary.normalized_row_fraction < 0.5
    if matrix.declared_type == "frequencies":
        is_regular = summary.is_integer or summary.has_equal_totals
        return summary.negative_row_fraction > 0 or not is_regular or _has_mixed_totals(summary)
    return False


def _apply_option(option: ValueType, summary: MatrixSummary) -> Interpretation:
    if option == "counts" and not summary.is_integer and summary.max_total <= _MAX_RATIO_TOTAL:
        return "ratios"
    if option == "probabilities" and summary.percentage_row_fraction == 1:
        return "ratios"
    return option


def _infer_interpretation(
    source: MotifSource, matrix: ParsedMatrix, summary: MatrixSummary
) -> Interpretation:
    """Infer it from the majority of the rows. Outliers are reported as errors later."""
    match matrix.declared_type:
        case "site counts":
            return "counts"
        case "probabilities" | "weights":
            return matrix.declared_type
    if summary.negative_row_fraction >= 0.5:
        _check_not_energies(source, matrix, summary)
        return "weights"
    if summary.percentage_row_fraction == 1 and 0 < summary.normalized_row_fraction < 1:
        return "percentages"
    if summary.is_integer and summary.maximum == 1:
        return "ratios"
    is_homer = matrix.homer_threshold is not None
    if summary.normalized_row_fraction >= 0.5 and not summary.is_integer:
        return "ratios" if is_homer else "probabilities"
    if _has_mixed_totals(summary):
        raise matrix.make_error(
            source,
            f"some positions sum to 1 and all others to about {summary.max_total:.4g}: "
            "scale them alike, or pass `values='counts'` if they are counts",
        )
    if len(matrix.rows[0]) == PAIR_COUNT and not summary.has_equal_totals:
        raise matrix.make_error(
            source,
            "its rows of 16 have different totals, unlike counts of pairs: is a row missing? "
            "If not, pass `values='counts'` or `values='weights'`",
        )
    if not summary.has_equal_totals and source.mentions_energies:
        raise _make_energies_error(source, matrix, "the file mentions energies")
    if (
        summary.negative_row_fraction > 0
        or matrix.declared_type == "frequencies"
        or summary.is_integer
        or summary.maximum > _MAX_WEIGHT
        or (summary.has_equal_totals and summary.maximum > 1)
    ):
        return _apply_option("counts", summary)
    raise matrix.make_error(
        source,
        "its numbers do not sum to 1 and could be counts, weights or energies: "
        "pass `values='counts'` or `values='weights'`, or `values='energies'` if lower is better",
    )


def _has_mixed_totals(summary: MatrixSummary) -> bool:
    """Return whether some rows sum to 1, and all others to one much larger total."""
    other_total = summary.min_unnormalized_total
    has_equal_others = summary.max_total <= _MAX_EQUAL_TOTAL_RATIO * other_total
    has_both_kinds = 0 < summary.normalized_row_fraction < 1
    return has_both_kinds and has_equal_others and other_total >= _MIN_MIXED_TOTAL


def _check_not_energies(source: MotifSource, matrix: ParsedMatrix, summary: MatrixSummary) -> None:
    """Reject signed numbers that would describe the opposite motif if they were energies."""
    if source.mentions_energies:
        raise _make_energies_error(source, matrix, "the file mentions energies")
    # A binding site has positions that prefer one base, not only positions that exclude one.
    excludes_single_bases = (
        summary.one_negative_row_fraction > 0.5 and summary.one_positive_row_fraction == 0
    )
    if excludes_single_bases and len(matrix.rows) >= _MIN_ENERGY_ROWS and source.lines:
        reason = "most positions have one negative number, as energies do"
        raise _make_energies_error(source, matrix, reason)


def _make_energies_error(source: MotifSource, matrix: ParsedMatrix, reason: str) -> InputError:
    return matrix.make_error(
        source, f"{reason}: pass `values='energies'` if lower is better, or else `values='weights'`"
    )
