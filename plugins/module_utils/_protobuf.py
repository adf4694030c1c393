"""As much of protobuf as etcd's records and Kubernetes' metadata need: numbers and byte strings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

NUMBER, BYTES = 0, 2


def fields(message: bytes) -> tuple[dict[int, int], dict[int, bytes]]:
    """The numbers and the byte strings, each by field."""
    numbers, strings = {}, {}
    for tag, start, end, value in _walk(message):
        if tag & BYTES:
            strings[tag >> 3] = message[start:end]
        else:
            numbers[tag >> 3] = value
    return numbers, strings


def pairs(message: bytes) -> list[tuple[int, Any]]:
    """Each field with its number or its bytes, in order."""
    return [(tag >> 3, message[start:end] if tag & BYTES else value) for tag, start, end, value in _walk(message)]


def first(message: bytes, *path: int) -> bytes:
    """The bytes in nested fields. Empty if one is absent."""
    for field in path:
        message = next(occurrences(message, field, BYTES), b"")
    return message


def occurrences(message: bytes, field: int, wire_type: int) -> Iterator[Any]:
    """Of one field. Reads only as far as it is asked."""
    for tag, start, end, value in _walk(message):
        if tag == field << 3 | wire_type:
            yield message[start:end] if wire_type == BYTES else value


def encode(*values: int | bytes) -> bytes:
    """A message whose fields are numbered from 1."""
    return b"".join(encode_field(field, value) for field, value in enumerate(values, 1))


def encode_field(field: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return _as_varint(field << 3 | NUMBER) + _as_varint(value)
    return _as_varint(field << 3 | BYTES) + _as_varint(len(value)) + value


def varint(message: bytes, position: int) -> tuple[int, int]:
    """The number, and the position after it."""
    value = shift = 0
    for byte in message[position : position + 10]:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value, position + shift // 7
    raise ValueError("not a varint")


def _walk(message: bytes) -> Iterator[tuple[int, int, int, int]]:
    """Each field's tag, the span of its bytes, and its number. Raises ValueError for a malformed message."""
    position, size = 0, len(message)
    while position < size:
        # Most tags and lengths are one byte, and a log has millions of them.
        tag, start = message[position], position + 1
        if tag > 0x7F:
            tag, start = varint(message, position)
        if start < size and (value := message[start]) < 0x80:
            start += 1
        else:
            value, start = varint(message, start)
        position = start + value if tag & BYTES else start
        if tag & 7 & ~BYTES or tag < 8 or position > size:
            raise ValueError("malformed field")
        yield tag, start, position, value


def _as_varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _as_varint(value >> 7)
