"""Replace the member on the task's host: hold it, remove it, add it as a learner, start it empty, promote it.

Every step follows from a fresh look at the member list, so a run that was killed anywhere is simply run again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._copies.copy import Copy
from ...module_utils._errors import RemedyError
from ...module_utils._etcd.operations import Operations
from ...module_utils._quantities import MIB
from ...module_utils._storage import calls
from .._archive.identity import is_loopback
from .._base.retry import retrying
from .._members import gate
from .._members.hashes import compare_hashes
from .._members.installation import require_one_directory
from .._members.leadership import hand_over
from .._members.local import Job, LocalMember, prove_back
from .._members.rolling import Pace, Rolling, Step
from .._members.settings import edit_settings
from .._model.cluster import Cluster, Member
from .._model.installation import Installation
from .._routes.etcd import Etcd
from . import corruption
from .discarding import require_expendable
from .membership import Send, change_membership

_OTHER_WAYS_TO_START = ("force-new-cluster", "discovery", "discovery-srv")
_SLOWEST_TRANSFER = 5 * MIB


def find_peers(installation: Installation, remembered: Iterable[str], looks: Iterable[Mapping[str, Any]]) -> list[str]:
    """The other voters' endpoints, from what the play's hosts see. The cluster must have an address that we know."""
    own = set(installation.peer_urls)
    known = {*own, *remembered, *(url for urls in installation.initial_cluster.values() for url in urls)}
    found, led = set(), set()
    for look in looks:
        others = [one for one in look["members"] if not own & set(one["peer_urls"]) and not one["is_learner"]]
        # A restore leaves out a host, and kubeadm's first node lists no other. Then the roles' grouping must do.
        if others and (look.get("is_own") or known & {url for one in look["members"] for url in one["peer_urls"]}):
            entry = (look["cluster_id"], *sorted(filter(None, map(_address_from_afar, others))))
            found.add(entry)
            led |= {entry} if any(one.get("is_leader") for one in others) else set()
    # A host that was left out of a restore still sees the old cluster, which has no leader.
    found = led or found
    if len({cluster_id for cluster_id, *_endpoints in found}) > 1:
        raise RemedyError(f"Several clusters of this play could be that of {installation.name}. Use --limit.")
    return sorted({endpoint for _cluster_id, *endpoints in found for endpoint in endpoints})


def _address_from_afar(member: Mapping[str, Any]) -> str | None:
    """A lone member's host reaches it on loopback, which on this host is another member."""
    urls = [url.rstrip("/") for url in filter(None, [member["endpoint"], *member["client_urls"]])]
    return min(urls, key=is_loopback, default=None)


def as_if_stopped(cluster: Cluster, member: Member | None) -> Cluster:
    """The look as it would be if this member were stopped."""
    members = (
        replace(one, reachable=False, serves_reads=False, leader_id=None) if one is member else one
        for one in cluster.members
    )
    return replace(cluster, members=tuple(members))


def founded_own_cluster(cluster: Cluster, member: Member) -> bool:
    """Started on an empty directory, it leads a cluster of one, while the others have quorum under another."""
    rest = as_if_stopped(cluster, member)
    led_by_another = rest.leader is not None and rest.leader.id != member.id
    leads_alone = member.member_id_mismatch or (member.serves_reads and member.is_leader)
    return leads_alone and led_by_another and not gate.voter_obstacles(rest, member.id)


@dataclass(frozen=True)
class Repair(Step):
    # None if the member already runs on new data, and only its promotion or the alarm is left.
    job: Job | None


class Rejoin(Rolling[Repair]):
    takes_a_voter_away = False

    def __init__(
        self, etcd: Etcd, installation: Installation, wait_timeout: float, may_discard: bool, seen: list[Copy]
    ) -> None:
        """`seen` has the copies that the cluster's other hosts have read."""
        super().__init__(etcd, "the rejoin", Pace(wait_timeout))
        self._installation = installation
        self._name = installation.name
        self._urls = installation.peer_urls
        self._may_discard, self._seen = may_discard, seen
        self._local = LocalMember(etcd)
        self._steps: list[str] = []
        self._trusted: list[Member] = []
        self._is_done = False
        self.guard.gate = self._obstacles
        self.report.result.update(member=self._name, steps=self._steps, disarmed=False)

    def first_look(self) -> Cluster:
        self._require_replaceable()
        self._recover()
        cluster = self.etcd.look()
        # Looked at twice, since during an election two members can seem to lead.
        if self._is_split(cluster) and self._is_split(self.etcd.look()):
            cluster = as_if_stopped(cluster, self._listed(cluster))
            if self.report.check_mode:
                return cluster
            # Before the lock, which must not be taken in its cluster of one.
            job = self._job(cluster)
            self.report.warn(f"{self._name} was running as a cluster of its own.")
            self._hold(cluster, job)
        return self.guard.await_turn()

    def plan(self, cluster: Cluster) -> Repair | None:
        if self._is_done:
            return None
        old = self._listed(cluster)
        running = old if old and old.reachable and old.leader_id else None
        is_corrupt = bool(cluster.alarmed("CORRUPT"))
        seconds = 120 + max(member.db_size for member in cluster.members) / _SLOWEST_TRANSFER
        if running and running.is_learner:
            return Repair(self._name, seconds, None)
        if running or is_corrupt:
            comparison = compare_hashes(self.etcd, cluster)
            if is_corrupt:
                corruption.require_majority(comparison)
            self._trusted = comparison.agreeing
            if running and running not in comparison.diverged:
                if comparison.diverged:
                    raise RemedyError(f"{self._name} is not the one to replace. {corruption.replace_next(comparison)}")
                return Repair(self._name, seconds, None) if is_corrupt else None
        return Repair(self._name, seconds, self._job(cluster))

    def without_work(self, cluster: Cluster) -> None:
        self.report.progress(f"{self._name} is a running member, so it is not replaced")
        self._prove(cluster)

    def predict(self, cluster: Cluster, step: Repair) -> None:
        old, is_corrupt = self._listed(cluster), bool(cluster.alarmed("CORRUPT"))
        if step.job:
            self._steps += ["stop", "remove"] if old else ["stop"]
            self._steps += ["add as a learner", "start empty"]
        if step.job or (old and old.is_learner):
            self._steps.append("promote")
        self._steps += ["compare", "disarm"] if is_corrupt else ["compare"]
        self.report.result["disarmed"] = is_corrupt

    def act(self, cluster: Cluster, step: Repair) -> Cluster:
        if step.job:
            self._replace(cluster, step.job)
        if step.job or any(member.is_learner for member in cluster.members if member is self._listed(cluster)):
            cluster = self._promote()
        cluster, self._is_done = self._prove(cluster), True
        self.report.progress(f"{self._name} is back")
        self._steps.append("compare")
        cluster = corruption.clear_if_all_agree(self.etcd, cluster)
        if self.report.result["disarmed"]:
            self._steps.append("disarm")
        return cluster

    def _obstacles(self, cluster: Cluster) -> list[str]:
        member = self._listed(cluster)
        return gate.voter_obstacles(cluster, member.id if member else None)

    def _recover(self) -> None:
        try:
            self._local.recover(self.guard.wait_timeout)
        except RemedyError as error:
            try:
                self._local.host.agent(calls.give_up_job, self._installation.data_dir or "")
            except RemedyError as refusal:
                raise RemedyError(f"{error} {refusal}") from None
            self.report.warn(f"An interrupted job could not bring {self._name} back, and was given up.")

    def _listed(self, cluster: Cluster) -> Member | None:
        return next((member for member in cluster.members if set(member.peer_urls) & set(self._urls)), None)

    def _is_split(self, cluster: Cluster) -> bool:
        member = self._listed(cluster)
        return member is not None and founded_own_cluster(cluster, member)

    def _require_replaceable(self) -> None:
        installation = self._installation
        require_one_directory(installation)
        if not installation.value("initial-advertise-peer-urls"):
            raise RemedyError(f"{self._name} has no initial-advertise-peer-urls in {installation.origin}. Set it.")
        for flag in _OTHER_WAYS_TO_START:
            if installation.value(flag).lower() not in ("", "false"):
                source = installation.settings[flag].source
                raise RemedyError(f"With {flag}, {self._name} would not join the cluster. Remove it from {source}.")

    def _prove(self, cluster: Cluster) -> Cluster:
        member = self._listed(cluster)
        member_id = self.report.result["member_id"] = member.id if member else ""
        self.guard.gate = gate.voter_obstacles
        return prove_back(self.etcd, self.guard, member_id, self._trusted)

    def _job(self, cluster: Cluster) -> Job:
        """The host's part, once the host has agreed to it."""
        old = self._listed(cluster)
        others = [member for member in cluster.members if member is not old]
        for other in others:
            if other.is_learner or other.name == self._name:
                what = "is a learner, and etcd allows one" if other.is_learner else "is listed with another address"
                raise RemedyError(f"The member {other.name} ({other.id}) {what}. Promote or remove it first.")
        self._require_expendable(cluster)
        entries = [f"{member.name}={url}" for member in others for url in member.peer_urls]
        entries += [f"{self._name}={url}" for url in self._urls]
        settings = {"initial-cluster": ",".join(sorted(entries)), "initial-cluster-state": "existing"}
        files = edit_settings(self._local.host.agent, self._installation, settings)
        peers = [url for member in others for url in member.peer_urls]
        job = Job("rejoin", {"files": files, "peers": peers}, f"starting {self._name} on an empty directory", 120)
        self._local.check(self._as_started(cluster, old.id if old else ""), self._installation, job)
        return job

    def _require_expendable(self, cluster: Cluster) -> None:
        if not self._may_discard:
            require_expendable(self.etcd, cluster, self._listed(cluster), self._installation, self._seen)

    def _as_started(self, cluster: Cluster, member_id: str) -> Member:
        size = max(member.db_size for member in cluster.members)
        return Member(member_id, self._name, db_size=size, is_learner=True)

    def _hold(self, cluster: Cluster, job: Job) -> None:
        member, host = self._listed(cluster) or self._as_started(cluster, ""), self._local.host
        turn = self.guard.turn_to_stop(cluster, member, job.seconds)
        self.report.progress(f"stopping {self._name}, and keeping it from starting")
        where, peers = self._installation.for_host(), job.options["peers"]
        retrying(lambda: host.agent(calls.hold_member, where, peers, turn, host.access()), 30)
        self.report.changed = True
        if "stop" not in self._steps:
            self._steps.append("stop")
        host.forget_host()

    def _replace(self, cluster: Cluster, job: Job) -> None:
        call, leader = self.etcd.route.call, cluster.leader
        # The new member gets its data from the leader.
        if self._trusted and leader and leader not in self._trusted:
            cluster = hand_over(self.etcd, self.guard, leader, self._trusted[0])
        was_serving = any(member.serves_reads for member in cluster.members if member is self._listed(cluster))
        self._hold(cluster, job)
        cluster = self.guard.pass_gate()
        if not was_serving:
            # Until it was stopped, it could take writes that the cluster never saw.
            self._require_expendable(cluster)
        if old := self._listed(cluster):
            self._change(
                "remove",
                f"removing {self._name} ({old.id})",
                lambda endpoint, claim: call(Operations.remove, endpoint, old.id, claim),
                lambda member: not member or member.id != old.id,
            )
        cluster = self._change(
            "add as a learner",
            f"adding {self._name} as a learner",
            lambda endpoint, claim: call(Operations.add_learner, endpoint, self._name, self._urls, claim),
            bool,
        )
        learner = self._listed(cluster)
        if learner is None or not learner.is_learner:
            raise RemedyError(f"Someone else changed the member list while {self._name} was added. Run this again.")
        started = self._as_started(cluster, learner.id)
        record = self._local.run_job(self.guard, cluster, started, self._installation, job)
        self._steps.append("start empty")
        self.report.result["old_data"] = record["notes"].get("old_data")

    def _promote(self) -> Cluster:
        def absent(cluster: Cluster) -> list[str]:
            member = self._listed(cluster)
            follows = member and cluster.leader and member.leader_id == cluster.leader.id
            return [] if follows else [f"{self._name} does not follow the cluster's leader"]

        member = self._listed(self.guard.pass_gate(absent))
        member_id = member.id if member else ""
        return self._change(
            "promote",
            f"promoting {self._name}",
            lambda endpoint, claim: self.etcd.route.call(Operations.promote, endpoint, member_id, claim),
            lambda now: bool(now and not now.is_learner),
        )

    def _change(self, step: str, announcement: str, send: Send, done: Callable[[Member | None], bool]) -> Cluster:
        self.report.progress(announcement)
        self.report.changed = True
        try:
            cluster = change_membership(self.etcd, self.guard, self._name, send, lambda now: done(self._listed(now)))
        except RemedyError as error:
            raise RemedyError(
                f"The rejoin of {self._name} stopped at '{step}': {error}. Run this again to go on."
            ) from None
        self._steps.append(step)
        return cluster
