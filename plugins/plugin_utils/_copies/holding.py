"""What one host of a cluster has of its data, as plain values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._copies.copy import Copy

NOT_REACHED = "it was not reached"


@dataclass(frozen=True)
class Holding:
    host: str
    name: str = ""
    hostname: str = ""
    unit: str = ""
    peer_urls: list[str] = field(default_factory=list)
    # The peer URLs of each member in its initial-cluster.
    configured: list[list[str]] = field(default_factory=list)
    running: bool = False
    # It has served a linearizable read. Its copy then has the member list and the revision that it gave.
    serving: bool = False
    # None if it has no data, or if `unknown` says why that cannot be told.
    copy: Copy | None = None
    unknown: str = ""
    # By the controller's clock: when it was read, and when its database was last written.
    read_at: float = 0.0
    written_at: float = 0.0
    set_aside: list[Copy] = field(default_factory=list)
    # What keeps its member from starting: a restore, or another playbook.
    fenced_by: str = ""
    # The peer URLs of the other members, as that fence has noted them.
    fence_peers: list[str] = field(default_factory=list)
    # The remedy_restore_from of a restore that has not ended.
    unfinished_restore: str = ""
    # And its remedy_restore_identity, while it may still need that.
    restore_identity: str = ""
    # A restore has put its files back.
    awaits_data: bool = False

    @property
    def address(self) -> frozenset[str]:
        return frozenset(self.peer_urls)

    def as_json(self) -> dict[str, Any]:
        copies = {"copy": self.copy and self.copy.as_json(), "set_aside": [one.as_json() for one in self.set_aside]}
        return {**vars(self), **copies}

    @classmethod
    def from_json(cls, host: str, data: Mapping[str, Any]) -> Holding:
        def copy_of(described: Mapping[str, Any]) -> Copy:
            return replace(Copy.from_json(described), host=host)

        copies = {"copy": data.get("copy") and copy_of(data["copy"])}
        return cls(**{**data, **copies, "host": host, "set_aside": list(map(copy_of, data.get("set_aside", [])))})


def holdings_of(looks: Mapping[str, Mapping[str, Any]]) -> list[Holding]:
    """From the first look of each of a cluster's hosts."""
    return [
        Holding.from_json(host, look["holding"]) if "holding" in look else Holding(host, unknown=NOT_REACHED)
        for host, look in sorted(looks.items())
        if "holding" in look or "host_unreachable" in look
    ]
