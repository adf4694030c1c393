"""A Service keeps its addresses, unless another has taken them."""

from __future__ import annotations

from collections.abc import Sequence

from .._kubernetes.objects import Object
from .api import Api
from .item import PLANNED, Item
from .preparing import drop

_PORTS = ("nodePort", "healthCheckNodePort")


def give_up_taken_addresses(api: Api, items: Sequence[Item]) -> None:
    services = [
        (one, one.body) for one in items if one.name.resource == "services" and one.action == PLANNED and one.body
    ]
    others = [one["spec"] for one in api.items("/api/v1/services")] if services else []
    addresses = {address for spec in others for address in spec.get("clusterIPs", [])} - {"None"}
    ports = {holder[name] for spec in others for holder in _port_holders(spec) for name in _PORTS if name in holder}
    for item, body in services:
        if taken := addresses.intersection(body.spec.get("clusterIPs", [])):
            drop(body.spec, "clusterIP", "clusterIPs")
            item.notes.append(f"gets a new cluster IP, since another Service has {min(taken)}")
        for holder in _port_holders(body.spec):
            for name in (name for name in _PORTS if holder.get(name) in ports):
                item.notes.append(f"gets a new node port, since another Service has {holder.pop(name)}")


def _port_holders(spec: Object) -> list[Object]:
    return [spec, *spec.get("ports", [])]
