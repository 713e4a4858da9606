"""Convert Python containers of DNA to strings: lists, dicts, arrays, and library objects.

pandas and Biopython objects are recognized by their attributes, so neither is imported.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from fastscan.errors import InputError
from fastscan.sequences.arrays import (
    convert_to_array,
    decode_array,
    is_array_like,
    is_character_array,
)
from fastscan.sequences.duplicate_names import find_duplicate_names, warn_of_duplicate_names
from fastscan.sequences.memory import InMemorySource

_MISSING_IDS = (None, "", "<unknown id>")  # The last is Biopython's default.
_STRING_DTYPE_KINDS = "OSTU"


def open_container(container: Any) -> InMemorySource:
    """Open the sequences in a mapping, an iterable or an array."""
    names: Sequence[str] | None = None
    # The exact types are tested first, because that is faster and they are the common ones.
    if type(container) is list:
        items = tuple(container)
    elif type(container) is dict or isinstance(container, Mapping):
        items = tuple(container.values())
        keys = tuple(container)
        names = keys if _has_only_strings(keys) else tuple(map(str, keys))
    elif hasattr(container, "items") and getattr(container, "ndim", 1) == 1:  # A pandas Series.
        items = tuple(container)
        names = [str(name) for name, _ in container.items()]
        warn_of_duplicate_names("the sequences", find_duplicate_names(names))
    else:
        items = tuple(_get_unnamed_items(container))
    if _has_only_strings(items):
        return InMemorySource(items, names)
    if all(type(item) is bytes for item in items):
        return InMemorySource([item.decode("latin-1") for item in items], names)
    if names is None and all(map(_is_named_pair, items)):
        names = [_decode_name(name) for name, _ in items]
        items = tuple(sequence for _, sequence in items)
        warn_of_duplicate_names("the sequences", find_duplicate_names(names))
    elif names is None and any(hasattr(item, "id") for item in items):
        names = [_get_record_id(item, index) for index, item in enumerate(items)]
        warn_of_duplicate_names("the sequences", find_duplicate_names(names))
    strings = list(map(_convert_to_string, items, names or range(len(items)), strict=True))
    return InMemorySource(strings, names)


def _get_unnamed_items(container: Any) -> Iterable[Any]:
    """Return the sequences in an array, an iterable, or a single Biopython object."""
    if is_array_like(container):
        array = convert_to_array(container)
        return array.ravel().tolist() if _is_string_vector(array) else decode_array(array)
    is_bytes = isinstance(container, bytes | bytearray)
    if hasattr(container, "__bytes__") and not is_bytes:  # A single Seq or SeqRecord.
        return [container]
    if is_bytes or not hasattr(container, "__iter__"):
        raise InputError(
            f"sequences are of type {type(container).__name__}, "
            "expected a file name, or DNA in a list, dict or array"
        )
    if hasattr(container, "seq"):  # A single SeqRecord.
        return [container]
    if hasattr(container, "read") and not hasattr(container, "records"):
        raise InputError("sequences are an open file, expected its name, or '-' for stdin")
    return container


def _is_named_pair(item: object) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2


def _decode_name(name: object) -> str:
    return name.decode(errors="surrogateescape") if isinstance(name, bytes) else str(name)


def _get_record_id(item: object, index: int) -> str:
    record_id = getattr(item, "id", None)
    return str(index if record_id in _MISSING_IDS else record_id)


def _convert_to_string(item: Any, name: str | int) -> str:
    """Return the characters of a str, bytes, Seq, SeqRecord or array. `name` is for messages."""
    if isinstance(item, str):
        return item
    if hasattr(item, "seq"):
        return _convert_to_string(item.seq, name)
    if is_array_like(item):
        return decode_array(convert_to_array(item)[None])[0]
    if isinstance(item, bytes | bytearray | memoryview) or hasattr(item, "__bytes__"):
        try:
            return bytes(item).decode("latin-1")
        except ValueError as error:  # A Biopython sequence may have undefined content.
            raise InputError(f"sequence {name}: {error}") from None
    raise InputError(f"sequence {name} is of type {type(item).__name__}, expected DNA as a string")


def _has_only_strings(items: tuple[Any, ...]) -> bool:
    try:
        "".startswith(items, 1)  # No item can match, so this checks every item's type, in C.
    except TypeError:
        return False
    return True


def _is_string_vector(array: NDArray[Any]) -> bool:
    """Return whether `array` has one string or object in each row."""
    row_count = len(array) if array.ndim else 1
    has_strings = array.dtype.kind in _STRING_DTYPE_KINDS and not is_character_array(array)
    return has_strings and array.size == row_count
