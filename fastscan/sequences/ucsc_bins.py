"""Detect the `bin` column that starts the tables of the UCSC Genome Browser's database."""

import itertools
from dataclasses import replace

from fastscan.errors import InputError
from fastscan.sequences.column_names import is_default_header
from fastscan.sequences.delimited import parse_integer
from fastscan.sequences.tables import DelimitedTable

# For each level, smallest bins first: the index of its first bin, and log2 of its bin size.
_BIN_LEVELS = ((585, 17), (73, 20), (9, 23), (1, 26), (0, 29))
_MIN_NON_CHROMOSOME_BIN = 73
_BED_START_INDEX = 2  # After the bin and the chromosome.
_SAMPLE_ROW_COUNT = 100


def reject_bin_column(table: DelimitedTable) -> DelimitedTable:
    """Raise an error if an unnamed first column holds bins, else return an unconsumed `table`."""
    if table.header is not None and not is_default_header(table.header):
        return table
    shift = int(table.has_index)
    first_row = table.first_row[shift:]
    start_indices = [
        index for index in range(_BED_START_INDEX, len(first_row)) if _has_bin(first_row, index)
    ]
    if not start_indices:
        return table
    leading_rows = list(itertools.islice(table.rows, _SAMPLE_ROW_COUNT))
    rows = [fields[shift:] for _, fields in leading_rows]
    for index in start_indices:
        if not all(_has_bin(row, index) for row in rows):
            continue
        # A low number may be a chromosome that coincides with the bin of two unrelated columns.
        max_bin = max(parse_integer(row[0]) or 0 for row in rows)
        if index == _BED_START_INDEX or max_bin >= _MIN_NON_CHROMOSOME_BIN:
            raise InputError(
                f"{table.name}: the first column is UCSC's bin ({first_row[0]}), expected "
                "chromosomes; add a header with chrom, start and end, or export the table as BED"
            )
    return replace(table, rows=itertools.chain(leading_rows, table.rows))


def _has_bin(row: list[str], start_index: int) -> bool:
    """Return whether `row[0]` is the smallest bin that contains the interval at `start_index`."""
    if len(row) < start_index + 2:
        return False
    start, end = map(parse_integer, row[start_index : start_index + 2])
    if start is None or end is None or not 0 <= start <= end:
        return False
    for first_bin, size_bits in _BIN_LEVELS:
        if start >> size_bits == max(start, end - 1) >> size_bits:
            return parse_integer(row[0]) == first_bin + (start >> size_bits)
    return False
