"""How far a run has come, from what each host returned for each phase. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from ..._copies.table import SURVIVORS
from ..._model.outcome import PLAN, Result
from . import outside
from .model import Host, Json, Plan

# Each host's result of each phase.
Records = Mapping[str, Mapping[str, Result]]

LOOK, OUTSIDE, OUTSIDE_AGAIN, DROP = "member", "outside", "outside again", "drop"
STAND_IN, COMPARE, PUT_BACK = "stand-in", "compare", "put back"
REJOIN = "rejoin"
# Until `switch`, no member's data is touched.
PHASES = {
    "stop_first": "Stop every member, so that no log grows",
    "extract": "Make a snapshot of the newest survivor",
    "stage": "Make each member's new data",
    "stop": "Stop every member",
    "switch": "Start every member on its new data",
    "prove": "Check the new cluster",
    "finish": "Finish, or put the members back",
}
FROM_FILE = ("stage", "stop", "switch", "prove", "finish")
FROM_SURVIVORS = ("stop_first", "extract", "stage", "switch", "prove", "finish")
RESUMED = ("switch", "prove", "finish")


def phases_of(plan: Plan, resumed: bool) -> tuple[str, ...]:
    return RESUMED if resumed else FROM_SURVIVORS if plan.origin == SURVIVORS else FROM_FILE


class Progress:
    def __init__(self, records: Records) -> None:
        self._records = records
        self.looks, self.asked_outside = self.results(LOOK), self.results(OUTSIDE)
        self.reached = _hosts_in(self.looks)
        self.outside = outside.of_this_cluster(_hosts_in(self.asked_outside), self.reached)

    @property
    def outside_now(self) -> list[Host]:
        """As they were found just before the switch."""
        return outside.of_this_cluster(_hosts_in(self.results(OUTSIDE_AGAIN)), self.reached)

    @property
    def encryption_keys(self) -> dict[str, list[str]]:
        """Of each apiserver in the play that uses this etcd, where they are known."""
        values = {host: look["value"] for host, look in self.looks.items() if self.has_our_apiserver(host)}
        return {host: one["encryption_keys"] for host, one in values.items() if one["encryption_keys"] is not None}

    def has_our_apiserver(self, name: str) -> bool:
        look = self.looks[name].get("value", {})
        ours = {*look.get("client_urls", []), *(host.endpoint for host in self.reached)}
        return bool(ours.intersection(look.get("apiservers", [])))

    @property
    def decision(self) -> Mapping[str, Any]:
        return next(iter(self.results(PLAN).values()), {})

    @property
    def plan(self) -> Plan:
        return Plan(**self.decision["plan"])

    @property
    def hosts(self) -> list[Host]:
        """Those that take part."""
        return [host for host in self.reached if host.host in self.decision["hosts"]]

    @property
    def files_from(self) -> str:
        """The backup whose files go on the hosts, until they are there and the restore is planned anew."""
        return str(self.decision.get("files_from", ""))

    @property
    def only_files(self) -> str:
        """If the hosts have better data than the backup, how that is to be used: REJOIN or SURVIVORS."""
        return str(self.decision.get("only_files", ""))

    @property
    def compared(self) -> Json:
        return self.values(COMPARE)

    @property
    def without_kubelet(self) -> list[Host]:
        return [host for host in self.reached if self.compared.get(host.host, {}).get("lacks_kubelet")]

    def failure_of_files(self) -> str:
        return next(filter(None, (self._reasons(step, self.results(step)) for step in (COMPARE, PUT_BACK))), "")

    def results(self, phase: str) -> Mapping[str, Result]:
        return self._records.get(phase, {})

    def values(self, phase: str) -> Json:
        return {host: result["value"] for host, result in self.results(phase).items() if "value" in result}

    def stopped_hosts(self) -> list[Host]:
        """With the data that they held once they were stopped."""
        return [replace(host, data=self.values("stop_first")[host.host]) for host in self.hosts]

    def failure(self, before: str | None = None) -> tuple[str, str] | None:
        """The first phase that did not end well on every host, and why."""
        phases = list(self.decision["phases"])
        for phase in phases[: phases.index(before)] if before else phases:
            if reasons := self._reasons(phase, [host.host for host in self.hosts]):
                return phase, reasons
            if phase == "stage" and len(set(self.values(phase).values())) > 1:
                return phase, "The hosts' tools gave the new cluster different ids. Give them the same etcd version."
        return None

    @property
    def switched(self) -> bool:
        """Whether this run came as far as to touch the members' data."""
        results = self.results("switch")
        was_refused = all(results.get(host.host, {}).get("refused") for host in self.hosts)
        return self.failure(before="switch") is None and not was_refused

    def _reasons(self, phase: str, hosts: Iterable[str]) -> str:
        reasons: dict[str, list[str]] = {}
        for host in hosts:
            if "value" not in (result := self.results(phase).get(host, {})):
                reasons.setdefault(result.get("msg", "It did not come this far."), []).append(host)
        return " ".join(f"{', '.join(hosts)}: {reason}" for reason, hosts in reasons.items())


def _hosts_in(looks: Mapping[str, Mapping[str, Any]]) -> list[Host]:
    members = {host: look.get("value", {}).get("member") for host, look in looks.items()}
    return [Host(**{**member, "host": host}) for host, member in members.items() if member]
