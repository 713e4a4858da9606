"""Format numbers and print Markdown tables."""

from collections.abc import Iterable, Sequence

type TableRow = Sequence[object]

_SECONDS_BY_UNIT = {"s": 1.0, "ms": 1e-3, "µs": 1e-6}


def format_number(value: float) -> str:
    """Format with three significant digits, or as an integer from 100 up."""
    if abs(value) >= 99.95:
        return f"{value:,.0f}"
    return f"{value:#.3g}"


def format_duration(seconds: float) -> str:
    """Format a time in the largest unit in which it rounds to at least 1."""
    for unit, unit_seconds in _SECONDS_BY_UNIT.items():
        if seconds >= 0.9995 * unit_seconds:
            return f"{format_number(seconds / unit_seconds)} {unit}"
    return f"{format_number(seconds / 1e-9)} ns"


def print_header(column_names: Sequence[str]) -> None:
    """Print a table's header and separator lines."""
    print_row(column_names)
    print("|---" * len(column_names) + "|", flush=True)


def print_row(row: TableRow) -> None:
    """Print one row. Floats are formatted with `format_number`."""
    cells = [format_number(cell) if isinstance(cell, float) else str(cell) for cell in row]
    print(f"| {' | '.join(cells)} |", flush=True)


def print_table(column_names: Sequence[str], rows: Iterable[TableRow]) -> None:
    """Print a table, each row as soon as `rows` yields it."""
    print_header(column_names)
    for row in rows:
        print_row(row)
