"""What is known about each member's host. The same records pass between hosts as `discovery` results."""

from __future__ import annotations

from typing import Any

from .._discovery.hosts import apiserver_endpoints
from .._model.cluster import Cluster
from .._model.installation import paired
from .._routes.etcd import Route
from .._routes.host import HostRoute

HostFacts = dict[str, Any]


def describe_hosts(route: Route, cluster: Cluster) -> list[HostFacts]:
    """One record for each member whose set-up the route can see."""
    pairs = paired(cluster.members, route.installations())
    free = route.free_space([installation for _member, installation in pairs])
    apiservers = apiserver_endpoints(route.survey()) if isinstance(route, HostRoute) else []
    return [
        {
            **installation.as_result(),
            "member": member.name,
            "member_id": member.id,
            "free_space": free_space,
            "apiserver_endpoints": apiservers,
        }
        for (member, installation), free_space in zip(pairs, free, strict=True)
    ]
