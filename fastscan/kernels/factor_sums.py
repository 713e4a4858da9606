"""Evaluate a sum of factors on k-mers."""

from fastscan.kernels.runtime.jit import Float64Array, Int64Array, ReadOnlyBytes2D, kernel, unsigned


@kernel
def sum_factors(
    kmers: ReadOnlyBytes2D,
    positions: Int64Array,
    scope_sizes: Int64Array,
    values: Float64Array,
    sums: Float64Array,
) -> None:
    """Write the sum of the factors for each row of `kmers` to `sums`.

    `positions` has the concatenated scopes of the factors, and `values` their concatenated tables.
    Preconditions: `kmers` has base codes from 0 to 3 and a column for every position, and `sums`
    has one entry per row.
    """
    for row in range(len(kmers)):
        total = 0.0
        scope_start = 0
        table_start = 0
        for scope_size in scope_sizes:
            code = 0
            for index in range(scope_start, scope_start + scope_size):
                code = (code << 2) | kmers[row, unsigned(positions[unsigned(index)])]
            total += values[unsigned(table_start + code)]
            scope_start += scope_size
            table_start += 1 << (2 * scope_size)
        sums[row] = total
