"""Text matrices: JASPAR, HOCOMOCO, HOMER, CIS-BP, Cluster-Buster, short UniPROBE and bare numbers.

These dialects differ only in their titles and in how they label the bases, and real files mix
them, so they share one reader.
"""

import re
from dataclasses import replace

from fastscan.errors import InputError, warn
from fastscan.formats.blocks import (
    TextBlock,
    is_index_sequence,
    split_blocks,
)
from fastscan.formats.iupac import BASES_BY_CODE
from fastscan.formats.layouts import (
    check_shape,
    compare_totals,
    find_common_layout,
    has_equal_totals,
    orient_unlabeled_block,
    transpose_rows,
)
from fastscan.formats.misread_checks import (
    check_no_ambiguous_gap,
    check_no_index_position,
    check_no_joined_row,
    check_no_thousands_separator,
    check_no_unknown_header,
)
from fastscan.formats.motif_building import build_motifs
from fastscan.formats.parsed_matrix import PAIR_COUNT, ParsedMatrix
from fastscan.formats.source import MotifSource, find_base_indices
from fastscan.models.kmers import BASES
from fastscan.models.matrix_tables import PositionAxis
from fastscan.models.motif import Motif
lazy from fastscan.formats.table_matrices import parse_table_matrices

_DINUCLEOTIDE_WEIGHT_SUFFIXES = (".dpwm", ".di")
# The end of a comment that gives the order of the bases: `# A T C G` or `# order: ATCG`.
_BASE_ORDER = re.compile(
    r"(?:\b(\w)\W+(\w)\W+(\w)\W+(\w)|(?:order|alphabet|columns|rows)\W+(\w)(\w)(\w)(\w))\W*$",
    re.IGNORECASE,
)
_MAX_COMMENT_LENGTH = 200
_R_COLUMN_LABELS = re.compile(r"(?:\[,\d+\]\s*)+")


def read_text_matrices(source: MotifSource) -> list[Motif]:
    """Read a file of text matrices."""
    source = _remove_r_labels(source)
    lines = list(source.iter_data_lines())
    has_fasta_headers = any(text[0] == ">" for _, text in lines)
    matrices = None if has_fasta_headers else parse_table_matrices(source, lines)
    if matrices is None:
        blocks = split_blocks(source, lines)
        if not any(block.rows or block.has_fasta_header for block in blocks):
            return []
        matrices = convert_blocks(source, blocks)
        _warn_if_truncated(source, blocks[-1], matrices[-1])
    check_no_thousands_separator(source, lines, matrices)
    if source.suffix in _DINUCLEOTIDE_WEIGHT_SUFFIXES:
        for matrix in matrices:
            has_pairs = matrix.rows and len(matrix.rows[0]) == PAIR_COUNT
            if has_pairs and (min(map(min, matrix.rows)) < 0 or not has_equal_totals(matrix.rows)):
                matrix.declared_type = "weights" if source.options.value_type is None else None
    return build_motifs(source, matrices)


def _remove_r_labels(source: MotifSource) -> MotifSource:
    """Remove `[1,]` and `[,1]` if `source` is one matrix as R prints it, without wrapping."""
    data_lines = source.iter_data_lines()
    header_number, header_text = next(data_lines, (0, ""))
    rows = {}
    for row_number, (line_number, text) in enumerate(data_lines, 1):
        label = f"[{row_number},]"
        if not text.startswith(label):
            return source
        rows[line_number] = text.removeprefix(label).strip()
    if not rows:
        return source
    if _R_COLUMN_LABELS.fullmatch(header_text):
        rows[header_number] = ""
    lines = [rows.get(number, line) for number, line in enumerate(source.lines, 1)]
    return replace(source, lines=lines)


def _warn_if_truncated(source: MotifSource, block: TextBlock, matrix: ParsedMatrix) -> None:
    """This is no error, because HOMER's library has a motif narrower than its consensus."""
    consensus = block.homer_title.consensus if block.homer_title else ""
    if matrix.error is None and 0 < len(matrix.rows) < len(consensus):
        warn(
            f"{source.format_location(matrix.line_number, matrix.id)}: it has {len(matrix.rows)} "
            f"rows, but its consensus {consensus} has {len(consensus)} bases: "
            "is the file truncated?"
        )


def convert_blocks(source: MotifSource, blocks: list[TextBlock]) -> list[ParsedMatrix]:
    """Name each of the `blocks`, and orient it so that each row is a position."""
    valid_blocks = [block for block in blocks if block.rows and block.error is None]
    _remove_consensus_labels(valid_blocks)
    default_layout = source.options.layout or find_common_layout(valid_blocks)
    base_orders = _find_base_order_comments(source)
    base_indices = None
    matrices = []
    for index, block in enumerate(blocks):
        motif_id, name = block.get_id_and_name(source.get_numbered_id(index, len(blocks)))
        matrix = ParsedMatrix(motif_id, name, block.line_number, error=block.error)
        matrices.append(matrix)
        if block.error or not block.rows:
            continue
        while base_orders and base_orders[-1][0] < block.row_line_numbers[0]:
            _, base_indices = base_orders.pop()
        try:
            _fill_matrix(source, block, matrix, default_layout)
        except InputError as error:
            matrix.reject(error)
            continue
        is_labeled = block.row_labels or block.header
        if base_indices and not is_labeled and len(matrix.rows[0]) == len(BASES):
            matrix.rows = [[row[index] for index in base_indices] for row in matrix.rows]
    return matrices


def _fill_matrix(
    source: MotifSource, block: TextBlock, matrix: ParsedMatrix, default_layout: PositionAxis | None
) -> None:
    if block.row_labels:
        check_shape(source, block, matrix)
        matrix.rows = transpose_rows(block.rows[block.row_labels.index(base)] for base in BASES)
        matrix.declared_type = "frequencies" if block.has_brackets else None
    elif block.header:
        matrix.rows = list(block.rows)
        matrix.row_line_numbers = block.row_line_numbers
    else:
        check_no_unknown_header(source, block, matrix)
        _remove_index_column(block)
        orient_unlabeled_block(source, block, matrix, default_layout)
        if not block.titles:
            check_no_ambiguous_gap(source, matrix)
            check_no_index_position(source, matrix)
        elif block.has_fasta_header:
            check_no_joined_row(source, block, matrix)
        if block.homer_title:
            matrix.homer_threshold = block.homer_title.threshold
            matrix.declared_type = "frequencies"


def _find_base_order_comments(source: MotifSource) -> list[tuple[int, list[int]]]:
    """Return the line number and the base indices of each such comment, from the last."""
    base_orders = []
    for line_number, line in enumerate(source.lines, 1):
        if "#" in line[:2] and (match := _BASE_ORDER.search(line[:_MAX_COMMENT_LENGTH])):
            base_indices = find_base_indices("".join(match.groups("")))
            if base_indices:
                base_orders.append((line_number, base_indices))
    return base_orders[::-1]


def _remove_index_column(block: TextBlock) -> None:
    """Remove the row numbers from a block in which each is followed by four values."""
    if len(block.rows) != len(BASES) and all(len(row) == len(BASES) + 1 for row in block.rows):
        is_numbered = len(block.rows) > 1 and is_index_sequence([row[0] for row in block.rows])
        if is_numbered:
            block.rows = [row[1:] for row in block.rows]


def _remove_consensus_labels(blocks: list[TextBlock]) -> None:
    """Remove the labels that are the consensus of their row, as in ENCODE's collection."""
    candidates = [block for block in blocks if _has_consensus_labels(block)]
    has_certain_block = any(sorted(block.row_labels) != list(BASES) for block in candidates)
    for block in candidates:
        # Four rows that are labeled with the four bases are positions only if the totals say so.
        if has_certain_block or compare_totals(block.rows) == "rows":
            block.row_labels = []
            block.layout = "rows"


def _has_consensus_labels(block: TextBlock) -> bool:
    if block.has_brackets or len(block.row_labels) != len(block.rows):
        return False
    return all(
        len(row) == len(BASES)
        and max(row) == max(row[BASES.index(base)] for base in BASES_BY_CODE[label])
        for label, row in zip(block.row_labels, block.rows, strict=True)
    )
