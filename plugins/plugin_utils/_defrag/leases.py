"""Which leader-election leases a member's stall could cost, and whether the defrag may go on."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ...module_utils._errors import RemedyError
from ...module_utils._quantities import format_duration
from .._base.commands import Commands
from .._base.report import Report
from .._base.tables import some_of
from .._kubernetes.api import Kube
from .._kubernetes.node import Node
from .._members.hosts import HostFacts
from .._model.leases import LeaseRisk
from .._platforms.registry import platform_of

Leases = Sequence[Mapping[str, Any]]
# From the leases if they are known, the seconds of a stall, and whether etcd runs inside a k3s server.
Assess = Callable[[Leases | None, float, bool], LeaseRisk]


class LeaseCheck:
    def __init__(
        self,
        kube: Kube | None,
        node: Node,
        policy: str,
        report: Report,
        commands: Commands,
        audit: Callable[[Kube], Leases],
        assess: Assess,
    ) -> None:
        """`policy` is warn, refuse or ignore."""
        self._audit, self._assess = audit, assess
        self._kube = kube
        self._node = node
        self._on_control_plane = self._is_embedded = False
        self._policy = policy
        self._report = report
        self._commands = commands
        self._named: set[str] = set()

    def note_hosts(self, members_here: list[HostFacts], all_known: Iterable[HostFacts]) -> None:
        """The node's own kubeconfig is used only where this etcd and an apiserver share the task's host."""
        self._on_control_plane = any(
            facts["apiserver_endpoints"] or platform_of(facts).has_own_kubeconfig for facts in members_here
        )
        self._is_embedded = any(platform_of(facts).embeds_etcd for facts in all_known)

    def any_at_risk(self, stall: float) -> bool:
        return bool(self._assess(self._leases, stall, self._is_embedded).names)

    def weigh(self, member: str, stall: float, gentler_strategy: str | None, is_auto: bool) -> None:
        risk = self._assess(self._leases, stall, self._is_embedded)
        is_news = not self._named.issuperset(risk.names)
        self._named.update(risk.names)
        if self._leases is not None:
            self._report.result["leases_at_risk"] = sorted(self._named)
        forecast = f"The defrag of {member} is forecast to stall it for {format_duration(stall)}"
        if risk.ends_server:
            text = f"{forecast}, and k3s ends its whole server, with etcd in it, when it loses a lease. {risk.advice}"
        else:
            text = f"{forecast}, which puts leases at risk: {some_of(risk.names)}. Their holders may restart."
            text += f" {risk.advice}"
            text += f" Or use the {gentler_strategy} strategy, which stalls no apiserver." if gentler_strategy else ""
        if risk.names and self._policy == "refuse":
            also = " and the strategy online" if risk.ends_server else ""
            raise RemedyError(f"{text} To accept the risk, set on_lease_risk: warn{also}.")
        if risk.ends_server and is_auto:
            accept = self._commands.playbook("defrag", defrag_strategy="online")
            raise RemedyError(f"{text} To accept the risk instead, ask for the strategy online: {accept}")
        if is_news and self._policy != "ignore":
            self._report.warn(text)

    @functools.cached_property
    def _leases(self) -> Leases | None:
        """Read once, before the first member stalls the API."""
        if self._policy == "ignore":
            return None
        try:
            if kube := self._kube or (self._node.api if self._on_control_plane else None):
                return self._audit(kube)
            if self._policy != "refuse":
                return None
            cause = "there is no way to Kubernetes"
        except RemedyError as error:
            cause = str(error)
        if self._policy == "refuse":
            raise RemedyError(
                f"The leases at risk are unknown ({cause}). Give a kubeconfig that works, or set on_lease_risk: warn."
            )
        self._report.warn(f"The leases at risk are unknown: {cause}.")
        return None
