"""Serialize models as JSON without loss. docs/reference/model-files.md specifies the format."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastscan.errors import InputError, add_error_context
from fastscan.io import PathLike
from fastscan.io.output import open_output
from fastscan.models.factors import FactorSum, Scope
from fastscan.models.families import as_float_array, check_factor_size, check_width
from fastscan.models.marginals import compute_log2_total

FORMAT_NAME = "fastscan-motifs"
FORMAT_VERSION = 2
_FIRST_VERSION = 1  # Written unless a motif has a `min_score`, so that older releases can read it.

# The two settings of the key "values".
_LOG_PROBABILITIES = "log2-probabilities"
_WEIGHTS = "weights"

_SUM_TOLERANCE = 1e-3
_JSON_TYPE_NAMES = {str: "a string", int: "an integer", float: "a number", list: "a list"}


class MotifRecord(NamedTuple):
    """One entry of a model file. The fields are the attributes of `Motif` with the same names."""

    id: str
    name: str
    kind: str
    width: int
    components: tuple[FactorSum, ...]
    mixture_weights: tuple[float, ...]
    is_weights: bool
    counts: NDArray[np.float64] | None
    homer_threshold: float | None
    min_score: float | None


def write_model_file(records: Sequence[MotifRecord], path: PathLike | None) -> None:
    """Write `records` to `path` atomically. A `.gz` suffix compresses; None or "-" is stdout."""
    has_min_score = any(record.min_score is not None for record in records)
    header = {"format": FORMAT_NAME, "version": FORMAT_VERSION if has_min_score else _FIRST_VERSION}
    text = _format_object(header, "motifs", list(map(_format_record, records)), depth=0)
    with open_output(path) as stream:
        stream.write(f"{text}\n".encode())


def _format_record(record: MotifRecord) -> str:
    components = []
    for component, weight in zip(record.components, record.mixture_weights, strict=True):
        factors = [
            json.dumps({"positions": positions, "table": table.ravel().tolist()})
            for positions, table in component
        ]
        components.append(_format_object({"weight": float(weight)}, "factors", factors, depth=2))
    members: dict[str, Any] = {
        "id": record.id,
        "name": record.name,
        "kind": record.kind,
        "width": record.width,
        "values": _WEIGHTS if record.is_weights else _LOG_PROBABILITIES,
    }
    optional_members = {
        "counts": None if record.counts is None else record.counts.tolist(),
        "homer_threshold": record.homer_threshold,
        "min_score": record.min_score,
    }
    members |= {key: value for key, value in optional_members.items() if value is not None}
    return _format_object(members, "components", components, depth=1)


def _format_object(members: dict[str, Any], list_key: str, items: list[str], depth: int) -> str:
    """Format a JSON object with `members`, followed by the formatted `items` under `list_key`.

    Each item starts a line, so that files are easy to read and to compare.
    """
    newline = "\n" + "  " * depth
    opening = json.dumps(members).removesuffix("}")
    body = f",{newline}  ".join(items)
    return f'{opening}, "{list_key}": [{newline}  {body}{newline}]}}'


def parse_model_file(text: str) -> Iterator[MotifRecord]:
    """Yield the records in the `text` of a model file.

    Only the JSON structure is validated. The caller constructs a `Motif`, which validates the
    factors, and then calls `check_record`.
    """
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the JSON is invalid: {error}") from None
    format_name = _get_member(document, "format", str)
    if format_name != FORMAT_NAME:
        raise InputError(f'"format" is {format_name[:40]!r}, expected {FORMAT_NAME!r}')
    version = _get_member(document, "version", int)
    if not _FIRST_VERSION <= version <= FORMAT_VERSION:
        message = f"the file has format version {version}, expected 1 to {FORMAT_VERSION}"
        if version > FORMAT_VERSION:
            message += ": upgrade fastscan"
        raise InputError(message)
    for entry in _get_member(document, "motifs", list):
        yield _parse_record(entry)


def _get_member(entry: object, key: str, expected_type: type, default: object = None) -> Any:
    """Return the member `key` of the JSON object `entry`. It is required if `default` is None."""
    if not isinstance(entry, dict):
        raise InputError(f'found {json.dumps(entry)[:40]}, expected an object with "{key}"')
    value = entry.get(key, default)
    if value is None:
        raise InputError(f'"{key}" is missing')
    # JSON has a single number type, so 1.0 is a valid integer and 1 is a valid float.
    if expected_type is int and type(value) is float and value.is_integer():
        return int(value)
    if expected_type is float and type(value) is int:
        return value
    if type(value) is not expected_type:
        expected = _JSON_TYPE_NAMES[expected_type]
        raise InputError(f'"{key}" is {json.dumps(value)[:40]}, expected {expected}')
    if value == []:
        raise InputError(f'"{key}" is empty')
    if isinstance(value, str) and value != value.encode(errors="replace").decode():
        raise InputError(f'"{key}" is not valid Unicode')
    return value


def _parse_record(entry: object) -> MotifRecord:
    motif_id = _get_member(entry, "id", str)
    with add_error_context(f"motif {motif_id}"):
        name = _get_member(entry, "name", str, default="") or motif_id
        kind = _get_member(entry, "kind", str, default="custom")
        width = _get_member(entry, "width", int)
        value_type = _get_member(entry, "values", str)
        check_width(width)
        if value_type not in (_LOG_PROBABILITIES, _WEIGHTS):
            raise InputError(
                f'"values" is {value_type[:40]!r}, expected {_LOG_PROBABILITIES} or {_WEIGHTS}'
            )
        component_entries = _get_member(entry, "components", list)
        components = tuple(_parse_component(component, width) for component in component_entries)
        weights = _parse_mixture_weights(component_entries)
        is_weights = value_type == _WEIGHTS
        min_score = _parse_optional_number(entry, "min_score")
        if min_score is not None and not is_weights:
            raise InputError(f'it has a "min_score", which needs "values": "{_WEIGHTS}"')
        return MotifRecord(
            motif_id,
            name,
            kind,
            width,
            components,
            weights,
            is_weights,
            _parse_counts(entry),
            _parse_optional_number(entry, "homer_threshold"),
            min_score,
        )


def _parse_optional_number(entry: Any, key: str) -> float | None:
    if key not in entry:
        return None
    return float(as_float_array(_get_member(entry, key, float), f'the values of "{key}"'))


def _parse_counts(entry: Any) -> NDArray[np.float64] | None:
    if "counts" not in entry:
        return None
    counts = as_float_array(_get_member(entry, "counts", list), "its counts")
    if (counts < 0).any() or not counts.any():
        raise InputError("its counts contain a negative number, or only zeros")
    return counts


def _parse_mixture_weights(component_entries: list[object]) -> tuple[float, ...]:
    weights = as_float_array(
        [_get_member(entry, "weight", float, default=1) for entry in component_entries], "weights"
    )
    # Clipping keeps huge weights from absorbing the others in the sum.
    if abs(weights.clip(-2, 2).sum() - 1) > _SUM_TOLERANCE:
        raise InputError(f"its component weights sum to {weights.sum():.6g}, expected 1")
    return tuple(weights.tolist())


def _parse_component(entry: object, width: int) -> FactorSum:
    scopes = []
    values = []
    for factor in _get_member(entry, "factors", list):
        positions = _get_member(factor, "positions", list)
        table = _get_member(factor, "table", list)
        scopes.append(_parse_scope(positions, width))
        table_size = 4 ** len(positions)
        if len(table) != table_size or not set(map(type, table)) <= {float, int}:
            raise InputError(
                f"the table over positions {positions} is not a flat list of {table_size} numbers"
            )
        values += table
    return FactorSum(tuple(scopes), as_float_array(values, "its tables"))


def _parse_scope(positions: list[Any], width: int) -> Scope:
    check_factor_size(len(positions))
    is_in_range = all(
        type(position) in (int, float) and position in range(width) for position in positions
    )
    if not is_in_range or positions != sorted(set(positions)):
        raise InputError(
            f'"positions" is {json.dumps(positions)[:40]}, '
            f"expected ascending integers from 0 to {width - 1}"
        )
    return tuple(map(int, positions))


def check_record(record: MotifRecord, factor_width: int) -> None:
    """Check the declared width of `record`, and that its probabilities are normalized.

    Each component must cover exactly the positions below `factor_width`.
    """
    with add_error_context(f"motif {record.id}"):
        if factor_width != record.width:
            raise InputError(
                f'its factors span {factor_width} positions, but "width" is {record.width}'
            )
        if record.is_weights:
            return
        for component in record.components:
            log2_total = compute_log2_total(component, record.width)
            if abs(log2_total) > _SUM_TOLERANCE / math.log(2):
                raise InputError(f"its k-mer probabilities sum to 2^{log2_total:.4g}, expected 1")
