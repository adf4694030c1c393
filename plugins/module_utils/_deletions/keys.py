"""From a key in etcd to the object that it holds. Pure."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from .._keyspace.names import Group, group_of

NAMESPACES = "namespaces"
DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io"
# Deleting one of these deletes the objects in it, or of its kind.
CONTAINERS = (NAMESPACES, DEFINITIONS)
# They describe a moment, so a copy is of no use.
FLEETING = frozenset(
    {
        *("events", "leases", "ipaddresses", "certificatesigningrequests", "volumeattachments", "csinodes"),
        *("csistoragecapacities", "leasecandidates", "resourceslices", "oauthaccesstokens", "oauthauthorizetokens"),
    }
)
_MAX_FOLDERS = 100_000


class Name(NamedTuple):
    resource: str
    # Empty for what has none.
    namespace: str
    name: str

    def __str__(self) -> str:
        resource = self.resource.partition(".")[0] if self.resource == DEFINITIONS else self.resource
        return "/".join(filter(None, (resource, self.namespace, self.name)))

    @property
    def containers(self) -> tuple[Name, Name]:
        """Its namespace and its CRD, whether or not there are such."""
        return Name(NAMESPACES, "", self.namespace), Name(DEFINITIONS, "", self.resource)

    def contains(self, other: Name) -> bool:
        return self in other.containers


class Keys:
    def __init__(self, prefixes: Sequence[str]) -> None:
        self._group_of = functools.lru_cache(_MAX_FOLDERS)(functools.partial(group_of, prefixes=list(prefixes)))

    def resource_of(self, key: bytes) -> str:
        """Empty for a key that is not Kubernetes'."""
        group = self._group(key)
        return group.resource if group.is_kubernetes else ""

    def name_of(self, key: bytes) -> Name:
        group = self._group(key)
        return Name(group.resource, group.namespace or "", key.rpartition(b"/")[2].decode(errors="replace"))

    def _group(self, key: bytes) -> Group:
        return self._group_of(key.rpartition(b"/")[0])


class Scope(NamedTuple):
    """The objects whose values are wanted: those in these namespaces or of these resources, and those in none."""

    namespaces: Sequence[str]
    resources: Sequence[str]

    def covers(self, name: Name) -> bool:
        in_namespace = not name.namespace or name.namespace in self.namespaces or "*" in self.namespaces
        return in_namespace or name.resource in self.resources or "*" in self.resources
