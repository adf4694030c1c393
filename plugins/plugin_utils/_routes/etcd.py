"""The one interface through which workflows reach a cluster, whatever the route."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Concatenate, Protocol

from ...module_utils._errors import RemedyError, TransientError
from ...module_utils._etcd.operations import Operations
from ...module_utils._jobs.runner import is_restarting
from ...module_utils._wire import is_repeatable
from .._base.agent import P, R
from .._base.report import Report
from .._base.retry import BRIEFLY, Deadline, retrying
from .._model.cluster import Cluster, parse_cluster
from .._model.installation import Installation
from .host import HostRoute
from .pod import PodRoute

_RESTART_TIMEOUT = 30.0


class Route(Protocol):
    @property
    def name(self) -> str:
        """gateway, etcdctl or pod."""

    def call(self, operation: Callable[Concatenate[Operations, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run one method of Operations, once."""

    def installations(self) -> list[Installation]:
        """The members whose set-up this route can see."""

    def free_space(self, installations: list[Installation]) -> list[int | None]: ...


class Etcd:
    def __init__(self, route: Route, report: Report) -> None:
        self.route = route
        # None with only a kubeconfig.
        self.host = route if isinstance(route, HostRoute) else None
        self._pods = route if isinstance(route, PodRoute) else None
        self.report = report
        self.last_seen: Cluster | None = None
        self._known: list[str] = []

    def call(self, operation: Callable[Concatenate[Operations, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run an operation, retrying what is transient. After a lost reply, only a repeatable one is sent again."""
        return retrying(
            lambda: self.route.call(operation, *args, **kwargs),
            4 * BRIEFLY,
            self.report.waiting,
            is_repeatable(operation),
        )

    def look(self) -> Cluster:
        try:
            return retrying(self.look_once)
        except TransientError:
            # Another run may be restarting the only member whose address is known so far.
            if not (self.host and self.host.agent(is_restarting)):
                raise
        return retrying(self.look_once, _RESTART_TIMEOUT, self.report.waiting)

    def forget_host(self) -> None:
        if self.host:
            self.host.forget_host()

    def installations(self, cluster: Cluster) -> list[Installation]:
        """Those that the route can see, and that run a member of this cluster."""
        return [one for one in self.route.installations() if any(map(one.runs, cluster.members))]

    def can_copy_files(self, endpoint: str) -> bool:
        """False for a pod whose image has no tool for it."""
        return not self._pods or self._pods.can_copy_files(endpoint)

    def look_once(self) -> Cluster:
        # Members seen earlier are asked too, since the given endpoint may be the one in work.
        cluster = parse_cluster(self.route.call(Operations.observe, known=self._known))
        if all(member.problem_is_lasting for member in cluster.voters) and not cluster.alarms:
            raise RemedyError(cluster.voters[0].problem)
        self.last_seen = cluster
        self._known = [member.endpoint for member in cluster.voters if member.endpoint]
        return self._with_configured_quotas(cluster) if self._pods else cluster

    def wait_until(self, obstacles: Callable[[Cluster], list[str]], within: float | Deadline) -> Cluster:
        """Look until nothing is in the way. At the deadline, a TransientError says what still is."""

        def check() -> Cluster:
            cluster = self.look_once()
            if found := obstacles(cluster):
                raise TransientError("; ".join(found))
            return cluster

        return retrying(check, within, self.report.waiting)

    def _with_configured_quotas(self, cluster: Cluster) -> Cluster:
        installations = self.route.installations()
        members = []
        for member in cluster.members:
            configured = next((found.quota for found in installations if found.runs(member)), None)
            members.append(replace(member, known_quota=member.known_quota or configured))
        return replace(cluster, members=tuple(members))
