"""Kubernetes' protobuf as JSON would have it, for the fields that undelete reads. The rest passes through. Pure."""

from __future__ import annotations

import base64
import json
from typing import Any

from ...module_utils._keyspace.values import PROTOBUF
from ...module_utils._protobuf import encode, encode_field, fields, first, pairs
from .._kubernetes.objects import Object

# By field number, its name and its type: str, int, bool, bytes for base64, json for raw JSON, a Schema, or a list or a
# Map of one.
Schema = dict[int, tuple[str, Any]]
# The name under which a message keeps its other fields.
_REST = ""


class Map(dict[int, tuple[str, Any]]):
    def __init__(self, values: type) -> None:
        super().__init__({1: ("key", str), 2: ("value", values)})


_OWNER: Schema = {
    **{1: ("kind", str), 3: ("name", str), 4: ("uid", str), 5: ("apiVersion", str)},
    **{6: ("controller", bool), 7: ("blockOwnerDeletion", bool)},
}
_MANAGER: Schema = {
    **{1: ("manager", str), 2: ("operation", str), 3: ("apiVersion", str), 6: ("fieldsType", str)},
    **{7: ("fieldsV1", json), 8: ("subresource", str)},
}
_METADATA: Schema = {
    **{1: ("name", str), 3: ("namespace", str), 4: ("selfLink", str), 5: ("uid", str), 6: ("resourceVersion", str)},
    **{7: ("generation", int), 8: ("creationTimestamp", {}), 9: ("deletionTimestamp", {1: ("seconds", int)})},
    **{10: ("deletionGracePeriodSeconds", int), 11: ("labels", Map(str)), 12: ("annotations", Map(str))},
    **{13: ("ownerReferences", [_OWNER]), 14: ("finalizers", [str]), 17: ("managedFields", [_MANAGER])},
}
_CLAIM: Schema = {2: ("namespace", str), 3: ("name", str), 4: ("uid", str), 6: ("resourceVersion", str)}
_SPECS: dict[str, Schema] = {
    "Job": {
        4: ("selector", {}),
        5: ("manualSelector", bool),
        6: ("template", {1: ("metadata", _METADATA)}),
        10: ("suspend", bool),
    },
    "PersistentVolume": {4: ("claimRef", _CLAIM), 5: ("persistentVolumeReclaimPolicy", str)},
    "PersistentVolumeClaim": {3: ("volumeName", str)},
    "Pod": {
        **{8: ("serviceAccountName", str), 9: ("serviceAccount", str), 10: ("nodeName", str)},
        **{25: ("priority", int), 34: ("ephemeralContainers", [{}])},
    },
    "Service": {
        **{1: ("ports", [{5: ("nodePort", int)}]), 2: ("selector", Map(str)), 3: ("clusterIP", str)},
        **{12: ("healthCheckNodePort", int), 18: ("clusterIPs", [str])},
    },
}
_KINDS: dict[str, Schema] = {
    **{kind: {2: ("spec", spec)} for kind, spec in _SPECS.items()},
    "Secret": {2: ("data", Map(bytes)), 3: ("type", str)},
    "ServiceAccount": {3: ("imagePullSecrets", [{1: ("name", str)}]), 4: ("automountServiceAccountToken", bool)},
}


def decode_object(value: bytes) -> Object:
    """Raises ValueError or TypeError."""
    envelope = fields(value[len(PROTOBUF) :])[1]
    types = _decode(envelope.get(1, b""), {1: ("apiVersion", str), 2: ("kind", str)})
    return {**types, **_decode(envelope.get(2, b""), _schema(types["apiVersion"], types["kind"]))}


def encode_object(content: Object) -> bytes:
    version, kind = content["apiVersion"], content["kind"]
    return PROTOBUF + encode(encode(version.encode(), kind.encode()), _encode(content, _schema(version, kind)))


def known_fields(message: Object) -> Object:
    return {name: value for name, value in message.items() if name != _REST}


def _schema(api_version: str, kind: str) -> Schema:
    return {1: ("metadata", _METADATA), **(_KINDS.get(kind, {}) if api_version in ("v1", "batch/v1") else {})}


def _decode(message: bytes, schema: Schema) -> Object:
    content: Object = {}
    for number, value in pairs(message):
        name, kind = schema.get(number, (_REST, None))
        if name == _REST:
            content[_REST] = content.get(_REST, b"") + encode_field(number, value)
        elif isinstance(kind, Map):
            entry = _decode(value, kind)
            content.setdefault(name, {})[entry["key"]] = entry.get("value", "")
        elif isinstance(kind, list):
            content.setdefault(name, []).append(_decode_value(value, kind[0]))
        else:
            content[name] = _decode_value(value, kind)
    return content


def _decode_value(value: Any, kind: Any) -> Any:
    if kind is str:
        return str(value, "utf-8")
    if kind is bytes:
        return base64.b64encode(value).decode()
    if kind is json:
        return json.loads(first(value, 1) or "{}")
    return _decode(value, kind) if isinstance(kind, dict) else kind(value)


def _encode(content: Object, schema: Schema) -> bytes:
    parts = [content.get(_REST, b"")]
    for number, (name, kind) in schema.items():
        if name not in content:
            continue
        if isinstance(kind, Map):
            values = [_encode({"key": key, "value": value}, kind) for key, value in content[name].items()]
        elif isinstance(kind, list):
            values = [_encode_value(value, kind[0]) for value in content[name]]
        else:
            values = [_encode_value(content[name], kind)]
        parts += [encode_field(number, value) for value in values]
    return b"".join(parts)


def _encode_value(value: Any, kind: Any) -> Any:
    if kind is str:
        return value.encode()
    if kind is bytes:
        return base64.b64decode(value)
    if kind is json:
        return encode(json.dumps(value).encode())
    return _encode(value, kind) if isinstance(kind, dict) else int(value)
