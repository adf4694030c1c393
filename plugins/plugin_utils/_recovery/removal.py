"""The `member` workflow: take a member off the list, as when its node is gone for good."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._errors import RemedyError
from ...module_utils._etcd.operations import Operations
from .._members import gate
from .._members.leadership import choose_successor, hand_over
from .._members.rolling import Pace, Rolling, Step
from .._model.cluster import Cluster, Member
from .._platforms.advice import require
from .._platforms.record import Task
from .._platforms.registry import platform_of
from .._routes.etcd import Etcd
from .corruption import clear_if_all_agree
from .discarding import require_expendable
from .membership import change_membership


def require_removable(cluster: Cluster, member: Member) -> None:
    """Pure."""
    if not cluster.has_quorum:
        raise RemedyError(f"{member.name} cannot be removed without quorum. {gate.way_out(cluster)}")
    if member.is_learner or not member.serves_reads:
        return
    if dead := [one.name for one in cluster.voters if not one.serves_reads]:
        raise RemedyError(
            f"{member.name} is healthy while {' and '.join(dead)} does not serve, so removing it would "
            f"{'put quorum at risk' if cluster.fault_tolerance else 'cost quorum'}. Remove or mend {dead[0]} first."
        )
    if len(cluster.voters) == 1:
        raise RemedyError(f"{member.name} is the only voter, and removing it would cost quorum and all data.")


@dataclass(frozen=True)
class Departure(Step):
    leaving: Member


class Removal(Rolling[Departure]):
    takes_a_voter_away = False

    def __init__(self, etcd: Etcd, name: str, wait_timeout: float, discard_data: bool) -> None:
        super().__init__(etcd, "the removal", Pace(wait_timeout))
        self._name, self._discard_data = name, discard_data
        self.guard.gate = self._obstacles
        self.report.result.update(removed=None, disarmed=False)

    def plan(self, cluster: Cluster) -> Departure | None:
        self._list(cluster)
        member = self._named(cluster)
        if member is None:
            return None
        # From here on by id: a new member may take the same name.
        self._name = member.id
        require_removable(cluster, member)
        return Departure(member.name, 60, member)

    def without_work(self, cluster: Cluster) -> None:
        names = ", ".join(member.name for member in cluster.members)
        self.report.warn_at_end(f"{self._name} is no member, so nothing was removed. The members are {names}.")

    def check(self, cluster: Cluster, step: Departure) -> None:
        # Where an operator or a distribution keeps the member list, it has to make the change.
        for installation in self.etcd.installations(cluster):
            if not platform_of(installation).allows_removal:
                require(installation.as_result() | {"member": step.member}, Task.REPLACE_MEMBER, member_id=self._name)
        if not self._discard_data:
            self._require_expendable(cluster, step.leaving)
        if step.leaving.reachable:
            self.report.warn(f"{step.member} is running. Its etcd exits once it is removed, and cannot start again.")

    def predict(self, cluster: Cluster, step: Departure) -> None:
        self._record(replace(cluster, members=tuple(one for one in cluster.members if one.id != self._name)), step)

    def act(self, cluster: Cluster, step: Departure) -> Cluster:
        member = step.leaving
        if member.is_leader and (successor := choose_successor(cluster, member)):
            hand_over(self.etcd, self.guard, member, successor)
        self.report.progress(f"removing {member.name} ({member.id})")
        self.report.changed = True
        cluster = change_membership(
            self.etcd,
            self.guard,
            member.name,
            lambda endpoint, claim: self.etcd.route.call(Operations.remove, endpoint, member.id, claim),
            lambda now: self._named(now) is None,
        )
        self._record(cluster, step)
        cluster = self.guard.pass_gate()
        # A member's alarms outlive it.
        if member.id in (*cluster.alarmed("CORRUPT"), *cluster.alarmed("NOSPACE")):
            cluster = clear_if_all_agree(self.etcd, cluster)
        return cluster

    def _require_expendable(self, cluster: Cluster, member: Member) -> None:
        """One that serves has only what the cluster has. Another's files can be read only on its own host."""
        own = [one for one in self.etcd.host.installations() if one.runs(member)] if self.etcd.host else []
        if own and not member.serves_reads:
            try:
                require_expendable(self.etcd, cluster, member, own[0], [])
            except RemedyError as error:
                advice = " To remove it all the same, set discard_data: true." if "copies" in error.result else ""
                raise RemedyError(f"{error}{advice}", **error.result) from None

    def _obstacles(self, cluster: Cluster) -> list[str]:
        """Taking a dead member off the list only helps, so for that it is enough that the rest have quorum."""
        member = self._named(cluster)
        if member and member.serves_reads:
            return gate.obstacles(cluster)
        return [] if cluster.leader and cluster.has_quorum else ["the cluster has no leader"]

    def _named(self, cluster: Cluster) -> Member | None:
        is_listed = any(self._name in (member.id, member.name) for member in cluster.members)
        return cluster.member(self._name) if is_listed else None

    def _list(self, cluster: Cluster) -> None:
        self.report.result["members"] = [member.as_result() for member in cluster.members]

    def _record(self, after: Cluster, step: Departure) -> None:
        self._list(after)
        self.report.result["removed"] = {"name": step.member, "id": step.leaving.id}
        names = [member.name for member in after.members]
        self.report.diff = {"before": {"members": sorted([*names, step.member])}, "after": {"members": names}}
