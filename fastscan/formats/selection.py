"""Select motifs by ID or name."""

import re
from collections.abc import Callable, Iterable, Sequence
lazy import difflib

from fastscan.errors import InputError, format_name_list, warn

_VERSION = re.compile(r"(_\d)?\.\d+$")  # JASPAR's MA0139.2, and CIS-BP's M00070_2.00.
_MAX_SUGGESTIONS = 5


def resolve_labels(queries: Iterable[str], labels: Iterable[str]) -> set[str]:
    """Return the one of `labels` that each of `queries` means.

    Case, and then a version suffix, are ignored if no label is equal and just one then matches.
    """
    distinct_labels = dict.fromkeys(labels)
    return {
        query if query in distinct_labels else _resolve_label(query, list(distinct_labels))
        for query in queries
    }


def _remove_version(label: str) -> str:
    return _VERSION.sub("", label).casefold()


def _resolve_label(query: str, labels: Sequence[str]) -> str:
    normalizers: list[Callable[[str], str]] = [str.casefold, _remove_version]
    for normalize in normalizers:
        key = normalize(query)
        matches = [label for label in labels if normalize(label) == key]
        if len(matches) > 1:
            raise InputError(
                f"the motif {query} is ambiguous, expected one of {format_name_list(matches)}"
            )
        if matches:
            if normalize is _remove_version and _VERSION.search(query):
                warn(f"no motif has the ID or name {query}; using its version {matches[0]}")
            return matches[0]
    suggestions = _find_similar_labels(query, labels)
    advice = "`fastscan show` lists them"
    if suggestions:
        advice = f"did you mean {format_name_list(suggestions, _MAX_SUGGESTIONS)}?"
    raise InputError(f"no motif has the ID or name {query}; {advice}")


def _find_similar_labels(query: str, labels: Sequence[str]) -> list[str]:
    """Return the labels that contain `query`, shortest first, or else the closest matches."""
    key = query.casefold()
    label_by_key = {label.casefold(): label for label in labels}
    keys = sorted((other for other in label_by_key if key in other), key=len)
    keys = keys or difflib.get_close_matches(key, label_by_key, _MAX_SUGGESTIONS)
    return [label_by_key[other] for other in keys]
