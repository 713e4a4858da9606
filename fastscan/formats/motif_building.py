"""Validate parsed numbers, and convert them to motifs."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastscan.errors import InputError, add_error_context
from fastscan.formats.parsed_matrix import PAIR_COUNT, ParsedMatrix
from fastscan.formats.source import InvalidMotif, MotifSource, check_motif_count
from fastscan.formats.value_types import Interpretation, MatrixSummary, interpret_matrices
from fastscan.models import families
from fastscan.models.motif import Motif

# A smaller sample size is used only if the probabilities are fractions of that many sites.
MIN_UNVERIFIED_SITE_COUNT = 10

_PROBABILITY_ROUNDING = 0.0051  # Of two decimals.
_MIN_NONZERO_VALUE = 1e-100
_PERCENT = 100


class _StackedMatrices:
    """The concatenated rows of matrices with equally many columns.

    Processing the rows of a collection in one array is much faster than matrix by matrix.
    """

    def __init__(self, source: MotifSource, matrices: list[ParsedMatrix]) -> None:
        self.source = source
        self.matrices = matrices
        self.row_counts = np.array([len(matrix.rows) for matrix in matrices])
        self.row_starts = self.row_counts.cumsum() - self.row_counts
        rows = itertools.chain.from_iterable(matrix.rows for matrix in matrices)
        cells = itertools.chain.from_iterable(rows)
        self.raw_values = np.fromiter(cells, np.float64).reshape(self.row_counts.sum(), -1)
        # Reductions over a few columns are several times faster in column-major order.
        self.raw_values = np.asfortranarray(self.raw_values)
        is_finite = abs(self.raw_values) < families.MAX_MAGNITUDE
        self.is_invalid_number = ~is_finite & (self.raw_values != -np.inf)
        self.values = np.where(is_finite, self.raw_values, -1.0)  # Only weights can be infinite.
        self.row_totals = self.values.sum(axis=1)
        self.row_minima = self.values.min(axis=1)
        self.is_empty = (abs(self.values) < _MIN_NONZERO_VALUE).all(axis=1)
        self.is_normalized = abs(self.row_totals - 1) <= families.SUM_TOLERANCE

    def reject_rows(self, is_invalid: NDArray[np.bool_], message: str) -> None:
        """Reject each matrix that has a row where `is_invalid` is set.

        `message` may contain `{total}` for the row's total.
        """
        if not is_invalid.any():
            return
        stacked_indices = np.flatnonzero(is_invalid)
        matrix_indices = self.row_starts.searchsorted(stacked_indices, "right") - 1
        for stacked_index, matrix_index in zip(stacked_indices, matrix_indices, strict=True):
            matrix = self.matrices[matrix_index]
            if matrix.error is None:
                row_index = int(stacked_index - self.row_starts[matrix_index])
                defect = message.format(total=f"{self.row_totals[stacked_index]:.4g}")
                matrix.error = matrix.make_error(
                    self.source, f"position {row_index + 1} {defect}", row_index
                )

    def repeat_by_row(self, matrix_values: list[Any]) -> NDArray[Any]:
        """Return for each row the one of `matrix_values` that belongs to its matrix."""
        return np.array(matrix_values).repeat(self.row_counts)

    def is_true_in_all_rows(self, condition: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return for each row whether `condition` holds in all rows of its matrix."""
        return np.logical_and.reduceat(condition, self.row_starts).repeat(self.row_counts)

    def summarize_matrices(self) -> list[MatrixSummary]:
        """Return the summary of each matrix."""
        starts = self.row_starts
        nonempty_counts = np.maximum(np.add.reduceat(~self.is_empty, starts), 1)
        is_percentage = abs(self.row_totals / _PERCENT - 1) <= families.SUM_TOLERANCE
        positive_counts = (self.values > 0).sum(axis=1)
        is_negative = self.row_minima < 0
        row_conditions = (
            is_negative,
            self.is_normalized,
            self.is_normalized | is_percentage,
            is_negative & (positive_counts == self.values.shape[1] - 1),
            positive_counts == 1,
        )
        totals = np.where(self.is_empty, np.inf, self.row_totals)
        columns = (
            *(np.add.reduceat(np.array(row_conditions), starts, axis=1) / nonempty_counts),
            np.logical_and.reduceat((self.values == np.rint(self.values)).all(axis=1), starts),
            np.maximum.reduceat(self.values.max(axis=1), starts),
            np.minimum.reduceat(totals, starts),
            np.maximum.reduceat(self.row_totals, starts),
            np.minimum.reduceat(np.where(self.is_normalized, np.inf, totals), starts),
        )
        return list(map(MatrixSummary, *(column.tolist() for column in columns), strict=True))


def build_motifs(source: MotifSource, matrices: Sequence[ParsedMatrix]) -> list[Motif]:
    """Return a motif for each valid matrix, and add the others to `source.invalid_motifs`."""
    check_motif_count(len(matrices), source.path)
    for matrix in matrices:
        if not matrix.rows:
            matrix.reject(matrix.make_error(source, "it has no positions"))
        elif not 0 <= matrix.site_count < families.MAX_MAGNITUDE:
            message = f"it has {matrix.site_count:g} sites, expected 0 or more"
            matrix.reject(matrix.make_error(source, message))
    parsed_matrices = [matrix for matrix in matrices if matrix.error is None]
    motifs = []
    for _, group in itertools.groupby(parsed_matrices, lambda matrix: len(matrix.rows[0])):
        motifs += _build_stacked_motifs(_StackedMatrices(source, list(group)))
    source.invalid_motifs.extend(
        InvalidMotif(matrix.id, matrix.name, matrix.error) for matrix in matrices if matrix.error
    )
    return motifs


def _build_stacked_motifs(stack: _StackedMatrices) -> list[Motif]:
    source = stack.source
    is_invalid_number = stack.is_invalid_number
    if source.options.value_type == "energies":
        is_invalid_number = is_invalid_number & (stack.raw_values != np.inf)
    stack.reject_rows(
        is_invalid_number.any(axis=1), "contains NaN, infinity or a number too large to sum"
    )
    interpretations = interpret_matrices(source, stack.matrices, stack.summarize_matrices())
    is_frequency = ~_select_rows(stack, interpretations, "weights", "energies")
    if is_frequency.any():
        _check_values(stack, is_frequency, _select_rows(stack, interpretations, "probabilities"))
        is_valid = stack.repeat_by_row([matrix.error is None for matrix in stack.matrices])
        counts = _scale_to_counts(stack, interpretations)
        counts[~(is_frequency & is_valid)] = 1  # Placeholders.
        probabilities = families.add_pseudocount(counts, source.options.pseudocount)
        log_probabilities = np.log2(probabilities)

    motifs = []
    starts = stack.row_starts.tolist()
    for matrix, interpretation, start in zip(stack.matrices, interpretations, starts, strict=True):
        if matrix.error:
            continue
        rows = slice(start, start + len(matrix.rows))
        name = matrix.name or matrix.id
        try:
            if interpretation in ("weights", "energies"):
                sign = 1 if interpretation == "weights" else -1
                weights = sign * stack.raw_values[rows]
                motif = Motif.from_weights(weights, matrix.id, name, layout="rows")
            elif stack.values.shape[1] == PAIR_COUNT:
                motif = _make_motif_from_pairs(probabilities[rows], matrix.id, name)
                motif = replace(motif, counts=counts[rows])
            else:
                motif = Motif(
                    id=matrix.id,
                    name=name,
                    kind="pssm",
                    components=(families.make_adjacent_factors(log_probabilities[rows]),),
                    counts=counts[rows],
                    homer_threshold=matrix.homer_threshold,
                )
        except InputError as error:
            matrix.reject(type(error)(f"{source.format_location(matrix.line_number)}: {error}"))
        else:
            motifs.append(motif)
    return motifs


def _select_rows(
    stack: _StackedMatrices, interpretations: list[Interpretation], *selected: Interpretation
) -> NDArray[np.bool_]:
    """Return the mask of the rows whose matrix has one of the `selected` interpretations."""
    return stack.repeat_by_row([item in selected for item in interpretations])


def _check_values(
    stack: _StackedMatrices, is_frequency: NDArray[np.bool_], is_probability: NDArray[np.bool_]
) -> None:
    """Reject the matrices with a row that is invalid for their interpretation."""
    stack.reject_rows(
        is_frequency & (stack.row_minima < 0),
        "contains a negative number; for a matrix of scores, pass `values='weights'`",
    )
    stack.reject_rows(
        is_frequency & stack.is_true_in_all_rows(stack.is_empty),
        "contains only zeros, as all positions do",
    )
    stack.reject_rows(
        is_probability & ~stack.is_normalized & ~stack.is_empty, "sums to {total}, expected 1"
    )
    if stack.source.options.pseudocount == 0:
        has_zero = (stack.row_minima < _MIN_NONZERO_VALUE) & ~stack.is_empty
        stack.reject_rows(
            is_frequency & has_zero, "contains a 0, which needs a pseudocount above 0"
        )


def _scale_to_counts(
    stack: _StackedMatrices, interpretations: list[Interpretation]
) -> NDArray[np.float64]:
    """Return the values, with each row that is not of counts scaled to its number of sites."""
    counts = stack.values.copy(order="C")
    counts[stack.is_empty] = 0
    is_percentage = _select_rows(stack, interpretations, "percentages")
    counts[is_percentage & stack.is_normalized] *= _PERCENT
    is_relative = _select_rows(stack, interpretations, "probabilities", "ratios")
    is_relative &= (stack.row_minima >= 0) & ~stack.is_empty
    if is_relative.any():
        site_counts = _choose_site_counts(stack)[is_relative]
        counts[is_relative] *= (site_counts / stack.row_totals[is_relative])[:, None]
    return counts


def _choose_site_counts(stack: _StackedMatrices) -> NDArray[np.float64]:
    """Return the sample size of each row: the declared one, unless that is a placeholder."""
    declared_counts = stack.repeat_by_row([matrix.site_count for matrix in stack.matrices])
    default_counts = stack.repeat_by_row([matrix.default_site_count for matrix in stack.matrices])
    if ((declared_counts == 0) | (declared_counts >= MIN_UNVERIFIED_SITE_COUNT)).all():
        return np.where(declared_counts > 0, declared_counts, default_counts)
    counts = stack.values * declared_counts[:, None]
    rounding_errors = abs(counts - np.rint(counts)).max(axis=1)
    is_verified = stack.is_true_in_all_rows(
        rounding_errors <= _PROBABILITY_ROUNDING * declared_counts
    )
    is_used = (declared_counts >= MIN_UNVERIFIED_SITE_COUNT) | (is_verified & (declared_counts > 1))
    return np.where(is_used, declared_counts, default_counts)


def _make_motif_from_pairs(
    pair_probabilities: NDArray[np.float64], motif_id: str, name: str
) -> Motif:
    """Return the first-order Markov model for the joint probabilities of adjacent bases."""
    joints = pair_probabilities.reshape(-1, 4, 4)
    first_base_probabilities = joints[0].sum(axis=1)
    transitions = joints / joints.sum(axis=2, keepdims=True)
    return Motif.from_markov([first_base_probabilities, *transitions], motif_id, name)


def build_markov_motif(
    source: MotifSource, conditionals: Sequence[ArrayLike], line_numbers: Sequence[int] = ()
) -> Motif:
    """Return the Markov model with the fitted `conditionals` of a file, one table per position.

    Only a distribution that contains a zero gets the pseudocount. `line_numbers` has the line of
    each table, for error messages.
    """
    tables = []
    for position, values in enumerate(conditionals):
        line_number = line_numbers[position] if line_numbers else None
        description = f"the probabilities of position {position + 1}"
        with add_error_context(source.format_location(line_number, source.default_id)):
            rows = families.as_float_array(values, description).reshape(-1, 4)
            is_unobserved_context = ~rows.any(axis=1)
            rows[is_unobserved_context] = 0.25
            rows = families.normalize_rows(rows, description)
            has_zero = rows.min(axis=1) == 0
            if has_zero.any():
                counts = rows[has_zero] * families.DEFAULT_SITE_COUNT
                rows[has_zero] = families.add_pseudocount(counts, source.options.pseudocount)
        tables.append(rows)
    with add_error_context(source.path):
        return Motif.from_markov(tables, source.default_id)
