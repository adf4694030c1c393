"""What a stored object says of its own life. Of an encrypted or foreign value, nothing is known. Pure."""

from __future__ import annotations

import contextlib
import json

from .._keyspace.names import printable
from .._keyspace.values import ENCRYPTED, PROTOBUF
from .._protobuf import BYTES, fields, first, occurrences

# Protobuf field numbers.
_TYPE, _KIND, _OBJECT, _METADATA, _SPEC = 1, 2, 2, 1, 2
_DELETION_TIMESTAMP, _OWNER_REFERENCES, _CONTROLLER = 9, 13, 6
_RENEW_TIME, _SECONDS = 4, 1
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def sealed_with(value: bytes) -> str:
    """PROVIDER:KEY, or empty for a plain value."""
    if not value.startswith(ENCRYPTED):
        return ""
    return printable(b":".join(value[len(ENCRYPTED) :].split(b":", 3)[:3:2]))


def is_terminating(value: bytes) -> bool:
    with contextlib.suppress(*_MALFORMED):
        if value.startswith(PROTOBUF):
            return bool(first(value[len(PROTOBUF) :], _OBJECT, _METADATA, _DELETION_TIMESTAMP))
        return b'"deletionTimestamp"' in value and bool(json.loads(value)["metadata"].get("deletionTimestamp"))
    return False


def may_be_held(record: bytes) -> bool:
    """A quick test for an object that only its finalizers still keep: it has a deletion time, and no grace period."""
    return b"\x10\x00\x50\x00" in record or b'"deletionTimestamp"' in record


def is_controlled(value: bytes) -> bool:
    with contextlib.suppress(*_MALFORMED):
        if value.startswith(PROTOBUF) and first(value[len(PROTOBUF) :], _TYPE, _KIND) == b"Endpoints":
            # They have no owner, but their controller leaves a label or an annotation.
            return b"endpoints.kubernetes.io/" in value
        if value.startswith(PROTOBUF):
            owners = occurrences(first(value[len(PROTOBUF) :], _OBJECT, _METADATA), _OWNER_REFERENCES, BYTES)
            return any(fields(owner)[0].get(_CONTROLLER) for owner in owners)
        return any(owner.get("controller") for owner in json.loads(value)["metadata"]["ownerReferences"])
    return False


def renewed_at(lease: bytes) -> int:
    """etcd keeps no time, but Kubernetes renews a Lease every few seconds. 0 if it does not say."""
    with contextlib.suppress(ValueError):
        if lease.startswith(PROTOBUF):
            return fields(first(lease[len(PROTOBUF) :], _OBJECT, _SPEC, _RENEW_TIME))[0].get(_SECONDS, 0)
    return 0
