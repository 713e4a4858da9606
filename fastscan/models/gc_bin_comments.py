"""Store the GC bins of a background in comment lines, which other readers of MEME files skip.

```text
# gc_edges 0.4 0.6
# gc_weights 0.25 0.5 0.25
# gc_bin 0 A 0.12 0.05 0.06 0.1
```

A `gc_bin` line has a bin's index, the first `order` bases ("-" for order 0), and the frequencies
of the k-mers that continue them with A, C, G and T.
"""

import re

import numpy as np

from fastscan.errors import InputError, add_error_context
from fastscan.io import PathLike
from fastscan.models.families import SUM_TOLERANCE
from fastscan.models.gc_bins import BackgroundTables, as_gc_edges, as_gc_weights, check_gc_bin_count
from fastscan.models.kmers import decode_kmers, enumerate_kmers, infer_kmer_length
from fastscan.models.markov_chain import FrequencyTable

_COMMENT = re.compile(r"[\s\ufeff\"]*#[\s,;]*(gc_edges|gc_weights|gc_bin)\b(.*)")
_FIELD = re.compile(r"[^\s,;\"]+")


def format_gc_bin_comments(tables: BackgroundTables) -> list[str]:
    """Return the comment lines of `tables`, in full precision. One chain has none."""
    if not tables.chains:
        return []
    lines = [
        f"# gc_edges {' '.join(map(repr, tables.edges))}\n",
        f"# gc_weights {' '.join(map(repr, tables.weights))}\n",
    ]
    prefixes = _list_prefixes(tables.pooled)
    for index, chain in enumerate(tables.chains):
        for prefix, row in zip(prefixes, chain.reshape(-1, 4).tolist(), strict=True):
            lines.append(f"# gc_bin {index} {prefix} {' '.join(map(repr, row))}\n")
    return lines


def parse_gc_bin_comments(path: PathLike, text: str, pooled: FrequencyTable) -> BackgroundTables:
    """Return `pooled` with the GC bins in the comments of `text`, if it has any."""
    lines: dict[str, tuple[str, list[str]]] = {}  # The location and the numbers, by their label.
    for line_number, line in enumerate(text.split("\n"), 1):
        if match := _COMMENT.match(line):
            fields = [match[1], *_FIELD.findall(match[2])]
            label_length = 3 if match[1] == "gc_bin" else 1
            label = " ".join(fields[:label_length])
            location = f"{path}, line {line_number}"
            if label in lines:
                raise InputError(f"{location}: {label[:40]!r} is listed twice")
            lines[label] = (location, fields[label_length:])
    if not lines:
        return BackgroundTables(pooled)

    def pop_line(label: str) -> tuple[str, list[str]]:
        if label not in lines:
            raise InputError(f"{path}: the GC bins are incomplete: '# {label}' is missing")
        return lines.pop(label)

    location, fields = pop_line("gc_edges")
    bin_count = len(fields) + 1
    with add_error_context(location):
        check_gc_bin_count(bin_count)
        edges = as_gc_edges(_parse_numbers(fields), bin_count)
    location, fields = pop_line("gc_weights")
    with add_error_context(location):
        weights = as_gc_weights(_parse_numbers(fields), bin_count)
    prefixes = _list_prefixes(pooled)
    chains = [
        _parse_chain([pop_line(f"gc_bin {index} {prefix}") for prefix in prefixes])
        for index in range(bin_count)
    ]
    for label, (location, _) in lines.items():
        raise InputError(
            f"{location}: found {label[:40]!r}, expected a bin from 0 to {bin_count - 1} "
            f"and a prefix such as {prefixes[0]}"
        )
    return BackgroundTables(pooled, chains, edges, weights)


def _list_prefixes(table: FrequencyTable) -> list[str]:
    order = infer_kmer_length(len(table)) - 1
    return decode_kmers(enumerate_kmers(order)) if order else ["-"]


def _parse_numbers(fields: list[str]) -> list[float]:
    try:
        return [float(field) for field in fields]
    except ValueError:
        raise InputError(f"{' '.join(fields)[:40]!r} is not numeric") from None


def _parse_chain(lines: list[tuple[str, list[str]]]) -> FrequencyTable:
    frequencies = []
    for location, fields in lines:
        with add_error_context(location):
            row = _parse_numbers(fields)
            if len(row) != 4 or not all(0 < frequency < 1 for frequency in row):
                raise InputError(
                    f"found {' '.join(fields)[:40]!r}, expected 4 frequencies between 0 and 1"
                )
        frequencies += row
    if abs(sum(frequencies) - 1) > SUM_TOLERANCE:
        raise InputError(
            f"{location}: the bin's frequencies sum to {sum(frequencies):.4g}, expected 1"
        )
    return np.array(frequencies)
