"""Reach etcd, and its host, through the task's own connection, so that become and environment apply."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Concatenate

from ...module_utils._errors import DiscoveryNeededError
from ...module_utils._etcd import on_host
from ...module_utils._etcd.operations import Operations
from ...module_utils._host.calls import free_spaces
from ...module_utils._host.survey import survey
from ...module_utils._wire import is_repeatable
from .._base.agent import Agent, P, R, by_name
from .._discovery import hosts
from .._model.installation import Installation


class HostRoute:
    def __init__(self, agent: Agent, options: dict[str, Any], route: str) -> None:
        self.agent = agent
        self._options = options
        self._route = route
        self._survey: hosts.Survey | None = None
        self._discovered: dict[str, Any] | None = None
        self._installations: list[Installation] | None = None
        self.name = "gateway"
        self.endpoints: list[str] = []
        # Where the endpoints and the credentials came from: options, environment or discovery.
        self.sources: dict[str, str] = {}
        self.chosen: Installation | None = None
        # A digest of the CA file, which tells apart clusters that are alike in all else.
        self.authority: str | None = None

    def call(self, operation: Callable[Concatenate[Operations, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        request = {"operation": operation.__name__, "arguments": by_name(operation, args, kwargs), **self.access()}
        try:
            reply = self.agent.send(on_host.call, request, is_repeatable(operation))
        except DiscoveryNeededError as needed:
            self._survey = needed.result["survey"]
            self._discover(needed.result["endpoints"])
            return self.call(operation, *args, **kwargs)
        self.endpoints, self.sources, self.authority = reply["endpoints"], reply["sources"], reply["authority"]
        if request["operation"] == Operations.observe.__name__:
            self.name = reply["route"]
            self._route = "etcdctl" if self.name == "etcdctl" else self._route
        value: R = reply["value"]
        return value

    def access(self) -> dict[str, Any]:
        """What code on the host needs in order to talk to etcd."""
        return {"options": self._options, "discovered": self._discovered, "route": self._route}

    def survey(self) -> hosts.Survey:
        if self._survey is None:
            self._survey = self.agent(survey)
        return self._survey

    def installations(self) -> list[Installation]:
        if self._installations is None:
            self._installations = hosts.installations(self.survey())
        return self._installations

    def free_space(self, installations: list[Installation]) -> list[int | None]:
        paths = [installation.data_dir for installation in installations if installation.data_dir]
        free = dict(zip(paths, self.agent(free_spaces, paths), strict=True)) if paths else {}
        return [free.get(installation.data_dir or "") for installation in installations]

    def discover(self) -> None:
        """Find the credentials now, for a call that cannot come back to ask for them."""
        if self._discovered is None:
            self._discover(self.endpoints or self._options["endpoints"] or [])

    def forget_host(self) -> None:
        """After a restart, process ids and paths into the container are out of date."""
        self._survey = self._installations = None
        if self._discovered and str(self._discovered.get("etcdctl")).startswith("/proc/"):
            self._discovered = None

    def _discover(self, endpoints: list[str]) -> None:
        self.chosen = hosts.choose(self.installations(), endpoints, self.survey()["privileged"])
        self._discovered = self.chosen.connection() if self.chosen else {}
