"""Labels of regions and motifs in results."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from fastscan.errors import InputError

type LabelKind = Literal["id", "name"]


def check_label_kind(kind: str, parameter_name: str) -> None:
    """Raise an error unless `kind` is a `LabelKind`."""
    if kind not in ("id", "name"):
        raise InputError(f"{parameter_name} is {kind!r}, expected id or name")


def make_unique_labels(labels: Sequence[str], qualifiers: Sequence[str]) -> list[str]:
    """Append `|` and its qualifier to each label that recurs, and then `#2` if needed."""
    used_labels = set(labels)
    unique_labels = list(labels)
    if len(used_labels) == len(labels):
        return unique_labels
    counts = Counter(labels)
    used_labels = {label for label, count in counts.items() if count == 1}
    copy_counts: Counter[str] = Counter()
    for index, label in enumerate(labels):
        if counts[label] == 1:
            continue
        qualifier = qualifiers[index]
        stem = label if qualifier == label else f"{label}|{qualifier}"
        candidate = stem
        while candidate in used_labels:
            copy_counts[stem] += 1
            candidate = f"{stem}#{copy_counts[stem] + 1}"
        used_labels.add(candidate)
        unique_labels[index] = candidate
    return unique_labels


def choose_labels(ids: Sequence[str], names: Sequence[str], kind: LabelKind) -> list[str]:
    """Return `ids`, or `names` made unique with the IDs. An empty name falls back to its ID."""
    if kind == "id":
        return list(ids)
    labels = [name or identifier for identifier, name in zip(ids, names, strict=True)]
    return make_unique_labels(labels, ids)
