"""The ways to defragment a member, gentlest first, and which of them work on the task's host."""

from __future__ import annotations

from typing import Protocol

from ...module_utils._errors import RemedyError, TransientError
from .._kubernetes.api import Kube
from .._members.guard import Guard
from .._members.hosts import HostFacts
from .._model.cluster import Cluster, Member
from .._routes.etcd import Etcd
from .detour import Detour
from .drain import Drain
from .online import Online

_GENTLE = ("detour", "drain")
# Checks only pass it on.
_ANY_TIMEOUT = 60.0


class Strategy(Protocol):
    name: str
    freezes_member: bool
    stalls_clients: bool

    def select(self, cluster: Cluster, due: list[Member]) -> list[Member]:
        """The due members that this task works on."""

    def check(self, cluster: Cluster, member: Member, timeout: float) -> None: ...

    def defragment(self, cluster: Cluster, member: Member, timeout: float) -> tuple[Cluster, float]:
        """A look that shows the member serving again, and the seconds for which it was away."""


class Strategies:
    def __init__(self, etcd: Etcd, guard: Guard, kube: Kube | None, hosts: list[HostFacts]) -> None:
        self._etcd, self._guard, self._kube, self._hosts = etcd, guard, kube, hosts

    def named(self, name: str) -> Strategy:
        if name == "online":
            return Online(self._etcd, self._guard)
        kind = Detour if name == "detour" else Drain
        return kind(self._etcd, self._guard, self._kube, self._hosts)

    def way_out(self, refused: str, cluster: Cluster) -> str:
        working = [name for name in _GENTLE if name != refused and self.obstacle(name, cluster) is None]
        if not working:
            return "The next best strategy here is online."
        return f"The next best strategy here is {working[0]}, and after it online."

    def obstacle(self, name: str, cluster: Cluster) -> str | None:
        """The cause of its refusal, if it does not work here."""
        try:
            strategy = self.named(name)
            for member in strategy.select(cluster, list(cluster.members)):
                strategy.check(cluster, member, _ANY_TIMEOUT)
        except TransientError:
            raise
        except RemedyError as error:
            return f"{error.cause.rstrip('.')}."
        if isinstance(strategy, Drain) and not (strategy.apiservers.local or strategy.apiservers.anywhere):
            return "No apiserver was seen, and a drain would take down one that knows only a single member."
        return None
