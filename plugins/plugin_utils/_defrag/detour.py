"""Defragment the task's host's member online, while the apiserver beside it uses another member."""

from __future__ import annotations

from typing import Any

from ...module_utils._detour.calls import DetourError, check_detour, defragment_on_detour
from ...module_utils._detour.detour import DetourRequest
from ...module_utils._detour.switching import seconds_to_switch
from ...module_utils._errors import RemedyError
from ...module_utils._etcd.connection import parse_endpoints
from .._base.retry import retrying
from .._kubernetes.api import Kube
from .._members.guard import Guard
from .._members.hosts import HostFacts
from .._members.local import own_member
from .._model.cluster import Cluster, Member
from .._platforms.record import Task
from .._platforms.registry import platform_of
from .._routes.etcd import Etcd
from .apiservers import Apiservers
from .online import Online


class Detour(Online):
    name = "detour"
    stalls_clients = False

    def __init__(self, etcd: Etcd, guard: Guard, kube: Kube | None, hosts: list[HostFacts]) -> None:
        if not etcd.host:
            raise RemedyError("A detour needs the member's host, and a kubeconfig is not enough.", "Use an inventory.")
        super().__init__(etcd, guard)
        self._host = etcd.host
        self._apiservers = Apiservers.seen_from(self._host, kube, hosts, needs_pods=False)
        self._connections = 0

    def select(self, cluster: Cluster, due: list[Member]) -> list[Member]:
        ours = own_member(self._host, cluster, "a detour")[0]
        return [member for member in due if member.id == ours.id]

    def check(self, cluster: Cluster, member: Member, timeout: float) -> None:
        try:
            request = self._request(cluster, member, timeout)
            self._connections = retrying(lambda: self._host.agent(check_detour, request))
        except DetourError as error:
            raise RemedyError(f"{member.name} cannot have a detour: {error}.") from None

    def defragment(self, cluster: Cluster, member: Member, timeout: float) -> tuple[Cluster, float]:
        request = self._request(cluster, member, timeout)
        # The host writes its claim only after it has moved the connections.
        self._guard.renew(cluster, member.name, request["seconds"])
        claim = self._guard.next_claim(member.name, request["seconds"])
        defrag = {"endpoint": member.endpoint, "member_id": member.id, "timeout": timeout, "claim": claim}
        self._host.discover()
        self._report.progress(f"sending the apiserver of {member.name} to another member meanwhile")
        return self._send_once(member, lambda: self._run(member, request, defrag))

    def _run(self, member: Member, request: DetourRequest, defrag: dict[str, Any]) -> dict[str, Any]:
        try:
            reply = self._host.agent(defragment_on_detour, request, defrag, self._host.access())
        except DetourError as error:
            raise DetourError(f"its detour was given up before the defrag began, since {error}") from None
        if not reply["is_back"]:
            self._report.warn(f"The detour of {member.name} was killed, so its apiserver may have felt the defrag.")
        if reply["cut_short"]:
            self._report.warn(
                f"The apiserver of {member.name} had no pause between requests on {reply['cut_short']} of its "
                "connections. A write in flight on those may have failed."
            )
        return reply

    def _request(self, cluster: Cluster, member: Member, timeout: float) -> DetourRequest:
        installation = own_member(self._host, cluster, "a detour")[1]
        platform, pinned = platform_of(installation), self._apiservers.pinned_here(installation)
        peers = sorted((peer for peer in cluster.serving if peer.id != member.id), key=lambda peer: peer.is_leader)
        if not platform.may(Task.DETOUR):
            raise DetourError(f"it is not known to be safe on {platform.title}")
        if not peers:
            raise DetourError("there is no other member to send its apiserver to")
        if others := self._apiservers.other_clients(installation):
            raise DetourError(
                f"an apiserver with --etcd-servers={others[0]} would still stall, since only one that is on the "
                "member's host and knows no other member can be diverted"
            )
        if len(urls := parse_endpoints(pinned)) != 1:
            raise DetourError("its host has no apiserver that knows it by one address alone")
        return {
            "endpoint": member.endpoint,
            "apiserver_url": urls[0],
            "peers": [peer.endpoint for peer in peers],
            "seconds": timeout + 2 * seconds_to_switch(self._connections),
        }
