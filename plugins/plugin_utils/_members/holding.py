"""Look at what the task's host has of its cluster's data."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Any

from ...module_utils._copies.calls import read_holding
from ...module_utils._copies.copy import Copy, Position
from ...module_utils._errors import RemedyError
from ...module_utils._quantities import MIB
from .._copies.holding import Holding
from .._model.cluster import Cluster, Member
from .._model.installation import Installation
from .._routes.etcd import Route
from .._routes.host import HostRoute
from .installation import require_one_directory

_SMALL = 8 * MIB


def look_at_holding(route: Route, cluster: Cluster | None) -> Holding:
    """`cluster` is what the host sees, if anything."""
    if not isinstance(route, HostRoute) or not (installation := _installation(route, cluster)):
        return without_files(cluster)
    own = next((member for member in (cluster.members if cluster else ()) if installation.runs(member)), None)
    serving = bool(own and own.serves_reads)
    # Counting keys reads every row, which a large database in use does not hold still for.
    every_row = not (own and serving) or own.db_size < _SMALL
    found: dict[str, Any]
    read_at = time.time()
    try:
        require_one_directory(installation)
        if not installation.data_dir:
            raise RemedyError("Its data directory exists only inside its container.")
        found = route.agent(read_holding, installation.for_host(), not serving, every_row)
    except RemedyError as error:
        found = {"unknown": str(error)}
    written_at = time.time() - found.pop("idle_for", 0)
    holding = replace(
        Holding.from_json("", found),
        name=installation.name,
        unit=installation.unit or "",
        peer_urls=installation.peer_urls,
        configured=list(installation.initial_cluster.values()),
        running=bool(installation.pid),
        serving=serving,
        read_at=read_at,
        written_at=written_at,
    )
    if cluster and own and serving:
        readable = holding.copy if holding.copy and holding.copy.witness else Copy()
        holding = replace(holding, copy=as_served(readable, cluster, own))
    return holding


def without_files(cluster: Cluster | None) -> Holding:
    """No more than the members answer."""
    copy = as_served(Copy(), cluster, cluster.serving[0]) if cluster and cluster.has_quorum else None
    return Holding("", serving=bool(copy), copy=copy, unknown="no member's files were read")


def as_served(copy: Copy, cluster: Cluster, member: Member) -> Copy:
    """A member's files lag behind what it serves."""
    fields = ("id", "name", "peer_urls", "client_urls", "is_learner")
    return replace(
        copy,
        cluster_id=cluster.id,
        member_id=member.id,
        members=[{field: one.as_result()[field] for field in fields} for one in cluster.members],
        revision=max(copy.revision, member.revision),
        applied=Position(member.raft_term, max(copy.applied.entry, member.raft_index)),
        problem="",
    )


def _installation(route: HostRoute, cluster: Cluster | None) -> Installation | None:
    if cluster is None:
        return route.chosen
    own = [one for one in route.installations() if any(map(one.runs, cluster.members))]
    return route.chosen if route.chosen in own else next(iter(own), route.chosen)
