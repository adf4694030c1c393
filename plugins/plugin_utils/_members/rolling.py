"""The one sequence of every change to a living cluster: recover, look, plan, lock, look again, act, prove, pause."""

from __future__ import annotations

import abc
import contextlib
from dataclasses import dataclass
from typing import Generic, TypeVar

from .._model.cluster import Cluster
from .._routes.etcd import Etcd
from . import gate
from .guard import Guard


@dataclass(frozen=True)
class Pace:
    wait_timeout: float
    # The pause after a member is back. None leaves it to the work.
    settle: float | None = 0.0
    allow_downtime: bool = False
    # Another member of the same version has stayed up with this change.
    is_proven: bool = False


@dataclass(frozen=True)
class Step:
    """The name of the member that is next, and a generous bound on its turn, to which the lock is sized."""

    member: str
    seconds: float


S = TypeVar("S", bound=Step)


class Rolling(abc.ABC, Generic[S]):
    """A feature supplies `plan`, `predict` and `act`, and overrides what else it needs."""

    # False for work on a member that the cluster already does without.
    takes_a_voter_away = True

    def __init__(self, etcd: Etcd, purpose: str, pace: Pace) -> None:
        self.etcd = etcd
        self.report = etcd.report
        self.pace = pace
        self.guard = Guard(etcd, purpose, pace.wait_timeout)

    def run(self) -> None:
        cluster = self.first_look()
        step = self.plan(cluster)
        if step and self.guard.must_wait(cluster):
            cluster = self.guard.await_turn()
            step = self._plan_afresh(cluster)
        if step is None:
            self.without_work(cluster)
            return
        self.check(cluster, step)
        self._require_redundancy(cluster)
        if self.report.check_mode:
            self.report.changed = True
            self.predict(cluster, step)
            return
        with self.guard.exclusive(cluster, step.member, step.seconds) as cluster, self.while_locked(cluster):
            step = self._plan_afresh(cluster)
            while step:
                self._require_redundancy(cluster)
                cluster = self.act(cluster, step)
                if pause := self.pause_after(cluster):
                    self.guard.pause(cluster, pause)
                    cluster = self.guard.pass_gate()
                step = self.plan(cluster)
            self.conclude(cluster)

    def first_look(self) -> Cluster:
        """Work that restarts members first recovers a killed job, since its stopped member would close the gate."""
        return self.etcd.look()

    @abc.abstractmethod
    def plan(self, cluster: Cluster) -> S | None:
        """The next step, or None if there is no more to do. Asked again after every wait and every step."""

    def check(self, cluster: Cluster, step: S) -> None:
        """Refuse all that can be refused before the first change."""

    @abc.abstractmethod
    def predict(self, cluster: Cluster, step: S) -> None:
        """Fill in the result for check mode."""

    @abc.abstractmethod
    def act(self, cluster: Cluster, step: S) -> Cluster:
        """Take the step, under the lock. Returns a look that shows the member back and has passed the gate."""

    def pause_after(self, cluster: Cluster) -> float:
        return self.pace.settle or 0

    def while_locked(self, cluster: Cluster) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def conclude(self, cluster: Cluster) -> None:
        """After the last step, still under the lock."""

    def without_work(self, cluster: Cluster) -> None:
        """In place of all the rest, when the plan is empty. No lock is held."""

    def _plan_afresh(self, cluster: Cluster) -> S | None:
        """The wait may have been for a run that did this very work."""
        self.etcd.forget_host()
        return self.plan(cluster)

    def _require_redundancy(self, cluster: Cluster) -> None:
        if self.takes_a_voter_away:
            gate.require_redundancy(cluster, self.pace.allow_downtime)
