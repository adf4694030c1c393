"""Defragment the task's host's member while it is stopped, so that its clients go elsewhere instead of stalling."""

from __future__ import annotations

from ...module_utils._errors import RemedyError
from .._kubernetes.api import Kube
from .._members.guard import Guard
from .._members.hosts import HostFacts
from .._members.local import Job, LocalMember
from .._model.cluster import Cluster, Member
from .._routes.etcd import Etcd
from .apiservers import Apiservers


class Drain:
    name = "drain"
    freezes_member = False
    stalls_clients = False

    def __init__(self, etcd: Etcd, guard: Guard, kube: Kube | None, hosts: list[HostFacts]) -> None:
        self._local_member = LocalMember(etcd)
        self._guard = guard
        self.apiservers = Apiservers.seen_from(self._local_member.host, kube, hosts, needs_pods=True)

    def select(self, cluster: Cluster, due: list[Member]) -> list[Member]:
        ours = self._local_member.find(cluster)[0]
        return [member for member in due if member.id == ours.id]

    def check(self, cluster: Cluster, member: Member, timeout: float) -> None:
        if len(cluster.serving) < 3:
            raise RemedyError(
                f"Draining {member.name} needs three healthy voters, and there are {len(cluster.serving)}."
            )
        installation = self._local_member.find(cluster)[1]
        if pinned := self.apiservers.pinned(installation):
            everyone = ",".join(voter.endpoint for voter in cluster.voters)
            price = ", though on kubeadm a drain still restarts each node's apiserver" if installation.manifest else ""
            raise RemedyError(
                f"An apiserver knows only {member.name} (--etcd-servers={pinned[0]}), so draining would take it down.",
                f"For a drain, first give every apiserver --etcd-servers={everyone}{price}.",
            )
        self._local_member.check(member, installation, self._job(cluster, timeout))

    def defragment(self, cluster: Cluster, member: Member, timeout: float) -> tuple[Cluster, float]:
        cluster, record = self._local_member.restart(self._guard, cluster, self._job(cluster, timeout))
        return cluster, record.get("downtime_seconds", 0.0)

    def _job(self, cluster: Cluster, timeout: float) -> Job:
        member, installation = self._local_member.find(cluster)
        tool = installation.tools.get("etcdutl") or installation.tools.get("etcdctl")
        if not tool:
            raise RemedyError(
                f"The host of {member.name} has no offline tool.", "Install etcdutl there (for etcd 3.4, etcdctl)."
            )
        options = {"tool": tool, "timeout": timeout}
        return Job("offline_defrag", options, f"stopping {member.name} to defragment its file", timeout)
