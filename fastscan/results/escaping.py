"""Escape names, so that they cannot break the structure of a text format."""

import re
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from fastscan.sequences.chunk import StringArray


class Escaper:
    """Escapes names with the function `escape`.

    That function must not change a non-empty ASCII name unless the regular expression
    `special_pattern` matches one of its characters in isolation.
    """

    def __init__(self, special_pattern: str, escape: Callable[[str], str]) -> None:
        self._special_pattern = special_pattern
        self.escape = escape

    @cached_property
    def _safe_bytes(self) -> bytes:
        pattern = re.compile(self._special_pattern)
        return bytes(byte for byte in range(128) if not pattern.match(chr(byte)))

    def escape_array(self, names: StringArray) -> StringArray:
        """Escape all `names`. Usually none changes, which is detected without decoding them."""
        special_bytes = names.data.tobytes().translate(None, delete=self._safe_bytes)
        if special_bytes or np.count_nonzero(names.offsets[1:] == names.offsets[:-1]):
            return StringArray.from_strings(map(self.escape, names.tolist()))
        return names


def make_percent_escaper(special_pattern: str) -> Escaper:
    """Return an escaper that percent-encodes the matches, and writes an empty name as a dot."""
    return Escaper(special_pattern, partial(_percent_encode_name, re.compile(special_pattern)))


def _percent_encode_name(pattern: re.Pattern[str], name: str) -> str:
    return pattern.sub(_percent_encode_match, name) or "."


def _percent_encode_match(match: re.Match[str]) -> str:
    return "%" + match[0].encode(errors="surrogateescape").hex("%").upper()
