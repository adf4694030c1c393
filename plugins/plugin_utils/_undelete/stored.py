"""An object as etcd stored it, in a form that the API takes back. Pure."""

from __future__ import annotations

import base64
import copy
import json
from dataclasses import dataclass, replace
from urllib.parse import quote

from ...module_utils._deletions.keys import Name
from ...module_utils._errors import RemedyError
from ...module_utils._keyspace.values import PROTOBUF
from ...module_utils._node.api import Call
from .._kubernetes.objects import Object, moment_of
from .wire import decode_object, encode_object, known_fields

_PER_VERSION = {
    "validation": "schema",
    **{one: one for one in ("subresources", "additionalPrinterColumns", "selectableFields")},
}


class UnreadableError(RemedyError):
    """The message continues a sentence that begins with the object's name."""


@dataclass(frozen=True)
class Stored:
    name: Name
    content: Object
    is_protobuf: bool = False

    @classmethod
    def of(cls, name: Name, value: bytes) -> Stored:
        try:
            is_protobuf = value.startswith(PROTOBUF)
            content = decode_object(value) if is_protobuf else _as_served(json.loads(value))
            is_it = content["metadata"]["name"] == name.name and bool(content["apiVersion"] and content["kind"])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            is_it = False
        if not is_it:
            raise UnreadableError("is stored in a form that cannot be read: neither Kubernetes' protobuf nor its JSON")
        return cls(name, content, is_protobuf)

    @property
    def metadata(self) -> Object:
        metadata: Object = self.content["metadata"]
        return metadata

    @property
    def spec(self) -> Object:
        spec: Object = self.content.get("spec") or {}
        return spec

    @property
    def uid(self) -> str:
        return str(self.metadata.get("uid", ""))

    @property
    def owners(self) -> list[Object]:
        return [known_fields(owner) for owner in self.metadata.get("ownerReferences") or []]

    @property
    def terminating_since(self) -> float:
        stamp = self.metadata.get("deletionTimestamp")
        return stamp.get("seconds", 0) if isinstance(stamp, dict) else moment_of(stamp)

    @property
    def path(self) -> str:
        return path_to(self.content["apiVersion"], self.name)

    def copied(self) -> Stored:
        return replace(self, content=copy.deepcopy(self.content))

    def creation(self, query: str) -> Call:
        url = f"{self.path.rpartition('/')[0]}?{query}"
        if not self.is_protobuf:
            return json_call("POST", url, self.content)
        body = base64.b64encode(encode_object(self.content)).decode()
        return Call("POST", url, "application/vnd.kubernetes.protobuf", body)


def group_path(api_version: str) -> str:
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"


def path_to(api_version: str, name: Name) -> str:
    parts = [*(("namespaces", name.namespace) if name.namespace else ()), name.resource.partition(".")[0], name.name]
    return "/".join([group_path(api_version), *(quote(part, safe="") for part in parts)])


def json_call(method: str, url: str, body: Object) -> Call:
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    return Call(method, url, kind, base64.b64encode(json.dumps(body).encode()).decode())


def _as_served(content: Object) -> Object:
    """These two are stored in a version that the API no longer serves."""
    if content["apiVersion"] == "apiextensions.k8s.io/v1beta1":
        _upgrade_definition(content["spec"])
    elif content["apiVersion"] != "apiregistration.k8s.io/v1beta1":
        return content
    return {**content, "apiVersion": content["apiVersion"].removesuffix("beta1")}


def _upgrade_definition(spec: Object) -> None:
    spec.pop("version", None)
    shared = {name: spec.pop(old_name) for old_name, name in _PER_VERSION.items() if old_name in spec}
    spec["versions"] = [{**copy.deepcopy(shared), **version} for version in spec["versions"]]
    for column in (column for version in spec["versions"] for column in version.get("additionalPrinterColumns", [])):
        column["jsonPath"] = column.pop("JSONPath")
    conversion = spec.get("conversion", {})
    reviews = conversion.pop("conversionReviewVersions", None)
    if client := conversion.pop("webhookClientConfig", None):
        conversion["webhook"] = {"clientConfig": client, "conversionReviewVersions": reviews}
