"""Hand leadership to another voter."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ...module_utils._errors import NotLeaderError, RemedyError, ReplyLostError
from ...module_utils._etcd.operations import Operations
from .._base.retry import retrying
from .._model.cluster import Cluster, Member
from .._routes.etcd import Etcd
from . import gate
from .guard import Guard
from .rolling import Pace, Rolling, Step

TRANSFER_TIMEOUT = 30.0


def choose_successor(cluster: Cluster, leader: Member, finished: Collection[str] = ()) -> Member | None:
    """A fit voter, and if possible one that will not be disturbed again."""
    fit = [member for member in cluster.voters if member.id != leader.id and not gate.member_obstacle(cluster, member)]
    return max(fit, key=lambda member: member.id in finished, default=None)


def hand_over(etcd: Etcd, guard: Guard, leader: Member, successor: Member) -> Cluster:
    """Transfer once, and return a look that shows the old leader following."""
    etcd.report.progress(f"moving leadership from {leader.name} to {successor.name}")
    try:
        claim = guard.next_claim(leader.name, TRANSFER_TIMEOUT)
        retrying(
            lambda: etcd.route.call(Operations.move_leader, leader.endpoint, successor.id, TRANSFER_TIMEOUT, claim),
            repeatable=False,
        )
    except ReplyLostError as error:
        etcd.report.progress(f"no reply to the transfer ({error}); looking at the outcome")
    except NotLeaderError:
        etcd.report.progress(f"{leader.name} no longer leads: an election came first")
    except RemedyError as error:
        raise RemedyError(f"Leadership did not move from {leader.name} to {successor.name}: {error}") from None
    etcd.report.changed = True
    return guard.pass_gate(lambda now: [f"{leader.name} still leads"] if now.member(leader.id).is_leader else [])


@dataclass(frozen=True)
class Transfer(Step):
    leader: Member
    successor: Member


class LeaderChange(Rolling[Transfer]):
    """The `leader` module: make `member` lead, or anyone but `away_from`."""

    takes_a_voter_away = False

    def __init__(self, etcd: Etcd, member: str | None, away_from: str | None, wait_timeout: float) -> None:
        super().__init__(etcd, "the leadership transfer", Pace(wait_timeout))
        self._member, self._away_from = member, away_from
        self._is_done = False

    def first_look(self) -> Cluster:
        return self.guard.await_turn()

    def plan(self, cluster: Cluster) -> Transfer | None:
        if self._is_done:
            return None
        named = cluster.member(self._member or self._away_from or "")
        leader = cluster.member(cluster.leader.id if cluster.leader else "")
        self.report.result.update(leader=leader.name, previous_leader=leader.name)
        if self._member and named.is_learner:
            raise RemedyError(f"{named.name} is a learner and cannot lead. Name a voter.")
        if (named.id == leader.id) == bool(self._member):
            return None
        successor = named if self._member else choose_successor(cluster, leader)
        if successor is None:
            raise RemedyError(f"{leader.name} is the only voter, so no other member can lead.")
        return Transfer(leader.name, TRANSFER_TIMEOUT, leader, successor)

    def predict(self, cluster: Cluster, step: Transfer) -> None:
        self._record(step.leader, step.successor)

    def act(self, cluster: Cluster, step: Transfer) -> Cluster:
        cluster, self._is_done = hand_over(self.etcd, self.guard, step.leader, step.successor), True
        elected = cluster.leader or step.successor
        self._record(step.leader, elected)
        if self._member and elected.id != step.successor.id:
            raise RemedyError(f"{elected.name} was elected in place of {step.successor.name}. Run this again.")
        return cluster

    def _record(self, before: Member, after: Member) -> None:
        self.report.result["leader"] = after.name
        self.report.diff = {"before": {"leader": before.name}, "after": {"leader": after.name}}
