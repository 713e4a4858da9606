"""Decide whether the positions of a matrix without labels are its rows or its columns."""

from collections.abc import Iterable, Sequence

from fastscan.formats.blocks import MATRIX_COLUMN_COUNTS, TextBlock
from fastscan.formats.parsed_matrix import PAIR_COUNT, ParsedMatrix
from fastscan.formats.source import MotifSource, NoMotifsError
from fastscan.models.kmers import BASES
from fastscan.models.matrix_tables import PositionAxis

_DINUCLEOTIDE_SUFFIXES = (".dpwm", ".dpcm", ".di")
# Limits on the ratio of the largest total to the smallest.
_MAX_EQUAL_RATIO = 1.005
_MIN_UNEQUAL_RATIO = 1.2


def transpose_rows(rows: Iterable[Sequence[float]]) -> list[Sequence[float]]:
    return list(zip(*rows, strict=True))


def orient_unlabeled_block(
    source: MotifSource, block: TextBlock, matrix: ParsedMatrix, default_layout: PositionAxis | None
) -> None:
    """Set the rows of `matrix` from a `block` that does not name the bases."""
    check_shape(source, block, matrix)
    layout = _get_unambiguous_layout(block) or default_layout or _infer_layout(source, block)
    if layout is None:
        raise matrix.make_error(
            source,
            f"a 4x{len(block.rows[0])} matrix could have its positions in rows or in columns: "
            "pass `layout='rows'` or `layout='columns'`",
        )
    if layout == "rows":
        matrix.rows = list(block.rows)
        matrix.row_line_numbers = block.row_line_numbers
    else:
        matrix.rows = transpose_rows(block.rows)


def check_shape(source: MotifSource, block: TextBlock, matrix: ParsedMatrix) -> None:
    """Check that the rows of `block` form a matrix over DNA. `matrix` is named in errors."""
    row_lengths = list(map(len, block.rows))
    if len(set(row_lengths)) > 1:
        expected = max(dict.fromkeys(row_lengths), key=row_lengths.count)
        index = next(index for index, length in enumerate(row_lengths) if length != expected)
        message = f"a row has {row_lengths[index]} numbers, expected {expected} like the others"
        raise source.make_error(message, block.row_line_numbers[index], matrix.id)

    row_count = len(row_lengths)
    if block.row_labels and (row_count != 4 or sorted(block.row_labels) != list(BASES)):
        raise matrix.make_error(
            source,
            f"it has {row_count} rows, labeled {' '.join(block.row_labels[:8])}, "
            "expected one each for A, C, G and T",
        )

    if row_count == 4 or row_lengths[0] in MATRIX_COLUMN_COUNTS:
        return
    column_count = row_lengths[0]
    is_unrelated_table = not block.has_fasta_header and row_count > 20 and column_count < 3
    if is_unrelated_table:
        raise NoMotifsError(f"{source.path}: not a motif file: it is a table of other numbers")
    raise matrix.make_error(
        source,
        f"it has {row_count} rows of {column_count} numbers, "
        "expected 4 rows, or 4 or 16 numbers in a row",
    )


def find_common_layout(blocks: list[TextBlock]) -> PositionAxis | None:
    """Return the layout of the unlabeled `blocks` that are unambiguous, if they all agree."""
    layouts = {
        _get_unambiguous_layout(block) for block in blocks if not (block.row_labels or block.header)
    }
    layouts.discard(None)
    return layouts.pop() if len(layouts) == 1 else None


def _get_unambiguous_layout(block: TextBlock) -> PositionAxis | None:
    """Return the layout that the shape or a HOMER title implies, if any."""
    if block.layout:
        return block.layout
    if len(block.rows) != 4:
        return "rows"
    if len(block.rows[0]) not in MATRIX_COLUMN_COUNTS:
        return "columns"
    return "rows" if block.homer_title else None


def _infer_layout(source: MotifSource, block: TextBlock) -> PositionAxis | None:
    """Infer the layout of a 4x4 or 4x16 block. Counts have the same total at every position."""
    has_16_columns = len(block.rows[0]) == PAIR_COUNT
    if has_16_columns and source.suffix in _DINUCLEOTIDE_SUFFIXES:
        return "rows"
    if not min(map(min, block.rows)) >= 0:
        return None
    layout = compare_totals(block.rows)
    if layout or not has_16_columns:
        return layout
    # Counts of pairs all come from one set of sites, so their rows would have equal totals.
    if has_equal_totals(transpose_rows(block.rows)) or not has_equal_totals(block.rows):
        return "columns"
    return None


def compare_totals(rows: Sequence[Sequence[float]]) -> PositionAxis | None:
    """Return the axis whose totals are equal, if those of the other one clearly are not."""
    columns = transpose_rows(rows)
    if has_equal_totals(rows) and _compute_total_ratio(columns) > _MIN_UNEQUAL_RATIO:
        return "rows"
    if has_equal_totals(columns) and _compute_total_ratio(rows) > _MIN_UNEQUAL_RATIO:
        return "columns"
    return None


def has_equal_totals(rows: Iterable[Sequence[float]]) -> bool:
    return _compute_total_ratio(rows) <= _MAX_EQUAL_RATIO


def _compute_total_ratio(rows: Iterable[Sequence[float]]) -> float:
    """Return the ratio of the largest row total to the smallest."""
    totals = list(map(sum, rows))
    return max(totals) / max(min(totals), 1e-300)
