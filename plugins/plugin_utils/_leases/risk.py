"""The leases that a stall could cost, and the way that really lengthens each. Pure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._base.tables import some_of
from .._model.leases import LeaseRisk
from . import k3s, timings

Lease = Mapping[str, Any]
_MOST_WAYS = 3


def assess(leases: Sequence[Lease] | None, stall: float, on_k3s: bool) -> LeaseRisk:
    """`leases` are those of `lease_info`. Where they are unknown, k3s is taken to have its defaults."""
    held = {f"{one['namespace']}/{one['name']}": one for one in leases or () if one["active"]}
    if leases is None:
        fatal = [name for name, duration in k3s.LEASES.items() if on_k3s and stall > k3s.tolerated_outage(duration)]
    elif on_k3s or k3s.is_seen_in(held):
        fatal = [name for name, one in held.items() if name in k3s.LEASES and stall > _tolerated_by_k3s(one)]
    else:
        fatal = []
    at_risk = {name: one for name, one in held.items() if timings.at_risk(one, stall)}
    if fatal:
        return LeaseRisk(list(dict.fromkeys([*fatal, *at_risk])), k3s.advice(fatal, stall), ends_server=True)
    return LeaseRisk(list(at_risk), _advice(at_risk))


def _tolerated_by_k3s(lease: Lease) -> float:
    return float(lease["tolerated_outage"] or k3s.tolerated_outage(lease["lease_duration"] or 0))


def _advice(at_risk: Mapping[str, Lease]) -> str:
    """The playbook refuses what an operator or a distribution writes."""
    refused: dict[str, list[str]] = {}
    for name, lease in at_risk.items():
        if lease["managed_by"] == "operator":
            refused.setdefault(lease["advice"], []).append(name)
    ways = [f"{some_of(names)}: {way}" for way, names in list(refused.items())[:_MOST_WAYS]]
    if len(at_risk) > sum(map(len, refused.values())):
        ways.append(f"Lengthen {'the others' if refused else 'them'} first with the remedy.etcd.leases playbook.")
    return " ".join(ways)
