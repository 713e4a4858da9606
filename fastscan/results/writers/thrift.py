"""Decode and encode Thrift's compact protocol, in which Parquet stores its metadata.

A decoded structure keeps every field with its type, so unknown fields are encoded unchanged.
"""

import itertools
from typing import Any, NamedTuple

# The type codes. A Boolean field has its value in its type, and a Boolean element takes a byte.
_TRUE, _FALSE, _BYTE, _INT16, _INT32, _INT64, _DOUBLE, _BINARY, _LIST, _SET = range(1, 11)
_STRUCT = 12
_STOP = 0
_FIXED_SIZES = {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}
_MAX_NIBBLE = 15


class ThriftList(NamedTuple):
    """A list or a set. An element that is a structure may be given in its encoded form."""

    element_type: int
    elements: list[Any]


class ThriftStruct(dict[int, Any]):
    """Values by field ID, with their type codes in `types`."""

    __slots__ = ("types",)
    types: dict[int, int]


def decode_struct(content: bytes) -> ThriftStruct:
    """Decode the structure at the start of `content`."""
    return _Decoder(content).read_value(_STRUCT)


def encode_struct(struct: ThriftStruct) -> bytes:
    """Encode a structure from `decode_struct`, whose values may have been changed."""
    output = bytearray()
    _write_value(output, _STRUCT, struct)
    return bytes(output)


class _Decoder:
    def __init__(self, content: bytes) -> None:
        self._bytes = iter(content)

    def read_value(self, value_type: int) -> Any:
        if _INT16 <= value_type <= _INT64:
            zigzag = self._read_varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if value_type == _STRUCT:
            return self._read_struct()
        if value_type in (_LIST, _SET):
            length, element_type = divmod(next(self._bytes), 16)
            if length == _MAX_NIBBLE:
                length = self._read_varint()
            return ThriftList(element_type, [self.read_value(element_type) for _ in range(length)])
        size = self._read_varint() if value_type == _BINARY else _FIXED_SIZES[value_type]
        return bytes(itertools.islice(self._bytes, size))

    def _read_struct(self) -> ThriftStruct:
        struct = ThriftStruct()
        struct.types = {}
        field_id = 0
        while (header := next(self._bytes)) != _STOP:
            id_step, field_type = divmod(header, 16)
            field_id = field_id + id_step if id_step else self.read_value(_INT16)
            struct.types[field_id] = field_type
            struct[field_id] = None if field_type <= _FALSE else self.read_value(field_type)
        return struct

    def _read_varint(self) -> int:
        number = 0
        shift = 0
        while (byte := next(self._bytes)) > 0x7F:
            number |= (byte & 0x7F) << shift
            shift += 7
        return number | byte << shift


def _write_value(output: bytearray, value_type: int, value: Any) -> None:
    if _INT16 <= value_type <= _INT64:
        _write_varint(output, (value << 1) ^ (value >> 63))
    elif isinstance(value, ThriftStruct):
        _write_struct(output, value)
    elif isinstance(value, ThriftList):
        length = len(value.elements)
        output.append(min(length, _MAX_NIBBLE) << 4 | value.element_type)
        if length >= _MAX_NIBBLE:
            _write_varint(output, length)
        for element in value.elements:
            _write_value(output, value.element_type, element)
    elif value is not None:
        if value_type == _BINARY:
            _write_varint(output, len(value))
        output += value


def _write_struct(output: bytearray, struct: ThriftStruct) -> None:
    previous_id = 0
    for field_id, value in struct.items():
        field_type = struct.types[field_id]
        if 0 < field_id - previous_id <= _MAX_NIBBLE:
            output.append((field_id - previous_id) << 4 | field_type)
        else:
            output.append(field_type)
            _write_value(output, _INT16, field_id)
        _write_value(output, field_type, value)
        previous_id = field_id
    output.append(_STOP)


def _write_varint(output: bytearray, number: int) -> None:
    while number > 0x7F:
        output.append(number & 0x7F | 0x80)
        number >>= 7
    output.append(number)
