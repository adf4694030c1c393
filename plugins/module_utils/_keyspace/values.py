"""The little that is read of a value: who wrote it, from its managedFields."""

from __future__ import annotations

import json
from typing import Any

from .._protobuf import BYTES, NUMBER, first, occurrences, varint
from .names import printable

ENCRYPTED = b"k8s:enc:"
PROTOBUF = b"k8s\0"
# A row's key is its revision. One more byte marks a deletion.
REVISION_SIZE = 17
# Protobuf field numbers.
_RECORD_VALUE = 5
_OBJECT, _METADATA, _MANAGED_FIELDS = 2, 1, 17
_MANAGER, _TIME, _SECONDS = 1, 4, 1


def key_of(record: bytes) -> bytes:
    """The key in one of etcd's records, where it is the first field. Raises ValueError for anything else."""
    size, start = varint(record, 1)
    if record[0] != 0x0A or start + size > len(record):
        raise ValueError("no key")
    return record[start : start + size]


def value_of(record: bytes) -> bytes:
    try:
        return first(record, _RECORD_VALUE)
    except ValueError:
        return b""


def managers_of(value: bytes) -> dict[str, bool]:
    """Each field manager of an object, and whether it was the last to write. Empty if the value does not say."""
    try:
        entries = _from_protobuf(value[len(PROTOBUF) :]) if value.startswith(PROTOBUF) else _from_json(value)
        newest = max(time for _name, time in entries)
        # A manager has an entry for each subresource. Sorted, its newest comes last and counts.
        return {printable(name): time == newest for name, time in sorted(entries) if name}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _from_protobuf(envelope: bytes) -> list[tuple[bytes, Any]]:
    metadata = first(envelope, _OBJECT, _METADATA)
    return [
        (first(entry, _MANAGER), next(occurrences(first(entry, _TIME), _SECONDS, NUMBER), 0))
        for entry in occurrences(metadata, _MANAGED_FIELDS, BYTES)
    ]


def _from_json(value: bytes) -> list[tuple[bytes, Any]]:
    # The times are all UTC in one format, so they compare as text.
    entries = json.loads(value)["metadata"]["managedFields"]
    return [(entry.get("manager", "").encode(), entry.get("time") or "") for entry in entries]
