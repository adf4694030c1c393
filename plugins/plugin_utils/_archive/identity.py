"""Which cluster a stored copy belongs to. A cluster id is not enough: the same flags always give the same one."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._etcd.operations import Operations
from .._model.cluster import Cluster
from .._routes.etcd import Etcd
from .._routes.host import HostRoute
from .._routes.pod import PodRoute

_LOOPBACK = re.compile(r"\w+://(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)(:|$)")


@dataclass(frozen=True)
class Identity:
    id: str
    # Each with id, name, peer_urls, client_urls and is_learner.
    members: list[dict[str, Any]]
    # A digest of the CA file. Like the next two, None where the route does not show it.
    authority: str | None = None
    api_server: str | None = None
    # Only for a cluster on loopback, whose addresses say nothing about where it is.
    host: str | None = None

    @property
    def fingerprint(self) -> str:
        """Equal only if everything is. It names locks and series of snapshots."""
        text = json.dumps([self.id, self.authority, self.api_server, self.host, sorted(self._voters)])
        return hashlib.sha256(text.encode()).hexdigest()[:12]

    def resembles(self, other: Identity) -> bool:
        """The same cluster, perhaps seen by another route or after some members were replaced."""
        return self.id == other.id and not self.contradicts(other) and bool(self._voters & other._voters)

    def contradicts(self, other: Identity) -> bool:
        pairs = [(self.authority, other.authority), (self.api_server, other.api_server), (self.host, other.host)]
        return any(ours and theirs and ours != theirs for ours, theirs in pairs)

    def resembles_but_for_id(self, other: Identity) -> bool:
        """Also true across a restore, which gives the same members a new cluster id."""
        return replace(self, id=other.id).resembles(other)

    @property
    def _voters(self) -> set[str]:
        # Without member ids, which a rejoin changes.
        return {
            " ".join([member["name"], *sorted(member["peer_urls"]), *sorted(member["client_urls"])])
            for member in self.members
            if not member["is_learner"]
        }


def is_loopback(url: str) -> bool:
    return bool(_LOOPBACK.match(url))


def identity_of(etcd: Etcd, cluster: Cluster) -> Identity:
    route = etcd.route
    fields = ("id", "name", "peer_urls", "client_urls", "is_learner")
    members = [{field: member.as_result()[field] for field in fields} for member in cluster.members]
    urls = [url for member in cluster.members for url in member.client_urls]
    # Members on several hosts can all have loopback for clients, as on k0s. That is one cluster from each host.
    urls += [url for member in cluster.members for url in member.peer_urls if len(cluster.members) > 1]
    on_loopback = all(map(is_loopback, urls))
    return Identity(
        cluster.id,
        members,
        authority=route.authority if isinstance(route, HostRoute) else None,
        api_server=route.api_server if isinstance(route, PodRoute) else None,
        host=etcd.call(Operations.host_name) if on_loopback else None,
    )
